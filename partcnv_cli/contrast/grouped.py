"""One sample's confident cells in their groups, and the comparisons that they allow."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from partcnv_cli.analysis import NORMAL, is_sure
from partcnv_cli.cohort.matrices import called_counts
from partcnv_cli.contrast.clusters import find_clusters
from partcnv_cli.contrast.compared_genes import ComparedGenes, describe_features
from partcnv_cli.contrast.contrast_options import Against, ContrastOptions
from partcnv_cli.contrast.depth import FEWEST_GENES
from partcnv_cli.contrast.groups import Comparison, matched, rows_by_type, within_types
from partcnv_cli.contrast.reference import HealthyCells
from partcnv_cli.counts.prepare import REPEATED
from partcnv_cli.data.on_disk import SparseCounts
from partcnv_cli.data.region import Region
from partcnv_cli.errors import InputError
from partcnv_cli.results.contrast_names import ALL_CLONES, REFERENCE, UNMATCHED
from partcnv_cli.results.result_folders import StoredResults
from partcnv_cli.results.wording import all_changes


@dataclass(frozen=True)
class GroupedCells:
    """Arrays have an entry for each barcode of `cells.tsv`."""

    summary: dict[str, Any]  # of the calls
    barcodes: np.ndarray
    counts: SparseCounts
    features: ComparedGenes
    group: np.ndarray  # NORMAL or a clone; "" without a confident call
    aberrant: np.ndarray  # sure to carry a listed change, in whichever clone
    likeliest: np.ndarray  # each cell's clone, sure or not
    types: np.ndarray  # labels or clusters
    markers: dict[str, str]  # of the clusters, the reference's too
    healthy: HealthyCells | None  # in this sample's columns
    states: np.ndarray  # the healthy state that each cell of a clone is most like

    def members(self, name: str) -> np.ndarray:
        return self.aberrant if name == ALL_CLONES else self.group == name

    def by_type(self, clone: str, against: str) -> list[Comparison]:
        if against == REFERENCE and self.healthy:
            own = rows_by_type(self.states, self.members(clone))
            return within_types(clone, against, own, rows_by_type(self.healthy.states))
        own, others = (rows_by_type(self.types, self.members(name)) for name in (clone, against))
        return within_types(clone, against, own, others)

    def unmatched(self, clone: str) -> Comparison:
        own, normal = (np.flatnonzero(self.members(name)) for name in (clone, NORMAL))
        return Comparison(clone, NORMAL, UNMATCHED, own, normal)

    def other_side(self, pair: Comparison) -> "GroupedCells | HealthyCells":
        """Whose counts the pair's `other_rows` are of, and whose genes can be tested."""
        return self.healthy if pair.against == REFERENCE and self.healthy else self


def group_cells(
    results: StoredResults,
    options: ContrastOptions,
    reference: HealthyCells | None,
    checksum: Callable[[Path], str],
    threads: int,
) -> GroupedCells:
    summary = results.summary
    calls = results.table("cells.tsv", ("barcode", "qc", "call", "clone", "p_clone"))
    barcodes, qc = calls["barcode"].to_numpy(str), calls["qc"].to_numpy()
    calls["call"] = calls["call"].where(qc != REPEATED)  # Such a cell counts once.
    group, aberrant = _confident_labels(calls, summary), calls["call"].eq("aberrant").to_numpy()
    if (gtf := summary["parameters"]["genes"]) and not options.genes:
        raise InputError(f"the calls placed genes by {gtf}. Give it as `genes=`.")
    matrix, labels = called_counts(results, barcodes, qc, options.matrices, checksum, threads)

    # The regions whose expression made the calls. A copy-neutral change is told by its alleles.
    regions = [Region(**each["region"]) for each in all_changes(summary) if each["change"] != "loh"]
    counts, (features, genes) = matrix.counts, describe_features(matrix, regions, options.genes)
    if features.untouched.sum() < FEWEST_GENES:
        raise InputError(
            "the gains and losses cover nearly every autosomal gene, so too few are left to "
            "compare depths by. Run `partcnv call` on the changes of interest alone."
        )
    confident = (group != "") | aberrant
    if labels is None:
        types, markers = find_clusters(counts, genes, features, confident, threads=threads)
    else:
        types, markers = labels, {}
    healthy, states = None, np.full(len(group), None)
    if reference:
        if reference.reads != (summary["input"]["kind"] == "reads"):
            raise InputError(
                "one of the sample and `reference=` has read counts, and the other UMI counts, "
                "which cannot be compared. Give a reference of the sample's kind."
            )
        healthy, states = reference.matched(counts, features, confident & (group != NORMAL), labels)
        markers |= reference.markers
    called = group, aberrant, calls["clone"].to_numpy(object, na_value="")
    return GroupedCells(
        summary, barcodes, counts, features, *called, types, markers, healthy, states
    )


def comparisons(cells: GroupedCells, options: ContrastOptions) -> list[Comparison]:
    """All that were asked for and that have a clone's cell, large enough or not."""
    parents = {clone["id"]: clone["parent"] for clone in cells.summary["clones"]}
    clones = [*parents, *[ALL_CLONES] * (len(set(cells.likeliest[cells.aberrant]) - {""}) > 1)]
    asked = [(clone, NORMAL) for clone in clones if Against.NORMAL in options.against]
    if Against.PARENT in options.against:
        asked += [(clone, parent) for clone, parent in parents.items() if parent]
    pairs = []
    for clone, against in asked:
        pairs += (by_type := cells.by_type(clone, against))
        if len(by_type) > 1 and all(pair.smaller < options.min_cells for pair in by_type):
            pairs.append(matched(by_type, options.min_cells))
    if cells.healthy:
        pairs += [pair for clone in clones for pair in cells.by_type(clone, REFERENCE)]
    # The last resort, as it finds the markers of the cell types.
    sizes = [pair.smaller for pair in pairs if pair.against in (NORMAL, REFERENCE)]
    if Against.NORMAL in options.against and max(sizes, default=0) < options.min_cells:
        pairs += [cells.unmatched(clone) for clone in clones if cells.members(clone).any()]
    # Pooling adds nothing in a type whose aberrant cells are all of one clone.
    single = {_cells_of(pair) for pair in pairs if pair.clone != ALL_CLONES}
    return [pair for pair in pairs if pair.clone != ALL_CLONES or _cells_of(pair) not in single]


def _cells_of(pair: Comparison) -> tuple[str, str, bytes]:
    return pair.against, pair.cell_type, pair.clone_rows.tobytes()


def _confident_labels(calls: pd.DataFrame, summary: dict[str, Any]) -> np.ndarray:
    clone, probability = calls["clone"], pd.to_numeric(calls["p_clone"], errors="coerce")
    # A donor's cells are called normal too, but they are another person's.
    own = clone.isin([NORMAL, *(each["id"] for each in summary["clones"])])
    return np.where(own & is_sure(clone, probability, calls["call"]), clone.astype(str), "")
