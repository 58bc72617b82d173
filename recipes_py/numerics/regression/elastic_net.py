"""Ridge, the lasso and what lies between, solved exactly, with glmnet's meaning of the penalty."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from attrs import frozen

from recipes_py.errors import FitError, collecting
from recipes_py.numerics.arrays import EPS, Floats, Mask
from recipes_py.numerics.components.pca import principal_coordinates
from recipes_py.numerics.statistics.summary import Summary

STEPS_BEFORE_DESCENT = 30
"""Active-set steps to try from the last solution before coordinate descent takes a long stride."""


@frozen(eq=False)
class ElasticNet:
    """Minimises RSS / 2n + penalty * (mixture * |b|_1 + (1 - mixture) * |b|^2 / 2 sd(y)).

    Here `b` are the slopes of the standardised columns, and standard deviations divide by n. The
    rows are held in principal coordinates, over sqrt(n): no more of them than there are columns.
    """

    axes: Floats
    singular: Floats
    y: Floats
    scale: Floats
    spread: float
    """The outcome's standard deviation."""

    @classmethod
    def of(cls, summary: Summary, *, standardize: bool) -> ElasticNet:
        """The problem of regressing a summary's last column on the others."""
        width, root_n = len(summary.squares) - 1, np.sqrt(summary.rows)
        spreads = np.where(summary.constant, 1, np.sqrt(summary.squares) / root_n)
        scale = np.append(spreads[:-1] if standardize else np.ones(width), 1)
        found, y = principal_coordinates(summary.rescaled(np.zeros_like(scale), scale), width)
        singular = found.singular_values / root_n
        return cls(found.loadings, singular, y[:, 0] / root_n, scale[:-1], float(spreads[-1]))

    def largest_penalty(self, mixture: float) -> float:
        """Where every slope has just become zero; for ridge, glmnet's stand-in for that."""
        return float(np.abs(self.y @ self._x).max(initial=0)) / max(mixture, 1e-3)

    def slopes(self, penalties: Floats, mixture: float) -> Floats:
        """A column of slopes, in the columns' own units, for each penalty."""
        ridges = penalties * (1 - mixture) / self.spread
        shrunk = (self.singular * self.y)[:, None] / (self.singular[:, None] ** 2 + ridges)
        slopes = self.axes @ shrunk
        if mixture and len(self.singular):
            # The lasso could share a slope among twins in any way; the first takes it all.
            usable = self._not_repeats if mixture == 1 else np.ones(len(self.scale), dtype=bool)
            x, start = np.asfortranarray(self._x[:, usable]), np.zeros(int(usable.sum()))
            for at in np.argsort(-penalties)[: np.count_nonzero(penalties)]:
                start = _solve(x, self.y, penalties[at] * mixture, ridges[at], start)
                slopes[:, at] = 0
                slopes[usable, at] = start
        return np.asarray(slopes / self.scale[:, None])

    @cached_property
    def _x(self) -> Floats:
        return np.asarray((self.axes * self.singular).T)

    @cached_property
    def _not_repeats(self) -> Mask:
        """The columns that are not, up to sign, copies of an earlier one."""
        x = self._x
        lengths = np.linalg.norm(x, axis=0)
        # Twins have the same projection on any line, so they sort next to each other.
        marks = np.abs(np.cos(np.arange(1, len(x) + 1)) @ x)
        order = np.argsort(marks)
        first = np.ones(x.shape[1], dtype=bool)
        for run in np.split(
            order, 1 + np.flatnonzero(np.diff(marks[order]) > 1e-10 * lengths.max())
        ):
            for column in np.sort(run)[1:]:
                earlier, own = x[:, run[run < column]], x[:, [column]]
                gaps = np.minimum(abs(earlier - own).max(axis=0), abs(earlier + own).max(axis=0))
                first[column] = gaps.min() > 1e-10 * lengths[column]
        return first


