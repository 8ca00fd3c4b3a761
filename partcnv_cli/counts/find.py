"""Which files a path means: the one matrix in a folder, and the names that go with an MTX file."""

import re
from collections.abc import Iterator
from pathlib import Path

from partcnv_cli.counts.features import HUMAN
from partcnv_cli.errors import InputError
from partcnv_cli.io.spreadsheet import column_key
from partcnv_cli.io.streams import refuse_pipe

MTX = re.compile(r"\.mtx(\.gz)?$", re.IGNORECASE)
MATRIX = re.compile(r"\.(mtx(\.gz)?|h5|h5ad|h5mu|zarr)$", re.IGNORECASE)
LIST_NAME = re.compile(
    r"(.*)(barcodes|features|genes)(.*?)\.(?:tsv|txt|csv)(?:\.gz)?", re.IGNORECASE
)
# What Cell Ranger, CellBender, STARsolo, alevin-fry, kb and cellsnp-lite write beside the counts.
BY_PRODUCT = re.compile(
    r"molecule_info|(peak|tf|probe)_bc_matrix|_posterior\.h5|UniqueAndMult|(^|/)(SJ|Velocyto)/"
    r"|probe_quants_mat|cells_x_(tcc|features)|counts_(un)?filtered\w*/cellranger|cellSNP\.tag\."
    r"|(^|/)(haplotypes|cell_bins)\.h5$"  # and partcnv itself
)
# What nf-core/scrnaseq makes from an aligner's matrices, and then from all samples together.
DERIVED = (
    re.compile(r"(^|/)(mtx_conversions|cellbender_removebackground|emptydrops_filter)/"),
    re.compile(r"(^|/)combined_(\w+_)?matrix\.h5ad$"),
)
CELLS_CALLED = re.compile(r"_(cellbender|custom_emptydrops)_filter(?=_matrix)")
# The names under which `kb count` saves one sample's counts, the most complete first.
KB_NAMES = (
    *("cells_x_genes.total", "cells_x_genes", "cells_x_genes.mature", "adata", "spliced"),
    *(f"cells_x_genes.{part}" for part in ("nascent", "ambiguous", "cell", "nucleus")),
    "unspliced",
)
# Its workflow nac divides the counts among these.
KB_PARTS = ("cells_x_genes.mature.", "cells_x_genes.nascent.", "cells_x_genes.ambiguous.")
ZARR_MARKS = (".zgroup", "zarr.json")
# An AnnData or MuData beside one of these was made from it.
STANDARD_NAME = re.compile(
    r"(^|/)((matrix|count_matrix|DGE|quants_mat)\.mtx|(filtered|raw)_\w+_bc_matri\w+\.h5)"
)
UNFILTERED = re.compile(r"(?<![a-z])(raw|unfiltered)(?![a-z])")
# The lists of features and of barcodes that alevin-fry and Parse Biosciences write, by the ending
# of the matrix's name. GEO puts a prefix before all three.
NAMED_LISTS = {
    "quants_mat": ("quants_mat_cols.txt", "quants_mat_rows.txt"),
    "count_matrix": ("all_genes.csv", "cell_metadata.csv"),
    "DGE": ("all_genes.csv", "cell_metadata.csv"),
}
SKIPPED_FOLDER = re.compile(r"\..*|SC_.*_CS|analysis|__MACOSX|set_aside_\d+")
# RUN/outs/per_sample_outs/SAMPLE/count/sample_filtered_feature_bc_matrix is the deepest.
DEEPEST_FOLDER = 5
MAX_FOLDERS = 2_000


def matrix_path(path: Path) -> Path:
    """The file or the Zarr store that `path` means."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    refuse_pipe(path, "counts")
    return _matrix_in(path) if path.is_dir() and not is_zarr(path) else path


def input_files(path: Path) -> list[Path]:
    """The files that are read for `path`: a store's, or else the matrix.

    After an MTX file come its features, its barcodes, and any matrices that are added to it.
    """
    matrix = matrix_path(path)
    if is_zarr(matrix):
        return sorted(each for each in matrix.rglob("*") if each.is_file())
    if not MTX.search(matrix.name):
        return [matrix]
    first, *others = KB_PARTS
    added = others if matrix != path and matrix.name.startswith(first) else []
    parts = [matrix.with_name(matrix.name.replace(first, other)) for other in added]
    return [matrix, *_lists_of(matrix), *parts]


def file_name(path: Path) -> str:
    """What results call an input. A folder's name, often a patient's, gives way to its matrix's."""
    return (matrix_path(path) if path.is_dir() else path).name


def is_zarr(path: Path) -> bool:
    return any((path / mark).is_file() for mark in ZARR_MARKS)


