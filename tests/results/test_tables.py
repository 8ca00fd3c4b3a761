import numpy as np
import pytest
from fits import change_fit, clone_fit
from scipy import stats

from partcnv_cli.analysis import call_cells
from partcnv_cli.data.fit import Fit
from partcnv_cli.karyotype.sought import make_hypothesis
from partcnv_cli.results import tables
from partcnv_cli.results.summary import describe_libraries

LISTED = make_hypothesis("45,XX,-7[10]/46,XX[10]")
TYPES = np.repeat(np.array(["many", "few"], dtype=object), [1_200, 12])


def analysis(probability, verdict="detected"):
    fit = Fit(
        aberrations=(change_fit(LISTED.aberrations[0], probability, verdict),),
        clones=(clone_fit(LISTED.clones[0], probability, verdict),),
        p_aberrant=probability,
    )
    return call_cells(probability, LISTED, fit)


def shares(*arguments):
    table = tables.cell_type_table(TYPES, analysis(*arguments))
    rows = (dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True))
    return {row["cell_type"]: row for row in rows if row["clone"] == "clone_1"}


def test_sure_cells_give_wilsons_interval_and_doubtful_ones_a_wider_one():
    carriers = np.arange(len(TYPES)) % 4 == 0
    sure, doubtful = shares(carriers * 1.0), shares(np.where(carriers, 0.7, 0.1))
    for name, row in sure.items():
        wilson = stats.binomtest(row["cells"] // 4, row["cells"]).proportion_ci(method="wilson")
        assert (row["fraction_low"], row["fraction_high"]) == pytest.approx(wilson, abs=1e-4)
        assert (row["confident_cells"], doubtful[name]["confident_cells"]) == (row["cells"] // 4, 0)
        assert doubtful[name]["fraction"] == pytest.approx(0.25)
        assert doubtful[name]["fraction_low"] < row["fraction_low"]


@pytest.mark.parametrize("verdict", ["not_detected", "inconclusive"])
def test_an_undetected_clone_has_no_share_of_a_type_or_a_library(verdict):
    probability = np.full(len(TYPES), 0.015)
    row = shares(probability, verdict)["many"]
    assert np.isnan([row["fraction"], row["fraction_low"], row["fraction_high"]]).all()
    _, few = describe_libraries(analysis(probability, verdict), (TYPES == "few") * 1, ["a", "b"])
    assert few == {"name": "b", "cells": 12, "fractions": {"normal": 0.985, "clone_1": None}}


def test_text_has_four_decimals_and_no_negative_zero(monkeypatch):
    monkeypatch.setattr(tables, "WRITTEN_ROWS", 2)
    table = {"p": np.array([1 / 3, np.nan, -1e-9]), "name": np.array(["a", None, "c"])}
    assert "".join(tables.table_text(table)) == "p\tname\n0.3333\ta\nNA\tNA\n0.0000\tc\n"
