"""Metrics of the classes that each of some probability thresholds would give."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from recipes_py.arguments import flag, must_be, number, several
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Frame, Name
from recipes_py.columns.levels import event_of
from recipes_py.columns.selectors import Term
from recipes_py.errors import InputError, listed, located, warn
from recipes_py.metrics.base import Metric, MetricSet, metric_set
from recipes_py.metrics.classification.classes import j_index, sensitivity, specificity
from recipes_py.metrics.classification.counts import tally_of_tables
from recipes_py.metrics.shared.groups import groups_of
from recipes_py.metrics.shared.labels import check_event_level
from recipes_py.metrics.shared.reading import (
    Columns,
    WeightsColumn,
    complete_rows,
    read_probabilities,
    read_rows,
    require_probabilities,
)
from recipes_py.numerics.arrays import Floats

_COLUMNS = (".threshold", ".metric", ".estimator", ".estimate")


def threshold_perf(
    data: Frame,
    truth: Name,
    estimate: Term,
    thresholds: float | Iterable[float] | None = None,
    metrics: MetricSet | Metric | None = None,
    *,
    by: Columns | None = None,
    na_rm: bool = True,
    event_level: str | None = None,
    case_weights: WeightsColumn = None,
) -> pd.DataFrame:
    """Class metrics of calling a row an event where the event's probability reaches a threshold.

    Where the metrics include sensitivity and specificity, it adds "distance", which is
    `(1 - sensitivity)^2 + (1 - specificity)^2`.

    Args:
        data: A frame that has the truth and the estimate.
        truth: The column of true classes, of which there are two.
        estimate: The column of probabilities, as for `roc_auc`. If it is named after the other
            class, the thresholds still apply to the event's probability.
        thresholds: Numbers from 0 to 1. By default, 21 from 0.5 to 1.
        metrics: Metrics of predicted classes. By default `sensitivity`, `specificity`, `j_index`.
        by: One or more columns whose groups are each scored.
        na_rm: Whether to leave out rows with a missing value. If not, the results are missing.
        event_level: Which class is the event, as for `sens`.
        case_weights: A column of weights.

    Returns:
        A frame with `.threshold`, `.metric`, `.estimator` and `.estimate`.

    >>> frame = pd.DataFrame({"y": [1, 1, 0, 0], "p": [0.9, 0.4, 0.6, 0.1]})
    >>> threshold_perf(frame, "y", "p", thresholds=[0.3, 0.5], metrics=accuracy)
       .threshold   .metric .estimator  .estimate
    0         0.3  accuracy     binary       0.75
    1         0.5  accuracy     binary       0.50
    """
    with located("threshold_perf"):
        given = np.arange(20, 41) / 40 if thresholds is None else thresholds
        cuts = np.unique(several(number(0, 1))("thresholds", given))
        event_level, na_rm = check_event_level("event_level", event_level), flag("na_rm", na_rm)
        chosen = _class_metrics(metrics, event_level)
        rows = read_rows(data, case_weights)
        batch, chances = read_probabilities(rows, truth, estimate, event_level)
        require_probabilities(chances)
        if len(batch.classes) != 2:
            raise InputError(
                f"a threshold parts two classes, and {truth!r} has {listed(batch.classes)}. Set "
                "one class against the rest first."
            )
        keys, groups = groups_of(rows.frame, by)
        if taken := [name for name in keys if name in _COLUMNS]:
            raise InputError(f"`by` has {listed(taken)}, a column of the result. Rename it.")
        event, usable = event_of(batch.classes, event_level), complete_rows(batch, chances)
        values = np.full((len(chosen), len(groups), len(cuts)), np.nan)
        for at, group in enumerate(groups):
            kept = group[usable[group]]
            if not len(kept):
                warn("no row has both a truth and an estimate, so the result is missing.")
            elif na_rm or len(kept) == len(group):
                values[:, at] = _scores(chosen, batch.take(kept), chances[kept, event], cuts, event)
    found = {metric.name: each for metric, each in zip(chosen, values, strict=True)}
    estimators = {metric.name: metric.estimator(batch.classes) for metric in chosen}
    hits, clears = (found.get(name, found.get(name[:4])) for name in ("sensitivity", "specificity"))
    if hits is not None and clears is not None:
        found.setdefault("distance", (1 - hits) ** 2 + (1 - clears) ** 2)
    front = keys.take(np.arange(len(groups)).repeat(len(cuts)))
    tables = []
    for name, each in found.items():
        estimator = estimators.get(name, "binary")
        columns: list[Any] = [np.tile(cuts, len(groups)), name, estimator, each.ravel()]
        tables.append(front.assign(**dict(zip(_COLUMNS, columns, strict=True))))
    return pd.concat(tables, ignore_index=True)


def _class_metrics(metrics: MetricSet | Metric | None, event_level: str | None) -> list[Metric]:
    if metrics is None:
        metrics = metric_set(sensitivity, specificity, j_index)
    chosen = metrics if isinstance(metrics, MetricSet) else metric_set(metrics)
    if any(metric.takes != "class" for metric in chosen):
        raise must_be("metrics", "metrics of predicted classes, such as accuracy", metrics)
    options = {"event_level": event_level} if event_level else {}
    return [metric.with_shared_options(options) for metric in chosen]


def _scores(
    metrics: list[Metric], batch: Batch, chances: Floats, cuts: Floats, event: int
) -> Floats:
    """Metrics by thresholds. One pass over the rows gives every threshold's confusion matrix."""
    cells = 2 * cuts.searchsorted(chances, "right") + batch.y.astype(np.intp)
    between = np.bincount(cells, batch.w, 2 * len(cuts) + 2).reshape(-1, 2)
    tables = np.empty((len(cuts), 2, 2))
    tables[:, event] = between[:0:-1].cumsum(axis=0)[::-1]
    tables[:, 1 - event] = between[:-1].cumsum(axis=0)
    scores, tally = np.empty((len(metrics), len(cuts))), tally_of_tables(tables)
    for at, metric in enumerate(metrics):
        with located(metric.name):
            if metric.merges:
                scores[at] = metric.from_tally(tally, batch.classes)
            else:
                called = (np.where(chances >= cut, event, 1.0 - event) for cut in cuts)
                scores[at] = [metric.score_one(batch, each) for each in called]
    return scores
