"""A column for each class: how far a row is from it, or how deep inside it."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Hashable
from typing import Any, Literal

import attrs
import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, function, number, one_of, optional, require_room, text, whole
from recipes_py.columns.frames import Name, Names, frame_of, names_of, numbers
from recipes_py.columns.levels import Levels, level_codes
from recipes_py.columns.schema import NUMERIC
from recipes_py.columns.selectors import Terms, selection
from recipes_py.errors import ArgumentError, InputError, counted, listed
from recipes_py.numerics.arrays import Floats, Positions, squared_lengths
from recipes_py.numerics.distances import depth
from recipes_py.numerics.finite_rows import on_finite_rows
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.params import catalog
from recipes_py.params.tunable import arg, seed_arg
from recipes_py.rng import stream_for
from recipes_py.steps.core.named_columns import classes_of_rows
from recipes_py.steps.core.step import Context, FittedStep, Step
from recipes_py.steps.multivariate.geometry import log_distances

_DIRECTIONS = 1000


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

    def _groups(self, x: pd.DataFrame, context: Context) -> tuple[Name, dict[Hashable, Floats]]:
        """The class column's name, and the rows of each class that has any."""
        name, classes, codes = classes_of_rows(context, self.class_)
        order: Positions = np.argsort(codes, kind="stable")
        starts = np.searchsorted(codes[order], np.arange(len(classes)))
        return name, dict(zip(classes, np.split(numbers(x)[order], starts)[1:], strict=True))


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
    """Add each row's squared Mahalanobis distance to the centre of each class of `class_`.

    The columns are `classdist_<class>`, and `log` takes their natural logarithms. Each class has
    its own covariance or, with `pool`, all share that of all the rows together. `mean_func` (of a
    Series) and `cov_func` (of a frame) replace the mean and the sample covariance. New data needs
    no class column.
    """

    mean_func: Callable[[pd.Series[Any]], float] | None = arg(optional(function), None)
    cov_func: Callable[[pd.DataFrame], Any] | None = arg(optional(function), None)
    pool: bool = arg(flag, False)
    log: bool = arg(flag, True)

    tidy_columns = ("value", "class")

    def prep(self, x: pd.DataFrame, context: Context) -> FittedClassdist:
        columns, groups = names_of(x), self._groups(x, context)[1]
        if self.pool:
            whiteners = [self._whitener(np.vstack(list(groups.values())), columns, "the data")]
        else:
            whiteners = [self._whitener(v, columns, f"class {k!r}") for k, v in groups.items()]
        return FittedClassdist(
            columns=columns,
            classes=tuple(groups),
            prefix=self.prefix,
            centers=np.array([self._center(rows, columns) for rows in groups.values()]),
            log=self.log,
            whiteners=tuple(whiteners),
        )

    def _center(self, rows: Floats, columns: Names) -> Floats:
        if self.mean_func is None:
            return np.asarray(rows.mean(axis=0))
        frame = pd.DataFrame(rows, columns=list(columns), copy=True)
        check = number()
        return np.array([check("mean_func(x)", self.mean_func(c)) for _, c in frame.items()])

    def _whitener(self, rows: Floats, columns: Names, whose: str) -> Floats:
        cure = f"Set {'' if self.pool else 'pool=True, or '}a cov_func= that shrinks it"
        if self.cov_func is None:
            return _required(depth.whitener_of_rows(rows), rows, whose, cure)
        width = len(columns)
        require_room(width, width, "the covariance", "Reduce the columns with step_pca().")
        frame = pd.DataFrame(rows, columns=list(columns), copy=True)
        covariance = np.atleast_2d(np.asarray(self.cov_func(frame), dtype=float))
        if covariance.shape != (width, width):
            raise ArgumentError(
                f"`cov_func` must give a {width} by {width} matrix, got one of shape "
                f"{covariance.shape}."
            )
        return _required(depth.whitener_of_covariance(covariance), rows, whose, cure)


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
    """Add each row's squared distance to the shrunken centroid of each class of `class_`.

    This is the method of Tibshirani, Hastie, Narasimhan and Chu (2002). Each column is measured in
    its standard deviation within classes, plus the `sd_offset` quantile of all of those. A
    `threshold` of 0 leaves the centroids alone, and 1 moves them all to the overall mean. The
    columns are `classdist_<class>`, and `log` takes their natural logarithms. New data needs no
    class column.
    """

    threshold: float = arg(
        number(0, 1), 0.5, tunable=attrs.evolve(catalog.threshold((0, 0.1)), simpler="high")
    )
    sd_offset: float = arg(number(0, 1), 0.5)
    log: bool = arg(flag, True)

    tidy_columns = ("value", "class", "type", "threshold")

    def prep(self, x: pd.DataFrame, context: Context) -> FittedClassdistShrunken:
        columns, (name, groups) = names_of(x), self._groups(x, context)
        # R orders this step's classes as the rows meet them.
        met = pd.unique(level_codes(context.frame[name], list(groups)))
        groups = dict(map(list(groups.items()).__getitem__, met[met >= 0].tolist()))
        sizes = np.array([len(rows) for rows in groups.values()])
        total = int(sizes.sum())
        if not 1 < len(groups) < total:
            raise InputError(
                f"it needs two or more classes, and more rows than classes, but {name!r} has "
                f"{len(groups):,} in {counted(total, 'row')}. Choose another class_=."
            )
        summaries = [Summary.of_rows(rows) for rows in groups.values()]
        means = np.array([summary.mean for summary in summaries])
        overall = sizes @ means / total
        sd = np.sqrt(np.sum([each.squares for each in summaries], axis=0) / (total - len(groups)))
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


