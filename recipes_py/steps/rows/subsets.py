"""Steps that drop, repeat or reorder rows."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, must_be, require_room, whole
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name, Names, names_of
from recipes_py.columns.levels import MISSING, UNKNOWN, Levels, level_codes, levels_of
from recipes_py.columns.ordering import Descending
from recipes_py.columns.schema import type_of
from recipes_py.columns.value_checks import warn_of_dropped_rows
from recipes_py.columns.weights import ANY_WEIGHTS, NO_WEIGHTS, Kind
from recipes_py.errors import InputError, MissingResultWarning, counted, warn
from recipes_py.numerics.arrays import Positions
from recipes_py.params.tunable import arg
from recipes_py.steps.core.step import Context, FittedRows, Reach, Step
from recipes_py.steps.custom.expressions import Expression, ExpressionStep, frame_for, widest_reach


@frozen(kw_only=True, eq=False)
class FittedNaomit(FittedRows):
    copes_with_fewer_columns = True

    def rows(self, x: pd.DataFrame) -> Positions:
        return self.rows_of_batch(Batch.of(x), names_of(x))

    def rows_of_batch(self, rows: Batch, names: Names) -> Positions:
        missing, sets = rows.missing(names)
        warn_of_dropped_rows(missing, [each[0] for each in sets])
        return np.flatnonzero(~missing.any(axis=1))


@frozen(kw_only=True)
class StepNaomit(Step):
    """Drop the rows that have a missing value in any of the columns, and count them in a warning.

    There is no warning for the first training rows, where a lag or trailing window has no value. As
    in R, it is skipped for new data by default. With `skip=False`, `bake` drops such rows too,
    while `predict` keeps them with a missing prediction.

    Examples:
        >>> d = pd.DataFrame({"sales": [5, 7, 4]})
        >>> rec = recipe("~ .", data=d).step_lag("sales").step_naomit(all_predictors())
        >>> rec.prep().bake().to_dict("list")
        {'sales': [7, 4], 'lag_1_sales': [5.0, 7.0]}
    """

    skip: bool = arg(flag, True)

    row_wise = takes_sparse = True

    def prep(self, x: pd.DataFrame, context: Context) -> FittedNaomit:
        return FittedNaomit(columns=names_of(x))

    def prep_sparse(self, columns: Names, context: Context) -> FittedNaomit:
        return FittedNaomit(columns=columns)


def _sort_keys(name: str, value: Iterable[Any]) -> tuple[Any, ...]:
    keys = tuple(chain(*[key if isinstance(key, list | tuple) else [key] for key in value]))
    for key in keys:
        if not (isinstance(key, str | int | Descending) or callable(key)):
            expected = "names, desc(name) or functions of the frame"
            raise must_be(name, expected, key, wrong_type=True)
    return keys


@frozen(eq=False)
class SortKey:
    source: Name | Expression
    descending: bool = False
    levels: Levels | None = None
    """The order of a categorical column, which new data may bring as plain text."""

    @property
    def reads(self) -> Names:
        return self.source.reads if isinstance(self.source, Expression) else (self.source,)

    def can_run_on(self, x: pd.DataFrame) -> bool:
        source = self.source
        return source.can_run_on(x) if isinstance(source, Expression) else source in x.columns

    def ranks(self, x: pd.DataFrame) -> Positions:
        """Numbers that sort as the rows should, with missing values last."""
        values = self.source.evaluate(x) if isinstance(self.source, Expression) else x[self.source]
        if self.levels is None:
            codes = pd.factorize(values, sort=True)[0]
        else:
            codes = level_codes(values, self.levels)
            codes[codes == UNKNOWN] = MISSING
        last = codes.max(initial=0) + 1
        return np.where(codes == MISSING, last, -codes if self.descending else codes)


@frozen(kw_only=True, eq=False)
class FittedArrange(FittedRows):
    keys: tuple[SortKey, ...]
    labels: Names

    copes_with_fewer_columns = True

    def rows(self, x: pd.DataFrame) -> Positions:
        ranks = [key.ranks(x) for key in reversed(self.keys) if key.can_run_on(x)]
        return np.asarray(np.lexsort(ranks)) if ranks else np.arange(len(x))

    def tidy(self) -> pd.DataFrame:
        return pd.DataFrame({"terms": list(self.labels)})


@frozen(kw_only=True)
class StepArrange(Step):
    """Sort the rows.

    Ties keep their order and missing values come last. Categories sort by their levels, and plain
    text by its code points. `bake` sorts new data too, and the index goes with the rows; `predict`
    still answers in the order of its input.

    Args:
        *inputs: What to sort by: names, `desc(name)` or functions of the frame.

    Examples:
        >>> d = pd.DataFrame({"shop": ["b", "a", "a"], "sales": [5, 4, 7]})
        >>> rec = recipe("~ .", data=d).step_arrange("shop", desc("sales"))
        >>> rec.prep().bake().to_dict("list")
        {'shop': ['a', 'a', 'b'], 'sales': [7, 4, 5]}
    """

    inputs: tuple[Any, ...] = arg(
        _sort_keys, (), hint="Name | Descending | Sequence[Name | Descending] | Callable[..., Any]"
    )

    positional = "inputs"

    @property
    def takes_weights(self) -> frozenset[Kind]:  # type: ignore[override]
        # A function may read across rows, and so needs the rows that frequency weights stand for.
        return NO_WEIGHTS if any(map(callable, self.inputs)) else ANY_WEIGHTS

    def prep(self, x: pd.DataFrame, context: Context) -> FittedArrange:
        keys = tuple(_sort_key(each, context) for each in self.inputs)
        return FittedArrange(columns=_read_by(keys), keys=keys, labels=_labels(self.inputs))

    def tidy(self) -> pd.DataFrame:
        return pd.DataFrame({"terms": list(_labels(self.inputs))})


def _sort_key(key: Any, context: Context) -> SortKey:
    if callable(key):
        frame = frame_for([key], context)
        return SortKey(Expression.traced(key, frame, context.schema, chooses_rows=True)[0])
    descending = isinstance(key, Descending)
    (name,) = context.select(key.name if descending else key)
    has_order = context.schema.columns[name].type in ("factor", "ordered")
    return SortKey(name, descending, levels_of(context.batch.column(name)) if has_order else None)


def _conditions(name: str, value: Iterable[Any]) -> tuple[Any, ...]:
    for condition in value:
        if not callable(condition):
            expected = "functions of the frame, such as lambda d: d['a'] > 0"
            raise must_be(name, expected, condition, wrong_type=True)
    return tuple(value)


@frozen(kw_only=True, eq=False)
class FittedFilter(FittedRows):
    conditions: tuple[Expression, ...]
    skipped: bool

    copes_with_fewer_columns = True

    @property
    def reach(self) -> Reach:
        return widest_reach(self.conditions)

    def rows(self, x: pd.DataFrame) -> Positions:
        keep = np.ones(len(x), dtype=bool)
        for condition in self.conditions:
            if condition.can_run_on(x):
                holds = condition.evaluate(x)
                if type_of(holds) != "logical" and holds.notna().any():
                    raise InputError(
                        f"a condition must give True or False, and gave {holds.dtype} values. "
                        "Compare them with something, as in lambda d: d['a'] > 0."
                    )
                keep &= holds.astype("boolean").to_numpy(dtype=bool, na_value=False)
        return reported(np.flatnonzero(keep), len(x), self.skipped)

    def tidy(self) -> pd.DataFrame:
        return pd.DataFrame({"terms": list(_labels(each.function for each in self.conditions))})


@frozen(kw_only=True)
class StepFilter(ExpressionStep):
    """Keep the rows that meet every condition.

    A missing answer drops the row. It is skipped for new data by default. With `skip=False`, `bake`
    drops such rows too, while `predict` keeps them with a missing prediction, and ignores any
    condition on the outcome.

    As in `step_mutate`, a function that reads across rows, such as `d["a"] > d["a"].median()`, is
    refused unless `across_rows` is set.

    Args:
        *inputs: Functions of the frame that give True or False for each row.
        across_rows: Allow functions whose result for a row depends on other rows.

    Examples:
        >>> d = pd.DataFrame({"age": [12, 18, 40]})
        >>> rec = recipe("~ .", data=d).step_filter(lambda d: d["age"] >= 18)
        >>> rec.prep().bake()["age"].tolist()
        [18, 40]
    """

    inputs: tuple[Any, ...] = arg(_conditions, (), hint="Callable[[pd.DataFrame], Any]")
    across_rows: bool = arg(flag, False)
    skip: bool = arg(flag, True)

    positional = "inputs"

    def prep(self, x: pd.DataFrame, context: Context) -> FittedFilter:
        conditions = tuple(self._condition(at, context) for at in range(len(self.inputs)))
        return FittedFilter(columns=_read_by(conditions), conditions=conditions, skipped=self.skip)

    def _condition(self, at: int, context: Context) -> Expression:
        schema = context.schema
        frame = frame_for(self.inputs, context)
        condition, result = Expression.traced(self.inputs[at], frame, schema, chooses_rows=True)
        condition = condition.with_reach(frame, result, schema)
        self._require_declared(condition, f"condition {at + 1}")
        return condition

    def tidy(self) -> pd.DataFrame:
        return pd.DataFrame({"terms": list(_labels(self.inputs))})


@frozen(repr=False)
class RowList:
    """Some positions, and how they were written."""

    positions: tuple[int, ...]
    label: str

    def __repr__(self) -> str:
        return self.label


def _row_lists(name: str, value: Iterable[Any]) -> tuple[RowList, ...]:
    return tuple(each if isinstance(each, RowList) else _row_list(name, each) for each in value)


def _row_list(name: str, value: Any) -> RowList:
    if isinstance(value, slice) or callable(value):
        expected = "positions, such as 3, [0, 2] or range(10); step_filter() takes functions"
        raise must_be(name, expected, value, wrong_type=True)
    check = whole(0)
    if not pd.api.types.is_list_like(value):
        position = check(name, value)
        return RowList((position,), str(position))
    if isinstance(value, range):
        require_room(len(value), 1, "the positions", "Choose rows with step_filter().")
    positions = tuple([check(name, each) for each in value])
    return RowList(positions, repr(value if isinstance(value, range) else list(positions)))


@frozen(kw_only=True, eq=False)
class FittedSlice(FittedRows):
    positions: Positions | None
    labels: Names
    skipped: bool

    def rows(self, x: pd.DataFrame) -> Positions:
        if self.positions is None:
            return np.arange(len(x))
        return reported(self.positions[self.positions < len(x)], len(x), self.skipped)

    def tidy(self) -> pd.DataFrame:
        return pd.DataFrame({"terms": list(self.labels)})


@frozen(kw_only=True)
class StepSlice(Step):
    """Keep the rows at some positions, in the order given.

    Positions may repeat, and those past the last row are left out. It is skipped for new data by
    default; with `skip=False`, `predict` gives the other rows a missing prediction.

    Args:
        *inputs: 0-based positions, or lists or ranges of them.

    Examples:
        >>> d = pd.DataFrame({"x": [10, 20, 30, 40, 50]})
        >>> rec = recipe("~ .", data=d).step_slice(range(2), 4)
        >>> rec.prep().bake()["x"].tolist()
        [10, 20, 50]
    """

    inputs: tuple[RowList, ...] = arg(_row_lists, (), hint="int | Iterable[int]")
    skip: bool = arg(flag, True)

    positional = "inputs"

    def prep(self, x: pd.DataFrame, context: Context) -> FittedSlice:
        positions = np.fromiter(chain(*[each.positions for each in self.inputs]), dtype=np.intp)
        return FittedSlice(
            columns=(),
            positions=positions if self.inputs else None,
            labels=_labels(self.inputs),
            skipped=self.skip,
        )

    def tidy(self) -> pd.DataFrame:
        return pd.DataFrame({"terms": list(_labels(self.inputs))})


def reported(kept: Positions, rows: int, skipped: bool) -> Positions:
    """The rows to keep, after a count of the others if the step drops rows of new data too."""
    if not skipped and (dropped := rows - np.count_nonzero(np.bincount(kept))):
        warn(
            f"dropped {dropped:,} of {counted(rows, 'row')}; with skip=True it would leave new "
            "data whole.",
            kind="rows dropped with skip=False",
            category=MissingResultWarning,
        )
    return kept


def _read_by(readers: Iterable[SortKey | Expression]) -> Names:
    return tuple(dict.fromkeys(name for reader in readers for name in reader.reads))


def _labels(inputs: Iterable[Any]) -> Names:
    return tuple(
        each if isinstance(each, str | int) else getattr(each, "__name__", None) or repr(each)
        for each in inputs
    )
