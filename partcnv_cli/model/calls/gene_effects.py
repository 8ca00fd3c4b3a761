"""What each detected change did to each of its genes, and what each clone expresses."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from partcnv_cli.data.fit import AberrationFit, CloneFit
from partcnv_cli.data.hypothesis import GeneEffects
from partcnv_cli.data.sample import Sample, drawn
from partcnv_cli.model.mixture.tree_fit import Clones
from partcnv_cli.model.normal.regression import exposed_counts

# Of the carriers, and of the other cells, about this many are read again.
REREAD_CELLS = 500
# A clone's expression is pooled from this many cells or more, and kept for this many genes.
MIN_POOLED, POOLED_GENES = 20, 3_000


def gene_effects(
    sample: Sample, clones: Clones, fits: Sequence[AberrationFit]
) -> list[AberrationFit]:
    """The fits, with `effects` for the detected changes of the autosomes and X."""
    shown = {
        each.aberration.id: each
        for each in fits
        if each.verdict == "detected"
        and each.aberration.region.chromosome != "chrY"
        and len(each.genes)
    }
    if not shown:
        return list(fits)
    cells = {name: _both_sides(each.probability > 0.5) for name, each in shown.items()}
    # The changes share most of their cells, which are read once.
    read, genes = (
        reduce(np.union1d, cells.values()),
        np.unique(np.concatenate([each.genes for each in shown.values()])),
    )
    values = sample.by_gene(sample.genes.column[genes], read)

    def effects(name: str) -> GeneEffects:
        own = values[genes.searchsorted(shown[name].genes)][:, read.searchsorted(cells[name])]
        return _effects(sample, clones, shown[name], cells[name], own)

    return [
        replace(each, effects=effects(name)) if (name := each.aberration.id) in shown else each
        for each in fits
    ]


def with_expression(sample: Sample, fit: CloneFit) -> CloneFit:
    """With the clone's pooled expression, by which a later sample finds cells like it."""
    sure = fit.probability >= 0.9
    # A few residual cells would be a worse guide than the diagnosis.
    if sure.sum() < (REREAD_CELLS if fit.clone.expression else MIN_POOLED):
        return fit
    pooled = sample.by_cell(drawn(sure * REREAD_CELLS / sure.sum())).sum(axis=0, dtype=float)
    per_million = 1e6 * pooled[sample.genes.column] / pooled.sum()
    top = np.sort(np.argsort(-per_million, kind="stable")[:POOLED_GENES])
    expression = dict(
        zip(sample.genes.id[top].tolist(), per_million[top].round(1).tolist(), strict=True)
    )
    return replace(fit, clone=replace(fit.clone, expression=expression))


def _both_sides(carries: np.ndarray) -> np.ndarray:
    return drawn(REREAD_CELLS / np.where(carries, carries.sum(), (~carries).sum()))


def _effects(
    sample: Sample, clones: Clones, fit: AberrationFit, cells: np.ndarray, values: np.ndarray
) -> GeneEffects:
    """The weighted mean of two estimates: from the residuals, and from the genes' coefficients."""
    normal, reference = clones.bins.normal, clones.whole.reference
    first = int(np.flatnonzero(normal.genes.positions == fit.genes[0])[0])
    genes = slice(first, first + len(fit.genes))
    probability = fit.probability.astype(np.float32)
    slopes = probability @ normal.projection
    columns = normal.genes.genes.column[genes]
    counts = exposed_counts(sample, columns, values, normal.depth[cells], cells)
    observed, expected, _ = normal.regression.terms(counts, normal.design[:, cells].T, genes)
    expected *= reference.scale[cells]
    unpredicted = probability[cells] - slopes @ normal.design[:, cells]
    contrasts = normal.departures.precision[genes] * slopes
    score = (observed - expected) @ unpredicted
    score += np.vecdot(contrasts, normal.departures.value[genes] - reference.effect)
    information = expected @ unpredicted**2 + contrasts @ slopes + 1e-9
    ids = sample.genes.id[fit.genes]
    return GeneEffects(*(tuple(x.tolist()) for x in (ids, score / information, information**-0.5)))
