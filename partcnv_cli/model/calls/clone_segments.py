"""Each clone's whole genome in stretches of one dosage, and how much of a cell's is changed."""

from collections.abc import Iterator

import numpy as np

from partcnv_cli.data.fit import CloneSegment
from partcnv_cli.data.region import CHROMOSOMES
from partcnv_cli.genome.bands import chromosome_length
from partcnv_cli.model.calls.classes import Classes
from partcnv_cli.model.calls.landscape import y_level
from partcnv_cli.model.likelihood.bins import runs_of
from partcnv_cli.model.search.tree_search import Search
from partcnv_cli.model.sex import SexCheck


def clone_segments(search: Search, classes: Classes, sex: SexCheck) -> tuple[CloneSegment, ...]:
    """Where a clone has several classes, as a composite has, the largest stands for it."""
    sizes = classes.shares.member.sum(axis=1)
    return tuple(
        segment
        for clone in classes.clones
        if (own := classes.clone_ids == clone.id).any()
        for segment in _segments(search, classes, int(np.where(own, sizes, -1).argmax()), sex)
    )


def changed_share(search: Search, classes: Classes) -> np.ndarray:
    """(cells,) the share of the genome's bases that is gained or lost, over a cell's classes."""
    bins, dosage = search.bins, search.clones.genotypes.dosage
    runs = [run for run in runs_of(bins.chromosome, dosage) if run.start <= bins.y]
    lengths = np.array([region.end - region.start for region in map(bins.region, runs)])
    changed = (dosage[:, [run.start for run in runs]] != 1) @ lengths
    return changed / sum(map(chromosome_length, CHROMOSOMES)) @ classes.shares.member


def _segments(
    search: Search, classes: Classes, number: int, sex: SexCheck
) -> Iterator[CloneSegment]:
    bins, genotypes = search.bins, search.clones.genotypes
    dosage, pool = genotypes.dosage[number], search.score.pools.alone(number)
    measured = pool.log_ratio[:, 0] - search.score(genotypes.dosage).level[number]
    minor = np.nan_to_num(search.score.minor_copies[number], nan=-1)
    for run in runs_of(bins.chromosome, bins.autosomal, dosage, minor):
        if run.start < bins.y:
            genes = bins.gene_count(run)
            log_ratio = np.average(measured[run], weights=pool.precision[run, 0, 0])
        elif run.start == bins.y and (sex.y_tells or dosage[bins.y] != 1):
            genes = len(sex.markers.y_columns)
            counts = np.array([bins.y_counts.segment.observed, y_level(search.clones)])
            observed, expected = counts @ genotypes.member[number] + 1
            log_ratio = np.log(observed / expected)
        else:
            continue
        # Counts that look unchanged say nothing of X, or of a constitutional change.
        known = bins.autosomal[run.start] or run.start == bins.y or dosage[run.start] != 1
        yield CloneSegment(
            clone=str(classes.clone_ids[number]),
            region=bins.region(run),
            genes=genes,
            ploidy=classes.ploidy[number],
            dosage=float(dosage[run.start]) if known else None,
            log2_ratio=float(log_ratio / np.log(2)),
            minor_copies=None if minor[run.start] < 0 else int(minor[run.start]),
        )
