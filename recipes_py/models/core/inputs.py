"""From rows with roles, or from a formula, to the checked batch that an engine is given."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
from attrs import evolve

from recipes_py.arguments import FEWER_COLUMNS, require_room
from recipes_py.columns.batch import Batch
from recipes_py.columns.blanks import filled_rows
from recipes_py.columns.contrasts import Contrast
from recipes_py.columns.frames import Name, Names, names_of, pick, warn_if_shifted
from recipes_py.columns.levels import KnownLevels, Levels, require_distinct_columns
from recipes_py.columns.named_matrix import named
from recipes_py.columns.schema import DATED, NOMINAL, NUMERIC, Schema
from recipes_py.columns.value_checks import (
    checked_numbers,
    refuse_types,
    require_no_infinity,
    warn_of_dropped_rows,
)
from recipes_py.columns.weights import CaseWeights
from recipes_py.errors import InputError, listed
from recipes_py.formula.calls import Call
from recipes_py.formula.model_formula import columns_of, parse_model_formula
from recipes_py.formula.model_matrix import ModelMatrix, formula_columns, without_unused_levels
from recipes_py.models.core.engine import Engine
from recipes_py.modes.base import Mode
from recipes_py.numerics.arrays import Mask
from recipes_py.numerics.sparse.matrix import Matrix, beside, dense, flagged, not_finite

LevelsFor: TypeAlias = Callable[[Name], KnownLevels]


_TAKEN = {"refused": NUMERIC, "contrasts": NUMERIC | NOMINAL, "codes": NUMERIC | NOMINAL | DATED}
"""By an engine's coding, the types of its predictors. As in R, trees split a date as a number."""


def outcomes_of(schema: Schema, mode: Mode, engine: Engine) -> Names:
    """Return the outcomes that a model is fitted to."""
    if not mode.has_outcome:
        return ()
    if not schema.outcomes:
        raise InputError(
            "needs one outcome, and the recipe leaves none. Name it on the left of the formula, "
            "and check that no step removes it."
        )
    _require_few_outcomes(schema.outcomes, mode, engine)
    return schema.outcomes


def require_model_types(schema: Schema, mode: Mode, engine: Engine, levels_for: LevelsFor) -> None:
    """Refuse predictors that the engine cannot take, and outcomes that do not suit the mode."""
    outcomes_of(schema, mode, engine)
    mode.require_outcome_types(schema, levels_for)
    taken = _TAKEN[engine.nominal_coding]
    if wrong := schema.not_of_type(schema.predictors, taken):
        refuse_types([levels_for(name).column(name) for name in wrong], taken)


def model_batch(
    batch: Batch, schema: Schema, mode: Mode, engine: Engine, levels_for: LevelsFor
) -> tuple[Batch, ModelMatrix | None]:
    """Return what an engine gets from baked rows, and the coding of any nominal predictors."""
    require_model_types(schema, mode, engine, levels_for)
    outcomes, predictors, matrix = outcomes_of(schema, mode, engine), schema.predictors, None
    # A fold's model has a place for each class that its assessment rows could have.
    classes = {n: found for n in outcomes if (found := mode.classes(n, levels_for(n).outer))}
    batch = evolve(batch, history=None, predictors=predictors, outcomes=outcomes, levels=classes)
    if nominal := schema.not_of_type(predictors, NUMERIC):
        contrasts = {
            name: _contrast(levels_for(name).of(name), schema.columns[name].type, engine)
            for name in nominal
            if schema.columns[name].type in NOMINAL
        }
        names = outcomes if engine.takes_missing else predictors + outcomes
        batch = _usable(batch, *_missing(batch, names))
        dates = {name: schema.columns[name].type for name in nominal if name not in contrasts}
        matrix = ModelMatrix.of_columns(predictors, contrasts, dates)
        matrix = without_unused_levels(matrix, batch.plain)
        batch = _coded(batch, matrix)
    return _for_engine(batch, engine), matrix


def formula_batch(
    formula: str, frame: pd.DataFrame, case_weights: CaseWeights | None, mode: Mode, engine: Engine
) -> tuple[Batch, ModelMatrix]:
    """Return what an engine gets from a formula.

    As in R, incomplete rows are dropped, and then the levels that no remaining row has.
    """
    parsed = parse_model_formula(formula, formula_columns(frame, case_weights))
    if not len(frame):
        raise InputError("`data` has no rows.")
    warn_if_shifted(frame)
    batch = Batch.of(pick(frame, columns_of(*parsed.outcomes, *parsed.variables)))
    if (rows := filled_rows(frame)) is not None:
        batch, frame = batch.take(rows), frame.take(rows)
    weights = None if case_weights is None else case_weights.read(frame)
    batch = evolve(batch, weights=weights)
    learned_from = batch
    if weights and weights.frequency:
        batch = learned_from = batch.take(np.flatnonzero(weights.values))
        calls = [each for each in parsed.outcomes + parsed.variables if isinstance(each, Call)]
        if not all(call.row_wise for call in calls):
            learned_from = batch.repeated()
    used, counts = learned_from.frame, learned_from.w if weights and weights.frequency else None
    matrix = ModelMatrix.learn(parsed, used, KnownLevels(used, counts).of)
    if engine.nominal_coding == "codes":
        matrix = matrix.with_codes()
    if not mode.has_outcome:
        matrix = evolve(matrix, responses=())
    elif not matrix.responses:
        raise InputError(f"the formula {formula!r} has no outcome.")
    batch = _usable(batch, *matrix.missing_cells(batch.frame, predictors=not engine.takes_missing))
    matrix = without_unused_levels(matrix, batch.frame)
    truth = matrix.outcomes_in(batch.frame)
    batch = _coded(evolve(batch, intercept=matrix.intercept), matrix, truth, mode)
    _require_few_outcomes(batch.outcomes, mode, engine)
    if not engine.can_omit_intercept:
        batch = evolve(batch, intercept=True)
    return _for_engine(batch, engine), matrix


