"""From a count matrix to what the models see: quality control, and genes in genome order."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from partcnv_cli.counts.droplets import least_cell_counts
from partcnv_cli.counts.kind import has_read_counts
from partcnv_cli.counts.locate import PANEL_GENES, Located, locate
from partcnv_cli.data.blocks import cells_per_column, in_threads, row_blocks, row_sums, view
from partcnv_cli.data.genes import Genes
from partcnv_cli.data.matrix import CountMatrix, cells_in
from partcnv_cli.data.on_disk import DiskCounts, SparseCounts
from partcnv_cli.data.progress import Progress, silent
from partcnv_cli.data.sample import HELD_CELLS, Sample, drawn
from partcnv_cli.errors import InputError


@dataclass(frozen=True)
class QcLimits:
    """None stands for the default that suits the kind of data."""

    min_genes: int | None = None  # that a cell shows
    max_mito: float | None = None  # share of a cell's counts, from 0 to 1
    min_gene_share: float | None = None  # of the cells that show a gene, from 0 to 1


# As in the partCNV paper.
UMI_LIMITS = QcLimits(min_genes=200, max_mito=0.2, min_gene_share=0.001)
# A well with no cell still shows a few hundred genes when it is read this deeply.
READ_LIMITS = QcLimits(min_genes=500, max_mito=0.2, min_gene_share=0.001)
# A mouse cell of a mixed sample has a few percent of human counts, and a mixed doublet far more.
MIN_HUMAN_SHARE = 0.2
# Unplaced genes are usually clones and novel transcripts, with a few percent of the counts.
MIN_PLACED_SHARE = 0.7
# A few more cells are held than will be drawn from, as some of the possible ones fail.
SPARE = 1.1
# Two cells are the same if they agree in their tallies, and in this many entries along their rows.
COMPARED_ENTRIES = 32

PASS, REPEATED = "pass", "repeated"
# Why a barcode was left out, and what to do when that leaves none. The first that applies is given.
REMEDIES = {
    "not_listed": "Check the list given with `cells=`",
    "other_species": "Give a human sample",
    "empty_droplet": "Give the filtered matrix, or list the cells with `cells=`",
    "few_genes": "Check the sample's depth, or lower `min_genes=`",
    "high_mito": "Check the sample's viability, or raise `max_mito=`",
}
QC_LABELS = (PASS, *REMEDIES, REPEATED)


@dataclass(frozen=True)
class Prepared:
    sample: Sample
    qc: np.ndarray  # (barcodes,) str objects, of QC_LABELS
    detected: np.ndarray  # (cells,) the genes that each passing cell shows
    limits: QcLimits  # as used, with no None
    gene_match_rate: float  # the share of the matrix's genes that have a position
    warnings: tuple[str, ...]
    repeats: np.ndarray  # (2, repeats) the rows that are REPEATED, and the rows that they repeat
    assayed: tuple[Genes, ...]  # in each of several matrices. The sample has the genes of them all


class Tally(NamedTuple):
    """(barcodes,) each, without the features that are not the cell's own RNA."""

    totals: np.ndarray
    detected: np.ndarray  # genes
    mitochondrial: np.ndarray  # counts
    partial: np.ndarray  # counts of the genes that another of the matrices lacks
    digest: np.ndarray  # uint64, of some entries


