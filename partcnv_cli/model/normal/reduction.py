"""Reduce every cell of a sample to its state, and to observed and expected sums in bins."""

from dataclasses import dataclass

import numpy as np

from partcnv_cli.data.blocks import in_threads
from partcnv_cli.data.progress import Progress
from partcnv_cli.data.sample import CELLS_AT_ONCE, Sample
from partcnv_cli.model.normal.cell_noise import cell_statistics
from partcnv_cli.model.normal.chosen_genes import ChosenGenes
from partcnv_cli.model.normal.likeness import Likeness
from partcnv_cli.model.normal.regression import Regression, exposed_counts
from partcnv_cli.model.normal.state_terms import DesignMap
from partcnv_cli.model.state import StateMap


@dataclass(frozen=True)
class Reduced:
    """Float32, with a last axis of cells."""

    observed: np.ndarray  # (bins, cells): see `weighted_terms`
    expected: np.ndarray  # (bins, cells)
    depth: np.ndarray  # (cells,)
    components: np.ndarray  # (components, cells)
    design: np.ndarray  # (terms, cells)
    likeness: np.ndarray  # (earlier clones, cells)
    noise_statistics: np.ndarray  # see `cell_statistics`


@dataclass(frozen=True)
class Reducer:
    """What was learnt from the fitted cells."""

    sample: Sample
    library: np.ndarray  # (cells,)
    genes: ChosenGenes
    state: StateMap
    design_map: DesignMap
    regression: Regression
    likeness: Likeness
    bin_traits: np.ndarray  # (bins, traits)

    def reduce(
        self, fitted: np.ndarray, counts: np.ndarray, threads: int, progress: Progress
    ) -> Reduced:
        """`counts` are the fitted cells'."""
        cells = len(self.sample)
        shapes = self._block(counts[:, :1], fitted[:1])
        arrays = [np.empty((*each.shape[:-1], cells), dtype=np.float32) for each in shapes]
        order = np.concatenate([fitted, np.delete(np.arange(cells), fitted)])
        starts = [*range(0, len(fitted), CELLS_AT_ONCE), *range(len(fitted), cells, CELLS_AT_ONCE)]

        def fill(part: slice) -> int:
            own, columns = order[part], self.genes.genes.column
            known = part.start < len(fitted)
            block = counts[:, part] if known else self.sample.by_gene(columns, own)
            for array, values in zip(arrays, self._block(block, own), strict=True):
                array[..., own] = values
            return part.stop

        for done in in_threads(fill, map(slice, starts, [*starts[1:], cells]), threads):
            progress("Reading the cells' genomes", done, cells)
        return Reduced(*arrays)

    def _block(self, counts: np.ndarray, cells: np.ndarray) -> list[np.ndarray]:
        """The fields of `Reduced` for some cells."""
        depth = self.state.depth(counts)
        components = self.state.components(counts, depth)
        design = self.design_map.design(components, depth, self.library[cells])
        exposed = exposed_counts(self.sample, self.genes.genes.column, counts, depth, cells)
        observed, expected = self.regression.bin_sums(exposed, design, self.genes)
        noise = cell_statistics(observed, expected, self.bin_traits, self.genes.bin_arm)
        likeness = self.likeness.of(counts)
        return [observed, expected, depth, components.T, design.T, likeness, noise]
