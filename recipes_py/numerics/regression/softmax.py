"""The likelihood of classes whose log-odds are linear, and its maximum under a penalty.

Arrays here have the rows along their last axis, and coefficients have a row for each class.
"""

from __future__ import annotations

from itertools import combinations_with_replacement
from typing import Literal, TypeAlias

import numpy as np
from attrs import frozen

from recipes_py.arguments import require_room
from recipes_py.numerics.arrays import Floats, Mask, Positions, row_chunks
from recipes_py.numerics.regression.lasso import MARGIN, QuadraticModel, lasso_minimum

Ending: TypeAlias = Literal["converged", "separated", "unfinished"]

MOST_STEPS = 200
STILL_MOVING = 0.1
"""Once the likelihood has stopped rising, a Newton step moves the log-odds by next to nothing at a
maximum, and by about 1 where the classes are separated and there is none."""


@frozen(eq=False)
class Solution:
    coefficients: Floats
    ending: Ending
    steps: int


@frozen(eq=False)
class Softmax:
    columns: Floats
    """Terms by rows."""
    y: Positions
    free: Mask
    """Classes by terms: the coefficients that are not held at zero."""
    penalised: Mask
    """The terms that the penalty applies to."""
    weights: Floats
    """Each row's share of the loss. They sum to 1."""
    non_negative: bool = False
    """Whether `solve` keeps the coefficients under a lasso from going below zero."""

    def loss(self, coefficients: Floats) -> float:
        """The mean negative log-likelihood, to full relative accuracy even when it is tiny."""
        scores, rows = coefficients @ self.columns, np.arange(len(self.y))
        scores -= scores.max(axis=0)
        others = np.exp(scores)
        others[scores.argmax(axis=0), rows] = 0
        return float(self.weights @ (np.log1p(others.sum(axis=0)) - scores[self.y, rows]))

    def slope(self, coefficients: Floats) -> tuple[Floats, float]:
        """The gradient of the loss, and the mean probability of the classes that did not occur."""
        gradient, misses = np.zeros(self.free.shape), 0.0
        for rows in row_chunks(len(self.y), len(self.columns), least=2048):
            columns, y, weights = self.columns[:, rows], self.y[rows], self.weights[rows]
            if len(gradient) == 2:
                signs = 2.0 * y - 1
                with np.errstate(over="ignore"):
                    odds = np.exp(signs * ((coefficients[1] - coefficients[0]) @ columns))
                missed = weights / (1 + odds)
                gradient[0] += (pull := columns @ (signs * missed))
                gradient[1] -= pull
            else:
                residuals, own = probabilities(coefficients @ columns), (y, np.arange(len(y)))
                residuals *= weights
                residuals[own] = 0
                missed = residuals.sum(axis=0)
                residuals[own] = -missed
                gradient += residuals @ columns.T
            misses += float(missed.sum())
        return gradient, misses

    def hessian(self, chances: Floats, among: Mask) -> Floats:
        """The curvature of the loss in some of the coefficients, taken class by class."""
        edges = np.cumsum([0, *among.sum(axis=1)])
        size = int(edges[-1])
        # A step holds a few copies of this matrix.
        require_room(4 * size, size, "The solver's matrices", "Use fewer predictors or classes.")
        hessian = np.zeros((size, size))
        for a, b in combinations_with_replacement(np.flatnonzero(among.any(axis=1)), 2):
            left, right = slice(edges[a], edges[a + 1]), slice(edges[b], edges[b + 1])
            other = np.delete(chances, a, axis=0).sum(axis=0) if a == b else chances[b]
            roots = np.sqrt(self.weights * chances[a] * other)
            for rows in row_chunks(len(roots), 4 * size, least=2048):
                weighted = self.columns[among[a], rows] * roots[rows]
                if a == b:
                    hessian[left, left] += weighted @ weighted.T
                else:
                    hessian[left, right] -= (
                        weighted @ (self.columns[among[b], rows] * roots[rows]).T
                    )
            if a != b:
                hessian[right, left] = hessian[left, right].T
        return hessian

    def solve(self, lasso: float = 0, ridge: float = 0, start: Floats | None = None) -> Solution:
        """Minimise `loss + lasso * sum(|b|) + ridge * sum(b ** 2) / 2` by Newton's method."""
        point = np.zeros(self.free.shape) if start is None else start
        shrunk = (self.free & self.penalised).astype(np.float64)
        lassos, ridges = lasso * shrunk, ridge * shrunk

        def objective(at: Floats) -> float:
            return self.loss(at) + float((lassos * np.abs(at) + ridges * at**2 / 2).sum())

        value = objective(point)
        for count in range(1, MOST_STEPS + 1):
            step, gain = self._newton_step(point, lassos, ridges)
            movement = np.ptp(step @ self.columns, axis=0).max()
            # With a penalty there is always a minimum, however flat; without one, perhaps none.
            flat = gain < (1e-18 * value if lasso or ridge else 1e-11 * (value + 0.01))
            if flat or movement < 1e-6:
                separated = not (lasso or ridge) and movement > STILL_MOVING
                return Solution(point + step, "separated" if separated else "converged", count)
            for share in 0.5 ** np.arange(60):
                reached = objective(point + share * step)
                if reached <= value * (1 + 1e-13) - 1e-4 * share * gain:
                    break
            else:
                break
            point, value = point + share * step, reached
        return Solution(point, "unfinished", count)

    def _newton_step(self, point: Floats, lassos: Floats, ridges: Floats) -> tuple[Floats, float]:
        """The step, and twice the least that the quadratic model gains by it."""
        chances = probabilities(point @ self.columns)
        gradient = self.slope(point)[0] + ridges * point
        working = self.free & ((point != 0) | (lassos == 0))
        # Of the zeros that want to move, only the keenest join, which keeps wide data cheap.
        pull = -gradient if self.non_negative else np.abs(gradient)
        excess = np.where(self.free & ~working, pull - lassos * (1 + MARGIN), 0).ravel()
        keenest = np.argsort(-excess, kind="stable")[: max(int(working.sum()), 30)]
        working.flat[keenest[excess[keenest] > 0]] = True
        hessian = self.hessian(chances, working) + np.diag(ridges[working])
        model = QuadraticModel(hessian, gradient[working], point[working])
        moved = lasso_minimum(
            model, lassos[working], point[working], non_negative=self.non_negative
        )
        step = np.zeros_like(point)
        step[working] = moved - point[working]
        return step, float(step[working] @ hessian @ step[working])


def probabilities(scores: Floats) -> Floats:
    """The probabilities of classes, from their log-odds along the first axis."""
    odds = np.exp(scores - scores.max(axis=0))
    return np.asarray(odds / odds.sum(axis=0))


def against_first(classes: int, terms: int) -> Mask:
    """The free coefficients when each class is compared with the first."""
    return np.repeat(np.arange(classes)[:, None] > 0, terms, axis=1)
