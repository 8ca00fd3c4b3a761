"""`import partcnv`, held against the command."""

import inspect
import json

import anndata
import numpy as np
import pandas as pd
import pytest
import support
from counts.forms import random_barcodes
from scipy import sparse
from simulated import CASES, LOSS_7, MATRIX, called, read_tsv, simulated

import partcnv
from partcnv_cli.commands.arguments import CALL_OPTIONS
from partcnv_cli.counts.read import read_counts
from partcnv_cli.data.options import OPTION_TYPES

SAME = [
    "cells.tsv",
    "genes.tsv",
    "cell_types.tsv",
    "follow_up.json",
    "report_data/heat_map.tsv",
    "segments.tsv",
]


@pytest.fixture
def adata():
    matrix = read_counts(simulated(LOSS_7) / MATRIX)
    types = [row["cell_type"] for row in read_tsv(simulated(LOSS_7) / "truth.tsv")]
    return anndata.AnnData(
        sparse.csr_matrix(matrix.counts, dtype=np.float32),
        obs=pd.DataFrame({"kind": types}, index=matrix.barcodes),
        var=pd.DataFrame({"gene_ids": matrix.gene_ids}, index=matrix.symbols),
        obsm={"X_umap": np.arange(2.0 * len(types)).reshape(-1, 2)},
    )


@pytest.fixture(scope="module")
def result():
    sample = simulated(LOSS_7)
    return partcnv.call(str(sample), karyotype=LOSS_7, cell_types=sample / "types.tsv")


def test_a_path_gives_the_commands_folder(result, tmp_path):
    assert "clone with -7 was detected, in " in repr(result)
    result.summary["calls"].clear()
    result.write(tmp_path, report=True)
    for name in [*SAME, "summary.json", "cell_bins.h5"]:
        assert (tmp_path / name).read_bytes() == (called(*CASES["detected"]) / name).read_bytes()
    assert (tmp_path / "report.html").is_file()
    assert len(result.genes) == len(read_tsv(tmp_path / "genes.tsv"))
    assert set(result.cell_types["clone"]) == {"normal", "clone_1"}
    with pytest.raises(partcnv.InputError, match="`force=`"):
        result.write(tmp_path)


@pytest.mark.parametrize("backed", [False, True])
def test_an_object_gives_the_commands_numbers_and_is_left_alone(adata, backed, tmp_path, capsys):
    before = adata.copy()
    if backed:
        before.copy().write_h5ad(tmp_path / "object.h5ad")
        adata = anndata.read_h5ad(tmp_path / "object.h5ad", backed="r")
    partcnv.call(adata, karyotype=LOSS_7, cell_types="kind").write(tmp_path / "out")
    for name in SAME:
        assert (tmp_path / "out" / name).read_text() == (
            called(*CASES["detected"]) / name
        ).read_text()
    assert read_tsv(tmp_path / "out/report_data/cell_state.tsv")[1]["umap2"] == "3.0000"
    assert (adata.X[:] != before.X).nnz == 0
    assert (list(adata.obs), dict(adata.uns)) == (["kind"], {})
    assert "partcnv: Fitting" in capsys.readouterr().err


def test_annotate_matches_cells_by_name_and_the_object_can_be_saved(result, adata, tmp_path):
    some = adata[::-2].copy()
    some.obs_names = ["stranger", *some.obs_names[1:]]
    result.annotate(some)
    some.write_h5ad(tmp_path / "object.h5ad")
    saved = anndata.read_h5ad(tmp_path / "object.h5ad")
    assert saved.obs.filter(regex="partcnv_(?!group)").iloc[0].isna().all()
    for name in ("call", "p_loss_7"):
        expected = result.cells.loc[some.obs_names[1:], name]
        assert saved.obs[f"partcnv_{name}"].tolist()[1:] == expected.tolist()
    assert json.loads(saved.uns["partcnv"])["aberrations"] == result.summary["aberrations"]

    some.obs_names = some.obs_names + "-merged"
    with pytest.raises(partcnv.InputError, match="none of the called cells"):
        result.annotate(some)


def test_annotate_adds_the_matrix_beside_another_programs(result, adata):
    own = adata[::-1].copy()
    result.annotate(own)
    adata.obsm["X_cnv"] = np.ones((len(adata), 3))
    with pytest.warns(partcnv.ResultWarning, match="another program"):
        result.annotate(adata)
    assert (adata.obsm["X_cnv"] == 1).all()
    assert (adata.obsm["X_partcnv_cnv"] == own.obsm["X_cnv"][::-1]).all()
    starts, carriers = own.uns["cnv"]["chr_pos"], own.obs["partcnv_call"].eq("aberrant").to_numpy()
    assert own.obsm["X_cnv"][carriers, starts["chr7"] : starts["chr8"]].mean() < -0.4


def test_query_gives_the_commands_table_for_a_folder_or_a_result(result):
    folder, regions = called(*CASES["detected"]), ["7", "MLL"]
    with pytest.warns(partcnv.ResultWarning, match="MLL is read as KMT2A"):
        stored, held = (partcnv.query(each, regions) for each in (folder, result))
    printed = support.partcnv("query", folder, "--region", "7", "--region", "MLL").stdout
    assert stored.to_csv(sep="\t", index=False, na_rep="NA", float_format="%.4f") == printed
    assert held.equals(stored.drop(columns="sample"))
    assert result.query("7")["loss"].item() == result.summary["aberrations"][0]["fraction"]


