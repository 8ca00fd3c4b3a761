"""From a count matrix to what the models see: quality control, and genes in genome order."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from partcnv_cli.counts.droplets import least_cell_counts
from partcnv_cli.counts.kind import has_read_counts
from partcnv_cli.counts.locate import Located, locate
from partcnv_cli.counts.tally import Tally, tally_cells
from partcnv_cli.data.blocks import cells_per_column
from partcnv_cli.data.matrix import CountMatrix
from partcnv_cli.data.progress import Progress, silent
from partcnv_cli.data.sample import Sample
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

PASS = "pass"
# Why a barcode was left out, and what to do when that leaves none. The first that applies is given.
REMEDIES = {
    "not_listed": "Check the list given with `cells=`",
    "other_species": "Give a human sample",
    "empty_droplet": "Give the filtered matrix, or list the cells with `cells=`",
    "few_genes": "Check the sample's depth, or lower `min_genes=`",
    "high_mito": "Check the sample's viability, or raise `max_mito=`",
}


@dataclass(frozen=True)
class Prepared:
    sample: Sample
    qc: np.ndarray  # (barcodes,) str objects: "pass", or a key of REMEDIES
    detected: np.ndarray  # (cells,) the genes that each passing cell shows
    limits: QcLimits  # as used, with no None
    gene_match_rate: float  # the share of the matrix's genes that have a position
    warnings: tuple[str, ...]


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
    located = locate(matrix, gtf)
    reads = has_read_counts(matrix)
    given = {name: value for name, value in vars(limits).items() if value is not None}
    used = vars(READ_LIMITS if reads else UMI_LIMITS) | given

    def failures(rows: slice, cells: Tally, least_counts: int = 0) -> dict[str, np.ndarray | bool]:
        foreign, totals = matrix.foreign_counts, cells.totals
        return {
            "not_listed": listed is not None and ~listed[rows],
            "other_species": foreign is not None
            and totals < MIN_HUMAN_SHARE * (totals + foreign[rows]),
            "empty_droplet": totals < least_counts,
            "few_genes": cells.detected < max(1, used["min_genes"]),
            "high_mito": cells.mitochondrial > used["max_mito"] * totals,
        }

    def passes(rows: slice, cells: Tally) -> np.ndarray:
        return ~np.any(np.broadcast_arrays(*failures(rows, cells).values()), axis=0)

    possible = int((np.diff(matrix.counts.indptr) >= used["min_genes"]).sum())
    found = tally_cells(matrix.counts, located, markers, passes, possible, threads, progress)
    counts, totals, everything = found.counts, found.cells.totals, slice(None)
    # A list of cells is the user's own answer to which droplets hold one.
    least_counts = 0 if listed is not None or reads else least_cell_counts(totals)
    failed = failures(everything, found.cells, least_counts)
    reasons = np.select([np.broadcast_to(f, len(totals)) for f in failed.values()], range(1, 6))
    qc, passing = np.array([PASS, *failed], dtype=object)[reasons], reasons == 0
    rows = np.flatnonzero(passing)
    if not len(rows):
        raise InputError(f"no cell is left after QC: {_failures(qc)}.")
    _refuse_rounded(matrix, rows, totals[rows])

    empty = passes(everything, found.cells) & ~passing
    seen = found.seen - cells_per_column(counts, empty, threads)
    assayed = located.genes(seen)
    genes = assayed.take(seen[assayed.column] >= max(1, used["min_gene_share"] * len(rows)))
    if not len(genes):
        raise InputError("no gene is seen in enough cells. Lower `min_gene_share=`.")
    return Prepared(
        sample=Sample(
            counts, rows, totals[rows], genes, assayed, reads, marker_counts=found.markers
        ),
        qc=qc,
        detected=found.cells.detected[rows],
        limits=QcLimits(**used),
        gene_match_rate=float(located.placed[~located.technical].mean()),
        warnings=_warnings(qc, reasons, least_counts, located, seen),
    )


def _failures(qc: np.ndarray) -> str:
    """The reasons for leaving barcodes out, with the remedy for the commonest that matters."""
    tally = Counter(qc[qc != PASS].tolist())
    main = max(tally, key=lambda name: (name not in ("not_listed", "empty_droplet"), tally[name]))
    return f"{', '.join(f'{n:,} {name}' for name, n in tally.most_common())}. {REMEDIES[main]}"


def _refuse_rounded(matrix: CountMatrix, rows: np.ndarray, totals: np.ndarray) -> None:
    """Rounded CPM or TPM: cells have one total, and unlike downsampled counts, no gene has 1."""
    low, high = np.quantile(totals, [0.05, 0.95])
    if len(rows) < 10 or high > 1.1 * low:
        return
    some = matrix.counts[rows[:: max(1, len(rows) // 100)]]
    if np.median(np.minimum.reduceat(some.data, some.indptr[:-1])) > 1:
        raise InputError(
            f"every cell adds up to about {np.median(totals):,.0f}, so the values are normalised "
            "and rounded. Give the raw counts."
        )


def _warnings(
    qc: np.ndarray, reasons: np.ndarray, least_counts: int, located: Located, seen: np.ndarray
) -> tuple[str, ...]:
    warnings = []
    tally = dict(zip([PASS, *REMEDIES], np.bincount(reasons, minlength=6).tolist(), strict=True))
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
