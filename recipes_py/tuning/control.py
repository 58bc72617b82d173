"""The options that every kind of run takes."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypedDict

import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, function, instance, must_be, one_of, optional, whole
from recipes_py.columns.frames import Frame
from recipes_py.columns.levels import event_of, levels_of
from recipes_py.errors import ArgumentError, ArgumentTypeError, file_error, listed, located
from recipes_py.fitting.fitted_workflow import FittedWorkflow
from recipes_py.metrics.base import Metric, MetricSet, metric_set
from recipes_py.metrics.shared.labels import check_event_level
from recipes_py.models.core.model import ResolvedModel
from recipes_py.params.tunable import arg
from recipes_py.steps.core.training import Training
from recipes_py.storage.archive import FilePath
from recipes_py.storage.files import explaining_failures
from recipes_py.tailors.adjustments import ProbabilityThreshold
from recipes_py.tuning.metric_traits import own_event_level
from recipes_py.verbs import unknown_keyword


class RunOptions(TypedDict, total=False):
    """The keywords that every kind of run takes; see `Workflow.tune_grid`."""

    save_pred: bool
    n_jobs: int | None
    event_level: str | None
    reuse: bool
    verbose: bool
    checkpoint: FilePath | None
    extract: Callable[[FittedWorkflow], Any] | None
    data: Frame | None
    allow_par: bool
    parallel_over: str | None
    pkgs: Sequence[str] | None
    save_workflow: bool
    verbose_elim: bool
    verbose_iter: bool


def control_of(metrics: object, options: RunOptions) -> tuple[Control, pd.DataFrame | None]:
    """Return the checked options, and the `data` among them."""
    if unknown := [name for name in options if name not in RunOptions.__annotations__]:
        known = ["grid", "metrics", "param_info", "seed", *RunOptions.__annotations__]
        raise ArgumentTypeError(unknown_keyword(unknown[0], [n for n in known if n not in unknown]))
    given: dict[str, Any] = dict(options)
    # These arguments of R's change no result: the workflow is always kept, and we divide the work
    # in our own way.
    flag("save_workflow", given.pop("save_workflow", True))
    optional(one_of("resamples", "everything"))("parallel_over", given.pop("parallel_over", None))
    given.pop("pkgs", None)
    if not flag("allow_par", given.pop("allow_par", True)):
        given["n_jobs"] = 1
    shown = [
        flag(name, given.pop(name, False)) for name in ("verbose", "verbose_elim", "verbose_iter")
    ]
    data = given.pop("data", None)
    return Control(metrics=metrics, verbose=any(shown), **given), data


def _job_count(name: str, value: Any) -> int:
    if not (count := int(whole()(name, value))):
        raise must_be(name, "a number of workers, or -1 for one on each core", value)
    return count


def check_folder(name: str, value: Any) -> Path:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value):
        raise must_be(name, "the path of a folder", value, wrong_type=True)
    with located(f"`{name}`"), explaining_failures(value):
        path = Path(os.path.realpath(os.path.expanduser(value)))
        nearest = next(each for each in (path, *path.parents) if each.exists())
    if not nearest.is_dir():
        if nearest == path:
            raise ArgumentError(f"`{name}` must be a folder, and {os.fspath(value)!r} is a file.")
        message = f"`{name}` cannot be made, because {str(nearest)!r} is a file."
        raise file_error(message, errno.ENOTDIR, value)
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
    extract: Callable[[FittedWorkflow], Any] | None = arg(optional(function), None)

    def __attrs_post_init__(self) -> None:
        if self.extract and self.checkpoint:
            raise ArgumentError("A checkpoint cannot keep what `extract` gives. Leave one out.")

    def metrics_for(self, model: ResolvedModel) -> MetricSet:
        mode, metrics = model.mode, self.metrics
        if metrics is None:
            metrics = mode.default_metrics
        elif isinstance(metrics, Metric | list | tuple):
            metrics = metric_set(metrics) if isinstance(metrics, Metric) else metric_set(*metrics)
        chosen: MetricSet = instance(MetricSet, "a metric set, such as metric_set(rmse)")(
            "metrics", metrics
        )
        if wrong := [metric.name for metric in chosen if metric.mode != mode.name]:
            raise ArgumentError(
                f"{listed(wrong)} cannot score a {mode.label} model. Use metrics such as "
                f"{mode.default_metrics!r}."
            )
        if self.event_level is None:
            if not (cut := _threshold_of(model)) or not cut.event_level:
                return chosen
            # The metrics look for the class that the threshold is set to find.
            own = {"event_level": cut.event_level}
            return MetricSet(
                tuple(m if own_event_level(m) else m.with_shared_options(own) for m in chosen)
            )
        if not mode.has_classes:
            raise ArgumentError("`event_level` is for classification.")
        options = {"event_level": self.event_level}
        return MetricSet(tuple(metric.with_shared_options(options) for metric in chosen))

    def require_one_event(self, model: ResolvedModel, start: Training) -> None:
        """Refuse a threshold that, by default, is for another class than the run's event."""
        if not self.event_level or not (cut := _threshold_of(model)) or cut.event_level:
            return
        for name in start.schema.outcomes:
            classes = levels_of(start.batch.column(name))
            if len(classes) == 2 and (own := event_of(classes)) != event_of(
                classes, self.event_level
            ):
                raise ArgumentError(
                    f"The metrics look for {listed([classes[1 - own]])}, but the threshold is on "
                    f"the probability of {listed([classes[own]])}. Give event_level="
                    f"{self.event_level!r} to adjust_probability_threshold(); runs then follow it."
                )


def _threshold_of(model: ResolvedModel) -> ProbabilityThreshold | None:
    return next((a for a in model.adjustments if isinstance(a, ProbabilityThreshold)), None)