def bare(names, **obs):
    return anndata.AnnData(obs=pd.DataFrame(obs, index=pd.Index(names, dtype=object)))


def test_annotate_keeps_patients_apart(result):
    called = result.cells.index.tolist()
    healthy = [*called[:5], *random_barcodes(295)]
    with pytest.raises(partcnv.InputError, match="more than chance"):
        result.annotate(bare(healthy))

    names = anndata.utils.make_index_unique(pd.Index(healthy + called))
    whose = np.repeat(["healthy", "ill"], 300)
    evident, other = bare(names, sample=whose), bare(names, origin=whose)
    with pytest.warns(partcnv.ResultWarning, match="5 cells .* get no call"):
        result.annotate(evident)
    with pytest.raises(partcnv.InputError, match=r"merges samples.*`cells=`"):
        result.annotate(other)
    assert list(other.obs) == ["origin"]
    result.annotate(other, cells="origin=ill")
    for merged in (evident, other):
        assert merged.obs.filter(regex="partcnv_(?!group)")[:300].isna().all(axis=None)
        assert merged.obs["partcnv_call"][300:].tolist() == result.cells["call"].tolist()


def test_a_second_annotate_leaves_nothing_of_the_first(result, adata, tmp_path):
    result.annotate(adata)
    result.annotate(adata, key="partcnv_first")
    adata.obs["partcnv_p_value"] = 0.5
    (tmp_path / "cells.txt").write_text("\n".join(adata.obs_names[:200]))
    options = {"method": "partcnv", "cells": tmp_path / "cells.txt"}
    second, adata = partcnv.call(adata, karyotype="47,XX,+8", **options), adata[::-1].copy()
    second.annotate(adata)
    assert {"partcnv_p_gain_8", "partcnv_first_p_loss_7", "partcnv_p_value"} < set(adata.obs)
    assert "partcnv_p_loss_7" not in adata.obs
    assert set(adata.obsm) == {"X_umap", "X_partcnv_first_cnv"}
    assert adata.obs["partcnv_qc"].tolist() == ["not_listed"] * 100 + ["pass"] * 200


def test_an_empty_cell_of_a_table_means_the_default(adata):
    adata = adata[:60].copy()
    empty = dict.fromkeys(("karyotype", "region", "change", "earlier", "doublets", "seed"), np.nan)
    given = partcnv.call(adata, **empty, cells=pd.NA, min_genes=np.float64(200))
    assert given.summary == partcnv.call(adata).summary
    with pytest.raises(partcnv.InputError, match="not text"):
        partcnv.parse(np.nan)


def test_the_manuals_example(adata, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    adata.obs["cell_type"] = adata.obs["kind"]
    adata.write_h5ad("sample.h5ad")
    page = (support.ROOT / "docs/python.md").read_text()
    exec(page.split("```python")[1].split("```")[0], {})
    assert "('loss_7', 'detected')" in capsys.readouterr().out
    assert (tmp_path / "calls/report.html").is_file()


def test_a_warning_is_issued(adata):
    with pytest.warns(partcnv.ResultWarning, match="nothing to look for"):
        result = partcnv.call(adata, karyotype="46,XX[20]", method="partcnv", progress=False)
    result.annotate(adata)
    assert adata.obs["partcnv_call"].isna().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_genes": 50_000}, "lower `min_genes=`"),
        ({"region": "7"}, "one `change=` for each `region=`"),
        ({"region": "7", "change": "deletion"}, "one of gain, loss"),
        ({"region": "7", "change": "loss", "fraction": 40}, "write 0.25"),
        ({"max_mito": 20}, "write 0.25"),
        ({"seed": -1}, "whole number"),
        ({"seed": np.inf}, "whole number"),
        ({"karyotype": 46}, "not text"),
        ({"karyotype": pd.Series([LOSS_7])}, "not text"),
        ({"region": ["7", np.nan], "change": ["loss", "loss"]}, "nan, which is not text"),
        ({"max_mito": "20%"}, "write 0.25"),
        ({"method": "partcnv"}, "need a `karyotype=`"),
        ({"karyotype": "45,XX,-77"}, "77"),
        ({"cells": "sample=P1"}, "sample"),
    ],
)
def test_bad_input_raises_an_error_that_names_no_flag(adata, options, message):
    with pytest.raises(partcnv.InputError, match=message) as raised:
        partcnv.call(adata, **options)
    assert "--" not in str(raised.value)


def test_both_interfaces_have_every_option():
    names = set(OPTION_TYPES)
    assert set(inspect.signature(partcnv.call).parameters) == names | {"threads", "progress"}
    assert set(CALL_OPTIONS) == names | {"karyotype_file"}


def test_parse_takes_its_keywords_as_call_does():
    assert partcnv.parse(LOSS_7, dna=np.nan, dna_sample=np.nan) == partcnv.parse(LOSS_7)
    with pytest.raises(partcnv.InputError, match="chooses a sample of"):
        partcnv.parse(LOSS_7, dna_sample="tumour")


def test_parse_gives_the_commands_json():
    assert partcnv.parse(LOSS_7) == json.loads(support.partcnv("parse", LOSS_7, "--json").stdout)
