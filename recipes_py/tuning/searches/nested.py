"""Nested resampling: tune and choose inside each outer fold, and score the choice outside it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import one_of
from recipes_py.columns.frames import Name
from recipes_py.errors import ArgumentError, Text, collecting, counted, distinct
from recipes_py.models.core.model import ResolvedModel
from recipes_py.params.parameter import ParameterSet
from recipes_py.params.tunable import as_candidate
from recipes_py.plots.sections import Section, html
from recipes_py.progress import progress
from recipes_py.recipes.spec import RecipeSpec
from recipes_py.resampling.nested import NestedResamples, require_like_outside
from recipes_py.tuning.candidates import Candidates, grid_candidates
from recipes_py.tuning.control import Control
from recipes_py.tuning.execution.run import Runner
from recipes_py.tuning.metric_traits import event_lines
from recipes_py.tuning.results import TuneResults, run_of
from recipes_py.verbs import Public

Select = Callable[[TuneResults], Mapping[str, Any]]

_RULES: dict[str, Callable[..., Mapping[str, Any]]] = {
    "one_std_err": TuneResults.select_by_one_std_err,
    "best": TuneResults.select_best,
    "pct_loss": TuneResults.select_by_pct_loss,
}


@frozen(eq=False, repr=False)
class NestedResults(Public):
    """What `tune_nested()` returns: an estimate for the whole of tuning, and each fold's choice."""

    _outer: TuneResults
    inner_results: tuple[TuneResults, ...]
    """The tuning results within each outer fold."""
    _choices: tuple[dict[str, Any], ...]

    def collect_metrics(self, summarize: bool = True) -> pd.DataFrame:
        """`mean`, `n` and `std_err` over the outer folds, by metric; or each fold's `.estimate`."""
        return self._outer.collect_metrics(summarize).drop(columns=".config")

    def collect_choices(self) -> pd.DataFrame:
        """Return a row for each outer fold, with the parameters that it chose."""
        return self._outer.resamples.ids.join(pd.DataFrame(list(self._choices)))

    def collect_predictions(self, summarize: bool = False) -> pd.DataFrame:
        """Return the outer assessment rows' predictions, from a run with `save_pred=True`."""
        return self._outer.collect_predictions(summarize).drop(columns=".config")

    def collect_extracts(self) -> pd.DataFrame:
        """Return what the run's `extract=` gave for each outer fold's fit."""
        return self._outer.collect_extracts().drop(columns=".config")

    def collect_notes(self) -> pd.DataFrame:
        """Return each outer fold's warnings and errors, with those of the tuning within it."""
        return self._outer.collect_notes().drop(columns=".config")

    def explain(self) -> str:
        """Describe what the work within an outer fold shared."""
        lead = f"Within each of {counted(len(self.inner_results), 'outer fold')}:"
        return Text(f"{lead}\n{self.inner_results[0].explain()}")

    @property
    def _facts(self) -> list[str]:
        run = run_of(self._outer)
        return [run.resamples.description, *event_lines(run.metrics, run.scores.classes)]

    def __repr__(self) -> str:
        tables = self.collect_metrics(), self.collect_choices()
        shown = (table.to_string(index=False, max_rows=20) for table in tables)
        return "\n\n".join(["\n".join(self._facts), *shown])

    def _repr_html_(self) -> str:
        return html(
            Section.of_table("Results", self._facts, self.collect_metrics()),
            Section.of_table("What each outer fold chose", (), self.collect_choices()),
        )


def tune_nested(
    recipe_spec: RecipeSpec,
    model: ResolvedModel,
    resamples: NestedResamples,
    grid: object,
    param_info: object,
    select: str | Select,
    outcome: Name | None,
    control: Control,
) -> NestedResults:
    choose = (
        select
        if callable(select)
        else partial(_RULES[one_of(*_RULES)("select", select)], outcome=outcome)
    )
    inner_sets = [inner.without_apparent() for inner in resamples.inner_resamples]
    if select == "one_std_err" and min(map(len, inner_sets)) < 2:
        raise ArgumentError(
            "The one-standard-error rule needs several inner resamples. Use vfold_cv() inside, or "
            "select='best'."
        )
    for inner in inner_sets:
        require_like_outside(resamples, inner)
    outer = Runner(recipe_spec, model, resamples, evolve(control, reuse=False))
    inside = evolve(control, save_pred=False, extract=None)
    inner_results, choices, folds = [], [], []
    with outer, progress(len(resamples), control.verbose, unit="fold") as tick:
        for at, inner in enumerate(inner_sets):
            with collecting() as warnings:
                candidates = grid_candidates(recipe_spec, model, inner, grid, param_info)
                with Runner(recipe_spec, model, inner, inside) as runner:
                    results = TuneResults(
                        runner.finish(candidates, runner.run(candidates, lambda done: None))
                    )
                values = as_candidate(choose(results), candidates.parameters)
            chosen = Candidates.of(*candidates.finalized(values), ParameterSet(()), [{}])
            (fold,) = outer.run(chosen, lambda done: None, [at])
            # The outer run names its own folds, in place of the inner ones.
            fold.warnings = distinct(fold.warnings + [each.with_context("") for each in warnings])
            inner_results.append(results)
            choices.append(
                {id: values[id] for id in (*candidates.parameters, ".config") if id in values}
            )
            folds.append(fold)
            tick(1)
    return NestedResults(
        TuneResults(outer.finish(chosen, folds)), tuple(inner_results), tuple(choices)
    )
