"""The `nnet` engine: multinomial regression as R's `nnet::multinom` defines it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import number
from recipes_py.columns.batch import Batch
from recipes_py.models.core.engine import PathFit
from recipes_py.models.linear.inference import coefficient_table
from recipes_py.models.logistic.log_odds import (
    LogOdds,
    LogOddsEngine,
    LogOddsFit,
    LogOddsPath,
    aliasing_of,
    basis_of,
    exponentiated,
    present_classes,
    total_weight,
    warn_of_ending,
)
from recipes_py.numerics.arrays import Floats, Positions, row_chunks, squared_lengths
from recipes_py.numerics.regression.basis import Basis
from recipes_py.numerics.regression.sandwich import Sandwich, ScoreSums
from recipes_py.numerics.regression.softmax import probabilities
from recipes_py.numerics.regression.softmax_path import rotated, unpenalised
from recipes_py.params import catalog
from recipes_py.params.tunable import arg

_HINT = "Use a larger penalty, or step_normalize()."


@frozen(kw_only=True)
class Multinom(LogOddsEngine):
    """Minimises the negative log-likelihood plus `penalty` times the sum of squared coefficients.

    As in R, the intercepts are penalised too, and the predictors are not standardised.
    """

    penalty: float = arg(number(0), 0.0, tunable=catalog.penalty())

    name = "nnet"
    nominal_coding = "contrasts"

    def fit(self, batch: Batch) -> MultinomFit:
        present, y = present_classes(batch)
        counts, total = batch.counts, total_weight(batch)
        if self.penalty:
            basis = Basis.of(batch.x, batch.intercept, counts)
            terms = np.vstack([np.full(len(y), float(batch.intercept)), batch.x.T])
            to_terms, columns = rotated(terms)
            likelihood = unpenalised(columns.T, y, counts)
            likelihood = evolve(likelihood, penalised=~likelihood.penalised)
        else:
            basis = basis_of(batch)
            to_terms, likelihood = basis.to_terms, unpenalised(basis.columns, y, counts)
        best = likelihood.solve(ridge=2 * self.penalty / total)
        warn_of_ending(best.ending, _HINT)
        decay = self.penalty * float((best.coefficients**2).sum())
        log_odds = LogOdds(best.coefficients @ to_terms.T, present)
        chances = probabilities(best.coefficients @ likelihood.columns)
        errors, df = _errors(batch, basis, y, chances, separated=best.ending == "separated")
        return MultinomFit(
            predictors=batch.predictors,
            classes=batch.classes,
            intercept=batch.intercept,
            log_odds=log_odds,
            aliasing=None if self.penalty else aliasing_of(batch, basis),
            aliased=np.flatnonzero(~basis.estimable & (self.penalty == 0)),
            errors=errors,
            sandwich_df=df,
            edf=(len(best.coefficients) - 1) * basis.columns.shape[1],
            deviance=2 * (total * likelihood.loss(best.coefficients) + decay),
            rows=batch.observations,
        )

    @classmethod
    def fit_path(cls, batch: Batch, settings: Sequence[Self], widths: Positions) -> PathFit:
        """Without a penalty, the widths share a basis, and each starts from the last."""
        if any(each.penalty for each in settings):
            return super().fit_path(batch, settings, widths)
        batch = batch.leading(int(widths.max()))
        (present, y), basis = present_classes(batch), basis_of(batch)
        ranks, found = basis.ranks(widths).tolist(), {}
        point = np.zeros((present.sum(), max(ranks)))
        for rank in sorted(set(ranks)):
            likelihood = unpenalised(basis.columns[:, :rank], y, batch.counts)
            best = likelihood.solve(start=point[:, :rank])
            if best.ending == "converged":
                point[:, :rank] = best.coefficients
            elif point.any():
                # Without a maximum, where the steps stop depends on where they began.
                best, point = likelihood.solve(), np.zeros_like(point)
            warn_of_ending(best.ending, _HINT)
            found[rank] = best.coefficients @ basis.to_terms[:, :rank].T
        return LogOddsPath(tuple(found[rank] for rank in ranks), present)


@frozen(kw_only=True, eq=False, repr=False)
class MultinomFit(LogOddsFit):
    """The log-odds of each class against the first that had rows. It keeps no training rows."""

    aliased: Positions
    errors: Floats
    edf: int
    deviance: float
    """As in R, this includes the penalty."""
    rows: int
    sandwich_df: float | None = None
    """The degrees of freedom, if importance weights have made the standard errors a sandwich's."""

    def coef(self) -> pd.DataFrame:
        """The estimates, in a row for each class but the first; missing for an aliased term."""
        estimates = self.log_odds.coefficients[1:].copy()
        estimates[:, self.aliased] = np.nan
        return self.by_class(estimates)

    def tidy(  # type: ignore[override]
        self, conf_int: bool = False, conf_level: float = 0.95, exponentiate: bool = False
    ) -> pd.DataFrame:
        """`y.level`, then each term with its Wald test and, if asked, its Wald limits."""
        estimates, errors = self.coef(), self.by_class(self.errors).to_numpy()
        tables = [
            coefficient_table(row, spread, self.sandwich_df or np.inf, conf_int, conf_level)
            for (_, row), spread in zip(estimates.iterrows(), errors, strict=True)
        ]
        table = pd.concat(tables, ignore_index=True)
        table.insert(0, "y.level", estimates.index.repeat(estimates.shape[1]))
        return exponentiated(table, exponentiate)

    def glance(self) -> pd.DataFrame:
        overall = {"edf": self.edf, "deviance": self.deviance, "AIC": self.deviance + 2 * self.edf}
        return pd.DataFrame([overall | {"nobs": self.rows}])

    def importance(self) -> Floats:
        """The size of each predictor's largest z statistic; 0 where there is none."""
        statistics = self.log_odds.coefficients[1:, 1:] / self.errors[:, 1:]
        return np.asarray(np.nan_to_num(np.abs(statistics)).max(axis=0))

    def __repr__(self) -> str:
        return f"Coefficients:\n{self.coef().T.to_string(max_rows=30)}"


