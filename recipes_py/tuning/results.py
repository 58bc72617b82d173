"""What a run gives back: tables of its metrics, predictions and notes, and ways to choose."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, must_be, number, one_of, whole
from recipes_py.columns.frames import Name, as_frame
from recipes_py.columns.ordering import Descending
from recipes_py.errors import ArgumentError, Text, counted, listed, warn
from recipes_py.fitting.fitted_workflow import FittedWorkflow
from recipes_py.metrics.base import Metric, MetricSet
from recipes_py.models.core.model_fit import ModelFit
from recipes_py.params.grids import rows_where
from recipes_py.params.tunable import as_candidate
from recipes_py.plots.sections import Section, html
from recipes_py.recipes.prepped_recipe import PreppedRecipe
from recipes_py.resampling.splits import Resamples
from recipes_py.tuning import pictures
from recipes_py.tuning.edges import warn_of_edges
from recipes_py.tuning.extracts import extract_table
from recipes_py.tuning.metric_traits import blindness, event_lines, require_sight
from recipes_py.tuning.predictions import mean_confusion, prediction_table
from recipes_py.tuning.refitting import refit, refit_with_intervals
from recipes_py.tuning.scores import Run
from recipes_py.tuning.selection import Standings, metric_position, outcome_position
from recipes_py.tuning.tables import long_table, summary_table, wide_table
from recipes_py.verbs import Public

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SHAPE = one_of("long", "wide")


@frozen(eq=False, repr=False)
class TuneResults(Public):
    """What `tune_grid()`, `tune_race_anova()`, `tune_bayes()` and `fit_resamples()` return.

    Where a method takes `metric`, the default is the first metric of the run that every tuned
    parameter can change. For example, a tailor's threshold cannot change a metric of probabilities.
    The methods that choose a candidate warn if it is at the edge of the grid. With several
    outcomes, tables have an `.outcome` column, and a choice needs `outcome`.
    """

    _run: Run

    @property
    def resamples(self) -> Resamples:
        """The resamples that the candidates were scored on."""
        return self._run.resamples

    @property
    def metrics(self) -> MetricSet:
        """The metrics that they were scored by."""
        return self._run.metrics

    def collect_metrics(self, summarize: bool = True, type: str = "long") -> pd.DataFrame:
        """Return each candidate's `mean`, `n` and `std_err` for each metric.

        With `summarize=False` it has each fold's `.estimate` instead. With `type="wide"` each
        metric has a column of its own.

        If each fold holds out one row, `mean` is the metric of all the predictions together, and
        `n` is their number.
        """
        table = long_table(self._run, flag("summarize", summarize))
        return table if _SHAPE("type", type) == "long" else wide_table(self._run, table)

    def collect_predictions(
        self, summarize: bool = False, parameters: Mapping[str, Any] | pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """Return the assessment rows' predictions, from a run with `save_pred=True`.

        `.row` is the 0-based position in the data. `summarize` averages each row's predictions over
        repeats, and `parameters` keeps one candidate.
        """
        return prediction_table(self._run, self._members(parameters), flag("summarize", summarize))

    def collect_extracts(self) -> pd.DataFrame:
        """Return, as `.extracts`, what the run's `extract=` gave for each fold and candidate.

        >>> iris = load_dataset("iris")
        >>> flow = workflow("Sepal.Length ~ Petal.Length", linear_reg())
        >>> results = flow.fit_resamples(vfold_cv(iris, v=3, seed=1), extract=lambda f: f.tidy())
        >>> results.collect_extracts()[".extracts"][0]["term"].tolist()
        ['(Intercept)', 'Petal.Length']
        """
        return extract_table(self._run)

    def conf_mat_resampled(
        self, parameters: Mapping[str, Any] | pd.DataFrame | None = None, tidy: bool = True
    ) -> Any:
        """Return the mean `Freq` of each `Prediction` and `Truth` in a fold. It needs `save_pred`.

        Args:
            parameters: Which candidate, if there are several.
            tidy: False gives what `conf_mat()` does, with its `summary()` and `autoplot()`.

        >>> iris = load_dataset("iris")
        >>> flow = workflow("Species ~ .", discrim_linear())
        >>> results = flow.fit_resamples(vfold_cv(iris, v=5, seed=1), save_pred=True)
        >>> float(results.conf_mat_resampled()["Freq"].sum().round())
        30.0
        """
        if len(members := self._members(parameters)) > 1:
            raise ArgumentError("Choose one candidate, as with parameters=results.select_best().")
        matrix = mean_confusion(self._run, members[0])
        cells = pd.Series(matrix.table.stack(), name="Freq")
        return cells.reset_index() if flag("tidy", tidy) else matrix

    def filter_parameters(
        self,
        *conditions: Callable[[pd.DataFrame], Any],
        parameters: Mapping[str, Any] | pd.DataFrame | None = None,
    ) -> TuneResults:
        """Return the results of only some candidates.

        Args:
            conditions: Functions of the grid, which give True for the candidates to keep.
            parameters: The candidates to keep, as a dict or a frame of some parameters' values.

        >>> iris = load_dataset("iris")
        >>> flow = workflow("Species ~ .", decision_tree("classification", tree_depth=tune()))
        >>> results = flow.tune_grid(vfold_cv(iris, seed=1), grid={"tree_depth": [1, 2, 3]})
        >>> shallow = results.filter_parameters(lambda grid: grid["tree_depth"] < 3)
        >>> shallow.collect_metrics()["tree_depth"].unique().tolist()
        [1, 2]
        """
        candidates = self._run.candidates
        grid = pd.DataFrame(candidates.columns(np.arange(len(candidates))), range(len(candidates)))
        kept = np.ones(len(grid), dtype=bool)
        for condition in conditions:
            kept &= rows_where(grid, condition, "conditions")
        if parameters is not None:
            rows = (
                [parameters]
                if isinstance(parameters, Mapping)
                else as_frame(parameters, "parameters").to_dict("records")
            )
            wanted = [
                {k: v for k, v in row.items() if k in candidates.parameters.ids} for row in rows
            ]
            if not all(wanted):
                raise must_be(
                    "parameters", f"values of {listed(candidates.parameters)}", parameters
                )
            kept &= [any(row.items() <= own.items() for row in wanted) for own in candidates.values]
        if not kept.any():
            raise ArgumentError("No candidate is left. See the values in collect_metrics().")
        return TuneResults(self._run.only(np.flatnonzero(kept).tolist()))

    def collect_notes(self) -> pd.DataFrame:
        """Return every fold's warnings and errors. A failed candidate's row has its `.config`."""
        ids = self.resamples.ids.take([note.fold for note in self._run.notes]).reset_index(
            drop=True
        )
        rows = [(n.warning.location, n.type, str(n.warning), n.config) for n in self._run.notes]
        return ids.join(pd.DataFrame(rows, columns=["location", "type", "note", ".config"]))

    def show_best(
        self, metric: str | Metric | None = None, n: int = 5, *, outcome: Name | None = None
    ) -> pd.DataFrame:
        """Return the `n` best candidates. One that was scored on fewer rows comes after the others.

        It warns if the best lies at an edge of the grid, and the range could go further.
        """
        run, standings = self._run, Standings.of(self._run, metric, outcome)
        members = standings.ranked()[: whole(1)("n", n)]
        if reason := blindness(standings.metric, run.candidates):
            warn(reason)
        warn_of_edges(standings, run.candidates, run.resamples, standings.best())
        return summary_table(
            run, members, outcome_position(run, outcome), metric_position(run, metric)
        )

    def select_best(
        self, metric: str | Metric | None = None, *, outcome: Name | None = None
    ) -> dict[str, Any]:
        """Return the parameters, and `.config`, of the candidate with the best mean."""
        return self._choice(metric, outcome, Standings.best)

    def select_by_one_std_err(
        self,
        *order: str | Descending,
        metric: str | Metric | None = None,
        outcome: Name | None = None,
    ) -> dict[str, Any]:
        """Return the simplest candidate whose mean is within one standard error of the best.

        Each parameter knows its simpler end, so `order` is needed only to say which parameter
        counts first, or for one that has no such end.
        """
        return self._choice(metric, outcome, lambda standings: standings.within_one_std_err(order))

    def select_by_pct_loss(
        self,
        *order: str | Descending,
        metric: str | Metric | None = None,
        limit: float = 2,
        outcome: Name | None = None,
    ) -> dict[str, Any]:
        """Return the simplest candidate whose mean is less than `limit` percent worse than the
        best.
        """
        limit = number(0)("limit", limit)
        return self._choice(metric, outcome, lambda each: each.within_percent(limit, order))

    def fit_best(
        self,
        metric: str | Metric | None = None,
        parameters: Mapping[str, Any] | pd.DataFrame | None = None,
        *,
        outcome: Name | None = None,
    ) -> FittedWorkflow:
        """Fit the best candidate, or the one that `parameters` give, on all the resampled rows."""
        chosen = self.select_best(metric, outcome=outcome) if parameters is None else parameters
        return FittedWorkflow(refit(self._run, chosen))

    def int_conformal_cv(
        self, parameters: Mapping[str, Any] | pd.DataFrame | None = None
    ) -> FittedWorkflow:
        """Fit a candidate so that `predict(type="pred_int")` gives CV+ conformal intervals.

        No rows need to be set aside. The candidate, by default the best, is fitted again on each
        fold, and those fits are kept and saved with it. The folds must hold out each row once.
        """
        return FittedWorkflow(
            refit_with_intervals(
                self._run, self.select_best() if parameters is None else parameters
            )
        )

    def autoplot(
        self,
        metric: str | Metric | None = None,
        *,
        type: str = "marginals",
        outcome: Name | None = None,
        ax: Axes | None = None,
    ) -> Figure:
        """Plot the results.

        Args:
            metric: The one metric to draw; by default, all.
            type: "marginals" draws each metric's mean and standard error against the parameters,
                and marks the best candidate and the one-standard-error choice. "observed" draws the
                outcome against the best candidate's held-out predictions, after `save_pred=True`.
                For `tune_bayes`, "performance" and "parameters" draw those round by round.
            outcome: Which of several outcomes.
            ax: The Axes to draw on. By default, those of a new figure.
        """
        draw = pictures.BY_TYPE[one_of(*pictures.BY_TYPE)("type", type)]
        return draw(self._run, metric, outcome, ax)

    def plot_race(
        self,
        metric: str | Metric | None = None,
        *,
        outcome: Name | None = None,
        ax: Axes | None = None,
    ) -> Figure:
        """Plot each candidate's mean after each resample of a race, until it was dropped."""
        return pictures.race(self._run, metric, outcome, ax)

    def explain(self) -> str:
        """Describe what ran: what the folds shared, and which folds went another way and why."""
        return Text(self._run.explanation)

    def _members(self, parameters: object) -> list[int]:
        """Return the candidates that have these parameters, or all if there are none."""
        candidates = self._run.candidates
        if parameters is None:
            return list(range(len(candidates)))
        wanted = as_candidate(parameters, candidates.parameters)
        members = [at for at, own in enumerate(candidates.values) if own.items() <= wanted.items()]
        if not members:
            raise ArgumentError(f"No candidate has the parameters {wanted}.")
        return members

    def _choice(
        self, metric: str | Metric | None, outcome: Name | None, rule: Callable[[Standings], int]
    ) -> dict[str, Any]:
        candidates, standings = self._run.candidates, Standings.of(self._run, metric, outcome)
        require_sight(standings.metric, candidates)
        member = rule(standings)
        warn_of_edges(standings, candidates, self.resamples, member)
        return {**candidates.values[member], ".config": candidates.configs[member]}

    def _lines(self) -> list[str]:
        lines = [
            f"{counted(len(self._run.candidates), 'candidate')}; {self.resamples.description}",
            f"Metrics: {listed(each.name for each in self._run.metrics)}",
            *event_lines(self._run.metrics, self._run.scores.classes),
        ]
        if self._run.notes:
            lines.append(f"{counted(len(self._run.notes), 'note')}; see collect_notes()")
        return lines

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _repr_html_(self) -> str:
        run = self._run
        standings = Standings.of(run, None, next(iter(run.scores.outcomes), None))
        if len(run.candidates) == 1 or not standings.n.any():
            return html(Section.of_table("Results", self._lines(), self.collect_metrics()))
        table = summary_table(run, standings.ranked()[:5], 0, metric_position(run, None))
        table = table.drop(columns=".estimator")
        return html(Section.of_table("Tuning results, best first", self._lines(), table))


