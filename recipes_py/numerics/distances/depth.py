"""How far points lie from a cloud of rows, and how deep inside it."""

from __future__ import annotations

import numpy as np

from recipes_py.numerics.arrays import EPS, Floats, row_chunks, squared_lengths
from recipes_py.numerics.components.pca import principal_components
from recipes_py.numerics.statistics.summary import Summary


def whitener_of_rows(summary: Summary, freedom: float) -> Floats | None:
    """A matrix W for which `x @ W` has unit covariance; None if the covariance is singular.

    The covariance is the summary's cross-products over `freedom`.
    """
    width = len(summary.squares)
    if summary.rows <= width or summary.constant.any():
        return None
    found = principal_components(summary.rescaled(np.zeros(width), summary.sd))
    if found.count < width:
        return None
    return np.asarray(
        found.loadings / summary.sd[:, None] * np.sqrt(freedom) / found.singular_values
    )


def whitener_of_covariance(covariance: Floats) -> Floats | None:
    """A matrix W whose W W' inverts a covariance; None unless that is positive definite."""
    if not np.isfinite(covariance).all() or (np.diag(covariance) <= 0).any():
        return None
    sd = np.sqrt(np.diag(covariance))
    correlation = covariance / sd / sd[:, None]
    values, vectors = np.linalg.eigh(correlation)
    if values[0] <= 8 * EPS * len(sd) * values[-1] or not np.allclose(correlation, correlation.T):
        return None
    return np.asarray(vectors / sd[:, None] / np.sqrt(values))


def spatial_depth(points: Floats, cloud: Floats) -> Floats:
    """One less the length of the mean of the unit vectors from the cloud's rows to each point."""
    depths = np.empty(len(points))
    for run in row_chunks(len(points), cloud.size, least=1):
        arrows = points[run, None] - cloud
        lengths = np.sqrt(np.einsum("ijk,ijk->ij", arrows, arrows))
        # The cloud is whitened, so an arrow this short is a row that meets itself.
        lengths[lengths < 1e-10] = np.inf
        mean = np.einsum("ijk,ij->ik", arrows, 1 / lengths) / len(cloud)
        depths[run] = 1 - np.sqrt(squared_lengths(mean))
    return depths


def halfspace_depth(points: Floats, cloud: Floats, directions: Floats) -> Floats:
    """The least share of the cloud on one side of each point, along any of some directions."""
    fewest = np.full(len(points), len(cloud))
    # A row on the boundary counts for both sides, however its projection was rounded.
    margins = 1e-12 * np.abs(directions) @ np.abs(cloud).max(axis=0)
    for direction, margin in zip(directions, margins, strict=True):
        ranked, along = np.sort(cloud @ direction), points @ direction
        # Searching in order keeps to the processor's cache.
        order = np.argsort(along)
        along = along[order]
        below = np.searchsorted(ranked, along + margin, side="right")
        above = len(cloud) - np.searchsorted(ranked, along - margin, side="left")
        fewest[order] = np.minimum(fewest[order], np.minimum(below, above))
    return np.asarray(fewest / len(cloud))
