"""What tuning must know about a metric: its chance level, its event, and which parameters it
ignores.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from recipes_py.columns.batch import Batch
from recipes_py.columns.levels import Levels, event_of
from recipes_py.errors import ArgumentError, collecting, listed
from recipes_py.metrics.base import Metric, MetricSet
from recipes_py.metrics.classification.averaging import AveragedMetric
from recipes_py.metrics.classification.classes import BalAccuracy, JIndex, Kap, Mcc
from recipes_py.metrics.classification.probability import CurveArea, PrAuc, average_precision
from recipes_py.metrics.clusters import SseTotal
from recipes_py.metrics.custom import FunctionMetric, TweakedMetric
from recipes_py.metrics.regression.error_ratios import Iic
from recipes_py.metrics.regression.numeric import Ccc, Rsq
from recipes_py.numerics.arrays import Floats
from recipes_py.params.tunable import open_arguments
from recipes_py.tuning.candidates import Candidates


def at_least_chance(
    scores: Floats, metrics: MetricSet, truth: Batch, predictions: Floats
) -> Floats:
    """Raise pooled measures of association (candidates by metrics) to their chance level.

    Leaving a row out moves the fit away from that row's outcome. So the pooled predictions of a
    model that knows nothing run exactly against the truth, with an AUC of 0 and an rsq of 1.
    """
    scores = scores.copy()
    for own, metric in zip(scores.T, map(_untweaked, metrics), strict=True):
        if isinstance(metric, Rsq):
            centred = truth.y - np.average(truth.y, weights=truth.w)
            deviations = predictions - predictions[:, :1]
            with np.errstate(invalid="ignore", over="ignore"):
                own *= deviations @ (centred if truth.w is None else centred * truth.w) > 0
        elif (chance := _chance_level(metric, truth)) is not None:
            own[own < chance] = chance
    return scores


def _chance_level(metric: Metric, truth: Batch) -> float | None:
    if isinstance(metric, Ccc | Iic | Kap | Mcc | JIndex):
        return 0.0
    if isinstance(metric, BalAccuracy):
        return 0.5
    if not isinstance(metric, CurveArea):
        return None
    if isinstance(metric, PrAuc):
        # The area's first trapezoid is too kind to constant scores, whose precision is the event's
        # share.
        metric = average_precision.with_options(
            event_level=metric.event_level, estimator=metric.chosen_estimator
        )
    with collecting():
        return float(metric.score(truth, np.ones((1, len(truth), len(truth.classes))))[0])


def deciding_position(
    metrics: MetricSet, searches: Sequence[Candidates], *, every: bool = False
) -> int:
    """Find the first metric that every tuned parameter can change, or else the first of all."""
    for position, metric in enumerate(metrics):
        if not any(blindness(metric, each, every=every) for each in searches):
            return position
    return 0


def blindness(metric: Metric, candidates: Candidates, *, every: bool = False) -> str | None:
    """Say why a metric cannot choose among some candidates, if it cannot.

    With `every`, the parameters that have had only one value so far count too.
    """
    holders: Sequence[object] = [each for each in candidates.model.adjustments if each.decides]
    hint = "Choose by another metric, such as silhouette_avg."
    if holders and metric.takes == "prob":
        hint = (
            "It reads the probabilities, and that setting changes only the class. Put a metric of "
            "classes, such as j_index, f_meas or one from new_class_metric(), in `metrics`, and "
            "choose by it."
        )
    elif isinstance(_untweaked(metric), SseTotal):
        holders = [candidates.model.engine]
    else:
        return None
    ids = [id for each in holders for id in open_arguments(each).values()]
    if not (ids := [id for id in ids if every or candidates.varies(id)]):
        return None
    return f"{metric.name} is the same for every {listed(ids)}, so it cannot choose one. {hint}"


def require_sight(metric: Metric, candidates: Candidates, *, every: bool = False) -> None:
    """Refuse to choose by a metric that a tuned parameter cannot change."""
    if reason := blindness(metric, candidates, every=every):
        raise ArgumentError(reason)


def guiding_position(metrics: MetricSet, candidates: Candidates, *, every: bool = False) -> int:
    """Find the metric that guides a search. Refuse if each metric ignores some parameter."""
    position = deciding_position(metrics, [candidates], every=every)
    require_sight(metrics.metrics[position], candidates, every=every)
    return position


def own_event_level(metric: Metric) -> str | None:
    """Return the `event_level` that a metric has been given, if any."""
    inner = _untweaked(metric)
    options = inner.options if isinstance(inner, FunctionMetric) else {}
    return getattr(inner, "event_level", options.get("event_level"))


def event_lines(metrics: MetricSet, classes: Levels) -> list[str]:
    """Say which of two classes the metrics look for, if that changes any of them."""
    names: dict[int, list[str]] = {}
    for metric in metrics if len(classes) == 2 else ():
        inner = _untweaked(metric)
        if (isinstance(inner, FunctionMetric) and "event_level" in inner.option_names) or (
            isinstance(inner, AveragedMetric) and inner.estimator(classes) == "binary"
        ):
            names.setdefault(event_of(classes, own_event_level(metric)), []).append(metric.name)
    return [
        f"The event is {listed([classes[at]])} for {', '.join(own)}; "
        f"event_level={'first' if at else 'second'!r} makes it {listed([classes[1 - at]])}"
        for at, own in names.items()
    ]


def _untweaked(metric: Metric) -> Metric:
    return _untweaked(metric.metric) if isinstance(metric, TweakedMetric) else metric
