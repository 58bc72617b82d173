"""The assessment rows that resampling scores, though `predict` may leave them missing.

Such a row has a level that the analysis rows lack, or it breaks a linear relation that held among
them. It is scored so that every candidate is judged on the same rows, and a note counts it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence, Sized
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names, names_of
from recipes_py.columns.levels import scoring_unseen_levels
from recipes_py.columns.schema import NOMINAL, NUMERIC, types_by_name
from recipes_py.errors import (
    ALIASED_PREDICTORS,
    UNKNOWN_LEVELS,
    RecipesWarning,
    collecting,
    counted,
    issue,
    listed,
)
from recipes_py.fitting.pipeline import Pipeline
from recipes_py.formula.model_matrix import ModelMatrix
from recipes_py.models.core.engine import batch_summary
from recipes_py.models.core.model import on_usable_rows, predictor_matrix
from recipes_py.numerics.arrays import Floats, Mask
from recipes_py.numerics.regression.aliasing import Aliasing
from recipes_py.numerics.regression.least_squares import least_squares
from recipes_py.numerics.sparse.matrix import Numbers, dense, flagged
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.steps.core.prepped import PreppedStep

T = TypeVar("T")

UNSEEN = "rows unlike the analysis rows"
"""The kind of the note."""


@frozen(eq=False)
class Unseen:
    """Some assessment rows by their ids, and the columns in which they have a new level."""

    ids: frozenset[int] = frozenset()
    columns: Names = ()

    @classmethod
    def among(cls, rows: Batch, found: Mask, columns: Names = ()) -> Unseen:
        return cls(frozenset(rows.ids[found].tolist()), columns) if found.any() else NONE

    def note(self, rows: Batch, scored: Mask) -> None:
        """Note how many of them are among the `rows` that were `scored`."""
        if self.ids:
            note_unseen(int(np.isin(rows.ids[scored], list(self.ids)).sum()), self.columns)

    def __or__(self, other: Unseen) -> Unseen:
        if not other.ids:
            return self
        return Unseen(self.ids | other.ids, tuple(dict.fromkeys(self.columns + other.columns)))


NONE = Unseen()


def note_unseen(count: int, columns: Names) -> None:
    """Note how many such rows a fold scored, if it scored any."""
    if not count:
        return
    cause = "a level or a combination of predictors that the analysis rows lack"
    if columns:
        cause = f"a level of {listed(columns)} that the analysis rows lack"
    text = (
        f"{counted(count, 'assessment row')} had {cause}. Resampling scores such a row without "
        "the terms that could not be learned, but predict() may leave it missing. step_other() "
        "pools rare levels."
    )
    issue(RecipesWarning(text, UNSEEN, "assessment"))


def baked_to_score(step: PreppedStep, rows: Batch) -> tuple[Batch, Unseen]:
    """Bake assessment rows through a step, and find those with a level that is new to it."""
    if step.step.skip:
        return rows, NONE
    made = step.writes + step.adds

    def missing(baked: Batch) -> Floats:
        there = set(baked.names)
        return _counted(*baked.missing(tuple([name for name in made if name in there])))

    reads = step.reads if _takes_levels(step) else ()
    baked, found, columns = _leniently(lambda: step.apply(rows), missing, rows.plain, reads)
    return baked, NONE if found is None else Unseen.among(baked, found, columns)


def matrix_to_score(
    rows: Batch, predictors: Names, matrix: ModelMatrix | None
) -> tuple[Numbers, Unseen]:
    """Code baked rows for an engine, and find those with a level that is new to the model."""
    x, found, columns = _leniently(
        lambda: predictor_matrix(rows, predictors, matrix),
        lambda x: _counted(*flagged(x, np.isnan)),
        rows.plain,
        () if matrix is None else names_of(rows.plain),
    )
    return x, NONE if found is None else Unseen.among(rows, found, columns)


def unseen_by(fit: Pipeline, rows: Batch, *, aliased: bool) -> Unseen:
    """Find such rows for a whole fit, which may have warned of `aliased` predictors."""
    model, steps, unseen = fit.model, list(fit.recipe.steps), NONE
    to_model = aliased or model.matrix is not None
    while steps and not to_model and not _takes_levels(steps[-1]):
        steps.pop()
    with collecting():
        for step in steps:
            rows, found = baked_to_score(step, rows)
            unseen |= found
        if to_model:
            x, found = matrix_to_score(rows, model.predictors, model.matrix)
            unseen |= found
        if aliased:
            predict = model.predictor(model.prediction_type())
            unseen |= Unseen.among(rows, missing_rows_of(predict, x))
    return unseen


def missing_rows_of(predict: Callable[[Any], Floats], x: Numbers) -> Mask:
    """Find the rows for which some candidate has no prediction outside resampling."""
    with collecting():
        values = on_usable_rows(x, predict, False)
    return np.asarray(np.isnan(values).any(axis=(0, *range(2, values.ndim))))


def warned_of_aliasing(warnings: Iterable[RecipesWarning]) -> bool:
    """Say whether an engine has left out predictors that others explain."""
    return any(each.kind == ALIASED_PREDICTORS for each in warnings)


def unestimable(training: Batch, x: Numbers) -> Mask:
    """Find the rows of `x` that break a linear relation among the training rows' predictors."""
    kept = least_squares(batch_summary(training.for_outcome(0))).kept
    if (aliasing := Aliasing.of(training.x, kept, training.intercept)) is None:
        return np.zeros(len(x), dtype=bool)
    with np.errstate(invalid="ignore"):
        return np.asarray(aliasing.broken(dense(x)).any(axis=1))


def aliasing_in(summary: Summary, points: int) -> Aliasing | None:
    """Find the linear relations among the predictors of so many distinct `points`."""
    kept = least_squares(summary).kept
    if len(kept) == np.count_nonzero(~summary.constant[:-1]) or points <= len(kept) + 1:
        return None
    return Aliasing.of(summary.synthetic_rows()[0][:, :-1], kept, True)


def _counted(missing: Mask, sets: Sequence[Sized]) -> Floats:
    """Count each row's missing cells, from a mask whose columns each stand for a set of columns."""
    return np.asarray(missing @ np.array([len(each) for each in sets], dtype=float))


def _takes_levels(step: PreppedStep) -> bool:
    return bool(step.step.accepts & (NOMINAL - NUMERIC))


def _leniently(
    work: Callable[[], T], missing: Callable[[T], Floats], frame: pd.DataFrame, reads: Names
) -> tuple[T, Mask | None, Names]:
    """Do some work as resampling does, and find the rows that `predict` would leave missing."""
    types = types_by_name(frame) if reads else {}
    if not (nominal := [name for name in reads if types.get(name) in NOMINAL]):
        with scoring_unseen_levels():
            return work(), None, ()
    with collecting() as warnings:
        strict = work()
    if not (lost := missing(strict)).any():
        for warning in warnings:
            issue(warning)
        return strict, None, ()
    with scoring_unseen_levels():
        lenient = work()
    named = {name for each in warnings if each.kind == UNKNOWN_LEVELS for name in each.columns}
    columns = [name for name in nominal if name in named]
    return lenient, lost > missing(lenient), tuple(columns)