@frozen(eq=False, repr=False)
class LastFit(TuneResults):
    """What `last_fit()` returns: the test rows' metrics and predictions, and the fit itself."""

    _fit: FittedWorkflow

    def collect_metrics(self, summarize: bool = True, type: str = "long") -> pd.DataFrame:
        """Return each metric's `.estimate` on the test rows, in a long or a "wide" table."""
        table = TuneResults.collect_metrics(self, summarize=False, type=type)
        return table.drop(columns="id") if flag("summarize", summarize) else table

    def extract_workflow(self) -> FittedWorkflow:
        """Return the workflow, as fitted on the training rows."""
        return self._fit

    def extract_preprocessor(self) -> Any:
        """Return the recipe as it was before prepping, or the formula."""
        return self._fit.extract_preprocessor()

    def extract_spec_parsnip(self) -> Any:
        """Return the model's specification."""
        return self._fit.extract_spec_parsnip()

    def extract_recipe(self) -> PreppedRecipe:
        """Return the recipe, as prepped on the training rows."""
        return self._fit.extract_recipe()

    def extract_fit_parsnip(self) -> ModelFit:
        """Return the fitted model."""
        return self._fit.extract_fit_parsnip()

    def extract_fit_engine(self) -> Any:
        """Return the engine's own fit."""
        return self._fit.extract_fit_engine()


def run_of(results: TuneResults) -> Run:
    return results._run
