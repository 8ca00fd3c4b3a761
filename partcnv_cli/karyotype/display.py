"""What `partcnv parse` prints for a karyotype."""

from collections.abc import Iterator
from typing import Any

from partcnv_cli.genome.bands import name_region
from partcnv_cli.karyotype.clones import Change, Clone, Karyotype
from partcnv_cli.karyotype.copies import causes_behind

HEADER = ("clone", "metaphases", "iscn", "change", "region (GRCh38)", "copies")


def as_json(karyotype: Karyotype) -> dict[str, Any]:
    return {
        "karyotype": karyotype.text,
        "sex": karyotype.sex,
        "clones": [
            {
                "id": clone.id,
                "iscn": clone.iscn,
                "metaphases": clone.metaphases,
                "ploidy": clone.ploidy,
                "donor": clone.donor,
                "composite": clone.composite,
                "changes": [
                    {
                        "chromosome": change.region.chromosome,
                        "start": change.region.start,
                        "end": change.region.end,
                        "bands": _bands(change, clone),
                        "baseline": change.baseline,
                        "delta": change.delta,
                        "certain": change.certain,
                    }
                    for change in clone.changes
                ],
            }
            for clone in karyotype.clones
        ],
        "notes": list(karyotype.notes),
    }


def as_rows(karyotype: Karyotype) -> Iterator[tuple[str, ...]]:
    """One row for each change, under HEADER."""
    for clone in karyotype.clones:
        count = "unknown" if clone.metaphases is None else str(clone.metaphases)
        about = (clone.id, count + " (composite)" * clone.composite, clone.iscn)
        if not clone.changes:
            yield (*about, "none", "", "")
        for change in clone.changes:
            region, direction = change.region, "gain" if change.delta > 0 else "loss"
            yield (
                *about,
                f"{direction} of {_bands(change, clone)}{'' if change.certain else ' (uncertain)'}",
                f"{region.chromosome}:{region.start:,}-{region.end:,}",
                f"{change.baseline} -> {change.baseline + change.delta}",
            )
            about = ("", "", "")


def _bands(change: Change, clone: Clone) -> str:
    behind = causes_behind(change.region, change.delta > 0, clone.causes)
    return name_region(change.region, [band for cause in behind for band in cause.bands])
