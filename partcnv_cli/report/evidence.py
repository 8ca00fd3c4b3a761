"""One change's figures: its cells and its score, and its genes."""

import numpy as np
import pandas as pd

from partcnv_cli.report.colours import CHANGE, GREY, INK, PALE
from partcnv_cli.report.ideogram import draw_bands
from partcnv_cli.report.svg import FULL_WIDTH, Drawing, Scale
from partcnv_cli.results.wording import ReportedChange

HISTOGRAM_WIDTH, HEIGHT, BASE = 520, 190, 148
# Genes in the running ratio, as in the partCNV paper, where the region has enough.
RUNNING_GENES = 50
# Mean counts from which a gene's own ratio is worth a large dot, and its weight stops growing.
LARGE_DOT_COUNTS = 0.3
# A mean over fewer cells is noise.
MIN_COMPARED = 10


def ratio_histogram(found: ReportedChange, table: pd.DataFrame) -> Drawing | None:
    """From `evidence.tsv`, if that has the change."""
    if (steps := table[table["aberration"] == found["id"]]).empty:
        return None
    drawing = Drawing(
        HISTOGRAM_WIDTH, HEIGHT, f"Each cell's expression of {found.place(found.region)}"
    )
    lefts, cells = steps["ratio"].to_numpy(), steps["cells"].to_numpy()
    step = lefts[1] - lefts[0]
    x = Scale(0, lefts[-1] + step, 52, HISTOGRAM_WIDTH - 16)
    y = Scale(0, 1.04 * max(cells.max(), steps["control_high"].max(), 0.01), BASE, 8)
    drawing.y_axis(y, x, {tick: f"{tick:.0%}" for tick in y.ticks(4)}, "Share of cells")
    middles = x(lefts + step / 2)
    carriers = steps["carriers"].to_numpy() * found.has_carriers
    for left, whole, part in zip(lefts, cells, carriers, strict=True):
        for height, colour in ((whole, PALE), (part, CHANGE[found["change"]])):
            if height > 0:
                width = x(step) - x(0) - 1
                drawing.rect(x(left) + 0.5, y(height), width, BASE - y(height), fill=colour)
    if steps["control_mean"].notna().all():
        around = y([*steps["control_low"], *steps["control_high"][::-1]])
        drawing.curve([*middles, *middles[::-1]], around, css="range")
        drawing.curve(middles, y(steps["control_mean"]), css="curve")
    ticks = {tick: f"{tick:g}" for tick in x.ticks(5)} | {x.high: f"≥{x.high:g}"}
    drawing.x_axis(x, BASE, ticks, "A cell's expression of the region (1 = as expected)")
    colours = {"Carriers": CHANGE[found["change"]], "Other cells": PALE}
    colours = colours if found.has_carriers else {"All cells": PALE}
    drawing.legend(colours | {"Control regions, with their range": INK}, x.start)
    return drawing


def score_strip(found: ReportedChange) -> Drawing:
    """Scores run from tens below zero to thousands above, so the axis is logarithmic both ways."""
    test, width = found["test"], FULL_WIDTH - HISTOGRAM_WIDTH - 20
    drawing = Drawing(width, HEIGHT, "The change's score against the one that it needs")

    def squeezed(score: float | np.ndarray) -> np.ndarray:
        return np.arcsinh(np.asarray(score) / 4)

    span = squeezed(np.array([test["evidence"], test["threshold"], -10, 100]))
    x = Scale(span.min() - 0.4, span.max() + 0.7, 78, width - 6)
    line = x(squeezed(test["threshold"]))
    drawing.rect(line, 22, x.end - line, BASE - 22, css="zone")
    drawing.line(line, 22, line, BASE, css="curve dashed")
    drawing.text(line, 15, f"needed: {test['threshold']:,.0f}", "middle", css="tick")
    drawing.text(0, 92, "This region", css="strong")
    place = x(squeezed(test["evidence"]))
    drawing.circle(place, 88, 6.5, fill=CHANGE[found["change"]] if found.has_carriers else GREY)
    drawing.text(place, 75, _signed(round(test["evidence"])), "middle", css="strong halo")
    marks = {float(squeezed(v)): _signed(v) for v in (-1000, -100, -10, 0, 10, 100, 1000, 10_000)}
    ticks = {value: label for value, label in marks.items() if x.low <= value <= x.high}
    drawing.x_axis(x, BASE, ticks, "Score for the change")
    drawing.height += 20  # level with the histogram's legend
    return drawing


