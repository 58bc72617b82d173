"""Affine steps: those that prep from a summary of the rows, and give a linear map."""

from __future__ import annotations

from abc import abstractmethod

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import require_room
from recipes_py.columns.batch import Batch
from recipes_py.columns.contrasts import Contrast
from recipes_py.columns.frames import Name, Names, frame_of, names_of, numbers, positions_of
from recipes_py.columns.levels import level_codes
from recipes_py.columns.named_matrix import Baked, NamedMatrix
from recipes_py.columns.schema import NOMINAL, NUMERIC, Schema
from recipes_py.columns.value_checks import refuse_types, require_no_infinity, warn_of_dropped_rows
from recipes_py.columns.weights import ANY_WEIGHTS
from recipes_py.errors import InputError, listed
from recipes_py.numerics.arrays import Floats, Positions, other_than
from recipes_py.numerics.sparse.block import Sparsity
from recipes_py.numerics.sparse.matrix import Matrix, Numbers, beside
from recipes_py.numerics.statistics.affine import MatrixMap, Projection, Rescale, Reshape
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.numerics.statistics.wide import TrainingScores
from recipes_py.steps.core.step import Context, FittedStep, Step


@frozen(kw_only=True, eq=False)
class FittedAffine(FittedStep):
    """The fitted form of an affine step: a rescaling, a projection or a removal."""

    @property
    @abstractmethod
    def outputs(self) -> Names:
        """The columns of what `bake` gives."""

    @abstractmethod
    def placed(self, width: int, read: Positions, keep: bool) -> tuple[MatrixMap, ...]:
        """Return the maps on a matrix of `width` columns, of which `columns` stand at `read`."""


@frozen(kw_only=True, eq=False)
class FittedRescale(FittedAffine):
    map: Rescale

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        names = names_of(x)
        rescale = self.map.take(positions_of(names, self.columns))
        return frame_of(rescale.apply(numbers(x)), names, x)

    def bake_batch(self, rows: Batch, names: Names, sparse: Sparsity) -> Baked:
        if not rows.has_sparse(names):
            return self.bake(rows.columns(names))
        rescale = self.map.take(positions_of(names, self.columns))
        return NamedMatrix(names, Matrix.of([rows.numbers(names)]).mapped(rescale.of_cells))

    @property
    def outputs(self) -> Names:
        return self.columns

    def placed(self, width: int, read: Positions, keep: bool) -> tuple[MatrixMap, ...]:
        return (self.map.within(width, read),)

    undoable = True

    def undo(self, name: Name, values: Floats) -> Floats:
        return self.map.undo(values, self.columns.index(name))


@frozen(kw_only=True, eq=False)
class FittedProjection(FittedAffine):
    names: Names

    @property
    @abstractmethod
    def map(self) -> Projection: ...

    @property
    def scores(self) -> TrainingScores | None:
        """Its results for the `factor` of the summary that it learned from, if it has them."""
        return None

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        with np.errstate(invalid="ignore"):
            return frame_of(self.map.apply(numbers(x)), self.names, x)

    def bake_batch(self, rows: Batch, names: Names, sparse: Sparsity) -> Baked:
        if not rows.has_sparse(names):
            return self.bake(rows.columns(names))
        with np.errstate(invalid="ignore"):
            scores = (rows.numbers(names) - self.map.center) @ self.map.matrix
        return frame_of(scores, self.names, rows.plain)

    @property
    def outputs(self) -> Names:
        return self.names

    def placed(self, width: int, read: Positions, keep: bool) -> tuple[MatrixMap, ...]:
        kept = np.arange(width) if keep else other_than(read, width)
        return (Reshape(width, kept, read, self.map, self.scores),)


@frozen(kw_only=True, eq=False)
class FittedRemoval(FittedAffine):
    """Removes its `columns`."""

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        return x.iloc[:, :0]

    def bake_batch(self, rows: Batch, names: Names, sparse: Sparsity) -> Baked:
        return rows.columns(())

    @property
    def outputs(self) -> Names:
        return ()

    def placed(self, width: int, read: Positions, keep: bool) -> tuple[MatrixMap, ...]:
        return (Reshape(width, other_than(read, width), read),)


@frozen(kw_only=True)
class AffineStep(Step):
    """A step written once, against a summary. Tuning merges that summary without the rows."""

    accepts = NUMERIC
    takes_infinite = False
    takes_weights = ANY_WEIGHTS

    @abstractmethod
    def prep_summary(self, summary: Summary, columns: Names) -> FittedAffine:
        """Learn from a summary of the selected `columns`, followed by any `learns_from`."""

    @property
    def pairwise(self) -> bool:
        """Whether, with missing values, `prep` needs only each pair's correlation in the rows that
        have both.

        Tuning then gives `prep_summary` cross-products with those correlations, or NaN if there are
        none.
        """
        return False

    def learns_from(self, schema: Schema) -> Names:
        """Name any further columns that `prep` needs and `bake` does not, such as an outcome.

        A nominal one comes as indicators. Rows where one is missing are left out of the summary.
        """
        return ()

    def sees_outcome(self, context: Context) -> bool:
        return not set(context.schema.outcomes).isdisjoint(self.learns_from(context.schema))

    def prep(self, x: pd.DataFrame, context: Context) -> FittedStep:
        return self.prep_numbers(numbers(x), names_of(x), context)

    def prep_sparse(self, columns: Names, context: Context) -> FittedStep:
        return self.prep_numbers(context.batch.numbers(columns), columns, context)

    def prep_numbers(self, values: Numbers, names: Names, context: Context) -> FittedStep:
        rows = context.batch
        if others := self.learns_from(context.schema):
            blocks = [_as_numbers(name, context) for name in others]
            missing = np.column_stack([np.isnan(block[:, 0]) for block in blocks])
            if missing.any(axis=1).all():
                raise InputError(f"no row has a value of {listed(others)} to learn from.")
            warn_of_dropped_rows(missing, others)
            usable = ~missing.any(axis=1) & (True if rows.w is None else rows.w > 0)
            values, rows = beside(values, *blocks)[usable], rows.take(np.flatnonzero(usable))
        return self.prep_summary(Summary.of_rows(values, rows.counts), names)


def _as_numbers(name: Name, context: Context) -> Floats:
    """Return a column that a step learns from, as itself or as its levels' indicators."""
    column, type = context.batch.column(name), context.schema.columns[name].type
    if type in NUMERIC:
        values = numbers(column)[:, None]
        require_no_infinity(np.isinf(values), (name,))
        return values
    if type not in NOMINAL:
        refuse_types([column], NUMERIC | NOMINAL, "")
    contrast = Contrast(context.levels(name), "one_hot")
    require_room(len(column), len(contrast.levels), f"the indicators of {name!r}", "")
    values = np.zeros((len(column), max(len(contrast.levels), 1)))
    contrast.encode(level_codes(column, contrast.levels), out=values)
    return values
