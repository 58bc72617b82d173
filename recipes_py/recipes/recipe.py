"""`recipe()` and the `Recipe` that it starts."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, cast

import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import flag, instance, optional, text
from recipes_py.columns.blanks import filled_names
from recipes_py.columns.frames import (
    Frame,
    Name,
    Names,
    names_of,
    only,
    unnamed_among,
    warn_if_shifted,
)
from recipes_py.columns.schema import Schema
from recipes_py.columns.selectors import Term, as_terms
from recipes_py.columns.weights import CaseWeights, check_case_weights, unclear_kind
from recipes_py.errors import ArgumentError, listed, located, warn
from recipes_py.formula.recipe_formula import parse_formula
from recipes_py.params.parameter import Parameter, ParameterSet
from recipes_py.params.tunable import as_candidate, require_filled
from recipes_py.plots.sections import html
from recipes_py.recipes import describe
from recipes_py.recipes.fitted import FittedRecipe
from recipes_py.recipes.prepped_recipe import PreppedRecipe
from recipes_py.recipes.spec import RecipeSpec
from recipes_py.recipes.step_methods import StepMethods, show_steps_on
from recipes_py.sources.memory import as_source
from recipes_py.steps.core.step import Step
from recipes_py.verbs import Public

if TYPE_CHECKING:
    from recipes_py.recipes.transformer import RecipeTransformer


def recipe(
    formula: str | pd.DataFrame | None = None,
    data: Frame | None = None,
    *,
    case_weights: CaseWeights | None = None,
    strings_as_factors: bool = True,
) -> Recipe:
    """Start a recipe: the columns of `data` that a formula names, each with its role.

    The formula is `y ~ .`, `y ~ a + b`, `y ~ . - c` or `~ .`, with backticks round awkward names.
    Without one, every column is taken and none has a role. `case_weights` is `frequency_weights()`
    or `importance_weights()` of a column, which is then no predictor. `strings_as_factors` changes
    nothing: text and categories are both nominal.

    >>> rec = recipe("Salary ~ Hits + League", data=load_dataset("hitters"))
    >>> list(rec.step_dummy("League").prep().bake())
    ['Hits', 'Salary', 'League_N']
    """
    flag("strings_as_factors", strings_as_factors)
    if not isinstance(formula, str) and data is None:
        formula, data = None, formula
    case_weights = optional(check_case_weights)("case_weights", case_weights)
    source = as_source(data)
    frame = source.frame
    roles: dict[Name, tuple[str, ...]]
    unnamed: Names = ()
    takes_any = False
    if formula is None:
        roles = dict.fromkeys(filled_names(frame), ())
    else:
        parsed = parse_formula(text("formula", formula), filled_names(frame))
        warn_if_shifted(frame)
        roles = dict.fromkeys(parsed.predictors, ("predictor",))
        roles.update(dict.fromkeys(parsed.outcomes, ("outcome",)))
        unnamed = tuple(
            [name for name in unnamed_among(parsed.predictors) if name not in parsed.named]
        )
        takes_any = not parsed.named
    weighted = () if case_weights is None else (case_weights.read(frame).column.name,)
    source = source.selected(tuple(dict.fromkeys([*roles, *weighted])))
    schema = Schema.of(only(source.frame, tuple(roles)), roles)
    recipe_spec = RecipeSpec(source, schema, unnamed, (), takes_any, source.library)
    return Recipe(recipe_spec.with_weights(case_weights))


show_steps_on(recipe)


@frozen(eq=False, repr=False)
class Recipe(StepMethods, Public):
    """Columns with roles, and the steps to apply to them. Every method gives a new recipe."""

    _spec: RecipeSpec
    _done: tuple[FittedRecipe, Any] | None = None
    """What its first steps learned, if the others were added to a prepped recipe."""

    def add_step(self, step: Step) -> Recipe:
        """Add a step object, such as one of your own."""
        return Recipe(self._spec.with_step(instance(Step, "a Step")("step", step)), self._done)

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

    def prep(
        self,
        training: pd.DataFrame | None = None,
        fresh: bool = False,
        verbose: bool = False,
        retain: bool = True,
        log_changes: bool = False,
        strings_as_factors: bool = True,
    ) -> PreppedRecipe:
        """Learn every step, in order.

        Args:
            training: The rows to learn from; by default, the recipe's own.
            fresh: Learn again the steps that were prepped before others were added. With
                `training` they always are.
            verbose: Print what each step did.
            retain: Keep the baked training rows, for `bake()` without data.
            log_changes: The same as `verbose`.
            strings_as_factors: Changes nothing.
        """
        own, done = self._spec, None if flag("fresh", fresh) else self._done
        require_filled(own.parameters.ids, "prep the recipe")
        flag("strings_as_factors", strings_as_factors)
        if training is not None:
            source, done = as_source(training, "training"), None
            own = evolve(own, library=source.library)
            source = source.selected(names_of(source.frame))
        start = (own.source if training is None else source).training(own)
        if training is not None:
            own = evolve(own, source=source, schema=start.inputs.schema)
        done = own.prep(start, done)
        prepped = PreppedRecipe(done[0], Recipe(own, done))
        if not flag("retain", retain):
            prepped = PreppedRecipe(done[0].without_rows())
        if flag("verbose", verbose) | flag("log_changes", log_changes):
            print(prepped)
        return prepped

    def summary(self) -> pd.DataFrame:
        """Return a row for each column and role: `variable`, `type`, `role` and `source`."""
        return describe.summary(self._spec.schema, self._spec.case_weights)

    def tidy(
        self, number: int | None = None, id: str | None = None, **options: Any
    ) -> pd.DataFrame:
        """List the steps or, given its `number` (from 1) or `id`, return one step's own table."""
        if number is None and id is None and not options:
            return describe.tidy_steps(self._spec.steps, trained=False)
        step = self._spec.steps[describe.step_position(self._spec.steps, number, id)]
        return describe.tidy_step(step, None, options)

    def extract_parameter_dials(self, parameter: str) -> Parameter:
        """Return the range of the `tune()` with this id."""
        return self.extract_parameter_set_dials()[parameter]

    def extract_parameter_set_dials(self) -> ParameterSet:
        """Return the arguments left as `tune()`, with ranges that suit the recipe's data."""
        return self._spec.with_ranges(self._spec.parameters)[0]

    def finalize_recipe(self, parameters: Mapping[str, Any] | pd.DataFrame) -> Recipe:
        """Return the recipe with every `tune()` replaced by its value in a mapping or a one-row
        frame.
        """
        own = self._spec
        return Recipe(own.finalized(as_candidate(parameters, own.parameters.ids)))

    @property
    def steps(self) -> tuple[Step, ...]:
        """The step objects, as `add_step` and `assert_valid_step` take them."""
        return self._spec.steps

    @property
    def data(self) -> pd.DataFrame:
        """The columns that the recipe was made from."""
        return cast("pd.DataFrame", self._spec.source.data)

    def _with_roles(
        self,
        verb: str,
        terms: tuple[Term, ...],
        change: Callable[[Name, tuple[str, ...]], tuple[str, ...]],
    ) -> Recipe:
        own = self._spec
        columns = dict(own.schema.columns)
        with located(verb):
            names = as_terms(terms).resolve(own.schema, own.frame)
            if not names:
                warn("no column was selected.")
            for name in names:
                columns[name] = evolve(columns[name], roles=change(name, columns[name].roles))
                if "case_weights" in columns[name].roles:
                    raise unclear_kind(name)
        return Recipe(evolve(own, schema=Schema(columns), takes_any=False))

    def to_sklearn(self) -> RecipeTransformer:
        """Return the recipe as a scikit-learn transformer, with a parameter for each `tune()`.

        It gives the predictors alone: an array if all are numbers, and otherwise a frame. It leaves
        `y` as it is, and so refuses a step that changes the rows. Its input is read as by a
        workflow's `to_sklearn()`.
        """
        from recipes_py.recipes.transformer import RecipeTransformer

        return RecipeTransformer(self)

    def __repr__(self) -> str:
        return describe.recipe_text(self._spec.section())

    def _repr_html_(self) -> str:
        return html(self._spec.section())

    def __deepcopy__(self, memo: object) -> Recipe:
        # A recipe cannot change, and otherwise scikit-learn would copy its data for every fit.
        return self

    def _hint(self, name: str) -> str:
        return "Call .prep() first." if name in ("bake", "juice") else ""


def recipe_spec_of(recipe: Recipe) -> RecipeSpec:
    return recipe._spec


def _require_role(name: Name, roles: tuple[str, ...], role: str) -> None:
    if role not in roles:
        raise ArgumentError(f"{name!r} has no role {role!r}; it has {listed(roles) or 'none'}.")
