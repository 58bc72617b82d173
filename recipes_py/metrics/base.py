"""The contract for a metric: it scores many candidates at once, and can be called on a frame."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Literal

import attrs
import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, must_be
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name, as_frame, column_of
from recipes_py.columns.levels import Levels
from recipes_py.columns.selectors import Term
from recipes_py.errors import ArgumentError, ArgumentTypeError, listed, located, warn
from recipes_py.metrics.reading import class_and_probability_columns
from recipes_py.numerics.arrays import Floats, Mask, Positions

Columns = Name | Sequence[Name]
Direction = Literal["minimize", "maximize", "zero"]
Takes = Literal["numeric", "class", "prob"]


@frozen(kw_only=True, repr=False)
class Metric(ABC):
    """The base of every metric. A subclass is a frozen attrs class whose fields are its options."""

    name: ClassVar[str]
    mode: ClassVar[str]
    """The mode of the models that it can judge."""
    direction: ClassVar[Direction]
    takes: ClassVar[Takes]
    """The type of prediction that it reads from a frame."""
    thread_safe: ClassVar[bool] = True
    """Whether several folds may call it at once, though the user asked for no workers."""

    @abstractmethod
    def score(self, batch: Batch, predictions: Floats) -> Floats:
        """A value for each candidate, from at least one row, none with missing values.

        For regression `predictions` is candidates by rows. For classification it is candidates by
        rows by classes, of probabilities, and `batch.y` holds positions among `classes`.
        """

    @abstractmethod
    def read(self, data: pd.DataFrame, truth: Name, estimate: Any) -> tuple[Floats, Floats, Levels]:
        """A frame's truth, estimate and classes for `score_one`, with NaN for missing."""

    def score_one(self, truth: Floats, estimate: Floats, classes: Levels) -> float:
        """The value for some complete rows of what `read` gave."""
        return float(self.score(Batch.of_outcome(truth, classes), estimate[None])[0])

    def as_loss(self, values: Floats) -> Floats:
        """The metric's values, turned so that less is better."""
        turn = {"minimize": np.positive, "maximize": np.negative, "zero": np.abs}
        return np.asarray(turn[self.direction](values))

    def estimator(self, classes: Levels) -> str:
        """What goes in the `.estimator` column."""
        return "standard"

    def __call__(
        self,
        data: pd.DataFrame,
        truth: Name,
        estimate: Term,
        *,
        by: Columns | None = None,
        na_rm: bool = True,
        **options: Any,
    ) -> pd.DataFrame:
        """The metric of a frame's columns, or of each group that `by` makes.

        Rows with a missing value are left out; with `na_rm=False` they make the result missing.
        """
        frame, na_rm = as_frame(data), flag("na_rm", na_rm)
        metric = self.with_options(**options)
        with located(self.name):
            observed, predicted, classes = metric.read(frame, truth, estimate)
            labels = {".metric": self.name, ".estimator": metric.estimator(classes)}
            usable = complete_rows(observed, predicted)
            keys, groups = groups_of(frame, by)
            values = np.full(len(groups), np.nan)
            for at, rows in enumerate(groups):
                kept = rows[usable[rows]]
                if len(kept) < len(rows) and not na_rm:
                    continue
                if len(kept):
                    values[at] = metric.score_one(observed[kept], predicted[kept], classes)
                else:
                    warn("no row has both a truth and an estimate, so the result is missing.")
        return keys.assign(**labels, **{".estimate": values})

    @property
    def option_names(self) -> tuple[str, ...]:
        return tuple(field.alias for field in attrs.fields(type(self)))

    def with_options(self, **options: Any) -> Metric:
        """The metric with other options, for use in a `metric_set`."""
        if unknown := [name for name in options if name not in self.option_names]:
            known = f" It has {listed(self.option_names)}." if self.option_names else ""
            raise ArgumentTypeError(f"{self.name} has no option {listed(unknown)}.{known}")
        with located(self.name):
            return self._with(options) if options else self

    def with_shared_options(self, options: Mapping[str, Any]) -> Metric:
        """The metric with those that it has of the options meant for several metrics."""
        return self.with_options(**{k: v for k, v in options.items() if k in self.option_names})

    def _with(self, options: dict[str, Any]) -> Metric:
        return attrs.evolve(self, **options)

    def __repr__(self) -> str:
        return self.name


