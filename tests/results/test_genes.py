import numpy as np
import pytest
from fits import change_fit, unlisted
from scipy import sparse

from partcnv_cli.analysis import call_cells
from partcnv_cli.data.fit import Fit
from partcnv_cli.data.genes import Genes
from partcnv_cli.data.hypothesis import GeneEffects
from partcnv_cli.data.sample import Sample
from partcnv_cli.results.gene_means import gene_table

GENES = 6
EFFECTS = GeneEffects(("2", "3", "4"), (0.3, 0.4, 0.5), (0.1, 0.1, 0.2))


@pytest.mark.parametrize(("cells", "tolerance"), [(500, 1e-9), (40_000, 0.02)])
def test_the_means_are_those_of_all_cells_and_exact_for_a_rare_clone(cells, tolerance):
    rng = np.random.default_rng(0)
    common, rare = rng.beta(0.2, 0.2, cells), (rng.permutation(cells) < 20) * 1.0
    counts = rng.poisson(10 - 5 * common[:, None] + 8 * rare[:, None], (cells, GENES))
    totals, places = rng.uniform(1_000, 2_000, cells), np.arange(GENES)
    names, flags = places.astype(str), places < 0
    genes = Genes(places[::-1], names, names, np.full(GENES, "chr7"), places, places, ~flags, flags)
    sample = Sample(
        sparse.csr_array(counts.astype(np.uint8)), np.arange(cells), totals, genes, genes
    )
    fit = Fit(
        aberrations=(change_fit(unlisted("loss_7"), common, genes=[0, 1, 2]),),
        found=(change_fit(unlisted("gain_7"), rare, genes=[2, 3, 4], effects=EFFECTS),),
        clones=(),
        p_aberrant=common,
    )
    table, medians = gene_table(call_cells(sample, None, fit))

    def means(weights, columns):
        return weights @ counts[:, columns] / (weights @ totals) * np.median(totals)

    assert table["aberration"].tolist() == ["loss_7"] * 3 + ["gain_7"] * 3
    assert table["mean_carriers"][:3] == pytest.approx(means(common, [5, 4, 3]), rel=tolerance)
    assert table["mean_others"][:3] == pytest.approx(means(1 - common, [5, 4, 3]), rel=tolerance)
    assert table["mean_carriers"][3:] == pytest.approx(means(rare, [3, 2, 1]))
    assert table["log_ratio"] == pytest.approx([np.nan] * 3 + [0.3, 0.4, 0.5], nan_ok=True)
    assert medians["loss_7"] == pytest.approx(np.median(counts[:, 3:].sum(axis=1)), abs=1)
