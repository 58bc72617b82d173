"""The T² and Q of rows under components that were fitted without them."""

from __future__ import annotations

import numpy as np
from attrs import evolve

from recipes_py.numerics.arrays import Floats, squared_lengths
from recipes_py.numerics.components.pca import principal_components
from recipes_py.numerics.components.pls import partial_least_squares
from recipes_py.numerics.sparse.centred import SparseRows
from recipes_py.numerics.sparse.matrix import Matrix, Numbers
from recipes_py.numerics.statistics.summary import Summary


def held_out_distances(
    summary: Summary, rows: Numbers, count: int, *, centred: bool, spreads: Floats | None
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
    centred_rows = (rows - summary.mean[:width]) / scale[:width]
    summary = evolve(summary.rescaled(np.zeros_like(scale), scale), quick=True)
    root = summary.operator("the components")
    if not summary.wide and not isinstance(root, SparseRows):
        summary = evolve(summary, cross=root.T @ root)
    if len(scale) > width:
        rotation = partial_least_squares(summary, width, count).rotation
        own = root @ np.pad(rotation, [(0, len(scale) - width), (0, 0)])
        squares = squared_lengths(own.T)
        loadings = ((own / squares).T @ root)[:, :width]
    else:
        found = principal_components(summary, count)
        rotation, squares = found.loadings[:, :count], found.singular_values[:count] ** 2
        loadings = rotation.T
    scores, overlaps = centred_rows @ rotation, loadings @ loadings.T
    if isinstance(centred_rows, Matrix):
        # Components hold little of a sparse row, so taking their part from it cancels few digits.
        whole = centred_rows.mapped(lambda values, _: values**2) @ np.ones(width)
        pulls = (along := centred_rows @ loadings.T) - scores @ overlaps
        last = np.maximum(whole - ((along + pulls) * scores).sum(axis=1), 0)
    else:
        left = centred_rows - scores @ loadings
        last, pulls = squared_lengths(left), left @ loadings.T
    # Going back from the last residual, each component adds its own part and its overlaps.
    parts = scores * (
        2 * pulls + scores @ (2 * np.tril(overlaps, -1) + np.diag(overlaps.diagonal()))
    )
    residuals = np.column_stack([parts, last])[:, ::-1].cumsum(axis=1)[:, ::-1]
    t2 = np.pad((summary.rows - centred) * (scores**2 / squares).cumsum(axis=1), [(0, 0), (1, 0)])
    # Fewer rows may have fewer components, of which the last then serves for the rest.
    return np.array([t2, residuals])[:, :, np.minimum(np.arange(1, count + 1), len(squares))]
