"""A cell's bias as a smooth function of the genes' mean: a local linear fit, kept at knots."""

import numpy as np

# The share of a cell's active genes in each local fit, as in the R package.
SPAN = 0.8
# With so wide a span the curve bends slowly, and straight lines between this many knots follow it.
CURVE_KNOTS = 32
# Log2 counts scatter by about 2 around the curve. With fewer genes than this its ends are out by
# a factor of two, so the cell gets a constant.
MIN_GENES_FOR_CURVE = 50
# Added to the variance of the means in a window, which is 0 when its genes all share one mean.
SLOPE_RIDGE = 1e-6


def place_knots(means: np.ndarray) -> np.ndarray:
    """Rising knots: half where the genes are dense, half evenly over their long upper tail."""
    steps = np.linspace(0, 1, CURVE_KNOTS // 2)
    even = np.linspace(means.min(), means.max(), CURVE_KNOTS // 2)
    return np.unique(np.concatenate([np.quantile(means, steps), even]))


def local_linear(x: np.ndarray, y: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Loess of degree 1 with tricube weights at `knots`, for rising `x`; level beyond its ends."""
    at = np.clip(knots, x[0], x[-1])
    window = int(SPAN * len(x))
    # The nearest `window` points are a run, which moves on when `at` passes one of these midpoints.
    first = np.searchsorted((x[:-window] + x[window:]) / 2, at)
    radius = np.maximum(at - x[first], x[first + window - 1] - at)
    # A shade wider, so that genes which tie at the edge of a window cannot leave it empty.
    radius = radius * (1 + 1e-6) + 1e-9

    weights = np.abs(x - at[:, None])
    weights /= radius[:, None]
    np.minimum(weights, 1, out=weights)
    weights = 1 - weights * weights * weights
    weights *= weights * weights
    sums = weights @ np.stack([np.ones_like(x), x, y, x * x, x * y]).T
    mean_x, mean_y, mean_xx, mean_xy = sums[:, 1:].T / sums[:, 0]
    slope = (mean_xy - mean_x * mean_y) / (mean_xx - mean_x**2 + SLOPE_RIDGE)
    return mean_y + slope * (at - mean_x)


def interpolate(curves: np.ndarray, knots: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Curves (cells, knots) at the genes' means: (cells, genes)."""
    position = np.interp(means, knots, np.arange(len(knots)))
    left = position.astype(int)
    right = np.minimum(left + 1, len(knots) - 1)
    share = (position - left).astype(curves.dtype)
    return curves[:, left] * (1 - share) + curves[:, right] * share
