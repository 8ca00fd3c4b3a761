"""Everything that decides the result of one `call`."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from partcnv_cli.errors import InputError

# The first two choose cells, as COLUMN=VALUE[,VALUE]. The others label them, as COLUMN.
FILES_OR_COLUMNS = ("cells", "normal", "batch", "cell_types")
# What may differ among the matrices of one sample.
OF_A_LIBRARY = ("counts", "alleles", "layer", "metadata", *FILES_OR_COLUMNS)
NO_LIBRARIES = "none"  # as `batch`: a matrix's cells are one library, whatever the file says
# Each library adds a term to every gene's regression.
MAX_LIBRARIES = 64
IN_MEMORY = Path("AnnData object")  # as `counts`: what the results call a matrix without a file
LIKE_A_PATH = re.compile(r".*[/\\].*|.*\.(csv|tsv|txt|xlsx|gz)", re.IGNORECASE)


class Method(StrEnum):
    ADJUSTED = "adjusted"
    PARTCNV = "partcnv"
    PARTCNVH = "partcnvh"


class Normalization(StrEnum):
    AUTO = "auto"
    DEPTH = "depth"
    SC2P = "sc2p"


class Direction(StrEnum):
    GAIN = "gain"
    LOSS = "loss"
    LOH = "loh"


@dataclass(frozen=True, kw_only=True)
class CallOptions:
    """Named as on the command line. A QC limit of None takes the default for the kind of data."""

    counts: Path
    karyotype: str | None = None
    dna: Path | None = None  # segments from sequencing or an array
    dna_sample: str | None = None
    region: tuple[str, ...] = ()
    change: tuple[Direction, ...] = ()
    fraction: tuple[float, ...] = ()
    earlier: Path | None = None  # the result folder of an earlier sample of the patient
    alleles: Path | None = None  # cellsnp-lite's folder, or Numbat's table
    method: Method = Method.ADJUSTED
    normalization: Normalization = Normalization.AUTO
    layer: str | None = None
    metadata: Path | None = None
    # For the four of FILES_OR_COLUMNS, a Path is a file and a str names a column.
    cells: Path | str | None = None
    genes: Path | None = None
    normal: Path | str | None = None
    batch: Path | str | None = None
    cell_types: Path | str | None = None
    profiles: Path | None = None
    doublets: bool = False
    min_genes: int | None = None
    max_mito: float | None = None
    min_gene_share: float | None = None
    seed: int = 0
    # The sample's other matrices. Of these, only the fields OF_A_LIBRARY count.
    further: tuple["CallOptions", ...] = ()

    @property
    def libraries(self) -> tuple["CallOptions", ...]:
        return (self, *self.further)

    @property
    def given(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in OPTION_TYPES}

    @property
    def paths(self) -> list[tuple[str, Path]]:
        """Each option that is a path, of every matrix."""
        given = (item for each in self.libraries for item in each.given.items())
        return [(name, value) for name, value in given if isinstance(value, Path)]

    def checked(self) -> "CallOptions":
        """The same options, unless they contradict each other."""
        regions = len(self.region)
        if len(self.change) != regions or len(self.fraction) not in (0, regions):
            raise InputError(
                "give one `change=` for each `region=`, and a `fraction=` for each or for none."
            )
        if self.dna_sample is not None and not self.dna:
            raise InputError("`dna_sample=` chooses a sample of `dna=`. Give that file too.")
        if len(self.libraries) > MAX_LIBRARIES:
            raise InputError(f"there are over {MAX_LIBRARIES} matrices. Call the sample in parts.")
        counted = [(each.alleles, each.cells) for each in self.libraries if each.alleles]
        if len(set(counted)) < len(counted):
            raise InputError("two matrices have the same `alleles=`. Give each its own, or none.")
        if self.method == Method.ADJUSTED:
            return self
        if self.further:
            raise InputError("several matrices need the default `method=`, adjusted.")
        if self.karyotype is None and not (regions or self.dna):
            raise InputError("the published methods need a `karyotype=` or a `region=`, or `dna=`.")
        for name in ("normal", "batch", "profiles", "earlier", "alleles"):
            if getattr(self, name) not in (None, "none"):
                raise InputError(f"`{name}=` needs the default `method=`, adjusted.")
        return self


OPTION_TYPES: dict[str, Any] = {f.name: f.type for f in fields(CallOptions) if f.name != "further"}


def of_libraries(own: Mapping[str, Sequence[Any]], **shared: Any) -> CallOptions:
    """`own` has the options OF_A_LIBRARY: each once for all the matrices, or once for each."""
    matrices = len(own["counts"])
    if not matrices:
        raise InputError("there is no matrix. Give the counts of at least one library.")
    for name, values in own.items():
        if len(values) not in ((0, matrices) if name == "alleles" else (0, 1, matrices)):
            how = "" if name == "alleles" else "once for all, or "
            raise InputError(
                f"the matrices number {matrices}, and the values of `{name}=` {len(values)}. Give "
                f"it {how}once for each matrix in their order, with none for one that has none."
            )

    def value(name: str, number: int) -> Any:
        given = own[name][number % len(own[name])]
        lacking = len(own[name]) > 1 and name not in ("counts", "batch") and str(given) == "none"
        return None if lacking else given

    first, *others = ({name: value(name, n) for name in own if own[name]} for n in range(matrices))
    further = tuple(CallOptions(**each) for each in others)
    return replace(CallOptions(**first, **shared), further=further)


def file_or_column(option: str, text: str, folder: Path = Path()) -> Path | str:
    """What a user typed for one of FILES_OR_COLUMNS. A file of that name comes first."""
    if not text.strip():  # as from a variable that a script never set
        raise InputError(f"`{option}=` is empty. Give a file or a column, or leave it out.")
    path = folder / text
    # Unlike Path's, these tests say no to a name that is too long for a file.
    if option in ("cells", "normal"):
        return text if "=" in text and not os.path.exists(path) else path  # noqa: PTH110
    is_file = os.path.exists(path) and not path.is_dir()  # noqa: PTH110
    return path if is_file or LIKE_A_PATH.fullmatch(text) else text
