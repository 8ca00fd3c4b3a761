"""From either kind of allele file to the autosomal SNPs of the cells that passed QC."""

from pathlib import Path

import numpy as np
import pandas as pd

from partcnv_cli.counts.alleles.file_names import allele_files
from partcnv_cli.counts.alleles.matching import NO_MATCH, match_barcodes
from partcnv_cli.counts.alleles.pileup import Pileup, read_cellsnp, read_numbat
from partcnv_cli.data.alleles import Alleles, CellAlleles, Sites
from partcnv_cli.data.blocks import entries_of, row_blocks
from partcnv_cli.data.region import AUTOSOMES
from partcnv_cli.errors import InputError
from partcnv_cli.genome.bands import chromosome_length
from partcnv_cli.io.streams import DamagedError, refusing_rewrites

AUTOSOME_NUMBERS = {name: n for n, full in enumerate(AUTOSOMES, 1) for name in (full, str(n))}
BASES = {letter: letter.upper() for letter in "ACGTacgt"}
# With alleles in a smaller share of the cells, a library is probably missing.
USUAL_SHARE_OF_CELLS = 0.8


def read_pileup(path: Path, threads: int = 1) -> Pileup:
    files = allele_files(path)
    program = "cellsnp-lite" if len(files) > 1 else "Numbat's pileup"
    try:
        with refusing_rewrites(files):
            pileup = read_cellsnp(files, threads) if len(files) > 1 else read_numbat(path)
    except DamagedError as error:
        raise InputError(
            f"{error.cause} See in the log of {program} whether it finished. If not, run it "
            "again, and otherwise copy its output again."
        ) from None
    if not pileup.counts.nnz:
        raise InputError(
            f"{path} has no allele counts. Count them again, with the barcodes spelled as in the "
            "BAM file, suffix and all."
        )
    return pileup


def cell_alleles(path: Path, pileup: Pileup, cells: np.ndarray) -> CellAlleles:
    """`cells` are the barcodes of one matrix's passing cells. The pileup is spoilt."""
    place = match_barcodes(path, pileup.barcodes, cells)
    matched = np.flatnonzero(place != NO_MATCH).astype(np.int32)
    rows, sites = _usable_sites(pileup.sites)
    counts, base = pileup.counts, pileup.base
    if not np.array_equal(rows, np.arange(counts.shape[0])):
        counts = counts[rows]
    if not np.array_equal(place, np.arange(counts.shape[1])):
        counts = counts[:, place[matched]]
    counts.sort_indices()
    if not counts.nnz:
        raise InputError(
            f"{path} has no SNP on chromosomes 1 to 22 that these cells cover. "
            "Count the alleles at common human SNPs, on GRCh38."
        )

    entries = np.diff(counts.indptr)
    sites, entries = sites.take(entries > 0), entries[entries > 0]
    alt, depth = np.empty((2, counts.nnz), np.min_scalar_type(-base))
    for own in (entries_of(counts, each) for each in row_blocks(counts)):
        alt[own] = whole = counts.data[own] // base
        depth[own] = counts.data[own] - whole * base
    alleles = Alleles(
        sites,
        site=np.repeat(np.arange(len(sites), dtype=np.int32), entries),
        cell=matched[counts.indices],
        alt=alt,
        depth=depth,
    )
    return described(alleles, len(cells))


def described(alleles: Alleles, cells: int) -> CellAlleles:
    covered = np.zeros(cells, dtype=bool)
    covered[alleles.cell] = True
    note = (
        f"`alleles=` gave {alleles.depth.sum(dtype=np.int64):,} molecules at "
        f"{len(alleles.sites):,} SNPs, in {covered.sum():,} of {cells:,} cells."
    )
    return CellAlleles(alleles, (note,), _warnings(alleles.sites, covered))


def _usable_sites(table: pd.DataFrame) -> tuple[np.ndarray, Sites]:
    """The autosomal SNPs of two bases, in genome order, and their rows in `table`."""
    sites = pd.DataFrame(
        {
            "chromosome": _recoded(table["CHROM"], AUTOSOME_NUMBERS, 0),
            "position": table["POS"] - 1,
            "ref": _recoded(table["REF"], BASES, ""),
            "alt": _recoded(table["ALT"], BASES, ""),
        }
    )
    placed = (sites["chromosome"] > 0) & (sites["position"] >= 0)
    sites = sites[placed & (sites["ref"] != "") & (sites["alt"] != "")]
    sites = sites[sites["ref"] != sites["alt"]].drop_duplicates()
    # The rows of a site with three alleles share the molecules of its REF.
    place = ["chromosome", "position"]
    sites = sites.drop_duplicates(place, keep=False).sort_values(place)
    types = {"chromosome": "int64", "position": "int64", "ref": "U1", "alt": "U1"}
    columns = {name: sites[name].to_numpy().astype(kind) for name, kind in types.items()}
    return sites.index.to_numpy(), Sites(**columns)


def _recoded(column: pd.Series, known: dict, other: object) -> np.ndarray:
    """A missing value has the code -1, and so takes the last."""
    values = [known.get(name, other) for name in column.cat.categories]
    return np.array([*values, other])[column.cat.codes]


def _warnings(sites: Sites, covered: np.ndarray) -> tuple[str, ...]:
    warnings = []
    if covered.mean() < USUAL_SHARE_OF_CELLS:
        warnings.append(
            f"Only {covered.mean():.0%} of the cells have alleles. The others are called from "
            "expression alone, which cannot show a copy-neutral loss of heterozygosity."
        )
    ends = np.array([0, *map(chromosome_length, AUTOSOMES)])
    if (sites.position >= ends[sites.chromosome]).any():
        warnings.append(
            "Some SNPs of `alleles=` lie past the end of their chromosome in GRCh38. If they are "
            "on GRCh37, the ends of a change may be a few megabases off."
        )
    return tuple(warnings)
