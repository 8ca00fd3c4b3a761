"""What every method returns."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from partcnv_cli.genome.region import Region

Verdict = Literal["detected", "not_detected", "inconclusive", "untested"]


@dataclass(frozen=True)
class AberrationFit:
    probability: np.ndarray  # (cells,) that each carries it; NaN when nothing can be said
    genes: np.ndarray  # rising positions in `Sample.genes`: the region's genes that were used
    changed: np.ndarray  # (genes,) bool: the HMM's state; all true where no HMM ran
    refined_region: Region
    fraction: float
    fraction_interval: tuple[float, float]
    fraction_without_prior: float
    verdict: Verdict
    reason: str
    prior: float | None = None  # the published methods' q0, among the cells of its step


@dataclass(frozen=True)
class Fit:
    aberrations: tuple[AberrationFit, ...]  # in the order of `Hypothesis.aberrations`
    clones: np.ndarray  # (cells, 1 + clones) probabilities; column 0 is `normal`
    warnings: tuple[str, ...] = ()
