"""The mixture of a sample's clones, fitted to all cells, and refits of a part of the genome."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from partcnv_cli.model.em import Ascent
from partcnv_cli.model.likelihood.bins import Bins, runs_of
from partcnv_cli.model.likelihood.expression import Segment
from partcnv_cli.model.likelihood.segments import (
    Reference,
    reference_of,
    relative_log_ratios,
    segments_of,
)
from partcnv_cli.model.lineages import T_NK
from partcnv_cli.model.mixture.genotypes import Genotypes
from partcnv_cli.model.mixture.imbalance import Imbalance, imbalance_of, unblinded
from partcnv_cli.model.mixture.laplace import occam_factor
from partcnv_cli.model.mixture.mixture import Mixture, Parameters, Posterior, Pseudocounts

ROUNDS = 30
# EM stops when a round gains less than this: in a test, and in the fit that calls the cells.
TOLERANCE, FINE_TOLERANCE = 0.3, 0.01
LEAD_TOLERANCE = 0.01
# T and NK cells are outside most clones. That weighs as much as seeing this many normal ones.
NORMAL_T_CELLS = 6.0
# The SNPs are learnt again up to this many times, until the cells' probabilities move by this mean.
PHASINGS, SETTLED = 4, 0.01


@dataclass(frozen=True)
class Optimum:
    genotypes: Genotypes  # with the slopes and members at the optimum
    mixture: Mixture
    parameters: Parameters
    posterior: Posterior
    objective: float
    blind: np.ndarray  # (folds of SNPs, classes, cells) probabilities, were that fold unseen

    @cached_property
    def log_marginal(self) -> float:
        """The log posterior, less the price of the free slopes. Pseudocounts are no evidence."""
        pseudocounts = sum(each.log_density(self.posterior) for each in self.mixture.pseudocounts)
        return (
            self.objective
            - pseudocounts
            - occam_factor(self.mixture, self.parameters, self.posterior)
        )

    def with_metaphases(self, metaphases: np.ndarray) -> "Optimum":
        """`metaphases` (classes,) are Dirichlet counts on the classes' shares of all cells."""
        own, cells = self.mixture, self.genotypes.member.shape[1]
        pseudocounts = [
            *own.pseudocounts,
            Pseudocounts(metaphases, np.full(cells, 1 / cells, np.float32)),
        ]
        mixture = Mixture(
            own.cells,
            own.segments,
            own.log_ratios,
            elsewhere=own.elsewhere,
            pseudocounts=pseudocounts,
        )
        run = Run(self.genotypes, mixture, mixture.resume(self.parameters))
        return replace(run.finish(FINE_TOLERANCE), blind=self.blind)


@dataclass(frozen=True)
class Run:
    """EM on its way to an optimum."""

    genotypes: Genotypes
    mixture: Mixture
    ascent: Ascent
    imbalance: Imbalance | None = None

    def advanced(self) -> float:
        """After a round of EM, how well it predicts the cells: what starts are compared by."""
        price = self.imbalance.messages.price if self.imbalance else 0
        return self.ascent.advance(1, TOLERANCE).objective - price

    def finish_against(self, null: Optimum) -> Optimum:
        """A large lead over the null need not be known to its last digit."""
        lead = self.ascent.advance(1, TOLERANCE).objective - null.objective
        return self.finish(max(TOLERANCE, LEAD_TOLERANCE * lead))

    def finish(self, tolerance: float = TOLERANCE) -> Optimum:
        """With alleles, the cells and the SNPs are fitted in turn."""
        optimum = self._converged(tolerance)
        for _ in range(PHASINGS if (imbalance := self.imbalance) else 0):
            assert imbalance
            imbalance = imbalance.again(optimum.blind)
            mixture = self.mixture.with_elsewhere(imbalance.elsewhere)
            run, before = (
                Run(self.genotypes, mixture, mixture.resume(optimum.parameters), imbalance),
                optimum,
            )
            optimum = run._converged(tolerance)
            if np.abs(optimum.genotypes.member - before.genotypes.member).mean() < SETTLED:
                break
        return optimum

    def _converged(self, tolerance: float) -> Optimum:
        # Each block of cells may gain as much, so long as a test could not notice.
        self.ascent.advance(
            ROUNDS, max(tolerance, min(tolerance * len(self.mixture.cells.blocks), TOLERANCE))
        )
        mixture = self.mixture
        parameters = mixture.unpack(self.ascent.point)
        posterior = mixture.posterior(parameters)
        slopes = np.vstack([np.zeros(parameters.slopes.shape[1]), parameters.slopes])
        genotypes = replace(self.genotypes, slopes=slopes, member=posterior.classes)
        blind = unblinded(posterior.classes)
        if self.imbalance:
            expression = mixture.class_log_likelihood(
                parameters, np.ones(len(mixture.segments), bool)
            )
            blind = self.imbalance.blind(np.log(posterior.prior) + expression)
        return Optimum(genotypes, mixture, parameters, posterior, self.ascent.objective, blind)


