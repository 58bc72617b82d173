"""A frame's truth and estimate as arrays: numbers, positions among classes, or probabilities."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from recipes_py.columns.frames import Name, Names, column_of, names_of, numbers, pick
from recipes_py.columns.levels import UNKNOWN, Levels, event_of, levels_of
from recipes_py.columns.schema import NOMINAL, NUMERIC, Schema, type_of
from recipes_py.columns.selectors import Selector, as_terms
from recipes_py.columns.value_checks import refuse_types
from recipes_py.errors import ArgumentError, ColumnTypeError, InputError, counted, listed, located
from recipes_py.metrics.labels import not_among, places_among, require_not_misspelt
from recipes_py.numerics.arrays import Floats

PREFIX, CLASS_COLUMN = ".pred_", ".pred_class"

_CATEGORICAL = ("factor", "ordered")


def read_numbers(data: pd.DataFrame, truth: Name, estimate: Any) -> tuple[Floats, Floats, Levels]:
    columns = [column_of(data, truth, "truth"), _one_column(data, estimate)]
    if wrong := [column for column in columns if type_of(column) not in NUMERIC]:
        refuse_types(wrong, NUMERIC, "")
    return numbers(columns[0]), numbers(columns[1]), ()


def read_classes(data: pd.DataFrame, truth: Name, estimate: Any) -> tuple[Floats, Floats, Levels]:
    """Both columns as positions among their classes, whose order is the truth's."""
    observed, predicted = column_of(data, truth, "truth"), _one_column(data, estimate)
    own = _classes_in(observed, named_elsewhere=type_of(predicted) in NOMINAL)
    offered = _classes_in(predicted, named_elsewhere=type_of(observed) in NOMINAL)
    # A model's categories list every class, even those that this truth happens to lack.
    complete = type_of(predicted) in _CATEGORICAL and not not_among(own, offered)
    if not complete:
        offered = tuple(predicted.dropna().unique().tolist())
    strangers = not_among(offered, own)
    require_not_misspelt(strangers, own)
    unrelated = len(strangers) == len(offered) and len(own + offered) > 2
    if strangers and own and not complete and (unrelated or _lists_its_classes(observed, own)):
        raise InputError(
            f"{predicted.name!r} has {listed(strangers)}, and the classes of {truth!r} are "
            f"{listed(own)}. Recode one of them, or make both categoricals that list every class."
        )
    classes = _joined(observed, own, strangers)
    return _positions(observed, classes), _positions(predicted, classes), classes


def read_probabilities(
    data: pd.DataFrame, truth: Name, estimate: Any, event_level: str | None
) -> tuple[Floats, Floats, Levels]:
    """The truth as positions among the classes, and a column of probabilities for each class."""
    observed, names = column_of(data, truth, "truth"), _selected(data, estimate)
    if len(names) > 1:
        # A selector such as starts_with(".pred_") takes the predicted classes along.
        names = tuple(name for name in names if name != CLASS_COLUMN)
    values = _probabilities(data, names)
    labels = tuple(str(name).removeprefix(PREFIX) for name in names if _is_prefixed(name))
    own = _classes_in(observed, named_elsewhere=len(labels) == len(names))
    strangers = not_among(labels, own)
    require_not_misspelt(strangers, own)
    if len(names) == 1:
        classes = _joined(observed, own, strangers) if len(own) == 1 else own
        values = _with_complement(values[:, 0], labels, classes, event_level)
    elif labels:
        classes = _joined(observed, own, strangers)
        _require_every_class(names, labels, own)
        values = values[:, np.argsort(places_among(labels, classes))]
    else:
        classes = own
        values = values[:, _order_of_plain_names(names, classes)]
    return _positions(observed, classes), values, classes


def class_and_probability_columns(data: pd.DataFrame, estimate: Any) -> tuple[Name, Names]:
    """The estimate of a mixed metric set, parted into what its two kinds of metric take."""
    names = _selected(data, estimate)
    found: list[Name] = (
        [name for name in names if str(name) == CLASS_COLUMN]
        or [name for name in names if type_of(data[name]) in NOMINAL]
        or [name for name in names if not _is_prefixed(name) and _is_whole(data[name])]
    )
    rest = tuple(name for name in names if name not in found)
    if names == (CLASS_COLUMN,):
        rest = _probability_columns_beside(data)
    if len(found) != 1 or not rest:
        raise ArgumentError(
            "class and probability metrics together need one column of predicted classes and the "
            f"columns of probabilities in `estimate`, got {listed(names)}. {CLASS_COLUMN!r} is "
            f"enough where the frame has the {PREFIX}<level> columns, as augment() gives it."
        )
    return found[0], rest


def _selected(data: pd.DataFrame, estimate: Any) -> Names:
    """The columns that a name, a list or a selector chooses."""
    is_values = isinstance(estimate, pd.Series | pd.DataFrame | str)
    if is_values or not isinstance(estimate, Selector | Iterable):
        column_of(data, estimate, "estimate")
        return (estimate,)
    with located("`estimate`"):
        schema = Schema.of(data, dict.fromkeys(names_of(data), ()))
        names = as_terms(estimate).resolve(schema, data)
    if not names:
        raise ArgumentError(f"`estimate` chooses no column: {estimate!r}.")
    return names


