"""What the search asks of a kind of data.

Expression is fitted inside the mixture. Any other kind is a subclass of `Evidence` and a field of
`Data`. It needs `of_cells` and `log_likelihood`, and the other methods say nothing until
it gives its own.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from partcnv_cli.model.genomes.bins import Bins
from partcnv_cli.model.genomes.changes import Change
from partcnv_cli.model.genomes.genomes import Genomes
from partcnv_cli.model.likelihood.expression import RegionCounts
from partcnv_cli.model.mixture.classes import Classes

# What is learnt from the cells is learnt in so many parts, each from cells that the others chose.
FOLDS = 3


@dataclass(frozen=True)
class Term:
    """Log likelihoods. A last axis of one stands for all the cells."""

    values: np.ndarray  # (classes, cells)
    # (FOLDS, classes, cells) without each fold, if anything was learnt from the cells' classes.
    blind: np.ndarray | None = None
    price: float = 0.0  # of that, which `values` take in. It is right once the cells have settled

    def __add__(self, other: "Term") -> "Term":
        parts = [each.values if each.blind is None else each.blind for each in (self, other)]
        blind = None if self.blind is None and other.blind is None else parts[0] + parts[1]
        return Term(self.values + other.values, blind, self.price + other.price)

    def blind_members(self, log_weights: np.ndarray) -> np.ndarray:
        """(FOLDS, classes, cells) probabilities, beside other `log_weights` (classes, cells)."""
        logs = np.add(log_weights, self.blind, dtype=np.float32)  # type: ignore[arg-type]
        weights = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -25))
        return weights / weights.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Pooled:
    """The log likelihood of other genomes for classes that keep their cells, less a constant."""

    total: Callable[[Genomes], float] = lambda genomes: 0.0
    # (bins,) without Y, if it can place a change's ends.
    by_bin: Callable[[Genomes], np.ndarray] | None = None


class Evidence(ABC):
    @abstractmethod
    def of_cells(self, bins: Bins, rows: np.ndarray) -> Self:
        """For some cells alone, by their rising numbers. `bins` are theirs."""

    @abstractmethod
    def log_likelihood(self, genomes: Genomes, member: np.ndarray) -> Term:
        """`member` (FOLDS, classes, cells) are the classes' cells so far, blind to each fold."""

    def pooled(self, classes: Classes, blind: np.ndarray) -> Pooled:
        """`blind` is as `member` above."""
        return Pooled()

    def proposals(self, genomes: Genomes) -> dict[Change, float]:
        """Changes that may set a further class apart, with their rough log Bayes factors."""
        return {}

    def carriers(self, change: Change) -> np.ndarray | None:
        """(cells,) probabilities to start a class from, for a change that expression cannot see."""
        return None

    def counts(
        self, changes: Sequence[Change], share: float | None, fitted: Classes | None = None
    ) -> list[RegionCounts]:
        """What would show the changes, in a small clone or in that `share` of the cells.

        The cells are of the `fitted` classes, or else normal.
        """
        return []

    @property
    def usual_changes(self) -> list[Change]:
        """Those that every class is tried with."""
        return []

    def shared_changes(self) -> list[Change]:
        """Those that most cells seem to have, and that must be in the tree before any other."""
        return []


def unblinded(member: np.ndarray) -> np.ndarray:
    """The same probabilities (classes, cells) for every fold."""
    return np.broadcast_to(member, (FOLDS, *member.shape))
