"""A sample with a karyotype's clones in it, and the truth about each cell."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from partcnv_cli.data.hypothesis import Hypothesis
from partcnv_cli.data.matrix import CountMatrix
from partcnv_cli.data.sample import CELLS_AT_ONCE, Genes
from partcnv_cli.errors import InputError
from partcnv_cli.simulation.carriers import assign_clones, expression_ratios, truth_table
from partcnv_cli.simulation.cell_types import CELL_TYPES, normal_expression, sex_factors
from partcnv_cli.simulation.counts import draw_counts, narrowed
from partcnv_cli.simulation.design import MAX_MOLECULES, Design

DEFAULT_DESIGN = Design()
# A 10x cell barcode has this many bases.
BARCODE_BASES = 16


@dataclass(frozen=True)
class Simulation:
    matrix: CountMatrix
    genes: Genes  # those with a position
    truth: pd.DataFrame  # barcode, clone, cell_type, then 0 or 1 for each aberration
    kept: float = 1.0  # the share of a background's counts that thinning left in unchanged genes


def simulate_sample(hypothesis: Hypothesis, design: Design = DEFAULT_DESIGN) -> Simulation:
    """Draw every count. An unknown sex is taken as female, and a donor's as the patient's."""
    if design.cells * design.depth > MAX_MOLECULES:
        raise InputError(f"that is over {MAX_MOLECULES:,} counts. Lower `cells=` or `depth=`.")
    rng = np.random.default_rng(design.seed)
    types = CELL_TYPES[: design.types]
    normal = normal_expression(rng, other_assay=design.other_assay)
    genes = normal.genes
    abundance = np.cumsum([each.abundance for each in types])
    places = (rng.permutation(design.cells) + 0.5) / design.cells
    type_of = np.searchsorted(abundance / abundance[-1], places)
    cell_types = np.array([each.name for each in types])[type_of]
    groups = assign_clones(hypothesis, design, cell_types, rng)
    ratios = expression_ratios(hypothesis, design, genes, rng)
    size_factors = rng.lognormal(0, design.depth_spread, design.cells)
    patient = hypothesis.sex or "female"
    donor = hypothesis.donor_sex or patient
    sexes = [patient] * (len(ratios) - 1) + [donor]
    mixed = donor != patient

    blocks, order = [], []
    for number, group in sorted(set(zip(type_of.tolist(), groups.tolist(), strict=True))):
        cells = np.flatnonzero((type_of == number) & (groups == group))
        means = normal.shares[number] * design.depth * types[number].depth
        means[genes.column] *= ratios[group] * sex_factors(genes, sexes[group], mixed=mixed)
        blocks.append(draw_counts(means, size_factors[cells], design.dispersion, rng))
        order.append(cells)
    counts = sparse.vstack(blocks, format="csr")
    del blocks
    counts = counts[np.argsort(np.concatenate(order))]
    barcodes = _barcodes(design.cells, rng)
    return Simulation(
        matrix=CountMatrix(narrowed(counts), barcodes, normal.gene_ids, normal.symbols),
        genes=genes,
        truth=truth_table(hypothesis, barcodes, groups, cell_types),
    )


def plant_in_background(
    background: CountMatrix,
    genes: Genes,
    cell_types: np.ndarray,
    hypothesis: Hypothesis,
    design: Design = DEFAULT_DESIGN,
) -> Simulation:
    """Drop molecules at random until each clone shows its dosage. `cell_types` is (barcodes,).

    That keeps the real cell types and overdispersion. Molecules cannot be added, so a gain is
    planted by thinning everything else, in every cell.
    """
    if hypothesis.donor_sex not in (None, hypothesis.sex):
        raise InputError(
            "thinning cannot make cells of a donor of the other sex. Leave out the part of the"
            " karyotype after //, or `background=`."
        )
    rng = np.random.default_rng(design.seed)
    groups = assign_clones(hypothesis, design, cell_types, rng)
    ratios = np.ones((len(hypothesis.clones) + 2, len(background.gene_ids)))
    ratios[:, genes.column] = expression_ratios(hypothesis, design, genes, rng)
    kept = 1 / ratios.max()
    counts = background.counts.copy()
    for first in range(0, len(groups), CELLS_AT_ONCE):
        bounds = counts.indptr[first : first + CELLS_AT_ONCE + 1]
        entries = slice(bounds[0], bounds[-1])
        group_of = np.repeat(groups[first : first + CELLS_AT_ONCE], np.diff(bounds))
        chances = np.minimum(kept * ratios[group_of, counts.indices[entries]], 1)
        counts.data[entries] = rng.binomial(counts.data[entries].astype(np.int64), chances)
    return Simulation(
        matrix=replace(background, counts=narrowed(counts)),
        genes=genes,
        truth=truth_table(hypothesis, background.barcodes, groups, cell_types),
        kept=float(kept),
    )


def _barcodes(cells: int, rng: np.random.Generator) -> np.ndarray:
    numbers = np.sort(rng.choice(4**BARCODE_BASES, cells, replace=False))
    digits = numbers[:, None] >> 2 * np.arange(BARCODE_BASES)[::-1] & 3
    return np.char.add(np.array(list("ACGT"))[digits].view(f"U{BARCODE_BASES}").ravel(), "-1")
