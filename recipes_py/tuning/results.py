"""What a run gives back: tables of its metrics, predictions and notes, and ways to choose."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, number, one_of, whole
from recipes_py.columns.ordering import Descending
from recipes_py.errors import ArgumentError, Text, counted, listed
from recipes_py.fitting.fitted_workflow import FittedWorkflow, fit_workflow
from recipes_py.metrics.base import Metric, MetricSet
from recipes_py.models.model_fit import ModelFit
from recipes_py.numerics.arrays import Positions
from recipes_py.params.tunable import as_candidate
from recipes_py.plots.cards import Card, html
from recipes_py.plots.tuning import Axis, Panel, tuning_plot
from recipes_py.recipes.prepped_recipe import PreppedRecipe
from recipes_py.resampling.splits import Resamples
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.edges import warn_of_edges
from recipes_py.tuning.notes import Note
from recipes_py.tuning.predictions import prediction_table
from recipes_py.tuning.scores import Scores
from recipes_py.tuning.scoring import FoldResult
from recipes_py.tuning.selection import Standings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHAPE = one_of("long", "wide")


@frozen(kw_only=True, eq=False, repr=False)
class TuneResults:
    """What `tune_grid()`, `tune_race_anova()`, `tune_bayes()` and `fit_resamples()` return.

    Wherever a method takes `metric`, the default is the first of the run's metric set.
    """

    candidates: Candidates
    resamples: Resamples
    metrics: MetricSet
    folds: tuple[FoldResult, ...]
    scores: Scores
    notes: tuple[Note, ...]
    _explanation: str
    _has_predictions: bool

    def collect_metrics(self, summarize: bool = True, type: str = "long") -> pd.DataFrame:
        """Each candidate's `mean`, `n` and `std_err` by metric; or each fold's `.estimate`.

        With `type="wide"` the means, or the estimates, are in a column for each metric.

        After `loo_cv`, `mean` is the metric of all the predictions together and `n` their number.
        """
        table = self._long_metrics(flag("summarize", summarize))
        return table if _SHAPE("type", type) == "long" else self._widened(table)

    def collect_predictions(
        self, summarize: bool = False, parameters: Mapping[str, Any] | pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """The assessment rows' predictions, from a run with `save_pred=True`.

        `.row` is the 0-based position in the data. `summarize` averages each row's predictions over
        repeats, and `parameters` keeps one candidate.
        """
        if not self._has_predictions:
            raise ArgumentError("No predictions were kept. Run it again with save_pred=True.")
        members = list(range(len(self.candidates)))
        if parameters is not None:
            wanted = as_candidate(parameters, self.candidates.parameters)
            members = [m for m in members if self.candidates.values[m].items() <= wanted.items()]
            if not members:
                raise ArgumentError(f"No candidate has the parameters {wanted}.")
        return prediction_table(
            self.candidates, self.resamples, self.folds, members, flag("summarize", summarize)
        )

    def collect_notes(self) -> pd.DataFrame:
        """Every fold's warnings and errors. A failed candidate's row has its `.config`."""
        ids = self.resamples.ids.take([note.fold for note in self.notes]).reset_index(drop=True)
        rows = [(note.location, note.type, note.text, note.config) for note in self.notes]
        return ids.join(pd.DataFrame(rows, columns=["location", "type", "note", ".config"]))

    def show_best(self, metric: str | Metric | None = None, n: int = 5) -> pd.DataFrame:
        """The `n` best candidates. One that was scored on fewer folds comes after the others.

        It warns if the best lies at an edge of the grid, and the range could go further.
        """
        column, standings = self._metric_column(metric), self.standings(metric)
        members = standings.ranked()[: whole(1)("n", n)]
        warn_of_edges(standings, self.candidates, self.resamples)
        return self._summary(members, np.full(len(members), column))

    def select_best(self, metric: str | Metric | None = None) -> dict[str, Any]:
        """The parameters, and `.config`, of the candidate with the best mean."""
        return self._choice(self.standings(metric).best())

    def select_by_one_std_err(
        self, *order: str | Descending, metric: str | Metric | None = None
    ) -> dict[str, Any]:
        """The simplest candidate whose mean is within one standard error of the best.

        Each parameter knows its simpler end, so `order` is needed only to say which parameter
        counts first, or for one that has no such end.
        """
        return self._choice(self.standings(metric).within_one_std_err(order))

    def select_by_pct_loss(
        self, *order: str | Descending, metric: str | Metric | None = None, limit: float = 2
    ) -> dict[str, Any]:
        """The simplest candidate whose mean is less than `limit` percent worse than the best."""
        return self._choice(self.standings(metric).within_percent(number(0)("limit", limit), order))

    def fit_best(
        self,
        metric: str | Metric | None = None,
        parameters: Mapping[str, Any] | pd.DataFrame | None = None,
    ) -> FittedWorkflow:
        """Fit the best candidate, or the one that `parameters` give, on all the resampled rows."""
        chosen = self.select_best(metric) if parameters is None else parameters
        values = as_candidate(chosen, self.candidates.parameters)
        return fit_workflow(*self.candidates.finalized(values), self.resamples.data)

    def autoplot(self, metric: str | Metric | None = None) -> Figure:
        """Each metric's mean and standard error, with the one-SE band and both choices marked."""
        parameters = self.candidates.parameters
        if not len(parameters):
            raise ArgumentError("Nothing was tuned, so there is no curve; see collect_metrics().")
        axes = [
            Axis(
                s.id, s.parameter.label if s.id == s.parameter.name else s.id, s.parameter.log_base
            )
            for s in parameters.slots
        ]
        panels = []
        for each in self.metrics if metric is None else [metric]:
            standings = self.standings(each)
            best = standings.best() if standings.n.any() else None
            simplest = None
            if standings.n.max() > 1 and any(parameters[id].simpler for id in parameters):
                simplest = standings.within_one_std_err(())
            panels.append(
                Panel(standings.metric.name, standings.mean, standings.std_err, best, simplest)
            )
        return tuning_plot(self._values, axes, panels)

    def explain(self) -> str:
        """A few lines on what work the folds and the candidates shared."""
        return Text(self._explanation)

    def standings(self, metric: str | Metric | None = None) -> Standings:
        column = self._metric_column(metric)
        mean, n, std_err = self.scores.mean, self.scores.n, self.scores.std_err
        chosen = self.metrics.metrics[column]
        return Standings(
            chosen,
            self.candidates.parameters,
            self._values,
            mean[:, column],
            n[:, column],
            std_err[:, column],
        )

    @cached_property
    def _values(self) -> pd.DataFrame:
        every = np.arange(len(self.candidates))
        return pd.DataFrame(self.candidates.columns(every), index=every)

    def _widened(self, table: pd.DataFrame) -> pd.DataFrame:
        count, ids = len(self.metrics.metrics), [id for id in ("id", "id2") if id in table]
        values = table[".estimate" if ".estimate" in table else "mean"].to_numpy()
        keys = [*self.candidates.parameters.ids, *table.filter([".config", ".iter"]), *ids]
        wide = pd.DataFrame(values.reshape(-1, count), columns=table[".metric"][:count].tolist())
        return pd.concat([table[keys][::count].reset_index(drop=True), wide], axis=1)

    def _long_metrics(self, summarize: bool) -> pd.DataFrame:
        folds, candidates, metrics = self.scores.by_fold.shape
        if summarize:
            by_name = np.argsort([metric.name for metric in self.metrics])
            return self._summary(
                np.repeat(np.arange(candidates), metrics), np.tile(by_name, candidates)
            )
        member, fold, metric = np.indices((candidates, folds, metrics)).reshape(3, -1)
        table = self._table(
            member, metric, {".estimate": self.scores.by_fold[fold, member, metric]}
        )
        ids = pd.DataFrame({"id": ["pooled"]}) if self.resamples.pooled else self.resamples.ids
        return pd.concat([ids.take(fold).reset_index(drop=True), table], axis=1)

    def _summary(self, member: Positions, metric: Positions) -> pd.DataFrame:
        names = ("mean", "n", "std_err")
        figures = {name: getattr(self.scores, name)[member, metric] for name in names}
        return self._table(member, metric, figures)

    def _table(self, member: Positions, metric: Positions, figures: dict[str, Any]) -> pd.DataFrame:
        rounds = self.candidates.iterations
        classes = max((fold.classes for fold in self.folds), key=len)
        return pd.DataFrame(
            {
                **self.candidates.columns(member),
                ".metric": np.array([each.name for each in self.metrics])[metric],
                ".estimator": np.array([each.estimator(classes) for each in self.metrics])[metric],
                **figures,
                ".config": np.array(self.candidates.configs)[member],
                **({".iter": np.array(rounds)[member]} if rounds else {}),
            },
            copy=False,
        )

    def _metric_column(self, metric: str | Metric | None) -> int:
        names = [each.name for each in self.metrics]
        name = metric.name if isinstance(metric, Metric) else metric
        return 0 if name is None else names.index(one_of(*names)("metric", name))

    def _choice(self, member: int) -> dict[str, Any]:
        return {**self.candidates.values[member], ".config": self.candidates.configs[member]}

    def _lines(self) -> list[str]:
        lines = [
            f"{counted(len(self.candidates), 'candidate')}; {self.resamples.description}",
            f"Metrics: {listed(each.name for each in self.metrics)}",
        ]
        if self.notes:
            lines.append(f"{counted(len(self.notes), 'note')}; see collect_notes()")
        return lines

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _repr_html_(self) -> str:
        standings = self.standings()
        if len(self.candidates) == 1 or not standings.n.any():
            return html(Card.of_table("Results", self._lines(), self.collect_metrics()))
        best = standings.ranked()[:5]
        table = self._summary(best, np.zeros_like(best)).drop(columns=".estimator")
        return html(Card.of_table("Tuning results, best first", self._lines(), table))


