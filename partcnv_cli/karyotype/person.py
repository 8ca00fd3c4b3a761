"""What all of a person's cells share: the sex, and constitutional changes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from partcnv_cli.data.hypothesis import Sex
from partcnv_cli.data.region import AUTOSOMES
from partcnv_cli.karyotype.effects import Effect, effects_of, implied_effects
from partcnv_cli.karyotype.inherited_events import takes_away
from partcnv_cli.karyotype.messages import Notes, Unreadable, quoted
from partcnv_cli.karyotype.written import WrittenClone

SEX_CHROMOSOMES = ("chrX", "chrY")
# ISCN's range for a near-diploid clone.
NEAR_DIPLOID = range(35, 58)


@dataclass(frozen=True)
class Person:
    """The patient, or the donor."""

    sex: Sex | None
    constitutional: tuple[Effect, ...] = ()

    def copies(self, chromosome: str, ploidy: int) -> int:
        """Before constitutional changes. A man's triploid cell is XXY, and a haploid one XY."""
        if chromosome not in SEX_CHROMOSOMES:
            return ploidy
        if self.sex != "male":
            return ploidy if chromosome == "chrX" else 0
        return (ploidy + 1) // 2 if chromosome == "chrX" else max(ploidy // 2, 1)

    def chromosomes(self, ploidy: int) -> int:
        return len(AUTOSOMES) * ploidy + sum(self.copies(name, ploidy) for name in SEX_CHROMOSOMES)

    def inborn(self, ploidy: int) -> tuple[Effect, ...]:
        return self.constitutional * max(ploidy // 2, 1)


def person_of(clones: Sequence[WrittenClone], notes: Notes, sex: Sex | None = None) -> Person:
    person = Person(sex or _sex_of(clones))
    constitutional: list[Effect] = []
    for clone in clones:
        marked = _marked_sex_chromosomes(clone, person)
        for event in clone.events:
            if event.constitutional and not takes_away(event):
                marked += effects_of(event, notes)
        if not _near_diploid(clone):
            marked = list({effect.identity: effect for effect in marked}.values())
        known = [effect.identity for effect in constitutional]
        constitutional += [effect for effect in marked if effect.identity not in known]
    for effect in constitutional:
        notes.caution(f"{effect.event} is constitutional, so it marks no clone.")
    return replace(person, constitutional=tuple(constitutional))


def _near_diploid(clone: WrittenClone) -> bool:
    return clone.modal_number is None or clone.modal_number[0] in NEAR_DIPLOID


def _sex_of(clones: Sequence[WrittenClone]) -> Sex | None:
    def shows_y(clone: WrittenClone) -> bool:
        named = any("chrY" in event.named for event in clone.events if not event.alternatives)
        return named or bool(clone.sex and clone.sex.y)

    def x_count(clone: WrittenClone) -> int:
        taken = (e.head.chromosomes for e in clone.events if e.sign <= 0 and not e.alternatives)
        sex = clone.sex
        return sex.x + sum(names.count("chrX") for names in taken) if sex and sex.telling else 0

    if any(map(shows_y, clones)):
        for clone in filter(_near_diploid, clones):
            if (sex := clone.sex) and sex.telling and sex.x > 1 and not shows_y(clone):
                raise Unreadable(
                    sex.position,
                    f"this clone is {quoted(sex.text)}, but another has a Y. After a transplant,"
                    " write the patient's clones, then //, then the donor's. If Y was lost,"
                    " write -Y.",
                )
        return "male"
    # Where a haploid clone has doubled, it is XX in a man too.
    haploid = any(c.modal_number and c.modal_number[1] < NEAR_DIPLOID.start for c in clones)
    telling = [clone for clone in clones if not haploid or clone.modal_number == (46, 46)]
    turner = any(clone.sex and clone.sex.constitutional for clone in clones)
    return "female" if turner or any(x_count(clone) > 1 for clone in telling) else None


def _marked_sex_chromosomes(clone: WrittenClone, person: Person) -> list[Effect]:
    """The constitutional gains and losses that XXYc or Xc stand for."""
    sex = clone.sex
    if not (sex and sex.constitutional and _near_diploid(clone)):
        return []
    abnormal = Counter(name for e in clone.events if not e.sign for name in e.head.chromosomes)
    written = zip(SEX_CHROMOSOMES, (sex.x, sex.y), strict=True)
    extras = {name: n + abnormal[name] - person.copies(name, 2) for name, n in written}
    effects = implied_effects(sex.text, sex.position, extras)
    return [replace(each, event=replace(each.event, constitutional=True)) for each in effects]
