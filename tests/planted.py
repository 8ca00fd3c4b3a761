"""A simulated -7 in two cell types, in whose carriers 40 other genes are changed eightfold."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy import sparse
from simulated import simulated

from partcnv_cli.contrast.compared_genes import describe_features
from partcnv_cli.counts.read import read_counts
from partcnv_cli.data.matrix import CountMatrix

KARYOTYPE = "45,XY,-7[10]/46,XY[10]"


def read(path):
    return pd.read_csv(path, sep="\t")


@cache
def planted():
    folder = simulated(KARYOTYPE, 600, "--types", 2, "--depth", 3000)
    matrix, truth = read_counts(folder), read(folder / "truth.tsv")
    counts, carrier = matrix.counts.toarray(), (truth["clone"] == "clone_1").to_numpy()
    features, _ = describe_features(matrix, (), None)
    on_7 = features.chromosome == "chr7"
    least = pd.DataFrame(counts).groupby(truth["cell_type"]).mean().min().to_numpy()
    rng = np.random.default_rng(0)
    steady = rng.permutation(np.flatnonzero(features.untouched & ~on_7 & (least > 0.7)))
    up, down = steady[:25], steady[25:40]
    for cells, genes in ((~carrier, up), (carrier, down)):
        counts[np.ix_(cells, genes)] = rng.binomial(counts[np.ix_(cells, genes)], 1 / 8)
    names = matrix.barcodes, matrix.gene_ids, matrix.symbols
    sets = {
        "planted up": matrix.symbols[up],
        "planted down": np.strings.lower(matrix.symbols[down].astype(str)),
        "chromosome 7": matrix.symbols[on_7],
        "=other": matrix.gene_ids[steady[40:80]],
    }
    return SimpleNamespace(
        original=folder,
        matrix=CountMatrix(sparse.csr_array(counts), *names),
        truth=truth,
        lines=["\t".join([name, "", *genes]) for name, genes in sets.items()],
        up=set(matrix.symbols[up]),
        down=set(matrix.symbols[down]),
    )


def set_calls(folder, clone, doubtful=30):
    """Put the given labels in place of the method's, but leave the first cells in doubt."""
    cells, clone = read(folder / "cells.tsv"), np.asarray(clone, dtype=str)
    kinds = {"clone": "aberrant", "found": "unlisted"}
    call = [kinds.get(label.partition("_")[0], "normal") for label in clone]
    doubtful = np.arange(len(cells)) < doubtful
    cells = cells.assign(
        call=np.where(doubtful, "uncertain", call), clone=clone, p_clone=1 - 0.4 * doubtful
    )
    cells.to_csv(folder / "cells.tsv", sep="\t", index=False, na_rep="NA")


def check_planted_genes(table):
    outside = table[~table["in_aberration"]]
    assert len(outside)
    for _, rows in outside.groupby(["cell_type", "clone", "against"]):
        hits = rows[rows["p_adjusted"] < 0.05].set_index("gene")["log2_fold_change"]
        for genes, change in ((planted().up, 3), (planted().down, -3)):
            found = hits[hits.index.isin(genes)]
            assert len(found) >= 0.9 * len(genes)
            assert abs(found.median() - change) < 0.4
        assert len(hits) <= 48
