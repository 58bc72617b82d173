"""The plots of a run's results."""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from recipes_py.columns.frames import Name
from recipes_py.errors import ArgumentError
from recipes_py.metrics.base import Metric
from recipes_py.plots.regression import observed_plot
from recipes_py.plots.searches import race_plot, rounds_plot
from recipes_py.plots.tuning import Axis, MetricPanel, tuning_plot
from recipes_py.tuning.metric_traits import blindness
from recipes_py.tuning.predictions import prediction_table
from recipes_py.tuning.scores import Run
from recipes_py.tuning.selection import Standings, metric_position, outcome_position

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def marginals(
    run: Run, metric: str | Metric | None, outcome: Name | None, ax: Axes | None
) -> Figure:
    """Plot each metric against the parameters."""
    if not len(run.candidates.parameters):
        raise ArgumentError("Nothing was tuned, so there is no curve; see collect_metrics().")
    values = Standings.of(run, metric, outcome or next(iter(run.scores.outcomes), None)).values
    return tuning_plot(values, _axes(run), _panels(run, metric, outcome), ax=ax)


def performance(
    run: Run, metric: str | Metric | None, outcome: Name | None, ax: Axes | None
) -> Figure:
    """Plot each metric against the round of a sequential search."""
    panels = [
        (each.metric, each.mean, each.std_err, None) for each in _panels(run, metric, outcome)
    ]
    return rounds_plot(_rounds(run), panels, ax)


def parameters(
    run: Run, metric: str | Metric | None, outcome: Name | None, ax: Axes | None
) -> Figure:
    """Plot each parameter against the round of a sequential search."""
    values = run.candidates.columns(np.arange(len(run.candidates)))
    panels = [(axis.label, values[axis.id], None, axis.log_base) for axis in _axes(run)]
    return rounds_plot(_rounds(run), panels, ax)


def observed(
    run: Run, metric: str | Metric | None, outcome: Name | None, ax: Axes | None
) -> Figure:
    """Plot the observed outcome against the best candidate's held-out predictions."""
    outcomes = run.scores.outcomes
    if run.scores.classes or not outcomes:
        raise ArgumentError("type='observed' is for a numeric outcome. See conf_mat_resampled().")
    best = int(Standings.of(run, metric, outcome).ranked()[0])
    table, name = prediction_table(run, [best], True), outcomes[outcome_position(run, outcome)]
    pairs = table[[f".pred_{name}" if outcomes[1:] else ".pred", name]].to_numpy(dtype=float)
    predicted, truth = pairs[np.isfinite(pairs).all(axis=1)].T
    return observed_plot(predicted, truth, name, ax)


def race(run: Run, metric: str | Metric | None, outcome: Name | None, ax: Axes | None) -> Figure:
    """Plot each candidate's mean so far, for as many resamples as it was scored on."""
    if run.scores.pooled:
        raise ArgumentError("Each fold holds out one row, so the folds have no scores to draw.")
    at = metric_position(run, metric)
    scores = pd.DataFrame(run.scores.by_fold[:, :, outcome_position(run, outcome), at])
    means = scores.expanding().mean().where(np.array([fold.tried for fold in run.folds]))
    return race_plot(means.to_numpy(), run.metrics.metrics[at].name, ax)


BY_TYPE = {each.__name__: each for each in (marginals, performance, parameters, observed)}


def _rounds(run: Run) -> tuple[int, ...]:
    if not run.candidates.iterations:
        raise ArgumentError("Only tune_bayes() has rounds to draw. Leave `type` out.")
    return run.candidates.iterations


def _axes(run: Run) -> list[Axis]:
    return [
        Axis(s.id, s.parameter.label if s.id == s.parameter.name else s.id, s.parameter.log_base)
        for s in run.candidates.parameters.slots
    ]


def _panels(run: Run, metric: str | Metric | None, outcome: Name | None) -> list[MetricPanel]:
    panels, outcomes, parameters = [], run.scores.outcomes, run.candidates.parameters
    for name, each in product(
        outcomes if outcomes and outcome is None else [outcome],
        run.metrics if metric is None else [metric],
    ):
        standings = Standings.of(run, each, name)
        best = int(standings.ranked()[0]) if standings.n.any() else None
        simplest = None
        if standings.n.max() > 1 and any(parameters[id].simpler for id in parameters):
            simplest = standings.within_one_std_err(())
        if blindness(standings.metric, run.candidates):
            best = simplest = None
        title = standings.metric.name + (f" of {name}" if len(outcomes) > 1 else "")
        panels.append(MetricPanel(title, standings.mean, standings.std_err, best, simplest))
    return panels
