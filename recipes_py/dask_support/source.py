"""A Dask frame as a source of data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.frames import Names, as_frame, only
from recipes_py.columns.relations import group_numbers
from recipes_py.dask_support.merger import require_merging
from recipes_py.dask_support.survey import Survey, surveyed, without_rows
from recipes_py.dask_support.training import DaskTraining
from recipes_py.errors import InputError, collecting
from recipes_py.numerics.arrays import Positions
from recipes_py.sources.base import DataSource
from recipes_py.sources.positions import AssignedRows, Rows

T = TypeVar("T")


@frozen(eq=False)
class DaskSource(DataSource):
    """Until it is surveyed, its `frame` has the columns and no rows."""

    lazy: Any
    survey: Survey | None = None

    backend = "dask_support.backend.DaskBackend"
    bytes_per_position = 1
    not_in_memory: ClassVar[str] = (
        "This call needs all its rows in memory, so call .compute() on the Dask frame, or on a "
        "sample of it. recipe, prep, bake, vfold_cv, group_vfold_cv, initial_split and a "
        "workflow's fit, predict and augment take one as it is."
    )

    @classmethod
    def of(cls, data: Any, argument: str) -> Self:
        return cls(as_frame(without_rows(data), argument), data)

    @classmethod
    def mapped(cls, data: Any, whole: Callable[[Any], T], by_part: Callable[[], Any]) -> T:
        work = by_part()
        # Wrong columns fail here, and not when the result is computed.
        with collecting():
            empty = work(without_rows(data))
        return cast("T", data.map_partitions(work, meta=empty))

    def __len__(self) -> int:
        return len(self.found)

    @property
    def found(self) -> Survey:
        assert self.survey is not None
        return self.survey

    @property
    def data(self) -> Any:
        return self.lazy

    @property
    def in_memory(self) -> pd.DataFrame:
        return self.frame

    @property
    def whole(self) -> pd.DataFrame:
        raise InputError("This needs all the rows in memory, and these are of a Dask frame.")

    def selected(self, names: Names) -> Self:
        return type(self)(only(self.frame, names), self.lazy[list(names)])

    def surveyed(self, **columns: object) -> tuple[Self, pd.DataFrame]:
        survey, frame = surveyed(self.lazy, columns)
        return type(self)(survey.sample, self.lazy, survey, places=survey.rows), frame

    def take(self, positions: Positions) -> Any:
        return self.found.take(positions)

    def training(self, spec: Any, model: Any = None) -> DaskTraining:
        require_merging(spec, model)
        source = self if self.survey else self.surveyed()[0]
        blocks = source.found.spread(np.zeros(len(source), dtype=np.uint8), 255)
        return DaskTraining.of(spec, model, source.found, blocks, source)

    def by_fold(self, folds: Positions, counts: Positions) -> Sequence[Rows]:
        return [AssignedRows(folds, at, count) for at, count in enumerate(counts.tolist())]

    def by_group(self, groups: pd.Series[Any]) -> Self:
        # Only a small number is kept for each row.
        numbers = group_numbers(groups)
        numbers = numbers.astype(np.min_scalar_type(numbers.max()))
        return DataSource.by_group(self, pd.Series(numbers, name=groups.name))
