"""Steps that fill or mark the missing values of a column, from that column alone."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Set
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from attrs import asdict, frozen

from recipes_py.arguments import flag, must_be, number, odd_size, one_of, text
from recipes_py.columns.coding import Coding
from recipes_py.columns.frames import Name, Names, frame_of, names_of, numbers, positions_of
from recipes_py.columns.levels import categorical, known_codes, level_codes
from recipes_py.columns.schema import NOMINAL, NUMERIC
from recipes_py.errors import InputError, MissingResultWarning, counted, listed, warn
from recipes_py.numerics.arrays import Floats, row_chunks
from recipes_py.params import catalog
from recipes_py.params.tunable import arg, seed_arg
from recipes_py.steps.base import Context, FittedStep, Step
from recipes_py.steps.categories import FittedByColumn, FittedNovel, StepNovel
from recipes_py.stream import stream_for


def coding_of(names: Names, context: Context, as_numbers: Names = ()) -> Coding:
    """How some of the training columns are written as numbers."""
    types = {name: context.schema.columns[name].type for name in names}
    types |= dict.fromkeys(as_numbers, "double")
    return Coding(types, {name: context.levels(name) for name in names if types[name] in NOMINAL})


def require_some_values(x: pd.DataFrame) -> None:
    if empty := x.columns[np.flatnonzero(x.isna().to_numpy().all(axis=0))].tolist():
        raise InputError(
            f"there is nothing to learn from in {listed(empty)}: the "
            f"{counted(len(x), 'training row')} hold only missing values. "
            "An earlier step_filter_missing() would remove such columns."
        )


def warn_of_unfilled(name: Name, count: int, reason: str) -> None:
    if count:
        warn(
            f"{name!r} is still missing in {counted(count, 'row')}, {reason}.",
            topic=f"{name!r} is still missing",
            kind=MissingResultWarning,
        )


@frozen(kw_only=True, eq=False)
class FittedImputer(FittedStep):
    """Filling gaps leaves an outcome in its own units, so there is nothing to undo."""

    @property
    def undoable(self) -> bool:
        return True

    def undo(self, name: Name, values: Floats) -> Floats:
        return values


@frozen(kw_only=True, eq=False)
class FittedFill(FittedImputer):
    values: Floats

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        names, given = names_of(x), numbers(x)
        fills = self.values[positions_of(names, self.columns)]
        return frame_of(np.where(np.isnan(given), fills, given), names, x)

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(value=self.values)


@frozen(kw_only=True)
class Filling(Step):
    accepts = NUMERIC
    columnwise = True
    tidy_columns = ("value",)

    @abstractmethod
    def centers(self, values: Floats) -> Floats:
        """The value that fills each column."""

    def prep(self, x: pd.DataFrame, context: Context) -> FittedFill:
        require_some_values(x)
        with np.errstate(invalid="ignore"):
            centers = self.centers(numbers(x))
        if endless := x.columns[~np.isfinite(centers)].tolist():
            raise InputError(
                f"infinite values leave no finite number to impute in {listed(endless)}. "
                "Replace them; if they are logarithms of 0, give step_log() an offset=."
            )
        return FittedFill(columns=names_of(x), values=centers)


@frozen(kw_only=True)
class StepImputeMean(Filling):
    """Fill missing numbers with the column's training mean. The result is floats, never rounded.

    `trim` is the share of the values at each end that the mean leaves out; 0.5 gives the median.
    """

    trim: float = arg(number(0, 0.5), 0.0, tunable=catalog.trim_amount())

    def centers(self, values: Floats) -> Floats:
        return _trimmed_means(values, self.trim) if self.trim else np.nanmean(values, axis=0)


@frozen(kw_only=True)
class StepImputeMedian(Filling):
    """Fill missing numbers with the column's training median. The result is floats."""

    def centers(self, values: Floats) -> Floats:
        return _trimmed_means(values, 0.5)


