"""What karyotypes mean. The expected readings are model-labelled from the rules of ISCN."""

# The tables keep one karyotype on each line.
# ruff: noqa: E501

import pytest
from readings import clones_of, reading, table

from partcnv_cli.karyotype.messages import KaryotypeError
from partcnv_cli.karyotype.reading import read_karyotype

EVENTS = table("""
48,XY,+8,+8                                        | 8=+2
46,XY,del(7)(q22)                                  | 7q22-q36=-1
46,XY,del(17)(p12)                                 | 17p13-p12=-1
46,XY,del(5)(q33q13)                               | 5q13-q33=-1
46,XY,del(13)(q14q14)x2                            | 13q14=-2
47,XY,+del(5)(q13q33)                              | 5p15-q13=+1 5q33-q35=+1
45,XY,-5,del(5)(q13q33)                            | 5p15-q12=-1 5q13-q33=-2 5q34-q35=-1
46,XY,add(5)(q13)                                  | 5q13-q35=-1?
46,XY,dup(1)(q21q32)                               | 1q21-q32=+1
46,XY,trp(1)(q21q32)                               | 1q21-q32=+2
46,XY,qdp(1)(q21q32)                               | 1q21-q32=+3
46,XY,i(17)(q10)                                   | 17p=-1 17q=+1
47,XY,+i(12)(p10)                                  | 12p=+2
46,X,idic(X)(q13)                                  | Xp22-q12=+1 Xq13-q28=-1
46,XY,ider(20)(q10)del(20)(q12q13.1)               | 20p=-1 20q11=+1 20q12-q13.1=-1 20q13.2-q13.3=+1
46,XY,r(7)(p15q22)                                 | 7p22-p15=-1 7q22-q36=-1
45,XY,dic(9;20)(p13;q12)                           | 9p24-p13=-1 20q12-q13=-1
45,XY,psu dic(15;13)(q12;q12)                      | 13q12-q34=-1 15q12-q26=-1
44,XY,trc(4;12;9)(q32;q22p13;q34)                  | 4q32-q35=-1 9q34=-1 12p13=-1 12q22-q24=-1
46,XY,+1,der(1;7)(q10;p10)                         | 1q=+1 7q=-1
46,XY,-7,+der(7)t(1;7)(q10;p10)                    | 1q=+1 7q=-1
46,XY,der(7)t(1;7)(q21;q22)                        | 1q21-q44=+1 7q22-q36=-1
45,XY,der(5)t(5;17)(q13;q21),-17                   | 5q13-q35=-1 17p13-q21=-1
46,XY,der(9)t(9;22;11)(q34;q12;q13)                | 9q34=-1 11q13-q25=+1
46,XY,der(1)t(1;3)(p32;q21)t(3;7)(q28;q21)         | 1p36-p32=-1 3q21-q28=+1 7q21-q36=+1
46,XY,der(1)t(3;7)(q28;q21)t(1;3)(p32;q21)         | 1p36-p32=-1 3q21-q28=+1 7q21-q36=+1
45,XY,der(5;7)t(3;5)(q21;q22)t(3;7)(q29;p13)       | 3q21-q29=+1 5q22-q35=-1 7p22-p13=-1
46,XY,der(9)del(9)(p13)del(9)(q31)                 | 9p24-p13=-1 9q31-q34=-1
46,XY,der(9)inv(9)(p23q21)del(9)(p21)              | 9p23-p21=-1 9q21-q34=-1
46,XY,der(5)ins(5;2)(p14;q22q32)                   | 2q22-q32=+1
46,XY,der(2)ins(5;2)(p14;q22q32)                   | 2q22-q32=-1
46,XY,der(21)cryp t(8;21)(q22;q22)                 | 8q22-q24=+1 21q22=-1
47,XY,t(9;22)(q34;q12),+der(22)t(9;22)             | 9q34=+1 22p13-q12=+1
46,XY,der(9)t(9;22)del(9)(p21),der(22)t(9;22)(q34;q12) | 9p24-p21=-1
46,XY,del(5)(pter->q13::q33->qter)                 | 5q13-q33=-1
46,XY,del(5)(pter->q13:)                           | 5q13-q35=-1
46,XY,r(7)(::p15->q22::)                           | 7p22-p15=-1 7q22-q36=-1
46,XY,der(7)(7pter->7q22::11q23->11qter)           | 7q22-q36=-1 11q23-q25=+1
46,XY,?del(5)(q13q33)                              | 5q13-q33=-1?
46,XY,del(5)(q1?3q33)                              | 5q13-q33=-1?
46,XY,del(5)(q2?)                                  | 5q21-q35=-1?
46,XY,del(6)(q21~24)                               | 6q21-q27=-1?
46,XY,del(5)(q13~15q31)                            | 5q13-q31=-1?
46,XY,del(5)(q14q21 or q21q23)                     | 5q14-q23=-1?
47,XY,+8 or +10                                    | 8=+1? 10=+1?
46,XY,del(6)(q21) or del(6)(q21q23)                | 6q21-q27=-1?
47~48,XY,+8x1~2                                    | 8=+2?
46,XY,-7,+r(7)                                     | 7=-1?
46,XY,-7,+add(7)(q22)                              | 7q22-q36=-1?
47,XY,t(1;3)(p10;q10),+der(1)t(1;3)                | 1p=+1 3q=+1
47,XY,t(1;3)(p10;q10),+der(3)t(1;3)                | 1q=+1 3p=+1
47,XY,t(1;3)(p10;p10),+der(3)t(1;3)                | 1q=+1 3q=+1
46,XY,der(1)t(1;3)(p10;q10),der(3)t(1;3)           | none
47,XY,-10,+fis(10)(p10),+fis(10)(q10)              | none
46,XY,-10,+fis(10)(p10)                            | 10q=-1
47,XX,+neo(10)(qter->q25::q25->q26->neo->q26->qter) | 10q25-q26=+2
46,XX,ins(1;8)(p31;q24hsr),8q24hsr,>50dmin,3min    | none
47,XX,+der(22)t(11;22)(q23;q11)dinh                | none
46,der(X)t(X;4)(q24;q21),Y                         | 4q21-q35=+1 Xq24-q28=-1
47,X,?X,+8                                         | 8=+1
45~47,XY,+7,-7[cp9]                                | 7=-1 7=+1
45~46,XY,-7,del(7)(q22)[cp9]                       | 7=-1
44~46,XY,-7,-7[cp9]                                | 7=-2
45~46,XY,+1,der(1;7)(q10;p10)[cp9]                 | 1q=+1 7q=-1
48,XY,+mar,+r,5~20dmin,hsr(11)(q23),9qh+           | none
""")

