"""A mixture of classes of cells, each with its own dosage in each segment.

For cell c in class k, a segment's count has the mean `expected · exp(δ · x_c + ρ · r_k)`: δ is the
region effect, r_k the class's expected log ratio, and ρ the response at that level. The log odds of
a class against class 0 are its slopes times the cell's features.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from partcnv_cli.data.blocks import Done
from partcnv_cli.data.sample import HELD_CELLS
from partcnv_cli.model.em import Ascent
from partcnv_cli.model.likelihood.cell_terms import Cells, by_rows
from partcnv_cli.model.likelihood.expression import Likelihood, Segment, state_effect

# Plain EM crawls when single cells say little. The slopes' step takes this share of EM's
# curvature, and the rest from the observed scores.
CAUTION = 0.3
# Smaller shares, once squared, leave float32's normal range and slow every product.
LOG_RANGE = 25


@dataclass(frozen=True)
class Parameters:
    effects: np.ndarray  # (segments, terms)
    response: np.ndarray  # (segments, the most log ratios other than 0 that one has)
    slopes: np.ndarray  # (classes - 1, features)

    @property
    def packed(self) -> np.ndarray:
        return np.concatenate([self.effects.ravel(), self.response.ravel(), self.slopes.ravel()])


@dataclass(frozen=True)
class Pseudocounts:
    """A Dirichlet prior on the shares of groups of classes among some cells."""

    counts: np.ndarray  # (groups,)
    groups: np.ndarray  # (groups, classes) bool
    weights: np.ndarray  # float32 (cells,), adding up to 1

    def log_density(self, shares: np.ndarray) -> float:
        return float(self.counts @ np.log(self.groups @ shares))

    def slope(self, shares: np.ndarray) -> np.ndarray:
        """Float32 (classes,) of the log density."""
        return (self.counts / (self.groups @ shares) @ self.groups).astype(np.float32)


@dataclass(frozen=True)
class Posterior:
    log_likelihood: float
    classes: np.ndarray  # (classes, cells)
    prior: np.ndarray  # (classes, cells)


@dataclass(frozen=True)
class Scores(Posterior):
    """Of one block of cells."""

    cells: slice
    # (levels, cells), where a level is one log ratio in one segment.
    level_log_likelihood: np.ndarray
    score: np.ndarray  # for the log mean, times the probability of the level
    information: np.ndarray


class Mixture:
    def __init__(
        self,
        cells: Cells,
        segments: Sequence[Segment],
        log_ratios: np.ndarray,
        *,
        changed: np.ndarray | None = None,
        elsewhere: np.ndarray | None = None,
        pseudocounts: Sequence[Pseudocounts] = (),
    ) -> None:
        """`log_ratios` is (classes, segments). The classes of the mask `changed` are clones.

        `elsewhere` (classes, cells) is the log likelihood of segments that are not fitted again.
        """
        self.cells, self.segments, self.log_ratios = cells, segments, log_ratios
        self.elsewhere, self.pseudocounts = elsewhere, pseudocounts
        self.changed = np.arange(len(log_ratios)) > 0 if changed is None else changed
        levels = [
            (s, r) for s, column in enumerate(log_ratios.T.tolist()) for r in sorted(set(column))
        ]
        self.level_segment = np.array([s for s, _ in levels], dtype=int)
        self.level_ratio = np.array([r for _, r in levels])
        self.has_level = (log_ratios[:, self.level_segment] == self.level_ratio).astype(np.float32)
        in_segment = np.arange(len(segments))[:, None] == self.level_segment
        self.in_segment = in_segment.astype(np.float32)
        # Each level of a segment has a response of its own, as no copy is no multiple of one.
        rank = (in_segment * (self.level_ratio != 0)).cumsum(axis=1)[:, None]
        slots = np.arange(1, max(rank.max(initial=0), 1) + 1)[:, None]
        self.by_ratio = ((rank == slots) * in_segment[:, None] * self.level_ratio).astype(
            np.float32
        )
        terms = len(cells.design)
        self.precision = np.reshape([each.precision for each in segments], (-1, terms, terms))
        spread = np.array([each.response_sd for each in segments])
        # Among very many cells, a class with next to no response would pay for any slight misfit.
        firmness = max(cells.design.shape[1] / HELD_CELLS, 1)
        self.response_precision = np.outer(firmness / spread**2, np.ones(len(slots)))

    def start(self, slopes: np.ndarray, classes: np.ndarray | None) -> Ascent:
        """From the region effects that fit the cells' `classes`, or else from none."""
        effects = np.zeros(self.precision.shape[:2])
        if classes is not None and len(effects):
            ratios = np.exp(self.log_ratios.T, dtype=np.float32) @ classes
            taken_up = state_effect(ratios, self.cells.design, self.cells.projection)
            effects = [each.effect for each in self.segments] - taken_up
        return self.resume(Parameters(effects, np.ones_like(self.response_precision), slopes))

    def with_terms(
        self, elsewhere: np.ndarray | None, pseudocounts: Sequence[Pseudocounts]
    ) -> "Mixture":
        other = copy(self)
        other.elsewhere, other.pseudocounts = elsewhere, pseudocounts
        return other

    def resume(self, at: Parameters) -> Ascent:
        return Ascent(self._step, at.packed)

    def unpack(self, vector: np.ndarray) -> Parameters:
        segments, terms = self.precision.shape[:2]
        first, second = segments * terms, segments * terms + self.response_precision.size
        response = vector[first:second].reshape(self.response_precision.shape)
        slopes = vector[second:].reshape(-1, len(self.cells.features))
        return Parameters(vector[:first].reshape(segments, terms), response, slopes)

    def fitted_log_ratios(self, at: Parameters) -> np.ndarray:
        """(classes, segments)"""
        return self.has_level @ np.einsum("sm,sml->ls", at.response, self.by_ratio)

    def posterior(self, at: Parameters) -> Posterior:
        parts = self.in_blocks(at, lambda found: (found.log_likelihood, found.classes, found.prior))
        fits, classes, prior = zip(*parts, strict=True)
        return Posterior(sum(fits), np.hstack(classes), np.hstack(prior))

    def in_blocks(
        self, at: Parameters, use: Callable[[Scores], Done], tilt: np.ndarray | None = None
    ) -> Iterator[Done]:
        """The E step. `tilt` (classes,) adds to each class's log likelihood, for derivatives."""
        effects = at.effects.astype(np.float32)
        log_ratio = np.einsum("sm,sml->l", at.response, self.by_ratio).clip(-8, 4)
        ratio = np.exp(log_ratio, dtype=np.float32)[:, None]

        def work(cells: slice) -> Done:
            expected, likelihood = (
                self._whole if len(self.cells.blocks) == 1 else self._counts(cells)
            )
            mean = by_rows(effects, self.cells.design[:, cells].T)
            np.exp(mean.clip(-8, 8, out=mean), out=mean)
            mean *= expected
            mean = mean[self.level_segment]
            mean *= ratio
            level_fit, score, information = likelihood.with_derivatives(mean)
            odds, joint = self._log_odds(at, cells), self.has_level @ level_fit
            joint += odds
            if self.elsewhere is not None:
                joint += self.elsewhere[:, cells] if self.elsewhere.shape[1] > 1 else self.elsewhere
            if tilt is not None:
                joint += tilt[:, None]
            fit = _to_shares(joint) - _to_shares(odds)
            in_level = self.has_level.T @ joint
            score *= in_level
            information *= in_level
            return use(Scores(fit, joint, odds, cells, level_fit, score, information))

        return self.cells.in_blocks(work)

    def class_log_likelihood(self, at: Parameters, segments: np.ndarray) -> np.ndarray:
        """(classes, cells) from the segments of a mask."""
        levels = self.has_level * segments[self.level_segment]
        return np.hstack(
            list(self.in_blocks(at, lambda found: levels @ found.level_log_likelihood))
        )

    def segment_log_prior(self, at: Parameters) -> float:
        """Of the region effects and the responses, less a constant."""
        effects = np.einsum("si,sij,sj", at.effects, self.precision, at.effects)
        return -float(effects + ((at.response - 1) ** 2 * self.response_precision).sum()) / 2

    @cached_property
    def _whole(self) -> tuple[np.ndarray, Likelihood]:
        return self._counts(self.cells.blocks[0])

    def _counts(self, cells: slice) -> tuple[np.ndarray, Likelihood]:
        """Each segment's expected counts, and each level's likelihood."""
        observed, expected, size = (
            np.array([getattr(each, name)[cells] for each in self.segments], np.float32).reshape(
                -1, cells.stop - cells.start
            )
            for name in ("observed", "expected", "size")
        )
        floor = np.reshape([each.floor for each in self.segments], (-1, 1))
        return expected, Likelihood(*(each[self.level_segment] for each in (observed, size, floor)))

    def _log_odds(self, at: Parameters, cells: slice) -> np.ndarray:
        odds = np.zeros((len(self.log_ratios), cells.stop - cells.start), dtype=np.float32)
        odds[1:] = by_rows(at.slopes.astype(np.float32), self.cells.features[:, cells].T)
        if len(self.cells.known_normal):
            odds[self.changed] += self.cells.log_eligible[cells]
        return odds

    def gradient(self, found: Scores, residual: np.ndarray | None = None) -> np.ndarray:
        """Of the log likelihood, in the order of the packed parameters.

        `residual` (classes - 1, cells) is the derivative for the log odds, if it has further terms.
        """
        residual = found.classes[1:] - found.prior[1:] if residual is None else residual
        effects = by_rows(self.in_segment @ found.score, self.cells.design[:, found.cells])
        response = self.by_ratio @ found.score.sum(axis=1)
        slopes = by_rows(residual, self.cells.features[:, found.cells])
        return np.concatenate([effects.ravel(), response.ravel(), slopes.ravel()], dtype=float)

    def _shares(self, at: Parameters) -> np.ndarray:
        """(pseudocounts, classes) the prior's mean among each one's cells."""

        def shares(cells: slice) -> np.ndarray:
            _to_shares(prior := self._log_odds(at, cells))
            return np.array([prior @ each.weights[cells] for each in self.pseudocounts])

        return reduce(np.add, self.cells.in_blocks(shares))

    def _step(self, vector: np.ndarray) -> tuple[np.ndarray, float]:
        """An E step, and one Newton step for each segment and each class."""
        at, stride = self.unpack(vector), self.cells.some_design[0]
        pull = np.matmul(self.precision, at.effects[..., None])[..., 0]
        stray = (at.response - 1) * self.response_precision
        # No class is special: the prior is on the slopes about their mean, class 0's included.
        restraint = 2 * (at.slopes - at.slopes.sum(axis=0) / len(self.log_ratios))
        penalty = (at.effects * pull).sum() + (stray * (at.response - 1)).sum()
        objective, wanted = -(penalty + (at.slopes * restraint).sum()) / 2, []
        for each, shares in zip(
            self.pseudocounts, self._shares(at) if self.pseudocounts else (), strict=True
        ):
            objective += each.log_density(shares)
            wanted.append(each.slope(shares))

        def sums_of(found: Scores) -> tuple:
            prior, residual = found.prior[1:], found.classes[1:] - found.prior[1:]
            weights = CAUTION * prior * (1 - prior) + (1 - CAUTION) * residual**2
            for each, own in zip(self.pseudocounts, wanted, strict=True):
                residual += prior * (own[1:, None] - own @ found.prior) * each.weights[found.cells]
            return (
                found.information[:, -found.cells.start % stride :: stride] * stride,
                found.information.sum(axis=1),
                found.log_likelihood,
                self.gradient(found, residual),
                self.cells.feature_sums(weights, found.cells),
            )

        some, *others = zip(*self.in_blocks(at, sums_of), strict=True)
        information, fit, packed, features = (reduce(np.add, each) for each in others)
        gradient, curvature = (
            self.unpack(packed),
            self._segment_curvature(np.hstack(some), information),
        )
        towards = np.column_stack([gradient.effects - pull, gradient.response - stray])
        move = np.linalg.solve(curvature, towards[..., None])[..., 0]
        ridge = (2 - 2 / len(self.log_ratios)) * np.eye(len(self.cells.features))
        turn = np.linalg.solve(
            self.cells.rough_feature_gram(features) + ridge,
            (gradient.slopes - restraint)[..., None],
        )
        terms = len(self.cells.design)
        return vector + Parameters(move[:, :terms], move[:, terms:], turn).packed, objective + fit

    def _segment_curvature(self, information: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """For each segment, of its region effect and its responses together.

        The levels' `information` is of the cells of `some_design`, and `totals` of all the cells.
        """
        (_, some, products), terms = self.cells.some_design, len(self.cells.design)
        slots = np.arange(terms, terms + self.by_ratio.shape[1])
        curvature = np.zeros((len(self.segments), slots[-1] + 1, slots[-1] + 1))
        gram = self.in_segment @ information @ products
        curvature[:, :terms, :terms] = gram.reshape(self.precision.shape) + self.precision
        curvature[:, terms:, :terms] = self.by_ratio @ (information @ some)
        curvature[:, :terms, terms:] = curvature[:, terms:, :terms].mT
        # A rare class may have no cell among those few.
        totals = np.maximum(information.sum(axis=1), totals)
        curvature[:, slots, slots] = self.by_ratio**2 @ totals + self.response_precision
        return curvature


def _to_shares(logs: np.ndarray) -> float:
    """Turn (classes, cells) logarithms into shares in place, and give their log sums' total."""
    highest = logs.max(axis=0)
    logs -= highest
    np.exp(np.maximum(logs, -LOG_RANGE, out=logs), out=logs)
    total = logs.sum(axis=0)
    logs /= total
    highest += np.log(total, out=total)
    return float(highest.sum(dtype=float))
