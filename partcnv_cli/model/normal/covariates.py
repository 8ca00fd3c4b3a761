"""What predicts a gene's counts in normal cells: its traits, and the normal profiles."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from partcnv_cli.data.genes import Genes
from partcnv_cli.data.profiles import PSEUDO_CPM, Profiles
from partcnv_cli.genome.bands import chromosome_length
from partcnv_cli.genome.traits import gc_percent

# Distances within which genes are counted around a gene.
NEIGHBOURHOODS = (500_000, 3_000_000)
# The main contrasts between the profiles may act more strongly on some genes than on others.
CURVED_CONTRASTS = 5


@dataclass(frozen=True)
class Covariates:
    predictors: np.ndarray  # (genes, predictors): 1, then standard scores
    profiled: np.ndarray  # (genes,) bool
    spread: np.ndarray  # (genes,) SD of the log level across the profiles


def gene_traits(genes: Genes, assayed: Genes) -> np.ndarray:
    """(genes, traits): log length, GC content, and the neighbours' length and density.

    They carry much of the difference between assays, and between the cells of one library.
    """
    traits = np.zeros((len(genes), 3 + len(NEIGHBOURHOODS)))
    traits[:, 0], traits[:, 1] = _log_length(genes), gc_percent(genes) / 10
    lengths = _log_length(assayed)
    for chromosome in np.unique(genes.chromosome):
        here, near = genes.chromosome == chromosome, assayed.chromosome == chromosome
        running = np.concatenate([[0], np.cumsum(lengths[near])])
        for column, reach in enumerate(NEIGHBOURHOODS, start=3):
            edges = genes.start[here] + np.array([[-reach], [reach]])
            first, last = np.searchsorted(assayed.start[near], edges)
            # A window that runs off the chromosome is no poorer in genes for that.
            inside = np.diff(edges.clip(0, chromosome_length(chromosome)), axis=0)[0] + 1
            traits[here, column] = np.log((last - first + 1) * reach / inside)
        traits[here, 2] = (running[last] - running[first]) / np.maximum(last - first, 1)
    return traits - traits.mean(axis=0)


def gene_covariates(genes: Genes, traits: np.ndarray, profiles: Sequence[Profiles]) -> Covariates:
    """The last of the `profiles`, such as the user's control, sets the level.

    The others say how lineages and assays differ.
    """
    parts = []
    for logged in [each.logged(genes) for each in profiles] or [np.empty((len(genes), 0))]:
        seen = ~np.isnan(logged)
        level = np.nansum(logged, axis=1) / np.maximum(seen.sum(axis=1), 1)
        parts.append(np.where(seen, logged - level[:, None], 0))
    profiled, contrasts = seen.any(axis=1), np.hstack(parts)
    level[~profiled] = np.log(PSEUDO_CPM)
    level -= level.mean()
    spread = np.linalg.norm(contrasts, axis=1) / np.sqrt(np.count_nonzero(contrasts, axis=1) + 1)
    main = contrasts @ np.linalg.eigh(contrasts.T @ contrasts)[1][:, -CURVED_CONTRASTS:]
    length, gc = traits[:, :2].T
    columns = np.column_stack(
        [
            *(traits, length**2, gc**2, length * gc, contrasts, spread, spread**2),
            *(level * each for each in (1, level, level**2, length, gc, spread)),
            *(main * each for each in (main, level[:, None], spread[:, None])),
        ]
    )
    scores = (columns - columns.mean(axis=0)) / (columns.std(axis=0) + 1e-9)
    return Covariates(np.column_stack([np.ones(len(genes)), scores]), profiled, spread)


def _log_length(genes: Genes) -> np.ndarray:
    return np.log(np.maximum(genes.end - genes.start, 1_000))
