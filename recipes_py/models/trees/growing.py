"""How rows are put to scikit-learn's trees, and how those come back in the rows' own units.

scikit-learn holds predictors in single precision and takes values within 1e-7 as equal, so its
trees are grown on ranks. Each split then moves to the midpoint of the values that it parts.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.weights import IMPORTANCE_WEIGHTS, Kind
from recipes_py.errors import ArgumentError, counted
from recipes_py.models.estimators.shared import (
    EstimatorCoding,
    EstimatorFit,
    SharingEngine,
    at_most,
    compact_predictors,
    unordered_columns,
)
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.numerics.sparse.block import SparseBlock
from recipes_py.numerics.sparse.forms import as_scipy
from recipes_py.numerics.sparse.matrix import Block, Matrix, Numbers, dense
from recipes_py.numerics.trees.level_order import level_places
from recipes_py.numerics.trees.node_rows import NodeRows
from recipes_py.numerics.trees.plain import Ensemble, TreeNodes, placed
from recipes_py.numerics.units import Units
from recipes_py.resampling.estimator_splits import distinct_rows
from recipes_py.storage.objects import spare_estimator


@frozen(kw_only=True)
class TreeEngine(SharingEngine):
    @property
    def takes_weights(self) -> frozenset[Kind]:
        # With frequency weights, samples and the choice among equal splits would differ from
        # copies'.
        return IMPORTANCE_WEIGHTS

    takes_missing = takes_sparse = True
    copies = 3
    nominal_coding = "codes"


@frozen(kw_only=True, eq=False)
class Ranked:
    """The training rows, as the trees see them."""

    x: Numbers
    """The predictors, with unordered levels at their `places`."""
    places: dict[int, Floats]
    ranks: Any
    sources: Positions
    """The predictor that each column of ranks is of."""
    boosted: bool
    y: Any
    units: Units
    weights: Floats | None
    ids: Positions
    coding: EstimatorCoding

    @classmethod
    def of(cls, batch: Batch, *, boosted: bool = False) -> Ranked:
        """Rank the predictors.

        If the estimator cannot take NaN, a predictor with missing values gets two columns. They
        rank lowest in the first and highest in the second.
        """
        coding = EstimatorCoding.of(batch)
        units = Units.unchanged(batch.y) if batch.classes else Units.for_trees(batch.y)
        y = coding.outcome_of(batch) if batch.classes else units.apply(batch.y)
        places = _places(batch, y)
        x = placed(compact_predictors(batch), places)
        ranks, sources = _sparse_ranks(x) if isinstance(x, Matrix) else _ranks(x, twice=boosted)
        return cls(
            x=x,
            places=places,
            ranks=ranks,
            sources=sources,
            boosted=boosted,
            y=y,
            units=units,
            weights=batch.counts,
            ids=batch.units if batch.relations.keys else batch.ids,
            coding=coding,
        )

    @cached_property
    def fill(self) -> Floats:
        assert isinstance(self.x, Matrix)
        return self.x.fill

    def restore_splits(
        self, estimator: Any, rows: Any = slice(None), *, ties_go_left: bool = True
    ) -> None:
        """Rewrite a tree that was grown on some of the rows, so that it reads the predictors."""
        tree, width = estimator.tree_, self.x.shape[1]
        nodes = np.flatnonzero(tree.children_left >= 0)
        left, right = tree.children_left[nodes], tree.children_right[nodes]
        own, columns = self.rows_in(tree, rows), self.sources[tree.feature[nodes]]
        _, below, missing_left = own.extremes(self.x, left, columns)
        above, _, missing_right = own.extremes(self.x, right, columns)
        below, above = np.nan_to_num(below, nan=-np.inf), np.nan_to_num(above, nan=np.inf)
        with np.errstate(invalid="ignore"):
            middle = below / 2 + above / 2
        # Neighbouring floats have none between them.
        middle = np.minimum(middle, np.nextafter(above, -np.inf))
        middle = middle if ties_go_left else np.maximum(np.nextafter(middle, -np.inf), below)
        # A side without values has only missing ones.
        middle = np.where(np.isinf(above), np.inf, np.where(np.isinf(below), -np.inf, middle))
        sizes = tree.weighted_n_node_samples
        missing_go_left = np.where(
            missing_left + missing_right > 0, missing_left > 0, sizes[left] > sizes[right]
        )
        if isinstance(self.x, Matrix):
            # A sparse column's missing values were taken as its usual one.
            fill = self.fill[columns]
            missing_go_left = np.where(np.isnan(fill), missing_go_left, fill <= middle)
        # Each of these is a view of the tree's own memory.
        tree.threshold[nodes], tree.missing_go_to_left[nodes] = middle, missing_go_left
        tree.feature[nodes] = columns
        tree.n_features = estimator.n_features_in_ = width

    def values(self, tree: Any) -> Floats:
        """Return each node's shares of the classes, or its values in the outcome's units."""
        if self.coding.classes:
            return np.asarray(tree.value[:, 0])
        # A booster's trees fit what is left over, which has no centre.
        units = evolve(self.units, center=np.zeros(1)) if self.boosted else self.units
        return units.undo(tree.value[:, :, 0])

    def finished(self, estimator: Any) -> TreeNodes:
        """Put a tree's own values in the outcome's units, and give its plain form."""
        tree = estimator.tree_
        if self.coding.classes:
            return TreeNodes.of(tree, self.values(tree))
        tree.value[:, :, 0] = self.values(tree)
        tree.impurity[:] = self.in_outcome_units(tree.impurity)
        return TreeNodes.of(tree, tree.value[:, :, 0])

    def columns_tried(self, mtry: int) -> int:
        """As large a share of the columns of ranks as `mtry` is of the predictors."""
        width: int = self.x.shape[1]
        tried = at_most("mtry", mtry, width, counted(width, "predictor"))
        return round(tried * len(self.sources) / width)

    def in_outcome_units(self, squares: Floats) -> Floats:
        """Sums of squares as the user would measure them. Of several outcomes, in variances."""
        return squares * self.units.scale**2 if self.y.ndim == 1 else squares

    def rows_in(self, tree: Any, rows: Any) -> NodeRows:
        """Return which of some rows are in each node of a tree that still reads the ranks."""
        return NodeRows.of(tree, tree.apply(self.ranks[rows]), np.arange(len(self.y))[rows])


def _ranks(x: Floats, *, twice: bool) -> tuple[Any, Positions]:
    """Return the columns of ranks, and the predictor that each is of."""
    ranks, sources = np.empty(x.shape, dtype=np.float32), np.arange(x.shape[1])
    for column, values in enumerate(x.T):
        ranks[:, column] = np.unique(values, return_inverse=True)[1]
    missing = np.isnan(x)
    if not twice and _trees_take_nan():
        ranks[missing] = np.nan
        return ranks, sources
    incomplete = np.flatnonzero(missing.any(axis=0))
    ranks = np.hstack([np.where(missing, np.float32(-1), ranks), ranks[:, incomplete]])
    return ranks, np.append(sources, incomplete)


def _sparse_ranks(x: Matrix) -> tuple[Any, Positions]:
    """Return the same as a SciPy matrix, in which a sparse column's usual value ranks as 0."""
    parts: list[Block] = []
    sources = []
    for block, at in x.placed:
        own = np.arange(len(at))
        if isinstance(block, SparseBlock):
            parts.append(block.ranked(by_rows=False))
        else:
            # scikit-learn takes no NaN in a sparse matrix.
            ranks, own = _ranks(block, twice=True)
            parts.append(ranks.astype(float))
        sources.append(at[own])
    both = Matrix.of(parts)
    both = both - np.nan_to_num(both.fill)
    return as_scipy(both, np.arange(both.shape[1])).astype(np.float32), np.concatenate(sources)


