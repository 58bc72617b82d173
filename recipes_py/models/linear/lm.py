"""The `lm` engine: least squares, with R's inference."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names
from recipes_py.columns.weights import Weights
from recipes_py.errors import ALIASED_PREDICTORS, Text, listed, warn
from recipes_py.models.core.engine import EngineFit, LinearEngine, LinearFits, batch_summary
from recipes_py.models.linear.inference import (
    allowing_for_weights,
    by_response,
    coefficient_table,
    where_estimable,
)
from recipes_py.models.linear.reports import (
    coefficient_lines,
    deleted_lines,
    p_values,
    quartile_lines,
    response_lines,
    significant,
)
from recipes_py.numerics.arrays import Floats, Positions, squared_lengths
from recipes_py.numerics.regression.aliasing import Aliasing
from recipes_py.numerics.regression.least_squares import LeastSquares, least_squares
from recipes_py.numerics.regression.sandwich import Sandwich, ScoreSums
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.numerics.statistics.wide import Stack


@frozen(kw_only=True)
class Lm(LinearEngine):
    """Least squares by QR. A predictor that the earlier ones explain is dropped, as in R."""

    name = "lm"
    can_omit_intercept = True
    nominal_coding = "contrasts"
    takes_several_outcomes = True

    def fit(self, batch: Batch) -> LmFit | SeveralLmFit:
        fit = self.weighted_least_squares(batch)
        return allowing_for_weights(fit, batch)

    def weighted_least_squares(self, batch: Batch) -> LmFit | SeveralLmFit:
        """Fit as R's `lm` does, for which a row's variance is the inverse of its weight."""
        summary, width = batch_summary(batch), len(batch.predictors)
        if len(batch.outcomes) < 2:
            solution = _solve(summary, batch.predictors)
            aliasing = Aliasing.of(batch.x, solution.kept, batch.intercept)
            return LmFit.of(batch, summary, solution, aliasing)
        # After one QR of the rows, each outcome's own is of a small triangle.
        triangle = np.linalg.qr(summary.root("least squares"), mode="r")
        summary = evolve(summary, factor=Stack.of(np.asarray(triangle)))
        ends = range(width, len(summary.squares))
        alone = [summary.take(np.append(np.arange(width), at)) for at in ends]
        solutions = [_solve(alone[0], batch.predictors), *map(least_squares, alone[1:])]
        aliasing = Aliasing.of(batch.x, solutions[0].kept, batch.intercept)
        batch = evolve(batch, x=batch.x, y=batch.y)
        fits = [
            LmFit.of(batch.for_outcome(at), alone[at], solution, aliasing)
            for at, solution in enumerate(solutions)
        ]
        return SeveralLmFit(batch.outcomes, tuple(fits))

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
    aliasing: Aliasing | None
    importance_means: tuple[float, float] | None
    """The mean of any importance weights, and that of their logs. In `solution` they average 1."""
    sandwich: Sandwich | None = None
    """Under unequal importance weights: of the fitted mean at `means`, and the kept slopes."""
    new_row_weight: float = 1.0
    """A new outcome's variance is `sigma ** 2` divided by this."""

    @classmethod
    def of(
        cls, batch: Batch, summary: Summary, solution: LeastSquares, aliasing: Aliasing | None
    ) -> LmFit:
        line = LinearFits.through_means(summary, solution.slopes(np.array([solution.width])))
        residuals, w, means = batch.y - line.predict(batch.x)[0], batch.w, None
        if w is not None and batch.weights and not batch.weights.frequency:
            means = float(w.mean()), float(np.log(w).mean())
        return cls(
            predictors=batch.predictors,
            intercept=batch.intercept,
            line=line,
            means=summary.mean[:-1],
            solution=solution,
            rows=batch.observations,
            dropped=batch.dropped,
            rss=float(residuals @ (residuals if w is None else w * residuals)),
            residual_quartiles=_quartiles(residuals, batch.weights),
            aliasing=aliasing,
            importance_means=means,
        )

    def of_synthetic_rows(self, dropped: int, weight_means: tuple[float, float] | None) -> LmFit:
        return evolve(
            self,
            dropped=dropped,
            rss=self.rss * (weight_means[0] if weight_means else 1),
            residual_quartiles=np.full(5, np.nan),
            importance_means=weight_means,
        )

    def score_sums(self, x: Floats, y: Floats, w: Floats) -> ScoreSums:
        residuals, variance = y - self.line.predict(x)[0], self._variance
        terms = self._terms(x) @ self._unit_spread
        sums = ScoreSums.of_residuals(terms, residuals / variance**0.5, 1.0, w)
        return sums._replace(products=sums.products * variance)

    def with_sandwich(self, sums: ScoreSums) -> LmFit:
        if sums.equal_weights or not self.df_residual:
            return evolve(self, new_row_weight=self.mean_weight)
        sandwich = Sandwich.of(self._unit_spread, sums)
        # The fit follows the heavy rows, so it uses up more of their residuals than R allows for.
        weight = (sums.weight - sums.fitted_weight) / self.df_residual
        return evolve(self, sandwich=sandwich, new_row_weight=float(weight))

    @property
    def mean_weight(self) -> float:
        return self.importance_means[0] if self.importance_means else 1.0

    @property
    def explained(self) -> Floats:
        """What each predictor that was kept takes from the sum of squares, in their order."""
        return self.mean_weight * self.solution.effects**2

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

    def linear_slopes(self) -> Floats | None:
        return self.line.slopes

    def predict(self, x: Floats) -> Floats:
        return where_estimable(self.line.predict(x)[0], x, self.aliasing, self.predictors)

    def leverage(self, x: Floats) -> Floats:
        """The variance of the fitted mean at each row, in units of the residual variance."""
        return squared_lengths(self._terms(x) @ self._unit_spread)

    def influence(self, x: Floats) -> Floats:
        """Rows by terms: how far a unit of weight times outcome at a row moves each estimate."""
        kept, inverse = self.solution.kept, np.linalg.inv(self.solution.r)
        moves = np.full((len(x), len(self.predictors) + 1), np.nan)
        moves[:, 1 + kept] = slopes = (x[:, kept] - self.means[kept]) @ inverse @ inverse.T
        moves[:, 0] = 1 / self.rows - slopes @ self.means[kept]
        return np.asarray(moves[:, 1 - self.intercept :] / self.mean_weight)

    def interval(
        self, x: Floats, level: float, *, of_mean: bool, weights: Floats | None = None
    ) -> Floats:
        """Return the limits of the mean, or of a new outcome, whose `weights` may be given."""
        from scipy.special import stdtrit

        noise = self.sigma**2 / (self.new_row_weight if weights is None else weights)
        error = np.sqrt(self._variance_of_mean(x) + (not of_mean) * noise)
        margin = stdtrit(self._test_df, (1 + level) / 2) * error
        return np.asarray(self.predict(x)[:, None] + margin[:, None] * [-1, 1])

    def tidy(self, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:  # type: ignore[override]
        """`term`, `estimate`, `std.error`, `statistic` and `p.value`; optionally the limits."""
        at_zero = self._variance_of_mean(np.zeros((1, len(self.predictors))))[0]
        variances = self._by_term(at_zero, squared_lengths(self._spread[self.intercept :]))
        errors = np.sqrt(variances.to_numpy())
        return coefficient_table(self.coef(), errors, self._test_df, conf_int, conf_level)

    def glance(self) -> pd.DataFrame:
        from scipy.special import fdtrc

        explained = self.explained.sum()
        df, rows = len(self.solution.kept), self.rows
        with np.errstate(divide="ignore", invalid="ignore"):
            r_squared = explained / (explained + self.rss)
            adjusted = 1 - (1 - r_squared) * (rows - self.intercept) / self.df_residual
            statistic = explained / df / self.sigma**2 if self.sandwich is None else self._wald()
            log_likelihood = -rows / 2 * (np.log(2 * np.pi * self.rss / rows) + 1)
        if self.importance_means:
            log_likelihood += rows * self.importance_means[1] / 2
        figures = {
            "r.squared": r_squared,
            "adj.r.squared": adjusted,
            "sigma": self.sigma,
            "statistic": statistic,
            "p.value": fdtrc(df, self._test_df, statistic),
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
        heading = "Weighted Residuals:" if self.importance_means else "Residuals:"
        if not np.isnan(self.residual_quartiles).all():
            lines += [heading, *quartile_lines(self.residual_quartiles), ""]
        lines += [*coefficient_lines(self.tidy(), "t"), ""]
        lines.append(
            f"Residual standard error: {significant(self.sigma)} "
            f"on {self.df_residual} degrees of freedom"
        )
        lines += deleted_lines(self.dropped)
        if df := len(self.solution.kept):
            test_df = round(self._test_df, 1)
            lines += [
                f"Multiple R-squared:  {figures['r.squared']:.4g},\t"
                f"Adjusted R-squared:  {figures['adj.r.squared']:.4g}",
                f"F-statistic: {figures['statistic']:5.4g} on {df} and {test_df} DF,  "
                f"p-value: {p_values(np.array([figures['p.value']]), 4)[0]}",
            ]
        return Text("\n".join(lines))

    @property
    def _variance(self) -> float:
        """Return `sigma ** 2`, or a tiny number for a fit that leaves no residuals."""
        return max(self.rss / max(self.df_residual, 1), 1e-300)

    @property
    def _unit_spread(self) -> Floats:
        """Return S, where S S' is R's covariance of the coefficients of `_terms` if sigma is 1."""
        spread, first = np.eye(self.rank) / self.rows**0.5, int(self.intercept)
        spread[first:, first:] = np.linalg.inv(self.solution.r)
        return np.asarray(spread / self.mean_weight**0.5)

    @property
    def _spread(self) -> Floats:
        return self.sigma * self._unit_spread if self.sandwich is None else self.sandwich.spread

    @property
    def _test_df(self) -> float:
        return self.df_residual if self.sandwich is None else self.sandwich.df

    def _terms(self, x: Floats) -> Floats:
        """Return any intercept's column of ones, and the kept predictors less their means."""
        kept = self.solution.kept
        return np.hstack([np.ones((len(x), int(self.intercept))), x[:, kept] - self.means[kept]])

    def _variance_of_mean(self, x: Floats) -> Floats:
        return squared_lengths(self._terms(x) @ self._spread)

    def _wald(self) -> float:
        """Return the F statistic for all the slopes, from their covariance."""
        if not len(kept := self.solution.kept):
            return np.nan
        # In the terms of `r` the slopes are on one scale, whatever the predictors' units.
        r = self.solution.r
        scores = np.linalg.lstsq(
            r @ self._spread[self.intercept :], r @ self.line.slopes[kept, 0], rcond=None
        )[0]
        return float(scores @ scores / len(kept))

    def _by_term(self, intercept: float, kept: Floats) -> pd.Series[float]:
        values = np.full(len(self.predictors) + 1, np.nan)
        values[0], values[1 + self.solution.kept] = intercept, kept
        return pd.Series(values, ["(Intercept)", *self.predictors]).iloc[1 - self.intercept :]

    def __repr__(self) -> str:
        return f"Coefficients:\n{self.coef().to_string(max_rows=30)}"


@frozen(eq=False, repr=False)
class SeveralLmFit(EngineFit):
    """A least-squares fit for each of several outcomes."""

    outcomes: Names
    fits: tuple[LmFit, ...]

    def of_synthetic_rows(
        self, dropped: int, weight_means: tuple[float, float] | None
    ) -> SeveralLmFit:
        return evolve(
            self, fits=tuple(fit.of_synthetic_rows(dropped, weight_means) for fit in self.fits)
        )

    def score_sums(self, x: Floats, y: Floats, w: Floats) -> ScoreSums:
        parts = [fit.score_sums(x, own, w) for fit, own in zip(self.fits, y.T, strict=True)]
        return parts[0]._replace(products=np.array([each.products for each in parts]))

    def with_sandwich(self, sums: ScoreSums) -> SeveralLmFit:
        pairs = zip(self.fits, sums.products, strict=True)
        fits = [fit.with_sandwich(sums._replace(products=own)) for fit, own in pairs]
        return evolve(self, fits=tuple(fits))

    def coef(self) -> pd.DataFrame:
        """The estimates, terms by outcomes."""
        return pd.concat([fit.coef() for fit in self.fits], axis=1, keys=self.outcomes)

    def linear_slopes(self) -> Floats | None:
        return np.hstack([each.line.slopes for each in self.fits])

    def predict(self, x: Floats) -> Floats:
        values = np.column_stack([fit.line.predict(x)[0] for fit in self.fits])
        return where_estimable(values, x, self.fits[0].aliasing, self.fits[0].predictors)

    def interval(
        self, x: Floats, level: float, *, of_mean: bool, weights: Floats | None = None
    ) -> Floats:
        fits = [evolve(fit, aliasing=None) for fit in self.fits]
        limits = np.stack([f.interval(x, level, of_mean=of_mean, weights=weights) for f in fits], 1)
        return where_estimable(limits, x, self.fits[0].aliasing, self.fits[0].predictors)

    def tidy(self, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:  # type: ignore[override]
        return by_response([fit.tidy(conf_int, conf_level) for fit in self.fits], self.outcomes)

    def glance(self) -> pd.DataFrame:
        """A row for each outcome."""
        return by_response([fit.glance() for fit in self.fits], self.outcomes)

    def importance(self) -> Floats:
        """The size of each predictor's largest t statistic."""
        return np.asarray(np.max([fit.importance() for fit in self.fits], axis=0))

    def summary(self, call: str = "") -> str:
        reports = [fit.summary(call) for fit in self.fits]
        return Text("\n".join(response_lines(reports, self.outcomes)).rstrip())

    def __repr__(self) -> str:
        return f"Coefficients:\n{self.coef().to_string(max_rows=30)}"


def _quartiles(residuals: Floats, weights: Weights | None) -> Floats:
    """Return the residuals' quartiles.

    Frequency weights repeat the residuals, and importance weights scale them.
    """
    shares = np.linspace(0, 1, 5)
    if weights is None or not weights.frequency:
        scaled = residuals if weights is None else residuals * np.sqrt(weights.values)
        return np.asarray(np.quantile(scaled, shares))
    order = np.argsort(residuals)
    ends = np.cumsum(weights.values[order])
    ranks = (ends[-1] - 1) * shares
    low, high = residuals[order[np.searchsorted(ends, [np.floor(ranks), np.ceil(ranks)], "right")]]
    return np.asarray(low + (ranks % 1) * (high - low))


def _solve(summary: Summary, predictors: Sequence[Any]) -> LeastSquares:
    solution = least_squares(summary)
    if len(solution.kept) < solution.width:
        aliased = np.delete(np.arange(solution.width), solution.kept)
        warn(
            "predictors that are constant, or aliased with earlier ones, are left out: "
            f"{listed(predictors[at] for at in aliased.tolist())}.",
            kind=ALIASED_PREDICTORS,
        )
    return solution
