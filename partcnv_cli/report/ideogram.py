"""Banded chromosomes, with the regions that were reported and those that the cells support."""

from collections.abc import Sequence
from itertools import groupby

from partcnv_cli.data.region import CHROMOSOMES
from partcnv_cli.genome.bands import band_table, centromere, chromosome_length
from partcnv_cli.report.colours import CHANGE, DOUBT, GREY, INK, PALE
from partcnv_cli.report.svg import CHARACTER, FULL_WIDTH, Drawing, Scale
from partcnv_cli.results.wording import CHANGE_NAMES, ReportedChange

STAINS = {
    "gneg": "#ffffff",
    "gpos25": "#cdd0d4",
    "gpos50": "#9a9fa6",
    "gpos75": "#666c74",
    "gpos100": "#2b3038",
    "acen": "#9a9fa6",
    "gvar": "#e2e4e7",
    "stalk": "#e2e4e7",
}
THICKNESS = 16
# Of the karyogram: its longest chromosome, their width, and the room for a bar beside one.
LONGEST_CHROMOSOME, CHROMOSOME_WIDTH, CHANGE_BAR = 130, 10, 5.5


def karyogram(findings: Sequence[ReportedChange]) -> Drawing:
    """Every chromosome, with losses on its left and other changes on its right."""
    drawing = Drawing(
        FULL_WIDTH, LONGEST_CHROMOSOME + 24, "The chromosomes, with their gains and losses"
    )
    y, step = (
        Scale(0, chromosome_length("chr1"), 20, 20 + LONGEST_CHROMOSOME),
        FULL_WIDTH / len(CHROMOSOMES),
    )
    stained: dict[str, str] = dict.fromkeys(STAINS.values(), "")
    outlines = ""
    for number, chromosome in enumerate(CHROMOSOMES):
        left = (number + 0.5) * step - CHROMOSOME_WIDTH / 2
        for band in band_table()[chromosome]:
            narrow = 2 * (band.stain == "acen")
            stained[STAINS[band.stain]] += (
                f"M{left + narrow:.1f} {y(band.start):.1f}h{CHROMOSOME_WIDTH - 2 * narrow}"
                f"V{y(band.end):.1f}h{2 * narrow - CHROMOSOME_WIDTH}z"
            )
        waist, end = y([centromere(chromosome), chromosome_length(chromosome)])
        outlines += (
            f"M{left:.1f} {y.start}h{CHROMOSOME_WIDTH}V{waist - 2:.1f}l-2 2 2 2V{end:.1f}"
            f"h-{CHROMOSOME_WIDTH}V{waist + 2:.1f}l2-2-2-2z"
        )
        own = [found for found in findings if found.region.chromosome == chromosome]
        css = "strong" if any(found.has_carriers for found in own) else "tick"
        drawing.text(
            left + CHROMOSOME_WIDTH / 2, 12, chromosome.removeprefix("chr"), "middle", css=css
        )
        for lost, edge, side in (
            (True, left - CHANGE_BAR - 1, -1),
            (False, left + CHROMOSOME_WIDTH + 2, 1),
        ):
            bars = [found for found in own if (found["change"] == "loss") == lost]
            for rank, found in enumerate(bars):
                crossed = any(found.region.overlaps(other.region) for other in bars[:rank])
                top, bottom = y([found.refined.start, found.refined.end])
                x = edge + side * CHANGE_BAR * crossed
                drawing.rect(x, top, CHANGE_BAR - 1, max(bottom - top, 2), fill=_key(found)[1])
    for colour, outline in stained.items():
        drawing.path(outline, fill=colour, opacity=0.6)
    drawing.path(outlines, fill="none", stroke=GREY, stroke_width=0.8)
    drawing.legend(dict(sorted(map(_key, findings))))
    return drawing


def _key(found: ReportedChange) -> tuple[str, str]:
    if found.has_carriers:
        return CHANGE_NAMES[found["change"]], CHANGE[found["change"]]
    absent = found["verdict"] == "not_detected"
    return ("Not detected", PALE) if absent else ("Suspected or inconclusive", DOUBT)


def draw_bands(drawing: Drawing, chromosome: str, x: Scale, y: float, height: float) -> None:
    """The bands that the scale covers, and below them the names that fit."""
    bands = [b for b in band_table()[chromosome] if b.start < x.high and x.low < b.end]
    for band in bands:
        left = x(band.start)
        drawing.rect(left, y, x(band.end) - left, height, fill=STAINS[band.stain])
    # Names go as far as q13.1 where there is room, and otherwise as far as q13.
    roomy = (x.end - x.start) / len({band.name[:5] for band in bands}) > 8 * CHARACTER
    taken = -100.0
    for name, group in groupby(bands, key=lambda band: band.name[: 5 if roomy else 3]):
        parts = list(group)
        middle, half = (x(parts[0].start) + x(parts[-1].end)) / 2, len(name) * CHARACTER / 2
        if middle - half > taken:
            drawing.line(middle, y + height, middle, y + height + 3, css="axis")
            drawing.text(middle, y + height + 14, name, "middle", css="tick small")
            taken = middle + half + 3


def ideogram(found: ReportedChange) -> Drawing:
    """The change's chromosome, with the region as reported and as the cells show it."""
    chromosome, top = found.region.chromosome, 37
    number = chromosome.removeprefix("chr")
    drawing = Drawing(FULL_WIDTH, top + THICKNESS + 22, f"Chromosome {number}")
    x = Scale(0, chromosome_length(chromosome), 52, FULL_WIDTH - 12)
    drawing.text(0, top + 13, number, css="chromosome")
    draw_bands(drawing, chromosome, x, top, THICKNESS)
    waist, bottom = x(centromere(chromosome)), top + THICKNESS
    outline = (
        f"M{x.start + 6} {top}H{waist - 5:.1f}l5 5 5-5H{x.end - 6:.1f}q6 0 6 6v4q0 6-6 6"
        f"H{waist + 5:.1f}l-5-5-5 5H{x.start + 6}q-6 0-6-6v-4q0-6 6-6z"
    )
    frame = f"M{x.start - 1} {top - 0.5}H{x.end + 1:.1f}V{bottom + 0.5}H{x.start - 1}z"
    drawing.path(frame + outline, fill="white", fill_rule="evenodd")
    drawing.path(outline, fill="none", stroke=INK)

    colour = CHANGE[found["change"]] if found.has_carriers else GREY
    left, right = x([found.region.start, found.region.end])
    drawing.rect(left, 18, max(right - left, 1), 12, fill="white", stroke=colour)
    label = f"{'Looked for' if found.listed else 'Seen'}: {found.place(found.region)}"
    if found.has_carriers:
        first, last = x([found.refined.start, found.refined.end])
        drawing.rect(first, 21, max(last - first, 1), 6, fill=colour)
        if found.place(found.refined) != found.place(found.region):
            label += f". The cells show {found.place(found.refined)}"
    drawing.text(min(left, FULL_WIDTH - len(label) * CHARACTER), 13, label, css="strong")
    return drawing
