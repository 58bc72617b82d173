"""A fitted workflow, which predicts from raw data."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import pandas as pd
from attrs import frozen

from recipes_py.arguments import whole
from recipes_py.columns.frames import as_frame
from recipes_py.columns.libraries import as_given
from recipes_py.errors import NoImportanceError, located
from recipes_py.extras import require_extra
from recipes_py.fitting.coefficients import original_coefficients
from recipes_py.fitting.importance import permutation_importance
from recipes_py.fitting.pipeline import Pipeline
from recipes_py.metrics.base import Metric
from recipes_py.models.core.model_fit import ModelFit, augmented_type, importance_table
from recipes_py.plots.cards import Card, html
from recipes_py.plots.coefficients import importance_plot
from recipes_py.recipes.prepped_recipe import PreppedRecipe
from recipes_py.storage.archive import FilePath
from recipes_py.storage.objects import save_object

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@frozen(eq=False, repr=False)
class FittedWorkflow:
    """What `Workflow.fit()` returns."""

    _pipeline: Pipeline

    def predict(
        self, new_data: pd.DataFrame, type: str | None = None, **options: Any
    ) -> pd.DataFrame:
        """One row of predictions for each row of new data, on its index.

        New data needs only the columns that the predictors are made from. `type` is "numeric",
        "conf_int" or "pred_int" (with `level=`) for regression, and "class" or "prob" for classes.
        Several outcomes are `.pred_<outcome>`.
        """
        frame, model = as_frame(new_data, "new_data"), self._pipeline.model
        type = model.prediction_type(type)
        values = self._pipeline.predict(frame, type, **options)
        return as_given(model.prediction_frame(values, type, frame.index), new_data, ())

    def augment(self, new_data: pd.DataFrame, **options: Any) -> pd.DataFrame:
        """New data with its predictions in front, and `.resid` if it has a numeric outcome."""
        frame, own = as_frame(new_data, "new_data"), self._pipeline
        values = own.predict(frame, augmented_type(own.model, options), **options)
        return as_given(own.model.augmented(frame, values, own.truth(frame)), new_data)

    def save(self, path: FilePath) -> None:
        """Write the fit to a file that `load()` opens, with no rows that predicting can spare."""
        save_object(self._pipeline, path)

    def to_sql(
        self,
        table: str | Sequence[str],
        dialect: str = "duckdb",
        keep: str | Sequence[str] = (),
        type: str | None = None,
        **options: Any,
    ) -> str:
        """One SELECT that gives `predict`'s columns for each row of a table.

        A step or model without a SQL form is refused by name. It needs the `sql` extra.

        Args:
            table: The name of a table or view, or a tuple such as `("sales", "loans")`.
            dialect: "duckdb", "sqlite" or "postgres".
            keep: Columns of the table to put in front, such as its key.
            type: "numeric", "class" or "prob", as for `predict`.
            options: As for `predict`, such as `penalty=`.

        >>> data = load_dataset("penguins").dropna()[["body_mass_g", "flipper_length_mm"]]
        >>> fit = workflow("body_mass_g ~ .", linear_reg()).fit(data)
        >>> fit.to_sql("penguins", dialect="sqlite").startswith("WITH")
        True
        """
        require_extra("sqlglot", "sql", "to_sql()")
        from recipes_py.fitting.sql.query import to_sql

        with located("to_sql"):
            return to_sql(self._pipeline, table, dialect, keep, type, **options)

    def tidy(self, **options: Any) -> pd.DataFrame:
        """The model's terms and their estimates, on the scale that the recipe left them."""
        return self.extract_fit_parsnip().tidy(**options)

    def glance(self) -> pd.DataFrame:
        """One row of figures about the model's fit."""
        return self.extract_fit_parsnip().glance()

    def summary(self) -> str:
        """The engine's report, laid out as R's."""
        return self.extract_fit_parsnip().summary()

    def original_coefficients(self, **options: Any) -> pd.DataFrame:
        """`term` and `estimate` on the columns as they entered the affine steps.

        Centring, scaling, PCA and PLS are multiplied out, so the intercept plus the estimates times
        those columns gives `predict` (for a logistic model, the log odds). If a step makes that
        impossible, the error names it. Where a step such as `step_log` changed a column before
        that, the slope is per unit of the changed column, and `after` names the step. With several
        outcomes, `.outcome` says which.
        """
        return original_coefficients(self._pipeline, self.tidy(**options))

    def autoplot(self, top: int = 8) -> Figure:
        """A penalised model's coefficients along its path, with the `top` largest named."""
        return self.extract_fit_parsnip().autoplot(top)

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
        if data is None and metric is None:
            with suppress(NoImportanceError):
                return self.extract_fit_parsnip().vi()
        with located("vi"):
            frame = None if data is None else as_frame(data)
            columns, scores = permutation_importance(self._pipeline, frame, metric, nsim, seed)
        return importance_table(columns, scores)

    def vip(
        self, data: pd.DataFrame | None = None, num_features: int = 10, **options: Any
    ) -> Figure:
        """A bar chart of the first rows of `vi(data, **options)`."""
        count = whole(1)("num_features", num_features)
        return importance_plot(self.vi(data, **options).head(count))

    def extract_recipe(self) -> PreppedRecipe:
        """The prepped recipe."""
        return PreppedRecipe(self._pipeline.recipe)

    def extract_fit_parsnip(self) -> ModelFit:
        """The fitted model, which takes baked data."""
        return ModelFit(self._pipeline.model)

    def extract_fit_engine(self) -> Any:
        """The engine's own fit: for an engine built on scikit-learn, the fitted estimator."""
        return self.extract_fit_parsnip().extract_fit_engine()

    def __repr__(self) -> str:
        return f"Fitted workflow\n\n{self.extract_recipe()!r}\n\n{self._pipeline.model!r}"

    def _repr_html_(self) -> str:
        own = self._pipeline
        return html(Card("Fitted workflow"), own.recipe.card(), own.model.card())


def pipeline_of(fit: FittedWorkflow) -> Pipeline:
    return fit._pipeline
