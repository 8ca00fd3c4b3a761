"""What `call` and `power` print, with changes listed and without."""

import json
from collections import Counter

import pytest
from cohort.made_up import change, clone, summary_of
from simulated import LOSS_7, read_tsv, run, simulated

from partcnv_cli.analysis import CALLS
from partcnv_cli.counts.prepare import READ_LIMITS, UMI_LIMITS
from partcnv_cli.results.overview import print_overview
from partcnv_cli.results.plain_answer import PlainAnswer


@pytest.fixture
def printed(capsys):
    def of(**facts):
        print_overview(summary_of({"calls": dict.fromkeys(CALLS, 0)} | facts))
        lines = capsys.readouterr().out.splitlines()
        assert max(map(len, lines)) <= 100
        return " ".join(" ".join(lines).replace("─", "").split())

    return of


def suspected(name, most, **facts):
    doubt = {"fraction": None, "fraction_interval": [0, most], "iscn": "", "p_present": 0.5}
    return change(name, 0.1, "inconclusive") | doubt | facts


def test_help_puts_three_commands_first_and_has_them_all():
    lines = run("--help").stdout.partition("Start with:")[2].splitlines()
    names = [line.split()[0] for line in lines if line.startswith("  ")]
    assert names[:3] == ["call", "batch", "report"]
    pages = [run(name, "--help").stdout for name in names]
    assert all("Options:" in page and "list[" not in page for page in pages) and len(names) == 12


def test_help_states_the_limits_of_both_kinds_of_counts():
    text = " ".join(run("call", "--help").stdout.split())
    assert f"(UMIs: {UMI_LIMITS.min_genes}; reads: {READ_LIMITS.min_genes})" in text
    assert all(f"mitochondrial share ({e.max_mito})" in text for e in (UMI_LIMITS, READ_LIMITS))


def test_with_nothing_listed_a_clone_is_found_and_its_karyotype_reads_back(tmp_path):
    done = run("call", simulated(LOSS_7), "--out", tmp_path)
    first, *_, last = done.stdout.splitlines()
    assert first.startswith("A clone with -7 was detected, in ")
    assert "-7*" in done.stdout and "Try FISH: -7 (D7Z1)" in done.stdout
    assert "threshold" not in done.stdout + done.stderr
    calls = Counter(row["call"] for row in read_tsv(tmp_path / "cells.tsv"))
    assert f"cells: {calls['aberrant']} in a clone, {calls['uncertain']} uncertain, " in done.stdout
    assert last == "Suggested karyotype: 45,XX,-7/46,XX"
    run("parse", last.split()[-1])


@pytest.mark.parametrize(("most", "shown"), [(0.07, "7%"), (0.0701, "8%")])
def test_a_suspected_changes_bound_is_rounded_up_and_no_further(printed, most, shown):
    assert f"up to {shown} of cells" in printed(found=[suspected("loss_7q", most)])


def test_a_suspected_change_is_neither_absent_nor_a_fact(printed):
    found = [suspected("gain_7p", 0.75, probe="IKZF1"), suspected("loss_7q", 0.75)]
    assert printed(found=found) == (
        "Inconclusive: +7p and -7q are suspected. These 200 cells cannot settle it. This is not a "
        "negative result. Suspected only: +7p, -7q (if real, up to 75% of cells). "
        "Try FISH: +7p (IKZF1). Try an array: -7q."
    )


@pytest.mark.parametrize(
    ("verdicts", "headline"),
    [
        ("not_detected not_detected", "No clone with a gain or loss was detected."),
        ("not_detected inconclusive", "Inconclusive: a clone is neither shown nor ruled out."),
        ("detected inconclusive", "A clone with −7 was detected, in 30% of the cells."),
        ("detected detected", "2 clones were detected, in 60% of the cells."),
        (
            "untested inconclusive",
            "A clone was assumed, not tested, and is put at 30% of the cells.",
        ),
    ],
)
def test_a_headline_never_turns_doubt_into_a_negative(verdicts, headline):
    pairs = list(zip(("loss_7", "gain_8"), verdicts.split(), strict=True))
    facts = {
        "aberrations": [change(name, 0.3, verdict) for name, verdict in pairs],
        "clones": [clone(f"clone_{name[-1]}", [name], 0.3, verdict) for name, verdict in pairs],
    }
    assert PlainAnswer(summary_of(facts)).headline == headline


