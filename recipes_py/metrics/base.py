"""The contract for a metric: it scores many candidates at once, and can be called on a frame."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Literal

import attrs
import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, must_be
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Frame, Name
from recipes_py.columns.levels import Levels
from recipes_py.columns.selectors import Term
from recipes_py.errors import ArgumentError, ArgumentTypeError, listed, located, warn
from recipes_py.metrics.shared.docstrings import MetricDoc
from recipes_py.metrics.shared.groups import Groups
from recipes_py.metrics.shared.reading import (
    Columns,
    WeightsColumn,
    class_and_probability_columns,
    complete_rows,
    outcome_pairs,
    read_rows,
)
from recipes_py.metrics.shared.tallies import Totals, row_sums, total_weight, totals, weighty_rows
from recipes_py.numerics.arrays import Floats
from recipes_py.verbs import verb

Direction = Literal["minimize", "maximize", "zero"]
Takes = Literal["numeric", "class", "prob", "placement"]
MANY_GROUPS = 20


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
    merges: ClassVar[bool] = False
    """Whether its tallies hold no rows and can be merged. If not, it needs all the rows at once."""

    def __init_subclass__(cls) -> None:
        written = vars(cls).get("__doc__")
        if isinstance(written, str) and "name" in vars(cls) and "Args:" not in written:
            cls.__doc__ = MetricDoc(written)  # type: ignore[assignment]

    @abstractmethod
    def score(self, batch: Batch, predictions: Floats) -> Floats:
        """A value for each candidate, from at least one row, none with missing values.

        For regression `predictions` is candidates by rows. For classification it is candidates by
        rows by classes, of probabilities, and `batch.y` holds positions among `batch.classes`.
        Each row counts by its weight in `batch.w`, if there are any.
        """

    @abstractmethod
    def read(self, rows: Batch, truth: Name, estimate: Any) -> tuple[Batch, Floats]:
        """The rows with a column as their outcome, and their estimate, with NaN for missing."""

    def score_one(self, batch: Batch, estimate: Floats) -> float:
        """The value for some complete rows of what `read` gave."""
        return float(self.score(batch, estimate[None])[0])

    def score_groups(self, batch: Batch, estimate: Floats, groups: Groups) -> Floats:
        """Score many groups at once. Any whose value is not finite is then scored alone."""
        return np.full(groups.count, np.nan)

    def tally(self, batch: Batch, predictions: Floats) -> Any:
        """What `from_tally` needs of the rows that `score` would be given, for all candidates."""
        return batch, predictions

    def merge(self, a: Any, b: Any) -> Any:
        """The tally of the rows of two tallies, which have the same candidates and classes."""
        raise ArgumentError(
            f"{self.name} needs all the rows at once, so it cannot be scored in pieces. Use a "
            "metric such as rmse, mae, accuracy or mn_log_loss."
        )

    def from_tally(self, tally: Any, classes: Levels) -> Floats:
        """A value for each candidate."""
        return self.score(*tally)

    def as_loss(self, values: Floats) -> Floats:
        """The metric's values, turned so that less is better."""
        turn = {"minimize": np.positive, "maximize": np.negative, "zero": np.abs}
        return np.asarray(turn[self.direction](values))

    def estimator(self, classes: Levels) -> str:
        """What goes in the `.estimator` column."""
        return "standard"

    @verb
    def __call__(
        self,
        data: Frame,
        truth: Columns,
        estimate: Term,
        *,
        by: Columns | None = None,
        na_rm: bool = True,
        case_weights: WeightsColumn = None,
        **options: Any,
    ) -> pd.DataFrame:
        """The metric of a frame's columns, or of each group that `by` makes.

        Rows with a missing value are left out; with `na_rm=False` they make the result missing.
        `case_weights` names a column of importance weights, or is `frequency_weights()`.
        Several numeric outcomes in `truth` go with `.pred_<outcome>`, and add an `.outcome` column.
        """
        metric, na_rm = self.with_options(**options), flag("na_rm", na_rm)
        with located(self.name):
            rows = read_rows(data, case_weights)
        return metric._table(rows, truth, estimate, by, na_rm)

    def _table(
        self, rows: Batch, truth: Columns, estimate: Any, by: Columns | None, na_rm: bool
    ) -> pd.DataFrame:
        with located(self.name):
            pairs = outcome_pairs(rows.frame, truth, estimate)
            if len(pairs) > 1 and self.takes != "numeric":
                raise must_be("truth", "one column of classes", truth)
            keys, groups = Groups.by(rows.frame, by)
            tables = []
            for outcome, column in pairs:
                batch, predicted = self.read(rows, outcome, column)
                labels: dict[str, Any] = {".outcome": outcome} if len(pairs) > 1 else {}
                labels |= {".metric": self.name, ".estimator": self.estimator(batch.classes)}
                values = self._by_group(batch, predicted, groups, na_rm)
                tables.append(keys.assign(**labels, **{".estimate": values}))
        return pd.concat(tables, ignore_index=True)

    def _by_group(self, batch: Batch, estimate: Floats, groups: Groups, na_rm: bool) -> Floats:
        values, scored = np.full(groups.count, np.nan), groups.sums() > 0
        due = np.ones(groups.count, dtype=bool)
        if not (usable := complete_rows(batch, estimate)).all():
            due = na_rm | (groups.sums(~usable) == 0)
            scored = due & (groups.sums(usable) > 0)
            kept = np.flatnonzero(usable & scored[groups.codes])
            batch, estimate = batch.take(kept), estimate[kept]
            groups = Groups((scored.cumsum() - 1)[groups.codes[kept]], int(scored.sum()))
        if (due & ~scored).any():
            warn("no row has both a truth and an estimate, so the result is missing.")
        if not scored.any():
            return values
        found = np.full(groups.count, np.nan)
        if groups.count > MANY_GROUPS:
            with np.errstate(all="ignore"):
                found = self.score_groups(batch, estimate, groups)
        if len(left := np.flatnonzero(~np.isfinite(found))):
            rows = groups.rows()
            found[left] = [self.score_one(batch.take(rows[at]), estimate[rows[at]]) for at in left]
        values[scored] = found
        return values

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


