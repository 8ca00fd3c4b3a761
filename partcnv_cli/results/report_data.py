"""What the report draws and the other tables do not hold, in a size that no sample outgrows.

A `group` of cells is a clone, `uncertain` or `not_called`.

- `evidence.tsv`: histograms of observed over expected counts, of all `cells`, of `carriers`, and in
  unchanged regions (`control_low`, `control_mean`, `control_high`).
- `heat_map.tsv`: that ratio along the genome, in a row for each pool of like cells.
- `pool_labels.tsv`: the cells of each `pool` (that row, from 0) with each `label` of a `kind`.
- `allele_balance.tsv`: the rarer haplotype's share (`minor_share`) along each clone's genome.
- `cell_state.tsv`: some cells' principal components and UMAP.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import astuple
from itertools import groupby

import numpy as np

from partcnv_cli.analysis import Analysis
from partcnv_cli.data.fit import Landscape, RegionTest
from partcnv_cli.data.region import Region
from partcnv_cli.io.spreadsheet import safe_text
from partcnv_cli.model.lineages import LINEAGES, lineages_of
from partcnv_cli.results.tables import PLACE, Table, from_rows

EVIDENCE, HEAT_MAP, POOL_LABELS, CELL_STATE = (
    f"report_data/{name}.tsv" for name in ("evidence", "heat_map", "pool_labels", "cell_state")
)
ALLELE_BALANCE = "report_data/allele_balance.tsv"
# Steps of observed over expected counts. The last takes in all that is higher.
RATIO_STEP, RATIO_STEPS = 0.05, 50
# One cell's few counts in a bin are mostly noise, so the heat map pools like cells and joins bins.
HEAT_MAP_ROWS, HEAT_MAP_COLUMNS, MIN_POOL = 60, 170, 8
# So that a rare clone is more than a line.
MIN_GROUP_ROWS = 5
# Added to a pool's observed and expected counts, so that a few counts, as of Y, make no block.
ADDED_COUNTS = 4
MAPPED_CELLS, MAPPED_COMPONENTS = 2_000, 12


def report_tables(
    analysis: Analysis,
    cell_types: np.ndarray | None,
    libraries: np.ndarray | None,
    umap: np.ndarray | None,
) -> dict[str, Table]:
    """The arrays are of the passing cells. Only the default method has such data."""
    landscape, called = analysis.fit.landscape, analysis.cells
    if landscape is None:
        return {}
    groups = np.where(called["call"] == "uncertain", "uncertain", called["clone"])[landscape.cells]
    groups = np.array([group or "not_called" for group in groups])
    pools = _pools(landscape.state, groups)
    named = {"cell_type": cell_types, "library": libraries}
    labels = {kind: names[landscape.cells] for kind, names in named.items() if names is not None}
    if cell_types is None:
        likeliest = lineages_of(analysis.sample, landscape.cells).argmax(axis=0)
        labels = {"lineage": np.array(LINEAGES)[likeliest]} | labels
    tables = {
        HEAT_MAP: _heat_map(landscape, groups, pools),
        POOL_LABELS: _pool_labels(pools, labels),
        CELL_STATE: _cell_state(landscape, groups, cell_types, umap),
    }
    if balance := analysis.fit.balance:
        rows = [
            (clone, *astuple(window), share)
            for clone, shares in balance.minor_share.items()
            for window, share in zip(balance.windows, shares, strict=True)
        ]
        tables[ALLELE_BALANCE] = from_rows(("clone", *PLACE, "minor_share"), rows)
    if parts := [
        _histogram(each.aberration.id, each.test, each.probability[landscape.cells])
        for each in analysis.changes
        if each.test
    ]:
        tables[EVIDENCE] = {name: np.concatenate([p[name] for p in parts]) for name in parts[0]}
    return tables


def _histogram(aberration: str, test: RegionTest, probability: np.ndarray) -> Table:
    """Shares of the tested cells in each step of the ratio."""

    def shares(ratios: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        known = np.isfinite(ratios)
        steps = np.clip(ratios[known] / RATIO_STEP, 0, RATIO_STEPS - 1).astype(int)
        counts = np.bincount(steps, None if weights is None else weights[known], RATIO_STEPS)
        return counts / max(known.sum(), 1)

    controls = np.array([*map(shares, test.control_ratios)] or [np.full(RATIO_STEPS, np.nan)])
    return {
        "aberration": np.full(RATIO_STEPS, aberration),
        "ratio": RATIO_STEP * np.arange(RATIO_STEPS),
        "cells": shares(test.ratios),
        "carriers": shares(test.ratios, np.nan_to_num(probability)),
        "control_low": controls.min(axis=0),
        "control_mean": controls.mean(axis=0),
        "control_high": controls.max(axis=0),
    }


def _pools(state: np.ndarray, groups: np.ndarray) -> list[np.ndarray]:
    pools = []
    for group in np.unique(groups):
        cells = np.flatnonzero(groups == group)
        rows = max(MIN_GROUP_ROWS, round(HEAT_MAP_ROWS * len(cells) / len(groups)))
        pools += _like_cells(state, cells, max(1, min(rows, len(cells) // MIN_POOL)))
    return pools


def _pool_labels(pools: Sequence[np.ndarray], labels: Mapping[str, np.ndarray]) -> Table:
    """How many cells of each pool have each cell type, lineage or library."""
    rows = [
        (number, kind, safe_text(label or "unlabelled"), cells)
        for kind, names in labels.items()
        for number, pool in enumerate(pools)
        for label, cells in Counter(names[pool].tolist()).items()
    ]
    return from_rows(("pool", "kind", "label", "cells"), rows)


def _heat_map(landscape: Landscape, groups: np.ndarray, pools: Sequence[np.ndarray]) -> Table:
    """A row for each pool of cells, and a column for each run of bins."""
    sizes = np.array([len(pool) for pool in pools])
    order, firsts = np.concatenate(pools), np.cumsum(sizes) - sizes
    columns = _columns(landscape.bins)
    observed, expected = (
        np.add.reduceat(np.add.reduceat(counts, list(columns))[:, order], firsts, axis=1)
        for counts in (landscape.observed, landscape.expected)
    )
    # A pool that should have had less than one count says nothing.
    ratios = (observed + ADDED_COUNTS) / np.where(expected >= 1, expected + ADDED_COUNTS, np.nan)
    named = dict(zip(columns.values(), ratios, strict=True))
    return {"group": groups[order[firsts]], "cells": sizes, **named}


def _columns(bins: Sequence[Region]) -> dict[int, str]:
    """Runs of bins within a chromosome: the number of each run's first bin -> the run's place."""
    joined = max(round(len(bins) / HEAT_MAP_COLUMNS), 1)
    columns = {}
    for chromosome, group in groupby(range(len(bins)), key=lambda n: bins[n].chromosome):
        numbers = list(group)
        for run in np.array_split(numbers, max(len(numbers) // joined, 1)):
            columns[int(run[0])] = f"{chromosome}:{bins[run[0]].start}-{bins[run[-1]].end}"
    return columns


def _like_cells(state: np.ndarray, cells: np.ndarray, pools: int) -> list[np.ndarray]:
    """Pools of one size, by halving along the component that varies most.

    Sorting by the evidence would draw a gradient through any region, changed or not.
    """
    if pools == 1 or not state.shape[1]:
        return np.array_split(cells, pools)
    own = state[cells]
    ordered = cells[np.argsort(own[:, own.var(axis=0).argmax()], kind="stable")]
    half = pools // 2
    cut = len(cells) * half // pools
    return _like_cells(state, ordered[:cut], half) + _like_cells(state, ordered[cut:], pools - half)


def _cell_state(
    landscape: Landscape, groups: np.ndarray, cell_types: np.ndarray | None, umap: np.ndarray | None
) -> Table:
    """Evenly chosen cells. The report lays them out, which takes too long to do in every call."""
    chosen = np.linspace(0, len(groups) - 1, min(len(groups), MAPPED_CELLS)).astype(int)
    components = landscape.state[chosen, :MAPPED_COMPONENTS].T
    types = [None] * len(chosen) if cell_types is None else cell_types[landscape.cells[chosen]]
    places = () if umap is None else umap[landscape.cells[chosen]].T
    return {
        "group": groups[chosen],
        "cell_type": np.array([safe_text(name or "") for name in types]),
        **{f"pc{number}": values for number, values in enumerate(components, start=1)},
        **{f"umap{number}": values for number, values in enumerate(places, start=1)},
    }
