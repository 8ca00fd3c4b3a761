"""What it takes to show that the same counts give the same calls, however they were saved."""

import io

import pandas as pd
import pytest
from counts.forms import called, sample, write_h5


@pytest.fixture
def counts():
    return sample()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


@pytest.fixture
def cells_of(tmp_path):
    return lambda path: called(path, tmp_path / "out", "--threads", 2)


@pytest.fixture(scope="session")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("expected")
    text = called(write_h5(folder / "a.h5", sample()), folder / "out")
    cells = pd.read_csv(io.StringIO(text), sep="\t")
    assert cells["barcode"].tolist() == sample().barcodes
    assert cells["qc"].tolist() == ["few_genes", "high_mito", *["pass"] * 58]
    # Probabilities of 0 and 1 would hide a gene that was lost.
    assert cells["p_aberrant"].between(0.001, 0.999).sum() > 10
    return text
