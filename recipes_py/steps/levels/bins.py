"""Steps that cut numbers into bins."""

from __future__ import annotations

import math
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, must_be, number, optional, several, text, whole
from recipes_py.columns.frames import Name, Names, names_of, numbers
from recipes_py.columns.levels import MISSING, Levels, categorical
from recipes_py.columns.schema import NUMERIC
from recipes_py.columns.weights import ANY_WEIGHTS
from recipes_py.errors import InputError, MissingResultWarning, counted, listed, warn
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.statistics.quantiles import Sample
from recipes_py.params import catalog
from recipes_py.params.tunable import arg
from recipes_py.steps.core.levels import FittedByColumn
from recipes_py.steps.core.step import Context, Step
from recipes_py.steps.levels.categories import distinct_levels


@frozen(kw_only=True, eq=False)
class FittedBins(FittedByColumn):
    """Bins that hold their upper break; the first holds its lower one too."""

    breaks: dict[Name, Floats]
    """A column that is not here stays as it is."""
    labels: dict[Name, Levels]
    cure: str | None
    """What would take in the values outside the breaks, or None if the end bins take them."""
    missing_level: str | None = None
    gapless: Names = ()
    """The columns that do without the `missing_level`, as no training row would have it."""
    rounds_breaks: bool = False
    """Whether the breaks were typed in, so that a float32 of 0.1 is on the break 0.1."""

    def bake_column(self, name: Name, column: pd.Series[Any]) -> Any:
        if name not in self.breaks:
            return column.array
        values, breaks, levels = numbers(column), self.breaks[name], self.labels[name]
        if self.rounds_breaks:
            breaks = _as_stored(breaks, column)
        codes, missing_code = np.searchsorted(breaks[1:-1], values), MISSING
        if self.missing_level is not None and name not in self.gapless:
            codes, missing_code, levels = codes + 1, 0, (self.missing_level, *levels)
        codes[np.isnan(values)] = missing_code
        if self.cure and (outside := (values < breaks[0]) | (values > breaks[-1])).any():
            warn(
                f"{name!r} is outside the bins, {breaks[0]:g} to {breaks[-1]:g}, in "
                f"{counted(int(outside.sum()), 'row')}; {self.cure} would take them in.",
                kind="values outside the bins",
                columns=[name],
                category=MissingResultWarning,
            )
            codes[outside] = MISSING
        return categorical(codes, levels)

    def tidy(self) -> pd.DataFrame:
        rows = [(name, value) for name, breaks in self.breaks.items() for value in breaks]
        return pd.DataFrame(rows, columns=["terms", "value"])


def _as_stored(breaks: Floats, column: pd.Series[Any]) -> Floats:
    """Breaks as a column of short floats would hold them."""
    dtype = getattr(column.dtype, "numpy_dtype", column.dtype)
    if dtype not in (np.float32, np.float16):
        return breaks
    with np.errstate(over="ignore"):
        return breaks.astype(dtype).astype(np.float64)


def _break(name: str, value: Any) -> float:
    endless = isinstance(value, Real) and math.isinf(value)
    return float(value if endless else number()(name, value))


def _breaks(name: str, value: Any) -> tuple[float, ...]:
    given = list(value) if isinstance(value, set | frozenset) else value
    return tuple(sorted(several(_break, repeats="drop")(name, given)))


@frozen(kw_only=True)
class StepCut(Step):
    """Cut numbers into categories at given breaks, with levels such as `[1,3]` and `(3,10]`.

    The training minimum and maximum close the end bins, unless the breaks reach beyond them.

    Args:
        breaks: Where to cut. A value on a break belongs to the bin below it.
        include_outside_range: Let the end bins take new values beyond them, which are else missing.

    Examples:
        >>> d = pd.DataFrame({"age": [2, 18, 70]})
        >>> rec = recipe("~ .", data=d).step_cut("age", breaks=[18, 65])
        >>> rec.prep().bake()["age"].tolist()
        ['[2,18]', '[2,18]', '(65,70]']
    """

    breaks: tuple[float, ...] = arg(_breaks, hint="float | Iterable[float]")
    include_outside_range: bool = arg(flag, False)

    accepts = NUMERIC
    columnwise = True
    takes_weights = ANY_WEIGHTS
    tidy_columns = ("value",)

    def prep(self, x: pd.DataFrame, context: Context) -> FittedBins:
        breaks, labels = {}, {}
        for name, values in zip(names_of(x), numbers(x).T, strict=True):
            first, last = _as_stored(np.array(self.breaks), x[name])[[0, -1]]
            low = np.fmin.reduce(values[values < first], initial=self.breaks[0])
            high = np.fmax.reduce(values[values > last], initial=self.breaks[-1])
            if low == high:
                raise InputError(
                    f"{name!r} has no value but the break {low:g}, so there is no bin. "
                    "Remove the column with step_zv(), or give more breaks."
                )
            breaks[name] = np.unique([low, *self.breaks, high])
            labels[name] = _intervals(breaks[name], open_ended=self.include_outside_range)
        if single := [name for name, levels in labels.items() if len(levels) == 1]:
            warn(f"the breaks leave only one bin for {listed(single)}.")
        cure = None if self.include_outside_range else "include_outside_range=True"
        return FittedBins(
            columns=names_of(x), breaks=breaks, labels=labels, cure=cure, rounds_breaks=True
        )


