"""Read a report: text -> clones as written -> all their events -> net copies -> other assays."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from partcnv_cli.errors import InputError
from partcnv_cli.karyotype import free_text
from partcnv_cli.karyotype.assays.assay_findings import with_assay
from partcnv_cli.karyotype.assays.items import Assay, assays_in
from partcnv_cli.karyotype.assays.markers import with_markers_named
from partcnv_cli.karyotype.clone_reader import read_written
from partcnv_cli.karyotype.grammar import LOOKALIKES
from partcnv_cli.karyotype.meaning import Meaning
from partcnv_cli.karyotype.messages import KaryotypeError, Notes, Unreadable, quoted
from partcnv_cli.karyotype.net_copies import causes_of, clones_of
from partcnv_cli.karyotype.omitted_breakpoints import written_out
from partcnv_cli.karyotype.person import person_of
from partcnv_cli.karyotype.stemlines import CloneLine, line_of

# With more tokens that cannot be read, the rest is not to be trusted either.
MOST_SET_ASIDE = 3
# Characters. The longest of 11,700 real karyotypes has about a tenth of this.
LONGEST = 10_000
CLONE_START = re.compile(r"\W*\d\d[-~<>n?\d\s]*[,;.]?\s*(x|y|idem|sl|inc)", re.IGNORECASE)


def read_karyotype(text: str, further: Sequence[Assay] = ()) -> Meaning:
    """The meaning of an ISCN string. Raises KaryotypeError, which points at the character.

    `further` assays are read as if they were written after it.
    """
    try:
        if len(text) > LONGEST:
            raise Unreadable(
                LONGEST, f"it is over {LONGEST:,} characters long. Give one sample's karyotype."
            )
        return replace(_read_mended(text, further), text=text)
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


def _read_mended(given: str, further: Sequence[Assay]) -> Meaning:
    notes = Notes()
    text = free_text.unescaped(given, notes)
    if failure := free_text.failure_in(text):
        words = quoted(failure.strip(" ,.:;/-"))
        notes.caution(f"'{words}' is taken to mean that no karyotype is known.")
        text = text[len(failure) :].rjust(len(text))
        if not text.strip():
            return Meaning(notes=tuple(notes))
    try:
        return _read(text, Notes(notes), further)
    except Unreadable as error:
        refusal = error
    for mend in (free_text.without_joined_remarks, free_text.closed_up):
        if (mended := mend(text, tried := Notes(notes))) != text:
            with suppress(Unreadable):
                return _read(mended, tried, further)
    for _ in range(MOST_SET_ASIDE):
        if not (text := free_text.without_token(text, refusal.position, notes)):
            break
        try:
            karyotype = _read(text, Notes(notes), further)
        except Unreadable as error:
            refusal = error
            continue
        # With nothing else to look for, a mistyped karyotype would pass for a normal one.
        if any(clone.changes for clone in karyotype.clones):
            return karyotype
        break
    raise refusal


def _read(text: str, notes: Notes, further: Sequence[Assay]) -> Meaning:
    written = read_written(text, notes)
    assays = [assay for suffix in written.suffixes for assay in assays_in(*suffix)]
    clones = written_out(with_markers_named(written.clones, assays, notes), notes)
    patient = person_of([clone for clone in clones if not clone.donor], notes)
    donor = person_of([clone for clone in clones if clone.donor], notes)
    lines: list[CloneLine] = []
    for clone in clones:
        lines.append(line_of(clone, donor if clone.donor else patient, lines, notes))
    counts = [clone.metaphases for clone in clones]
    total = None if None in counts else sum(filter(None, counts)) + written.other_metaphases or None
    read = clones_of(lines, total, notes)
    if None in counts and any(clone.changes for clone in read):
        notes.append("A count of metaphases is missing, so the karyotype gives no shares.")
    karyotype = Meaning(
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
    for assay in sorted([*assays, *further], key=lambda assay: assay.fish):
        karyotype = with_assay(karyotype, assay, patient, own, notes)
    return replace(karyotype, notes=tuple(dict.fromkeys([*notes, *karyotype.notes])))
