"""From a pipeline to its query: bake, predict, undo the outcome's steps and name the results."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from numbers import Integral, Real
from typing import Any, NoReturn

import numpy as np
from sqlglot import exp

from recipes_py.arguments import must_be, one_of, several, text
from recipes_py.columns.frames import Name
from recipes_py.errors import ArgumentError, listed
from recipes_py.fitting.pipeline import Pipeline

# Importing a family registers its translators.
from recipes_py.fitting.sql import affine, custom, dates, imputing, levels, spectra, trees  # noqa: F401
from recipes_py.fitting.sql.columns import Row, Value, baked, passes, undone
from recipes_py.fitting.sql.formulas import matrix_columns
from recipes_py.fitting.sql.inputs import Input
from recipes_py.fitting.sql.models import predicted
from recipes_py.fitting.sql.tailors import adjusted, first_of_two
from recipes_py.models.core.engine import engine_at_work
from recipes_py.recipes.fitted import FittedRecipe
from recipes_py.sql import nodes
from recipes_py.sql.functions import greatest
from recipes_py.sql.select import select
from recipes_py.sql.table import column
from recipes_py.sql.terms import Graph, NoSqlError, Part, Term, cases, every, switch, where
from recipes_py.steps.core.prepped import PreppedStep, sources

_DIALECTS = {"duckdb": "duckdb", "sqlite": "sqlite", "postgres": "postgres"}
_DIALECTS |= {"postgresql": "postgres"}


def to_sql(
    pipeline: Pipeline, table: Any, dialect: str, keep: Any, type: str | None, **options: Any
) -> str:
    graph = Graph(_DIALECTS[one_of(*_DIALECTS)("dialect", dialect)])
    path = several(text)("table", table)
    if not 1 <= len(path) <= 3 or not all(path):
        raise must_be("table", "a name, or a schema's and a table's in a tuple", table)
    kept = several(text, repeats="refuse")("keep", keep) if _any(keep) else ()
    types = pipeline.model.mode.prediction_types
    intervals = tuple([each for each in types if each.endswith("_int")])
    if isinstance(type, str) and type in intervals:
        raise NoSqlError(f"type={type!r} has no SQL form. Use predict() for intervals.")
    offered = [each for each in types if each not in intervals]
    type = offered[0] if type is None else str(one_of(*offered)("type", type))
    results = _named(pipeline, type, result_terms(pipeline, graph, **options))
    if taken := [name for name in kept if name in results]:
        raise ArgumentError(f"`keep` has the name of a prediction, {listed(taken)}. Leave it out.")
    return select(graph, path, {name: column(graph, name) for name in kept} | results)


def result_terms(pipeline: Pipeline, graph: Graph, **options: Any) -> list[Term]:
    """Return the SQL form of `Pipeline.predict`: a term for each outcome or each class.

    All are NULL for a row that gets no prediction.
    """
    model = pipeline.model
    row = _baked_row(pipeline.recipe, graph, scores_unseen=model.takes_missing)
    # As in `predict`, the model's own matrix makes an unseen level missing.
    row.scores_unseen = False
    with engine_at_work(model.model):
        fit = model.fit.at(**options)
    try:
        x = matrix_columns(model.matrix, row) if model.matrix else row.numbers(model.predictors)
        results = predicted(fit, x, row)
    except NoSqlError as error:
        others = "Linear and logistic models, trees, forests and boosting have."
        _refuse(model.model, error, "Use predict()." if error.args else others)
    if row.guards:
        usable = every(list(dict.fromkeys(row.guards)))
        results = [where(usable, each) for each in results]
    for at, scale in enumerate(() if model.classes else pipeline.outcomes.scales):
        for fitted, name in scale.undone:
            try:
                results[at] = undone(fitted, name, results[at])
            except NoSqlError as error:
                step = next(each for each in pipeline.recipe.steps if each.fitted is fitted)
                _refuse(f"undoing {step.step.name()}", error, "Fit without that step.")
    for adjustment in pipeline.adjustments:
        try:
            results = adjusted(adjustment, [each.clean for each in results], model.classes)
        except NoSqlError as error:
            _refuse(adjustment.name, error, "Fit without it, and adjust the query's columns.")
    return [each.clean for each in results]


def _baked_row(recipe: FittedRecipe, graph: Graph, *, scores_unseen: bool) -> Row:
    row, required = Row(graph, {}, scores_unseen), set(recipe.required)
    zero_one = set(recipe.zero_one or ())
    for name, each in recipe.inputs.columns.items():
        row.values[name] = given = Input(
            column(graph, str(name)),
            each.type,
            spellings=recipe.spellings.get(name),
            required=name in required,
            zero_one=each.type == "integer" if recipe.zero_one is None else name in zero_one,
        )
        if (readable := given.guard()) is not None:
            row.require(name, readable)
    for position, step in enumerate(recipe.active):
        if step.idle:
            continue
        if step.guards_rows:
            _guard(step, recipe, position, row)
            continue
        results = _results(step, row)
        for name in step.drops:
            row.values.pop(name, None)
        row.values.update(results)
    return row


def _results(step: PreppedStep, row: Row) -> Mapping[Name, Value]:
    try:
        if step.reach != "own":
            raise NoSqlError("it reads other rows")
        for method in ("bake", "bake_column"):
            own = getattr(step.fitted, method, baked)
            if not own.__module__.startswith("recipes_py."):
                raise NoSqlError(f"it has a {method}() of its own")
        return baked(step.fitted, row)
    except NoSqlError as error:
        made = step.writes + step.adds
        hint = f"Make {listed(made)} in a view and fit without the step, or use predict()."
        return dict.fromkeys(made, row.graph.refusal(_refusal(step.step.name(), error, hint)))


def _guard(step: PreppedStep, recipe: FittedRecipe, position: int, row: Row) -> None:
    """Add a step's conditions on a row.

    As in `predict`, columns made from the outcome are skipped.
    """
    try:
        if passes.dispatch(type(step.fitted)) is passes.dispatch(object):
            raise NoSqlError("it chooses rows")
        for name in step.reads:
            there = sources(recipe.active[:position], [name]).issubset(recipe.required)
            if there and (condition := passes(step.fitted, name, row.values[name])) is not None:
                row.guards.append(condition)
    except NoSqlError as error:
        _refuse(step.step.name(), error, "With skip=True it would leave new data alone.")


def _named(pipeline: Pipeline, type: str, results: list[Term]) -> dict[str, Term]:
    model = pipeline.model
    if type != "class":
        names = model.labelled(np.zeros((1, len(results)))).columns(type)
        return dict(zip(names, results, strict=True))
    labels = [_label(results[0].graph, each, model.classes) for each in model.classes]
    if len(results) == 2:
        conditions = first_of_two(pipeline.adjustments, results, model.classes)
        return {".pred_class": cases(list(zip(conditions, labels, strict=True)))}
    return {".pred_class": switch(greatest(results), list(zip(results, labels, strict=True)))}


def _label(graph: Graph, level: Any, classes: tuple[Hashable, ...]) -> Part:
    """Return a class in its own type, if all are booleans or numbers, and otherwise as text."""
    if all(isinstance(each, bool) for each in classes):
        return graph.term(("flag", level), lambda: exp.Boolean(this=level), [])
    if not all(isinstance(each, Real) for each in classes):
        return str(level)
    if all(isinstance(each, Integral) for each in classes):
        return graph.term(("whole", level), lambda: nodes.bare(int(level)), [])
    return float(level)


def _any(keep: Any) -> bool:
    return keep is not None and not (isinstance(keep, list | tuple) and not keep)


def _refusal(what: str, error: NoSqlError, hint: str) -> str:
    return f"{what} has no SQL form{f': {error}' if str(error) else ''}. {hint}"


def _refuse(what: str, error: NoSqlError, hint: str) -> NoReturn:
    raise NoSqlError(_refusal(what, error, hint)) from None
