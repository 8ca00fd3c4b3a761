"""partCNV and partCNVH as published, with the check of sex that X, Y and transplants need."""

from dataclasses import replace

import numpy as np

from partcnv_cli.data.fit import AberrationFit, Fit, Share
from partcnv_cli.data.hypothesis import Hypothesis
from partcnv_cli.data.sample import Sample
from partcnv_cli.data.shares import share_with_interval
from partcnv_cli.model.published.joined_clones import clone_fit
from partcnv_cli.model.published.region_fits import fit_changes, unfitted
from partcnv_cli.model.sex import check_sex

NOTHING = (
    "The karyotype has no gain or loss that can be located, so the published methods have nothing "
    "to look for. The default method searches the whole genome."
)
NEEDS_ALLELES = "Only the default method, with the cells' alleles, sees a loss of heterozygosity."
DONOR_UNTESTED = (
    "The donor's cells were told by XIST and Y. Whether the recipient's are left is not tested."
)


def fit_published(sample: Sample, hypothesis: Hypothesis, *, refine: bool) -> Fit:
    """partCNV, or with `refine` partCNVH. They know no loss of heterozygosity."""
    changes = {
        each.id: unfitted(sample, each, NEEDS_ALLELES)
        for each in hypothesis.aberrations
        if each.change == "loh"
    }
    fit = _fit_dosage(sample, hypothesis.without(changes), refine=refine)
    warnings = [f"{name} was not tested. {NEEDS_ALLELES}" for name in changes]
    changes |= {each.aberration.id: each for each in fit.aberrations}
    clones = zip(fit.clones, hypothesis.clones, strict=True)
    return replace(
        fit,
        aberrations=tuple(changes[each.id] for each in hypothesis.aberrations),
        clones=tuple(replace(each, clone=clone) for each, clone in clones),
        warnings=(*fit.warnings, *warnings),
    )


def _fit_dosage(sample: Sample, hypothesis: Hypothesis, *, refine: bool) -> Fit:
    sex = check_sex(sample, hypothesis)
    fits, clones = fit_changes(sample, hypothesis.without(sex.withheld), refine=refine)
    warnings = [*sex.warnings] + [
        f"{name} was not fitted, so a cell called normal may carry it. {fit.reason}"
        for name, fit in fits.items()
        if np.isnan(fit.fraction)
    ]
    patient = np.ones(len(sample)) if sex.donor is None else 1 - sex.donor
    changes = {
        each.id: _among(fits[each.id], patient)
        if each.id in fits
        else replace(unfitted(sample, each, sex.withheld[each.id]), verdict="inconclusive")
        for each in hypothesis.aberrations
    }
    p_aberrant = (1 - clones[:, 0]) * patient
    return Fit(
        aberrations=tuple(changes.values()),
        clones=tuple(
            clone_fit(hypothesis, clone, probability * patient, changes)
            for clone, probability in zip(hypothesis.clones, clones.T[1:], strict=True)
        ),
        p_aberrant=p_aberrant,
        donor=None if sex.donor is None else _donor(sex.donor * (1 - np.nan_to_num(p_aberrant))),
        warnings=tuple(warnings if changes else [*warnings, NOTHING]),
    )


def _among(fit: AberrationFit, patient: np.ndarray) -> AberrationFit:
    """With the carriers limited to the patient's cells, given as (cells,) probabilities."""
    probability = fit.probability * patient
    fraction, (low, high) = float(probability.mean()), fit.fraction_interval
    interval = min(low, fraction), high
    return replace(fit, probability=probability, fraction=fraction, fraction_interval=interval)


def _donor(probability: np.ndarray) -> Share:
    fraction, interval = share_with_interval(probability)
    return Share(
        probability=probability,
        fraction=fraction,
        fraction_interval=interval,
        verdict="untested",
        reason=DONOR_UNTESTED,
    )
