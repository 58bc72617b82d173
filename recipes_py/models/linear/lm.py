"""The `lm` engine: least squares, with R's inference."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names
from recipes_py.errors import Text, listed, warn
from recipes_py.models.core.engine import (
    EngineFit,
    LinearEngine,
    LinearFits,
    NominalCoding,
    batch_summary,
)
from recipes_py.models.linear.inference import coefficient_table
from recipes_py.models.linear.reports import (
    coefficient_lines,
    deleted_lines,
    p_values,
    quartile_lines,
    significant,
)
from recipes_py.numerics.arrays import Floats, Positions, squared_lengths
from recipes_py.numerics.regression.least_squares import LeastSquares, least_squares
from recipes_py.numerics.statistics.summary import Summary


@frozen(kw_only=True)
class Lm(LinearEngine):
    """Least squares by QR. A predictor that the earlier ones explain is dropped, as in R."""

    name = "lm"
    can_omit_intercept = True

    @property
    def nominal_coding(self) -> NominalCoding:
        return "contrasts"

    @property
    def takes_several_outcomes(self) -> bool:
        return True

    def fit(self, batch: Batch) -> LmFit:
        summary = batch_summary(batch)
        solution = _solve(summary, batch.predictors)
        line = LinearFits.through_means(summary, solution.slopes(np.array([solution.width])))
        residuals = batch.y - line.predict(batch.x)[0]
        return LmFit(
            predictors=batch.predictors,
            intercept=batch.intercept,
            line=line,
            means=summary.mean[:-1],
            solution=solution,
            rows=len(residuals),
            dropped=batch.dropped,
            rss=float(residuals @ residuals),
            residual_quartiles=np.quantile(residuals, [0, 0.25, 0.5, 0.75, 1]),
        )

    @classmethod
    def slopes(
        cls,
        summary: Summary,
        predictors: Sequence[Any],
        settings: Sequence[Self],
        widths: Positions,
    ) -> Floats:
        return _solve(summary, predictors).slopes(widths)


@frozen(kw_only=True, eq=False, repr=False)
class LmFit(EngineFit):
    """A least-squares fit. It keeps no training rows."""

    predictors: Names
    intercept: bool
    line: LinearFits
    means: Floats
    solution: LeastSquares
    rows: int
    dropped: int
    rss: float
    residual_quartiles: Floats

    @property
    def rank(self) -> int:
        return len(self.solution.kept) + self.intercept

    @property
    def df_residual(self) -> int:
        return self.rows - self.rank

    @property
    def sigma(self) -> float:
        """The residual standard error."""
        return (self.rss / self.df_residual) ** 0.5 if self.df_residual else np.nan

    def coef(self) -> pd.Series[float]:
        """The estimates by term, missing for an aliased one."""
        slopes = self.line.slopes[:, 0]
        at_zero = self.line.levels[0] - self.line.anchor @ slopes
        return self._by_term(at_zero, slopes[self.solution.kept])

    def predict(self, x: Floats) -> Floats:
        return np.asarray(self.line.predict(x)[0])

    def leverage(self, x: Floats) -> Floats:
        """The variance of the fitted mean at each row, in units of the residual variance."""
        kept = self.solution.kept
        spread = (x[:, kept] - self.means[kept]) @ np.linalg.inv(self.solution.r)
        return np.asarray(squared_lengths(spread) + self.intercept / self.rows)

    def interval(self, x: Floats, level: float, *, of_mean: bool) -> Floats:
        from scipy.special import stdtrit

        error = self.sigma * np.sqrt(self.leverage(x) + (not of_mean))
        margin = stdtrit(self.df_residual, (1 + level) / 2) * error
        return np.asarray(self.predict(x)[:, None] + margin[:, None] * [-1, 1])

    def tidy(self, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:  # type: ignore[override]
        """`term`, `estimate`, `std.error`, `statistic` and `p.value`; optionally the limits."""
        at_zero = self.leverage(np.zeros((1, len(self.predictors))))[0]
        variances = self._by_term(at_zero, (np.linalg.inv(self.solution.r) ** 2).sum(axis=1))
        errors = self.sigma * np.sqrt(variances.to_numpy())
        return coefficient_table(self.coef(), errors, self.df_residual, conf_int, conf_level)

    def glance(self) -> pd.DataFrame:
        from scipy.special import fdtrc

        explained = np.float64(self.solution.effects @ self.solution.effects)
        df, rows = len(self.solution.kept), self.rows
        with np.errstate(divide="ignore", invalid="ignore"):
            r_squared = explained / (explained + self.rss)
            adjusted = 1 - (1 - r_squared) * (rows - self.intercept) / self.df_residual
            statistic = explained / df / self.sigma**2
            log_likelihood = -rows / 2 * (np.log(2 * np.pi * self.rss / rows) + 1)
        figures = {
            "r.squared": r_squared,
            "adj.r.squared": adjusted,
            "sigma": self.sigma,
            "statistic": statistic,
            "p.value": fdtrc(df, self.df_residual, statistic),
            "df": df or np.nan,
            "logLik": log_likelihood,
            "AIC": -2 * log_likelihood + 2 * (self.rank + 1),
            "BIC": -2 * log_likelihood + np.log(rows) * (self.rank + 1),
            "deviance": self.rss,
            "df.residual": self.df_residual,
            "nobs": rows,
        }
        return pd.DataFrame([figures])

    def importance(self) -> Floats:
        return np.asarray(self.tidy()["statistic"].abs().fillna(0))[self.intercept :]

    def summary(self, call: str = "") -> str:
        """The report of R's `summary.lm`."""
        figures = self.glance().iloc[0]
        lines = ["Call:", call, ""] if call else []
        lines += ["Residuals:", *quartile_lines(self.residual_quartiles), ""]
        lines += [*coefficient_lines(self.tidy(), "t"), ""]
        lines.append(
            f"Residual standard error: {significant(self.sigma)} "
            f"on {self.df_residual} degrees of freedom"
        )
        lines += deleted_lines(self.dropped)
        if df := len(self.solution.kept):
            lines += [
                f"Multiple R-squared:  {figures['r.squared']:.4g},\t"
                f"Adjusted R-squared:  {figures['adj.r.squared']:.4g}",
                f"F-statistic: {figures['statistic']:5.4g} on {df} and {self.df_residual} DF,  "
                f"p-value: {p_values(np.array([figures['p.value']]), 4)[0]}",
            ]
        return Text("\n".join(lines))

    def _by_term(self, intercept: float, kept: Floats) -> pd.Series[float]:
        values = np.full(len(self.predictors) + 1, np.nan)
        values[0], values[1 + self.solution.kept] = intercept, kept
        return pd.Series(values, ["(Intercept)", *self.predictors]).iloc[1 - self.intercept :]

    def __repr__(self) -> str:
        return f"Coefficients:\n{self.coef().to_string(max_rows=30)}"


def _solve(summary: Summary, predictors: Sequence[Any]) -> LeastSquares:
    solution = least_squares(summary)
    if len(solution.kept) < solution.width:
        aliased = np.delete(np.arange(solution.width), solution.kept)
        warn(
            "predictors that are constant, or aliased with earlier ones, are left out: "
            f"{listed(predictors[at] for at in aliased.tolist())}.",
            topic="aliased predictors",
        )
    return solution
