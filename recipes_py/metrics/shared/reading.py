"""A frame's truth and weights as a batch, and its estimate as an array."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from recipes_py.arguments import must_be
from recipes_py.columns.batch import Batch
from recipes_py.columns.blanks import without_empty_rows
from recipes_py.columns.frames import Name, Names, as_frame, column_of, names_of, numbers, pick
from recipes_py.columns.levels import (
    UNKNOWN,
    Levels,
    event_of,
    level_codes,
    levels_of,
    places_among,
)
from recipes_py.columns.schema import NOMINAL, NUMERIC, Schema, type_of
from recipes_py.columns.selectors import Selector, as_terms
from recipes_py.columns.value_checks import refuse_types
from recipes_py.columns.weights import CaseWeights
from recipes_py.errors import ArgumentError, InputError, counted, listed, located
from recipes_py.metrics.shared.labels import (
    classes_in,
    in_order,
    is_categorical,
    joined,
    meant_by,
    not_among,
    strangers_among,
)
from recipes_py.numerics.arrays import Floats, Mask

PREFIX, CLASS_COLUMN = ".pred_", ".pred_class"
# Probabilities that were held as float32 can stray this far outside 0 to 1.
_ROUNDING = 1e-6

Columns = Name | Sequence[Name]
WeightsColumn = Name | CaseWeights | None


def read_rows(data: object, case_weights: WeightsColumn) -> Batch:
    """The rows that count: not those that are wholly empty, or have a weight of zero.

    A column that is only named holds importance weights, whatever its values.
    """
    frame = without_empty_rows(as_frame(data))
    if case_weights is None:
        return Batch.of(frame)
    if not isinstance(case_weights, CaseWeights):
        case_weights = CaseWeights(case_weights, "importance")
    weights = case_weights.read(frame)
    rows = Batch.of(frame, weights)
    return rows if weights.values.all() else rows.take(np.flatnonzero(weights.values))


def complete_rows(batch: Batch, estimate: Floats) -> Mask:
    missing = np.isnan(estimate)
    return np.asarray(~(np.isnan(batch.y) | (missing.any(axis=1) if missing.ndim > 1 else missing)))


def outcome_pairs(data: pd.DataFrame, truth: Any, estimate: Any) -> list[tuple[Name, Any]]:
    """Each outcome with its estimate: `.pred_<outcome>`, or else the column in its place."""
    if not isinstance(truth, list | tuple):
        return [(truth, estimate)]
    for name in truth:
        column_of(data, name, "truth")
    if not truth or len(set(truth)) < len(truth):
        raise must_be("truth", "one or more columns, all different", truth)
    if len(truth) == 1:
        return [(truth[0], estimate)]
    names, own = _selected(data, estimate), [f"{PREFIX}{name}" for name in truth]
    absent = [name for name in own if name not in names]
    if not absent and (len(names) == len(own) or isinstance(estimate, Selector)):
        return list(zip(truth, own, strict=True))
    if len(absent) == len(own) == len(names):
        return list(zip(truth, names, strict=True))
    raise ArgumentError(
        f"`estimate` needs one column for each outcome, got {listed(names)}. Give {listed(own)}, "
        "or columns with other names in the order of `truth`."
    )


def read_numbers(rows: Batch, truth: Name, estimate: Any) -> tuple[Batch, Floats]:
    columns = [column_of(rows.frame, truth, "truth"), _one_column(rows.frame, estimate)]
    if wrong := [column for column in columns if type_of(column) not in NUMERIC]:
        refuse_types(wrong, NUMERIC, "")
    return Batch.of_outcome(numbers(columns[0]), (), rows.weights, truth), numbers(columns[1])


def read_classes(rows: Batch, truth: Name, estimate: Any) -> tuple[Batch, Floats]:
    """Both columns as positions among their classes, whose order is the truth's."""
    observed, predicted = column_of(rows.frame, truth, "truth"), _one_column(rows.frame, estimate)
    own = classes_in(observed, levels_of(predicted) if type_of(predicted) in NOMINAL else None)
    offered = classes_in(predicted, own if type_of(observed) in NOMINAL else None)
    # A model's categories list every class, even those that this truth happens to lack.
    complete = is_categorical(predicted) and not not_among(own, offered)
    if not complete:
        offered = tuple(offered[at] for at in np.unique(level_codes(predicted, offered)) if at >= 0)
    strangers = strangers_among(offered, own)
    unrelated = len(strangers) == len(offered) and len(own + offered) > 2
    lists_all = is_categorical(observed) or own == (0, 1)
    if strangers and own and not complete and (unrelated or lists_all):
        raise InputError(
            f"{predicted.name!r} has {listed(strangers)}, and the classes of {truth!r} are "
            f"{listed(own)}. Recode one of them, or make both categoricals that list every class."
        )
    classes = joined(observed, own, offered)
    batch = Batch.of_outcome(_positions(observed, classes), classes, rows.weights, truth)
    return batch, _positions(predicted, classes)


