"""What to look for, from a karyotype, from regions, from both or from neither."""

from collections.abc import Sequence
from dataclasses import replace

from partcnv_cli.data.hypothesis import Hypothesis
from partcnv_cli.data.region import AUTOSOMES, Region
from partcnv_cli.errors import InputError
from partcnv_cli.genome.bands import name_region
from partcnv_cli.karyotype.aberrations import hypothesis_of
from partcnv_cli.karyotype.assays.joining import joined
from partcnv_cli.karyotype.assays.probes import core_of
from partcnv_cli.karyotype.meaning import ChangedSegment, Clone, Finding, Karyotype, Pattern
from partcnv_cli.karyotype.person import Person
from partcnv_cli.karyotype.reading import read_karyotype
from partcnv_cli.karyotype.regions import bands_named, read_region

DELTAS = {"gain": 1, "loss": -1, "loh": 0}


def make_hypothesis(
    karyotype: str | None = None,
    regions: Sequence[str] = (),
    changes: Sequence[str] = (),
    fractions: Sequence[float] = (),
) -> Hypothesis:
    """A region joins the karyotype as a FISH result does. A gain or a loss is of one copy."""
    if len(changes) != len(regions) or len(fractions) not in (0, len(regions)):
        raise InputError(
            f"got {len(regions)} `region=`, {len(changes)} `change=` and {len(fractions)}"
            " `fraction=`. Give each region its own change, and a fraction to all or to none."
        )
    for fraction in fractions:
        if not 0 <= fraction <= 1:
            raise InputError(f"`fraction=` {fraction:g} is not from 0 to 1. For 25%, write 0.25.")
    read = Karyotype() if karyotype is None else read_karyotype(karyotype)
    notes = list(read.notes)
    places = [_region(text, notes) for text in regions]
    for text, place in zip(regions, places, strict=True):
        if places.count(place) > 1:
            raise InputError(f"`region=` {text} is given twice. Give each region once.")
    chromosomes = {place.chromosome for place in places}
    if "chrY" in chromosomes and read.sex == "female":
        raise InputError("a `region=` is on Y, and the karyotype has none. Check both.")
    person = Person("male" if "chrY" in chromosomes else read.sex)
    if "chrX" in chromosomes and not person.sex:
        notes.append("X is taken to have two copies. For a male patient, give a karyotype.")
    shares: Sequence[float | None] = fractions or [None for _ in regions]
    patterns = [
        Pattern((_finding(text, place, change, person),), share)
        for text, place, change, share in zip(regions, places, changes, shares, strict=True)
    ]
    both = joined(replace(read, sex=person.sex, notes=tuple(notes)), patterns)
    further = tuple(replace(c, iscn=_in_words(c)) for c in both.clones[len(read.clones) :])
    return hypothesis_of(replace(both, clones=both.clones[: len(read.clones)] + further))


def _region(text: str, notes: list[str]) -> Region:
    try:
        return read_region(text, notes)
    except InputError as error:
        raise InputError(f"`region=`: {error}") from None


def _finding(text: str, place: Region, change: str, person: Person) -> Finding:
    if (delta := DELTAS.get(change.strip().lower())) is None:
        raise InputError(f"`change=` {change} is unknown. Write gain, loss or loh.")
    if not delta and place.chromosome not in AUTOSOMES:
        raise InputError(f"loh is looked for on chromosomes 1 to 22 only. Leave out {text}.")
    copies = ChangedSegment(place, person.copies(place.chromosome, 2), delta, certain=True)
    return Finding(text.strip(), copies, core_of(place), bands_named(text))


def _in_words(clone: Clone) -> str:
    return ", ".join(
        f"{change.kind} of {name_region(cause.region, cause.bands)}"
        for change, cause in zip(clone.changes, clone.causes, strict=True)
    )
