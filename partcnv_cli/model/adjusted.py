"""The default method, from a sample to its fit."""

from dataclasses import replace

import numpy as np

from partcnv_cli.data.fit import AberrationFit, CloneFit, Fit
from partcnv_cli.data.hypothesis import Hypothesis
from partcnv_cli.data.progress import Progress, silent
from partcnv_cli.data.sample import Sample
from partcnv_cli.data.side_information import SideInformation
from partcnv_cli.model.alleles.people import People
from partcnv_cli.model.calls.aberration_fits import aberration_fits
from partcnv_cli.model.calls.cell_bins import cell_bins
from partcnv_cli.model.calls.classes import describe_classes
from partcnv_cli.model.calls.clone_fits import clone_fits, hint_warning, overall
from partcnv_cli.model.calls.clone_segments import changed_share, clone_segments
from partcnv_cli.model.calls.donor import donor_by_genotype, donor_by_sex, patient_of
from partcnv_cli.model.calls.gene_effects import with_expression
from partcnv_cli.model.calls.landscape import landscape_of
from partcnv_cli.model.calls.limits import detection_limits
from partcnv_cli.model.calls.phase import balance_of, haplotypes_of, learnt_kinds
from partcnv_cli.model.calls.ploidy_notes import ploidy_notes
from partcnv_cli.model.normal.model import too_little
from partcnv_cli.model.search.tree_search import SEARCHED_CELLS
from partcnv_cli.model.sex import check_sex
from partcnv_cli.model.verdicts.findings import find
from partcnv_cli.model.verdicts.verdict import MAX_UNDETECTED

# Declared normals are overruled from this many carriers among them, and this share.
DECLARED_CARRIERS = (5, 0.02)
SEVERAL_PEOPLE = (
    "The genotypes show {} people, and shares are of all their cells. After a transplant, write "
    "the donor's cells in the karyotype after //."
)
WHOSE_UNKNOWN = (
    "The genotypes show {} people, but not which is the patient. An earlier sample with alleles "
    "would."
)
UNCHECKED_SIZE = (
    f"A clone shows only among all the cells, and not among {SEARCHED_CELLS:,} of them. How often "
    "so many real cells give a false one is not known, so confirm it by another assay."
)
NO_SNPS = "No SNP of the autosomes is covered in two cells, so the alleles were not used."


def fit_adjusted(
    sample: Sample,
    hypothesis: Hypothesis,
    side_information: SideInformation,
    *,
    seed: int = 0,
    threads: int = 1,
    progress: Progress = silent,
) -> Fit:
    sex = check_sex(sample, hypothesis)
    findings = find(sample, hypothesis, side_information, sex, seed, threads, progress)
    if findings is None:
        fit = _untested(sample, hypothesis)
    else:
        classes = describe_classes(findings)
        member, warnings = _with_declared(classes.shares.member, side_information.normal)
        classes = replace(classes, shares=replace(classes.shares, member=member))
        eligible = np.exp(findings.search.bins.cells.log_eligible, dtype=float)
        clones = tuple(
            with_expression(sample, each) for each in clone_fits(findings, classes, eligible)
        )
        listed, found = aberration_fits(findings, classes, clones, eligible)
        p_aberrant, p_found = overall(findings, classes, clones, sex.unexplained)
        fit = Fit(
            aberrations=listed,
            found=found,
            clones=clones,
            p_aberrant=p_aberrant,
            p_found=p_found,
            notes=tuple(ploidy_notes(findings, classes)),
            warnings=(
                *warnings,
                *[UNCHECKED_SIZE] * findings.search.needed_all_cells,
                *(
                    hint_warning(each, findings.search.bins)
                    for each in findings.hints
                    if each.cells
                ),
            ),
            normalization=findings.sample.normalization,
            landscape=landscape_of(findings.search.clones, sex.y_tells),
            limits=detection_limits(findings, sex.y_tells),
            segments=clone_segments(findings.search, classes, sex),
            cell_bins=cell_bins(findings.search.clones, sex.y_tells),
            changed_share=changed_share(findings.search, classes),
        )
    changed = np.fmax(fit.p_aberrant, 0 if fit.p_found is None else fit.p_found)
    # What is only suspected of a cell says nothing of whose it is.
    in_clone = np.where(changed > MAX_UNDETECTED, changed, 0)
    fit = replace(
        fit, donor=donor_by_sex(sex, in_clone), sex=sex.sex, warnings=(*sex.warnings, *fit.warnings)
    )
    if findings is None or findings.people is None:
        return fit
    patient = patient_of(findings.people, hypothesis, sex, in_clone)
    fit = _with_people(fit, hypothesis, findings.people, patient, in_clone)
    if (alleles := findings.search.bins.alleles) is None:
        return replace(fit, warnings=(*fit.warnings, NO_SNPS))
    kinds, earlier = learnt_kinds(findings.search.clones, alleles), side_information.haplotypes
    return replace(
        fit,
        balance=balance_of(findings.search.clones, classes, alleles, kinds, threads),
        haplotypes=None if patient is None else haplotypes_of(alleles, kinds, patient, earlier),
    )


def _with_people(
    fit: Fit, hypothesis: Hypothesis, people: People, patient: int | None, in_clone: np.ndarray
) -> Fit:
    """The donor's cells by their genotypes, or a warning of the further people."""
    if hypothesis.has_donor and patient is not None:
        fit = replace(fit, donor=donor_by_genotype(people, patient, in_clone) or fit.donor)
    elif len(people.likelihood) > 1:
        warning = WHOSE_UNKNOWN if hypothesis.has_donor else SEVERAL_PEOPLE
        fit = replace(fit, warnings=(*fit.warnings, warning.format(len(people.likelihood))))
    return fit


def _untested(sample: Sample, hypothesis: Hypothesis) -> Fit:
    doubt = np.full(len(sample), MAX_UNDETECTED)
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
            presence=0.5,
            **unknown,  # type: ignore[arg-type]
        )
        for each in hypothesis.aberrations
    )
    unknown["probability"] = doubt / max(len(hypothesis.clones), 1)
    clones = tuple(CloneFit(clone=each, **unknown) for each in hypothesis.clones)  # type: ignore[arg-type]
    warning = f"The genome was not searched. {too_little(sample)}"
    return Fit(aberrations=aberrations, clones=clones, p_aberrant=doubt, warnings=(warning,))


def _with_declared(
    member: np.ndarray, declared: np.ndarray | None
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Declared normals are in class 0, unless the cells say that the list is wrong."""
    if declared is None:
        return member, ()
    carriers, (count, share) = int(((member[0] < 0.1) * declared).sum()), DECLARED_CARRIERS
    if carriers >= max(count, share * declared.sum()):
        return member, (
            f"{carriers:,} of the {declared.sum():,.0f} cells that were declared normal carry a "
            "clone's changes, and are called by their counts. Myeloid cells that look normal "
            "often belong to the clone.",
        )
    member = member * (1 - declared)
    member[0] += declared
    return member, ()
