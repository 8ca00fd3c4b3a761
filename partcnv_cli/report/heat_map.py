"""Pools of cells by position in the genome."""

import re
from collections.abc import Sequence
from itertools import groupby

import numpy as np
import pandas as pd

from partcnv_cli.data.region import Region
from partcnv_cli.report.cell_groups import in_order
from partcnv_cli.report.colours import CHANGE, GREY, LABELS, PALE, heat_colour
from partcnv_cli.report.svg import FULL_WIDTH, Drawing, Scale, shortened
from partcnv_cli.results.lineage_words import lineage_title
from partcnv_cli.results.wording import ReportedChange

LEFT, TOP, ROWS_HEIGHT, GROUP_GAP = 124, 18, 260, 4
# The room that a group's name needs, and the height of a single cell's row.
NAME_HEIGHT, THINNEST = 15, 1.5
# A rare clone must be more than a line, so up to a name's height a cell gets at least this much.
CELL_HEIGHT = 0.3
# Shades on either side of white.
SHADES = 9
# Smaller pools are joined, as their noise would look like gains and losses.
MIN_ROW_CELLS = 40
# A row of this many cells is drawn at half strength, which makes the noise of all rows alike.
HALF_SHADE_CELLS = 6
# Y has a few genes, and is drawn as wide as this many runs of them.
Y_COLUMNS = 3
BAR_WIDTH, BAR_GAP = 26, 5
BAR_TITLES = {"cell_type": "Type", "lineage": "Lineage", "library": "Library"}


