"""Fit SC2P to a count matrix, and read phases and offsets from the fit block by block."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from partcnv_cli.counts.sc2p.active import Expression, GeneStatistics, describe_genes, shrink
from partcnv_cli.counts.sc2p.background import MAX_SMALL_COUNT, Background, fit_background
from partcnv_cli.counts.sc2p.curve import (
    MIN_GENES_FOR_CURVE,
    interpolate,
    local_linear,
    place_knots,
)
from partcnv_cli.data.blocks import row_blocks
from partcnv_cli.errors import InputError

# The article's cut on the posterior of the active phase (Z).
ACTIVE_POSTERIOR = 0.99
MILLION = 1e6
# The background's rate is at most 15, which gives a count this large less than once in 1e40 times.
SURELY_ACTIVE = 100

Index = np.ndarray | slice


@dataclass(frozen=True)
class Phases:
    """The mixture of background and active counts."""

    background: Background
    expression: Expression
    library: np.ndarray  # (cells,) L: the first guess's active counts, in millions; may be 0

    def posterior(self, counts: np.ndarray, cells: np.ndarray, genes: np.ndarray) -> np.ndarray:
        """That each count is active; the arguments are (entries,)."""
        usable = self.library[cells] > 0
        posterior = usable.astype(float)
        doubtful = np.flatnonzero(usable & (counts < SURELY_ACTIVE))
        counts, cells, genes = counts[doubtful].astype(float), cells[doubtful], genes[doubtful]
        share = self.background.share[cells]
        background = share * self.background.density(counts, cells)
        active = (1 - share) * self.expression.density(counts, genes, self.library[cells])
        # A count that is too large for either phase is still no background.
        active = np.where(counts > 0, np.maximum(active, np.finfo(float).tiny), active)
        posterior[doubtful] = active / np.maximum(active + background, np.finfo(float).tiny)
        return posterior

    def posterior_of_zero(self, cells: np.ndarray, genes: np.ndarray) -> np.ndarray:
        """The same for counts of 0, which are most of a matrix. The arguments are broadcast."""
        share, library = self.background.share[cells], self.library[cells]
        background = share * self.background.density(np.zeros(1), cells)
        active = self.expression.chance_of_zero(genes, np.maximum(library, 1e-12))
        active *= (1 - share) * (library > 0)
        return active / np.maximum(active + background, np.finfo(float).tiny)


@dataclass(frozen=True)
class Sc2pFit:
    """A few numbers for each cell and gene. Cells are numbered as fitted, genes as columns.

    `counts`, wherever it is an argument, is the dense (cells, genes) block that the two indices
    pick.
    """

    phases: Phases
    knots: np.ndarray  # (knots,) gene means
    curves: np.ndarray  # (cells, knots) float32: the log2 offset at each
    active_genes: np.ndarray  # (cells,)
    active_cells: np.ndarray  # (genes,)

    def posterior(self, counts: np.ndarray, cells: Index, genes: Index) -> np.ndarray:
        """The probability of the active phase, (cells, genes)."""
        cell_numbers, gene_numbers = self._numbers(cells, genes)
        posterior = self.phases.posterior_of_zero(cell_numbers[:, None], gene_numbers)
        rows, columns = np.nonzero(counts)
        posterior[rows, columns] = self.phases.posterior(
            counts[rows, columns], cell_numbers[rows], gene_numbers[columns]
        )
        return posterior

    def active(self, counts: np.ndarray, cells: Index, genes: Index) -> np.ndarray:
        """Which entries are in the active phase, (cells, genes). A zero never is."""
        cell_numbers, gene_numbers = self._numbers(cells, genes)
        rows, columns = np.nonzero(counts)
        posterior = self.phases.posterior(
            counts[rows, columns], cell_numbers[rows], gene_numbers[columns]
        )
        active = np.zeros(counts.shape, dtype=bool)
        active[rows, columns] = posterior > ACTIVE_POSTERIOR
        return active

    def offsets(self, cells: Index, genes: Index) -> np.ndarray:
        """Float32 log2 factors (S), (cells, genes), that would apply if each entry were active.

        They include the library size: count / 2**offset is in counts per million.
        """
        return interpolate(self.curves[cells], self.knots, self.phases.expression.mean[genes])

    def _numbers(self, cells: Index, genes: Index) -> tuple[np.ndarray, np.ndarray]:
        return np.arange(len(self.active_genes))[cells], np.arange(len(self.active_cells))[genes]


def fit_sc2p(counts: sparse.csr_array, rows: np.ndarray | None = None) -> Sc2pFit:
    """Fit raw read counts, (cells, genes) without explicit zeros, or some rising rows of them."""
    rows = np.arange(counts.shape[0]) if rows is None else rows
    background = _fit_backgrounds(counts, rows)
    library, statistics = _first_guess(counts, rows, background.ceiling())
    phases = Phases(background, shrink(statistics), library)
    return _fit_curves(counts, rows, phases)


def _blocks(
    counts: sparse.csr_array, rows: np.ndarray
) -> Iterator[tuple[slice, sparse.csr_array, np.ndarray]]:
    """Copies of runs of cells, each with its place in `rows` and the row of every entry."""
    for run in row_blocks(counts):
        cells = slice(*np.searchsorted(rows, [run.start, run.stop]))
        block = counts[rows[cells]]
        yield cells, block, np.repeat(np.arange(block.shape[0]), np.diff(block.indptr))


def _fit_backgrounds(counts: sparse.csr_array, rows: np.ndarray) -> Background:
    width = MAX_SMALL_COUNT + 1
    frequencies = np.zeros((len(rows), width))
    seen = np.zeros(counts.shape[1], dtype=bool)
    for cells, block, row in _blocks(counts, rows):
        small = block.data <= MAX_SMALL_COUNT
        slots = row[small] * width + block.data[small].astype(int)
        frequencies[cells] = np.bincount(slots, minlength=block.shape[0] * width).reshape(-1, width)
        seen[block.indices] = True
    if not seen.any():
        raise InputError("the matrix holds no counts. Give the raw read counts of the cells.")
    # Genes that no cell shows are left out, or the length of the annotation would move the phases.
    genes = int(seen.sum())
    frequencies[:, 0] = genes - np.diff(counts.indptr)[rows]
    return fit_background(frequencies, genes)


def _first_guess(
    counts: sparse.csr_array, rows: np.ndarray, ceiling: np.ndarray
) -> tuple[np.ndarray, GeneStatistics]:
    """Library sizes and gene statistics from the counts above each cell's background."""
    library = np.zeros(len(rows))
    parts = []
    for cells, block, row in _blocks(counts, rows):
        block.data[block.data <= ceiling[cells][row]] = 0
        library[cells] = np.bincount(row, block.data, minlength=block.shape[0]) / MILLION
        block.eliminate_zeros()
        parts.append(block)
    active = sparse.vstack(parts, format="csr")
    del parts
    active = active.tocsc()
    described = [vars(describe_genes(active[:, genes], library)) for genes in row_blocks(active.T)]
    return library, GeneStatistics(
        **{name: np.concatenate([part[name] for part in described]) for name in described[0]}
    )


