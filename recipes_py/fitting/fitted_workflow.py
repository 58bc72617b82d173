"""A fitted workflow, which predicts from raw data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, cast, overload

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import one_of, optional
from recipes_py.columns.frames import Frame, Name, SameFrame, as_frame
from recipes_py.columns.libraries import as_given
from recipes_py.columns.records import Records, are_records, records_frame
from recipes_py.errors import ArgumentError, NoImportanceError, located
from recipes_py.extras import require_extra
from recipes_py.fitting.coefficients import original_coefficients
from recipes_py.fitting.explain.contributions import LABELS, Contributions, contributions
from recipes_py.fitting.explain.dependence import PartialDependence, partial_dependence
from recipes_py.fitting.explain.distances import (
    DistanceContributions,
    distance_contributions,
    fitted_components,
)
from recipes_py.fitting.explain.importance import permutation_importance
from recipes_py.fitting.explain.vip import projection_importance
from recipes_py.fitting.forecasting import forecast
from recipes_py.fitting.intervals import with_split_intervals
from recipes_py.fitting.pipeline import Pipeline
from recipes_py.metrics.base import Metric
from recipes_py.models.core.cluster_verbs import ClusterVerbs
from recipes_py.models.core.model import FittedModel, ResolvedModel
from recipes_py.models.core.model_fit import ModelFit, importance_picture, importance_table
from recipes_py.models.core.spec import ModelSpec
from recipes_py.numerics.arrays import Floats
from recipes_py.plots.influence import influence_plot
from recipes_py.plots.sections import Section, html
from recipes_py.recipes.prepped_recipe import PreppedRecipe
from recipes_py.recipes.recipe import Recipe
from recipes_py.recipes.spec import RecipeSpec
from recipes_py.sources.memory import source_type
from recipes_py.storage.archive import FilePath
from recipes_py.storage.objects import save_object

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from recipes_py.fitting.estimator import FittedEstimator


@frozen(eq=False, repr=False)
class FittedWorkflow(ClusterVerbs):
    """What `Workflow.fit()` returns."""

    _pipeline: Pipeline

    @overload
    def predict(
        self, new_data: SameFrame, type: str | None = None, **options: Any
    ) -> SameFrame: ...
    @overload
    def predict(
        self, new_data: Records, type: str | None = None, **options: Any
    ) -> pd.DataFrame: ...
    def predict(self, new_data: Frame | Records, type: str | None = None, **options: Any) -> Any:
        """Return one row of predictions for each row of new data, on its index.

        New data needs only the columns that the predictors are made from. `type` is "numeric",
        "conf_int" or "pred_int" (with `level=`) for regression, and "class" or "prob" for classes.
        With several outcomes the columns are `.pred_<outcome>`. A Dask frame gives a lazy frame. A
        dict, or a list of dicts, is read as JSON: None is missing, and ISO text is a date if the
        column had dates in training.

        If some predictors were aliased in training, a row that breaks their linear relation gets no
        prediction. A column that was text in training is matched as text when it comes back as
        numbers, so 2 is the level "02".
        """
        return self._mapped(FittedWorkflow._predicted, new_data, type, options)

    @overload
    def augment(
        self, new_data: SameFrame, type: str | None = None, **options: Any
    ) -> SameFrame: ...
    @overload
    def augment(
        self, new_data: Records, type: str | None = None, **options: Any
    ) -> pd.DataFrame: ...
    def augment(self, new_data: Frame | Records, type: str | None = None, **options: Any) -> Any:
        """Return new data with its predictions in front, and `.resid` for a numeric outcome.

        With a `type`, only the columns that `predict` gives for it are added.
        """
        return self._mapped(FittedWorkflow._augmented, new_data, type, options)

    def contributions(
        self,
        new_data: Frame | Records,
        background: Frame | Records | None = None,
        *,
        type: str | None = None,
        event_level: str | None = None,
        nsim: int | None = None,
        seed: int | None = None,
        verbose: bool = False,
    ) -> Contributions:
        """Return how much each original column adds to each prediction, as Shapley values.

        `.base` is the background's mean prediction, and a row's contributions add up with it to
        that row's. For two classes they are in the event's log-odds, where a probability of exactly
        0 counts as 1e-6. With more classes each row comes once for each `.class`, and the softmax
        of their sums gives the probabilities. Several outcomes come likewise, by `.outcome`.

        They are exact for a linear model whose steps take one column at a time or are affine, as in
        PCR; for trees and boosters whose steps take one column at a time; and for any model of a
        few columns. Otherwise they are sampled. For trees, a background of more than 100 to 1,000
        rows, by the model's size, is sampled too. A lag or a window counts as a column of its own.

        Args:
            new_data: The rows to explain.
            background: The rows to compare with. By default, the training rows, which a loaded fit
                does not have. Those without a prediction are left out, and frequency weights count.
            type: "prob" explains probabilities, and not log-odds. That is exact for a forest.
            event_level: "first" or "second", to choose the event.
            nsim: How many orders of the columns are sampled, each with one background row (100, or
                fewer for over 300 columns).
            seed: For other samples. Without it, every call takes the same.
            verbose: Show the progress of sampling from the start.

        >>> cars = pd.DataFrame({"km": [1, 2, 3, 6], "age": [1, 0, 0, 1], "price": [8, 8, 7, 3]})
        >>> fit = workflow("price ~ km + age", linear_reg()).fit(cars)
        >>> fit.contributions(cars.tail(1)).round(6).to_dict("records")
        [{'.base': 6.5, 'km': -3.0, 'age': -0.5}]
        """
        frame = self._frame(new_data)
        given = None if background is None else self._frame(background, "background")
        with located("contributions"):
            return contributions(
                self._pipeline,
                frame,
                given,
                type=type,
                event_level=event_level,
                nsim=nsim,
                seed=seed,
                verbose=verbose,
            )

    def distance_contributions(
        self,
        new_data: Frame,
        type: str = "q",
        *,
        number: int | None = None,
        id: str | None = None,
    ) -> DistanceContributions:
        """Return each column's share of the "q" or the "t2" that `applicability()` gives a row.

        The columns are those that the components are made from, such as a spectrum's channels, and
        the table's `autoplot()` draws along them. `number` or `id` chooses among several steps.

        >>> meats = load_dataset("meats").drop(columns=["water", "protein"])
        >>> fit = workflow("fat ~ .", pls("regression", num_comp=5)).fit(meats)
        >>> spiked = meats[:1].assign(x_040=5.0)
        >>> fit.distance_contributions(spiked).iloc[0].idxmax()
        'x_040'
        """
        found = fitted_components(self._pipeline, number, id)
        return distance_contributions(found, as_frame(new_data, "new_data"), type)

    def to_sklearn(self) -> FittedEstimator:
        """Return a fitted scikit-learn estimator, with `predict` and for classes `predict_proba`.

        It holds what `save()` would write, and so no training rows unless the model predicts from
        them. It takes a frame, records, or an array of the predictors in their order.

        >>> iris = load_dataset("iris")
        >>> estimator = workflow("Species ~ .", discrim_linear()).fit(iris).to_sklearn()
        >>> estimator.score(iris, iris["Species"])
        0.98
        """
        from recipes_py.fitting.estimator import FittedEstimator

        return FittedEstimator.of(self._pipeline)

    def forecast(
        self,
        future: Frame | Records,
        history: Frame | Records | None = None,
        type: str | None = None,
    ) -> pd.DataFrame:
        """Predict several steps ahead, with each prediction standing for the outcome in later lags.

        It gives `predict`'s columns for the rows of `future`, on its index.

        Args:
            future: The rows to predict, in order of time, for one series or for a panel. They have
                the predictors that are known in advance. Any outcome in them is not used.
            history: The rows before them, with their outcomes: for each series, at least as many
                as the longest lag or window. By default, the training rows.
            type: "numeric", "class" or "prob", as for `predict`.

        >>> shop = pd.DataFrame({"day": [1, 2, 3, 4], "sales": [1.0, 2.0, 4.0, 8.0]})
        >>> steps = recipe("sales ~ day", data=shop).update_role("day", new_role="time")
        >>> fit = workflow(steps.step_lag("sales"), linear_reg()).fit(shop)
        >>> future = pd.DataFrame({"day": [5, 6]})
        >>> fit.forecast(future, history=shop.tail(1)).round(6).values.tolist()
        [[16.0], [32.0]]
        """
        own = self._pipeline
        with located("forecast"):
            if (type := own.model.prediction_type(type)).endswith("_int"):
                raise ArgumentError(
                    "it gives no intervals, because errors add up from step to step. Judge them "
                    "by forecasting rows whose outcomes you know."
                )
            past = None if history is None else self._frame(history, "history")
            frame = self._frame(future, "future")
            table = own.table_of(forecast(own, frame, past), type, frame.index)
        return as_given(table, future, ())

    def int_conformal_split(self, cal_data: Frame) -> FittedWorkflow:
        """Calibrate the fit so that `predict(type="pred_int")` gives split conformal intervals.

        They cover at their level for any model, as long as new rows are like `cal_data`. That must
        have the outcome, and must not have rows or groups that the fit learned from. A level of
        0.95 needs at least 19 rows.

        Training rows are recognised by their values. Where rows are often equal by chance, they are
        refused only if far more are equal than chance explains. A loaded fit recognises a sample of
        its rows, and none of its groups. With groups, the intervals are widened for their number.
        Frequency weights count as repeated rows, and importance weights are not used.

        >>> cars = pd.DataFrame({"km": range(12), "price": [20, 18, 16] + [15] * 9})
        >>> fit = workflow("price ~ km", linear_reg()).fit(cars[:3]).int_conformal_split(cars[3:])
        >>> fit.predict({"km": 0}, type="pred_int", level=0.5).round(6).values.tolist()
        [[11.0, 29.0]]
        """
        return FittedWorkflow(with_split_intervals(self._pipeline, as_frame(cal_data, "cal_data")))

    def partial_dependence(
        self, column: Name, data: Frame, grid: int | Sequence[Any] = 20
    ) -> PartialDependence:
        """Return the mean prediction over `data` as one of its columns is set to each of some
        values.

        Args:
            column: An original column, before any step.
            data: The rows to average over.
            grid: The values, or how many of the column's quantiles to use. Levels are all used.

        >>> cars = pd.DataFrame({"km": [1, 2, 3], "price": [9, 7, 5]})
        >>> fit = workflow("price ~ km", linear_reg()).fit(cars)
        >>> fit.partial_dependence("km", cars)[".pred"].round(6).tolist()
        [9.0, 7.0, 5.0]
        """
        with located("partial_dependence"):
            return partial_dependence(self._pipeline, column, as_frame(data), grid)

    def applicability(
        self,
        new_data: Frame,
        level: float = 0.99,
        *,
        number: int | None = None,
        id: str | None = None,
    ) -> pd.DataFrame:
        """Measure how far each new row is from the rows that a `step_pca` or `step_pls` learned.

        `.t2` is Hotelling's T², the distance within the components, and `.leverage` is the same
        distance as a hat value. `.q` is the sum of squares that the components leave. `.outside` is
        true beyond `.t2_limit` or `.q_limit`, and for a row whose distances are missing.

        Args:
            new_data: The rows to check.
            level: The share of new rows like the training rows that are within both limits.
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
            fitted_components(self._pipeline, number, id).applicability(frame, level), new_data, ()
        )

    def influence_plot(
        self,
        new_data: Frame,
        level: float = 0.99,
        *,
        number: int | None = None,
        id: str | None = None,
        ax: Axes | None = None,
    ) -> Figure:
        """Plot Q against T² for the rows of `applicability()`, with their limits."""
        return influence_plot(
            self.applicability(as_frame(new_data), level, number=number, id=id), ax
        )

    def save(self, path: FilePath) -> None:
        """Write the fit to a file that `load()` opens.

        It has only the rows that predicting needs.

        It writes a draft and moves that into place, so a save that fails leaves an older file
        whole, with its owner and permissions. A symbolic link stays, and its target is written. A
        file with several hard links, or one that may be written but not replaced, is written in
        place, where a power cut can damage it. A read-only file is refused, and no folder is made.
        An error about the path is an `OSError` too.

        After loading, a logistic model has no `tidy(conf_int=True)`, a penalised classifier or a
        sparse fit takes no other `penalty`, and `step_pca` has the loadings of only the components
        in use. A text column that looks like numbers keeps its width, or up to 15 of its values, so
        that it can be recognised.
        """
        save_object(self._pipeline.for_saving(), path)

    def to_sql(
        self,
        table: str | Sequence[str],
        dialect: str = "duckdb",
        keep: str | Sequence[str] = (),
        type: str | None = None,
        **options: Any,
    ) -> str:
        """Return one SELECT that gives `predict`'s columns for each row of a table.

        A step or model without a SQL form is refused by name. It needs the `sql` extra.

        A column is read as `predict` reads one of the table's type. Text in training may be numbers
        or booleans in the table, and the other way round. Times with a zone are read on the clock
        of the training zone. SQLite needs its math functions, from version 3.35. The query differs
        from `predict` in these cases:

        - It gives NULL where `predict` raises an error for a value. `check_class` and `check_cols`
          are left to the database.
        - It scores a wholly empty row, if the recipe imputes or the model takes missing values.
        - It takes NaN in a float column for an unseen level, if training had only words there.
        - A computed value that lies on a break or a threshold may fall on the other side.
        - On SQLite, `step_harmonic` gives NULL for a DATE after training in a region's zone.
        - PostgreSQL raises an error for products beyond about 1e150 or below 1e-150.

        A query may have 200 stages and 3 million parts, and as many columns as the database allows.
        PostgreSQL can take longer to compile a large one than to run it; `SET jit = off` stops
        that.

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
        """Return the model's terms and their estimates, on the scale that the recipe left them."""
        return self.extract_fit_parsnip().tidy(**options)

    def glance(self) -> pd.DataFrame:
        """Return one row of figures about the model's fit."""
        return self.extract_fit_parsnip().glance()

    def summary(self) -> str:
        """Return the engine's report, laid out as R's."""
        return self.extract_fit_parsnip().summary()

    def original_coefficients(self, **options: Any) -> pd.DataFrame:
        """Return each `term` and `estimate` in the units of the original columns.

        Centring, scaling, PCA and PLS are multiplied out, so the intercept plus the estimates times
        those columns gives `predict` (for a logistic model, the log odds). If a step makes that
        impossible, the error names it. Where a step such as `step_log` changed a column before
        that, the slope is per unit of the changed column, and `after` names the step. With several
        outcomes, `.outcome` says which.
        """
        if options.get("conf_int"):
            raise ArgumentError(
                "These coefficients depend on what the recipe learned, so their limits need "
                "resampling: use the workflow's reg_intervals(data), or int_pctl() of bootstraps."
            )
        if moving := [each.name for each in self._pipeline.adjustments if not each.decides]:
            raise ArgumentError(f"There are no original coefficients: {moving[0]} is not linear.")
        return original_coefficients(self._pipeline, self.tidy(**options))

    def autoplot(self, top: int = 8, *, ax: Axes | None = None) -> Figure:
        """Plot a penalised model's coefficients along its path, and name the `top` largest."""
        return self.extract_fit_parsnip().autoplot(top, ax=ax)

    def vi(
        self,
        data: Frame | None = None,
        *,
        method: str | None = None,
        metric: Metric | None = None,
        nsim: int = 5,
        seed: int | None = None,
    ) -> pd.DataFrame:
        """Return each `Variable` and its `Importance`, the most important first.

        Without `data` this is the engine's own measure for the baked predictors, such as the size
        of a t statistic or the impurity that splits remove.

        With `data` it is how much worse `metric` gets when one column is shuffled, averaged over
        `nsim` shuffles. Use rows that the model was not fitted on. The default metric is `rmse` or
        `brier_class`. An engine without a measure of its own is measured in this way on the baked
        training rows.

        `method` insists on the first, "model", or the second, "permute". "shap" is the mean size of
        the `contributions()` to `data`. "vip" is the variable importance in projection, for a
        `step_pls` or `pls()`: the squares average 1, so a column above 1 counts for more than most.
        """
        method = optional(one_of("model", "permute", "shap", "vip"))("method", method)
        if method in ("model", "vip") and (data is not None or seed is not None):
            raise ArgumentError(f'vi(method="{method}") takes no data, metric, nsim or seed.')
        if method not in (None, "permute") and (metric is not None or nsim != 5):
            raise ArgumentError(f'vi(method="{method}") takes no metric or nsim.')
        if method == "vip":
            return projection_importance(self._pipeline)
        if method == "model":
            return self.extract_fit_parsnip().vi()
        if method == "shap":
            if data is None:
                raise ArgumentError('vi(method="shap") needs `data`, the rows to explain.')
            found = self.contributions(data, data, seed=seed)
            sizes = pd.DataFrame(found).drop(columns=list(LABELS), errors="ignore").abs().mean()
            return importance_table(tuple(sizes.index), np.asarray(sizes))
        if method is None and data is None and metric is None:
            with suppress(NoImportanceError):
                return self.extract_fit_parsnip().vi()
        with located("vi"):
            frame = None if data is None else as_frame(data)
            columns, scores = permutation_importance(self._pipeline, frame, metric, nsim, seed)
        return importance_table(columns, scores)

    def vip(
        self,
        data: Frame | None = None,
        num_features: int = 10,
        *,
        geom: str = "col",
        ax: Axes | None = None,
        **options: Any,
    ) -> Figure:
        """Plot the first rows of `vi(data, **options)`, as bars or with `geom="point"` as dots.

        `geom="line"` draws all the columns along their spectrum.
        """
        return importance_picture(partial(self.vi, data, **options), num_features, geom, ax)

    def extract_preprocessor(self) -> Recipe | str:
        """Return the recipe as it was before prepping, or the formula."""
        recipe_spec = self._origin[0]
        return recipe_spec.formula or Recipe(recipe_spec)

    def extract_spec_parsnip(self) -> ModelSpec:
        """Return the model's specification."""
        return cast("ModelSpec", self._origin[1].spec)

    def extract_recipe(self) -> PreppedRecipe:
        """Return the prepped recipe."""
        return PreppedRecipe(self._pipeline.recipe)

    def extract_fit_parsnip(self) -> ModelFit:
        """Return the fitted model, which takes baked data."""
        return ModelFit(self._pipeline.model)

    def extract_fit_engine(self) -> Any:
        """Return the engine's own fit, such as a fitted scikit-learn estimator."""
        return self.extract_fit_parsnip().extract_fit_engine()

    @property
    def _origin(self) -> tuple[RecipeSpec, ResolvedModel]:
        if self._pipeline.origin is None:
            raise ArgumentError(
                "A saved fit holds only what predicting needs. Use extract_recipe() or "
                "extract_fit_parsnip()."
            )
        return self._pipeline.origin

    def _frame(self, new_data: object, argument: str = "new_data") -> pd.DataFrame:
        if are_records(new_data):
            recipe = self._pipeline.recipe
            return records_frame(new_data, recipe.inputs, recipe.required)
        return as_frame(new_data, argument)

    def _predicted(self, type: str | None, options: dict[str, Any], new_data: Any) -> pd.DataFrame:
        own, plain = self._pipeline, are_records(new_data) and not options
        type = own.model.prediction_type(type)
        if plain and (table := own.table_of_records(new_data, type)) is not None:
            return table
        return as_given(own.table(self._frame(new_data), type, options), new_data, ())

    def _augmented(self, type: str | None, options: dict[str, Any], new_data: Any) -> pd.DataFrame:
        frame, own = self._frame(new_data), self._pipeline
        return as_given(own.augmented(frame, type, options), new_data)

    def _mapped(self, verb: Callable[..., pd.DataFrame], data: Any, *given: Any) -> pd.DataFrame:
        """Run a verb on new data, or lazily on each of its partitions."""

        def by_part() -> Callable[[Any], pd.DataFrame]:
            own = self._pipeline
            fit = evolve(own, recipe=own.recipe.for_partitions()).without_rows()
            return partial(verb, FittedWorkflow(fit), *given)

        return source_type(data).mapped(data, partial(verb, self, *given), by_part)

    @property
    def _model(self) -> FittedModel:  # type: ignore[override]
        return self._pipeline.model

    def _values(self, frame: pd.DataFrame, type: str, options: dict[str, Any]) -> Floats:
        return self._pipeline.predict(frame, type, **options)

    def __repr__(self) -> str:
        return f"Fitted workflow\n\n{self.extract_recipe()!r}\n\n{self._pipeline.model!r}"

    def _repr_html_(self) -> str:
        own = self._pipeline
        return html(Section("Fitted workflow"), own.recipe.section(), own.model.section())


def pipeline_of(fit: FittedWorkflow) -> Pipeline:
    return fit._pipeline
