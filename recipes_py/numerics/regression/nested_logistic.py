"""Logistic regressions on more and more columns, each started from the last."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from recipes_py.numerics.arrays import Floats, row_chunks
from recipes_py.numerics.regression.binomial import Binomial

MOST_STEPS = 20
"""Few enough that where classes are separated, rounding has not yet hidden the drift."""
AHEAD = 3
"""A new Hessian covers this many further columns, so that it serves the next fits too."""


def nested_maxima(likelihood: Binomial, ranks: list[int]) -> Iterator[Floats]:
    """The coefficients on each of some rising numbers of columns, while they come easily.

    The columns are orthonormal under the weights, and are overwritten. Every step takes the exact
    gradient, so an old Hessian changes only how soon a fit ends. It is renewed when steps are long
    or shrink slowly.
    """
    # With each row's sign folded in, every outcome is a 1.
    columns = likelihood.columns.T
    columns *= 2 * likelihood.y - 1
    weights, rows = likelihood.weights, len(likelihood.y)
    point, misses = np.zeros(len(columns)), np.full(rows, 0.5)
    residuals = misses if weights is None else weights * misses
    unit, hessian = (rows if weights is None else weights.sum()) ** 0.5, np.empty((0, 0))
    for rank in ranks:
        own, last, inverse = columns[:rank], np.inf, None
        gradient = np.dot(own, residuals)
        for _ in range(MOST_STEPS):
            if rank > len(hessian):
                hessian, inverse = _hessian(columns[: rank + AHEAD], residuals * (1 - misses)), None
            if inverse is None:
                try:
                    inverse = np.linalg.inv(hessian[:rank, :rank])
                except np.linalg.LinAlgError:
                    return
            step = inverse @ gradient
            # The root mean square of the change in the log-odds.
            size = float(step @ step) ** 0.5 / unit
            if size < 1e-9 and size < 0.1 * last:
                yield point[:rank] + step
                break
            if not size < 100:
                return
            point[:rank] += step
            np.matmul(point[:rank], own, out=misses)
            with np.errstate(over="ignore"):
                np.exp(misses, out=misses)
            misses += 1
            np.reciprocal(misses, out=misses)
            if weights is not None:
                np.multiply(weights, misses, out=residuals)
            gradient = np.dot(own, residuals)
            if size > 0.1 * last or size > 0.2:
                hessian = np.empty((0, 0))
            last = size
        else:
            return


def _hessian(columns: Floats, curvatures: Floats) -> Floats:
    hessian, roots = np.zeros((len(columns),) * 2), np.sqrt(curvatures)
    for rows in row_chunks(len(roots), 8 * len(columns)):
        weighted = columns[:, rows] * roots[rows]
        hessian += np.dot(weighted, weighted.T)
    return hessian
