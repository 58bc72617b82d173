"""Giving a fit conformal intervals, from calibration rows or from the fits of some folds."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd
from attrs import evolve

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import pick, require_columns
from recipes_py.errors import ArgumentError, InputError, collecting
from recipes_py.fitting.conformal import Conformal
from recipes_py.fitting.pipeline import Pipeline
from recipes_py.recipes.preprocessor import bake_rows


def with_split_intervals(fit: Pipeline, frame: pd.DataFrame) -> Pipeline:
    require_numeric(fit.model.mode)
    recipe = fit.recipe
    require_columns(frame, recipe.inputs.outcomes, "The calibration data")
    rows = recipe.new_rows(frame, recipe.inputs.names, "The calibration data")
    if recipe.case_weights is not None and recipe.case_weights.name in frame.columns:
        rows = evolve(rows, weights=recipe.case_weights.read(frame))
    if recipe.has_training and 2 * _trained_on(fit, rows) > len(rows):
        raise InputError(
            "The model was trained on most of these rows, so its intervals would be too narrow. "
            "Calibrate on other rows, or use the tuning results' int_conformal_cv()."
        )
    scored = fit.outcomes.truth(rows), fit.predict(frame, "numeric")
    return evolve(fit, conformal=Conformal.of((), [scored]))


def with_cv_intervals(fit: Pipeline, folds: Sequence[tuple[Pipeline, Batch]]) -> Pipeline:
    """From each fold's fit and assessment rows."""
    scored = [(each.outcomes.truth(rows), each.assess(rows)[0]) for each, rows in folds]
    fits = [each.without_rows() for each, _ in folds]
    return evolve(fit, conformal=Conformal.of(tuple(fits), scored))


def require_numeric(mode: str) -> None:
    if mode != "regression":
        raise ArgumentError(f"Conformal intervals are for regression, and this is {mode}.")


def _trained_on(fit: Pipeline, rows: Batch) -> int:
    """How many rows have the label and the predictors of a training row."""
    with collecting():
        sides = bake_rows(fit.recipe.steps, rows), fit.recipe.training
    new, old = (
        pd.util.hash_pandas_object(pick(each.frame, fit.model.inputs).round(6)) for each in sides
    )
    return int(new.isin(old).sum())
