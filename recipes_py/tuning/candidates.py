"""The candidates of a run: a grid's rows, checked, and each as its steps and its engine."""

from __future__ import annotations

import hashlib
import io
import itertools
import math
import operator
import pickle
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from attrs import evolve, frozen

from recipes_py.arguments import instance, must_be, whole
from recipes_py.columns.frames import as_frame, is_frame
from recipes_py.columns.schema import NUMERIC
from recipes_py.errors import ArgumentError, FitError, collecting, listed, located
from recipes_py.models.core.engine import Engine
from recipes_py.models.core.inputs import require_model_types
from recipes_py.models.core.model import ResolvedModel
from recipes_py.numerics.arrays import Positions
from recipes_py.params.grids import require_grid_size, spread_grid
from recipes_py.params.parameter import ParameterSet, column_of_values
from recipes_py.params.tunable import argument_values, as_choices, filled, open_arguments
from recipes_py.recipes.spec import RecipeSpec
from recipes_py.resampling.splits import Resamples, fold_of, source_of
from recipes_py.rng import seeded
from recipes_py.steps.core.step import Step
from recipes_py.tailors.adjustments import Adjustment
from recipes_py.tuning.penalties import with_penalty_range

T = TypeVar("T")

RESULT_COLUMNS = frozenset({"id", "id2", "mean", "n", "std_err"})


@frozen(eq=False)
class Candidates:
    recipe_spec: RecipeSpec
    model: ResolvedModel
    parameters: ParameterSet
    values: tuple[dict[str, Any], ...]
    configs: tuple[str, ...]
    steps: tuple[tuple[Step, ...], ...]
    """For each step of the recipe, its setting in each candidate. Equal ones are one object."""
    engines: tuple[Engine, ...]
    adjustments: tuple[tuple[Adjustment, ...], ...]
    """For each adjustment of the tailor, its setting in each candidate."""
    iterations: tuple[int, ...] = ()
    """In a sequential search, the round in which each was tried."""

    @classmethod
    def of(
        cls,
        recipe_spec: RecipeSpec,
        model: ResolvedModel,
        parameters: ParameterSet,
        rows: Sequence[Mapping[str, Any]],
    ) -> Candidates:
        """Make the candidates from a grid's distinct rows, sorted and named as in R.

        A bad value raises its error here.
        """
        values: list[dict[str, Any]] = [{} for _ in rows]
        labels = [*(step.name() for step in recipe_spec.steps), model.name]
        labels += [each.name for each in model.adjustments]
        holders, settings = (*recipe_spec.steps, model.engine, *model.adjustments), []
        for holder, label in zip(holders, labels, strict=True):
            with located(label):
                settings.append(_settings(holder, rows))
            if ids := open_arguments(holder):
                for value, setting in zip(values, settings[-1], strict=True):
                    checked = argument_values(setting)
                    value.update({id: checked[name] for name, id in ids.items()})
        parts = {"pre": "recipe", "mod": "model_spec", "post": "tailor"}
        ranks = [
            _ranks(values, [s.id for s in parameters.slots if s.source == p])
            for p in parts.values()
        ]
        distinct = dict(
            sorted({own: at for at, own in enumerate(zip(*ranks, strict=True))}.items())
        )
        form = "_".join(
            f"{part}{{:0{len(str(max(r)))}}}" for part, r in zip(parts, ranks, strict=True)
        )
        ordered: list[Any] = [tuple([each[at] for at in distinct.values()]) for each in settings]
        count = len(recipe_spec.steps)
        return cls(
            recipe_spec,
            model,
            parameters,
            tuple({id: values[at][id] for id in parameters.ids} for at in distinct.values()),
            tuple([form.format(*own) for own in distinct]),
            tuple(ordered[:count]),
            ordered[count],
            tuple(ordered[count + 1 :]),
        )

    def followed_by(self, other: Candidates, iteration: int) -> Candidates:
        """These candidates and then one more, from a later round of a search."""
        return evolve(
            self,
            values=self.values + other.values,
            configs=(*self.configs, f"iter{iteration}"),
            steps=tuple(map(operator.add, self.steps, other.steps)),
            engines=self.engines + other.engines,
            adjustments=tuple(map(operator.add, self.adjustments, other.adjustments)),
            iterations=(*(self.iterations or [0] * len(self)), iteration),
        )

    def only(self, members: Sequence[int]) -> Candidates:
        def chosen(each: Any) -> Any:
            return each and tuple([each[member] for member in members])

        plain = ("values", "configs", "engines", "iterations")
        return evolve(
            self,
            **{name: chosen(getattr(self, name)) for name in plain},
            steps=tuple(map(chosen, self.steps)),
            adjustments=tuple(map(chosen, self.adjustments)),
        )

    @cached_property
    def without_data(self) -> Candidates:
        """The candidates without the recipe's own data, which are cheap to send to a worker."""
        return evolve(self, recipe_spec=self.recipe_spec.without_rows())

    def __len__(self) -> int:
        return len(self.values)

    def columns(self, members: Positions) -> dict[str, Any]:
        """Return each parameter's values for some of the candidates."""
        return {
            id: column_of_values([each[id] for each in self.values])[members]
            for id in self.parameters
        }

    def varies(self, id: str) -> bool:
        """Say whether the candidates differ in a parameter."""
        return len({value_key(each[id]) for each in self.values}) > 1

    def tailors_of(self, members: Sequence[int]) -> list[tuple[Adjustment, ...]]:
        """Return each given candidate's adjustments, or an empty list if there is no tailor."""
        own = self.adjustments
        return [tuple([each[member] for each in own]) for member in members] if own else []

    def finalized(self, values: Mapping[str, Any]) -> tuple[RecipeSpec, ResolvedModel]:
        return self.recipe_spec.finalized(values), self.model.finalized(values)


