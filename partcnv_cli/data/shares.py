"""The share of some cells that belong to a group, from each cell's probability."""

import numpy as np

Z_95 = 1.96


def as_percent(share: float) -> str:
    """To one decimal, or to two where a rare clone would pass for none."""
    return f"{share:.2%}" if 0.00005 <= share < 0.001 else f"{share:.1%}"


def share_with_interval(probability: np.ndarray) -> tuple[float, tuple[float, float]]:
    """The mean of (cells,) probabilities, and Wilson's 95% interval.

    A cell counts as (2p - 1)², the information in a label that is right with probability p.
    """
    share, cells = float(probability.mean()), float(((2 * probability - 1) ** 2).sum())
    spread = Z_95 * np.sqrt(cells * max(share * (1 - share), 0) + Z_95**2 / 4)
    low, high = (cells * share + Z_95**2 / 2 + np.array([-spread, spread])) / (cells + Z_95**2)
    return share, (float(max(low, 0)), float(min(high, 1)))
