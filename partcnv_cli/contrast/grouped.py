"""One sample's cells in their groups, and the comparisons that they allow."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from partcnv_cli.contrast import groups
from partcnv_cli.contrast.calls import Calls, read_cells
from partcnv_cli.contrast.clusters import cluster_names, markers
from partcnv_cli.contrast.compared_genes import ComparedGenes, describe_features
from partcnv_cli.contrast.contrast_options import Against, ContrastOptions
from partcnv_cli.contrast.depth import FEWEST_GENES
from partcnv_cli.contrast.groups import Comparison, rows_by_type
from partcnv_cli.contrast.reference import HealthyCells, nearest_states
from partcnv_cli.errors import InputError
from partcnv_cli.results.contrast_names import ALL_CLONES, NORMAL, REFERENCE


@dataclass(frozen=True)
class Matched:
    """A reference, as it stands to one sample."""

    counts: sparse.csr_array  # (healthy cells, the sample's features)
    features: ComparedGenes
    healthy_states: np.ndarray  # (healthy cells,)
    states: np.ndarray  # (barcodes,) of the clones' cells


@dataclass(frozen=True)
class GroupedCells:
    """Arrays have an entry for each barcode of the calls."""

    calls: Calls
    counts: sparse.csr_array
    features: ComparedGenes
    types: np.ndarray  # labels or clusters
    markers: dict[str, str]  # of the clusters, the reference's too
    healthy: Matched | None

    def members(self, name: str) -> np.ndarray:
        return self.calls.aberrant if name == ALL_CLONES else self.calls.group == name

    def by_type(self, clone: str, against: str) -> list[Comparison]:
        if against == REFERENCE and self.healthy:
            states = self.healthy.healthy_states
            own = rows_by_type(self.healthy.states, self.members(clone))
            others = rows_by_type(states, np.ones(len(states), dtype=bool))
        else:
            own, others = (rows_by_type(self.types, self.members(n)) for n in (clone, against))
        return groups.within_types(clone, against, own, others)

    def unmatched(self, clone: str) -> Comparison:
        return groups.unmatched(clone, self.members(clone), self.members(NORMAL))

    def counts_of(
        self, pair: Comparison
    ) -> tuple[sparse.csr_array, sparse.csr_array, ComparedGenes]:
        other = self.healthy if pair.against == REFERENCE and self.healthy else self
        return self.counts[pair.clone_rows], other.counts[pair.other_rows], other.features


def group_cells(
    calls: Calls,
    options: ContrastOptions,
    reference: HealthyCells | None,
    checksum: Callable[[Path], str],
    threads: int,
) -> GroupedCells:
    matrix, labels = read_cells(calls, options, checksum, threads)
    counts = matrix.counts
    features, genes = describe_features(matrix, calls.regions, options.genes)
    if features.untouched.sum() < FEWEST_GENES:
        raise InputError(
            "the gains and losses cover nearly every autosomal gene, so too few are left to "
            "compare depths by. Run `partcnv call` on the changes of interest alone."
        )
    confident = (calls.group != "") | calls.aberrant
    types, marked, healthy = labels, {}, None
    if types is None:
        types = cluster_names(counts, genes, features, confident, threads=threads)
        marked = markers(counts, types, features)
    if reference:
        if reference.reads != (calls.summary["input"]["kind"] == "reads"):
            raise InputError(
                "one of the sample and `reference=` has read counts, and the other UMI counts, "
                "which cannot be compared. Give a reference of the sample's kind."
            )
        clonal = confident & (calls.group != NORMAL)
        healthy = _match(reference, counts, features, clonal, labels)
        marked |= reference.markers
    return GroupedCells(calls, counts, features, types, marked, healthy)


def comparisons(cells: GroupedCells, options: ContrastOptions) -> list[Comparison]:
    """All that were asked for and that have a clone's cell, large enough or not."""
    parents = {clone["id"]: clone["parent"] for clone in cells.calls.summary["clones"]}
    clones = [*parents, *[ALL_CLONES] * cells.calls.several_clones]
    pairs = []
    if Against.NORMAL in options.against:
        for clone in clones:
            pairs += groups.offered(cells.by_type(clone, NORMAL), options.min_cells)
    if Against.PARENT in options.against:
        for clone in filter(parents.get, parents):
            pairs += groups.offered(cells.by_type(clone, parents[clone]), options.min_cells)
    if cells.healthy:
        pairs += [pair for clone in clones for pair in cells.by_type(clone, REFERENCE)]
    # The last resort, as it finds the markers of the cell types.
    sizes = [pair.smaller for pair in pairs if pair.against in (NORMAL, REFERENCE)]
    if Against.NORMAL in options.against and max(sizes, default=0) < options.min_cells:
        pairs += [cells.unmatched(clone) for clone in clones if cells.members(clone).any()]
    return groups.without_repeats(pairs)


def _match(
    reference: HealthyCells,
    counts: sparse.csr_array,
    features: ComparedGenes,
    clonal: np.ndarray,
    labels: np.ndarray | None,
) -> Matched:
    """By the genes outside the aberrations, unless a cell's label is one of the reference's."""
    healthy, shared = reference.aligned(features)
    states, genes = np.full(len(clonal), None), shared.untouched
    states[clonal], own = nearest_states(
        counts[clonal][:, genes], healthy[:, genes], reference.states
    )
    named = np.zeros(len(clonal), dtype=bool)
    if labels is not None and not reference.markers:
        named = clonal & pd.notna(labels) & pd.Index(labels).isin(reference.states)
        states[named] = labels[named]
    return Matched(healthy, shared, reference.states if named.any() else own, states)
