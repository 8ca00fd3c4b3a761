"""A quick, rough score of every region, which says where a full test is worth its time."""

from collections.abc import Container, Hashable, Sequence
from functools import reduce

import numpy as np

from partcnv_cli.data.blocks import in_threads, slices
from partcnv_cli.data.sample import CACHED_ENTRIES
from partcnv_cli.genome.common import COMMON_CHANGES, common_region
from partcnv_cli.model.genomes.bins import Bins
from partcnv_cli.model.genomes.changes import Change, changes_of
from partcnv_cli.model.likelihood.expression import OUTLIER_FLOOR, state_effect
from partcnv_cli.model.likelihood.segments import counts_of, region_effect, relative_log_ratios
from partcnv_cli.model.lineages import T_NK
from partcnv_cli.model.mixture.tree_fit import Clones
from partcnv_cli.model.search.prior import END_COST, MIN_GENES

# Shares of a class, or of a cluster, that a clone is tried at.
SCANNED_SHARES = np.array([0.01, 0.07, 0.25, 0.55, 0.88, 1.0], dtype=np.float32)
# Log odds against a cluster's having carriers, where the others may not.
CLUSTER_COST = 1.5
# An arm is scanned in halves too, and those in turn, while each has this many genes.
MIN_PART_GENES = 60
MIN_ARM_GENES = 25
# The best regions get a full test: this many, if their rough score is this high.
SUSPECTS, MIN_ROUGH_SCORE = 4, 5.0
# And so do all with this score.
STRONG_ROUGH_SCORE = 20.0
HALVES_AND_QUARTERS = (
    *((a / 4, a / 4 + 0.5) for a in range(3)),
    *((a / 4, a / 4 + 0.25) for a in range(4)),
)


def suspects(
    clones: Clones,
    parents: np.ndarray,
    cleared: Container[Hashable],
    misfit: float,
    threads: int,
) -> list[Change]:
    """The best changes, one for a chromosome and direction that is not among the `cleared`.

    They would be in some cells of the classes of the mask `parents`. Scores run higher by the
    factor `misfit` where whole copies fit the classes badly.
    """
    if not parents.any():
        return []
    bins, dosage = clones.bins, clones.genomes.dosage
    # A clone's changes may be in other cells too, or only in a part of its own.
    present = {each for row in dosage for each in changes_of(bins, (row - 1) * bins.autosomal)}
    runs = {(run.start, run.stop) for run in [*scanned_runs(bins), *(each.run for each in present)]}
    changes = [Change(*run, step) for run in sorted(runs) for step in (-0.5, 0.5)]
    changes = [each for each in changes if each.place(bins) not in cleared]
    scores = dict(
        zip(changes, rough_scores(clones, changes, parents, threads).tolist(), strict=True)
    )
    for evidence in clones.data.evidence:
        others = evidence.proposals(clones.genomes).items()
        scores |= {each: score for each, score in others if each.place(bins) not in cleared}
    best: dict[tuple[str, str], Change] = {}
    for change in sorted(scores, key=lambda each: -scores[each]):
        if scores[change] >= MIN_ROUGH_SCORE:
            best.setdefault(change.place(bins), change)
    strong = sum(scores[each] >= STRONG_ROUGH_SCORE * misfit for each in best.values())
    return list(best.values())[: max(strong, SUSPECTS)]


def best_part(clones: Clones, change: Change) -> Change:
    """The most promising of a change and its halves and quarters."""
    if not change.step or change.start == clones.bins.y:
        return change
    ends = (
        np.round(change.start + len(change) * np.array(part)).astype(int)
        for part in HALVES_AND_QUARTERS
    )
    parts = [Change(int(start), int(stop), change.step) for start, stop in ends if stop > start]
    parts = [change, *(part for part in parts if clones.bins.gene_count(part.run) >= MIN_GENES)]
    scores = rough_scores(clones, parts, clones.classes.occupied)
    scores[1:] -= 2 * END_COST
    return parts[scores.argmax()]


