"""Columns that a step names in some other argument than `terms`: a class, an outcome, a divisor."""

from __future__ import annotations

import numpy as np

from recipes_py.columns.frames import Name, Names
from recipes_py.columns.levels import Levels, level_codes
from recipes_py.columns.schema import NOMINAL
from recipes_py.columns.selectors import Terms
from recipes_py.columns.value_checks import refuse_types
from recipes_py.errors import ColumnError, InputError, counted, listed, warn
from recipes_py.numerics.arrays import Positions
from recipes_py.steps.core.step import Context

_NAME_ONE = "Name one with outcome=."


def only_column(names: Names, argument: str) -> Name:
    if len(names) != 1:
        raise ColumnError(
            f"`{argument}` must choose one column, but it chose {listed(names) or 'none'}."
        )
    return names[0]


def one_outcome(
    given: Terms | None, columns: Names, context: Context, hint: str = _NAME_ONE
) -> Name:
    """Return the outcome that a step on some `columns` learns from, by default the recipe's."""
    outcomes = context.schema.outcomes
    if given is None and len(outcomes) != 1:
        raise ColumnError(
            f"it needs one outcome, and the recipe has {listed(outcomes) or 'none'}. {hint}"
        )
    name = only_column(context.select(given or outcomes), "outcome")
    if name in columns:
        raise InputError(
            f"the outcome {name!r} cannot be encoded or scored by itself. Select "
            "all_nominal_predictors() or its like instead."
        )
    return name


def classes_of_rows(context: Context, class_: Terms) -> tuple[Name, Levels, Positions]:
    """Return the class column, the classes that have rows, and each row's class; negative if
    missing.
    """
    name = only_column(context.select(class_), "class_")
    if context.schema.not_of_type([name], NOMINAL):
        refuse_types([context.batch.column(name)], NOMINAL)
    levels = context.levels(name)
    codes = level_codes(context.batch.column(name), levels)
    has_outcome = codes >= 0
    if not has_outcome.any():
        raise InputError(f"no training row has a class in {name!r}. Choose another class_=.")
    warn_of_missing_outcome(int((~has_outcome).sum()), (name,))
    present, codes[has_outcome] = np.unique(codes[has_outcome], return_inverse=True)
    return name, tuple([levels[code] for code in present]), codes


def warn_of_missing_outcome(count: int, names: Names) -> None:
    if count:
        warn(
            f"it learns nothing from {counted(count, 'row')} with a missing {listed(names)}.",
            kind="rows without an outcome",
        )
