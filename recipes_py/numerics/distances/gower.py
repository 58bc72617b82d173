"""Nearest rows by Gower's distance, which mixes numbers and categories and skips missing values."""

from __future__ import annotations

import numpy as np
from attrs import frozen

from recipes_py.numerics.arrays import Floats, Mask, Positions
from recipes_py.numerics.statistics.summary import is_constant

TIED = 1e-12
"""Distances that differ by less than this differ by rounding alone."""


@frozen(eq=False)
class Gower:
    """Distances to some reference rows, whose ranges scale the numeric columns."""

    numeric: Positions
    """The numeric columns that vary; the others cannot tell rows apart."""
    nominal: Positions
    low: Floats
    span: Floats
    scaled: Floats
    """The numeric columns from 0 to 1, with 0 where they are missing."""
    codes: Floats
    present: Floats
    """1 or 0 for each of the numeric columns, and then each nominal one."""

    @classmethod
    def to(cls, rows: Floats, is_nominal: Mask) -> Gower:
        """`rows` hold numbers, or codes in the nominal columns, and NaN for missing values."""
        low, high = np.fmin.reduce(rows), np.fmax.reduce(rows)
        numeric = np.flatnonzero(~is_nominal & ~is_constant(low, high))
        nominal = np.flatnonzero(is_nominal)
        low, span = low[numeric], (high - low)[numeric]
        scaled = np.ascontiguousarray(np.nan_to_num((rows[:, numeric] - low) / span))
        present = ~np.isnan(rows[:, np.concatenate([numeric, nominal])])
        codes = np.ascontiguousarray(rows[:, nominal])
        return cls(numeric, nominal, low, span, scaled, codes, present.astype(np.float64))

    def distances(self, rows: Floats) -> Floats:
        """From each row to each reference row; infinite where the two share no column."""
        from scipy.spatial.distance import cdist

        count = len(self.numeric)
        present = ~np.isnan(rows[:, np.concatenate([self.numeric, self.nominal])])
        shared = present @ self.present.T
        total = np.zeros_like(shared)
        if count:
            scaled = np.nan_to_num((rows[:, self.numeric] - self.low) / self.span)
            # What lies beyond the range is added apart, so that nothing large has to cancel.
            inside = np.clip(scaled, 0, 1)
            theirs = self.present[:, :count]
            total += cdist(inside, self.scaled, "cityblock")
            # Take back what was counted against the 0 that stands for a missing value.
            total -= ~present[:, :count] @ self.scaled.T
            total -= inside.sum(axis=1)[:, None] - inside @ theirs.T
            if (beyond := np.abs(scaled - inside)).any():
                total += beyond @ theirs.T
        if count := len(self.nominal):
            # NaN equals nothing, so only values that both rows have can agree.
            agreed = count * (1 - cdist(rows[:, self.nominal], self.codes, "hamming"))
            total += present[:, -count:] @ self.present[:, -count:].T - np.rint(agreed)
        return np.divide(total, shared, out=np.full_like(total, np.inf), where=shared > 0)


def nearest(distances: Floats, count: int) -> tuple[Positions, Positions]:
    """Pairs of a row and one of its `count` nearest columns, by row and then nearest first.

    A tie goes to the earlier column. A column at an infinite distance is never among them.
    """
    count = min(count, distances.shape[1])
    limit = np.partition(distances, count - 1, axis=1)[:, [count - 1]]
    chosen = distances < limit - TIED
    tied = (distances <= limit + TIED) & ~chosen & np.isfinite(limit)
    chosen |= tied & (tied.cumsum(axis=1, dtype=np.int32) <= count - chosen.sum(axis=1)[:, None])
    rows, columns = np.nonzero(chosen)
    order = np.lexsort((np.round(distances[rows, columns] / TIED), rows))
    return rows[order], columns[order]
