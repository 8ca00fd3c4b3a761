"""The copy numbers: `segments.tsv`, `segments.seg` and `cell_bins.h5`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from partcnv_cli.analysis import Analysis
from partcnv_cli.data.fit import CellBins
from partcnv_cli.data.hypothesis import Sex
from partcnv_cli.data.region import Region
from partcnv_cli.karyotype.person import Person
from partcnv_cli.results.result_folders import damaged
from partcnv_cli.results.tables import Table

SEGMENTS, SEG, CELL_BINS = "segments.tsv", "segments.seg", "cell_bins.h5"


@dataclass(frozen=True)
class BinnedCells:
    barcodes: np.ndarray  # of the passing cells
    values: CellBins


def usual_copies(chromosome: str, ploidy: int, sex: Sex | None) -> int:
    """Only a man's Y can change. Where the sex is unknown, X counts as a woman's."""
    return Person("male" if chromosome == "chrY" else sex).copies(chromosome, ploidy)


def segment_tables(analysis: Analysis) -> dict[str, Table]:
    segments, sex = analysis.fit.segments, analysis.hypothesis.sex or analysis.fit.sex
    copies = [
        None
        if each.dosage is None
        else f"{each.dosage * usual_copies(each.region.chromosome, each.ploidy, sex):.3g}"
        for each in segments
    ]
    table = {
        "clone": np.array([each.clone for each in segments]),
        **_places([each.region for each in segments]),
        "genes": np.array([each.genes for each in segments]),
        "copies": np.array(copies, dtype=object),
        "minor_copies": np.array([each.minor_copies for each in segments], dtype=object),
        "log2_ratio": np.array([each.log2_ratio for each in segments]),
    }
    # DNAcopy's columns, which count bases from 1. IGV draws the last, in a track for each ID.
    seg = {
        "ID": table["clone"],
        "chrom": table["chromosome"],
        "loc.start": table["start"] + 1,
        "loc.end": table["end"],
        "num.mark": table["genes"],
        "seg.mean": table["log2_ratio"],
    }
    return {SEGMENTS: table, SEG: seg}


def write_cell_bins(cells: BinnedCells, path: Path) -> None:
    places = _places(cells.values.bins)
    barcodes = np.strings.encode(cells.barcodes.astype(str), "utf-8", "replace")
    # Through a stream, so that a full disk is the usual OSError, and no file lock is needed.
    with path.open("wb+") as stream, h5py.File(stream, "w") as file:
        file["barcode"] = barcodes
        file.update(places | {"chromosome": places["chromosome"].astype(bytes)})
        file["log2_ratio"] = cells.values.steps
        file["log2_ratio"].attrs["scale_factor"] = CellBins.STEP


def read_cell_bins(folder: Path) -> BinnedCells | None:
    """None where the genome was not searched, and in folders of versions 1 and 2."""
    path = folder / CELL_BINS
    if not path.is_file():
        return None
    try:
        with path.open("rb") as stream, h5py.File(stream) as file:
            places = (
                file["chromosome"].asstr()[:],
                file["start"][:].tolist(),
                file["end"][:].tolist(),
            )
            values = CellBins(tuple(map(Region, *places)), file["log2_ratio"][:])
            return BinnedCells(np.strings.decode(file["barcode"][:], "utf-8"), values)
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise damaged(path) from error


def _places(regions: Sequence[Region]) -> dict[str, np.ndarray]:
    keys = ("chromosome", "start", "end")
    return {key: np.array([getattr(each, key) for each in regions]) for key in keys}
