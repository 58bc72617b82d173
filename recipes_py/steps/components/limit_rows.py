"""The training rows that the limits of `applicability()` are cross-validated on."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.relations import Relations
from recipes_py.columns.weights import Weights
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.numerics.domain.held_out import held_out_distances
from recipes_py.numerics.domain.quantiles import HeldOutLimits, LimitTable, joint_limits
from recipes_py.numerics.domain.space import Domain
from recipes_py.numerics.sparse.matrix import Matrix, Numbers, beside
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.resampling.inner import inner_folds

FEWEST_ROWS, MOST_ROWS, MOST_CELLS = 2000, 20_000, 2**22
FEWEST_FOLDS, MOST_FOLDS, WORK = 10, 50, 1e8
"""Few rows get more folds, because each row that is held out then changes the fit more."""


def sampled(rows: Positions, width: int) -> Positions:
    """Choose the rows to keep: all of them, or a random sample that is always the same."""
    most = min(max(MOST_CELLS // width, FEWEST_ROWS), MOST_ROWS)
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


@frozen(kw_only=True, eq=False)
class LimitRows:
    x: Numbers
    """The columns, on the scale on which the components were fitted."""
    y: Floats
    """The outcomes of a PLS, likewise. For a PCA it has no columns."""
    weights: Weights | None
    units: Positions
    times: Positions | None
    related: bool
    """Whether groups or times were given. If not, equal rows are taken to be copies."""

    @classmethod
    def of(cls, rows: Batch, x: Numbers, y: Floats) -> LimitRows:
        """Keep what is needed of some rows, which have this `x` and `y`."""
        related = bool(rows.relations.keys) or rows.times is not None
        return cls(
            x=x, y=y, weights=rows.weights, units=rows.units, times=rows.times, related=related
        )

    def limiting(self, domain: Domain) -> Domain:
        """Return the domain with limits that will come from these rows."""
        limits = domain.limits
        assert isinstance(limits, HeldOutLimits)
        table = LimitTable(partial(self._table, limits, domain.rows))
        return evolve(domain, limits=evolve(limits, table=table))

    def _table(self, limits: HeldOutLimits, fitted_rows: int) -> Floats | None:
        values, width = beside(self.x, self.y), self.x.shape[1]
        weights: Any = np.ones(len(values)) if self.weights is None else self.weights.values
        counts = weights if self.weights and self.weights.frequency else np.ones(len(values))
        if len(values) < 4:
            return None
        spreads = _common_spread(self.x, counts, weights * (counts.sum() / weights.sum()))
        units, times = pd.Series(self.units), self.times
        if not self.related:
            same = _equal_rows(self.x)
            firsts = np.unique(same, return_index=True)[1]
            units = pd.Series(Relations(keys=(units, pd.Series(same))).groups).take(firsts)
            sums = pd.DataFrame(self.y * weights[:, None]).groupby(same).sum().to_numpy()
            weights, counts = np.bincount(same, weights), np.bincount(same, counts)
            values = beside(self.x[firsts], sums / weights[:, None])
        relations = Relations(keys=(units,), time=None if times is None else pd.Series(times))
        rows = Batch.of(units.to_frame(), relations=relations)
        v = np.clip(WORK / (np.prod(values.shape) * min(values.shape)), FEWEST_FOLDS, MOST_FOLDS)
        few = times is not None or isinstance(values, Matrix)
        folds = inner_folds(rows, FEWEST_FOLDS if few else int(v), 0, every_row=True)
        if min(len(inside) for inside, _ in folds) < 3:
            return None
        distances, centred = np.empty((2, len(values), limits.count)), limits.freedom < fitted_rows
        for inside, outside in folds:
            own = weights[inside] * (counts[inside].sum() / weights[inside].sum())
            distances[:, outside] = held_out_distances(
                Summary.of_rows(values[inside], own),
                values[outside][:, :width],
                limits.count,
                centred=centred,
                spreads=spreads,
            )
        t2, q = distances
        if counts.sum() < 0.9 * fitted_rows:
            # A sample overstates its small components, and so understates T². Over all the rows,
            # the mean T² is the number of components.
            t2 *= np.maximum(np.arange(1, limits.count + 1) / np.average(t2, 0, counts), 1)
        left = (q > limits.rounding).any(axis=0) & (np.arange(1, limits.count + 1) < width)
        return np.array(
            [
                joint_limits(t2[:, at], q[:, at] if left[at] else None, counts, rows.units)
                for at in range(limits.count)
            ]
        )


def _common_spread(x: Numbers, *weightings: Floats) -> Floats | None:
    """Return the columns' deviations if they have been standardised, here or by an earlier step."""
    for weights in weightings:
        summary = Summary.of_rows(x, weights)
        varying = summary.squares[~summary.constant]
        if len(varying) and np.ptp(varying) <= 1e-6 * varying[0]:
            return summary.unit
    return None


def _equal_rows(x: Numbers) -> Positions:
    """Number the rows so that those which are equal, but for rounding, share a number."""
    if isinstance(x, Matrix):
        x = x @ np.random.default_rng(0).standard_normal((x.shape[1], 3))
    rounded = np.round((x - x[0]) / np.maximum(np.ptp(x, axis=0), 1e-300), 9) + 0.0
    return pd.factorize(np.array([row.tobytes() for row in rounded], dtype=object))[0]