def _matrix_in(folder: Path) -> Path:
    found = [path.relative_to(folder).as_posix() for path in _walk(folder)]
    if not found:
        raise InputError(
            f"{folder} holds no matrix.mtx, .h5, .h5ad or .h5mu file, and no Zarr store. "
            "Give a Cell Ranger or STARsolo folder, or the count file itself."
        )
    for lesser in (BY_PRODUCT, *DERIVED):
        found = [name for name in found if not lesser.search(name)] or found
    if any(STANDARD_NAME.search(name) for name in found):
        found = [name for name in found if not name.endswith((".h5ad", ".h5mu", ".zarr"))]
    found = [name for name in found if "per_sample_outs/" in name] or found
    # One matrix saved in two ways counts once.
    samples: dict[str, str] = {}
    for name in sorted(found, key=_preference):
        samples.setdefault(_sample_key(name), name)
    # CellBender writes NAME.h5 with every droplet, and NAME_filtered.h5.
    found = [
        name
        for key, name in samples.items()
        if not ({UNFILTERED.sub("filtered", key), f"{key}_filtered"} - {key}) & samples.keys()
    ]
    if any("/" not in name and MTX.search(name) for name in found):
        found = [name for name in found if "/" not in name]
    found.sort()
    if len(found) > 1:
        listed = ", ".join(map(repr, found[:3])) + (", ..." if len(found) > 3 else "")
        raise InputError(
            f"{folder} holds several samples or matrices ({listed}). Give the path of one of them."
        )
    return folder / found[0]


def _walk(top: Path) -> Iterator[Path]:
    folders = [(top, 0)]
    for folder, depth in folders:
        if len(folders) > MAX_FOLDERS:
            raise InputError(f"{top} has over {MAX_FOLDERS:,} folders. Give one sample's matrix.")
        for path in sorted(folder.iterdir()):
            if path.is_dir():
                if SKIPPED_FOLDER.fullmatch(path.name):
                    continue
                if is_zarr(path):
                    yield path
                elif depth < DEEPEST_FOLDER:
                    folders.append((path, depth + 1))
            elif MATRIX.search(path.name) and not path.name.startswith("."):
                yield path


def _preference(name: str) -> tuple[int, ...]:
    """Among the forms of one matrix. HDF5 is the quickest, and an aligner's counts are raw."""
    stem = MATRIX.sub("", name).rpartition("/")[2]
    completeness = KB_NAMES.index(stem) if stem in KB_NAMES else -1
    denoised = bool(CELLS_CALLED.search(name))
    return not name.endswith(".h5"), not HUMAN.search(name), denoised, completeness


def _sample_key(name: str) -> str:
    """The same for X.h5, X/matrix.mtx and X/adata.h5ad, and for version 2's genomes."""
    key = CELLS_CALLED.sub("_filtered", MATRIX.sub("", name))
    folder, _, stem = key.rpartition("/")
    key = folder if stem in ("matrix", *KB_NAMES) else key
    return re.sub(r"(gene_bc_matrices)(_h5|(_mex)?/[^/]+)$", r"\1", key)


def _lists_of(matrix: Path) -> list[Path]:
    stem = MTX.sub("", matrix.name)
    for ending, names in NAMED_LISTS.items():
        if stem.endswith(ending):
            paths = [matrix.with_name(stem.removesuffix(ending) + name) for name in names]
            paths = [path if path.exists() else path.with_name(f"{path.name}.gz") for path in paths]
            if all(path.exists() for path in paths):
                return paths
    return [_companion(matrix, ("features", "genes")), _companion(matrix, ("barcodes",))]


def _companion(matrix: Path, kinds: tuple[str, ...]) -> Path:
    """The list beside an MTX file that shares its prefix, or else the only one of its kind."""
    stem = MTX.sub("", matrix.name)
    siblings = sorted(path for path in matrix.parent.iterdir() if not path.name.startswith("."))
    lists = [
        (path, parts)
        for kind in kinds
        for path in siblings
        if (parts := LIST_NAME.fullmatch(path.name)) and parts[2].casefold() == kind
    ]
    own = {column_key(stem), column_key(re.sub(r"(?i)(.*)(matrix|counts)", r"\1", stem))}
    for path, parts in lists:
        if column_key(parts[1] + parts[3]) in own:
            return path
    # STARsolo's several matrices share lists with no prefix, and so do some GEO series' genes.
    # Barcodes under another prefix, though, are another sample's.
    shared = [
        path
        for path, parts in lists
        if not (prefix := column_key(parts[1] + parts[3]))
        or column_key(stem).startswith(f"{prefix}_")
        or ("genes" in kinds and parts[1].startswith("GSE"))
    ]
    if len(shared) == 1:
        return shared[0]
    if any("peaks.bed" in path.name for path in siblings):
        raise InputError(f"{matrix} counts ATAC peaks, not genes. Give a gene expression matrix.")
    prefix = stem.removesuffix("matrix") if stem.endswith("matrix") else ""
    names = " or ".join(f"{prefix}{kind}.tsv" for kind in kinds)
    if ending := next(filter(stem.endswith, NAMED_LISTS), None):
        names = " and ".join(stem.removesuffix(ending) + name for name in NAMED_LISTS[ending])
        raise InputError(f"{matrix} needs both {names} beside it, gzipped or not.")
    raise InputError(f"{matrix} has no {names} beside it. Put it there, gzipped or not.")
