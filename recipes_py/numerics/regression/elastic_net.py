"""Ridge, the lasso and what lies between, solved exactly, with glmnet's meaning of the penalty."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from attrs import frozen

from recipes_py.numerics.arrays import Floats, Mask, chains, squared_lengths
from recipes_py.numerics.components.pca import principal_coordinates
from recipes_py.numerics.regression.lasso import Squares, lasso_minimum
from recipes_py.numerics.regression.sparse_squares import SparseElasticNet
from recipes_py.numerics.sparse.centred import SparseRows
from recipes_py.numerics.statistics.summary import Summary


@frozen(eq=False)
class ElasticNet:
    """Minimises RSS / 2n + penalty * (mixture * |b|_1 + (1 - mixture) * |b|^2 / 2 sd(y)).

    Here `b` are the slopes of the standardised columns, and standard deviations divide by n. The
    rows are held in principal coordinates, over sqrt(n): no more of them than there are columns.
    """

    axes: Floats
    singular: Floats
    y: Floats
    scale: Floats
    spread: float
    """The outcome's standard deviation."""

    @classmethod
    def of(cls, summary: Summary, *, standardize: bool) -> ElasticNet | SparseElasticNet:
        """The problem of regressing a summary's last column on the others."""
        width, root_n = len(summary.squares) - 1, np.sqrt(summary.rows)
        spreads = np.where(summary.constant, 1, np.sqrt(summary.squares) / root_n)
        scale = np.append(spreads[:-1] if standardize else np.ones(width), 1)
        summary = summary.rescaled(np.zeros_like(scale), scale)
        if isinstance(summary.factor, SparseRows) and width:
            return SparseElasticNet.of(summary, scale[:-1], float(spreads[-1]))
        found, y = principal_coordinates(summary, width)
        singular = found.singular_values / root_n
        return cls(found.loadings, singular, y[:, 0] / root_n, scale[:-1], float(spreads[-1]))

    def largest_penalty(self, mixture: float) -> float:
        """Return the penalty at which every slope has just become zero, or glmnet's substitute for
        ridge.
        """
        return float(np.abs(self.y @ self._x).max(initial=0)) / max(mixture, 1e-3)

    def slopes(self, penalties: Floats, mixture: float) -> Floats:
        """A column of slopes, in the columns' own units, for each penalty."""
        ridges = penalties * (1 - mixture) / self.spread
        shrunk = (self.singular * self.y)[:, None] / (self.singular[:, None] ** 2 + ridges)
        slopes = self.axes @ shrunk
        if mixture and len(self.singular):
            # The lasso could share a slope among twins in any way; the first takes it all.
            usable = self._not_repeats if mixture == 1 else np.ones(len(self.scale), dtype=bool)
            x, start = np.asfortranarray(self._x[:, usable]), np.zeros(int(usable.sum()))
            for at in np.argsort(-penalties)[: np.count_nonzero(penalties)]:
                lassos = np.full(len(start), penalties[at] * mixture)
                start = lasso_minimum(Squares(x, self.y, ridges[at]), lassos, start)
                slopes[:, at] = 0
                slopes[usable, at] = start
        return np.asarray(slopes / self.scale[:, None])

    @cached_property
    def _x(self) -> Floats:
        return np.asarray((self.axes * self.singular).T)

    @cached_property
    def _not_repeats(self) -> Mask:
        return not_repeats(self._x)


def not_repeats(x: Floats) -> Mask:
    """The columns that are not, up to sign, copies of an earlier one."""
    lengths = np.sqrt(squared_lengths(x.T))
    # Twins have the same projection on any line, so they sort next to each other.
    marks = np.abs(np.cos(np.arange(1, len(x) + 1)) @ x)
    order, first = np.argsort(marks), np.ones(x.shape[1], dtype=bool)
    close = np.diff(marks[order]) <= 1e-10 * lengths.max(initial=0)
    for run in (order[each] for each in chains(close)):
        for column in np.sort(run)[1:]:
            earlier, own = x[:, run[run < column]], x[:, [column]]
            gaps = np.minimum(abs(earlier - own).max(axis=0), abs(earlier + own).max(axis=0))
            first[column] = gaps.min() > 1e-10 * lengths[column]
    return first


def penalty_range(top: float, rows: int, columns: int, count: int = 100) -> Floats:
    """glmnet's default penalties, falling from `top`."""
    return np.asarray(top * np.geomspace(1, 1e-2 if rows < columns else 1e-4, count))


def reaching(penalties: Floats, penalty: float) -> Floats:
    """A falling run of penalties, stretched if need be to end at a smaller one."""
    if not 0 < penalty < penalties[-1]:
        return penalties
    return np.geomspace(penalties[0], penalty, len(penalties))
