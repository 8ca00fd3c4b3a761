"""The matrices of one sample as one, with every gene that any of them has."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
from scipy import sparse

from partcnv_cli.counts.checks import check_size
from partcnv_cli.data.blocks import entries_of, row_blocks, view
from partcnv_cli.data.matrix import CountMatrix, Part
from partcnv_cli.data.on_disk import DiskCounts
from partcnv_cli.genome.gene_table import NO_ROW, shipped_genes

SEPARATOR = "_"


def consecutive(sizes: Sequence[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]


def numbered(barcodes: Sequence[np.ndarray]) -> np.ndarray:
    """Each of several matrices' barcodes end in its number, from 1, as Seurat's `merge` has it."""
    if len(barcodes) == 1:
        return barcodes[0]
    ends = (f"{SEPARATOR}{number}" for number in range(1, len(barcodes) + 1))
    return np.concatenate(
        [own.astype(object) + end for own, end in zip(barcodes, ends, strict=True)]
    )


def unnumbered(barcodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The barcodes as their matrices have them, and the number of each one's matrix, from 0."""
    parts = [name.rpartition(SEPARATOR) for name in barcodes.tolist()]
    numbers = [int(number) - 1 if number.isdecimal() else 0 for _, _, number in parts]
    return np.array([name for name, _, _ in parts], dtype=object), np.array(numbers, dtype=int)


def common_names(matrix: CountMatrix) -> tuple[np.ndarray, np.ndarray]:
    """Ensembl IDs and symbols, so that a matrix of symbols and one of IDs share their columns."""
    table = shipped_genes()
    rows = table.match(matrix.gene_ids, matrix.symbols)
    ids = np.array(table.id, dtype=object)[rows]
    # Of several features that lead to one gene, all but its own, or the first, keep their IDs.
    order, known = np.argsort(ids != matrix.gene_ids, kind="stable"), np.zeros(len(rows), bool)
    known[order[np.unique(rows[order], return_index=True)[1]]] = True
    ids = np.where(known & (rows != NO_ROW), ids, matrix.gene_ids)
    unnamed = (rows != NO_ROW) & (matrix.symbols == matrix.gene_ids) & (matrix.symbols == ids)
    return ids, np.where(unnamed, np.array(table.symbol, dtype=object)[rows], matrix.symbols)


def stacked_matrices(matrices: list[CountMatrix]) -> CountMatrix:
    """The list is emptied, so that each matrix's memory is freed once it has been copied."""
    if len(matrices) == 1:
        return matrices.pop()
    ids, symbols, columns = _features(matrices)
    blocks = consecutive([len(each.barcodes) for each in matrices])
    parts = tuple(
        Part(rows, np.isin(np.arange(len(ids)), own))
        for rows, own in zip(blocks, columns, strict=True)
    )
    foreign = None
    if any(each.foreign_counts is not None for each in matrices):
        own = ((each.foreign_counts, np.zeros(len(each.barcodes))) for each in matrices)
        foreign = np.concatenate([none if given is None else given for given, none in own])
    barcodes, counts = numbered([m.barcodes for m in matrices]), [m.counts for m in matrices]
    indptr = np.concatenate([[0], *(np.diff(each.indptr) for each in counts)]).cumsum()
    matrices.clear()

    def read(rows: np.ndarray) -> sparse.csr_array:
        ends = rows.searchsorted([each.stop for each in blocks])
        wanted = zip(counts, np.split(rows, ends[:-1]), blocks, columns, strict=True)
        found = [
            _moved(own[some - block.start], places, len(ids))
            for own, some, block, places in wanted
            if len(some)
        ] or [sparse.csr_array((0, len(ids)), dtype=np.uint8)]
        return found[0] if len(found) == 1 else sparse.vstack(found, format="csr")

    on_disk, width = any(isinstance(each, DiskCounts) for each in counts), len(ids)
    whole = DiskCounts(read, indptr, width) if on_disk else _copied(counts, columns, indptr, width)
    return CountMatrix(whole, barcodes, ids, symbols, foreign, parts)


def _features(matrices: Sequence[CountMatrix]) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """The IDs and symbols of all, and each matrix's columns among them."""
    first = matrices[0]
    if all(np.array_equal(each.gene_ids, first.gene_ids) for each in matrices):
        every = np.arange(len(first.gene_ids), dtype=np.int32)
        return first.gene_ids, first.symbols, [every] * len(matrices)
    known: dict[tuple[str, int], tuple[int, str]] = {}
    columns = []
    for matrix in matrices:
        own, times = [], Counter[str]()
        for name, symbol in zip(*common_names(matrix), strict=True):
            times[name] += 1
            own.append(known.setdefault((name, times[name]), (len(known), symbol))[0])
        columns.append(np.array(own, dtype=np.int32))
    ids, symbols = [name for name, _ in known], [symbol for _, symbol in known.values()]
    return np.array(ids, dtype=object), np.array(symbols, dtype=object), columns


def _moved(block: sparse.csr_array, columns: np.ndarray, width: int) -> sparse.csr_array:
    """With its features in these columns. `block` is spoilt."""
    if width == len(columns) and (columns == np.arange(width)).all():
        return block
    arrays = (block.data, columns[block.indices], block.indptr)
    moved = sparse.csr_array(arrays, shape=(block.shape[0], width))
    moved.sort_indices()
    return moved


def _copied(
    counts: list[sparse.csr_array], columns: Sequence[np.ndarray], indptr: np.ndarray, width: int
) -> sparse.csr_array:
    check_size("the list of matrices", entries=indptr[-1])
    data = np.empty(indptr[-1], np.result_type(*(each.dtype for each in counts)))
    indices, first = np.empty(indptr[-1], np.int32), 0
    for places in columns:
        own = counts.pop(0)
        for rows in row_blocks(own):
            block, entries = _moved(view(own, rows), places, width), entries_of(own, rows)
            data[first:][entries], indices[first:][entries] = block.data, block.indices
        first += own.nnz
    arrays = (data, indices, indptr.astype(np.int32))
    whole = sparse.csr_array(arrays, shape=(len(indptr) - 1, width))
    whole.has_canonical_format = True
    return whole
