"""What a region's genes do in common along the cell state, and how much of that is chance.

A cell type moves genes both ways, and dosage moves them all one way. So the part of the
regression that a region's genes share is taken out of its expected counts, and left to the
mixture. For the intercept, the comparison is with normal profiles, which shows a clone that fills
every cell.
"""

from dataclasses import dataclass

import numpy as np

from partcnv_cli.model.normal.chosen_genes import ChosenGenes
from partcnv_cli.model.normal.covariates import Covariates
from partcnv_cli.model.normal.levels import TERM_DF, UNKNOWN_VARIANCE, level_departures
from partcnv_cli.model.normal.regression import Regression

# Student degrees of freedom of a gene's overall variability: markers vary along every term.
GENE_DF = 4.0
MIN_SPREAD = 0.005
# Variance of an arm's shift over what independent genes would give, in normal samples.
INFLATION = 1.3
# SD of a region's level against the profiles that no number of genes averages away.
LEVEL_SD = 0.01


@dataclass(frozen=True)
class GeneDepartures:
    """Each gene's coefficients, less what its traits and the profiles predict for them."""

    value: np.ndarray  # (genes, terms)
    noise: np.ndarray  # (genes, terms) sampling variance
    precision: np.ndarray  # (genes, terms) with Student weights about its arm's shift
    spread: np.ndarray  # (terms,) true variance among typical genes
    # (terms, terms): a region's covariance is this, over the root of its precisions each way.
    unit_covariance: np.ndarray

    def region_effect(self, genes: slice) -> tuple[np.ndarray, np.ndarray]:
        """The genes' robust mean departure (terms,), and its covariance without a clone."""
        value, noise, precision = self.value[genes], self.noise[genes], self.precision[genes]
        for _ in range(3):
            mean = (precision * value).sum(axis=0) / precision.sum(axis=0)
            precision = _precision(value - mean, _variance(value - mean, noise, self.spread))
        return mean, self.covariance(precision.sum(axis=0))

    def covariance(self, precision: np.ndarray) -> np.ndarray:
        """(..., terms, terms) of the mean of genes with these summed precisions (..., terms)."""
        error = precision**-0.5
        covariance = self.unit_covariance * error[..., None] * error[..., None, :]
        covariance[..., 0, 0] += LEVEL_SD**2
        return covariance


def find_departures(
    regression: Regression, covariates: Covariates, genes: ChosenGenes
) -> GeneDepartures:
    """Regress the coefficients on the genes' covariates, with a free shift for each arm."""
    level, level_variance = level_departures(regression, covariates, genes)
    slopes, predictors = regression.unshrunk[:, 1:].astype(float), covariates.predictors
    sampling = 1 / regression.information[:, 1:].astype(float)
    sampling[~genes.prominent] = UNKNOWN_VARIANCE
    noise = np.column_stack([level_variance, sampling])
    value = np.column_stack([level, slopes - np.median(slopes, axis=0)])
    spread = np.maximum(np.median(value**2, axis=0), MIN_SPREAD**2)
    dosage = np.zeros_like(value)

    precision = _precision(value, _variance(value, noise, spread))
    for _ in range(4):
        # The slopes share one set of weights, which spares a solve for each.
        weight = (precision / precision.mean(axis=0))[:, 1:].mean(axis=1)
        weighted = predictors.T * weight
        gram = weighted @ predictors + np.eye(len(weighted))
        fit = np.linalg.solve(gram, weighted @ (slopes - dosage[:, 1:]))
        value[:, 1:] = slopes - predictors @ fit
        arm_precision = np.add.reduceat(precision, genes.arm_firsts)
        shift = np.add.reduceat(precision * value, genes.arm_firsts) / arm_precision
        dosage = genes.by_gene(shift)
        own = value - dosage
        for _ in range(2):
            variance = _variance(own, noise, spread)
            precision = _precision(own, variance)
            telling = (1 - noise / variance) ** 2 + 1e-12
            excess = (telling * precision * own**2).sum(axis=0) / telling.sum(axis=0)
            spread = np.maximum(spread * excess**2, MIN_SPREAD**2)

    precision = _precision(own, _variance(own, noise, spread))
    influence = precision * own
    slope = precision - 2 * influence**2 / (TERM_DF + 1)
    unit = np.sqrt(precision.sum(axis=0)) / slope.sum(axis=0)
    sandwich = (influence.T @ influence) * np.outer(unit, unit) + 1e-3 * np.eye(len(unit))
    return GeneDepartures(value, noise, precision, spread, INFLATION * sandwich)


def _variance(residual: np.ndarray, noise: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """The level's variance is all in its `noise`."""
    distance = (residual[:, 1:] ** 2 / (spread[1:] + noise[:, 1:])).sum(axis=1, keepdims=True)
    variance = spread * (GENE_DF + distance) / (GENE_DF + len(spread) - 1) + noise
    variance[:, 0] = noise[:, 0]
    return variance


def _precision(residual: np.ndarray, variance: np.ndarray) -> np.ndarray:
    return (TERM_DF + 1) / (TERM_DF * variance + residual**2)
