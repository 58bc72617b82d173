"""Giving our inner splits to a scikit-learn estimator that would split the rows itself."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from recipes_py.columns.batch import Batch
from recipes_py.errors import InputError, warn
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.resampling.inner import Folds, held_out, inner_folds


def distinct_rows(ids: Positions) -> tuple[Positions, Positions]:
    """Return the first copy of each row, and for every row the position of its own among those."""
    owners = pd.factorize(ids)[0]
    return np.unique(owners, return_index=True)[1], owners


def is_structured(rows: Batch) -> bool:
    """Say whether the rows have groups or an order in time, and not merely copies."""
    return bool(rows.relations.keys) or rows.relations.time is not None


def fit_related(estimator: Any, x: Floats, y: Any, rows: Batch, seed: int) -> None:
    """Fit an estimator to the numbers of some `rows`, which it may split for a `cv` or to stop."""
    weights, (firsts, owners) = rows.counts, distinct_rows(rows.units)
    related = is_structured(rows) or len(firsts) < len(rows)
    reached, beyond = own_splits(estimator, len(rows)) if related else ([], [])
    if is_structured(rows) and beyond == [estimator] and _takes_validation_rows(estimator):
        _fit_with_validation_rows(estimator, x, y, rows, seed)
        return
    if beyond and is_structured(rows):
        raise out_of_reach(beyond[0], rows)
    if beyond and weight_parameter(estimator) and _are_alike(x, y, firsts[owners]):
        # One row that weighs as much as all its copies cannot be on both sides.
        x, y, weights = x[firsts], y[firsts], np.bincount(owners, weights).astype(float)
    elif beyond:
        warn(
            f"{type(beyond[0]).__name__} splits the rows itself and cannot be told that some are "
            "copies, so it will judge itself too well. Turn that off, or tune it with tune_grid()."
        )
    with given_folds([] if beyond else reached, y, rows, seed):
        estimator.fit(x, y, **weight_arguments(estimator, weights))


def own_splits(estimator: Any, rows: int) -> tuple[list[Any], list[Any]]:
    """Return the parts of an estimator that split rows: those that take our folds, and the rest."""
    inner = estimator.get_params(deep=True).values()
    parts = [estimator, *(each for each in inner if hasattr(each, "get_params"))]
    splitters = [each for each in parts if _cross_validates(each) or _holds_rows_out(each, rows)]
    reached = [each for each in _given_all_rows(estimator) if _takes_folds(each)]
    return reached, [each for each in splitters if not any(each is other for other in reached)]


@contextmanager
def given_folds(parts: Sequence[Any], y: Any, rows: Batch, seed: int) -> Iterator[None]:
    """Set the `cv` of some estimators for a fit. Row numbers are not kept, or printed, with it."""
    given = [each.cv for each in parts]
    for each in parts:
        each.set_params(cv=_folds_for(each, y, rows, seed))
    yield
    for each, cv in zip(parts, given, strict=True):
        each.set_params(cv=cv)


def out_of_reach(part: Any, rows: Batch, hint: str = "") -> InputError:
    what = "the rows of a group together" if rows.relations.keys else "the rows in order of time"
    hint = (
        hint or "Turn off its early stopping, `cv` or `probability`, and tune it with tune_grid()."
    )
    return InputError(
        f"{type(part).__name__} splits the rows itself, and cannot be told to keep {what}, so it "
        f"would judge itself too well. {hint}"
    )


def weight_parameter(estimator: Any) -> str | None:
    """Return the name under which an estimator's `fit` takes weights, if it does."""
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return (inner := weight_parameter(last)) and f"{name}__{inner}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def weight_arguments(estimator: Any, weights: Floats | None) -> dict[str, Floats]:
    return {} if weights is None else {str(weight_parameter(estimator)): weights}


