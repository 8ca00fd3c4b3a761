"""The classes of the mixture as copy-number profiles, and the ways in which they can change."""

from dataclasses import dataclass, replace

import numpy as np

from partcnv_cli.data.dosage import rounded
from partcnv_cli.model.normal.state_terms import OVERALL_SD

MIN_CELLS = 2.5


@dataclass(frozen=True)
class Genotypes:
    """Classes, with what a fit of them starts from. In a fit, class 0 is the flat one."""

    dosage: np.ndarray  # (classes, bins): copies over a normal cell's
    slopes: np.ndarray  # (classes, features) of the log odds
    member: np.ndarray  # (classes, cells) probabilities
    origin: np.ndarray  # (classes,) the class of the last full fit that each comes from

    def __len__(self) -> int:
        return len(self.dosage)

    @property
    def log_odds_slopes(self) -> np.ndarray:
        """(classes - 1, features) against class 0."""
        return self.slopes[1:] - self.slopes[0]

    @property
    def occupied(self) -> np.ndarray:
        """(classes,) bool: with three sure cells, as ISCN asks of a loss, or more unsure ones."""
        return np.vecdot(self.member, self.member) > MIN_CELLS

    def stepped(self, classes: np.ndarray, step: np.ndarray) -> "Genotypes":
        """With `step` (bins,) added to the dosage of the classes of a mask."""
        return replace(self, dosage=rounded(self.dosage + classes[:, None] * step))

    def taken(self, rows: np.ndarray) -> "Genotypes":
        """Those classes alone. The other classes' cells are shared out among them."""
        member = self.member[rows] + np.float32(1e-9)
        member /= member.sum(axis=0)
        return Genotypes(self.dosage[rows], self.slopes[rows], member, self.origin[rows])

    def for_cells(self, features: np.ndarray) -> "Genotypes":
        """For other cells (features, cells), each with its chances beforehand."""
        odds = self.slopes.astype(np.float32) @ features
        member = np.exp(odds - odds.max(axis=0))
        return replace(self, member=member / member.sum(axis=0))

    def flat_first(self) -> "Genotypes":
        """If no class is flat, one is made of a part of the cells of the least changed class."""
        burden, own = np.abs(self.dosage - 1).sum(axis=1), self
        if burden.all():
            number = int(burden.argmin())
            own, burden = self.divided(number, 1 - self.dosage[number], 0.2), np.append(burden, 0)
        return own.taken(np.argsort(burden > 0, kind="stable"))

    def divided(self, number: int, step: np.ndarray, share: np.ndarray | float) -> "Genotypes":
        """With one more class: a share (cells,) of one class's cells, which also have the step."""
        rows = [*range(len(self)), number]
        slopes, member, mean = self.slopes[rows], self.member[rows], float(np.mean(share))
        slopes[[number, -1], 0] += np.log(np.clip([1 - mean, mean], 1e-6, 1)) / OVERALL_SD
        member[number] *= 1 - share
        member[-1] *= share
        copied = Genotypes(self.dosage[rows], slopes, member, self.origin[rows])
        return copied.stepped(np.arange(len(rows)) == len(self), step)

    def merged(self) -> "Genotypes":
        """With the classes that have one profile as one, under the largest one's slopes."""
        same = (self.dosage[:, None] == self.dosage).all(axis=2)
        groups = same[same.argmax(axis=1) == np.arange(len(self))]
        sizes = self.member.sum(axis=1) + 1e-6
        largest = (groups * sizes).argmax(axis=1)
        slopes = self.slopes[largest]
        slopes[:, 0] += np.log(groups @ sizes / sizes[largest]) / OVERALL_SD
        member = groups.astype(np.float32) @ self.member
        return Genotypes(self.dosage[largest], slopes, member, self.origin[largest])


def all_normal(bins: int, features: int, cells: int) -> Genotypes:
    member = np.ones((1, cells), dtype=np.float32)
    return Genotypes(np.ones((1, bins)), np.zeros((1, features)), member, np.zeros(1, dtype=int))
