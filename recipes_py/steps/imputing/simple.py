"""Steps that fill or mark the missing values of a column, from that column alone."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Set
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, must_be, one_of, optional, text, whole
from recipes_py.columns.coding import NumericCoding
from recipes_py.columns.frames import Name, Names, frame_of, names_of, numbers, positions_of
from recipes_py.columns.schema import NOMINAL, NUMERIC
from recipes_py.columns.selectors import Terms, selection
from recipes_py.columns.weights import ANY_WEIGHTS
from recipes_py.errors import InputError, MissingResultWarning, counted, listed, warn
from recipes_py.numerics.arrays import Floats, row_chunks
from recipes_py.numerics.sparse.block import Sparsity
from recipes_py.params import catalog
from recipes_py.params.tunable import arg, seed_arg
from recipes_py.rng import stream_for
from recipes_py.steps.core.alignment import alignment, reach_of_window, require_middle
from recipes_py.steps.core.distributions import FittedImputer
from recipes_py.steps.core.series import FittedSeries, SeriesStep
from recipes_py.steps.core.sparse import sparse_arg
from recipes_py.steps.core.step import Context, FittedStep, Reach, Step
from recipes_py.steps.imputing.constants import require_known_values


def coding_of(names: Names, context: Context, as_numbers: Names = ()) -> NumericCoding:
    """How some of the training columns are written as numbers."""
    types = {name: context.schema.columns[name].type for name in names}
    types |= dict.fromkeys(as_numbers, "double")
    return NumericCoding(
        types, {name: context.levels(name) for name in names if types[name] in NOMINAL}
    )


def require_some_values(x: pd.DataFrame) -> None:
    require_known_values(x.isna().all().to_numpy(bool), names_of(x), len(x))


def warn_of_unfilled(name: Name, count: int, reason: str) -> None:
    if count:
        warn(
            f"{name!r} is still missing in {counted(count, 'row')}, {reason}.",
            kind="still missing",
            columns=[name],
            category=MissingResultWarning,
        )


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

    Examples:
        >>> d = pd.DataFrame({"lead": [0.5, 0.5, 2.0, 7.0]})
        >>> rec = recipe("~ .", data=d).step_impute_lower("lead", seed=1)
        >>> (rec.prep().bake()["lead"] < 0.5).tolist()
        [True, True, False, False]
    """

    seed: int | None = seed_arg()

    accepts = NUMERIC
    takes_infinite = False
    takes_weights = ANY_WEIGHTS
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
class FittedRoll(FittedSeries, FittedImputer):
    statistic: str | Callable[[Floats], float]
    window: int
    align: str

    copes_with_fewer_columns = True

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        return self.filled(x, training=False)

    def filled(self, x: pd.DataFrame, *, training: bool) -> pd.DataFrame:
        x, panel = self.panel(x)
        names, given = names_of(x), numbers(x)
        values, size = given.copy(), min(self.window, len(x))
        missing = np.nonzero(np.isnan(given))
        for chunk in row_chunks(len(missing[0]), size, least=1):
            rows, columns = missing[0][chunk], missing[1][chunk]
            first, stop, own = panel.starts[rows], panel.stops[rows], panel.places[rows]
            starts = np.maximum(np.minimum(own - self.window // 2, stop - size), first)
            places = (own - size + 1 if self.align == "right" else starts)[:, None] + np.arange(
                size
            )
            inside = (first[:, None] <= places) & (places < stop[:, None])
            read = given[panel.order.take(places, mode="clip"), columns[:, None]]
            windows = np.where(inside, read, np.nan)
            usable = ~np.isnan(windows).all(axis=1)
            values[rows[usable], columns[usable]] = self._summaries(windows[usable])
        reason = "where the window has too few values; a wider window= may fill them"
        unfilled = np.isnan(values)
        if training and self.align == "right":
            # No window can fill the rows before a series' first value, which every lag has.
            unfilled &= pd.DataFrame(~np.isnan(given)).groupby(panel.starts).cummax().to_numpy()
        for name, count in zip(names, unfilled.sum(axis=0).tolist(), strict=True):
            warn_of_unfilled(name, count, reason)
        return frame_of(values, names, x)

    @property
    def lookback(self) -> int:
        return self.window - 1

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
class StepImputeRoll(SeriesStep):
    """Fill each missing number from the rows around it, in the data being baked.

    The statistics are "mean", "median", "sd", "var", "sum", "prod", "min" and "max". Filled values
    never fill others, and the result depends on which rows are baked together and on their order.

    A centred window is odd, and shifts at either end to keep its size. It reads later rows, so time
    resamples refuse it. One that ends at the row itself is shorter in the first rows.

    Args:
        statistic: One of those, or a function of an array of the known values. Can be `tune()`.
        window: The number of rows in a window. Can be `tune()`.
        align: "center" puts the row in the middle of its window, and "right" at the end.
        by: The columns that tell the series of a panel apart, such as a shop's name. A row reads
            only rows of its own series.

    Examples:
        >>> d = pd.DataFrame({"x": [1, 2, None, 4, 10]})
        >>> rec = recipe("~ .", data=d).step_impute_roll("x", window=3)
        >>> rec.prep().bake()["x"].tolist()
        [1.0, 2.0, 3.0, 4.0, 10.0]
    """

    statistic: str | Callable[[Any], float] = arg(
        _statistic, "median", tunable=catalog.summary_stat()
    )
    window: int = arg(whole(2), 5, tunable=catalog.window_size())
    align: str = arg(alignment, "center")
    by: Terms | None = arg(optional(selection), None)

    accepts = NUMERIC
    row_wise = True
    fills = True
    tidy_columns = ("window",)

    def __attrs_post_init__(self) -> None:
        require_middle("window", self.window, self.align)

    @property
    def reach(self) -> Reach:
        return reach_of_window(self.align)

    @property
    def columnwise(self) -> bool:  # type: ignore[override]
        return self.by is None

    def bake_training(self, fitted: FittedRoll, x: pd.DataFrame, context: Context) -> pd.DataFrame:
        return fitted.filled(x, training=True)

    def prep(self, x: pd.DataFrame, context: Context) -> FittedRoll:
        return FittedRoll(
            columns=names_of(x),
            by=self.series_columns(context),
            statistic=self.statistic,
            window=self.window,
            align=self.align,
        )


@frozen(kw_only=True, eq=False)
class FittedIndicateNa(FittedStep):
    prefix: str

    copes_with_fewer_columns = True

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        indicators = x.isna().to_numpy(dtype=np.int64)
        return pd.DataFrame(indicators, index=x.index, columns=self._names(names_of(x)), copy=False)

    def sources(self, results: Set[Name]) -> Names:
        pairs = zip(self.columns, self._names(self.columns), strict=True)
        return tuple(name for name, result in pairs if result in results)

    def _names(self, columns: Iterable[Name]) -> list[str]:
        return [f"{self.prefix}_{name}" for name in columns]


@frozen(kw_only=True)
class StepIndicateNa(Step):
    """Add a column, `<prefix>_<column>`, that is 1 where the column is missing and 0 elsewhere.

    Put it before the step that imputes the column.

    Args:
        prefix: How the names of the new columns start.

    Examples:
        >>> d = pd.DataFrame({"x": [1, None, 3]})
        >>> rec = recipe("~ .", data=d).step_indicate_na("x").step_impute_mean("x")
        >>> rec.prep().bake().to_dict("list")
        {'x': [1.0, 2.0, 3.0], 'na_ind_x': [0, 1, 0]}
    """

    prefix: str = arg(text, "na_ind")
    sparse: Sparsity = sparse_arg()
    keep_original_cols: bool = arg(flag, True)

    in_place = False
    row_wise = True

    def prep(self, x: pd.DataFrame, context: Context) -> FittedIndicateNa:
        return FittedIndicateNa(columns=names_of(x), prefix=self.prefix)
