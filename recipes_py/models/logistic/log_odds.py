"""What the engines share whose classes have linear log-odds."""

from __future__ import annotations

from itertools import compress
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import flag
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names
from recipes_py.columns.levels import Levels
from recipes_py.columns.weights import ANY_WEIGHTS
from recipes_py.errors import ALIASED_PREDICTORS, FitError, InputError, listed, warn
from recipes_py.models.core.engine import Engine, EngineFit
from recipes_py.models.linear.inference import where_estimable
from recipes_py.numerics.arrays import Floats, Mask, Positions
from recipes_py.numerics.regression.aliasing import Aliasing
from recipes_py.numerics.regression.basis import Basis
from recipes_py.numerics.regression.binomial import Binomial, Scoring
from recipes_py.numerics.regression.newton import Newton
from recipes_py.numerics.regression.softmax import Ending, probabilities
from recipes_py.numerics.sparse.matrix import Numbers

Likelihood = TypeVar("Likelihood", bound=Binomial)


@frozen(kw_only=True)
class LogOddsEngine(Engine):
    """The base of the engines of `logistic_reg()` and `multinom_reg()`."""

    modes: ClassVar[tuple[str, ...]] = ("classification",)
    can_omit_intercept = True
    is_smooth = True
    takes_weights = ANY_WEIGHTS


@frozen(eq=False)
class LogOdds:
    """An intercept and slopes for each class that had rows."""

    coefficients: Floats
    present: Mask
    """Which of the outcome's classes had rows."""

    def predict(self, x: Numbers) -> Floats:
        """Rows by classes. Any columns of `x` beyond those that it was fitted on are not used."""
        slopes = self.coefficients[:, 1:]
        scores = self.coefficients[:, :1] + slopes @ x[:, : slopes.shape[1]].T
        chances = np.zeros((len(x), len(self.present)))
        chances[:, self.present] = probabilities(scores).T
        return chances


@frozen(eq=False)
class LogOddsPath:
    """The coefficients of many candidates."""

    coefficients: tuple[Floats, ...]
    present: Mask

    def predict(self, x: Floats) -> Floats:
        return np.array([LogOdds(each, self.present).predict(x) for each in self.coefficients])


@frozen(kw_only=True, eq=False, repr=False)
class LogOddsFit(EngineFit):
    """The base of the fits of `logistic_reg()` and `multinom_reg()`."""

    predictors: Names
    classes: Levels
    intercept: bool
    log_odds: LogOdds
    aliasing: Aliasing | None

    def linear_slopes(self) -> Floats | None:
        return self.log_odds.coefficients[:, 1:].T if self.log_odds.present.all() else None

    def predict(self, x: Floats) -> Floats:
        return where_estimable(self.log_odds.predict(x), x, self.aliasing, self.predictors)

    @property
    def fitted_classes(self) -> list[Any]:
        """The classes that had rows."""
        return list(compress(self.classes, self.log_odds.present.tolist()))

    def by_term(self, values: Floats) -> pd.Series[float]:
        """Values for the intercept and the predictors, less the first if there is no intercept."""
        return pd.Series(values, ["(Intercept)", *self.predictors]).iloc[1 - self.intercept :]

    def by_class(self, values: Floats) -> pd.DataFrame:
        """The same, in a row for each of the last classes that had rows."""
        rows = [self.by_term(row) for row in values]
        return pd.DataFrame(rows, index=self.fitted_classes[-len(values) :])


def present_classes(batch: Batch, *, binary: bool = False) -> tuple[Mask, Positions]:
    """Which classes have rows, and each row's position among those."""
    codes = batch.y.astype(np.intp)
    present = np.bincount(codes, minlength=len(batch.classes)) > 0
    absent = list(compress(batch.classes, (~present).tolist()))
    if binary and len(present) > 2:
        unused = f", or drop {listed(absent)} with .cat.remove_unused_categories()"
        raise InputError(
            f"needs an outcome with two classes, and {batch.outcome!r} has {len(present):,}: "
            f"{listed(batch.classes)}. Use multinom_reg(){unused if present.sum() == 2 else ''}."
        )
    if present.sum() < 2:
        raise FitError(
            f"every training row has the class {listed([batch.classes[codes[0]]])}, so there is "
            "nothing to tell it from. When resampling, strata= spreads a rare class over the folds."
        )
    if absent:
        warn(
            f"no training row has the class {listed(absent)}, which gets a probability of 0.",
            kind="classes without rows",
        )
    return present, (np.cumsum(present) - 1)[codes]


def basis_of(batch: Batch) -> Basis:
    """The basis of a batch's terms, with a warning that names any that are aliased."""
    basis = Basis.of(batch.x, batch.intercept, batch.counts)
    if aliased := list(compress(batch.predictors, (~basis.estimable[1:]).tolist())):
        warn(
            f"there is no estimate for {listed(aliased)}: constant, or aliased with earlier "
            "predictors.",
            kind=ALIASED_PREDICTORS,
        )
    return basis


def unpenalised_iterate(synthetic_rows: Batch) -> Newton:
    """In columns that are uncorrelated, with a variance of 1."""
    turn = basis_of(synthetic_rows).to_terms[1:, 1:] * synthetic_rows.observations**0.5
    return Newton(centre=np.average(synthetic_rows.x, axis=0, weights=synthetic_rows.w), turn=turn)


def iterated_log_odds(last: Newton) -> LogOdds:
    assert last.point is not None
    return LogOdds(np.outer([0, 1], last.to_terms @ last.point), np.ones(2, dtype=bool))


def iterated_null_deviance(synthetic_rows: Batch, last: Newton) -> float:
    assert last.last is not None
    share = np.average(synthetic_rows.y, weights=synthetic_rows.w)
    return float(
        -2 * last.last[2].weight * (share * np.log(share) + (1 - share) * np.log1p(-share))
    )


def aliasing_of(batch: Batch, basis: Basis) -> Aliasing | None:
    return Aliasing.of(batch.x, np.flatnonzero(basis.estimable[1:]), batch.intercept)


def in_units_of(
    weight: float, basis: Basis, likelihood: Likelihood, best: Scoring
) -> tuple[Basis, Likelihood, Scoring]:
    """Return a fit's training rows such that a row of this weight counts as one observation."""
    assert likelihood.weights is not None
    return basis, evolve(likelihood, weights=likelihood.weights / weight), best


def total_weight(batch: Batch) -> float:
    return len(batch) if batch.w is None else float(batch.w.sum())


def warn_of_ending(ending: Ending, hint: str, culprits: Names = ()) -> None:
    """Report a fit that found no maximum. `hint` is what would help it to converge."""
    if ending == "separated":
        by = listed(culprits) if culprits else "the predictors"
        warn(
            f"some or all rows of a class are perfectly separated from the others by {by}, so the "
            "likelihood has no maximum: some estimates are arbitrarily large, their tests mean "
            "nothing, and some probabilities are 0 or 1. A penalty above 0 gives finite estimates "
            "(engine='glmnet').",
            kind="separation",
        )
    elif ending == "unfinished":
        warn(f"the fit did not converge, so its estimates are rough. {hint}", kind="no convergence")


def exponentiated(table: pd.DataFrame, exponentiate: bool) -> pd.DataFrame:
    """A table of log-odds as odds ratios, if asked. As in R, standard errors do not change."""
    if not flag("exponentiate", exponentiate):
        return table
    names = [name for name in ("estimate", "conf.low", "conf.high") if name in table]
    with np.errstate(over="ignore"):
        return table.assign(**{name: np.exp(table[name]) for name in names})
