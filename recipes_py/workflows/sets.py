"""`workflow_set()`: many workflows, tuned on the same folds and ranked together."""

from __future__ import annotations

import inspect
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, product
from typing import TYPE_CHECKING, Any

import pandas as pd
from attrs import evolve, field, frozen

from recipes_py.arguments import flag, instance, must_be, number, one_of, optional, text
from recipes_py.columns.frames import Name
from recipes_py.columns.weights import CaseWeights
from recipes_py.errors import (
    ArgumentError,
    ArgumentTypeError,
    FitError,
    collecting,
    counted,
    issue,
    listed,
    located,
    warn,
)
from recipes_py.fitting.fitted_workflow import FittedWorkflow
from recipes_py.metrics.base import Metric
from recipes_py.models.core.spec import ModelSpec, resolved_model_of
from recipes_py.params.parameter import Parameter, ParameterSet
from recipes_py.plots.ranking import ranking_plot
from recipes_py.plots.sections import Section, html
from recipes_py.recipes.recipe import Recipe
from recipes_py.resampling.splits import Resamples
from recipes_py.rng import rewinding, seeded
from recipes_py.tuning.comparison import ranking, ranking_metric
from recipes_py.tuning.control import RunOptions
from recipes_py.tuning.metric_traits import event_lines
from recipes_py.tuning.results import TuneResults, run_of
from recipes_py.tuning.selection import metric_position
from recipes_py.verbs import Public, unknown_keyword
from recipes_py.workflows.workflow import Workflow, checked_resamples, workflow, workflow_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SEARCHES = ("tune_grid", "tune_race_anova", "tune_bayes", "tune_cluster", "fit_resamples")


def workflow_set(
    preproc: Mapping[str, Recipe | str] | Sequence[Recipe | str],
    models: Mapping[str, ModelSpec] | Sequence[ModelSpec],
    cross: bool = True,
    case_weights: CaseWeights | None = None,
) -> WorkflowSet:
    """Make a workflow of every recipe or formula with every model, or with `cross=False` of pairs.

    Give each a name in a dict. A workflow's id is `<recipe>_<model>`. All get any `case_weights`.

    >>> iris = load_dataset("iris")
    >>> formulas = {"one": "Sepal.Width ~ Petal.Width", "all": "Sepal.Width ~ ."}
    >>> both = workflow_set(formulas, {"lm": linear_reg()})
    >>> both = both.workflow_map(resamples=vfold_cv(iris, seed=1), metrics=metric_set(rmse))
    >>> both.rank_results()["wflow_id"].tolist()
    ['all_lm', 'one_lm']
    """
    left, right = _named("preproc", preproc), _named("models", models)
    if flag("cross", cross) or 1 in (len(left), len(right)):
        pairs = list(product(left, right))
    elif len(left) == len(right):
        pairs = list(zip(left, right, strict=True))
    else:
        raise ArgumentError("With cross=False, `preproc` and `models` must be equally many.")
    workflows = {f"{a}_{b}": workflow(left[a], right[b]) for a, b in pairs}
    if case_weights is not None:
        workflows = {id: each.add_case_weights(case_weights) for id, each in workflows.items()}
    if len(workflows) < len(pairs):
        raise ArgumentError("Two workflows would have the same id. Rename a recipe or a model.")
    return WorkflowSet(workflows)


def as_workflow_set(**workflows: Workflow | TuneResults) -> WorkflowSet:
    """Make a set of workflows, or of the results of their runs. The keywords are their ids."""
    if not workflows:
        raise ArgumentError("A set needs at least one workflow, given by keyword.")
    results = {id: each for id, each in workflows.items() if isinstance(each, TuneResults)}
    if len(results) == len(workflows):
        flows = {id: workflow_of(run_of(each).candidates) for id, each in results.items()}
        return WorkflowSet(flows, results=results)
    expected = "a workflow, unless all are results"
    return WorkflowSet({id: instance(Workflow, expected)(id, w) for id, w in workflows.items()})


