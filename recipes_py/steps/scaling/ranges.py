"""Steps that place each value within the training range: by distance, or by rank."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, must_be, number, one_of, optional, several, whole
from recipes_py.columns.frames import Name, Names, names_of, numbers, positions_of
from recipes_py.columns.schema import NUMERIC
from recipes_py.columns.value_checks import columns_where
from recipes_py.columns.weights import ANY_WEIGHTS
from recipes_py.errors import InputError, listed, warn
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.numerics.statistics.affine import Clip, MatrixMap, Rescale
from recipes_py.numerics.statistics.distributions import Distributions
from recipes_py.numerics.statistics.quantiles import Sample
from recipes_py.numerics.statistics.summary import constant_columns, is_constant
from recipes_py.params.tunable import arg
from recipes_py.steps.core.affine import FittedAffine
from recipes_py.steps.core.distributions import DistributionStep
from recipes_py.steps.core.step import Context
from recipes_py.steps.transforms.elementwise import FittedInvertible, Transform, warn_of_domain


def varying_columns(x: pd.DataFrame, counts: Floats | None) -> Iterator[tuple[Name, Sample]]:
    """Each column's name and the values that it has. A constant column is an error."""
    values, names = numbers(x), names_of(x)
    constant = constant_columns(values)
    if constant.any():
        raise InputError(
            f"the columns must vary, but there is at most one value in "
            f"{listed(columns_where(constant[None], names))}. Put step_zv() first."
        )
    for name, column in zip(names, values.T, strict=True):
        yield name, Sample.known(column, counts)


@frozen(kw_only=True, eq=False)
class FittedRange(FittedInvertible, FittedAffine):
    to_unit: Rescale
    highs: Floats
    min: float
    max: float
    clipping: bool

    def transform(self, values: Floats, names: Names) -> Floats:
        shares = self.to_unit.take(positions_of(names, self.columns)).apply(values)
        results = self.min + shares * (self.max - self.min)
        return np.clip(results, self.min, self.max) if self.clipping else results

    def invert(self, name: Name, values: Floats) -> Floats:
        shares = (values - self.min) / (self.max - self.min)
        return self.to_unit.undo(shares, self.columns.index(name))

    @property
    def outputs(self) -> Names:
        return self.columns

    def placed(self, width: int, read: Positions, keep: bool) -> tuple[MatrixMap, ...]:
        span, count = self.max - self.min, len(read)
        ends = Rescale(np.full(count, -self.min / span), np.full(count, 1 / span), read < 0)
        maps = [self.to_unit, ends] if (self.min, self.max) != (0, 1) else [self.to_unit]
        clip = [Clip(read, self.min, self.max)] if self.clipping else []
        return (*(each.within(width, read) for each in maps), *clip)

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(min=self.to_unit.center, max=self.highs)


@frozen(kw_only=True)
class StepRange(DistributionStep):
    """Rescale each column so that its training values run from `min` to `max`.

    A constant column is moved to `min` and left unscaled, with a warning.

    On an outcome the rescaling is undone and nothing is clipped: predictions may leave the training
    range, and metrics compare them with the outcome as it is.

    Args:
        min: What the smallest training value becomes.
        max: What the largest becomes.
        clipping: Hold new values within those ends.

    Examples:
        >>> d = pd.DataFrame({"x": [10, 20, 50]})
        >>> rec = recipe("~ .", data=d).step_range("x")
        >>> rec.prep().bake(pd.DataFrame({"x": [20, 99]})).round(2).to_dict("list")
        {'x': [0.25, 1.0]}
    """

    min: float = arg(number(), 0.0)
    max: float = arg(number(), 1.0)
    clipping: bool = arg(flag, True)

    accepts = NUMERIC
    takes_infinite = False
    tidy_columns = ("min", "max")

    def __attrs_post_init__(self) -> None:
        if self.max <= self.min:
            raise must_be("max", f"above `min`, which is {self.min:g}", self.max)

    needs = "ranges"

    def prep_distributions(self, distributions: Distributions, columns: Names) -> FittedRange:
        (lows, highs), names = distributions.ranges(), columns
        if empty := columns_where(np.isnan(lows)[None], names):
            raise InputError(f"every value is missing in {listed(empty)}. Use step_rm() first.")
        constant = is_constant(lows, highs)
        if constant.any():
            warn(
                f"constant columns are moved to {self.min:g} and left unscaled: "
                f"{listed(columns_where(constant[None], names))}. "
                "An earlier step_zv() would remove them.",
                kind="constant columns",
            )
        widths = np.where(constant, self.max - self.min, highs - lows)
        return FittedRange(
            columns=names,
            to_unit=Rescale(lows, widths, constant),
            highs=highs,
            min=self.min,
            max=self.max,
            clipping=self.clipping,
        )

    def tidy(self) -> pd.DataFrame:
        # The table's min and max are the data's, not the arguments of those names.
        return super().tidy().assign(min=np.nan, max=np.nan)


