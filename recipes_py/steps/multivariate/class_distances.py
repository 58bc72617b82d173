"""A column for each class: how far a row is from it."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Hashable
from typing import Any

import attrs
import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, function, number, optional, require_room, text
from recipes_py.columns.frames import Name, Names, frame_of, names_of, numbers
from recipes_py.columns.levels import Levels, level_codes
from recipes_py.columns.schema import NUMERIC
from recipes_py.columns.selectors import Terms, selection
from recipes_py.columns.weights import ANY_WEIGHTS, Weights
from recipes_py.errors import ArgumentError, InputError, counted, listed
from recipes_py.numerics.arrays import Floats, Positions, squared_lengths
from recipes_py.numerics.distances import depth
from recipes_py.numerics.finite_rows import on_finite_rows
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.params import catalog
from recipes_py.params.tunable import arg
from recipes_py.steps.core.named_columns import classes_of_rows
from recipes_py.steps.core.step import Context, FittedStep, Step
from recipes_py.steps.multivariate.geometry import log_distances


@frozen(eq=False)
class Group:
    """The training rows of one class, or of them all."""

    rows: Floats
    weights: Weights | None

    @property
    def size(self) -> float:
        return len(self.rows) if self.weights is None else float(self.weights.values.sum())

    def summary(self) -> Summary:
        return Summary.of_rows(self.rows, None if self.weights is None else self.weights.counts)

    def whitener(self) -> Floats | None:
        summary, lost = self.summary(), 1.0
        if self.weights is not None and not self.weights.frequency:
            # The unbiased covariance, as R's cov.wt() has it.
            lost = float(np.mean(self.weights.counts**2))
        return depth.whitener_of_rows(summary, summary.rows - lost)


@frozen(kw_only=True, eq=False)
class FittedByClass(FittedStep):
    classes: Levels
    prefix: str
    centers: Floats
    """A row for each class."""
    log: bool = False

    @abstractmethod
    def measure(self, offsets: Floats, at: int) -> Floats:
        """The result for the class at a position, from the rows' offsets to its centre."""

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        count = len(self.classes)
        require_room(len(x), count, "the result", "Pool rare classes with step_other().")

        def measured(rows: Floats) -> Floats:
            return np.array([self.measure(rows - self.centers[at], at) for at in range(count)]).T

        values = on_finite_rows(numbers(x), count, measured)
        names = [f"{self.prefix}{level}" for level in self.classes]
        return frame_of(log_distances(values) if self.log else values, names, x)


@frozen(kw_only=True)
class ByClass(Step):
    class_: Terms = arg(selection)
    prefix: str = arg(text, "classdist_")
    keep_original_cols: bool = arg(flag, True)

    accepts = NUMERIC
    in_place = False
    takes_missing = False
    takes_infinite = False

    def sees_outcome(self, context: Context) -> bool:
        return not set(context.schema.outcomes).isdisjoint(context.select(self.class_))

    def _groups(self, x: pd.DataFrame, context: Context) -> tuple[Name, dict[Hashable, Group]]:
        """The class column's name, and the rows of each class that has any."""
        name, classes, codes = classes_of_rows(context, self.class_)
        if (weights := context.batch.weights) is not None:
            codes[weights.values == 0] = -1
            weights = attrs.evolve(weights, values=weights.counts)
        order: Positions = np.argsort(codes, kind="stable")
        parts = np.split(order, np.searchsorted(codes[order], np.arange(len(classes))))[1:]
        values = numbers(x)
        return name, {
            level: Group(values[rows], weights and weights.take(rows))
            for level, rows in zip(classes, parts, strict=True)
            if len(rows)
        }


@frozen(kw_only=True, eq=False)
class FittedClassdist(FittedByClass):
    whiteners: tuple[Floats, ...]
    """One for each class, or one for them all."""

    def measure(self, offsets: Floats, at: int) -> Floats:
        return squared_lengths(offsets @ self.whiteners[at % len(self.whiteners)])

    def tidy(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "terms": list(self.columns) * len(self.classes),
                "value": self.centers.ravel(),
                "class": [level for level in self.classes for _ in self.columns],
            }
        )


