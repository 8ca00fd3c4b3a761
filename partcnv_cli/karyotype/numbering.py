"""From lines of events to clones with net copies and IDs."""

from collections.abc import Sequence
from dataclasses import replace
from string import ascii_lowercase

from partcnv_cli.karyotype.composites import variants_of
from partcnv_cli.karyotype.copies import dosage_of
from partcnv_cli.karyotype.line import Line
from partcnv_cli.karyotype.meaning import Clone
from partcnv_cli.karyotype.repairs import Caution, quoted


def clones_of(lines: Sequence[Line], total: int | None, notes: list[str]) -> list[Clone]:
    """`total` is all the metaphases that were counted."""
    loose = {e.position for line in lines if line.written.composite for e in line.written.events}
    identities: dict[object, int] = {}
    clones = []
    for line in lines:
        cells = variants_of(line, loose, notes)
        clone, *variants = (_clone(each, total, identities, notes) for each in cells)
        clones.append(replace(clone, variants=tuple(variants)))
        if clone.donor and line.acquired:
            notes.append(
                Caution(
                    f"The donor's clone {quoted(clone.iscn)} is abnormal, but only the patient's"
                    " changes are looked for. To look for it, give it as a karyotype without //."
                )
            )
    return _numbered(clones, notes)


def _clone(line: Line, total: int | None, identities: dict[object, int], notes: list[str]) -> Clone:
    written, (changes, causes) = line.written, dosage_of(line, notes)
    return Clone(
        id="donor" if written.donor else "normal",
        iscn=written.text,
        metaphases=written.metaphases,
        fraction=(written.metaphases or 0) / total if total else None,
        ploidy=line.ploidy,
        donor=written.donor,
        composite=written.composite,
        unidentified=written.incomplete or any(effect.unidentified for effect in line.acquired),
        changes=tuple(changes),
        causes=tuple(causes),
        events=tuple(identities.setdefault(e.identity, len(identities)) for e in line.acquired),
        parent=line.parent,
    )


def _numbered(clones: list[Clone], notes: list[str]) -> list[Clone]:
    """The patient's clones with a change get an ID. One with an earlier one's dosage gets its."""
    changed = [index for index, clone in enumerate(clones) if clone.changes and not clone.donor]
    ids: dict[object, str] = {}
    for number, index in enumerate(changed, start=1):
        clone, own = clones[index], f"clone_{number}"
        dosage = tuple((change.region, change.delta / change.baseline) for change in clone.changes)
        name = own if clone.variants else ids.setdefault((dosage, clone.composite), own)
        if name != own:
            notes.append(
                Caution(
                    f"{quoted(clone.iscn)} has the dosage of {name}, so expression cannot tell"
                    f" them apart. The cells of both are {name}."
                )
            )
        letters = zip(clone.variants, ascii_lowercase[1:], strict=False)
        variants = tuple(replace(variant, id=own + letter) for variant, letter in letters)
        clones[index] = replace(clone, id=name, variants=variants)
    return clones
