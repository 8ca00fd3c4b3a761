"""Each method's calls on a data set: (cells,) bool, true for a carrier."""

import contextlib
import io
import random
from functools import cache, cached_property
from importlib import resources

import numpy as np
import pandas as pd
from designs import DataSet, hypothesis
from scipy import sparse
from scipy.special import logit

from partcnv_cli.analysis import analyse
from partcnv_cli.data.options import Method
from partcnv_cli.data.profiles import Profiles
from partcnv_cli.data.side_information import SideInformation
from partcnv_cli.model.published.region_fits import region_counts

# Key -> its heading in the tables.
OURS = {"adjusted": "adjusted", "partcnvh": "partCNVH", "partcnv": "partCNV"}
CLUSTERING = {
    "kmeans": "k-means",
    "hierarchical": "hierarchical",
    "louvain": "Louvain",
    "leiden": "Leiden",
}
GENOME_WIDE = {"infercnvpy": "infercnvpy", "infercnvpy_region": "infercnvpy, region"}
CEILING = {"ceiling": "ceiling"}
METHODS = CEILING | OURS | CLUSTERING | GENOME_WIDE

# Seurat's defaults for a graph of cells.
COMPONENTS = 10
NEIGHBOURS = 20
RESOLUTION = 0.8
# infercnvpy's defaults, in genes.
WINDOW = 100
STEP = 10
# The data set behind the simulated gene means and Figure 6's cells.
OWN_DATA = "pbmc_v2:"


class Caller:
    """Runs methods on one data set, and keeps what several of them need."""

    def __init__(self, data: DataSet) -> None:
        self.data = data

    def ours(self, method: str, prior: float) -> np.ndarray:
        sought = hypothesis(self.data.setting, self.data.genome.region, prior)
        sample = self.data.whole if method == Method.ADJUSTED else self.data.regional
        side = SideInformation([other_profiles()])
        return analyse(sample, sought, side, method=Method(method)).cells["p_aberrant"] >= 0.5

    def ceiling(self) -> np.ndarray:
        """Bayes' rule with the true means, depths and share: the best possible on average."""
        data, genome = self.data, self.data.genome
        expected_excess = (
            genome.means @ (data.ratios - 1) * genome.size_factors[: len(data.carriers)]
        )
        evidence = data.inside[: len(data.carriers)] @ np.log(data.ratios) - expected_excess
        return evidence + logit(data.carriers.mean()) >= 0

    def kmeans(self) -> np.ndarray:
        from sklearn.cluster import KMeans

        return self._in_two(KMeans(2, n_init=1, random_state=0).fit_predict(self._counts))

    def hierarchical(self) -> np.ndarray:
        return self._in_two(_cut_tree(self._counts))

    def louvain(self) -> np.ndarray:
        random.seed(0)
        return self._in_two(self._graph.community_multilevel(resolution=RESOLUTION).membership)

    def leiden(self) -> np.ndarray:
        random.seed(0)
        found = self._graph.community_leiden("modularity", resolution=RESOLUTION)
        return self._in_two(found.membership)

    def infercnvpy(self) -> np.ndarray:
        """Of two clusters of whole genomes, the one that strays further from the reference."""
        windows, _ = self._windows
        return _higher_side(_cut_tree(windows), np.abs(windows).mean(axis=1))

    def infercnvpy_region(self) -> np.ndarray:
        windows, inside = self._windows
        return _higher_side(_cut_tree(windows[:, inside]), -windows[:, inside].mean(axis=1))

    def _in_two(self, clusters: np.ndarray) -> np.ndarray:
        totals = self._counts.sum(axis=1)
        return _higher_side(
            np.asarray(clusters), totals if self.data.setting.ratio > 1 else -totals
        )

    @cached_property
    def _counts(self) -> np.ndarray:
        """The normalised counts that partCNV is given, (cells, genes)."""
        _, counts = region_counts(self.data.regional, self.data.genome.region)
        return counts.astype(np.float32).toarray()

    @cached_property
    def _graph(self):
        import igraph
        from sklearn.decomposition import PCA
        from sklearn.neighbors import kneighbors_graph

        scores = PCA(COMPONENTS, svd_solver="covariance_eigh").fit_transform(np.log1p(self._counts))
        near = kneighbors_graph(scores, NEIGHBOURS)
        one, other = (near + near.T).nonzero()
        return igraph.Graph(len(scores), np.column_stack([one, other])[one < other].tolist())

    @cached_property
    def _windows(self) -> tuple[np.ndarray, np.ndarray]:
        """infercnvpy's (cells, windows), and which windows are centred in the region."""
        import anndata
        import infercnvpy

        sample, region = self.data.whole, self.data.genome.region
        genes, cells = sample.genes, len(sample)
        logged = sparse.csr_matrix(sample.counts[:, genes.column], dtype=np.float32)
        logged = (sparse.diags(1e4 / logged.sum(axis=1).A1) @ logged).log1p()
        places = {"chromosome": genes.chromosome, "start": genes.start, "end": genes.end}
        with contextlib.redirect_stderr(io.StringIO()):
            firsts, windows, _ = infercnvpy.tl.infercnv(
                anndata.AnnData(logged[:cells], var=pd.DataFrame(places, index=genes.id)),
                reference=logged[cells:].mean(axis=0).A1,
                window_size=WINDOW,
                step=STEP,
                n_jobs=1,
                inplace=False,
            )
        inside = genes.inside(region)[genes.chromosome == region.chromosome]
        centred = np.flatnonzero(inside[WINDOW // 2 : len(inside) - WINDOW // 2 + 1 : STEP])
        return windows.toarray().astype(np.float32), firsts[region.chromosome] + centred


@cache
def other_profiles() -> Profiles:
    """The shipped profiles less the samples' own, which no real sample would meet."""
    with resources.files("partcnv_cli.cytobands").joinpath("profiles.tsv.gz").open("rb") as file:
        table = pd.read_csv(file, sep="\t", index_col="gene_id", compression="gzip")
    others = table.loc[:, ~table.columns.str.startswith(OWN_DATA)]
    return Profiles(table.index.tolist(), others.to_numpy(dtype=float))


def _cut_tree(values: np.ndarray) -> np.ndarray:
    """Two clusters by complete linkage, which is R's default."""
    from sklearn.cluster import AgglomerativeClustering
    from sklearn.metrics import euclidean_distances

    tree = AgglomerativeClustering(2, metric="precomputed", linkage="complete")
    return tree.fit_predict(euclidean_distances(values))


def _higher_side(clusters: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Rank the clusters by mean score, and cut where the two sides explain the most variance."""
    sizes = np.bincount(clusters)
    excess = np.bincount(clusters, scores - scores.mean())
    order = np.argsort(-excess / sizes)[:-1]
    if not len(order):
        return np.zeros(len(clusters), dtype=bool)
    cells = np.cumsum(sizes[order])
    explained = np.cumsum(excess[order]) ** 2 / (cells * (len(clusters) - cells))
    return np.isin(clusters, order[: explained.argmax() + 1])
