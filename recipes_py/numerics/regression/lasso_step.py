"""The exact minimum of a quadratic with a lasso penalty: one step of a penalised Newton method."""

from __future__ import annotations

import numpy as np

from recipes_py.errors import FitError, collecting
from recipes_py.numerics.arrays import Floats

SLACK = 1e-9
"""By what share a slope must pass its penalty for a coefficient to leave zero."""


def lasso_step(hessian: Floats, gradient: Floats, start: Floats, lasso: Floats) -> Floats:
    """The `start + d` that minimises `gradient @ d + d @ hessian @ d / 2 + lasso @ |start + d|`.

    Coordinate descent is quick to find most of the signs, but crawls on correlated columns. So it
    only starts the work, and linear systems on the coefficients that are not zero finish it.
    Each entry of `lasso` is either 0 or one common value.
    """
    hessian = _definite(hessian)
    point, solved = _by_signs(hessian, gradient, start, lasso, start, moves=4)
    if not solved:
        point = _by_coordinates(hessian, gradient + hessian @ (point - start), point, lasso)
        point, _ = _by_signs(hessian, gradient, start, lasso, point, moves=100 + 10 * len(start))
    return point


def _definite(hessian: Floats) -> Floats:
    """A matrix that can be factorised. This shortens steps, but does not move where they end."""
    diagonal = np.diag(np.maximum(np.diag(hessian), 1e-200))
    for damping in (1e-13, 1e-10, 1e-6):
        damped = hessian + damping * diagonal
        try:
            np.linalg.cholesky(damped)
        except np.linalg.LinAlgError:
            continue
        return np.asarray(damped)
    raise FitError("the likelihood's curvature is lost to rounding. Use a larger penalty.")


def _by_signs(
    hessian: Floats, gradient: Floats, start: Floats, lasso: Floats, point: Floats, moves: int
) -> tuple[Floats, bool]:
    """Solve with the signs held, then drop or add one coefficient; and whether that ended."""
    point, signs = point.copy(), np.sign(point)
    for _ in range(moves):
        active = np.flatnonzero((signs != 0) | (lasso == 0))
        slope = gradient + hessian @ (point - start) + lasso * signs
        step = -np.linalg.solve(hessian[np.ix_(active, active)], slope[active])
        crossing = np.flatnonzero((lasso * signs)[active] * (point[active] + step) < 0)
        if len(crossing):
            shares = -point[active[crossing]] / step[crossing]
            first = active[crossing[shares.argmin()]]
            point[active] += shares.min() * step
            point[first] = signs[first] = 0
            if shares.min() == 0:
                # What was just added heads the wrong way, so it passed only by rounding.
                return point, True
            continue
        point[active] += step
        slope = gradient + hessian @ (point - start)
        excess = np.abs(slope) - lasso * (1 + SLACK)
        excess[active] = 0
        if not (excess > 0).any():
            return point, True
        signs[excess.argmax()] = -np.sign(slope[excess.argmax()])
    return point, False


def _by_coordinates(hessian: Floats, slope: Floats, point: Floats, lasso: Floats) -> Floats:
    """Some sweeps of coordinate descent over the penalised coefficients."""
    from scipy.linalg import solve_triangular
    from sklearn.linear_model import lasso_path

    at = np.flatnonzero(lasso)
    lower = np.linalg.cholesky(hessian[np.ix_(at, at)])
    target = lower.T @ point[at] - solve_triangular(lower, slope[at], lower=True)
    # It is not meant to converge, so its warning that it has not is held back.
    with collecting(foreign=True):
        _, found, _ = lasso_path(
            lower.T,
            target,
            alphas=[lasso[at[0]] / len(at)],
            coef_init=point[at],
            precompute=False,
            max_iter=100,
            tol=1e-12,
        )
    moved = point.copy()
    moved[at] = found[:, 0]
    return moved
