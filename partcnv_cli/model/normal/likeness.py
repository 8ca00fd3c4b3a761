"""What an earlier sample of the patient teaches of the genes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from partcnv_cli.data.genes import Genes
from partcnv_cli.data.hypothesis import Aberration, Hypothesis
from partcnv_cli.data.region import AUTOSOMES

# The most that one gene's log ratio between a clone and this sample counts for.
MAX_LOG_RATIO = 2.0
MIN_SHARED_GENES = 100
# Prior SD of the share of a change's mean effect that one gene shows.
GENE_RESPONSE_SD = 0.4


@dataclass(frozen=True)
class Likeness:
    """Scores cells by how much they express like each earlier clone, apart from its changes."""

    genes: np.ndarray  # rows of the counts
    log_ratios: np.ndarray  # (clones, genes) of each clone's expression over this sample's
    known: np.ndarray  # (clones, genes) 1 where there is one

    def of(self, counts: np.ndarray) -> np.ndarray:
        """(clones, cells), from counts (genes, cells)."""
        roots = np.sqrt(counts[self.genes])
        return self.log_ratios @ roots / (self.known @ roots + 1)


def fit_likeness(hypothesis: Hypothesis, genes: Genes, totals: np.ndarray) -> Likeness:
    """`totals` (genes,) are this sample's pooled counts."""
    # Only dosage may make a cell a carrier, so the changed chromosomes' genes have no say here.
    changed = [each.region.chromosome for each in hypothesis.aberrations]
    usable = (
        np.isin(genes.chromosome, AUTOSOMES) & ~np.isin(genes.chromosome, changed) & (totals > 0)
    )
    profiles = [_levels(clone.expression, genes) for clone in hypothesis.clones if clone.expression]
    levels = np.reshape(
        [p * usable for p in profiles if (p * usable > 0).sum() >= MIN_SHARED_GENES],
        (-1, len(genes)),
    )
    chosen = np.flatnonzero(levels.any(axis=0))
    levels, known = levels[:, chosen], levels[:, chosen] > 0
    ratios = levels / totals[chosen] * (known @ totals[chosen] / levels.sum(axis=1))[:, None]
    log_ratios = np.log(np.where(known, ratios, 1)).clip(-MAX_LOG_RATIO, MAX_LOG_RATIO)
    return Likeness(chosen, log_ratios.astype(np.float32), known.astype(np.float32))


def standard_likeness(likeness: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """(clones, cells) against cells of the same depth: shallow ones weigh faint genes more."""
    terms = np.vander(np.log(depth), 3)
    residual = likeness - (terms @ np.linalg.lstsq(terms, likeness.T)[0]).T
    return residual / (residual.std(axis=1, keepdims=True) + 1e-9)


def gene_responses(aberrations: Sequence[Aberration], genes: Genes) -> np.ndarray:
    """(genes,) each one's effect in an earlier sample over its change's mean; 1 if unknown."""
    responses = np.ones(len(genes), dtype=np.float32)
    row_of = {name: row for row, name in enumerate(genes.id.tolist())}
    for effects in (each.effects for each in aberrations if each.effects):
        rows = np.array([row_of.get(name, -1) for name in effects.gene_ids], dtype=int)
        ratio, variance = np.array(effects.log_ratio), np.square(effects.error)
        mean = np.average(ratio, weights=1 / (variance + 0.04))
        prior = (GENE_RESPONSE_SD * mean) ** 2
        shrunk = 1 + prior / (prior + variance) * (ratio / mean - 1)
        responses[rows[rows >= 0]] = shrunk[rows >= 0].clip(0.2, 1.5)
    return responses


def _levels(expression: Mapping[str, float], genes: Genes) -> np.ndarray:
    return np.array([expression.get(name, 0.0) for name in genes.id.tolist()])
