"""`workflow()`, and the verbs that fit and tune a `Workflow`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import flag, instance, must_be, number, whole
from recipes_py.columns.blanks import without_empty_rows
from recipes_py.columns.frames import Frame, Name, as_frame, names_of, snapshot
from recipes_py.errors import ArgumentError, located, warn
from recipes_py.fitting.bootstrap import coefficient_intervals
from recipes_py.fitting.fitted_workflow import FittedWorkflow
from recipes_py.fitting.pipeline import fit_pipeline
from recipes_py.metrics.base import Metric, MetricSet
from recipes_py.models.core.model import ResolvedModel
from recipes_py.models.core.spec import ModelSpec, resolved_model_of
from recipes_py.params.parameter import ParameterSet
from recipes_py.params.tunable import require_filled
from recipes_py.recipes.recipe import Recipe
from recipes_py.recipes.spec import RecipeSpec
from recipes_py.resampling.manual_splits import from_splitter, is_splitter
from recipes_py.resampling.nested import NestedResamples
from recipes_py.resampling.splits import Resamples, Split, source_of
from recipes_py.resampling.validation_splits import ValidationSplit
from recipes_py.rng import seeded, stream_for
from recipes_py.sources.memory import as_source
from recipes_py.steps.core.remembering import remembering
from recipes_py.steps.terms.formula_terms import ModelTerms
from recipes_py.tailors.postprocessor import calibration_among
from recipes_py.tailors.tailor import Tailor
from recipes_py.tuning.candidates import Candidates, grid_candidates, require_usable_columns
from recipes_py.tuning.control import Control, RunOptions, control_of
from recipes_py.tuning.execution.checkpoint import seeded_for
from recipes_py.tuning.results import LastFit, TuneResults
from recipes_py.tuning.searches.bayes import Bayes
from recipes_py.tuning.searches.grid import fit_last, resample
from recipes_py.tuning.searches.nested import NestedResults, tune_nested
from recipes_py.tuning.searches.race import Race
from recipes_py.workflows.parts import WorkflowParts

if TYPE_CHECKING:
    from recipes_py.workflows.estimator import WorkflowEstimator

_LAST = "train/test split"


def workflow(
    preprocessor: Recipe | str | None = None,
    spec: ModelSpec | None = None,
    postprocessor: Tailor | None = None,
) -> Workflow:
    """Start a workflow: a recipe (or a formula), a model and any tailor, fitted and tuned as one.

    >>> cars = pd.DataFrame({"km": [1, 2, 3, 4], "price": [9, 7, 5, 3]})
    >>> fit = workflow(recipe("price ~ km", data=cars), linear_reg()).fit(cars)
    >>> fit.predict(pd.DataFrame({"km": [5]}))[".pred"].round(6).tolist()
    [1.0]
    """
    started = Workflow() if postprocessor is None else Workflow().add_tailor(postprocessor)
    if isinstance(preprocessor, str):
        started = started.add_formula(preprocessor)
    elif preprocessor is not None:
        started = started.add_recipe(preprocessor)
    return started if spec is None else started.add_model(spec)


@frozen(eq=False, repr=False)
class Workflow(WorkflowParts):
    """A recipe and a model. Every method gives a new workflow, a fit or results."""

    def fit(
        self,
        data: Frame,
        *,
        data_calibration: Frame | None = None,
        seed: int | None = None,
    ) -> FittedWorkflow:
        """Prep the recipe on `data`, and fit the model to the result.

        Args:
            data: The training rows, in memory or as a Dask frame.
            data_calibration: Other rows, for a tailor's calibration. Without them it keeps some of
                `data` from the model.
            seed: For the random steps and models that have none of their own.
        """
        require_filled(self._open_parameters(), "fit")
        source, held = as_source(data), None
        source = source.selected(names_of(source.frame))
        recipe_spec, model = self._parts(source.frame)
        if data_calibration is not None:
            if not calibration_among(model.adjustments):
                raise ArgumentError("`data_calibration` is for a tailor that has a calibration.")
            given = snapshot(without_empty_rows(as_frame(data_calibration, "data_calibration")))
            held = recipe_spec.start(given).batch
        with seeded(seed):
            recipe_spec = evolve(recipe_spec, library=source.library)
            start = source.training(recipe_spec, model)
            return FittedWorkflow(fit_pipeline(recipe_spec, model, start, held))

    def reg_intervals(
        self, data: Frame, times: int = 1000, alpha: float = 0.05, *, seed: int | None = None
    ) -> pd.DataFrame:
        """Return bootstrap intervals for the `original_coefficients()` of this workflow's fit.

        The whole workflow is fitted to each sample, so the intervals allow for what the recipe
        learns. The table has `term`, `.lower`, `.estimate` (the mean) and `.upper`. A term that a
        sample's fit dropped counts as 0.

        Whole groups are drawn if a column has the role "group". Otherwise blocks of time are, if
        one has the role "time" or a step reads earlier rows; or the series of a panel, if they are
        more and are no predictor. A sample that lacks a reference level is drawn again. The limits
        are percentiles, moved outwards as Student's t is from the normal where the rows, groups
        or blocks are few.

        Args:
            data: The rows, in memory.
            times: The number of bootstrap samples.
            alpha: The share of intervals that may miss: 0.05 gives 95% intervals.
            seed: For the samples, and for the random steps and models that have none of their own.

        >>> iris = load_dataset("iris")
        >>> flow = workflow("Sepal.Length ~ Petal.Length", linear_reg())
        >>> flow.reg_intervals(iris, seed=1).round(1)
                   term  .lower  .estimate  .upper
        0   (Intercept)     4.1        4.3     4.5
        1  Petal.Length     0.4        0.4     0.4
        """
        require_filled(self._open_parameters(), "fit")
        with located("reg_intervals"):
            times, alpha = whole(2)("times", times), number(0, 1, exclusive=True)("alpha", alpha)
            frame = without_empty_rows(as_frame(data))
            recipe_spec, model = self._parts(frame)
            start = recipe_spec.start(frame)
        with seeded(seed):
            return coefficient_intervals(recipe_spec, model, start, times, alpha, stream_for(None))

    def tune_grid(
        self,
        resamples: Resamples,
        *,
        grid: Frame | Mapping[str, Iterable[Any]] | int = 10,
        metrics: MetricSet | Metric | None = None,
        param_info: ParameterSet | None = None,
        seed: int | None = None,
        **options: Unpack[RunOptions],
    ) -> TuneResults:
        """Score every candidate of a grid on every resample.

        `grid` is a frame with a column for each `tune()`. It may also be a dict of lists, for every
        combination of their values, or a count of candidates to spread over
        the ranges, which `param_info` can replace. With a count, a model's penalty takes its range
        from the data. The work is planned so that candidates and folds share all that they can;
        `explain()` on the results says what.

        Every kind of run takes these options:

        - `save_pred=True` keeps the predictions, for `collect_predictions()`.
        - `n_jobs` runs the work that cannot be shared on so many workers, or with -1 on every core.
          By default it follows `joblib.parallel_config`. The results do not depend on it.
        - `event_level`, "first" or "second", says which of two classes the metrics look for.
        - `seed` is for the random steps and models that have none of their own.
        - `verbose=True` shows the progress bar from the start, even in a log file.
        - `checkpoint` is a folder that keeps finished work, so that the same call, or one with a
          larger grid, goes on from there.
        - `reuse=False` fits each candidate on its own, with the same results.
        - `extract` is a function of a fitted workflow, whose results `collect_extracts()` gives.
          Each candidate is then fitted on its own.
        - `data` is the frame to split if `resamples` is a scikit-learn splitter; by default, the
          recipe's own.

        With a count, glmnet's penalties run from where the last slope becomes zero (for ridge,
        1,000 times the lasso's value) down to 1e-5 of the lasso's value. The recipe is prepped once
        to find that. Folds that work from merged statistics stay in this process, whatever `n_jobs`
        is.

        A checkpoint takes your own code by what it computes, on some folds and settings. It can
        miss a change that shows only in one fold with one setting, only in one fold of an estimator
        that has under three candidates, or only between the points at which a tailor's function is
        tried. Code that draws unseeded random numbers is never reused. Runs can share a folder, and
        reading it runs no code. Without `seed`, the folder keeps one.

        >>> meats = load_dataset("meats").drop(columns=["water", "protein"])
        >>> steps = recipe("fat ~ .", data=meats).step_pls(all_predictors(), num_comp=tune())
        >>> grid = grid_regular(num_comp(range=(1, 20)), levels=20)
        >>> results = workflow(steps, linear_reg()).tune_grid(vfold_cv(meats, seed=1), grid=grid)
        >>> results.collect_metrics().shape
        (40, 7)
        """
        folds, control = self._setting(resamples, metrics, options)
        if not self.tune_ids and isinstance(grid, Integral):
            warn("Nothing is marked with tune(), so this is the same as fit_resamples().")
            return self.fit_resamples(resamples, metrics=metrics, seed=seed, **options)
        with seeded_for(control.checkpoint, seed), remembering():
            candidates = grid_candidates(*self._seeded_parts(folds), folds, grid, param_info)
            return resample(candidates, folds, control)

    def tune_cluster(self, resamples: Resamples, **arguments: Any) -> TuneResults:
        """Tune `k_means()` or `hier_clust()`, with the arguments of `tune_grid`.

        Each candidate clusters the analysis rows, and is scored on where it puts the assessment
        rows. Sums of squares fall as clusters are added, so look for the elbow in `autoplot()`, or
        choose by `silhouette_avg`. They are in the baked units, which a tuned step may change.

        Args:
            resamples: The folds.
            arguments: Those of `tune_grid`. `metrics` is a `cluster_metric_set()`, by default of
                `sse_within_total` and `sse_total`.

        >>> iris = load_dataset("iris").drop(columns="Species")
        >>> flow = workflow("~ .", hier_clust(num_clusters=tune(), linkage_method="ward.D2"))
        >>> grid, folds = pd.DataFrame({"num_clusters": [2, 3, 4]}), vfold_cv(iris, v=3, seed=1)
        >>> results = flow.tune_cluster(folds, grid=grid, metrics=silhouette_avg)
        >>> results.select_best()["num_clusters"]
        2
        """
        if (model := resolved_model_of(self.extract_spec_parsnip())).mode.has_outcome:
            raise ArgumentError(f"{model.name} makes no clusters. Use tune_grid().")
        return self.tune_grid(resamples, **arguments)

    def tune_race_anova(
        self,
        resamples: Resamples,
        *,
        grid: Frame | Mapping[str, Iterable[Any]] | int = 10,
        metrics: MetricSet | Metric | None = None,
        param_info: ParameterSet | None = None,
        burn_in: int = 3,
        alpha: float = 0.05,
        num_ties: int = 10,
        seed: int | None = None,
        **options: Unpack[RunOptions],
    ) -> TuneResults:
        """Like `tune_grid`, but drop candidates as soon as they are clearly worse than the best.

        All are scored on the first `burn_in` resamples. After that and after each further one, an
        analysis of variance drops those that are worse at the one-sided level `alpha`, by the first
        metric that can see every tuned parameter. If only two are left for `num_ties` resamples,
        the worse goes. A dropped candidate stays in the results, with a smaller `n`.
        """
        race = Race(burn_in=burn_in, alpha=alpha, num_ties=num_ties)
        folds, control = self._setting(resamples, metrics, options)
        with seeded_for(control.checkpoint, seed), remembering():
            candidates = grid_candidates(*self._seeded_parts(folds), folds, grid, param_info)
            return race.run(candidates, folds, control)

    def tune_bayes(
        self,
        resamples: Resamples,
        *,
        iter: int = 10,
        initial: Frame | TuneResults | int = 5,
        metrics: MetricSet | Metric | None = None,
        param_info: ParameterSet | None = None,
        no_improve: int = 10,
        seed: int | None = None,
        **options: Unpack[RunOptions],
    ) -> TuneResults:
        """Score an `initial` grid, then up to `iter` candidates, each chosen from those before it.

        `initial` is a count, a grid, or this workflow's results on the same resamples. The search
        follows the first metric that can see every tuned parameter, and stops after `no_improve`
        rounds without a new best. `.iter` in the results is the round. It needs Optuna, whose
        tree-structured Parzen estimator replaces R's Gaussian process. The options are those of
        `tune_grid`.
        """
        search = Bayes(iter=iter, no_improve=no_improve)
        folds, control = self._setting(resamples, metrics, options)
        with seeded_for(control.checkpoint, seed), remembering():
            return search.run(*self._seeded_parts(folds), folds, initial, param_info, control)

    def tune_nested(
        self,
        resamples: NestedResamples,
        *,
        grid: Frame | Mapping[str, Iterable[Any]] | int = 10,
        metrics: MetricSet | Metric | None = None,
        param_info: ParameterSet | None = None,
        select: str | Callable[[TuneResults], Mapping[str, Any]] = "one_std_err",
        outcome: Name | None = None,
        seed: int | None = None,
        **options: Unpack[RunOptions],
    ) -> NestedResults:
        """Estimate how well tuning and choosing, as a whole, does on rows that it has not seen.

        Within each outer fold of `nested_cv`, it tunes the grid, chooses a candidate, fits that,
        and scores it on the outer assessment rows. `select` is "one_std_err", "best", "pct_loss",
        or a function from the inner results to a choice; of several outcomes, it goes by `outcome`.
        The options are those of `tune_grid`.
        """
        instance(NestedResamples, "nested resamples, as from nested_cv()")("resamples", resamples)
        folds, control = self._setting(resamples, metrics, options)
        assert isinstance(folds, NestedResamples)
        with seeded_for(control.checkpoint, seed), remembering():
            parts = self._seeded_parts(folds)
            return tune_nested(*parts, folds, grid, param_info, select, outcome, control)

    def fit_resamples(
        self,
        resamples: Resamples,
        *,
        metrics: MetricSet | Metric | None = None,
        seed: int | None = None,
        **options: Unpack[RunOptions],
    ) -> TuneResults:
        """Score a workflow that has nothing to tune. The options are those of `tune_grid`."""
        folds, control = self._setting(resamples, metrics, options)
        require_filled(self._open_parameters(), "resample")
        with seeded_for(control.checkpoint, seed), remembering():
            return resample(_only_candidate(*self._seeded_parts(folds)), folds, control)

    def last_fit(
        self,
        split: Split | ValidationSplit,
        *,
        metrics: MetricSet | Metric | None = None,
        add_validation_set: bool = False,
        event_level: str | None = None,
        extract: Callable[[FittedWorkflow], Any] | None = None,
        seed: int | None = None,
    ) -> LastFit:
        """Fit on a split's training rows and score, once, on its testing rows.

        With `add_validation_set`, a three-way split's validation rows are fitted on too.
        """
        if isinstance(split, ValidationSplit):
            split = split.last_split(add_validation_set)
        elif flag("add_validation_set", add_validation_set):
            raise ArgumentError("`add_validation_set` needs an initial_validation_split().")
        only: Split = instance(Split, "a split, as from initial_split()")("split", split)
        resamples = Resamples(source_of(only), (only,), {"id": (_LAST,)}, _LAST)
        control = Control(
            metrics=metrics, save_pred=True, reuse=False, event_level=event_level, extract=extract
        )
        require_filled(self._open_parameters(), "fit")
        # Random steps and models draw from the stream just as they do in `fit`.
        with seeded(seed):
            return fit_last(
                _only_candidate(*self._parts(source_of(only).frame)), resamples, control
            )

    def to_sklearn(self) -> WorkflowEstimator:
        """Return the workflow as a scikit-learn estimator, with a parameter for each `tune()`.

        A frame's columns are matched by name, and others are ignored. An array must hold numbers,
        and its columns take the recipe's names in order; if they are not as many and the formula is
        `y ~ .`, they are called `x0`, `x1` and so on. NaN in an array is an error unless a step
        fills it.

        `sample_weight` counts rows, and may be fractional. Every step uses it, and the model gets
        it as importance weights. If case weights are declared, it fills their column and is of
        their kind. A step on the outcome must be one that can be undone.
        """
        from recipes_py.workflows.estimator import estimator_for

        self.extract_preprocessor()
        return estimator_for(self, resolved_model_of(self.extract_spec_parsnip()).mode.sklearn_type)

    def _setting(
        self, resamples: object, metrics: object, options: RunOptions
    ) -> tuple[Resamples, Control]:
        """Check and return a run's resamples and options, before anything is fitted."""
        control, data = control_of(metrics, options)
        control.metrics_for(resolved_model_of(self.extract_spec_parsnip()))
        if isinstance(resamples, Resamples):
            if data is not None:
                raise ArgumentError("`data` is for a scikit-learn splitter; resamples have theirs.")
            return resamples.without_apparent(), control
        if not is_splitter(resamples):
            expected = "a resample set, as from vfold_cv(), or a scikit-learn splitter"
            raise must_be("resamples", expected, resamples, wrong_type=True)
        preprocessor = self.extract_preprocessor()
        if data is None and isinstance(preprocessor, str):
            raise ArgumentError("A formula has no rows for the splitter to split; give `data`.")
        frame = preprocessor.data if isinstance(preprocessor, Recipe) and data is None else data
        schema = self._parts(frame := as_frame(frame))[0].schema
        # The other splitters warn if they are given groups.
        groups = schema.with_role("group") if "Group" in type(resamples).__name__ else ()
        y, group = (next(iter(names), None) for names in (schema.outcomes, groups))
        return from_splitter(resamples, frame, y, group), control

    def _seeded_parts(self, resamples: Resamples) -> tuple[RecipeSpec, ResolvedModel]:
        """Return the recipe and the model with a seed for each random part, so all folds draw
        alike.
        """
        recipe_spec, model = self._parts(source_of(resamples).frame)
        return recipe_spec.with_seeds(), model.with_seed()

    def _hint(self, name: str) -> str:
        fitted = hasattr(FittedWorkflow, name) and not name.startswith("_")
        return "Use what .fit(data) returns." if fitted else ""


def checked_resamples(
    flow: Workflow, resamples: object, metrics: object, **options: Unpack[RunOptions]
) -> Resamples:
    """Refuse what no run of a workflow could take, and give the resamples as a set."""
    folds = flow._setting(resamples, metrics, options)[0]
    require_usable_columns(*flow._parts(source_of(folds).frame), folds)
    return folds


def workflow_of(candidates: Candidates) -> Workflow:
    """Return the workflow that some candidates are settings of."""
    recipe_spec, model = candidates.recipe_spec, candidates.model
    tailor = Tailor(model.adjustments) if model.adjustments else None
    formula = None
    if recipe_spec.steps and isinstance(last := recipe_spec.steps[-1], ModelTerms):
        recipe_spec, formula = evolve(recipe_spec, steps=recipe_spec.steps[:-1]), last.formula
    preprocessor = recipe_spec.formula or Recipe(recipe_spec)
    return Workflow(preprocessor, model.spec, recipe_spec.case_weights, tailor, formula)


def _only_candidate(recipe_spec: RecipeSpec, model: ResolvedModel) -> Candidates:
    return Candidates.of(recipe_spec, model, ParameterSet(()), [{}])
