"""Search a sample, and give every listed and found change its verdict."""

from dataclasses import dataclass, replace

import numpy as np

from partcnv_cli.data.blocks import meanwhile
from partcnv_cli.data.hypothesis import AberrantClone, Hypothesis
from partcnv_cli.data.progress import Progress, silent
from partcnv_cli.data.region import AUTOSOMES
from partcnv_cli.data.sample import Sample
from partcnv_cli.data.side_information import SideInformation
from partcnv_cli.model.alleles.people import People, find_people, known_kinds
from partcnv_cli.model.likelihood.allele_bins import allele_counts
from partcnv_cli.model.likelihood.bins import Bins
from partcnv_cli.model.likelihood.cell_terms import Cells
from partcnv_cli.model.likelihood.y import y_counts
from partcnv_cli.model.lineages import lineage_probabilities
from partcnv_cli.model.normal.model import NormalModel, fit_normal_model
from partcnv_cli.model.search.changes import Change, listed_changes
from partcnv_cli.model.search.presence import RULED_OUT_UP_TO
from partcnv_cli.model.search.tree_search import Search
from partcnv_cli.model.sex import SexCheck
from partcnv_cli.model.verdicts.carried import Carried, carried_changes
from partcnv_cli.model.verdicts.support import (
    Hint,
    flat_presence,
    hints,
    judge_carried,
    judge_hinted,
    judge_missing,
)
from partcnv_cli.model.verdicts.verdict import Judgement

# A change of fewer genes could be one gene switched off, as in many cell types. Y is exempt.
MIN_TESTED_GENES = 5
# SC2P takes the lowest counts for background, so those that remain show about this share of a
# change's log ratio. Measured on changes planted in Smart-seq2 cells.
SC2P_RESPONSE = 0.7
# The prior mean and SD of what being declared normal adds to a cell's log odds of being in a clone.
DECLARED_ODDS, DECLARED_SD = -8.0, 2.0
# The SD of what a lineage or a person adds to those. Rare T cells form no cluster of their own.
LINEAGE_SD = 4.0
NO_ALLELES = (
    "Only alleles show a loss of heterozygosity, and there are none for its region. "
    "So a cell that is called normal may have it."
)


@dataclass(frozen=True)
class Findings:
    sample: Sample
    search: Search
    listed: dict[str, Change]  # every aberration
    present: list[tuple[Carried, Judgement]]  # the tree's changes
    absent: dict[str, Judgement]  # the listed changes that it lacks
    absent_clones: dict[str, Judgement | None]  # of what it lacks of each listed clone, together
    hints: list[Hint]
    flat_presence: float
    people: People | None  # with alleles

    @property
    def evidence(self) -> float:
        return sum(each.support.evidence for _, each in self.present if each.support)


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
    known = None
    if side.alleles is not None and side.haplotypes:
        known = known_kinds(side.alleles.sites, side.haplotypes)

    def by_genotype() -> People | None:
        if side.alleles is None:
            return None
        return find_people(side.alleles, len(sample), known, donor=hypothesis.has_donor)

    samples = [replace(sample, sc2p=None), sample] if sample.sc2p_optional else [sample]
    results = []
    with meanwhile(by_genotype, threads) as genotyped:
        normals = [
            fit_normal_model(each, hypothesis, side, seed, threads, progress) for each in samples
        ]
        people = genotyped()
    progress("Searching for clones")
    for each, normal in zip(samples, normals, strict=True):
        if normal:
            bins = _bins(each, hypothesis, side, normal, sex, people, known, threads)
            results.append(_search(each, hypothesis, bins, sex, people, threads))
    return max(results, key=lambda findings: findings.evidence, default=None)


