"""A map on which cells in a like state lie together."""

import numpy as np
import pandas as pd

from partcnv_cli.model.kmeans import squared_distances
from partcnv_cli.report.cell_groups import cell_group, in_order
from partcnv_cli.report.svg import CHARACTER, FULL_WIDTH, Drawing, Scale, shortened

MAP_HEIGHT = 360
UMAP = ["umap1", "umap2"]
# The cells that pull one and those that push it, in each round.
PULLING, PUSHING, LAYOUT_ROUNDS = 12, 20, 250
# Of the push from cells taken at random, against the pull of the neighbours.
REPULSION = 2.0
# A pull to the middle, without which islands drift apart and shrink on the page.
GRAVITY = 0.006
MIN_LABELLED_CELLS, MAX_LABELS = 5, 25


def cell_map(table: pd.DataFrame) -> Drawing:
    """From `cell_state.tsv`, on the object's own UMAP if it has that."""
    drawing = Drawing(FULL_WIDTH, MAP_HEIGHT, "A map of the cells, coloured by clone")
    if has_umap(table):
        table = table.dropna(subset=UMAP)
        places = table[UMAP].to_numpy(dtype=float)
    else:
        places = lay_out(table.filter(regex=r"^pc\d+$").to_numpy(dtype=float))
        # The longer side lies across the page.
        places -= places.mean(axis=0)
        places = places @ np.linalg.svd(places, full_matrices=False)[2].T
    (left, low), (right, high) = places.min(axis=0), places.max(axis=0) + 1e-9
    width = min(FULL_WIDTH - 160, 1.3 * (MAP_HEIGHT - 24) * (right - left) / (high - low))
    xs = Scale(left, right, (FULL_WIDTH - width) / 2, (FULL_WIDTH + width) / 2)(places[:, 0])
    ys = Scale(low, high, MAP_HEIGHT - 12, 12)(places[:, 1])
    # Groups are drawn in turns, so that none buries another.
    groups, turn = table["group"].to_numpy(), np.arange(len(table)) % 8
    size = float(np.clip(170 / np.sqrt(len(table)), 4, 8))
    for number in range(8):
        for group in table["group"].value_counts().index:
            chosen = (groups == group) & (turn == number)
            drawing.dots(xs[chosen], ys[chosen], size, cell_group(group).colour, opacity=0.85)
    _name_types(drawing, table["cell_type"], np.column_stack([xs, ys]))
    drawing.legend({group.name: group.colour for group in in_order(groups)})
    return drawing


def has_umap(table: pd.DataFrame) -> bool:
    return UMAP[0] in table and bool(table[UMAP].notna().all(axis=1).any())


def lay_out(state: np.ndarray) -> np.ndarray:
    """(cells, components) -> (cells, 2). As in UMAP, neighbours attract and all others repel."""
    cells, rng = len(state), np.random.default_rng(0)
    # Importing SciPy's trees takes longer than all the distances of so few cells.
    state, count = state.astype(np.float32), min(PULLING, cells - 1)
    distances = squared_distances(state, state)
    np.fill_diagonal(distances, np.inf)
    nearest = distances.argpartition(count, axis=1)[:, :count]
    tails, heads = np.repeat(np.arange(cells), count), nearest.ravel()
    ends = np.concatenate([tails, heads])
    # A place is a complex number, which halves the indexing.
    start = np.resize(state.T, (2, cells))
    places = (4 * (start[0] + 1j * start[1]) / (start[0].std() + 1e-9)).astype(np.complex64)
    places += 0.05 * (rng.standard_normal(cells) + 1j * rng.standard_normal(cells))
    degree = np.maximum(np.bincount(ends, minlength=cells), 1)
    for pace in np.linspace(1.5, 0.02, LAYOUT_ROUNDS):
        gap = places.take(heads) - places.take(tails)
        pull = gap * (1 / (1 + gap.real**2 + gap.imag**2))
        pull = np.concatenate([pull, -pull])
        force = np.bincount(ends, pull.real, cells) + 1j * np.bincount(ends, pull.imag, cells)
        gap = places - places.take(rng.integers(cells, size=(PUSHING, cells)))
        square = gap.real**2 + gap.imag**2
        push = (gap * (1 / ((0.1 + square) * (1 + square)))).mean(axis=0)
        places += pace * (force / degree + REPULSION * push - GRAVITY * places)
    return np.column_stack([places.real, places.imag])


def _name_types(drawing: Drawing, types: pd.Series, places: np.ndarray) -> None:
    """Each large type's name where its cells lie thickest, unless another name is there."""
    written: list[tuple[float, float, float]] = []
    sizes = types[types != ""].value_counts()
    for name in sizes[sizes >= MIN_LABELLED_CELLS].index[:MAX_LABELS]:
        own = places[(types == name).to_numpy()]
        label = shortened(name, 22)
        half = len(label) * CHARACTER / 2 + 4
        # A type that fills several islands is named on each.
        while len(own) >= max(MIN_LABELLED_CELLS, sizes[name] / 4):
            x, y = own[(squared_distances(own, own) <= 40**2).sum(axis=1).argmax()]
            if all(abs(x - u) > half + reach or abs(y - v) > 15 for u, v, reach in written):
                drawing.text(x, y + 4, label, "middle", css="strong halo")
                written.append((x, y, half))
            own = own[np.hypot(*(own - (x, y)).T) > 200]