def test_a_clone_of_many_changes_is_one_row_that_fits(printed):
    names = [f"{kind}_{number}q" for number in range(1, 13) for kind in ("loss", "gain")]
    found = [change(name, 0.6, iscn="", probe=name, p_present=0.95) for name in names]
    doubts = [suspected(f"loss_{number}p", 0.6) for number in range(1, 13)]
    text = printed(found=found + doubts, clones=[clone("found_2", names, 0.6, found=True)])
    assert text.startswith("A clone was narrowly detected") and text.count("60% (") == 1
    assert "+12q* (borderline)" in text and "q) and 14 more" in text
    assert "-10p (if real, up to 60% of cells); and 2 more" in text and "Clone B is found_2" in text


def test_a_clone_whose_changes_show_only_together_is_not_denied(printed):
    changes = [change(name, 0.1, "inconclusive") for name in ("loss_7", "gain_8")]
    text = printed(aberrations=changes, clones=[clone("clone_1", ["loss_7", "gain_8"], 0.1)])
    assert text.startswith("A clone was detected") and "-7?, +8?" in text


def test_a_follow_up_tells_what_is_new_lost_unconfirmed_and_was_there_before(printed):
    before = {"earlier": True, "in_earlier": "detected"}
    listed = [change("loss_7", 0.6, **before), change("gain_3q", 0.6, iscn="", **before)]
    listed.append(change("loss_5q", 0, **before))
    states = {"gain_8": "not_detected", "loss_17p": "detected", "gain_21": "untested"}
    found = [change(n, 0.2, in_earlier=v, new=v == "not_detected") for n, v in states.items()]
    kept = ["loss_7", "gain_3q"]
    clones = [
        clone("clone_1", [*kept, "loss_5q"], 0.4, earlier=True, lost=["loss_5q"]),
        clone("clone_2", [*kept, *states], 0.2, parent="clone_1", found=True),
    ]
    text = printed(aberrations=listed, found=found, clones=clones)
    assert "The earlier clone is still seen." in text and "No new change" not in text
    assert "-7, +3q*; without -5q" in text
    assert "Clone 1 plus +8*, -17p*, +21* With subclones: Clone 1 60% New: +8 " in text
    assert "Lost by a clone: -5q There before too: -17p" in text
    assert "-17p (seen in the earlier cells with hindsight) Not known if new: +21 (" in text
    same = printed(aberrations=listed, clones=clones[:1])
    assert "The earlier clone is still seen. No new change was detected." in same
    clones[1] = clone("clone_2", kept, 0.1, "inconclusive", earlier=True)
    both = printed(aberrations=listed, clones=clones)
    assert "Of 2 earlier clones, 1 is still seen and 1 is inconclusive." in both


def test_an_interval_down_to_no_cells_is_put_in_words(printed):
    found = [change("loss_7", 0.6, iscn="", p_present=0.92)]
    summary = summary_of({"found": found, "clones": [clone("clone_1", ["loss_7"], 0.6)]})
    summary["clones"][0]["fraction_interval"] = [0, 0.8]
    summary["answer"] |= {"fraction": 0.65, "fraction_interval": [0, 0.9]}
    meaning = PlainAnswer(summary).meaning
    assert "false alarm" in meaning and "up to 90%" in meaning and "60% without them" in meaning
    assert "60% (if real, up to 80%)" in printed(found=found, clones=summary["clones"])