CLONES = table("""
45,X/46,XX                                         | X=-1 / none
45,X/46,XY                                         | Y=-1 / none
45,X                                               | X=-1?
45,Y,-X                                            | X=-1
45,XY,-Y                                           | Y=-1
47,XXY/46,XY                                       | X=+1 / none
47,XXY,+X                                          | X=+1
46,X,t(X;5)(q13;q31)                               | none
46,XX,t(X;5)(q13;q31)                              | none
47,XXYc/46,XXYc,-X/48,XXYc,+X                      | none / X=-1 / X=+1
48,XY,+8,+21/47,XY,+21c                            | 8=+1 / none
48,XY,+21c,+21/46,idem,-21,-21                     | 21=+1 / 21=-1
45,XX,rob(13;14)(q10;q10)mat                       | none
47,XY,+8/48,idem,+21/46,idem,-7                    | 8=+1 / 8=+1 21=+1 / 7=-1 8=+1
47,XY,+8/46,sl,-7/47,sdl1,+9/48,sdl2,+11           | 8=+1 / 7=-1 8=+1 / 7=-1 8=+1 9=+1 / 7=-1 8=+1 9=+1 11=+1
47,XY,+8/45,XY,-7/46,sl2,+9                        | 8=+1 / 7=-1 / 7=-1 9=+1
47,XY,+8/46,idem,-8                                | 8=+1 / none
46,XY,der(13)t(1;13)(q21;q14)/45,idem,-der(13)/46,idem,-der(13),+13 | 1q21-q44=+1 13q14-q34=-1 / 13=-1 / none
47,XY,+del(7)(q22)/46,idem,-del(7)                 | 7p22-q22=+1 / none
46,XY,t(9;22)(q34;q12)/46,idem,-der(9),+9          | none / 9q34=+1 22q12-q13=-1
46,XY,del(7)(q22)/46,idem,-del(7)                  | 7q22-q36=-1 / 7=-1?
46,XY,del(5)(q13q33)/47,XY,del(5),+8               | 5q13-q33=-1 / 5q13-q33=-1 8=+1
47,XY,+8/94,idemx2                                 | 8=+1 / 8=+2
69,XXY/92,XXYY/91,XXYY,-7                          | none / none / 7=-1
26,X,+8,+18,+21/52,idemx2/46,XY                    | 8=+1 18=+1 21=+1 X=+1 Y=-1 / 8=+2 18=+2 21=+2 X=+1 Y=-1 / none
45,XY,-7//46,XX                                    | 7=-1 / none
46,XY,t(1;3)(p10;q10)/46,idem,-der(1),+1           | none / 1q=+1 3q=-1
26,X,+Y,+14,+21/52,idemx2                          | 14=+1 21=+1 X=+1 Y=+1 / 14=+2 21=+2 X=+1 Y=+1
52(26,X,+14,+18,+21)x2/46,XY                       | 14=+2 18=+2 21=+2 X=+1 Y=-1 / none
47,XXYc/47,XY,+8/46,XY                             | none / 8=+1 / none
45,Xc/46,XX                                        | none / none
46,XY,add(2)(p13)/46,sl,+2,-add(2)[cp3]            | 2p25-p13=-1? / none
46,XY,del(20)(q12)/46,idem,ider(20)(q10)del(20)    | 20q12-q13=-1 / 20p=-1? 20q11=+1? 20q12-q13=-1?
46,XY,t(9;22)(q34;q12)/46,idem,ider(22)(q10)t(9;22) | none / 9q34=+1? 22p=-1? 22q11=+1?
46,XY,t(9;22)(q34;q12)/46,idem,der(9)del(9)(p13)t(9;22),der(22)t(9;22) | none / 9p24-p13=-1?
mos 45,X/46,XX                                     | X=-1 / none
""")