class MergingMetric(Metric):
    """A metric that can be scored in pieces. Scoring all the rows is the case of one piece."""

    merges = True

    @abstractmethod
    def tally(self, batch: Batch, predictions: Floats) -> Any:
        """A small value with no rows inside. The batch may be empty."""

    @abstractmethod
    def merge(self, a: Any, b: Any) -> Any: ...

    @abstractmethod
    def from_tally(self, tally: Any, classes: Levels) -> Floats: ...

    def score(self, batch: Batch, predictions: Floats) -> Floats:
        return self.from_tally(self.tally(batch, predictions), batch.classes)


class MeanLoss(MergingMetric):
    """The weighted mean of a value that each row has by itself."""

    @abstractmethod
    def losses(self, truth: Floats, predictions: Floats) -> Floats:
        """Return a value for each candidate and row."""

    def sums(self, truth: Floats, predictions: Floats, weights: Floats | None) -> Floats:
        """Return each candidate's weighted sum over some rows."""
        return row_sums(self.losses(truth, predictions), weights)

    def score_groups(self, batch: Batch, estimate: Floats, groups: Groups) -> Floats:
        sums = groups.sums(self.losses(batch.y, estimate[None])[0], batch.w)
        return self.from_tally(Totals(groups.sums(batch.w), sums), batch.classes)

    def tally(self, batch: Batch, predictions: Floats) -> Totals:
        batch, predictions = weighty_rows(batch, predictions)
        return Totals(total_weight(batch), totals(self.sums, batch, predictions))

    def merge(self, a: Totals, b: Totals) -> Totals:
        return Totals(a.weight + b.weight, a.sums + b.sums, a.divided_by_zero or b.divided_by_zero)

    def from_tally(self, tally: Totals, classes: Levels) -> Floats:
        return tally.means


@frozen(repr=False)
class MetricSet:
    """What `metric_set()` returns. Call it on a frame as you would one metric."""

    metrics: tuple[Metric, ...]

    @verb
    def __call__(
        self,
        data: Frame,
        truth: Columns,
        estimate: Term,
        *,
        by: Columns | None = None,
        na_rm: bool = True,
        case_weights: WeightsColumn = None,
        **options: Any,
    ) -> pd.DataFrame:
        """Each metric of a frame's columns. An option goes to the metrics that have it.

        Where class and probability metrics are mixed, `estimate` is the class column and the
        probability columns together, or just ".pred_class" if the frame has the `.pred_<level>`
        columns. The class metrics then come first, as in R.
        """
        if unknown := set(options).difference(*(metric.option_names for metric in self)):
            raise ArgumentTypeError(f"No metric of {self!r} has the option {listed(unknown)}.")
        columns = {metric.takes: estimate for metric in self}
        with located("metric_set"):
            rows, na_rm = read_rows(data, case_weights), flag("na_rm", na_rm)
            if len(columns) > 1:
                parts = class_and_probability_columns(rows.frame, estimate)
                columns["class"], columns["prob"] = parts
        tables = [
            metric.with_shared_options(options)._table(
                rows, truth, columns[metric.takes], by, na_rm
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

    Args:
        *metrics: Metrics with different names, all for regression or all for classification.

    >>> frame = pd.DataFrame({"y": [1, 2, 4], ".pred": [1, 3, 2]})
    >>> metric_set(mae, rsq_trad)(frame, truth="y", estimate=".pred")[".estimate"].round(3).tolist()
    [1.0, -0.071]
    """
    for metric in metrics:
        if not isinstance(metric, Metric):
            raise must_be("metrics", "metrics such as rmse", metric, wrong_type=True)
    names = [metric.name for metric in metrics]
    if not metrics or len(set(names)) < len(names):
        hint = " metric_tweak() gives a metric another name." if metrics else ""
        raise ArgumentError(
            f"A metric set needs distinct metrics, got {listed(names) or 'none'}.{hint}"
        )
    if len({metric.mode for metric in metrics}) > 1:
        raise ArgumentError(f"A metric set cannot mix regression and classes: {listed(names)}.")
    return MetricSet(metrics)
