"""The ways that levels become numbers."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import FEWER_COLUMNS, require_room
from recipes_py.columns.levels import (
    MISSING,
    RECODE_HINT,
    Levels,
    known_codes,
    level_codes,
    unseen_levels_are_scored,
)
from recipes_py.errors import TooLargeError
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.numerics.sparse.block import SparseBlock, Sparsity, wants_sparse
from recipes_py.numerics.sparse.matrix import Block

MAX_POLYNOMIAL_LEVELS = 1000


Kind: TypeAlias = Literal["treatment", "one_hot", "polynomial", "SAS", "sum", "helmert", "codes"]

R_NAMES: dict[str, Kind] = {
    "contr.treatment": "treatment",
    "contr.poly": "polynomial",
    "contr.SAS": "SAS",
    "contr.sum": "sum",
    "contr.helmert": "helmert",
}


@frozen
class Contrast:
    levels: Levels
    kind: Kind

    def __attrs_post_init__(self) -> None:
        if self.kind == "polynomial" and len(self.levels) > MAX_POLYNOMIAL_LEVELS:
            raise TooLargeError(
                f"a column has {len(self.levels):,} levels; polynomial contrasts take at most "
                f"{MAX_POLYNOMIAL_LEVELS:,}. Use its codes as numbers instead."
            )

    @classmethod
    def of(cls, levels: Levels, *, ordered: bool) -> Contrast:
        """Return R's default contrast for a column with these levels."""
        return cls(levels, "polynomial" if ordered else "treatment")

    @property
    def labels(self) -> Levels:
        """What follows the column's name in each new column's."""
        if self.kind == "polynomial":
            return tuple(map(str, range(1, len(self.levels))))
        if self.kind == "codes":
            return ("",)
        if self.kind in ("SAS", "sum"):
            return self.levels[:-1]
        return self.levels if self.kind == "one_hot" else self.levels[1:]

    def codes_of(self, column: pd.Series[Any], hint: str = RECODE_HINT) -> Positions:
        """Return what `encode` takes for a column.

        An unknown level is reported, and counts as missing.
        """
        if unseen_levels_are_scored.get():
            return level_codes(column, self.levels)
        return known_codes(column, self.levels, hint)

    def encode(self, codes: Positions, out: Floats) -> None:
        """Fill `out`, which holds zeros, from each row's level. MISSING gives NaN."""
        if not out.size:
            return
        width = out.shape[1]
        if self.kind == "codes":
            out[:, 0] = np.where(codes < 0, np.nan, codes)
            return
        if self.kind == "polynomial":
            out[:] = _polynomials(len(self.levels))[codes]
        elif self.kind == "helmert":
            later = np.arange(1, width + 1)
            out[:] = (codes[:, None] == later) * later - (codes[:, None] < later)
        else:
            out[self._ones(codes)] = 1
            if self.kind == "sum":
                out[codes == width] = -1
        if (absent := codes < 0).any():
            out[absent] = np.where(codes[absent] == MISSING, np.nan, 0)[:, None]

    @property
    def is_sparse(self) -> bool:
        """Whether a row has at most one cell that is not zero."""
        return self.kind in ("treatment", "one_hot", "SAS")

    def block(self, codes: Positions) -> Block:
        """Return the columns that `encode` would fill, as a sparse block if they can be one."""
        shape = len(codes), len(self.labels)
        if self.is_sparse:
            return SparseBlock.counting(*self._ones(codes), shape, codes == MISSING)
        require_room(*shape, "the dummies", FEWER_COLUMNS)
        self.encode(codes, out := np.zeros(shape, order="F"))
        return out

    def _ones(self, codes: Positions) -> tuple[Positions, Positions]:
        places = codes - 1 if self.kind == "treatment" else codes
        rows = np.flatnonzero((places >= 0) & (places < len(self.labels)))
        return rows, places[rows]


def sparse_dummies(contrasts: Collection[Contrast], rows: int, setting: Sparsity) -> bool:
    """Say whether the columns of some contrasts are to be kept sparse."""
    width = sum(len(each.labels) for each in contrasts)
    stored = sum(1 if each.is_sparse else len(each.labels) for each in contrasts)
    return width > 0 and wants_sparse(setting, rows, width, rows * stored)


@cache
def _polynomials(count: int) -> Floats:
    """Return orthonormal polynomials of degree 1 and up, at equally spaced points."""
    points = np.arange(count) - (count - 1) / 2
    basis = np.full((count, count), count**-0.5)
    for degree in range(1, count):
        # Raising the last polynomial, not the points, keeps high degrees accurate.
        lower, column = basis[:, :degree], points * basis[:, degree - 1]
        for _ in range(2):
            column -= lower @ (column @ lower)
        # Values that are equal but for rounding must count as one in later steps.
        sizes = np.append(0, np.abs(column) / np.linalg.norm(column))
        firsts = (np.abs(sizes[1:, None] - sizes) < 1e-15).argmax(axis=1)
        basis[:, degree] = np.sign(column) * sizes[firsts] + 0.0
    return basis[:, 1:]
