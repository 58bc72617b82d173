"""The Box-Cox and Yeo-Johnson families, and their maximum-likelihood powers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from attrs import frozen

from recipes_py.numerics.arrays import Floats, Mask
from recipes_py.numerics.curves.minima import minima
from recipes_py.numerics.curves.quadrature import condensed

NEGLIGIBLE = 1e-3
"""As in R, a power this near to 0 is the logarithm, and one this near to a limit is at it."""

_NEARLY_ZERO = 2.0**-200
"""A power that gives the logarithm to the last bit, without dividing by zero."""
_CACHED_CELLS = 2**16


def box_cox(values: Floats, powers: Floats) -> Floats:
    """The transform of a matrix, with a power for each column."""
    results = np.empty(values.shape, order="F")
    for given, out, power in _blocks(values, results, powers):
        _raise(np.log(given, out=out), power)
    return results


def box_cox_inverse(values: Floats, power: float) -> Floats:
    return np.exp(_lowered(values, power))


def yeo_johnson(values: Floats, powers: Floats) -> Floats:
    """The transform of a matrix, with a power for each column."""
    results = np.empty(values.shape, order="F")
    for given, out, power in _blocks(values, results, powers):
        if (negative := given < 0).any():
            _raise(np.log1p(np.abs(given), out=out), power, negative)
            np.copysign(out, given, out=out)
        else:
            _raise(np.log1p(given, out=out), power)
    return results


def yeo_johnson_inverse(values: Floats, power: float) -> Floats:
    powers = np.where(values < 0, 2 - power, power)
    return np.copysign(np.expm1(_lowered(np.abs(values), powers)), values)


@frozen(eq=False)
class Likelihood:
    """All that the search needs of a column: some hundred points, however many rows it has."""

    logs: Floats
    shares: Floats
    """The points' weights, which sum to 1."""
    signs: Floats
    """-1 where the point stands for negative values, whose power is 2 less the column's."""

    @classmethod
    def of(
        cls, values: Floats, counts: Floats | None, limits: tuple[float, float], *, shifted: bool
    ) -> Likelihood:
        """For Yeo-Johnson if `shifted`, and otherwise for Box-Cox."""
        sides = [(1.0, values, counts)]
        if (negative := values < 0).any():
            sides = [
                (sign, sign * values.compress(rows), None if counts is None else counts[rows])
                for sign, rows in ((1.0, ~negative), (-1.0, negative))
                if rows.any()
            ]
        parts = []
        for sign, sizes, weights in sides:
            # The variance holds the squares, which grow at twice the power.
            rate = 2 * max(abs(limit if sign > 0 else 2 - limit) for limit in limits)
            nodes, weights = condensed((np.log1p if shifted else np.log)(sizes), weights, rate)
            parts.append((nodes, weights, np.full(len(nodes), sign)))
        logs, shares, signs = map(np.concatenate, zip(*parts, strict=True))
        shares /= shares.sum()
        # Dividing by the geometric mean keeps the powers of large values from overflowing or
        # cancelling. With both signs it would change the likelihood.
        return cls(logs - shares @ logs if len(sides) == 1 else logs, shares, signs)


def best_powers(columns: Sequence[Likelihood], limits: tuple[float, float]) -> Floats:
    """For each column, the power within limits under which it is likeliest to be normal."""
    if not columns:
        return np.empty(0)
    sizes = np.array([len(each.logs) for each in columns])
    starts = sizes.cumsum() - sizes
    logs, shares, signs = np.hstack([(each.logs, each.shares, each.signs) for each in columns])
    jacobians = 2 * np.add.reduceat(shares * signs * logs, starts)

    def losses(powers: Floats) -> Floats:
        own = (1 - signs) + signs * powers.repeat(sizes)
        own[own == 0] = _NEARLY_ZERO
        results = signs * np.expm1(own * logs) / own
        results -= np.add.reduceat(shares * results, starts).repeat(sizes)
        loss = np.log(np.add.reduceat(shares * results**2, starts)) - (powers - 1) * jacobians
        # Where a power overflows, slope the search back towards those that do not.
        return np.where(np.isfinite(loss), loss, 1e6 + np.abs(powers - 1))

    # Brent's method at R's tolerance stops where R does.
    with np.errstate(all="ignore"):
        return minima(losses, len(columns), limits, tolerance=1e-4)


def _blocks(values: Floats, out: Floats, powers: Floats) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Matching parts of two matrices, small enough to stay in the cache, and their powers."""
    width = max(_CACHED_CELLS // max(len(values), 1), 1)
    for left in range(0, len(powers), width):
        for top in range(0, len(values), _CACHED_CELLS):
            part = np.s_[top : top + _CACHED_CELLS, left : left + width]
            yield values[part], out[part], powers[left : left + width]


def _raise(logs: Floats, powers: Floats, negative: Mask | None = None) -> None:
    """Turn logarithms, in place, into `(x**power - 1) / power`."""
    own, mirrored = (
        np.where(np.abs(p) < NEGLIGIBLE, _NEARLY_ZERO, p) for p in (powers, 2 - powers)
    )
    if negative is not None:
        own = np.where(negative, mirrored, own)
    logs *= own
    np.expm1(logs, out=logs)
    logs /= own


def _lowered(values: Floats, power: Floats | float) -> Floats:
    """The inverse of `_raise`; beyond its range, the infinite limit on that side."""
    logs = np.log1p(np.maximum(power * values, -1)) / power
    return np.where(np.abs(power) < NEGLIGIBLE, values, logs)
