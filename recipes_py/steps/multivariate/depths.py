"""A column for each class: how deep inside it a row lies."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import one_of, require_room, text, whole
from recipes_py.columns.frames import Name, names_of
from recipes_py.errors import ArgumentError, listed
from recipes_py.numerics.arrays import Floats, squared_lengths
from recipes_py.numerics.distances import depth
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.params.tunable import arg, seed_arg
from recipes_py.rng import stream_for
from recipes_py.steps.core.step import Context
from recipes_py.steps.multivariate.class_distances import ByClass, FittedByClass, required_whitener

_DIRECTIONS = 1000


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
    """Add how deep each row lies among the training rows of each class, from 0 to 1.

    The metrics are:

    - "halfspace": the least share of the class on one side of a plane through the row. As in R,
      the planes are random, so the true depth can be a little lower.
    - "Mahalanobis": 1 / (1 + the squared Mahalanobis distance to the class's mean).
    - "spatial": 1 less the length of the mean unit vector from the class's rows, once whitened.
      Its time grows with the rows baked times the training rows.

    As in R, a training row is part of its own class, where it lies deeper than a new row would.
    Judge a model on these columns by resampling, and not by its training rows.

    Args:
        class_: The nominal column that holds the classes. New data need not have it.
        metric: One of the metrics above.
        num_directions: The number of planes, for "halfspace".
        prefix: What comes before the class in the name of each new column.

    Examples:
        >>> d = pd.DataFrame({"x": [0, 1, 2, 4, 6, 8], "y": list("aaabbb")})
        >>> rec = recipe("y ~ .", data=d).step_depth("x", class_="y", metric="Mahalanobis")
        >>> rec.prep().bake(pd.DataFrame({"x": [2]})).round(2).to_dict("list")
        {'x': [2], 'depth_a': [0.5], 'depth_b': [0.2]}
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
        summaries = [each.summary() for each in groups.values()]
        if self.metric == "halfspace":
            maps = self._directions(summaries)
        else:
            hint = "Set metric='halfspace'"
            maps = [
                required_whitener(each.whitener(), each, f"class {level!r}", hint)
                for level, each in groups.items()
            ]
        centers = np.array([summary.mean for summary in summaries])
        clouds = (each.rows - center for each, center in zip(groups.values(), centers, strict=True))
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
