"""The `glm` engine: logistic regression by maximum likelihood, with R's inference."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import number, one_of, whole
from recipes_py.columns.batch import Batch
from recipes_py.errors import ArgumentError, Text, listed, warn
from recipes_py.models.core.engine import IteratedEngine, PathFit
from recipes_py.models.linear.inference import (
    allowing_for_weights,
    coefficient_table,
    where_estimable,
)
from recipes_py.models.linear.reports import aligned, coefficient_lines, deleted_lines
from recipes_py.models.logistic.log_odds import (
    LogOdds,
    LogOddsEngine,
    LogOddsFit,
    LogOddsPath,
    aliasing_of,
    basis_of,
    exponentiated,
    in_units_of,
    iterated_log_odds,
    iterated_null_deviance,
    present_classes,
    unpenalised_iterate,
    warn_of_ending,
)
from recipes_py.numerics.arrays import Floats, Mask, Positions
from recipes_py.numerics.regression.aliasing import Aliasing
from recipes_py.numerics.regression.basis import Basis
from recipes_py.numerics.regression.binomial import Binomial, Scoring
from recipes_py.numerics.regression.links import Linked, log_chances, pull_and_information
from recipes_py.numerics.regression.nested_logistic import nested_maxima
from recipes_py.numerics.regression.newton import Newton
from recipes_py.numerics.regression.sandwich import Sandwich, ScoreSums
from recipes_py.numerics.regression.softmax import Ending
from recipes_py.params.tunable import arg
from recipes_py.storage.objects import not_saved


@frozen(kw_only=True)
class Glm(LogOddsEngine, IteratedEngine):
    """Fisher scoring, for `maxit` steps or until the deviance changes by the share `epsilon`."""

    epsilon: float = arg(number(0, exclusive=True), 1e-8)
    maxit: int = arg(whole(1), 25)
    link: str = arg(one_of("logit", "probit", "cloglog"), "logit")

    name = "glm"
    nominal_coding = "contrasts"

    @property
    def iterates(self) -> bool:  # type: ignore[override]
        return self.link == "logit"

    def fit(self, batch: Batch) -> GlmFit:
        present, _ = present_classes(batch, binary=True)
        basis = basis_of(batch)
        likelihood = Binomial(basis.columns, batch.y, batch.w)
        kind: Callable[..., GlmFit] = GlmFit
        if self.link != "logit":
            likelihood = Linked(basis.columns, batch.y, batch.w, link=self.link)
            kind = partial(LinkedGlmFit, link=self.link)
        best = likelihood.fit(self.epsilon, self.maxit)
        ending, heading = likelihood.ending(best)
        drift = np.abs(basis.to_terms @ heading) * np.append(1, np.ptp(batch.x, axis=0))
        unbounded = (drift > 1e-3) & (ending == "separated")
        culprits = tuple(compress(batch.predictors, unbounded[1:].tolist()))
        warn_of_ending(ending, "Allow more steps with set_engine('glm', maxit=).", culprits)
        # R's rule can stop 1e-7 short of the maximum, where `fit_path` ends; then go on to it.
        short = np.abs(basis.columns @ heading).max() > 2e-8
        finish = short and ending == "converged" and self._is_thorough and self.link == "logit"
        estimates = basis.to_terms @ (best.coefficients + finish * heading)
        spread = basis.to_terms @ likelihood.spread(best.weights)
        share = np.average(batch.y, weights=batch.w) if batch.intercept else 0.5
        null = likelihood.score_of(np.full(len(batch), share)) * batch.intercept
        fit = kind(
            predictors=batch.predictors,
            classes=batch.classes,
            intercept=batch.intercept,
            log_odds=LogOdds(np.array([np.zeros_like(estimates), estimates]), present),
            aliasing=aliasing_of(batch, basis),
            estimable=basis.estimable,
            spread=spread,
            errors=np.where(basis.estimable, np.linalg.norm(spread, axis=1), np.nan),
            null_deviance=likelihood.deviance(null),
            deviance=best.deviance,
            rows=batch.observations,
            rank=basis.columns.shape[1],
            steps=best.steps,
            training=(basis, likelihood, best),
            ending=ending,
            unbounded=unbounded,
            dropped=batch.dropped,
        )
        return allowing_for_weights(fit, batch)

    @classmethod
    def fit_path(cls, batch: Batch, settings: Sequence[Self], widths: Positions) -> PathFit:
        """The widths share a basis, and each starts from the last.

        Where the result depends on R's own steps, a width is fitted alone: if the classes are
        separated, or the steps are cut short.
        """
        if settings[0].link != "logit":
            return super().fit_path(batch, settings, widths)
        batch = batch.leading(int(widths.max()))
        present, _ = present_classes(batch, binary=True)
        basis = basis_of(batch)
        ranks = basis.ranks(widths).tolist()
        rising = sorted(set(ranks))
        maxima = nested_maxima(Binomial(basis.columns, batch.y, batch.counts), rising)
        found = dict(zip(rising, maxima, strict=False))
        coefficients = [
            np.outer([0, 1], basis.to_terms[:, :rank] @ found[rank])
            if rank in found and each._is_thorough
            else each.fit(batch.leading(width)).log_odds.coefficients
            for each, width, rank in zip(settings, widths.tolist(), ranks, strict=True)
        ]
        return LogOddsPath(tuple(coefficients), present)

    def first_iterate(self, synthetic_rows: Batch) -> Newton:
        first = unpenalised_iterate(synthetic_rows)
        return evolve(first, epsilon=self.epsilon, most=self.maxit, goes_on=self._is_thorough)

    def fit_from(self, synthetic_rows: Batch, last: Newton) -> GlmFit:
        assert last.ending is not None
        assert last.last is not None
        warn_of_ending(last.ending, "Allow more steps with set_engine('glm', maxit=).")
        values, vectors = np.linalg.eigh(last.last[2].hessian)
        spread = last.to_terms @ (vectors / np.sqrt(np.maximum(values, 1e-300)))
        estimable = np.asarray(last.to_terms.any(axis=1))
        return GlmFit(
            predictors=synthetic_rows.predictors,
            classes=synthetic_rows.classes,
            intercept=True,
            log_odds=iterated_log_odds(last),
            aliasing=Aliasing.of(synthetic_rows.x, np.flatnonzero(estimable[1:]), True),
            estimable=estimable,
            spread=spread,
            errors=np.where(estimable, np.linalg.norm(spread, axis=1), np.nan),
            null_deviance=iterated_null_deviance(synthetic_rows, last),
            deviance=last.deviance,
            rows=synthetic_rows.observations,
            rank=len(values),
            steps=last.steps,
            training=None,
            ending=last.ending,
            unbounded=np.zeros(len(estimable), dtype=bool),
            dropped=synthetic_rows.dropped,
        )

    @property
    def _is_thorough(self) -> bool:
        usual = Glm()
        return self.epsilon <= usual.epsilon and self.maxit >= usual.maxit


@frozen(kw_only=True, eq=False, repr=False)
class GlmFit(LogOddsFit):
    """The log-odds of the second class."""

    estimable: Mask
    errors: Floats
    spread: Floats | None
    """S, where S S' is the covariance of the intercept and slopes. Format 1 did not hold it."""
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
    sandwich_df: float | None = None
    """The degrees of freedom, if importance weights have made the standard errors a sandwich's."""

    def score_sums(self, x: Floats, y: Floats, w: Floats) -> ScoreSums:
        assert self.spread is not None
        chances = self.log_odds.predict(x)
        terms = self.spread[0] + x @ self.spread[1:]
        return ScoreSums.of_residuals(terms, y - chances[:, 1], chances.prod(axis=1), w)

    def with_sandwich(self, sums: ScoreSums) -> GlmFit:
        assert self.spread is not None
        # Separated rows have no residuals, which a sandwich would take for certainty.
        if sums.equal_weights or self.ending == "separated":
            unit = sums.typical_weight
            training = self.training and in_units_of(unit, *self.training)
            fit = evolve(self, spread=self.spread * unit**0.5, training=training)
        else:
            sandwich = Sandwich.of(self.spread, sums)
            fit = evolve(self, spread=sandwich.spread, sandwich_df=sandwich.df, training=None)
        errors = np.linalg.norm(np.asarray(fit.spread), axis=1)
        return evolve(fit, errors=np.where(self.estimable, errors, np.nan))

    def chances(self, scores: Floats) -> tuple[Floats, Floats]:
        """Return the probabilities of the first class and of the second."""
        from scipy.special import expit

        return expit(-scores), expit(scores)

    def coef(self) -> pd.Series[float]:
        """The estimates by term, missing for an aliased one."""
        return self.by_term(np.where(self.estimable, self.log_odds.coefficients[1], np.nan))

    def interval(self, x: Floats, level: float, *, of_mean: bool) -> Floats:
        """Wald limits of the log-odds, as probabilities. As in parsnip, the quantile is t's."""
        from scipy.special import stdtrit

        if self.spread is None:
            raise ArgumentError("a fit that was saved by 0.1.0 gives no intervals. Fit it again.")
        terms = np.column_stack([np.ones(len(x)), x])
        errors = np.linalg.norm(terms @ self.spread, axis=1)
        margin = stdtrit(self.sandwich_df or self.rows - self.rank, (1 + level) / 2) * errors
        ends = (terms @ self.log_odds.coefficients[1])[:, None] + margin[:, None] * [-1, 1]
        others, events = self.chances(ends)
        limits = np.stack([others[:, ::-1], events], axis=1)
        return where_estimable(limits, x, self.aliasing, self.predictors)

    def tidy(  # type: ignore[override]
        self, conf_int: bool = False, conf_level: float = 0.95, exponentiate: bool = False
    ) -> pd.DataFrame:
        """`term`, `estimate`, `std.error`, `statistic` and `p.value`.

        `conf_int` adds profile-likelihood limits, and `exponentiate` gives odds ratios. Under
        unequal importance weights the standard errors are a sandwich's, and the limits Wald's.
        """
        df = self.sandwich_df or np.inf
        by_term: Floats = np.asarray(self.by_term(self.errors))
        table = coefficient_table(self.coef(), by_term, df, conf_int, conf_level)
        if conf_int and self.sandwich_df is None:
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
            *coefficient_lines(self.tidy(), "t" if self.sandwich_df else "z"),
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
                "profile-likelihood limits need the training rows, which a fit does not hold once "
                "it is saved, or if it is of a Dask frame. Take them before saving."
            )
        basis, likelihood, start = self.training
        limits = np.full((len(self.unbounded), 2), np.nan)
        if self.ending != "unfinished":
            wanted = self.estimable & ~self.unbounded
            best = likelihood.fit(1e-11, 100, start.coefficients)
            contrasts, rise = basis.to_terms[wanted], chdtri(1, 1 - level)
            limits[wanted] = likelihood.profile_limits(best, contrasts, rise)
        absent = self.by_term(np.isnan(limits).sum(axis=1) * self.estimable)
        if absent.any():
            warn(
                f"limits are missing for {listed(absent.index[absent > 0])}, because the classes "
                "are separated or the fit did not converge."
            )
        return limits

    @property
    def _heading(self) -> str:
        return f"Log-odds of {listed(self.classes[1:])} against {listed(self.classes[:1])}"

    def __repr__(self) -> str:
        return f"{self._heading}:\n{self.coef().to_string(max_rows=30)}"


@frozen(kw_only=True, eq=False, repr=False)
class LinkedGlmFit(GlmFit):
    """A fit under another link than the logit. Its `log_odds` hold that link's scores."""

    link: str

    def predict(self, x: Floats) -> Floats:
        chances = np.column_stack(self.chances(self._scores(x)))
        return where_estimable(chances, x, self.aliasing, self.predictors)

    def chances(self, scores: Floats) -> tuple[Floats, Floats]:
        zero, one, _ = log_chances(self.link, scores)
        return np.exp(zero), np.exp(one)

    def linear_slopes(self) -> None:
        return None

    def score_sums(self, x: Floats, y: Floats, w: Floats) -> ScoreSums:
        assert self.spread is not None
        pull, information = pull_and_information(self.link, self._scores(x), y)
        return ScoreSums.of_residuals(self.spread[0] + x @ self.spread[1:], pull, information, w)

    def _scores(self, x: Floats) -> Floats:
        return np.asarray(self.log_odds.coefficients[1, 0] + x @ self.log_odds.coefficients[1, 1:])

    @property
    def _heading(self) -> str:
        return f"The {self.link} of {listed(self.classes[1:])} against {listed(self.classes[:1])}"