@frozen(kw_only=True)
class StepClassdist(ByClass):
    """Add each row's squared Mahalanobis distance to the centre of each class.

    Args:
        class_: The nominal column that holds the classes. New data need not have it.
        prefix: What comes before the class in the name of each new column.
        mean_func: A function of a Series, in place of the mean.
        cov_func: A function of a frame, in place of the sample covariance.
        pool: Use the covariance of all the rows together, and not each class's own.
        log: Take the natural logarithm of the distance.

    Examples:
        >>> d = pd.DataFrame({"x": [0, 1, 2, 4, 6, 8], "y": list("aaabbb")})
        >>> rec = recipe("y ~ .", data=d).step_classdist("x", class_="y", log=False)
        >>> rec.prep().bake(pd.DataFrame({"x": [3]})).round(2).to_dict("list")
        {'x': [3], 'classdist_a': [4.0], 'classdist_b': [2.25]}
    """

    mean_func: Callable[[pd.Series[Any]], float] | None = arg(optional(function), None)
    cov_func: Callable[[pd.DataFrame], Any] | None = arg(optional(function), None)
    pool: bool = arg(flag, False)
    log: bool = arg(flag, True)

    takes_weights = ANY_WEIGHTS
    tidy_columns = ("value", "class")

    def prep(self, x: pd.DataFrame, context: Context) -> FittedClassdist:
        columns, weights = names_of(x), context.batch.weights
        if weights is not None and (self.mean_func or self.cov_func):
            if not weights.frequency:
                raise InputError(
                    f"mean_func= and cov_func= cannot use {weights.column!r}. Leave out the "
                    "functions or the weights."
                )
            context = attrs.evolve(context, batch=context.batch.repeated())
            x = context.batch.columns(columns)
        groups = self._groups(x, context)[1]
        if self.pool:
            whiteners = [self._whitener(_together(list(groups.values())), columns, "the data")]
        else:
            whiteners = [self._whitener(v, columns, f"class {k!r}") for k, v in groups.items()]
        return FittedClassdist(
            columns=columns,
            classes=tuple(groups),
            prefix=self.prefix,
            centers=np.array([self._center(each, columns) for each in groups.values()]),
            log=self.log,
            whiteners=tuple(whiteners),
        )

    def _center(self, group: Group, columns: Names) -> Floats:
        if self.mean_func is None:
            return group.summary().mean
        frame = pd.DataFrame(group.rows, columns=list(columns), copy=True)
        check = number()
        return np.array([check("mean_func(x)", self.mean_func(c)) for _, c in frame.items()])

    def _whitener(self, group: Group, columns: Names, whose: str) -> Floats:
        hint = f"Set {'' if self.pool else 'pool=True, or '}a cov_func= that shrinks it"
        if self.cov_func is None:
            return required_whitener(group.whitener(), group, whose, hint)
        width = len(columns)
        require_room(width, width, "the covariance", "Reduce the columns with step_pca().")
        frame = pd.DataFrame(group.rows, columns=list(columns), copy=True)
        covariance = np.atleast_2d(np.asarray(self.cov_func(frame), dtype=float))
        if covariance.shape != (width, width):
            raise ArgumentError(
                f"`cov_func` must give a {width} by {width} matrix, got one of shape "
                f"{covariance.shape}."
            )
        return required_whitener(depth.whitener_of_covariance(covariance), group, whose, hint)


@frozen(kw_only=True, eq=False)
class FittedClassdistShrunken(FittedByClass):
    scale: Floats
    overall: Floats
    means: Floats
    shrunken: Floats
    threshold: float

    def measure(self, offsets: Floats, at: int) -> Floats:
        return squared_lengths(offsets / self.scale)

    def tidy(self) -> pd.DataFrame:
        types = ["global", "by_class", "shrunken"]
        values = np.array(np.broadcast_arrays(self.overall, self.means, self.shrunken)).T
        return pd.DataFrame(
            {
                "terms": [name for name in self.columns for _ in range(values[0].size)],
                "value": values.ravel(),
                "class": [level for level in self.classes for _ in types] * len(self.columns),
                "type": types * self.means.size,
                "threshold": self.threshold,
            }
        )


