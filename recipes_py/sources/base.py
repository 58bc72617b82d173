"""The contract for a source of data. A new one is a subclass, and a line in `catalog.SOURCES`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from recipes_py.columns.frames import Names
from recipes_py.columns.relations import UNRELATED, Relations
from recipes_py.errors import InputError
from recipes_py.numerics.arrays import Positions
from recipes_py.sources.positions import Rows

T = TypeVar("T")


@frozen(eq=False)
class DataSource(ABC):
    """Rows that recipes, resamplers and workflows work on, wherever those rows are kept.

    Recipes and models are of higher layers, so the methods that take them have no types here.
    """

    frame: pd.DataFrame
    """The rows that are in memory: all of them, or a sample that has every level."""
    relations: Relations = field(default=UNRELATED, kw_only=True)
    """The groups or the time that some folds of these rows were made by."""
    places: Positions | None = field(default=None, kw_only=True)
    """Where the rows stand in the user's data, if that has empty rows as well."""

    backend: ClassVar[str]
    """The import name, within the package, of the `Backend` that scores candidates on folds."""
    bytes_per_position: ClassVar[int] = 8
    """The memory that a fold of cross-validation takes for each of its rows."""

    @classmethod
    @abstractmethod
    def of(cls, data: Any, argument: str) -> Self:
        """Wrap a user's data without reading it. `argument` is its name in messages."""

    @classmethod
    @abstractmethod
    def mapped(cls, data: Any, whole: Callable[[Any], T], by_part: Callable[[], Any]) -> T:
        """Run `whole` on some data, or else on each of its parts the function from `by_part`."""

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def data(self) -> Any:
        """All the rows, as the user gave them."""

    @property
    @abstractmethod
    def in_memory(self) -> pd.DataFrame:
        """The rows that this source has in memory. Not to be changed."""

    @abstractmethod
    def selected(self, names: Names) -> Self:
        """Return a source of some of the columns, which later changes to the data do not reach."""

    @abstractmethod
    def surveyed(self, **columns: object) -> tuple[Self, pd.DataFrame]:
        """Return the source ready to be split or fitted, and all the rows of some `columns`."""

    @abstractmethod
    def take(self, positions: Positions) -> Any:
        """Return some rows, in the kind of frame that the user gave."""

    @abstractmethod
    def training(self, spec: Any, model: Any = None) -> Any:
        """Return the `TrainingSource` from which a recipe is prepped, and any model then fitted."""

    @property
    def library(self) -> str | None:
        """The library whose kind of frame results are given as, if it is not pandas."""
        return None

    @property
    def whole(self) -> pd.DataFrame:
        """All the rows. Not to be changed."""
        if len(frame := self.in_memory) < len(self):
            raise InputError("This needs all the rows in memory, and only a sample of these is.")
        return frame

    def ids(self, positions: Positions) -> Positions:
        """Turn positions among these rows into those by which `relations` are looked up."""
        return positions

    def reported(self, positions: Positions) -> Positions:
        """Turn positions among these rows into positions in the user's data."""
        return positions if self.places is None else self.places[positions]

    def by_fold(self, folds: Positions, counts: Positions) -> Sequence[Rows]:
        """Return the rows of each fold, given each row's fold and the folds' sizes."""
        return np.split(np.argsort(folds, kind="stable"), np.cumsum(counts)[:-1])

    def by_group(self, groups: pd.Series[Any]) -> Self:
        return evolve(self, relations=Relations(keys=(groups,)))

    def by_time(self, time: pd.Series[Any]) -> Self:
        return evolve(self, relations=Relations(time=time))

    def relations_with(self, spec: Any, known: Relations) -> Relations:
        """Add to some `known` relations what a recipe's roles say, as far as that can be read."""
        return known
