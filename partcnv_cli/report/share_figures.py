"""Figures of how many cells: against the metaphases, and within each cell type or library."""

from typing import Any

import pandas as pd

from partcnv_cli.report.cell_groups import in_order
from partcnv_cli.report.colours import GREY, INK
from partcnv_cli.report.svg import FULL_WIDTH, Drawing, Scale, shortened
from partcnv_cli.report.wording import has_share, percent, sentence_case

SHARE = Scale(0, 1, 12, 226)
QUARTERS = (0, 0.25, 0.5, 0.75, 1)
MAX_BARS = 40


def share_axis() -> Drawing:
    drawing = Drawing(244, 14, "From 0% to 100%")
    for share in (0, 0.5, 1):
        drawing.text(SHARE(share), 11, f"{share:.0%}", "middle", css="tick")
    return drawing


def share_bar(facts: dict[str, Any], colour: str) -> Drawing:
    """A change's or clone's share with its interval, and the metaphases' as a diamond."""
    drawing = Drawing(244, 34, "The share of cells and of metaphases")
    for share in QUARTERS:
        drawing.line(SHARE(share), 0, SHARE(share), 34, css="grid")
    if None not in facts["fraction_interval"] and facts["fraction"] is not None:
        low, high = SHARE(facts["fraction_interval"])
        fill = colour if has_share(facts) else GREY
        drawing.rect(low, 7, max(high - low, 2), 8, fill=fill, opacity=0.4)
    if has_share(facts):
        drawing.circle(SHARE(facts["fraction"]), 11, 4.5, fill=colour)
    if facts["metaphase_fraction"] is not None:
        x = SHARE(facts["metaphase_fraction"])
        drawing.path(f"M{x:.1f} 19l5 5-5 5-5-5z", fill="white", stroke=INK, stroke_width=1.5)
    return drawing


def library_bars(libraries: list[dict[str, Any]]) -> Drawing | None:
    rows = [
        (each["name"] or "unlabelled", each["cells"], clone, share, None)
        for each in libraries
        for clone, share in each["fractions"].items()
    ]
    columns = ["library", "cells", "clone", "fraction", "confident_cells"]
    return clone_bars(pd.DataFrame(rows, columns=columns), "library") if rows else None


def clone_bars(table: pd.DataFrame, by: str) -> Drawing | None:
    """The largest cell types or libraries, those with most clonal cells first.

    `table` is as `cell_types.tsv`, and its column `by` names the bars.
    """
    shares = table.dropna(subset="fraction").pivot_table("fraction", by, "clone")
    if shares.empty:
        return None
    groups, kind = in_order(shares.columns), by.replace("_", " ")
    clones = [group.label for group in groups if group.is_clone]
    sizes = table.groupby(by)["cells"].first()[shares.index].nlargest(MAX_BARS)
    clonal = shares[clones].sum(axis=1)[sizes.index].sort_values(ascending=False, kind="stable")
    sure = table[table["clone"].isin(clones)].groupby(by)["confident_cells"].sum(min_count=1)
    drawing = Drawing(FULL_WIDTH, 24 * len(sizes) + 22, f"Each clone's share of each {kind}")
    x = Scale(0, 1, 270, FULL_WIDTH - 170)
    drawing.text(0, 12, sentence_case(kind), css="tick")
    drawing.text(x.start - 12, 12, "Cells", "end", css="tick")
    numbers = [("In a clone", clonal.round(4).map(percent), 90)] if clones else []
    if sure.notna().any():
        numbers.append(("Sure labels", sure.map("{:,.0f}".format), 0))
    for heading, texts, margin in numbers:
        drawing.text(FULL_WIDTH - margin, 12, heading, "end", css="tick")
        for row, text in enumerate(texts[clonal.index]):
            drawing.text(FULL_WIDTH - margin, 35 + 24 * row, text, "end")
    for row, name in enumerate(clonal.index):
        y, left = 22 + 24 * row, 0.0
        drawing.text(0, y + 13, shortened(name, 30), css="strong")
        drawing.text(x.start - 12, y + 13, f"{sizes[name]:,}", "end")
        for group, share in ((group, shares[group.label][name]) for group in groups):
            width = x(left + share) - x(left)
            drawing.rect(x(left), y, width, 18, fill=group.colour)
            if width > 40 and group.is_clone and len(clones) > 1:
                drawing.text(x(left) + width / 2, y + 13, percent(share), "middle", css="inverse")
            left += share
    drawing.legend({group.name: group.colour for group in groups}, x.start)
    return drawing
