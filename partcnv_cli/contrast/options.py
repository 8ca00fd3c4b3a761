"""Everything that decides the result of one `contrast`."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ContrastOptions:
    """Named as on the command line."""

    counts: Path
    calls: Path
    cell_types: Path | None
    gene_sets: tuple[Path, ...]
    min_cells: int
    genes: Path | None