def open_parameters(recipe_spec: RecipeSpec, model: ResolvedModel) -> ParameterSet:
    """Return every `tune()` of a workflow, the model's first, with the ranges that need no data."""
    return ParameterSet(model.parameters.slots + recipe_spec.parameters.slots)


def with_ranges(
    recipe_spec: RecipeSpec, parameters: ParameterSet, resamples: Resamples | None = None
) -> ParameterSet:
    """Fill in the ranges that depend on the smallest analysis set, or on the recipe's data."""
    if all(parameters[id].known for id in parameters):
        return parameters
    start = rows = None
    if resamples is not None:
        start = recipe_spec.start_sample(source_of(resamples).in_memory)
        sizes = [fold_of(split).sizes[0] for split in resamples]
        rows = min(sizes)
        if len(start.batch) == len(source_of(resamples)):
            rows = start.batch.take(fold_of(resamples[sizes.index(rows)]).in_id).observations
    parameters, training = recipe_spec.with_ranges(parameters, start, rows)
    size = rows or training.batch.observations, len(training.schema.predictors)
    return parameters.sized(parameters.ids, *size)


def tuning_parameters(
    recipe_spec: RecipeSpec,
    model: ResolvedModel,
    resamples: Resamples,
    param_info: object,
    *,
    ranged: bool,
) -> ParameterSet:
    """Return a search's parameters with the user's ranges. If `ranged`, every end is known."""
    parameters = open_parameters(recipe_spec, model)
    if not len(parameters):
        raise ArgumentError(
            "Nothing is marked with tune(). To score one model, use fit_resamples()."
        )
    if taken := [id for id in parameters if id in RESULT_COLUMNS or id.startswith(".")]:
        raise ArgumentError(f"{listed(taken)} names a column of the results; choose another id.")
    if param_info is not None:
        given = instance(ParameterSet, "a parameter set")("param_info", param_info)
        parameters = parameters.update(**{id: given[id] for id in given})
    if not ranged:
        return parameters
    parameters = with_ranges(recipe_spec, parameters, resamples)
    return with_penalty_range(recipe_spec, model, parameters, resamples)


