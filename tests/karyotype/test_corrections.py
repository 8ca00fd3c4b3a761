"""What FISH and arrays correct in a banded karyotype. The readings are model-labelled from ISCN."""

import pytest
from readings import reading, table

from partcnv_cli.karyotype.sought import make_hypothesis

MARKERS = table("""
47,XX,+mar[10]/46,XX[10].ish i(12)(p10)(wcp12+,ETV6++)[10]      | 12p=+2 / none
47,XX,+r.ish r(8)(p11q24)(D8Z2+,MYC+)                           | 8p11-q24=+1
47,XX,+mar.ish +i(12)(p10)(ETV6++)                              | 12p=+2
47,XX,+i(12)(p10).ish i(12)(p10)(ETV6++)                        | 12p=+2
47,XX,+r(8).ish r(8)(p11q24)(MYC+)                              | 8p11-q24=+1
47,XX,+der(?).ish der(8)del(8)(q13)(D8Z2+)                      | 8p23-q13=+1
47,XX,+der(?)t(?;8)(?;q22).ish der(12)t(8;12)(q22;q13)(MYC+)    | 8q22-q24=+1 12p13-q13=+1
47,XX,+mar.ish der(22)t(11;22)(q23;q11.2)(wcp22+,wcp11+)        | 11q23-q25=+1 22p13-q11.2=+1
47,XX,+mar.ish inv dup(15)(q13)(D15Z1++)                        | 15p13-q13=+2
47,XX,t(8;21)(q22;q22),+mar.ish der(8)del(8)(q13)(D8Z2+)        | 8p23-q13=+1
48,XX,+2mar.ish i(12)(p10)(ETV6++),r(8)(p11q24)(MYC+)           | 8p11-q24=+1 12p=+2
48,XX,+r,+mar.ish i(12)(p10)(ETV6++),r(8)(p11q24)(MYC+)         | 8p11-q24=+1 12p=+2
48,XX,+mar1x2.ish i(12)(p10)(ETV6++)                            | 12p=+4
47,XX,+mar/47,idem,+8,-mar.ish i(12)(p10)(ETV6++)               | 12p=+2 / 8=+1
47,XX,+mar1/47,XX,+mar2.ish i(12)(p10)(ETV6++)                  | 12p=+2? / none
47,XX,+mar c.ish i(12)(p10)(ETV6++)                             | none
46,XX,-7,+mar.ish del(7)(q11.2)(D7Z1+,D7S486-)                  | 7q11.2-q36=-1
46,XX,-7,+mar.ish mar(D7Z1+)                                    | 7=-1?
46,XX,-5,+mar.ish der(5)(wcp5+,D5S23+,EGR1-)                    | 5q=-1?
47,XX,+mar.ish del(5)(q31q31)(EGR1-)                            | none / 5q31=-1
47,XX,i(17)(q10),+mar.ish i(17)(q10)(TP53-)                     | 17p=-1 17q=+1
47,XX,t(9;22)(q34;q11.2),+mar.ish der(22)t(9;22)(BCR+,ABL1+)    | none
47,XX,+mar.ish der(9)t(9;22)(q34;q11.2)(ABL1-),der(22)t(9;22)(ABL1+) | none
""")
ENDS = table("""
46,XY,add(7)(q36).arr[GRCh38] 7q21.11q36.3(80000000_159300000)x1 | 7q21-q36=-1
46,XY,add(7)(q36)/47,idem,+8.ogm del(7)(q22)                    | 7q22-q36=-1 / 7q22-q36=-1 8=+1
46,XY,add(7)(q36).ish del(7)(q22q36)(D7S486-)                   | 7q22-q36=-1
46,XY,del(5)(q13q33).arr 5q23q32x1                              | 5q23-q32=-1
46,XY,del(5)(q13q33).arr 5q31.2x1                               | 5q13-q33=-1 / 5q31.2=-1
46,XY,del(5)(q13q33).ish del(5)(q31q31)(EGR1-)                  | 5q13-q33=-1
46,XY,del(9)(p13p24).arr 9p24p22x1,9p21.3x0,9p21.2p13x1  | 9p24-p22=-1 9p21.3=-2 9p21.2-p13=-1
46,XX,-5,+mar.arr 5q14q34x1                                     | 5q14-q34=-1
45,XX,-7.arr 7q22q36x1                                          | 7=-1 / 7q22-q36=-1
47,XY,+21.arr[GRCh38] 21q11.2q22.3(13,531,865_46,709,983)x3     | 21=+1
""")
COUNTS = table("""
46,XX,-5,+mar.nuc ish(D5S23x2,EGR1x1)                           | 5q=-1
46,XX,-5,+mar.nuc ish(D5S23x2)                                  | 5q=-1?
46,XX,-5,+mar.nuc ish(D5S23,EGR1)x2                             | 5=-1?
46,XX,-7,+r.nuc ish(D7Z1x2,D7S486x1)                            | 7q=-1
45,XX,-7.nuc ish(D7Z1x2,D7S486x1)                               | 7=-1? / 7q31=-1?
45,XX,-7.nuc ish(D7Z1x2,D7S486x1)[140/200]/(D7Z1,D7S486)x1[20/200] | 7=-1 / 7q31=-1?
45,XX,-7.nuc ish(D7S486x1)                                      | 7=-1
46,XY,del(5)(q13q33).nuc ish(EGR1x1,CSF1Rx2)                    | 5q13-q31=-1
46,XX,i(17)(q10).nuc ish(TP53x1,D17Z1x2)                        | 17p=-1 17q=+1
47,XY,+8.arr(1-22)x2                                            | 8=+1?
46,XY,del(13)(q12q22).nuc ish(RB1x0,LAMP1x2)                    | 13q12-q22=-1 / 13q14.2=-2?
47,XY,+8.nuc ish(D8Z2x3,MYCamp)                                 | 8=+1 / 8q24.21=+3?
48,XY,+8,+8.nuc ish(D8Z2x3~4)                                   | 8=+2
46,XX,-5,+mar/92,idemx2.nuc ish(D5S23x2,EGR1x1)                 | 5q=-1 / 5q=-2
46,XX,-13,+mar.nuc ish(RB1x2)                                   | 13=-1?
45,XY,-7//46,XY.nuc ish(D7Z1x2)[200]                            | 7=-1 / none
""")


