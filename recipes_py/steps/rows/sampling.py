"""Steps that draw rows at random."""

from __future__ import annotations

import math
from collections.abc import Set
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, must_be, number, optional, require_room
from recipes_py.columns.frames import Name, Names, names_of
from recipes_py.columns.schema import NOMINAL
from recipes_py.columns.value_checks import refuse_types
from recipes_py.errors import InputError, counted, listed, warn
from recipes_py.numerics.arrays import Positions
from recipes_py.params import catalog
from recipes_py.params.tunable import arg, seed_arg
from recipes_py.rng import Stream, stream_for
from recipes_py.steps.core.step import Context, FittedRows, FittedStep, Step
from recipes_py.steps.rows.subsets import reported

_positive = number(0, exclusive=True)


def _size(name: str, value: Any) -> float:
    size: float = _positive(name, value)
    if size > 1 and size % 1:
        raise must_be(name, "a share below 1, or a whole number of rows", value)
    return size if size < 1 else int(size)


@frozen(kw_only=True, eq=False)
class FittedSample(FittedRows):
    size: float
    replace: bool
    seed: int | None
    skipped: bool

    def rows(self, x: pd.DataFrame) -> Positions:
        size = round(self.size * len(x)) if self.size < 1 else min(int(self.size), len(x))
        stream = stream_for(self.seed)
        draw = stream.choices if self.replace else stream.sample
        return reported(draw(len(x), size), len(x), self.skipped)

    def tidy(self) -> pd.DataFrame:
        return pd.DataFrame({"size": [self.size], "replace": [self.replace]})


@frozen(kw_only=True)
class StepSample(Step):
    """Keep a random sample of the rows.

    It never draws more rows than there are, even with `replace`. It is skipped for new data by
    default; with `skip=False`, `predict` gives the rows that are not drawn a missing prediction. A
    seed gives the rows that R gives.

    Args:
        size: A share of the rows if below 1, or else their number; by default, that of training.
        replace: Let a row be drawn more than once.

    Examples:
        >>> d = pd.DataFrame({"x": [10, 20, 30, 40, 50]})
        >>> rec = recipe("~ .", data=d).step_sample(size=3, seed=1)
        >>> rec.prep().bake()["x"].tolist()
        [10, 40, 30]
    """

    size: float | None = arg(optional(_size), None)
    replace: bool = arg(flag, False)
    seed: int | None = seed_arg()
    skip: bool = arg(flag, True)

    positional = None

    def prep(self, x: pd.DataFrame, context: Context) -> FittedSample:
        size = self.size or len(x)
        if size > len(x):
            warn(
                f"`size` is {size:,}, but it draws only as many as there are: "
                f"{counted(len(x), 'row')}.",
                kind="fewer rows than `size`",
            )
        return FittedSample(
            columns=(), size=size, replace=self.replace, seed=self.seed, skipped=self.skip
        )

    def tidy(self) -> pd.DataFrame:
        return pd.DataFrame({"size": [self.size or np.nan], "replace": [self.replace]})


@frozen(kw_only=True, eq=False)
class FittedShuffle(FittedStep):
    seed: int | None

    copes_with_fewer_columns = True

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        stream, baked = stream_for(self.seed), {}
        for name in self.columns:
            # An absent column takes its draws too, so the others' do not depend on it.
            order = stream.sample(len(x))
            if name in x.columns:
                baked[name] = x[name].array.take(order)
        return pd.DataFrame(baked, index=x.index)

    def sources(self, results: Set[Name]) -> Names:
        return tuple(name for name in self.columns if name in results)


@frozen(kw_only=True)
class StepShuffle(Step):
    """Put each column's values in a random order of its own, which breaks its ties to the others.

    New data is shuffled too: alike at every `bake` with a `seed`, and afresh without one.

    Examples:
        >>> d = pd.DataFrame({"a": [1, 2, 3, 4, 5], "b": [1, 2, 3, 4, 5]})
        >>> rec = recipe("~ .", data=d).step_shuffle("a", seed=1)
        >>> rec.prep().bake().to_dict("list")
        {'a': [1, 4, 3, 5, 2], 'b': [1, 2, 3, 4, 5]}
    """

    seed: int | None = seed_arg()

    reach = "batch"

    def prep(self, x: pd.DataFrame, context: Context) -> FittedShuffle:
        return FittedShuffle(columns=names_of(x), seed=self.seed)


