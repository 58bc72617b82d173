"""Which new rows a rank-deficient fit can predict."""

from __future__ import annotations

import numpy as np
from attrs import frozen

from recipes_py.numerics.arrays import Floats, Mask, Positions, other_than
from recipes_py.numerics.statistics.summary import constant_columns


@frozen(eq=False)
class Aliasing:
    """The linear relations that held among the training rows' predictors.

    For a row that breaks one, the prediction would depend on which column was left out. A constant
    predictor leaves no such choice, so it is in no relation.
    """

    columns: Positions
    """The predictors that were left out, one for each relation."""
    centre: Floats
    relations: Floats
    """`(x - centre) @ relations` is zero in the training rows, to within `limits`."""
    limits: Floats

    @classmethod
    def of(cls, x: Floats, kept: Positions, intercept: bool) -> Aliasing | None:
        """None if there are no relations, or if there are only because the rows ran out.

        Such a fit passes through every row, and is the model of its first predictors.
        """
        columns = other_than(kept, x.shape[1])
        left_out = x[:, columns]
        columns = columns[~constant_columns(left_out) if intercept else left_out.any(axis=0)]
        if not len(columns):
            return None
        # Copies of a row fall on the same point of any line.
        points = np.unique((x * np.cos(np.arange(1, x.shape[1] + 1))).sum(axis=1))
        if len(points) <= len(kept) + intercept:
            return None
        centre = x.mean(axis=0) * intercept
        centred = x - centre
        lengths = np.linalg.norm(centred[:, kept], axis=0)
        shares = np.linalg.lstsq(centred[:, kept] / lengths, centred[:, columns], rcond=None)[0]
        relations = np.zeros((x.shape[1], len(columns)))
        relations[kept], relations[columns] = -shares / lengths[:, None], np.eye(len(columns))
        limits = 1e-6 * np.abs(x[:, columns]).max(axis=0)
        seen = np.abs(centred @ relations).max(axis=0)
        return cls(columns, centre, relations, limits + 10 * seen)

    def broken(self, x: Floats) -> Mask:
        """Rows by relations."""
        centred = x - self.centre
        rounding = 1e-6 * np.abs(centred) @ np.abs(self.relations)
        return np.asarray(np.abs(centred @ self.relations) > self.limits + rounding)
