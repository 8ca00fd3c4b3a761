"""Each gene's level against the normal profiles, which shows what all of a sample's cells share."""

import numpy as np

from partcnv_cli.genome.traits import dosage_correlation
from partcnv_cli.model.normal.chosen_genes import ChosenGenes
from partcnv_cli.model.normal.covariates import Covariates
from partcnv_cli.model.normal.regression import Regression

# Student degrees of freedom of a gene's coefficient about what its covariates predict.
TERM_DF = 6.0
# The variance of a coefficient that must have no say.
UNKNOWN_VARIANCE = 1e3
# A gene that should be faint is among the used ones only if it is not, whatever its dosage. So a
# gene's weight is halved where its predicted level is at this quantile of their levels.
FAINT_QUANTILE = 0.3
# A gene's weight rises by this much for each unit of its correlation with its copies in tumours.
DOSAGE_WEIGHT = 2.0


def level_departures(
    regression: Regression, covariates: Covariates, genes: ChosenGenes
) -> tuple[np.ndarray, np.ndarray]:
    """(genes,) each: the log level less what the covariates predict, and its variance."""
    level, usable = regression.unshrunk[:, 0].astype(float), covariates.profiled & genes.usual
    if usable.sum() <= 2 * covariates.predictors.shape[1]:
        return np.zeros(len(level)), np.full(len(level), UNKNOWN_VARIANCE)
    faint = np.quantile(level[usable], FAINT_QUANTILE)
    follows = dosage_correlation(genes.dosage_genes)
    doubt = 1 / np.clip(1 + DOSAGE_WEIGHT * (follows - np.median(follows)), 0.2, None)
    variability = np.log((regression.unshrunk[:, 1:] ** 2).sum(axis=1) + 0.05)
    weight, variance = usable / 0.3, np.full(len(level), 0.3)
    arm_variance = np.full(len(genes.arm_firsts), 0.04)
    for _ in range(4):
        predicted, shift, error = _fit(level, covariates.predictors, weight, arm_variance, genes)
        arm_variance[:] = np.mean(shift**2 + error)
        own, centred = level - predicted - genes.by_gene(shift), predicted - faint
        traits = [np.ones(len(own)), centred, centred**2, covariates.spread, variability]
        variance = _fitted_variance(own, variance, np.column_stack(traits), usable)
        widened = variance * doubt * (1 + np.exp(-2 * centred.clip(-5)))
        widened[~usable] = UNKNOWN_VARIANCE
        weight = (TERM_DF + 1) / (TERM_DF * widened + own**2)
    return level - predicted, widened


def _fit(
    level: np.ndarray,
    predictors: np.ndarray,
    weight: np.ndarray,
    arm_variance: np.ndarray,
    genes: ChosenGenes,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A ridge regression with a random shift for each arm, lest a trait explain a changed arm.

    Gives the predicted levels (genes,), and the shifts with their variances (arms,).
    """
    weighted = predictors * weight[:, None]
    error = 1 / (np.add.reduceat(weight, genes.arm_firsts) + 1 / arm_variance)
    sums = np.add.reduceat(weighted, genes.arm_firsts)
    gram = weighted.T @ predictors - (sums.T * error) @ sums
    gram += np.diag([1e-6, *[1.0] * (len(gram) - 1)])
    arm_levels = np.add.reduceat(weight * level, genes.arm_firsts)
    fit = np.linalg.solve(gram, level @ weighted - (error * arm_levels) @ sums)
    return predictors @ fit, error * (arm_levels - sums @ fit), error


def _fitted_variance(
    residual: np.ndarray, variance: np.ndarray, traits: np.ndarray, usable: np.ndarray
) -> np.ndarray:
    """Scoring steps for Student errors whose log variance is linear in the traits (genes, _)."""
    for _ in range(2):
        score = (TERM_DF + 1) * residual**2 / (TERM_DF * variance + residual**2) - 1
        working = np.log(variance) + score * (TERM_DF + 3) / TERM_DF
        fit = np.linalg.lstsq(traits[usable], working[usable])[0]
        variance = np.exp(np.clip(traits @ fit, -6, 3))
    return variance
