"""Write a file's changes as an array result, and read that beside the karyotype."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from lark import Token

from partcnv_cli.data.hypothesis import Sex
from partcnv_cli.data.region import AUTOSOMES, CHROMOSOMES
from partcnv_cli.errors import InputError
from partcnv_cli.genome.bands import both_arms, euchromatin, whole_chromosome
from partcnv_cli.karyotype.assays.arrays import array_place, with_unprobed_ends
from partcnv_cli.karyotype.assays.assay_findings import with_assay
from partcnv_cli.karyotype.assays.items import assays_in
from partcnv_cli.karyotype.dna import changes as large
from partcnv_cli.karyotype.dna.builds import in_grch38
from partcnv_cli.karyotype.dna.changes import Calls, DnaChange, covered_bases, weighted_median
from partcnv_cli.karyotype.dna.files import read_segment_rows
from partcnv_cli.karyotype.dna.segments import Segments, parsed_segments
from partcnv_cli.karyotype.meaning import Meaning
from partcnv_cli.karyotype.messages import Notes
from partcnv_cli.karyotype.person import Person
from partcnv_cli.karyotype.reading import read_karyotype
from partcnv_cli.karyotype.regions import without

X, Y = CHROMOSOMES.index("chrX"), CHROMOSOMES.index("chrY")
USUAL_OF_X_AND_Y = {"male": (1, 1), "female": (2, 0), None: (np.nan, np.nan)}
# One sample's segments overlap little. Those of two samples cover the genome twice.
MOST_OVERLAP = 0.3


def read_with_dna(karyotype: str | None, path: Path, sample: str | None = None) -> Meaning:
    """The meaning of a file of segments, and of the karyotype that it joins, if there is one."""
    alone = Meaning() if karyotype is None else read_karyotype(karyotype)
    notes = Notes()
    result = array_result(path, sample, alone.sex, notes)
    assays = list(assays_in(Token("SUFFIX", result, start_pos=0), donor=False))
    if alone.clones:
        both = read_karyotype(alone.text, assays)
    else:
        both = alone
        for assay in assays:
            both = with_assay(both, assay, Person(alone.sex), [], notes)
    return replace(both, notes=tuple(dict.fromkeys([*both.notes, *notes])))


def array_result(path: Path, sample: str | None, sex: Sex | None, notes: Notes) -> str:
    """In ISCN, or "" if the file shows no large change."""
    read = read_segment_rows(path, sample)
    segments = in_grch38(parsed_segments(read), read, notes)
    if others := len(read.rows) - len(segments):
        notes.append(
            f"The DNA's rows outside chromosomes 1 to 22, X and Y are left out ({others:,})."
        )
    if not read.vcf:
        _refuse_overlaps(segments, path)
    shown_sex = None if sex else _sex_in(segments)
    calls, changes = _read_changes(segments, sex or shown_sex, notes)
    notes.append(_summary(segments, calls, changes))
    items = [_item(change, calls.ploidy) for change in _as_arms(changes)]
    if shown_sex == "male" and any(each.region.chromosome not in AUTOSOMES for each in changes):
        items.append(f"(Y)x{calls.ploidy // 2}")  # which tells the sex that X is read against
    return f"arr[GRCh38] <{calls.ploidy}n>{','.join(items)}" if items else ""


def _read_changes(
    segments: Segments, sex: Sex | None, notes: Notes
) -> tuple[Calls, list[DnaChange]]:
    """The program's own calls come first. Their fixed cut-offs miss all of an impure tumour's."""
    calls = large.stated_calls(segments, USUAL_OF_X_AND_Y[sex])
    changes = large.large_changes(segments, calls)
    stated = np.isfinite(calls.step).any()
    autosomal = [each for each in changes if each.region.chromosome in AUTOSOMES]
    if np.isfinite(segments.log_ratio).any() and not autosomal:
        by_ratio = large.ratio_calls(segments)
        found = large.large_changes(segments, by_ratio)
        if not stated or (found and calls.ploidy == 2):
            calls = by_ratio
            changes = [*(replace(c, certain=c.certain and not stated) for c in found), *changes]
            notes.append(
                f"{'Its own calls show no large change. ' * bool(stated)}The DNA file's log ratios "
                f"count from {calls.threshold:.2g} off their usual level, for a long change."
            )
    if not stated and (segments.chromosome >= X).any() and np.isfinite(segments.log_ratio).any():
        notes.append("The DNA's X and Y are set aside, as their log ratios depend on a reference.")
    elif not sex and (segments.chromosome >= X).any():
        notes.append("The DNA's X and Y are set aside. To read them, give a karyotype for the sex.")
    if calls.ploidy != 2:
        notes.caution(f"Most of the DNA has {calls.ploidy} copies, so changes count against that.")
    return calls, changes


def _sex_in(segments: Segments) -> Sex | None:
    """Only where the copies leave no doubt: one X without Y is a woman's -X or a man's -Y."""
    bases = covered_bases(segments)

    def copies(number: int) -> float:
        own = bases * (segments.chromosome == number) * np.isfinite(segments.copies)
        whole = own.sum() > euchromatin(whole_chromosome(CHROMOSOMES[number])) / 2
        return round(weighted_median(segments.copies, own) or 0) if whole else np.nan

    if (copies(X), copies(Y)) == (1, 1):
        return "male"
    # Some programs give a man two copies of X, but never two haplotypes.
    both = bases @ ((segments.chromosome == X) & (segments.minor > 0.5))
    return "female" if both > large.SMALLEST_LOH and not copies(Y) >= 1 and copies(X) == 2 else None


def _refuse_overlaps(segments: Segments, path: Path) -> None:
    own = segments.take(segments.state != "loh")  # which an array lists apart from the copies
    start, end = (own.chromosome * 1e9 + each for each in (own.start, own.end))
    order = start.argsort()
    reached = np.maximum.accumulate(end[order])[:-1]
    twice = (np.minimum(reached, end[order][1:]) - start[order][1:]).clip(0).sum()
    if twice > max(MOST_OVERLAP * (end - start).sum(), whole_chromosome("chr1").end):
        raise InputError(
            f"{path}: its segments overlap, so it seems to hold several samples. Keep one's rows, "
            "or name their column sample and choose with `dna_sample=`."
        )


def _summary(segments: Segments, calls: Calls, changes: list[DnaChange]) -> str:
    aside = calls.evidence > 0
    for region in (each.region for each in changes):
        here = segments.chromosome == CHROMOSOMES.index(region.chromosome)
        aside &= ~(here & (segments.start < region.end) & (region.start < segments.end))
    text = (
        f"Of the DNA file's segments ({len(segments):,}), the changes large enough for expression "
        f"to show are listed ({len(changes) or 'none'})."
    )
    if aside.any():
        size = (segments.end - segments.start)[aside].sum() / 1e6
        text += (
            f" Smaller or weaker ones are set aside ({aside.sum():,}, of {size:,.1f} Mb in all)."
        )
    return text


def _item(change: DnaChange, ploidy: int) -> str:
    if change.step == large.LOH:
        what = f"x{ploidy}hmz"
    elif change.copies is None:
        what = " gain" if change.step > 0 else " loss"
    else:
        what = f"x{min(change.copies, 999)}"
    share = "" if change.share is None else f"[{max(change.share, 0.01):.2f}]"
    return f"{array_place(change.region)}{what}{'' if change.certain else '?'}{share}"


def _as_arms(changes: list[DnaChange]) -> list[DnaChange]:
    """A change of nearly all an arm or a chromosome takes it whole, and its neighbours give way."""
    wholes = {
        each.region: whole
        for each in changes
        if (whole := with_unprobed_ends(each.region)) != each.region
        or whole in both_arms(whole.chromosome)
    }
    return [
        replace(each, region=wholes.get(each.region) or without(each.region, wholes.values())[0])
        for each in changes
    ]