@dataclass(frozen=True)
class Window:
    """The segments that are fitted again, while the likelihood of the others is kept."""

    bins: Bins
    reference: Reference
    segments: list[Segment]
    elsewhere: np.ndarray | None  # (classes of the last full fit, cells)

    def log_ratios(self, dosage: np.ndarray) -> np.ndarray:
        """(classes, segments) against the reference."""
        firsts = [each.bins.start for each in self.segments]
        return relative_log_ratios(self.bins, dosage, self.reference)[:, firsts]

    def run(self, genotypes: Genotypes, *, level: bool = False) -> Run:
        """With `level`, EM starts from no region effect, so that shifts pass for dosage."""
        elsewhere = self.bins.y_log_likelihood(genotypes.dosage)
        if self.elsewhere is not None:
            elsewhere = elsewhere + self.elsewhere[genotypes.origin]
        imbalance = imbalance_of(self.bins, genotypes, elsewhere)
        # Ambient RNA draws each class towards the whole sample.
        ratios, ambient = np.exp(self.log_ratios(genotypes.dosage)), self.bins.normal.ambient
        mixed = (1 - ambient) * ratios + ambient * genotypes.member.mean(axis=1) @ ratios
        log_ratios = np.log(mixed).round(6)
        t_cells, pseudocounts = self.bins.cells.lineages[T_NK] ** 2, []
        if t_cells.max() > 0.5:
            flat = (genotypes.dosage == 1).all(axis=1)
            pseudocounts = [Pseudocounts(NORMAL_T_CELLS * flat, t_cells / t_cells.sum())]
        mixture = Mixture(
            self.bins.cells,
            self.segments,
            log_ratios,
            elsewhere=imbalance.elsewhere if imbalance else elsewhere,
            pseudocounts=pseudocounts,
        )
        start = mixture.start(genotypes.log_odds_slopes, None if level else genotypes.member)
        return Run(genotypes, mixture, start, imbalance)


@dataclass(frozen=True)
class Clones:
    """A full fit: every segment that any class has changed."""

    whole: Window
    optimum: Optimum

    @property
    def bins(self) -> Bins:
        return self.whole.bins

    @property
    def genotypes(self) -> Genotypes:
        return self.optimum.genotypes

    def window(self, steps: np.ndarray) -> Window:
        """For fits in which some classes differ from these by `steps` (bins,)."""
        bins, dosage, segments = self.bins, self.genotypes.dosage, self.whole.segments
        profiles = np.vstack([dosage, 1 + steps])
        reference = reference_of(bins, profiles)
        if (profiles[:, : bins.y][:, reference.bins] != 1).any():
            return _whole_window(bins, profiles, reference)
        touched = np.array([steps[each.bins].any() for each in segments], dtype=bool)
        live = (steps != 0) & (np.arange(len(bins)) < bins.y)
        for each, again in zip(segments, touched, strict=True):
            live[each.bins] |= again
        runs = (run for run in runs_of(bins.chromosome, profiles) if live[run.start])
        elsewhere = None
        if not touched.all():
            elsewhere = self.optimum.mixture.class_log_likelihood(self.optimum.parameters, ~touched)
        return Window(bins, reference, segments_of(bins, list(runs), reference), elsewhere)


def fit_clones(bins: Bins, genotypes: Genotypes, tolerance: float = FINE_TOLERANCE) -> Clones:
    """A flat class that has to be added may turn out to hold many cells, so it gets two starts."""
    added = not (genotypes.dosage == 1).all(axis=1).any()
    genotypes = genotypes.merged().flat_first()
    genotypes = replace(genotypes, origin=np.arange(len(genotypes)))
    whole = _whole_window(bins, genotypes.dosage, reference_of(bins, genotypes.dosage))
    runs = [whole.run(genotypes, level=level) for level in {False, added}]
    return Clones(whole, most_promising(runs).finish(tolerance))


def most_promising(runs: Sequence[Run]) -> Run:
    """After a round of EM for all, and another for the best three."""
    ranked = list(runs)
    for kept in (3, 1):
        ranked.sort(key=lambda run: -run.advanced())
        del ranked[kept:]
    return ranked[0]


def _whole_window(bins: Bins, profiles: np.ndarray, reference: Reference) -> Window:
    """With every segment where the profiles (profiles, bins) differ from the reference."""
    differs = (relative_log_ratios(bins, profiles, reference) != 0).any(axis=0)
    live = np.pad(differs, (0, len(bins) - bins.y)) & (bins.autosomal | (profiles != 1).any(axis=0))
    runs = (run for run in runs_of(bins.chromosome, bins.autosomal, profiles) if live[run.start])
    return Window(bins, reference, segments_of(bins, list(runs), reference), None)
