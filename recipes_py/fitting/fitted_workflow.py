"""A fitted workflow, which predicts from raw data."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import pandas as pd
from attrs import frozen

from recipes_py.arguments import one_of, optional, whole
from recipes_py.columns.frames import as_frame
from recipes_py.columns.libraries import as_given
from recipes_py.errors import ArgumentError, NoImportanceError, located
from recipes_py.fitting.coefficients import original_coefficients
from recipes_py.fitting.importance import permutation_importance
from recipes_py.fitting.pipeline import Pipeline
from recipes_py.fitting.vip import projection_importance
from recipes_py.metrics.base import Metric
from recipes_py.models.core.model_fit import ModelFit, augmented_type, importance_table
from recipes_py.plots.cards import Card, html
from recipes_py.plots.coefficients import importance_plot
from recipes_py.plots.influence import influence_plot
from recipes_py.recipes.applicability import recipe_applicability
from recipes_py.recipes.prepped_recipe import PreppedRecipe
from recipes_py.storage.archive import FilePath
from recipes_py.storage.objects import save_object

if TYPE_CHECKING:
    from matplotlib.axes import Axes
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

    def applicability(
        self,
        new_data: pd.DataFrame,
        level: float = 0.99,
        *,
        number: int | None = None,
        id: str | None = None,
    ) -> pd.DataFrame:
        """How far each row of new data is from the rows that a `step_pca` or `step_pls` learned.

        `.t2` is Hotelling's T², the distance within the components, and `.leverage` the same as a
        hat value. `.q` is the sum of squares that they leave. `.outside` is true beyond `.t2_limit`
        or `.q_limit`, and for a row whose distances are missing.

        Args:
            new_data: The rows to check.
            level: The share of new, normal rows like the training rows that are within both limits.
            number: Which step, from 1, if the recipe has several such steps.
            id: The same, by the step's id.

        >>> meats = load_dataset("meats").drop(columns=["water", "protein"])
        >>> steps = recipe("fat ~ .", data=meats).step_pls(all_predictors(), num_comp=10)
        >>> rows = meats[:1].drop(columns="fat")
        >>> backwards = rows.set_axis(rows.columns[::-1], axis=1)
        >>> fit = workflow(steps, linear_reg()).fit(meats)
        >>> fit.applicability(pd.concat([rows, backwards]))[".outside"].tolist()
        [False, True]
        """
        frame = as_frame(new_data, "new_data")
        return as_given(
            recipe_applicability(self._pipeline.recipe, frame, level, number, id), new_data, ()
        )

    def influence_plot(
        self,
        new_data: pd.DataFrame,
        level: float = 0.99,
        *,
        number: int | None = None,
        id: str | None = None,
        ax: Axes | None = None,
    ) -> Figure:
        """Q against T² for the rows of `applicability()`, with the limits, on `ax` if given."""
        return influence_plot(
            self.applicability(as_frame(new_data), level, number=number, id=id), ax
        )

    def save(self, path: FilePath) -> None:
        """Write the fit to a file that `load()` opens, with no rows that predicting can spare."""
        save_object(self._pipeline, path)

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
        method: str | None = None,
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

        `method="vip"` is the variable importance in projection of each column that a `step_pls`
        reads. The squares average 1, so a column above 1 counts for more than most.
        """
        if optional(one_of("vip"))("method", method):
            if not (data is None and metric is None and seed is None and nsim == 5):
                raise ArgumentError('vi(method="vip") takes no data, metric, nsim or seed.')
            return projection_importance(self._pipeline)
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
