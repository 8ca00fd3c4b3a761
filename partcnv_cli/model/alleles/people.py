"""Tell people apart by their genotypes.

Another person is homozygous at a third or more of the patient's heterozygous sites, scattered among
sites where both are heterozygous. A clone that lost a haplotype is so throughout a stretch.
"""

from copy import copy
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from partcnv_cli.data.alleles import Alleles, Haplotypes, Sites
from partcnv_cli.data.hypothesis import Hypothesis
from partcnv_cli.errors import InputError
from partcnv_cli.model.alleles.snps import BIASES, KIND, WITHIN_KIND
from partcnv_cli.model.em import expit

# The cells are halved this many times, into groups of at least this size, to find up to 8 people.
HALVINGS, MIN_PERSON_CELLS = 3, 5
# At most this many cells are grouped. The others then join a person.
GROUPED_CELLS = 2_000
# A group shows one allele at a site if the other has at most this share, from this many cells.
STRAY_SHARE, MIN_DEPTH = 0.1, 4
# The share of heterozygous sites at which another group shows one allele, with both at a site a few
# further on: about 0.25 between strangers, 0.18 between siblings, and 0 within one person.
# It must pass this share, and this many standard errors.
SCATTERED, MIN_SCORE, FURTHER_SITES = 0.1, 4.0, 3
# A share this far from a half is a clear majority or minority.
CLEAR_MAJORITY = 0.2
OTHER_PERSON = (
    "the cells' genotypes are not those of the `earlier=` sample. Check for a swapped sample, or "
    "write a donor's cells in the karyotype after //."
)


@dataclass(frozen=True)
class People:
    likelihood: np.ndarray  # (people, cells), 1 for each cell's likeliest
    patient: int | None  # where an earlier sample's genotypes tell
    known: np.ndarray | None = None  # (sites, SITE_KINDS) the patient's, from that sample

    def __len__(self) -> int:
        return len(self.likelihood)

    @property
    def probability(self) -> np.ndarray:
        """(people, cells)"""
        weighted = self.likelihood * (self.likelihood.mean(axis=1, keepdims=True) + 1e-6)
        return weighted / weighted.sum(axis=0)


def site_keys(sites: Sites) -> np.ndarray:
    """(sites,) numbers that rise along the genome."""
    return sites.chromosome.astype(np.int64) << 32 | sites.position


def known_kinds(sites: Sites, earlier: Haplotypes) -> np.ndarray:
    """(sites, SITE_KINDS) as an earlier sample showed them; 0 for a site that it lacked."""
    _, rows, others = np.intersect1d(
        site_keys(sites), site_keys(earlier.sites), return_indices=True
    )
    same, swapped = (
        (sites.ref[rows] == one[others]) & (sites.alt[rows] == two[others])
        for one, two in [
            (earlier.sites.ref, earlier.sites.alt),
            (earlier.sites.alt, earlier.sites.ref),
        ]
    )
    kinds = np.zeros((len(sites), earlier.chances.shape[1]), dtype=np.float32)
    kinds[rows[same]] = earlier.chances[others[same]]
    kinds[rows[swapped]] = earlier.chances[others[swapped]][:, [1, 0, 3, 2, 4]]
    return kinds


