"""One Poisson mixture for each aberration."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from partcnv_cli.data.blocks import slices
from partcnv_cli.data.fit import AberrationFit
from partcnv_cli.data.genes import Genes
from partcnv_cli.data.hypothesis import AberrantClone, Aberration, Hypothesis
from partcnv_cli.data.region import Region
from partcnv_cli.data.sample import CELLS_AT_ONCE, Sample
from partcnv_cli.model.published.gaussian_hmm import MIN_VARIANCE, GaussianHmm, baum_welch
from partcnv_cli.model.published.joined_clones import ASSUMED, clone_probabilities
from partcnv_cli.model.published.poisson_mixture import fit_mixture, run_em, share_interval

# The published filter: a gene must be seen in more than this share of the cells.
MIN_SEEN = 0.01
# Genes in the rolling mean of the ratios; the article's K.
WINDOW = 50
# The article's first guess at the HMM's transitions.
TRANSITIONS = np.array([[0.9, 0.1], [0.1, 0.9]])
# A prior of 0 or 1 would leave one class without a cell.
PRIOR_MARGIN = 0.01
# The first of two overlapping changes is fitted on its unshared part if that has this many genes.
MIN_UNSHARED_GENES = 10


@dataclass(frozen=True)
class _Step:
    """One aberration in one group of cells. Its fractions are shares of that group."""

    probability: np.ndarray  # (cells,) for every cell, were it in the group
    changed: np.ndarray
    fraction_without_prior: float
    interval: tuple[float, float]


def fit_changes(
    sample: Sample, hypothesis: Hypothesis, *, refine: bool
) -> tuple[dict[str, AberrationFit], np.ndarray]:
    """Each aberration's fit, given those that overlap it, and (cells, 1 + clones) probabilities."""
    if _has_rivals(hypothesis):
        apart, clones = fit_changes(sample, _one_clone_each(hypothesis), refine=refine)
        return apart, np.column_stack([clones[:, 0], 1 - clones[:, 0]])
    regions = {each.id: region_counts(sample, each.region) for each in hypothesis.aberrations}
    waiting = [each for each in hypothesis.aberrations if len(regions[each.id][0])]
    fits: dict[str, AberrationFit] = {}
    while waiting:
        unshared = {
            each.id: _unshared(sample.genes.take(regions[each.id][0]), each, waiting)
            for each in waiting
        }
        aberration = max(waiting, key=lambda each: _precedence(each, unshared[each.id], hypothesis))
        waiting.remove(aberration)
        genes, counts = regions[aberration.id]
        if (own := unshared[aberration.id]).sum() >= MIN_UNSHARED_GENES:
            genes, counts = genes[own], counts[:, own]
        earlier = _known(fits, [a for a in hypothesis.aberrations if _overlap(a, aberration)])
        groups = clone_probabilities(hypothesis, earlier) if earlier else np.ones((len(sample), 1))
        fits[aberration.id] = _fit_aberration(
            sample, hypothesis, aberration, genes, counts, list(earlier), groups, refine=refine
        )

    no_gene = f"No gene of the region is seen in more than {MIN_SEEN:.0%} of the cells."
    for each in hypothesis.aberrations:
        fits.setdefault(each.id, unfitted(sample, each, no_gene))
    known = _known(fits, list(hypothesis.aberrations))
    unknown = np.full((len(sample), 1 + len(hypothesis.clones)), np.nan)
    return fits, clone_probabilities(hypothesis, known) if known else unknown


def changed_genes(counts: sparse.csr_array, carriers: np.ndarray, *, gain: bool) -> np.ndarray:
    """partCNVH's selection, (genes,) bool, from counts in genome order and (cells,) first calls."""
    everything = np.ones(counts.shape[1], dtype=bool)
    smaller_class = min(carriers.sum(), (~carriers).sum())
    if len(everything) <= WINDOW or smaller_class == 0:
        return everything
    higher = carriers if gain else ~carriers
    # One count in the smaller class, added to both means, keeps the ratio finite.
    high, low = (side @ counts / side.sum() + 1 / smaller_class for side in (higher, ~higher))
    smooth = rolling_mean(high / low)
    above = smooth >= np.median(smooth)
    if above.all():
        return everything
    halves = (smooth[~above], smooth[above])
    guess = GaussianHmm(
        means=np.array([half.mean() for half in halves]),
        variances=np.array([max(half.var(), MIN_VARIANCE) for half in halves]),
        transitions=TRANSITIONS,
        start=np.array([0.5, 0.5]),
    )
    model = baum_welch(smooth, guess)
    changed = model.decode(smooth) == model.means.argmax()
    return changed if changed.any() else everything


