"""Sample quantiles, by Hyndman and Fan's numbers for the definitions."""

from __future__ import annotations

import numpy as np
from attrs import frozen

from recipes_py.numerics.arrays import EPS, Floats, Mask, Positions

# For the definitions that interpolate, how far the first and last values are moved inwards.
_INSETS = {4: (0, 1), 5: (0.5, 0.5), 6: (0, 0), 8: (1 / 3, 1 / 3), 9: (3 / 8, 3 / 8)}


@frozen(eq=False)
class Sample:
    """One column's values, and how often each was observed."""

    values: Floats
    counts: Floats | None = None
    """None if each was observed once."""

    @classmethod
    def known(cls, column: Floats, counts: Floats | None) -> Sample:
        """The values that are not missing."""
        whole, missing = cls(column, counts), np.isnan(column)
        return whole.where(~missing) if missing.any() else whole

    @property
    def size(self) -> int:
        return len(self.values) if self.counts is None else round(self.counts.sum())

    def where(self, rows: Mask) -> Sample:
        return Sample(self.values[rows], None if self.counts is None else self.counts[rows])

    def has_distinct(self, count: int) -> bool:
        """Whether there are so many different values. The first few usually settle it."""
        first = self.values[: 8 * count + 32].tolist()
        if (found := len(set(first)) >= count) or len(first) == len(self.values):
            return found
        return len(np.unique(self.values)) >= count

    def ranked(self, places: Positions) -> Floats:
        """The values at some places, from 0, among the sorted observations."""
        if self.counts is None:
            return np.sort(self.values)[places]
        order = np.argsort(self.values)
        # The middle of an observation is safely inside a value's share, if counts are fractional.
        found = np.searchsorted(self.counts[order].cumsum(), places + 0.5, "right")
        return self.values[order[np.minimum(found, len(order) - 1)]]

    def quantiles(self, probs: Floats, type: int = 7) -> Floats:
        size = self.size
        rank = _ranks(size, np.asarray(probs), type).clip(1, size)
        low, high = self.ranked(np.array([np.floor(rank), np.ceil(rank)], dtype=np.intp) - 1)
        share = rank % 1
        return np.asarray(np.where(low == high, low, (1 - share) * low + share * high))


def sample_quantiles(values: Floats, probs: Floats, type: int = 7) -> Floats:
    """Quantiles of one or more values, none of them missing."""
    return Sample(values).quantiles(probs, type)


def _ranks(size: int, probs: Floats, type: int) -> Floats:
    """Where the quantiles lie among the sorted values, counted from 1."""
    if type == 7:
        # Callers ask which quantiles are tied, and the last bit decides that. Ranks counted from 1
        # round as R's do; NumPy's, counted from 0, do not.
        return 1 + (size - 1) * probs
    if type == 3:
        return np.asarray(np.rint(size * probs))
    first, last = _INSETS.get(type, (0, 1))
    rank = first + probs * (size + 1 - first - last)
    if type == 1:
        return np.asarray(np.ceil(rank))
    if type == 2:
        below = np.floor(rank * (1 + 4 * EPS))
        return np.asarray(below + np.where(rank > below, 1, 0.5))
    return np.where(np.abs(rank - np.rint(rank)) < 4 * EPS, np.rint(rank), rank)