def scanned_runs(bins: Bins) -> list[slice]:
    """The autosomes, their arms, the parts of long arms, and the common changes."""
    runs = [*bins.expressed_chromosomes, *bins.expressed_arms]
    runs += [bins.of(common_region(name)) for name in COMMON_CHANGES]
    for arm in bins.expressed_arms:
        runs += bins.parts(arm, min(bins.gene_count(arm) // MIN_PART_GENES, 3))
    return [
        slice(*ends)
        for ends in dict.fromkeys((run.start, run.stop) for run in runs)
        if ends[1] > ends[0]
        and bins.autosomal[slice(*ends)].all()
        and bins.gene_count(slice(*ends)) >= MIN_ARM_GENES
    ]


def rough_scores(
    clones: Clones,
    changes: Sequence[Change],
    parents: np.ndarray,
    threads: int = 1,
) -> np.ndarray:
    """(changes,) near the log Bayes factor of a further clone with each.

    The clone is scattered over one class of the mask, or over all but its T and NK cells, or has a
    share of its own in each cluster.
    """
    if not changes:
        return np.zeros(0)
    bins, classes, normal = clones.bins, clones.classes, clones.bins.normal
    ends, run_of = np.unique(
        [(each.start, each.stop) for each in changes], axis=0, return_inverse=True
    )
    runs, run_of = [slice(*pair) for pair in ends.tolist()], run_of.ravel()
    reference, in_parents = clones.whole.reference, classes.member[parents].sum(axis=0) + 1e-6
    now = np.exp(relative_log_ratios(clones.genomes, reference)) * normal.bin_totals
    ratios = np.array(
        [now[:, run].sum(axis=1) / normal.bin_totals[run].sum() for run in runs], np.float32
    )
    effect, covariance, precision = map(
        np.array, zip(*(region_effect(bins, run) for run in runs), strict=True)
    )
    effect = effect - reference.effect - _taken_up(clones, ratios)
    counts, limit = counts_of(bins, runs, reference), -np.log(OUTLIER_FLOOR, dtype=np.float32)
    log_ratio = bins.log_ratio(1 + np.array([[each.step] for each in changes])).astype(np.float32)
    # (shares, changes, 1). The mean is the carriers' and the others' together.
    level = np.log1p(SCANNED_SHARES[:, None, None] * np.expm1(log_ratio))

    def sums_of(cells: slice) -> tuple[np.ndarray, ...]:
        """For each cluster and class: the fit (shares, changes, groups), projection and design."""
        member, design = classes.member[:, cells], normal.design[:, cells]
        kinds = np.vstack([bins.cells.in_cluster[:, cells], 1 - bins.cells.lineages[T_NK, cells]])
        groups = np.vstack([kinds * in_parents[cells], member[parents]])
        observed, mean, size, _ = counts(cells)
        mean *= np.exp((effect.astype(np.float32) @ design).clip(-8, 8)) * (ratios @ member)
        size /= size + mean
        observed, mean = (observed * size)[run_of], (mean * size)[run_of]
        within = -level * (observed @ groups.T) - np.expm1(-level) * (mean @ groups.T)
        within[-1] = 0
        observed *= log_ratio
        for share, own, fit in zip(SCANNED_SHARES[:-1], level, within, strict=False):
            # Against the others' likelihood, carriers' is exp(odds).
            odds = mean * -(np.expm1(log_ratio) * np.exp(-own))
            odds += observed
            np.exp(odds.clip(-limit, limit, out=odds), out=odds)
            odds += (1 - share) / share
            fit += np.log(odds, out=odds) @ groups.T + np.log(share) * groups.sum(axis=1)
        return within.astype(float), groups @ normal.projection[cells], groups @ design.T

    parts = in_threads(
        sums_of, slices(len(in_parents), CACHED_ENTRIES // 4 // len(changes) + 1), threads
    )
    within, slopes, designs = reduce(lambda a, b: tuple(map(np.add, a, b)), parts)
    clusters = len(bins.cells.in_cluster)
    centres = designs[:clusters] / designs[:clusters, :1]
    shift, chance = effect @ centres.T, np.vecdot(centres @ covariance, centres)
    effect, precision = effect[run_of], precision[run_of]

    def prior_gain(moved: np.ndarray) -> np.ndarray:
        """From what carriers would explain of the effect, (..., changes, groups, terms)."""
        return np.vecdot(moved @ precision, effect[:, None] - moved / 2)

    scattered = within[..., clusters:] + prior_gain(level[..., None] * slopes[clusters:])
    alone = within[..., :clusters] + level * (shift[run_of] - level / 2) / chance[run_of]
    best, chosen = alone.argmax(axis=0)[None], alone.max(axis=0) > CLUSTER_COST
    fits, levels = (
        np.take_along_axis(each, best, 0)[0] * chosen
        for each in (within[..., :clusters] - CLUSTER_COST, level)
    )
    by_cluster = fits.sum(axis=1) + prior_gain((levels @ slopes[:clusters])[:, None])[:, 0]
    return np.maximum(scattered.max(axis=(0, 2)), by_cluster)


def _taken_up(clones: Clones, ratios: np.ndarray) -> np.ndarray:
    """(runs, terms): the `state_effect` of the classes' ratios (runs, classes)."""
    normal = clones.bins.normal
    distinct, which = np.unique(ratios.round(4), axis=0, return_inverse=True)
    effects = [
        state_effect(distinct[part] @ clones.classes.member, normal.design, normal.projection)
        for part in slices(len(distinct), CACHED_ENTRIES // len(normal.depth) + 1)
    ]
    return np.vstack(effects)[which.ravel()]
