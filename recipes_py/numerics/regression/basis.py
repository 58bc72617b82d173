"""Orthonormal columns that span a model's terms, for likelihoods that have no penalty."""

from __future__ import annotations

import numpy as np
from attrs import evolve, frozen

from recipes_py.numerics.arrays import Floats, Mask, Positions, as_slice, row_chunks
from recipes_py.numerics.regression.least_squares import LeastSquares, least_squares
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.numerics.statistics.wide import Stack


@frozen(eq=False)
class Basis:
    columns: Floats
    """Rows by rank. The leading ones span the leading predictors."""
    to_terms: Floats
    """Turns coefficients of `columns` into an intercept and a slope for each predictor."""

    @classmethod
    def of(cls, x: Floats, intercept: bool, counts: Floats | None = None) -> Basis:
        """The basis of the predictors that least squares would keep, orthonormal under `counts`."""
        found, means, count = _factorised(x, intercept, counts)
        inverse = np.linalg.inv(found.r)
        level, kept = count**-0.5, as_slice(found.kept)
        columns = np.empty((len(x), len(means) + 1), order="F")
        for rows in row_chunks(len(x), 8 * x.shape[1]):
            columns[rows, 1:] = (inverse.T @ (x[rows, kept] - means).T).T
        columns[:, 0] = level
        to_terms = np.zeros((x.shape[1] + 1, columns.shape[1]))
        to_terms[0] = [level, *(-means @ inverse)]
        to_terms[1 + found.kept, 1:] = inverse
        return cls(columns[:, 1 - intercept :], to_terms[:, 1 - intercept :])

    @property
    def estimable(self) -> Mask:
        """Whether the intercept, and then each predictor, is in the model and not aliased."""
        return np.asarray(self.to_terms.any(axis=1))

    def ranks(self, widths: Positions) -> Positions:
        """How many columns span each number of leading predictors."""
        slopes = np.cumsum([0, *self.estimable[1:]])
        return np.asarray(slopes[widths] + self.columns.shape[1] - slopes[-1])


def _factorised(
    x: Floats, intercept: bool, counts: Floats | None
) -> tuple[LeastSquares, Floats, int]:
    """With the means of the columns that are kept, and the number of observations."""
    summary = Summary.of_rows(x if x.shape[1] else np.zeros((len(x), 1)), counts)
    # Cross-products are quick, and enough unless least squares has error_bounds about them.
    if isinstance(summary.factor, Stack) and len(x) > x.shape[1]:
        (centred,) = summary.factor.blocks
        summary = evolve(summary, cross=centred.T @ centred, magnitudes=summary.squares)
    summary = summary if intercept else summary.about_origin()
    # Only the factor is wanted, so any column will do for an outcome.
    found = least_squares(summary.take(np.append(np.arange(x.shape[1]), 0)))
    return found, summary.mean[found.kept], summary.rows
