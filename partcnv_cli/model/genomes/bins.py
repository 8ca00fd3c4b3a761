"""The genome as a row of bins, and what the cells express in each."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from partcnv_cli.data.dosage import expression_ratio
from partcnv_cli.data.region import AUTOSOMES, Region
from partcnv_cli.genome.bands import centromere, chromosome_length, whole_chromosome
from partcnv_cli.genome.traits import gc_percent
from partcnv_cli.model.likelihood.cell_terms import Cells, taken
from partcnv_cli.model.normal.model import NormalModel


@dataclass(frozen=True)
class Bins:
    """The normal model's bins, and last Y, whose few genes are evidence of another kind."""

    normal: NormalModel
    constitutional: Sequence[Region]
    # The share of a change's usual log ratio that the counts show.
    response: float
    cells: Cells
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
        return np.append(genes.arms[genes.edges[:-1]], "chrYq")

    @cached_property
    def chromosome(self) -> np.ndarray:
        return np.strings.rstrip(self.arm, "pq")

    @cached_property
    def expressed_chromosomes(self) -> list[slice]:
        """Those of the normal model's bins."""
        return list(self.chromosomes.values())[:-1]

    @cached_property
    def expressed_arms(self) -> list[slice]:
        return self.arms[:-1]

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
        """Each end is a telomere, the centromere, or midway between two genes.

        Only a whole chromosome takes in a short arm that has no bins, such as 13p.
        """
        name = str(self.chromosome[bins.start])
        if name == "chrY":
            return whole_chromosome(name)
        whole, genes = self.chromosomes[name], self.normal.genes

        def place(edge: int) -> int:
            if edge == whole.start and self.arm[edge].endswith("q") and bins.stop < whole.stop:
                return centromere(name)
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
        genes = self.normal.genes.genes_of(bins)
        return genes.stop - genes.start

    def log_ratio(self, dosage: np.ndarray | float) -> np.ndarray:
        """The log of the expression, relative to a normal cell's, that goes with a dosage."""
        ratio = np.maximum(expression_ratio(np.asarray(dosage)), self.normal.ambient)
        return np.log(ratio) * self.response

    def of_cells(self, rows: np.ndarray) -> "Bins":
        """With some cells alone, by their rising numbers. What was fitted to the genes stays."""
        normal = self.normal
        noise = taken(normal.noise, rows, "excess", "tilt", "tilt_variance")
        own = "observed", "expected", "depth", "design", "features", "cluster"
        normal = replace(taken(normal, rows, *own), noise=noise)
        cells = taken(self.cells, rows, "features", "log_eligible", "lineages", "cluster")
        cells = replace(cells, design=normal.design, projection=normal.projection)
        return replace(self, normal=normal, cells=cells)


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
