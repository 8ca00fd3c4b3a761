"""From a file's matrix, with features of every type and genome, to one genome's gene counts."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import sparse

from partcnv_cli.counts.checks import as_counts, check_barcodes, sizes_disagree
from partcnv_cli.data.blocks import in_threads, keep_columns, row_blocks, row_sums, view
from partcnv_cli.data.matrix import CountMatrix
from partcnv_cli.data.on_disk import DiskCounts, SparseCounts
from partcnv_cli.errors import InputError
from partcnv_cli.io.spreadsheet import column_key

GENE_TYPES = {"gene expression", "gene", "gex", "rna"}
# Cell Ranger's other feature types, and the short forms that Seurat, muon and BD use.
OTHER_TYPES = {
    *("antibody capture", "antigen capture", "crispr guide capture", "multiplexing capture"),
    *("custom", "peaks", "ab", "abseq", "adt", "antibody", "atac", "hto", "protein"),
}
# Antibodies and sample tags as BD, BioLegend and Seurat name them. R turns their marks into others.
ANTIBODY = re.compile(
    r"(AB|ADT|CITE|HTO|Hashtag)[-_.:].+|.+[-_.| ]((p|st)AbO|ADT|PROT|TotalSeq.*)", re.IGNORECASE
)
HUMAN = re.compile(r"GRCh3[78]|hg19|hg38|homo[-_ ]?sapiens|human(?![\w .-]*virus)", re.IGNORECASE)
# With several genomes, Cell Ranger writes GRCh38_CD3E and mm10___Cd3e; Seurat makes it GRCh38-CD3E.
HUMAN_PREFIX = re.compile(rf"^(?:{HUMAN.pattern})(?:[^_]*_+|-+)", re.IGNORECASE)
# What plate pipelines, Parse Biosciences and TCGA put after a symbol: A1BG__chr19, A1BG|1.
SUFFIX = re.compile(r"(?:[-_.]+(?:chr\w+|hg19|hg38|GRCh3[78])|\|\d+| \(\d+\))$")
# alevin-fry lists a gene's spliced counts under its name, and then the unspliced and ambiguous.
SPLICING_STATES = ("-U", "-A")
PEAK = re.compile(r"(chr)?\w{1,2}[-:_\t]\d+[-_\t]\d+")
HUMAN_ID = re.compile(r".*ENSG\d{11}")
NUMBER = re.compile(r"[-+]?(\d[\d.,]*|\.\d+)([eE][-+]?\d+)?")
PROBE = re.compile(r"ENS[A-Z]*G\d+\|.+\|[0-9a-f]{7}$")


@dataclass(frozen=True)
class Features:
    """Parallel arrays of str objects."""

    ids: np.ndarray
    symbols: np.ndarray
    types: np.ndarray | None = None
    genomes: np.ndarray | None = None


def assemble(
    path: Path | str,
    counts: SparseCounts,
    barcodes: np.ndarray,
    features: Features,
    threads: int = 1,
) -> CountMatrix:
    """Check the parts of a file against each other, and keep the genes. `counts` is spoilt."""
    if len(barcodes) != counts.shape[0]:
        raise sizes_disagree(path, f"{len(barcodes):,} barcodes for {counts.shape[0]:,} cells")
    for names in vars(features).values():
        if names is not None and len(names) != counts.shape[1]:
            raise sizes_disagree(path, f"{len(names):,} names for {counts.shape[1]:,} features")
    check_barcodes(path, barcodes)
    ids, symbols = (_stripped(names) for names in (features.ids, features.symbols))
    ids = np.where(ids == "", symbols, ids)
    symbols = np.where(symbols == "", ids, symbols)

    genes = _genes(path, ids, symbols, features.types)
    kept = genes & _human(path, ids, genes, features.genomes)
    foreign = row_sums(counts, genes & ~kept, threads) if (genes & ~kept).any() else None
    spliced, joined = _splicing_states(ids[kept])
    ids, symbols = (_plain(names[kept][spliced]) for names in (ids, symbols))

    def of_genes(block: sparse.csr_array, threads: int = 1) -> sparse.csr_array:
        block = block if kept.all() else keep_columns(block, kept)
        if joined is not None:
            arrays = (block.data, joined[block.indices], block.indptr)
            block = sparse.csr_array(arrays, shape=(block.shape[0], len(ids)))
        return _canonical(path, block, threads)

    if isinstance(counts, DiskCounts):
        own = replace(counts, read=lambda rows: of_genes(counts[rows]), features=len(ids))
    else:
        own = of_genes(counts, threads)
    return CountMatrix(own, barcodes, ids, symbols, foreign)


def listed_features(headings: list[str], columns: list[np.ndarray]) -> Features:
    """From the columns of a text table: an ID, a symbol or both, and whatever else is said."""
    types = next(filter(lists_types, columns[1:]), None)
    genomes = dict(zip(map(column_key, headings), columns, strict=False)).get("genome")
    ids, *others = naming_columns([c for c in columns if c is not types and c is not genomes])
    symbols = next((column for column in others if (column != ids).any()), ids)
    return Features(ids, symbols, types, genomes)


def naming_columns(columns: list[np.ndarray]) -> list[np.ndarray]:
    """Those of mostly distinct words, unlike row numbers and annotations; or else the first."""
    return [
        column
        for column in columns
        if 2 * len(set(column)) > len(column) and not all(map(NUMBER.fullmatch, column[:20]))
    ] or columns[:1]


def lists_types(values: np.ndarray) -> bool:
    """Whether a column holds feature types, as against names or Ensembl's biotypes."""
    kinds = set(values)
    return len(kinds) < 100 and not (GENE_TYPES | OTHER_TYPES).isdisjoint(map(str.casefold, kinds))


