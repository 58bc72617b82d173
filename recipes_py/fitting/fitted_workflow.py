"""A fitted workflow, which predicts from raw data."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import whole
from recipes_py.columns.frames import Names, as_frame, names_of, numbers, pick, require_columns
from recipes_py.columns.levels import KnownLevels
from recipes_py.columns.libraries import as_given
from recipes_py.errors import ArgumentError, InputError, NoImportanceError, listed, located
from recipes_py.fitting.coefficients import original_coefficients
from recipes_py.fitting.importance import permutation_importance
from recipes_py.fitting.outcome import OutcomeScale
from recipes_py.metrics.base import Metric
from recipes_py.models.design import (
    Design,
    classes_of,
    make_design,
    outcome_of,
    require_model_types,
)
from recipes_py.models.model_fit import ModelFit, importance_table, scattered
from recipes_py.models.spec import ModelSpec
from recipes_py.numerics.arrays import Floats, Positions, missing_rows
from recipes_py.plots.cards import Card, html
from recipes_py.plots.coefficients import importance_plot
from recipes_py.recipes.lineage import require_sound_predictors
from recipes_py.recipes.prepped_recipe import PreppedRecipe, bake_table
from recipes_py.recipes.recipe import Recipe
from recipes_py.steps.prepped import Table, Training
from recipes_py.storage.archive import FilePath
from recipes_py.storage.objects import save_object

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@frozen(eq=False, repr=False)
class FittedWorkflow:
    """What `Workflow.fit()` returns."""

    recipe: PreppedRecipe
    model: ModelFit

    def predict(
        self, new_data: pd.DataFrame, type: str | None = None, **options: Any
    ) -> pd.DataFrame:
        """One row of predictions for each row of new data, on its index.

        New data needs only the columns that the predictors are made from. `type` is "numeric",
        "conf_int" or "pred_int" (with `level=`) for regression, and "class" or "prob" for classes.
        """
        frame, type = as_frame(new_data, "new_data"), self.model.prediction_type(type)
        values = self.predict_values(frame, type, **options)
        return as_given(self.model.prediction_frame(values, type, frame.index), new_data, ())

    def augment(self, new_data: pd.DataFrame, **options: Any) -> pd.DataFrame:
        """New data with its predictions in front, and `.resid` if it has a numeric outcome."""
        frame, type = as_frame(new_data, "new_data"), self.model.prediction_type(None)
        values = self.predict_values(frame, type, **options)
        return as_given(self.model.augmented(frame, values, self.truth(frame)), new_data)

    def save(self, path: FilePath) -> None:
        """Write the fit to a file that `load()` opens, with no rows that predicting can spare."""
        save_object(self, path)

    def tidy(self, **options: Any) -> pd.DataFrame:
        """The model's terms and their estimates, on the scale that the recipe left them."""
        return self.model.tidy(**options)

    def glance(self) -> pd.DataFrame:
        """One row of figures about the model's fit."""
        return self.model.glance()

    def summary(self) -> str:
        """The engine's report, laid out as R's."""
        return self.model.summary()

    def original_coefficients(self, **options: Any) -> pd.DataFrame:
        """`term` and `estimate` on the columns as they entered the affine steps.

        Centring, scaling, PCA and PLS are multiplied out, so the intercept plus the estimates times
        those columns gives `predict` (for a logistic model, the log odds). If a step makes that
        impossible, the error names it.
        """
        return original_coefficients(self.recipe, self.tidy(**options), self._scale)

    def autoplot(self, top: int = 8) -> Figure:
        """A penalised model's coefficients along its path, with the `top` largest named."""
        return self.model.autoplot(top)

    def vi(
        self,
        data: pd.DataFrame | None = None,
        *,
        metric: Metric | None = None,
        nsim: int = 5,
        seed: int | None = None,
    ) -> pd.DataFrame:
        """`Variable` and `Importance`, the most important first.

        Without `data` it is the engine's own measure of the baked predictors, such as the size of
        a t statistic or the impurity that splits remove.

        With `data`, best rows that were not fitted on, it is how much worse `metric` (`rmse` or
        `brier_class`) gets when one of its columns is shuffled, averaged over `nsim` shuffles. An
        engine without a measure of its own gets that on the baked training rows.
        """
        model, how = self.model, (metric, nsim, seed)
        if data is None and metric is None:
            with suppress(NoImportanceError):
                return model.vi()
        if model.outcome is None:
            raise ArgumentError(f"{model.model} has no outcome, so no column is more important.")
        if data is None:
            frame, columns = self.recipe.training_rows, model.predictors
            truth = frame[model.outcome]
        else:
            frame, columns = as_frame(data), self.recipe.required
            require_columns(frame, (*columns, *self.recipe.inputs.outcomes), "`data`")
            frame = self.recipe.known_columns(frame, self.recipe.inputs.names)
            truth = cast("pd.Series[Any]", self.truth(frame))

        def predict(rows: pd.DataFrame) -> Floats:
            if data is not None:
                return self.assess(rows)
            return model.predict_values(numbers(pick(rows, columns)), model.prediction_type(None))

        with located("vi"):
            scores = permutation_importance(model, predict, frame, truth, columns, *how)
        return importance_table(columns, scores)

    def vip(
        self, data: pd.DataFrame | None = None, num_features: int = 10, **options: Any
    ) -> Figure:
        """A bar chart of the first rows of `vi(data, **options)`."""
        count = whole(1)("num_features", num_features)
        return importance_plot(self.vi(data, **options).head(count))

    def extract_recipe(self) -> PreppedRecipe:
        """The prepped recipe."""
        return self.recipe

    def extract_fit_parsnip(self) -> ModelFit:
        """The fitted model, which takes baked data."""
        return self.model

    def extract_fit_engine(self) -> Any:
        """The engine's own fit: for an engine built on scikit-learn, the fitted estimator."""
        return self.model.extract_fit_engine()

    def predict_values(self, frame: pd.DataFrame, type: str, **options: Any) -> Floats:
        """Predictions as an array with a row for each input row."""

        def finish(table: Table) -> tuple[Floats, Positions]:
            values = self._from_baked(table, len(frame), type, options)
            return values, missing_rows(values)

        return self.recipe.process(frame, self.recipe.required, finish)

    def assess(self, frame: pd.DataFrame) -> Floats:
        """What metrics take, for rows like the training rows. The caller reports any gaps."""
        table = bake_table(self.recipe.steps, Table(frame))
        return self._from_baked(table, len(frame), self.model.prediction_type(None), {})

    def _from_baked(self, table: Table, rows: int, type: str, options: dict[str, Any]) -> Floats:
        x = predictor_matrix(table, self.model.predictors)
        values = self.model.predict_values(x, type, **options)
        if table.origins is not None:
            values = scattered(values, table.origins, rows)
        if self._scale is None or not self._scale.undone:
            return values
        values = self._scale.undo(values)
        # Undoing a decreasing step swaps the limits of an interval.
        return np.sort(values, axis=1) if type.endswith("_int") else values

    def truth(self, frame: pd.DataFrame) -> pd.Series[Any] | None:
        """The outcome of some input rows, on the scale of the predictions; None if it is absent."""
        if self._scale is None:
            return None
        return self._scale.truth(self.recipe.known_columns(frame, self.recipe.inputs.names))

    @cached_property
    def _scale(self) -> OutcomeScale | None:
        outcome = self.model.outcome
        return None if outcome is None else OutcomeScale.of(outcome, self.recipe.steps)

    def __repr__(self) -> str:
        return f"Fitted workflow\n\n{self.recipe!r}\n\n{self.model!r}"

    def _repr_html_(self) -> str:
        return html(Card("Fitted workflow"), self.recipe.card(), self.model.card())


