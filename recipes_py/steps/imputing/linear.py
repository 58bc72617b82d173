"""Filling a numeric column's missing values from a linear regression on other columns."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import require_room
from recipes_py.columns.coding import NumericCoding
from recipes_py.columns.frames import Name, Names
from recipes_py.columns.levels import unseen_levels_are_scored
from recipes_py.columns.schema import NUMERIC
from recipes_py.columns.weights import ANY_WEIGHTS, Weights
from recipes_py.errors import InputError, counted
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.numerics.regression.least_squares import least_squares
from recipes_py.numerics.statistics.summary import Summary, constant_columns
from recipes_py.steps.imputing.models import FittedFromOthers, FromOthers, other_places


@frozen(eq=False)
class LinearFill:
    """A regression on some of the coded predictors."""

    used: Positions
    levels: dict[int, Floats]
    """For each nominal one among `used`, the codes that the complete rows had."""
    center: Floats
    mean: float
    slopes: Floats

    @classmethod
    def fit(
        cls, x: Floats, y: Floats, counts: Floats | None, used: Positions, nominal: Positions
    ) -> LinearFill:
        levels = {at: np.unique(x[:, at]) for at in nominal.tolist()}
        summary = Summary.of_rows(np.column_stack([_design(x, used, levels), y]), counts)
        fit = least_squares(summary)
        slopes = fit.slopes(np.array([fit.width]))[:, 0]
        return cls(used, levels, summary.mean[:-1], float(summary.mean[-1]), slopes)

    def predict(self, x: Floats) -> Floats:
        design = _design(x, self.used, self.levels)
        usable = ~np.isnan(design).any(axis=1)
        for at, codes in self.levels.items():
            known = ~np.isnan(x[:, at])
            usable &= known if unseen_levels_are_scored.get() else np.isin(x[:, at], codes)
        return np.where(usable, self.mean + (design - self.center) @ self.slopes, np.nan)

    def coefficients(self, names: Names, coding: NumericCoding) -> pd.Series[float]:
        terms = ["(Intercept)"]
        for at in self.used.tolist():
            if at in self.levels:
                own = coding.levels[names[at]]
                terms += [f"{names[at]}_{own[int(code)]}" for code in self.levels[at][1:]]
            else:
                terms.append(str(names[at]))
        return pd.Series([self.mean - self.center @ self.slopes, *self.slopes], index=terms)


def _design(x: Floats, used: Positions, levels: Mapping[int, Floats]) -> Floats:
    if not levels:
        return x[:, used]
    width = len(used) + sum(len(codes) - 2 for codes in levels.values())
    require_room(len(x), width, "the regression", "Pool rare levels with step_other().")
    parts = [x[:, [at]] == levels[at][1:] if at in levels else x[:, [at]] for at in used.tolist()]
    return np.hstack(parts, dtype=np.float64)


@frozen(kw_only=True, eq=False)
class FittedLinear(FittedFromOthers):
    models: dict[Name, LinearFill]

    unfilled_reason = (
        "where an impute_with= column is missing too, or has a level that no complete training "
        "row has; impute that column first, or use step_impute_knn()"
    )

    def predict(self, given: Floats, missing: Mapping[Name, Positions]) -> dict[Name, Floats]:
        return {name: self.models[name].predict(given[rows]) for name, rows in missing.items()}

    def tidy(self) -> pd.DataFrame:
        models = [fit.coefficients(self.predictors, self.coding) for fit in self.models.values()]
        return pd.DataFrame(zip(self.columns, models, strict=True), columns=["terms", "model"])


@frozen(kw_only=True)
class StepImputeLinear(FromOthers):
    """Fill missing numbers from a linear regression on other columns.

    Each regression is fitted on the training rows that are complete in its columns. A row that
    lacks one of them stays missing. `tidy()` gives each regression's coefficients as a Series.

    Args:
        impute_with: The columns to regress on, which may be nominal; by default, all predictors.

    Examples:
        >>> d = pd.DataFrame({"cm": [150, 160, 170, 190], "kg": [50, 60, 70, None]})
        >>> rec = recipe("~ .", data=d).step_impute_linear("kg", impute_with="cm")
        >>> rec.prep().bake()["kg"].round(2).tolist()
        [50.0, 60.0, 70.0, 90.0]
    """

    accepts = NUMERIC
    takes_weights = ANY_WEIGHTS
    tidy_columns = ("model",)

    def learn(
        self, given: Floats, wanted: Floats, weights: Weights | None, **fields: Any
    ) -> FittedLinear:
        predictors, coding = fields["predictors"], fields["coding"]
        nominal, is_missing, models = coding.is_nominal(predictors), np.isnan(given), {}
        for name, y in zip(fields["columns"], wanted.T, strict=True):
            used = other_places(predictors, name)
            rows = ~(is_missing[:, used].any(axis=1) | np.isnan(y))
            if weights is not None:
                rows &= weights.values > 0
            if not rows.any():
                raise InputError(
                    f"no training row has {name!r} and all of the impute_with= columns. "
                    "Choose columns with fewer missing values, or use step_impute_knn()."
                )
            counts = None if weights is None else weights.take(np.flatnonzero(rows)).counts
            x = given[rows]
            models[name] = LinearFill.fit(x, y[rows], counts, used, used[nominal[used]])
            count, slopes = int(rows.sum()), len(models[name].slopes)
            constant = constant_columns(x)[used] & ~nominal[used]
            if count <= slopes - constant.sum():
                raise InputError(
                    f"the regression for {name!r} has more terms than its "
                    f"{counted(count, 'complete row')}, so what it imputed would be arbitrary. "
                    "Choose fewer impute_with= columns, or use step_impute_knn()."
                )
        return FittedLinear(**fields, models=models)