def rolling_mean(values: np.ndarray) -> np.ndarray:
    """The mean of each value and half a window on either side, as far as the region reaches."""
    sums = np.concatenate([[0], np.cumsum(values)])
    first = np.maximum(np.arange(len(values)) - WINDOW // 2, 0)
    last = np.minimum(np.arange(len(values)) + WINDOW // 2 + 1, len(values))
    return (sums[last] - sums[first]) / (last - first)


def region_counts(sample: Sample, region: Region) -> tuple[np.ndarray, sparse.csr_array]:
    """The region's usable genes, and their counts scaled to the median depth and rounded."""
    genes = np.flatnonzero(sample.genes.inside(region))
    columns = sample.genes.column[genes]
    if sample.sc2p is not None:
        return _sc2p_counts(sample, genes, absence_tells=region.chromosome == "chrY")
    blocks = slices(len(sample), CELLS_AT_ONCE)
    counts = sparse.vstack([sample.by_cell(cells)[:, columns] for cells in blocks], format="csr")
    size_factors = sample.totals / np.median(sample.totals)
    counts.data = np.rint(counts.data / np.repeat(size_factors, np.diff(counts.indptr)))
    counts.eliminate_zeros()
    seen = np.bincount(counts.indices, minlength=len(genes)) > MIN_SEEN * len(sample)
    return genes[seen], counts[:, seen].sorted_indices()


def _sc2p_counts(
    sample: Sample, genes: np.ndarray, *, absence_tells: bool
) -> tuple[np.ndarray, sparse.csr_array]:
    """An inactive entry takes its gene's active mean, which favours neither class."""
    fit = sample.sc2p
    assert fit is not None
    columns, every = sample.genes.column[genes], slice(None)
    counts = sample.by_gene(columns).T
    active = fit.active(counts, every, columns)
    counts *= active * np.median(fit.phases.library) / np.exp2(fit.offsets(every, columns))
    if not absence_tells:
        counts = np.where(active, counts, counts.sum(axis=0) / active.sum(axis=0).clip(1))
    seen = active.mean(axis=0) > MIN_SEEN
    return genes[seen], sparse.csr_array(np.rint(counts[:, seen], dtype=float))


def _overlap(one: Aberration, other: Aberration) -> bool:
    return one is not other and one.region.overlaps(other.region)


def _has_rivals(hypothesis: Hypothesis) -> bool:
    """Whether regions that were given without clones overlap, and so lie in different cells."""
    changes = hypothesis.aberrations
    composite = [clone.composite for clone in hypothesis.clones] == [True]
    return composite and any(_overlap(one, other) for one in changes for other in changes)


def _one_clone_each(hypothesis: Hypothesis) -> Hypothesis:
    steps = hypothesis.clones[0].steps
    clones = (
        AberrantClone(each.id, each.iscn, each.metaphase_fraction, {each.id: steps[each.id]})
        for each in hypothesis.aberrations
    )
    return replace(hypothesis, clones=tuple(clones))


def _unshared(genes: Genes, aberration: Aberration, others: list[Aberration]) -> np.ndarray:
    shared = np.zeros(len(genes), dtype=bool)
    for other in others:
        if _overlap(aberration, other):
            shared |= genes.inside(other.region)
    return ~shared


def _precedence(aberration: Aberration, unshared: np.ndarray, hypothesis: Hypothesis) -> tuple:
    """First comes a change with genes of its own, then one in more clones, then a gain."""
    clones = sum(aberration.id in clone.steps for clone in hypothesis.clones)
    return unshared.sum() >= MIN_UNSHARED_GENES, clones, aberration.change == "gain"


def _known(fits: dict[str, AberrationFit], wanted: list[Aberration]) -> dict[str, np.ndarray]:
    return {
        each.id: fits[each.id].probability
        for each in wanted
        if each.id in fits and not np.isnan(fits[each.id].fraction)
    }


def _fit_aberration(
    sample: Sample,
    hypothesis: Hypothesis,
    aberration: Aberration,
    genes: np.ndarray,
    counts: sparse.csr_array,
    earlier: list[str],
    clones: np.ndarray,
    *,
    refine: bool,
) -> AberrationFit:
    """Fit within each group of cells that the `earlier` aberrations set apart, and add them up.

    `clones` has the cells' clone probabilities from those aberrations alone. A group is fitted
    only if the karyotype gives the aberration to some of its clones and not to all.
    """
    steps = [{}, *(clone.steps for clone in hypothesis.clones)]
    carries = np.array([aberration.id in each for each in steps])
    patterns = [tuple(name in each for name in earlier) for each in steps]
    groups = np.array([[each == wanted for each in patterns] for wanted in sorted(set(patterns))])
    weights = clones @ groups.T[: clones.shape[1]]
    probability, flat, interval = np.zeros(len(sample)), 0.0, np.zeros(2)
    fitted: list[tuple[float, float | None, np.ndarray]] = []
    for number, group in enumerate(groups):
        if not carries[group].any():
            continue
        size = weights[:, number].mean()
        step = _Step(np.ones(len(sample)), np.ones(len(genes), dtype=bool), 1, (1, 1))
        if not carries[group].all():
            members = weights.argmax(axis=1) == number
            if members.sum() < 2:
                return unfitted(sample, aberration, "Fewer than two cells could carry it.")
            prior = _prior(hypothesis, aberration, group, carries)
            step = _fit_step(
                counts, members, prior, gain=aberration.change == "gain", refine=refine
            )
            fitted.append((size, prior, step.changed))
        probability += weights[:, number] * step.probability
        flat += size * step.fraction_without_prior
        # The size of a group is an estimate too.
        margin = 1.96 * np.sqrt(max(size * (1 - size), 0) / len(sample))
        interval += np.array([size - margin, size + margin]).clip(0, 1) * step.interval

    _, prior, changed = max(fitted, key=lambda each: each[0], default=(0, None, step.changed))
    probability = probability.clip(0, 1)
    fraction = float(probability.mean())
    return AberrationFit(
        aberration=aberration,
        probability=probability,
        genes=genes,
        changed=changed,
        refined_region=_span(sample.genes.take(genes), changed, aberration.region),
        fraction=fraction,
        fraction_interval=(min(float(interval[0]), fraction), float(interval[1].clip(fraction, 1))),
        fraction_without_prior=float(flat),
        verdict="untested",
        reason=ASSUMED + (f" It was fitted given {', '.join(earlier)}." if earlier else ""),
        prior=prior,
    )


def _prior(
    hypothesis: Hypothesis, aberration: Aberration, group: np.ndarray, carries: np.ndarray
) -> float | None:
    """The carriers' share of the metaphases of `group`; both are (1 + clones,) bool."""
    share = aberration.metaphase_fraction
    if not group.all():
        sizes = np.array([0, *(clone.fraction for clone in hypothesis.clones)], dtype=float)
        # A group with the normal cells is all that the other clones leave.
        whole = 1 - sizes[~group].sum() if group[0] else sizes[group].sum()
        share = sizes[group & carries].sum() / whole if whole > 0 else None
    if share is None or np.isnan(share):
        return None
    return float(np.clip(share, PRIOR_MARGIN, 1 - PRIOR_MARGIN))


def _fit_step(
    counts: sparse.csr_array, members: np.ndarray, prior: float | None, *, gain: bool, refine: bool
) -> _Step:
    own = counts if members.all() else counts[members]
    mixture = fit_mixture(own, gain=gain, prior=prior)
    changed = np.ones(counts.shape[1], dtype=bool)
    if refine:
        changed = changed_genes(own, mixture.posterior(own) >= 0.5, gain=gain)
    if not changed.all():
        counts, own = counts[:, changed], own[:, changed]
        mixture = fit_mixture(own, gain=gain, prior=prior)
    flat = mixture if prior is None else run_em(own, mixture.posterior(own), None)
    interval = share_interval(flat.evidence(own), flat.share)
    return _Step(mixture.posterior(counts), changed, flat.share, interval)


def _span(genes: Genes, changed: np.ndarray, region: Region) -> Region:
    """From the first changed gene to the last. An end with no unchanged gene stays as reported."""
    start = region.start if changed[0] else int(genes.start[changed].min())
    end = region.end if changed[-1] else min(int(genes.end[changed].max()), region.end)
    return Region(region.chromosome, start, end)


def unfitted(sample: Sample, aberration: Aberration, reason: str) -> AberrationFit:
    return AberrationFit(
        aberration=aberration,
        probability=np.full(len(sample), np.nan),
        genes=np.zeros(0, dtype=int),
        changed=np.zeros(0, dtype=bool),
        refined_region=aberration.region,
        fraction=np.nan,
        fraction_interval=(0.0, 1.0),
        fraction_without_prior=np.nan,
        verdict="untested",
        reason=reason,
    )
