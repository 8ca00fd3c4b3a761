"""The moderated t test of Smyth (2004), with weights and a trend in the variance.

A few patients say little of one gene's variance, so it is drawn towards that of genes with a like
expression.
"""

from collections.abc import Sequence

import numpy as np
from scipy import interpolate, special

from partcnv_cli.data.variance_prior import log_bias, prior_df

# Of the natural spline that the typical variance follows, at even quantiles of the expression.
KNOTS = 4
# Of the median variance. A gene whose values happen to agree would have a logarithm without bound.
LEAST_VARIANCE = 1e-5

Group = tuple[np.ndarray, np.ndarray]  # (genes, people) values and weights; 0 leaves a value out


def moderated_test(groups: Sequence[Group], level: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's estimate and p-value: one group's mean against 0, or the first of two's excess.

    `level` is (genes,) the expression. A gene needs a value in each group, and one to spare.
    """
    totals = [weights.sum(axis=1) for _, weights in groups]
    means = [np.vecdot(*group) / total for group, total in zip(groups, totals, strict=True)]
    pairs = zip(groups, means, strict=True)
    squares = sum(np.vecdot((values - mean[:, None]) ** 2, w) for (values, w), mean in pairs)
    df = np.sum([np.count_nonzero(weights, axis=1) - 1 for _, weights in groups], axis=0)
    typical, certainty = _variance_prior(squares / df, df, level)
    variance = (squares + certainty * typical) / (df + certainty)
    estimate = means[0] - sum(means[1:])
    t = estimate / np.sqrt(variance * sum(1 / total for total in totals))
    return estimate, 2 * special.stdtr(np.minimum(df + certainty, df.sum()), -np.abs(t))


def _variance_prior(
    variance: np.ndarray, df: np.ndarray, level: np.ndarray
) -> tuple[np.ndarray, float]:
    """The scale, (genes,), and the degrees of freedom of the prior, from the log variances."""
    least = LEAST_VARIANCE * (np.median(variance) or 1)
    logs = np.log(np.maximum(variance, least)) - log_bias(df)
    knots = np.unique(np.quantile(level, np.linspace(0, 1, KNOTS)))
    basis = interpolate.CubicSpline(knots, np.eye(len(knots)), bc_type="natural")(level)
    trend = basis @ np.linalg.lstsq(basis, logs)[0]
    spread = ((logs - trend) ** 2).sum() / (len(logs) - len(knots))
    certainty = prior_df(spread, df)
    return np.exp(trend + log_bias(certainty)), certainty
