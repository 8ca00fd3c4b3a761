"""The cell state: principal components of expression from which dosage is left out."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from partcnv_cli.data.blocks import in_threads, row_blocks, row_sums, slices, view
from partcnv_cli.data.genes import Genes
from partcnv_cli.data.region import AUTOSOMES
from partcnv_cli.data.sample import CELLS_AT_ONCE, HELD_CELLS, Sample, drawn
from partcnv_cli.genome.bands import centromere

# Cells that the state and the genes' regressions are fitted to. More add time and no accuracy.
FITTED_CELLS = 3_000
# Of each library, so that its genes' levels are known well enough to show a clone that fills it.
LIBRARY_CELLS = 150
COMPONENTS = 20
VARIABLE_GENES = 2_000
# A component needs this many cells behind it, or it describes single cells.
CELLS_PER_COMPONENT = 12
# Standard deviations at which a gene's value is cut, so that no one gene makes a component.
MAX_STANDARD_SCORE = 10.0
# Mean of log(1 + count) from about one count in each cell.
WELL_EXPRESSED = 0.7
# Genes whose counts fit the processor's cache.
CACHED_GENES = 64


@dataclass(frozen=True)
class StateMap:
    """Turns counts into a state. Positions are rows of the counts that it was fitted on."""

    depth_genes: np.ndarray  # (genes,) float32: 1 for those that add up to the depth
    typical_depth: float
    variable: np.ndarray  # positions
    highest: np.ndarray  # (variable, 1) at which the logged counts are cut
    loadings: np.ndarray  # (variable, components) for the logged counts
    centre: np.ndarray  # (components,)

    def depth(self, counts: np.ndarray) -> np.ndarray:
        """(cells,) relative to a typical cell."""
        return np.maximum(self.depth_genes @ counts, 1) / np.float32(self.typical_depth)

    def components(self, counts: np.ndarray, depth: np.ndarray) -> np.ndarray:
        """(cells, components), each with the variance that it explains."""
        scores = np.zeros((self.loadings.shape[1], len(depth)), dtype=np.float32)
        for part in slices(len(self.variable), CACHED_GENES):
            values = _logged(counts[self.variable[part]], depth, self.typical_depth)
            scores += self.loadings[part].T @ np.minimum(values, self.highest[part], out=values)
        return scores.T - self.centre


@dataclass(frozen=True)
class VariableGenes:
    """All that a state needs of a sample's genes, where there is no normal model to share with."""

    sample: Sample
    genes: Genes
    sets_depth: np.ndarray  # (features,) bool

    def counts(self, cells: np.ndarray | slice) -> np.ndarray:
        """Float32 (genes + 1, cells). The last row is the total that gives the depth."""
        rows = self.sample.by_cell(cells)
        read = replace(self.sample, counts=rows, rows=np.arange(rows.shape[0]))
        totals = row_sums(rows, self.sets_depth)
        return np.vstack([read.by_gene(self.genes.column), totals], dtype=np.float32)

    def fit(self, counts: np.ndarray, seed: int, threads: int) -> StateMap:
        weights = (np.arange(len(counts)) == len(self.genes)).astype(np.float32)
        return _fit_loadings(counts, weights, np.arange(len(self.genes)), self.genes, seed, threads)


def variable_genes(sample: Sample, fitted: np.ndarray) -> VariableGenes:
    counts = sample.by_cell(fitted)
    sets_depth = np.zeros(counts.shape[1], dtype=bool)
    sets_depth[sample.genes.column] = _sets_depth(sample.genes)
    depth, typical = _depths(row_sums(counts, sets_depth))

    def sums(rows: slice) -> np.ndarray:
        block = view(counts, rows)
        block.data = _logged(block.data, np.repeat(depth[rows], np.diff(block.indptr)), typical)
        return np.array([block.sum(axis=0), block.power(2).sum(axis=0)])

    genes = sample.genes.take(np.isin(sample.genes.chromosome, AUTOSOMES))
    mean, square = np.sum([*map(sums, row_blocks(counts))], axis=0)[:, genes.column] / len(depth)
    return VariableGenes(
        sample, genes.take(_most_variable(mean, square - mean**2, False)), sets_depth
    )


def cell_state(sample: Sample, *, seed: int = 0, threads: int = 1) -> np.ndarray:
    """(cells, components) of every cell."""
    variable = variable_genes(sample, fitted := subsample(sample, seed))
    state = variable.fit(variable.counts(fitted), seed, threads)

    def place(cells: slice) -> np.ndarray:
        block = variable.counts(cells)
        return state.components(block, state.depth(block))

    return np.vstack(list(in_threads(place, slices(len(sample), CELLS_AT_ONCE), threads)))