def _fit_curves(counts: sparse.csr_array, rows: np.ndarray, phases: Phases) -> Sc2pFit:
    means = phases.expression.mean
    # Distinct means, since every gene that is never seen sits at the prior.
    knots = place_knots(np.unique(means))
    curves = np.zeros((len(rows), len(knots)), dtype=np.float32)
    active_genes = np.zeros(len(rows), dtype=int)
    active_cells = np.zeros(len(means), dtype=int)
    for cells, block, row in _blocks(counts, rows):
        posterior = phases.posterior(block.data, row + cells.start, block.indices)
        block.data[posterior <= ACTIVE_POSTERIOR] = 0
        block.eliminate_zeros()
        active_genes[cells] = np.diff(block.indptr)
        active_cells += np.bincount(block.indices, minlength=len(means))
        x = means[block.indices]
        y = np.log2(1.0 + block.data.astype(float)) - x
        for cell, (start, end) in enumerate(pairwise(block.indptr), cells.start):
            if end - start >= MIN_GENES_FOR_CURVE:
                order = start + np.argsort(x[start:end])
                curves[cell] = local_linear(x[order], y[order], knots)
            elif end > start:
                curves[cell] = y[start:end].mean()
    return Sc2pFit(phases, knots, curves, active_genes, active_cells)
