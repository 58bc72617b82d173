"""Steps that read a row's neighbours, for rows that are in order."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Set
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen
from numpy.lib.stride_tricks import sliding_window_view

from recipes_py.arguments import flag, must_be, one_of, optional, require_room, several, text, whole
from recipes_py.columns.frames import Name, Names, frame_of, names_of, numbers, pick
from recipes_py.columns.schema import DATED, NUMERIC, types_by_name
from recipes_py.columns.selectors import Terms, selection
from recipes_py.errors import ArgumentError, InputError, MissingResultWarning, counted, listed, warn
from recipes_py.numerics.arrays import Floats, Positions, row_chunks
from recipes_py.params import catalog
from recipes_py.params.tunable import arg
from recipes_py.steps.core.alignment import alignment, reach_of_window, require_middle
from recipes_py.steps.core.series import FittedSeries, Panel, SeriesStep
from recipes_py.steps.core.step import Context, Reach

MOST_LAGS = 10_000


def _lags(name: str, value: Any) -> tuple[int, ...]:
    if isinstance(value, Iterator):
        value = list(islice(value, MOST_LAGS + 1))
    if pd.api.types.is_list_like(value) and len(value) > MOST_LAGS:
        raise must_be(name, f"at most {MOST_LAGS:,} lags", len(value))
    lags: tuple[int, ...] = several(whole(0), repeats="refuse")(name, value)
    return lags


def _filler(name: str, value: Any) -> Hashable:
    if not pd.api.types.is_scalar(value):
        raise must_be(name, "one value", value, wrong_type=True)
    if pd.isna(value):
        return None
    if isinstance(value, np.datetime64) or hasattr(value, "year"):
        value = pd.Timestamp(value)
    plain: Hashable = value.item() if isinstance(value, np.generic) else value
    return plain


def _first(count: int, by: Names) -> str:
    rows = counted(count, "row")
    return f"{rows} at the start of a series of {listed(by)}" if by else f"the first {rows}"


@frozen(kw_only=True, eq=False)
class FittedLag(FittedSeries):
    lags: tuple[int, ...]
    prefix: str
    default: Any

    copes_with_fewer_columns = True

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        x, panel = self.panel(x)
        if self.default is None and (first := int((panel.ages < max(self.lags)).sum())):
            warn(
                f"there is nothing to lag from in {_first(first, self.by)}; put earlier rows "
                "above them, or give a default=.",
                kind="nothing to lag from",
                category=MissingResultWarning,
            )
        return self.lagged(x, panel)

    @property
    def lookback(self) -> int:
        return max(self.lags)

    def lagged(self, x: pd.DataFrame, panel: Panel) -> pd.DataFrame:
        names = names_of(x)
        require_room(len(x), len(names) * len(self.lags), "the lags", "Ask for fewer.")
        blocks = [
            self._shifted(block, lag, panel).rename(columns=partial(self._name, lag))
            for block in self._fillable(x)
            for lag in self.lags
        ]
        order = [self._name(lag, name) for name in names for lag in self.lags]
        return pick(pd.concat(blocks, axis=1), order)

    def value_sources(self, results: Set[Name]) -> Names:
        return tuple(
            name
            for name in self.columns
            if any(self._name(lag, name) in results for lag in self.lags)
        )

    def own_row_sources(self, results: Set[Name]) -> Names:
        return self.sources(results & {self._name(0, name) for name in self.columns})

    def _shifted(self, block: pd.DataFrame, lag: int, panel: Panel) -> pd.DataFrame:
        fill: dict[str, Any] = {} if self.default is None else {"fill_value": self.default}
        if not self.by:
            return block.shift(lag, **fill)
        return (
            block.reset_index(drop=True).reindex(panel.earlier(lag), **fill).set_axis(block.index)
        )

    def _name(self, lag: int, name: Name) -> str:
        return f"{self.prefix}{lag}_{name}"

    def _fillable(self, x: pd.DataFrame) -> list[pd.DataFrame]:
        """The columns in blocks whose types can hold a missing value and the default."""
        types = types_by_name(x)
        numeric = [name for name, type in types.items() if type in ("double", "integer")]
        rest = pick(x, [name for name, type in types.items() if type not in ("double", "integer")])
        casts: dict[Name, Any] = {n: "boolean" for n, type in types.items() if type == "logical"}
        for name in names_of(rest) if self.default is not None else ():
            dtype = rest[name].dtype
            if isinstance(dtype, pd.CategoricalDtype) and self.default not in dtype.categories:
                casts[name] = pd.CategoricalDtype([*dtype.categories, self.default], dtype.ordered)
        blocks = [frame_of(numbers(pick(x, numeric)), numeric, x)] if numeric else []
        return [*blocks, rest.astype(casts)] if rest.shape[1] else blocks


@frozen(kw_only=True)
class StepLag(SeriesStep):
    """Add each column's value from some rows above, as `<prefix><lag>_<column>`.

    The rows must be in order, as after `step_arrange`. Only the rows being baked are read, so the
    first ones have nothing above them.

    Args:
        lag: How many rows above; one number, or up to 10,000 of them.
        by: The columns that tell the series of a panel apart, such as a shop's name. A row reads
            only rows of its own series.
        prefix: How the names of the new columns start.
        default: What the first rows get; by default, a missing value.

    Examples:
        >>> d = pd.DataFrame({"sales": [5, 7, 4]})
        >>> rec = recipe("~ .", data=d).step_lag("sales", lag=[1, 2])
        >>> rec.prep().bake().to_dict("list")
        {'sales': [5, 7, 4], 'lag_1_sales': [nan, 5.0, 7.0], 'lag_2_sales': [nan, nan, 5.0]}
        >>> d["shop"] = ["a", "b", "a"]
        >>> recipe("~ .", data=d).step_lag("sales", by="shop").prep().bake()["lag_1_sales"].tolist()
        [nan, nan, 5.0]
    """

    lag: tuple[int, ...] = arg(_lags, (1,), hint="int | Iterable[int]")
    by: Terms | None = arg(optional(selection), None)
    prefix: str = arg(text, "lag_")
    default: Hashable = arg(_filler, None)
    keep_original_cols: bool = arg(flag, True)

    in_place = False
    row_wise = True
    reach = "earlier"

    def prep(self, x: pd.DataFrame, context: Context) -> FittedLag:
        if wrong := [name for name in names_of(x) if not self._can_fill(name, context)]:
            raise InputError(
                f"the default {self.default!r} is not a value that {listed(wrong)} can hold. "
                "Give another, or lag them in a step of their own."
            )
        return FittedLag(
            columns=names_of(x),
            by=self.series_columns(context),
            lags=self.lag,
            prefix=self.prefix,
            default=self.default,
        )

    def bake_training(self, fitted: FittedLag, x: pd.DataFrame, context: Context) -> pd.DataFrame:
        # Every lag starts with missing values, which is no news in the training rows.
        return fitted.lagged(*fitted.panel(x))

    def _can_fill(self, name: Name, context: Context) -> bool:
        type, default = context.schema.columns[name].type, self.default
        if default is None or type == "other":
            return True
        if type in ("factor", "ordered"):
            return default in context.levels(name)
        if type in DATED:
            return isinstance(default, pd.Timestamp)
        return isinstance(default, {"string": str, "logical": bool}.get(type, (int, float)))


# Each statistic with and without regard to missing values, and the fewest values that it needs.
_STATISTICS: dict[str, tuple[Any, Any, int]] = {
    "mean": (np.mean, np.nanmean, 1),
    "median": (np.median, np.nanmedian, 1),
    "sd": (partial(np.std, ddof=1), partial(np.nanstd, ddof=1), 2),
    "var": (partial(np.var, ddof=1), partial(np.nanvar, ddof=1), 2),
    "sum": (np.sum, np.nansum, 1),
    "prod": (np.prod, np.nanprod, 1),
    "min": (np.min, np.nanmin, 1),
    "max": (np.max, np.nanmax, 1),
}


@frozen(kw_only=True, eq=False)
class FittedWindow(FittedSeries):
    size: int
    statistic: str
    na_rm: bool
    align: str
    new_names: dict[Name, Name]

    copes_with_fewer_columns = True

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        x, panel = self.panel(x)
        if short := int((self._window_starts(panel) < 0).sum()):
            problem = f"so {_first(short, self.by)} got none; put earlier rows above them"
            if self.align == "center":
                whose = f"a series of {listed(self.by)} has fewer" if self.by else f"got {short}"
                problem = f"and {whose}; bake more rows together"
            warn(
                f"a window needs {self.size} rows, {problem}.",
                kind="too few rows for a window",
                category=MissingResultWarning,
            )
        return self.smoothed(x, panel)

    @property
    def lookback(self) -> int:
        return self.size - 1

    def smoothed(self, x: pd.DataFrame, panel: Panel) -> pd.DataFrame:
        names = [self.new_names[name] for name in names_of(x)]
        if len(x) < self.size:
            return frame_of(np.full(x.shape, np.nan), names, x)
        # Each window is summed afresh: running sums, as in pandas, carry an outlier's error along.
        given = numbers(x)[panel.order] if self.by else numbers(x)
        windows, starts = sliding_window_view(given, self.size, axis=0), self._window_starts(panel)
        chunks = row_chunks(len(windows), x.shape[1] * self.size, least=1)
        values = np.concatenate([self._summarised(windows[chunk]) for chunk in chunks])[starts]
        values[starts < 0] = np.nan
        return frame_of(values, names, x)

    def value_sources(self, results: Set[Name]) -> Names:
        return tuple(old for old, new in self.new_names.items() if new in results)

    def _window_starts(self, panel: Panel) -> Positions:
        """Return the place where each row's window starts, or -1 if its series has no room."""
        if self.align == "right":
            starts = panel.places - self.size + 1
        else:
            starts = np.maximum(panel.places - self.size // 2, panel.starts)
            starts = np.minimum(starts, panel.stops - self.size)
        return np.where(starts < panel.starts, -1, starts)

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(statistic=self.statistic, size=self.size)

    def _summarised(self, windows: Floats) -> Floats:
        plain, skipping, fewest = _STATISTICS[self.statistic]
        with np.errstate(invalid="ignore", over="ignore"):
            if not (self.na_rm and (missing := np.isnan(windows)).any()):
                return np.asarray(plain(windows, axis=-1))
            enough = self.size - missing.sum(axis=-1) >= fewest
            values = np.full(enough.shape, np.nan)
            if enough.any():
                values[enough] = skipping(windows[enough], axis=-1)
            return values


@frozen(kw_only=True)
class StepWindow(SeriesStep):
    """Smooth each column with a statistic of a moving window of rows, which must be in order.

    The statistics are "mean", "median", "sd", "var", "sum", "prod", "min" and "max".

    A centred window is odd, and rows near an end get the nearest whole one. It reads later rows, so
    time resamples refuse it. With one that ends at the row itself, the first `size - 1` rows are
    missing.

    Args:
        size: The number of rows in a window. Can be `tune()`.
        align: "center" puts the row in the middle of its window, and "right" at the end.
        by: The columns that tell the series of a panel apart, such as a shop's name. A row reads
            only rows of its own series.
        na_rm: Leave missing values out of a window. If False, they make its result missing.
        statistic: One of the statistics above. Can be `tune()`.
        names: A new name for each column's result. Without them, the results replace the columns.

    Examples:
        >>> d = pd.DataFrame({"sales": [2, 4, 9, 5]})
        >>> rec = recipe("~ .", data=d).step_window("sales", size=2, align="right")
        >>> rec.prep().bake()["sales"].tolist()
        [nan, 3.0, 6.5, 7.0]
    """

    size: int = arg(whole(2), 3, tunable=catalog.window_size())
    align: str = arg(alignment, "center")
    by: Terms | None = arg(optional(selection), None)
    na_rm: bool = arg(flag, True)
    statistic: str = arg(one_of(*_STATISTICS), "mean", tunable=catalog.summary_stat())
    names: Names | None = arg(
        optional(several(text, repeats="refuse")), None, hint="str | Sequence[str] | None"
    )
    keep_original_cols: bool = arg(flag, True)

    accepts = NUMERIC
    row_wise = True
    tidy_columns = ("statistic", "size")

    def __attrs_post_init__(self) -> None:
        require_middle("size", self.size, self.align)

    @property
    def reach(self) -> Reach:
        return reach_of_window(self.align)

    @property
    def in_place(self) -> bool:  # type: ignore[override]
        return self.names is None

    @property
    def columnwise(self) -> bool:  # type: ignore[override]
        return self.names is None and self.by is None

    def prep(self, x: pd.DataFrame, context: Context) -> FittedWindow:
        columns = names_of(x)
        if self.names and len(self.names) != len(columns):
            raise ArgumentError(
                f"`names` has {counted(len(self.names), 'name')} for "
                f"{counted(len(columns), 'column')}: {listed(columns)}."
            )
        # In resampling, a fold's windows come from the whole frame.
        history, whole = context.batch.history, context.levels_for(columns[0]).column(columns[0])
        if (rows := len(history.rows if history else whole)) < self.size:
            raise InputError(
                f"a window needs {self.size} rows, and the training data has {rows}. Lower size=."
            )
        return FittedWindow(
            columns=columns,
            by=self.series_columns(context),
            size=self.size,
            statistic=self.statistic,
            na_rm=self.na_rm,
            align=self.align,
            new_names=dict(zip(columns, self.names or columns, strict=True)),
        )

    def bake_training(
        self, fitted: FittedWindow, x: pd.DataFrame, context: Context
    ) -> pd.DataFrame:
        return fitted.smoothed(*fitted.panel(x))