def _one_column(data: pd.DataFrame, estimate: Any) -> pd.Series[Any]:
    names = _selected(data, estimate)
    if len(names) > 1:
        raise ArgumentError(f"`estimate` must be one column of predictions, got {listed(names)}.")
    return data[names[0]]


def _classes_in(column: pd.Series[Any], *, named_elsewhere: bool) -> Levels:
    """A column's classes. Numbers other than 0 and 1 count only beside something nominal."""
    if type_of(column) in NOMINAL:
        return levels_of(column)
    if type_of(column) in NUMERIC and _is_whole(column):
        values = np.unique(numbers(column.dropna()))
        if not len(values):
            return ()
        if np.isin(values, (0, 1)).all():
            return (0, 1)
        if named_elsewhere:
            return tuple(int(value) for value in values)
    raise ColumnTypeError(
        f"{column.name!r} must hold classes: categories, text, booleans or 0/1. If its values are "
        "classes, convert it with .astype('category'). Predicted probabilities go with metrics "
        "such as roc_auc, and numbers with metrics such as rmse."
    )


def _is_whole(column: pd.Series[Any]) -> bool:
    if type_of(column) not in NUMERIC:
        return False
    values = numbers(column.dropna())
    return bool((np.isfinite(values) & (values == np.rint(values))).all())


def _lists_its_classes(column: pd.Series[Any], classes: Levels) -> bool:
    """Whether the classes would be the same if the column lacked some rows."""
    return type_of(column) in _CATEGORICAL or classes == (0, 1)


def _joined(truth: pd.Series[Any], own: Levels, others: Levels) -> Levels:
    """The truth's classes and those that it lacks. Plain values sort as if it had them all."""
    if others and type_of(truth) not in _CATEGORICAL:
        return levels_of(pd.Series([*own, *others], dtype=object))
    return own + others


def _positions(column: pd.Series[Any], classes: Levels) -> Floats:
    codes, labels = column.array.factorize()
    return np.array([*places_among(labels.tolist(), classes), np.nan]).take(np.asarray(codes))


def _is_prefixed(name: Name) -> bool:
    return isinstance(name, str) and name.startswith(PREFIX)


def _probability_columns_beside(data: pd.DataFrame) -> Names:
    names = [name for name in names_of(data) if _is_prefixed(name) and name != CLASS_COLUMN]
    if type_of(data[CLASS_COLUMN]) in _CATEGORICAL:
        labels = (str(name).removeprefix(PREFIX) for name in names)
        places = places_among(labels, levels_of(data[CLASS_COLUMN]))
        names = [name for name, at in zip(names, places, strict=True) if at != UNKNOWN]
    return tuple(names)


def _probabilities(data: pd.DataFrame, names: Names) -> Floats:
    if wrong := [data[name] for name in names if type_of(data[name]) not in NUMERIC]:
        refuse_types(wrong, NUMERIC, f"Give `estimate` the probabilities, called {PREFIX}<level>.")
    values = numbers(pick(data, names))
    if infinite := int(np.isinf(values).any(axis=1).sum()):
        raise InputError(
            f"{listed(names)} must be finite; there are infinite values in "
            f"{counted(infinite, 'row')}. Use probabilities, not their logarithms or odds."
        )
    return values


def _with_complement(
    values: Floats, labels: Levels, classes: Levels, event_level: str | None
) -> Floats:
    """Two classes' probabilities from one's: the class that it is named after, or the event's."""
    if len(classes) > 2:
        raise InputError(
            f"the truth has {len(classes):,} classes ({listed(classes)}), so `estimate` needs a "
            "column of probabilities for each, got one. If some classes are not in use, drop "
            "them with .cat.remove_unused_categories()."
        )
    event = event_of(classes, event_level)
    at = next((at for at in places_among(labels, classes) if at != UNKNOWN), event)
    return np.column_stack([1 - values, values] if at else [values, 1 - values])


def _require_every_class(names: Names, labels: Levels, classes: Levels) -> None:
    if lacking := not_among(classes, labels):
        raise InputError(
            f"`estimate` has no column {listed(f'{PREFIX}{each}' for each in lacking)}. It needs "
            f"one for each class of the truth, got {listed(names)}."
        )
    known = [at for at in places_among(labels, classes) if at != UNKNOWN]
    if len(labels) < len(names) or len(known) > len(classes):
        raise InputError(
            f"`estimate` must have one column for each class and no others, got {listed(names)}."
        )


def _order_of_plain_names(names: Names, classes: Levels) -> list[int]:
    """Columns that bear the classes' own names go by them, and any others by their order."""
    if len(names) != len(classes):
        raise InputError(
            f"`estimate` has {len(names):,} columns for the classes {listed(classes)}. Give one "
            f"for each, called {PREFIX}<level> or in the order of the classes."
        )
    places = places_among(classes, names)
    return list(range(len(names))) if UNKNOWN in places else places
