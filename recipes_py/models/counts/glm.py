"""The `glm` engine of `poisson_reg()`: maximum likelihood, with R's inference."""

from __future__ import annotations

from itertools import compress

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import number, whole
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names
from recipes_py.errors import ArgumentError, Text, listed, warn
from recipes_py.models.core.engine import EngineFit
from recipes_py.models.counts.log_linear import (
    CountEngine,
    mean_counts,
    null_deviance,
    require_counts,
)
from recipes_py.models.linear.inference import (
    allowing_for_weights,
    coefficient_table,
    where_estimable,
)
from recipes_py.models.linear.reports import aligned, coefficient_lines, deleted_lines, significant
from recipes_py.models.logistic.log_odds import (
    aliasing_of,
    basis_of,
    exponentiated,
    in_units_of,
    warn_of_ending,
)
from recipes_py.numerics.arrays import Floats, Mask
from recipes_py.numerics.regression.aliasing import Aliasing
from recipes_py.numerics.regression.basis import Basis
from recipes_py.numerics.regression.binomial import Scoring
from recipes_py.numerics.regression.poisson import Poisson
from recipes_py.numerics.regression.sandwich import Sandwich, ScoreSums
from recipes_py.params.tunable import arg
from recipes_py.storage.objects import not_saved


@frozen(kw_only=True)
class PoissonGlm(CountEngine):
    epsilon: float = arg(number(0, exclusive=True), 1e-8)
    maxit: int = arg(whole(1), 25)

    name = "glm"
    can_omit_intercept = True
    nominal_coding = "contrasts"

    def fit(self, batch: Batch) -> PoissonFit:
        from scipy.special import gammaln, xlogy

        require_counts(batch)
        basis, y = basis_of(batch), batch.y.copy()
        likelihood = Poisson(basis.columns, y, batch.w)
        best = likelihood.maximum(self.epsilon, self.maxit)
        unbounded = np.zeros_like(basis.estimable)
        if best.settled:
            unbounded = _unbounded(batch, basis, likelihood, best)
        else:
            warn_of_ending("unfinished", "Allow more steps with set_engine('glm', maxit=).")
        saturated = (xlogy(y, y) - y - gammaln(y + 1)) * (1 if batch.w is None else batch.w)
        fit = PoissonFit(
            predictors=batch.predictors,
            intercept=batch.intercept,
            coefficients=basis.to_terms @ best.coefficients,
            aliasing=aliasing_of(batch, basis),
            estimable=basis.estimable,
            unbounded=unbounded,
            spread=basis.to_terms @ likelihood.spread(best.weights),
            null_deviance=null_deviance(batch),
            deviance=best.deviance,
            log_likelihood=float(saturated.sum()) - best.deviance / 2,
            rows=batch.observations,
            dropped=batch.dropped,
            steps=best.steps,
            training=(basis, likelihood, best),
        )
        return allowing_for_weights(fit, batch)


def _unbounded(batch: Batch, basis: Basis, likelihood: Poisson, best: Scoring) -> Mask:
    """The terms that single out rows of zeros, whose log means fall by 1 at every step."""
    heading = likelihood.heading(likelihood.fit(1e-8, 50, best.coefficients).coefficients)
    if (basis.columns @ heading).min() > -0.5:
        return np.zeros_like(basis.estimable)
    unbounded = np.abs(basis.to_terms @ heading) * np.append(1, np.ptp(batch.x, axis=0)) > 1e-3
    warn(
        f"rows whose counts are all 0 are singled out by "
        f"{listed(compress(batch.predictors, unbounded[1:].tolist()))}, so those estimates are "
        "arbitrarily large and their tests mean nothing. Pool rare levels with step_other(), or "
        "use a penalty (engine='glmnet').",
        kind="separation",
    )
    return np.asarray(unbounded)


