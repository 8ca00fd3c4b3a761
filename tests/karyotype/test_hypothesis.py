"""From karyotypes and regions to what the models look for."""

import pytest

from partcnv_cli.data.hypothesis import Hypothesis
from partcnv_cli.data.region import Region
from partcnv_cli.errors import InputError
from partcnv_cli.karyotype.aberrations import hypothesis_of
from partcnv_cli.karyotype.reading import karyotype_in_file, read_karyotype
from partcnv_cli.karyotype.sought import make_hypothesis

DEL_8Q = "loss_8q21.2_q24.3"


def hypothesis(text):
    return hypothesis_of(read_karyotype(text))


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("47,XY,+8/46,XY,del(8)(q21.2q24.3)", [{"gain_8": 0.5}, {DEL_8Q: -0.5}]),
        ("47,XY,+8/47,idem,del(8)(q21.2q24.3)", [{"gain_8": 0.5}, {"gain_8": 0.5, DEL_8Q: -0.5}]),
        ("47,XY,+8/47,XY,+8,del(8)(q21.2q24.3)", [{"gain_8": 0.5}, {"gain_8": 0.5, DEL_8Q: -0.5}]),
        ("47,XY,+8,del(8)(q21.2q24.3)/47,XY,+8", [{"gain_8": 0.5, DEL_8Q: -0.5}, {"gain_8": 0.5}]),
        ("47,XY,+8/48,XY,+8,+8/94,slx2", [{"gain_8": 0.5}, {"gain_8": 1.0}]),
        ("45~47,XY,+7,-7[cp9]", [{"gain_7": 0.5}, {"loss_7": -0.5}]),
        ("45~46,XY,-7,del(7)(q22)[cp9]", [{"loss_7": -0.5}, {"loss_7q22_q36": -0.5}]),
        ("25,X,+Y,+21", [{"gain_21": 1.0, "gain_X": 1.0, "gain_Y": 1.0}]),
        ("46,XY,+1,der(1;7)(q10;p10)", [{"gain_1q": 0.5, "loss_7q": -0.5}]),
        ("46,XY,del(7)(q22)/45,idem,-del(7)", [{"loss_7q22_q36": -0.5}, {"loss_7": -0.5}]),
        ("47,XY,+8/45,idem,-7,-8", [{"gain_8": 0.5}, {"loss_7": -0.5}]),
        ("46,XY,del(20)(q11.1q13.1)", [{"loss_20q11.1_q13.1": -0.5}]),
        ("45,X,-Y", [{"loss_Y": -1.0}]),
    ],
)
def test_steps(text, steps):
    assert [dict(clone.steps) for clone in hypothesis(text).clones] == steps


def test_an_aberration_adds_up_the_metaphases_of_its_clones():
    found = hypothesis("47,XY,+8[5]/47,idem,del(8)(q21.2q24.3)[8]/nonclonal[2]/46,XY[5]")
    assert found.metaphases == 20
    assert [(a.iscn, a.metaphase_fraction) for a in found.aberrations] == [
        ("+8", 0.65),
        ("del(8)(q21.2q24.3)", 0.4),
    ]
    assert [clone.fraction for clone in found.clones] == [0.25, 0.4]


def test_a_count_out_of_a_total():
    assert hypothesis("47,XY,+8[5/20]").clones[0].fraction == 0.25


def test_one_missing_count_leaves_every_share_unknown():
    found = hypothesis("45,XX,-7[10]/46,XX")
    assert found.metaphases is found.clones[0].fraction is None
    assert found.aberrations[0].metaphase_fraction is None


def test_only_the_patients_clones_with_a_change_are_numbered():
    text = "46,XY,t(9;22)(q34;q11.2)[2]/45,sl,-7,add(5)(q13)[cp6]/46,XY[2]//46,XX[7]/47,XX,+8[3]"
    found = hypothesis(text)
    ids = [clone.id for clone in read_karyotype(text).clones]
    assert ids == ["normal", "clone_1", "normal", "donor", "donor"]
    assert [(clone.id, clone.composite) for clone in found.clones] == [("clone_1", True)]
    assert {a.id: a.certain for a in found.aberrations} == {"loss_5q13_q35": False, "loss_7": True}
    assert (found.sex, found.donor_sex, found.donor_fraction) == ("male", "female", 0.5)
    assert found.silent_clones == ("46,XY,t(9;22)(q34;q11.2)",)
    assert any("donor's clone 47,XX,+8" in note for note in found.notes)


def test_a_constitutional_change_is_no_aberration_and_no_reference():
    found = hypothesis("48,XY,+8,+21c[12]/47,XY,+21c[8]")
    assert [aberration.id for aberration in found.aberrations] == ["gain_8"]
    assert found.constitutional == (Region("chr21", 0, 46_709_983),)
    assert found.silent_clones == ()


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


def test_clones_with_one_dosage_are_one_and_a_caution_says_so():
    found = hypothesis("26,X,+Y,+14,+21[8]/52,idemx2[2]/46,XY[10]")
    (clone,) = found.clones
    assert (clone.iscn, clone.fraction) == ("26,X,+Y,+14,+21/52,idemx2", 0.5)
    assert any("cannot tell them apart" in caution for caution in found.cautions)


def test_the_variants_of_a_composite_share_its_metaphases():
    found = hypothesis("45~48,XY,+7,-7,+8[cp10]/45,X,-Y[10]")
    assert [(clone.id, clone.fraction) for clone in found.clones] == [
        ("clone_1", 0.25),
        ("clone_1b", 0.25),
        ("clone_2", 0.5),
    ]
    assert {a.id: a.metaphase_fraction for a in found.aberrations}["gain_8"] == 0.5


def test_a_note_on_spelling_is_no_caution():
    found = hypothesis("47,xy,+mar[20]")
    assert len(found.notes) == 2
    assert found.cautions == ("+mar cannot be located, so it changes no copy number here.",)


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


def test_a_file_may_wrap_its_karyotype(tmp_path):
    path = tmp_path / "karyotype.txt"
    path.write_bytes(b"\xef\xbb\xbf\r\n46,XY,-7,\r\n+8[5]/\r\n46,XY[15]\r\n\r\n")
    found = hypothesis(karyotype_in_file(path))
    assert (found.metaphases, set(found.clones[0].steps)) == (20, {"loss_7", "gain_8"})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"45,XY,-7[5]\n47,XY,+8[9]\n", "2 karyotypes"),
        (b"45,XY,-7[5]\n47XY,+8[9]\n", "2 karyotypes"),
        (b"45,XY,-7\n+8\n", "2 karyotypes"),
        (b" \n", "empty"),
        ("45,XY,-7".encode("utf-16"), "UTF-8"),
        (b"47,XY,+8[5]/" * 5000, "too long"),
    ],
    ids=["two", "two with a slip", "two without counts", "empty", "UTF-16", "long"],
)
def test_a_file_without_exactly_one_karyotype(tmp_path, content, message):
    path = tmp_path / "karyotype.txt"
    path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        karyotype_in_file(path)
