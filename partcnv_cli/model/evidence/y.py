"""The counts of Y. They are held against men's cells: a regression would learn its loss."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from partcnv_cli.data.dosage import AMBIENT, expression_ratio
from partcnv_cli.data.sample import Sample
from partcnv_cli.model.evidence.evidence import Evidence, Pooled, Term
from partcnv_cli.model.genomes.bins import Bins
from partcnv_cli.model.genomes.changes import Change
from partcnv_cli.model.genomes.genomes import Genomes
from partcnv_cli.model.likelihood.cell_terms import taken
from partcnv_cli.model.likelihood.expression import (
    RESPONSE_SD,
    Likelihood,
    RegionCounts,
    Segment,
    scaled_segment,
)
from partcnv_cli.model.mixture.classes import Classes
from partcnv_cli.model.mixture.mixture import Mixture, Parameters, Scores
from partcnv_cli.model.normal.regression import weighted_terms
from partcnv_cli.model.sex import MAN, SexCheck

# SD of the log of Y's overall expression about a typical man's, and its variance along the state
# over a typical gene's.
Y_LEVEL_SD, STATE_VARIANCE = 0.4, 2.0
# Y's genes have no regression, so the state explains less of them than of like genes.
EXTRA_DISPERSION = 0.03
# The error of what is left of Y in a cell without it, as a share of what a cell with it shows.
AMBIENT_SD = 0.04
# The floor under Y's likelihood. A few genes drop out together more often than hundreds do.
Y_FLOOR = 3e-3
# A typical man's rates weigh as much as this many cells of the sample.
TYPICAL_CELLS = 5
# Each Y gene is compared with this many others of its level.
LIKE_GENES = 100
# In read counts, a gene is seen from this share of its mean level. Fewer reads are often strays.
SEEN_FROM = 0.02
# From this share of cells without Y, a fit that lacks the loss takes their level for a man's.
SHARED_LOSS = 0.5


@dataclass(frozen=True)
class YFit:
    """Y's level along the cell state, fitted with or without cells that have lost it."""

    mean: np.ndarray  # (cells,) of a cell with Y
    size: np.ndarray  # (cells,) of its count, which takes in the error of that mean
    ambient: float  # what a cell without Y shows, as a share of the mean
    parameters: Parameters
    log_prior: float
    objective: float


@dataclass(frozen=True)
class YCounts(Evidence):
    bins: Bins
    segment: Segment
    ambient: float  # beforehand
    tells: bool  # whether cells without Y would be a man's that have lost it

    @property
    def loss(self) -> Change:
        return Change(self.bins.y, self.bins.y + 1, -1.0)

    def of_cells(self, bins: Bins, rows: np.ndarray) -> "YCounts":
        segment = taken(self.segment, rows, "observed", "expected", "size", "unit")
        return replace(self, bins=bins, segment=segment)

    def log_likelihood(self, genomes: Genomes, member: np.ndarray) -> Term:
        return Term(self._of_dosage(genomes.dosage[:, self.bins.y]))

    def pooled(self, classes: Classes, blind: np.ndarray) -> Pooled:
        """Y has too few genes to pool, so the cells judge it."""
        y, now = self.bins.y, self.log_likelihood(classes.genomes, blind).values

        @cache
        def gain(content: bytes) -> float:
            ratios = np.exp(self._of_dosage(np.frombuffer(content)) - now)
            return float(np.log((classes.member * ratios).sum(axis=0)).sum(dtype=float))

        return Pooled(lambda genomes: gain(genomes.dosage[:, y].tobytes()))

    @property
    def usual_changes(self) -> list[Change]:
        return [self.loss] * self.tells

    def shared_changes(self) -> list[Change]:
        """Y's level is one for all classes, so a loss in most cells cannot come class by class."""
        if not self.tells:
            return []
        with_y, without = self._of_dosage(np.array([1.0, 0.0]))
        return [self.loss] * bool((without > with_y).mean() > SHARED_LOSS)

    def proposals(self, genomes: Genomes) -> dict[Change, float]:
        return dict.fromkeys(self.usual_changes, self.lost.objective - self.kept.objective)

    def counts(
        self, changes: Sequence[Change], share: float | None, fitted: Classes | None = None
    ) -> list[RegionCounts]:
        if not (step := sum(each.step for each in changes if each.start == self.bins.y)):
            return []
        log_ratio = np.log(self.ambient) if step <= -1 else self.bins.log_ratio(1 + step)
        fit, mean = self.kept, self.kept.mean
        if fitted and (lost := fitted.genomes.dosage[:, self.bins.y] == 0).any():
            fit = self.lost
            mean = fit.mean * (np.where(lost, fit.ambient, 1).astype(np.float32) @ fitted.member)
        return [self.segment.unchanged(mean, float(log_ratio), fit.parameters.effects[0])]

    def level(self, genomes: Genomes) -> np.ndarray:
        """(cells,) what each would show of Y if it had one."""
        return (self.kept if genomes.dosage[:, self.bins.y].all() else self.lost).mean

    def _of_dosage(self, dosage: np.ndarray) -> np.ndarray:
        """(classes, cells) for Y's dosage (classes,), against a sample with Y in all cells."""
        if (dosage == 1).all():
            return np.zeros((len(dosage), 1), dtype=np.float32)
        fit = self.kept if dosage.all() else self.lost
        ratios = np.where(dosage > 0, expression_ratio(dosage), fit.ambient).astype(np.float32)
        own = self._log_likelihood(ratios[:, None] * fit.mean, fit.size)
        own -= self._log_likelihood(self.kept.mean, self.kept.size)
        return own + (fit.log_prior - self.kept.log_prior) / len(fit.mean)

    def _log_likelihood(self, mean: np.ndarray, size: np.ndarray) -> np.ndarray:
        return np.log(Likelihood(self.segment.observed, size, Y_FLOOR).at(mean))

    @cached_property
    def kept(self) -> YFit:
        return self._fit([0.0])

    @cached_property
    def lost(self) -> YFit:
        return self._fit([0.0, np.log(self.ambient)])

    def _fit(self, log_ratios: list[float]) -> YFit:
        mixture = Mixture(self.bins.cells, [self.segment], np.array(log_ratios)[:, None])
        slopes = np.zeros((len(log_ratios) - 1, len(self.bins.cells.features)))
        ascent = mixture.start(slopes, None).advance(30, 0.05)
        at = mixture.unpack(ascent.point)
        mean = self.segment.mean(at.effects[0], self.bins.cells.design)
        ambient = float(np.exp(mixture.fitted_log_ratios(at)[-1, 0]))
        design = self.bins.cells.design

        def curvature(found: Scores) -> np.ndarray:
            return (design[:, found.cells] * found.information[-1]) @ design[:, found.cells].T

        covariance = np.linalg.inv(sum(mixture.in_blocks(at, curvature)) + self.segment.precision)
        spread = np.einsum("tc,tc->c", design, covariance.astype(np.float32) @ design)
        size = 1 / (1 / self.segment.size + spread)
        return YFit(
            mean,
            size.astype(np.float32),
            ambient,
            at,
            mixture.segment_log_prior(at),
            ascent.objective,
        )


