"""A count matrix as it was read."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from partcnv_cli.data.on_disk import among


@dataclass(frozen=True)
class Part:
    """One of several matrices that were stacked."""

    rows: slice
    features: np.ndarray  # (features,) bool: those that it has. In the others, its 0 is no count


@dataclass(frozen=True)
class CountMatrix:
    # (barcodes, features), in the narrowest unsigned type that holds the counts, with no explicit
    # zeros or repeated entries, and with sorted int32 indices. Widen a block before doing
    # arithmetic on it. A `csr_array`, unless the caller has asked for `DiskCounts`.
    counts: Any
    barcodes: np.ndarray  # str
    gene_ids: np.ndarray  # str; the symbol where the file has no ID
    symbols: np.ndarray  # str; the ID where the file has no symbol
    # (barcodes,) the counts of other genomes, where the reference had several.
    foreign_counts: np.ndarray | None = None
    parts: tuple[Part, ...] = ()

    @property
    def in_all_parts(self) -> np.ndarray:
        """(features,) bool"""
        return np.all([np.ones(len(self.symbols), bool), *(p.features for p in self.parts)], axis=0)

    def among(self, barcodes: np.ndarray, own: np.ndarray) -> "CountMatrix":
        """With an empty row for each further barcode. The mask `own` marks this matrix's."""
        counts, foreign = among(self.counts, own), None
        if self.foreign_counts is not None:
            foreign = np.zeros(len(own))
            foreign[own] = self.foreign_counts
        return replace(self, counts=counts, barcodes=barcodes, foreign_counts=foreign)


def cells_in(part: slice, rows: np.ndarray) -> slice:
    """Which of some rising rows lie in a stretch of the matrix."""
    return slice(*rows.searchsorted([part.start, part.stop]).tolist())
