"""The genes that the model uses, and the bins of neighbours that it adds them up in."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from partcnv_cli.data.blocks import slices
from partcnv_cli.data.genes import Genes
from partcnv_cli.data.region import Region
from partcnv_cli.data.sample import CELLS_AT_ONCE, Sample
from partcnv_cli.model.sex import XIST
from partcnv_cli.model.state import CACHED_GENES, arm_names

# The most widely seen genes are used: further ones add time and few counts. A small sample
# affords more, up to this many entries.
PROMINENT_GENES, MAX_GENES, ENTRIES = 5_000, 15_000, 6_000_000
# A gene must be seen in this share of the cells, and in this many.
MIN_SEEN_SHARE, MIN_SEEN_CELLS = 0.01, 3
# Faint genes that describe the state all the same, such as CD3D among blasts.
RARE_MARKERS = 300
# A bin has the fewest genes, within these bounds, that keep bins, and bins × cells, under a limit.
BIN_GENES, MAX_BINS, BIN_ENTRIES = (4, 30), 1_000, 6_000_000
# Genes this close may be a family that is regulated as one, such as S100A or the chemokines.
FAMILY_REACH = 400_000


@dataclass(frozen=True)
class ChosenGenes:
    """First the genes that tell their place's copy number, in genome order; then the others."""

    genes: Genes
    positions: np.ndarray  # (genes,) in `Sample.genes`
    markers: np.ndarray  # (genes,) bool: faint, but may name a small population
    # (dosage genes,) bool: among the most widely seen. Only their slopes are compared with those of
    # other genes, as a listed region alone has the fainter ones.
    prominent: np.ndarray
    usual: np.ndarray  # (dosage genes,) bool: would be used even if no region were listed
    arms: np.ndarray  # (dosage genes,) names such as "chr5q"
    edges: np.ndarray  # (bins + 1,) each bin's first gene. None crosses an arm's or a region's end
    blocks: tuple[slice, ...]  # of bins: runs within an arm that fit the processor's cache

    @property
    def dosage_genes(self) -> Genes:
        return self.genes.take(np.arange(self.edges[-1]))

    @cached_property
    def bin_arm(self) -> np.ndarray:
        """(bins,) the number of each one's arm."""
        return np.unique(self.arms[self.edges[:-1]], return_inverse=True)[1]

    @cached_property
    def arm_firsts(self) -> np.ndarray:
        """(arms,) each one's first gene."""
        return np.flatnonzero([True, *(self.arms[1:] != self.arms[:-1])])

    @cached_property
    def block_members(self) -> list[np.ndarray]:
        """For each block, float32 (bins, genes): 1 where the bin has the gene."""
        sizes = (np.diff(self.edges[bins.start : bins.stop + 1]) for bins in self.blocks)
        return [np.repeat(np.eye(len(own), dtype=np.float32), own, axis=1) for own in sizes]

    def by_gene(self, values: np.ndarray) -> np.ndarray:
        """From (arms, ...) to (dosage genes, ...)."""
        return np.repeat(values, np.diff([*self.arm_firsts, len(self.arms)]), axis=0)

    def genes_of(self, bins: slice) -> slice:
        return slice(int(self.edges[bins.start]), int(self.edges[bins.stop]))

    def add_up(self, values: np.ndarray) -> np.ndarray:
        """From (dosage genes, ...) to (bins, ...)."""
        return np.add.reduceat(values, self.edges[:-1])