@pytest.mark.parametrize(("text", "expected"), EVENTS + CLONES)
def test_meaning(text, expected):
    assert reading(text) == expected


SLIPS = table("""
46,xy,DEL(5)(Q13q33)[5]            | 46,XY,del(5)(q13q33)[5]          | Letter case
46, XY, del(5) (q13q33) [5]        | 46,XY,del(5)(q13q33)[5]          | Spaces
45,XY,−7[5]                        | 45,XY,-7[5]                      | '−' is read as '-'
４７，ＸＹ，＋８［５］             | 47,XY,+8[5]                      | is read as ','
45-46,XY,-7[cp5]                   | 45~46,XY,-7[cp5]                 | hyphen
47;XY.+8[5]                        | 47,XY,+8[5]                      | read as a comma
47XY,+8[5]                         | 47,XY,+8[5]                      | comma is taken
46,XY,-7+8[5]                      | 46,XY,-7,+8[5]                   | comma is taken
46,XY,del(5)(q13)del(7)(q22)       | 46,XY,del(5)(q13),del(7)(q22)    | comma is taken
47,XY,+8[5] 46,XY[15]              | 47,XY,+8[5]/46,XY[15]            | / is taken
47,XY,+8[5];46,XY[15]              | 47,XY,+8[5]/46,XY[15]            | / is taken
47,XY,+8(5)/46,XY(15)              | 47,XY,+8[5]/46,XY[15]            | square brackets
47,XY,+8[5, one is 4n]             | 47,XY,+8[5]                      | read as [5]
46,XY,del(5)(q13;q33)              | 46,XY,del(5)(q13q33)             | semicolons
46,XY,der(7)t(1:7)(q21,q22)        | 46,XY,der(7)t(1;7)(q21;q22)      | read as ';'
46,XY,del(5(q13q33)                | 46,XY,del(5)(q13q33)             | read as ')('
46,XY,der(5)t(5;17)(q12;21)        | 46,XY,der(5)t(5;17)(q12;q21)     | its only such band
46,XY,del(5q)                      | 46,XY,del(5)(q?)                 | own brackets
46,XY,5q-                          | 46,XY,del(5)(q?)                 | del(5)(q?)
46,XY,del(13)(q14)*2               | 46,XY,del(13)(q14)x2             | read as x
46,XY,del(5)(q13.7q33)             | 46,XY,del(5)(q13q33)             | no band 5q13.7
46,XY,t(9;22)(q34;q21)             | 46,XY                            | no band q21
47,XY,+8[5]/nonclonal[2]/4n[1]     | 47,XY,+8[5]                      | not a clone
47,XY,+8[5] REPORT ONLY            | 47,XY,+8[5]                      | REPORT ONLY
Karyotype: "47,XY,+8[5]".          | 47,XY,+8[5]                      | label
47,XY,+8/46,XY[3]                  | 47,XY,+8[?]/46,XY[3]             | count of metaphases is missing
46,XY,+8                           | 47,XY,+8                         | contradicts
45~47,XY,-7[4],+8[2][cp7]          | 45~47,XY,-7,+8[cp7]              | single events
47,XY,+8[5]/ncSCA[2]               | 47,XY,+8[5]                      | not a clone
46(43-47)<2n>XY,del(9)(p11/13)     | 46,XY,del(9)(p11~13)             | / between bands
46,XY,del(5)(q13/15q33/34)         | 46,XY,del(5)(q13~15q33~34)       | / between bands
47,XY,+8[5]_x000D_                 | 47,XY,+8[5]                      | left by an export
68&lt;3n&gt;,XXY,-7                | 68<3n>,XXY,-7                    | left by an export
47,ΧΥ,+8                           | 47,XY,+8                         | read as 'Y'
.47,XY,+8                          | 47,XY,+8                         | dot at the start
47,XY,+2 1[5]/4 8,i dem,+8[1 2]    | 47,XY,+21[5]/48,idem,+8[12]      | Spaces inside
45,XY,-7,foo,+marl1[5]             | 45,XY,-7[5]                      | '+marl1' cannot be read
45,XY,-7,t(q22;q22)                | 45,XY,-7                         | 't(q22;q22)' cannot be read
48,XY,+8,+mar                      | 47,XY,+8                         | +mar cannot be located
""")


