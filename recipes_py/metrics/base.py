"""The contract for a metric: it scores many candidates at once, and can be called on a frame."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Literal

import attrs
import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, must_be
from recipes_py.columns.frames import Name, as_frame, column_of
from recipes_py.columns.levels import Levels
from recipes_py.errors import ArgumentError, ArgumentTypeError, listed, located
from recipes_py.numerics.arrays import Floats, Positions

Columns = Name | Sequence[Name]


@frozen(kw_only=True, repr=False)
class Metric(ABC):
    """The base of every metric. A subclass is a frozen attrs class whose fields are its options."""

    name: ClassVar[str]
    mode: ClassVar[str]
    """The mode of the models that it can judge."""
    direction: ClassVar[Literal["minimize", "maximize", "zero"]]

    @abstractmethod
    def score(self, truth: Floats, predictions: Floats, classes: Levels) -> Floats:
        """A value for each candidate, from at least one row, none with missing values.

        For regression `predictions` is candidates by rows. For classification it is candidates by
        rows by classes, of probabilities, and `truth` holds positions among `classes`.
        """

    @abstractmethod
    def read(self, data: pd.DataFrame, truth: Name, estimate: Any) -> tuple[Floats, Floats, Levels]:
        """A frame's columns as `score` takes them, for one candidate, with NaN for missing."""

    def estimator(self, classes: Levels) -> str:
        """What goes in the `.estimator` column."""
        return "standard"

    def __call__(
        self,
        data: pd.DataFrame,
        truth: Name,
        estimate: Columns,
        *,
        by: Columns | None = None,
        na_rm: bool = True,
        **options: Any,
    ) -> pd.DataFrame:
        """The metric of a frame's columns, or of each group that `by` makes.

        Rows with a missing value are left out; with `na_rm=False` they make the result missing.
        """
        frame = as_frame(data)
        with located(self.name):
            metric = self.with_options(**options)
            observed, predicted, classes = metric.read(frame, truth, estimate)
            usable = np.asarray(~np.isnan(np.column_stack([observed, predicted])).any(axis=1))
            keys, groups = _groups(frame, by)
            values = []
            for rows in groups:
                kept = rows[usable[rows]]
                known = len(kept) and (flag("na_rm", na_rm) or len(kept) == len(rows))
                scores = (
                    metric.score(observed[kept], predicted[kept][None], classes) if known else None
                )
                values.append(np.nan if scores is None else float(scores[0]))
        labels = {".metric": self.name, ".estimator": metric.estimator(classes)}
        return keys.assign(**labels, **{".estimate": np.array(values)})

    def with_options(self, **options: Any) -> Metric:
        """The metric with other options, for use in a `metric_set`."""
        if unknown := options.keys() - attrs.fields_dict(type(self)).keys():
            raise ArgumentTypeError(f"{self.name} has no option {listed(unknown)}.")
        return attrs.evolve(self, **options)

    def __repr__(self) -> str:
        return self.name


@frozen(repr=False)
class MetricSet:
    """What `metric_set()` returns. Call it on a frame as you would one metric."""

    metrics: tuple[Metric, ...]

    def __call__(
        self, data: pd.DataFrame, truth: Name, estimate: Columns, **options: Any
    ) -> pd.DataFrame:
        tables = [metric(data, truth, estimate, **options) for metric in self.metrics]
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
        raise ArgumentError(f"A metric set needs distinct metrics, got {listed(names) or 'none'}.")
    if len({metric.mode for metric in metrics}) > 1:
        raise ArgumentError(f"A metric set cannot mix regression and classes: {listed(names)}.")
    return MetricSet(metrics)


def _groups(frame: pd.DataFrame, by: Columns | None) -> tuple[pd.DataFrame, list[Positions]]:
    """A row of keys for each group, in sorted order, and the positions of its rows."""
    if by is None:
        return pd.DataFrame(index=range(1)), [np.arange(len(frame))]
    names = list(by) if isinstance(by, list | tuple) else [by]
    keys = pd.DataFrame({name: column_of(frame, name, "by").array for name in names})
    group = keys.groupby(list(keys), dropna=False, observed=True).ngroup().to_numpy()
    order = np.argsort(group, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(group[order])) + 1) if len(frame) else []
    return keys.take([rows[0] for rows in groups]).reset_index(drop=True), groups
