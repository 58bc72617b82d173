"""Following a class model's minimum as its penalty falls, with few passes over the rows."""

from __future__ import annotations

import numpy as np
from attrs import evolve

from recipes_py.errors import FitError
from recipes_py.numerics.arrays import Floats, Mask
from recipes_py.numerics.regression.lasso import MARGIN, QuadraticModel, lasso_minimum
from recipes_py.numerics.regression.softmax import Softmax, Solution, probabilities

MOST_STEPS = 30
SLOW = 0.03
"""The Hessian is renewed when a step gains more than this share of what the last one did."""
FARTHEST = 3.0
"""The most that a step may move a row's log-odds. Beyond that, the curvature is another."""
FEW = 200
"""How many terms are taken in at a time, at the least."""


class Screened:
    """A lasso's `Tracker` on the few of many terms that are in use, or nearest to it.

    One pass over all the terms then shows that the others are rightly left out.
    """

    def __init__(self, problem: Softmax, start: Floats) -> None:
        self._problem = problem
        self._choose(start, problem.slope(start)[0])

    def solve(self, lasso: float, ridge: float) -> Solution:
        while True:
            found, point = self._tracker.solve(lasso, ridge), np.zeros(self._problem.free.shape)
            point[:, self._terms] = found.coefficients
            if self._terms.all():
                return found
            gradient = self._problem.slope(point)[0] * self._problem.free
            if np.abs(gradient[:, ~self._terms]).max() < lasso * (1 + MARGIN):
                return evolve(found, coefficients=point)
            self._choose(point, gradient, self._terms)

    def _choose(self, point: Floats, gradient: Floats, kept: Mask | None = None) -> None:
        """The terms only ever grow, so the search for them ends."""
        problem, terms = self._problem, ~self._problem.penalised if kept is None else kept.copy()
        keenness = np.where(terms, -1, np.abs(gradient).max(axis=0))
        terms[np.argsort(-keenness, kind="stable")[: max(int(terms.sum()) // 2, FEW)]] = True
        if 2 * terms.sum() > len(terms):
            terms[:] = True
        else:
            columns, free = problem.columns[terms], problem.free[:, terms]
            problem = evolve(
                problem, columns=columns, free=free, penalised=problem.penalised[terms]
            )
        self._terms, self._tracker = terms, Tracker(problem, point[:, terms])


class Tracker:
    """Quasi-Newton steps, whose Hessian is carried from one penalty to the next.

    Every step takes the exact gradient, so they end where Newton's method does. If they do not
    settle, that method takes over from the last minimum.
    """

    def __init__(self, problem: Softmax, start: Floats) -> None:
        self._problem = problem
        self._shrunk = (problem.free & problem.penalised).astype(np.float64)
        columns = problem.columns
        self._extremes = np.maximum(columns.max(axis=1), -columns.min(axis=1))
        self._restart(start)

    def solve(self, lasso: float, ridge: float) -> Solution:
        """What `Softmax.solve` gives. One of the penalties is above zero."""
        start = self._point
        try:
            solution = self._follow(lasso * self._shrunk, ridge * self._shrunk)
        except FitError:
            solution = None
        if solution is None:
            solution = self._problem.solve(lasso, ridge, start)
            self._restart(solution.coefficients)
        return solution

    def _restart(self, point: Floats) -> None:
        self._point = point
        self._gradient, self._misses = self._problem.slope(point)
        self._known, self._hessian = np.zeros(point.shape, dtype=bool), np.empty((0, 0))

    def _follow(self, lassos: Floats, ridges: Floats) -> Solution | None:
        last, slow = np.inf, False
        for count in range(1, MOST_STEPS + 1):
            point, gradient = self._point, self._gradient + ridges * self._point
            wanted = self._problem.free & (np.abs(gradient) >= lassos * (1 + MARGIN))
            if slow or (wanted & ~self._known).any():
                self._renew(gradient, lassos)
            known = self._known
            hessian = self._hessian + np.diag(ridges[known]) if ridges.any() else self._hessian
            model = QuadraticModel(hessian, gradient[known], point[known])
            moved = point.copy()
            moved[known] = lasso_minimum(model, lassos[known], point[known])
            step = (moved - point)[known]
            gain, share = float(step @ hessian @ step), self._safe_share(moved - point)
            if share < 1:
                moved, step = point + share * (moved - point), share * step
            elif abs(gain) <= 1e-18 * self._misses and not (wanted & ~known).any():
                return Solution(moved, "converged", count)
            self._move(moved, step)
            last, slow = gain, share < 1 or gain > SLOW * last
        return None

    def _safe_share(self, step: Floats) -> float:
        # The bound costs no pass over the rows.
        if (np.abs(step) @ self._extremes).sum() <= FARTHEST:
            return 1.0
        return FARTHEST / max(float(np.ptp(step @ self._problem.columns, axis=0).max()), FARTHEST)

    def _renew(self, gradient: Floats, lassos: Floats) -> None:
        """The exact Hessian in the coefficients that are in use, and in those next in line."""
        problem, point = self._problem, self._point
        known = problem.free & ((point != 0) | (lassos == 0))
        keenness = np.where(problem.free & ~known, np.abs(gradient), 0).ravel()
        keenest = np.argsort(-keenness, kind="stable")[: max(int(known.sum()) // 2, 30)]
        known.flat[keenest[keenness[keenest] > 0]] = True
        self._known = known
        self._hessian = problem.hessian(probabilities(point @ problem.columns), known)

    def _move(self, point: Floats, step: Floats) -> None:
        """Go to a point, and correct the Hessian along the way there (BFGS)."""
        gradient, self._misses = self._problem.slope(point)
        change, expected = (gradient - self._gradient)[self._known], self._hessian @ step
        self._point, self._gradient = point, gradient
        found, assumed = change @ step, expected @ step
        # Far from the assumed curvature, the change is rounding, or calls for a new Hessian.
        if 0 < 0.2 * assumed < found < 5 * assumed:
            both = np.array([change, expected])
            self._hessian += both.T @ (both / [[found], [-assumed]])
