"""Expected counts: for each gene, a ridge negative-binomial regression on the cell state."""

from dataclasses import dataclass

import numpy as np

from partcnv_cli.data.blocks import in_threads
from partcnv_cli.data.sample import Sample
from partcnv_cli.model.normal.chosen_genes import ChosenGenes
from partcnv_cli.model.normal.gram import GroupedGram

NEWTON_STEPS = 4
# The most that a step may move any cell's log mean: marker genes would overshoot.
MAX_MOVE = 3.0
# Precision of the prior on each slope, for a design of unit variance: an SD of about 0.3.
RIDGE = 10.0
# The ridge tightens until a gene's slopes take up no more than this share of its cells' freedom.
# With SC2P a gene may count in a handful of cells, and a free fit would follow their dosage.
MAX_LEVERAGE = 0.1
# A rare gene's dispersion leans on this value, typical of UMI counts, as on this much evidence.
USUAL_DISPERSION, USUAL_WEIGHT = 0.3, 10.0
MIN_DISPERSION, MAX_DISPERSION = 0.01, 50.0
# A count is cut this many SDs above what a gain would give: one burst must not make a carrier.
BURST_SDS = 4.0


@dataclass(frozen=True)
class Counts:
    """Float32 counts (genes, cells), and the size factors that their means are proportional to."""

    values: np.ndarray
    # (1, cells), or (genes, cells) with SC2P, where 0 marks an entry that says nothing of dosage.
    exposure: np.ndarray

    def of(self, genes: np.ndarray | slice) -> "Counts":
        shared = len(self.exposure) == 1
        return Counts(self.values[genes], self.exposure if shared else self.exposure[genes])


@dataclass(frozen=True)
class Regression:
    coefficients: np.ndarray  # (genes, terms) float32; term 0 is the intercept
    unshrunk: np.ndarray  # the same, with the ridge's pull undone
    information: np.ndarray  # (genes, terms): what the cells say about each coefficient
    dispersion: np.ndarray  # (genes,) φ, in variance = μ + φμ²
    mean_weight: np.ndarray  # (genes,) the mean of wμ over cells
    mean_count: np.ndarray  # (genes,)
    poisson_share: np.ndarray  # (genes,) Σw²μ / Σwμ: the share of its variance that is sampling
    response: np.ndarray  # (genes,) its weight in a bin: 1, unless an earlier sample knew better

    def terms(self, counts: Counts, design: np.ndarray, genes: np.ndarray | slice) -> np.ndarray:
        """See `weighted_terms`. The counts are of these genes alone."""
        mean = _mean(self.coefficients[genes], design, counts.exposure)
        return weighted_terms(counts.values, mean, self.dispersion[genes])

    def bin_sums(self, counts: Counts, design: np.ndarray, genes: ChosenGenes) -> np.ndarray:
        """(2, bins, cells): wy and wμ, added up."""
        sums = np.empty((2, len(genes.edges) - 1, len(design)), dtype=np.float32)
        for bins, member in zip(genes.blocks, genes.block_members, strict=True):
            block = genes.genes_of(bins)
            terms = self.terms(counts.of(block), design, block)[:2]
            np.matmul(member * self.response[block], terms, out=sums[:, bins])
        return sums


def exposed_counts(
    sample: Sample, columns: np.ndarray, values: np.ndarray, depth: np.ndarray, cells: np.ndarray
) -> Counts:
    if sample.sc2p is None:
        return Counts(values, depth[None, :])
    active = sample.sc2p.active(values.T, cells, columns)
    exposure = np.ascontiguousarray((np.exp2(sample.sc2p.offsets(cells, columns)) * active).T)
    return Counts(values * (exposure > 0), exposure)