def _trimmed_means(values: Floats, trim: float) -> Floats:
    counts = (~np.isnan(values)).sum(axis=0)
    cut = np.minimum(np.floor(counts * trim), (counts - 1) // 2)
    ranks = np.arange(len(values))[:, None]
    middle = (ranks >= cut) & (ranks < counts - cut)
    return np.asarray(np.sort(values, axis=0).mean(axis=0, where=middle))


@frozen(kw_only=True, eq=False)
class FittedMode(FittedByColumn):
    coding: Coding
    codes: dict[Name, int]

    def bake_column(self, name: Name, column: pd.Series[Any]) -> Any:
        return self.coding.filled_levels(column, name, self.codes[name])

    def tidy(self) -> pd.DataFrame:
        modes = [self.coding.levels[name][code] for name, code in self.codes.items()]
        return super().tidy().assign(value=pd.Series(modes))


@frozen(kw_only=True)
class StepImputeMode(Step):
    """Fill missing values of nominal columns with the commonest level in the training rows.

    Of levels that are equally common, the first is used.
    """

    accepts = NOMINAL
    columnwise = True
    tidy_columns = ("value",)

    def prep(self, x: pd.DataFrame, context: Context) -> FittedMode:
        require_some_values(x)
        coding, modes = coding_of(names_of(x), context), {}
        for name, levels in coding.levels.items():
            codes = level_codes(x[name], levels)
            modes[name] = int(np.bincount(codes[codes >= 0]).argmax())
        return FittedMode(columns=names_of(x), coding=coding, codes=modes)


@frozen(kw_only=True, eq=False)
class FittedLower(FittedStep):
    limits: Floats
    seed: int

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        names, values = names_of(x), numbers(x).copy()
        limits = self.limits[positions_of(names, self.columns)]
        rows, columns = np.nonzero(values <= limits)
        # A stream would give a row another draw whenever other rows were baked before it.
        keys = pd.util.hash_array(np.array([f"{self.seed} {name!r}" for name in names], object))
        labels = pd.util.hash_pandas_object(x.index).to_numpy()
        bits = pd.util.hash_array(labels[rows] ^ keys[columns]) >> np.uint64(12)
        values[rows, columns] = limits[columns] * (bits + 0.5) / 2.0**52
        return frame_of(values, names, x)

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(value=self.limits)


@frozen(kw_only=True)
class StepImputeLower(Step):
    """Replace values at or below the training minimum with uniform draws between 0 and it.

    It is for measurements that are recorded as the limit of detection when they fall below it.
    Missing values stay missing. A draw is fixed by `seed`, the column's name and the row's index
    label, so a row gets the same one in any batch, and rows that share a label share it.
    """

    seed: int | None = seed_arg()

    accepts = NUMERIC
    takes_infinite = False
    columnwise = True
    tidy_columns = ("value",)

    def prep(self, x: pd.DataFrame, context: Context) -> FittedLower:
        require_some_values(x)
        limits = np.fmin.reduce(numbers(x))
        if negative := x.columns[limits < 0].tolist():
            raise InputError(
                f"it is for measurements that cannot fall below 0, but there are negative values "
                f"in {listed(negative)}. Leave those columns out, or use it before centring them."
            )
        seed = stream_for(self.seed).new_seed()
        return FittedLower(columns=names_of(x), limits=limits, seed=seed)


@frozen(kw_only=True, eq=False)
class FittedRoll(FittedImputer):
    statistic: str | Callable[[Floats], float]
    window: int

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        names, given = names_of(x), numbers(x)
        values, size = given.copy(), min(self.window, len(x))
        rows, columns = np.nonzero(np.isnan(given))
        for gaps in row_chunks(len(rows), size, least=1):
            starts = np.clip(rows[gaps] - self.window // 2, 0, len(x) - size)
            windows = given[starts[:, None] + np.arange(size), columns[gaps, None]]
            usable = ~np.isnan(windows).all(axis=1)
            values[rows[gaps][usable], columns[gaps][usable]] = self._summaries(windows[usable])
        reason = "where the window has too few values; a wider window= may fill them"
        for name, count in zip(names, np.isnan(values).sum(axis=0).tolist(), strict=True):
            warn_of_unfilled(name, count, reason)
        return frame_of(values, names, x)

    def _summaries(self, windows: Floats) -> Any:
        if isinstance(self.statistic, str):
            method = {"sd": "std"}.get(self.statistic, self.statistic)
            with np.errstate(invalid="ignore"):
                return getattr(pd.DataFrame(windows), method)(axis=1).to_numpy()
        results = [self.statistic(window[~np.isnan(window)]) for window in windows]
        for result in results:
            if not isinstance(result, Real):
                raise must_be("statistic", "a function that returns one number", result)
        return results

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(window=self.window)


def _statistic(name: str, value: Any) -> Any:
    return value if callable(value) else one_of(*catalog.summary_stat().values)(name, value)


@frozen(kw_only=True)
class StepImputeRoll(Step):
    """Fill each missing number from the `window` rows around it, in the data being baked.

    `statistic` is "mean", "median", "sd", "var", "sum", "prod", "min" or "max", or a function of
    an array of the window's values that are not missing. At either end the window shifts to keep
    its size. Filled values never fill others. The window looks ahead as well as back, and the
    result depends on which rows are baked together and on their order.
    """

    statistic: str | Callable[[Any], float] = arg(
        _statistic, "median", tunable=catalog.summary_stat()
    )
    window: int = arg(odd_size, 5, tunable=catalog.window_size())

    accepts = NUMERIC
    columnwise = True
    tidy_columns = ("window",)

    def prep(self, x: pd.DataFrame, context: Context) -> FittedRoll:
        return FittedRoll(columns=names_of(x), statistic=self.statistic, window=self.window)


@frozen(kw_only=True, eq=False)
class FittedIndicateNa(FittedStep):
    prefix: str

    copes_with_fewer_columns = True

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        marks = x.isna().to_numpy(dtype=np.int64)
        return pd.DataFrame(marks, index=x.index, columns=self._names(names_of(x)), copy=False)

    def sources(self, results: Set[Name]) -> Names:
        pairs = zip(self.columns, self._names(self.columns), strict=True)
        return tuple(name for name, result in pairs if result in results)

    def _names(self, columns: Iterable[Name]) -> list[str]:
        return [f"{self.prefix}_{name}" for name in columns]


@frozen(kw_only=True)
class StepIndicateNa(Step):
    """Add a column `<prefix>_<column>` that is 1 where the column is missing and 0 elsewhere.

    Put it before the step that imputes the column.
    """

    prefix: str = arg(text, "na_ind")
    keep_original_cols: bool = arg(flag, True)

    in_place = False
    row_wise = True

    def prep(self, x: pd.DataFrame, context: Context) -> FittedIndicateNa:
        return FittedIndicateNa(columns=names_of(x), prefix=self.prefix)


@frozen(kw_only=True, eq=False)
class FittedUnknown(FittedNovel):
    def bake_column(self, name: Name, column: pd.Series[Any]) -> pd.Categorical:
        levels = (*self.levels[name], self.new_level)
        codes = known_codes(column, levels)
        codes[column.isna().to_numpy()] = len(levels) - 1
        return categorical(codes, levels, ordered=self.ordered[name])


@frozen(kw_only=True)
class StepUnknown(StepNovel):
    """Give the missing values of nominal columns a level of their own, `new_level`, placed last.

    A level first met in new data is not a missing value: put `step_novel` first to take it in.
    """

    new_level: str = arg(text, "unknown")

    def prep(self, x: pd.DataFrame, context: Context) -> FittedUnknown:
        return FittedUnknown(**asdict(super().prep(x, context), recurse=False))