def choose_genes(sample: Sample, fitted: np.ndarray, listed: Sequence[Region]) -> ChosenGenes:
    """The `listed` regions get all their genes, faint ones too, and bins that end with them."""
    genes, (seen, several) = sample.genes, _gene_totals(sample, fitted)
    inside = np.array([np.zeros(len(genes), dtype=bool), *map(genes.inside, listed)])
    common = seen >= max(MIN_SEEN_SHARE * len(fitted), MIN_SEEN_CELLS)
    common &= genes.chromosome != "chrY"
    ranked = np.sort([*seen[common], 0])[::-1]
    most = np.clip(ENTRIES // len(fitted), PROMINENT_GENES, MAX_GENES)
    used = np.flatnonzero(common & (inside.any(axis=0) | (seen >= ranked[:most][-1])))
    chosen = genes.take(used)
    tells = chosen.tracks_dosage & (chosen.symbol != XIST) & _leads_family(chosen, seen[used])
    markers = _rare_markers(seen, several, seen < ranked[:PROMINENT_GENES][-1])
    binned = used[tells]
    positions = np.concatenate([binned, np.setdiff1d(np.union1d(used, markers), binned)])

    arms = arm_names(genes.take(binned))
    cuts = (arms[1:] != arms[:-1]) | np.diff(inside[:, binned]).any(axis=0)
    size = np.clip(len(binned) / min(BIN_ENTRIES / len(sample), MAX_BINS), *BIN_GENES)
    edges = _divided([0, *(np.flatnonzero(cuts) + 1), len(binned)], size)
    arm_firsts = np.searchsorted(edges, np.flatnonzero(arms[1:] != arms[:-1]) + 1)
    blocks = _divided([0, *arm_firsts, len(edges) - 1], CACHED_GENES / size)
    return ChosenGenes(
        genes=genes.take(positions),
        positions=positions,
        markers=np.isin(positions, markers),
        prominent=seen[binned] >= ranked[:PROMINENT_GENES][-1],
        usual=seen[binned] >= ranked[:most][-1],
        arms=arms,
        edges=edges,
        blocks=tuple(slice(*pair) for pair in pairwise(blocks.tolist())),
    )


def _divided(cuts: Sequence[int], size: float) -> np.ndarray:
    """The cuts, and more between them, so that the pieces are of about this size."""
    pieces = (np.linspace(a, b, max(round((b - a) / size), 1) + 1) for a, b in pairwise(cuts))
    return np.unique(np.concatenate(list(pieces)).round().astype(int))


def _gene_totals(sample: Sample, cells: np.ndarray) -> np.ndarray:
    """(2, genes) for `sample.genes`: the cells that have a count, and those that have several."""
    seen = np.zeros(2 * sample.counts.shape[1], dtype=int)
    for part in slices(len(cells), CELLS_AT_ONCE // 4):
        block = sample.by_cell(cells[part])
        seen += np.bincount(2 * block.indices + (block.data > 1), minlength=len(seen))
    once, several = seen.reshape(-1, 2)[sample.genes.column].T
    return np.array([once + several, several])


def _rare_markers(seen: np.ndarray, several: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Positions of the faint genes that come in several counts most often, as markers do."""
    faint = np.flatnonzero(candidates & (seen >= MIN_SEEN_CELLS))
    if len(faint) <= RARE_MARKERS:
        return faint
    powers = np.vander(seen[faint].astype(float), 3)
    usual = (powers @ np.linalg.lstsq(powers, several[faint])[0]).clip(0)
    excess = (several[faint] - usual) / np.sqrt(usual + 1)
    return faint[np.argsort(-excess, kind="stable")[:RARE_MARKERS]]


def _leads_family(genes: Genes, seen: np.ndarray) -> np.ndarray:
    """(genes,) bool. Of close neighbours whose symbols begin alike, only the most seen is true.

    Such tandem copies rise and fall together from one cell type to the next, as dosage would.
    """
    # The first letters of an ID say nothing of a family.
    stem = np.where(genes.symbol == genes.id, genes.symbol, genes.symbol.astype("U3"))
    order = np.lexsort((genes.start, stem, genes.chromosome))
    chromosome, stem = genes.chromosome[order], stem[order]
    apart = (chromosome[1:] != chromosome[:-1]) | (stem[1:] != stem[:-1])
    first = np.ones(len(genes), dtype=bool)
    first[1:] = apart | (np.diff(genes.start[order]) > FAMILY_REACH)
    leads = np.zeros(len(genes), dtype=bool)
    leads[order[np.lexsort((-seen[order], np.cumsum(first)))[first]]] = True
    return leads