def probability_histogram(found: ReportedChange, probabilities: pd.Series) -> Drawing:
    """For a method that has no test."""
    drawing = Drawing(FULL_WIDTH, HEIGHT, f"Each cell's probability of {found.name}")
    counts, edges = np.histogram(probabilities.dropna(), bins=20, range=(0, 1))
    x, y = Scale(0, 1, 70, FULL_WIDTH - 16), Scale(0, 1.08 * max(counts.max(), 4), BASE, 8)
    drawing.y_axis(y, x, {tick: f"{tick:,.0f}" for tick in y.ticks(4)}, "Cells")
    for left, count in zip(edges, counts, strict=False):
        colour = CHANGE[found["change"]] if left >= 0.5 else PALE
        drawing.rect(x(left) + 1, y(count), x(edges[1]) - x(0) - 2, BASE - y(count), fill=colour)
    ticks = {tick: f"{tick:g}" for tick in x.ticks(5)}
    drawing.x_axis(x, BASE, ticks, "A cell's probability of carrying it")
    return drawing


def gene_ratios(found: ReportedChange, genes: pd.DataFrame, cells: int) -> Drawing | None:
    """From `genes.tsv`. None where there are not two groups of cells to compare."""
    genes = genes[genes["aberration"] == found["id"]].dropna(
        subset=["mean_carriers", "mean_others"]
    )
    smaller = cells * min(found["fraction"], 1 - found["fraction"])
    if genes.empty or smaller < MIN_COMPARED:
        return None
    drawing = Drawing(FULL_WIDTH, 214, f"The genes along {found.place(found.region)}")
    region, colour = found.region, CHANGE[found["change"]]
    x, y = Scale(region.start, region.end, 52, FULL_WIDTH - 12), Scale(-2.1, 2.1, 166, 6)
    ticks = {float(power): f"{2.0**power:g}" for power in range(-2, 3)}
    drawing.y_axis(y, x, ticks, "Carriers ÷ other cells")
    drawing.line(x.start, y(0), x.end, y(0), css="axis")

    places, changed = x(genes["start"]), (genes["state"] == "changed").to_numpy()
    carriers, others = genes["mean_carriers"].to_numpy(), genes["mean_others"].to_numpy()
    level = (carriers + others) / 2
    heights = y(np.log2((carriers + 1e-4) / (others + 1e-4)))
    for state, fill in ((~changed, GREY), (changed, colour)):
        large = level >= LARGE_DOT_COUNTS
        drawing.dots(places[state & ~large], heights[state & ~large], 3, fill, opacity=0.3)
        drawing.dots(places[state & large], heights[state & large], 5, fill, opacity=0.8)
    if len(genes) >= 10:
        window = np.ones(min(RUNNING_GENES, len(genes) // 3))
        above, below = (
            np.convolve(means / (level + LARGE_DOT_COUNTS), window, "same") + 1e-6
            for means in (carriers, others)
        )
        drawing.curve(places, y(np.log2(above / below)), css="curve")

    firsts = np.flatnonzero(np.diff(changed, prepend=not changed[0]))
    for first, last in zip(firsts, [*firsts[1:], len(places) - 1], strict=True):
        width = max(places[last] - places[first], 1)
        drawing.rect(places[first], 172, width, 6, fill=colour if changed[first] else PALE)
    drawing.text(x.start - 6, 179, "State", "end", css="tick small")
    drawing.text(x.start - 6, 193, "Band", "end", css="tick small")
    draw_bands(drawing, region.chromosome, x, 184, 10)
    drawing.rect(x.start, 184, x.end - x.start, 10, fill="none", stroke=GREY)
    colours = {"Gene in the changed part": colour, "Gene outside it": GREY, "Running ratio": INK}
    drawing.legend(colours, x.start)
    return drawing


def _signed(value: int) -> str:
    return f"{value:,}".replace("-", "−")
