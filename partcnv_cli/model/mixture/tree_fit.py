"""The mixture of a sample's clones, fitted to all cells, and refits of a part of the genome."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from partcnv_cli.model.em import Ascent
from partcnv_cli.model.evidence.data import Data
from partcnv_cli.model.evidence.evidence import Term, unblinded
from partcnv_cli.model.genomes.bins import Bins, runs_of
from partcnv_cli.model.genomes.genomes import Genomes, flat_genomes
from partcnv_cli.model.likelihood.expression import Segment
from partcnv_cli.model.likelihood.segments import (
    Reference,
    reference_of,
    relative_log_ratios,
    segments_of,
)
from partcnv_cli.model.lineages import T_NK
from partcnv_cli.model.mixture.classes import Classes
from partcnv_cli.model.mixture.laplace import occam_factor
from partcnv_cli.model.mixture.mixture import Mixture, Parameters, Posterior, Pseudocounts

ROUNDS = 30
# EM stops when a round gains less than this: in a test, and in the fit that calls the cells.
TOLERANCE, FINE_TOLERANCE = 0.3, 0.01
LEAD_TOLERANCE = 0.02
# A change in the reference moves every other segment. In this share of it, that is ignored.
SLIGHT_SHARE = 0.12
# T and NK cells are outside most clones. That weighs as much as seeing this many normal ones.
NORMAL_T_CELLS = 6.0
# What the cells teach, as of the SNPs' phase, is learnt again up to this many times, until their
# probabilities move by this mean.
LEARNINGS, SETTLED = 4, 0.01


@dataclass(frozen=True)
class Optimum:
    classes: Classes  # with the slopes and members at the optimum
    mixture: Mixture
    parameters: Parameters
    posterior: Posterior
    objective: float
    blind: np.ndarray  # (FOLDS, classes, cells) probabilities, were that fold unseen

    @cached_property
    def log_marginal(self) -> float:
        """The log posterior, less the price of the free slopes. Pseudocounts are no evidence."""
        pseudocounts = sum(
            each.log_density(self.posterior.prior @ each.weights)
            for each in self.mixture.pseudocounts
        )
        return (
            self.objective
            - pseudocounts
            - occam_factor(self.mixture, self.parameters, self.posterior)
        )

    def with_pseudocounts(self, further: Pseudocounts) -> "Optimum":
        mixture = self.mixture.with_terms(
            self.mixture.elsewhere, [*self.mixture.pseudocounts, further]
        )
        run = Run(self.classes, mixture, mixture.resume(self.parameters))
        return replace(run.finish(FINE_TOLERANCE), blind=self.blind)


@dataclass(frozen=True)
class Run:
    """EM on its way to an optimum."""

    classes: Classes
    mixture: Mixture
    ascent: Ascent
    # From each fold's probabilities to the term that the mixture has beside its segments; and that
    # term now. None where nothing is learnt from the cells.
    learning: tuple[Callable[[np.ndarray], Term], Term] | None = None

    def advanced(self) -> float:
        """After a round of EM, how well it predicts the cells: what starts are compared by."""
        price = self.learning[1].price if self.learning else 0
        return self.ascent.advance(1, TOLERANCE).objective - price

    def finish_against(self, other: Optimum) -> Optimum:
        """A large lead of either fit need not be known to its last digit."""
        lead = self.ascent.advance(1, TOLERANCE).objective - other.objective
        return self.finish(max(TOLERANCE, LEAD_TOLERANCE * abs(lead)))

    def finish(self, tolerance: float = TOLERANCE) -> Optimum:
        """The cells, and what is learnt from them, are fitted in turn."""
        optimum = self._converged(tolerance)
        for _ in range(LEARNINGS if self.learning else 0):
            assert self.learning
            learn, before = self.learning[0], optimum
            term = learn(optimum.blind)
            mixture = self.mixture.with_terms(term.values, self.mixture.pseudocounts)
            run = Run(self.classes, mixture, mixture.resume(optimum.parameters), (learn, term))
            optimum = run._converged(tolerance)
            if np.abs(optimum.classes.member - before.classes.member).mean() < SETTLED:
                break
        return optimum

    def _converged(self, tolerance: float) -> Optimum:
        # Each block of cells may gain as much in each segment, so long as a test could not notice.
        mixture = self.mixture
        parts = len(mixture.cells.blocks) * len(mixture.segments)
        self.ascent.advance(ROUNDS, max(tolerance, min(tolerance * parts, TOLERANCE)))
        parameters = mixture.unpack(self.ascent.point)
        posterior = mixture.posterior(parameters)
        slopes = np.vstack([np.zeros(parameters.slopes.shape[1]), parameters.slopes])
        classes = replace(self.classes, slopes=slopes, member=posterior.classes)
        blind = unblinded(posterior.classes)
        if self.learning:
            expression = mixture.class_log_likelihood(
                parameters, np.ones(len(mixture.segments), bool)
            )
            blind = self.learning[1].blind_members(np.log(posterior.prior) + expression)
        return Optimum(classes, mixture, parameters, posterior, self.ascent.objective, blind)


@dataclass(frozen=True)
class Window:
    """The segments that are fitted again, while the likelihood of the others is kept."""

    data: Data
    reference: Reference
    segments: list[Segment]
    elsewhere: np.ndarray | None  # (classes of the last full fit, cells)

    def log_ratios(self, genomes: Genomes) -> np.ndarray:
        """(classes, segments) against the reference."""
        firsts = [each.bins.start for each in self.segments]
        return relative_log_ratios(genomes, self.reference)[:, firsts]

    def run(self, classes: Classes, *, level: bool = False) -> Run:
        """With `level`, EM starts from no region effect, so that shifts pass for dosage."""
        bins, genomes = self.data.bins, classes.genomes

        def learn(member: np.ndarray) -> Term:
            term = self.data.log_likelihood(genomes, member)
            return term if self.elsewhere is None else term + Term(self.elsewhere[classes.origin])

        term = learn(unblinded(classes.member))
        # Ambient RNA draws each class towards the whole sample.
        ratios, ambient = np.exp(self.log_ratios(genomes)), bins.normal.ambient
        mixed = (1 - ambient) * ratios + ambient * classes.member.mean(axis=1) @ ratios
        t_cells, pseudocounts = bins.cells.lineages[T_NK] ** 2, []
        if t_cells.max() > 0.5 and genomes.flat.any():
            counts = np.array([NORMAL_T_CELLS])
            pseudocounts = [Pseudocounts(counts, genomes.flat[None], t_cells / t_cells.sum())]
        mixture = Mixture(
            bins.cells,
            self.segments,
            np.log(mixed).round(6),
            changed=~genomes.flat,
            elsewhere=term.values,
            pseudocounts=pseudocounts,
        )
        start = mixture.start(classes.log_odds_slopes, None if level else classes.member)
        return Run(classes, mixture, start, None if term.blind is None else (learn, term))


@dataclass(frozen=True)
class Clones:
    """A full fit: every segment that any class has changed."""

    whole: Window
    optimum: Optimum

    @property
    def bins(self) -> Bins:
        return self.data.bins

    @property
    def data(self) -> Data:
        return self.whole.data

    @property
    def genomes(self) -> Genomes:
        return self.classes.genomes

    @property
    def classes(self) -> Classes:
        return self.optimum.classes

    def window(self, steps: np.ndarray) -> Window:
        """For fits in which some classes differ from these by `steps` (bins,)."""
        bins, dosage, segments = self.bins, self.genomes.dosage, self.whole.segments
        profiles = np.vstack([dosage, 1 + steps])
        reference = reference_of(bins, profiles)
        same = (reference.bins == self.whole.reference.bins).all()
        slight = same and reference.weight @ (steps[: bins.y] != 0) < SLIGHT_SHARE
        if (profiles[:, : bins.y][:, reference.bins] != 1).any() and not slight:
            return _whole_window(self.data, profiles, reference)
        touched = np.array([steps[each.bins].any() for each in segments], dtype=bool)
        live = (steps != 0) & (np.arange(len(bins)) < bins.y)
        for each, again in zip(segments, touched, strict=True):
            live[each.bins] |= again
        runs = (run for run in runs_of(bins.chromosome, profiles) if live[run.start])
        elsewhere = None
        if not touched.all():
            elsewhere = self.optimum.mixture.class_log_likelihood(self.optimum.parameters, ~touched)
        return Window(self.data, reference, segments_of(bins, list(runs), reference), elsewhere)


def fit_clones(data: Data, classes: Classes, tolerance: float = FINE_TOLERANCE) -> Clones:
    """A flat class that has to be added may turn out to hold many cells, so it gets two starts."""
    rooted = (merged := classes.merged()).rooted()
    genomes = replace(rooted.genomes, bins=data.bins)
    classes = replace(rooted, genomes=genomes, origin=np.arange(len(rooted)))
    whole = _whole_window(data, genomes.dosage, reference_of(data.bins, genomes.dosage))
    runs = [whole.run(classes, level=level) for level in {False, len(rooted) > len(merged)}]
    return Clones(whole, most_promising(runs).finish(tolerance))


def most_promising(runs: Sequence[Run]) -> Run:
    """After a round of EM for all, and another for the best three."""
    ranked = list(runs)
    for kept in (3, 1):
        ranked.sort(key=lambda run: -run.advanced())
        del ranked[kept:]
    return ranked[0]


def _whole_window(data: Data, profiles: np.ndarray, reference: Reference) -> Window:
    """With every segment where the profiles (profiles, bins) differ from the reference."""
    bins = data.bins
    genomes = flat_genomes(bins).taken(np.zeros(len(profiles), dtype=int)).with_dosage(profiles)
    differs = (relative_log_ratios(genomes, reference) != 0).any(axis=0)
    live = np.pad(differs, (0, len(bins) - bins.y)) & (bins.autosomal | (profiles != 1).any(axis=0))
    runs = (run for run in runs_of(bins.chromosome, bins.autosomal, profiles) if live[run.start])
    return Window(data, reference, segments_of(bins, list(runs), reference), None)
