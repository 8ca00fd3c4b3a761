"""Whether a sample's cells are one person's, by its columns, its sex markers and its genotypes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from partcnv_cli.counts.libraries import count_people, people_column
from partcnv_cli.counts.prepare import Prepared
from partcnv_cli.data.alleles import Alleles, Haplotypes
from partcnv_cli.data.blocks import BLOCK_ENTRIES, slices
from partcnv_cli.data.hypothesis import Hypothesis
from partcnv_cli.errors import InputError
from partcnv_cli.model.alleles.people import MIN_DEPTH, STRAY_SHARE, find_people, known_kinds
from partcnv_cli.model.sex import check_sex

# With fewer SNPs to compare, a stranger often passes for the patient.
MIN_COMPARED_SNPS = 500
# So many cells of each matrix are genotyped, lest a small one be lost among the others.
GENOTYPED_CELLS = 500
# A person is in a matrix from this share of its cells.
MIN_PERSON_SHARE = 0.1
# Two matrices are compared at SNPs that so many cells of each cover, and need so many of those.
PAIRED_DEPTH, MIN_PAIRED_SNPS = 5, 200
# Of the SNPs at which two matrices seem to differ, each shows another allele alone at about a fifth
# between strangers. In one person that takes five cells that all miss a haplotype.
OPPOSITE_BY_CHANCE = 0.06
REMEDY = (
    "The matrices of one call are one person's: check for a swapped library. After a transplant, "
    "write the donor in the karyotype, after //."
)


def pooled_people(
    columns: Mapping[str, np.ndarray], hypothesis: Hypothesis, *, followed: bool
) -> list[str]:
    """Refuse what is known of one person for the cells of several. Otherwise, the warnings."""
    column = people_column(columns)
    people = count_people(columns[column]) if column else 1
    if people <= 1 + hypothesis.has_donor:
        return []
    several = f"column {column} names {people} people"
    choose = f"Choose one person's cells with `cells=`, as in {column}=VALUE."
    if hypothesis.has_donor or not (hypothesis.aberrations or hypothesis.sex or followed):
        return [f"The {several}, and each share is of all their cells together. {choose}"]
    raise InputError(
        f"the {several}, but a karyotype or an earlier result is one person's. {choose} After a "
        f"transplant, write the donor after //. To call them all, give `batch=` {column}."
    )


def refuse_other_columns(
    columns: Mapping[str, np.ndarray], parts: Sequence[slice], hypothesis: Hypothesis
) -> None:
    """`parts` are each matrix's cells, here and below."""
    if column := people_column(columns):
        named = [set(columns[column][part]) - {None} for part in parts]
        _refuse_strangers(_disjoint(named), hypothesis.has_donor, f"the column {column} shows")


def refuse_other_sexes(prepared: Prepared, parts: Sequence[slice], hypothesis: Hypothesis) -> None:
    """A matrix of both sexes, or of a man's cells that have lost Y, fits any other."""
    whole, sexes = prepared.sample, []
    for part, genes in zip(parts, prepared.assayed, strict=True):
        own = replace(whole, rows=whole.rows[part], totals=whole.totals[part], assayed=genes)
        sexes.append({check_sex(own, hypothesis).sex} - {None})
    alike = hypothesis.sex is not None and hypothesis.sex == hypothesis.donor_sex
    _refuse_strangers(
        _disjoint(sexes), hypothesis.has_donor and not alike, "XIST and the genes of Y show"
    )


def refuse_other_genotypes(
    alleles: Alleles, parts: Sequence[slice], hypothesis: Hypothesis
) -> list[str]:
    """Returns a warning for the matrices that have too few SNPs to tell."""
    apart, compared = _opposite_genotypes(alleles, parts)
    apart |= _disjoint(_people_in(alleles, parts))
    _refuse_strangers(apart, hypothesis.has_donor, "their genotypes show")
    counted = np.flatnonzero(compared.diagonal())
    fullest = compared.diagonal().argmax()
    few = [n for n in counted if n != fullest and compared[fullest, n] < MIN_PAIRED_SNPS]
    return [
        f"Matrices {fullest + 1} and {number + 1} cover only {compared[fullest, number]:,} of the "
        "same SNPs well, so the genotypes cannot confirm that both are one person's. Check that "
        "both were counted at the same SNPs, on GRCh38."
        for number in few
    ]


