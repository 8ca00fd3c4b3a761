"""A real sample, with its old and repeated symbols, gives the default method one result."""

import numpy as np
import pandas as pd
from counts.forms import Counts, as_anndata, run, write_mtx
from support import REAL_DATA, needs_real_data

from partcnv_cli.counts.read import read_counts


@needs_real_data
def test_a_patients_marrow_in_each_form(tmp_path):
    source = REAL_DATA / "cells/aml328.h5"
    matrix = read_counts(source)
    names = (matrix.barcodes, matrix.gene_ids, matrix.symbols)
    blank = [""] * len(matrix.symbols)
    counts = Counts(matrix.counts.toarray(), *map(list, names), blank, blank)
    shuffled = counts.take(np.random.default_rng(0).permutation(len(blank)))
    write_mtx(tmp_path / "mtx", shuffled, (shuffled.symbols,))
    as_anndata(shuffled).write_h5ad(tmp_path / "a.h5ad")

    results = set()
    for path in (source, tmp_path / "mtx", tmp_path / "a.h5ad"):
        out = tmp_path / f"from-{path.name}"
        status, messages = run("call", path, "--karyotype", "45,XX,-7[15]/46,XX[5]", "--out", out)
        assert status == 0, messages
        results.add((out / "cells.tsv").read_text())
    assert len(results) == 1
    assert (pd.read_csv(out / "cells.tsv", sep="\t")["call"] == "aberrant").any()
