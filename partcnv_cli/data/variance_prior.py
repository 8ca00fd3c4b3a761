"""Smyth's (2004) scaled inverse χ² prior on many genes' variances, matched to their logarithms."""

import numpy as np
from scipy import optimize, special

# With this many degrees of freedom, the prior is as good as certain.
MAX_DF = 1e6


def log_bias(df: np.ndarray | float) -> np.ndarray:
    """The mean logarithm of a χ² variable over its degrees of freedom."""
    return special.digamma(df / 2) - np.log(df / 2)


def prior_df(spread: float, df: np.ndarray) -> float:
    """From the variance of the genes' log variances, and each one's degrees of freedom."""
    unexplained = spread - special.polygamma(1, df / 2).mean()

    def excess(tried: float) -> float:
        return float(special.polygamma(1, tried / 2) - unexplained)

    return MAX_DF if excess(MAX_DF) >= 0 else float(optimize.brentq(excess, 1 / MAX_DF, MAX_DF))