def _given_all_rows(estimator: Any) -> list[Any]:
    """Return the estimator, and those inside it that are fitted to the same rows."""
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.ensemble import VotingClassifier, VotingRegressor
    from sklearn.pipeline import Pipeline

    inner = []
    if isinstance(estimator, Pipeline):
        inner = [step for _, step in estimator.steps]
    elif isinstance(estimator, TransformedTargetRegressor):
        inner = [estimator.regressor]
    elif isinstance(estimator, VotingClassifier | VotingRegressor):
        inner = [each for _, each in estimator.estimators]
    return [estimator, *(part for each in inner for part in _given_all_rows(each))]


def _cross_validates(estimator: Any) -> bool:
    cv = getattr(estimator, "cv", "prefit")
    return cv is None or isinstance(cv, int | float) or hasattr(cv, "get_n_splits")


def _takes_folds(estimator: Any) -> bool:
    if not _cross_validates(estimator) or isinstance(estimator.cv, float):
        return False
    from sklearn.preprocessing import TargetEncoder

    # Its `cv` is a count of folds, where the others take the folds themselves too.
    return not isinstance(estimator, TargetEncoder)


def _holds_rows_out(estimator: Any, rows: int) -> bool:
    """Say whether it holds rows out, judging by scikit-learn's usual arguments."""
    if getattr(estimator, "probability", None) is True:
        return True
    if getattr(estimator, "validation_fraction", None) is None:
        return False
    if not hasattr(estimator, "early_stopping"):
        return getattr(estimator, "n_iter_no_change", None) is not None
    return rows > 10_000 if estimator.early_stopping == "auto" else bool(estimator.early_stopping)


def _takes_validation_rows(estimator: Any) -> bool:
    from sklearn.utils.validation import has_fit_parameter

    return bool(has_fit_parameter(estimator, "X_val"))


def _fit_with_validation_rows(estimator: Any, x: Floats, y: Any, rows: Batch, seed: int) -> None:
    share, w = estimator.validation_fraction, rows.counts
    held = held_out(rows, share / len(y) if share >= 1 else share, seed, _classes(y))
    estimator.set_params(early_stopping=True).fit(
        x[~held],
        y[~held],
        sample_weight=None if w is None else w[~held],
        X_val=x[held],
        y_val=y[held],
        sample_weight_val=None if w is None else w[held],
    )


def _folds_for(estimator: Any, y: Any, rows: Batch, seed: int) -> Folds:
    """Return as many folds as an estimator's `cv` would make."""
    from sklearn.model_selection import TimeSeriesSplit, check_cv

    classes = _classes(y)
    _, firsts, owners = np.unique(rows.units, return_index=True, return_inverse=True)
    splitter = check_cv(estimator.cv, y[firsts], classifier=classes is not None)
    if is_structured(rows) and (rows.relations.keys or not isinstance(splitter, TimeSeriesSplit)):
        count = max(splitter.get_n_splits(y[firsts], y[firsts], firsts), 2)
        return inner_folds(rows, count, seed, classes, every_row=_predicts_every_row(estimator))
    # The splitter suits these rows, if it gets one of each set that belongs together.
    return [
        (np.flatnonzero(np.isin(owners, inside)), np.flatnonzero(np.isin(owners, outside)))
        for inside, outside in splitter.split(y[firsts], y[firsts])
    ]


def _predicts_every_row(estimator: Any) -> bool:
    """Say whether it learns from a held-out prediction of each row, as a stack does."""
    from sklearn.preprocessing import TargetEncoder

    stacks = hasattr(estimator, "final_estimator") or getattr(estimator, "ensemble", True) is False
    return stacks or isinstance(estimator, TargetEncoder)


def _classes(y: Any) -> Positions | None:
    return None if y.dtype.kind == "f" or y.ndim > 1 else pd.factorize(y)[0]


def _are_alike(x: Any, y: Any, originals: Positions) -> bool:
    """Say whether all the copies of each row are still equal. A step may have changed some."""
    if isinstance(x, np.ndarray) and not np.array_equal(x, x[originals], equal_nan=True):
        return False
    return np.array_equal(y, y[originals]) and (
        isinstance(x, np.ndarray) or not (x != x[originals]).nnz
    )
