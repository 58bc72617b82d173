"""`recipe()` and the `Recipe` that it starts."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import instance, optional, text
from recipes_py.columns.formula import parse_formula
from recipes_py.columns.frames import (
    Name,
    Names,
    alike,
    as_frame,
    blank_columns,
    names_of,
    only,
    pick,
    require_columns,
    snapshot,
    unnamed_among,
    warn_if_shifted,
)
from recipes_py.columns.levels import KnownLevels
from recipes_py.columns.libraries import library_of
from recipes_py.columns.schema import Schema
from recipes_py.columns.selectors import Term, as_terms
from recipes_py.errors import ArgumentError, InputError, collecting, listed, located, warn
from recipes_py.params.parameter import ParameterSet, Slot
from recipes_py.params.tunable import (
    as_candidate,
    declared_parameter,
    filled,
    open_arguments,
    require_filled,
)
from recipes_py.plots.cards import Card, html
from recipes_py.recipes import describe
from recipes_py.recipes.lineage import require_named_predictors
from recipes_py.recipes.prepped_recipe import PreppedRecipe
from recipes_py.recipes.step_methods import StepMethods
from recipes_py.steps.base import Step
from recipes_py.steps.prepped import Table, Training
from recipes_py.stream import Stream, stream_for

if TYPE_CHECKING:
    from recipes_py.recipes.transformer import RecipeTransformer


def recipe(formula: str | pd.DataFrame | None = None, data: pd.DataFrame | None = None) -> Recipe:
    """Start a recipe: the columns of `data` that a formula names, each with its role.

    The formula is `y ~ .`, `y ~ a + b`, `y ~ . - c` or `~ .`, with backticks round awkward names.
    Without one, every column is taken and none has a role.

    >>> rec = recipe("Salary ~ Hits + League", data=load_dataset("hitters"))
    >>> list(rec.step_dummy("League").prep().bake())
    ['Hits', 'Salary', 'League_N']
    """
    if not isinstance(formula, str) and data is None:
        formula, data = None, formula
    frame = as_frame(data)
    roles: dict[Name, tuple[str, ...]]
    unnamed: Names = ()
    takes_any = False
    if formula is None:
        roles = dict.fromkeys(names_of(frame), ())
    else:
        parsed = parse_formula(text("formula", formula), names_of(frame))
        warn_if_shifted(frame)
        roles = dict.fromkeys(parsed.predictors, ("predictor",))
        roles.update(dict.fromkeys(parsed.outcomes, ("outcome",)))
        unnamed = tuple(
            [name for name in unnamed_among(parsed.predictors) if name not in parsed.named]
        )
        takes_any = not parsed.named
    frame = snapshot(only(frame, tuple(roles)))
    return Recipe(frame, Schema.of(frame, roles), unnamed, (), takes_any, library_of(data))


@frozen(eq=False, repr=False)
class Recipe(StepMethods):
    """Columns with roles, and the steps to apply to them. Every method gives a new recipe."""

    _frame: pd.DataFrame
    schema: Schema
    unnamed: Names
    """Predictors by way of the dot whose names pandas made up."""
    steps: tuple[Step, ...] = ()
    takes_any: bool = False
    """Whether its predictors are just the dot, so that it suits data with other columns too."""
    _library: str | None = None

    def add_step(self, step: Step) -> Recipe:
        """Add a step object, such as one of your own."""
        instance(Step, "a Step")("step", step)
        ids = [each.id for each in self.steps]
        if step.id in ids:
            raise ArgumentError(f"The recipe already has a step with the id {step.id!r}.")
        number = len(ids)
        while step.id is None or step.id in ids:
            number += 1
            step = evolve(step, id=f"{describe.operation_and_type(step)[1]}_{number}")
        return evolve(self, steps=(*self.steps, step))

    def update_role(
        self, *terms: Term, new_role: str = "predictor", old_role: str | None = None
    ) -> Recipe:
        """Change the role of some columns. One that has several roles needs `old_role`."""
        text("new_role", new_role)
        optional(text)("old_role", old_role)

        def updated(name: Name, roles: tuple[str, ...]) -> tuple[str, ...]:
            if old_role is not None:
                _require_role(name, roles, old_role)
                return tuple(dict.fromkeys(new_role if r == old_role else r for r in roles))
            if len(roles) > 1:
                raise ArgumentError(f"{name!r} has the roles {listed(roles)}; give `old_role`.")
            return (new_role,)

        return self._with_roles("update_role", terms, updated)

    def add_role(self, *terms: Term, new_role: str = "predictor") -> Recipe:
        """Give some columns one more role."""
        text("new_role", new_role)
        return self._with_roles(
            "add_role", terms, lambda _, roles: tuple(dict.fromkeys((*roles, new_role)))
        )

    def remove_role(self, *terms: Term, old_role: str) -> Recipe:
        """Take a role from some columns."""
        text("old_role", old_role)

        def removed(name: Name, roles: tuple[str, ...]) -> tuple[str, ...]:
            _require_role(name, roles, old_role)
            return tuple(role for role in roles if role != old_role)

        return self._with_roles("remove_role", terms, removed)

    def prep(self, training: pd.DataFrame | None = None) -> PreppedRecipe:
        """Learn every step, in order, from `training` or else from the recipe's own data."""
        require_filled(self.tune_slots().ids, "prep the recipe")
        frame = self._frame if training is None else as_frame(training, "training")
        prepped = self.finish(self.start(frame, copy=training is not None))[0]
        return evolve(prepped, library=self._library if training is None else library_of(training))

    def summary(self) -> pd.DataFrame:
        """A row for each column and role: `variable`, `type`, `role` and `source`."""
        return self.schema.table()

    def tidy(
        self, number: int | None = None, id: str | None = None, **options: Any
    ) -> pd.DataFrame:
        """A row for each step or, given its `number` (from 1) or `id`, one step's own table."""
        if number is None and id is None and not options:
            return describe.tidy_steps(self.steps, trained=False)
        step = self.steps[describe.step_position(self.steps, number, id)]
        return describe.tidy_step(step, None, options)

    def extract_parameter_set_dials(self) -> ParameterSet:
        """The arguments left as `tune()`, with ranges that suit the recipe's data."""
        return self.with_ranges(self.tune_slots())[0]

    def tune_slots(self) -> ParameterSet:
        """The arguments left as `tune()`, with the ranges that need no data."""
        return ParameterSet(
            tuple(
                Slot(id, name, declared_parameter(step, name), "recipe", step.name(), str(step.id))
                for step in self.steps
                for name, id in open_arguments(step).items()
            )
        )

    def with_ranges(
        self, parameters: ParameterSet, frame: pd.DataFrame | None = None, rows: int | None = None
    ) -> tuple[ParameterSet, Training]:
        """Fill in the steps' ranges that depend on the data, for at most `rows` of a frame.

        Steps are prepped, at the top of their ranges, only while some range is still unknown.
        """
        training = self.start(self._frame if frame is None else frame)
        with collecting():
            for step in self.steps:
                ids, table = open_arguments(step).values(), training.table.frame
                if not all(parameters[id].known for id in ids):
                    with located(step.name()):
                        width = len(step.terms.resolve(training.schema, table))
                    size = min(len(table), rows or len(table)), width
                    parameters = parameters.sized(ids, *size)
                if all(parameters[id].known for id in parameters):
                    break
                top = {id: parameters[id].regular(2)[-1] for id in ids}
                training = training.advance(filled(step, top))
        return parameters, training

    def finalize_recipe(self, parameters: Mapping[str, Any] | pd.DataFrame) -> Recipe:
        """The recipe with every `tune()` replaced by its value in a mapping or a one-row frame."""
        values = as_candidate(parameters, self.tune_slots().ids)
        return evolve(self, steps=tuple(filled(step, values) for step in self.steps))

    def without_rows(self) -> Recipe:
        """The recipe with only the columns of the data that it was made from."""
        return evolve(self, frame=self._frame.iloc[:0].copy())

    @property
    def data(self) -> pd.DataFrame:
        """The columns that the recipe was made from."""
        return snapshot(self._frame)

    def seeded(self, stream: Stream | None = None) -> Recipe:
        """The recipe with a seed for each random step, so that every worker draws alike."""
        steps = [
            evolve(step, seed=(stream or stream_for(None)).new_seed())  # type: ignore[call-arg]
            if getattr(step, "seed", 0) is None
            else step
            for step in self.steps
        ]
        return evolve(self, steps=tuple(steps))

    def start(
        self, frame: pd.DataFrame, known_levels: KnownLevels | None = None, *, copy: bool = False
    ) -> Training:
        """The rows before any step. Resampling passes the levels that the whole frame has."""
        if not len(frame):
            raise InputError("The training data has no rows.")
        schema = self.schema
        if not alike(frame, self._frame):
            require_columns(frame, schema.names, "The training data")
            frame = only(frame, schema.names)
            schema = schema.retyped(frame)
        frame = snapshot(frame) if copy else frame
        return Training(Table(frame), schema, known_levels or KnownLevels(frame))

    def finish(self, training: Training) -> tuple[PreppedRecipe, Training]:
        """Prep every step, from where `start` left the rows."""
        inputs, blank = training.schema, blank_columns(training.table.frame)
        for step in self.steps:
            training = training.advance(step)
        require_named_predictors(training.steps, training.schema, self.unnamed)
        baked = pick(training.table.frame, training.schema.names)
        prepped = PreppedRecipe(
            inputs, training.schema, training.steps, len(baked), blank, baked, None
        )
        return prepped, training

    def _with_roles(
        self,
        verb: str,
        terms: tuple[Term, ...],
        change: Callable[[Name, tuple[str, ...]], tuple[str, ...]],
    ) -> Recipe:
        columns = dict(self.schema.columns)
        with located(verb):
            names = as_terms(terms).resolve(self.schema, self._frame)
            if not names:
                warn("no column was selected.")
            for name in names:
                columns[name] = evolve(columns[name], roles=change(name, columns[name].roles))
        return evolve(self, schema=Schema(columns), takes_any=False)

    def to_sklearn(self) -> RecipeTransformer:
        """The recipe as a scikit-learn transformer, with a parameter for each `tune()`."""
        from recipes_py.recipes.transformer import RecipeTransformer

        return RecipeTransformer(self)

    def card(self) -> Card:
        rows = [(step.code(),) for step in self.steps]
        return describe.recipe_card("Recipe", self.schema, ("Step",), rows)

    def __repr__(self) -> str:
        return describe.recipe_text(self.card())

    def _repr_html_(self) -> str:
        return html(self.card())

    def __deepcopy__(self, memo: object) -> Recipe:
        # It cannot change, and scikit-learn would copy its data for every fit.
        return self

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            hint = ": call .prep() first" if name == "bake" else ""
            raise AttributeError(f"A Recipe has no {name!r}{hint}.", name=name, obj=self)


def _require_role(name: Name, roles: tuple[str, ...], role: str) -> None:
    if role not in roles:
        raise ArgumentError(f"{name!r} has no role {role!r}; it has {listed(roles) or 'none'}.")