def penalty_range(top: float, rows: int, columns: int, count: int = 100) -> Floats:
    """glmnet's default penalties, falling from `top`."""
    return np.asarray(top * np.geomspace(1, 1e-2 if rows < columns else 1e-4, count))


def reaching(penalties: Floats, penalty: float) -> Floats:
    """A falling run of penalties, stretched if need be to end at a smaller one."""
    if not 0 < penalty < penalties[-1]:
        return penalties
    return np.geomspace(penalties[0], penalty, len(penalties))


def _solve(x: Floats, y: Floats, lasso: float, ridge: float, start: Floats) -> Floats:
    """Minimise |y - xb|^2 / 2 + lasso * |b|_1 + ridge * |b|^2 / 2.

    scikit-learn's coordinate descent finds roughly the right columns, but on correlated ones it
    takes millions of sweeps to settle. Solving on the active set ends at the exact minimum.
    """
    slopes, solved = _active_set(x, y, lasso, ridge, start, STEPS_BEFORE_DESCENT)
    if not solved:
        from sklearn.linear_model import enet_path

        with collecting(foreign=True):
            _, path, _ = enet_path(
                x,
                np.ascontiguousarray(y),
                l1_ratio=lasso / (lasso + ridge),
                alphas=[(lasso + ridge) / len(x)],
                precompute=False,
                coef_init=slopes,
                check_input=False,
                max_iter=300,
                tol=1e-9,
            )
        slopes, solved = _active_set(x, y, lasso, ridge, path[:, 0], 1000 + 20 * x.shape[1])
    if not solved:
        raise FitError("the penalised fit did not converge. Try a larger penalty.")
    return slopes


def _active_set(
    x: Floats, y: Floats, lasso: float, ridge: float, start: Floats, steps: int
) -> tuple[Floats, bool]:
    """Solve with the signs held; drop a column that changes sign, or add the most wanted one."""
    slopes, signs, added = start.copy(), np.sign(start), -1
    barred = np.zeros(len(slopes), dtype=bool)
    for _ in range(steps):
        active = np.flatnonzero(signs)
        columns, now = x[:, active], slopes[active]
        target = _with_signs_held(columns, y, lasso * signs[active], ridge, now)
        if len(crossing := np.flatnonzero(target * signs[active] < 0)):
            shares = now[crossing] / (now[crossing] - target[crossing])
            leaving = active[crossing[shares.argmin()]]
            slopes[active] = now + shares.min() * (target - now)
            slopes[leaving] = signs[leaving] = 0
            # A column that leaves as it enters was wanted only by rounding.
            barred[leaving] = leaving == added and shares.min() == 0
            continue
        slopes[active] = target
        pull = np.where(barred | (signs != 0), 0, (y - columns @ target) @ x)
        added = int(np.abs(pull).argmax())
        if abs(pull[added]) <= lasso * (1 + 1e-10):
            return slopes, True
        signs[added] = np.sign(pull[added])
    return slopes, False


def _with_signs_held(x: Floats, y: Floats, push: Floats, ridge: float, slopes: Floats) -> Floats:
    """Newton's steps. Repeating them wins back the digits that cross-products lose."""
    rows, width = x.shape
    if not width:
        return slopes
    # The extra ridge keeps dependent columns solvable. It slows the steps, not their end.
    extra = 16 * EPS * np.einsum("ij,ij->j", x, x)
    dual = width > rows and ridge > 1e6 * extra.max()
    small = x @ x.T + ridge * np.eye(rows) if dual else x.T @ x + np.diag(ridge + extra)
    inverse, last = np.linalg.inv(small), np.inf
    for _ in range(50):
        gradient = (y - x @ slopes) @ x - push - ridge * slopes
        step = (gradient - inverse @ (x @ gradient) @ x) / ridge if dual else inverse @ gradient
        if not (size := np.abs(step).max()) < 0.9 * last:
            break
        slopes, last = slopes + step, size
        if size <= 1e-13 * np.abs(slopes).max():
            break
    return slopes
