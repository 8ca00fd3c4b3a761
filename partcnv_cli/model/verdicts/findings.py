"""Search a sample, and give every listed and found change its verdict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from partcnv_cli.data.blocks import meanwhile
from partcnv_cli.data.hypothesis import Hypothesis
from partcnv_cli.data.progress import Progress, silent
from partcnv_cli.data.sample import Sample
from partcnv_cli.data.side_information import SideInformation
from partcnv_cli.model.alleles.people import People, find_people, patient_of
from partcnv_cli.model.evidence.alleles import SILENT
from partcnv_cli.model.evidence.data import Data, data_of
from partcnv_cli.model.genomes.changes import Change, listed_changes
from partcnv_cli.model.normal.model import fit_normal_model
from partcnv_cli.model.search.carried import Carried, carried_changes
from partcnv_cli.model.search.prior import Prior
from partcnv_cli.model.search.rivals import Rival
from partcnv_cli.model.search.tree_search import Search
from partcnv_cli.model.search.visit import Visit
from partcnv_cli.model.sex import SexCheck
from partcnv_cli.model.verdicts import support
from partcnv_cli.model.verdicts.blends import without_doublets
from partcnv_cli.model.verdicts.trees import Trees
from partcnv_cli.model.verdicts.verdict import Judgement

# A change of fewer genes could be one gene switched off, as in many cell types. Y is exempt.
MIN_TESTED_GENES = 5
NO_ALLELES = (
    "Only alleles show a loss of heterozygosity, and there are none for its region. "
    "So a cell that is called normal may have it."
)


@dataclass(frozen=True)
class Findings:
    """A finished search. Each verdict is worked out when it is first asked for."""

    sample: Sample
    search: Search
    listed: dict[str, Change]  # every aberration
    untestable: dict[str, str]  # some of those -> why
    people: People | None  # with alleles
    foreign_alleles: bool = False  # they did not fit the cells, and were left out

    @property
    def best(self) -> Visit:
        return self.search.best

    @property
    def data(self) -> Data:
        return self.search.data

    @property
    def hypothesis(self) -> Hypothesis:
        return self.search.prior.hypothesis

    @cached_property
    def absences(self) -> list[tuple[Carried, Rival]]:
        """The best tree's changes, each with the tree that lacks it."""
        best = self.best
        carried = carried_changes(
            best.clones.classes, best.scored.tree, self.hypothesis, self.listed
        )
        return [(each, support.without_change(best, each)) for each in carried]

    @cached_property
    def trees(self) -> Trees:
        further = [*(rival for _, rival in self.absences), *support.without_flat_classes(self.best)]
        further += without_doublets(self.best)
        return Trees(self.best.clones.classes, [*self.search.rivals, *further])

    @cached_property
    def present(self) -> list[tuple[Carried, Judgement]]:
        """The best tree's changes."""
        return [
            (each, support.judge_carried(self.best, self.trees, each, own))
            for each, own in self.absences
        ]

    @cached_property
    def suspected(self) -> list[tuple[Change, Judgement]]:
        """The unlisted changes that only rivals have, in genome order."""
        known = [*self.listed.values(), *(each.change for each, _ in self.absences)]
        return sorted(support.suspected(self.trees, known), key=lambda each: each[0].start)

    @cached_property
    def absent(self) -> dict[str, Judgement]:
        """The listed changes that the best tree lacks."""
        shown, best = (
            {name for each, _ in self.absences for name in (*each.names, *each.spans)},
            self.best,
        )
        return {
            each.id: Judgement(self.untestable[each.id])
            if each.id in self.untestable
            else support.judge_missing(
                best, self.trees, [each.id], best.listed.of_change(each.id), each.metaphase_fraction
            )
            for each in self.hypothesis.aberrations
            if each.id not in shown
        }

    @property
    def in_clone(self) -> np.ndarray:
        """(cells,) the probability of any change, in the best tree."""
        return ~self.best.clones.genomes.flat @ self.best.clones.classes.member


def find(
    sample: Sample,
    hypothesis: Hypothesis,
    side: SideInformation,
    sex: SexCheck,
    seed: int,
    threads: int,
    progress: Progress = silent,
) -> Findings | None:
    """None if the sample has too few cells or genes.

    In read counts, a change may move how often a gene is seen, or how high it is when seen. Depth
    scaling shows the first and SC2P the second, so the one with more evidence is kept.
    """

    def by_genotype() -> People | None:
        if side.alleles is None:
            return None
        return find_people(side.alleles, len(sample), side.haplotypes, donor=hypothesis.has_donor)

    samples = [replace(sample, sc2p=None), sample] if sample.sc2p_optional else [sample]
    with meanwhile(by_genotype, threads) as genotyped:
        normals = [fit_normal_model(e, hypothesis, side, seed, threads, progress) for e in samples]
        people = genotyped()
    progress("Searching for clones")

    def searched(people: People | None) -> Findings | None:
        results = [
            _search(
                e,
                hypothesis,
                data_of(e, hypothesis, side, normal, sex, people, threads),
                sex,
                people,
            )
            for e, normal in zip(samples, normals, strict=True)
            if normal
        ]
        return max(results, key=_evidence) if results[1:] else next(iter(results), None)

    return _with_alleles(searched, people, hypothesis, sex) if people else searched(None)


def _with_alleles(
    searched: Callable[[People | None], Findings | None],
    people: People,
    hypothesis: Hypothesis,
    sex: SexCheck,
) -> Findings | None:
    """The clones may show that the alleles are not these cells', or which person is the patient."""
    people = replace(people, patient=patient_of(people, hypothesis, sex.donor, None))
    if (findings := searched(people)) is None:
        return None
    if _are_foreign(findings):
        plain = searched(None)
        return plain and replace(plain, foreign_alleles=True)
    if people.patient is not None:
        return findings
    people = replace(people, patient=patient_of(people, hypothesis, sex.donor, findings.in_clone))
    if hypothesis.has_donor and people.patient is not None and len(people) > 1:
        return searched(people)
    return replace(findings, people=people)


def _are_foreign(findings: Findings) -> bool:
    """Whether that is likelier than their silence on each gained or lost chromosome in turn."""
    genomes, alleles = findings.best.clones.genomes, findings.data.alleles
    if alleles is None:
        return False
    evidence = findings.best.score.by_bin(genomes)
    changed: Sequence[slice] = [
        run for run in alleles.chromosomes if (genomes.dosage[:, run] != 1).any()
    ]
    return sum(np.logaddexp(evidence[run].sum(), SILENT) for run in changed) < 1.5 * SILENT


def _evidence(findings: Findings) -> float:
    """What all the clones together add to the cells' likelihood."""
    clones = findings.best.clones
    flat = clones.whole.run(clones.classes.taken(clones.genomes.flat)).finish()
    return clones.optimum.log_marginal - flat.log_marginal


def _search(
    sample: Sample, hypothesis: Hypothesis, data: Data, sex: SexCheck, people: People | None
) -> Findings:
    bins = data.bins
    listed, reasons = listed_changes(bins, hypothesis), dict(sex.withheld)
    for name, change in listed.items():
        genes = bins.gene_count(change.run) if len(change) else 0
        if not change.step and not data.shows_haplotypes[change.run].any():
            reasons[name] = NO_ALLELES
        elif genes < (1 if change.start == bins.y else MIN_TESTED_GENES):
            reasons.setdefault(name, f"Too few of its genes are expressed to test it: {genes}.")
    testable = {name: change for name, change in listed.items() if name not in reasons}
    search = Search(data, Prior(bins, hypothesis, testable)).run()
    return Findings(sample, search, listed, reasons, people)
