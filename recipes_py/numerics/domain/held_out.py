"""The T² and Q of rows under components that were fitted without them."""

from __future__ import annotations

import numpy as np
from attrs import evolve

from recipes_py.numerics.arrays import Floats, squared_lengths
from recipes_py.numerics.components.pca import principal_components
from recipes_py.numerics.components.pls import partial_least_squares
from recipes_py.numerics.statistics.summary import Summary


def held_out_distances(
    summary: Summary, rows: Floats, count: int, *, centred: bool, spreads: Floats | None
) -> Floats:
    """Return T², then Q, each as rows by the number of components, from 1 to `count`.

    Any columns of the `summary` beyond those of the `rows` are the outcomes of a PLS. If the
    columns were standardised, `spreads` are the deviations that they are scaled to again.
    """
    width = rows.shape[1]
    summary = summary if centred else summary.about_origin()
    scale = np.ones(len(summary.squares))
    if spreads is not None:
        scale[:width] = np.where(summary.constant, 1, summary.sd)[:width] / spreads
    left = (rows - summary.mean[:width]) / scale[:width]
    summary = evolve(summary.rescaled(np.zeros_like(scale), scale), quick=True)
    root = summary.root("the components")
    if not summary.wide:
        summary = evolve(summary, cross=root.T @ root)
    if len(scale) > width:
        rotation = partial_least_squares(summary, width, count).rotation
        own, scores = root[:, :width] @ rotation, left @ rotation
        squares, q = squared_lengths(own.T), [squared_lengths(left)]
        for score, loading in zip(scores.T, (own / squares).T @ root[:, :width], strict=True):
            left -= np.outer(score, loading)
            q.append(squared_lengths(left))
        residuals = np.column_stack(q)
    else:
        found = principal_components(summary, count)
        rotation, squares = found.loadings[:, :count], found.singular_values[:count] ** 2
        scores = left @ rotation
        parts = np.column_stack([scores**2, squared_lengths(left - scores @ rotation.T)])
        residuals = parts[:, ::-1].cumsum(axis=1)[:, ::-1]
    t2 = np.pad((summary.rows - centred) * (scores**2 / squares).cumsum(axis=1), [(0, 0), (1, 0)])
    # Fewer rows may have fewer components, of which the last then serves for the rest.
    return np.array([t2, residuals])[:, :, np.minimum(np.arange(1, count + 1), len(squares))]