@frozen(kw_only=True)
class StepDiscretize(Step):
    """Cut numbers into categories, each with about as many training rows.

    A column with fewer than `min_unique * (num_breaks + 1)` distinct values stays numeric, and tied
    values can leave fewer bins; both give a warning.

    By default, missing values get the first level, `bin_missing`, in a column that had any in
    training; in the others they stay missing.

    Args:
        num_breaks: The number of bins. Can be `tune()`.
        min_unique: The distinct values that a column needs for each bin. Can be `tune()`.
        prefix: How the levels start. With neither this nor `labels`, they show the intervals.
        labels: What follows the prefix in each level; by default, a number.
        keep_na: True gives every column the level for missing values, and False none.
        infs: Leave the end bins open. If False, values outside the training range become missing.

    Examples:
        >>> d = pd.DataFrame({"x": [1, 2, 30, 400]})
        >>> rec = recipe("~ .", data=d).step_discretize("x", num_breaks=2, min_unique=1)
        >>> rec.prep().bake()["x"].tolist()
        ['bin1', 'bin1', 'bin2', 'bin2']
    """

    num_breaks: int = arg(whole(2), 4, tunable=catalog.num_breaks())
    min_unique: int = arg(whole(1), 10, tunable=catalog.min_unique())
    prefix: str | None = arg(optional(text), "bin")
    labels: Levels | None = arg(optional(distinct_levels), None, hint="Sequence[str] | None")
    keep_na: bool | None = arg(optional(flag), None)
    infs: bool = arg(flag, True)

    accepts = NUMERIC
    takes_infinite = False
    columnwise = True
    takes_weights = ANY_WEIGHTS
    tidy_columns = ("value",)

    def __attrs_post_init__(self) -> None:
        if self.labels and len(self.labels) != self.num_breaks:
            raise must_be("labels", f"one for each of the {self.num_breaks} bins", self.labels)
        if self.keep_na is not False and self._missing_level in self._labelled():
            raise must_be("labels", "other than the level for missing values", self.labels)

    def prep(self, x: pd.DataFrame, context: Context) -> FittedBins:
        names, breaks, gapless = names_of(x), {}, []
        for name, values in zip(names, numbers(x).T, strict=True):
            sample = Sample.known(values, context.weights)
            if not (missing := len(sample.values) < len(values)):
                gapless.append(name)
            # As in R, missing counts as one distinct value.
            if sample.has_distinct(self.min_unique * (self.num_breaks + 1) - missing):
                breaks[name] = _quantile_breaks(sample, self.num_breaks)
                if self.infs:
                    breaks[name][[0, -1]] = -np.inf, np.inf
        if left := [name for name in names if name not in breaks]:
            warn(
                f"columns with too few distinct values stay numeric: {listed(left)}. "
                "Lower min_unique= or num_breaks=.",
                kind="too few distinct values",
            )
        if tied := [name for name, each in breaks.items() if len(each) <= self.num_breaks]:
            cause = f"tied values leave fewer than {self.num_breaks} bins for {listed(tied)}."
            if self.labels:
                raise InputError(f"{cause} Lower num_breaks=, or give no labels=.")
            warn(cause, kind="tied values leave fewer bins")
        return FittedBins(
            columns=names,
            breaks=breaks,
            labels={name: self._levels(each) for name, each in breaks.items()},
            cure=None if self.infs else "infs=True",
            missing_level=None if self.keep_na is False else self._missing_level,
            gapless=() if self.keep_na else tuple(gapless),
        )

    @property
    def _missing_level(self) -> str:
        return f"{self.prefix}_missing" if self.prefix else "[missing]"

    def _labelled(self) -> Levels:
        return tuple(f"{self.prefix or ''}{label}" for label in self.labels or ())

    def _levels(self, breaks: Floats) -> Levels:
        if self.labels:
            return self._labelled()
        if not self.prefix:
            return _intervals(breaks)
        width = len(str(len(breaks) - 1))
        return tuple(f"{self.prefix}{rank:0{width}}" for rank in range(1, len(breaks)))


def _quantile_breaks(sample: Sample, bins: int) -> Floats:
    """The distinct quantiles at 0, 1 / bins, ..., 1."""
    # Integer arithmetic: rounding would put a break just under a value, and that in the next bin.
    below, rest = np.divmod(np.arange(bins + 1) * (sample.size - 1), bins)
    low, high = sample.ranked(np.array([below, below + (rest > 0)]))
    return np.asarray(np.unique(low + (high - low) * rest / bins))


def _intervals(breaks: Floats, *, open_ended: bool = False) -> Levels:
    """R's labels, with three significant digits or as many more as tell the breaks apart."""
    for digits in range(3, 18):
        ends = [f"{value + 0:.{digits}g}" for value in breaks]
        if len(set(ends)) == len(ends):
            break
    ends = [{"inf": " Inf", "-inf": "-Inf"}.get(end, end) for end in ends]
    if open_ended:
        ends[0], ends[-1] = "min", "max"
    return tuple(
        f"{'(' if place else '['}{low},{high}]" for place, (low, high) in enumerate(pairwise(ends))
    )
