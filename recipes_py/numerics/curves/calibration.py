"""Curves that take predictions to what was observed: straight, or in rising steps."""

from __future__ import annotations

import numpy as np
from attrs import frozen

from recipes_py.numerics.arrays import Floats


@frozen(eq=False)
class CalibrationCurve:
    knots: Floats
    values: Floats
    steps: bool
    """Whether it holds each value until the next knot. If not, it joins them by lines."""

    def at(self, x: Floats) -> Floats:
        if self.steps or len(self.knots) < 2:
            held = self.values[np.maximum(np.searchsorted(self.knots, x, "right") - 1, 0)]
            return np.where(np.isnan(x), np.nan, held)
        left = np.clip(np.searchsorted(self.knots, x) - 1, 0, len(self.knots) - 2)
        slopes = np.diff(self.values) / np.diff(self.knots)
        return np.asarray(self.values[left] + (x - self.knots[left]) * slopes[left])


def centre_and_spread(x: Floats, w: Floats) -> tuple[float, float]:
    """Return the mean and the standard deviation, which is 0 if only rounding makes it more."""
    centre = float(np.average(x, weights=w))
    spread = float(np.average((x - centre) ** 2, weights=w)) ** 0.5
    return centre, spread if spread > 1e-13 * abs(centre) else 0.0


def straight_line(x: Floats, y: Floats, w: Floats) -> CalibrationCurve:
    """Return the least-squares line, which is flat if `x` is constant."""
    (centre, spread), level = centre_and_spread(x, w), np.average(y, weights=w)
    if not spread:
        return CalibrationCurve(np.array([centre]), np.array([level]), steps=False)
    slope = np.average((x - centre) * (y - level), weights=w) / spread**2
    ends = np.array([x.min(), x.max()])
    return CalibrationCurve(ends, level + slope * (ends - centre), steps=False)


def rising_curve(
    x: Floats, y: Floats, weightings: list[Floats], rows: float | None
) -> CalibrationCurve:
    """Return the mean of the isotonic regressions under each of some sets of weights.

    For an outcome of 0 and 1, `rows` is the number of independent observations.
    """
    from scipy.optimize import isotonic_regression

    knots, places = np.unique(x, return_inverse=True)
    values = np.zeros(len(knots))
    for w in weightings:
        sizes = np.bincount(places, w, len(knots))
        used = sizes > 0
        means = np.bincount(places, w * y, len(knots))[used] / sizes[used]
        fitted = isotonic_regression(means, weights=sizes[used]).x
        if rows is not None:
            fitted = _short_of_certainty(fitted, sizes[used] * (rows / w.sum()))
        values += CalibrationCurve(knots[used], fitted, steps=True).at(knots) / len(weightings)
    rises = np.append(True, np.diff(values) > 0)
    # A row that is predicted again, in a database say, must not round to the step below its own.
    knots = knots - np.minimum(1e-11 * np.abs(knots), np.diff(knots, prepend=-np.inf) / 4)
    return CalibrationCurve(knots[rises], values[rises], steps=True)


def _short_of_certainty(rates: Floats, sizes: Floats) -> Floats:
    """Give a step whose rows have one class half a row of each, but keep the steps in order."""
    never, always = rates < 1e-12, rates > 1 - 1e-12
    between = rates[~(never | always)]
    least = min(0.5 / (sizes[never].sum() + 1), between.min(initial=1) / 2)
    most = 1 - min(0.5 / (sizes[always].sum() + 1), (1 - between.max(initial=0)) / 2)
    return np.where(never, least, np.where(always, most, rates))
