"""Backward selection, by updating one least-squares factorisation."""

from __future__ import annotations

import numpy as np

from recipes_py.numerics.arrays import Positions
from recipes_py.numerics.regression.least_squares import LeastSquares


def backward_selection(solution: LeastSquares, count: int) -> Positions:
    """The `count` columns left by dropping, one at a time, that which the fit misses least.

    Of columns that tie, the last goes. Each drop costs the square of the columns that are left.
    """
    kept, effects = solution.kept, solution.effects
    # Each row is the direction that only its own column brings to the fit.
    own = np.linalg.inv(solution.r)
    noise = 1e-18 * (effects @ effects)
    while len(kept) > count:
        own /= np.linalg.norm(own, axis=1, keepdims=True)
        losses = (own @ effects) ** 2
        weakest = np.flatnonzero(losses <= losses.min() * (1 + 1e-8) + noise)[-1]
        # Reflect that direction onto the last axis, and forget the axis.
        mirror = own[weakest].copy()
        mirror[-1] += np.copysign(1, mirror[-1])
        mirror *= np.sqrt(2 / (mirror @ mirror))
        kept, own = np.delete(kept, weakest), np.delete(own, weakest, axis=0)
        own = own[:, :-1] - np.outer(own @ mirror, mirror[:-1])
        effects = effects[:-1] - (effects @ mirror) * mirror[:-1]
    return kept
