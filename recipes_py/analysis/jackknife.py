"""Tukey's jackknife of the coefficients that the segments of a validation give."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.numerics.arrays import Floats


@frozen(eq=False)
class Jackknife:
    """The arrays go by outcome, predictor and number of components."""

    segments: int
    mean: Floats
    squares: Floats
    """The sums of squares about the mean."""

    @classmethod
    def of(cls, replicates: Iterator[Floats]) -> Jackknife:
        """Accumulate the segments' coefficients one at a time, by Welford's updates."""
        count, mean = 1, np.array(next(replicates), order="C")
        squares = np.zeros_like(mean)
        for each in replicates:
            count, step = count + 1, each - mean
            mean += step / count
            squares += step * (each - mean)
        return cls(count, mean, squares)

    def tests(self, ncomp: int, estimates: Floats, *, use_mean: bool) -> pd.DataFrame:
        from scipy.special import stdtr

        squares, freedom = self.squares[:, :, ncomp], self.segments - 1
        if not use_mean:
            squares = squares + self.segments * (self.mean[:, :, ncomp] - estimates) ** 2
        errors = np.sqrt(squares * freedom / self.segments).ravel()
        with np.errstate(invalid="ignore", divide="ignore"):
            statistics = estimates.ravel() / errors
        return pd.DataFrame(
            {
                "estimate": estimates.ravel(),
                "std.error": errors,
                "df": freedom,
                "statistic": statistics,
                "p.value": 2 * stdtr(freedom, -np.abs(statistics)),
            }
        )
