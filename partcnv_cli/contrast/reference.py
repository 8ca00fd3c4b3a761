"""Healthy people's cells, and the one of their states that each of a patient's cells is like."""

from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from partcnv_cli.contrast.clusters import cluster_names, indicator, markers
from partcnv_cli.contrast.compared_genes import ComparedGenes, describe_features
from partcnv_cli.contrast.contrast_options import ContrastOptions
from partcnv_cli.counts.cell_table import CellTable
from partcnv_cli.counts.prepare import QcLimits, prepare
from partcnv_cli.counts.read import open_counts
from partcnv_cli.data.sample import Sample
from partcnv_cli.errors import InputError

# A gene that the healthy cells show less than this often tells no state from another.
MIN_GENE_WEIGHT = 10


@dataclass(frozen=True)
class HealthyCells:
    counts: sparse.csr_array  # (cells, genes), of the genes that all its matrices have
    features: ComparedGenes
    cells: set[tuple[str, int]]  # each one's barcode, and the genes that it shows in its matrix
    donor: np.ndarray  # (cells,) names
    states: np.ndarray  # (cells,) labels or clusters
    markers: dict[str, str]  # of clusters; empty where the states are the user's labels
    reads: bool

    def holds(self, barcodes: np.ndarray, counts: sparse.csr_array) -> bool:
        """Whether a sample is among its cells. Barcodes alone recur, as in every plate."""
        shared = self.cells.intersection(zip(barcodes, np.diff(counts.indptr), strict=True))
        return 2 * len(shared) > min(len(barcodes), len(self.cells))

    def aligned(self, features: ComparedGenes) -> tuple[sparse.csr_array, ComparedGenes]:
        """Its counts in the columns of a sample, whose genes that it lacks are no longer tested.

        Nor are those of Y, and XIST, which would only show that a donor is of the other sex.
        """
        columns = features.columns_of(self.features.key)
        rows = np.flatnonzero(columns >= 0)
        shape = len(columns), len(features.key)
        move = sparse.csr_array((np.ones(len(rows), np.uint8), (rows, columns[rows])), shape=shape)
        shared = np.isin(np.arange(shape[1]), columns)
        shared &= (features.chromosome != "chrY") & (features.current_symbol != "XIST")
        narrowed = replace(features, is_gene=shared, untouched=features.untouched & shared)
        return self.counts @ move, narrowed


def read_reference(options: ContrastOptions, layer: str | None, threads: int) -> HealthyCells:
    """Each matrix is one donor, as is each value of a COLUMN=VALUE[,VALUE] in `options.counts`."""
    try:
        parts = [_read_part(given, options, layer, threads) for given in options.reference]
    except InputError as error:
        raise InputError(f"`reference=`: {error}") from error
    samples, described, tables = zip(*parts, strict=True)
    if len({sample.reads for sample in samples}) > 1:
        raise InputError("`reference=` mixes read counts with UMI counts. Give one kind.")
    shared = reduce(np.intersect1d, (sample.assayed.id for sample in samples))
    genes = samples[0].assayed.take(np.isin(samples[0].assayed.id, shared))
    columns = [features.columns_of(genes.id) for features in described]
    blocks = [each.counts[each.rows][:, some] for each, some in zip(samples, columns, strict=True)]
    counts, features = sparse.vstack(blocks, format="csr"), described[0].take(columns[0])
    cells = pd.concat(tables)
    states, marked = cells["state"].to_numpy(object, na_value=None), {}
    if cells["state"].isna().all():
        genes = replace(genes, column=np.arange(len(genes)))
        every = np.ones(len(cells), dtype=bool)
        states = cluster_names(counts, genes, features, every, "healthy", threads)
        marked = markers(counts, states, features)
    known, donor = (
        set(zip(cells["barcode"], cells["genes"], strict=True)),
        cells["donor"].to_numpy(),
    )
    return HealthyCells(counts, features, known, donor, states, marked, samples[0].reads)


def nearest_states(
    counts: sparse.csr_array, healthy: sparse.csr_array, states: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The state that each cell is most like, and the same for each healthy cell.

    A state is a multinomial over the genes, and counts are logged so that no few genes decide.
    The healthy cells are sorted anew, each without its own counts, so that both sides of a
    comparison were chosen by one rule.
    """
    names, member = indicator(states)
    own, healthy = (each.astype(float).log1p() for each in (counts, healthy))
    genes = np.flatnonzero(member.sum(axis=0) @ healthy >= MIN_GENE_WEIGHT)
    own, healthy = own[:, genes], healthy[:, genes]
    sums = (member @ healthy).toarray()
    sums += sums.sum(axis=0) / sums.sum(axis=0).mean()
    totals = sums.sum(axis=1)
    logs = np.log(sums / totals[:, None]).T
    scores = healthy @ logs
    for state in range(len(names)):
        rows = member[[state]].indices
        some = healthy[rows]
        depth = some.sum(axis=1)
        some.data *= np.log(sums[state, some.indices] - some.data)
        scores[rows, state] = some.sum(axis=1) - depth * np.log(totals[state] - depth)
    return names[(own @ logs).argmax(axis=1)], names[scores.argmax(axis=1)]


def _read_part(
    given: Path | str, options: ContrastOptions, layer: str | None, threads: int
) -> tuple[Sample, ComparedGenes, pd.DataFrame]:
    """The passing cells, with a table of each one's barcode, donor, label and genes."""
    apart, labels = isinstance(given, Path), options.reference_types
    if not apart and not labels and isinstance(options.cell_types, str):
        labels = options.cell_types
    with open_counts(Path(given) if apart else options.counts, None if apart else layer) as source:
        table = CellTable(source, None if apart else options.metadata)
        chosen = np.ones(len(source.barcodes), dtype=bool) if apart else table.select(given)[0]
        cells = pd.DataFrame({"barcode": source.barcodes})
        cells["donor"] = str(given) if apart else table.column(str(given).split("=")[0].strip())
        cells["state"] = table.labels(labels, "cell type") if labels else None
        matrix = source.read(chosen, threads)
    sample = prepare(matrix, limits=QcLimits(), gtf=options.genes).sample
    features = describe_features(matrix, (), options.genes)[0]
    return (
        sample,
        features,
        cells[chosen].assign(genes=np.diff(matrix.counts.indptr)).iloc[sample.rows],
    )
