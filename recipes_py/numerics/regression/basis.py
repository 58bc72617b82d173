"""Orthonormal columns that span a model's terms, for likelihoods that have no penalty."""

from __future__ import annotations

import numpy as np
from attrs import evolve, frozen

from recipes_py.numerics.arrays import Floats, Mask, Positions, as_slice, row_chunks
from recipes_py.numerics.regression.least_squares import least_squares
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
        # Cross-products are quick, and enough unless least squares has doubts about them.
        with_outcome = np.zeros((len(x), x.shape[1] + 1), order="F")
        with_outcome[:, :-1] = x
        summary = Summary.of_rows(with_outcome, counts)
        if isinstance(summary.factor, Stack) and len(x) > x.shape[1]:
            (centred,) = summary.factor.blocks
            summary = evolve(summary, cross=centred.T @ centred, magnitudes=summary.squares)
        summary = summary if intercept else summary.about_origin()
        found = least_squares(summary)
        means, inverse = summary.mean[found.kept], np.linalg.inv(found.r)
        level, kept = summary.rows**-0.5, as_slice(found.kept)
        # The new columns take the place of the old.
        columns = with_outcome[:, : len(means) + 1]
        for rows in row_chunks(len(x), 8 * x.shape[1]):
            columns[rows, 1:] = (inverse.T @ (with_outcome[rows, kept] - means).T).T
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
