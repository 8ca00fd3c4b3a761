"""What a region's counts could show: per-cell accuracy, and the smallest and largest clone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from partcnv_cli.data.sample import HELD_CELLS
from partcnv_cli.model.genomes.changes import Change, steps_of
from partcnv_cli.model.genomes.genomes import sole_clone
from partcnv_cli.model.likelihood.expression import Likelihood, RegionCounts
from partcnv_cli.model.likelihood.segments import segments_of
from partcnv_cli.model.mixture.tree_fit import Clones, Optimum, Window

FRACTIONS = np.geomspace(0.0001, 0.99, 78)
# Cells are represented by this many, spread over their range of information, with so many counts.
STRATA, GRID = 8, 48
# A clone counts as detectable when it would be found 8 times in 10.
POWER_Z = 0.84
# So it must be where expression follows the change by only this share of the usual.
LIMIT_RESPONSE = 0.9
# What the mixture charges for the slopes of a clone that is scattered over the cell types.
OCCAM_COST = 5.0
# The model overstates its evidence, so the bound on a missed clone divides it by this.
BOUND_TEMPERING = 2.0


@dataclass(frozen=True)
class Outlook:
    """The distribution of a cell's count in a region, with and without the change."""

    cells: int
    level_variance: float  # of the region's log level in normal cells
    log_ratio: float
    floor: float
    counts: np.ndarray  # (strata, grid)
    mean: np.ndarray  # (strata, 1)
    size: np.ndarray  # (strata, 1)

    def accuracy(self, fraction: float) -> tuple[float, float]:
        """The share of carriers, and of other cells, that fall on their own side of 0.5."""
        normal, carrier = self._chances()
        odds = np.log((fraction * carrier + 1e-30) / ((1 - fraction) * normal + 1e-30))
        # A point of the grid may stand for several counts, of which only some are called.
        stride = self.counts[:, 1:2] - self.counts[:, :1]
        width = np.abs(np.gradient(odds, axis=1)) * (1 - 1 / stride) + 1e-9
        called = (0.5 + odds / width).clip(0, 1)
        return float((carrier * called).sum()), float((normal * (1 - called)).sum())

    def smallest_clone(self, threshold: float) -> float | None:
        """The least share of the cells from which a scattered clone would reach the threshold."""
        return replace(self, log_ratio=LIMIT_RESPONSE * self.log_ratio)._reaching(threshold)

    def _reaching(self, threshold: float) -> float | None:
        normal, carrier = (chance.ravel() for chance in self._chances())
        share = FRACTIONS[:, None]
        chance = share * carrier + (1 - share) * normal
        mixture = np.log(share * self._value(self.log_ratio) + (1 - share) * self._value(0))
        # Without a clone, the region's level would move to take up what it can.
        levels = self.log_ratio * np.linspace(0, 1, len(FRACTIONS)) ** 2
        nulls = np.log(self._value(levels[:, None, None])).reshape(len(levels), -1)
        fits = self.cells * chance @ nulls.T - levels**2 / (2 * self.level_variance)
        evidence = self.cells * (chance * mixture).sum(axis=1) - fits.max(axis=1)
        each = mixture - nulls[fits.argmax(axis=1)]
        spread = (chance * each**2).sum(axis=1) - (chance * each).sum(axis=1) ** 2
        likely = evidence - POWER_Z * np.sqrt(self.cells * np.maximum(spread, 0))
        found = likely >= threshold + OCCAM_COST
        return float(FRACTIONS[found.argmax()]) if found.any() else None

    def _value(self, level: float | np.ndarray) -> np.ndarray:
        likelihood = Likelihood(self.counts, self.size, self.floor)
        return likelihood.at(self.mean * np.exp(level)).ravel()

    def _chances(self) -> tuple[np.ndarray, np.ndarray]:
        # Stirling's formula gives the height of the peak that the likelihood is a share of.
        peak = (self.counts + self.counts**2 / self.size + 1 / (2 * np.pi)) ** -0.5
        shapes = (self._value(level).reshape(peak.shape) for level in (0, self.log_ratio))
        heights = (np.maximum(shape - np.float32(self.floor), 0) * peak for shape in shapes)
        normal, carrier = (h / (h.sum(axis=1, keepdims=True) + 1e-30) / len(h) for h in heights)
        return normal, carrier


