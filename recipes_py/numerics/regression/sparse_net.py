"""The elastic net on a sparse matrix, for any of glmnet's likelihoods, by SciPy's L-BFGS-B.

The exact solvers hold a square matrix of the columns. This one needs only products with them. While
the coefficients keep their signs the penalty is smooth, so the signs are the solver's bounds.
Coefficients have a row for each class that has any, and a column for each term.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, Protocol, TypeAlias

import numpy as np
from attrs import frozen

from recipes_py.errors import warn
from recipes_py.numerics.arrays import Floats, Mask, Positions
from recipes_py.numerics.sparse.block import SparseBlock
from recipes_py.numerics.sparse.matrix import Matrix
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.numerics.threads import one_thread

TOLERANCE = 1e-9
"""The steepest slope that may be left, for a loss and a curvature of 1."""
MOST_STEPS = 20_000

Change: TypeAlias = Callable[[Floats], tuple[float, Floats]]
"""From a step, to how much the loss rises and its gradient there.

The rise is worked out as a difference, so it keeps its digits however small the step is."""


class Loss(Protocol):
    @property
    def unit(self) -> float:
        """The square root of a typical value of the loss."""

    def slopes(self, point: Floats) -> tuple[Floats, Floats]:
        """Return the gradient, and the diagonal of the curvature."""

    def near(self, point: Floats, terms: Positions) -> Change:
        """Return the loss as a function of a step in some of the terms."""


def sparse_minimum(
    loss: Loss, start: Floats, lassos: Floats, ridges: Floats, usable: Mask
) -> tuple[Floats, int, bool]:
    """Minimise `loss + lassos @ |b| + ridges @ b ** 2 / 2` over the `usable` coefficients.

    It returns the minimum, the steps that were taken, and whether it converged.
    """
    from scipy.optimize import Bounds, minimize

    point, steps, patience = start.copy(), 0, 15
    while True:
        gradient, curvature = loss.slopes(point)
        gradient = gradient + ridges * point
        signs = np.where(point != 0, np.sign(point), -np.sign(gradient)) * (lassos > 0)
        free = usable & ((point != 0) | (np.abs(gradient) >= lassos))
        # In these units every coefficient has the same curvature, and Newton's step is about 1.
        units = 1 / np.sqrt(np.maximum(curvature + ridges, 1e-12))
        slopes = ((gradient + lassos * signs) * units)[free]
        steepest = float(np.abs(slopes).max(initial=0))
        if steepest <= TOLERANCE * loss.unit or steps >= MOST_STEPS:
            return point, steps, steps < MOST_STEPS
        length = float(np.linalg.norm(slopes))
        units, now, own = units[free] * length, point[free], signs[free]
        terms = np.flatnonzero(free.any(axis=0))
        ridge = np.broadcast_to(ridges, free.shape)[free]
        push = (lassos * signs)[free] + ridge * now
        zero = -now / units
        # NumPy and SciPy each have a BLAS, whose idle threads would spin against each other.
        with one_thread():
            found = minimize(
                _objective,
                np.zeros(len(now)),
                (loss.near(point, terms), free[:, terms], units, push, ridge, length**-2),
                method="L-BFGS-B",
                jac=True,
                bounds=Bounds(np.where(own > 0, zero, -np.inf), np.where(own < 0, zero, np.inf))
                if own.any()
                else None,
                options={
                    "maxiter": patience,
                    "maxfun": 10 * patience,
                    "ftol": 0,
                    "gtol": max(1e-4 * steepest, TOLERANCE * loss.unit / 2) / length,
                },
            )
        if not found.fun < 0:
            # Rounding hides any further gain.
            return point, steps, steepest <= 1e3 * TOLERANCE * loss.unit
        point[free] = np.where((own != 0) & (found.x == zero), 0, now + found.x * units)
        # The first rounds settle the signs and the units. Later ones gain more from a long memory.
        steps, patience = steps + max(found.nit, 1), min(2 * patience, 1000)


def _objective(
    scaled: Floats,
    change: Change,
    free: Mask,
    units: Floats,
    push: Floats,
    ridge: Floats,
    factor: float,
) -> tuple[float, Floats]:
    own, step = scaled * units, np.zeros(free.shape)
    step[free] = own
    rise, gradient = change(step)
    value = rise + (push + ridge * own / 2) @ own
    return factor * float(value), factor * (gradient[free] + push + ridge * own) * units


@frozen(eq=False)
class RowLoss:
    """The mean negative log-likelihood of classes or of counts."""

    terms: Matrix
    y: Floats
    """A row of indicators for each class that has coefficients, or one row of counts."""
    shares: Floats
    means: Callable[[Floats], tuple[Floats, Floats]]
    """From linear predictors to the expected `y`, and its variance."""
    rise: Callable[[Floats, Floats], tuple[Floats, Floats]]
    """From those means and a step in the linear predictors, to the rise in each row's normalising
    term, and the new means."""

    @property
    def unit(self) -> float:
        return float(np.sqrt((self.y @ self.shares).max()))

    def slopes(self, point: Floats) -> tuple[Floats, Floats]:
        means, variances = self.means(point @ self.terms.T)
        squares = self.terms.mapped(lambda values, _: values**2)
        return ((means - self.y) * self.shares) @ self.terms, (variances * self.shares) @ squares

    def near(self, point: Floats, terms: Positions) -> Change:
        means, own = self.means(point @ self.terms.T)[0], self.terms[:, terms]
        observed = self.y * self.shares

        def change(step: Floats) -> tuple[float, Floats]:
            # A trial step may be wild, and must not overflow.
            moves = np.clip(step @ own.T, -200, 200)
            rises, moved = self.rise(means, moves)
            value = rises @ self.shares - np.vdot(observed, moves)
            return float(value), (moved * self.shares - observed) @ own

        return change


def class_loss(terms: Matrix, y: Positions, shares: Floats, *, symmetric: bool) -> RowLoss:
    """Return the loss of classes, of which the first has no coefficients unless `symmetric`."""

    def means(scores: Floats) -> tuple[Floats, Floats]:
        top = scores.max(axis=0) if symmetric else scores.max(axis=0, initial=0)
        odds = np.exp(scores - top)
        chances = odds / (odds.sum(axis=0) + (0 if symmetric else np.exp(-top)))
        return chances, chances * (1 - chances)

    def rise(chances: Floats, moves: Floats) -> tuple[Floats, Floats]:
        gains = chances * np.expm1(moves)
        total = np.maximum(gains.sum(axis=0), 1e-15 - 1)
        return np.log1p(total), (chances + gains) / (1 + total)

    indicators = np.arange(1 - symmetric, y.max() + 1)[:, None] == y
    return RowLoss(terms, indicators.astype(float), shares, means, rise)


def count_loss(terms: Matrix, y: Floats, shares: Floats) -> RowLoss:
    def means(logs: Floats) -> tuple[Floats, Floats]:
        return (expected := np.exp(logs)), expected

    def rise(expected: Floats, moves: Floats) -> tuple[Floats, Floats]:
        gains = expected * np.expm1(moves)
        return gains[0], expected + gains

    return RowLoss(terms, y[None], shares, means, rise)


@frozen(eq=False)
class SparseTerms:
    """A column of ones, and then the predictors as they are penalised."""

    terms: Matrix
    center: Floats
    scale: Floats
    varying: Mask
    """The terms that can have a coefficient."""

    @classmethod
    def of(
        cls, x: Matrix, counts: Floats | None, *, standardize: bool, intercept: bool = True
    ) -> SparseTerms:
        summary = Summary.of_rows(x, counts)
        spreads = np.sqrt(summary.squares / summary.rows)
        center = summary.mean * intercept
        scale = np.where(summary.constant | (not standardize), 1, spreads)
        terms = Matrix.of([np.ones((len(x), 1)), (x - center) / scale])
        return cls(terms, center, scale, np.append(intercept, ~summary.constant))

    def minimum(
        self, loss: Loss, start: Floats, penalty: float, mixture: float
    ) -> tuple[Floats, int, bool]:
        penalised = penalty * (np.arange(len(self.varying)) > 0)
        # The lasso is indifferent to how copies share a slope, so the first takes all of it.
        usable = self.varying & (self._firsts if mixture == 1 else True)
        lassos, ridges = penalised * mixture, penalised * (1 - mixture)
        return sparse_minimum(loss, start, lassos, ridges, np.broadcast_to(usable, start.shape))

    def in_units(self, point: Floats) -> Floats:
        """Return coefficients on the predictors in their own units."""
        slopes = point[:, 1:] / self.scale
        return np.column_stack([point[:, 0] - slopes @ self.center, slopes])

    @cached_property
    def _firsts(self) -> Mask:
        return first_of_twins(self.terms)


def first_of_twins(x: Matrix) -> Mask:
    """Mark the columns that are not, up to sign, copies of an earlier one."""
    marks = np.random.default_rng(0).standard_normal((2, len(x))) @ x
    marks *= np.sign(marks[0])
    order = np.argsort(marks[0])
    margins = 1e-11 * np.abs(marks).sum(axis=0)[order[1:]]
    starts = np.append(True, (np.abs(np.diff(marks[:, order])) > margins).any(axis=0))
    first = np.zeros(x.shape[1], dtype=bool)
    first[np.minimum.reduceat(order, np.flatnonzero(starts[: len(order)]))] = True
    return first


def few_products(x: Matrix) -> bool:
    """Say whether a matrix's cross-products take little more room than its rows, as for levels."""
    blocks: list[Any] = [each.stored for each in x.blocks if isinstance(each, SparseBlock)]
    width = sum(each.shape[1] for each in blocks)
    in_rows = sum((np.diff(each.indptr).astype(float) for each in blocks), np.zeros(len(x)))
    products = min(in_rows @ in_rows, width**2) + x.shape[1] ** 2 - width**2
    return bool(products <= max(4 * x.size, 2**20))


def warn_of_no_convergence(converged: bool) -> None:
    if not converged:
        warn(
            "the fit did not converge, so its estimates are rough. Use a larger penalty.",
            kind="no convergence",
        )
