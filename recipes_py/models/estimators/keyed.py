"""An estimator's arguments that are keyed by the user's classes or columns."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name, positions_of, unknown_columns
from recipes_py.columns.levels import places_among
from recipes_py.errors import ArgumentError, listed
from recipes_py.models.estimators.shared import EstimatorCoding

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
    return found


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
    wanted: tuple[Name, ...] = tuple(names)
    if unknown := [name for name in wanted if name not in batch.predictors]:
        error = unknown_columns(unknown, batch.predictors)
        error.args = (f"`{key}` names the predictors as the recipe leaves them, and {error}",)
        raise error
    return list(positions_of(wanted, batch.predictors).tolist())
