"""The units in which a model sees its columns."""

from __future__ import annotations

import numpy as np
from attrs import frozen

from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.sparse.matrix import Matrix, Numbers, extremes
from recipes_py.numerics.statistics.summary import Summary


@frozen(eq=False)
class Units:
    """A model sees `(x - center) / scale`. Each method also takes a single column as a vector."""

    center: Floats
    scale: Floats

    @classmethod
    def unchanged(cls, x: Numbers) -> Units:
        return cls(np.zeros(x.shape[1:] or 1), np.ones(x.shape[1:] or 1))

    @classmethod
    def standard(cls, x: Numbers) -> Units:
        """Standard deviations from the mean or the sparse fill. A constant is only centred."""
        if isinstance(x, Matrix):
            summary = Summary.of_rows(x)
            return cls(np.where(np.isnan(x.fill), summary.mean, x.fill), summary.unit)
        summary = Summary.of_rows(np.ascontiguousarray(x).reshape(len(x), -1))
        return cls(summary.mean, summary.unit)

    @classmethod
    def for_trees(cls, y: Floats) -> Units:
        """Units for an outcome, in which a tree can tell its values apart and none is rounded.

        scikit-learn takes a node with a variance below 2e-16 as pure, and finds that variance from
        sums of squares about zero. Several outcomes are standardised, so that each counts alike.
        """
        if y.ndim > 1:
            return cls.standard(y)
        values = np.unique(y)
        spread, size = values[-1] - values[0], np.abs(values).max()
        center = values[len(values) // 2] if size > 1e4 * spread else 0.0
        # The lower bound keeps squares from overflowing.
        finest = max(np.diff(values).min(initial=spread), spread * 1e-100) or 1.0
        scale = 1.0 if 1e-5 < finest < 1e30 else 2.0 ** np.floor(np.log2(finest))
        return cls(np.array([center]), np.array([scale]))

    @classmethod
    def for_single(cls, x: Numbers) -> Units:
        """Return units in which float32 keeps each column's values apart. Most stay as they are."""
        low, high = map(np.atleast_1d, extremes(x))
        spread = np.nan_to_num(high - low)
        # At 2**11 times its spread from zero, a column has about 4,000 float32 values left.
        center = np.where((spread > 0) & (np.abs(low) > 2.0**11 * spread), low, 0.0)
        return cls(center, _power_of_two(spread, 1e-25, 1e25))

    @classmethod
    def for_boosted_outcome(cls, y: Floats) -> Units:
        """Return units for an outcome in float32, whose gains XGBoost ignores below 1e-6."""
        return cls(cls.for_single(y).center, _power_of_two(np.std(y, keepdims=True), 1e-2, 1e12))

    def apply(self, x: Floats) -> Floats:
        """A copy in these units, laid out by rows so that no result depends on the layout."""
        values: Floats = np.subtract(x, self.center, order="C")
        values /= self.scale
        return values

    def undo(self, values: Floats) -> Floats:
        return values * self.scale + self.center


def _power_of_two(sizes: Floats, low: float, high: float) -> Floats:
    """Return 1 for the sizes in a range, and for others a scale that divides without rounding."""
    outside = (sizes > 0) & ((sizes < low) | (sizes > high))
    return np.asarray(2.0 ** np.floor(np.log2(np.where(outside, sizes, 1.0))))