def fit_workflow(
    recipe: Recipe, spec: ModelSpec, frame: pd.DataFrame, known_levels: KnownLevels | None = None
) -> FittedWorkflow:
    """Prep a recipe and fit a model, neither of which has a `tune()` left."""
    prepped, training = recipe.finish(recipe.start(frame, known_levels))
    return FittedWorkflow(prepped, spec.fit_design(design_for(recipe, spec, training)))


def design_for(recipe: Recipe, spec: ModelSpec, training: Training) -> Design:
    """The design that a model gets from rows that have been through the whole recipe."""
    schema, mode = training.schema, spec.known_mode
    require_sound_predictors(training.steps, recipe.schema, schema, recipe.unnamed)
    with located(spec.model):
        require_model_types(schema, mode, training.whole_column)
        outcome = outcome_of(schema, mode)
        if outcome is None or mode == "regression":
            return make_design(training.table.frame, schema.predictors, outcome)
        classes = classes_of(outcome, training.context.levels_for(outcome))
        return make_design(training.table.frame, schema.predictors, outcome, classes)


def predictor_matrix(table: Table, predictors: Names) -> Floats:
    """The predictors of baked new rows."""
    if lost := set(predictors).difference(names_of(table.frame)):
        raise InputError(
            f"The model needs {listed(name for name in predictors if name in lost)}, which new "
            "data does not get because the step that makes them has skip=True."
        )
    return numbers(pick(table.frame, predictors))
