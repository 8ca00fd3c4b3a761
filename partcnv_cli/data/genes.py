"""Genes with a position."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from partcnv_cli.data.region import Region


@dataclass(frozen=True)
class Genes:
    """Parallel arrays in genome order, whatever the order of the file."""

    column: np.ndarray  # in the count matrix
    id: np.ndarray  # Ensembl ID and symbol as the gene table has them
    symbol: np.ndarray
    chromosome: np.ndarray  # "chr1" to "chrY"
    start: np.ndarray
    end: np.ndarray
    # False for genes whose counts say nothing of their place's copy number: the pseudoautosomal
    # regions, the MHC, and the immunoglobulin, T-cell receptor, haemoglobin and histone loci.
    tracks_dosage: np.ndarray
    pseudoautosomal: np.ndarray

    def __len__(self) -> int:
        return len(self.column)

    def take(self, chosen: np.ndarray) -> "Genes":
        return Genes(**{each.name: getattr(self, each.name)[chosen] for each in fields(self)})

    def named(self, symbols: Iterable[str]) -> "Genes":
        # For strings, `np.isin` takes ten times as long.
        wanted = bytes(map(set(symbols).__contains__, self._symbols))
        return self.take(np.flatnonzero(np.frombuffer(wanted, dtype=bool)))

    @cached_property
    def _symbols(self) -> list[str]:
        return self.symbol.tolist()

    def inside(self, region: Region) -> np.ndarray:
        """Which genes start in the region. Pseudoautosomal genes belong to neither X nor Y."""
        return (
            (self.chromosome == region.chromosome)
            & (region.start <= self.start)
            & (self.start < region.end)
            & ~self.pseudoautosomal
        )
