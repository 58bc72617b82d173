"""The model that weighs a stack's candidates: glmnet's elastic net, held to no negative slope."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from attrs import frozen

from recipes_py.arguments import flag, number
from recipes_py.columns.batch import Batch
from recipes_py.columns.weights import ANY_WEIGHTS
from recipes_py.models.core.engine import Engine, EngineFit, PathFit, SeparateFits
from recipes_py.models.logistic.log_odds import LogOdds, present_classes, warn_of_ending
from recipes_py.numerics.arrays import Floats, Mask, Positions
from recipes_py.numerics.regression.lasso import Squares, lasso_minimum
from recipes_py.numerics.regression.softmax import Softmax, against_first
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.params import catalog
from recipes_py.params.tunable import arg

_LEAST_LASSO = 1e-200
"""The solvers constrain a slope's sign only if there is some lasso penalty."""


@frozen(eq=False)
class BlendFit(EngineFit):
    coefficients: Floats
    """An intercept and slopes: one row of them, or one for each class that had rows."""
    present: Mask | None
    """Which classes had rows."""

    def predict(self, x: Floats) -> Floats:
        if self.present is None:
            return np.asarray(self.coefficients[0, 0] + x @ self.coefficients[0, 1:])
        return LogOdds(self.coefficients, self.present).predict(x)


@frozen(kw_only=True)
class Blend(Engine):
    """A linear, logistic or multinomial model of standardised predictions."""

    penalty: float = arg(number(0), tunable=catalog.penalty())
    mixture: float = arg(number(0, 1), tunable=catalog.mixture())
    non_negative: bool = arg(flag)

    name = "glmnet"
    modes = ("regression", "classification")
    path_arguments = ("penalty",)
    takes_weights = ANY_WEIGHTS

    def fit(self, batch: Batch) -> BlendFit:
        return self._along(batch, [self.penalty])[self.penalty]

    @classmethod
    def fit_path(cls, batch: Batch, settings: Sequence[Self], widths: Positions) -> PathFit:
        fits = settings[0]._along(batch, [each.penalty for each in settings])
        return SeparateFits(tuple(fits[each.penalty] for each in settings), widths)

    def _along(self, batch: Batch, penalties: Sequence[float]) -> dict[float, BlendFit]:
        """Fit each penalty from the largest down, starting each from the last fit."""
        shares = np.ones(len(batch)) if batch.w is None else batch.w
        summary, falling = Summary.of_rows(batch.x, batch.counts), sorted(penalties, reverse=True)
        used = np.flatnonzero(~summary.constant)
        center, scale = summary.mean[used], np.sqrt(summary.squares[used] / summary.rows)
        x, shares, present = (batch.x[:, used] - center) / scale, shares / shares.sum(), None
        if batch.classes:
            present, y = present_classes(batch, binary=False)
            points = self._for_classes(x, y, shares, falling)
        else:
            points = self._for_numbers(x, batch.y, shares, falling)
        fits = {}
        for penalty, point in zip(falling, points, strict=True):
            terms, slopes = np.zeros((len(point), 1 + batch.x.shape[1])), point[:, 1:] / scale
            terms[:, 0], terms[:, 1 + used] = point[:, 0] - slopes @ center, slopes
            fits[penalty] = BlendFit(terms, present)
        return fits

    def _for_numbers(
        self, x: Floats, y: Floats, shares: Floats, penalties: Sequence[float]
    ) -> Iterator[Floats]:
        mean, slopes = shares @ y, np.zeros(x.shape[1])
        weighted = np.column_stack([x, y - mean]) * np.sqrt(shares)[:, None]
        root = np.asarray(np.linalg.qr(weighted, mode="r"))
        spread = float(np.linalg.norm(root[:, -1])) or 1
        for penalty in penalties:
            squares = Squares(root[:, :-1], root[:, -1], penalty * (1 - self.mixture) / spread)
            lassos = np.full(len(slopes), max(penalty * self.mixture, _LEAST_LASSO))
            slopes = lasso_minimum(squares, lassos, slopes, non_negative=self.non_negative)
            yield np.append(mean, slopes)[None]

    def _for_classes(
        self, x: Floats, y: Positions, shares: Floats, penalties: Sequence[float]
    ) -> Iterator[Floats]:
        totals, columns = np.bincount(y, shares), np.vstack([np.ones(len(y)), x.T])
        free = against_first(len(totals), len(columns))
        free[0, 1:] = len(totals) > 2
        problem = Softmax(columns, y, free, np.arange(len(columns)) > 0, shares, self.non_negative)
        point = np.zeros(free.shape)
        point[:, 0] = np.log(totals / totals[0])
        for penalty in penalties:
            lasso = max(penalty * self.mixture, _LEAST_LASSO)
            best = problem.solve(lasso, penalty * (1 - self.mixture), point)
            warn_of_ending(best.ending, "Use a larger penalty.")
            yield (point := best.coefficients)
