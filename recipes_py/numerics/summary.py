"""All that an affine step or a linear model needs to know about a set of rows."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from attrs import evolve, frozen

from recipes_py.errors import InputError
from recipes_py.numerics.arrays import EPS, Floats, Mask, Positions, as_slice
from recipes_py.numerics.wide import RowWeights, Stack

CONSTANT_RANGE = 16 * EPS


@frozen(kw_only=True, eq=False)
class Summary:
    """Counts, means and centred cross-products of some columns.

    The cross-products come in two forms. `cross` is the p-by-p matrix itself: cheap to merge and
    to factorise, but it squares the condition number, and wide data has none. `root()` is any
    matrix F with F'F equal to it, such as the centred rows or the R of their QR: as accurate as
    the rows, and worked out only on demand. Methods try `cross` and turn to `root()` by themselves.
    """

    rows: int
    counts: Floats | int
    """The values in each column that are not missing."""
    anchor: Floats
    offset: Floats
    """The mean is `anchor + offset`; one float would lose digits that a far-off column needs."""
    squares: Floats
    """Each column's centred sum of squares."""
    constant: Mask
    root: Callable[[], Floats]
    cross: Floats | None = None
    gross: Floats | None = None
    """The sums of squares as if nothing had cancelled; the error in `cross` scales with them."""
    stack: Stack | None = None
    """For wide data, `root()` before it is multiplied out."""
    quick: bool = False
    """Whether a method may stop at the results asked for, and take a checked short cut to them."""

    @classmethod
    def of_rows(cls, x: Floats) -> Summary:
        """The summary of rows in hand. Missing values are left out, column by column."""
        missing = np.isnan(x)
        holes = bool(missing.any())
        counts = len(x) - missing.sum(axis=0).astype(float) if holes else len(x)
        low, high = np.fmin.reduce(x, axis=0), np.fmax.reduce(x, axis=0)
        constant = is_constant(low, high)
        with np.errstate(over="ignore", invalid="ignore"):
            anchor = (np.where(missing, 0, x) if holes else x).sum(axis=0) / counts
            anchor = np.where(constant, (low + high) / 2, anchor)
            centred = x - anchor
            if holes:
                centred[missing] = 0
            centred[:, constant] = 0
            offset = centred.sum(axis=0) / counts
            centred -= offset
            if holes:
                centred[missing] = 0
            squares = np.einsum("ij,ij->j", centred, centred)
        require_squarable(squares, constant)
        return cls(
            rows=len(x),
            counts=counts,
            anchor=anchor,
            offset=offset,
            squares=squares,
            constant=constant,
            root=lambda: centred,
        )

    @property
    def mean(self) -> Floats:
        return self.anchor + self.offset

    @property
    def sd(self) -> Floats:
        return np.sqrt(self.squares / np.maximum(self.counts - 1, 1))

    @property
    def unit(self) -> Floats:
        """What standardising divides by: `sd`, but 1 for a constant column."""
        return np.where(self.constant, 1, self.sd)

    def take(self, positions: Positions) -> Summary:
        """The summary of some of the columns."""
        at = as_slice(positions)
        stack = self.stack and self.stack.take(at)
        return Summary(
            rows=self.rows,
            quick=self.quick,
            stack=stack,
            counts=self.counts if isinstance(self.counts, int) else self.counts[at],
            anchor=self.anchor[at],
            offset=self.offset[at],
            squares=self.squares[at],
            constant=self.constant[at],
            root=once(stack.dense) if stack else lambda: self.root()[:, at],
            cross=None if self.cross is None else self.cross[at][:, at],
            gross=None if self.gross is None else self.gross[at],
        )

    def rescaled(self, center: Floats, scale: Floats) -> Summary:
        """The summary of `(x - center) / scale`."""
        factor = 1 / scale
        stack = self.stack and self.stack.scaled(factor)
        if (cross := self.cross) is not None:
            cross = cross * factor
            cross *= factor[:, None]
        return evolve(
            self,
            stack=stack,
            anchor=(self.anchor - center) * factor,
            offset=self.offset * factor,
            squares=self.squares * factor**2,
            root=once(stack.dense if stack else lambda: self.root() * factor),
            cross=cross,
            gross=None if self.gross is None else self.gross * factor**2,
        )

    def projected(
        self, read: Positions, center: Floats, weights: Floats | RowWeights, kept: Positions
    ) -> Summary:
        """The summary of the `kept` columns, then `(x[:, read] - center) @ weights`."""
        old, at = self.take(kept), as_slice(read)
        off_center = self.anchor[at] - center + self.offset[at]
        cross = gross = squares = None
        if isinstance(weights, RowWeights):
            own = self.stack is not None and self.stack.blocks is weights.rows.blocks
            scores = weights.scores if own else weights.apply(self.take(read).root())
            root = once(lambda: np.hstack([old.root(), scores]))
            negligible = self.rows * (off_center @ off_center) <= EPS**2 * self.squares[at].sum()
            mean = np.zeros(scores.shape[1]) if negligible else weights.apply(off_center[None])[0]
        else:
            root = once(lambda: np.hstack([old.root(), self.take(read).root() @ weights]))
            mean = off_center @ weights
            if self.cross is not None and self.gross is not None:
                half, edge = self.cross[:, at] @ weights, len(kept)
                cross = np.empty((edge + len(mean),) * 2)
                cross[:edge, :edge], cross[edge:, edge:] = old.cross, weights.T @ half[at]
                cross[:edge, edge:], cross[edge:, :edge] = half[kept], half[kept].T
                gross = np.concatenate([self.gross[kept], self.gross[at] @ weights**2])
                squares = cross.diagonal()
        if squares is None or gross is None or (EPS * gross > 1e-11 * squares).any():
            squares, cross, gross = np.einsum("ij,ij->j", root(), root()), None, None
            if isinstance(weights, RowWeights) and len(squares) <= self.rows:
                cross, gross = root().T @ root(), squares
        spread = np.sqrt(squares[len(kept) :])
        return Summary(
            rows=self.rows,
            counts=self.rows,
            anchor=np.concatenate([old.anchor, mean]),
            offset=np.concatenate([old.offset, np.zeros(len(mean))]),
            squares=squares,
            constant=np.concatenate([old.constant, spread <= CONSTANT_RANGE * np.abs(mean)]),
            root=root,
            cross=cross,
            gross=gross,
            quick=self.quick,
        )

    def about_origin(self) -> Summary:
        """The summary with cross-products taken about zero instead of the means."""
        pull = np.sqrt(self.rows) * self.mean
        return evolve(
            self,
            anchor=np.zeros_like(pull),
            offset=np.zeros_like(pull),
            squares=self.squares + pull**2,
            constant=self.constant & (pull == 0),
            root=once(lambda: np.vstack([self.root(), pull])),
            stack=None,
            cross=None if self.cross is None else self.cross + np.outer(pull, pull),
            gross=None if self.gross is None else self.gross + pull**2,
        )


def once(work: Callable[[], Floats]) -> Callable[[], Floats]:
    """Like `functools.cache`, which takes longer to set up than a small fold takes to fit."""
    done: list[Floats] = []

    def result() -> Floats:
        if not done:
            done.append(work())
        return done[0]

    return result


def is_constant(low: Floats, high: Floats) -> Mask:
    """Whether a range is within rounding of its largest magnitude, whatever the units."""
    with np.errstate(invalid="ignore"):
        spread = high - low
    within = spread <= CONSTANT_RANGE * np.maximum(np.abs(low), np.abs(high))
    return np.asarray((within & np.isfinite(spread)) | (low == high) | np.isnan(low))


def constant_columns(x: Floats) -> Mask:
    """Which columns are constant, missing values aside."""
    return is_constant(np.fmin.reduce(x), np.fmax.reduce(x))


def require_squarable(squares: Floats, constant: Mask) -> None:
    if not (constant | (np.isfinite(squares) & (squares > 1e-300))).all():
        raise InputError(
            "some values are too large or too small to square (the limits are about 1e150 and "
            "1e-150). Change their units."
        )
