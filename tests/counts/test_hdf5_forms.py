"""Cell Ranger's HDF5 files of every kind give the same calls."""

from dataclasses import replace

import h5py
import numpy as np
import pytest
from counts.forms import (
    MOUSE_IDS,
    PEAKS,
    prefixed,
    write_h5,
    write_h5_v2,
)


def test_unsorted(folder, counts, cells_of, expected):
    assert cells_of(write_h5(folder / "a.h5", counts, descending=True)) == expected


def test_of_floats(folder, counts, cells_of, expected):
    assert cells_of(write_h5(folder / "a.h5", counts, dtype=np.float64)) == expected


def test_big_endian(folder, counts, cells_of, expected):
    assert cells_of(write_h5(folder / "a.h5", counts, dtype=">i4")) == expected


def test_genes_shuffled(folder, counts, cells_of, expected):
    assert (
        cells_of(
            write_h5(
                folder / "a.h5", counts.take(np.random.default_rng(0).permutation(len(counts.ids)))
            )
        )
        == expected
    )


def test_version_2(folder, counts, cells_of, expected):
    assert cells_of(write_h5_v2(folder / "a.h5", GRCh38=counts)) == expected


def test_version_2_with_mouse(folder, counts, cells_of, expected):
    mouse = counts.take([]).beside(MOUSE_IDS, mean=0.01)
    assert (
        cells_of(write_h5_v2(folder / "a.h5", GRCm38=mouse, hg19=prefixed(counts, "hg19_")))
        == expected
    )


def test_with_mouse(folder, counts, cells_of, expected):
    assert (
        cells_of(
            write_h5(folder / "a.h5", prefixed(counts).beside(MOUSE_IDS, genome="mm10", mean=0.01))
        )
        == expected
    )


def test_with_antibodies_guides_and_peaks(folder, counts, cells_of, expected):
    counts = counts.beside(["ACTB", "CD3"], "Antibody Capture", mean=9_000)
    counts = counts.beside(["guide-1"], "CRISPR Guide Capture").beside(PEAKS, "Peaks", "GRCh38")
    assert (
        cells_of(write_h5(folder / "a.h5", counts.take(range(len(counts.ids) - 1, -1, -1))))
        == expected
    )


def test_flex(folder, counts, cells_of, expected):
    path = write_h5(folder / "sample_filtered_feature_bc_matrix.h5", counts)
    with h5py.File(path, "a") as file:
        file["matrix/features/target_sets/Human Probe Set"] = np.arange(len(counts.ids))
    assert cells_of(path) == expected


def test_cellbender(folder, counts, cells_of, expected):
    path = write_h5(folder / "out_filtered.h5", replace(counts, genomes=["NA"] * len(counts.ids)))
    with h5py.File(path, "a") as file:
        file["droplet_latents/cell_probability"] = np.ones(len(counts.barcodes))
        file["global_latents/ambient_expression"] = np.ones(len(counts.ids))
        file["metadata/barcodes_analyzed"] = np.array(counts.barcodes, dtype="S")
    assert cells_of(path) == expected


def test_with_a_virus(folder, counts, cells_of, expected):
    viral = [f"Human_herpesvirus_4_BNRF{number}" for number in range(90)]
    counts = prefixed(counts, "GRCh38______________")
    counts = counts.beside(viral, genome="Human_herpesvirus_4", mean=0.1)
    assert cells_of(write_h5(folder / "a.h5", counts)) == expected


@pytest.mark.parametrize("pattern", ["{}__chr19", "{}--chr19", "{} ", "{}_hg38", "{}|1"])
def test_symbols_with_a_suffix(pattern, folder, counts, cells_of, expected):
    names = [pattern.format(symbol) for symbol in counts.symbols]
    assert (
        cells_of(write_h5(folder / "a.h5", replace(counts, ids=names, symbols=names))) == expected
    )
