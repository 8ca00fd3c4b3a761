"""What could have been missed: the smallest clone that would have shown each arm's loss or gain."""

from dataclasses import replace

import numpy as np

from partcnv_cli.data.fit import DetectionLimit
from partcnv_cli.data.region import AUTOSOMES, Region
from partcnv_cli.genome.bands import whole_chromosome
from partcnv_cli.genome.common import COMMON_CHANGES, arms_of, common_region
from partcnv_cli.model.calls.landscape import y_level
from partcnv_cli.model.likelihood.expression import Segment
from partcnv_cli.model.likelihood.segments import segments_of
from partcnv_cli.model.search.changes import Change, loss_of_y
from partcnv_cli.model.search.outlook import of_segment
from partcnv_cli.model.search.tree_search import SEARCHED_CELLS
from partcnv_cli.model.verdicts.findings import MIN_TESTED_GENES, Findings
from partcnv_cli.model.verdicts.support import threshold_alone

# Some ninety limits are worked out in every call, each from about this many cells.
CELLS = 400


def detection_limits(findings: Findings, y_tells: bool) -> tuple[DetectionLimit, ...]:
    """For the autosomes' arms and the common changes. X inactivation leaves X with none."""
    regions = [arm for chromosome in AUTOSOMES for arm in arms_of(chromosome)]
    y = whole_chromosome("chrY")
    return tuple(
        DetectionLimit(region, _of_y(findings) if y_tells else None, None)
        if region == y
        else _of_autosome(findings, region)
        for region in dict.fromkeys([*regions, *map(common_region, COMMON_CHANGES)])
    )


def _of_autosome(findings: Findings, region: Region) -> DetectionLimit:
    bins = findings.search.bins
    run = bins.of(region)
    if bins.gene_count(run) < MIN_TESTED_GENES or not bins.autosomal[run].all():
        return DetectionLimit(region, None, None)
    some, reference = (
        slice(None, None, len(findings.sample) // CELLS + 1),
        findings.search.clones.whole.reference,
    )
    segment = segments_of(bins, [run], reference, some)[0]
    mean = segment.mean(segment.effect, bins.normal.design[:, some])
    loss, gain = (Change(run.start, run.stop, step) for step in (-0.5, 0.5))
    # The prior takes long, and treats a loss and a gain alike unless one is listed.
    listed = any(
        change.shared_bins(each) for change in (loss, gain) for each in findings.listed.values()
    )
    limits, threshold = [], None
    for change in (loss, gain):
        if threshold is None or listed:
            threshold = threshold_alone(findings.search, [change])
        log_ratio = bins.log_ratio(1 + change.step)
        limits.append(_smallest(findings, change, segment, mean, log_ratio, threshold))
    return DetectionLimit(region, *limits)


def _of_y(findings: Findings) -> float | None:
    bins = findings.search.bins
    y, change = bins.y_counts, loss_of_y(bins)
    mean = y_level(findings.search.clones)
    threshold = threshold_alone(findings.search, [change])
    return _smallest(findings, change, y.segment, mean, np.log(y.ambient), threshold)


def _smallest(
    findings: Findings,
    change: Change,
    segment: Segment,
    mean: np.ndarray,
    log_ratio: np.ndarray,
    threshold: float,
) -> float | None:
    """None also where the cells hint at the change: a clone of any size may then be there."""
    if any(change.shared_bins(each) for hint in findings.hints for each in hint.changes):
        return None
    search = findings.search
    listed = change in search.listed.values()
    outlook = of_segment(segment, mean, float(log_ratio)).outlook()
    cells = len(findings.sample) if listed else min(len(findings.sample), SEARCHED_CELLS)
    return replace(outlook, cells=cells).smallest_clone(threshold)
