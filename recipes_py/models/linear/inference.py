"""Tests and confidence limits for coefficients, and the rows that they can predict."""

from __future__ import annotations

from typing import Protocol, Self, TypeVar, runtime_checkable

import numpy as np
import pandas as pd

from recipes_py.arguments import flag, number
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names
from recipes_py.columns.levels import unseen_levels_are_scored
from recipes_py.errors import MissingResultWarning, listed, warn
from recipes_py.numerics.arrays import Floats, row_chunks
from recipes_py.numerics.regression.aliasing import Aliasing
from recipes_py.numerics.regression.sandwich import ScoreSums


@runtime_checkable
class SandwichFit(Protocol):
    """A fit whose inference, under importance weights, needs another look at its rows."""

    def score_sums(self, x: Floats, y: Floats, w: Floats) -> ScoreSums:
        """Return the sums of some of the training rows."""

    def with_sandwich(self, sums: ScoreSums) -> Self:
        """Return the fit with the standard errors that the sums of all its rows give."""


Fit = TypeVar("Fit", bound=SandwichFit)


def allowing_for_weights(fit: Fit, batch: Batch) -> Fit:
    """Return the fit with sandwich standard errors, if its rows have importance weights."""
    if batch.weights is None or batch.weights.frequency:
        return fit
    x, y, w = batch.x, batch.y, batch.weights.values
    chunks = row_chunks(len(x), x.shape[1] + 1, least=2048)
    return fit.with_sandwich(ScoreSums.merged([fit.score_sums(x[c], y[c], w[c]) for c in chunks]))


def coefficient_table(
    estimates: pd.Series[float], errors: Floats, df: float, conf_int: bool, conf_level: float
) -> pd.DataFrame:
    """broom's table, from the t distribution with `df` degrees of freedom (infinite for normal)."""
    from scipy.special import stdtr, stdtrit

    values = estimates.to_numpy()
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = values / errors
    table = {
        "term": estimates.index,
        "estimate": values,
        "std.error": errors,
        "statistic": statistic,
        "p.value": 2 * stdtr(df, -np.abs(statistic)),
    }
    level = number(0, 1, exclusive=True)("conf_level", conf_level)
    if flag("conf_int", conf_int):
        margin = stdtrit(df, (1 + level) / 2) * errors
        table |= {"conf.low": values - margin, "conf.high": values + margin}
    return pd.DataFrame(table)


def by_response(tables: list[pd.DataFrame], outcomes: Names) -> pd.DataFrame:
    """One outcome's table as it is; those of several, under broom's `response` column."""
    if len(tables) == 1:
        return tables[0]
    table = pd.concat(tables, ignore_index=True)
    table.insert(0, "response", pd.Index(outcomes).repeat([len(each) for each in tables]))
    return table


def where_estimable(
    values: Floats, x: Floats, aliasing: Aliasing | None, predictors: Names
) -> Floats:
    """Predictions, made missing for the rows about which the training rows say nothing.

    Assessment rows are still scored, as those with an unseen level are, so that every candidate
    is judged on the same rows.
    """
    if aliasing is None or unseen_levels_are_scored.get():
        return values
    if not (broken := aliasing.broken(x)).any():
        return values
    names = listed(predictors[at] for at in aliasing.columns[broken.any(axis=0)].tolist())
    warn(
        f"the training rows could not tell {names} from earlier predictors, and some new rows "
        "break that relation, so any prediction for them would be arbitrary. Remove such "
        "predictors with step_lincomb(), or use a penalty.",
        kind="rows that are not estimable",
        category=MissingResultWarning,
    )
    values[broken.any(axis=1)] = np.nan
    return values
