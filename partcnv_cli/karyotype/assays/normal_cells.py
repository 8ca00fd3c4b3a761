"""Hold an assay's count of copies against the patient's normal cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from partcnv_cli.data.region import AUTOSOMES, Region
from partcnv_cli.karyotype.assays.items import AMPLIFIED, COUNTLESS, Copies
from partcnv_cli.karyotype.assays.probes import is_pseudoautosomal
from partcnv_cli.karyotype.messages import Notes
from partcnv_cli.karyotype.net_copies import net_at
from partcnv_cli.karyotype.person import Person
from partcnv_cli.karyotype.regions import centromere_of, holds
from partcnv_cli.karyotype.stemlines import CloneLine
from partcnv_cli.karyotype.written import Range


@dataclass(frozen=True)
class NormalCells:
    person: Person
    lines: Sequence[CloneLine]  # the patient's banded clones
    ploidy: int | None  # that the assay states
    inborn: Sequence[Copies]  # what the assay marks as constitutional

    def copies(self, place: Region) -> int:
        for each in self.inborn:
            if each.copies and each.place.overlaps(place) and not self.ploidy:
                return each.copies[0]
        ploidy = self.ploidy or 2
        inborn = net_at(self.person.inborn(ploidy), place)
        return self.person.copies(place.chromosome, ploidy) + inborn

    def fitting(self, seen: Copies) -> Range | None:
        """The changes of copies that a count allows. None where a word gives only the direction."""
        if not seen.copies:
            return (AMPLIFIED, COUNTLESS) if seen.change == AMPLIFIED else None
        usual = self.copies(seen.place)
        return seen.copies[0] - usual, seen.copies[1] - usual

    def is_focal(self, seen: Copies, deltas: Mapping[Region, int]) -> bool:
        """Cells live without a locus, or with dozens of it, but not so with a whole arm."""
        place, delta = seen.place, deltas.get(seen.place, 0)
        if delta < 0:
            return place.chromosome in AUTOSOMES and delta == -self.copies(place)
        polysomy = seen.copies and deltas.get(centromere_of(place.chromosome)) == delta
        return delta >= AMPLIFIED and not polysomy

    def delta(self, seen: Copies, notes: Notes) -> int | None:
        """The change of copies. None if the count does not tell it."""
        usual = self.copies(seen.place)
        if is_pseudoautosomal(seen.place) and self.person.sex != "female":
            if seen.copies != (2, 2):
                notes.caution(f"{seen} may be on X or on Y, and is set aside.")
            return None
        if not usual:
            return None
        if not seen.copies:
            # A probe that is there on one abnormal chromosome says nothing of the others.
            return seen.change or None
        least, most = (copies - usual for copies in seen.copies)
        if least < 0 < most:
            notes.caution(f"{seen} may be a gain or a loss, and is set aside.")
            return None
        # x2~3 is a gain in some of the cells.
        delta = max(least, 1) if most > 0 else min(most, -1) if least < 0 else 0
        if delta >= 0 and (seen.split or _broken(seen.place, delta, self.lines)):
            if delta:
                notes.append(f"Extra signals of {seen} are read as a rearrangement, not a gain.")
            return None
        return delta if self.ploidy or not delta else self._at_banded_ploidy(seen, delta, notes)

    def _at_banded_ploidy(self, seen: Copies, delta: int, notes: Notes) -> int | None:
        assert seen.copies
        place = seen.place
        for line in self.lines:
            copies = self.person.copies(place.chromosome, line.ploidy) + net_at(line.effects, place)
            if line.ploidy != 2 and seen.copies[0] <= copies <= seen.copies[1]:
                return max(net_at(line.acquired, place), -self.copies(place)) or None
        abnormal = [line.ploidy for line in self.lines if line.acquired or line.ploidy != 2]
        if delta > 0 and abnormal and min(abnormal) > 2:
            notes.caution(f"{seen} is set aside, as the clone is not diploid.")
            return None
        return delta


def _broken(place: Region, extra: int, lines: Sequence[CloneLine]) -> bool:
    """Whether a balanced event of the karyotype cuts the locus, and so explains a third signal."""
    balanced = (e.event.head for line in lines for e in line.effects if not e.profiles)
    cuts = (Region(name, cut.start, cut.end) for head in balanced for name, cut in head.located)
    return extra == 1 and any(holds(cut, place) for cut in cuts)