@frozen(kw_only=True, eq=False, repr=False)
class LastFit(TuneResults):
    """What `last_fit()` returns: the test rows' metrics and predictions, and the fit itself."""

    _fit: FittedWorkflow

    @classmethod
    def of(cls, results: TuneResults, fit: FittedWorkflow) -> LastFit:
        shared = {str(f.alias): getattr(results, f.name) for f in attrs.fields(TuneResults)}
        return cls(**shared, fit=fit)

    def collect_metrics(self, summarize: bool = True, type: str = "long") -> pd.DataFrame:
        """Each metric's `.estimate` on the test rows; with `type="wide"`, in its own column."""
        table = TuneResults.collect_metrics(self, summarize=False, type=type)
        return table.drop(columns="id") if flag("summarize", summarize) else table

    def extract_workflow(self) -> FittedWorkflow:
        """The workflow, as fitted on the training rows."""
        return self._fit

    def extract_recipe(self) -> PreppedRecipe:
        """The recipe, as prepped on the training rows."""
        return self._fit.extract_recipe()

    def extract_fit_parsnip(self) -> ModelFit:
        """The fitted model."""
        return self._fit.extract_fit_parsnip()

    def extract_fit_engine(self) -> Any:
        """The engine's own fit."""
        return self._fit.extract_fit_engine()
