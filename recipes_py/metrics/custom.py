"""A user's own function as a metric, and a metric under a new name with some options fixed."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from attrs import asdict, evolve, field, frozen

from recipes_py.arguments import function, instance, must_be, one_of, text
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name
from recipes_py.columns.levels import Levels, categorical, event_of
from recipes_py.errors import ArgumentError, listed
from recipes_py.metrics.base import Direction, Metric, Takes
from recipes_py.metrics.classification.averaging import plain_estimator
from recipes_py.metrics.shared.labels import check_event_level
from recipes_py.metrics.shared.reading import read_classes, read_numbers, read_probabilities
from recipes_py.metrics.shared.tallies import weighty_rows
from recipes_py.numerics.arrays import Floats

_WEIGHT_KEYWORDS = ("case_weights", "sample_weight")


@frozen(kw_only=True, repr=False)
class NamedMetric(Metric):
    """A metric made at run time, which holds as fields what the others declare on their class."""

    name: str  # type: ignore[misc]
    mode: str  # type: ignore[misc]
    direction: Direction  # type: ignore[misc]
    takes: Takes  # type: ignore[misc]

    thread_safe = False


@frozen(kw_only=True, repr=False)
class FunctionMetric(NamedMetric):
    fn: Callable[..., Any]
    options: Mapping[str, Any] = field(factory=dict, hash=False)

    @property
    def option_names(self) -> tuple[str, ...]:
        own = ["event_level"] if self.takes == "prob" else []
        names = dict.fromkeys([*own, *_keywords(self.fn)])
        return tuple(name for name in names if name not in _WEIGHT_KEYWORDS)

    def estimator(self, classes: Levels) -> str:
        return "standard" if self.takes == "numeric" else plain_estimator(classes)

    def read(self, rows: Batch, truth: Name, estimate: Any) -> tuple[Batch, Floats]:
        if self.takes == "prob":
            return read_probabilities(rows, truth, estimate, self.options.get("event_level"))
        return (read_classes if self.takes == "class" else read_numbers)(rows, truth, estimate)

    def score(self, batch: Batch, predictions: Floats) -> Floats:
        batch, predictions = weighty_rows(batch, predictions)
        if not len(batch):
            return np.full(len(predictions), np.nan)
        estimates: Any = predictions.argmax(axis=2) if self.takes == "class" else predictions
        return np.array([self.score_one(batch, each) for each in estimates])

    def score_one(self, batch: Batch, estimate: Floats) -> float:
        options, keywords = dict(self.options), _keywords(self.fn)
        if "event_level" not in keywords:
            options.pop("event_level", None)
        if keyword := next((name for name in _WEIGHT_KEYWORDS if name in keywords), None):
            if batch.w is not None:
                options[keyword] = pd.Series(batch.w, copy=True)
            elif keywords[keyword] is inspect.Parameter.empty:
                options[keyword] = pd.Series(np.ones(len(batch)))
        elif batch.weights is not None:
            if not batch.weights.frequency:
                raise ArgumentError(
                    f"the weights in {batch.weights.column.name!r} are importance weights, so "
                    "rows cannot be repeated for them. Give the function a `case_weights` "
                    "argument, or pass frequency_weights(...) if the column counts rows."
                )
            times = batch.weights.values
            batch = batch.repeated()
            estimate = estimate.repeat(times.astype(np.intp), axis=0)
        # Copies, since the function may change what it is given.
        given = self._arguments(batch.y.copy(), estimate.copy(), batch.classes)
        value = self.fn(*given, **options)
        value = value[()] if isinstance(value, np.ndarray) else value
        if not isinstance(value, Real | np.bool_):
            raise must_be("fn(truth, estimate)", "one number", value, wrong_type=True)
        return float(value)

    def _arguments(self, truth: Floats, estimate: Floats, classes: Levels) -> tuple[Any, Any]:
        if self.takes == "numeric":
            return pd.Series(truth), pd.Series(estimate)
        observed = _labels(truth, classes)
        if self.takes == "class":
            return observed, _labels(estimate, classes)
        if len(classes) > 2:
            return observed, pd.DataFrame(estimate, columns=list(classes))
        event = event_of(classes, self.options.get("event_level"))
        return observed, pd.Series(estimate[:, event], name=classes[event])

    def _with(self, options: dict[str, Any]) -> Metric:
        check_event_level("event_level", options.get("event_level"))
        return evolve(self, options={**self.options, **options})

    def __reduce__(self) -> tuple[Any, ...]:
        from joblib import wrap_non_picklable_objects

        # pickle alone refuses a lambda or a local function; joblib sends those by value.
        portable = wrap_non_picklable_objects(self.fn, keep_wrapper=False)
        return _restored, (asdict(self, recurse=False) | {"fn": portable},)


@frozen(kw_only=True, repr=False)
class TweakedMetric(NamedMetric):
    metric: Metric
    fixed: tuple[str, ...]

    @property
    def option_names(self) -> tuple[str, ...]:
        return tuple(name for name in self.metric.option_names if name not in self.fixed)

    def estimator(self, classes: Levels) -> str:
        return self.metric.estimator(classes)

    def read(self, rows: Batch, truth: Name, estimate: Any) -> tuple[Batch, Floats]:
        return self.metric.read(rows, truth, estimate)

    def score(self, batch: Batch, predictions: Floats) -> Floats:
        return self.metric.score(batch, predictions)

    def score_one(self, batch: Batch, estimate: Floats) -> float:
        return self.metric.score_one(batch, estimate)

    @property
    def merges(self) -> bool:  # type: ignore[override]
        return self.metric.merges

    def tally(self, batch: Batch, predictions: Floats) -> Any:
        return self.metric.tally(batch, predictions)

    def merge(self, a: Any, b: Any) -> Any:
        return self.metric.merge(a, b)

    def from_tally(self, tally: Any, classes: Levels) -> Floats:
        return self.metric.from_tally(tally, classes)

    def with_options(self, **options: Any) -> Metric:
        if again := [name for name in options if name in self.fixed]:
            raise ArgumentError(f"metric_tweak() has fixed {listed(again)} for {self.name}.")
        return evolve(self, metric=self.metric.with_options(**options))


def new_numeric_metric(
    fn: Callable[..., Any], direction: Direction = "minimize", *, name: str | None = None
) -> Metric:
    """Make a metric for regression from `fn(truth, estimate)`, which gives one number.

    Case weights go, as a Series, to a keyword called `case_weights` or `sample_weight`. A function
    with neither gets repeated rows for frequency weights, and cannot be used with other weights.

    Args:
        fn: It gets two Series of floats without missing values. Any further keywords that it has
            are the metric's options.
        direction: What is best: "minimize", "maximize" or "zero".
        name: The metric's name. By default, the function's.

    >>> worst = new_numeric_metric(lambda y, p: (y - p).abs().max(), "minimize", name="worst")
    >>> worst(pd.DataFrame({"y": [0, 0], ".pred": [1, 7]}), truth="y", estimate=".pred")
      .metric .estimator  .estimate
    0   worst   standard        7.0
    """
    return _from_function(fn, direction, name, "numeric")


def new_class_metric(
    fn: Callable[..., Any], direction: Direction, *, name: str | None = None
) -> Metric:
    """A metric of predicted classes from `fn(truth, estimate)`; see `new_numeric_metric`.

    Args:
        fn: It gets two categorical Series with the same categories, or plain ones where the
            classes are 0 and 1 or booleans.
        direction: What is best: "minimize", "maximize" or "zero".
        name: The metric's name. By default, the function's.

    >>> wrong = new_class_metric(lambda y, p: (y != p).sum(), "minimize", name="wrong")
    >>> wrong(pd.DataFrame({"y": list("abb"), "p": list("aab")}), "y", "p")[".estimate"].item()
    1.0
    """
    return _from_function(fn, direction, name, "class")


def new_prob_metric(
    fn: Callable[..., Any], direction: Direction, *, name: str | None = None
) -> Metric:
    """A metric of probabilities from `fn(truth, estimate)`; see `new_numeric_metric`.

    Args:
        fn: Its `truth` is as for `new_class_metric`. With two classes, `estimate` is a Series of
            the event's probabilities, named after it, so `truth == estimate.name` marks the
            events. With more, it is a frame with a column for each of the truth's categories.
        direction: What is best: "minimize", "maximize" or "zero".
        name: The metric's name. By default, the function's.

    >>> least = new_prob_metric(lambda y, p: p[y == p.name].min(), "maximize", name="least")
    >>> least(pd.DataFrame({"y": [1, 1, 0], "p": [0.9, 0.4, 0.1]}), "y", "p")[".estimate"].item()
    0.4
    """
    return _from_function(fn, direction, name, "prob")


def metric_tweak(name: str, metric: Metric, **options: Any) -> Metric:
    """A metric under a new name with some options fixed, for a metric set or for tuning.

    Args:
        name: The new name, which results show.
        metric: The metric to adjust.
        **options: The values of some of its options.

    >>> metric_set(f_meas, metric_tweak("f2", f_meas, beta=2))
    metric_set(f_meas, f2)
    """
    name = text("name", name)
    instance(Metric, "a metric such as f_meas")("metric", metric)
    return TweakedMetric(
        name=name,
        mode=metric.mode,
        direction=metric.direction,
        takes=metric.takes,
        metric=metric.with_options(**options),
        fixed=tuple(options),
    )


def _from_function(fn: Any, direction: str, name: str | None, takes: Takes) -> Metric:
    if isinstance(function("fn", fn), Metric):
        raise ArgumentError(f"{fn!r} is a metric already; metric_tweak() renames or adjusts one.")
    if signature := _signature(fn):
        try:
            signature.bind_partial("truth", "estimate")
        except TypeError:
            raise ArgumentError(f"`fn` must take (truth, estimate), not {signature}.") from None
    own = getattr(getattr(fn, "func", fn), "__name__", "")
    return FunctionMetric(
        name=(own if own.isidentifier() else "custom") if name is None else text("name", name),
        mode="regression" if takes == "numeric" else "classification",
        direction=one_of("minimize", "maximize", "zero")("direction", direction),
        takes=takes,
        fn=fn,
    )


def _restored(fields: dict[str, Any]) -> FunctionMetric:
    return FunctionMetric(**fields)


def _signature(fn: Callable[..., Any]) -> inspect.Signature | None:
    try:
        return inspect.signature(fn)
    except ValueError:  # Compiled functions need not have one.
        return None


def _keywords(fn: Callable[..., Any]) -> dict[str, Any]:
    """The arguments after the truth and the estimate, with their defaults."""
    signature = _signature(fn)
    further = list(signature.parameters.values())[2:] if signature else []
    return {
        p.name: p.default for p in further if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
    }


def _labels(positions: Floats, classes: Levels) -> pd.Series[Any]:
    labels = categorical(positions.astype(np.intp), classes)
    return pd.Series(np.asarray(labels) if set(classes) == {0, 1} else labels)
