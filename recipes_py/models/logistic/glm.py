"""The `glm` engine: logistic regression by maximum likelihood, with R's inference."""

from __future__ import annotations

from itertools import compress

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import number, whole
from recipes_py.columns.batch import Batch
from recipes_py.errors import ArgumentError, Text, listed, warn
from recipes_py.models.core.engine import Engine
from recipes_py.models.linear.inference import coefficient_table
from recipes_py.models.linear.reports import aligned, coefficient_lines, deleted_lines
from recipes_py.models.logistic.log_odds import (
    LogOdds,
    LogOddsFit,
    basis_of,
    exponentiated,
    present_classes,
    warn_of_ending,
)
from recipes_py.numerics.arrays import Floats, Mask
from recipes_py.numerics.regression.basis import Basis
from recipes_py.numerics.regression.binomial import Binomial, Scoring
from recipes_py.numerics.regression.softmax import Ending
from recipes_py.params.tunable import arg
from recipes_py.storage.objects import not_saved


@frozen(kw_only=True)
class Glm(Engine):
    """Fisher scoring, for `maxit` steps or until the deviance changes by the share `epsilon`."""

    epsilon: float = arg(number(0, exclusive=True), 1e-8)
    maxit: int = arg(whole(1), 25)

    name = "glm"
    modes = ("classification",)
    can_omit_intercept = True

    def fit(self, batch: Batch) -> GlmFit:
        present, _ = present_classes(batch, binary=True)
        basis = basis_of(batch)
        likelihood = Binomial(basis.columns, batch.y)
        best = likelihood.fit(self.epsilon, self.maxit)
        ending, heading = likelihood.ending(best)
        drift = np.abs(basis.to_terms @ heading) * np.append(1, np.ptp(batch.x, axis=0))
        unbounded = drift > 1e-3
        culprits = tuple(compress(batch.predictors, unbounded[1:].tolist()))
        warn_of_ending(ending, "Allow more steps with set_engine('glm', maxit=).", culprits)
        estimates = basis.to_terms @ best.coefficients
        spread = basis.to_terms @ likelihood.spread(best.weights)
        rows, rank = basis.columns.shape
        share = batch.y.mean() if batch.intercept else 0.5
        return GlmFit(
            predictors=batch.predictors,
            classes=batch.classes,
            intercept=batch.intercept,
            log_odds=LogOdds(np.array([np.zeros_like(estimates), estimates]), present),
            estimable=basis.estimable,
            errors=np.where(basis.estimable, np.linalg.norm(spread, axis=1), np.nan),
            null_deviance=likelihood.deviance(np.full(rows, np.log(share / (1 - share)))),
            deviance=best.deviance,
            rows=rows,
            rank=rank,
            steps=best.steps,
            training=(basis, likelihood, best),
            ending=ending,
            unbounded=unbounded,
            dropped=batch.dropped,
        )


@frozen(kw_only=True, eq=False, repr=False)
class GlmFit(LogOddsFit):
    """The log-odds of the second class."""

    estimable: Mask
    errors: Floats
    null_deviance: float
    deviance: float
    rows: int
    rank: int
    steps: int
    training: tuple[Basis, Binomial, Scoring] | None = not_saved()
    """The rows, for the profile likelihood."""
    ending: Ending
    unbounded: Mask
    """The terms that separation sends towards infinity."""
    dropped: int

    def coef(self) -> pd.Series[float]:
        """The estimates by term, missing for an aliased one."""
        return self.by_term(np.where(self.estimable, self.log_odds.coefficients[1], np.nan))

    def tidy(  # type: ignore[override]
        self, conf_int: bool = False, conf_level: float = 0.95, exponentiate: bool = False
    ) -> pd.DataFrame:
        """`term`, `estimate`, `std.error`, `statistic` and `p.value`.

        `conf_int` adds profile-likelihood limits, and `exponentiate` gives odds ratios.
        """
        by_term: Floats = np.asarray(self.by_term(self.errors))
        table = coefficient_table(self.coef(), by_term, np.inf, conf_int, conf_level)
        if conf_int:
            table[["conf.low", "conf.high"]] = self._limits(conf_level)[1 - self.intercept :]
        return exponentiated(table, exponentiate)

    def glance(self) -> pd.DataFrame:
        rows, rank, deviance = self.rows, self.rank, self.deviance
        overall = {
            "null.deviance": self.null_deviance,
            "df.null": rows - self.intercept,
            "logLik": -deviance / 2,
            "AIC": deviance + 2 * rank,
            "BIC": deviance + np.log(rows) * rank,
            "deviance": deviance,
            "df.residual": rows - rank,
            "nobs": rows,
        }
        return pd.DataFrame([overall])

    def importance(self) -> Floats:
        """The size of each predictor's z statistic; 0 for an aliased one."""
        statistics = self.tidy()["statistic"].to_numpy()[int(self.intercept) :]
        return np.asarray(np.nan_to_num(np.abs(statistics)))

    def summary(self) -> str:
        """The coefficients with their tests, and the deviances, as R's `summary` prints them."""
        overall = self.glance().iloc[0]
        null, residual = aligned(overall[["null.deviance", "deviance"]].to_numpy(), 5)
        width, df = max(len(null), len(residual)), f"{overall['df.null']:.0f}"
        trouble = {
            "separated": ["The classes are separated, so the likelihood has no maximum."],
            "unfinished": ["The fit did not converge."],
        }
        lines = [
            self._heading,
            "",
            *coefficient_lines(self.tidy(), "z"),
            "",
            "(Dispersion parameter for binomial family taken to be 1)",
            "",
            f"    Null deviance: {null:>{width}}  on {df}  degrees of freedom",
            f"Residual deviance: {residual:>{width}}  on {overall['df.residual']:{len(df)}.0f}  "
            "degrees of freedom",
            *deleted_lines(self.dropped),
            f"AIC: {aligned(np.array([overall['AIC']]), 5)[0]}",
            "",
            f"Number of Fisher Scoring iterations: {self.steps}",
            *trouble.get(self.ending, []),
        ]
        return Text("\n".join(lines))

    def _limits(self, level: float) -> Floats:
        from scipy.special import chdtri

        if self.training is None:
            raise ArgumentError(
                "profile-likelihood limits need the training rows, which a saved fit does not "
                "hold. Take them before saving."
            )
        basis, likelihood, start = self.training
        limits = np.full((len(self.unbounded), 2), np.nan)
        if self.ending != "unfinished":
            wanted = self.estimable & ~self.unbounded
            best = likelihood.fit(1e-11, 100, start.coefficients)
            contrasts, rise = basis.to_terms[wanted], chdtri(1, 1 - level)
            limits[wanted] = likelihood.profile_limits(best, contrasts, rise)
        lacking = self.by_term(np.isnan(limits).sum(axis=1) * self.estimable)
        if lacking.any():
            warn(
                f"limits are missing for {listed(lacking.index[lacking > 0])}, because the classes "
                "are separated or the fit did not converge."
            )
        return limits

    @property
    def _heading(self) -> str:
        return f"Log-odds of {listed(self.classes[1:])} against {listed(self.classes[:1])}"

    def __repr__(self) -> str:
        return f"{self._heading}:\n{self.coef().to_string(max_rows=30)}"
