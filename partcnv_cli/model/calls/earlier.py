"""A later sample's changes, tested in the pooled cells of the earlier ones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from partcnv_cli.data.dosage import expression_ratio
from partcnv_cli.data.fit import AberrationFit, Fit, Verdict
from partcnv_cli.data.record import Record, Seen
from partcnv_cli.model.search.prior import MARGIN
from partcnv_cli.model.search.score import LOW_RESPONSE, SAMPLE_RESPONSE_SD
from partcnv_cli.model.verdicts.findings import Findings
from partcnv_cli.model.verdicts.verdict import RULED_OUT_SIZES

CHANGE_KINDS = ("loss", "gain", "loh")
# A record's bins have about this many genes.
RECORD_GENES = 12
# Of several samples' verdicts, the first of these stands.
PRECEDENCE: tuple[Verdict, ...] = ("detected", "inconclusive", "untested", "not_detected")


def record_of(findings: Findings, fit: Fit) -> Record:
    best, bins = findings.best, findings.data.bins
    parts = (bins.parts(arm, bins.gene_count(arm) // RECORD_GENES) for arm in bins.arms)
    runs = [run for each in parts for run in each]
    firsts, regions = [run.start for run in runs], [bins.region(run) for run in runs]
    genomes, occupied = best.clones.genomes, best.clones.classes.occupied
    pools = [*np.eye(len(genomes), dtype=bool)[occupied], ~genomes.flat & occupied]
    pools = [each for each in pools if each.any()]
    precision, sums = best.score.shown(best.scored, pools, firsts)
    counts = np.add.reduceat(np.append(bins.normal.bin_totals, 1), firsts)
    power, arms = np.zeros((len(CHANGE_KINDS), len(runs))), bins.arm[firsts]
    for arm in dict.fromkeys(arms.tolist()):
        own = np.flatnonzero(arms == arm)
        # The arms' limits come first.
        if limit := next((e for e in fit.limits if e.region.overlaps(regions[own[-1]])), None):
            whole = [1 / (getattr(limit, kind) or np.inf) for kind in CHANGE_KINDS]
            power[:, own] = np.outer(whole, counts[own] / counts[own].sum())
    assert fit.burden
    return Record(
        chromosome=bins.chromosome[firsts],
        middle=np.array([(each.start + each.end) // 2 for each in regions]),
        dosage=np.array([genomes.dosage[each][:, firsts].mean(axis=0) for each in pools]),
        shift=sums / (precision + 1e-9),
        precision=precision / best.tempering,
        power=power,
        response=bins.response * max(best.scored.response, LOW_RESPONSE),
        burden=fit.burden.fraction * any(each.verdict == "detected" for each in fit.clones),
        seen=tuple(
            Seen(
                **vars(e.refined_region),
                change=e.aberration.change,
                detected=e.verdict == "detected",
            )
            for e in (*fit.aberrations, *fit.found)
            if e.verdict != "not_detected"
        ),
    )


def with_earlier_verdicts(fit: Fit, records: Sequence[Record | None]) -> Fit:
    """None stands for an earlier sample that left no record."""
    burden = fit.burden.fraction if fit.burden else np.nan

    def tested(each: AberrationFit) -> AberrationFit:
        verdicts = [in_record(record, each, burden) if record else "untested" for record in records]
        verdict = "detected" if each.aberration.earlier else min(verdicts, key=PRECEDENCE.index)
        return replace(each, in_earlier=verdict)

    listed, found = (tuple(map(tested, changes)) for changes in (fit.aberrations, fit.found))
    return replace(fit, aberrations=listed, found=found)


def in_record(record: Record, fit: AberrationFit, burden: float) -> Verdict:
    """It is ruled out if it would have shown in as large a part of the disease as it has now.

    `burden` is the share of the later sample's cells that are in any clone.
    """
    region, kind = fit.refined_region, fit.aberration.change
    seen = [(each, each.shared_bases(region)) for each in record.seen if each.change == kind]
    if 2 * sum(bases for each, bases in seen if each.detected) >= region.end - region.start:
        return "detected"
    inside = (record.chromosome == region.chromosome) & (region.start <= record.middle)
    inside &= record.middle < region.end
    copy = {"loss": -1, "gain": 1, "loh": 0}[kind] / fit.ploidy
    evidence = _evidence(record, inside, copy, 1.0)
    if evidence.max() >= 2 * MARGIN:
        return "detected"
    # A limit is for a clone among other cells, so the pool of them all must speak against it too.
    if evidence.max() > 0 or (copy and evidence[-1] > -MARGIN) or any(bases for _, bases in seen):
        return "inconclusive"
    share = fit.fraction if fit.verdict == "detected" else RULED_OUT_SIZES[0]
    part = min(share / burden, 1) if burden > share / 2 else 1.0
    if record.burden and _evidence(record, inside, copy, part)[-1] < -MARGIN:
        return "not_detected"
    wanted = part * record.burden or max(share, RULED_OUT_SIZES[0])
    power = _power(record.power[CHANGE_KINDS.index(kind)], inside)
    return "not_detected" if power * min(wanted, RULED_OUT_SIZES[1]) >= 1 else "inconclusive"


def _evidence(record: Record, inside: np.ndarray, copy: float, part: float) -> np.ndarray:
    """(pools,) the log Bayes factor for a step of dosage in that `part` of each one's cells."""
    precision = record.precision[:, inside]
    total = precision.sum(axis=1) + 1e-9
    shift, dosage = (
        (precision * e[:, inside]).sum(axis=1) / total for e in (record.shift, record.dosage)
    )
    ratio = expression_ratio(dosage + copy) / expression_ratio(dosage)
    mean = np.log1p(part * (ratio**record.response - 1))
    shift = shift * (shift * mean > 0)  # No response turns a loss into a gain.
    widening = 1 + total * (SAMPLE_RESPONSE_SD * mean) ** 2
    return (total * (shift**2 - (shift - mean) ** 2 / widening) - np.log(widening)) / 2


def _power(by_bin: np.ndarray, inside: np.ndarray) -> float:
    """1 over a stretch's detection limit. It is 0 if any part has none."""
    return float(by_bin[inside].sum() * by_bin[inside].all())
