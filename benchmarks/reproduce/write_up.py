"""The results and the plot of docs/simulations.md, and the table of each design's accuracy."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from designs import FIGURE_6, NOISES, RATIOS, SIZES, WRONG_PRIOR_CELLS, Setting
from designs import GRID as SETTINGS
from methods import CEILING, CLUSTERING, METHODS, OURS
from scores import GRID, REAL

OPENING = "<!-- From here on, benchmarks/reproduce/run.py writes the page. -->\n"
CLOSING = "<!-- End of what benchmarks/reproduce/run.py writes. -->\n"
PLOT = "simulations.png"
# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ("#D55E00", "#0072B2", "#56B4E9", "#999999", "#000000", "#009E73", "#CC79A7")
# (cells, ratio, noise) -> the accuracy that the article's text states.
STATED = {
    (3_000, 0.6, 0.2): "Louvain and Leiden about 0.90",
    (3_000, 0.6, 0.3): "partCNVH 0.9; Leiden about 0.75",
    (3_000, 1.5, 0.3): "partCNV(H) about 0.95; Leiden 0.74",
    (3_000, 1.4, 0.3): "partCNV(H) about 0.9; the others 0.5 to 0.6",
    (1_300, 0.6, 0.2): "Louvain and Leiden about 0.8",
}


def write_up(scores: pd.DataFrame, page: Path, table: Path) -> None:
    before, rest = page.read_text("utf-8").split(OPENING)
    grid, real = (scores[scores["part"] == part] for part in (GRID, REAL))
    sections = [compare_default(scores)[0]]
    if not grid.empty:
        _plot(grid, page.with_name(PLOT))
        _write_designs(grid, table)
        sections += [
            f"![Mean accuracy of each method, by cells, ratio and noise]({PLOT})",
            f"[A table]({os.path.relpath(table, page.parent)}) has each design's mean accuracy,"
            f" beside what the article states. Replicates in every column: {_replicates(grid)};"
            " the article has 100.",
            "### A wrong prior (Figure 5)",
            f"Mean accuracy over the {WRONG_PRIOR_CELLS:,}-cell designs.",
            _prior_table(grid),
        ]
    if not real.empty:
        sections += [
            "### Against genome-wide inference (Figure 6)",
            f"Replicates in every row: {_replicates(real)}.",
            _figure_6_table(real),
        ]
    text = "\n" + "\n\n".join(sections) + "\n\n"
    page.write_text(before + OPENING + text + CLOSING + rest.split(CLOSING)[1], "utf-8")


def compare_default(scores: pd.DataFrame) -> tuple[str, bool]:
    """The default method against partCNVH, on the data sets that both have called."""
    pairs = _pairs(scores[scores["part"] == GRID])
    if pairs.empty:
        return "The default method and partCNVH have not both been run.", True
    default, published = pairs.mean()
    leads = _leads(pairs)
    sentence = (
        f"On the {len(pairs):,} data sets of the 24 designs that both called, the default method's"
        f" mean accuracy is {default:.3f} and partCNVH's {published:.3f}. The default is at least"
        f" as accurate in {(leads >= 0).sum()} designs; its lead runs from {leads.min():+.3f} to"
        f" {leads.max():+.3f}."
    )
    return sentence, bool(default >= published)


def _pairs(scores: pd.DataFrame) -> pd.DataFrame:
    index = ["setting", "replicate"]
    wide = scores[scores["prior"] == "true"].pivot(index=index, columns="method", values="accuracy")
    return wide.reindex(columns=["adjusted", "partcnvh"]).dropna()


def _leads(pairs: pd.DataFrame) -> pd.Series:
    return (pairs["adjusted"] - pairs["partcnvh"]).groupby("setting").mean()


def _write_designs(grid: pd.DataFrame, path: Path) -> None:
    methods, means = _present(grid, CEILING | OURS | CLUSTERING), _means(grid)
    rows = [
        {
            "cells": each.cells,
            "ratio": each.ratio,
            "noise": each.noise,
            **{method: f"{means[method, 'true', each.name]:.3f}" for method in methods},
            "article": STATED.get((each.cells, each.ratio, each.noise), "NA"),
        }
        for each in SETTINGS
    ]
    pd.DataFrame(rows).to_csv(path, sep="\t", index=False)


def _prior_table(grid: pd.DataFrame) -> str:
    rows = []
    for method in _present(grid, OURS):
        means = _means(grid)[method].unstack("prior").dropna()
        figures = *means[["true", "wrong"]].mean(), (means["true"] - means["wrong"]).max()
        rows.append([METHODS[method], *(f"{each:.3f}" for each in figures)])
    return _markdown(
        ["Method", "True prior, 0.17", "Prior of 0.5", "Largest loss in a design"], rows
    )


def _figure_6_table(real: pd.DataFrame) -> str:
    rows = []
    for method in _present(real, METHODS):
        accuracy = real.loc[(real["method"] == method) & (real["setting"] == FIGURE_6.name)]
        low, mean, high = accuracy["accuracy"].agg(["min", "mean", "max"])
        spread = f"{low:.3f} to {high:.3f}"
        rows.append([METHODS[method], f"{mean:.3f}", spread])
    return _markdown(["Method", "Mean accuracy", "Range"], rows)


def _plot(grid: pd.DataFrame, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 5.5), layout="constrained")
    panels = figure.subplots(len(SIZES), len(RATIOS), sharex=True, sharey=True)
    means = _means(grid)
    colours = dict(zip(OURS | CLUSTERING, COLOURS, strict=True))
    for row, (cells, carriers) in zip(panels, SIZES.items(), strict=True):
        row[0].set_ylabel("Mean accuracy")
        for panel, ratio in zip(row, RATIOS, strict=True):
            names = [Setting(cells, carriers, ratio, noise).name for noise in NOISES]
            for method in _present(grid, colours):
                panel.plot(
                    NOISES,
                    [means[method, "true", name] for name in names],
                    "o-" if method in OURS else ".--",
                    color=colours[method],
                    label=METHODS[method],
                    markersize=4,
                    zorder=3 if method == "adjusted" else 2,
                )
            panel.axhline(1 - carriers / cells, color="grey", linestyle=":", label="all normal")
            panel.set_title(f"{cells:,} cells, ratio {ratio}", fontsize=10)
            panel.set_xticks(NOISES)
            panel.spines[["top", "right"]].set_visible(False)
    for panel in panels[-1]:
        panel.set_xlabel("Noise")
    legend = panel.get_legend_handles_labels()
    figure.legend(*legend, loc="outside right upper", frameon=False)
    figure.savefig(path, dpi=110, metadata={"Software": None})


def _means(scores: pd.DataFrame) -> pd.Series:
    return scores.groupby(["method", "prior", "setting"])["accuracy"].mean()


def _present(scores: pd.DataFrame, methods: Iterable[str]) -> list[str]:
    return [method for method in methods if (scores["method"] == method).any()]


def _replicates(scores: pd.DataFrame) -> int:
    return scores["replicate"].nunique()


def _markdown(header: list, rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
