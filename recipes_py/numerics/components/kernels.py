"""Principal components of rows that are known only through a kernel between them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import suppress

import numpy as np
from attrs import frozen

from recipes_py.errors import FitError
from recipes_py.numerics.arrays import EPS, Floats, row_chunks
from recipes_py.numerics.components.pca import settle_signs, settle_ties, tied_to_next

FAINT = 1e-10
"""An eigenvalue below this share of the largest has too few right digits to project on."""
_DENSE_ROWS = 500


@frozen(eq=False)
class Kernel(ABC):
    rows: Floats
    """The training rows."""

    @abstractmethod
    def to(self, x: Floats) -> Floats:
        """The kernel from each row of `x` to each training row, give or take a constant."""

    def matrix(self) -> Floats:
        """The kernel among the training rows, as a new array."""
        size = len(self.rows)
        matrix = np.empty((size, size))
        with np.errstate(over="ignore", invalid="ignore"):
            for run in row_chunks(size, size):
                matrix[run] = self.to(self.rows[run])
        return matrix


@frozen(eq=False)
class DistanceKernel(Kernel):
    sigma: float
    squared: bool

    def to(self, x: Floats) -> Floats:
        from scipy.spatial.distance import cdist

        distances = cdist(x, self.rows, "sqeuclidean" if self.squared else "euclidean")
        # Centring removes the 1 anyway, and a small sigma would lose its digits to it.
        return np.asarray(np.expm1(-self.sigma * distances))


@frozen(eq=False)
class ProductKernel(Kernel):
    scale: float
    offset: float
    degree: float | None
    """None for the hyperbolic tangent."""

    def to(self, x: Floats) -> Floats:
        products = self.scale * (x @ self.rows.T)
        if self.degree is None:
            return np.tanh(products + self.offset)
        if self.offset > 0 and (np.abs(products) < self.offset / 2).all():
            # As above: without the constant, a small scale keeps its digits.
            growth = np.expm1(self.degree * np.log1p(products / self.offset))
            return np.asarray(growth * np.float64(self.offset) ** self.degree)
        return np.asarray(
            (products + self.offset) ** self.degree - np.float64(max(self.offset, 0)) ** self.degree
        )


@frozen(eq=False)
class GeodesicKernel(Kernel):
    """Isomap's kernel, from the shortest paths that hop between near neighbours."""

    neighbors: int
    paths: Floats

    @classmethod
    def of(cls, rows: Floats, neighbors: int) -> GeodesicKernel:
        from scipy.sparse import csgraph, csr_matrix
        from scipy.spatial import KDTree

        size, count = len(rows), neighbors + 1  # Each row finds itself too.
        lengths, ends = KDTree(rows).query(rows, k=count)
        starts = np.arange(size + 1) * count
        graph = csr_matrix((lengths.ravel(), ends.ravel(), starts), shape=(size, size))
        if (pieces := csgraph.connected_components(graph, directed=False)[0]) > 1:
            raise FitError(
                f"with neighbors={neighbors}, the rows fall into {pieces:,} groups that no path "
                "joins. Raise neighbors=."
            )
        return cls(rows, neighbors, csgraph.dijkstra(graph, directed=False))

    def to(self, x: Floats) -> Floats:
        from scipy.spatial import KDTree

        lengths, ends = KDTree(self.rows).query(x, k=list(range(1, self.neighbors + 1)))
        shortest = np.full((len(x), len(self.rows)), np.inf)
        for length, end in zip(lengths.T, ends.T, strict=True):
            # A row too far off to measure has an infinite length, to an end that is not there.
            by_this_end = self.paths.take(end, axis=0, mode="clip") + length[:, None]
            np.minimum(shortest, by_this_end, out=shortest)
        return np.asarray(-0.5 * shortest**2)

    def matrix(self) -> Floats:
        matrix = self.paths**2
        matrix *= -0.5
        return matrix


@frozen(eq=False)
class Embedding:
    """The leading components of a centred kernel, and how to place any row on them."""

    kernel: Kernel
    means: Floats
    weights: Floats

    @classmethod
    def of(cls, kernel: Kernel, count: int, gain: float = 1.0) -> Embedding:
        """Up to `count` components, with the rules of `pca.py` for signs and ties.

        A component's training scores have its eigenvalue times `gain` as their sum of squares.
        """
        matrix = kernel.matrix()
        size = max(matrix.max(), -matrix.min())
        if not size < 1e300:
            raise FitError(
                "the kernel is not finite for some rows. Put step_normalize() first, and use a "
                "whole degree or a larger offset."
            )
        means = matrix.mean(axis=0)
        matrix -= means
        matrix -= (means - means.mean())[:, None]
        values, vectors = _leading(matrix, count, noise=16 * EPS * len(matrix) * size)
        settle_ties(values, vectors)
        settle_signs(vectors)
        return cls(kernel, means, vectors[:, :count] * np.sqrt(gain / values[:count]))

    @property
    def count(self) -> int:
        return int(self.weights.shape[1])

    def apply(self, x: Floats) -> Floats:
        scores = np.empty((len(x), self.count))
        for run in row_chunks(len(x), len(self.means)):
            block = self.kernel.to(x[run]) - self.means
            scores[run] = (block - block.mean(axis=1, keepdims=True)) @ self.weights
        return scores


def _leading(matrix: Floats, count: int, noise: float) -> tuple[Floats, Floats]:
    """The largest eigenvalues above the noise, with their vectors; never part of a tied set."""
    from scipy.linalg import eigh
    from scipy.sparse.linalg import ArpackError, eigsh

    def above_noise(values: Floats, vectors: Floats) -> tuple[Floats, Floats]:
        order = np.argsort(values)[::-1]
        order = order[values[order] > max(noise, FAINT * values.max())]
        return values[order], vectors[:, order]

    size = len(matrix)
    if not noise:
        return np.empty(0), np.empty((size, 0))
    if size > max(_DENSE_ROWS, 20 * count):
        # Lanczos takes quadratic time, not cubic, but is not to be trusted with ties.
        start = np.random.default_rng(0).normal(size=size)
        with suppress(ArpackError):
            found = above_noise(*eigsh(matrix, count + 1, which="LA", v0=start, maxiter=50))
            if not tied_to_next(found[0]).any():
                return found
    values, vectors = eigh(matrix.T, overwrite_a=True, check_finite=False)
    stop, tied = count, tied_to_next(values[::-1])
    while stop < size and tied[stop - 1]:
        stop += 1
    return above_noise(values[-stop:], vectors[:, -stop:])