def y_counts(sample: Sample, bins: Bins, sex: SexCheck) -> YCounts:
    normal, counts, men = bins.normal, sex.markers.y_counts, sex.kinds[MAN]
    typical = sex.markers.y_rates * sample.totals.sum() / normal.depth.sum()
    rates = (counts @ men + TYPICAL_CELLS * typical) / (normal.depth @ men + TYPICAL_CELLS)
    rates *= typical.sum() / (rates.sum() + 1e-9)
    regression = normal.regression
    gaps = np.abs(np.log(regression.mean_count + 1e-9) - np.log(rates)[:, None])
    alike = np.argsort(gaps, axis=1, kind="stable")[:, :LIKE_GENES]
    mean = np.outer(rates, normal.depth).astype(np.float32)
    if sample.reads:
        # Reads come in bursts, so all that counts is how many genes are seen, beside like genes.
        columns = normal.genes.genes.column[alike]
        seen = [
            (SEEN_FROM * row < sample.by_gene(own)).mean(axis=0)
            for own, row in zip(columns, mean, strict=True)
        ]
        observed = (counts > SEEN_FROM * mean).sum(axis=0, dtype=np.float32)
        expected, excess = np.array(seen, dtype=np.float32).sum(axis=0), np.ones_like(observed)
        poisson_share, ambient, response_sd = 1.0, AMBIENT, RESPONSE_SD
    else:
        dispersion = np.median(regression.dispersion[alike], axis=1) + EXTRA_DISPERSION
        terms = weighted_terms(counts, mean, dispersion)
        (observed, expected), excess = terms[:2].sum(axis=1), normal.noise.excess
        poisson_share = np.vecdot(terms[1], terms[2]).sum() / (expected.sum() + 1e-9)
        # Ambient RNA has as much Y as the cells have on average. Too low a guess would hide a loss.
        ambient = max(normal.ambient_bound * min(counts.sum() / (mean.sum() + 1e-9), 1), AMBIENT)
        response_sd = float(np.log1p(AMBIENT_SD / ambient) / -np.log(ambient))
    variances = np.array([Y_LEVEL_SD**2, *STATE_VARIANCE * normal.departures.spread[1:]])
    segment = Segment(
        slice(0, 0),
        *scaled_segment(observed, expected + 1e-4, poisson_share, excess),
        effect=np.zeros(len(normal.design)),
        covariance=np.diag(variances),
        precision=np.diag(1 / variances),
        floor=Y_FLOOR,
        response_sd=response_sd,
    )
    return YCounts(bins, segment, ambient, sex.y_tells)