def _search(
    sample: Sample,
    hypothesis: Hypothesis,
    bins: Bins,
    sex: SexCheck,
    people: People | None,
    threads: int,
) -> Findings:
    listed, reasons = listed_changes(bins, hypothesis), dict(sex.withheld)
    for each in hypothesis.aberrations:
        if each.change == "loh" and not bins.with_alleles[bins.of(each.region)].any():
            reasons[each.id] = NO_ALLELES
    for name, change in listed.items():
        genes = bins.gene_count(change.run) if len(change) else 0
        if genes < (1 if change.start == bins.y else MIN_TESTED_GENES):
            reasons.setdefault(name, f"Too few of its genes are expressed to test it: {genes}.")
    testable = {name: change for name, change in listed.items() if name not in reasons}
    search = Search(bins, hypothesis, testable, sex.y_tells, threads)
    search.run()

    genotypes = search.clones.genotypes
    tree = search.prior.tree(genotypes.dosage)
    carried = carried_changes(bins, genotypes, tree, hypothesis, listed)
    shown = {name for each in carried for name in each.names}
    absent = {
        each.id: Judgement(reasons[each.id])
        if each.id in reasons
        else judge_missing(search, [each.id], search.split_by(each.id), each.metaphase_fraction)
        for each in hypothesis.aberrations
        if each.id not in shown
    }
    present = [(each, judge_carried(search, each)) for each in carried]
    clones = {each.id: _judge_clone(each, search, absent) for each in hypothesis.clones}
    return Findings(
        sample,
        search,
        listed,
        present,
        absent,
        clones,
        hints(search),
        flat_presence(search),
        people,
    )


def _judge_clone(
    clone: AberrantClone, search: Search, absent: dict[str, Judgement]
) -> Judgement | None:
    """None if the tree lacks none of its changes, and no further class with them is hinted at."""
    own = {name: absent[name] for name in clone.steps if name in absent}
    if not own:
        return judge_hinted(search.split_for(clone))
    names = [name for name in search.changes_in(clone) if name in own]
    if len(names) < 2:
        return own[names[0]] if names else next(iter(own.values()), None)
    if clone.composite and (open_ := [e for e in own.values() if e.verdict == "inconclusive"]):
        return max(open_, key=lambda each: each.largest)
    whole = judge_missing(search, names, search.split_for(clone), clone.fraction)
    # Cells with a part of its changes would take its name, so a hint of a part keeps it open.
    for each in [whole, *sorted(own.values(), key=lambda each: -each.presence)]:
        if each.support and each.support.presence > RULED_OUT_UP_TO:
            return each
    # Its other changes say nothing of cells that would have to show this one.
    return next((each for each in [whole, *own.values()] if each.verdict == "not_detected"), whole)


def _bins(
    sample: Sample,
    hypothesis: Hypothesis,
    side: SideInformation,
    normal: NormalModel,
    sex: SexCheck,
    people: People | None,
    known: np.ndarray | None,
    threads: int,
) -> Bins:
    lineages = lineage_probabilities(sample)
    features = np.vstack([normal.features, LINEAGE_SD * lineages[lineages.max(axis=1) > 0.5]])
    log_eligible = np.zeros(len(sample), dtype=np.float32)
    if side.normal is not None:
        features = np.vstack([features, DECLARED_SD * side.normal], dtype=np.float32)
        log_eligible += DECLARED_ODDS * side.normal
    if people and len(people.likelihood) > 1:
        features = np.vstack([features, LINEAGE_SD * people.probability], dtype=np.float32)
    if people and people.patient is not None and hypothesis.has_donor:
        log_eligible += np.log(np.maximum(people.probability[people.patient], 1e-6))
    elif sex.donor is not None:
        log_eligible += np.log(np.maximum(1 - sex.donor, 1e-6))
    cells = Cells(
        normal.design, normal.projection, features, log_eligible, lineages, normal.cluster, threads
    )
    bins = Bins(
        normal=normal,
        y_counts=y_counts(sample, normal, sex, cells),
        constitutional=hypothesis.constitutional,
        response=1.0 if sample.sc2p is None else SC2P_RESPONSE,
        cells=cells,
        listed_ploidy=max((clone.ploidy for clone in hypothesis.clones), default=2),
    )
    if side.alleles is None or people is None:
        return bins
    autosomes = np.flatnonzero(np.isin(bins.chromosome, AUTOSOMES)).tolist()
    regions = [bins.region(slice(number, number + 1)) for number in autosomes]
    return replace(
        bins, alleles=allele_counts(side.alleles, people, known, regions, reads=sample.reads)
    )
