"""A few weighted points that stand for many, in the mean of any smooth function of them."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

from recipes_py.numerics.arrays import Floats

_RUN = 8192
"""Points taken at a time, so that their polynomials stay in the processor's cache."""


def condensed(points: Floats, weights: Floats | None, rate: float) -> tuple[Floats, Floats]:
    """Nodes and weights that give the points' sum of `exp(t * x)` for any `t` within `rate` of 0.

    The nodes are Chebyshev's, and have the points' Chebyshev moments. The error is that of rounding
    the largest term. Some weights may be negative.
    """
    low, high = float(points.min()), float(points.max())
    middle, half = (low + high) / 2, (high - low) / 2
    # Past this degree, the Chebyshev series of the exponential is below rounding.
    side = math.ceil(math.sqrt(8 + 8.6 * math.sqrt(rate * half)))
    if len(points) <= side**2:
        return points, np.ones(len(points)) if weights is None else weights
    nodes, to_weights = _rule(side)
    products = np.zeros((side, side))
    fine, coarse = np.ones((2, side + 1, min(len(points), _RUN)))
    for start in range(0, len(points), _RUN):
        run = points[start : start + _RUN]
        few, many = fine[:, : len(run)], coarse[:side, : len(run)]
        np.subtract(run, middle, out=few[1])
        few[1] *= 1 / half if half > 1e-300 else 0
        _fill_chebyshev(few)
        many[1] = few[side]
        _fill_chebyshev(many)
        if weights is not None:
            many = many * weights[start : start + _RUN]
        products += np.dot(many, few[:side].T)
    # 2 T(a) T(b) = T(a + b) + T(a - b), so two short sets of polynomials give every moment.
    moments = products.ravel()
    for at in range(side, side**2, side):
        moments[at + 1 : at + side] *= 2
        moments[at + 1 : at + side] -= moments[at - 1 : at - side : -1]
    return middle + half * nodes, to_weights @ moments


def _fill_chebyshev(rows: Floats) -> None:
    """Given rows of 1 and of x, make the rest the higher polynomials."""
    doubled = 2 * rows[1]
    for before, last, row in zip(rows, rows[1:], rows[2:], strict=False):
        np.multiply(doubled, last, out=row)
        row -= before


@lru_cache(maxsize=16)
def _rule(side: int) -> tuple[Floats, Floats]:
    """The `side**2` nodes, and the matrix that turns moments into their weights."""
    count = side**2
    odd = 2 * np.arange(count) + 1
    # Whole turns are taken off in integers, where nothing is rounded.
    cosines = np.cos(np.outer(odd, np.arange(count)) % (4 * count) * (np.pi / (2 * count)))
    return cosines[:, 1].copy(), cosines * np.where(np.arange(count), 2, 1) / count
