"""The cells beside the laboratory's report: the risk that they add, and where they disagree."""

from collections.abc import Iterator, Sequence
from typing import Any

from partcnv_cli.analysis import Analysis
from partcnv_cli.data.fit import AberrationFit, CloneFit
from partcnv_cli.data.hypothesis import Kind
from partcnv_cli.data.region import Region
from partcnv_cli.genome.bands import name_region, widened
from partcnv_cli.karyotype.abnormalities import with_copies, written_abnormalities
from partcnv_cli.karyotype.meaning import Meaning
from partcnv_cli.karyotype.person import Person
from partcnv_cli.karyotype.regions import covered, holds
from partcnv_cli.karyotype.risk import is_banded, risk_of, written_risk
from partcnv_cli.karyotype.sought import DELTAS
from partcnv_cli.karyotype.spelling import counted_bands
from partcnv_cli.karyotype.standing import SHOWN, BandCopies, Shown
from partcnv_cli.model.lineages import ONE_LINEAGE, main_lineage
from partcnv_cli.results.suggestion import shown_clones
from partcnv_cli.results.wording import percent

LYMPHOID = ("b", "plasma", "t_nk")
# Laboratories' cut-offs for a lost or extra signal reach up to about this share of the nuclei.
BELOW_CUT_OFF = 0.1

Entry = dict[str, Any]


def describe_laboratory(analysis: Analysis, listed: Meaning) -> dict[str, Any]:
    """`risk` and `contradictions`. `listed` is this sample's own report."""
    clones = shown_clones(analysis)
    myeloid = [shown for fit, shown in clones if not _is_lymphoid(fit)]
    person = Person(analysis.hypothesis.sex or analysis.fit.sex)
    counted = written_abnormalities(listed)[0]
    for clone in myeloid:
        has_y = any(change.region.chromosome == "chrY" for change in clone.changes)
        deltas = BandCopies(clone, Person("male") if has_y else person).deltas
        bands = (zip(counted_bands(name), own, strict=True) for name, own in deltas.items())
        counted = with_copies(counted, [each for own in bands for each in own], clone.ploidy)
    searched = analysis.fit.p_found is not None
    risk = {
        "written": written_risk(listed),
        "with_cells": risk_of(counted, banded=is_banded(listed), searched=searched),
    }
    every = [shown for _, shown in clones]
    contradictions = [
        *_against_counts(analysis, every, listed),
        *_against_donor(analysis, every, listed),
        *_against_banding(risk, myeloid, listed),
        *_not_in_the_cells(analysis, listed),
    ]
    return {"risk": risk, "contradictions": contradictions}


def _is_lymphoid(clone: CloneFit) -> bool:
    """Such a clone is another disease than the MDS or AML, and seldom gives a metaphase."""
    shares = clone.lineages
    if main_lineage(shares) in (None, "other"):
        return False
    return sum(shares[name] for name in LYMPHOID) >= ONE_LINEAGE * (1 - shares["other"])


def _against_counts(
    analysis: Analysis, clones: Sequence[Shown], listed: Meaning
) -> Iterator[Entry]:
    """A detected gain or loss where FISH or an array counted none."""
    for fit in analysis.changes:
        name, kind, region = fit.aberration.id, fit.aberration.change, fit.refined_region
        sign = DELTAS[kind]
        # At another ploidy, two signals may be a loss.
        carriers = [c for c in clones if c.ploidy == 2 and any(e.id == name for e in c.changes)]
        against = dict.fromkeys(
            count.text
            for count in listed.counts
            if (holds(region, count.place) or holds(count.place, region))
            and all(delta * sign <= 0 for delta in count.deltas)
            and any(_step_at(clone, count.place, region) * sign > 0 for clone in carriers)
        )
        if against:
            text = ", ".join(against)
            small = " That may be too few for the test to see." * (fit.fraction < BELOW_CUT_OFF)
            sentence = f"A {_named(fit)} is detected in {percent(fit.fraction)} of the cells"
            yield _entry("assay", [name], f"{sentence}, but {text} shows no {kind} there.{small}")


def _step_at(clone: Shown, *places: Region) -> float:
    return sum(s for change, s in clone.changes.items() if all(map(change.region.overlaps, places)))


def _against_donor(analysis: Analysis, clones: Sequence[Shown], listed: Meaning) -> Iterator[Entry]:
    if not (listed.clones and all(clone.donor for clone in listed.clones)):
        return
    # A FISH result may name the donor's cells alone, with their share.
    if any(clone.fraction not in (None, 1) and clone.assay for clone in listed.clones):
        return
    donor, start = analysis.fit.donor, "The laboratory reports only the donor's cells, but"
    if clones:
        share = percent(sum(clone.fraction for clone in clones))
        yield _entry("all_donor", _ids(clones), f"{start} {share} of these cells are in a clone.")
    elif donor and donor.verdict == "detected":
        share = percent(1 - donor.fraction)
        yield _entry("all_donor", [], f"{start} {share} of these cells are the patient's.")


def _against_banding(
    risk: dict[str, Any], clones: Sequence[Shown], listed: Meaning
) -> Iterator[Entry]:
    written, seen = risk["written"], risk["with_cells"]
    added = ", ".join(name for name in seen["counted"] if name not in written["counted"])
    if not (is_banded(listed) and added):
        return
    share = percent(sum(clone.fraction for clone in clones))
    if not (written["counted"] or written["not_clonal"]):
        would = ", which together would make it complex" * seen["complex"]
        text = (
            f"The karyotype is normal, but {share} of the cells are in a clone. They show {added}"
        )
        yield _entry("normal_karyotype", _ids(clones), f"{text}{would}.")
    elif seen["complex"] and not written["complex"]:
        text = f"The karyotype is not complex, but would be with what RNA adds: {added}."
        yield _entry("not_complex", _ids(clones), text)


def _not_in_the_cells(analysis: Analysis, listed: Meaning) -> Iterator[Entry]:
    """Of this sample's report. That an earlier sample's change has gone contradicts nothing."""
    reported: dict[Kind, list[Region]] = {}
    for clone in (each for each in listed.clones if not each.donor):
        for part in (c for each in (clone, *clone.variants) for c in each.changes if c.certain):
            reported.setdefault(part.kind, []).append(part.region)
    for fit in (each for each in analysis.fit.aberrations if each.verdict == "not_detected"):
        change, limit = fit.aberration, fit.smallest_clone
        if change.iscn and covered(change.region, reported.get(change.change, ())) >= SHOWN:
            text = f"The laboratory reports {change.iscn}, but the cells show no {_named(fit)}."
            bound = f" It would have shown in as few as {percent(limit)} of them." if limit else ""
            yield _entry("not_in_cells", [change.id], text + bound)


def _entry(kind: str, changes: Sequence[str], text: str) -> Entry:
    return {"kind": kind, "changes": list(changes), "text": text}


def _ids(clones: Sequence[Shown]) -> list[str]:
    return list(dict.fromkeys(change.id for clone in clones for change in clone.changes))


def _named(fit: AberrationFit) -> str:
    region = fit.refined_region if fit.verdict == "detected" else fit.aberration.region
    kind = "loss of heterozygosity" if fit.aberration.change == "loh" else fit.aberration.change
    place = name_region(widened(region))
    return f"{kind} of {'chromosome ' * ('p' not in place and 'q' not in place)}{place}"