def test_every_unconfirmed_change_has_a_way_to_confirm_it(printed):
    short = {"chromosome": "chr3", "start": 140_000_000, "end": 162_000_000}
    probes = {"loss_5q": "EGR1", "loss_5": "EGR1", "loss_9q": None}
    found = [change(name, 0.1, iscn="", probe=probe) for name, probe in probes.items()]
    found.append(change("gain_3q", 0.1, iscn="", probe="WWTR1", refined_region=short))
    own = clone("clone_1", [each["id"] for each in found], 0.1)
    assert printed(found=found, clones=[own]).endswith(
        "Try FISH: -5q and -5 (EGR1), +3q (WWTR1; it may reach MECOM). Try an array: -9q."
    )
    own["lineage_fractions"] = {"plasma": 1.0}
    assert "FISH on sorted plasma cells: " in printed(found=found, clones=[own])


def test_a_reported_change_of_which_the_cells_show_little_says_so(printed):
    changes = [
        change(n, 0.5, genes=300, changed_genes=g) for n, g in [("loss_5q", 90), ("loss_7", 280)]
    ]
    text = printed(aberrations=changes, clones=[clone("clone_1", ["loss_5q", "loss_7"], 0.5)])
    assert text.endswith("-5q (partial), -7")


def test_a_donor_without_a_share_and_a_clone_of_the_donors(printed):
    donor = clone("", [], 0.5, "inconclusive") | {"fraction": None, "reason": "Nothing tells."}
    assert printed(donor=donor).endswith("Donor: Nothing tells.")
    own = clone("clone_1", ["loss_7"], 0.2, donor=True, found=True)
    text = printed(found=[change("loss_7", 0.2)], clones=[own])
    assert text.startswith("A donor-derived clone with -7") and "in the donor's cells" in text


def test_cells_with_only_a_found_change_are_unlisted(tmp_path):
    listed = ["--karyotype", "47,XX,+8[10]/46,XX[10]", "--region", "5q", "--change", "loss"]
    shown = run("call", simulated(LOSS_7), *listed, "--seed", 7, "--out", tmp_path).stdout
    assert shown.count("not detected (limit") == 2 and "Clone A is found_1" in shown
    labels = {(row["call"], row["clone"]) for row in read_tsv(tmp_path / "cells.tsv")}
    assert {pair for pair in labels if pair[0] != "uncertain"} - {("NA", "NA")} == {
        ("unlisted", "found_1"),
        ("normal", "normal"),
    }


def test_power_with_nothing_listed_answers_for_the_common_changes():
    content = json.loads(run("power", simulated("46,XX[20]"), "--json").stdout)
    forecast = [each["id"] for each in content["aberrations"] if each["accuracy"]]
    assert forecast == ["loss_5", "loss_5q13_q33", "loss_7", "gain_8", "loss_20q11.2_q13.3"]


@pytest.mark.parametrize(
    ("names", "verdict", "earlier", "said"),
    [
        ("loss_5q", "not_detected", False, "clone that was looked for (-5q) was not detected."),
        ("loss_5q gain_8", "not_detected", False, "looked for (-5q, +8) were not detected."),
        ("loss_5q", "inconclusive", True, "The earlier clone (-5q) is neither shown nor"),
    ],
)
def test_a_sought_clone_is_told_apart_from_the_detected_one(printed, names, verdict, earlier, said):
    listed = [change(name, 0, verdict) for name in names.split()]
    clones = [
        clone(f"clone_{n}", [each["id"]], 0, verdict, earlier=earlier)
        for n, each in enumerate(listed, 1)
    ]
    clones.append(clone("found_1", ["loss_7"], 0.4, found=True))
    text = printed(aberrations=listed, found=[change("loss_7", 0.4)], clones=clones)
    assert text.startswith("A clone with -7 was detected") and said in text


def test_the_uncertain_cells_are_counted(printed):
    calls = {"aberrant": 30, "unlisted": 4, "uncertain": 1_200, "normal": 56}
    assert "Single cells: 34 in a clone, 1,200 uncertain, 56 with no" in printed(calls=calls)


def test_power_names_changes_as_call_does():
    done = run("power", simulated("46,XX[20]"), "--karyotype", "45,X,-X,del(5)(q13q33)[20]")
    assert {line.split()[0] for line in done.stdout.splitlines()[2:]} == {"-X", "-5q13-q33"}
    assert "\n-X: " in done.stderr and "loss_" not in done.stdout + done.stderr