def human_genome(path: Path | str, ids: Mapping[str, np.ndarray]) -> str:
    """The one that is human, given the gene IDs of each. A human virus has far fewer genes."""
    sizes = {
        name: len(genes)
        for name, genes in ids.items()
        if HUMAN.search(name) or _share(HUMAN_ID.match, genes) > 0.5
    }
    human = [name for name, size in sizes.items() if 10 * size > max(sizes.values())]
    if len(human) != 1:
        raise InputError(
            f"{path} has the genomes {', '.join(list(ids)[:5])}, and not exactly one is human. "
            "Give a matrix with one human genome."
        )
    return human[0]


def probe_file(path: Path | str) -> InputError:
    return InputError(
        f"{path} counts probes, not genes. Give the filtered_feature_bc_matrix of the same run."
    )


def _share(test: Callable[[str], object], names: np.ndarray) -> float:
    """The share of names that pass a test, judged from a few hundred of them."""
    some = names[:: max(1, len(names) // 300)]
    return sum(bool(test(name)) for name in some) / max(1, len(some))


def _stripped(names: np.ndarray) -> np.ndarray:
    return np.fromiter(map(str.strip, names), dtype=object, count=len(names))


def _genes(
    path: Path | str, ids: np.ndarray, symbols: np.ndarray, types: np.ndarray | None
) -> np.ndarray:
    if _share(PROBE.match, ids) > 0.5:
        raise probe_file(path)
    genes = np.array([name.isalnum() or not ANTIBODY.fullmatch(name) for name in symbols], bool)
    kinds = set() if types is None else set(types)
    if types is not None and lists_types(types):
        # Where genes have a type of their own, an unknown type is something else.
        typed = not GENE_TYPES.isdisjoint(map(str.casefold, kinds))
        for kind in kinds - {""}:
            if kind.casefold() in OTHER_TYPES or (typed and kind.casefold() not in GENE_TYPES):
                genes &= types != kind
    elif _share(PEAK.match, ids) > 0.1:
        genes &= [not PEAK.fullmatch(name) for name in ids]
    if genes.any():
        return genes
    if "Peaks" in kinds or _share(PEAK.match, ids) > 0.5:
        raise InputError(f"{path} holds ATAC peaks and no genes. Give a gene expression matrix.")
    found = f", only {', '.join(sorted(kinds)[:3])}" if kinds else ""
    raise InputError(f"{path} has no Gene Expression features{found}. Give the RNA matrix.")


def _human(
    path: Path | str, ids: np.ndarray, genes: np.ndarray, genomes: np.ndarray | None
) -> np.ndarray:
    """Which features are human, where there are several genomes; otherwise all of them."""
    if genomes is not None and len(names := sorted(set(genomes[genes]) - {""})) > 1:
        return genomes == human_genome(path, {n: ids[genes & (genomes == n)] for n in names})
    if _share(HUMAN_PREFIX.match, ids[genes]) > 0.05:
        return np.array([bool(HUMAN_PREFIX.match(name)) for name in ids])
    return np.ones(len(ids), dtype=bool)


def _plain(names: np.ndarray) -> np.ndarray:
    """Without the genome or the chromosome that most of them carry."""
    for affix in (HUMAN_PREFIX, SUFFIX):
        if _share(affix.search, names) >= 0.5:
            names = np.array([affix.sub("", name) for name in names], dtype=object)
    return names


def _splicing_states(ids: np.ndarray) -> tuple[np.ndarray | slice, np.ndarray | None]:
    """The features that name a gene; and each feature's number among those, if any has states."""
    if _share(lambda name: name.endswith(SPLICING_STATES), ids) < 0.25:
        return slice(None), None
    column_of = {name: column for column, name in enumerate(ids)}
    # HLA-A is a gene, since no feature is named HLA.
    target = [
        column_of.get(name[:-2], column) if name.endswith(SPLICING_STATES) else column
        for column, name in enumerate(ids)
    ]
    kept, place = np.unique(target, return_inverse=True)
    return kept, place.astype(np.int32)


def _canonical(path: Path | str, counts: sparse.csr_array, threads: int) -> sparse.csr_array:
    """Sort each row in place, add up repeated entries, drop zeros and narrow the type."""

    def tidy(rows: slice) -> bool:
        if view(counts, rows).has_canonical_format:
            return True
        view(counts, rows).sort_indices()
        return view(counts, rows).has_canonical_format

    distinct = list(in_threads(tidy, row_blocks(counts), threads))
    if not all(distinct):
        counts.data = counts.data.astype(np.int64)
        counts.has_canonical_format = False
        counts.sum_duplicates()
    if counts.nnz and counts.data.min() == 0:
        counts.eliminate_zeros()
    counts.data = as_counts(counts.data, path)
    counts.indices = counts.indices.astype(np.int32, copy=False)
    counts.indptr = counts.indptr.astype(np.int32, copy=False)
    counts.has_canonical_format = True
    return counts
