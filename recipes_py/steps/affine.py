"""Affine steps: those that prep from a summary of the rows, and give a linear map."""

from __future__ import annotations

from abc import abstractmethod

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.frames import Name, Names, frame_of, names_of, numbers, pick, positions_of
from recipes_py.columns.schema import NUMERIC, Schema
from recipes_py.numerics.affine import MatrixMap, Projection, Rescale, Reshape
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.numerics.summary import Summary
from recipes_py.steps.base import Context, FittedStep, Step


@frozen(kw_only=True, eq=False)
class FittedAffine(FittedStep):
    """The fitted form of an affine step: a rescaling, a projection or a removal."""

    @property
    @abstractmethod
    def outputs(self) -> Names:
        """The columns of what `bake` gives."""

    @abstractmethod
    def placed(self, width: int, read: Positions, keep: bool) -> MatrixMap:
        """The map on a matrix of `width` columns, of which `columns` stand at `read`."""


@frozen(kw_only=True, eq=False)
class FittedRescale(FittedAffine):
    map: Rescale

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        names = names_of(x)
        rescale = self.map.take(positions_of(names, self.columns))
        return frame_of(rescale.apply(numbers(x)), names, x)

    @property
    def outputs(self) -> Names:
        return self.columns

    def placed(self, width: int, read: Positions, keep: bool) -> MatrixMap:
        return self.map.within(width, read)

    @property
    def undoable(self) -> bool:
        return True

    def undo(self, name: Name, values: Floats) -> Floats:
        return self.map.undo(values, self.columns.index(name))


@frozen(kw_only=True, eq=False)
class FittedProjection(FittedAffine):
    names: Names

    @property
    @abstractmethod
    def map(self) -> Projection: ...

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        with np.errstate(invalid="ignore"):
            return frame_of(self.map.apply(numbers(x)), self.names, x)

    @property
    def outputs(self) -> Names:
        return self.names

    def placed(self, width: int, read: Positions, keep: bool) -> MatrixMap:
        every = np.arange(width)
        return Reshape(width, every if keep else np.delete(every, read), read, self.map)


@frozen(kw_only=True, eq=False)
class FittedRemoval(FittedAffine):
    """Removes its `columns`."""

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        return x.iloc[:, :0]

    @property
    def outputs(self) -> Names:
        return ()

    def placed(self, width: int, read: Positions, keep: bool) -> MatrixMap:
        return Reshape(width, np.delete(np.arange(width), read), read)


@frozen(kw_only=True)
class AffineStep(Step):
    """A step written once, against a summary. Tuning merges that summary without the rows."""

    accepts = NUMERIC
    takes_infinite = False

    @abstractmethod
    def prep_summary(self, summary: Summary, columns: Names) -> FittedAffine:
        """Learn from a summary of the selected `columns`, followed by any `learns_from`."""

    def learns_from(self, schema: Schema) -> Names:
        """Further columns that `prep` needs and `bake` does not, such as an outcome."""
        return ()

    def prep(self, x: pd.DataFrame, context: Context) -> FittedStep:
        columns = names_of(x)
        if others := self.learns_from(context.schema):
            x = pick(context.frame, columns + others)
        return self.prep_summary(Summary.of_rows(numbers(x)), columns)
