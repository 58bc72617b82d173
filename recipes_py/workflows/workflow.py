"""`workflow()` and the `Workflow` that it starts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import instance
from recipes_py.columns.frames import as_frame, snapshot
from recipes_py.errors import ArgumentError
from recipes_py.fitting.fitted_workflow import FittedWorkflow, fit_workflow
from recipes_py.metrics.base import Metric, MetricSet
from recipes_py.models.spec import ModelSpec
from recipes_py.params.parameter import ParameterSet
from recipes_py.params.tunable import as_candidate, require_filled
from recipes_py.recipes.recipe import Recipe
from recipes_py.resampling.splits import Resamples, Split
from recipes_py.tuning.candidates import Candidates, grid_candidates, open_parameters, with_ranges
from recipes_py.tuning.results import LastFit, TuneResults
from recipes_py.tuning.run import as_resamples, fit_last, resample


def workflow(preprocessor: Recipe | None = None, spec: ModelSpec | None = None) -> Workflow:
    """Start a workflow: a recipe and a model that are fitted, and tuned, as one.

    >>> cars = pd.DataFrame({"km": [1, 2, 3, 4], "price": [9, 7, 5, 3]})
    >>> fit = workflow(recipe("price ~ km", data=cars), linear_reg()).fit(cars)
    >>> fit.predict(pd.DataFrame({"km": [5]}))[".pred"].round(6).tolist()
    [1.0]
    """
    started = Workflow() if preprocessor is None else Workflow().add_recipe(preprocessor)
    return started if spec is None else started.add_model(spec)


@frozen(eq=False, repr=False)
class Workflow:
    """A recipe and a model. Every method gives a new workflow, a fit or results."""

    _recipe: Recipe | None = None
    _spec: ModelSpec | None = None

    def add_recipe(self, recipe: Recipe) -> Workflow:
        """Add the recipe, which must not be prepped: the workflow preps it on the right rows."""
        if self._recipe is not None:
            raise ArgumentError(
                "The workflow already has a recipe; replace it with update_recipe()."
            )
        return self.update_recipe(recipe)

    def update_recipe(self, recipe: Recipe) -> Workflow:
        """Replace the recipe."""
        return evolve(self, recipe=instance(Recipe, "a recipe, not yet prepped")("recipe", recipe))

    def remove_recipe(self) -> Workflow:
        """Take the recipe out."""
        return evolve(self, recipe=None)

    def add_model(self, spec: ModelSpec) -> Workflow:
        """Add the model."""
        if self._spec is not None:
            raise ArgumentError("The workflow already has a model; replace it with update_model().")
        return self.update_model(spec)

    def update_model(self, spec: ModelSpec) -> Workflow:
        """Replace the model."""
        instance(ModelSpec, "a model such as linear_reg()")("spec", spec)
        spec.make_engine()
        return evolve(self, spec=spec)

    def remove_model(self) -> Workflow:
        """Take the model out."""
        return evolve(self, spec=None)

    def extract_preprocessor(self) -> Recipe:
        """The recipe, not prepped."""
        if self._recipe is None:
            raise ArgumentError("The workflow has no recipe; add one with add_recipe().")
        return self._recipe

    def extract_spec_parsnip(self) -> ModelSpec:
        """The model's specification."""
        if self._spec is None:
            raise ArgumentError("The workflow has no model; add one with add_model().")
        return self._spec

    def extract_parameter_set_dials(self) -> ParameterSet:
        """The arguments left as `tune()`, with ranges that suit the recipe's data."""
        recipe, spec = self._parts()
        return with_ranges(recipe, open_parameters(recipe, spec))

    def finalize_workflow(self, parameters: Mapping[str, Any] | pd.DataFrame) -> Workflow:
        """The workflow with each `tune()` set to its value in a mapping or a one-row frame."""
        recipe, spec = self._parts()
        values = as_candidate(parameters, open_parameters(recipe, spec))
        return Workflow(recipe.finalize_recipe(values), spec.finalize_model(values))

    def fit(self, data: pd.DataFrame) -> FittedWorkflow:
        """Prep the recipe on `data`, and fit the model to the result."""
        recipe, spec = self._final_parts("fit")
        return fit_workflow(recipe, spec, snapshot(as_frame(data)))

    def tune_grid(
        self,
        resamples: Resamples,
        *,
        grid: pd.DataFrame | int = 10,
        metrics: MetricSet | Metric | None = None,
        param_info: ParameterSet | None = None,
        save_pred: bool = False,
        reuse: bool = True,
    ) -> TuneResults:
        """Score every candidate of a grid on every resample.

        `grid` is a frame with a column for each `tune()`, or a count of candidates to spread over
        the ranges, which `param_info` can replace. `save_pred` keeps the predictions.

        The work is planned so that candidates and folds share all that they can; `explain()` on the
        results says what. `reuse=False` fits each on its own instead, with the same results.
        """
        folds = as_resamples(resamples)
        candidates = grid_candidates(*self._parts(), folds, grid, param_info)
        return resample(candidates, folds, metrics, save_pred=save_pred, reuse=reuse)

    def fit_resamples(
        self,
        resamples: Resamples,
        *,
        metrics: MetricSet | Metric | None = None,
        save_pred: bool = False,
        reuse: bool = True,
    ) -> TuneResults:
        """Score a workflow that has nothing to tune on every resample."""
        only = self._only_candidate("resample")
        return resample(only, as_resamples(resamples), metrics, save_pred=save_pred, reuse=reuse)

    def last_fit(self, split: Split, *, metrics: MetricSet | Metric | None = None) -> LastFit:
        """Fit on a split's training rows and score, once, on its testing rows."""
        return fit_last(self._only_candidate("fit"), split, metrics)

    def _parts(self) -> tuple[Recipe, ModelSpec]:
        return self.extract_preprocessor(), self.extract_spec_parsnip()

    def _final_parts(self, verb: str) -> tuple[Recipe, ModelSpec]:
        require_filled(open_parameters(*self._parts()), verb)
        return self._parts()

    def _only_candidate(self, verb: str) -> Candidates:
        return Candidates.of(*self._final_parts(verb), ParameterSet(()), [{}])

    def __repr__(self) -> str:
        recipe = "No recipe" if self._recipe is None else repr(self._recipe)
        return f"Workflow\n\n{recipe}\n\nModel: {self._spec or 'none'}"

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            hint = ": use what .fit(data) returns" if hasattr(FittedWorkflow, name) else ""
            raise AttributeError(f"A Workflow has no {name!r}{hint}.", name=name, obj=self)