def _errors(
    batch: Batch, basis: Basis, y: Positions, chances: Floats, *, separated: bool
) -> tuple[Floats, float | None]:
    """Return the standard errors, and their degrees of freedom if they are a sandwich's.

    As in R, the likelihood's curvature leaves the penalty out.
    """
    likelihood, rows = unpenalised(basis.columns, y, batch.counts), batch.observations
    curvatures, axes = np.linalg.eigh(rows * likelihood.hessian(chances, likelihood.free))
    # Separation flattens some directions to rounding noise, of either sign.
    spread, df = axes / np.sqrt(np.maximum(curvatures, 1e-16)), None
    shape = len(chances) - 1, basis.columns.shape[1], len(axes)
    if batch.weights and not batch.weights.frequency:
        w, by_class = batch.weights.counts, spread.reshape(shape)
        parts = [
            _score_sums(basis.columns[some] @ by_class, y[some], chances[:, some], w[some])
            for some in row_chunks(len(y), len(chances) * len(axes), least=64)
        ]
        sums = ScoreSums.merged(parts)
        if sums.equal_weights or separated:
            spread = spread * sums.typical_weight**0.5
        else:
            sandwich = Sandwich.of(spread, sums)
            spread, df = sandwich.spread, sandwich.df
    errors = np.linalg.norm(basis.to_terms @ spread.reshape(shape), axis=2)
    return np.where(basis.estimable, errors, np.nan), df


def _score_sums(terms: Floats, y: Positions, chances: Floats, w: Floats) -> ScoreSums:
    """Return the sums of some rows, whose `terms` are by class (less the first), row and term."""
    terms = np.concatenate([np.zeros_like(terms[:1]), terms])
    terms -= np.einsum("cr,crt->rt", chances, terms)
    variances = sum(p * squared_lengths(own) for p, own in zip(chances, terms, strict=True))
    # A row's leverage is taken to be shared equally among its log-odds.
    leverages = np.minimum(w * variances / (len(chances) - 1), 0.999)
    scores = terms[y, np.arange(len(y))] * (w / (1 - leverages))[:, None]
    return ScoreSums.of(scores, leverages, w)
