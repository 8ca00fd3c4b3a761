"""Fit the joint mixture to the subsample, and score any cells with it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from partcnv_cli.hypothesis import Hypothesis
from partcnv_cli.model.adjusted.evidence import Evidence, fit_drift, grow
from partcnv_cli.model.adjusted.genotypes import Genotypes, genotypes_of
from partcnv_cli.model.adjusted.joint import Joint, Parameters
from partcnv_cli.model.adjusted.survey import Survey, View
from partcnv_cli.model.adjusted.terms import Cells
from partcnv_cli.model.adjusted.testing import Trial

# Metaphases count dividing cells, so however many there are, they weigh less than this many cells.
MAX_METAPHASE_WEIGHT = 10.0
# What a fraction that was given without a count is taken to rest on.
USUAL_METAPHASES = 20


@dataclass(frozen=True)
class CloneModel:
    survey: Survey
    genotypes: Genotypes
    parameters: Parameters
    offset: np.ndarray  # (segments, terms) that takes the shared shifts out of the baseline
    drift_covariance: np.ndarray
    fraction_variance: dict[str, float]
    prior_effect: dict[str, float]  # what the metaphases add to each aberration's fraction

    def score(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        """Probabilities: (classes, cells) and (aberrations, cells)."""
        sums = self.survey.sums(view, self.genotypes.segments)
        evidence = self.survey.scaled(view, sums, self.genotypes.segments, self.drift_covariance)
        expected = grow(evidence.expected, self.offset, view.cells.design)
        joint = Joint(self.genotypes, replace(evidence, expected=expected), view.cells)
        found = joint.posterior(self.parameters)
        return found.classes, found.aberrations


def fit_clones(survey: Survey, hypothesis: Hypothesis, trials: Mapping[str, Trial]) -> CloneModel:
    genotypes = genotypes_of(hypothesis, {name: t.genes[t.changed] for name, t in trials.items()})
    response = np.array([survey.response(genes) for genes in genotypes.segments])
    ratios = genotypes.level_ratio * response[genotypes.level_segment]
    genotypes = replace(genotypes, level_ratio=ratios)
    evidence, offset = survey.anchored(
        survey.sums(survey.view, genotypes.segments), genotypes.segments
    )
    joint = Joint(genotypes, evidence, survey.view.cells)
    carried = np.array([trials[name].split.probability for name in genotypes.aberrations])
    start = _start(genotypes, evidence, survey.view.cells, carried)
    informed = joint.fit(start, _metaphase_counts(hypothesis, genotypes))
    flat = joint.fit(informed, np.zeros(genotypes.classes))
    effect = (joint.posterior(informed).aberrations - joint.posterior(flat).aberrations).mean(
        axis=1
    )
    variance, prior_effect = (
        dict(zip(genotypes.aberrations, values.tolist(), strict=True))
        for values in (joint.fraction_variance(informed), effect)
    )
    return CloneModel(
        survey, genotypes, informed, offset, evidence.drift_covariance, variance, prior_effect
    )


def metaphase_shares(hypothesis: Hypothesis) -> np.ndarray:
    """(1 + clones,) with normal cells first; never 0 or 1, and even where a count is missing."""
    counted = hypothesis.metaphases or USUAL_METAPHASES
    even = 1 / (1 + len(hypothesis.clones))
    shares = np.array([even if c.fraction is None else c.fraction for c in hypothesis.clones])
    shares = np.array([max(1 - shares.sum(), 0), *shares]) + 0.5 / counted
    return shares / shares.sum()


def _metaphase_counts(hypothesis: Hypothesis, genotypes: Genotypes) -> np.ndarray:
    if any(clone.fraction is None for clone in hypothesis.clones):
        return np.zeros(genotypes.classes)
    weight = 1 / (1 / (hypothesis.metaphases or USUAL_METAPHASES) + 1 / MAX_METAPHASE_WEIGHT)
    return weight * np.bincount([0, *genotypes.class_of], metaphase_shares(hypothesis))


def _start(
    genotypes: Genotypes, evidence: Evidence, cells: Cells, carried: np.ndarray
) -> Parameters:
    """Parameters that agree with each aberration's own carriers, (aberrations, cells)."""
    states = [each.prior / each.prior.sum(axis=1, keepdims=True) for each in genotypes.chromosomes]
    carried = carried.clip(1e-3, 1 - 1e-3)
    fit = np.zeros((genotypes.classes, carried.shape[1]))
    ratios = np.zeros(evidence.expected.shape)
    for chromosome, chances in zip(genotypes.chromosomes, states, strict=True):
        absent = chromosome.carries.max(axis=0) - chromosome.carries
        agreement = np.exp(chromosome.carries @ np.log(carried) + absent @ np.log1p(-carried))
        agreement /= agreement.sum(axis=0)
        fit += np.log(chances @ agreement + 1e-12)
        weighted = np.exp(genotypes.level_ratio)[:, None] * (chromosome.levels.T @ agreement)
        np.add.at(ratios, genotypes.level_segment, weighted)
    evidence = replace(evidence, expected=evidence.expected * ratios.astype(np.float32))
    drift = fit_drift(evidence, cells.design, np.linalg.inv(evidence.drift_covariance))[0]

    member = np.exp(fit - fit.max(axis=0))
    member /= member.sum(axis=0)
    features = cells.features.astype(float)
    slopes = np.zeros((len(member) - 1, features.shape[1]))
    # Each class against class 0, by logistic regression among the cells of the two.
    for row, own in zip(slopes, member[1:], strict=True):
        pair = (own + member[0]) * cells.eligible
        for _ in range(8):
            share = 1 / (1 + np.exp(-np.clip(features @ row, -15, 15)))
            curvature = (features.T * (pair * share * (1 - share))) @ features + np.eye(len(row))
            row += np.linalg.solve(
                curvature, (own * cells.eligible - pair * share) @ features - row
            )
    return Parameters(drift, np.ones(len(evidence)), slopes, states)