def weighted_terms(counts: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
    """(3, genes, cells): wy, wμ and w, where w = 1 / (1 + φμ) is the best weight for a sum."""
    terms = np.empty((3, *counts.shape), dtype=np.float32)
    observed, expected, weight = terms
    np.multiply(mean, dispersion[:, None], out=weight)
    weight += 1
    np.multiply(mean, weight, out=observed)
    np.sqrt(observed, out=observed)
    observed *= BURST_SDS
    observed += np.multiply(mean, 1.5, out=expected)
    observed += 2
    np.minimum(counts, observed, out=observed)
    np.reciprocal(weight, out=weight)
    observed *= weight
    np.multiply(mean, weight, out=expected)
    return terms


def fit_regression(
    counts: Counts, design: np.ndarray, genes: ChosenGenes, threads: int
) -> Regression:
    """Fit the dosage genes to a design (cells, terms) whose first term is 1."""
    # Newton's steps reach the same coefficients with a rough curvature.
    gram = GroupedGram(design)
    ordered = design[gram.order]

    def fit(bins: slice) -> tuple[np.ndarray, ...]:
        block = genes.genes_of(bins)
        parts = (part.take(gram.order, axis=1) for part in vars(counts.of(block)).values())
        return _fit_block(Counts(*parts), ordered, gram)

    parts = in_threads(fit, genes.blocks, threads)
    return Regression(*map(np.concatenate, zip(*parts, strict=True)))


def _counted(counts: Counts) -> np.ndarray:
    """(genes,) or (1,): the cells that say something of each gene."""
    return np.maximum(np.count_nonzero(counts.exposure, axis=1), 2).astype(np.float32)


def _unbias(counted: np.ndarray, terms: int) -> np.ndarray:
    """The variance of the errors over that of the residuals."""
    return counted / (counted - 1 - np.minimum(terms - 1, MAX_LEVERAGE * counted))


def _ridge(information: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """(genes, terms), for genes that count in `counted` cells each."""
    crowding = (information.shape[1] - 1) / (MAX_LEVERAGE * counted[:, None])
    ridge = np.maximum(information * (crowding - 1), RIDGE, dtype=np.float32)
    ridge[:, 0] = 1e-3
    return ridge


def _mean(coefficients: np.ndarray, design: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    mean = coefficients @ design.T
    mean.clip(-20, 20, out=mean)
    np.exp(mean, out=mean)
    mean *= exposure
    return mean


def _fit_block(counts: Counts, design: np.ndarray, gram: GroupedGram) -> tuple[np.ndarray, ...]:
    cells, terms = design.shape
    genes, diagonal = len(counts.values), np.arange(terms)
    counted = _counted(counts)
    coefficients = np.zeros((genes, terms), dtype=np.float32)
    totals = counts.values.sum(axis=1, keepdims=True) + 0.1
    rate = totals / (counts.exposure.sum(axis=1, keepdims=True) + 1e-3)
    coefficients[:, :1] = np.log(rate)
    dispersion = np.full(genes, USUAL_DISPERSION, dtype=np.float32)
    for step in range(NEWTON_STEPS):
        mean = _mean(coefficients, design, counts.exposure) if step else rate * counts.exposure
        # Bursts are cut only once the means can tell them from a marker gene's cell type.
        if step < 2:
            weight = mean * dispersion[:, None]
            weight += 1
            expected = np.divide(mean, weight, out=mean)
            observed = np.divide(counts.values, weight, out=weight)
        else:
            observed, expected, weight = weighted_terms(counts.values, mean, dispersion)
        residual = np.subtract(observed, expected, out=observed)
        if step:
            own = _own_residuals(residual, expected)
            dispersion = _dispersion(residual, own, expected, dispersion, _unbias(counted, terms))
            hessian = gram(expected)
            information = np.maximum(hessian[:, diagonal, diagonal], 1e-3)
        else:
            information = np.maximum(expected @ design**2, 1e-3)
        ridge = _ridge(information, counted)
        gradient = residual @ design - ridge * coefficients
        if step:
            hessian[:, diagonal, diagonal] += ridge
            move = np.linalg.solve(hessian, gradient[..., None])[..., 0]
        else:
            # While the means follow the depth alone, the terms are all but uncorrelated.
            move = gradient / (information + ridge)
        reach = np.abs(move @ design[: gram.lone].T).max(axis=1, keepdims=True)
        coefficients += move * (MAX_MOVE / np.maximum(reach, MAX_MOVE))
    return (
        coefficients,
        coefficients * (1 + ridge / information),
        information,
        dispersion,
        information[:, 0] / cells,
        totals[:, 0] / counted,
        np.vecdot(weight, expected) / (expected.sum(axis=1) + 1e-9),
        np.ones(genes, dtype=np.float32),
    )


def _own_residuals(residual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Less what the block's other genes show in the same cell.

    A clone would otherwise pass for overdispersion, and cost the most telling genes their weight.
    """
    others = expected.sum(axis=0) - expected
    others += 1
    shared = np.subtract(residual.sum(axis=0), residual)
    shared /= others
    shared *= expected
    return np.subtract(residual, shared, out=shared)


def _dispersion(
    residual: np.ndarray,
    own: np.ndarray,
    expected: np.ndarray,
    dispersion: np.ndarray,
    unbias: np.ndarray,
) -> np.ndarray:
    """One scoring step on E[(y - μ)²] = μ + φμ², from the weighted residuals and means."""
    excess = np.vecdot(residual, own) * unbias - expected.sum(axis=1)
    precision = np.vecdot(expected, expected)
    pooled = dispersion * precision + excess + USUAL_DISPERSION * USUAL_WEIGHT
    return np.clip(pooled / (precision + USUAL_WEIGHT), MIN_DISPERSION, MAX_DISPERSION)
