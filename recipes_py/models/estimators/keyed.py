"""An estimator's arguments that are keyed by the user's classes or columns."""

from __future__ import annotations

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name
from recipes_py.columns.levels import places_among
from recipes_py.errors import ArgumentError, ColumnError, listed
from recipes_py.models.estimators.shared import EstimatorCoding, are_booleans, unordered_columns

_BY_CLASS = ("class_weight", "class_weights")
_BY_COLUMN = {"monotone_constraints": 0, "monotonic_cst": 0, "feature_contri": 1}
"""Each with its value for the columns that are not named."""
_SETS_OF_COLUMNS = ("interaction_constraints", "interaction_cst")


def by_position(
    arguments: Mapping[str, Any], batch: Batch, coding: EstimatorCoding
) -> dict[str, Any]:
    """Return the arguments that name classes or columns, as an estimator's positions."""
    found: dict[str, Any] = {}
    for key, value in arguments.items():
        if key.rpartition("__")[2] in _BY_CLASS and batch.classes:
            if isinstance(value, Mapping):
                found[key] = _by_class(key, value, batch, coding)
            elif isinstance(value, list | tuple) and len(value) == len(batch.classes):
                found[key] = [value[at] for at in coding.present]
        # An estimator inside another may be given other columns, so only the outer one's are known.
        elif key in _BY_COLUMN and isinstance(value, Mapping):
            given = dict(zip(_columns(key, value, batch), value.values(), strict=True))
            found[key] = [given.get(at, _BY_COLUMN[key]) for at in range(len(batch.predictors))]
        elif key in _SETS_OF_COLUMNS and isinstance(value, list | tuple):
            named = any(isinstance(name, str) for names in value for name in names)
            found[key] = [_columns(key, names, batch) if named else list(names) for names in value]
    _require_meaning({**arguments, **found}, batch)
    return found


def _require_meaning(arguments: Mapping[str, Any], batch: Batch) -> None:
    """Refuse what a library would ignore or misapply, for these classes and columns."""
    for key in ("monotone_constraints", "monotonic_cst"):
        signs = arguments.get(key) if isinstance(arguments.get(key), list | tuple) else ()
        bound = {at for at, sign in enumerate(signs or ()) if sign}
        names = [batch.predictors[at] for at in unordered_columns(batch) if at in bound]
        if nominal := [name for name in names if not are_booleans(batch.levels[name])]:
            raise ArgumentError(
                f"`{key}` names {listed(nominal)}, whose levels have no order. Make it an ordered "
                "categorical, or leave it out."
            )
        if bound and len(batch.classes) > 2:
            raise ArgumentError(f"`{key}` is for a number or two classes, and there are more.")
    for key, usual in (("scale_pos_weight", 1), ("is_unbalance", False)):
        if arguments.get(key) not in (None, usual) and len(batch.classes) > 2:
            raise ArgumentError(f"`{key}` is for two classes. For more, use importance_weights().")


def favours_a_class(arguments: Mapping[str, Any]) -> bool:
    """Say whether a constraint speaks of the class that scikit-learn takes as positive."""
    keys = [key for key, value in arguments.items() if value is not None]
    return any(key.rpartition("__")[2] == "monotonic_cst" for key in keys)


def _by_class(
    key: str, weights: Mapping[Any, float], batch: Batch, coding: EstimatorCoding
) -> dict[int, float]:
    places = places_among(tuple(weights), batch.classes)
    if unknown := [label for label, at in zip(weights, places, strict=True) if at < 0]:
        raise ArgumentError(
            f"`{key}` names {listed(unknown)}, and the classes are {listed(batch.classes)}."
        )
    given = dict(zip(places, weights.values(), strict=True))
    return {code: given.get(at, 1.0) for code, at in enumerate(coding.present.tolist())}


def _columns(key: str, names: Any, batch: Batch) -> list[int]:
    places: dict[Name, int] = {name: at for at, name in enumerate(batch.predictors)}
    # A formula gives a boolean column the name of its dummy.
    places = {str(name).removesuffix("_True"): at for name, at in places.items()} | places
    if unknown := [name for name in names if name not in places]:
        near = get_close_matches(str(unknown[0]), list(map(str, batch.predictors)))
        hint = f"Did you mean {listed(near)}?" if near else f"It has {listed(batch.predictors)}."
        raise ColumnError(
            f"`{key}` names what the recipe leaves, which has no column {listed(unknown)}. {hint}"
        ).about(unknown)
    return [places[name] for name in names]
