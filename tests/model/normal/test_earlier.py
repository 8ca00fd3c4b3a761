"""Later samples of a patient whose diagnosis was called, through the command line."""

from judged import call

CLONE = "45,XX,del(5)(q13q33),-7,+8,-17"
DIAGNOSIS = f"{CLONE}[14]/46,XX[6]"


def later(truth, given=None, **sample):
    """The report of the diagnosis listed only one of its four changes."""
    diagnosis = call(DIAGNOSIS, "45,XX,-7[14]/46,XX[6]")
    assert len(diagnosis.clones["clone_1"]["aberrations"]) == 4
    return call(truth, given, "--earlier", diagnosis.folder, **sample)


def test_a_few_residual_cells_are_called_from_all_the_clones_changes():
    run = later(DIAGNOSIS, design=("--fraction", 0.03))
    (clone,) = run.clones.values()
    assert (clone["id"], clone["verdict"], clone["lost"]) == ("clone_1", "detected", [])
    assert clone["fraction_interval"][0] <= run.carrier.mean() <= clone["fraction_interval"][1]
    assert "not_detected" not in run.verdicts.values()
    assert run.share_called("aberrant", run.carrier) > 0.7
    assert (run.calls[~run.carrier] == "aberrant").sum() <= 1


def test_a_remission_comes_with_the_smallest_share_that_would_have_shown():
    run = later("46,XX[20]")
    clone = run.clones["clone_1"]
    assert (clone["verdict"], clone["lost"], run.found) == ("not_detected", [], {})
    assert clone["smallest_detectable_fraction"] < 0.05
    assert set(run.calls) == {"normal"}


def test_one_of_a_clones_changes_alone_needs_more_than_it_would_with_no_earlier_sample():
    unrelated = call("46,XX[20]", "45,XX,-7[14]/46,XX[6]").listed["loss_7"]
    part = later("46,XX[20]").listed["loss_7"]
    assert (unrelated["test"]["threshold"], part["test"]["threshold"]) == (10, 15)


def test_a_change_that_the_clone_no_longer_has_is_reported_as_lost():
    run = later("44,XX,del(5)(q13q33),-7,-17[10]/46,XX[10]")
    assert (run.clones["clone_1"]["verdict"], run.clones["clone_1"]["lost"]) == (
        "detected",
        ["gain_8"],
    )
    assert run.verdicts["gain_8"] == "not_detected"
    assert run.accuracy > 0.95


def test_a_new_change_makes_a_new_subclone_and_the_old_clone_keeps_its_name():
    run = later(f"{CLONE}[6]/44,idem,-3[8]/46,XX[6]")
    assert {name: each["new"] for name, each in run.found.items()} == {"loss_3": True}
    assert run.parents == {"clone_1": None, "clone_2": "clone_1"}
    assert [each["new"] for each in run.clones.values()] == [False, True]
    assert run.accuracy > 0.9


def test_a_later_karyotype_adds_to_the_earlier_clones():
    run = later(f"{CLONE}[6]/45,XX,-3[8]/46,XX[6]", "45,XX,-3[8]/46,XX[12]")
    assert set(run.verdicts.values()) == {"detected"}
    assert (run.clones["clone_2"]["aberrations"], run.found) == (["loss_3"], {})
    assert run.accuracy > 0.9


def test_a_shallower_relapse_has_neither_lost_nor_new_changes():
    run = later(DIAGNOSIS, design=("--depth", 2_000, "--fraction", 0.3))
    assert (list(run.clones), run.clones["clone_1"]["lost"]) == (["clone_1"], [])
    assert not any(each["new"] or name in run.detected for name, each in run.found.items())
    assert run.accuracy > 0.92


def test_a_clone_is_gone_when_only_its_subclones_other_change_remains():
    first = "46,XX,del(5)(q13q33)[8]/45,idem,-7[8]/46,XX[4]"
    run = call("45,XX,-7[8]/46,XX[12]", None, "--earlier", call(first, first).folder)
    assert run.verdicts == {"loss_5q13_q33": "not_detected", "loss_7": "detected"}
    assert [each["verdict"] for each in run.clones.values()] == ["not_detected", "detected"]


def test_a_donor_of_the_other_sex_is_no_clone():
    after_transplant = later("46,XY[20]", "//46,XY[20]", cells=100)
    assert not after_transplant.warnings
    assert "aberrant" not in set(after_transplant.calls)
