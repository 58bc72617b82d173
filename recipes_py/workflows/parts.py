"""What a workflow is made of, and the verbs that change or show that."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import instance, optional, text
from recipes_py.columns.selectors import Term, as_terms
from recipes_py.columns.weights import CaseWeights, check_case_weights
from recipes_py.errors import ArgumentError
from recipes_py.models.core.model import ResolvedModel
from recipes_py.models.core.spec import ModelSpec, engine_of, resolved_model_of
from recipes_py.params.parameter import Parameter, ParameterSet
from recipes_py.params.tunable import as_candidate
from recipes_py.plots.sections import Section, html
from recipes_py.recipes.from_formula import Variables, formula_spec
from recipes_py.recipes.recipe import Recipe, recipe_spec_of
from recipes_py.recipes.spec import RecipeSpec
from recipes_py.steps.terms.formula_terms import ModelTerms
from recipes_py.tailors.tailor import Tailor, adjustments_of
from recipes_py.tuning.candidates import with_ranges
from recipes_py.verbs import Public


@frozen(eq=False, repr=False)
class WorkflowParts(Public):
    """The half of `Workflow` that fits nothing."""

    _preprocessor: Recipe | str | None = None
    _spec: ModelSpec | None = None
    _case_weights: CaseWeights | None = None
    _tailor: Tailor | None = None
    _model_formula: str | None = None

    def add_recipe(self, recipe: Recipe) -> Self:
        """Add the recipe, which must not be prepped: the workflow preps it on the right rows."""
        self._require_no_preprocessor()
        return self.update_recipe(recipe)

    def update_recipe(self, recipe: Recipe) -> Self:
        """Replace the recipe."""
        return evolve(
            self, preprocessor=instance(Recipe, "a recipe, not yet prepped")("recipe", recipe)
        )

    def remove_recipe(self) -> Self:
        """Take the recipe out."""
        return evolve(self, preprocessor=None)

    def add_formula(self, formula: str) -> Self:
        """Make the predictors by a formula, as `lm()` reads one, instead of a recipe."""
        self._require_no_preprocessor()
        return self.update_formula(formula)

    def update_formula(self, formula: str) -> Self:
        """Replace the formula."""
        return evolve(self, preprocessor=text("formula", formula))

    def remove_formula(self) -> Self:
        """Take the formula out."""
        return evolve(self, preprocessor=None)

    def add_variables(self, outcomes: Term, predictors: Term) -> Self:
        """Give the model some columns as they are, instead of through a recipe or a formula.

        Each argument is a name, a list of names or a selector. An outcome is never a predictor.

        >>> flow = workflow().add_variables("Species", everything()).add_model(discrim_linear())
        >>> flow.fit(load_dataset("iris")).extract_fit_engine().means.shape
        (3, 4)
        """
        self._require_no_preprocessor()
        return self.update_variables(outcomes, predictors)

    def update_variables(self, outcomes: Term, predictors: Term) -> Self:
        """Replace the variables."""
        return evolve(self, preprocessor=Variables.of(outcomes, predictors))

    def remove_variables(self) -> Self:
        """Take the variables out."""
        return evolve(self, preprocessor=None)

    def add_model(self, spec: ModelSpec, formula: str | None = None) -> Self:
        """Add the model. A `formula` chooses its terms among the columns that the recipe leaves.

        >>> iris = load_dataset("iris")
        >>> flow = workflow(recipe("Sepal.Length ~ .", iris).step_log("Petal.Width"))
        >>> flow = flow.add_model(linear_reg(), formula="Sepal.Length ~ Petal.Width * Sepal.Width")
        >>> flow.fit(iris).tidy()["term"].tolist()
        ['(Intercept)', 'Petal.Width', 'Sepal.Width', 'Petal.Width:Sepal.Width']
        """
        if self._spec is not None:
            raise ArgumentError("The workflow already has a model; replace it with update_model().")
        return self.update_model(spec, formula)

    def update_model(self, spec: ModelSpec, formula: str | None = None) -> Self:
        """Replace the model, and its formula."""
        instance(ModelSpec, "a model such as linear_reg()")("spec", spec)
        engine_of(spec)
        return evolve(self, spec=spec, model_formula=optional(text)("formula", formula))

    def remove_model(self) -> Self:
        """Take the model out."""
        return evolve(self, spec=None, model_formula=None)

    def add_tailor(self, tailor: Tailor) -> Self:
        """Add adjustments to the predictions."""
        if self._tailor is not None:
            raise ArgumentError("The workflow already has a tailor; use update_tailor().")
        return self.update_tailor(tailor)

    def update_tailor(self, tailor: Tailor) -> Self:
        """Replace the tailor."""
        return evolve(self, tailor=instance(Tailor, "a tailor()")("tailor", tailor))

    def remove_tailor(self) -> Self:
        """Take the tailor out."""
        return evolve(self, tailor=None)

    def extract_postprocessor(self) -> Tailor:
        """Return the tailor, not fitted."""
        if self._tailor is None:
            raise ArgumentError("The workflow has no tailor; add one with add_tailor().")
        return self._tailor

    def add_case_weights(self, col: CaseWeights) -> Self:
        """Weight the rows by a column: `frequency_weights("n")` or `importance_weights("w")`.

        The column is never a predictor, and `predict` does not need it.
        """
        if self._case_weights is not None:
            raise ArgumentError("The workflow already has case weights; use update_case_weights().")
        return self.update_case_weights(col)

    def update_case_weights(self, col: CaseWeights) -> Self:
        """Replace the case weights."""
        return evolve(self, case_weights=check_case_weights("col", col))

    def remove_case_weights(self) -> Self:
        """Take the case weights out."""
        return evolve(self, case_weights=None)

    def extract_preprocessor(self) -> Recipe | str:
        """Return the recipe, not prepped, or the formula."""
        if self._preprocessor is None:
            raise ArgumentError("The workflow has no recipe; use add_recipe() or add_formula().")
        return self._preprocessor

    def extract_spec_parsnip(self) -> ModelSpec:
        """Return the model's specification."""
        if self._spec is None:
            raise ArgumentError("The workflow has no model; add one with add_model().")
        return self._spec

    def extract_parameter_dials(self, parameter: str) -> Parameter:
        """Return the range of the `tune()` with this id."""
        return self.extract_parameter_set_dials()[parameter]

    def extract_parameter_set_dials(self) -> ParameterSet:
        """Return the arguments left as `tune()`, with ranges that suit the recipe's data."""
        recipe, parameters = self.extract_preprocessor(), self._open_parameters()
        return (
            parameters
            if isinstance(recipe, str)
            else with_ranges(recipe_spec_of(recipe).with_weights(self._case_weights), parameters)
        )

    def finalize_workflow(self, parameters: Mapping[str, Any] | pd.DataFrame) -> Self:
        """Set each `tune()` to its value in a mapping or a one-row frame."""
        recipe, values = (
            self.extract_preprocessor(),
            as_candidate(parameters, self._open_parameters()),
        )
        final = recipe if isinstance(recipe, str) else recipe.finalize_recipe(values)
        tailor = self._tailor and Tailor(self._resolved_model.finalized(values).adjustments)
        spec = self.extract_spec_parsnip().finalize_model(values)
        return evolve(self, preprocessor=final, spec=spec, tailor=tailor)

    @property
    def tune_ids(self) -> list[str]:
        """The ids of the arguments that are left as `tune()`."""
        return self._open_parameters().ids

    @property
    def _resolved_model(self) -> ResolvedModel:
        model = resolved_model_of(self.extract_spec_parsnip())
        adjustments = () if self._tailor is None else adjustments_of(self._tailor)
        for each in adjustments:
            if not model.mode.has_outcome or each.mode not in (None, model.mode.name):
                raise ArgumentError(f"{each.name} cannot adjust a {model.mode.label} model.")
        return evolve(model, adjustments=adjustments)

    def _parts(self, frame: pd.DataFrame) -> tuple[RecipeSpec, ResolvedModel]:
        recipe, model = self.extract_preprocessor(), self._resolved_model
        keep_levels = model.engine.nominal_coding == "codes"
        if isinstance(recipe, Recipe):
            steps = recipe_spec_of(recipe).with_weights(self._case_weights)
        else:
            steps = formula_spec(recipe, frame, self._case_weights, keep_levels=keep_levels)
        if self._model_formula is not None:
            last = ModelTerms(
                terms=as_terms(()), formula=self._model_formula, keep_levels=keep_levels
            )
            steps = steps.with_step(last)
        return steps, model

    def _open_parameters(self) -> ParameterSet:
        recipe, own = self.extract_preprocessor(), self._resolved_model.parameters
        return (
            own
            if isinstance(recipe, str)
            else ParameterSet(own.slots + recipe_spec_of(recipe).parameters.slots)
        )

    def _require_no_preprocessor(self) -> None:
        if self._preprocessor is not None:
            kind = "formula" if isinstance(self._preprocessor, str) else "recipe"
            kind = "variables" if isinstance(self._preprocessor, Variables) else kind
            raise ArgumentError(
                f"The workflow already has its {kind}; use update_{kind}() or remove_{kind}()."
            )

    def __repr__(self) -> str:
        recipe = self._preprocessor or "No recipe"
        return (
            f"Workflow\n\n{recipe}\n\nModel: {self._spec or 'none'}"
            + ("" if self._model_formula is None else f", with the formula {self._model_formula}")
            + ("" if self._case_weights is None else f"\nCase weights: {self._case_weights!r}")
            + ("" if self._tailor is None else f"\nTailor: {self._tailor!r}")
        )

    def _repr_html_(self) -> str:
        recipe = self._preprocessor
        steps = (
            recipe_spec_of(recipe).section()
            if isinstance(recipe, Recipe)
            else Section("Formula", [recipe or "none"])
        )
        return html(
            Section("Workflow"),
            steps,
            Section("Model", [str(each) for each in (self._spec or "none", self._tailor) if each]),
        )

    def __deepcopy__(self, memo: object) -> Self:
        return self
