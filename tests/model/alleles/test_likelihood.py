"""The alleles' messages against sums over each SNP's states, and people against their truth."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from partcnv_cli.data.alleles import Alleles, Sites
from partcnv_cli.model.alleles import counts as likelihood
from partcnv_cli.model.alleles import snps
from partcnv_cli.model.alleles.people import find_people
from partcnv_cli.model.evidence.evidence import unblinded

CELLS, SITES = 120, 1_500


def drawn(person, lost, seed=0):
    """Cells of each `person` (cells,), without the first haplotype where `lost` (cells, sites)."""
    rng = np.random.default_rng(seed)
    haplotypes = (rng.random((person.max() + 1, 2, SITES)) < rng.uniform(0.1, 0.9, SITES))[person]
    site, cell = np.nonzero(rng.random((SITES, CELLS)) < 0.2)
    depth, first = rng.integers(1, 3, len(site)), np.where(lost[cell, site], 0.03, 0.5)
    share = first * haplotypes[cell, 0, site] + (1 - first) * haplotypes[cell, 1, site]
    numbers = np.arange(SITES)
    sites = Sites(numbers // 100 + 1, numbers % 100 * 10**6, *np.full((2, SITES), "A"))
    return Alleles(sites, site, cell, rng.binomial(depth, share.clip(0.005, 0.995)), depth)


def test_two_molecules_of_a_cell_are_beta_binomial():
    chances = snps.pattern_chances(np.array([0.3]), 0.2)[0]
    a, b = chances[[1, 0]] * (1 / 0.2 - 1)
    assert_allclose(chances[[2, 4, 3]], stats.betabinom.pmf([[0], [1], [2]], 2, a, b))


@pytest.mark.parametrize("correlation", [0.05, 0.3, 0.6, 0.9])
def test_the_correlation_of_a_cells_reads_is_measured(correlation):
    """Beta-binomial reads, at sites of which a third are heterozygous."""
    rng, shape = np.random.default_rng(0), (SITES, 20)
    share = rng.choice([0.001, 0.5, 0.999], (SITES, 1))
    own = rng.beta(share * (1 / correlation - 1), (1 - share) * (1 / correlation - 1), shape)
    depth = rng.integers(1, 6, shape)
    pattern = snps.patterns_of(rng.binomial(depth, own).ravel(), depth.ravel())
    counts = likelihood.count_patterns(20 * np.arange(SITES + 1), pattern)
    assert snps.fit_repeats(counts) == pytest.approx(max(correlation, snps.REPEATS[0]), abs=0.03)


def test_a_cell_is_judged_by_the_other_cells_alone(monkeypatch):
    monkeypatch.setattr(snps, "MAX_SNP_WEIGHT", np.inf)
    carrier = np.arange(CELLS) < 50
    alleles = drawn(np.zeros(CELLS, int), np.outer(carrier, np.ones(SITES, bool)))
    pattern = snps.patterns_of(alleles.alt, alleles.depth)
    firsts, kinds = (
        np.searchsorted(alleles.site, np.arange(13)),
        np.float32([3, 3, 2, 2, 0.2]) / 10.2,
    )
    counts = likelihood.AlleleCounts(
        alleles.sites,
        None,
        np.tile(kinds, (12, 1)),
        np.arange(12),
        np.array([0, 12]),
        firsts,
        alleles.cell[: firsts[-1]],
        pattern[: firsts[-1]],
        CELLS,
        0.2,
    )
    blind = unblinded(np.float32([~carrier, carrier]))
    term, _ = counts.messages(slice(0, 12), np.array([0.5, 0]), blind)
    # Each of the three folds is left out once.
    found = term.blind.sum(axis=0) / 2

    ambient = likelihood.STRAY_MOLECULES * 0.5 * (~carrier).mean()
    chances = snps.pattern_chances(
        (1 - likelihood.STRAY_MOLECULES) * np.array([0.5, 0]) + ambient, 0.2
    )
    plain = np.zeros((2, CELLS))
    for entries in map(range, firsts, firsts[1:]):
        for own in entries:
            states = kinds[snps.KIND] * snps.WITHIN_KIND
            for other in set(entries) - {own}:
                states = states * chances[int(carrier[alleles.cell[other]]), pattern[other]]
            plain[:, alleles.cell[own]] += np.log(chances[:, pattern[own]] @ states / states.sum())
    assert_allclose(found, plain, atol=1e-3)


@pytest.mark.parametrize("share_lost", [0, 0.5, 0.85])
def test_a_second_person_is_found_and_a_clone_that_lost_haplotypes_is_none(share_lost):
    cells = np.arange(CELLS)
    lost = np.outer(cells >= 60, np.arange(SITES) < share_lost * SITES)
    alone = find_people(drawn(0 * cells, lost), CELLS, None, donor=False)
    assert len(alone.likelihood) == 1
    two = find_people(drawn((cells < 25).astype(int), lost), CELLS, None, donor=False)
    assert two.probability.argmax(axis=0).tolist() == (cells < 25).tolist()
