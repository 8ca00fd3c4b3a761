"""Draw sparse counts, at a cost that grows with the molecules and not with cells × genes."""

import numpy as np
from scipy import sparse

# Molecules drawn at a time, which bounds the memory in use.
BLOCK_MOLECULES = 5_000_000
# A molecule finds its cell by lottery, and a cell of average depth holds this many tickets.
TICKETS = 200


def draw_counts(
    means: np.ndarray, size_factors: np.ndarray, dispersion: float, rng: np.random.Generator
) -> sparse.csr_array:
    """Negative-binomial counts, (cells, genes), with mean `size_factors[cell] * means[gene]`.

    Such a count is a Poisson number of bursts, each of a log-series number of molecules. Its
    variance is the mean times 1 + `dispersion` × `means[gene]`.
    """
    excess = dispersion * means
    bursts = np.log1p(excess) / dispersion if dispersion else means
    blocks = 1 + int(size_factors.sum() * means.sum() / BLOCK_MOLECULES)
    parts = []
    for sizes in np.array_split(size_factors, min(blocks, len(size_factors))):
        per_gene = rng.poisson(bursts * sizes.sum())
        genes = np.repeat(np.arange(len(means), dtype=np.int32), per_gene)
        tickets = np.rint(TICKETS * sizes / sizes.mean()).astype(int)
        holders = np.repeat(np.arange(len(sizes), dtype=np.int32), tickets)
        cells = holders[rng.integers(len(holders), size=len(genes), dtype=np.int32)]
        molecules = np.ones(len(genes), dtype=np.uint32)
        if dispersion:
            molecules[:] = rng.logseries(np.repeat(excess / (1 + excess), per_gene))
        parts.append(
            narrowed(sparse.csr_array((molecules, (cells, genes)), (len(sizes), len(means))))
        )
    return sparse.vstack(parts, format="csr")


def narrowed(counts: sparse.csr_array) -> sparse.csr_array:
    """The counts as `CountMatrix` holds them."""
    counts.eliminate_zeros()
    return counts.astype(np.min_scalar_type(int(counts.data.max(initial=0))), copy=False)
