"""Read a report: text -> clones as written -> all their events -> net copies -> other assays."""

import re
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from partcnv_cli.errors import InputError
from partcnv_cli.karyotype.abbreviations import written_out
from partcnv_cli.karyotype.assays.assay_findings import with_assay
from partcnv_cli.karyotype.assays.items import TECHNIQUE, assays_in
from partcnv_cli.karyotype.assays.markers import with_markers_named
from partcnv_cli.karyotype.assays.prose import with_prose_marked
from partcnv_cli.karyotype.copies import causes_of
from partcnv_cli.karyotype.exports import (
    closed_up,
    unescaped,
    without_joined_remarks,
    without_token,
)
from partcnv_cli.karyotype.failed import failure_in
from partcnv_cli.karyotype.grammar import LOOKALIKES
from partcnv_cli.karyotype.line import Line
from partcnv_cli.karyotype.lineage import line_of
from partcnv_cli.karyotype.meaning import Karyotype
from partcnv_cli.karyotype.misread import KaryotypeError, Unreadable
from partcnv_cli.karyotype.numbering import clones_of
from partcnv_cli.karyotype.person import person_of
from partcnv_cli.karyotype.repairs import Caution, quoted
from partcnv_cli.karyotype.syntax import read_written

# With more tokens that cannot be read, the rest is not to be trusted either.
MOST_SET_ASIDE = 3
# Characters. The longest of 11,700 real karyotypes has about a tenth of this.
LONGEST = 10_000
CLONE_START = re.compile(r"\W*\d\d[-~<>n?\d\s]*[,;.]?\s*(x|y|idem|sl|inc)", re.IGNORECASE)


def read_karyotype(text: str) -> Karyotype:
    """The meaning of an ISCN string. Raises KaryotypeError, which points at the character."""
    try:
        if len(text) > LONGEST:
            raise Unreadable(
                LONGEST, f"it is over {LONGEST:,} characters long. Give one sample's karyotype."
            )
        return replace(_read_mended(text), text=text)
    except Unreadable as error:
        raise KaryotypeError(text, error.position, error.reason) from None


def karyotype_in_file(path: Path) -> str:
    """The one karyotype of a text file, which may be wrapped over several lines."""
    with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(2 * LONGEST)
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. Save the karyotype as plain UTF-8 text.")
    if len(text) == 2 * LONGEST:
        raise InputError(f"{path} is too long for a karyotype. Give a file with one sample's.")
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    if not lines:
        raise InputError(f"{path} is empty. Put the karyotype in it.")
    # Joined, two patients' karyotypes would be read as the clones of one.
    starts = sum(_begins_anew(before, line) for before, line in pairwise(lines))
    if starts:
        raise InputError(
            f"{path} seems to hold {starts + 1} karyotypes. Keep this sample's alone. To wrap a"
            " long one, break the line after a comma or a /."
        )
    return " ".join(lines)


def _begins_anew(before: str, line: str) -> bool:
    if before.endswith("/") or not any(character.isdigit() for character in before):
        return False
    line = line.translate(LOOKALIKES)
    return bool(CLONE_START.match(line)) or (line[0] in "+-" and not before.endswith(","))


def _read_mended(given: str) -> Karyotype:
    notes: list[str] = []
    text = unescaped(given, notes)
    if failure := failure_in(text):
        words = quoted(failure.strip(" ,.:;/-"))
        notes.append(Caution(f"'{words}' is taken to mean that no karyotype is known."))
        text = text[len(failure) :].rjust(len(text))
        if not text.strip():
            return Karyotype(notes=tuple(notes))
    try:
        return _read(text, notes.copy())
    except Unreadable as error:
        first = error
    remarks: list[str] = []
    if (plain := without_joined_remarks(text, remarks)) != text:
        with suppress(Unreadable):
            return _read(plain, [*notes, *remarks])
    technique = TECHNIQUE.search(text)
    closed = closed_up(text, technique.start() if technique else len(text))
    if closed != text:
        with suppress(Unreadable):
            return _read(closed, [*notes, "Spaces inside words or numbers are left out."])
    position = first.position
    for _ in range(MOST_SET_ASIDE):
        if (shorter := without_token(text, position, notes)) is None:
            break
        text = shorter
        try:
            karyotype = _read(text, notes.copy())
        except Unreadable as error:
            first, position = error, error.position
            continue
        # With nothing else to look for, a mistyped karyotype would pass for a normal one.
        if any(clone.changes for clone in karyotype.clones):
            return karyotype
        break
    raise first


def _read(text: str, notes: list[str]) -> Karyotype:
    written = read_written(text, notes)
    assays = [with_prose_marked(each) for suffix in written.suffixes for each in assays_in(*suffix)]
    clones = written_out(with_markers_named(written.clones, assays, notes), notes)
    patient = person_of([clone for clone in clones if not clone.donor], notes)
    donor = person_of([clone for clone in clones if clone.donor], notes)
    lines: list[Line] = []
    for clone in clones:
        lines.append(line_of(clone, donor if clone.donor else patient, lines, notes))
    counts = [clone.metaphases for clone in clones]
    total = None if None in counts else sum(filter(None, counts)) + written.other_metaphases or None
    read = clones_of(lines, total, notes)
    if None in counts and any(clone.changes for clone in read):
        notes.append("A count of metaphases is missing, so the share of each clone is unknown.")
    karyotype = Karyotype(
        clones=tuple(read),
        sex=patient.sex,
        donor_sex=donor.sex,
        constitutional=tuple(dict.fromkeys(c.region for c in causes_of(patient.constitutional))),
        lines=tuple(lines),
        metaphases=total,
    )
    if not (clones or assays):
        raise Unreadable(len(text.rstrip()), "it ends too soon. Add the result.")
    own = [line for line in lines if not line.written.donor]
    # FISH last, since an array that repeats it knows the ends better.
    for assay in sorted(assays, key=lambda assay: assay.fish):
        karyotype = with_assay(karyotype, assay, patient, own, notes)
    return replace(karyotype, notes=tuple(dict.fromkeys([*notes, *karyotype.notes])))
