"""Agglomerative clustering: the tree, its cuts, and the clusters that new rows join."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, number, one_of, optional, whole
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names
from recipes_py.errors import ArgumentError, FitError, InputError, TooLargeError, counted
from recipes_py.models.core.clusters import (
    ClusteredRows,
    ClusterEngine,
    ClusterFit,
    ClusterPath,
    cluster_means,
    spread_about,
    too_few_rows,
)
from recipes_py.models.core.engine import EngineFit, PathFit
from recipes_py.models.core.spec import ModelSpec, model_spec
from recipes_py.numerics.arrays import Floats, Positions, row_chunks
from recipes_py.params import catalog
from recipes_py.params.tunable import Tune, arg
from recipes_py.plots.dendrogram import dendrogram_plot
from recipes_py.storage.objects import not_saved

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_ROWS = 20_000
"""Their distances, and SciPy's working copy of them, take 3 GiB."""

_SCIPY_NAMES = {"ward.D": "ward", "ward.D2": "ward", "mcquitty": "weighted"}
_UNSQUARED = ("ward.D", "median", "centroid")
"""SciPy squares the distances for these, and R does not."""
_BY_ROWS = ("single", "complete", "average", "mcquitty")
"""These compare a new row with a cluster's rows, and the others with its centre."""
_COUNT, _HEIGHT = optional(whole(1)), optional(number(0))


def hier_clust(
    mode: str = "partition",
    engine: str | None = None,
    num_clusters: int | Tune | None = None,
    cut_height: float | Tune | None = None,
    linkage_method: str | Tune | None = None,
) -> ModelSpec:
    """Hierarchical clustering of at most 20,000 rows, by Euclidean distance, as R's `hclust`.

    `autoplot()` on the fit draws the dendrogram. `predict` puts a row in the cluster that is
    nearest by the linkage, which for a training row need not be the one that
    `extract_cluster_assignment()` gives. Both take `num_clusters=` or `cut_height=`, so the tree
    can be cut after fitting. A saved fit holds the baked training rows if the tree is uncut, or if
    the linkage is "single", "complete", "average" or "mcquitty"; otherwise only the centres.

    Args:
        mode: Only "partition".
        engine: Only "stats". It takes frequency weights.
        num_clusters: How many clusters to cut the tree into.
        cut_height: The height at which to cut it instead.
        linkage_method: How far apart two clusters are: "complete" (the default), "single",
            "average", "mcquitty", "ward.D", "ward.D2", "median" or "centroid".

    >>> iris = load_dataset("iris").drop(columns="Species")
    >>> fit = hier_clust(num_clusters=3, linkage_method="average").fit("~ .", iris)
    >>> fit.tidy()["size"].tolist()
    [50, 64, 36]
    """
    _require_one_cut(num_clusters, cut_height)
    cut = {"num_clusters": num_clusters, "cut_height": cut_height}
    return model_spec("hier_clust", (Hclust,), mode, engine, **cut, linkage_method=linkage_method)


@frozen(kw_only=True)
class Hclust(ClusterEngine):
    """SciPy's linkage, with R's heights. One tree serves every cut."""

    num_clusters: int | None = arg(_COUNT, None, tunable=catalog.num_clusters())
    cut_height: float | None = arg(_HEIGHT, None, tunable=catalog.cut_height())
    linkage_method: str = arg(
        one_of(*catalog.linkage_method().values), "complete", tunable=catalog.linkage_method()
    )

    name = "stats"
    path_arguments = ("num_clusters", "cut_height")

    def __attrs_post_init__(self) -> None:
        _require_one_cut(self.num_clusters, self.cut_height)

    takes_weights = frozenset({"frequency"})

    def fit(self, batch: Batch) -> Dendrogram | HclustFit:
        tree = self._tree(batch)
        if self.num_clusters is None and self.cut_height is None:
            return tree
        return tree.at(self.num_clusters, self.cut_height)

    @classmethod
    def fit_path(cls, batch: Batch, settings: Sequence[Self], widths: Positions) -> PathFit:
        trees = {width: settings[0]._tree(batch.leading(width)) for width in set(widths.tolist())}
        pairs = zip(settings, widths.tolist(), strict=True)
        cuts = [trees[width].at(each.num_clusters, each.cut_height) for each, width in pairs]
        return ClusterPath(tuple(cuts), widths)

    def _tree(self, batch: Batch) -> Dendrogram:
        from scipy.cluster.hierarchy import linkage
        from scipy.spatial.distance import pdist

        if batch.observations > MOST_ROWS:
            raise TooLargeError(
                f"it holds the distance of every pair of rows, so it takes at most {MOST_ROWS:,}, "
                f"got {batch.observations:,}. Fit a sample and predict the rest, or use k_means()."
            )
        if batch.observations < 2:
            raise InputError("a tree needs at least two rows.")
        rows, method = ClusteredRows.of(batch), self.linkage_method
        counts = np.ones(len(batch)) if batch.w is None else batch.w
        distances = pdist(rows.x.repeat(counts.astype(np.intp), axis=0))
        if method in _UNSQUARED:
            np.sqrt(distances, out=distances)
        merges = linkage(distances, _SCIPY_NAMES.get(method, method))
        if method in _UNSQUARED:
            merges[:, 2] **= 2
        return Dendrogram(batch.predictors, method, rows.x, counts, merges, rows)