@pytest.mark.parametrize(("text", "expected"), MARKERS + ENDS + COUNTS)
def test_meaning(text, expected):
    assert reading(text) == expected


def test_a_subclone_inherits_the_corrected_change():
    text = "46,XY,add(7)(q36)[10]/47,idem,+8[10].arr[GRCh38] 7q21.11q36.3(80000001_159300000)x1"
    found = make_hypothesis(text)
    loss, gain = found.aberrations
    assert (loss.region.start, loss.region.end, loss.certain) == (80_000_000, 159_300_000, True)
    assert [set(clone.steps) for clone in found.clones] == [{loss.id}, {loss.id, gain.id}]
    assert any("add(7)(q36) is read as a loss of 7q21-q36" in each for each in found.cautions)


def test_each_pattern_adds_to_its_own_clone():
    text = "45,XY,-7[2]/46,XY[18].nuc ish(D7Z1x2,D7S486x1)[140/200]/(D7Z1,D7S486)x1[20/200]"
    assert reading(text, shares=True) == "7=-1 @0.10 / none / 7q31=-1? @0.70"


def test_a_region_widens_a_change_that_falls_far_short_of_it():
    found = make_hypothesis("46,XY,add(7)(q36)[10]", ["7q22-qter"], ["loss"])
    assert [(each.id, each.certain) for each in found.aberrations] == [("loss_7q22_q36", True)]
