"""Healthy people's cells, and the one of their states that each of a patient's cells is like."""

from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from partcnv_cli.contrast.clusters import find_clusters
from partcnv_cli.contrast.compared_genes import ComparedGenes, describe_features
from partcnv_cli.contrast.contrast_options import ContrastOptions
from partcnv_cli.contrast.groups import rows_by_type
from partcnv_cli.counts.cell_table import CellTable
from partcnv_cli.counts.prepare import QcLimits, prepare
from partcnv_cli.counts.read import open_counts
from partcnv_cli.data.blocks import blocks_of
from partcnv_cli.data.on_disk import DiskCounts, SparseCounts, rows_of
from partcnv_cli.data.progress import Progress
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

    def holds(self, barcodes: np.ndarray, counts: SparseCounts) -> bool:
        """Whether a sample is among its cells. Barcodes alone recur, as in every plate."""
        shared = self.cells.intersection(zip(barcodes, np.diff(counts.indptr), strict=True))
        return 2 * len(shared) > min(len(barcodes), len(self.cells))

    def matched(
        self,
        counts: SparseCounts,
        features: ComparedGenes,
        clonal: np.ndarray,
        labels: np.ndarray | None,
    ) -> tuple["HealthyCells", np.ndarray]:
        """These cells in the columns of a sample, and the state of each of its `clonal` cells.

        That is the cell's label if the reference has it, or else the nearest by the genes outside
        the aberrations.
        """
        columns = features.columns_of(self.features.key)
        rows, shape = np.flatnonzero(columns >= 0), (len(columns), len(features.key))
        move = sparse.csr_array((np.ones(len(rows), np.uint8), (rows, columns[rows])), shape=shape)
        # Y and XIST would only show that a donor is of the other sex.
        tested = np.isin(np.arange(shape[1]), columns)
        tested &= (features.chromosome != "chrY") & (features.current_symbol != "XIST")
        healthy, genes = self.counts @ move, features.untouched & tested
        states = np.full(len(clonal), None)
        cells = rows_of(counts, np.flatnonzero(clonal))
        some = DiskCounts(lambda rows: cells[rows][:, genes], cells.indptr, int(genes.sum()))
        states[clonal], own = nearest_states(some, healthy[:, genes], self.states)
        if labels is not None and not self.markers:
            named = clonal & pd.notna(labels) & pd.Index(labels).isin(self.states)
            states[named], own = labels[named], self.states if named.any() else own
        shared = replace(features, is_gene=tested, untouched=genes)
        return replace(self, counts=healthy, features=shared, states=own), states


def read_reference(
    options: ContrastOptions, layer: str | None, threads: int, step: Progress
) -> HealthyCells | None:
    """Each matrix is one donor, as is each value of a COLUMN=VALUE[,VALUE] in `options.counts`."""
    if not options.reference:
        return None
    step("Reading the reference")
    try:
        parts = [_read_part(given, options, layer, threads) for given in options.reference]
    except InputError as error:
        raise InputError(f"`reference=`: {error}") from error
    samples, described, tables = zip(*parts, strict=True)
    reads = samples[0].reads
    if any(sample.reads != reads for sample in samples):
        raise InputError("`reference=` mixes read counts with UMI counts. Give one kind.")
    shared = reduce(np.intersect1d, (sample.assayed.id for sample in samples))
    genes = samples[0].assayed.take(np.isin(samples[0].assayed.id, shared))
    columns = [features.columns_of(genes.id) for features in described]
    blocks = [each.counts[each.rows][:, some] for each, some in zip(samples, columns, strict=True)]
    counts, features = sparse.vstack(blocks, format="csr"), described[0].take(columns[0])
    cells = pd.concat(tables)
    if cells["state"].isna().all():
        genes, every = replace(genes, column=np.arange(len(genes))), np.ones(len(cells), dtype=bool)
        states, markers = find_clusters(counts, genes, features, every, "healthy", threads)
    else:
        states, markers = cells["state"].to_numpy(object, na_value=None), {}
    known, donors = set(zip(cells["barcode"], cells["genes"], strict=True)), cells["donor"]
    return HealthyCells(counts, features, known, donors.to_numpy(), states, markers, reads)


def nearest_states(
    counts: SparseCounts, healthy: sparse.csr_array, states: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The state that each cell is most like, and the same for each healthy cell.

    A state is a multinomial over the genes, and counts are logged so that no few genes decide.
    The healthy cells are sorted anew, each without its own counts, so that both sides of a
    comparison were chosen by one rule.
    """
    healthy = healthy.astype(float).log1p()
    members = rows_by_type(states)
    sums = np.array([healthy[rows].sum(axis=0) for rows in members.values()])
    genes = np.flatnonzero(sums.sum(axis=0) >= MIN_GENE_WEIGHT)
    healthy, sums = healthy[:, genes], sums[:, genes]
    sums += sums.sum(axis=0) / sums.sum(axis=0).mean()
    totals = sums.sum(axis=1)
    logs = np.log(sums / totals[:, None]).T
    scores = healthy @ logs
    for state, rows in enumerate(members.values()):
        some = healthy[rows]
        depth = some.sum(axis=1)
        some.data *= np.log(sums[state, some.indices] - some.data)
        scores[rows, state] = some.sum(axis=1) - depth * np.log(totals[state] - depth)
    names = np.array(list(members), dtype=object)
    nearest = [(b[:, genes].astype(float).log1p() @ logs).argmax(axis=1) for b in blocks_of(counts)]
    return names[np.concatenate([np.zeros(0, int), *nearest])], names[scores.argmax(axis=1)]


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
    cells = cells[chosen].assign(genes=np.diff(matrix.counts.indptr))
    return sample, describe_features(matrix, (), options.genes)[0], cells.iloc[sample.rows]
