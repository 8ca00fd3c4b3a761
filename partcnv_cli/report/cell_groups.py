"""The groups of cells that the tables name: a clone, the normal cells, the donor's and others."""

from collections.abc import Iterable
from dataclasses import dataclass

from partcnv_cli.report.colours import CLONES, GREY, OTHER_GROUPS

# In the order in which they are drawn, after the clones.
OTHERS = {"uncertain": "Uncertain", "normal": "No change seen", "donor": "Donor"}
# A clone's label before its number -> its name, and the way that its colours run through CLONES.
KINDS = {"clone": ("Clone", 1), "found": ("Found clone", -1)}


@dataclass(frozen=True, order=True)
class CellGroup:
    rank: tuple[int, int]
    label: str  # as in the tables
    name: str
    colour: str
    is_clone: bool


def cell_group(label: str) -> CellGroup:
    """The tables store only a label, and this is the one place that takes it apart."""
    kind, _, digits = label.partition("_")
    if kind in KINDS and digits.isdigit():
        (name, way), number = KINDS[kind], int(digits)
        colour = CLONES[::way][(number - 1) % len(CLONES)]
        return CellGroup((list(KINDS).index(kind), number), label, f"{name} {number}", colour, True)
    name = OTHERS.get(label) or label.replace("_", " ").capitalize()
    rank = len(KINDS), [*OTHERS, label].index(label)
    return CellGroup(rank, label, name, OTHER_GROUPS.get(label, GREY), False)


def in_order(labels: Iterable[str]) -> list[CellGroup]:
    return sorted(map(cell_group, set(labels)))