@frozen(repr=False)
class MetricSet:
    """What `metric_set()` returns. Call it on a frame as you would one metric."""

    metrics: tuple[Metric, ...]

    def __call__(
        self,
        data: pd.DataFrame,
        truth: Name,
        estimate: Term,
        *,
        by: Columns | None = None,
        na_rm: bool = True,
        **options: Any,
    ) -> pd.DataFrame:
        """Each metric of a frame's columns. An option goes to the metrics that have it.

        Where class and probability metrics are mixed, `estimate` is the class column and the
        probability columns together, or just ".pred_class" if the frame has the `.pred_<level>`
        columns. The class metrics then come first, as in R.
        """
        frame = as_frame(data)
        if unknown := set(options).difference(*(metric.option_names for metric in self)):
            raise ArgumentTypeError(f"No metric of {self!r} has the option {listed(unknown)}.")
        columns = {metric.takes: estimate for metric in self}
        if len(columns) > 1:
            with located("metric_set"):
                columns["class"], columns["prob"] = class_and_probability_columns(frame, estimate)
        tables = [
            metric.with_shared_options(options)(
                frame, truth, columns[metric.takes], by=by, na_rm=na_rm
            )
            for metric in sorted(self, key=lambda metric: metric.takes == "prob")
        ]
        return pd.concat(tables, ignore_index=True)

    def __iter__(self) -> Iterator[Metric]:
        return iter(self.metrics)

    def __repr__(self) -> str:
        return f"metric_set({', '.join(map(repr, self.metrics))})"


def metric_set(*metrics: Metric) -> MetricSet:
    """Several metrics as one. In tuning, the first is the one that candidates are chosen by.

    >>> frame = pd.DataFrame({"y": [1, 2, 4], ".pred": [1, 3, 2]})
    >>> metric_set(mae, rsq_trad)(frame, truth="y", estimate=".pred")[".estimate"].round(3).tolist()
    [1.0, -0.071]
    """
    for metric in metrics:
        if not isinstance(metric, Metric):
            raise must_be("metrics", "metrics such as rmse", metric, wrong_type=True)
    names = [metric.name for metric in metrics]
    if not metrics or len(set(names)) < len(names):
        cure = " metric_tweak() gives a metric another name." if metrics else ""
        raise ArgumentError(
            f"A metric set needs distinct metrics, got {listed(names) or 'none'}.{cure}"
        )
    if len({metric.mode for metric in metrics}) > 1:
        raise ArgumentError(f"A metric set cannot mix regression and classes: {listed(names)}.")
    return MetricSet(metrics)


def complete_rows(truth: Floats, estimate: Floats) -> Mask:
    return np.asarray(~np.isnan(np.column_stack([truth, estimate])).any(axis=1))


def groups_of(frame: pd.DataFrame, by: Columns | None) -> tuple[pd.DataFrame, list[Positions]]:
    """A row of keys for each group, in sorted order, and the positions of its rows."""
    names = list(by) if isinstance(by, list | tuple) else [by]
    if by is None or not names:
        return pd.DataFrame(index=range(1)), [np.arange(len(frame))]
    keys = pd.DataFrame({name: column_of(frame, name, "by").array for name in names})
    group = keys.groupby(list(keys), dropna=False, observed=True).ngroup().to_numpy()
    order = np.argsort(group, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(group[order])) + 1) if len(frame) else []
    return keys.take([rows[0] for rows in groups]).reset_index(drop=True), groups
