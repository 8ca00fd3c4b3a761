"""Fit the normal model once, and reduce every cell to observed and expected sums in bins."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from partcnv_cli.data.dosage import AMBIENT
from partcnv_cli.data.hypothesis import Hypothesis
from partcnv_cli.data.progress import Progress
from partcnv_cli.data.region import AUTOSOMES
from partcnv_cli.data.sample import Sample
from partcnv_cli.data.side_information import SideInformation
from partcnv_cli.model.kmeans import squared_distances
from partcnv_cli.model.normal.ambient import ambient_bound
from partcnv_cli.model.normal.cell_noise import (
    CellNoise,
    counts_per_molecule,
    fit_noise,
    whitened_traits,
)
from partcnv_cli.model.normal.chosen_genes import ChosenGenes, choose_genes
from partcnv_cli.model.normal.covariates import gene_covariates, gene_traits
from partcnv_cli.model.normal.likeness import fit_likeness, gene_responses, standard_likeness
from partcnv_cli.model.normal.reduction import Reducer
from partcnv_cli.model.normal.region_effects import GeneDepartures, find_departures
from partcnv_cli.model.normal.regression import Regression, exposed_counts, fit_regression
from partcnv_cli.model.normal.state_terms import fit_design, share_features, state_centres
from partcnv_cli.model.state import fit_state, subsample, with_each_library

# With less than this, nothing says what a normal cell looks like.
MIN_CELLS, MIN_AUTOSOMAL_GENES = 20, 200
# Iterations start from the same draw for every seed, which only chooses the fitted cells.
START_SEED = 0


@dataclass(frozen=True)
class NormalModel:
    """Listed regions add their faint genes and end bins. Earlier samples weigh genes."""

    genes: ChosenGenes
    regression: Regression
    departures: GeneDepartures
    fitted: np.ndarray  # rising numbers of the cells that those were fitted to
    # Float32 (bins, cells): see `weighted_terms`. The expected sums follow whatever the state
    # predicts, dosage included, until a region's effect is taken out.
    observed: np.ndarray
    expected: np.ndarray
    poisson_share: np.ndarray  # (bins,) of the variance
    noise: CellNoise
    components: np.ndarray  # (fitted cells, components)
    depth: np.ndarray  # (cells,) relative to a typical cell's
    design: np.ndarray  # (terms, cells)
    features: np.ndarray  # (features, cells) for the clones' log odds
    cluster: np.ndarray  # (cells,)
    ambient_bound: float  # on the share of a cell's counts that comes from other cells

    @property
    def ambient(self) -> float:
        """The estimate of that share. Cell types make some of each other's markers."""
        return max(self.ambient_bound / 2, AMBIENT)

    @cached_property
    def weight(self) -> np.ndarray:
        """(cells,) adding up to 1."""
        return self.depth / self.depth.sum()

    @cached_property
    def projection(self) -> np.ndarray:
        """(cells, terms): values (..., cells) times this are their regression on the design."""
        return (self.design * self.weight).T @ self._inverse_gram.astype(np.float32)

    @cached_property
    def _inverse_gram(self) -> np.ndarray:
        gram = (self.design * self.weight) @ self.design.T
        return np.linalg.inv(gram + 1e-6 * np.eye(len(gram)))

    @cached_property
    def totals(self) -> np.ndarray:
        """(2, cells) observed and expected sums over all bins."""
        return np.array([self.observed.sum(axis=0), self.expected.sum(axis=0)])

    @cached_property
    def bin_totals(self) -> np.ndarray:
        """(bins,) expected sums over all cells."""
        return self.expected.sum(axis=1) + 1e-3

    @cached_property
    def bin_precision(self) -> np.ndarray:
        """(bins, terms) of their genes' mean departure."""
        return self.genes.add_up(self.departures.precision)

    @cached_property
    def bin_departures(self) -> np.ndarray:
        """(bins, terms)"""
        departures = self.departures
        return self.genes.add_up(departures.precision * departures.value) / self.bin_precision

    @cached_property
    def bin_residuals(self) -> np.ndarray:
        """(bins, terms): what the ridge left of each bin's slopes, times `bin_totals`."""
        scores = self.observed @ self.design.T - self.expected @ self.design.T
        return scores @ self._inverse_gram


def fit_normal_model(
    sample: Sample,
    hypothesis: Hypothesis,
    side: SideInformation,
    seed: int,
    threads: int,
    progress: Progress,
) -> NormalModel | None:
    """None if the sample has too few cells or genes."""
    if len(sample) < MIN_CELLS:
        return None
    library = np.zeros(len(sample), dtype=int) if side.library is None else side.library
    fitted = with_each_library(subsample(sample, seed), library)
    regions = [*(each.region for each in hypothesis.aberrations), *hypothesis.constitutional]
    genes = choose_genes(sample, fitted, regions)
    dosage_genes = genes.dosage_genes
    if np.isin(dosage_genes.chromosome, AUTOSOMES).sum() < MIN_AUTOSOMAL_GENES:
        return None
    values = sample.by_gene(genes.genes.column, fitted, threads)
    state = fit_state(values, genes.genes, START_SEED, threads, genes.markers)
    depth = state.depth(values)
    components = state.components(values, depth)
    design_map = fit_design(components, depth, library[fitted], int(library.max()) + 1)
    design = design_map.design(components, depth, library[fitted])
    counts = exposed_counts(sample, genes.genes.column, values, depth, fitted)
    regression = fit_regression(counts, design, genes, threads)
    regression = replace(regression, response=gene_responses(hypothesis.aberrations, dosage_genes))
    likeness = fit_likeness(hypothesis, genes.genes, values.sum(axis=1))

    traits = gene_traits(dosage_genes, sample.assayed)
    covariates = gene_covariates(dosage_genes, traits, side.profiles)
    traits = np.column_stack([traits, regression.coefficients[:, 0]])
    weight = regression.mean_weight * regression.response
    bin_weight = genes.add_up(weight)
    bin_traits = genes.add_up(weight[:, None] * traits) / bin_weight[:, None]
    bin_traits = whitened_traits(bin_traits, bin_weight, genes.bin_arm)
    departures = find_departures(regression, covariates, genes)
    centres = state_centres(components, START_SEED)
    ambient = ambient_bound(values, squared_distances(components, centres).argmin(axis=1))

    repeats = 1.0 if sample.sc2p else counts_per_molecule(values[: genes.edges[-1]])
    reducer = Reducer(sample, library, genes, state, design_map, regression, likeness, bin_traits)
    reduced = reducer.reduce(fitted, values, threads, progress)
    del values, counts
    noise = fit_noise(reduced.noise_statistics, bin_traits)
    for row, own in zip(reduced.expected, noise.traits, strict=True):
        row *= np.exp(own @ noise.tilt)
    features, cluster = share_features(
        reduced.components.T, centres, library, standard_likeness(reduced.likeness, reduced.depth)
    )
    return NormalModel(
        genes=genes,
        regression=regression,
        departures=departures,
        fitted=fitted,
        observed=reduced.observed,
        expected=reduced.expected,
        poisson_share=genes.add_up(weight * (repeats * regression.poisson_share).clip(max=1))
        / bin_weight,
        noise=noise,
        components=components,
        depth=reduced.depth,
        design=reduced.design,
        features=features,
        cluster=cluster,
        ambient_bound=ambient,
    )


def too_little(sample: Sample) -> str:
    """Why a sample has no normal model."""
    if len(sample) < MIN_CELLS:
        return f"A test needs {MIN_CELLS} cells, and {len(sample)} passed QC."
    return "Too few genes are expressed to say what a normal cell looks like."
