"""What a fitted cluster model answers, alone or in a workflow."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from recipes_py.arguments import must_be, text
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Frame, as_frame
from recipes_py.columns.levels import categorical
from recipes_py.errors import ArgumentError, InputError, located
from recipes_py.metrics import clusters as metrics
from recipes_py.metrics.clusters import CLUSTER, WITHIN, ClusterMetric, placed_silhouettes
from recipes_py.metrics.shared.reading import WeightsColumn, read_rows
from recipes_py.models.core.clusters import ClusteredRows, ClusterFit
from recipes_py.models.core.mode_verbs import ModeVerbs
from recipes_py.numerics.arrays import Floats, Positions, missing_rows, other_than


class ClusterVerbs(ModeVerbs):
    """The methods of a fit of `k_means()` or `hier_clust()`.

    For `hier_clust()`, each takes `num_clusters=` or `cut_height=` to cut the tree elsewhere.
    """

    __slots__ = ()

    def _values(self, frame: pd.DataFrame, type: str, options: dict[str, Any]) -> Floats:
        raise NotImplementedError

    def extract_cluster_assignment(self, prefix: str = "Cluster_", **cut: Any) -> pd.DataFrame:
        """Return the `.cluster` of each row that was clustered, on its index.

        Args:
            prefix: What stands before a cluster's number.
            cut: `num_clusters` or `cut_height`, for `hier_clust()`.

        >>> fit = hier_clust().fit("~ x", pd.DataFrame({"x": [0, 10, 1]}))
        >>> fit.extract_cluster_assignment(num_clusters=2)[".cluster"].tolist()
        ['Cluster_1', 'Cluster_2', 'Cluster_1']
        """
        with located("extract_cluster_assignment"):
            fit = self._clusters(cut)
            rows, labels = _training(fit, "Use predict().")
            names = fit.named(text("prefix", prefix))
        return pd.DataFrame({".cluster": categorical(labels, names)}, rows.index)

    def extract_centroids(self, prefix: str = "Cluster_", **cut: Any) -> pd.DataFrame:
        """Return each `.cluster` and its mean, on the scale that the recipe left the predictors.

        Args:
            prefix: What stands before a cluster's number.
            cut: `num_clusters` or `cut_height`, for `hier_clust()`.

        >>> fit = hier_clust(num_clusters=2).fit("~ x", pd.DataFrame({"x": [0, 10, 1]}))
        >>> fit.extract_centroids()["x"].tolist()
        [0.5, 10.0]
        """
        with located("extract_centroids"):
            fit = self._clusters(cut)
            centers = pd.DataFrame(fit.centers, columns=list(fit.predictors), copy=True)
            return pd.concat([_each_cluster(fit, text("prefix", prefix)), centers], axis=1)

    def sse_within(
        self,
        new_data: Frame | None = None,
        *,
        case_weights: WeightsColumn = None,
        **cut: Any,
    ) -> pd.DataFrame:
        """Return each `.cluster`'s sum of squared distances to its centre, `wss`, and its
        `n_members`.

        Args:
            new_data: Rows to put in the clusters that `predict` gives. By default, the training
                rows in their own clusters, with their weights.
            case_weights: The column of `new_data` that holds its weights.
            cut: `num_clusters` or `cut_height`, for `hier_clust()`.

        >>> fit = hier_clust(num_clusters=2).fit("~ x", pd.DataFrame({"x": [0, 10, 1]}))
        >>> fit.sse_within()["wss"].tolist()
        [0.5, 0.0]
        """
        with located("sse_within"):
            fit = self._clusters(cut)
            rows, placed = self._placed(fit, new_data, case_weights, cut, each_row=False)
        labels, count, sizes = placed[:, CLUSTER].astype(np.intp), len(fit.sizes), fit.sizes
        squares = placed[:, WITHIN] * (1 if rows.counts is None else rows.counts)
        if new_data is not None:
            frequencies = rows.w if rows.weights and rows.weights.frequency else None
            sizes = np.bincount(labels, frequencies, count).astype(np.intp)
        return _each_cluster(fit).assign(wss=np.bincount(labels, squares, count), n_members=sizes)

    def sse_within_total(self, new_data: Frame | None = None, **options: Any) -> pd.DataFrame:
        """Return the sum of `sse_within()`, whose arguments it takes, as a metric's one row."""
        return self._sum_of_squares(metrics.sse_within_total, new_data, **options)

    def sse_total(self, new_data: Frame | None = None, **options: Any) -> pd.DataFrame:
        """Return the sum of squares about the training rows' mean.

        The arguments are `sse_within()`'s.
        """
        return self._sum_of_squares(metrics.sse_total, new_data, **options)

    def sse_ratio(self, new_data: Frame | None = None, **options: Any) -> pd.DataFrame:
        """`sse_within_total()` over `sse_total()`. The arguments are `sse_within()`'s."""
        return self._sum_of_squares(metrics.sse_ratio, new_data, **options)

    def silhouette(
        self,
        new_data: Frame | None = None,
        dists: Any = None,
        *,
        case_weights: WeightsColumn = None,
        **cut: Any,
    ) -> pd.DataFrame:
        """Return each row's `cluster`, the next nearest as `neighbor`, and its `sil_width`, on its
        index.

        A width near 1 means that the row is much nearer to its own cluster's rows than to the
        neighbour's. It takes at most 50,000 rows.

        Args:
            new_data: Rows to put in the clusters that `predict` gives, and to compare with one
                another. By default, the training rows in their own clusters.
            dists: The distances between the rows, as a square matrix or as SciPy's `pdist` gives
                them. By default, the Euclidean distances of the baked predictors.
            case_weights: `frequency_weights()` of a column of `new_data`.
            cut: `num_clusters` or `cut_height`, for `hier_clust()`.

        >>> fit = hier_clust(num_clusters=2).fit("~ x", pd.DataFrame({"x": [0, 10, 1]}))
        >>> fit.silhouette()["sil_width"].round(2).tolist()
        [0.9, 0.0, 0.89]
        """
        with located("silhouette"):
            return self._silhouettes(new_data, dists, case_weights, **cut)[1]

    def silhouette_avg(
        self, new_data: Frame | None = None, dists: Any = None, **options: Any
    ) -> pd.DataFrame:
        """Return the mean width of `silhouette()`, whose arguments it takes, as one row."""
        with located("silhouette_avg"):
            rows, table = self._silhouettes(new_data, dists, **options)
        return _metric_row(metrics.silhouette_avg, np.average(table["sil_width"], weights=rows.w))

    def _clusters(self, cut: dict[str, Any]) -> ClusterFit:
        fit = self._model.fit.at(**cut)
        assert isinstance(fit, ClusterFit)
        return fit

    def _placed(
        self,
        fit: ClusterFit,
        new_data: Frame | None,
        case_weights: WeightsColumn,
        cut: dict[str, Any],
        *,
        each_row: bool,
    ) -> tuple[Batch, Floats]:
        """Return the rows that count, and their placements."""
        if new_data is not None:
            rows = read_rows(as_frame(new_data, "new_data"), case_weights)
            placed = self._values(rows.frame, "cluster", cut)
            if not len(known := other_than(missing_rows(placed), len(placed))):
                raise InputError("no row of `new_data` has a cluster.")
            return rows.take(known), placed[known]
        if case_weights is not None:
            raise ArgumentError("`case_weights` is for `new_data`; the training rows have theirs.")
        if each_row:
            own, labels = _training(fit, "Give `new_data`.")
            return Batch.of(pd.DataFrame(index=own.index), own.frequencies), fit.placed(
                own.x, labels
            )
        # A row for each cluster has the same sums, and a saved fit has those too.
        each = _each_cluster(fit)
        shares = np.where(each.index == 0, fit.totss, 0)
        return Batch.of(each), np.column_stack([each.index, fit.withinss, shares])

    def _sum_of_squares(
        self,
        metric: ClusterMetric,
        new_data: Frame | None,
        case_weights: WeightsColumn = None,
        **cut: Any,
    ) -> pd.DataFrame:
        with located(metric.name):
            found = self._placed(self._clusters(cut), new_data, case_weights, cut, each_row=False)
            return _metric_row(metric, metric.score_one(*found))

    def _silhouettes(
        self,
        new_data: Frame | None,
        dists: Any,
        case_weights: WeightsColumn = None,
        **cut: Any,
    ) -> tuple[Batch, pd.DataFrame]:
        fit = self._clusters(cut)
        rows, placed = self._placed(fit, new_data, case_weights, cut, each_row=True)
        distances = None if dists is None else _square(dists, len(rows))
        neighbors, widths = placed_silhouettes(rows, placed, distances)
        columns = {
            "cluster": categorical(placed[:, CLUSTER].astype(np.intp), fit.clusters),
            "neighbor": categorical(neighbors, fit.clusters),
            "sil_width": widths,
        }
        return rows, pd.DataFrame(columns, rows.frame.index)


def _training(fit: ClusterFit, hint: str) -> tuple[ClusteredRows, Positions]:
    if fit.training is None or fit.labels is None:
        raise ArgumentError(f"it needs the training rows, which a saved fit does not hold. {hint}")
    return fit.training, fit.labels


def _each_cluster(fit: ClusterFit, prefix: str = "Cluster_") -> pd.DataFrame:
    return pd.DataFrame({".cluster": categorical(np.arange(len(fit.sizes)), fit.named(prefix))})


def _metric_row(metric: ClusterMetric, value: float) -> pd.DataFrame:
    return pd.DataFrame([{".metric": metric.name, ".estimator": "standard", ".estimate": value}])


def _square(dists: Any, rows: int) -> Floats:
    from scipy.spatial.distance import squareform

    given = np.asarray(dists)
    shaped = given.shape in ((rows, rows), (rows * (rows - 1) // 2,))
    if not (shaped and given.dtype.kind in "iuf" and (np.isfinite(given) & (given >= 0)).all()):
        raise must_be("dists", f"the distances between the {rows:,} rows with a cluster", dists)
    return np.asarray(squareform(given) if given.ndim == 1 else given, dtype=float)
