"""What FISH, array, OGM and sequencing results mean. The readings are model-labelled from ISCN."""

import pytest
from readings import reading, table

from partcnv_cli.karyotype.messages import KaryotypeError
from partcnv_cli.karyotype.reading import read_karyotype
from partcnv_cli.karyotype.sought import make_hypothesis

FISH = table("""
nuc ish(D7Z1,D7S486)×1[150/200]                                    | 7=-1 @0.75
nuc ish(D7Z1x2,D7S486x1)[80/200]                                   | 7q31=-1? @0.40
nuc ish(D5S23/D5S721,EGR1)x1[120/200]                              | 5=-1? @0.60
nuc ish(EGR1x1)[120/200],(CSF1Rx1)[118/200]                        | 5q31-q32=-1? @0.60
nuc ish(EGR1x1)[120/200],(CSF1Rx2)[200]                            | 5q31=-1? @0.60
nuc ish(RB1x0,LAMP1x2)[100/400]/(RB1,LAMP1)x1[40/400] | 13q14.2=-2? @0.25 / 13q14-q34=-1? @0.10
nuc ish(TP53x1,D17Z1x3)[80/100]                                    | 17p13=-1? 17p12-q25=+1? @0.80
nuc ish(CDKN2Cx1,CKS1Bx3~4)[200]                                   | 1p32=-1? 1q21=+1? @1.00
nuc ish(TELx2,RUNX1 amp)[180/200]                                  | 21q22.12=+3? @0.90
NUC ISH(RUNX1,PAX5)X3                                              | 9p13=+1? 21q22=+1?
nuc ish 8cen(D8Z2x3)[42%]                                          | 8=+1 @0.42
nucish cen8(cep8x3)[16]/cen8(cep8x2)[184]                          | 8=+1 @0.08
nuc ish 5q31(RP11-1A1x1),(7q31x1)                                  | 5q31=-1? 7q31=-1?
nuc ish(ETV6x1,RUNX1x3)(ETV6 con RUNX1x1)                          | 12p13=-1?
nuc ish(5'MYC,3'MYC)x3(5'MYC con 3'MYCx3)                          | 8q24=+1?
nuc ish(DXZ1x1,DYZ3x0)[150/200]                                    | Y=-1 @0.75
46,XX.nuc ish(ABL1x3),(BCRx3),(ABL1 con BCRx2)[100/200]            | none
46,XX.nuc ish(KMT2Ax3)(5′KMT2A sep 3′KMT2Ax1)                      | none
46,XX.nuc ish(5'KMT2Ax2,3'KMT2Ax1)(5'KMT2A con 3'KMT2Ax1)          | none
46,XY.nuc ish(DXZ1,DYZ3)x1,(CRLF2x2)                               | none
46,XY,t(8;21)(q22;q22).nuc ish(RUNX1x3)                            | none
47,XY,+21c.nuc ish(RUNX1x3)                                        | none
92,XXYY.nuc ish(D8Z2x4)                                            | none
46,XX[20].ish del(5)(q31q31)(EGR1-)[10]                            | none / 5q31=-1
46,XX[20].ish del(17)(TP53-,D17Z1+)[10/20]                         | none / 17p13=-1? @0.50
46,XX.ish der(9)t(9;22)(q34;q11.2)(ABL1-),der(22)t(9;22)(ABL1+)    | none
46,XX,t(9;22)(q34;q11.2).ish der(22)t(9;22)(q34;q11.2)(ABL1+)      | none
46,XX,add(7)(q22).ish der(7)t(7;8)(q22;q22)(wcp8+,MYC+)            | 7q22-q36=-1 / 8q22-q24=+1
45,XX,add(7)(q22),-8.ish der(7)t(7;8)(q22;q22)(wcp8+)              | 7q22-q36=-1? 8=-1
45,XX,-7[10]/46,XX[10].nuc ish(D7Z1x1)[166/200],(D8Z2x3)[20/200]   | 7=-1 @0.80 / none / 8=+1 @0.10
46,XX,add(5)(q13).nuc ish(EGR1x1)[60/200]                          | 5q13-q35=-1 @0.30
46,XX,del(7)(q22)[20].nuc ish(D7Z1,D7S486)x1[60/200]               | 7q22-q36=-1 @1.00 / 7=-1 @0.30
45,XX,-7[5]/46,idem,+8[5].nuc ish(D7Z1x1)[200],(D8Z2x3)[58/200]    | 7=-1 @0.70 / 7=-1 8=+1 @0.30
46,XX[20] .nuc ish(D8Z2*3)[42,5%]                                  | none / 8=+1 @0.42
46,XX[20] Normal female. nuc ish amp(MYC)[40/200 cells]            | none / 8q24.21=+3? @0.20
46,XX.nuc ish(ABL1x3)[9/90],(BCRx3)[9/90],(ABL1conBCRx2)[9/90]     | none
46,XY[5]//46,XX[15].nuc ish(DXZ1x2)[150/200]                       | none / none @0.75
Culture failed. nuc ish(D8Z2x3)[40/200]                            | 8=+1 @0.20
nuc ish(CKS1Bx3)[150/200],(FGFR3x2,IGHx3)[160/200]                 | 1q21=+1? @0.75
46,XX.nuc ish(IGKx3,IGLx3,TRA/Dx3,IgH@x4)                          | none
46,XX.nuc ish(ASS1x2,ABL1x3,BCRx3)(ASS1/ABL1 con BCR)x1            | none
nuc ish(D14Z1x3,IGHx3)                                             | 14=+1
nuc ish(D8Z2x>2),(D7Z1x<2),(D12Z3x≥3),(D9Z3x>3)                    | 7=-1 8=+1 9=+2 12=+1
nuc ish(RUNX1)x3c[200],(D8Z2x3)[50/200]                            | 8=+1 @0.25
nuc ish(ETV6x2,RUNX1x4)[100/200]/(ETV6x2,RUNX1x3c)[100/200]        | 21q22=+1? @0.50
ish 21(D21S259/D21S341)x3[20]/21(D21S259/D21S341)x2[30]            | 21=+1 @0.40
ish X(DXZ1x1,SRYx0)[32]/X(DXZ1)x1,Y(SRY)x1[68]                     | Y=-1 @0.32
ish mos del(2)(q11.2q13)(RP11-478D22-)                             | 2q11.2-q13=-1
46,XX. FISH: -7,+8                                                 | none / 7=-1 8=+1
46,XX. FISH: +8(40%)                                               | none / 8=+1 @0.40
""")

