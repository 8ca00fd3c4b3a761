"""The default method, from a sample to its fit."""

from dataclasses import replace

import numpy as np

from partcnv_cli.data.fit import AberrationFit, Burden, CloneFit, Fit
from partcnv_cli.data.hypothesis import Hypothesis
from partcnv_cli.data.progress import Progress, silent
from partcnv_cli.data.sample import Sample
from partcnv_cli.data.side_information import SideInformation
from partcnv_cli.model.calls.aberration_fits import aberration_fits
from partcnv_cli.model.calls.cell_bins import cell_bins
from partcnv_cli.model.calls.clone_fits import MAY_BE_DOUBLETS, clone_fits, in_any_clone, overall
from partcnv_cli.model.calls.clone_segments import changed_share, clone_segments
from partcnv_cli.model.calls.donor import donor_share, unknown_donor
from partcnv_cli.model.calls.earlier import record_of, with_earlier_verdicts
from partcnv_cli.model.calls.gene_effects import with_expression
from partcnv_cli.model.calls.landscape import landscape_of
from partcnv_cli.model.calls.limits import detection_limits
from partcnv_cli.model.calls.named import Named, name_findings
from partcnv_cli.model.calls.phase import balance_of, haplotypes_of, learnt_kinds
from partcnv_cli.model.calls.ploidy_notes import ploidy_notes
from partcnv_cli.model.calls.warnings import warnings_of
from partcnv_cli.model.normal.model import too_little
from partcnv_cli.model.sex import SexCheck, check_sex
from partcnv_cli.model.verdicts.findings import Findings, find
from partcnv_cli.model.verdicts.verdict import UNKNOWN, UNTESTED_CARRIER


def fit_adjusted(
    sample: Sample,
    hypothesis: Hypothesis,
    side: SideInformation,
    *,
    seed: int = 0,
    threads: int = 1,
    progress: Progress = silent,
) -> Fit:
    sex = check_sex(sample, hypothesis)
    if (findings := find(sample, hypothesis, side, sex, seed, threads, progress)) is None:
        fit = _untested(sample, hypothesis)
    else:
        named = name_findings(findings)
        fit = _with_haplotypes(_tested(findings, named, sex), findings, named, side, threads)
        warnings = tuple(warnings_of(findings, fit, side))
        fit = replace(fit, warnings=warnings, record=record_of(findings, fit))
    if hypothesis.records:
        fit = with_earlier_verdicts(fit, hypothesis.records)
    return replace(fit, sex=sex.sex, warnings=(*sex.warnings, *fit.warnings))


def _tested(findings: Findings, named: Named, sex: SexCheck) -> Fit:
    best = findings.best.clones
    # What the tree lacks could only be in the patient's cells, and hardly in declared normals.
    eligible = np.exp(best.bins.cells.log_eligible) * named.shares.probability(~best.genomes.donor)
    clones = [with_expression(findings.sample, e) for e in clone_fits(findings, named, eligible)]
    listed, found = aberration_fits(findings, named, clones, eligible)
    p_aberrant, p_found = overall(findings, named, clones, sex.unexplained)
    whole = in_any_clone(findings, named, clones)
    burden = Burden(whole.fraction, whole.interval)
    return Fit(
        aberrations=listed,
        found=found,
        clones=tuple(clones),
        p_aberrant=p_aberrant,
        p_found=p_found,
        burden=burden,
        donor=donor_share(findings, named, burden) if findings.hypothesis.has_donor else None,
        notes=(
            *ploidy_notes(findings, named),
            *(f"The cells of {name} {MAY_BE_DOUBLETS}" for name in sorted(named.doublets)),
        ),
        normalization=findings.sample.normalization,
        landscape=landscape_of(best),
        limits=detection_limits(findings),
        segments=clone_segments(findings, named, clones, len(sex.markers.y_columns)),
        cell_bins=cell_bins(best),
        changed_share=changed_share(findings, named),
    )


def _with_haplotypes(
    fit: Fit, findings: Findings, named: Named, side: SideInformation, threads: int
) -> Fit:
    if not (findings.people and (alleles := findings.data.alleles)):
        return fit
    best, patient = findings.best.clones, findings.people.patient
    kinds = learnt_kinds(best, alleles)
    own = None if patient is None else haplotypes_of(alleles.snps, kinds, patient, side.haplotypes)
    return replace(
        fit, balance=balance_of(best, named, alleles.snps, kinds, threads), haplotypes=own
    )


def _untested(sample: Sample, hypothesis: Hypothesis) -> Fit:
    doubt = np.full(len(sample), UNTESTED_CARRIER)
    unknown = {
        "probability": doubt,
        "fraction": np.nan,
        "fraction_interval": (0.0, 1.0),
        "verdict": "inconclusive",
        "reason": too_little(sample),
    }
    aberrations = tuple(
        AberrationFit(
            aberration=each,
            genes=(genes := np.flatnonzero(sample.genes.inside(each.region))),
            changed=np.ones(len(genes), dtype=bool),
            refined_region=each.region,
            fraction_without_prior=np.nan,
            presence=UNKNOWN,
            **unknown,  # type: ignore[arg-type]
        )
        for each in hypothesis.aberrations
    )
    unknown["probability"] = doubt / max(len(hypothesis.clones), 1)
    clones = tuple(CloneFit(clone=each, **unknown) for each in hypothesis.clones)  # type: ignore[arg-type]
    donor = unknown_donor(len(sample)) if hypothesis.has_donor else None
    warning = f"The genome was not searched. {too_little(sample)}"
    return Fit(
        aberrations=aberrations, clones=clones, p_aberrant=doubt, donor=donor, warnings=(warning,)
    )
