"""Words beside a result, which may deny it."""

import pytest
from readings import reading, table

from partcnv_cli.karyotype.messages import KaryotypeError
from partcnv_cli.karyotype.sought import make_hypothesis

DENIED = """
FISH negative for del(5q), -7, +8
FISH: no evidence of -5, -7, del(20q)
FISH: -5, -7, +8 not detected
FISH: -7, +8 (negative)
FISH: -7, +8 neg
FISH: -7, +8, normal
FISH: -7, +8 [negative]
FISH: -7(-), +8(-)
FISH: -7, +8: 0%
FISH: -7, +8 阴性
FISH: kein Nachweis von del(5q), -7, +8
FISH for -5/del(5q), -7/del(7q), +8, del(20q) was normal
FISH: no -7; +8[3/200]
FISH negative for del(5)(q31)(EGR1-), del(7)(q31)(D7S486-)
FISH: MYC amplification, -7, negative
FISH: del(5q)(EGR1 normal), -7
FISH_negative_for_-7,_+8
ogm negative for del(5q), -7
arr: no evidence of (7)x1, (8)x3
"""


@pytest.mark.parametrize("words", DENIED.strip().splitlines())
def test_a_change_that_is_only_named_among_words_is_set_aside(words):
    found = make_hypothesis(f"47,XY,+21[12]/46,XY[8]; {words}")
    assert [aberration.id for aberration in found.aberrations] == ["gain_21"]
    assert any("words may deny" in caution for caution in found.cautions)


MEASURED = table("""
46,XY. FISH: -7[40/200], negative for +8, del(20q)    | none / 7=-1
46,XY. FISH negative for -7, (D8Z2x3)[40/200]         | none / 8=+1
46,XY.nuc ish(D8Z2x3), negative for -7, del(5q)       | none / 8=+1
46,XY. FISH: -7, +8 (0/200)                           | none
46,XY. FISH: del(5q)(EGR1x2),+8(D8Z2x2)[200]          | none
""")
JOINED_ON = table("""
47,XY,+8[12]/46,XY[8]_see_comment                     | 8=+1 / none
47,XY,+8_REPORT_ONLY                                  | 8=+1
47,XY,+8[5]_(poor_quality)                            | 8=+1
47,XY,+8[5]_2nd_culture/46,XY[9]                      | 8=+1 / none
47,XY,+8[5]_abnormal_male_nuc_ish(D7Z1x1)[40/200]     | 8=+1 / 7=-1
nuc ish(D8Z2x3)[40/200]_see_comment                   | 8=+1
arr(8)x3_see_comment                                  | 8=+1
""")


@pytest.mark.parametrize(("text", "expected"), MEASURED + JOINED_ON)
def test_what_was_counted_stands_beside_words(text, expected):
    assert reading(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "FISH negative for -7, +8",
        "Not seen in FISH: -7, +8",
        "47,XY,+8_and_-7",
        "47,XY,+8[5]_and_45,_X,_-Y",
    ],
)
def test_words_that_leave_the_result_unclear_are_refused(text):
    with pytest.raises(KaryotypeError):
        reading(text)
