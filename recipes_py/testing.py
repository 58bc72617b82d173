"""The conformance check that every step passes, for use on your own steps too."""

from __future__ import annotations

import pickle
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np
import pandas as pd
from attrs import evolve

from recipes_py.columns.frames import Name, names_of, pick
from recipes_py.errors import ColumnError, InputError, collecting
from recipes_py.params.tunable import with_seed
from recipes_py.recipes.prepped_recipe import PreppedRecipe, fitted_recipe_of
from recipes_py.recipes.recipe import Recipe, recipe, recipe_spec_of
from recipes_py.steps.core.step import Step


def assert_valid_step(
    step: Step, data: pd.DataFrame, *, outcome: Name | None = None, independent_rows: bool = True
) -> None:
    """Raise an AssertionError that names the first rule which a step breaks.

    `data` is a frame of ten or more rows that the step can be prepped on; every column but
    `outcome` is a predictor. The step must leave its input alone, keep the index, cope with no
    columns, no rows, one row and missing values, name a missing column, tidy before and after
    `prep`, have a `repr`, pickle, and do what it declares to the planner. It must also give a row
    the same result whatever rows are baked with it, unless its `reach` says otherwise or
    `independent_rows` is False.

    >>> from recipes_py.steps.scaling import StepCenter
    >>> assert_valid_step(StepCenter(terms=all_numeric()), load_dataset("iris"))
    """
    # Repeated, unsorted labels catch a step that pairs rows by label.
    data = data.set_axis([f"row {position % 7}" for position in range(len(data), 0, -1)])
    original = data.copy(deep=True)
    start = recipe(data=data).update_role(names_of(data))
    if outcome is not None:
        start = start.update_role(outcome, new_role="outcome")
    step = evolve(step, skip=False)
    step = with_seed(step)
    unprepped = start.add_step(step)

    with _rule("prep and bake"):
        prepped = unprepped.prep()
        baked = prepped.bake(data)
    with _rule("give new data the columns that the training rows have"):
        assert list(baked) == list(prepped.bake()) == list(fitted_recipe_of(prepped).schema.names)
    with _rule("keep the index"):
        assert fitted_recipe_of(prepped).steps[0].changes_rows or baked.index.equals(data.index)
    with _rule("give the same result again"):
        _assert_same(unprepped.prep().bake(data), baked)
    with _rule("tidy before and after prep"):
        tables = unprepped.tidy(1), prepped.tidy(1)
        # Columns that are named after the data, such as its classes, can come only after prep.
        before, after = list(tables[0]), list(tables[1])
        own = [name for name in after if name in before or not step.tidy_names_vary]
        assert before == own, f"{before} became {after}"
    with _rule("have a repr"):
        assert step.name() in repr(unprepped)
        assert step.name() in repr(prepped)
    with _rule("pickle"):
        _assert_same(pickle.loads(pickle.dumps(prepped)).bake(data), baked)
    with _rule("do nothing when it selects nothing"):
        if step.positional == "terms":
            idle = start.add_step(evolve(step, terms=())).prep()
            _assert_same(idle.bake(data), data)
            assert idle.tidy(1).empty
    _check_awkward_data(unprepped, prepped, data)
    if independent_rows and fitted_recipe_of(prepped).steps[0].reach == "own":
        _check_rows_are_independent(prepped, data, baked)
    _check_declarations(start, step, data, baked)
    with _rule("leave its input as it was"):
        pd.testing.assert_frame_equal(data, original, check_exact=True)
        pd.testing.assert_frame_equal(start.prep().bake(), original, check_exact=True)


def _check_awkward_data(unprepped: Recipe, prepped: PreppedRecipe, data: pd.DataFrame) -> None:
    columns, reads = (
        list(fitted_recipe_of(prepped).schema.names),
        fitted_recipe_of(prepped).steps[0].reads,
    )
    for rows in (0, 1):
        with _rule(f"bake {rows} row(s)"):
            assert list(prepped.bake(data.head(rows))) == columns
        with _rule(f"prep on {rows} row(s), or raise an InputError"), suppress(InputError):
            unprepped.prep(data.head(rows))
    for name in [name for name in reads if name in fitted_recipe_of(prepped).required][:1]:
        with _rule("name a missing column"):
            try:
                prepped.bake(data.drop(columns=[name]))
                message = ""
            except ColumnError as error:
                message = str(error)
            assert str(name) in message, f"no error named {name!r}"
    incomplete = data.copy()
    for name in reads:
        incomplete[name] = incomplete[name].where(np.arange(len(data)) != 3)
    with _rule("bake missing values"):
        try:
            assert list(prepped.bake(incomplete)) == columns
        except InputError:
            if not fitted_recipe_of(prepped).steps[0].guards_rows:
                raise
    with _rule("prep on missing values, or raise an InputError"), suppress(InputError):
        unprepped.prep(incomplete)


def _check_rows_are_independent(
    prepped: PreppedRecipe, data: pd.DataFrame, baked: pd.DataFrame
) -> None:
    with _rule("give a row the same result whatever rows are baked with it"):
        pieces = [prepped.bake(data.iloc[rows]) for rows in np.split(np.arange(len(data)), [1, 4])]
        _assert_same(pd.concat(pieces), baked)


def _check_declarations(start: Recipe, step: Step, data: pd.DataFrame, baked: pd.DataFrame) -> None:
    unprepped = start.add_step(step)
    with _rule("prep"):
        prepped = unprepped.prep()
    done = fitted_recipe_of(prepped).steps[0]
    if step.row_wise:
        with _rule("learn nothing from the rows, being row_wise"):
            recipe_spec = recipe_spec_of(unprepped)
            whole = recipe_spec.start(data)
            few = recipe_spec.prep(evolve(whole, batch=whole.batch.take(np.arange(2))))[0]
            _assert_same(PreppedRecipe(few).bake(data), baked)
    if step.columnwise:
        with _rule("work on each column alone, being columnwise"):
            assert not done.adds
            for name in done.writes[:3]:
                alone = start.add_step(evolve(step, terms=name)).prep().bake(data)
                _assert_same(pick(alone, [name]), pick(baked, [name]))
                assert done.fitted is not None
                _assert_same(done.fitted.bake(pick(data, [name])), pick(baked, [name]))
    if done.fitted is not None and done.fitted.undoable:
        with _rule("undo what it does, being undoable"):
            for name in done.writes:
                restored = done.fitted.undo(name, baked[name].to_numpy(dtype=float)[None])
                known = data[name].notna().to_numpy()
                given = data[name][known].astype(float)
                np.testing.assert_allclose(restored[0, known], given, 1e-7, 1e-9)


def _assert_same(actual: pd.DataFrame, expected: pd.DataFrame) -> None:
    pd.testing.assert_frame_equal(
        _with_nan(actual),
        _with_nan(expected),
        rtol=1e-9,
        atol=1e-11,
        check_dtype=False,
        check_index_type=False,
        check_column_type=False,
    )


def _with_nan(frame: pd.DataFrame) -> pd.DataFrame:
    """None as NaN: they mean the same, and `pd.concat` may turn one into the other."""
    frame = frame.copy()
    for at in np.flatnonzero(frame.dtypes == np.dtype(object)).tolist():
        values = frame.iloc[:, at].to_numpy(copy=True, na_value=np.nan)
        frame.isetitem(at, values)
    return frame


@contextmanager
def _rule(rule: str) -> Iterator[None]:
    try:
        with collecting():
            yield
    except Exception as error:
        raise AssertionError(f"A step must {rule}: {type(error).__name__}: {error}") from error
