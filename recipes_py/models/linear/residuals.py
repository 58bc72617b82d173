"""What a least-squares fit's residuals say: diagnostics, and sandwich standard errors."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.levels import level_codes, levels_of
from recipes_py.columns.weights import Weights
from recipes_py.errors import ArgumentError, InputError, counted, listed, warn
from recipes_py.models.linear.lm import LmFit
from recipes_py.numerics.arrays import Floats


@frozen(eq=False)
class Residuals:
    """A fit, with the rows that it was fitted to."""

    fit: LmFit
    x: Floats
    y: Floats
    weights: Weights | None

    @cached_property
    def fitted(self) -> Floats:
        return np.asarray(self.fit.line.predict(self.x)[0])

    @cached_property
    def copies(self) -> Floats:
        weights = self.weights
        return weights.values if weights and weights.frequency else np.ones(len(self.y))

    @cached_property
    def importances(self) -> Floats:
        weights = self.weights
        return weights.values if weights and not weights.frequency else np.ones(len(self.y))

    @cached_property
    def hat(self) -> Floats:
        """The leverage of one copy of each row."""
        hat = self.importances * self.fit.leverage(self.x)
        return np.where(hat > 1 - 1e-10, 1, hat)

    def diagnostics(self) -> pd.DataFrame:
        fit, hat, residuals = self.fit, self.hat, self.y - self.fitted
        # A row that the fit must pass through has no residual to judge.
        free, scaled = np.where(hat == 1, np.nan, 1 - hat), residuals * np.sqrt(self.importances)
        with np.errstate(divide="ignore", invalid="ignore"):
            standardised = scaled / (fit.sigma * np.sqrt(free))
            without = np.sqrt((fit.rss - np.nan_to_num(scaled**2 / free)) / (fit.df_residual - 1))
        return pd.DataFrame(
            {
                ".fitted": self.fitted,
                ".resid": residuals,
                ".hat": hat,
                ".sigma": without,
                ".cooksd": standardised**2 * hat / free / max(fit.rank, 1),
                ".std.resid": standardised,
            }
        )

    def robust_errors(self, type: str) -> tuple[Floats, int]:
        """The standard errors of sandwich's `vcovHC`, and their degrees of freedom."""
        fit, influence = self.fit, self.fit.influence(self.x)
        exact = self.hat == 1
        inflation = np.where(exact, 1, 1 - self.hat) ** -{"HC2": 1.0, "HC3": 2.0}.get(type, 0.0)
        variances = (self.copies * inflation * self._scores**2) @ influence**2
        if type == "HC1":
            variances *= fit.rows / (fit.df_residual or np.nan)
        sizes = np.abs(influence)
        unknown = (sizes[exact] > 1e-8 * sizes.max(axis=0)).any(axis=0)
        if unknown.any():
            # sandwich takes such a row to have no variance, or divides zero by zero.
            variances[unknown] = np.nan
            warn(
                f"there is no {type} standard error for {listed(fit.coef().index[unknown])}: the "
                f"fit must pass through {counted(int(exact.sum()), 'row')}, whose variance is then "
                "unknown. A level that has one row does that."
            )
        return np.sqrt(variances), fit.df_residual

    def clustered_errors(self, type: str, groups: pd.Series[Any]) -> tuple[Floats, int]:
        """The standard errors of sandwich's `vcovCL`, and their degrees of freedom."""
        if type not in ("HC0", "HC1"):
            raise ArgumentError(f"with `cluster`, `vcov` must be 'HC0' or 'HC1', got {type!r}.")
        codes = level_codes(groups, levels_of(groups))
        if missing := int((codes < 0).sum()):
            raise InputError(
                f"the cluster {groups.name!r} is missing in {counted(missing, 'row')}. Fill it in, "
                "or drop those rows before fitting."
            )
        if (count := len(np.unique(codes))) < 2:
            raise InputError(f"{groups.name!r} has one value, and `cluster` needs two or more.")
        fit, totals = self.fit, self.copies * self._scores
        sums = [np.bincount(codes, totals * moves) for moves in fit.influence(self.x).T]
        variances = np.array([each @ each for each in sums]) * count / (count - 1)
        if type == "HC1":
            variances *= (fit.rows - 1) / (fit.df_residual or np.nan)
        return np.sqrt(variances), count - 1

    @property
    def _scores(self) -> Floats:
        return self.importances * (self.y - self.fitted)
