"""A few weighted points that stand for many, in the mean of any smooth function of them."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

from recipes_py.numerics.arrays import Floats

_RUN = 16384
"""Points taken at a time, so that their polynomials stay in the processor's cache."""
_FEW = 8
"""The polynomials of low degree. BLAS takes this many rows twice as fast as one fewer."""


def condensed(points: Floats, weights: Floats | None, rate: float) -> tuple[Floats, Floats]:
    """Nodes and weights that give the points' sum of `exp(t * x)` for any `t` within `rate` of 0.

    The nodes are Chebyshev's, and have the points' Chebyshev moments. The error is that of rounding
    the largest term. Some weights may be negative.
    """
    low, high = float(points.min()), float(points.max())
    middle, half = (low + high) / 2, (high - low) / 2
    # Past this degree, the Chebyshev series of the exponential is below rounding.
    groups = 2 * math.ceil((8 + 8.6 * math.sqrt(rate * half)) / (2 * _FEW))
    if len(points) <= (count := groups * _FEW):
        return points, np.ones(len(points)) if weights is None else weights
    nodes, to_weights = _rule(count)
    products, size = np.zeros((_FEW, groups)), min(len(points), _RUN)
    fine, coarse = np.ones((_FEW + 1, size)), np.ones((groups, size))
    for start in range(0, len(points), _RUN):
        run = points[start : start + _RUN]
        few, many = fine[:, : len(run)], coarse[:, : len(run)]
        np.subtract(run, middle, out=few[1])
        few[1] *= 1 / half if half > 1e-300 else 0
        _fill_chebyshev(few)
        many[1] = few[_FEW]
        _fill_chebyshev(many)
        if weights is not None:
            many = many * weights[start : start + _RUN]
        products += np.dot(few[:_FEW], many.T)
    # 2 T(a) T(b) = T(a + b) + T(a - b), so two short sets of polynomials give every moment.
    moments = products.T.ravel()
    for at in range(_FEW, count, _FEW):
        moments[at + 1 : at + _FEW] *= 2
        moments[at + 1 : at + _FEW] -= moments[at - 1 : at - _FEW : -1]
    return middle + half * nodes, to_weights @ moments


def _fill_chebyshev(rows: Floats) -> None:
    """Given rows of 1 and of x, make the rest the higher polynomials."""
    doubled = 2 * rows[1]
    for before, last, row in zip(rows, rows[1:], rows[2:], strict=False):
        np.multiply(doubled, last, out=row)
        row -= before


@lru_cache(maxsize=16)
def _rule(count: int) -> tuple[Floats, Floats]:
    """The nodes, and the matrix that turns moments into their weights."""
    odd = 2 * np.arange(count) + 1
    # Whole turns are taken off in integers, where nothing is rounded.
    cosines = np.cos(np.outer(odd, np.arange(count)) % (4 * count) * (np.pi / (2 * count)))
    return cosines[:, 1].copy(), cosines * np.where(np.arange(count), 2, 1) / count
