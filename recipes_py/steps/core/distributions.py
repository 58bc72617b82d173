"""Distribution steps: those that prep from what each column holds, taken by itself."""

from __future__ import annotations

from abc import abstractmethod
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name, Names, frame_of, names_of, numbers, positions_of
from recipes_py.columns.named_matrix import Baked, NamedMatrix
from recipes_py.columns.schema import NUMERIC, Schema
from recipes_py.columns.weights import ANY_WEIGHTS
from recipes_py.numerics.arrays import Floats, other_than
from recipes_py.numerics.sparse.block import Sparsity
from recipes_py.numerics.sparse.forms import filled_in
from recipes_py.numerics.sparse.matrix import Matrix
from recipes_py.numerics.statistics.distributions import (
    Distributions,
    MatrixDistributions,
    RowDistributions,
)
from recipes_py.steps.core.step import Context, FittedStep, Step

Figure: TypeAlias = Literal[
    "missing", "constant", "ranges", "means", "trimmed_means", "frequencies", "samples"
]


@frozen(kw_only=True)
class DistributionStep(Step):
    """A step written once, against its columns' distributions. Tuning gets those without a frame.

    Later steps can go on from statistics if its fitted form is a `FittedAffine`, or a `FittedFill`
    where it `fills`. One that needs "samples" is prepped on the rows. A column that is not numeric
    comes as numbers that are equal where its values are.
    """

    columnwise = True
    takes_weights = ANY_WEIGHTS

    @property
    @abstractmethod
    def needs(self) -> Figure | None:
        """Which of the `Distributions`' figures it asks for, beside `missing`."""

    @property
    def needs_rows(self) -> bool:
        return self.needs == "samples" or self.terms.needs_data

    @abstractmethod
    def prep_distributions(self, distributions: Distributions, columns: Names) -> FittedStep: ...

    def prep(self, x: pd.DataFrame, context: Context) -> FittedStep:
        values = comparable(x, context.schema) if self.needs else np.empty((len(x), 0))
        return self.prep_distributions(RowDistributions(values, context.weights), names_of(x))

    def prep_sparse(self, columns: Names, context: Context) -> FittedStep:
        rows, schema = context.batch, context.schema
        others = tuple(schema.not_of_type(columns, NUMERIC))
        at = positions_of(others, columns)
        numeric = other_than(at, len(columns))
        values = rows.numbers(tuple([columns[each] for each in numeric.tolist()]))
        matrix = Matrix.of([values, comparable(rows.columns(others), schema)], [numeric, at])
        return self.prep_distributions(MatrixDistributions(matrix, context.weights), columns)


@frozen(kw_only=True, eq=False)
class FittedImputer(FittedStep):
    """The fitted form of a step that imputes.

    An outcome keeps its units, so there is nothing to undo.
    """

    @property
    def undoable(self) -> bool:
        return True

    def undo(self, name: Name, values: Floats) -> Floats:
        return values


@frozen(kw_only=True, eq=False)
class FittedFill(FittedImputer):
    """Replaces all the missing values of each column with one number."""

    values: Floats

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        names, given = names_of(x), numbers(x)
        fills = self.values[positions_of(names, self.columns)]
        return frame_of(np.where(np.isnan(given), fills, given), names, x)

    def bake_batch(self, rows: Batch, names: Names, sparse: Sparsity) -> Baked:
        if not rows.has_sparse(names):
            return self.bake(rows.columns(names))
        fills, x = self.values[positions_of(names, self.columns)], Matrix.of([rows.numbers(names)])
        return NamedMatrix(names, filled_in(x, fills))

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(value=self.values)


@frozen(kw_only=True, eq=False)
class FittedTransform(FittedStep):
    """The fitted form of a step that replaces numbers one for one."""

    @abstractmethod
    def transform(self, values: Floats, names: Names) -> Floats:
        """Return the results for some of `columns`. NumPy's own warnings are off."""

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        names = names_of(x)
        with np.errstate(all="ignore"):
            return frame_of(self.transform(numbers(x), names), names, x)


def comparable(x: pd.DataFrame, schema: Schema) -> Floats:
    """Return columns of any type as numbers that are equal where the values are, or NaN."""
    names = names_of(x)
    if not (others := set(schema.not_of_type(names, NUMERIC))):
        return numbers(x)
    values = np.empty(x.shape, order="F")
    numeric = [at for at, name in enumerate(names) if name not in others]
    values[:, numeric] = numbers(x.iloc[:, numeric])
    for at, name in enumerate(names):
        if name in others:
            # Lists and other such objects cannot be hashed, so they go by their text.
            other = schema.columns[name].type == "other"
            codes = (x[name].map(repr, na_action="ignore") if other else x[name]).factorize()[0]
            values[:, at] = np.where(codes < 0, np.nan, codes)
    return values