SEGMENTS = table("""
arr(7)x1[0.8]                                                      | 7=-1 @0.80
arr(1-7)x2,(8,21)x3[40%],(X,Y)x1                                   | 8=+1 21=+1 @0.40
arr[GRCh38] 5q14q34(86 000 000_165 000 000)x1,(XY)x1               | 5q14.3-q34=-1
arr(Y)x0[0.6]                                                      | Y=-1 @0.60
arr(X)x1[0.6]                                                      | X=-1? @0.60
arr[GRCh38] 7p22.3q36.3(43,376_159,119,707)x1~2                    | 7=-1
arr[GRCh38] 13q14.2q14.3(49000000-51000000)x0[0.9]                 | 13q14.2-q14.3=-2 @0.90
arr[GRCh38] 5q14.3q34(85900000x2,86000000_165000000x1,165100000x2) | 5q14.3-q34=-1
arr[hg18] 5q14q34(1000000_2000000)x1                               | 5q14-q34=-1
46,XX.arr[GRCh38] 22q11.21(18900000_21500000)x1 mat                | none
46,XX.arr(1-22)x3                                                  | none
46,XX,del(5)(q13q33)[20].arr 5q14q34x1[0.4]                        | 5q14-q34=-1 @0.50
nuc ish(D7S486x1)[80/100].arr(7)x1[0.6]                            | 7=-1 @0.70
ogm[GRCh38] t(9;22)(q34.12;q11.23)(ABL1::BCR)[VAF0.5],(8)x3[0.35]  | 8=+1 @0.35
ogm[GRCh38] der(7)t(1;7)(q21;q22)                                  | 1q21-q44=+1 7q22-q36=-1
arr(8)x>2[0.5]                                                     | 8=+1 @0.50
arr <2n>(4,6)x3[0.8],(21)x4[0.8]                                   | 4=+1 6=+1 21=+2 @0.80
arr[GRCh38] <4n>(7)x3,(8)x4,(9)x5                                  | 7=-1 9=+1
arr(7)x2hmz umat,(8)x3                                             | 8=+1
arr 17p13.1(TP53)x1,(8)(MYC,RAD21)x3                               | 17p13.1=-1 8=+1
ogm[GRCh38] 5q14.3q34(86,000,000_165,000,000)(EGR1)x1              | 5q14.3-q34=-1
ogm[GRCh38] del(17)(q11.2q11.2)(30,273,120_32,477,675)(NF1-)       | 17q11.2=-1
ogm[GRCh38] der(6)(pter_q25.1::q21_qter)(pter_149100000::113900000_qter) | 6q21-q25.1=+1
arr[GRCh38] Xq24q28(118,930,414_155,233,098)x2[0.3]                | Xq24-q28=+1 @0.30
seq[GRCh38] -7,+8                                                  | 7=-1 8=+1
""")


@pytest.mark.parametrize(("text", "expected"), FISH + SEGMENTS)
def test_meaning(text, expected):
    assert reading(text, shares=True) == expected


