"""Clustering by k-means."""

from __future__ import annotations

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import whole
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names
from recipes_py.columns.levels import categorical
from recipes_py.columns.weights import ANY_WEIGHTS, Kind
from recipes_py.errors import InputError, collecting, counted, warn
from recipes_py.models.core.engine import Engine, EngineFit
from recipes_py.models.core.spec import ModelSpec, model_spec
from recipes_py.models.estimators.inner_splits import distinct_rows
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.params import catalog
from recipes_py.params.tunable import Tune, arg, seed_arg
from recipes_py.rng import stream_for


def k_means(
    mode: str = "partition", engine: str | None = None, num_clusters: int | Tune | None = None
) -> ModelSpec:
    """K-means clustering. It needs no outcome, and predicts the nearest centre as `.pred_cluster`.

    Clusters are `Cluster_1`, `Cluster_2` and so on, in the order that the training rows meet them.
    Distances are in the predictors' own units, so normalise them first. The engine, "stats", keeps
    the best of `nstart` random starts (10) of up to `iter_max` steps (300), and takes a `seed`.

    >>> iris = load_dataset("iris").drop(columns="Species")
    >>> spec = k_means(num_clusters=3).set_engine("stats", seed=1)
    >>> workflow(recipe("~ .", data=iris), spec).fit(iris).tidy()["size"].tolist()
    [50, 62, 38]
    """
    return model_spec("k_means", (KMeans,), mode, engine, num_clusters=num_clusters)


@frozen(kw_only=True)
class KMeans(Engine):
    """Lloyd's algorithm from k-means++ starts, run until no row changes its cluster."""

    num_clusters: int = arg(whole(1), tunable=catalog.num_clusters())
    nstart: int = arg(whole(1), 10)
    iter_max: int = arg(whole(1), 300)
    seed: int | None = seed_arg()

    name = "stats"
    modes = ("partition",)

    @property
    def takes_weights(self) -> frozenset[Kind]:
        return ANY_WEIGHTS

    def fit(self, batch: Batch) -> KMeansFit:
        from sklearn import cluster
        from threadpoolctl import threadpool_limits

        count = self.num_clusters
        if not batch.predictors:
            raise InputError("there are no predictors to cluster on.")
        if count > batch.observations:
            raise _too_few(count, counted(batch.observations, "row"))
        # Equal rows become one with their total weight, so frequencies and copies cannot differ.
        cells = np.add(batch.x, 0.0, order="C")
        keys = cells.view(f"V{cells[0].nbytes}").ravel()
        firsts, owners = distinct_rows(np.unique(keys, return_inverse=True)[1])
        x, weights = cells[firsts], np.bincount(owners, batch.counts).astype(float)
        if count > len(x):
            raise _too_few(count, counted(len(x), "distinct row"))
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
            raise _too_few(count, counted(len(order), "distinct row"))
        frequencies = batch.w if batch.weights and batch.weights.frequency else None
        centers, sizes = search.cluster_centers_[order], np.bincount(labels[owners], frequencies)
        # Means taken in row order, which unlike the search's do not depend on its threads.
        sums = pd.DataFrame(x * weights[:, None]).groupby(labels).sum().to_numpy()
        means = sums / np.bincount(labels, weights)[:, None]
        if search.n_iter_ < self.iter_max or np.allclose(means, centers, rtol=1e-12, atol=0):
            centers = means
        else:
            warn(
                f"did not converge in {counted(self.iter_max, 'step')}. Allow more with "
                "set_engine('stats', iter_max=)."
            )
        return KMeansFit(
            predictors=batch.predictors,
            centers=centers,
            sizes=sizes.astype(np.intp),
            withinss=np.bincount(labels, weights * ((x - centers[labels]) ** 2).sum(axis=1)).astype(
                float
            ),
            totss=float(weights @ ((x - np.average(x, axis=0, weights=weights)) ** 2).sum(axis=1)),
            steps=int(search.n_iter_),
        )


@frozen(kw_only=True, eq=False, repr=False)
class KMeansFit(EngineFit):
    """The centres of the clusters. It keeps no training rows."""

    predictors: Names
    centers: Floats
    sizes: Positions
    withinss: Floats
    totss: float
    steps: int

    @property
    def clusters(self) -> tuple[str, ...]:
        return tuple(f"Cluster_{number}" for number in range(1, len(self.centers) + 1))

    def predict(self, x: Floats) -> Floats:
        from sklearn.metrics import pairwise_distances_argmin

        # Its distances come from inner products, which lose digits far from the origin.
        middle = self.centers.mean(axis=0)
        return np.asarray(pairwise_distances_argmin(x - middle, self.centers - middle), dtype=float)

    def tidy(self) -> pd.DataFrame:  # type: ignore[override]
        """Each cluster's centre, then its `size`, its `withinss` and its name as `cluster`.

        A predictor with one of those three names gets `_center` after it.
        """
        about = {
            "size": self.sizes,
            "withinss": self.withinss,
            "cluster": categorical(np.arange(len(self.sizes)), self.clusters),
        }
        names = [f"{name}_center" if name in about else name for name in self.predictors]
        return pd.concat([pd.DataFrame(self.centers, columns=names), pd.DataFrame(about)], axis=1)

    def glance(self) -> pd.DataFrame:
        """The sums of squares in all, within the clusters and between them, and the steps taken."""
        within = float(self.withinss.sum())
        sums = {"totss": self.totss, "tot.withinss": within, "betweenss": self.totss - within}
        return pd.DataFrame([sums | {"iter": self.steps}])

    def __repr__(self) -> str:
        return self.tidy().to_string(index=False, max_rows=30, max_cols=10)


def _too_few(clusters: int, rows: str) -> InputError:
    return InputError(f"cannot make {clusters:,} clusters from {rows}. Lower num_clusters.")
