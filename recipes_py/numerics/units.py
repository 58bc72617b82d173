"""The units in which a model sees its columns."""

from __future__ import annotations

import numpy as np
from attrs import frozen

from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.statistics.summary import Summary


@frozen(eq=False)
class Units:
    """A model sees `(x - center) / scale`. Each method also takes a single column as a vector."""

    center: Floats
    scale: Floats

    @classmethod
    def unchanged(cls, x: Floats) -> Units:
        return cls(np.zeros(x.shape[1:] or 1), np.ones(x.shape[1:] or 1))

    @classmethod
    def standard(cls, x: Floats) -> Units:
        """Standard deviations from the mean. A constant column is only centred."""
        summary = Summary.of_rows(np.ascontiguousarray(x).reshape(len(x), -1))
        return cls(summary.mean, summary.unit)

    @classmethod
    def for_trees(cls, x: Floats) -> Units:
        """The columns' own units, but standard ones where those are tiny, huge or far from zero.

        scikit-learn's trees hold predictors in single precision, and take values within 1e-7 of
        each other as equal, so they would not see such a column vary.
        """
        spread, size = np.ptp(x, axis=0), np.abs(x).max(axis=0)
        awkward = (spread < 1e-3) | (size > 1e4 * spread) | (size > 1e30)
        if not awkward.any():
            return cls.unchanged(x)
        standard = cls.standard(x)
        return cls(np.where(awkward, standard.center, 0), np.where(awkward, standard.scale, 1))

    def apply(self, x: Floats) -> Floats:
        """A copy in these units, laid out by rows so that no result depends on the layout."""
        values: Floats = np.subtract(x, self.center, order="C")
        values /= self.scale
        return values

    def undo(self, values: Floats) -> Floats:
        return values * self.scale + self.center
