"""Curves that take predictions to what was observed: smooth, or in rising steps."""

from __future__ import annotations

import numpy as np
from attrs import frozen

from recipes_py.numerics.arrays import Floats

KNOTS = 10


@frozen(eq=False)
class Curve:
    knots: Floats
    values: Floats
    steps: bool
    """Whether it holds each value until the next knot. If not, it joins them by lines."""

    def at(self, x: Floats) -> Floats:
        if self.steps or len(self.knots) < 2:
            held = self.values[np.maximum(np.searchsorted(self.knots, x, "right") - 1, 0)]
            return np.where(np.isnan(x), np.nan, held)
        return np.asarray(_hats(x, self.knots) @ self.values)


def smooth_curve(x: Floats, y: Floats, w: Floats, *, binary: bool, bends: bool) -> Curve:
    """A line, or if it `bends` a penalised spline whose stiffness is chosen by an information
    criterion. For a `binary` outcome its values are log-odds.
    """
    from scipy.special import expit

    knots = np.unique(np.quantile(x, np.linspace(0, 1, KNOTS if bends else 2)))
    knots = knots[np.append(True, np.diff(knots) > 1e-9 * np.ptp(knots))]
    hats, count = _hats(x, knots), len(knots)
    widths = np.diff(knots) / max(np.ptp(knots), 1e-300)
    kinks = np.diff(np.diff(np.eye(count), axis=0) / widths[:, None], axis=0)
    rough = kinks.T @ (kinks / (widths[1:] + widths[:-1])[:, None])
    values, fits, total = np.zeros(count), [], w.sum()
    for stiffness in total * np.geomspace(1, 1e-8, 17) if count > 2 else [0.0]:
        # A trace of ridge keeps the log-odds finite where the classes are separated.
        penalty = stiffness * rough + 1e-10 * binary * np.eye(count)
        for _ in range(50 if binary else 1):
            fitted = expit(hats @ values) if binary else hats @ values
            products = hats.T * (w * fitted * (1 - fitted) if binary else w) @ hats
            step = np.linalg.solve(products + penalty, (w * (y - fitted)) @ hats - penalty @ values)
            values = values + step / max(1, binary * np.abs(step).max() / 5)
            if np.abs(step).max() < 1e-9:
                break
        freedom, line = np.trace(np.linalg.solve(products + penalty, products)), hats @ values
        if binary:
            score = 2 * w @ np.logaddexp(0, (1 - 2 * y) * line) + 2 * freedom
        else:
            score = w @ (y - line) ** 2 / max(total - freedom, 1e-9) ** 2
        fits.append((score, values))
    return Curve(knots, min(fits, key=lambda fit: fit[0])[1], steps=False)


def rising_curve(x: Floats, y: Floats, weightings: list[Floats]) -> Curve:
    """The mean of the isotonic regressions under each of some sets of weights."""
    from scipy.optimize import isotonic_regression

    knots, places = np.unique(x, return_inverse=True)
    values = np.zeros(len(knots))
    for w in weightings:
        sizes = np.bincount(places, w, len(knots))
        means = np.bincount(places, w * y, len(knots))[sizes > 0] / sizes[sizes > 0]
        fitted = isotonic_regression(means, weights=sizes[sizes > 0]).x
        values += Curve(knots[sizes > 0], fitted, steps=True).at(knots) / len(weightings)
    rises = np.append(True, np.diff(values) > 0)
    # A row that is predicted again, in a database say, must not round to the step below its own.
    knots = knots - np.minimum(1e-11 * np.abs(knots), np.diff(knots, prepend=-np.inf) / 4)
    return Curve(knots[rises], values[rises], steps=True)


def _hats(x: Floats, knots: Floats) -> Floats:
    """For each value, the shares that the two knots around it have in it."""
    if len(knots) < 2:
        return np.ones((len(x), 1))
    left = np.clip(np.searchsorted(knots, x) - 1, 0, len(knots) - 2)
    hats, rows = np.zeros((len(x), len(knots))), np.arange(len(x))
    hats[rows, left + 1] = (x - knots[left]) / np.diff(knots)[left]
    hats[rows, left] = 1 - hats[rows, left + 1]
    return hats