@frozen(kw_only=True, eq=False)
class FittedPercentile(FittedInvertible):
    quantiles: tuple[Floats, ...]
    probs: tuple[Floats, ...]
    outside: str

    def transform(self, values: Floats, names: Names) -> Floats:
        below = None if self.outside in ("lower", "both") else np.nan
        above = None if self.outside in ("upper", "both") else np.nan
        results = np.empty(values.shape, order="F")
        for place, at in enumerate(positions_of(names, self.columns)):
            column = values[:, place]
            results[:, place] = np.interp(column, self.quantiles[at], self.probs[at], below, above)
        missing = np.isnan(values)
        results[missing] = np.nan
        problem = "values beyond the training quantiles have no percentile"
        warn_of_domain(np.isnan(results) & ~missing, names, problem, "outside='both' would help")
        return results

    def invert(self, name: Name, values: Floats) -> Floats:
        at = self.columns.index(name)
        restored = np.interp(values, self.probs[at], self.quantiles[at])
        return np.where(np.isnan(values), np.nan, restored)

    def tidy(self) -> pd.DataFrame:
        pairs = zip(self.columns, self.probs, strict=True)
        return pd.DataFrame(
            {
                "terms": [name for name, probs in pairs for _ in probs],
                "value": np.concatenate(self.quantiles),
                "percentile": 100 * np.concatenate(self.probs),
            }
        )


@frozen(kw_only=True)
class StepPercentile(Transform):
    """Replace each value with its percentile among the training values, from 0 to 1.

    It interpolates between quantiles, and tied ones take the lowest of their percentiles. A value
    beyond them is missing, unless `outside` names its side: then it gets the percentile of that
    end.

    On an outcome it is undone, and predictions stay within the training quantiles.

    Args:
        probs: Where the quantiles are taken; by default, at 0, 0.01, ... 1.
        type: R's number, from 1 to 9, for the definition of a quantile.
        outside: "none", "lower", "upper" or "both".

    Examples:
        >>> d = pd.DataFrame({"x": [1, 10, 20, 100, 5000]})
        >>> rec = recipe("~ .", data=d).step_percentile("x")
        >>> rec.prep().bake(pd.DataFrame({"x": [10, 60]})).round(3).to_dict("list")
        {'x': [0.25, 0.625]}
    """

    probs: tuple[float, ...] | None = arg(
        optional(several(number(0, 1), repeats="drop")), None, hint="Iterable[float] | None"
    )
    type: int = arg(whole(1, 9), 7)
    outside: Literal["none", "lower", "upper", "both"] = arg(
        one_of("none", "lower", "upper", "both"), "none"
    )

    row_wise = False
    takes_infinite = False
    takes_weights = ANY_WEIGHTS
    tidy_columns = ("value", "percentile")

    def __attrs_post_init__(self) -> None:
        if self.probs is not None and len(self.probs) < 2:
            raise must_be("probs", "two or more different probabilities", self.probs)

    def prep(self, x: pd.DataFrame, context: Context) -> FittedPercentile:
        probs = np.arange(101) / 100 if self.probs is None else np.sort(self.probs)
        distinct = [
            np.unique(sample.quantiles(probs, self.type), return_index=True)
            for _, sample in varying_columns(x, context.weights)
        ]
        return FittedPercentile(
            columns=names_of(x),
            quantiles=tuple(quantiles for quantiles, _ in distinct),
            probs=tuple(probs[first] for _, first in distinct),
            outside=self.outside,
        )