def heat_map(
    table: pd.DataFrame | None, labels: pd.DataFrame | None, findings: Sequence[ReportedChange]
) -> Drawing | None:
    """From `heat_map.tsv` and `pool_labels.tsv`."""
    if table is None or len(table.columns) <= 2:
        return None
    widths = [Y_COLUMNS if name.startswith("chrY") else 1 for name in table.columns]
    table = table.iloc[:, np.repeat(range(len(widths)), widths)]
    bins = [_region(name) for name in table.columns[2:]]
    groups = {g: table[table["group"] == g.label] for g in in_order(table["group"])}
    sizes = np.array([pools["cells"].sum() for pools in groups.values()])
    least = np.clip(CELL_HEIGHT * sizes, THINNEST, NAME_HEIGHT)
    heights = np.maximum(ROWS_HEIGHT * sizes / sizes.sum(), least)
    rooms = np.maximum(heights, NAME_HEIGHT)
    bottom = TOP + rooms.sum() + GROUP_GAP * (len(groups) - 1)
    drawing = Drawing(FULL_WIDTH, bottom + 72, "Expression along the genome, by group of cells")
    bars = {} if labels is None else _bars(labels)
    x = Scale(0, len(bins), LEFT, FULL_WIDTH - 6 - len(bars) * (BAR_WIDTH + 4 * BAR_GAP))
    lefts = x.end + 2.5 * BAR_GAP + np.arange(len(bars)) * (BAR_WIDTH + 4 * BAR_GAP)

    middles = TOP + np.cumsum(rooms + GROUP_GAP) - GROUP_GAP - rooms / 2
    for (group, pools), height, middle in zip(groups.items(), heights, middles, strict=True):
        y = middle - height / 2
        count = np.clip(pools["cells"].sum() // MIN_ROW_CELLS, 1, len(pools))
        rows = np.arange(len(pools)) * count // len(pools)
        _paint(drawing, _shades(pools, rows), x, y, height)
        for left, cells in zip(lefts, bars.values(), strict=True):
            _stack(drawing, cells.loc[pools.index].groupby(rows).sum(), left, y, height)
        drawing.rect(LEFT - 11, y, 8, height, fill=group.colour)
        drawing.text(LEFT - 17, middle + 4, group.name, "end", css="strong")

    for chromosome, run in groupby(range(len(bins)), key=lambda n: bins[n].chromosome):
        own = list(run)
        drawing.line(x(own[0]), TOP, x(own[0]), bottom + 3, css="divider")
        drawing.crowded_label(x(own[0] + len(own) / 2), bottom + 14, chromosome[3:])
    drawing.line(x.end, TOP, x.end, bottom + 3, css="divider")
    drawing.text(LEFT - 17, bottom + 14, "Chromosome", "end", css="tick")
    shown = [found for found in findings if found.has_carriers]
    drawing.text(LEFT - 17, 12, "Changes" if shown else "", "end", css="tick")
    for found in shown:
        if inside := [n for n, each in enumerate(bins) if each.overlaps(found.refined)]:
            first_bin, last_bin = bins[inside[0]], bins[inside[-1]]
            start = Scale(first_bin.start, first_bin.end, 0, 1)(found.refined.start) + inside[0]
            end = Scale(last_bin.start, last_bin.end, 0, 1)(found.refined.end) + inside[-1]
            left, row = x(start), 9 if found["change"] == "loss" else 2
            drawing.rect(left, row, max(x(end) - left, 2), 6, fill=CHANGE[found["change"]])
    _key(drawing, bottom + 38)
    for left, (title, cells) in zip(lefts, bars.items(), strict=True):
        drawing.text(left + BAR_WIDTH / 2, 12, title, "middle", css="tick small")
        drawing.text(LEFT - 17, drawing.height + 16, title, "end", css="tick")
        names = (shortened(str(name), 30) for name in cells.columns)
        drawing.legend(dict(zip(names, (*LABELS, PALE), strict=False)), LEFT)
    return drawing


def _region(name: str) -> Region:
    chromosome, start, end = re.split("[:-]", name)
    return Region(chromosome, int(start), int(end))


def _shades(pools: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
    """(rows, bins) from the mean ratios of neighbouring pools, which are of one size."""
    ratios = pools.iloc[:, 2:].groupby(rows).mean().to_numpy()
    cells = np.bincount(rows, pools["cells"])[:, None]
    return np.round(SHADES * np.log2(np.clip(ratios, 0.5, 2)) * cells / (cells + HALF_SHADE_CELLS))


def _bars(labels: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each kind of label, the cells (pools, labels). The rarest are joined in the last."""
    bars = {}
    for kind, own in labels.groupby("kind", sort=False):
        cells = own.pivot_table("cells", "pool", "label", aggfunc="sum", fill_value=0)
        cells = cells[cells.sum().sort_values(ascending=False, kind="stable").index]
        if kind == "lineage":
            cells = cells.rename(columns=lineage_title)
        if len(rest := cells.columns[len(LABELS) :]):
            others = cells[rest].sum(axis=1).rename(f"{len(rest)} more")
            cells = pd.concat([cells.drop(columns=rest), others], axis=1)
        bars[BAR_TITLES[str(kind)]] = cells
    return bars


def _stack(drawing: Drawing, cells: pd.DataFrame, left: float, y: float, height: float) -> None:
    """Each row's labels side by side, as one path for each label."""
    shares = cells.to_numpy() / cells.to_numpy().sum(axis=1, keepdims=True)
    unit = f"translate({left:.1f} {y:.1f}) scale({BAR_WIDTH} {height / len(shares):.4f})"
    for colour, ends, own in zip((*LABELS, PALE), shares.cumsum(axis=1).T, shares.T, strict=False):
        outline = "".join(
            f"M{ends[row]:.2f} {row}v1H{ends[row] - own[row]:.2f}v-1z" for row in own.nonzero()[0]
        )
        if outline:
            drawing.path(outline, fill=colour, transform=unit, shape_rendering="crispEdges")


def _paint(drawing: Drawing, shades: np.ndarray, x: Scale, y: float, height: float) -> None:
    """One path for each shade, in units of a bin and a row."""
    unit = f"translate({x.start} {y:.1f}) scale({x(1) - x(0):.4f} {height / len(shades):.4f})"
    layers = {heat_colour(n / SHADES): shades == n for n in range(-SHADES, SHADES + 1)}
    for colour, where in (layers | {PALE: np.isnan(shades)}).items():
        if outline := "".join(f"M{column} {row}h1v1h-1z" for row, column in np.argwhere(where)):
            drawing.path(outline, fill=colour, transform=unit, shape_rendering="crispEdges")


def _key(drawing: Drawing, y: float) -> None:
    x = Scale(-SHADES - 0.5, SHADES + 0.5, FULL_WIDTH - 280, FULL_WIDTH - 6)
    for shade in range(-SHADES, SHADES + 1):
        left = x(shade - 0.5)
        drawing.rect(left, y, x(shade + 0.5) - left + 0.3, 10, fill=heat_colour(shade / SHADES))
    drawing.rect(x.start, y, x.end - x.start, 10, fill="none", stroke=GREY, stroke_width=0.5)
    for ratio in (0.5, 0.75, 1, 1.5, 2):
        drawing.text(x(SHADES * np.log2(ratio)), y + 24, f"{ratio:g}", "middle", css="tick")
    drawing.text(x.start - 10, y + 9, "Expression (1 = as expected)", "end")