def read_probabilities(
    rows: Batch, truth: Name, estimate: Any, event_level: str | None, *, ranks: bool = False
) -> tuple[Batch, Floats]:
    """The truth as positions among the classes, and a column of probabilities for each class.

    `ranks` says that only the order of a column's values matters.
    """
    observed, names = column_of(rows.frame, truth, "truth"), _selected(rows.frame, estimate)
    if len(names) > 1:
        # A selector such as starts_with(".pred_") takes the predicted classes along.
        names = tuple(name for name in names if name != CLASS_COLUMN)
    values = _probabilities(rows.frame, names)
    texts = tuple(str(name).removeprefix(PREFIX) for name in names if _is_prefixed(name))
    classes = own = classes_in(observed, texts if len(texts) == len(names) else None)
    if type_of(observed) in NUMERIC and CLASS_COLUMN in rows.frame:
        classes = own = _as_predicted(observed, own, rows.frame[CLASS_COLUMN])
    strangers_among(labels := meant_by(texts, own), own)
    if len(names) == 1:
        classes = joined(observed, own, labels) if len(own) == 1 else own
        # Taking tiny values from 1 would make ties of them.
        pair = [values, -values if ranks else 1 - values]
        values = np.hstack(pair[::-1] if _class_of_one(labels, classes, event_level) else pair)
    elif labels:
        _require_every_class(names, labels, own)
        if not_among(labels, own) or not all(isinstance(each, str) for each in own):
            classes = joined(observed, own, in_order(labels))
        values = values[:, np.argsort(places_among(labels, classes))]
    else:
        values = values[:, _order_of_plain_names(names, classes)]
    return Batch.of_outcome(_positions(observed, classes), classes, rows.weights, truth), values


def require_probabilities(values: Floats) -> None:
    if (np.abs(values - 0.5) > 0.5 + _ROUNDING).any():
        raise InputError(
            "`estimate` has values outside 0 to 1. It needs probabilities, not percentages "
            "or scores."
        )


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


def _is_whole(column: pd.Series[Any]) -> bool:
    if type_of(column) not in NUMERIC:
        return False
    values = numbers(column.dropna())
    return bool((np.isfinite(values) & (values == np.rint(values))).all())


def _as_predicted(truth: pd.Series[Any], own: Levels, predicted: pd.Series[Any]) -> Levels:
    """A truth's classes as the class metrics have them, so that all agree on the event."""
    offered = levels_of(predicted) if type_of(predicted) in NOMINAL else ()
    alike = len(offered) == len(own) and not not_among(own, offered)
    return joined(truth, own, offered) if alike else own


def _positions(column: pd.Series[Any], classes: Levels) -> Floats:
    codes = level_codes(column, classes)
    return np.where(codes < 0, np.nan, codes)


def _is_prefixed(name: Name) -> bool:
    return isinstance(name, str) and name.startswith(PREFIX)


def _probability_columns_beside(data: pd.DataFrame) -> Names:
    names = [name for name in names_of(data) if _is_prefixed(name) and name != CLASS_COLUMN]
    if is_categorical(data[CLASS_COLUMN]):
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


def _class_of_one(labels: Levels, classes: Levels, event_level: str | None) -> int:
    """Whose probabilities a single column holds: the class that it is named after, or the event."""
    if len(classes) > 2:
        raise InputError(
            f"the truth has {len(classes):,} classes ({listed(classes)}), so `estimate` needs a "
            "column of probabilities for each, got one. If some classes are not in use, drop "
            "them with .cat.remove_unused_categories()."
        )
    event = event_of(classes, event_level)
    return next((at for at in places_among(labels, classes) if at != UNKNOWN), event)


def _require_every_class(names: Names, labels: Levels, classes: Levels) -> None:
    if absent := not_among(classes, labels):
        raise InputError(
            f"`estimate` has no column {listed(f'{PREFIX}{each}' for each in absent)}. It needs "
            f"one for each class of the truth, got {listed(names)}."
        )
    if len(labels) < len(names):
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