@frozen(eq=False, repr=False)
class WorkflowSet(Public):
    """What `workflow_set()` returns. Every method gives a new set, a table or a plot."""

    _workflows: Mapping[str, Workflow]
    _options: Mapping[str, Mapping[str, Any]] = field(factory=dict)
    _results: Mapping[str, TuneResults | FitError] = field(factory=dict)

    @property
    def wflow_id(self) -> list[str]:
        """The workflows' ids."""
        return list(self._workflows)

    def bind_rows(self, *others: WorkflowSet) -> WorkflowSet:
        """Join sets, with their options and any results. Their ids must all differ.

        >>> one = workflow_set({"a": "y ~ a"}, [linear_reg()])
        >>> one.bind_rows(workflow_set({"b": "y ~ b"}, [linear_reg()])).wflow_id
        ['a_linear_reg', 'b_linear_reg']
        """
        sets = [self, *(instance(WorkflowSet, "a workflow set")("others", e) for e in others)]
        if twice := [id for id, count in Counter(chain(*sets)).items() if count > 1]:
            raise ArgumentError(f"More than one set has the id {listed(twice)}. Rename it in one.")
        if len({bool(each._results) for each in sets}) > 1:
            raise ArgumentError("Only some of the sets have results. Join them before, or run all.")
        return WorkflowSet(
            {id: flow for each in sets for id, flow in each._workflows.items()},
            {id: options for each in sets for id, options in each._options.items()},
            {id: result for each in sets for id, result in each._results.items()},
        )

    def option_add(self, id: str | Sequence[str] | None = None, **options: Any) -> WorkflowSet:
        """Give some workflows, by default all, arguments of their own, such as a `grid`."""
        ids = self.wflow_id if id is None else [id] if isinstance(id, str) else id
        added = {self._id(each): {**self._options.get(each, {}), **options} for each in ids}
        return evolve(self, options={**self._options, **added})

    def workflow_map(
        self,
        fn: str = "tune_grid",
        *,
        resamples: Resamples,
        seed: int | None = None,
        **arguments: Any,
    ) -> WorkflowSet:
        """Run "tune_grid", "tune_race_anova", "tune_bayes" or "fit_resamples" on each workflow.

        `arguments` go to each run, and those from `option_add` take their place. A workflow with
        nothing to tune is just resampled. Each starts from the same `seed`, if one is given. If all
        the fits of one workflow fail, it is left out with a warning.
        """
        one_of(*_SEARCHES)("fn", fn)
        specs = [each.extract_spec_parsnip() for each in self._workflows.values()]
        if len({resolved_model_of(spec).mode for spec in specs}) > 1:
            raise ArgumentError("The set mixes regression and classification. Make one for each.")
        calls = {}
        for id, each in self._workflows.items():
            given = {**arguments, **self._options.get(id, {})}
            tuned = each.tune_ids
            _require_known(given, fn)
            shared = {k: v for k, v in given.items() if k in RunOptions.__annotations__}
            if not tuned and fn != "fit_resamples":
                given = shared | {name: given.get(name) for name in ("metrics", "seed")}
            with located(id):
                # A splitter is asked once, so that even an unseeded one gives all the same folds.
                resamples = checked_resamples(each, resamples, given.get("metrics"), **shared)
            arguments.pop("data", None)
            given.pop("data", None)
            calls[id] = getattr(each, fn if tuned else "fit_resamples"), given
        results: dict[str, TuneResults | FitError] = {}
        with rewinding():
            for id, (run, given) in calls.items():
                try:
                    with collecting() as warnings, located(id), seeded(seed):
                        results[id] = run(resamples, **given)
                except FitError as error:
                    results[id] = error
                    warn(f"Every fit failed, so this workflow has no results. {error}")
                for each_warning in warnings:
                    issue(type(each_warning)(f"{id}: {each_warning}"))
        if all(isinstance(result, FitError) for result in results.values()):
            raise next(each for each in results.values() if isinstance(each, FitError))
        return evolve(self, results=results)

    def rank_results(
        self,
        rank_metric: str | Metric | None = None,
        select_best: bool = False,
        *,
        outcome: Name | None = None,
    ) -> pd.DataFrame:
        """Rank every candidate, or with `select_best` each workflow's best, by one metric.

        One that was scored on fewer rows comes after the others, whatever its mean.

        `diff` is a candidate's metric less that of the first, and `diff_std_err` its standard error
        over the shared folds. That allows for the rows that resamples have in common, which
        `std_err` does not, so more repeats do not take it to zero. A difference of under about two
        such standard errors may well be chance.

        For `k` differences with a variance of `s**2`, it is `s * sqrt(1 / k + r)`. In
        cross-validation and the bootstrap, `r` is the ratio of held-out rows to the others (Nadeau
        and Bengio's correction). For slices of time it comes from the rows that the slices share,
        and does not allow for errors that are correlated in time. In simulations, equally good
        models differed by over two such errors in 0 to 8% of cases, but in 21% with only two folds.
        """
        runs = {id: run_of(each) for id, each in self._runs.items()}
        table = ranking(runs, rank_metric, flag("select_best", select_best), outcome)
        table.insert(6, "preprocessor", table["wflow_id"].map(self._preprocessors))
        table.insert(7, "model", table["wflow_id"].map(self._models))
        return table

    def collect_metrics(self, summarize: bool = True) -> pd.DataFrame:
        """Return each workflow's `collect_metrics()`, without the parameters."""
        return self._stacked(lambda run: run.collect_metrics(summarize))

    def collect_predictions(
        self, summarize: bool = True, select_best: bool = False, *, outcome: Name | None = None
    ) -> pd.DataFrame:
        """Return each workflow's predictions, or its best candidate's, after `save_pred=True`."""
        best = flag("select_best", select_best)
        return self._stacked(
            lambda run: run.collect_predictions(
                summarize, run.select_best(outcome=outcome) if best else None
            )
        )

    def collect_extracts(self) -> pd.DataFrame:
        """Return what `extract=` gave for each workflow, fold and candidate."""
        return self._stacked(TuneResults.collect_extracts)

    def collect_notes(self) -> pd.DataFrame:
        """Return each workflow's warnings and errors."""
        return self._stacked(TuneResults.collect_notes)

    def autoplot(
        self,
        rank_metric: str | Metric | None = None,
        metric: str | Metric | None = None,
        select_best: bool = False,
        std_errs: float = 1.645,
        *,
        id: str = "workflow_set",
        type: str | None = None,
        outcome: Name | None = None,
        ax: Axes | None = None,
    ) -> Figure:
        """Plot the means of `rank_results()`, with bars of `std_errs` standard errors.

        `type="class"` colours them by the kind of model, and "wflow_id" by the workflow. With a
        workflow's `id`, it is the `autoplot(metric, type=)` of that workflow's results.
        """
        if id != "workflow_set":
            own = self.extract_workflow_set_result(id)
            return own.autoplot(metric, type=type or "marginals", outcome=outcome, ax=ax)
        by = (
            "model"
            if optional(one_of("class", "wflow_id"))("type", type) == "class"
            else "wflow_id"
        )
        table = self.rank_results(rank_metric or metric, select_best, outcome=outcome)
        if metric is not None:
            run = run_of(next(iter(self._runs.values())))
            name = run.metrics.metrics[metric_position(run, metric)].name
            table = table[table[".metric"] == name]
        return ranking_plot(table, number(0)("std_errs", std_errs), ax=ax, by=by)

    def fit_best(
        self, metric: str | Metric | None = None, *, outcome: Name | None = None
    ) -> FittedWorkflow:
        """Fit the best candidate of all on all the resampled rows."""
        metric = ranking_metric({id: run_of(each) for id, each in self._runs.items()}, metric)
        best = self.rank_results(metric, select_best=True, outcome=outcome)["wflow_id"].iloc[0]
        return self._runs[best].fit_best(metric, outcome=outcome)

    def extract_parameter_set_dials(self, id: str) -> ParameterSet:
        """Return the arguments that one of the workflows has left as `tune()`."""
        return self.extract_workflow(id).extract_parameter_set_dials()

    def extract_parameter_dials(self, id: str, parameter: str) -> Parameter:
        """Return the range of one such argument."""
        return self.extract_parameter_set_dials(id)[parameter]

    def extract_workflow(self, id: str) -> Workflow:
        """Return one of the workflows."""
        return self._workflows[self._id(id)]

    def extract_workflow_set_result(self, id: str) -> TuneResults:
        """Return one workflow's results."""
        if self._id(id) not in self._runs:
            raise ArgumentError(f"{id!r} has no results, because {self._results[id]}")
        return self._runs[id]

    @property
    def _runs(self) -> dict[str, TuneResults]:
        if not self._results:
            raise ArgumentError("The set has no results yet. Use what workflow_map() returns.")
        return {id: each for id, each in self._results.items() if isinstance(each, TuneResults)}

    @cached_property
    def _preprocessors(self) -> dict[str, str]:
        return {
            id: "formula" if isinstance(each.extract_preprocessor(), str) else "recipe"
            for id, each in self._workflows.items()
        }

    @cached_property
    def _models(self) -> dict[str, str]:
        return {id: each.extract_spec_parsnip().model for id, each in self._workflows.items()}

    def _stacked(self, table_of: Any) -> pd.DataFrame:
        tables = []
        for id, run in self._runs.items():
            table = table_of(run).drop(
                columns=[*run_of(run).candidates.parameters, ".iter"], errors="ignore"
            )
            about = {"wflow_id": id, "preproc": self._preprocessors[id], "model": self._models[id]}
            tables.append(pd.concat([pd.DataFrame(about, index=table.index), table], axis=1))
        return pd.concat([each for each in tables if len(each)] or tables[:1], ignore_index=True)

    def _id(self, id: str) -> str:
        return str(one_of(*self._workflows)("id", id))

    def _overview(self) -> pd.DataFrame:
        def state(id: str) -> str:
            result = self._results.get(id)
            if isinstance(result, TuneResults):
                return counted(len(run_of(result).candidates), "candidate")
            return "not run" if result is None else "failed"

        rows = [(id, self._preprocessors[id], self._models[id], state(id)) for id in self]
        return pd.DataFrame(rows, columns=["wflow_id", "preprocessor", "model", "result"])

    def _events(self) -> list[str]:
        runs = [run_of(each) for each in self._results.values() if isinstance(each, TuneResults)]
        lines = (line for run in runs for line in event_lines(run.metrics, run.scores.classes))
        return list(dict.fromkeys(lines))

    def __len__(self) -> int:
        return len(self._workflows)

    def __iter__(self) -> Iterator[str]:
        return iter(self._workflows)

    def __repr__(self) -> str:
        return "\n".join(["Workflow set", self._overview().to_string(index=False), *self._events()])

    def _repr_html_(self) -> str:
        return html(Section.of_table("Workflow set", self._events(), self._overview()))


def _require_known(arguments: Mapping[str, Any], fn: str) -> None:
    """Refuse a misspelt argument, which a workflow with nothing to tune would not be given."""
    own = inspect.signature(getattr(Workflow, fn.replace("cluster", "grid"))).parameters
    known = [
        *(name for name in own if name not in ("self", "options")),
        *RunOptions.__annotations__,
    ]
    if unknown := [name for name in arguments if name not in known]:
        raise ArgumentTypeError(f"{fn}: {unknown_keyword(unknown[0], known)}")


def _named(argument: str, given: Any) -> dict[str, Any]:
    if isinstance(given, Mapping) and given:
        return {text(f"a name in {argument}", name): each for name, each in given.items()}
    if not isinstance(given, list | tuple) or not given:
        raise must_be(argument, "a dict by name, or a list", given, wrong_type=True)
    kinds = [
        "formula" if isinstance(each, str) else getattr(each, "model", "recipe") for each in given
    ]
    return {
        kind if kinds.count(kind) == 1 else f"{kind}_{place}": each
        for place, (kind, each) in enumerate(zip(kinds, given, strict=True), start=1)
    }