def _require_few_outcomes(outcomes: Names, mode: Mode, engine: Engine) -> None:
    require_distinct_columns((), outcomes)
    if len(outcomes) > 1 and not (mode.takes_several_outcomes and engine.takes_several_outcomes):
        raise InputError(
            f"needs one outcome on this engine, and has {listed(outcomes)}. Fit a "
            "model for each, or use linear_reg() for several numeric outcomes."
        )


def _contrast(levels: Levels, type: str, engine: Engine) -> Contrast:
    if engine.nominal_coding == "codes":
        return Contrast(levels, "codes")
    return Contrast.of(levels, ordered=type == "ordered")


def _coded(
    batch: Batch, matrix: ModelMatrix, truth: pd.DataFrame | None = None, mode: Mode | None = None
) -> Batch:
    """Return the batch with a matrix as its predictors, and perhaps with other outcomes."""
    if len(set(matrix.names)) < len(matrix.names):
        repeats = pd.Index(matrix.names)[pd.Index(matrix.names).duplicated()]
        raise InputError(f"the names of two terms clash: {listed(repeats)}. Rename a column.")
    if truth is not None:
        names = names_of(truth)
        if mode and mode.has_classes:
            classes = {name: mode.classes(name, KnownLevels(truth)) for name in names}
            y = evolve(Batch.of(truth), outcomes=names, levels=classes).y
        else:
            classes, y = {}, checked_numbers(truth)
        y = y.ravel() if len(names) == 1 else y
        batch = evolve(batch, outcomes=names, levels=classes, y=y)
    x = matrix.numbers(batch)
    coded = batch.replacing(set(batch.names), named(x, matrix.names, batch.plain))
    return evolve(
        batch,
        source=coded.plain,
        sparse=coded.sparse,
        taken=None,
        predictors=matrix.names,
        levels={**batch.levels, **matrix.levels},
        ordered=matrix.ordered_in(batch.plain),
        x=x,
        y=batch.y,
    )


def _for_engine(batch: Batch, engine: Engine) -> Batch:
    """Return the rows that an engine can use, with weights of a kind that it takes."""
    x, y, shape = batch.matrix, batch.y, (len(batch), len(batch.predictors))
    if not (isinstance(x, Matrix) and engine.takes_sparse):
        require_room(*shape, "the predictors", FEWER_COLUMNS, copies=engine.copies)
        x = dense(x)
    batch = evolve(batch, x=x, y=y)
    if isinstance(x, Matrix) or not (np.isfinite(x).all() and np.isfinite(y).all()):
        batch = _without_missing(batch, engine)
    if (weights := batch.weights) is None:
        return batch
    if not weights.values.all():
        batch = _usable(batch, np.zeros((len(batch), 0), dtype=bool), ())
    if batch.weights and (taken := batch.weights.taken_as(engine.takes_weights, "importance")):
        return evolve(batch, weights=taken)
    if not weights.frequency:
        raise InputError(
            f"this engine cannot use {weights.column!r}. Leave the weights out, or "
            "choose another model."
        )
    return batch.repeated()


def _missing(batch: Batch, names: Names) -> tuple[Mask, Names]:
    """Mark the missing values. One name stands for all the dummies that lack the same rows."""
    mask, sets = batch.missing(names)
    return mask, tuple([each[0] for each in sets])


def _without_missing(batch: Batch, engine: Engine) -> Batch:
    """Drop the rows whose missing values the engine cannot take, and refuse infinite values."""
    both, every = beside(batch.matrix, batch.y), batch.predictors + batch.outcomes
    at = np.array([each[0] for each in flagged(both, not_finite)[1]], dtype=np.intp)
    if not len(at):
        return batch
    values, names = dense(both[:, at]), tuple([every[each] for each in at.tolist()])
    missing = np.isnan(values) & ((at >= len(batch.predictors)) | (not engine.takes_missing))
    require_no_infinity(np.isinf(values[~missing.any(axis=1)]), names)
    return _usable(batch, missing, names)


def _usable(batch: Batch, missing: Mask, names: Sequence[Name]) -> Batch:
    """Return the rows that have no missing cell, and a weight above zero."""
    complete = ~missing.any(axis=1)
    if not complete.any():
        worst = names[int(missing.sum(axis=0).argmax())]
        raise InputError(
            f"no rows are left: every row has a missing value, most of them in {worst!r}. "
            "Remove it with step_rm(), or impute it with a step_impute_*() step."
        )
    warn_of_dropped_rows(missing, names)
    kept = complete if batch.w is None else complete & (batch.w > 0)
    if not kept.any():
        raise InputError("no rows are left: every complete row has a weight of zero.")
    if kept.all():
        return batch
    dropped = batch.dropped + batch.take(np.flatnonzero(~complete)).observations
    return evolve(batch.take(np.flatnonzero(kept)), dropped=dropped)
