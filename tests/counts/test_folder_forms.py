"""In a pipeline's folder, the right matrix is found among the others."""

import pytest
from counts.forms import (
    GZIPPED,
    as_anndata,
    called,
    decoy,
    mtx_lines,
    prefixed,
    refusal,
    sample,
    write_h5,
    write_lines,
    write_mtx,
)

VERSION_2 = ("matrix.mtx", "genes.tsv", "barcodes.tsv")


def test_outs(folder, counts, cells_of, expected):
    write_h5(folder / "outs/filtered_feature_bc_matrix.h5", counts)
    write_mtx(folder / "outs/filtered_feature_bc_matrix", counts, names=GZIPPED)
    for name in ("raw_feature_bc_matrix.h5", "molecule_info.h5", "raw_probe_bc_matrix.h5"):
        write_h5(folder / "outs" / name, decoy(counts))
    assert cells_of(folder / "outs") == expected


def test_outs_of_multi(folder, counts, cells_of, expected):
    write_h5(folder / "outs/multi/count/raw_feature_bc_matrix.h5", decoy(counts))
    inner = folder / "outs/per_sample_outs/A/count"
    write_h5(inner / "sample_raw_feature_bc_matrix.h5", decoy(counts))
    write_mtx(inner / "sample_filtered_feature_bc_matrix", counts, names=GZIPPED)
    assert cells_of(folder) == expected


def test_outs_of_version_2(folder, counts, cells_of, expected):
    for name, content in (
        ("filtered_gene_bc_matrices/hg19", prefixed(counts, "hg19_")),
        ("filtered_gene_bc_matrices/GRCm38", decoy(counts)),
        ("raw_gene_bc_matrices/hg19", decoy(counts)),
    ):
        write_mtx(folder / name, content, (content.ids, content.symbols), VERSION_2)
    assert cells_of(folder) == expected


def test_starsolo(folder, counts, cells_of, expected):
    write_mtx(folder / "Solo.out/Gene/raw", decoy(counts))
    write_lines(folder / "Solo.out/Gene/raw/UniqueAndMult-EM.mtx", ["%"])
    write_lines(folder / "Solo.out/SJ/raw/matrix.mtx", ["%"])
    write_mtx(folder / "Solo.out/Gene/filtered", counts)
    assert cells_of(folder / "Solo.out") == expected


def test_cellbender_folder(folder, counts, cells_of, expected):
    write_h5(folder / "out_filtered.h5", counts)
    for name in ("out.h5", "out_posterior.h5"):
        write_h5(folder / name, decoy(counts))
    assert cells_of(folder) == expected


def write_kb(folder, **matrices):
    write_lines(folder / "cells_x_genes.barcodes.txt", sample().barcodes)
    write_lines(folder / "cells_x_genes.genes.txt", sample().ids)
    write_lines(folder / "cells_x_genes.genes.names.txt", sample().symbols)
    for part, values in matrices.items():
        name = "cells_x_genes.mtx" if part == "plain" else f"cells_x_genes.{part}.mtx"
        write_lines(folder / name, mtx_lines(values, "real", by_row=True))


@pytest.mark.parametrize("workflow", ["standard", "nac", "nac with sums"])
def test_one_samples_folder_of_kb_count(workflow, expected, tmp_path):
    values = sample().values
    third = values // 3
    parts = {"mature": third, "nascent": values - 2 * third, "ambiguous": third}
    sums = {"total": values, "cell": 2 * third, "nucleus": values - third}
    matrices = {"standard": {"plain": values}, "nac": parts, "nac with sums": parts | sums}
    write_kb(tmp_path / "kb/counts_filtered", **matrices[workflow])
    write_kb(
        tmp_path / "kb/counts_unfiltered",
        **dict.fromkeys(matrices[workflow], decoy(sample()).values),
    )
    for folder in ("kb/counts_filtered", "kb/counts_unfiltered"):
        write_mtx(tmp_path / folder / "cellranger", decoy(sample()))
        as_anndata(decoy(sample())).write_h5ad(tmp_path / folder / "adata.h5ad")
    assert called(tmp_path / "kb", tmp_path / "out") == expected
    assert called(tmp_path / "kb/counts_filtered", tmp_path / "inner") == expected


def test_one_samples_folder_of_nf_core(expected, tmp_path):
    results = tmp_path / "cellranger"
    converted = results / "mtx_conversions"
    (converted / "X").mkdir(parents=True)
    for kind, counts in {
        "raw": decoy(sample()),
        "filtered": sample(),
        "cellbender_filter": decoy(sample()),
    }.items():
        as_anndata(counts).write_h5ad(converted / f"X/X_{kind}_matrix.h5ad")
        as_anndata(decoy(sample())).write_h5ad(converted / f"combined_{kind}_matrix.h5ad")
    write_h5(results / "count/X/outs/filtered_feature_bc_matrix.h5", sample())
    for name in ("X.h5", "X_filtered.h5", "X_posterior.h5"):
        write_h5(results / "X/cellbender_removebackground" / name, decoy(sample()))
    for number, folder in enumerate((converted / "X", converted, results)):
        assert called(folder, tmp_path / f"out{number}") == expected

    as_anndata(decoy(sample())).write_h5ad(converted / "Y_filtered_matrix.h5ad")
    assert "several samples" in refusal(converted, tmp_path / "out")
