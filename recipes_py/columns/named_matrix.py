"""Numeric columns under their names, held in a matrix because a frame would be too large."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from recipes_py.columns.frames import Name, Names, frame_of, names_of, numbers, pick
from recipes_py.columns.schema import type_of, types_by_name, types_of
from recipes_py.numerics.arrays import Positions
from recipes_py.numerics.sparse.block import SparseBlock, Sparsity, wants_sparse
from recipes_py.numerics.sparse.forms import exactly_as_scipy
from recipes_py.numerics.sparse.matrix import Matrix, Numbers, dense


@frozen(eq=False)
class NamedMatrix:
    names: Names
    values: Matrix
    dtypes: Mapping[Name, Any] = field(factory=dict)
    """The dtype that a column has in a frame, unless that is float64."""

    @classmethod
    def of_frame(cls, frame: pd.DataFrame) -> NamedMatrix:
        """Take the columns of a frame, which are all sparse about zero, or all dense."""
        from scipy.sparse import csc_array

        dtypes = dict(zip(names_of(frame), frame.dtypes.tolist(), strict=True))
        if isinstance(frame.dtypes.iloc[0], pd.SparseDtype):
            arrays: list[Any] = [column.array for _, column in frame.items()]
            values = np.concatenate([each.sp_values for each in arrays], dtype=float)
            rows = np.concatenate([each.sp_index.indices for each in arrays])
            ends = np.cumsum([0, *(each.npoints for each in arrays)])
            block = SparseBlock.of(csc_array((values, rows, ends), shape=frame.shape))
        else:
            block = SparseBlock.of(csc_array(numbers(frame)))
        return cls(names_of(frame), Matrix.of([block]), dtypes)

    @cached_property
    def places(self) -> dict[Name, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    @property
    def types(self) -> dict[Name, str]:
        kinds = {each: type_of(pd.Series([], dtype=each)) for each in set(self.dtypes.values())}
        own = {name: kinds[dtype] for name, dtype in self.dtypes.items()}
        return dict.fromkeys(self.names, "double") | own

    def pick(self, names: Sequence[Name]) -> NamedMatrix:
        if (names := tuple(names)) == self.names:
            return self
        at = np.fromiter(map(self.places.__getitem__, names), np.intp, len(names))
        dtypes = {n: self.dtypes[n] for n in names if n in self.dtypes} if self.dtypes else {}
        return NamedMatrix(names, self.values[:, at], dtypes)

    def take(self, rows: Positions) -> NamedMatrix:
        return evolve(self, values=self.values[rows])

    def beside(self, other: NamedMatrix) -> NamedMatrix:
        values = Matrix.of([self.values, other.values])
        return NamedMatrix(self.names + other.names, values, {**self.dtypes, **other.dtypes})

    def parted(self, like: pd.DataFrame) -> tuple[pd.DataFrame, NamedMatrix | None]:
        """Return the dense columns as a frame on the rows of `like`, and the sparse ones if any."""
        is_dense = np.isnan(self.values.fill)
        names = np.array(self.names, dtype=object)
        own = self.pick(names[~is_dense].tolist()) if not is_dense.all() else None
        return self.pick(names[is_dense].tolist()).frame(like), own

    def frame(self, like: pd.DataFrame, *, sparse: bool = False) -> pd.DataFrame:
        """Return the columns on the rows of `like`. pandas' own sparse columns come back sparse."""
        given = [n for n, dtype in self.dtypes.items() if isinstance(dtype, pd.SparseDtype)]
        if given and not sparse and len(given) < len(self.names):
            kept = set(given)
            parts = self.pick(given), self.pick([n for n in self.names if n not in kept])
            return pick(pd.concat([each.frame(like) for each in parts], axis=1), self.names)
        if given or sparse:
            return self._sparse_frame(like)
        frame = frame_of(dense(self.values), self.names, like)
        if not (whole := [name for name, dtype in self.dtypes.items() if dtype.kind == "i"]):
            return frame
        # Whole numbers need a nullable type only if some are missing.
        return frame.astype({name: "Int64" if frame[name].hasnans else "int64" for name in whole})

    def _sparse_frame(self, like: pd.DataFrame) -> pd.DataFrame:
        fill = np.nan_to_num(self.values.fill)
        table, columns = exactly_as_scipy(self.values - fill), {}
        for at, name in enumerate(self.names):
            cut, dtype = slice(*table.indptr[at : at + 2]), self.dtypes.get(name)
            values = table.data[cut].astype(getattr(dtype, "subtype", float))
            own = type(table)((values, table.indices[cut], [0, len(values)]), shape=(len(like), 1))
            column: Any = pd.arrays.SparseArray.from_spmatrix(own)  # type: ignore[attr-defined]
            columns[name] = column + fill[at] if fill[at] else column
        return pd.DataFrame(columns, index=like.index, copy=False)


Baked: TypeAlias = pd.DataFrame | NamedMatrix
"""What a step's columns become."""


def named(values: Numbers, names: Names, like: pd.DataFrame) -> Baked:
    """Return numbers under their names: an array as a frame on the rows of `like`."""
    if isinstance(values, Matrix):
        return NamedMatrix(names, values)
    return frame_of(values, names, like)


def stored_as(result: Baked, setting: Sparsity, like: pd.DataFrame) -> Baked:
    """Return a step's numeric result in the form that its `sparse` argument asks for."""
    if isinstance(result, NamedMatrix):
        keep = wants_sparse(setting, *result.values.shape, result.values.size)
        return result if keep else result.frame(like)
    possible = result.size and wants_sparse(setting, *result.shape, 0)
    possible = possible and set(types_of(result)) <= {"double", "integer"}
    if possible and wants_sparse(setting, *result.shape, int(np.count_nonzero(numbers(result)))):
        return NamedMatrix.of_frame(result)
    return result


def types_in(result: Baked) -> dict[Name, str]:
    return result.types if isinstance(result, NamedMatrix) else types_by_name(result)


def without_sparse(frame: pd.DataFrame) -> tuple[pd.DataFrame, NamedMatrix | None]:
    """Return a frame without the columns that pandas holds as sparse about zero, and those."""
    dtypes = frame.dtypes.tolist()
    if pd.SparseDtype not in set(map(type, dtypes)):
        return frame, None
    own = np.array(
        [isinstance(d, pd.SparseDtype) and d.kind in "biuf" and d.fill_value == 0 for d in dtypes]
    )
    return frame.loc[:, ~own], NamedMatrix.of_frame(frame.loc[:, own]) if own.any() else None
