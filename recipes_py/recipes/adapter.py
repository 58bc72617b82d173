"""What a recipe and a workflow have in common as scikit-learn's estimators."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import pandas as pd
from attrs import evolve
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from recipes_py.columns.frames import (
    Names,
    as_frame,
    is_frame,
    names_of,
    only,
    require_columns,
    snapshot,
)
from recipes_py.columns.schema import Schema
from recipes_py.columns.weights import CaseWeights
from recipes_py.errors import (
    ArgumentError,
    InputError,
    MissingResultWarning,
    collecting,
    counted,
    issue,
    listed,
)
from recipes_py.numerics.arrays import Floats
from recipes_py.recipes.spec import RecipeSpec
from recipes_py.sources.memory import MemorySource


class Adapter(BaseEstimator):  # type: ignore[misc]
    """Each `tune()` is a parameter under its id, and `values` holds those that have been set."""

    values: dict[str, Any] | None
    _columns: Names

    def _tune_ids(self) -> list[str]:
        raise NotImplementedError

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        own: dict[str, Any] = super().get_params(deep=False)
        return own | {id: (self.values or {}).get(id) for id in self._tune_ids() if deep}

    def set_params(self, **params: Any) -> Self:
        own = super().get_params(deep=False)
        super().set_params(**{name: value for name, value in params.items() if name in own})
        if rest := {name: value for name, value in params.items() if name not in own}:
            if unknown := [name for name in rest if name not in self._tune_ids()]:
                raise ArgumentError(
                    f"Invalid parameter {listed(unknown)}. The parameters are the ids of tune(): "
                    f"{listed(self._tune_ids()) or 'there are none'}."
                )
            self.values = {**(self.values or {}), **rest}
        return self

    def _training_frame(self, X: Any, recipe: RecipeSpec | None) -> pd.DataFrame:
        """Return `X` with the column names that the recipe uses.

        An array's columns go in their order.
        """
        frame = self._checked(X, reset=True)
        expected = () if recipe is None else _inputs(recipe)
        if not is_frame(X):
            fits = len(expected) == frame.shape[1]
            if recipe is not None and not (fits or recipe.takes_any):
                raise InputError(
                    f"X has {counted(frame.shape[1], 'column')} without names, and the recipe has "
                    f"{listed(expected)}. Pass a frame."
                )
            frame = frame.set_axis(list(expected), axis=1) if fits else frame.add_prefix("x")
        self._columns = names_of(frame)
        return frame

    def _new_frame(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        if is_frame(X) and hasattr(self, "feature_names_in_"):
            return as_frame(X, "X")
        frame = self._checked(X, reset=False)
        named = is_frame(X) and set(self._columns) == set(names_of(frame))
        return frame if named else frame.set_axis(list(self._columns), axis=1)

    def _checked(self, X: Any, *, reset: bool) -> pd.DataFrame:
        if is_frame(X):
            frame = snapshot(as_frame(X, "X"))
            validate_data(self, frame.iloc[:0], reset=reset, skip_check_array=True)
            return frame
        rows = 2 if reset else 1
        values = validate_data(
            self, X, reset=reset, ensure_all_finite="allow-nan", ensure_min_samples=rows
        )
        return pd.DataFrame(values, copy=True)


def fitted_to(
    recipe: RecipeSpec, frame: pd.DataFrame, y: Any, *, unnamed: bool
) -> tuple[RecipeSpec, pd.DataFrame]:
    """Adapt a recipe to the columns of a frame, and add `y` to the frame as its outcome."""
    outcomes = recipe.schema.outcomes
    if y is not None and outcomes:
        frame = with_outcomes(frame, outcomes, y)
    there = names_of(frame)
    roles = {name: each.roles for name, each in recipe.schema.columns.items()}
    if recipe.takes_any and (unnamed or set(_inputs(recipe)).isdisjoint(there)):
        roles = {name: ("outcome" if name in outcomes else "predictor",) for name in there}
    # What is not a predictor may have been left out of X, as is usual in scikit-learn.
    roles = {name: each for name, each in roles.items() if name in there or "predictor" in each}
    require_columns(frame, tuple(roles), "X")
    used = only(frame, tuple(roles))
    if recipe.case_weights is not None:
        roles.pop(recipe.case_weights.name, None)
        used = only(used, tuple(roles))
    return evolve(recipe, source=MemorySource(used), schema=Schema.of(used, roles)), frame


def with_sample_weight(
    recipe: RecipeSpec, frame: pd.DataFrame, sample_weight: Any
) -> tuple[RecipeSpec, pd.DataFrame]:
    """Add scikit-learn's weights as a column: of the recipe's kind, or else as counts of rows."""
    if sample_weight is None:
        return recipe, frame
    values = np.asarray(sample_weight, dtype=float)
    values = values if values.ndim else np.full(len(frame), values)
    if values.shape != (len(frame),):
        raise InputError(
            f"sample_weight has the shape {values.shape}, for {counted(len(frame), 'row')} of X."
        )
    own = recipe.case_weights
    if own is None:
        own = CaseWeights("(sample_weight)", "sample")
        values = _as_counts(own.read(pd.DataFrame({own.name: values})).values)
    elif own.name in frame.columns:
        raise ArgumentError(f"X has the column of {own!r}, so sample_weight would be a second.")
    frame = snapshot(frame)
    frame[own.name] = values
    return recipe.with_weights(own), frame


def _as_counts(weights: Floats) -> Floats:
    """Scale the weights to sum to a whole number of rows, and to no less than Kish's number.

    That leaves whole numbers as they are, and makes weights that sum to 1 usable.
    """
    total = weights.sum()
    rows = round(total / min(np.average(weights, weights=weights), 1))
    # Errors in the last digits would otherwise decide between a tree's tied splits.
    return np.asarray(np.round(weights * (rows / total), 9))


def with_outcomes(frame: pd.DataFrame, names: Names, y: Any) -> pd.DataFrame:
    columns = pd.DataFrame(y if isinstance(y, pd.Series | pd.DataFrame) else np.asarray(y))
    if columns.shape != (len(frame), len(names)):
        raise InputError(
            f"y has the shape {columns.shape}, which is inconsistent with the "
            f"{counted(len(frame), 'row')} of X and the outcome {listed(names)}."
        )
    frame = snapshot(frame)
    for name, (_, column) in zip(names, columns.items(), strict=True):
        frame[name] = column.array
    return frame


@contextmanager
def refusing_missing(X: Any, frame: pd.DataFrame) -> Iterator[None]:
    """For an array, follow scikit-learn's rule: NaN that no step fills is an error."""
    if is_frame(X) or not frame.isna().to_numpy().any():
        yield
        return
    message = "Input X contains NaN, which no step fills. Add a step_impute_*() step."
    try:
        with collecting() as warnings:
            yield
    except InputError as error:
        raise InputError(f"{message} {error}") from error
    if any(isinstance(each, MissingResultWarning) for each in warnings):
        raise InputError(message)
    for each in warnings:
        issue(each)


def _inputs(recipe: RecipeSpec) -> Names:
    return tuple([name for name in recipe.schema.names if name not in recipe.schema.outcomes])
