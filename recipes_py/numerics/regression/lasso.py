"""The exact minimum of a quadratic with a lasso penalty.

The quadratic is a sum of squares for regression, and a Newton step's model for classes.
"""

from __future__ import annotations

import numpy as np
from attrs import frozen

from recipes_py.errors import FitError, collecting
from recipes_py.numerics.arrays import EPS, Floats, Positions

MARGIN = 1e-10
"""By what share a slope must pass its penalty for a coefficient to leave zero."""
MOVES_BEFORE_DESCENT = 30
"""Changes of sign to try from the start before coordinate descent takes a long stride."""


@frozen(eq=False)
class Squares:
    """`|y - x @ b|^2 / 2 + ridge * |b|^2 / 2`. The lasso must apply to every coefficient."""

    x: Floats
    y: Floats
    ridge: float

    def slope(self, point: Floats) -> Floats:
        active = np.flatnonzero(point)
        return np.asarray(
            (self.x[:, active] @ point[active] - self.y) @ self.x + self.ridge * point
        )

    def minimum(self, point: Floats, active: Positions, push: Floats) -> Floats:
        """Newton's steps. Repeating them wins back the digits that cross-products lose."""
        x, ridge, slopes = self.x[:, active], self.ridge, point[active]
        # The extra ridge keeps dependent columns solvable. It slows the steps, not their end.
        extra = 16 * EPS * np.einsum("ij,ij->j", x, x)
        dual = len(active) > len(x) and ridge > 1e6 * extra.max()
        small = x @ x.T + ridge * np.eye(len(x)) if dual else x.T @ x + np.diag(ridge + extra)
        inverse, last = np.linalg.inv(small), np.inf
        for _ in range(50):
            pull = (self.y - x @ slopes) @ x - push - ridge * slopes
            step = (pull - inverse @ (x @ pull) @ x) / ridge if dual else inverse @ pull
            if not (size := np.abs(step).max()) < 0.9 * last:
                break
            slopes, last = slopes + step, size
            if size <= 1e-13 * np.abs(slopes).max():
                break
        return slopes

    def squares(self, point: Floats, among: Positions) -> Squares:
        return self


@frozen(eq=False)
class QuadraticModel:
    """`gradient @ d + d @ hessian @ d / 2`, where `d` is the step from `centre`."""

    hessian: Floats
    gradient: Floats
    centre: Floats

    def slope(self, point: Floats) -> Floats:
        return np.asarray(self.gradient + self.hessian @ (point - self.centre))

    def minimum(self, point: Floats, active: Positions, push: Floats) -> Floats:
        """Where the slope in the active coefficients is `-push`."""
        from scipy.linalg.lapack import dpotrs

        step, _ = dpotrs(self._root(active), self.slope(point)[active] + push)
        return np.asarray(point[active] - step)

    def squares(self, point: Floats, among: Positions) -> Squares:
        """The same function of some coefficients, with the others held."""
        from scipy.linalg import solve_triangular

        root = self._root(among)
        shift = solve_triangular(root, self.slope(point)[among], trans="T")
        return Squares(root, root @ point[among] - shift, 0.0)

    def _root(self, among: Positions) -> Floats:
        """A Cholesky factor. Its damping shortens Newton's steps, but does not move their end."""
        block = self.hessian.take(among, axis=0).take(among, axis=1)
        diagonal = np.maximum(block.diagonal(), 1e-200)
        for damping in (1e-13, 1e-10, 1e-6):
            np.fill_diagonal(block, diagonal * (1 + damping))
            try:
                return np.asarray(np.linalg.cholesky(block).T)
            except np.linalg.LinAlgError:
                continue
        raise FitError("the likelihood's curvature is lost to rounding. Use a larger penalty.")


def lasso_minimum(
    quadratic: Squares | QuadraticModel,
    lassos: Floats,
    start: Floats,
    *,
    non_negative: bool = False,
) -> Floats:
    """The `b` that minimises `quadratic + lassos @ |b|`. Each of `lassos` is 0 or a common value.

    Coordinate descent is quick to find most of the signs, but crawls on correlated columns. So it
    only starts the work, and linear systems on the coefficients that are not zero finish it.
    With `non_negative`, no coefficient under the lasso is below zero, at the start or after.
    """
    moves = 1000 + 20 * len(start)
    first = moves if non_negative else MOVES_BEFORE_DESCENT
    point, solved = _by_signs(quadratic, lassos, start, first, non_negative)
    if not (solved or non_negative):
        at = np.flatnonzero(lassos)
        point[at] = _by_coordinates(quadratic.squares(point, at), lassos[at[0]], point[at])
        point, solved = _by_signs(quadratic, lassos, point, moves, False)
    if not solved:
        raise FitError("the penalised fit did not converge. Try a larger penalty.")
    return point


def _by_signs(
    quadratic: Squares | QuadraticModel,
    lassos: Floats,
    start: Floats,
    moves: int,
    non_negative: bool,
) -> tuple[Floats, bool]:
    """Solve with the signs held; drop a coefficient that changes sign, or add the most wanted."""
    point, signs, added = start.copy(), np.sign(start), -1
    barred, free = np.zeros(len(point), dtype=bool), lassos == 0
    for _ in range(moves):
        active = ((signs != 0) | free).nonzero()[0]
        now, held = point[active], (signs * ~free)[active]
        target = quadratic.minimum(point, active, lassos[active] * held) if len(active) else now
        if len(crossing := (target * held < 0).nonzero()[0]):
            shares = now[crossing] / (now[crossing] - target[crossing])
            leaving = active[crossing[shares.argmin()]]
            point[active] = now + shares.min() * (target - now)
            point[leaving] = signs[leaving] = 0
            # A coefficient that leaves as it enters was wanted only by rounding.
            barred[leaving] = leaving == added and shares.min() == 0
            continue
        point[active] = target
        slope = quadratic.slope(point)
        excess = (-slope if non_negative else np.abs(slope)) - lassos * (1 + MARGIN)
        excess[active] = excess[barred] = 0
        if not len(excess) or not excess[added := int(excess.argmax())] > 0:
            return point, True
        signs[added] = -np.sign(slope[added])
    return point, False


def _by_coordinates(squares: Squares, lasso: float, start: Floats) -> Floats:
    from sklearn.linear_model import enet_path

    # It is not meant to converge, so its warning that it has not is held back.
    with collecting(foreign=True):
        _, path, _ = enet_path(
            np.asfortranarray(squares.x),
            np.ascontiguousarray(squares.y),
            l1_ratio=lasso / (lasso + squares.ridge),
            alphas=[(lasso + squares.ridge) / len(squares.x)],
            precompute=False,
            coef_init=start,
            check_input=False,
            max_iter=300,
            tol=1e-9,
        )
    return np.asarray(path[:, 0])
