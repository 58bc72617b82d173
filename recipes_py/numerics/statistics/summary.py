"""All that an affine step or a linear model needs to know about a set of rows."""

from __future__ import annotations

from typing import Any

import numpy as np
from attrs import evolve, field, frozen

from recipes_py.errors import InputError
from recipes_py.numerics.arrays import (
    EPS,
    Floats,
    Mask,
    Positions,
    as_slice,
    column_sums,
    triangular_factor,
)
from recipes_py.numerics.sparse.block import SparseBlock
from recipes_py.numerics.sparse.centred import SparseRows
from recipes_py.numerics.sparse.matrix import Matrix, Numbers
from recipes_py.numerics.statistics.wide import Mixed, RowWeights, Stack

CONSTANT_RANGE = 16 * EPS


@frozen(kw_only=True, eq=False)
class Summary:
    """Counts, means and centred cross-products of some columns, as plain arrays.

    The cross-products come in two forms. `cross` is the p-by-p matrix itself: cheap to merge and
    to factorise, but it squares the condition number, and wide data has none. `factor` is any
    matrix F with F'F equal to it, such as the centred rows or the R of their QR, and is as accurate
    as the rows. Methods try `cross`, bound their own error, and turn to `root()` if they must.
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
    factor: Stack | Mixed | SparseRows | None = None
    cross: Floats | None = None
    magnitudes: Floats | None = None
    """The sums of squares as if nothing had cancelled; the error in `cross` scales with them."""
    quick: bool = False
    """Whether a method may stop at the results asked for, and take a checked short cut to them."""
    error_bounds: list[str] = field(factory=list)
    """What `cross` was not accurate enough for. Summaries that are made from this one share it."""

    @classmethod
    def of_rows(cls, x: Numbers, weights: Floats | None = None) -> Summary:
        """The summary of rows in hand. Missing values are left out, column by column.

        `weights` are positive, and say how many observations each row counts for.
        """
        if isinstance(x, Matrix):
            return cls._of_matrix(x, weights)
        missing = np.isnan(x)
        is_missing = bool(missing.any())
        rows = len(x) if weights is None else round(weights.sum())
        counts = column_sums(~missing, weights) if is_missing else rows
        low, high = np.fmin.reduce(x, axis=0), np.fmax.reduce(x, axis=0)
        constant = is_constant(low, high)
        with np.errstate(over="ignore", invalid="ignore"):
            anchor = column_sums(np.where(missing, 0, x) if is_missing else x, weights) / counts
            anchor = np.where(constant, (low + high) / 2, anchor)
            centred = x - anchor
            if is_missing:
                centred[missing] = 0
            centred[:, constant] = 0
            offset = column_sums(centred, weights) / counts
            centred -= offset
            if is_missing:
                centred[missing] = 0
            if weights is not None:
                centred *= np.sqrt(weights)[:, None]
            squares = np.einsum("ij,ij->j", centred, centred)
        require_squarable(squares, constant)
        return cls(
            rows=rows,
            counts=counts,
            anchor=anchor,
            offset=offset,
            squares=squares,
            constant=constant,
            factor=Stack.of(centred),
        )

    @classmethod
    def _of_matrix(cls, x: Matrix, weights: Floats | None) -> Summary:
        rows = len(x) if weights is None else round(weights.sum())

        def of_dense(block: Floats) -> list[Any]:
            own = cls.of_rows(block, weights)
            counts = np.broadcast_to(own.counts, len(own.anchor))
            return [counts, own.anchor, own.offset, own.squares, own.constant]

        def of_sparse(block: SparseBlock) -> list[Any]:
            columns, values, counts = block.tallied(weights)
            counts, values = counts * ~np.isnan(values), np.nan_to_num(values)
            totals, (low, high) = np.bincount(columns, counts), block.extremes()
            with np.errstate(invalid="ignore"):
                means = np.bincount(columns, counts * values) / totals
            means = np.where(constant := is_constant(low, high), (low + high) / 2, means)
            squares = np.bincount(columns, counts * (values - means[columns]) ** 2)
            complete = np.isclose(totals, rows, rtol=1e-12, atol=0)
            figures = [means, np.zeros(len(means)), np.where(constant, 0, squares), constant]
            return [np.where(complete, rows, totals), *figures]

        counts, anchor, offset, squares, flags = x.by_column(of_dense, of_sparse)
        require_squarable(squares, constant := flags > 0)
        roots = np.ones(len(x)) if weights is None else np.sqrt(weights)
        centred = x.mapped(lambda values, at: (values - anchor[at] - offset[at]) * ~constant[at])
        return cls(
            rows=rows,
            counts=rows if (counts == rows).all() else counts,
            anchor=anchor,
            offset=offset,
            squares=squares,
            constant=constant,
            factor=SparseRows(centred, roots),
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

    @property
    def wide(self) -> bool:
        """Whether the products of its rows with one another are the smaller matrix."""
        return self.cross is None and self.rows <= len(self.squares)

    def root(self, purpose: str) -> Floats:
        """The `factor` as a matrix, for a method that cannot trust `cross`.

        Without a factor it is a square root of `cross`, and no better than that. Whoever made the
        summary finds the `purpose` among the `error_bounds`, and repeats the work with a factor.
        """
        if self.cross is not None:
            self.error_bounds.append(purpose)
        if self.factor is not None:
            return self.factor.dense()
        assert self.cross is not None
        lengths = np.sqrt(np.where(self.squares > 0, self.squares, 1))
        values, vectors = np.linalg.eigh(self.cross / lengths / lengths[:, None])
        return np.asarray(np.sqrt(np.maximum(values, 0))[:, None] * vectors.T * lengths)

    def triangle(self, purpose: str) -> Floats:
        """Return the triangular factor of the `root`, without a copy of any rows."""
        stack = self.factor
        if self.cross is not None or not isinstance(stack, Stack) or len(stack.blocks) > 1:
            return triangular_factor(self.root(purpose))
        return triangular_factor(stack.blocks[0][:, as_slice(stack.columns)]) * stack.factor

    def operator(self, purpose: str) -> Floats | SparseRows:
        """Return the `root`, for a method that only multiplies by it. Sparse rows stay sparse."""
        return self.factor if isinstance(self.factor, SparseRows) else self.root(purpose)

    def synthetic_rows(self) -> tuple[Floats, Floats]:
        """A few rows, and how many times each counts, that have this summary."""
        _, lengths, axes = np.linalg.svd(self.root("the first step of the fit") / self.unit, False)
        root = (lengths[:, None] * axes)[: self.rows - 1] * self.unit * ~self.constant
        # The other columns of this are orthogonal to the first, so the rows keep their mean.
        turn = np.linalg.qr(np.ones((len(root) + 1, 1)), mode="complete")[0][:, 1:]
        rows = self.anchor + (self.offset + np.vstack([turn @ root, np.zeros(root.shape[1])]))
        counts = np.append(np.ones(len(turn)), self.rows - len(turn))
        return rows[counts > 0], counts[counts > 0]

    def take(self, positions: Positions) -> Summary:
        """The summary of some of the columns."""
        at = as_slice(positions)
        if isinstance(at, slice) and len(positions) == len(self.squares):
            return self
        return Summary(
            rows=self.rows,
            quick=self.quick,
            error_bounds=self.error_bounds,
            counts=self.counts if isinstance(self.counts, int) else self.counts[at],
            anchor=self.anchor[at],
            offset=self.offset[at],
            squares=self.squares[at],
            constant=self.constant[at],
            factor=self.factor and self.factor.take(at),
            cross=None if self.cross is None else self.cross[at][:, at],
            magnitudes=None if self.magnitudes is None else self.magnitudes[at],
        )

    def rescaled(self, center: Floats, scale: Floats) -> Summary:
        """The summary of `(x - center) / scale`."""
        factor = 1 / scale
        if (cross := self.cross) is not None:
            cross = cross * factor
            cross *= factor[:, None]
        return Summary(
            rows=self.rows,
            counts=self.counts,
            constant=self.constant,
            quick=self.quick,
            error_bounds=self.error_bounds,
            anchor=(self.anchor - center) * factor,
            offset=self.offset * factor,
            squares=self.squares * factor**2,
            factor=self.factor and self.factor.scaled(factor),
            cross=cross,
            magnitudes=None if self.magnitudes is None else self.magnitudes * factor**2,
        )

    def projected(
        self,
        read: Positions,
        center: Floats,
        weights: Floats | RowWeights,
        kept: Positions,
        scores: Floats | None = None,
    ) -> Summary:
        """The summary of the `kept` columns, then `(x[:, read] - center) @ weights`.

        `scores` are that of the `factor`, if they are known.
        """
        old, at, edge = self.take(kept), as_slice(read), len(kept)
        off_center = self.anchor[at] - center + self.offset[at]
        cross = magnitudes = None
        factor: Stack | Mixed | None = None
        if isinstance(weights, RowWeights):
            assert self.factor is not None
            scores = weights.apply(self.factor.take(at).dense()) if scores is None else scores
            negligible = self.rows * (off_center @ off_center) <= EPS**2 * self.squares[at].sum()
            mean = np.zeros(scores.shape[1]) if negligible else weights.apply(off_center[None])[0]
        else:
            mean = off_center @ weights
            if self.cross is not None and self.magnitudes is not None:
                half = self.cross[:, at] @ weights
                cross = np.empty((edge + len(mean),) * 2)
                cross[:edge, :edge], cross[edge:, edge:] = old.cross, weights.T @ half[at]
                cross[:edge, edge:], cross[edge:, :edge] = half[kept], half[kept].T
                magnitudes = np.concatenate(
                    [self.magnitudes[kept], self.magnitudes[at] @ weights**2]
                )
            if self.factor is not None and cross is not None:
                mixed = Mixed.of(self.factor)
                mix = np.hstack([mixed.mix[:, kept], mixed.mix[:, at] @ weights])
                factor = Mixed(mixed.rows, mix)
            elif self.factor is not None and scores is None:
                scores = self.factor.take(at).times(weights)
        if old.factor is not None and factor is None and scores is not None:
            factor = Stack.of(np.hstack([old.factor.dense(), scores]))
        if (
            cross is not None
            and magnitudes is not None
            and (EPS * magnitudes > 1e-11 * cross.diagonal()).any()
        ):
            self.error_bounds.append("columns that nearly cancel")
            cross = cross if factor is None else None
        if cross is None:
            assert factor is not None
            factor = factor if isinstance(factor, Stack) else Stack.of(factor.dense())
            (root,) = factor.blocks
            squares = np.einsum("ij,ij->j", root, root)
            narrow = self.quick and len(squares) <= len(root)
            cross, magnitudes = (root.T @ root, squares) if narrow else (None, None)
        else:
            squares = np.maximum(cross.diagonal(), 0)
        flat = squares[edge:] <= self.rows * (CONSTANT_RANGE * mean) ** 2
        whole = Summary(
            rows=self.rows,
            counts=self.rows,
            anchor=np.concatenate([old.anchor, mean]),
            offset=np.concatenate([old.offset, np.zeros(len(mean))]),
            squares=squares,
            constant=np.concatenate([old.constant, flat]),
            factor=factor,
            cross=cross,
            magnitudes=magnitudes,
            quick=self.quick,
            error_bounds=self.error_bounds,
        )
        return whole.with_constant(edge + np.arange(len(flat)), flat) if flat.any() else whole

    def plus_multiples(self, targets: Positions, sources: Positions, times: Floats) -> Summary:
        """The summary after adding to each of some columns a multiple of another."""
        offset, factor, cross, magnitudes = (
            self.offset.copy(),
            self.factor,
            self.cross,
            self.magnitudes,
        )
        offset[targets] += times * self.mean[sources]
        if factor is not None and cross is not None:
            factor = Mixed(Mixed.of(factor).rows, mix := Mixed.of(factor).mix.copy())
            mix[:, targets] += mix[:, sources] * times
        elif factor is not None:
            root = factor.dense()
            root[:, targets] += root[:, sources] * times
            factor, squares = Stack.of(root), np.einsum("ij,ij->j", root, root)
        if cross is not None and magnitudes is not None:
            cross, magnitudes = cross.copy(), magnitudes.copy()
            cross[:, targets] += cross[:, sources] * times
            cross[targets] += cross[sources] * times[:, None]
            magnitudes[targets] += magnitudes[sources] * times**2
            squares = np.maximum(cross.diagonal(), 0)
        return evolve(
            self, offset=offset, squares=squares, factor=factor, cross=cross, magnitudes=magnitudes
        )

    def with_constant(self, columns: Positions, constant: Mask) -> Summary:
        """The summary once it is known which of some columns are constant."""
        flags = self.constant.copy()
        flags[columns] = constant
        if not constant.any():
            return evolve(self, constant=flags)
        keep = (~flags).astype(float)
        return evolve(
            self,
            constant=flags,
            squares=self.squares * keep,
            factor=self.factor and self.factor.scaled(keep),
            cross=None if self.cross is None else self.cross * keep * keep[:, None],
            magnitudes=None if self.magnitudes is None else self.magnitudes * keep,
        )

    def about_origin(self) -> Summary:
        """The summary with cross-products taken about zero instead of the means."""
        pull, factor = np.sqrt(self.rows) * self.mean, self.factor
        if isinstance(factor, SparseRows):
            factor = evolve(factor, rows=factor.rows - -self.mean)
        elif factor is not None:
            factor = Stack.of(np.vstack([factor.dense(), pull]))
        return evolve(
            self,
            anchor=np.zeros_like(pull),
            offset=np.zeros_like(pull),
            squares=self.squares + pull**2,
            constant=self.constant & (pull == 0),
            factor=factor,
            cross=None if self.cross is None else self.cross + np.outer(pull, pull),
            magnitudes=None if self.magnitudes is None else self.magnitudes + pull**2,
        )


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