@pytest.mark.parametrize(
    "text",
    [
        "arr[GRCh38] 5q14.3q34(86,000,001_165,000,000)x1[0.6]",
        "ogm[GRCh38] del(5)(q14.3q34)(86000001_165000000)[0.6]",
        "seq[GRCh38] del(5)(q14.3q34) NC_000005.10:g.86,000,001_165,000,000del[0.6]",
    ],
)
def test_positions_count_from_one(text):
    (aberration,) = make_hypothesis(text).aberrations
    assert (aberration.region.start, aberration.region.end) == (86_000_000, 165_000_000)
    assert aberration.metaphase_fraction == 0.6


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("ogm[GRCh38] 7q22.1qter(101,000,001_qter)x1", 101_000_000, 159_345_973),
        ("ogm[GRCh38] del(7)(q22.1)(101,000,001_qter)", 101_000_000, 159_345_973),
        ("arr[GRCh38] 17pterp13.1(pter_8,010,821)x1", 0, 8_010_821),
        ("ogm[GRCh38] del(17)(p13.1)(pter_8,010,821)", 0, 8_010_821),
    ],
)
def test_a_telomere_is_a_position(text, start, end):
    (aberration,) = make_hypothesis(text).aberrations
    assert (aberration.region.start, aberration.region.end) == (start, end)


def test_a_stated_ploidy_is_the_baseline():
    (clone,) = make_hypothesis("arr <4n>(7)x3[0.9]").clones
    assert clone.steps == {"loss_7": -0.25}


def test_a_constitutional_count_is_kept_out_of_the_reference():
    found = make_hypothesis("nuc ish(ETV6x2,RUNX1x3c)[200]")
    assert ([region.chromosome for region in found.constitutional], found.clones) == (["chr21"], ())


@pytest.mark.parametrize(
    ("text", "sex"),
    [
        ("nuc ish(CRLF2x2)[200]", None),
        ("nuc ish(P2RY8,SHOX,VAMP7,XpTEL)x2", None),
        ("arr[GRCh38] Yp11.31p11.2(559,968_917,321)x3", None),
        ("nuc ish(CRLF2x2)[200],(DXZ1x1,DYZ3x0)[100/200]", "male"),
        ("nuc ish(KAL1,STS)x2", "female"),
    ],
)
def test_the_ends_that_x_and_y_share_do_not_tell_the_sex(text, sex):
    assert read_karyotype(text).sex == sex


def test_grch37_positions_are_moved():
    # From the start of ASXL1 to the end of PTPN1, in Ensembl's two builds.
    (found,) = make_hypothesis("arr[GRCh37] 20q11.21q13.13(30946147_49201299)x1").aberrations
    assert found.region.start == pytest.approx(32_358_330, abs=300_000)
    assert found.region.end == pytest.approx(50_585_241, abs=300_000)


def test_changes_that_were_counted_apart_keep_their_shares():
    found = make_hypothesis("46,XX[20].nuc ish(EGR1x1)[120/200],(D8Z2x3)[30/300]")
    (clone,) = found.clones
    assert (clone.composite, clone.fraction, clone.nuclei) == (True, 0.6, 200)
    assert [(a.id, a.certain, a.metaphase_fraction) for a in found.aberrations] == [
        ("loss_5q31.2", False, 0.6),
        ("gain_8", True, 0.1),
    ]
    assert found.metaphases == 20


def test_fish_after_a_transplant():
    found = make_hypothesis("nuc ish(DXZ1x2)[50]//(DXZ1,DYZ3)x1[350]")
    assert (found.sex, found.donor_sex, found.donor_fraction) == ("female", "male", 0.875)
    assert found.clones == ()


CAUTIONS = table("""
nuc ish(FOOx1)[9/200]          | FOO is unknown
nuc ish(D13Z1/D21Z1x5)         | is unknown
46,XX.nuc ish(DXZ1,DYZ3)x1     | write //
46,XX.nuc ish(D8Z2x1~3)        | a gain or a loss
46,XX. FISH shows monosomy 7   | cannot be read
46,XX.arr Xq21q28x2 hmz        | chromosomes 1 to 22 only
arr(7)x2hmz umat               | constitutional
arr(11)cth                     | too complex
""")


@pytest.mark.parametrize(("text", "words"), CAUTIONS)
def test_what_is_not_looked_for_gets_a_caution(text, words):
    found = make_hypothesis(text)
    assert not found.aberrations
    assert any(words in caution for caution in found.cautions)


ERRORS = table("""
nuc ish^(D7Z1,D7S486)[150/200]               | not a result
nuc ish(D7Z1x1)^[250/200]                    | more than all
46,XX.nuc ish^(D7Z1x1[150/200]               | never closed
46,XX.arr[GRCh38] ^25q14x1                   | 1 to 22
arr[GRCh38] ^5q14q34(86000000_265000000)x1   | not in these bands
arr[GRCh38] ^5q31q34(6000000_9000000)x1      | not in these bands
nuc ish^                                     | ends too soon
""")


@pytest.mark.parametrize(("marked", "remedy"), ERRORS)
def test_an_error_points_at_the_place(marked, remedy):
    with pytest.raises(KaryotypeError) as raised:
        read_karyotype(marked.replace("^", ""))
    assert raised.value.position == marked.index("^")
    assert remedy in raised.value.summary
