"""What could have been missed: the smallest clone that would have shown each change of each arm."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from partcnv_cli.data.fit import DetectionLimit
from partcnv_cli.data.region import AUTOSOMES, Region
from partcnv_cli.genome.bands import whole_chromosome
from partcnv_cli.genome.common import COMMON_CHANGES, arms_of, common_region
from partcnv_cli.model.genomes.changes import Change, loh_of
from partcnv_cli.model.likelihood.expression import RegionCounts
from partcnv_cli.model.likelihood.segments import segments_of
from partcnv_cli.model.search.outlook import stacked
from partcnv_cli.model.search.visit import SEARCHED_CELLS
from partcnv_cli.model.verdicts.findings import MIN_TESTED_GENES, Findings

# Some ninety limits are worked out in every call, each from about this many cells.
LIMIT_CELLS = 400


def detection_limits(findings: Findings) -> tuple[DetectionLimit, ...]:
    """For the autosomes' arms and the common changes. X inactivation leaves X with none."""
    regions = [arm for chromosome in AUTOSOMES for arm in arms_of(chromosome)]
    y = whole_chromosome("chrY")
    return tuple(
        DetectionLimit(region, _of_y(findings)) if region == y else _of_autosome(findings, region)
        for region in dict.fromkeys([*regions, *map(common_region, COMMON_CHANGES)])
    )


def _of_autosome(findings: Findings, region: Region) -> DetectionLimit:
    bins, alleles = findings.data.bins, findings.data.alleles
    run = bins.of(region)
    if bins.gene_count(run) < MIN_TESTED_GENES or not bins.autosomal[run].all():
        return DetectionLimit(region)
    some = slice(None, None, len(findings.sample) // LIMIT_CELLS + 1)
    segment = segments_of(bins, [run], findings.best.clones.whole.reference, some)[0]
    mean = segment.mean(segment.effect, bins.normal.design[:, some])
    changes = [Change(run.start, run.stop, step) for step in (-0.5, 0.5)]
    counts = [
        [segment.unchanged(mean, float(bins.log_ratio(1 + each.step)), segment.effect)]
        for each in changes
    ]
    if alleles and alleles.covered[run].all():
        changes.append(loh_of(run))
        counts.append(alleles.counts(changes[-1:], None))
    return DetectionLimit(region, *map(partial(_smallest, findings), changes, counts))


def _of_y(findings: Findings) -> float | None:
    y = findings.data.y
    if not y.tells:
        return None
    level, log_ratio = y.level(findings.best.clones.genomes), float(np.log(y.ambient))
    counts = [y.segment.unchanged(level, log_ratio, y.segment.effect)]
    return _smallest(findings, y.loss, counts)


def _smallest(findings: Findings, change: Change, counts: Sequence[RegionCounts]) -> float | None:
    """None also where the change is suspected: a clone of any size may then be there."""
    if not counts or any(change.shared_bins(each) for each, _ in findings.suspected):
        return None
    listed = change in findings.best.prior.listed.values()
    cells = len(findings.sample) if listed else min(len(findings.sample), SEARCHED_CELLS)
    threshold = findings.best.prior.alone([change])
    return replace(stacked(counts).outlook(), cells=cells).smallest_clone(threshold)
