"""The classes of a truth and an estimate together, which may be stored in different ways."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import pandas as pd

from recipes_py.arguments import one_of, optional
from recipes_py.columns.levels import UNKNOWN, Levels, as_read, is_zero_one, levels_of, places_among
from recipes_py.columns.schema import NOMINAL, NUMERIC, type_of
from recipes_py.errors import ColumnTypeError, InputError

check_event_level = optional(one_of("first", "second"))


def is_categorical(column: pd.Series[Any]) -> bool:
    return type_of(column) in ("factor", "ordered")


def classes_in(column: pd.Series[Any], named: Levels | None) -> Levels:
    """A column's classes. Numbers other than 0 and 1 count only if something else `named` some."""
    if type_of(column) in NOMINAL:
        return levels_of(column)
    if type_of(column) in NUMERIC:
        values: tuple[Any, ...] = levels_of(column)
        whole = all(value % 1 == 0 for value in values)
        values = tuple(map(int, values)) if whole else values
        if not values:
            return ()
        all_named = bool(named and not not_among(values, named))
        if set(values) <= {0, 1}:
            # A truth of ones alone may belong to the classes 1 and 2.
            others = all_named and named and len(named) > 1 and not_among((0, 1), named)
            return values if others else (0, 1)
        if all_named or (whole and named is not None):
            return values
    raise ColumnTypeError(
        f"{column.name!r} must hold classes: categories, text, booleans or 0/1. If its values are "
        "classes, convert it with .astype('category'). Predicted probabilities go with metrics "
        "such as roc_auc, and numbers with metrics such as rmse."
    )


def not_among(labels: Levels, classes: Levels) -> Levels:
    places = places_among(labels, classes)
    return tuple(label for label, at in zip(labels, places, strict=True) if at == UNKNOWN)


def strangers_among(labels: Levels, classes: Levels) -> Levels:
    """The labels that are no class. None may be a class misspelt, and no two the same class."""
    plain = {str(each).strip().casefold(): each for each in classes}
    seen: dict[int, Hashable] = {}
    for label, at in zip(labels, places_among(labels, classes), strict=True):
        if at == UNKNOWN and (key := str(label).strip().casefold()) in plain:
            raise InputError(
                f"the estimate has {label!r} where the truth has {plain[key]!r}. Spell them alike."
            )
        if at != UNKNOWN and at in seen:
            raise InputError(
                f"the truth's {classes[at]!r} could be either of the classes {seen[at]!r} and "
                f"{label!r}. Read the column as text, as with read_csv(dtype=str)."
            )
        seen[at] = label
    return not_among(labels, classes)


def joined(truth: pd.Series[Any], own: Levels, offered: Levels) -> Levels:
    """The truth's classes and those of the estimate that it lacks.

    Plain values sort as if the truth had them all. Text that came back as numbers is that text
    again, in the estimate's order, so that the event stays what it was.
    """
    others = not_among(offered, own)
    if is_categorical(truth):
        return own + others
    was_text = type_of(truth) != "string" and all(isinstance(each, str) for each in offered)
    if was_text and not is_zero_one(own + others) and not not_among(own, offered):
        return offered
    return in_order(own + others) if others else own


def in_order(labels: Levels) -> Levels:
    """Labels in the order that they would have as the levels of one column."""
    levels = levels_of(pd.Series(labels, dtype=object))
    return tuple(labels[at] for at in places_among(levels, labels))


def meant_by(texts: tuple[str, ...], classes: Levels) -> Levels:
    """The labels in some columns' names, where even numbers and booleans are text."""
    values = [as_read(text) for text in texts]
    if any(value is None or str(value) != text for value, text in zip(values, texts, strict=True)):
        return texts
    return tuple(t if t in classes else v for v, t in zip(values, texts, strict=True))
