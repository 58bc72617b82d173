"""The covariance of coefficients that were fitted under importance weights.

A likelihood takes a weight to say how much information a row has. An importance weight says only
how much the row counts, so the covariance is estimated from the residuals, by the HC3 sandwich.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from attrs import frozen

from recipes_py.numerics.arrays import Floats, squared_lengths


class ScoreSums(NamedTuple):
    """Sums over rows, in terms whose covariance under the weighted likelihood is the identity."""

    products: Floats
    rows: Any
    weight: Any
    squared_weight: Any
    fitted_weight: Any
    """The sum of each row's weight times its leverage."""

    @classmethod
    def of(cls, scores: Floats, leverages: Floats, w: Floats) -> ScoreSums:
        return cls(scores.T @ scores, len(w), w.sum(), w @ w, w @ leverages)

    @classmethod
    def of_residuals(
        cls, terms: Floats, residuals: Floats, variances: Floats | float, w: Floats
    ) -> ScoreSums:
        """Return the sums of a model with one linear predictor, given its outcomes' variances."""
        free = 1 - w * variances * squared_lengths(terms)
        # A row that the fit must pass through has no residual, so the model's variance serves.
        sizes = np.where(
            free > 1e-6, w * residuals / np.maximum(free, 1e-6), np.sqrt(w * variances)
        )
        return cls.of(terms * sizes[:, None], 1 - free, w)

    @classmethod
    def merged(cls, parts: Sequence[ScoreSums]) -> ScoreSums:
        return cls._make(sum(each) for each in zip(*parts, strict=True))

    @property
    def typical_weight(self) -> float:
        return float(self.squared_weight / self.weight)

    @property
    def equal_weights(self) -> bool:
        return bool(self.squared_weight * self.rows < self.weight**2 * (1 + 1e-12))


@frozen(eq=False)
class Sandwich:
    spread: Floats
    """S, where S S' is the covariance of the coefficients."""
    df: float
    """The residual degrees of freedom, in proportion to Kish's effective number of rows."""

    @classmethod
    def of(cls, spread: Floats, sums: ScoreSums) -> Sandwich:
        """Correct the `spread` that the weighted likelihood gives."""
        values, vectors = np.linalg.eigh(sums.products)
        df = sums.weight / sums.typical_weight * (1 - len(values) / sums.rows)
        return cls(spread @ (vectors * np.sqrt(np.maximum(values, 0))), max(float(df), 1.0))