def _opposite_genotypes(alleles: Alleles, parts: Sequence[slice]) -> tuple[np.ndarray, np.ndarray]:
    """(matrices, matrices) whether two often have no allele in common; and the SNPs compared."""
    from scipy import special

    count, sites = len(parts), len(alleles.sites)
    matrix = np.repeat(np.arange(count), [part.stop - part.start for part in parts])
    cells, alt = np.zeros((2, count, sites))
    for block in slices(len(alleles.site), BLOCK_ENTRIES):
        place = matrix[alleles.cell[block]] * sites + alleles.site[block]
        np.add.at(cells.ravel(), place, 1.0)
        np.add.at(alt.ravel(), place, alleles.alt[block] / alleles.depth[block])
    share = np.where(cells >= PAIRED_DEPTH, alt / cells.clip(1), np.nan)
    single = np.minimum(share, 1 - share) <= STRAY_SHARE
    apart, compared = np.zeros((count, count), bool), np.diag(np.count_nonzero(cells, axis=1))
    for a, b in combinations(range(count), 2):
        gap = np.abs(share[a] - share[b])
        opposite = gap >= 1 - STRAY_SHARE
        unlike = opposite | (np.isfinite(gap) & (single[a] != single[b]))
        compared[a, b] = compared[b, a] = (unlike | (np.isfinite(gap) & ~single[a])).sum()
        # Two clones may each have lost another homologue of a chromosome or two.
        own, tried = (np.bincount(alleles.sites.chromosome, m, 23) for m in (opposite, unlike))
        kept = np.argsort(own)[:-2]
        chance = special.bdtrc(own[kept].sum() - 1, int(tried[kept].sum()), OPPOSITE_BY_CHANCE)
        apart[a, b] = apart[b, a] = chance < 1e-4
    return apart, compared


def _people_in(alleles: Alleles, parts: Sequence[slice]) -> list[set]:
    """By the cells' own genotypes, which tell a parent from a child, and pooled people apart."""
    covered = np.zeros(parts[-1].stop, dtype=bool)
    covered[alleles.cell] = True
    own = [part.start + np.flatnonzero(covered[part]) for part in parts]
    own = [cells[:: len(cells) // GENOTYPED_CELLS + 1] for cells in own]
    taken, place = np.concatenate(own), np.full(len(covered), -1, dtype=np.int32)
    place[taken] = np.arange(len(taken))
    kept = np.flatnonzero((place >= 0)[alleles.cell])
    entries = alleles.site[kept], place[alleles.cell[kept]], alleles.alt[kept], alleles.depth[kept]
    people = find_people(Alleles(alleles.sites, *entries), len(taken), None, donor=True)
    person = people.probability.argmax(axis=0)
    sizes = (np.bincount(person[place[cells]], minlength=1) for cells in own)
    return [set(np.flatnonzero(each > MIN_PERSON_SHARE * each.sum())) for each in sizes]


def too_few_shared(alleles: Alleles, earlier: Haplotypes) -> list[str]:
    """People are told apart at the patient's heterozygous SNPs that several cells cover."""
    covered = np.bincount(alleles.site, minlength=len(alleles.sites)) >= MIN_DEPTH
    heterozygous = known_kinds(alleles.sites.take(covered), earlier)[:, 2:4].sum(axis=1) > 0.9
    if (shared := heterozygous.sum()) >= MIN_COMPARED_SNPS:
        return []
    return [
        f"These cells cover only {shared:,} of the SNPs that were heterozygous in `earlier=`, so "
        "the genotypes cannot confirm that both samples are one person's. Check that both were "
        "counted at the same SNPs, on GRCh38."
    ]


def _disjoint(people: Sequence[set]) -> np.ndarray:
    """(matrices, matrices) whether two are known to have nobody in common."""
    return np.array([[bool(a and b) and a.isdisjoint(b) for b in people] for a in people])


def _refuse_strangers(apart: np.ndarray, donor: bool, evidence: str) -> None:
    """With a donor, two matrices may be `apart`, but not three."""
    for group in combinations(range(len(apart)), 2 + donor):
        if all(apart[pair] for pair in combinations(group, 2)):
            numbers = " and ".join(str(number + 1) for number in group)
            raise InputError(f"matrices {numbers} are of different people, as {evidence}. {REMEDY}")