def prepare(
    matrix: CountMatrix,
    *,
    limits: QcLimits,
    listed: np.ndarray | None = None,
    gtf: Path | None = None,
    markers: Collection[str] = (),
    threads: int = 1,
    progress: Progress = silent,
) -> Prepared:
    """`listed` is a mask of the barcodes, where the user has said which of them are cells.

    The counts of the genes named in `markers` are set aside.
    """
    located, in_all = locate(matrix, gtf), matrix.in_all_parts
    parts = [each.rows for each in matrix.parts] or [slice(0, len(matrix.barcodes))]
    if (common := (located.placed & in_all).sum()) <= PANEL_GENES and not in_all.all():
        raise InputError(
            f"the matrices have only {common:,} known genes in common. Give each one's raw counts "
            "of all genes, or leave out the one that is a panel or not human."
        )
    given = {name: value for name, value in vars(limits).items() if value is not None}
    lenient = vars(UMI_LIMITS) | given

    def reasons(rows: slice, cells: Tally, used: dict, least_counts: Any = 0) -> np.ndarray:
        """Each barcode's first failure, counted from 1 in the order of REMEDIES, or else 0."""
        foreign, totals = matrix.foreign_counts, cells.totals
        failures = np.broadcast_arrays(
            listed is not None and ~listed[rows],
            foreign is not None and totals < MIN_HUMAN_SHARE * (totals + foreign[rows]),
            totals < least_counts,
            cells.detected < max(1, used["min_genes"]),
            cells.mitochondrial > used["max_mito"] * totals,
        )
        return np.select(failures, range(1, len(REMEDIES) + 1))

    def may_pass(rows: slice, cells: Tally) -> np.ndarray:
        return reasons(rows, cells, lenient) == 0

    possible = int((np.diff(matrix.counts.indptr) >= lenient["min_genes"]).sum())
    counts, cells, seen, marker_counts = _tally(
        matrix.counts, located, markers, in_all, may_pass, possible, threads, progress
    )
    # Not before, since on disk only that pass shows how many genes each cell has.
    reads, *others = {has_read_counts(counts, part) for part in parts}
    if others:
        raise InputError(
            "some of the matrices have read counts, and others UMI counts, whose noise is unlike. "
            "Call each kind on its own, the second with the first as `earlier=`."
        )
    used = vars(READ_LIMITS if reads else UMI_LIMITS) | given
    # A list of cells is the user's own answer to which droplets hold one.
    least_counts = np.zeros(len(cells.totals), dtype=int)
    for part in parts:
        if not (reads or (listed is not None and (len(parts) == 1 or not listed[part].all()))):
            least_counts[part] = least_cell_counts(cells.totals[part])
    failed = reasons(slice(None), cells, used, least_counts)
    repeats = _repeats(cells, np.flatnonzero(failed == 0))
    failed[repeats[0]] = QC_LABELS.index(REPEATED)
    qc = np.array(QC_LABELS, dtype=object)[failed]
    rows = np.flatnonzero(failed == 0)
    for number, part in enumerate(parts, start=1):
        whose, own = f" of matrix {number}" * (len(parts) > 1), rows[cells_in(part, rows)]
        if not len(own) and REPEATED in qc[part]:
            raise InputError(f"every cell{whose} is in an earlier matrix. Give each library once.")
        if not len(own):
            raise InputError(f"no cell{whose} is left after QC: {_failures(qc[part])}.")
        _refuse_rounded(counts, own, cells.totals[own])
    totals = np.maximum(cells.totals - cells.partial, 1)[rows]

    seen -= cells_per_column(counts, may_pass(slice(None), cells) & (failed > 0), threads)
    every = located.genes(seen)
    assayed = every.take(in_all[every.column]) if matrix.parts else every
    genes = assayed.take(seen[assayed.column] >= max(1, used["min_gene_share"] * len(rows)))
    if not len(genes):
        raise InputError("no gene is seen in enough cells. Lower `min_gene_share=`.")
    marked = marker_counts if markers else None
    return Prepared(
        sample=Sample(counts, rows, totals, genes, assayed, reads, marker_counts=marked),
        qc=qc,
        detected=cells.detected[rows],
        limits=QcLimits(**used),
        gene_match_rate=float(located.placed[~located.technical].mean()),
        warnings=_warnings(qc, failed, int(least_counts.max()), located, seen),
        repeats=repeats,
        assayed=tuple(every.take(part.features[every.column]) for part in matrix.parts),
    )


def _tally(
    counts: SparseCounts,
    located: Located,
    markers: Collection[str],
    in_all: np.ndarray,
    may_pass: Callable[[slice, Tally], np.ndarray],
    possible: int,
    threads: int,
    progress: Progress,
) -> tuple[SparseCounts, Tally, np.ndarray, sparse.csr_array]:
    """The one pass over all counts. Of the rows, at most `possible` are such as `may_pass`.

    Gives the counts, which on disk now hold the cells that the model will draw; the tally;
    how many of those rows show each feature; and the counts of the markers alone.
    """
    is_marker = located.named(markers)
    few = np.flatnonzero(is_marker | located.technical | located.mitochondrial)

    def look(rows: slice) -> tuple:
        block = view(counts, rows)
        some = block[:, few]
        technical = some[:, located.technical[few]]
        cells = Tally(
            row_sums(block) - row_sums(technical),
            np.diff(block.indptr) - np.diff(technical.indptr),
            row_sums(some, located.mitochondrial[few]),
            row_sums(block, ~in_all & ~located.technical),
            _digests(block),
        )
        passing = may_pass(rows, cells)
        return block, cells, passing, cells_per_column(block, passing), some[:, is_marker[few]]

    blocks, seen, passed = row_blocks(counts), np.zeros(counts.shape[1], dtype=int), 0
    tallies, marked, lengths, held_rows, held = [], [], [np.zeros(1, dtype=int)], [], []
    looks = in_threads(look, blocks, threads)
    for rows, (block, cells, passing, shown, own) in zip(blocks, looks, strict=True):
        tallies.append(cells)
        marked.append(own)
        seen += shown
        if isinstance(counts, DiskCounts):
            chances = np.full(passing.sum(), SPARE * HELD_CELLS / max(possible, 1))
            chosen = np.flatnonzero(passing)[drawn(chances, passed)]
            held_rows.append(rows.start + chosen)
            held.append(block[chosen])
            lengths.append(np.diff(block.indptr))
            passed += len(chances)
        progress("Checking the cells", rows.stop, counts.shape[0])
    if isinstance(counts, DiskCounts):
        counts = replace(counts, indptr=np.concatenate(lengths).cumsum())
        counts = counts.holding(np.concatenate(held_rows), sparse.vstack(held, format="csr"))
    narrow, columns = sparse.vstack(marked, format="csr"), np.flatnonzero(is_marker)
    arrays = (narrow.data, columns.astype(np.int32)[narrow.indices], narrow.indptr)
    tally = Tally(*map(np.concatenate, zip(*tallies, strict=True)))
    return counts, tally, seen, sparse.csr_array(arrays, shape=counts.shape)


