"""The classes of the mixture: their genomes and cells, and the ways to divide and join them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from partcnv_cli.model.genomes.bins import Bins
from partcnv_cli.model.genomes.changes import Change
from partcnv_cli.model.genomes.genomes import Genomes, flat_genomes
from partcnv_cli.model.normal.state_terms import OVERALL_SD

MIN_CLASS_CELLS = 2.5
# The share of another class's cells that a flat class starts from.
ROOT_SHARE = 0.2


@dataclass(frozen=True)
class Classes:
    """Classes, with what a fit of them starts from. In a full fit, the flat ones come first."""

    genomes: Genomes
    slopes: np.ndarray  # (classes, features) of the log odds
    member: np.ndarray  # (classes, cells) probabilities
    origin: np.ndarray  # (classes,) the class of the last full fit that each comes from

    def __len__(self) -> int:
        return len(self.genomes)

    @property
    def log_odds_slopes(self) -> np.ndarray:
        """(classes - 1, features) against class 0."""
        return self.slopes[1:] - self.slopes[0]

    @property
    def occupied(self) -> np.ndarray:
        """(classes,) bool: with three sure cells, as ISCN asks of a loss, or more unsure ones."""
        return np.vecdot(self.member, self.member) > MIN_CLASS_CELLS

    def taken(self, rows: np.ndarray) -> "Classes":
        """Those classes alone. The other classes' cells are shared out among them."""
        member = self.member[rows] + np.float32(1e-9)
        member /= member.sum(axis=0)
        return Classes(self.genomes.taken(rows), self.slopes[rows], member, self.origin[rows])

    def for_cells(self, features: np.ndarray) -> "Classes":
        """For other cells (features, cells), each with its chances beforehand."""
        odds = self.slopes.astype(np.float32) @ features
        member = np.exp(odds - odds.max(axis=0))
        return replace(self, member=member / member.sum(axis=0))

    def rooted(self) -> "Classes":
        """With each person's flat class, from which that person's clones descend.

        Where there is none, it starts from a part of the cells of the least changed class.
        """
        own, genomes = self, self.genomes
        for donor in set(genomes.donor.tolist()) - set(genomes.donor[genomes.flat].tolist()):
            burden = np.where(
                genomes.donor == donor, np.abs(genomes.dosage - 1).sum(axis=1), np.inf
            )
            own = own.divided(int(burden.argmin()), (), ROOT_SHARE)
            own = replace(own, genomes=own.genomes.flattened(np.arange(len(own)) == len(own) - 1))
        return own.taken(np.lexsort((own.genomes.donor, ~own.genomes.flat)))

    def divided(
        self, number: int, changes: Sequence[Change], share: np.ndarray | float
    ) -> "Classes":
        """With one more class: a share (cells,) of one class's cells, with further changes."""
        rows = np.append(np.arange(len(self)), number)
        slopes, member, mean = self.slopes[rows], self.member[rows], float(np.mean(share))
        slopes[[number, -1], 0] += np.log(np.clip([1 - mean, mean], 1e-6, 1)) / OVERALL_SD
        member[number] *= 1 - share
        member[-1] *= share
        genomes = self.genomes.taken(rows).changed(np.arange(len(rows)) == len(self), changes)
        return Classes(genomes, slopes, member, self.origin[rows])

    def merged(self) -> "Classes":
        """With the classes that have one genome as one, under the largest one's slopes."""
        keys = self.genomes.keys
        groups = np.array([[each == key for each in keys] for key in dict.fromkeys(keys)])
        sizes = self.member.sum(axis=1) + 1e-6
        largest = (groups * sizes).argmax(axis=1)
        slopes = self.slopes[largest]
        slopes[:, 0] += np.log(groups @ sizes / sizes[largest]) / OVERALL_SD
        member = groups.astype(np.float32) @ self.member
        return Classes(self.genomes.taken(largest), slopes, member, self.origin[largest])


def all_normal(bins: Bins, *, donor: bool = False) -> Classes:
    """The patient's flat class and, with `donor`, a donor's."""
    genomes, (features, cells) = flat_genomes(bins, donor=donor), bins.cells.features.shape
    member = np.full((len(genomes), cells), 1 / len(genomes), dtype=np.float32)
    return Classes(genomes, np.zeros((len(genomes), features)), member, np.arange(len(genomes)))