@frozen(kw_only=True, eq=False)
class FittedBalance(FittedRows):
    target: int
    upwards: bool
    seed: int | None
    skipped: bool

    def rows(self, x: pd.DataFrame) -> Positions:
        stream, codes = stream_for(self.seed), _classes(x)
        ends = np.flatnonzero(np.diff(np.sort(codes))) + 1
        classes = np.split(np.argsort(codes, kind="stable"), ends)
        kept = np.concatenate([self._resized(rows, stream) for rows in classes])
        return reported(np.sort(kept), len(x), self.skipped)

    def _resized(self, rows: Positions, stream: Stream) -> Positions:
        if self.upwards and 0 < len(rows) < self.target:
            return np.append(rows, rows[stream.choices(len(rows), self.target - len(rows))])
        if not self.upwards and len(rows) > self.target:
            return rows[stream.sample(len(rows), self.target)]
        return rows


@frozen(kw_only=True)
class BalanceStep(Step):
    """What `step_downsample` and `step_upsample` share."""

    seed: int | None = seed_arg()
    skip: bool = arg(flag, True)

    def _fitted(
        self, x: pd.DataFrame, context: Context, ratio: float, *, upwards: bool
    ) -> FittedBalance:
        names = names_of(x)
        if len(names) > 1:
            raise InputError(f"it takes one column of classes, and got {listed(names)}.")
        (name,) = names
        if context.schema.columns[name].type in NOMINAL:
            context.levels(name)  # Refuses text that is not classes.
        elif not x[name].dropna().isin([0, 1]).all():
            refuse_types([x[name]], NOMINAL)
        codes = _classes(x)
        counts = np.bincount(codes[codes >= 0])
        if not len(counts):
            raise InputError(f"{name!r} has only missing values, so there are no classes.")
        # Rounding first keeps 0.29 of 100 rows from being 28.
        target = math.floor(round(ratio * int(counts.max() if upwards else counts.min()), 6))
        if upwards:
            rows = target * len(np.unique(codes))
            require_room(rows, context.batch.plain.shape[1], "the rows", "Lower over_ratio=.")
        return FittedBalance(
            columns=names, target=target, upwards=upwards, seed=self.seed, skipped=self.skip
        )


@frozen(kw_only=True)
class StepDownsample(BalanceStep):
    """Drop random training rows of the larger classes, to balance them with the smallest.

    It takes one nominal or 0/1 column. Rows without a class are sampled as one more class, but do
    not set the size. The rows keep their order. New data is left whole, unless `skip` is False.

    Args:
        under_ratio: The most rows of any class, as a multiple of the smallest's. Can be `tune()`.

    Examples:
        >>> d = pd.DataFrame({"x": [1, 2, 3, 4], "y": ["no", "no", "no", "yes"]})
        >>> rec = recipe("y ~ .", data=d).step_downsample("y", seed=1)
        >>> rec.prep().bake()["y"].tolist()
        ['no', 'yes']
    """

    under_ratio: float = arg(_positive, 1.0, tunable=catalog.under_ratio())

    def prep(self, x: pd.DataFrame, context: Context) -> FittedBalance:
        return self._fitted(x, context, self.under_ratio, upwards=False)


@frozen(kw_only=True)
class StepUpsample(BalanceStep):
    """Repeat random training rows of the smaller classes, to balance them with the largest.

    It takes one nominal or 0/1 column. Rows without a class are sampled as one more class, but do
    not set the size. Every row is kept, with its copies after it. New data is left as it is, unless
    `skip` is False.

    Args:
        over_ratio: The fewest rows of any class, as a multiple of the largest's. Can be `tune()`.

    Examples:
        >>> d = pd.DataFrame({"x": [1, 2, 3, 4], "y": ["no", "no", "no", "yes"]})
        >>> rec = recipe("y ~ .", data=d).step_upsample("y", seed=1)
        >>> rec.prep().bake().to_dict("list")
        {'x': [1, 2, 3, 4, 4, 4], 'y': ['no', 'no', 'no', 'yes', 'yes', 'yes']}
    """

    over_ratio: float = arg(_positive, 1.0, tunable=catalog.over_ratio())

    def prep(self, x: pd.DataFrame, context: Context) -> FittedBalance:
        return self._fitted(x, context, self.over_ratio, upwards=True)


def _classes(x: pd.DataFrame) -> Positions:
    """Each row's class, numbered in order of appearance, or -1 for missing."""
    return np.asarray(x.iloc[:, 0].array.factorize()[0], dtype=np.intp)
