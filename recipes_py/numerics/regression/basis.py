"""Orthonormal columns that span a model's terms, for likelihoods that have no penalty."""

from __future__ import annotations

import numpy as np
from attrs import frozen

from recipes_py.numerics.arrays import Floats, Mask
from recipes_py.numerics.regression.least_squares import least_squares
from recipes_py.numerics.statistics.summary import Summary


@frozen(eq=False)
class Basis:
    columns: Floats
    """Rows by rank."""
    to_terms: Floats
    """Turns coefficients of `columns` into an intercept and a slope for each predictor."""

    @classmethod
    def of(cls, x: Floats, intercept: bool) -> Basis:
        """The basis of the predictors that least squares would keep."""
        summary = Summary.of_rows(np.column_stack([x, np.zeros(len(x))]))
        summary = summary if intercept else summary.about_origin()
        found = least_squares(summary)
        means, inverse = summary.mean[found.kept], np.linalg.inv(found.r)
        level = len(x) ** -0.5
        columns = np.column_stack([np.full(len(x), level), (x[:, found.kept] - means) @ inverse])
        to_terms = np.zeros((x.shape[1] + 1, columns.shape[1]))
        to_terms[0] = [level, *(-means @ inverse)]
        to_terms[1 + found.kept, 1:] = inverse
        return cls(columns[:, 1 - intercept :], to_terms[:, 1 - intercept :])

    @property
    def estimable(self) -> Mask:
        """Whether the intercept, and then each predictor, is in the model and not aliased."""
        return np.asarray(self.to_terms.any(axis=1))
