"""The contract for an engine that makes clusters. It predicts the placements that metrics take."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names
from recipes_py.columns.levels import categorical
from recipes_py.columns.weights import Weights
from recipes_py.errors import InputError, counted
from recipes_py.metrics.clusters import PREDICTORS
from recipes_py.models.core.engine import Engine, EngineFit, PathFit, SeparateFits
from recipes_py.numerics.arrays import Floats, Positions, squared_lengths
from recipes_py.storage.objects import not_saved


@frozen(kw_only=True)
class ClusterEngine(Engine):
    """The base of the engines of `k_means()` and `hier_clust()`."""

    modes: ClassVar[tuple[str, ...]] = ("partition",)

    @classmethod
    def fit_path(cls, batch: Batch, settings: Sequence[Self], widths: Positions) -> PathFit:
        pairs = zip(settings, widths.tolist(), strict=True)
        return ClusterPath(tuple(each.fit(batch.leading(width)) for each, width in pairs), widths)


class ClusterPath(SeparateFits):
    def predict(self, x: Floats) -> Floats:
        # A narrower candidate's other predictors stay zero, which changes no distance.
        placed = np.zeros((len(self.fits), len(x), PREDICTORS + self.widths.max()))
        for own, fit, width in zip(placed, self.fits, self.widths, strict=True):
            own[:, : PREDICTORS + width] = fit.predict(x[:, :width])
        return placed


@frozen(eq=False)
class ClusteredRows:
    """The rows that were clustered."""

    x: Floats
    index: pd.Index[Any]
    frequencies: Weights | None

    @classmethod
    def of(cls, batch: Batch) -> ClusteredRows:
        if not batch.predictors:
            raise InputError("there are no predictors to cluster on.")
        weights = batch.weights if batch.weights and batch.weights.frequency else None
        # A copy, since the batch may be a view of a frame that the user goes on to change.
        return cls(np.array(batch.x, order="C"), batch.columns(()).index, weights)


@frozen(kw_only=True, eq=False, repr=False)
class ClusterFit(EngineFit):
    """Clusters, numbered in the order that the training rows meet them."""

    predictors: Names
    centers: Floats
    middle: Floats | None
    """The centre of all the rows.

    It is None in a file of format 1, and then comes from the centres.
    """
    sizes: Positions
    withinss: Floats
    totss: float
    training: ClusteredRows | None = not_saved()
    labels: Positions | None = not_saved()
    """The training rows' clusters."""

    @abstractmethod
    def nearest(self, x: Floats) -> Positions:
        """Return the cluster that each new row belongs to."""

    @property
    def clusters(self) -> tuple[str, ...]:
        return self.named("Cluster_")

    def named(self, prefix: str) -> tuple[str, ...]:
        return tuple(f"{prefix}{number}" for number in range(1, len(self.centers) + 1))

    def predict(self, x: Floats) -> Floats:
        return self.placed(x, self.nearest(x))

    def placed(self, x: Floats, labels: Positions) -> Floats:
        middle = np.average(self.centers, 0, self.sizes) if self.middle is None else self.middle
        squares = squared_lengths(x - self.centers[labels]), squared_lengths(x - middle)
        return np.column_stack([labels, *squares, x])

    def tidy(self) -> pd.DataFrame:  # type: ignore[override]
        """Return each cluster's centre, then its `size`, its `withinss` and its name as `cluster`.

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
        """Return the sums of squares in all, within the clusters and between them."""
        within = float(self.withinss.sum())
        sums = {"totss": self.totss, "tot.withinss": within, "betweenss": self.totss - within}
        return pd.DataFrame([sums])

    def __repr__(self) -> str:
        return self.tidy().to_string(index=False, max_rows=30, max_cols=10)


def cluster_means(x: Floats, labels: Positions, weights: Floats) -> Floats:
    sums = pd.DataFrame(x * weights[:, None]).groupby(labels).sum().to_numpy()
    return np.asarray(sums / np.bincount(labels, weights)[:, None])


def spread_about(centers: Floats, x: Floats, labels: Positions, weights: Floats) -> dict[str, Any]:
    """Return the fields of a `ClusterFit` that say where its rows lie."""
    middle = np.average(x, axis=0, weights=weights)
    return {
        "centers": centers,
        "middle": middle,
        "withinss": np.bincount(labels, weights * squared_lengths(x - centers[labels])),
        "totss": float(weights @ squared_lengths(x - middle)),
    }


def too_few_rows(clusters: int, rows: int, kind: str = "distinct row") -> InputError:
    return InputError(
        f"cannot make {clusters:,} clusters from {counted(rows, kind)}. Lower num_clusters."
    )
