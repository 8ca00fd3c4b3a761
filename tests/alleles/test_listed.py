"""A loss of heterozygosity that is listed. The readings are model-labelled from ISCN."""

import json

import pytest
from readings import table
from simulated import LOSS_7, called, read_tsv, run

from partcnv_cli.karyotype.sought import make_hypothesis

LOH_17P = ("--region", "17p", "--change", "loh")
ARRAYS = table("""
arr 17px2 hmz                                        | loh_17p=0
arr[GRCh38] 7q22.1q36.3(101000000_159300000)x2hmz    | loh_7q22_q36=0
arr(13)x2 mos hmz[0.4],(8)x3[0.4]                    | loh_13=0 gain_8=0.5
ogm 4q cnloh                                         | loh_4q=0
arr <4n>17px4 hmz                                    | loh_17p=0
arr 17px1 hmz,(8)x3 hmz                              | loss_17p=-0.5 gain_8=0.5
45,XX,-7[9].arr(7)x1,17px2 hmz                       | loss_7=-0.5 / loh_17p=0
""")


@pytest.mark.parametrize(("text", "clones"), ARRAYS)
def test_an_array_lists_it_where_the_copies_are_as_usual(text, clones):
    steps = (clone.steps.items() for clone in make_hypothesis(text).clones)
    assert " / ".join(" ".join(f"{k}={v:g}" for k, v in each) for each in steps) == clones


def test_a_region_repeats_an_array_but_no_loss():
    repeated = make_hypothesis("arr 17px2 hmz", ["17p"], ["loh"], [0.3])
    assert [(each.id, each.metaphase_fraction) for each in repeated.aberrations] == [
        ("loh_17p", 0.3)
    ]
    beside = make_hypothesis("45,XX,-7[9]", ["7q"], ["loh"])
    assert [(each.id, each.change) for each in beside.aberrations] == [
        ("loss_7", "loss"),
        ("loh_7q", "loh"),
    ]


def test_parse_shows_it_apart_from_the_changes_of_copies():
    text = "46,XX[20].arr 17px2 hmz[0.4]"
    assert "loh of 17p" in run("parse", text).stdout
    answer = json.loads(run("parse", text, "--json").stdout)
    assert [clone["id"] for clone in answer["clones"]] == ["normal"]
    assert [(e["clone"], e["bands"], e["fraction"]) for e in answer["loh"]] == [
        ("clone_1", "17p", 0.4)
    ]


def test_x_is_refused():
    done = run("power", "none.h5", "--region", "Xq", "--change", "loh", status=1)
    assert "chromosomes 1 to 22 only" in done.stderr


@pytest.mark.parametrize(
    ("method", "verdict"), [("adjusted", "inconclusive"), ("partcnvh", "untested")]
)
def test_without_alleles_it_is_left_open_and_the_loss_is_called_as_ever(method, verdict):
    options = (LOSS_7, "--karyotype", LOSS_7) + ("--method", method) * (method != "adjusted")
    alone, beside = called(*options), called(*options, *LOH_17P, "--report")
    _, loh = json.loads((beside / "summary.json").read_text())["aberrations"]
    assert (loh["id"], loh["verdict"], loh["allele_support"]) == ("loh_17p", verdict, None)
    assert "alleles" in loh["reason"]
    before, after = (
        [float(row["p_loss_7"]) for row in read_tsv(folder / "cells.tsv")]
        for folder in (alone, beside)
    )
    assert after == pytest.approx(before, abs=0.02)
    assert not (beside / "haplotypes.h5").exists()


def test_an_array_s_loh_leaves_the_calls_alone_without_alleles():
    karyotypes = (LOSS_7, f"{LOSS_7}.arr 17px2 hmz[0.4]")
    alone, beside = (read_tsv(called(LOSS_7, "--karyotype", k) / "cells.tsv") for k in karyotypes)
    assert [row["call"] for row in beside] == [row["call"] for row in alone]
    assert {row["p_loh_17p"] for row in beside} == {"NA"}
