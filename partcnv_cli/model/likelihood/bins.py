"""The genome as a row of bins, and what a dosage in each of them means."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from partcnv_cli.data.dosage import PARTS, expression_ratio
from partcnv_cli.data.region import AUTOSOMES, Region
from partcnv_cli.genome.bands import centromere, chromosome_length, whole_chromosome
from partcnv_cli.genome.traits import gc_percent
from partcnv_cli.model.likelihood.allele_counts import AlleleCounts
from partcnv_cli.model.likelihood.cell_terms import Cells
from partcnv_cli.model.likelihood.y import YCounts
from partcnv_cli.model.normal.model import NormalModel

# A near-haploid clone, of up to 34 chromosomes, has one copy of more than this share of its genes.
NEAR_HAPLOID_SHARE = 0.55
# An arm's alleles say nothing with fewer SNPs.
MIN_SNPS = 10
# Begins the names of the arms and chromosomes whose bins count haplotypes.
LOH = "loh_"


@dataclass(frozen=True)
class Bins:
    """The places at which a genome has a *dosage*, which is 1 in a normal cell.

    First come the normal model's bins and then Y, each with its copies over the normal ones. With
    alleles, the autosomes' bins follow again, with 1 for two haplotypes and 0 for one. So a loss of
    heterozygosity is a change like any other, and `states` gives each bin's major and minor copies.
    """

    normal: NormalModel
    y_counts: YCounts
    constitutional: Sequence[Region]
    # The share of a change's usual log ratio that the counts show.
    response: float
    cells: Cells
    alleles: AlleleCounts | None = None
    listed_ploidy: int = 2  # the highest
    # What `region_effect` has worked out, by the ends of the run.
    effects: dict = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.arm)

    @property
    def y(self) -> int:
        return len(self.normal.expected)

    @cached_property
    def arm(self) -> np.ndarray:
        genes = self.normal.genes
        arms = genes.arms[genes.edges[:-1]]
        again = [] if self.alleles is None else arms[: len(self.alleles.bin_firsts) - 1]
        return np.concatenate([arms, ["chrYq"], [f"{LOH}{each}" for each in again]])

    @cached_property
    def chromosome(self) -> np.ndarray:
        return np.strings.rstrip(self.arm, "pq")

    @property
    def loh(self) -> slice:
        """The bins that count haplotypes."""
        return slice(self.y + 1, len(self))

    @cached_property
    def with_alleles(self) -> np.ndarray:
        """(bins,) bool: in an autosome's arm of which enough SNPs are covered to tell anything."""
        covered = np.zeros(len(self), dtype=bool)
        for arm in (self.placed(each) for each in self.arms if each.start > self.y):
            assert self.alleles
            own = self.alleles.of(arm)
            covered[arm] = own.stop - own.start >= MIN_SNPS
        return covered & self.autosomal

    def placed(self, bins: slice) -> slice:
        """The same stretch of the genome in the normal model's bins."""
        shift = self.loh.start * (bins.start > self.y)
        return slice(bins.start - shift, bins.stop - shift)

    def as_loh(self, bins: slice) -> slice:
        """The same stretch in the bins that count haplotypes; empty if they lack it."""
        start, stop = (min(end + self.loh.start, len(self)) for end in (bins.start, bins.stop))
        return slice(start, stop)

    @cached_property
    def expressed_chromosomes(self) -> list[slice]:
        """Those of the normal model's bins."""
        return [run for run in self.chromosomes.values() if run.start < self.y]

    @cached_property
    def expressed_arms(self) -> list[slice]:
        return [run for run in self.arms if run.start < self.y]

    @cached_property
    def chromosomes(self) -> dict[str, slice]:
        return {str(self.chromosome[run.start]): run for run in runs_of(self.chromosome)}

    @cached_property
    def arms(self) -> list[slice]:
        return runs_of(self.arm)

    @cached_property
    def autosomal(self) -> np.ndarray:
        """(bins,) bool: two copies in the patient's normal cells."""
        return np.isin(self.chromosome, AUTOSOMES) & ~self.covered(self.constitutional)

    @cached_property
    def genome_share(self) -> np.ndarray:
        """(bins,) of the genes, without Y."""
        edges = self.normal.genes.edges
        return np.diff(edges) / edges[-1]

    @cached_property
    def chromosome_gc(self) -> np.ndarray:
        """(bins,) the standard score of each one's chromosome for GC content, without Y."""
        genes = self.normal.genes
        number = np.unique(self.chromosome[: self.y], return_inverse=True)[1]
        sums = genes.add_up(gc_percent(genes.dosage_genes))
        gc = (np.bincount(number, sums) / np.bincount(number, np.diff(genes.edges)))[number]
        return (gc - gc.mean()) / (gc.std() + 1e-9)

    def covered(self, regions: Sequence[Region]) -> np.ndarray:
        mask = np.zeros(len(self), dtype=bool)
        for region in regions:
            mask[self.of(region)] = True
        return mask

    def of(self, region: Region) -> slice:
        """The bins whose first gene lies in the region."""
        whole = self.chromosomes.get(region.chromosome, slice(0, 0))
        if region.chromosome == "chrY":
            return whole
        genes = self.normal.genes
        starts = genes.genes.start[genes.edges[whole]]
        first, last = whole.start + np.searchsorted(starts, [region.start, region.end])
        return slice(int(first), int(last))

    def region(self, bins: slice) -> Region:
        """Each end is a telomere, the centromere, or midway between two genes."""
        bins = self.placed(bins)
        name = str(self.chromosome[bins.start])
        if name == "chrY":
            return whole_chromosome(name)
        whole, genes = self.chromosomes[name], self.normal.genes

        def place(edge: int) -> int:
            if edge in (whole.start, whole.stop):
                return 0 if edge == whole.start else chromosome_length(name)
            if self.arm[edge - 1] != self.arm[edge]:
                return centromere(name)
            gene = genes.edges[edge]
            return int(genes.genes.start[gene - 1 : gene + 1].mean()) + 1

        return Region(name, place(bins.start), place(bins.stop))

    def parts(self, bins: slice, count: int) -> list[slice]:
        """About so many runs of equal length, and at least one."""
        count = int(np.clip(count, 1, bins.stop - bins.start))
        edges = np.linspace(bins.start, bins.stop, count + 1).round().astype(int).tolist()
        return list(map(slice, edges, edges[1:]))

    def gene_count(self, bins: slice) -> int:
        if bins.start == self.y:
            return 1
        genes = self.normal.genes.genes_of(self.placed(bins))
        return genes.stop - genes.start

    def log_ratio(self, dosage: np.ndarray | float) -> np.ndarray:
        """The log of the expression, relative to a normal cell's, that goes with a dosage."""
        ratio = np.maximum(expression_ratio(np.asarray(dosage)), self.normal.ambient)
        return np.log(ratio) * self.response

    def baseline(self, dosage: np.ndarray) -> np.ndarray:
        """(classes, 1) the dosage that counts as no change.

        A near-haploid genome shows just what its doubled form does, so there it is one copy.
        """
        halved = (dosage[:, : self.y] == 0.5) @ self.genome_share
        return np.where(halved > NEAR_HAPLOID_SHARE, 0.5, 1)[:, None]

    def ploidy(self, dosage: np.ndarray) -> np.ndarray:
        """(classes,) the least at which each has whole copies, or a listed multiple of that."""
        parts = np.rint(dosage[:, self.autosomal] * PARTS).astype(int)
        least = PARTS // np.gcd.reduce(parts, axis=1, initial=PARTS)
        listed = (self.listed_ploidy % least == 0) & (dosage != 1).any(axis=1)
        return np.where(listed, self.listed_ploidy, least).clip(2)

    def states(self, dosage: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(classes, the autosomes' bins) each: major and minor copies, as even as they can be."""
        copies = np.rint(dosage[:, self.placed(self.loh)] * self.ploidy(dosage)[:, None])
        minor = copies // 2 * dosage[:, self.loh]
        return copies - minor, minor

    def minor_shares(self, dosage: np.ndarray, most: float = np.inf) -> np.ndarray:
        """(classes, the autosomes' bins), with at `most` so many minor copies. 0.5 is even."""
        major, minor = self.states(dosage)
        shares = np.minimum(minor, most) / np.maximum(major + minor, 1)
        return np.where((major > 0) & self.autosomal[: major.shape[1]], shares, 0.5)

    def y_log_likelihood(self, dosage: np.ndarray) -> np.ndarray:
        """(classes, cells) from Y, which needs no fit of its own for each tree."""
        return self.y_counts.log_likelihood(dosage[:, self.y])


def runs_of(*labels: np.ndarray) -> list[slice]:
    """The runs of bins that agree in all the labels, each (..., bins)."""
    count = labels[0].shape[-1]
    if count == 1:
        return [slice(0, 1)]
    cuts = np.zeros(count - 1, dtype=bool)
    for each in labels:
        cuts |= (each[..., 1:] != each[..., :-1]).reshape(-1, count - 1).any(axis=0)
    edges = [0, *(np.flatnonzero(cuts) + 1).tolist(), count]
    return list(map(slice, edges, edges[1:]))
