"""Which clones the cells show, with their detected changes alone, and their karyotype."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress

import numpy as np

from partcnv_cli.analysis import DONOR, NORMAL, Analysis
from partcnv_cli.data.fit import AberrationFit, CloneFit
from partcnv_cli.data.hypothesis import Aberration
from partcnv_cli.karyotype.meaning import Meaning
from partcnv_cli.karyotype.messages import KaryotypeError
from partcnv_cli.karyotype.reading import read_karyotype
from partcnv_cli.karyotype.standing import Shown
from partcnv_cli.karyotype.suggested import born_as, suggested_karyotype

# With less of the cells than this, there is no normal clone: so many are mislabelled.
FEWEST_NORMAL = 0.01
# Of a composite's cells, the share whose set of changes is written as a clone.
FEWEST_ALIKE = 0.1


def suggestion(analysis: Analysis, listed: Meaning, earlier: Sequence[str]) -> str | None:
    """`earlier` are the karyotypes of the patient's earlier samples, the latest first."""
    if not (clones := [shown for _, shown in shown_clones(analysis)]):
        return None
    so_far = [listed, *read_all(earlier)]
    hypothesis, fit, labels = analysis.hypothesis, analysis.fit, analysis.cells["clone"]
    normal, donor = bool(np.mean(labels == NORMAL) >= FEWEST_NORMAL), bool(np.any(labels == DONOR))
    if hypothesis.has_donor and not (fit.donor and np.isfinite(fit.donor.fraction)):
        # The cells do not say whose the normal ones are, so the latest karyotype does.
        latest = next((each.clones for each in so_far if each.clones), ())
        own = any(not (each.donor or each.changes or each.events) for each in latest)
        normal, donor = normal and own, normal
    # After a transplant the cells may look like the donor's.
    sex = hypothesis.sex or hypothesis.earlier_sex or (None if hypothesis.donor_sex else fit.sex)
    other = born_as(so_far, hypothesis.donor_sex or fit.sex, donor=True)[0] if donor else None
    return suggested_karyotype(clones, sex, so_far, normal=normal, donor=other)


def read_all(karyotypes: Sequence[str]) -> Iterator[Meaning]:
    """Without one that only the version which stored it could read."""
    for text in karyotypes:
        with suppress(KaryotypeError):
            yield read_karyotype(text)


def shown_clones(analysis: Analysis) -> list[tuple[CloneFit, Shown]]:
    """The detected clones that have cells. Every detected change is in one of them."""
    listed, found = (
        [each for each in changes if each.verdict == "detected"]
        for changes in (analysis.fit.aberrations, analysis.fit.found)
    )
    detected = {each.aberration.id: _as_seen(each, each.aberration.iscn) for each in listed}
    detected |= {each.aberration.id: _as_seen(each, "") for each in found}
    candidates = []
    for fit in (each for each in analysis.fit.clones if each.verdict != "not_detected"):
        # A gain or loss without a step is a part of a larger one, which has it.
        steps = {n: s for n, s in fit.clone.steps.items() if n in detected}
        steps = {n: s for n, s in steps.items() if s or detected[n].change == "loh"}
        for names, share, common in _kinds_of_cell(fit, list(steps), analysis):
            changes = {detected[name]: steps[name] for name in names}
            shown = Shown(changes, share, fit.clone.ploidy, fit.clone.iscn)
            candidates.append((common and fit.verdict == "detected", fit, shown))
    chosen = [(fit, shown) for sure, fit, shown in candidates if sure and shown.changes]
    for _, fit, shown in sorted(candidates, key=lambda each: -each[2].fraction):
        if shown.changes.keys() - {change for _, each in chosen for change in each.changes}:
            chosen.append((fit, shown))
    return chosen


def _as_seen(fit: AberrationFit, iscn: str) -> Aberration:
    return replace(fit.aberration, iscn=iscn, region=fit.refined_region, effects=None)


def _kinds_of_cell(
    fit: CloneFit, names: Sequence[str], analysis: Analysis
) -> Iterator[tuple[Sequence[str], float, bool]]:
    """Each set of changes that share a cell, its share of all cells, and whether it has enough."""
    own, share = analysis.cells["clone"] == fit.clone.id, float(np.nan_to_num(fit.fraction))
    if not (fit.clone.composite and names and own.any()):
        yield names, share, bool(own.any())
        return
    carried = np.array([analysis.cells[f"p_{name}"][own] > 0.5 for name in names])
    for pattern, cells in Counter(map(bytes, carried.T)).items():
        part = cells / int(own.sum())
        yield list(compress(names, pattern)), share * part, part >= FEWEST_ALIKE
    # For a change that no cell has with any confidence.
    yield from (([name], 0.0, False) for name in names)
