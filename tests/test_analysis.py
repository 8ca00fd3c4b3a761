"""From a fit's probabilities to each cell's call and clone."""

from dataclasses import replace

import anndata
import numpy as np
import pytest
from fits import change_fit, clone_fit, donor_fit, found_clone, unlisted
from judged import Call
from simulated import MATRIX, read_tsv, run, simulated

from partcnv_cli.analysis import call_cells, is_sure, normal_limit
from partcnv_cli.data.fit import Fit
from partcnv_cli.karyotype.sought import make_hypothesis
from partcnv_cli.report import render_report

LISTED = make_hypothesis("45,XY,-7[10]/46,XY[10]")


def cell(listed, found, donor=None, own_clone=None):
    """One cell's columns, with the listed -7 in clone_1 and a found -Y in found_1.

    Beside it are sure carriers, so that it may be normal up to 0.1.
    """
    alone = np.nan_to_num(np.array(found if own_clone is None else own_clone, dtype=float))
    listed, alone, donor = [listed, 1, 1], [alone, 0, 0], donor and [donor, 0, 0]
    found = None if found is None else [found, 0, 0]
    fit = Fit(
        aberrations=(change_fit(LISTED.aberrations[0], listed),),
        clones=(
            clone_fit(LISTED.clones[0], listed),
            found_clone("found_1", {"loss_Y": -1}, alone),
        ),
        p_aberrant=np.array(listed),
        found=() if found is None else (change_fit(unlisted("loss_Y"), found),),
        p_found=None if found is None else np.array(found),
        donor=donor and donor_fit(donor),
    )
    return {name: values[0] for name, values in call_cells(None, LISTED, fit).cells.items()}


@pytest.mark.parametrize(
    ("listed", "found", "call", "clone"),
    [
        (0.95, 0.01, "aberrant", "clone_1"),
        (0.89996, 0, "aberrant", "clone_1"),
        (0.02, 0.97, "unlisted", "found_1"),
        (0.02, 0.3, "uncertain", "normal"),
        (0.1, 0.1, "normal", "normal"),
        (0.2, 0.8, "uncertain", "found_1"),
        (0.02, np.nan, "uncertain", "normal"),
        (0.02, None, "normal", "normal"),
        (0.4, 0.25, "uncertain", "normal"),
        (np.nan, None, None, None),
    ],
)
def test_the_call_follows_both_probabilities(listed, found, call, clone):
    columns = cell(listed, found)
    assert (columns["call"], columns["clone"]) == (call, clone)


def test_a_found_change_of_a_listed_clone_leaves_its_cells_in_it():
    columns = cell(0.98, 0.98, own_clone=0)
    assert list(columns)[:-1] == [
        "call",
        "p_aberrant",
        "clone",
        "p_clone",
        "p_loss_7",
        "p_found",
        "p_loss_Y",
    ]
    assert (columns["call"], columns["clone"], columns["p_clone"]) == ("aberrant", "clone_1", 0.98)


def test_a_found_clone_that_a_later_karyotype_lists_is_aberrant():
    written = replace(LISTED.clones[0], id="found_1", unrelated=True)
    fit = Fit(aberrations=(), clones=(clone_fit(written, [0.97]),), p_aberrant=np.array([0.01]))
    cells = call_cells(None, LISTED, fit).cells
    assert (cells["call"][0], cells["p_aberrant"][0], cells["clone"][0]) == (
        "aberrant",
        0.98,
        "found_1",
    )


@pytest.mark.parametrize(("listed", "call"), [(0.01, "normal"), (np.nan, None)])
def test_a_donors_cell_is_labelled_whether_or_not_it_is_called(listed, call):
    columns = cell(listed, None, donor=0.9)
    assert (columns["call"], columns["clone"], columns["p_clone"]) == (call, "donor", 0.9)


@pytest.mark.parametrize(
    ("cells", "limit"),
    [
        # Of 100.8 expected carriers, 0.8 are among the doubtful cells.
        ({1: 100, 0.08: 10, 0: 500}, 0.1),
        # Of 100, 3 are at 0.03, and those at 0.07 would make it 10.
        ({1: 90, 0.07: 100, 0.03: 100}, 0.0699),
        ({1: 90, 0.07: 100, 0.03: 100, np.nan: 1_000}, 0.0699),
        # Alike cells get one call, though half of them would fit.
        ({1: 90, 0.05: 200}, 0.0499),
        ({1: 10, 0.01: 1_000}, 0.02),
        ({0: 100}, 0.1),
        ({np.nan: 3}, 0.1),
        ({}, 0.1),
    ],
)
def test_the_normal_calls_hold_a_twentieth_of_the_carriers_at_most(cells, limit):
    changed = np.repeat(np.array(list(cells), float), list(cells.values()))
    assert normal_limit(np.random.default_rng(0).permutation(changed)) == limit


def test_a_cell_at_the_printed_limit_is_normal():
    for step in range(200, 1_000):
        at, above = step / 10_000, (step + 1) / 10_000
        assert normal_limit(np.array([at, *[above] * 100])) == at


def test_a_label_is_sure_only_where_the_call_agrees():
    calls = np.array(["normal", "uncertain", "aberrant", "unlisted", None])
    agreeing = {"normal": [0], "clone_1": [2, 3], "donor": [0, 1, 2, 3, 4]}
    for label, cells in agreeing.items():
        assert np.flatnonzero(is_sure(label, np.full(5, 0.89996), calls)).tolist() == cells
        assert not is_sure(label, np.full(5, 0.8999), calls).any()


def test_a_rare_weak_change_lowers_the_limit_for_every_reader(tmp_path):
    karyotype = "46,XX,del(20)(q11.2q13.3)[3]/46,XX[17]"
    sample = simulated(karyotype, 600)
    done = Call(sample, "--karyotype", karyotype, "--cell-types", sample / "types.tsv")
    limit, normal = done.summary["normal_limit"], done.calls == "normal"
    changed = done.cells[["p_aberrant", "p_found"]].max(axis=1)
    assert 0.02 < limit < 0.1 and normal.equals(changed <= limit)
    assert changed[normal].sum() <= 0.05 * changed.sum() < changed[changed <= 0.1].sum()

    types = read_tsv(done.folder / "cell_types.tsv")
    assert sum(int(r["confident_cells"]) for r in types if r["clone"] == "normal") == normal.sum()
    run("annotate", sample / MATRIX, done.folder, "--out", tmp_path / "a.h5ad")
    groups = anndata.read_h5ad(tmp_path / "a.h5ad").obs["partcnv_group"]
    assert (groups == "normal").sum() == normal.sum()
    assert f"normal up to {limit}." in render_report(done.folder)
