"""From regions, with or without a karyotype, to what the models look for."""

import pytest

from partcnv_cli.data.hypothesis import Hypothesis
from partcnv_cli.errors import InputError
from partcnv_cli.karyotype.sought import make_hypothesis


@pytest.mark.parametrize(
    ("text", "name", "start", "end"),
    [
        ("chr20:q11.1-q13.1", "loss_20q11.1_q13.1", 28_100_000, 51_200_000),
        ("20q11.1q13.1", "loss_20q11.1_q13.1", 28_100_000, 51_200_000),
        (" 20Q13.1 – 20q11.1", "loss_20q11.1_q13.1", 28_100_000, 51_200_000),
        ("5q13-33", "loss_5q13_q33", 67_400_000, 160_500_000),
        ("chr5:67,400,000-160,500,000", "loss_5q13_q33", 67_400_000, 160_500_000),
        ("5q", "loss_5q", 48_800_000, 181_538_259),
        ("7q22-qter", "loss_7q22_q36", 98_400_000, 159_345_973),
        ("chr7", "loss_7", 0, 159_345_973),
    ],
)
def test_a_region(text, name, start, end):
    found = make_hypothesis(None, [text], ["loss"], [0.25])
    (aberration,), (clone,) = found.aberrations, found.clones
    assert (aberration.id, aberration.region.start, aberration.region.end) == (name, start, end)
    assert (clone.fraction, clone.steps, clone.composite) == (0.25, {name: -0.5}, False)


def test_several_regions_make_one_composite_clone():
    found = make_hypothesis(None, ["Y", "8"], ["loss", "Gain"], [0.7, 0.6])
    (clone,) = found.clones
    assert (clone.composite, clone.steps) == (True, {"loss_Y": -1.0, "gain_8": 0.5})
    assert [aberration.metaphase_fraction for aberration in found.aberrations] == [0.7, 0.6]
    assert found.metaphases is None


def test_with_neither_karyotype_nor_region_nothing_is_listed():
    assert make_hypothesis() == Hypothesis((), (), None)


def test_a_region_adds_to_the_change_that_it_repeats_and_another_is_a_further_clone():
    text = "46,XY,add(5)(q13)[10]/46,XY[10]"
    found = make_hypothesis(text, ["5q31", "X"], ["loss", "gain"], [0.8, 0.1])
    assert [(a.id, a.certain) for a in found.aberrations] == [
        ("loss_5q13_q35", True),
        ("gain_X", True),
    ]
    first, second = found.clones
    assert first.fraction == pytest.approx((10 + 80) / 120)
    assert (second.id, second.iscn, second.steps) == ("clone_2", "gain of X", {"gain_X": 1.0})


def test_a_woman_has_no_y_to_lose():
    with pytest.raises(InputError, match="on Y"):
        make_hypothesis("46,XX[20]", ["Y"], ["loss"])


def test_regions_within_one_band_get_distinct_ids():
    regions = ["chr7:98,500,000-99,000,000", "chr7:99,000,000-99,500,000"]
    found = make_hypothesis(None, regions, ["loss", "loss"], [])
    assert [a.id for a in found.aberrations] == ["loss_7q22.1", "loss_7q22.1_2"]
    assert found.clones[0].fraction is None


@pytest.mark.parametrize(
    ("regions", "changes", "fractions", "message"),
    [
        (["chr25"], ["loss"], [], "1 to 22"),
        (["5q93"], ["loss"], [], "no band q93"),
        (["EGR1"], ["loss"], [], "not a region"),
        (["chr5:200-100"], ["loss"], [], "start first"),
        (["chr21:1-48129895"], ["loss"], [], "GRCh38"),
        (["7"], ["down"], [], "gain, loss or loh"),
        (["7"], ["loss"], [25], "0.25"),
        (["7"], ["loss"], [float("nan")], "0 to 1"),
        (["7", "8"], ["loss"], [], "its own change"),
        (["7", "chr7"], ["loss", "gain"], [], "twice"),
    ],
)
def test_a_bad_region(regions, changes, fractions, message):
    with pytest.raises(InputError, match=message):
        make_hypothesis(None, regions, changes, fractions)
