"""Write the clones that the cells show as a karyotype, by the rules of ISCN 2024."""

from collections import Counter
from collections.abc import Iterator, Sequence

from partcnv_cli.data.hypothesis import Sex
from partcnv_cli.data.region import Region
from partcnv_cli.genome.bands import euchromatin, widened
from partcnv_cli.karyotype.assays.arrays import array_place
from partcnv_cli.karyotype.meaning import Meaning
from partcnv_cli.karyotype.person import Person
from partcnv_cli.karyotype.regions import without
from partcnv_cli.karyotype.spelling import line_text
from partcnv_cli.karyotype.standing import Shown, clone_text


def suggested_karyotype(
    clones: Sequence[Shown],
    sex: Sex | None,
    listed: Sequence[Meaning] = (),
    *,
    normal: bool = True,
    donor: Person | None = None,
) -> str:
    """`listed` are the patient's karyotypes, the latest first. `normal` says that some of the
    patient's cells are in no clone, and `donor` whose the others are.

    No metaphase was seen, so there are no counts, and del and dup say which bands change, not how.
    """
    if any(change.region.chromosome == "chrY" for clone in clones for change in clone.changes):
        sex = "male"
    lines = [line for each in listed for line in each.lines if not line.written.donor]
    people = born_as(listed, sex, donor=False)
    unchanged = [line_text([], person, 2) for person in people]
    spelt = [(clone, clone_text(clone, people[0], lines)) for clone in clones]
    texts = _stemlines_first(spelt, inborn=unchanged[0])
    # A clone with a loss of heterozygosity alone looks normal.
    last = unchanged if normal else [text for text in unchanged if text in texts]
    text = "/".join(dict.fromkeys([*(text for text in texts if text not in unchanged), *last]))
    if donor:
        text += "//" + line_text([], donor, 2)
    inborn = dict.fromkeys(result for each in listed for result in each.inborn_results)
    return ".".join([text, *inborn, *_homozygous(clones)])


def born_as(listed: Sequence[Meaning], sex: Sex | None, *, donor: bool) -> list[Person]:
    """The patient's or the donor's normal cells. A mosaic has several kinds, the fullest first."""
    for karyotype in listed:
        own = (line.person for line in karyotype.lines if line.written.donor == donor)
        kinds = {tuple(e.identity for e in each.constitutional): each for each in own}
        # A later karyotype may leave out what is inborn, or be a donor's without its //.
        if any(kinds) and all(each.sex in (sex, None) for each in kinds.values()):
            people = (Person(sex, each.constitutional) for each in kinds.values())
            return sorted(people, key=lambda person: -len(person.constitutional))
    return [Person(sex)]


def _stemlines_first(clones: Sequence[tuple[Shown, str]], inborn: str) -> list[str]:
    """Related clones from the plainest on, and unrelated ones from the largest (ISCN 6.3.3).

    A clone belongs with those that it has most in common with, as one change may arise twice.
    """
    clones = sorted(clones, key=lambda each: _complexity(*each))
    traits = [{*c.changes, *text.split(",")[2:]} - {*inborn.split(",")} for c, text in clones]
    families: list[list[int]] = []
    for number, own in enumerate(traits):
        common = [max(len(own & traits[n]) for n in family) for family in families]
        kin = [f for f, size in zip(families, common, strict=True) if size == max(*common, 1)]
        families = [family for family in families if family not in kin]
        families.append(sorted([number, *(n for family in kin for n in family)]))
    families.sort(key=lambda family: -sum(clones[n][0].fraction for n in family))
    return [clones[n][1] for family in families for n in family]


def _complexity(clone: Shown, text: str) -> tuple[float, ...]:
    """Events come first: +6,del(6)(q21) changes less than its stemline +6."""
    steps = clone.changes.values()
    return text.count(","), len(steps), sum(map(abs, steps)), clone.ploidy, -clone.fraction


def _homozygous(clones: Sequence[Shown]) -> Iterator[str]:
    """Banding has no symbol for a loss of heterozygosity. An array's has the share of all cells."""
    for ploidy in sorted({clone.ploidy for clone in clones}):
        shares: Counter[Region] = Counter()
        for clone in (each for each in clones if each.ploidy == ploidy):
            altered = [change.region for change, step in clone.changes.items() if step]
            for change in (each for each in clone.changes if each.change == "loh"):
                pieces = filter(euchromatin, without(change.region, altered))
                shares.update(dict.fromkeys(map(widened, pieces), clone.fraction))
        regions = sorted(shares, key=lambda region: (int(region.chromosome[3:]), region.start))
        items = [f"{array_place(r)}x{ploidy}hmz{_share(shares[r])}" for r in regions]
        if items:
            build = "[GRCh38]" * any("_" in item for item in items)
            yield f"arr{build} {f'<{ploidy}n>' * (ploidy != 2)}{','.join(items)}"


def _share(fraction: float) -> str:
    return f"[{max(fraction, 0.01):.2f}]" * (fraction < 0.995)