@pytest.mark.parametrize(("slip", "proper", "note"), SLIPS)
def test_a_slip_means_what_the_proper_form_does_and_is_noted(slip, proper, note):
    def without_text(text):
        return [{**clone, "iscn": None, "fraction": None} for clone in clones_of(text)]

    assert without_text(slip) == without_text(proper)
    assert any(note in written for written in read_karyotype(slip).notes)


@pytest.mark.parametrize(
    "text",
    [
        *("Culture failed", "no metaphases.", "N/A", "Insufficient mitoses for analysis"),
        *("No mitotic activity", "Dry tap", "QNS", "0 metaphases"),
    ],
)
def test_no_karyotype_is_known(text):
    read = read_karyotype(text)
    assert (read.clones, read.sex) == ((), None)
    assert "no karyotype is known" in read.notes[0]


@pytest.mark.parametrize("word", ["or", "OR"])
def test_alternative_breakpoints_are_not_shared_out_among_the_chromosomes(word):
    read = read_karyotype(f"46,XY,der(1)ins(1;2)(q21 {word} q22)")
    assert not read.clones[0].changes
    assert any("do not pair with its chromosomes" in note for note in read.notes)


def test_proper_iscn_needs_no_note():
    text = "46,XX,t(9;22)(q34;q11.2)[3]/46,sl,psu dic(5;7)(q13;q22),+8[cp4]/46,XX[9]//46,XY[4]"
    assert read_karyotype(text).notes == ()


# ^ stands before the character at which the error must point.
ERRORS = table("""
46,XY,del(^25)(q13q33)                           | no chromosome 25
46,XY,del(5)(q13^q93)                            | q11.1 to q35.3
46,XY,t(9;22)(^q94;q11)                          | no band q94
46,XY,^dle(5)(q13q33)                            | Did you mean del?
46,XY,del(5)(q13q33^[5]                          | still open
46,XY,del(5)(q13^                                | closing bracket
46,XY,del(3)(q21;^26)                            | p26 or q26
46,XY,del(20)^(12)                               | a band or a count
47,XY,^8                                         | +8 or -8
46,^idem,+8                                      | there is none
48,XY,^+2x8                                      | or the reverse
47,XY,+8/48,sl,+9/49,^sdl2,+10                   | sdl1
47,XY,+8[3]/^+21[2]                              | or a subclone
47,XY,+8^[3],-7[4]                               | events follow this count
47,XY,+8[3]^[4]                                  | two counts
47,XY,+8^[50%]                                   | like [12]
45,XY,-7[3]/46,^XX[17]                           | //
46,XY,del(5)(q13),del(5)(q31)/45,idem,^-del(5)   | Write it in full
46,XY,^-t(8;21)(q22;q22)                         | does not have
47,XY,+8[20] ^could be 47,XY,+10[20]             | more of the karyotype
46,XY,del(5)(q13) ^and -7                        | more of the karyotype
^complex karyotype                               | not a karyotype
46,XY,^foo[9]                                    | not an ISCN symbol
45,XY,-7/46,XY,^idme,+8                          | Did you mean idem?
45,XY,-7,^dle(5)(q13)                            | Did you mean del?
52^(26,X,+X,+14,+21[9]                           | still open
^no abnormality                                  | not a karyotype
^46                                              | a number alone
^                                                | empty
""")


@pytest.mark.parametrize(("marked", "remedy"), ERRORS)
def test_an_error_points_at_the_place_and_suggests_the_fix(marked, remedy):
    with pytest.raises(KaryotypeError) as raised:
        read_karyotype(marked.replace("^", ""))
    assert raised.value.position == marked.index("^")
    assert remedy in raised.value.summary


@pytest.mark.parametrize(
    ("text", "ploidy", "baseline"),
    [
        ("68,XXY,-21", 3, 3),
        ("58<3n>,XXY,-21,inc", 3, 3),
        ("48,XY,+21c,+21", 2, 3),
        ("45,X,-Y", 2, 1),
        ("91,XXY,-Y", 4, 2),
        ("60,XX," + ",".join(f"+{number}" for number in range(1, 15)), 2, 2),
        ("60,XXX," + ",".join(f"-{number}" for number in range(1, 10)), 3, 3),
    ],
)
def test_the_baseline_follows_ploidy_sex_and_constitution(text, ploidy, baseline):
    (clone,) = clones_of(text)
    assert clone["ploidy"] == ploidy
    assert {change["baseline"] for change in clone["changes"]} == {baseline}
