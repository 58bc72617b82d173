"""Spline bases of one variable. Each is some linear combinations of B-splines."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias

import numpy as np
from attrs import evolve, frozen

from recipes_py.numerics.arrays import Floats

Ends: TypeAlias = tuple[float, float]


@frozen(eq=False)
class Splines:
    knots: Floats
    """The whole sequence, with `degree` further knots at each end."""
    degree: int
    weights: Floats
    """A row for each B-spline, and a column for each function of the basis."""
    beyond: Literal["polynomial", "linear", "periodic"] = "polynomial"
    """How the functions go on past the ends."""

    @property
    def width(self) -> int:
        return int(self.weights.shape[1])

    @property
    def ends(self) -> Floats:
        return self.knots[[self.degree, -self.degree - 1]]

    def at(self, x: Floats) -> Floats:
        curves = self._curves()
        if self.beyond != "linear":
            return np.asarray(curves(x))
        nearest = np.clip(x, *self.ends)
        columns: Floats = curves(nearest)
        outside = x != nearest
        columns[outside] += (x - nearest)[outside, None] * curves(nearest[outside], nu=1)
        return columns

    def combined(self, weights: Floats) -> Splines:
        return evolve(self, weights=self.weights @ weights)

    def without_first(self) -> Splines:
        return evolve(self, weights=self.weights[:, 1:].copy())

    def integral(self) -> Splines:
        """Each function's integral from the lower end."""
        curves = self._curves().antiderivative()
        return Splines(curves.t, curves.k, curves.c[: len(curves.t) - curves.k - 1])

    def curvature_at_ends(self) -> Floats:
        return np.asarray(self._curves()(self.ends, nu=2))

    def _curves(self) -> Any:
        from scipy.interpolate import BSpline

        extrapolate: Any = "periodic" if self.beyond == "periodic" else True
        return BSpline(self.knots, self.weights, self.degree, extrapolate)


def b_splines(inner: Floats, ends: Ends, degree: int) -> Splines:
    """All the B-splines on some sorted knots. A knot at an end adds a function that is 0."""
    low, high = ends
    inside = inner[(inner > low) & (inner < high)]
    knots = np.concatenate([[low] * (degree + 1), inside, [high] * (degree + 1)])
    at_low = int((inner <= low).sum())
    return Splines(knots, degree, np.eye(len(inside) + degree + 1, len(inner) + degree + 1, at_low))


def periodic_splines(inner: Floats, ends: Ends, degree: int) -> Splines:
    """B-splines that wrap round: one that starts at the lower end, then one at each knot."""
    starts = np.concatenate([ends[:1], inner])
    turns, places = np.divmod(np.arange(-degree, len(starts) + degree + 1), len(starts))
    knots = starts[places] + turns * (ends[1] - ends[0])
    return Splines(knots, degree, np.eye(len(starts))[places[: -degree - 1]], "periodic")


def m_splines(splines: Splines) -> Splines:
    """B-splines, plain or periodic, each scaled to an integral of 1."""
    order = splines.degree + 1
    areas = (splines.knots[order:] - splines.knots[:-order]) / order
    return evolve(splines, weights=splines.weights / areas[:, None])


def natural_by_qr(cubics: Splines) -> Splines:
    """The combinations with no curvature at the ends, from a Householder QR, as R's `ns` has."""
    # Adding 0 turns -0.0 into 0.0, whose sign would choose the other reflection.
    q, _ = np.linalg.qr(cubics.curvature_at_ends().T + 0.0, mode="complete")
    return evolve(cubics.combined(q[:, 2:]), beyond="linear")


def natural_nonnegative(inner: Floats, ends: Ends) -> Splines:
    """Natural cubic splines that are not negative between the ends (Wang and Yan, 2021).

    There is no curvature at an end if the three weights nearest to it lie on a line, when plotted
    at their B-splines' Greville points. Each function's weights sum to 1.
    """
    cubics = b_splines(inner, ends, 3)
    points = np.convolve(cubics.knots[1:-1] - ends[0], np.ones(3), "valid")
    rising, falling = points - points[0], points[-1] - points
    weights = np.eye(len(points))[:, 1:-1]
    if len(inner) == 0:
        weights = np.column_stack([falling, rising])
    elif len(inner) == 1:
        weights[:2, 0], weights[3:, 2] = points[2] - points[:2], points[3:] - points[2]
        weights[[1, 3], 1] = rising[1] / rising[2], falling[3] / falling[2]
    else:
        weights[:3, 0], weights[:3, 1] = 1, rising[:3]
        weights[-3:, -1], weights[-3:, -2] = 1, falling[-3:]
    return evolve(cubics.combined(weights / weights.sum(axis=0)), beyond="linear")
