"""The ways that levels become numbers."""

from __future__ import annotations

from typing import Literal

import numpy as np
from attrs import frozen

from recipes_py.columns.levels import Levels
from recipes_py.errors import TooLargeError
from recipes_py.numerics.arrays import Floats, Positions

MAX_POLYNOMIAL_LEVELS = 1000


@frozen
class Contrast:
    levels: Levels
    kind: Literal["treatment", "one_hot", "polynomial"]

    @classmethod
    def of(cls, levels: Levels, *, ordered: bool, one_hot: bool = False) -> Contrast:
        """R's default for a column with these levels."""
        if one_hot or not ordered:
            return cls(levels, "one_hot" if one_hot else "treatment")
        if len(levels) > MAX_POLYNOMIAL_LEVELS:
            raise TooLargeError(
                f"an ordered column has {len(levels):,} levels; polynomial contrasts take at most "
                f"{MAX_POLYNOMIAL_LEVELS:,}. Use its codes as numbers instead."
            )
        return cls(levels, "polynomial")

    @property
    def labels(self) -> Levels:
        """What follows the column's name in each new column's."""
        if self.kind == "polynomial":
            return tuple(map(str, range(1, len(self.levels))))
        return self.levels if self.kind == "one_hot" else self.levels[1:]

    def encode(self, codes: Positions, out: Floats) -> None:
        """Fill `out`, which holds zeros, from each row's level. A negative code gives NaN."""
        if not out.size:
            return
        if self.kind == "polynomial":
            out[:] = _polynomials(len(self.levels))[codes]
        else:
            first = 0 if self.kind == "one_hot" else 1
            rows = np.flatnonzero(codes >= first)
            out[rows, codes[rows] - first] = 1
        if (missing := codes < 0).any():
            out[missing] = np.nan


def _polynomials(count: int) -> Floats:
    """Orthonormal polynomials of degree 1 and up at equally spaced points."""
    points = np.arange(count) - (count - 1) / 2
    basis = np.full((count, count), count**-0.5)
    for degree in range(1, count):
        # Raising the last polynomial, not the points, keeps high degrees accurate.
        lower, column = basis[:, :degree], points * basis[:, degree - 1]
        for _ in range(2):
            column -= lower @ (column @ lower)
        basis[:, degree] = column / np.linalg.norm(column)
    return basis[:, 1:]
