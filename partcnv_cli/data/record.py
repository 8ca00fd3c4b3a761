"""What a sample keeps, so that any stretch can be tested in its cells when its matrix is gone."""

from dataclasses import dataclass

import numpy as np

from partcnv_cli.data.region import Region


@dataclass(frozen=True)
class Seen(Region):
    """A change that a sample showed, or could not rule out."""

    change: str
    detected: bool


@dataclass(frozen=True)
class Record:
    """A *pool* is the cells of one class, or last those of all the clones."""

    chromosome: np.ndarray  # (bins,)
    middle: np.ndarray  # (bins,) positions
    dosage: np.ndarray  # (pools, bins) as it was read
    shift: np.ndarray  # (pools, bins) the log ratio that is left beyond that dosage
    precision: np.ndarray  # (pools, bins) of the shift
    # (kinds, bins) each bin's part of 1 over its arm's detection limit: for a loss, a gain and LOH.
    power: np.ndarray
    response: float  # the share of their usual log ratios that changes show
    burden: float  # the share of the cells that are in any clone
    seen: tuple[Seen, ...]
