"""Polynomial bases of one variable."""

from __future__ import annotations

import numpy as np
from attrs import frozen

from recipes_py.numerics.arrays import Floats

MAX_DEGREE = 100
"""The highest degree of any polynomial or spline that a user may ask for."""
MAX_FUNCTIONS = 1000
"""The most degrees of freedom, knots or frequencies in the basis of one column."""


@frozen(eq=False)
class RawPolynomials:
    """The powers from 1 to `width`."""

    width: int

    def at(self, x: Floats) -> Floats:
        return np.asarray(x[:, None] ** np.arange(1, self.width + 1))


@frozen(eq=False)
class OrthogonalPolynomials:
    """Polynomials of degree 1 and up, orthonormal over some points, as a three-term recurrence."""

    center: float
    scale: float
    shifts: Floats
    norms: Floats
    """The norm of the constant, then what each degree is divided by."""

    @classmethod
    def of(cls, points: Floats, degree: int, counts: Floats | None = None) -> OrthogonalPolynomials:
        """For points with more distinct values than `degree`, by Lanczos's method."""
        center, scale = float(np.average(points, weights=counts)), float(np.ptp(points))
        z = (points - center) / scale
        roots = np.ones(len(z)) if counts is None else np.sqrt(counts)
        shifts, norms = np.empty(degree), np.full(degree + 1, np.linalg.norm(roots))
        basis = np.empty((len(z), degree + 1), order="F")
        basis[:, 0] = roots / norms[0]
        for done in range(degree):
            lower, column = basis[:, : done + 1], z * basis[:, done]
            shifts[done] = column @ basis[:, done]
            for _ in range(2):
                column -= lower @ (column @ lower)
            norms[done + 1] = np.linalg.norm(column)
            basis[:, done + 1] = column / norms[done + 1]
        return cls(center, scale, shifts, norms)

    @property
    def width(self) -> int:
        return len(self.shifts)

    def at(self, x: Floats) -> Floats:
        z = (x - self.center) / self.scale
        columns = np.empty((len(x), self.width), order="F")
        before, last = np.zeros(len(x)), np.full(len(x), 1 / self.norms[0])
        for done, shift in enumerate(self.shifts):
            raised = (z - shift) * last - self.norms[done] * before
            columns[:, done] = raised / self.norms[done + 1]
            before, last = last, columns[:, done]
        return columns
