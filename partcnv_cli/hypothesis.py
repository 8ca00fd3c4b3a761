"""What to look for: the aberrations, the clones that carry them, and how common each may be.

A karyotype or a list of regions is reduced to this, and the models see nothing else of either.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from partcnv_cli.genome.region import Region

Sex = Literal["female", "male"]


@dataclass(frozen=True)
class Aberration:
    """One gain or loss of one region. A subclone's aberration may overlap an inherited one."""

    id: str  # "loss_20q11.1_q13.1"
    iscn: str  # the events that cause it, as written
    region: Region
    change: Literal["gain", "loss"]
    certain: bool
    metaphase_fraction: float | None  # None when a clone that carries it has no count


@dataclass(frozen=True)
class AberrantClone:
    """A clone with at least one copy-number change."""

    id: str  # "clone_1"
    iscn: str
    fraction: float | None  # its share of the metaphases; None when it has no count
    # Aberration ID -> delta / baseline. At any place, the dosage is 1 plus the steps that cover it.
    steps: Mapping[str, float]
    # A composite clone's changes need not share a cell.
    composite: bool = False


@dataclass(frozen=True)
class Hypothesis:
    aberrations: tuple[Aberration, ...]
    clones: tuple[AberrantClone, ...]
    metaphases: int | None  # all that were counted, which sets the width of the prior
    sex: Sex | None = None  # the patient's
    donor_sex: Sex | None = None  # after a transplant
    donor_fraction: float | None = None
    # Abnormal clones without a copy-number change, as written: they cannot be told from normal.
    silent_clones: tuple[str, ...] = ()
    # Changed in every cell of the patient, so unfit to serve as an unchanged reference.
    constitutional: tuple[Region, ...] = ()
    notes: tuple[str, ...] = ()
