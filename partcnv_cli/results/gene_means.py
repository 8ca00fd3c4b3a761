"""`genes.tsv`: what each change's genes show in its carriers and in the other cells."""

import numpy as np

from partcnv_cli.analysis import Analysis
from partcnv_cli.data.blocks import slices
from partcnv_cli.data.fit import AberrationFit
from partcnv_cli.data.sample import CELLS_AT_ONCE, Sample, drawn
from partcnv_cli.io.spreadsheet import safe_text
from partcnv_cli.results.tables import PLACE, Table

GENE_COLUMNS = (
    *("aberration", "gene", "gene_id", *PLACE),
    *("mean_carriers", "mean_others", "ratio", "state", "log_ratio", "log_ratio_error"),
)
# Means come from about this many of the cells, which spares a pass over them all; and from more of
# a small group's, up to this many.
SAMPLE_CELLS, SMALL_GROUP_CELLS = 8_000, 1_000


def gene_table(analysis: Analysis) -> tuple[Table, dict[str, float]]:
    """The table, and for each change the median counts that a cell has in its genes."""
    changes = analysis.changes
    if not changes:
        return dict.fromkeys(GENE_COLUMNS, np.empty(0)), {}
    means, medians = _group_means(analysis.sample, changes)
    parts = [_rows(analysis.sample, *pair) for pair in zip(changes, means, strict=True)]
    table = dict(zip(GENE_COLUMNS, map(np.concatenate, zip(*parts, strict=True)), strict=True))
    return table, dict(zip((each.aberration.id for each in changes), medians, strict=True))


def _rows(sample: Sample, change: AberrationFit, means: np.ndarray) -> tuple[np.ndarray, ...]:
    genes, (carriers, others) = sample.genes.take(change.genes), means
    effects = np.full((2, len(genes)), np.nan)
    if change.effects:
        effects[:] = change.effects.log_ratio, change.effects.error
    return (
        np.full(len(genes), change.aberration.id),
        np.array([safe_text(symbol) for symbol in genes.symbol], dtype=str),
        np.array([safe_text(gene_id) for gene_id in genes.id], dtype=str),
        *(genes.chromosome, genes.start, genes.end, carriers, others),
        carriers / np.where(others > 0, others, np.nan),
        np.where(change.changed, "changed", "unchanged"),
        *effects,
    )


def _group_means(
    sample: Sample, changes: tuple[AberrationFit, ...]
) -> tuple[list[np.ndarray], list[float]]:
    """For each change: (2, genes) means at the median depth, and a median cell's sum."""
    chances, sizes = np.full(len(sample), SAMPLE_CELLS / len(sample)), []
    for groups in (_groups(each.probability) for each in changes):
        sizes.append(groups.sum(axis=1, keepdims=True))
        chances = np.maximum(chances, (SMALL_GROUP_CELLS * groups / sizes[-1].clip(1)).max(axis=0))
    cells = drawn(chances)
    weights = 1 / chances[cells].clip(max=1)
    shares = np.array([_groups(each.probability[cells]) for each in changes]) * weights

    genes = np.unique(np.concatenate([each.genes for each in changes]))
    inside = np.array([np.isin(genes, each.genes) for each in changes])
    sums, totals = np.zeros((len(changes), 2, len(genes))), np.zeros((len(cells), len(changes)))
    for part in slices(len(cells), CELLS_AT_ONCE):
        counts = sample.by_cell(cells[part])[:, sample.genes.column[genes]]
        sums += (shares[:, :, part].reshape(2 * len(changes), -1) @ counts).reshape(sums.shape)
        totals[part] = counts @ inside.T.astype(float)
    depth = shares @ (sample.totals[cells] / np.median(sample.totals))
    # A group that does not add up to one cell has no mean.
    means = sums / np.where(np.array(sizes) >= 1, depth[:, :, None], np.nan)
    medians = [
        float(np.quantile(column, 0.5, weights=weights, method="inverted_cdf"))
        for column in totals.T
    ]
    return [own[:, kept] for own, kept in zip(means, inside, strict=True)], medians


def _groups(probability: np.ndarray) -> np.ndarray:
    """(2, cells): how far each is a carrier, and how far not."""
    return np.nan_to_num(np.array([probability, 1 - probability], dtype=float))