def with_each_library(fitted: np.ndarray, library: np.ndarray) -> np.ndarray:
    """The fitted cells, and more of each library of which they have too few."""
    sizes = np.bincount(library)
    wanted = min(LIBRARY_CELLS, FITTED_CELLS // len(sizes))
    short = np.flatnonzero(np.bincount(library[fitted], minlength=len(sizes)) < wanted)
    members = (np.flatnonzero(library == number) for number in short)
    return reduce(np.union1d, (own[:: max(len(own) // wanted, 1)] for own in members), fitted)


def subsample(sample: Sample, seed: int) -> np.ndarray:
    """Rising numbers of the cells to fit to. Up to `HELD_CELLS`, their order hardly matters."""
    held = drawn(np.full(len(sample), HELD_CELLS / len(sample)))
    ranked = held[np.lexsort((sample.entries(held), sample.totals[held]))]
    return np.sort(ranked[np.random.default_rng(seed).permutation(len(held))[:FITTED_CELLS]])


def arm_names(genes: Genes) -> np.ndarray:
    """(genes,) names such as "chr5q"."""
    names, number = np.unique(genes.chromosome, return_inverse=True)
    short = genes.start < np.array([centromere(name) for name in names.tolist()])[number]
    return np.strings.add(genes.chromosome.astype(str), np.where(short, "p", "q"))


def fit_state(
    counts: np.ndarray, genes: Genes, seed: int, threads: int = 1, markers: np.ndarray | None = None
) -> StateMap:
    """Fit to float32 counts (genes, cells). The genes of the mask `markers` count as variable."""
    weights = _sets_depth(genes).astype(np.float32)
    depth, typical = _depths(weights @ counts)
    candidates = np.flatnonzero(np.isin(genes.chromosome, AUTOSOMES))

    def moments(part: slice) -> np.ndarray:
        values = _logged(counts[candidates[part]], depth, typical)
        return np.array([values.mean(axis=1), np.vecdot(values, values) / len(depth)])

    parts = slices(len(candidates), CACHED_GENES)
    mean, square = np.hstack(list(in_threads(moments, parts, threads)))
    chosen = _most_variable(
        mean, square - mean**2, False if markers is None else markers[candidates]
    )
    return _fit_loadings(counts, weights, candidates[chosen], genes, seed, threads)


def _fit_loadings(
    counts: np.ndarray,
    weights: np.ndarray,
    variable: np.ndarray,
    genes: Genes,
    seed: int,
    threads: int,
) -> StateMap:
    depth, typical = _depths(weights @ counts)
    values = _logged(counts[variable], depth, typical)
    values -= (centre := values.mean(axis=1, keepdims=True))
    values /= (spread := np.sqrt(np.vecdot(values, values) / len(depth)).clip(1e-3)[:, None])
    np.minimum(values, MAX_STANDARD_SCORE, out=values)
    # Cells count alike, or the shallowest would each get a component for their noise.
    values /= np.sqrt(np.einsum("gc,gc->c", values, values)) + 1e-6
    dosage = _dosage_directions(arm_names(genes.take(variable)), centre, spread)
    wanted = min(COMPONENTS, max(len(depth) // CELLS_PER_COMPONENT, 1), len(variable))
    loadings = _leading_vectors(values, dosage, wanted, seed, threads) / spread
    highest = centre + MAX_STANDARD_SCORE * spread
    return StateMap(weights, typical, variable, highest, loadings, centre[:, 0] @ loadings)


def _sets_depth(genes: Genes) -> np.ndarray:
    return np.isin(genes.chromosome, AUTOSOMES) & genes.tracks_dosage


def _depths(totals: np.ndarray) -> tuple[np.ndarray, float]:
    """Each cell's relative to a typical cell's, and that one's total."""
    totals = np.maximum(totals, 1, dtype=np.float32)
    typical = np.median(totals)
    return totals / typical, float(typical)


def _dosage_directions(arms: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """(variable, arms) orthonormal: how each arm's dosage moves the standardised values."""
    directions = (arms[:, None] == np.unique(arms)) * -np.expm1(-centre) / spread
    return (directions / (np.linalg.norm(directions, axis=0) + 1e-9)).astype(np.float32)


def _leading_vectors(
    matrix: np.ndarray, left_out: np.ndarray, count: int, seed: int, threads: int
) -> np.ndarray:
    """The first left singular vectors (rows, count) at right angles to `left_out`'s columns."""
    width = min(count + 10, *matrix.shape)
    basis = np.random.default_rng(seed).standard_normal((len(matrix), width), dtype=np.float32)
    halves = np.array_split(matrix, 2, axis=1)

    def multiply(half: np.ndarray) -> np.ndarray:
        return half @ (half.T @ basis)

    for _ in range(4):
        product = np.add(*in_threads(multiply, halves, threads))
        basis = np.linalg.qr(product - left_out @ (left_out.T @ product))[0]
    small = basis.T @ matrix
    return basis @ np.linalg.eigh(small @ small.T)[1][:, ::-1][:, :count]


def _logged(counts: np.ndarray, depth: np.ndarray, typical_depth: float) -> np.ndarray:
    # Counts per typical cell suit the pseudocount; reads are brought down to that scale.
    values = counts * (np.float32(min(1, 10_000 / typical_depth)) / depth)
    # NumPy vectorises log on far more processors than log1p.
    values += 1
    return np.log(values, out=values)


def _most_variable(
    mean: np.ndarray, variance: np.ndarray, markers: np.ndarray | bool
) -> np.ndarray:
    """Positions of the genes whose variance most exceeds that of genes with a like mean."""
    level, spread = np.log(mean + 1e-4), np.log(np.maximum(variance, 0) + 1e-4)
    strata = np.array_split(np.argsort(level, kind="stable"), min(20, len(mean)))
    knots = np.array([[np.median(values[each]) for each in strata] for values in (level, spread)])
    excess = (spread - np.interp(level, knots[0], knots[1])) * np.sqrt(np.minimum(mean, 0.5))
    # Well-expressed genes vary little, but they show the programmes that a region's genes follow.
    excess += (mean > WELL_EXPRESSED) | markers
    return np.sort(np.argsort(-excess, kind="stable")[:VARIABLE_GENES])
