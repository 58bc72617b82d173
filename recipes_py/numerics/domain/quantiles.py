"""Limits of T² and Q, as quantiles of the distances of held-out rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from attrs import define, evolve, field, frozen

from recipes_py.errors import InputError
from recipes_py.numerics.arrays import Floats, Positions

LOG_ODDS = np.concatenate([np.arange(-5, 10, 0.25), [10, 12, 15, 20, 37]])
"""The levels at which limits are kept. Saved files depend on them."""
_OUTSIDE = 1 / (1 + np.exp(LOG_ODDS))
_POWER = 0.25
"""The tail beyond the largest distance is taken to be exponential in this power of them."""
_LARGEST_ROOT = 1e305**_POWER


@define(eq=False, repr=False, init=False)
class LimitTable:
    """A table that is worked out when it is first read, saved or pickled, and not during a fit."""

    values: Floats | None
    """The number of components, by T² and Q, by `LOG_ODDS`. None if there were too few rows."""
    _compute: Callable[[], Floats | None] | None = field(metadata={"saved": False})

    def __init__(self, compute: Callable[[], Floats | None]) -> None:
        self._compute = compute

    def __getattr__(self, name: str) -> Any:
        if name != "values":
            raise AttributeError(name)
        # Another thread may have filled the table since `values` was looked for.
        if (compute := self._compute) is not None:
            self.values = compute()
            self._compute = None
        return self.values


@frozen(kw_only=True, eq=False)
class HeldOutLimits:
    freedom: int
    """The number of rows, less one if they were centred."""
    rounding: float
    """The Q that rounding can give a row with no residual."""
    count: int
    table: LimitTable | None = None

    def at(self, level: float) -> tuple[float, float]:
        """Return the T² and the Q that a share `level` of new rows are both within."""
        if self.table is None or self.table.values is None:
            raise InputError(
                "limits come from holding out training rows, which takes at least 4 distinct rows, "
                "or 2 groups with 3 rows each. Fit on more."
            )
        odds = np.log(level / (1 - level))
        t2, q = (float(np.interp(odds, LOG_ODDS, e)) for e in self.table.values[self.count - 1])
        return t2, max(q, self.rounding)

    def leading(self, count: int) -> HeldOutLimits:
        return evolve(self, count=count)


def joint_limits(t2: Floats, q: Floats | None, counts: Floats, units: Positions) -> Floats:
    """Return a row of limits of T², and one of Q, for the levels of `LOG_ODDS`.

    Each row stands for `counts` observations, and rows of the same unit may be alike. `q` is None
    where the components leave nothing.
    """
    first = _Tail.of(t2, counts, units)
    if q is None:
        return np.array([first.limits(_OUTSIDE), np.zeros(len(_OUTSIDE))])
    second = _Tail.of(q, counts, units)
    # Each distance is allowed the same share of the rows, and some rows are beyond both limits.
    nearer = np.minimum(first.shares, second.shares)
    order = np.argsort(nearer, kind="stable")
    either = counts[order].cumsum() / counts.sum()
    counted = np.maximum(_OUTSIDE, max(first.size, second.size))
    each = _OUTSIDE * np.clip(np.interp(counted, either, nearer[order]) / counted, 0.5, 1)
    return np.array([first.limits(each), second.limits(each)])


@frozen(eq=False)
class _Tail:
    """The largest of some distances, and how many independent rows they are worth."""

    roots: Floats
    """The distances to the `_POWER`, from the largest down."""
    counts: Floats
    shares: Floats
    """For each row in its own place, the share of the observations that are as far or farther."""
    independent: float
    size: float
    """The share of the observations that the shape of the tail is judged by."""

    @classmethod
    def of(cls, distances: Floats, counts: Floats, units: Positions) -> _Tail:
        order, total = np.argsort(-distances, kind="stable"), counts.sum()
        shares = np.empty(len(order))
        shares[order] = counts[order].cumsum() / total
        size = float(np.clip(2 / np.sqrt(units.max() + 1), 0.02, 0.3))
        far = shares - counts / total < size
        far[order[-1]] = False
        # The design effect: how much more the units' counts of far rows vary than chance allows.
        rate = counts[far].sum() / total
        effect = (np.bincount(units, counts * (far - rate)) ** 2).sum() / (
            rate * (1 - rate) * total
        )
        independent = total / max(effect, total / len(counts))
        roots = np.minimum(distances[order] ** _POWER, _LARGEST_ROOT)
        return cls(roots, counts[order], shares, independent, size)

    def limits(self, outside: Floats) -> Floats:
        """Return the distances that these shares of new rows are expected to pass."""
        before = (self.counts.cumsum() - self.counts) / self.counts.sum()
        # Of n independent rows, a new one passes the j-th largest with a chance of j / (n + 1).
        middles = before + self.counts / self.counts.sum() / 2
        chances = (middles * self.independent + 0.5) / (self.independent + 1)
        seen = np.maximum(outside, max(chances[0], 1 / (self.independent + 1)))
        edge = min(int(before.searchsorted(self.size)), len(before) - 1)
        excess = np.average(self.roots[:edge] - self.roots[edge], weights=self.counts[:edge])
        # This allows for the error in the mean excess, as Student's t does for a deviation.
        used = max(before[edge] * self.independent, 2)
        beyond = excess * used * ((seen / outside) ** (1 / used) - 1)
        roots = np.interp(-np.log(seen), -np.log(chances[::-1]), self.roots[::-1]) + beyond
        return np.asarray(np.minimum(roots, _LARGEST_ROOT) ** (1 / _POWER))