def find_people(alleles: Alleles, cells: int, earlier: Haplotypes | None, *, donor: bool) -> People:
    """With no `donor`, some of the cells must fit the patient's `earlier` genotypes."""
    known = known_kinds(alleles.sites, earlier) if earlier else None
    firsts = np.searchsorted(alleles.site, np.arange(len(alleles.sites) + 1, dtype=np.int32))
    shares = np.divide(alleles.alt, alleles.depth, dtype=np.float32)
    alt = sparse.csr_array(
        (shares, alleles.cell, firsts.astype(np.int32)), shape=(len(firsts) - 1, cells)
    )
    depth = np.diff(firsts)
    rarer = np.minimum(total := alt.sum(axis=1), depth - total)
    telling = (depth >= 2 * MIN_DEPTH) & (rarer >= 0.05 * depth)
    if known is not None:
        telling |= known[:, 2:4].sum(axis=1) > 0.5
    counts = _Counts(alt[np.flatnonzero(telling)].T.tocsr())

    some = np.arange(cells)[:: cells // GROUPED_CELLS + 1]
    groups = [
        some[each] for each in _Counts(counts.alt[some]).halved(np.arange(len(some)), HALVINGS)
    ]
    for _ in range(3 * (len(groups) > 1)):
        person = counts.likelihood([counts.shares(each) for each in groups]).argmax(axis=0)
        groups = counts.people([np.flatnonzero(person == n) for n in np.unique(person)])
    genotypes, patient = [counts.shares(each) for each in groups], None
    if known is not None:
        own = known[telling]
        heterozygous = own[:, 2:4].sum(axis=1) > 0.9
        fitting = (n for n, each in enumerate(groups) if not counts.differs(heterozygous, each))
        if (patient := next(fitting, len(groups))) == len(groups):
            if not donor:
                raise InputError(OTHER_PERSON)
            # A few cells of the patient would make no group.
            shown = own @ np.array([0, 1, 0.5, 0.5, 0.5])
            genotypes.append(np.where(own.any(axis=1), shown, genotypes[0]))
    return People(counts.likelihood(genotypes), patient, known)


def patient_of(
    people: People, hypothesis: Hypothesis, donor: np.ndarray | None, in_clone: np.ndarray | None
) -> int | None:
    """By an earlier sample, the other sex, the clones or the metaphases, in that order.

    `donor` and `in_clone` are probabilities (cells,), by the sex markers and after a search.
    """
    probability, shares = people.probability, people.probability.mean(axis=1)
    if people.patient is not None:
        return people.patient
    if donor is not None:
        donors = probability @ donor / probability.sum(axis=1)
        return int(donors.argmin()) if donors.min() < 0.5 else None
    if in_clone is None:
        return None
    if (sure := in_clone >= 0.9).any():
        return int(probability[:, sure].sum(axis=1).argmax())
    if not hypothesis.has_donor:
        return int(shares.argmax())
    # A count of the metaphases tells only if both it and the cells have a clear majority.
    reported = hypothesis.donor_fraction
    if len(people) != 2 or reported is None:
        return None
    clear = min(abs(reported - 0.5), abs(shares[0] - 0.5)) >= CLEAR_MAJORITY
    return int(np.abs(1 - shares - reported).argmin()) if clear else None


class _Counts:
    def __init__(self, alt: sparse.csr_array) -> None:
        """`alt` (cells, sites) has ALT's share at each covered site, so a cell counts once."""
        self.alt, self.seen = alt, copy(alt)
        self.seen.data = np.ones_like(alt.data)

    def pooled(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chosen = np.bincount(cells, minlength=self.alt.shape[0]).astype(np.float32)
        return chosen @ self.alt, chosen @ self.seen

    def shares(self, cells: np.ndarray) -> np.ndarray:
        alt, depth = self.pooled(cells)
        return (alt + 0.5) / (depth + 1)

    def likelihood(self, genotypes: list[np.ndarray]) -> np.ndarray:
        """(people, cells), for each person's share of ALT at each site."""
        shares = np.clip(genotypes, 0.02, 0.98).T
        logs = (self.alt @ np.log(shares / (1 - shares)) + self.seen @ np.log(1 - shares)).T
        return np.exp(np.maximum(logs - logs.max(axis=0), -30))

    def halved(self, cells: np.ndarray, times: int) -> list[np.ndarray]:
        """Each person's cells, by halving along the direction in which the cells share most."""
        if not times or len(cells) < 2 * MIN_PERSON_CELLS:
            return [cells]
        residual, (_, depth), shares = self.alt[cells], self.pooled(cells), self.shares(cells)
        residual.data -= shares[residual.indices]
        # A few deep sites must not decide.
        residual.data /= np.sqrt(shares * (1 - shares) * np.sqrt(depth + 1))[residual.indices]
        own, direction = (
            residual.power(2).sum(axis=1),
            np.cos(np.arange(len(cells), dtype=np.float32) ** 2),
        )
        covered = np.diff(residual.indptr) + 10
        for _ in range(12):
            direction = (residual @ (direction @ residual) - own * direction) / covered
            direction /= np.linalg.norm(direction) + 1e-20
        order = np.argsort(direction, kind="stable")
        # The cut that leaves the least variance within the two parts.
        below = np.arange(1, len(cells))
        gains = np.cumsum(direction[order] - direction.mean())[:-1] ** 2 / (below * below[::-1])
        cut = MIN_PERSON_CELLS + int(
            gains[MIN_PERSON_CELLS - 1 : len(cells) - MIN_PERSON_CELLS].argmax()
        )
        first, second = (self.halved(each, times - 1) for each in np.split(cells[order], [cut]))
        return self.people(first + second)

    def people(self, groups: list[np.ndarray]) -> list[np.ndarray]:
        """The groups, with those of one person joined. The largest come first.

        A clone that lacks most haplotypes differs from nobody, so it joins last, and the nearest.
        """
        people: list[np.ndarray] = []
        for group in sorted(groups, key=lambda each: -self.heterozygous(each).sum()):
            same = [
                number
                for number, other in enumerate(people)
                if not self.differs(self.heterozygous(other), group)
                and not self.differs(self.heterozygous(group), other)
            ]
            if len(same) > 1:
                fits = self.likelihood([self.shares(people[number]) for number in same])
                same = [same[fits[:, group].sum(axis=1).argmax()]]
            if same:
                people[same[0]] = np.append(people[same[0]], group)
            else:
                people.append(group)
        return sorted(people, key=len, reverse=True)

    def heterozygous(self, cells: np.ndarray) -> np.ndarray:
        alt, depth = self.pooled(cells)
        return np.minimum(alt, depth - alt) >= np.maximum(0.25 * depth, 2)

    def differs(self, heterozygous: np.ndarray, cells: np.ndarray) -> bool:
        """Whether the cells are not those of a person with these heterozygous sites (sites,)."""
        # Only here, as a call without alleles would wait for it.
        from scipy import special

        alt, depth = self.pooled(cells)
        alt, depth = (
            each[heterozygous & (depth >= MIN_DEPTH)] for each in (alt, depth.astype(int))
        )
        if len(depth) <= 2 * FURTHER_SITES:
            return False
        depths, which = np.unique(depth, return_inverse=True)
        stray, biased = np.floor(STRAY_SHARE * depths)[:, None], expit(BIASES)
        tails = sum(special.bdtr(stray, depths[:, None], each) for each in (biased, 1 - biased))
        chance = (tails @ WITHIN_KIND[KIND == 2])[which]
        lost = special.bdtr(stray[:, 0], depths, STRAY_SHARE / 2)[which]
        single = ((np.minimum(alt, depth - alt) <= stray[which, 0]) - chance) / (lost - chance)
        scattered = single[:-FURTHER_SITES] * (1 - single[FURTHER_SITES:])
        error = scattered.std() / np.sqrt(len(scattered))
        return bool(scattered.mean() > max(SCATTERED, MIN_SCORE * error))
