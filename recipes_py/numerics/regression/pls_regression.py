"""Regression on partial least squares components, which may each use only some columns."""

from __future__ import annotations

import math

import numpy as np
from attrs import evolve, frozen

from recipes_py.numerics.arrays import Floats, squared_lengths
from recipes_py.numerics.components.pca import principal_coordinates
from recipes_py.numerics.components.pls import EXHAUSTED, partial_least_squares
from recipes_py.numerics.statistics.summary import Summary


@frozen(eq=False)
class PlsRegression:
    """All but `slopes` is in the units of the scaled columns."""

    weights: Floats
    """Of unit length. They take what earlier components left of the columns to the scores."""
    rotation: Floats
    """Takes the centred columns to orthonormal scores."""
    effects: Floats
    """Components by outcomes: the slopes on those scores."""
    scale: Floats
    """Of the columns, then the outcomes."""

    @classmethod
    def of(
        cls, summary: Summary, width: int, count: int, share: float, *, scale: bool
    ) -> PlsRegression:
        """Up to `count` components of the first `width` columns, each from a `share` of them."""
        units = summary.unit if scale else np.ones(len(summary.squares))
        if summary.constant[:width].all():
            none = np.zeros((width, 0))
            return cls(none, none, np.zeros((0, len(units) - width)), units)
        scaled = summary.rescaled(np.zeros_like(units), units)
        found, y = principal_coordinates(scaled, width)
        x = (found.loadings * found.singular_values).T
        if (kept := max(math.ceil(share * width - 1e-9), 1)) < width:
            weights = _sparse_weights(x, y, min(count, len(x)), kept)
        else:
            weights = np.linalg.qr(partial_least_squares(scaled, width, count).rotation)[0]
        scores, triangle = np.linalg.qr(x @ weights)
        rotation, effects = np.linalg.solve(triangle.T, weights.T).T, scores.T @ y
        # Each component rises with the first outcome, and each score with its own weights.
        signs = np.where(effects[:, 0] < 0, -1, 1)
        weights = weights * signs * np.sign(triangle.diagonal())
        return cls(weights, rotation * signs, effects * signs[:, None], units)

    def leading(self, count: int) -> PlsRegression:
        kept = {"weights": self.weights[:, :count], "rotation": self.rotation[:, :count]}
        return evolve(self, effects=self.effects[:count], **kept)

    def slopes(self) -> Floats:
        """Columns by outcomes, in their own units."""
        inputs, outcomes = np.split(self.scale, [len(self.weights)])
        return np.asarray(self.rotation @ self.effects * outcomes / inputs[:, None])

    def importance(self) -> Floats:
        """Each column's importance in projection (VIP), whose squares average 1."""
        explained = squared_lengths(self.effects)
        return np.sqrt(len(self.weights) * self.weights**2 @ explained / (explained.sum() or 1))


def _sparse_weights(x: Floats, y: Floats, count: int, kept: int) -> Floats:
    """Lê Cao's sparse PLS (2008): shrink each component's weights until only `kept` are left."""
    found, least = np.zeros((x.shape[1], 0)), EXHAUSTED**2 * np.linalg.norm(x.T @ y)
    while found.shape[1] < count and np.linalg.norm(products := x.T @ y) > least:
        weights = np.linalg.svd(products, full_matrices=False)[0][:, 0]
        for _ in range(500):
            before, weights = weights, _shrunk(products @ (weights @ products), kept)
            if np.abs(weights - before).max() < 1e-12:
                break
        score = x @ weights
        score /= np.linalg.norm(score)
        x, y = x - np.outer(score, score @ x), y - np.outer(score, score @ y)
        found = np.column_stack([found, weights])
    return found


def _shrunk(values: Floats, kept: int) -> Floats:
    sizes = np.abs(values) / np.abs(values).max()
    over = sizes - np.sort(sizes)[-kept - 1]
    # Where the largest are tied, all of those stay.
    over = np.maximum(over, 0) if over.max() > 1e-10 else 1.0 * (sizes > 1 - 1e-10)
    return np.asarray(np.sign(values) * over / np.linalg.norm(over))
