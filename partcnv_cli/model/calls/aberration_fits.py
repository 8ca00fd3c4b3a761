"""What is said of each listed and each found change."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final

import numpy as np

from partcnv_cli.data.fit import AberrationFit, CloneFit, RegionTest
from partcnv_cli.data.hypothesis import Aberration
from partcnv_cli.data.region import Region
from partcnv_cli.genome.bands import widened
from partcnv_cli.model.calls.clone_fits import with_unseen_parents
from partcnv_cli.model.calls.clone_segments import minor_copies
from partcnv_cli.model.calls.gene_effects import gene_effects
from partcnv_cli.model.calls.named import Named, found_id
from partcnv_cli.model.genomes.changes import NO_MINOR, Change
from partcnv_cli.model.likelihood.segments import segment_of, segments_of
from partcnv_cli.model.search.carried import Carried
from partcnv_cli.model.search.prior import MARGIN
from partcnv_cli.model.sex import Y_PER_MILLION
from partcnv_cli.model.verdicts.findings import Findings
from partcnv_cli.model.verdicts.verdict import Judgement

# Unchanged regions that the report draws beside a change.
CONTROLS = 6
SUPPORT: Final = ("inconclusive", "supported", "contradicted")


def aberration_fits(
    findings: Findings,
    named: Named,
    clones: Sequence[CloneFit],
    eligible: np.ndarray,
) -> tuple[tuple[AberrationFit, ...], tuple[AberrationFit, ...]]:
    """The listed changes, and the found ones."""
    describer = _Describer(findings, named, clones)
    listed = [
        describer.absent(each, eligible) if each.id in findings.absent else describer.present(each)
        for each in findings.hypothesis.aberrations
    ]
    found = {}
    for name, (carried, _) in zip(named.ids, findings.present, strict=True):
        if name in named.found and name not in found:
            found[name] = describer.present(describer.unlisted(name, carried.change))
    for change, judgement in findings.suspected:
        if (name := found_id(findings, change)) not in found:
            found[name] = describer.suspected(describer.unlisted(name, change), change, judgement)
    fits = gene_effects(findings.sample, findings.best.clones, [*listed, *found.values()])
    return tuple(fits[: len(listed)]), tuple(fits[len(listed) :])


@dataclass(frozen=True)
class _Describer:
    findings: Findings
    named: Named
    clones: Sequence[CloneFit]

    def unlisted(self, name: str, change: Change) -> Aberration:
        region = widened(self.findings.data.bins.region(change.run))
        return Aberration(name, "", region, change.kind, True, None)

    def present(self, aberration: Aberration) -> AberrationFit:
        """Classes may have it with other ends or copies. The largest of them speaks for it."""
        name, shares, trees = aberration.id, self.named.shares, self.findings.trees
        forms = [
            (carried, judgement, own)
            for (carried, judgement), own in zip(self.findings.present, self.named.ids, strict=True)
            if name in (own, *carried.covers)
        ]
        every = zip(self.findings.present, self.named.ids, strict=True)
        forms = forms or [
            (each, judged, own) for (each, judged), own in every if name in each.spans
        ]
        carried, judgement, own = max(
            forms, key=lambda e: (e[1].verdict == "detected", shares.without_prior @ e[0].classes)
        )
        others = (each for each, _, _ in forms if each.listed == name)
        pieces = [e.change for e in others if (e.classes >= carried.classes).all()]
        pieces, sure = pieces or [carried.change], judgement.verdict == "detected"
        if own != name:
            reason = f"It is a part of {own}, which the cells show."
            judgement = replace(judgement, reason=reason if sure else judgement.reason)
            listed, change = self.findings.listed[name], carried.change
            pieces = [change.at(max(change.start, listed.start), min(change.stop, listed.stop))]
        # Its cells are all that have it, as a probe would count them.
        carriers = [(e.change, e.with_spanning(trees.best.genomes)) for e, _, _ in forms]
        group = np.any([trees.having(*each) for each in carriers], axis=0)
        mean, number = trees.mean(group, shares), (shares.without_prior * carried.classes).argmax()
        with_it = (each for each in self.clones if name in each.clone.steps)
        mean = with_unseen_parents(mean, with_it, self.named)
        alleles, (low, high) = self._allele_evidence(carried), mean.interval
        fit = replace(
            self._fit(aberration, judgement, mean.probability, pieces if sure else []),
            ploidy=self.named.ploidy[number],
            fraction=mean.fraction,
            fraction_interval=(max(min(low, mean.fraction - judgement.lacking), 0), high),
            fraction_without_prior=float(shares.without_prior @ group[: len(trees.best)]),
            allele_evidence=alleles,
            allele_support=None
            if alleles is None
            else SUPPORT[int(alleles > MARGIN) - int(alleles < -MARGIN)],
        )
        return replace(fit, **self._copies(carried.change, int(number))) if sure else fit

    def suspected(
        self, aberration: Aberration, change: Change, judgement: Judgement
    ) -> AberrationFit:
        trees = self.findings.trees
        mean = trees.mean(trees.having(change), self.named.shares)
        fit = self._fit(aberration, judgement, mean.probability, [])
        return replace(fit, fraction_interval=mean.interval)

    def absent(self, aberration: Aberration, eligible: np.ndarray) -> AberrationFit:
        """Its cells are those of its clones, or those that hint at it."""
        judgement = self.findings.absent[aberration.id]
        ruled_out = judgement.verdict == "not_detected"
        doubt = judgement.doubt * eligible
        parts = [
            each.probability * doubt if each.clone.id in self.named.clone_ids else each.probability
            for each in self.clones
            if aberration.id in each.clone.steps
        ]
        probability = np.maximum(
            np.minimum(np.sum(parts, axis=0), doubt), judgement.suspects * eligible
        )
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
        bins, region = self.findings.data.bins, aberration.region
        written = bins.of(region)
        run = slice(pieces[0].start, pieces[-1].stop) if pieces else written
        span = slice(min(run.start, written.start), max(run.stop, written.stop))
        if region.chromosome == "chrY":
            genes = np.flatnonzero(np.isin(self.findings.sample.genes.symbol, list(Y_PER_MILLION)))
            changed = np.ones(len(genes), dtype=bool)
        else:
            gene_set = bins.normal.genes
            genes = gene_set.positions[gene_set.genes_of(span)]
            parts = [gene_set.genes_of(each) for each in [each.run for each in pieces] or [run]]
            changed = np.isin(genes, gene_set.positions[np.r_[*parts]])
        if run != written:
            shown = bins.region(run)
            first = bins.chromosomes[region.chromosome].start
            region = Region(
                region.chromosome,
                region.start if first < run.start == written.start else shown.start,
                region.end if run.stop == written.stop else shown.end,
            )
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
            presence=judgement.presence,
            test=self._test(judgement, run),
        )

    def _copies(self, change: Change, number: int) -> dict:
        """A class's in the change's run, outside any shorter change that it has there too."""
        genomes, bins = self.findings.best.clones.genomes, np.arange(change.start, change.stop)
        inner = [
            e.change
            for e, _ in self.findings.present
            if e.classes[number] and len(e.change) < len(change)
        ]
        own = [n for n in bins.tolist() if not any(e.start <= n < e.stop for e in inner)] or bins
        middle = own[len(own) // 2]
        minor = int(self._minor_copies[number, middle])
        step = float(genomes.dosage[number, middle]) - 1
        return {"step": step, "minor_copies": None if minor < 0 else minor}

    @cached_property
    def _minor_copies(self) -> np.ndarray:
        return minor_copies(self.findings, self.named)

    def _allele_evidence(self, carried: Carried) -> float | None:
        """What the alleles add for it, if they could."""
        change, best = carried.change, self.findings.best
        if not self.findings.data.shows_haplotypes[change.run].any():
            return None
        undone = replace(-change, skew=-NO_MINOR) if change.step > 0 else -change
        now, then = best.clones.genomes, best.clones.genomes.changed(carried.classes, [undone])
        return float((best.score.by_bin(now) - best.score.by_bin(then))[change.run].sum())

    def _test(self, judgement: Judgement, run: slice) -> RegionTest | None:
        """The controls are parts of unchanged chromosomes, with as many counts as the region."""
        if judgement.support is None:
            return None
        clones = self.findings.best.clones
        bins, fitted = clones.bins, clones.bins.normal.fitted
        own = clones.data.y.segment
        own = own if run.start == bins.y else segment_of(bins, run, clones.whole.reference)
        unchanged = bins.autosomal & (clones.genomes.dosage == 1).all(axis=0)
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