def totals_checksum(totals: np.ndarray) -> str:
    """Of a sample's `totals`, by which its matrix is known again in any format."""
    return hashlib.sha256(totals.astype("<i8").clip(1).data).hexdigest()


def _digests(block: sparse.csr_array) -> np.ndarray:
    """(rows,) from the gene and the count at evenly spaced places of each row."""
    lengths, digests = np.diff(block.indptr), np.zeros(block.shape[0], np.uint64)
    filled, steps = np.flatnonzero(lengths), np.arange(COMPARED_ENTRIES)
    places = block.indptr[filled, None] + lengths[filled, None] * steps // COMPARED_ENTRIES
    weights = np.random.default_rng(0).integers(2**64, size=(2, len(steps)), dtype=np.uint64)
    for values, own in zip((block.indices, block.data), weights, strict=True):
        digests[filled] += values[places].astype(np.uint64) @ own
    return digests


def _repeats(cells: Tally, rows: np.ndarray) -> np.ndarray:
    """Rows that repeat an earlier one, and those. A repeated cell's noise would make a clone."""
    keys = [each[rows] for each in cells]
    order = np.lexsort(keys)
    new = np.any([np.diff(each[order], prepend=each[order[:1]] + 1) != 0 for each in keys], axis=0)
    return rows[[order[~new], order[new][new.cumsum() - 1][~new]]]


def _failures(qc: np.ndarray) -> str:
    """The reasons for leaving barcodes out, with the remedy for the commonest that matters."""
    tally = Counter(name for name in qc.tolist() if name in REMEDIES)
    main = max(tally, key=lambda name: (name not in ("not_listed", "empty_droplet"), tally[name]))
    return f"{', '.join(f'{n:,} {name}' for name, n in tally.most_common())}. {REMEDIES[main]}"


def _refuse_rounded(counts: SparseCounts, rows: np.ndarray, totals: np.ndarray) -> None:
    """Rounded CPM or TPM: cells have one total, and unlike downsampled counts, no gene has 1."""
    low, high = np.quantile(totals, [0.05, 0.95])
    if len(rows) < 10 or high > 1.1 * low:
        return
    some = counts[rows[:: max(1, len(rows) // 100)]]
    if np.median(np.minimum.reduceat(some.data, some.indptr[:-1])) > 1:
        raise InputError(
            f"every cell adds up to about {np.median(totals):,.0f}, so the values are normalised "
            "and rounded. Give the raw counts."
        )


def _warnings(
    qc: np.ndarray, reasons: np.ndarray, least_counts: int, located: Located, seen: np.ndarray
) -> tuple[str, ...]:
    warnings = []
    tally = dict(zip(QC_LABELS, np.bincount(reasons, minlength=len(QC_LABELS)), strict=True))
    if tally[REPEATED]:
        warnings.append(
            f"{tally[REPEATED]:,} barcodes repeat another's counts exactly. They get its call, "
            "but each cell counts once. Check whether cells were resampled, or merged twice."
        )
    if least_counts:
        warnings.append(
            f"The matrix is unfiltered: {tally['empty_droplet']:,} barcodes under "
            f"{least_counts:,} counts were taken for empty droplets. The filtered matrix, or "
            "`cells=`, tells cells from droplets better."
        )
    elif tally[PASS] < tally["few_genes"] + tally["high_mito"]:
        warnings.append(f"Most cells failed QC: {_failures(qc)}.")
    if (placed := seen[located.placed].sum() / seen.sum()) < MIN_PLACED_SHARE:
        warnings.append(
            f"Genes with a known position make up only {placed:.0%} of what the cells show. "
            "Name the genes by Ensembl ID, or give their GTF with `genes=`."
        )
    return tuple(warnings)
