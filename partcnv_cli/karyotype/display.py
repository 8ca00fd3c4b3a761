"""What `partcnv parse` prints for a karyotype."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

from partcnv_cli.data.region import CHROMOSOMES
from partcnv_cli.genome.bands import name_region
from partcnv_cli.karyotype.meaning import ChangedSegment, Clone, Meaning, bands_of, causes_behind
from partcnv_cli.karyotype.regions import between_edges, joined_runs
from partcnv_cli.karyotype.risk import written_risk

HEADER = ("clone", "metaphases", "iscn", "change", "region (GRCh38)", "copies")


def as_json(karyotype: Meaning) -> dict[str, Any]:
    """`clones` holds only changes of copies, so that a `delta` is a gain or else a loss."""
    return {
        "karyotype": karyotype.text,
        "sex": karyotype.sex,
        "clones": [
            {
                "id": clone.id,
                "iscn": clone.iscn,
                "metaphases": clone.metaphases,
                "fraction": clone.fraction if clone.id != "normal" else None,
                "nuclei": clone.nuclei,
                "ploidy": clone.ploidy,
                "donor": clone.donor,
                "composite": clone.composite,
                "changes": [
                    _place(change, clone) | {"baseline": change.baseline, "delta": change.delta}
                    for change in _shown(clone)
                    if change.delta
                ],
            }
            for clone in karyotype.clones
            if {change.kind for change in clone.changes} != {"loh"}
        ],
        "loh": [
            {"clone": clone.id, "iscn": cause.iscn, "fraction": clone.share_of(cause)}
            | _place(change, clone)
            for clone in karyotype.clones
            if clone.assay
            for change, cause in zip(clone.changes, clone.causes, strict=True)
            if not change.delta
        ],
        "risk": written_risk(karyotype),
        "notes": list(karyotype.notes),
    }


def as_rows(karyotype: Meaning) -> Iterator[tuple[str, ...]]:
    """One row for each change, under HEADER."""
    for clone in karyotype.clones:
        count = "unknown" if clone.metaphases is None else str(clone.metaphases)
        if clone.assay:
            count = "none" if clone.fraction is None else f"{clone.fraction:.0%} of cells"
        about = (clone.id, count + " (composite)" * clone.composite, clone.iscn)
        if not clone.changes:
            yield (*about, "none", "", "")
        for change in _shown(clone):
            region, doubt = change.region, "" if change.certain else " (uncertain)"
            yield (
                *about,
                f"{change.kind} of {_bands(change, clone)}{doubt}",
                f"{region.chromosome}:{region.start:,}-{region.end:,}",
                f"{change.baseline} -> {change.baseline + change.delta}",
            )
            about = ("", "", "")


def _shown(clone: Clone) -> Iterator[ChangedSegment]:
    """With a composite's variants, the largest gain and the largest loss at each place."""
    if not clone.variants:
        yield from clone.changes
        return
    changes = [change for each in (clone, *clone.variants) for change in each.changes]
    for chromosome, gain in product(CHROMOSOMES, (False, True)):
        here = [c for c in changes if (c.region.chromosome, c.delta > 0) == (chromosome, gain)]
        largest = (
            (piece, max((c for c in here if c.region.overlaps(piece)), key=_weight, default=None))
            for piece in between_edges(change.region for change in here)
        )
        yield from (replace(change, region=run) for run, change in joined_runs(largest) if change)


def _place(change: ChangedSegment, clone: Clone) -> dict[str, Any]:
    return vars(change.region) | {"bands": _bands(change, clone), "certain": change.certain}


def _weight(change: ChangedSegment) -> tuple[int, int]:
    return abs(change.delta), change.region.end - change.region.start


def _bands(change: ChangedSegment, clone: Clone) -> str:
    causes = [cause for each in (clone, *clone.variants) for cause in each.causes]
    behind = causes_behind(change.region, change.delta > 0, causes)
    return name_region(change.region, bands_of(behind))
