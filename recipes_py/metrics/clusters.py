"""Metrics of clusters. They judge a fit, by where it places some rows, and need no outcome.

A cluster model's prediction for a row is its placement: the cluster, the squared distances to that
cluster's centre and to the centre of all the training rows, and then the row's own predictors.
"""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import must_be
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name
from recipes_py.errors import ArgumentError, InputError
from recipes_py.metrics.base import Direction, Metric, MetricSet, metric_set
from recipes_py.numerics.arrays import Floats, Positions, column_sums
from recipes_py.numerics.distances.silhouettes import silhouettes

CLUSTER, WITHIN, TOTAL, PREDICTORS = range(4)
"""The columns of a placement."""


@frozen(kw_only=True, repr=False)
class ClusterMetric(Metric):
    """The base of the metrics whose `score` takes candidates by rows by a placement's columns."""

    mode = "partition"
    takes = "placement"
    direction: ClassVar[Direction] = "minimize"

    def read(self, rows: Batch, truth: Name, estimate: Any) -> tuple[Batch, Floats]:
        raise ArgumentError("it judges a fit, not a frame. Use cluster_metric_set().")

    def __call__(  # type: ignore[override]
        self, object: Any, new_data: pd.DataFrame | None = None, **options: Any
    ) -> pd.DataFrame:
        """What the fit's method of this name gives."""
        if isinstance(object, pd.DataFrame) or not hasattr(object, self.name):
            raise must_be("object", "a fitted cluster model or workflow", object, wrong_type=True)
        table: pd.DataFrame = getattr(object, self.name)(new_data, **options)
        return table


class SseWithinTotal(ClusterMetric):
    """The sum of the rows' squared distances to the centres of their clusters.

    >>> fit = hier_clust(num_clusters=2).fit("~ x", pd.DataFrame({"x": [0, 2, 10, 12]}))
    >>> fit.sse_within_total()[".estimate"].tolist()
    [4.0]
    """

    name = "sse_within_total"

    def score(self, batch: Batch, predictions: Floats) -> Floats:
        return column_sums(predictions[..., WITHIN].T, batch.counts)


class SseTotal(ClusterMetric):
    """The sum of the rows' squared distances to the centre of all the training rows.

    >>> fit = hier_clust(num_clusters=2).fit("~ x", pd.DataFrame({"x": [0, 2, 10, 12]}))
    >>> fit.sse_total()[".estimate"].tolist()
    [104.0]
    """

    name = "sse_total"

    def score(self, batch: Batch, predictions: Floats) -> Floats:
        return column_sums(predictions[..., TOTAL].T, batch.counts)


class SseRatio(ClusterMetric):
    """`sse_within_total` over `sse_total`: the share of the spread that the clusters leave.

    >>> fit = hier_clust(num_clusters=2).fit("~ x", pd.DataFrame({"x": [0, 2, 10, 12]}))
    >>> fit.sse_ratio()[".estimate"].round(3).tolist()
    [0.038]
    """

    name = "sse_ratio"

    def score(self, batch: Batch, predictions: Floats) -> Floats:
        within, total = (each.score(batch, predictions) for each in (sse_within_total, sse_total))
        return within / np.where(total > 0, total, np.nan)


class SilhouetteAvg(ClusterMetric):
    """The mean silhouette width, from -1 to 1. It is missing where all rows are in one cluster.

    >>> fit = hier_clust(num_clusters=2).fit("~ x", pd.DataFrame({"x": [0, 2, 10, 12]}))
    >>> fit.silhouette_avg()[".estimate"].round(3).tolist()
    [0.798]
    """

    name = "silhouette_avg"
    direction = "maximize"

    def score(self, batch: Batch, predictions: Floats) -> Floats:
        if predictions.shape[-1] == PREDICTORS:
            raise InputError(
                "it compares the assessment rows of a fold, and these folds have one each. Use "
                "vfold_cv(), or sse_ratio."
            )
        widths = [placed_silhouettes(batch, each)[1] for each in predictions]
        return np.asarray(np.average(widths, axis=1, weights=batch.w))


def placed_silhouettes(
    rows: Batch, placed: Floats, distances: Floats | None = None
) -> tuple[Positions, Floats]:
    """The neighbouring clusters and the widths of one candidate's placements."""
    if rows.weights and not rows.weights.frequency:
        raise InputError(
            f"silhouettes cannot use {rows.weights.column!r}, only frequency weights. If the "
            "column counts rows, pass frequency_weights(...)."
        )
    x = np.ascontiguousarray(placed[:, PREDICTORS:]) if distances is None else distances
    labels = placed[:, CLUSTER].astype(np.intp)
    return silhouettes(x, labels, rows.w, are_distances=distances is not None)


sse_within_total, sse_total, sse_ratio = SseWithinTotal(), SseTotal(), SseRatio()
silhouette_avg = SilhouetteAvg()


@frozen(repr=False)
class ClusterMetricSet(MetricSet):
    """What `cluster_metric_set()` returns."""

    metrics: tuple[ClusterMetric, ...]

    def __call__(  # type: ignore[override]
        self, object: Any, new_data: pd.DataFrame | None = None, **options: Any
    ) -> pd.DataFrame:
        """Each metric of a fit, on new data or on its training rows."""
        tables = [metric(object, new_data, **options) for metric in self.metrics]
        return pd.concat(tables, ignore_index=True)

    def __repr__(self) -> str:
        return f"cluster_{MetricSet.__repr__(self)}"


def cluster_metric_set(*metrics: ClusterMetric) -> ClusterMetricSet:
    """Several cluster metrics as one, for `tune_cluster()` or to be called on a fit.

    Args:
        metrics: Any of `sse_within_total`, `sse_total`, `sse_ratio` and `silhouette_avg`. In
            tuning, candidates are chosen by the first.

    >>> fit = hier_clust(num_clusters=2).fit("~ x", pd.DataFrame({"x": [0, 2, 10, 12]}))
    >>> cluster_metric_set(sse_within_total, sse_total)(fit)[".estimate"].tolist()
    [4.0, 104.0]
    """
    for metric in metrics:
        if not isinstance(metric, ClusterMetric):
            raise must_be("metrics", "cluster metrics such as sse_ratio", metric, wrong_type=True)
    metric_set(*metrics)
    return ClusterMetricSet(metrics)
