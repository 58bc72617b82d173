"""A column's values in bins, which merge, and give exact medians and counts with a second look.

Bins alternate: the values between two edges, then those equal to an edge. A figure needs the
values of only the few open bins that its ranks fall in.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.numerics.statistics.distributions import RowDistributions

EDGES = 255
HASHED = 20_000
"""About how many of a column's distinct values are kept, to tell whether there are very many."""


def edges_for(sample: Floats) -> Floats:
    values = np.sort(sample[np.isfinite(sample)])
    few = np.unique(values)
    return few if len(few) <= EDGES else np.unique(values[:: -(-len(values) // EDGES)])


def bins_of(values: Floats, edges: Floats) -> Positions:
    below = np.searchsorted(edges, values)
    return np.asarray(2 * below + (np.append(edges, np.nan)[below] == values))


@frozen(eq=False)
class Histogram:
    counts: Floats
    sums: Floats
    hashes: Positions
    """Those of the distinct values' hashes that fall in the lowest `share` of all hashes."""

    @classmethod
    def of(cls, values: Floats, counts: Floats, edges: Floats, share: float) -> Histogram:
        bins, size = bins_of(values, edges), 2 * len(edges) + 1
        hashes = pd.util.hash_array(values + 0.0 if share else values[:0])
        return cls(
            np.bincount(bins, counts, size).astype(float),
            np.bincount(bins, counts * values, size).astype(float),
            np.unique(hashes[hashes <= share * 2.0**64]),
        )

    @classmethod
    def merged(cls, parts: Sequence[Histogram]) -> Histogram:
        return cls(
            np.sum([part.counts for part in parts], axis=0),
            np.sum([part.sums for part in parts], axis=0),
            np.unique(np.concatenate([part.hashes for part in parts])),
        )

    def has_more_than(self, distinct: float, share: float) -> bool:
        """Whether there are over so many distinct values, by a margin of ten standard errors."""
        expected = distinct * share
        return bool(len(self.hashes) > expected + (10 * expected**0.5 + 50) * (share < 1))

    def open_bins(self, trim: float | None = None) -> set[int]:
        """Those in which a trimmed mean's ends fall, or without a `trim` all that have values."""
        wanted = np.flatnonzero(self.counts)
        if trim is not None and len(wanted):
            ends = np.cumsum(self.counts)
            cut = min(int(ends[-1] * trim), (ends[-1] - 1) // 2)
            wanted = np.searchsorted(ends, [cut, ends[-1] - 1 - cut], "right")
        return {at for at in wanted.tolist() if at % 2 == 0}

    def as_rows(self, edges: Floats, known: Set[int], values: ValueCounts) -> RowDistributions:
        """The values of the `known` bins, and of each other bin its mean."""
        with np.errstate(invalid="ignore"):
            means = self.sums / self.counts
        means[1::2], whole = edges, self.counts > 0
        whole[list(known)] = False
        rows = np.append(means[whole], values.values)
        return RowDistributions(rows[:, None], np.append(self.counts[whole], values.counts))


@frozen(eq=False)
class ValueCounts:
    values: Floats
    counts: Floats

    @classmethod
    def of(cls, values: Floats, counts: Floats) -> ValueCounts:
        distinct, places = np.unique(values, return_inverse=True)
        return cls(distinct, np.bincount(places, counts, len(distinct)).astype(float))

    @classmethod
    def merged(cls, parts: Sequence[ValueCounts]) -> ValueCounts:
        values = np.concatenate([np.empty(0), *(part.values for part in parts)])
        return cls.of(values, np.concatenate([np.empty(0), *(part.counts for part in parts)]))


def merged_by_column(parts: Sequence[Mapping[int, Any]]) -> dict[int, Any]:
    return {at: type(one).merged([part[at] for part in parts]) for at, one in parts[0].items()}
