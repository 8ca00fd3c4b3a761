"""The same bins, with the data of some of the cells alone."""

from dataclasses import replace

import numpy as np

from partcnv_cli.model.likelihood.allele_counts import AlleleCounts
from partcnv_cli.model.likelihood.bins import Bins
from partcnv_cli.model.likelihood.cell_terms import Cells


def of_cells(bins: Bins, chosen: np.ndarray) -> Bins:
    """`chosen` are rising numbers of cells. What was fitted to the genes stays."""

    def taken(owner: object, *names: str) -> dict:
        return {name: getattr(owner, name).take(chosen, axis=-1) for name in names}

    normal, y = bins.normal, bins.y_counts
    normal = replace(
        normal,
        noise=replace(normal.noise, **taken(normal.noise, "excess", "tilt", "tilt_variance")),
        **taken(normal, "observed", "expected", "depth", "design", "features", "cluster"),
    )
    own = taken(bins.cells, "features", "log_eligible", "lineages", "cluster")
    cells = Cells(normal.design, normal.projection, **own, threads=bins.cells.threads)
    segment = replace(y.segment, **taken(y.segment, "observed", "expected", "size", "unit"))
    return replace(
        bins,
        normal=normal,
        y_counts=replace(y, segment=segment, cells=cells),
        cells=cells,
        alleles=bins.alleles and _alleles_of(bins.alleles, chosen),
    )


def _alleles_of(alleles: AlleleCounts, chosen: np.ndarray) -> AlleleCounts:
    number = np.full(alleles.cells, -1, dtype=np.int32)
    number[chosen] = np.arange(len(chosen))
    kept = np.flatnonzero(number[alleles.cell] >= 0)
    return replace(
        alleles,
        snp_firsts=kept.searchsorted(alleles.snp_firsts),
        cell=number[alleles.cell[kept]],
        pattern=alleles.pattern[kept],
        cells=len(chosen),
    )
