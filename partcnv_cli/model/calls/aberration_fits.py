"""What is said of each listed and each found change."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Final

import numpy as np

from partcnv_cli.data.fit import AberrationFit, CloneFit, RegionTest
from partcnv_cli.data.hypothesis import Aberration
from partcnv_cli.data.region import Region
from partcnv_cli.genome.bands import widened
from partcnv_cli.model.calls.classes import Classes
from partcnv_cli.model.calls.gene_effects import gene_effects
from partcnv_cli.model.likelihood.segments import segment_of, segments_of
from partcnv_cli.model.search.changes import Change
from partcnv_cli.model.search.prior import MARGIN
from partcnv_cli.model.sex import Y_PER_MILLION
from partcnv_cli.model.verdicts.carried import Carried
from partcnv_cli.model.verdicts.findings import Findings
from partcnv_cli.model.verdicts.verdict import MAX_UNDETECTED, Judgement

# Unchanged regions that the report draws beside a change.
CONTROLS = 6
SUPPORT: Final = ("inconclusive", "supported", "contradicted")


def aberration_fits(
    findings: Findings,
    classes: Classes,
    clones: Sequence[CloneFit],
    eligible: np.ndarray,
) -> tuple[tuple[AberrationFit, ...], tuple[AberrationFit, ...]]:
    """The listed changes, and the found ones."""
    describer = _Describer(findings, classes)
    listed = [
        describer.absent(each, clones, eligible)
        if each.id in findings.absent
        else describer.present(each)
        for each in findings.search.hypothesis.aberrations
    ]
    found = {}
    for name, (carried, _) in zip(classes.ids, findings.present, strict=True):
        if name in classes.found and name not in found:
            region = widened(findings.search.bins.region(carried.change.run))
            found[name] = describer.present(
                Aberration(name, "", region, carried.change.kind(findings.search.bins), True, None)
            )
    fits = gene_effects(findings.sample, findings.search.clones, [*listed, *found.values()])
    return tuple(fits[: len(listed)]), tuple(fits[len(listed) :])


@dataclass(frozen=True)
class _Describer:
    findings: Findings
    classes: Classes

    def present(self, aberration: Aberration) -> AberrationFit:
        """Classes may have it with other ends or copies. The largest of them speaks for it."""
        name, shares = aberration.id, self.classes.shares
        (carried, judgement), own = max(
            (
                (pair, own)
                for pair, own in zip(self.findings.present, self.classes.ids, strict=True)
                if name in (own, *pair[0].covers)
            ),
            key=lambda each: (
                each[0][1].verdict == "detected",
                shares.without_prior @ each[0][0].classes,
            ),
        )
        carriers, others = self.classes.having(name), (each for each, _ in self.findings.present)
        pieces = [
            e.change for e in others if e.listed == name and (e.classes >= carried.classes).all()
        ]
        pieces = pieces or [carried.change]
        probability, (low, high) = shares.probability(carriers), shares.interval(carriers)
        fraction, sure = float(probability.mean()), judgement.verdict == "detected"
        if own != name:
            reason = f"It is a part of {own}, which the cells show."
            judgement = replace(judgement, reason=reason if sure else judgement.reason)
            listed = self.findings.listed[name]
            change = carried.change
            pieces = [
                Change(max(change.start, listed.start), min(change.stop, listed.stop), change.step)
            ]
        if not sure:
            probability, low = probability * min(judgement.presence, MAX_UNDETECTED), 0.0
        fit = self._fit(aberration, judgement, probability, pieces if sure else [])
        return replace(
            fit,
            ploidy=self.classes.ploidy[(shares.without_prior * carried.classes).argmax()],
            minor_copies=self._minor_copies(carried) if sure else None,
            fraction=fraction,
            fraction_interval=(low, high),
            fraction_without_prior=float(shares.without_prior @ carriers),
        )

    def absent(
        self, aberration: Aberration, clones: Sequence[CloneFit], eligible: np.ndarray
    ) -> AberrationFit:
        """Its cells could only be those of its clones."""
        judgement = self.findings.absent[aberration.id]
        ruled_out = judgement.verdict == "not_detected"
        doubt = judgement.doubt * eligible
        parts = [
            each.probability * doubt
            if each.clone.id in self.classes.clone_ids
            else each.probability
            for each in clones
            if aberration.id in each.clone.steps
        ]
        probability = np.minimum(np.sum(parts, axis=0), doubt)
        fit = self._fit(aberration, judgement, probability, [])
        fraction = float(probability.mean()) if ruled_out else np.nan
        return replace(fit, fraction=fraction, fraction_without_prior=fraction)

    def _fit(
        self,
        aberration: Aberration,
        judgement: Judgement,
        probability: np.ndarray,
        pieces: Sequence[Change],
    ) -> AberrationFit:
        """`pieces`, in genome order, are what the cells show, if it is detected."""
        bins, region = self.findings.search.bins, aberration.region
        written = bins.of(region)
        run = bins.placed(slice(pieces[0].start, pieces[-1].stop)) if pieces else written
        span = slice(min(run.start, written.start), max(run.stop, written.stop))
        if region.chromosome == "chrY":
            genes = np.flatnonzero(np.isin(self.findings.sample.genes.symbol, list(Y_PER_MILLION)))
            changed = np.ones(len(genes), dtype=bool)
        else:
            gene_set = bins.normal.genes
            genes = gene_set.positions[gene_set.genes_of(span)]
            parts = [
                gene_set.genes_of(each)
                for each in [bins.placed(each.run) for each in pieces] or [run]
            ]
            changed = np.isin(genes, gene_set.positions[np.r_[*parts]])
        if run != written:
            shown = bins.region(run)
            region = Region(
                region.chromosome,
                region.start if run.start == written.start else shown.start,
                region.end if run.stop == written.stop else shown.end,
            )
        alleles = judgement.support.alleles if judgement.support else None
        return AberrationFit(
            aberration=aberration,
            probability=probability,
            genes=genes,
            changed=changed,
            refined_region=region,
            fraction=np.nan,
            fraction_interval=(0.0, judgement.largest),
            fraction_without_prior=np.nan,
            verdict=judgement.verdict,
            reason=judgement.reason,
            smallest_clone=judgement.smallest,
            step=pieces[0].step * (aberration.change != "loh") if pieces else None,
            presence=judgement.presence,
            allele_evidence=alleles,
            allele_support=None
            if alleles is None
            else SUPPORT[int(alleles > MARGIN) - int(alleles < -MARGIN)],
            test=self._test(judgement, run),
        )

    def _minor_copies(self, carried: Carried) -> int | None:
        """In the middle of the change, in the largest class that has it."""
        search = self.findings.search
        minor, run = search.score.minor_copies, search.bins.placed(carried.change.run)
        number = (self.classes.shares.without_prior * carried.classes).argmax()
        copies = minor[number, (run.start + run.stop) // 2]
        return None if np.isnan(copies) else int(copies)

    def _test(self, judgement: Judgement, run: slice) -> RegionTest | None:
        """The controls are parts of unchanged chromosomes, with as many counts as the region."""
        if judgement.support is None:
            return None
        clones = self.findings.search.clones
        bins, fitted = clones.bins, clones.bins.normal.fitted
        own = bins.y_counts.segment
        own = own if run.start == bins.y else segment_of(bins, run, clones.whole.reference)
        unchanged = bins.autosomal & (clones.genotypes.dosage == 1).all(axis=0)
        unchanged[run] = False
        controls = []
        for whole in [each for each in bins.chromosomes.values() if unchanged[each].all()][
            :CONTROLS
        ]:
            running = bins.normal.bin_totals[whole].cumsum()[:-1]
            length = 1 + running.searchsorted(own.expected @ own.unit)
            controls.append(slice(whole.start, whole.start + length))
        drawn = segments_of(bins, controls, clones.whole.reference, fitted)
        ratios = np.array(
            [
                (own.observed / own.expected)[fitted],
                *(each.observed / each.expected for each in drawn),
            ]
        )
        support = judgement.support
        return RegionTest(support.evidence, support.threshold, ratios[0], ratios[1:])