@frozen(kw_only=True, eq=False)
class FittedDepth(FittedByClass):
    metric: str
    class_name: Name
    maps: tuple[Floats, ...]
    """For each class, its whitening matrix or, for "halfspace", the directions to look along."""
    clouds: tuple[Floats, ...]
    """Each class's centred rows, unless the metric needs none."""

    def measure(self, offsets: Floats, at: int) -> Floats:
        map = self.maps[at]
        if self.metric == "halfspace":
            return depth.halfspace_depth(offsets, self.clouds[at], map)
        if self.metric == "spatial":
            return depth.spatial_depth(offsets @ map, self.clouds[at] @ map)
        return 1 / (1 + squared_lengths(offsets @ map))

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(**{"class": self.class_name})


def _depth_metric(name: str, value: Any) -> Any:
    supported = ("halfspace", "Mahalanobis", "spatial")
    if isinstance(value, str) and value in ("potential", "simplicialVolume", "zonoid"):
        raise ArgumentError(f"the metric {value!r} is not supported; use {listed(supported)}.")
    return one_of(*supported)(name, value)


@frozen(kw_only=True)
class StepDepth(ByClass):
    """Add how deep each row lies among the training rows of each class of `class_`, from 0 to 1.

    The columns are `depth_<class>`. New data needs no class column. The `metric` is one of:

    - "halfspace": the least share of the class on one side of a plane through the row. As in R,
      the planes are random, `num_directions` of them, so the true depth can be a little lower.
    - "Mahalanobis": 1 / (1 + the squared Mahalanobis distance to the class's mean).
    - "spatial": 1 less the length of the mean unit vector from the class's rows, once whitened.
      Its time grows with the rows baked times the training rows.
    """

    metric: Literal["halfspace", "Mahalanobis", "spatial"] = arg(_depth_metric, "halfspace")
    num_directions: int = arg(whole(1), _DIRECTIONS)
    prefix: str = arg(text, "depth_")
    seed: int | None = seed_arg()

    tidy_columns = ("class",)

    def __attrs_post_init__(self) -> None:
        if self.metric != "halfspace" and self.num_directions != _DIRECTIONS:
            raise ArgumentError("`num_directions` is only for metric='halfspace'.")

    def prep(self, x: pd.DataFrame, context: Context) -> FittedDepth:
        name, groups = self._groups(x, context)
        summaries = [Summary.of_rows(rows) for rows in groups.values()]
        if self.metric == "halfspace":
            maps = self._directions(summaries)
        else:
            cure = "Set metric='halfspace'"
            maps = [
                _required(depth.whitener_of_rows(rows), rows, f"class {level!r}", cure)
                for level, rows in groups.items()
            ]
        centers = np.array([summary.mean for summary in summaries])
        clouds = (rows - center for rows, center in zip(groups.values(), centers, strict=True))
        return FittedDepth(
            columns=names_of(x),
            classes=tuple(groups),
            prefix=self.prefix,
            centers=centers,
            metric=self.metric,
            class_name=name,
            maps=tuple(maps),
            clouds=() if self.metric == "Mahalanobis" else tuple(clouds),
        )

    def _directions(self, summaries: list[Summary]) -> list[Floats]:
        width = len(summaries[0].squares)
        count = self.num_directions if width > 1 else 1
        require_room(count * len(summaries), width, "the directions", "Lower num_directions=.")
        random = np.random.default_rng(stream_for(self.seed).new_seed())
        directions = random.normal(size=(count, width))
        # In each class's own units, or the column with the largest numbers would decide alone.
        return [directions / each.unit for each in summaries]


def _required(whitener: Floats | None, rows: Floats, whose: str, cure: str) -> Floats:
    if whitener is None:
        raise InputError(
            f"the covariance of {whose}, with {counted(len(rows), 'row')} and "
            f"{counted(rows.shape[1], 'column')}, cannot be inverted. It needs more rows than "
            f"columns, and no column that is constant or a combination of others. {cure}, or "
            "reduce the columns first with step_pca()."
        )
    return whitener
