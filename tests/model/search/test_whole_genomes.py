"""Samples with few normal cells or none, and a clone's ploidy, through the command line."""

import pytest
from judged import call
from simulated import NORMAL

from partcnv_cli.karyotype.reading import read_karyotype

DEEP = ("--depth", 15_000)


def test_changes_in_every_cell_are_found_with_no_karyotype():
    run = call("45,XX,-3,-7,+8[20]")
    assert list(run.found) == ["loss_3", "loss_7", "gain_8"]
    assert run.share_called("aberrant", run.carrier) > 0.95
    assert "normal" not in set(run.calls)


def test_a_stem_line_that_lacks_a_loss_is_no_gain_and_is_not_normal():
    run = call("45,XX,-3[4]/44,idem,-7[16]", design=DEEP)
    assert list(run.found) == ["loss_3", "loss_7"]
    assert run.covers("loss_7")
    assert "normal" not in set(run.calls)


@pytest.mark.parametrize("normal", ["/46,XX[6]", ""])
def test_one_copy_beside_none_is_not_normal(normal):
    truth = f"46,XX,del(5)(q13q33)[7]/46,XX,del(5)(q13q33)x2[7]{normal}"
    run = call(truth, "46,XX,del(5)(q13q33)[14]/46,XX[6]", design=DEEP)
    assert (run.verdicts, run.found) == ({"loss_5q13_q33": "detected"}, {})
    one_copy = run.truth["clone"] == "clone_1"
    assert run.share_called("normal", one_copy) < 0.05
    assert run.cells["p_aberrant"][one_copy].mean() > 0.8


def test_nor_is_it_with_no_karyotype():
    run = call("46,XX,del(5)(q13q33)[7]/46,XX,del(5)(q13q33)x2[7]", design=DEEP)
    assert "normal" not in set(run.calls)


def test_the_loss_of_both_copies_is_told_of_the_clone_that_has_it():
    karyotype = "46,XX,del(5)(q13q33)[5]/46,XX,del(5)(q13q33)x2[10]/46,XX[5]"
    lines = call(karyotype, karyotype, design=DEEP).stdout.splitlines()
    stemline, subclone = (next(e for e in lines if f"{n} of 20" in e) for n in (5, 10))
    assert ("both" in stemline, "both" in subclone) == (False, True)


def test_a_stem_line_too_faint_to_count_is_allowed_for_in_the_intervals():
    karyotype = "46,XX,del(7)(q35)[8]/45,idem,-3[6]/46,XX[6]"
    run = call(karyotype, karyotype, design=("--depth", 5_000))
    stem_line = run.clones["clone_1"]
    assert (stem_line["verdict"], stem_line["fraction"]) == ("detected", None)
    answer = run.summary["answer"]
    assert answer["fraction"] < 0.5 < run.carrier.mean() < answer["fraction_interval"][1]


def test_a_loss_in_most_of_a_cell_type_is_not_a_gain_in_the_rest():
    design = ("--confine=myeloid", "--fraction=0.9", "--other-assay", "--seed", 1134921392)
    run = call("46,XX,del(5)(q13q33)[6]/46,XX[14]", cells=1000, design=design)
    assert [each["change"] for each in run.detected.values()] == ["loss"]
    assert run.share_called("normal", run.carrier) < 0.05


def test_a_listed_change_in_two_pieces_is_reported_once():
    truth = "45,XX,der(5)del(5)(q13q14)del(5)(q31q33),-7[14]/46,XX[6]"
    run = call(truth, "45,XX,del(5)(q13q33),-7[14]/46,XX[6]", design=DEEP)
    loss = run.listed["loss_5q13_q33"]
    assert (loss["verdict"], loss["copies"], run.found) == ("detected", 1, {})
    assert loss["changed_genes"] < 0.9 * loss["genes"]


def test_a_tetraploid_clone_stays_so():
    karyotype = "89<4n>,XXYY,-5,-7,+8,-16,-17[12]/46,XY[8]"
    run = call(karyotype, karyotype, design=DEEP)
    assert (run.clones["clone_1"]["ploidy"], run.listed["loss_7"]["copies"]) == (4, 3)
    assert read_karyotype(run.summary["suggested_karyotype"]).clones[0].ploidy == 4


def test_doubled_chromosomes_come_with_the_near_haploid_reading():
    run = call("52,XX,+10,+10,+14,+14,+18,+18[14]/46,XX[6]")
    assert run.clones["clone_1"]["ploidy"] == 2
    assert "near-haploid" in " ".join(run.summary["notes"])
    assert not call("48,XX,+8,+11[14]/46,XX[6]").summary["notes"]


@pytest.mark.parametrize("truth", [NORMAL, "45,XX,-7[10]/46,XX[10]"])
def test_a_verdict_follows_from_the_probability(truth):
    run = call(truth, "44,X,-X,-7[7]/47,XX,+21[3]/46,XX,del(20)(q11.2q12)[2]/46,XX[8]")
    for each in run.listed.values():
        detected, ruled_out = each["p_present"] >= 0.9, each["p_present"] <= 0.1
        assert each["verdict"] == (
            "detected" if detected else "not_detected" if ruled_out else "inconclusive"
        )
    assert len(set(run.verdicts.values())) >= 2


def test_two_unrelated_lines_do_not_get_each_others_changes():
    run = call("45,XX,+1,-3,-4,+6,-10[10]/47,XX,+2,+8,-13,-15,+20[10]")
    changes = sorted(sorted(each["aberrations"]) for each in run.clones.values())
    assert changes == [
        ["gain_1", "gain_6", "loss_10", "loss_3", "loss_4"],
        ["gain_2", "gain_20", "gain_8", "loss_13", "loss_15"],
    ]
    assert set(run.parents.values()) == {None}
