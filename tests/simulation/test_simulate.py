import json

import numpy as np
import pandas as pd
import pytest
from support import REAL_DATA, needs_real_data, partcnv
from typer.testing import CliRunner

from partcnv_cli.cli import app
from partcnv_cli.counts.alleles.cell_alleles import cell_alleles, read_pileup
from partcnv_cli.counts.read import read_counts
from partcnv_cli.errors import with_flags

MATRIX = "filtered_feature_bc_matrix.h5"
MONOSOMY = "45,XY,-7[8]/46,XY[12]"


def simulate(out, *options, karyotype=MONOSOMY, status=0):
    """In this process, which is quicker. Returns what the user is told."""
    arguments = ["simulate", "--karyotype", karyotype, "--out", out, *options]
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=bool(status))
    assert done.exit_code == status, done.output
    return done.output + with_flags(str(done.exception))


def table(path):
    return pd.read_csv(path, sep="\t")


@pytest.fixture(scope="module")
def normal(tmp_path_factory):
    out = tmp_path_factory.mktemp("normal")
    simulate(out, "--cells", 200, karyotype="46,XX[20]")
    return out


def test_call_finds_what_simulate_wrote(tmp_path):
    simulate(tmp_path, "--cells", 300, "--design", "article", "--changed", 1)
    target = ("--karyotype", MONOSOMY, "--method", "partcnv")
    partcnv("call", tmp_path / MATRIX, *target, "--out", tmp_path / "calls")
    truth, cells = table(tmp_path / "truth.tsv"), table(tmp_path / "calls" / "cells.tsv")
    assert list(truth) == ["barcode", "clone", "cell_type", "loss_7"]
    assert truth["barcode"].equals(cells["barcode"])
    assert np.mean(truth["clone"] == cells["clone"]) > 0.98
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["clones"] == {"clone_1": 120, "normal": 180}
    assert summary["parameters"]["dispersion"] == 0


def test_a_fuller_karyotype_gives_changes_that_fish_does_not_list(tmp_path):
    simulate(tmp_path, "--cells", 100, karyotype="46,XX,-7,+8[8]/46,XX[12].nuc ish(D7Z1x1)[80/200]")
    truth = table(tmp_path / "truth.tsv")
    assert truth["loss_7"].sum() == 40
    assert truth["gain_8"].equals(truth["loss_7"])


def test_a_seed_fixes_every_byte_and_only_force_replaces(normal, tmp_path):
    def files(folder):
        return [(folder / name).read_bytes() for name in (MATRIX, "truth.tsv", "summary.json")]

    simulate(tmp_path, "--cells", 200, karyotype="46,XX[20]")
    assert "--force" in simulate(tmp_path, "--seed", 1, status=1)
    assert files(tmp_path) == files(normal)
    simulate(tmp_path, "--cells", 200, "--seed", 1, "--force", karyotype="46,XX[20]")
    assert files(tmp_path)[0] != files(normal)[0]


def test_plants_a_clone_in_one_cell_type_of_a_background(normal, tmp_path):
    source = ("--background", normal / MATRIX, "--cell-types", normal / "truth.tsv")
    simulate(tmp_path, *source, "--confine", "t_cell", "--fraction", "clone_1=1")
    truth = table(tmp_path / "truth.tsv")
    lost = read_counts(normal / MATRIX).counts - read_counts(tmp_path / MATRIX).counts
    assert truth["barcode"].equals(table(normal / "truth.tsv")["barcode"])
    assert list(truth["loss_7"]) == list(truth["cell_type"] == "t_cell")
    assert list(lost.sum(axis=1) > 0) == list(truth["loss_7"])
    assert str(normal) not in (tmp_path / "summary.json").read_text()


def test_says_when_the_background_cannot_show_an_aberration(normal, tmp_path):
    done = simulate(tmp_path, "--background", normal / MATRIX, karyotype="45,X,-Y[5]/46,XY[15]")
    assert "loss_Y has under" in done


@needs_real_data
def test_plants_in_real_cells(tmp_path):
    simulate(tmp_path, "--background", REAL_DATA / "cells" / "pbmc_v3.h5")
    (aberration,) = json.loads((tmp_path / "summary.json").read_text())["aberrations"]
    assert aberration["cells"] == 400
    assert aberration["counts_per_cell"] > 100


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--fraction", "25%"], 2, "write 0.25"),
        (["--fraction", "0.1", "--fraction", "0.2"], 2, "twice"),
        (["--depth", "nan"], 2, "--depth"),
        (["--ratio", "0.7", "--noise", "0.4"], 2, "Lower --noise"),
        (["--background", "cells.h5", "--cells", 10], 2, "Leave out --cells"),
        (["--cell-types", "3"], 2, "--types"),
        (["--confine", "clone_2=myeloid"], 1, "Choose from clone_1"),
        (["--confine", "blast"], 1, "no cell type blast"),
        (["--cells", 1_000_000, "--depth", 50_000], 1, "Lower --cells"),
    ],
)
def test_refuses_what_cannot_be_simulated(options, status, message, tmp_path):
    assert message in simulate(tmp_path / "out", *options, status=status)
    assert not (tmp_path / "out").exists()


def test_alleles_follow_each_clones_haplotypes_and_leave_the_counts_alone(tmp_path):
    karyotype = "46,XY,+1,-2[6]/46,XY[6]//46,XY[4].arr(3)x2 hmz[0.2]"
    simulate(tmp_path / "plain", "--cells", 600, karyotype=karyotype)
    simulate(tmp_path, "--cells", 600, "--alleles", karyotype=karyotype)
    assert (tmp_path / MATRIX).read_bytes() == (tmp_path / "plain" / MATRIX).read_bytes()

    truth = pd.read_csv(tmp_path / "truth.tsv", sep="\t")
    folder = tmp_path / "cellsnp"
    alleles = cell_alleles(folder, read_pileup(folder), truth["barcode"].to_numpy(object)).alleles
    entries = pd.DataFrame({"alt": alleles.alt, "depth": alleles.depth})
    sums = entries.groupby([truth["clone"].to_numpy()[alleles.cell], alleles.site]).sum()
    share = (sums["alt"] / sums["depth"])[sums["depth"] >= 6].unstack(0)
    rarer = np.minimum(share, 1 - share)[share["normal"].between(0.3, 0.7)]
    median = rarer.groupby(alleles.sites.chromosome[rarer.index].clip(max=4)).median()
    assert median.loc[2, "clone_1"] < 0.1 and median.loc[3, "clone_2"] < 0.1
    assert 0.2 < median.loc[1, "clone_1"] < median.loc[4, "clone_1"] > 0.3
    assert 0.3 < (rarer["donor"].dropna() < 0.1).mean() < 0.7
