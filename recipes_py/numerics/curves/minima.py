"""Brent's (1973) search for a minimum, on many functions in step."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator

import numpy as np

from recipes_py.numerics.arrays import Floats

_GOLDEN = (3 - math.sqrt(5)) / 2
_ROOT_EPS = 2.0**-26


def minima(
    losses: Callable[[Floats], Floats], count: int, limits: tuple[float, float], tolerance: float
) -> Floats:
    """Where each of `count` functions is least. `losses` takes a point for each, all at once.

    SciPy's bounded search visits the same points, but takes one function at a time.
    """
    searches = {at: _search(*limits, tolerance) for at in range(count)}
    points = [next(search) for search in searches.values()]
    while searches:
        values = losses(np.array(points)).tolist()
        for at, search in list(searches.items()):
            try:
                points[at] = search.send(values[at])
            except StopIteration as end:
                points[at] = end.value
                del searches[at]
    return np.array(points)


def _search(low: float, high: float, tolerance: float) -> Generator[float, float, float]:
    """Yields each point to try, is sent the loss there, and returns the best point."""
    best = second = third = low + _GOLDEN * (high - low)
    at_best = at_second = at_third = yield best
    step = earlier = 0.0
    while True:
        middle, least = (low + high) / 2, _ROOT_EPS * abs(best) + tolerance / 3
        if abs(best - middle) <= 2 * least - (high - low) / 2:
            return best
        # The move to the vertex of the parabola through the three best points.
        one, other = (best - second) * (at_best - at_third), (best - third) * (at_best - at_second)
        vertex = math.inf
        if abs(earlier) > least and one != other:
            vertex = ((best - second) * one - (best - third) * other) / (2 * (other - one))
        if abs(vertex) < abs(earlier) / 2 and low < best + vertex < high:
            earlier, step = step, vertex
            if min(best + step - low, high - best - step) < 2 * least:
                step = least if best < middle else -least
        else:
            earlier = (high if best < middle else low) - best
            step = _GOLDEN * earlier
        trial = best + (max(step, least) if step >= 0 else min(step, -least))
        loss = yield trial
        if loss <= at_best:
            low, high = (low, best) if trial < best else (best, high)
            third, second, best = second, best, trial
            at_third, at_second, at_best = at_second, at_best, loss
            continue
        low, high = (trial, high) if trial < best else (low, trial)
        if loss <= at_second or second == best:
            third, second, at_third, at_second = second, trial, at_second, loss
        elif loss <= at_third or third in (best, second):
            third, at_third = trial, loss
