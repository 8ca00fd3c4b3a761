"""A clone with all its events, and the earlier clones that idem, sl or sdl may mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from partcnv_cli.karyotype.effects import Effect, count_of
from partcnv_cli.karyotype.misread import Unreadable
from partcnv_cli.karyotype.person import Person
from partcnv_cli.karyotype.written import CloneReference, Range, WrittenClone


@dataclass(frozen=True)
class Line:
    """A clone with all its events, one effect for each copy."""

    written: WrittenClone
    person: Person
    ploidy: int
    effects: tuple[Effect, ...]
    parent: int | None = None

    @property
    def acquired(self) -> list[Effect]:
        return [effect for effect in self.effects if not effect.event.constitutional]

    @property
    def count(self) -> Range:
        """The number of chromosomes that the events give."""
        least, most = count_of(self.effects)
        normal = self.person.chromosomes(self.ploidy)
        return normal + least, normal + most

    @cached_property
    def miss(self) -> int:
        """How far that is from the number that is written."""
        if not self.written.modal_number:
            return 0
        (least, most), (fewest, largest) = self.written.modal_number, self.count
        return max(least - largest, fewest - most, 0)


def parents_of(
    clone: WrittenClone, reference: CloneReference, earlier: Sequence[Line], notes: list[str]
) -> list[int]:
    """The earlier clones that idem, sl or sdl may mean."""
    own = [index for index, line in enumerate(earlier) if line.written.donor == clone.donor]
    if not own:
        raise Unreadable(
            reference.position,
            f"{reference.text} repeats an earlier clone, and there is none."
            " Write the sex chromosomes and the events in full.",
        )
    abnormal = [i for i in own if earlier[i].acquired or earlier[i].ploidy != 2] or own[:1]
    first, *later = abnormal
    if first != own[0]:
        notes.append(f"The first clone is normal, so {reference.text} counts from the next.")
    stem = {effect.identity for effect in earlier[first].acquired}
    sidelines = [
        index
        for index in later
        if earlier[index].parent is not None
        or stem & {effect.identity for effect in earlier[index].acquired}
    ]
    stemlines = [index for index in abnormal if index not in sidelines]
    number = reference.number

    def numbered(indices: list[int]) -> list[int]:
        return indices if number is None else indices[number - 1 : number]

    if reference.kind != "sdl" and number is None:
        return [first]
    if reference.kind != "sdl":
        # Some laboratories write sl1 for the first sideline.
        found = numbered(stemlines) + (numbered(sidelines) if len(stemlines) == 1 else [])
    else:
        found = numbered(sidelines) or numbered(later)
        if not later and number in (None, 1):
            notes.append(f"{reference.text} is read as the stemline, the only clone before it.")
            found = [first]
    if not found:
        raise Unreadable(
            reference.position,
            f"no earlier clone is {reference.text}. The stemline is sl, and the clones that come"
            " from it are sdl1, sdl2 and so on.",
        )
    return found
