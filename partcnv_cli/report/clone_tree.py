"""The tree of the clones, and how sure their cells' labels are."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from partcnv_cli.analysis import ABERRANT_FROM
from partcnv_cli.report.cell_groups import cell_group
from partcnv_cli.report.colours import GREY, INK, OTHER_GROUPS
from partcnv_cli.report.svg import CHARACTER, FULL_WIDTH, Drawing
from partcnv_cli.report.wording import VERDICTS, ReportedChange, has_share, percent

# The room for the root, and the least and most for a generation.
ROOT, NARROWEST, WIDEST = 60, 130, 330
# Of a clone that fills the sample, and of the smallest that is drawn.
RADIUS, LEAST_RADIUS = 19, 5
LINE = 15


@dataclass(frozen=True)
class Node:
    facts: dict[str, Any]  # a clone of `summary.json`
    depth: int  # from 1
    added: list[ReportedChange]  # the changes that its parent lacks
    dropped: list[ReportedChange]  # those of its parent that it lacks


def in_tree_order(
    clones: Sequence[dict[str, Any]],
    findings: Sequence[ReportedChange],
    parent: dict[str, Any] | None = None,
    depth: int = 1,
) -> list[Node]:
    """The descendants of `parent`, each followed by its own."""
    nodes, inherited = [], set(parent["aberrations"] if parent else ())
    for clone in clones:
        if clone["parent"] == (parent and parent["id"]):
            own = set(clone["aberrations"]).difference(clone["lost"])
            added, dropped = (
                [found for found in findings if found["id"] in some]
                for some in (own - inherited, inherited - own if has_share(clone) else ())
            )
            nodes += [Node(clone, depth, added, dropped)]
            nodes += in_tree_order(clones, findings, clone, depth + 1)
    return nodes


def clone_tree(nodes: Sequence[Node]) -> Drawing:
    """From left to right, with each clone's further changes on the branch that leads to it."""
    deepest = max(node.depth for node in nodes)
    step = float(np.clip((FULL_WIDTH - ROOT - 50) / deepest, NARROWEST, WIDEST))
    characters = int((step - 2 * RADIUS - 40) / CHARACTER)
    labels = [textwrap.wrap(_changes(node), characters, break_long_words=False) for node in nodes]
    above = max(LINE * max(map(len, labels)) + 6, RADIUS + 2)
    # A first child stands level with its parent, and every other clone starts a row.
    depths = np.array([node.depth for node in nodes])
    rows = np.cumsum(np.diff(depths, prepend=0) < 1)
    ys = above + rows * (above + RADIUS + 2 * LINE + 6)
    width = max(FULL_WIDTH, ROOT + deepest * step + 50)
    drawing = Drawing(width, ys.max() + RADIUS + 2 * LINE + 6, "The tree of the clones")
    places = {n.facts["id"]: (ROOT + n.depth * step, y) for n, y in zip(nodes, ys, strict=True)}
    places[None] = (ROOT, ys[0])

    for node, lines in zip(nodes, labels, strict=True):
        (left, top), (x, y) = places[node.facts["parent"]], places[node.facts["id"]]
        fork = left + RADIUS + 36
        css = "curve" if has_share(node.facts) else "curve dashed"
        drawing.path(f"M{left:.1f} {top:.1f}H{fork:.1f}V{y:.1f}H{x:.1f}", css=css)
        for number, line in enumerate(reversed(lines)):
            drawing.text(fork + 6, y - 6 - LINE * number, line, css="strong")
    drawing.circle(ROOT, ys[0], 7, fill=OTHER_GROUPS["normal"], stroke=GREY)
    drawing.text(ROOT, ys[0] + RADIUS + LINE, "Normal", "middle", css="tick")
    for node in nodes:
        _draw_clone(drawing, node.facts, *places[node.facts["id"]])
    return drawing


def sure_labels(cells: pd.DataFrame) -> dict[str, tuple[int, int]]:
    """From `cells.tsv`: for each label of `clone`, its sure cells and all of them."""
    sure = (cells["p_clone"] >= ABERRANT_FROM).groupby(cells["clone"])
    return {str(label): (int(some.sum()), len(some)) for label, some in sure}


def _changes(node: Node) -> str:
    added = [f.symbol + ("" if f.has_carriers else "?") for f in node.added]
    return ", ".join([*added, *(f"without\N{NO-BREAK SPACE}{f.symbol}" for f in node.dropped)])


def _draw_clone(drawing: Drawing, clone: dict[str, Any], x: float, y: float) -> None:
    """The circle's area follows the share of cells."""
    if has_share(clone):
        radius = max(RADIUS * clone["fraction"] ** 0.5, LEAST_RADIUS)
        drawing.circle(x, y, radius, fill=cell_group(clone["id"]).colour)
    else:
        drawing.circle(x, y, 7, fill="white", stroke=INK)
    share = percent(clone["fraction"]) if has_share(clone) else VERDICTS[clone["verdict"]].lower()
    drawing.text(x, y + RADIUS + LINE, cell_group(clone["id"]).name, "middle", css="strong")
    drawing.text(x, y + RADIUS + 2 * LINE, share, "middle", css="tick")
