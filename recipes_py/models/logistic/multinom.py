"""The `nnet` engine: multinomial regression as R's `nnet::multinom` defines it."""

from __future__ import annotations

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import number
from recipes_py.columns.batch import Batch
from recipes_py.models.core.engine import Engine
from recipes_py.models.linear.inference import coefficient_table
from recipes_py.models.logistic.log_odds import (
    LogOdds,
    LogOddsFit,
    basis_of,
    exponentiated,
    present_classes,
    warn_of_ending,
)
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.numerics.regression.basis import Basis
from recipes_py.numerics.regression.softmax import probabilities
from recipes_py.numerics.regression.softmax_path import rotated, unpenalised
from recipes_py.params import catalog
from recipes_py.params.tunable import arg


@frozen(kw_only=True)
class Multinom(Engine):
    """Minimises the negative log-likelihood plus `penalty` times the sum of squared coefficients.

    As in R, the intercepts are penalised too, and the predictors are not standardised.
    """

    penalty: float = arg(number(0), 0.0, tunable=catalog.penalty())

    name = "nnet"
    modes = ("classification",)
    can_omit_intercept = True

    def fit(self, batch: Batch) -> MultinomFit:
        present, y = present_classes(batch)
        rows = len(y)
        if self.penalty:
            basis = Basis.of(batch.x, batch.intercept)
            terms = np.vstack([np.full(rows, float(batch.intercept)), batch.x.T])
            to_terms, columns = rotated(terms)
            likelihood = unpenalised(columns.T, y)
            likelihood = evolve(likelihood, penalised=~likelihood.penalised)
        else:
            basis = basis_of(batch)
            to_terms, likelihood = basis.to_terms, unpenalised(basis.columns, y)
        best = likelihood.solve(ridge=2 * self.penalty / rows)
        warn_of_ending(best.ending, "Use a larger penalty, or step_normalize().")
        decay = self.penalty * float((best.coefficients**2).sum())
        log_odds = LogOdds(best.coefficients @ to_terms.T, present)
        return MultinomFit(
            predictors=batch.predictors,
            classes=batch.classes,
            intercept=batch.intercept,
            log_odds=log_odds,
            aliased=np.flatnonzero(~basis.estimable & (self.penalty == 0)),
            errors=_errors(basis, y, probabilities(best.coefficients @ likelihood.columns)),
            edf=(len(best.coefficients) - 1) * basis.columns.shape[1],
            deviance=2 * (rows * likelihood.loss(best.coefficients) + decay),
            rows=rows,
        )


@frozen(kw_only=True, eq=False, repr=False)
class MultinomFit(LogOddsFit):
    """The log-odds of each class against the first that had rows. It keeps no training rows."""

    aliased: Positions
    errors: Floats
    edf: int
    deviance: float
    """As in R, this includes the penalty."""
    rows: int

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
            coefficient_table(row, spread, np.inf, conf_int, conf_level)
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


def _errors(basis: Basis, y: Positions, chances: Floats) -> Floats:
    """Standard errors from the likelihood's curvature, which as in R leaves the penalty out."""
    likelihood = unpenalised(basis.columns, y)
    curvatures, axes = np.linalg.eigh(len(y) * likelihood.hessian(chances, likelihood.free))
    # Separation flattens some directions to rounding noise, of either sign.
    spread = axes / np.sqrt(np.maximum(curvatures, 1e-16))
    by_class = basis.to_terms @ spread.reshape(len(chances) - 1, basis.columns.shape[1], len(axes))
    return np.where(basis.estimable, np.linalg.norm(by_class, axis=2), np.nan)
