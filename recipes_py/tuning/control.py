"""The options that every kind of run takes."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from attrs import frozen

from recipes_py.arguments import flag, instance, must_be, optional, whole
from recipes_py.errors import ArgumentError, listed
from recipes_py.metrics.base import Metric, MetricSet, metric_set
from recipes_py.metrics.defaults import DEFAULT_METRICS
from recipes_py.metrics.labels import check_event_level
from recipes_py.models.core.model import Learner
from recipes_py.params.tunable import arg


def _job_count(name: str, value: Any) -> int:
    if not (count := int(whole()(name, value))):
        raise must_be(name, "a number of workers, or -1 for one on each core", value)
    return count


def check_folder(name: str, value: Any) -> Path:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value):
        raise must_be(name, "the path of a folder", value, wrong_type=True)
    if (path := Path(value).expanduser().resolve()).exists() and not path.is_dir():
        raise ArgumentError(f"`{name}` must be a folder, and {os.fspath(value)!r} is a file.")
    return path


@frozen(kw_only=True)
class Control:
    metrics: object = None
    save_pred: bool = arg(flag, False)
    reuse: bool = arg(flag, True)
    verbose: bool = arg(flag, False)
    n_jobs: int | None = arg(optional(_job_count), None)
    event_level: str | None = arg(check_event_level, None)
    checkpoint: Path | None = arg(optional(check_folder), None)

    def metrics_for(self, learner: Learner) -> MetricSet:
        mode, metrics = learner.mode, self.metrics
        if metrics is None:
            metrics = DEFAULT_METRICS[mode]
        elif isinstance(metrics, Metric | list | tuple):
            metrics = metric_set(metrics) if isinstance(metrics, Metric) else metric_set(*metrics)
        chosen: MetricSet = instance(MetricSet, "a metric set, such as metric_set(rmse)")(
            "metrics", metrics
        )
        if wrong := [metric.name for metric in chosen if metric.mode != mode]:
            raise ArgumentError(
                f"{listed(wrong)} cannot score a {mode} model. Use metrics such as "
                f"{DEFAULT_METRICS[mode]!r}."
            )
        if self.event_level is None:
            return chosen
        if mode != "classification":
            raise ArgumentError("`event_level` is for classification.")
        options = {"event_level": self.event_level}
        return MetricSet(tuple(metric.with_shared_options(options) for metric in chosen))
