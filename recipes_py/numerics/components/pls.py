"""Partial least squares: the components of NIPALS, worked out in principal coordinates."""

from __future__ import annotations

from typing import Any

import numpy as np
from attrs import frozen

from recipes_py.numerics.arrays import Floats, squared_lengths
from recipes_py.numerics.components.pca import principal_coordinates, settle_signs
from recipes_py.numerics.sparse.block import LARGE
from recipes_py.numerics.sparse.centred import SparseRows
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.numerics.statistics.wide import Stack, TrainingScores

EXHAUSTED = 1e-10
"""When one component leaves this share of what was left of the outcomes, they have no more."""


@frozen(eq=False)
class Pls:
    rotation: Floats
    """Takes the centred columns to the scores, which are orthogonal."""
    explained: Floats
    """The part of the columns' sum of squares that each component accounts for."""
    scores: TrainingScores | None = None


def partial_least_squares(summary: Summary, width: int, count: int) -> Pls:
    """Up to `count` components of the first `width` columns, for the others as outcomes."""
    if not width:
        return Pls(np.empty((0, 0)), np.empty(0))
    sparse = isinstance(summary.factor, SparseRows)
    if (sparse or (summary.quick and summary.wide)) and (
        quick := _by_products(summary, width, count)
    ):
        return quick
    found, left = principal_coordinates(summary, width)
    # In these coordinates the columns are the diagonal matrix of their singular values.
    singular = found.singular_values
    count = min(count, len(singular))
    directions, lengths = np.zeros((len(singular), count)), np.zeros(count)
    size = float(np.sqrt(summary.squares[width:].sum()))
    for component in range(count):
        earlier = directions[:, :component]
        if (remaining := float(np.linalg.norm(left))) > EXHAUSTED * size:
            left, size = left / remaining, 1.0
            weights = np.linalg.svd(singular[:, None] * left, full_matrices=False)[0][:, 0]
        else:
            # The principal axis with the most left in it stands in for a direction of noise.
            unused = singular**2 * (1 - squared_lengths(earlier))
            weights, size = np.zeros_like(singular), np.inf
            weights[np.argmax(unused >= (1 - 1e-8) * unused.max())] = 1
        score = _without(earlier, singular * weights)
        lengths[component] = np.linalg.norm(score)
        directions[:, component] = score / lengths[component]
        left = _without(directions[:, : component + 1], left)
    rotation = found.loadings @ (directions * lengths / singular[:, None])
    if count:
        settle_signs(rotation)
    return Pls(rotation, singular**2 @ directions**2)


def _by_products(summary: Summary, width: int, count: int) -> Pls | None:
    """From two products with the rows for each component; None if anything is nearly used up."""
    rows = summary.factor
    if not (0 < 4 * count < summary.rows and isinstance(rows, Stack | SparseRows)):
        return None
    x: Any = rows.take(slice(width))
    x, left = x if isinstance(x, SparseRows) else x.dense(), rows.take(slice(width, None)).dense().T
    weights, triangle = np.zeros((count, width)), np.eye(count)
    scores = np.zeros((count, rows.height))
    taken = np.zeros((count, len(left)))
    products, size = np.zeros((count + 1, len(left), width)), np.linalg.norm(left)
    floor = 1e-7 * np.sqrt(
        summary.squares[:width].sum() + 1e-12 * summary.rows * (summary.mean**2).sum()
    )
    # Threads change hands at each call on a long vector, so there are as few as accuracy allows:
    # what is orthogonal but for rounding is corrected once, and only the scores twice.
    for at in range(count):
        pull = products[at] = left @ x
        pull = pull - pull @ weights[:at].T @ weights[:at]
        remaining, strength = (np.trace(each @ each.T) ** 0.5 for each in (left, pull))
        if remaining <= 1e-6 * size or strength <= floor * remaining:
            # Large sparse rows have no principal axes to go on with, so the components end here.
            ends = isinstance(rows, SparseRows) and rows.height * width >= LARGE
            return _by_products(summary, width, at) if ends else None
        weights[at] = np.linalg.svd(pull, False)[2][0] if len(pull) > 1 else pull[0] / strength
        score, earlier = x @ weights[at], scores[:at]
        for _ in range(2):
            triangle[:at, at] += (shares := earlier @ score)
            score -= shares @ earlier
        triangle[at, at] = (score @ score) ** 0.5
        np.divide(score, triangle[at, at], out=scores[at])
        shares = left @ scores[: at + 1].T
        taken[at], left = shares[:, at], left - shares @ scores[: at + 1]
    products[count] = left @ x
    rotation = weights.T @ (np.linalg.inv(triangle) * triangle.diagonal())
    lengths = triangle.diagonal() * settle_signs(rotation)
    # The products fall by a component's loadings times what it took from the outcomes.
    falls = np.diff(products, axis=0).reshape(count, -1)
    return Pls(
        rotation,
        squared_lengths(falls) / squared_lengths(taken),
        TrainingScores(rows, scores.T * lengths) if isinstance(rows, Stack) else None,
    )


def _without(basis: Floats, vectors: Floats) -> Floats:
    """What an orthonormal basis leaves. The second pass removes the first's rounding."""
    for _ in range(2):
        vectors = vectors - basis @ (basis.T @ vectors)
    return vectors