def require_usable_columns(
    recipe_spec: RecipeSpec, model: ResolvedModel, resamples: Resamples
) -> None:
    """Refuse columns that the model could not take, by prepping the recipe once if need be."""
    training = recipe_spec.start_sample(source_of(resamples).in_memory)
    sampled = len(training.batch) != len(source_of(resamples))
    if sampled or not training.schema.not_of_type(training.schema.names, NUMERIC):
        return
    # A setting that has no range, or cannot be fitted, says nothing about the columns.
    with collecting(), suppress(ArgumentError, FitError), seeded(0):
        parameters = with_ranges(recipe_spec, recipe_spec.parameters, resamples)
        values = {id: parameters[id].regular(1)[0] for id in parameters}
        rows = np.unique(fold_of(resamples[0]).in_id)
        training = evolve(training, batch=training.batch.take(rows))
        training = recipe_spec.finalized(values).prep(training)[1]
        with located(model.name):
            levels_for = training.context.levels_for
            require_model_types(training.schema, model.mode, model.engine, levels_for)


def grid_candidates(
    recipe_spec: RecipeSpec,
    model: ResolvedModel,
    resamples: Resamples,
    grid: object,
    param_info: object,
) -> Candidates:
    """Make the candidates of a grid, which is a frame, a dict of values or a count."""
    count, crossed = isinstance(grid, Integral), isinstance(grid, Mapping)
    if not (count or crossed or is_frame(grid)):
        raise must_be("grid", "a frame, a dict of lists or a count", grid, wrong_type=True)
    parameters = tuning_parameters(recipe_spec, model, resamples, param_info, ranged=count)
    if isinstance(grid, Mapping):
        columns = {id: as_choices(f"grid[{id!r}]", values) for id, values in grid.items()}
    else:
        frame = spread_grid(parameters, whole(1)("grid", grid)) if count else as_frame(grid, "grid")
        columns = {id: tuple(column.tolist()) for id, column in frame.items()}
    if set(columns) != set(parameters):
        raise ArgumentError(
            f"`grid` must have a column for each tune(), {listed(parameters)}, and no other; "
            f"it has {listed(columns) or 'none'}."
        )
    own = [columns[id] for id in parameters]
    if not (size := math.prod(map(len, own)) if crossed else len(own[0])):
        raise ArgumentError("`grid` has no rows.")
    require_grid_size(size)
    values = itertools.product(*own) if crossed else zip(*own, strict=True)
    rows = [dict(zip(parameters.ids, row, strict=True)) for row in values]
    return Candidates.of(recipe_spec, model, parameters, rows)


def _settings(holder: T, rows: Sequence[Mapping[str, Any]]) -> list[T]:
    ids = list(open_arguments(holder).values())
    if not ids:
        return [holder] * len(rows)
    made: dict[Hashable, T] = {}
    keys = [tuple([value_key(row[id]) for id in ids]) for row in rows]
    for key, row in zip(keys, rows, strict=True):
        if key not in made:
            made[key] = filled(holder, row)
    return [made[key] for key in keys]


def _ranks(values: list[dict[str, Any]], ids: list[str]) -> list[int]:
    """Return each row's place, from 1, among some parameters' distinct settings, or 0."""
    keys = [tuple(_sortable(row[id]) for id in ids) for row in values]
    places = {key: place for place, key in enumerate(sorted(set(keys)), start=1 if ids else 0)}
    return [places[key] for key in keys]


def _sortable(value: object) -> tuple[float, str, Hashable]:
    if isinstance(value, int | float):
        # To scikit-learn, 1 and 1.0 can be a count and a share.
        return value, "", type(value).__name__
    return float("inf"), repr(value), value_key(value)


def value_key(value: object) -> Hashable:
    """Return a key that tells a parameter's values apart, even objects that print alike."""
    if isinstance(value, str | int | float | None):
        return repr(value)
    if isinstance(value, Mapping | list | tuple):
        return repr(
            [value_key(each) for each in (value.items() if isinstance(value, Mapping) else value)]
        )
    buffer = io.BytesIO()
    pickler = pickle.Pickler(buffer)
    pickler.fast = True  # Or equal values would differ by which of their parts are one object.
    try:
        pickler.dump(value)
    except (pickle.PicklingError, AttributeError, TypeError, ValueError):
        return str(id(value))
    return hashlib.sha256(buffer.getvalue()).hexdigest()
