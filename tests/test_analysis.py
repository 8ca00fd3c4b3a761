"""From a fit's probabilities to each cell's call and clone."""

from dataclasses import replace

import numpy as np
import pytest
from fits import change_fit, clone_fit, donor_fit, found_clone, unlisted

from partcnv_cli.analysis import call_cells
from partcnv_cli.data.fit import Fit
from partcnv_cli.karyotype.sought import make_hypothesis

LISTED = make_hypothesis("45,XY,-7[10]/46,XY[10]")


def cell(listed, found, donor=None, own_clone=None):
    """One cell's columns, with the listed -7 in clone_1 and a found -Y in found_1."""
    alone = np.nan_to_num(np.array(found if own_clone is None else own_clone, dtype=float))
    fit = Fit(
        aberrations=(change_fit(LISTED.aberrations[0], [listed]),),
        clones=(
            clone_fit(LISTED.clones[0], [listed]),
            found_clone("found_1", {"loss_Y": -1}, [alone]),
        ),
        p_aberrant=np.array([listed]),
        found=() if found is None else (change_fit(unlisted("loss_Y"), [found]),),
        p_found=None if found is None else np.array([found]),
        donor=donor and donor_fit([donor]),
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