@frozen(kw_only=True)
class StepClassdistShrunken(ByClass):
    """Add each row's squared distance to the shrunken centroid of each class.

    This is the method of Tibshirani, Hastie, Narasimhan and Chu (2002). Each column is measured in
    its standard deviation within classes, plus an offset.

    Args:
        class_: The nominal column that holds the classes. New data need not have it.
        prefix: What comes before the class in the name of each new column.
        threshold: 0 leaves the centroids alone; 1 moves all to the overall mean. Can be `tune()`.
        sd_offset: Which quantile of the columns' standard deviations is the offset.
        log: Take the natural logarithm of the distance.

    Examples:
        >>> d = pd.DataFrame({"x": [0, 1, 2, 4, 5, 6], "y": list("aaabbb")})
        >>> rec = recipe("y ~ .", data=d).step_classdist_shrunken("x", class_="y", log=False)
        >>> rec.prep().bake(pd.DataFrame({"x": [0]})).round(2).to_dict("list")
        {'x': [0], 'classdist_a': [1.0], 'classdist_b': [4.0]}
    """

    threshold: float = arg(
        number(0, 1), 0.5, tunable=attrs.evolve(catalog.threshold((0, 0.1)), simpler="high")
    )
    sd_offset: float = arg(number(0, 1), 0.5)
    log: bool = arg(flag, True)

    takes_weights = ANY_WEIGHTS
    tidy_columns = ("value", "class", "type", "threshold")

    def prep(self, x: pd.DataFrame, context: Context) -> FittedClassdistShrunken:
        columns, (name, groups) = names_of(x), self._groups(x, context)
        # R orders this step's classes as the rows meet them.
        met = pd.unique(level_codes(context.batch.column(name), list(groups)))
        groups = dict(map(list(groups.items()).__getitem__, met[met >= 0].tolist()))
        summaries = [each.summary() for each in groups.values()]
        sizes = np.array([each.size for each in groups.values()])
        total = float(sizes.sum())
        if not 1 < len(groups) < total:
            raise InputError(
                f"it needs two or more classes, and more rows than classes, but {name!r} has "
                f"{len(groups):,} in {counted(round(total), 'row')}. Choose another class_=."
            )
        means = np.array([summary.mean for summary in summaries])
        overall = sizes @ means / total
        squares = sizes @ np.array([each.squares / each.rows for each in summaries])
        sd = np.sqrt(squares / (total - len(groups)))
        scale = sd + np.quantile(sd, self.sd_offset)
        if not scale.all():
            raise InputError(
                f"there is no variation within classes in "
                f"{listed(columns[at] for at in np.flatnonzero(scale == 0))}. Remove them, or "
                "raise sd_offset=."
            )
        error = np.sqrt(1 / sizes - 1 / total)[:, None]
        scores = (means - overall) / scale / error
        left = np.maximum(np.abs(scores) - self.threshold * np.abs(scores).max(), 0)
        shrunken = np.sign(scores) * left * error
        return FittedClassdistShrunken(
            columns=columns,
            classes=tuple(groups),
            prefix=self.prefix,
            centers=overall + shrunken * scale,
            log=self.log,
            scale=scale,
            overall=overall,
            means=means,
            shrunken=shrunken,
            threshold=self.threshold,
        )


def _together(groups: list[Group]) -> Group:
    weights = groups[0].weights
    if weights is not None:
        values = [each.weights.values for each in groups if each.weights is not None]
        weights = attrs.evolve(weights, values=np.concatenate(values))
    return Group(np.vstack([each.rows for each in groups]), weights)


def required_whitener(whitener: Floats | None, group: Group, whose: str, hint: str) -> Floats:
    if whitener is None:
        raise InputError(
            f"the covariance of {whose}, with {counted(len(group.rows), 'row')} and "
            f"{counted(group.rows.shape[1], 'column')}, cannot be inverted. It needs more rows "
            f"than columns, and no column that is constant or a combination of others. {hint}, or "
            "reduce the columns first with step_pca()."
        )
    return whitener