def _trees_take_nan() -> bool:
    """Early versions that accept NaN overlook splits on it, and trace its rows wrongly."""
    import sklearn

    return tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 9)


def _places(batch: Batch, y: Any) -> dict[int, Floats]:
    sizes = {at: len(batch.levels[batch.predictors[at]]) for at in unordered_columns(batch)}
    if not sizes:
        return {}
    targets = np.eye(y.max() + 1)[y] if batch.classes else y.reshape(len(y), -1)
    weights = np.ones(len(y)) if batch.counts is None else batch.counts
    distinct = distinct_rows(batch.ids)[0]
    return {
        at: level_places(dense(batch.matrix[:, [at]])[:, 0], size, targets, weights, distinct)
        for at, size in sizes.items()
    }


@frozen(kw_only=True, eq=False, repr=False)
class TreesFit(EstimatorFit):
    """Fitted trees. The plain ones predict; scikit-learn's are kept for `extract_fit_engine()`."""

    estimator: Any = spare_estimator()
    trees: Ensemble

    @property
    def takes_sparse(self) -> bool:
        return True

    def predict(self, x: Numbers) -> Floats:
        units = self.coding.inputs
        return self.coding.decode(self.trees.predict((x - units.center) / units.scale))

    def engine_object(self) -> Any:
        if self.estimator is None:
            raise ArgumentError(
                "The fit was saved with another version of scikit-learn, whose estimator this one "
                "cannot open. It predicts all the same."
            )
        return self.estimator

    def __repr__(self) -> str:
        count = sum(map(len, self.trees.rounds))
        return f"<{counted(count, 'tree')}>" if self.estimator is None else repr(self.estimator)


@frozen(eq=False)
class TreesPath:
    """Candidates that each take some leading rounds of one ensemble."""

    trees: Ensemble
    coding: EstimatorCoding
    counts: tuple[int, ...]
    weights: tuple[float, ...]

    def predict(self, x: Floats) -> Floats:
        trees = self.trees
        pairs = zip(self.weights, trees.sums(x, self.counts), strict=True)
        return np.array([self.coding.decode(trees.finished(trees.start + w * s)) for w, s in pairs])


def averaged(trees: list[TreeNodes], ranked: Ranked) -> Ensemble:
    """A forest's trees, or a single one."""
    rounds = tuple((tree,) for tree in trees)
    return Ensemble(rounds, np.zeros(1), 1 / len(trees), log_odds=False, places=ranked.places)


def smallest_node(min_n: int, batch: Batch) -> int:
    return at_most("min_n", min_n, len(batch.y), counted(len(batch.y), "row"))
