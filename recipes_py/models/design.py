"""The checked arrays that an engine is given."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.frames import Name, Names, numbers, pick
from recipes_py.columns.levels import KnownLevels, Levels, level_codes
from recipes_py.columns.model_matrix import ModelRows
from recipes_py.columns.schema import NOMINAL, NUMERIC, Schema, type_of
from recipes_py.columns.value_checks import (
    refuse_types,
    require_no_infinity,
    warn_of_dropped_rows,
)
from recipes_py.errors import ColumnTypeError, InputError, listed
from recipes_py.numerics.arrays import Floats, Positions

Mode: TypeAlias = Literal["regression", "classification", "partition"]


@frozen(kw_only=True, eq=False)
class Design:
    """Training rows as finite numbers."""

    x: Floats
    y: Floats
    """The outcome; for classification, each row's position among `classes`; else zeros."""
    predictors: Names
    outcome: Name | None
    classes: Levels = ()
    rows: Positions
    """Which of the rows offered are here; the others had missing values."""
    dropped: int = 0
    intercept: bool = True

    def leading(self, width: int) -> Design:
        """The design with only its first predictors."""
        return evolve(self, x=self.x[:, :width], predictors=self.predictors[:width])


def outcome_of(schema: Schema, mode: Mode) -> Name | None:
    """The one outcome that a model of this mode is fitted to."""
    if mode == "partition":
        return None
    if len(schema.outcomes) != 1:
        found = f"has {listed(schema.outcomes)}" if schema.outcomes else "leaves none"
        raise InputError(
            f"needs one outcome, and the recipe {found}. Name it on the left of the formula, and "
            "check that no step removes it."
        )
    return schema.outcomes[0]


def require_model_types(
    schema: Schema, mode: Mode, column: Callable[[Name], pd.Series[Any]]
) -> None:
    """Refuse predictors that are not numbers, and an outcome that does not suit the mode."""
    outcome = outcome_of(schema, mode)
    if outcome is not None and mode == "regression" and schema.not_of_type([outcome], NUMERIC):
        hint = "Regression needs a numeric outcome; for classes use a model such as logistic_reg()."
        refuse_types([column(outcome)], NUMERIC, hint)
    if wrong := schema.not_of_type(schema.predictors, NUMERIC):
        refuse_types([column(name) for name in wrong], NUMERIC)


def classes_of(name: Name, known_levels: KnownLevels) -> Levels:
    """The classes of an outcome, which is nominal or holds only 0 and 1."""
    column = known_levels.column(name)
    if type_of(column) not in NOMINAL and not column.dropna().isin([0, 1]).all():
        raise ColumnTypeError(
            f"classification needs a nominal or 0/1 outcome, and {name!r} is neither. If its "
            "values are classes, convert it with .astype('category')."
        )
    classes = known_levels.of(name) if type_of(column) in NOMINAL else (0, 1)
    if len(classes) < 2:
        raise InputError(f"the outcome {name!r} has only the class {listed(classes)}.")
    return classes


def outcome_values(column: pd.Series[Any], classes: Levels) -> Floats:
    """An outcome as numbers, or as positions among classes, with NaN where it is missing."""
    if not classes:
        return numbers(column)
    codes = level_codes(column, classes)
    return np.where(codes < 0, np.nan, codes)


def make_design(
    frame: pd.DataFrame, predictors: Names, outcome: Name | None, classes: Levels = ()
) -> Design:
    """The design of a frame whose types were checked. Rows with missing values are dropped."""
    x = numbers(pick(frame, predictors))
    y = np.zeros(len(x)) if outcome is None else outcome_values(frame[outcome], classes)
    rows = np.arange(len(x))
    if not (np.isfinite(x).all() and np.isfinite(y).all()):
        both, names = np.column_stack([x, y]), (*predictors, outcome or "")
        missing = np.isnan(both)
        rows = np.flatnonzero(~missing.any(axis=1))
        if not len(rows):
            worst = names[int(missing.sum(axis=0).argmax())]
            raise InputError(
                f"no rows are left: all {len(x):,} have missing values, most of them in "
                f"{worst!r}. Remove it with step_rm(), or impute it with a step_impute_*() step."
            )
        require_no_infinity(np.isinf(both[rows]), names)
        warn_of_dropped_rows(missing, names)
        x, y = x[rows], y[rows]
    return Design(
        x=x,
        y=y,
        predictors=predictors,
        outcome=outcome,
        classes=classes,
        rows=rows,
        dropped=len(frame) - len(rows),
    )


def formula_design(rows: ModelRows, mode: Mode) -> Design:
    """The design of the complete rows that a formula gives."""
    classes: Levels = ()
    y, name = np.zeros(len(rows.x)), None if mode == "partition" else rows.matrix.outcome
    if mode == "regression":
        y = rows.numeric_outcome()
    elif mode == "classification":
        outcome = rows.outcome()
        assert name is not None
        classes = classes_of(name, KnownLevels(outcome.to_frame(name)))
        y = outcome_values(outcome, classes)
    return Design(
        x=rows.x,
        y=y,
        predictors=rows.matrix.names,
        outcome=name,
        classes=classes,
        rows=rows.kept,
        dropped=rows.dropped,
        intercept=rows.matrix.intercept,
    )