@dataclass(frozen=True)
class Unchanged:
    """A test's segments as they are without its changes. Arrays are (segments, ...)."""

    observed: np.ndarray
    mean: np.ndarray
    size: np.ndarray
    log_ratio: np.ndarray  # that the changes would give
    effect: np.ndarray
    precision: np.ndarray  # of the effect's prior
    floor: np.ndarray

    def outlook(self) -> Outlook:
        """Several segments count as one that has the information of them all."""
        mean, size = self.mean[0].astype(float), self.size[0].astype(float)
        log_ratio = float(self.log_ratio[np.abs(self.log_ratio).argmax()])
        divergence = 1 + np.exp(self.log_ratio) * (self.log_ratio - 1)
        weights = divergence / divergence[np.abs(self.log_ratio).argmax()]
        if len(weights) > 1:
            mean = weights @ (self.mean * self.size / (self.mean + self.size))
            size = np.full(len(mean), 1e6)
        some = np.arange(0, len(mean), len(mean) // HELD_CELLS + 1)
        order = some[np.argsort((mean * size / (mean + size))[some])]
        cells, chosen = (
            len(mean),
            order[((np.arange(STRATA) + 0.5) * len(order) / STRATA).astype(int)],
        )
        mean, size = mean[chosen, None], size[chosen, None]
        low, high = (mean * np.exp(bound(log_ratio, 0)) for bound in (min, max))
        first = np.floor(np.maximum(low - 5 * np.sqrt(low + low**2 / size), 0))
        stride = np.ceil((high + 5 * np.sqrt(high + high**2 / size) + 1 - first) / GRID)
        variance = 1 / float(weights @ (1 / np.linalg.inv(self.precision)[:, 0, 0]))
        floor = float(self.floor.max()) ** min(float(weights.sum()), 4)
        return Outlook(
            cells, variance, log_ratio, floor, first + stride * np.arange(GRID), mean, size
        )

    def largest_missed_clone(self) -> float:
        """The 97.5% bound on a scattered clone's share."""
        shares = FRACTIONS[FRACTIONS * self.mean.shape[1] >= 0.2][::-2][::-1]
        fit = np.zeros(len(shares))
        for number, share in enumerate(shares):
            moved, others, carriers = self._given(share)
            effect = self.effect + moved[:, None] * np.eye(self.effect.shape[1])[0]
            fit[number] = _log_sum(others, carriers).sum(dtype=float)
            fit[number] -= np.einsum("si,sij,sj", effect, self.precision, effect) / 2
        mass = np.cumsum(np.exp((fit - fit.max()) / BOUND_TEMPERING) * np.diff(shares, prepend=0))
        return float(shares[np.searchsorted(mass, 0.975 * mass[-1])])

    def gains(self, shares: Sequence[float], groups: np.ndarray) -> np.ndarray:
        """(shares, groups): near what carriers in that share of a group of cells add to the fit."""
        likelihood = Likelihood(self.observed, self.size, self.floor[:, None])
        without = np.log(likelihood.at(self.mean)).sum(axis=0)
        sizes, gains = groups.mean(axis=1), []
        for share in shares:
            moved, others, carriers = self._given(share)
            effect = (
                self.effect + np.outer(sizes, moved)[..., None] * np.eye(self.effect.shape[1])[0]
            )
            prior = np.einsum("gsi,sij,gsj->g", effect, self.precision, effect) / 2
            gains.append(groups @ (_log_sum(others, carriers) - without) - prior)
        return np.array(gains)

    def probability(self, share: float) -> np.ndarray:
        """(cells,) of being a carrier, were this share of the cells carriers."""
        _, others, carriers = self._given(share)
        return np.exp(carriers - _log_sum(others, carriers))

    def _given(self, share: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """How each segment's level moves; and each cell's log weight as normal, and as carrier."""
        # The level is fixed by the cells when they are many, and by the profiles when they are few.
        information = (self.mean * self.size / (self.mean + self.size)).sum(axis=1)
        moved = -np.log1p(share * np.expm1(self.log_ratio))
        moved *= information / (information + self.precision[:, 0, 0])
        likelihood = Likelihood(self.observed, self.size, self.floor[:, None])
        others, carriers = (
            np.log(likelihood.at(self.mean * np.exp(level, dtype=np.float32)[:, None])).sum(axis=0)
            for level in (moved, moved + self.log_ratio)
        )
        return moved, others + np.float32(np.log1p(-share)), carriers + np.float32(np.log(share))


def _log_sum(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """As `np.logaddexp`, which is not vectorised and takes ten times as long."""
    return np.maximum(first, second) + np.log(1 + np.exp(np.maximum(-np.abs(first - second), -25)))


def unchanged(window: Window, null: Optimum, changes: Sequence[Change]) -> Unchanged:
    """For changes that the window's fit `null` lacks."""
    bins, at, rows = window.data.bins, null.parameters, []
    fitted, steps = np.exp(null.mixture.fitted_log_ratios(at)), steps_of(changes, len(bins))
    changed = window.log_ratios(sole_clone(bins, changes))[0]
    for number, segment in enumerate(window.segments):
        if steps[segment.bins.start]:
            known = fitted[:, number].astype(np.float32) @ null.classes.member
            mean = segment.mean(at.effects[number], bins.normal.design) * known
            rows.append(segment.unchanged(mean, changed[number], at.effects[number]))
    others = (each.counts(changes, None, null.classes) for each in window.data.evidence)
    return stacked([*rows, *chain(*others)])


def as_normal(clones: Clones, changes: Sequence[Change], share: float | None = None) -> Unchanged:
    """With no fit, for the outlook alone: what normal cells would show in the changes' runs.

    The `share` of the cells that would carry them decides how many SNPs are phased.
    """
    bins = clones.bins
    expressed = [each for each in changes if each.step and each.start < bins.y]
    segments = segments_of(bins, [each.run for each in expressed], clones.whole.reference)
    rows = [
        each.unchanged(each.expected, float(bins.log_ratio(max(1 + own.step, 0))), 0 * each.effect)
        for own, each in zip(expressed, segments, strict=True)
    ]
    return stacked([*rows, *chain(*(each.counts(changes, share) for each in clones.data.evidence))])


def stacked(rows: Sequence[RegionCounts]) -> Unchanged:
    return Unchanged(*map(np.array, zip(*rows, strict=True)))
