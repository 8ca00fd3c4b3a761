"""The balance of the two haplotypes along each clone's autosomes."""

from collections.abc import Sequence
from itertools import accumulate

import pandas as pd

from partcnv_cli.data.region import AUTOSOMES
from partcnv_cli.genome.bands import chromosome_length
from partcnv_cli.report.cell_groups import in_order
from partcnv_cli.report.colours import CHANGE, INK
from partcnv_cli.report.svg import FULL_WIDTH, Drawing, Scale
from partcnv_cli.results.wording import CHANGE_NAMES, ReportedChange, carried_by

TRACK_LEFT, TRACK, TRACK_GAP = 140, 48, 16
# With two copies alike, with one of them gained, and with one haplotype gone.
GRID_SHARES = {1 / 2: "1/2", 1 / 3: "1/3", 0.0: "0"}
# The chromosome's line and its two rows of labels.
AXIS = 22


def allele_balance(
    table: pd.DataFrame | None, clones: Sequence[dict], findings: Sequence[ReportedChange]
) -> Drawing | None:
    """From `allele_balance.tsv`. None where no window has enough molecules."""
    if table is None or (table := table.dropna(subset="minor_share")).empty:
        return None
    groups = in_order(table["clone"])
    bottom = len(groups) * (TRACK + TRACK_GAP)
    drawing = Drawing(FULL_WIDTH, bottom + AXIS + 8, "Allele balance along the genome, by clone")
    *starts, total = accumulate(map(chromosome_length, AUTOSOMES), initial=0)
    offsets, x = (
        dict(zip(AUTOSOMES, starts, strict=True)),
        Scale(0, total, TRACK_LEFT, FULL_WIDTH - 6),
    )
    carried = {each["id"]: carried_by(each) for each in clones}
    shown = [f for f in findings if f.has_carriers and f.refined.chromosome in offsets]

    marked = set()
    for number, group in enumerate(groups):
        top = number * (TRACK + TRACK_GAP) + TRACK_GAP / 2
        y = Scale(0, 0.5, top + TRACK - 4, top + 4)
        for found in (f for f in shown if f["id"] in carried.get(group.label, ())):
            offset = offsets[found.refined.chromosome]
            left, right = x([offset + found.refined.start, offset + found.refined.end])
            drawing.rect(left, top, right - left, TRACK, fill=_tint(found["change"]))
            marked.add(found["change"])
        for share, label in GRID_SHARES.items():
            drawing.line(x.start, y(share), x.end, y(share), css="grid")
            drawing.text(TRACK_LEFT - 5, y(share) + 3, label, "end", css="tick small")
        for edge in (*starts, total):
            drawing.line(x(edge), top, x(edge), top + TRACK, css="grid")
        own = table[table["clone"] == group.label]
        lefts, rights = (x(own["chromosome"].map(offsets) + own[end]) for end in ("start", "end"))
        steps = zip(lefts, y(own["minor_share"]), rights, strict=True)
        outline = "".join(f"M{left:.1f} {height:.1f}H{right:.1f}" for left, height, right in steps)
        drawing.path(outline, stroke=INK, stroke_width=2.5)
        drawing.text(TRACK_LEFT - 28, top + TRACK / 2 + 4, group.name, "end", css="strong")

    for name, offset in offsets.items():
        drawing.crowded_label(x(offset + chromosome_length(name) / 2), bottom + 6, name[3:])
    drawing.text(TRACK_LEFT - 28, bottom + 6, "Chromosome", "end", css="tick")
    tints = {name: _tint(kind) for kind, name in CHANGE_NAMES.items() if kind in marked}
    drawing.legend(tints, TRACK_LEFT)
    return drawing


def _tint(change: str) -> str:
    """The change's colour at a quarter of its strength."""
    parts = bytes.fromhex(CHANGE[change].removeprefix("#"))
    return "#" + bytes(255 - (255 - part) // 4 for part in parts).hex()