@frozen(kw_only=True, eq=False, repr=False)
class PoissonFit(EngineFit):
    """The logarithm of the mean count."""

    predictors: Names
    intercept: bool
    coefficients: Floats
    """The intercept, then the slopes; 0 for a term that is not `estimable`."""
    aliasing: Aliasing | None
    estimable: Mask
    unbounded: Mask
    spread: Floats
    """S, where S S' is the covariance of the coefficients."""
    null_deviance: float
    deviance: float
    log_likelihood: float
    rows: int
    dropped: int
    steps: int
    training: tuple[Basis, Poisson, Scoring] | None = not_saved()
    """The rows, for the profile likelihood."""
    sandwich_df: float | None = None
    """The degrees of freedom, if importance weights have made the standard errors a sandwich's."""

    def score_sums(self, x: Floats, y: Floats, w: Floats) -> ScoreSums:
        means = mean_counts(self.coefficients, x)
        return ScoreSums.of_residuals(self.spread[0] + x @ self.spread[1:], y - means, means, w)

    def with_sandwich(self, sums: ScoreSums) -> PoissonFit:
        """Even equal weights get a sandwich, as they may be the exposures of rates."""
        if sums.rows == self.spread.shape[1]:
            return self
        if self.unbounded.any():
            # Rows of zeros that are singled out have no residuals to estimate a variance from.
            unit = sums.typical_weight
            training = self.training and in_units_of(unit, *self.training)
            return evolve(self, spread=self.spread * unit**0.5, training=training)
        sandwich = Sandwich.of(self.spread, sums)
        return evolve(self, spread=sandwich.spread, sandwich_df=sandwich.df, training=None)

    def coef(self) -> pd.Series[float]:
        """The estimates by term, missing for an aliased one."""
        return self._by_term(self.coefficients)

    def predict(self, x: Floats) -> Floats:
        means = mean_counts(self.coefficients, x)
        return where_estimable(means, x, self.aliasing, self.predictors)

    def interval(self, x: Floats, level: float, *, of_mean: bool) -> Floats:
        """Wald limits of the mean's logarithm, as counts."""
        from scipy.special import stdtrit

        if not of_mean:
            raise ArgumentError("it has intervals only for the mean count: type='conf_int'.")
        errors = np.linalg.norm(self.spread[0] + x @ self.spread[1:], axis=1)
        reach = stdtrit(self.sandwich_df or np.inf, (1 + level) / 2)
        with np.errstate(over="ignore"):
            factors = np.exp(reach * np.outer(errors, [-1, 1]))
            return np.asarray(self.predict(x)[:, None] * factors)

    def tidy(  # type: ignore[override]
        self, conf_int: bool = False, conf_level: float = 0.95, exponentiate: bool = False
    ) -> pd.DataFrame:
        """broom's table. `conf_int` adds profile limits, and `exponentiate` gives rate ratios."""
        errors: Floats = np.asarray(self._by_term(np.linalg.norm(self.spread, axis=1)))
        table = coefficient_table(
            self.coef(), errors, self.sandwich_df or np.inf, conf_int, conf_level
        )
        if conf_int and self.sandwich_df is None:
            table[["conf.low", "conf.high"]] = self._limits(conf_level)[1 - self.intercept :]
        return exponentiated(table, exponentiate)

    def glance(self) -> pd.DataFrame:
        rank, misfit = self.spread.shape[1], -2 * self.log_likelihood
        figures = {
            "null.deviance": self.null_deviance,
            "df.null": self.rows - self.intercept,
            "logLik": self.log_likelihood,
            "AIC": misfit + 2 * rank,
            "BIC": misfit + np.log(self.rows) * rank,
            "deviance": self.deviance,
            "df.residual": self.rows - rank,
            "nobs": self.rows,
        }
        return pd.DataFrame([figures])

    def importance(self) -> Floats:
        return np.asarray(self.tidy()["statistic"].abs().fillna(0))[int(self.intercept) :]

    def summary(self) -> str:
        """The coefficients with their tests, and the deviances."""
        figures = self.glance().iloc[0]
        null, residual = aligned(np.array([self.null_deviance, self.deviance]), 5)
        deviances = [
            f"    Null deviance: {null}  on {figures['df.null']:.0f}  degrees of freedom",
            f"Residual deviance: {residual}  on {figures['df.residual']:.0f}  degrees of freedom",
        ]
        paragraphs = [
            coefficient_lines(self.tidy(), "t" if self.sandwich_df else "z"),
            ["(Dispersion parameter for poisson family taken to be 1)"],
            [*deviances, *deleted_lines(self.dropped), f"AIC: {significant(figures['AIC'], 5)}"],
            [f"Number of Fisher Scoring iterations: {self.steps}"],
        ]
        return Text("\n\n".join(map("\n".join, paragraphs)))

    def _by_term(self, values: Floats) -> pd.Series[float]:
        terms = pd.Series(values, ["(Intercept)", *self.predictors]).where(self.estimable)
        return terms.iloc[1 - self.intercept :]

    def _limits(self, level: float) -> Floats:
        from scipy.special import chdtri

        if self.training is None:
            raise ArgumentError("a saved fit lacks the rows for limits. Take them before saving.")
        basis, likelihood, start = self.training
        limits, wanted = np.full((len(self.estimable), 2), np.nan), self.estimable & ~self.unbounded
        best, rise = likelihood.fit(1e-11, 100, start.coefficients), chdtri(1, 1 - level)
        limits[wanted] = likelihood.profile_limits(best, basis.to_terms[wanted], rise)
        absent = self._by_term(np.isnan(limits).sum(axis=1)).loc[lambda ends: ends > 0]
        if len(absent):
            warn(f"limits are missing for {listed(absent.index)}: the estimate is not finite.")
        return limits

    def __repr__(self) -> str:
        return f"Logarithm of the mean count:\n{self.coef().to_string(max_rows=30)}"
