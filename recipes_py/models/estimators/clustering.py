"""Clustering by k-means."""

from __future__ import annotations

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import whole
from recipes_py.columns.batch import Batch
from recipes_py.columns.weights import ANY_WEIGHTS
from recipes_py.errors import collecting, counted, warn
from recipes_py.models.core.clusters import (
    ClusteredRows,
    ClusterEngine,
    ClusterFit,
    cluster_means,
    spread_about,
    too_few_rows,
)
from recipes_py.models.core.spec import ModelSpec, model_spec
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.params import catalog
from recipes_py.params.tunable import Tune, arg, seed_arg
from recipes_py.resampling.estimator_splits import distinct_rows
from recipes_py.rng import stream_for


def k_means(
    mode: str = "partition", engine: str | None = None, num_clusters: int | Tune | None = None
) -> ModelSpec:
    """K-means clustering. It needs no outcome, and predicts the nearest centre as `.pred_cluster`.

    Clusters are `Cluster_1`, `Cluster_2` and so on, in the order that the training rows meet them.
    Distances are in the predictors' own units, so normalise them first.

    Args:
        mode: Only "partition".
        engine: Only "stats". It keeps the best of `nstart` random starts (10) of up to `iter_max`
            steps (300), and takes a `seed`.
        num_clusters: How many clusters to make.

    >>> iris = load_dataset("iris").drop(columns="Species")
    >>> spec = k_means(num_clusters=3).set_engine("stats", seed=1)
    >>> workflow(recipe("~ .", data=iris), spec).fit(iris).tidy()["size"].tolist()
    [50, 62, 38]
    """
    return model_spec("k_means", (KMeans,), mode, engine, num_clusters=num_clusters)


@frozen(kw_only=True)
class KMeans(ClusterEngine):
    """Lloyd's algorithm from k-means++ starts, run until no row changes its cluster."""

    num_clusters: int = arg(whole(1), tunable=catalog.num_clusters())
    nstart: int = arg(whole(1), 10)
    iter_max: int = arg(whole(1), 300)
    seed: int | None = seed_arg()

    name = "stats"

    @classmethod
    def fits_paths(cls) -> bool:
        return False

    takes_weights = ANY_WEIGHTS

    def fit(self, batch: Batch) -> KMeansFit:
        from sklearn import cluster
        from threadpoolctl import threadpool_limits

        count, rows = self.num_clusters, ClusteredRows.of(batch)
        if count > batch.observations:
            raise too_few_rows(count, batch.observations, "row")
        # Equal rows become one with their total weight, so frequency weights and copies give the
        # same.
        cells = np.add(batch.x, 0.0, order="C")
        keys = cells.view(f"V{cells[0].nbytes}").ravel()
        firsts, owners = distinct_rows(np.unique(keys, return_inverse=True)[1])
        x, weights = cells[firsts], np.bincount(owners, batch.counts).astype(float)
        if count > len(x):
            raise too_few_rows(count, len(x))
        search = cluster.KMeans(
            count,
            n_init=self.nstart,
            max_iter=self.iter_max,
            tol=0,
            random_state=stream_for(self.seed).new_seed(),
        )
        # On small data, threads spend longer waiting for one another than working.
        threads = 1 if x.size * count < 10**6 else None
        # Its warning of too few distinct rows becomes the error below.
        with collecting(foreign=True), threadpool_limits(threads, "openmp"):
            labels, order = pd.factorize(search.fit(x, sample_weight=weights).labels_)
        if len(order) < count:
            raise too_few_rows(count, len(order))
        frequencies = batch.w if batch.weights and batch.weights.frequency else None
        centers, sizes = search.cluster_centers_[order], np.bincount(labels[owners], frequencies)
        # Means taken in row order, which unlike the search's do not depend on its threads.
        means = cluster_means(x, labels, weights)
        if search.n_iter_ < self.iter_max or np.allclose(means, centers, rtol=1e-12, atol=0):
            centers = means
        else:
            warn(
                f"did not converge in {counted(self.iter_max, 'step')}. Allow more with "
                "set_engine('stats', iter_max=)."
            )
        return KMeansFit(
            predictors=batch.predictors,
            **spread_about(centers, x, labels, weights),
            sizes=sizes.astype(np.intp),
            training=rows,
            labels=labels[owners],
            steps=int(search.n_iter_),
        )


@frozen(kw_only=True, eq=False, repr=False)
class KMeansFit(ClusterFit):
    """The centres of the clusters. Saved, it holds no training rows."""

    steps: int

    def nearest(self, x: Floats) -> Positions:
        from sklearn.metrics import pairwise_distances_argmin

        # Its distances come from inner products, which lose digits far from the origin.
        middle = self.centers.mean(axis=0)
        return np.asarray(pairwise_distances_argmin(x - middle, self.centers - middle))

    def glance(self) -> pd.DataFrame:
        """The sums of squares in all, within the clusters and between them, and the steps taken."""
        return ClusterFit.glance(self).assign(iter=self.steps)