@frozen(eq=False, repr=False)
class Dendrogram(EngineFit):
    """A tree that has not been cut. Each row is as many leaves as its count."""

    predictors: Names
    method: str
    x: Floats
    counts: Floats
    merges: Floats
    """SciPy's linkage matrix."""
    training: ClusteredRows | None = not_saved()

    def at(
        self, num_clusters: int | None = None, cut_height: float | None = None, **others: Any
    ) -> HclustFit:
        EngineFit.at(self, **others)
        count, height = _COUNT("num_clusters", num_clusters), _HEIGHT("cut_height", cut_height)
        _require_one_cut(count, height)
        labels = self._labels(count or self._count_at(height))
        x, counts, by_rows = self.x, self.counts, self.method in _BY_ROWS
        order = np.argsort(labels, kind="stable")
        return HclustFit(
            predictors=self.predictors,
            **spread_about(cluster_means(x, labels, counts), x, labels, counts),
            sizes=np.bincount(labels, counts).astype(np.intp),
            training=self.training,
            labels=labels,
            method=self.method,
            members=(x[order], counts[order], np.bincount(labels)) if by_rows else None,
            tree=self,
            cut_height=height,
        )

    def predict(self, x: Floats) -> Floats:
        return self.at().predict(x)

    def plot(self, *, labels: bool | None = None, ax: Axes | None = None) -> Figure:
        """The dendrogram. `labels` names the leaves by the rows' index; by default up to 60."""
        return self.drawn(None, labels, ax)

    def drawn(self, cut: HclustFit | None, labels: bool | None, ax: Axes | None) -> Figure:
        rows = np.arange(len(self.x)).repeat(self.counts.astype(np.intp))
        named = len(rows) <= 60 if labels is None else flag("labels", labels)
        index = rows if self.training is None else self.training.index[rows]
        clusters = None if cut is None or cut.labels is None else cut.labels[rows]
        names, height = list(index) if named else None, cut.cut_height if cut else None
        return dendrogram_plot(self.merges, self.method, names, clusters, height, ax)

    def _count_at(self, height: float | None) -> int:
        if height is None:
            raise ArgumentError(
                "the tree is not cut. Give `num_clusters` or `cut_height`, here or to hier_clust()."
            )
        above = self.merges[:, 2] > height
        if (above[:-1] > above[1:]).any():
            raise FitError(
                f"with {self.method!r} linkage this tree comes back down through the height "
                f"{height:g}, so it cannot be cut there. Give `num_clusters`."
            )
        return int(above.sum()) + 1

    def _labels(self, count: int) -> Positions:
        """The rows' clusters before the last `count - 1` merges."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        leaves = len(self.merges) + 1
        if count > (distinct := 1 + np.count_nonzero(self.merges[:, 2])):
            raise too_few_rows(count, int(distinct))
        children = self.merges[: leaves - count, :2].astype(np.intp).ravel()
        parents = leaves + np.arange(len(children)) // 2
        links = coo_array((np.ones(len(children)), (children, parents)), shape=(2 * leaves,) * 2)
        last_copies = np.cumsum(self.counts).astype(np.intp) - 1
        parts = connected_components(links, directed=False)[1]
        return np.asarray(pd.factorize(parts[last_copies])[0])

    def __repr__(self) -> str:
        return f"An uncut tree of {counted(len(self.merges) + 1, 'row')}, by {self.method} linkage"


@frozen(kw_only=True, eq=False, repr=False)
class HclustFit(ClusterFit):
    """The clusters of one cut."""

    method: str
    members: tuple[Floats, Floats, Positions] | None
    """If the linkage needs them: the rows by cluster, their counts, and how many each has."""
    cut_height: float | None
    tree: Dendrogram | None = not_saved()

    def at(self, **cut: Any) -> HclustFit:
        return self._whole_tree("another cut").at(**cut) if cut else self

    def nearest(self, x: Floats) -> Positions:
        width = len(self.centers if self.members is None else self.members[0])
        chunks = row_chunks(len(x), width, least=16)
        return np.concatenate([self._linkages(x[rows]).argmin(axis=1) for rows in chunks])

    def plot(self, *, labels: bool | None = None, ax: Axes | None = None) -> Figure:
        """The dendrogram, in its clusters' colours. `labels` names the leaves; by default to 60."""
        return self._whole_tree("a dendrogram").drawn(self, labels, ax)

    def _linkages(self, x: Floats) -> Floats:
        """Rows by clusters."""
        from scipy.spatial.distance import cdist

        if self.members is None:
            squares = cdist(x, self.centers, "sqeuclidean")
            # By so much the cluster's sum of squares would grow.
            ward = self.sizes / (self.sizes + 1) if self.method.startswith("ward") else 1
            return np.asarray(squares * ward)
        rows, counts, lengths = self.members
        distances, starts = cdist(x, rows), np.cumsum(lengths) - lengths
        if extreme := {"single": np.minimum, "complete": np.maximum}.get(self.method):
            return np.asarray(extreme.reduceat(distances, starts, axis=1))
        return np.asarray(np.add.reduceat(distances * counts, starts, axis=1) / self.sizes)

    def _whole_tree(self, purpose: str) -> Dendrogram:
        if self.tree is None:
            raise ArgumentError(
                f"{purpose} needs the tree, which a saved fit holds only if it is uncut. Fit "
                "hier_clust() without `num_clusters` or `cut_height`, and save that."
            )
        return self.tree


def _require_one_cut(num_clusters: object, cut_height: object) -> None:
    if num_clusters is not None and cut_height is not None:
        raise ArgumentError("Give hier_clust() either `num_clusters` or `cut_height`, not both.")
