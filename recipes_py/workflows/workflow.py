"""`workflow()` and the `Workflow` that it starts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import instance, text
from recipes_py.columns.frames import as_frame, snapshot
from recipes_py.errors import ArgumentError
from recipes_py.fitting.fitted_workflow import FittedWorkflow, fit_workflow
from recipes_py.metrics.base import Metric, MetricSet
from recipes_py.models.spec import ModelSpec
from recipes_py.params.parameter import ParameterSet
from recipes_py.params.tunable import as_candidate, require_filled
from recipes_py.recipes.from_formula import formula_recipe
from recipes_py.recipes.recipe import Recipe
from recipes_py.resampling.splits import Resamples, Split
from recipes_py.tuning.candidates import Candidates, grid_candidates, open_parameters, with_ranges
from recipes_py.tuning.results import LastFit, TuneResults
from recipes_py.tuning.run import as_resamples, fit_last, resample


def workflow(preprocessor: Recipe | str | None = None, spec: ModelSpec | None = None) -> Workflow:
    """Start a workflow: a recipe (or a formula) and a model that are fitted, and tuned, as one.

    >>> cars = pd.DataFrame({"km": [1, 2, 3, 4], "price": [9, 7, 5, 3]})
    >>> fit = workflow(recipe("price ~ km", data=cars), linear_reg()).fit(cars)
    >>> fit.predict(pd.DataFrame({"km": [5]}))[".pred"].round(6).tolist()
    [1.0]
    """
    started = Workflow()
    if isinstance(preprocessor, str):
        started = started.add_formula(preprocessor)
    elif preprocessor is not None:
        started = started.add_recipe(preprocessor)
    return started if spec is None else started.add_model(spec)


@frozen(eq=False, repr=False)
class Workflow:
    """A recipe and a model. Every method gives a new workflow, a fit or results."""

    _preprocessor: Recipe | str | None = None
    _spec: ModelSpec | None = None

    def add_recipe(self, recipe: Recipe) -> Workflow:
        """Add the recipe, which must not be prepped: the workflow preps it on the right rows."""
        self._require_no_preprocessor()
        return self.update_recipe(recipe)

    def update_recipe(self, recipe: Recipe) -> Workflow:
        """Replace the recipe."""
        return evolve(
            self, preprocessor=instance(Recipe, "a recipe, not yet prepped")("recipe", recipe)
        )

    def remove_recipe(self) -> Workflow:
        """Take the recipe out."""
        return evolve(self, preprocessor=None)

    def add_formula(self, formula: str) -> Workflow:
        """Make the predictors by a formula, as `lm()` reads one, instead of a recipe."""
        self._require_no_preprocessor()
        return self.update_formula(formula)

    def update_formula(self, formula: str) -> Workflow:
        """Replace the formula."""
        return evolve(self, preprocessor=text("formula", formula))

    def remove_formula(self) -> Workflow:
        """Take the formula out."""
        return evolve(self, preprocessor=None)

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

    def extract_preprocessor(self) -> Recipe | str:
        """The recipe, not prepped, or the formula."""
        if self._preprocessor is None:
            raise ArgumentError("The workflow has no recipe; use add_recipe() or add_formula().")
        return self._preprocessor

    def extract_spec_parsnip(self) -> ModelSpec:
        """The model's specification."""
        if self._spec is None:
            raise ArgumentError("The workflow has no model; add one with add_model().")
        return self._spec

    def extract_parameter_set_dials(self) -> ParameterSet:
        """The arguments left as `tune()`, with ranges that suit the recipe's data."""
        recipe, parameters = self.extract_preprocessor(), self._open_parameters()
        return parameters if isinstance(recipe, str) else with_ranges(recipe, parameters)

    def finalize_workflow(self, parameters: Mapping[str, Any] | pd.DataFrame) -> Workflow:
        """The workflow with each `tune()` set to its value in a mapping or a one-row frame."""
        recipe, values = (
            self.extract_preprocessor(),
            as_candidate(parameters, self._open_parameters()),
        )
        final = recipe if isinstance(recipe, str) else recipe.finalize_recipe(values)
        return Workflow(final, self.extract_spec_parsnip().finalize_model(values))

    def fit(self, data: pd.DataFrame) -> FittedWorkflow:
        """Prep the recipe on `data`, and fit the model to the result."""
        require_filled(self._open_parameters(), "fit")
        frame = snapshot(as_frame(data))
        return fit_workflow(*self._parts(frame), frame)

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
        candidates = grid_candidates(*self._parts(folds.shared_frame), folds, grid, param_info)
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
        folds = as_resamples(resamples)
        only = self._only_candidate("resample", folds)
        return resample(only, folds, metrics, save_pred=save_pred, reuse=reuse)

    def last_fit(self, split: Split, *, metrics: MetricSet | Metric | None = None) -> LastFit:
        """Fit on a split's training rows and score, once, on its testing rows."""
        only: Split = instance(Split, "a split, as from initial_split()")("split", split)
        resamples = only.alone("train/test split")
        return fit_last(self._only_candidate("fit", resamples), resamples, metrics)

    def _parts(self, frame: pd.DataFrame) -> tuple[Recipe, ModelSpec]:
        recipe, spec = self.extract_preprocessor(), self.extract_spec_parsnip()
        return formula_recipe(recipe, frame) if isinstance(recipe, str) else recipe, spec

    def _open_parameters(self) -> ParameterSet:
        recipe, spec = self.extract_preprocessor(), self.extract_spec_parsnip()
        if isinstance(recipe, str):
            return spec.extract_parameter_set_dials()
        return open_parameters(recipe, spec)

    def _only_candidate(self, verb: str, resamples: Resamples) -> Candidates:
        require_filled(self._open_parameters(), verb)
        return Candidates.of(*self._parts(resamples.shared_frame), ParameterSet(()), [{}])

    def _require_no_preprocessor(self) -> None:
        if self._preprocessor is not None:
            kind = "formula" if isinstance(self._preprocessor, str) else "recipe"
            raise ArgumentError(
                f"The workflow already has a {kind}; use update_{kind}() or remove_{kind}()."
            )

    def __repr__(self) -> str:
        recipe = self._preprocessor or "No recipe"
        return f"Workflow\n\n{recipe}\n\nModel: {self._spec or 'none'}"

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            hint = ": use what .fit(data) returns" if hasattr(FittedWorkflow, name) else ""
            raise AttributeError(f"A Workflow has no {name!r}{hint}.", name=name, obj=self)
