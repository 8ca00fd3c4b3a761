"""Build profiles.tsv.gz: pooled counts per million of normal blood and marrow lineages.

    python cytobands/build_profiles.py DATA_FOLDER

The folder holds NAME.h5 and NAME.labels.tsv (barcode, lineage, group) for each data set below.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from partcnv_cli.counts.prepare import QcLimits, prepare
from partcnv_cli.counts.read import read_counts

# Data set -> lineage -> a pattern for the labels that it pools.
LINEAGES = {
    "pbmc_v2": {"b": "B", "nk": "NK", "t": "T_CD.", "myeloid": "MNP"},
    "pbmc_v3": {"lymphoid": "lymphoid", "myeloid": "myeloid"},
    "sorted_blood": {
        "b": "CD19.*",
        "nk": "CD56.*",
        "t": "CD[48].*",
        "monocyte": "CD14.*",
        "progenitor": "CD34.*",
    },
    "marrow": {
        "lymphoid": "T|CTL|NK|B",
        "progenitor": "HSC|Prog|GMP",
        "promonocyte": "ProMono",
        "monocyte": "Mono",
        "dendritic": "cDC|pDC",
        "erythroid": ".*Ery",
    },
    "cd34_smartseq2": {"progenitor": "CD34.*"},
}
# A gene that stays under this in every lineage is too rare to be used.
MIN_PER_MILLION = 2


def profiles_of(folder: Path, name: str) -> pd.DataFrame:
    matrix = read_counts(folder / f"{name}.h5")
    genes = prepare(matrix, limits=QcLimits()).sample.assayed
    table = pd.read_csv(folder / f"{name}.labels.tsv", sep="\t", index_col="barcode")
    labels = table["group"].fillna(table["lineage"]).loc[matrix.barcodes]
    columns = {}
    for lineage, pattern in LINEAGES[name].items():
        pooled = labels.str.fullmatch(pattern).to_numpy(dtype=np.float64) @ matrix.counts
        counts = pooled[genes.column]
        columns[f"{name}:{lineage}"] = 1e6 * counts / counts[genes.tracks_dosage].sum()
    return pd.DataFrame(columns, index=genes.id).groupby(level=0).sum()


def main() -> None:
    table = pd.concat([profiles_of(Path(sys.argv[1]), name) for name in LINEAGES], axis=1)
    table[table.max(axis=1) >= MIN_PER_MILLION].sort_index().to_csv(
        Path(__file__).with_name("profiles.tsv.gz"),
        sep="\t",
        index_label="gene_id",
        na_rep="NA",
        float_format="%.3g",
        compression={"method": "gzip", "mtime": 0},
    )


if __name__ == "__main__":
    main()
