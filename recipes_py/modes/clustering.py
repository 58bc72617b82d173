"""Clustering, which tidyclust calls "partition": there is no outcome."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from recipes_py.columns.batch import Batch
from recipes_py.columns.levels import categorical
from recipes_py.metrics.clusters import (
    CLUSTER,
    PREDICTORS,
    cluster_metric_set,
    sse_total,
    sse_within_total,
)
from recipes_py.modes.base import Mode, Predictions
from recipes_py.numerics.arrays import Floats, Mask


class Placements(Predictions):
    """The third axis is a row's cluster, its squared distances and its predictors.

    `metrics/clusters.py` names those positions. `classes` may have the clusters' names.
    """

    __slots__ = ()

    def scorable(self, truth: Batch) -> Mask:
        return np.asarray(~np.isnan(self.values[0, :, CLUSTER, None]))

    def kept(self) -> Floats:
        return self.values[..., :PREDICTORS].copy()

    def columns(self, type: str) -> dict[str, Any]:
        codes = np.nan_to_num(self.values[0, :, CLUSTER], nan=-1).astype(int)
        names = self.classes or [f"Cluster_{at + 1}" for at in range(codes.max(initial=-1) + 1)]
        return {".pred_cluster": categorical(codes, tuple(names))}

    def all_columns(self, truth: pd.DataFrame | None = None) -> dict[str, Any]:
        return self.columns("cluster")


class Clustering(Mode):
    name, sklearn_type, predictions = "partition", "clusterer", Placements
    prediction_types = ("cluster",)
    default_metrics = cluster_metric_set(sse_within_total, sse_total)
    label, has_outcome = "clustering", False
    verbs = frozenset(
        {"extract_cluster_assignment", "extract_centroids", "silhouette", "silhouette_avg"}
        | {"sse_within", "sse_within_total", "sse_total", "sse_ratio"}
    )
    without_verbs = "{model} makes no clusters. Use k_means() or hier_clust()."
