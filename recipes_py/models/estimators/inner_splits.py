"""Splits made inside a fit. Copies of a row, which share an id, stay on one side of each."""

from __future__ import annotations

import math
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from recipes_py.arguments import must_be, number
from recipes_py.columns.batch import Batch
from recipes_py.errors import InputError, warn
from recipes_py.numerics.arrays import Floats, Mask, Positions

Folds: TypeAlias = list[tuple[Positions, Positions]]


def held_out_share(name: str, value: Any) -> float:
    if not 0 <= number()(name, value) < 1:
        raise must_be(name, "a share of the rows, from 0 to below 1", value)
    return float(value)


def distinct_rows(ids: Positions) -> tuple[Positions, Positions]:
    """The first copy of each row, and for every row the position of its own among those."""
    owners = pd.factorize(ids)[0]
    return np.unique(owners, return_index=True)[1], owners


def held_out(batch: Batch, share: float, seed: int) -> Mask:
    """A random share of the rows, which leaves at least one of each class to train on."""
    firsts, owners = distinct_rows(batch.ids)
    order = np.random.default_rng(seed).permutation(len(firsts))
    kept = np.unique(batch.y[firsts][order], return_index=True)[1] if batch.classes else [0]
    held = np.zeros(len(firsts), dtype=bool)
    held[np.delete(order, kept)[: math.ceil(share * len(firsts))]] = True
    if share and not held.any():
        raise InputError("there are too few distinct rows to hold any out for early stopping.")
    return held[owners]


def calibration_folds(y: Any, ids: Positions, random: np.random.Generator) -> Folds:
    """Three folds with each class spread evenly. A class's only row is trained on in all."""
    firsts, owners = distinct_rows(ids)
    y, shuffled = y[firsts], random.permutation(len(firsts))
    fold = np.empty(len(y), dtype=np.intp)
    fold[shuffled[np.argsort(y[shuffled], kind="stable")]] = np.arange(len(y)) % 3
    fold, alone = fold[owners], (np.bincount(y)[y] == 1)[owners]
    return [
        (np.flatnonzero((fold != each) | alone), np.flatnonzero(fold == each))
        for each in np.unique(fold)
    ]


def fit_with_copies_together(
    estimator: Any, x: Floats, y: Any, weights: Floats | None, ids: Positions
) -> None:
    """Fit an estimator that may split the rows itself, for a `cv` or to stop early."""
    firsts, owners = distinct_rows(ids)
    if len(firsts) == len(ids):
        estimator.fit(x, y, **weight_arguments(estimator, weights))
        return
    inner = estimator.get_params(deep=True).values()
    parts = [estimator, *(each for each in inner if hasattr(each, "get_params"))]
    splitters = [each for each in parts if _cross_validates(each) or _stops_early(each, len(y))]
    reached = [each for each in _given_all_rows(estimator) if _takes_folds(each)]
    beyond = [each for each in splitters if not any(each is other for other in reached)]
    given = [each.cv for each in reached]
    if not beyond:
        for each in reached:
            each.set_params(cv=_folds_of(each.cv, x, y, ids))
    elif weight_parameter(estimator) and _are_alike(x, y, firsts[owners]):
        # One row that weighs as much as all its copies cannot be on both sides.
        x, y, weights = x[firsts], y[firsts], np.bincount(owners, weights).astype(float)
    else:
        warn(
            f"{type(beyond[0]).__name__} splits the rows itself and cannot be told that some are "
            "copies, so it will judge itself too well. Turn that off, or tune it with tune_grid()."
        )
    estimator.fit(x, y, **weight_arguments(estimator, weights))
    # The folds' row numbers would otherwise be kept, and printed, with the fit.
    for each, cv in zip(reached, given, strict=True):
        each.set_params(cv=cv)


def weight_parameter(estimator: Any) -> str | None:
    """The name under which an estimator's `fit` takes weights, if it does."""
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return (inner := weight_parameter(last)) and f"{name}__{inner}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def weight_arguments(estimator: Any, weights: Floats | None) -> dict[str, Floats]:
    return {} if weights is None else {str(weight_parameter(estimator)): weights}


def _given_all_rows(estimator: Any) -> list[Any]:
    """The estimator, and those inside it that are fitted to the same rows."""
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.pipeline import Pipeline

    inner = []
    if isinstance(estimator, Pipeline):
        inner = [step for _, step in estimator.steps]
    elif isinstance(estimator, TransformedTargetRegressor):
        inner = [estimator.regressor]
    return [estimator, *(part for each in inner for part in _given_all_rows(each))]


def _cross_validates(estimator: Any) -> bool:
    cv = getattr(estimator, "cv", "prefit")
    return cv is None or isinstance(cv, int | float) or hasattr(cv, "get_n_splits")


def _takes_folds(estimator: Any) -> bool:
    if not _cross_validates(estimator) or isinstance(estimator.cv, float):
        return False
    allowed = getattr(estimator, "_parameter_constraints", {}).get("cv", ["cv_object"])
    return any(isinstance(each, str) and each == "cv_object" for each in allowed)


def _stops_early(estimator: Any, rows: int) -> bool:
    """Whether it holds rows out, by the arguments that scikit-learn's estimators have for that."""
    if getattr(estimator, "validation_fraction", None) is None:
        return False
    if not hasattr(estimator, "early_stopping"):
        return getattr(estimator, "n_iter_no_change", None) is not None
    return rows > 10_000 if estimator.early_stopping == "auto" else bool(estimator.early_stopping)


def _folds_of(cv: Any, x: Floats, y: Any, ids: Positions) -> Folds:
    """The folds that `cv` makes of the distinct rows, in their frame's order, with every copy."""
    from sklearn.model_selection import check_cv

    _, firsts, owners = np.unique(ids, return_index=True, return_inverse=True)
    splitter = check_cv(cv, y[firsts], classifier=y.dtype.kind == "i")
    return [
        (np.flatnonzero(np.isin(owners, inside)), np.flatnonzero(np.isin(owners, outside)))
        for inside, outside in splitter.split(x[firsts], y[firsts])
    ]


def _are_alike(x: Floats, y: Any, originals: Positions) -> bool:
    """A step may have changed some copies of a row and not others."""
    return np.array_equal(x, x[originals], equal_nan=True) and np.array_equal(y, y[originals])
