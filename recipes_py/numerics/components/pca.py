"""Principal components that do not depend on the solver, the row order or the fold."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from attrs import frozen

from recipes_py.numerics.arrays import EPS, Floats, Mask, chains, squared_lengths
from recipes_py.numerics.components.deflation import is_steep, leading_by_deflation
from recipes_py.numerics.components.truncated import leading_axes
from recipes_py.numerics.sparse.centred import SparseRows
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.numerics.statistics.wide import RowWeights, Stack, TrainingScores

TIE = 1e-8
"""Eigenvalues, or the sizes of loadings, this close in relative terms count as equal."""
NOISE = 1e-8
"""A component whose columns cancel to this share of their own size is rounding noise."""


@frozen(eq=False)
class Components:
    singular_values: Floats
    loadings: Floats
    """A column for each component; from a quick or sparse summary, only those asked for."""
    count: int
    """How many leading components meet the request."""
    total: float
    """The sum of all the squared singular values."""


def principal_components(
    summary: Summary, count: int | None = None, share: float | None = None
) -> Components:
    """The first `count` components, or the fewest that hold a `share` of the variance, or all.

    There are never more than the numerical rank. Tied components take their basis from the columns
    in order. Each one's largest loading is positive, unless the summary is quick: the linear
    models that those serve predict the same whatever the signs.
    """
    varying = (~summary.constant).nonzero()[0]
    width = len(summary.constant)
    if not len(varying):
        return Components(np.empty(0), np.empty((width, 0)), 0, 0.0)
    if len(varying) < width:
        summary = summary.take(varying)
    total = float(summary.squares.sum())
    wanted = partial(_wanted, count, share, total)
    found = _truncated(summary, count, share, total)
    variances, axes = found or (summary.quick and _by_eigh(summary, wanted)) or _by_svd(summary)
    settle_ties(variances, axes)
    if not summary.quick:
        settle_signs(axes)
    loadings = axes
    if len(varying) < width:
        loadings = np.zeros((width, axes.shape[1]))
        loadings[varying] = axes
    return Components(np.sqrt(variances), loadings, wanted(variances), total)


def components_by_rows(
    summary: Summary, count: int | None = None, share: float | None = None
) -> tuple[Components, RowWeights | None] | None:
    """The same components of wide data, without their loadings where those can be spared.

    None where that would not do: the data is not wide, digits are at risk, or there are ties, whose
    basis comes from the loadings.
    """
    stack, total = summary.factor, float(summary.squares.sum())
    if not isinstance(stack, Stack) or not (total and summary.quick and summary.wide):
        return None
    wanted = partial(_wanted, count, share, total)
    if count and share is None and is_steep(stack):
        steep = leading_by_deflation(stack.dense(), count)
        if (
            steep
            and _real(summary, *steep).all()
            and (np.diff(steep[0]) < -1e-5 * steep[0][1:]).all()
        ):
            return Components(steep[0][:count], steep[1][:, :count], count, total), None
    found = _leading_eigenvectors(stack.gram(), summary, wanted)
    if found is None or tied_to_next(found[0]).any():
        return None
    singular, vectors = np.sqrt(found[0]), found[1]
    components = Components(singular, np.empty((0, 0)), len(singular), total)
    return components, RowWeights(
        stack, vectors / singular, TrainingScores(stack, vectors * singular)
    )


def principal_coordinates(summary: Summary, width: int) -> tuple[Components, Floats]:
    """A regression on the first `width` columns in its smallest form, whatever the rows' number.

    Gives all their components, and the other columns in the orthonormal basis of the scores.
    """
    found = principal_components(summary.take(np.arange(width)), count=summary.rows - 1)
    if summary.cross is None:
        root = summary.root("the components")
        products = root[:, :width].T @ root[:, width:]
    else:
        products = summary.cross[:width, width:]
    return found, found.loadings.T @ products / found.singular_values[:, None]


def components_for_share(variances: Floats, total: float, share: float) -> int:
    """The fewest leading components that hold a share of the total. A share of 1 is all of them."""
    if share >= 1:
        return len(variances)
    # The margin keeps rounding from deciding a share that is met exactly, as in balanced designs.
    short = np.cumsum(variances) < share * total * (1 - 1e-12)
    return min(int(short.sum()) + 1, len(variances))


def _truncated(
    summary: Summary, count: int | None, share: float | None, total: float
) -> tuple[Floats, Floats] | None:
    """Return the leading components of sparse rows, or None if finding them all is quicker."""
    rows = summary.factor
    if not isinstance(rows, SparseRows) or rows.height * len(summary.squares) < 2**18:
        return None
    size = 16 if share is not None else count
    while size and 4 * size < min(rows.rows.shape) and (share or 0) < 1:
        variances, axes = leading_axes(rows, size, TIE)
        if share is None or len(variances) < size or variances.sum() >= share * total:
            real = _real(summary, np.sqrt(variances), axes)
            return variances[real], axes[:, real]
        # None of the others is larger than the last, so at least this many are needed.
        size = max(2 * size, size + int((share * total - variances.sum()) / variances[-1]))
    return None


def _by_svd(summary: Summary) -> tuple[Floats, Floats]:
    if summary.factor is not None and summary.factor.height < len(summary.squares):
        axes, singular, _ = np.linalg.svd(summary.root("the components").T, full_matrices=False)
    else:
        _, singular, turn = np.linalg.svd(summary.triangle("the components"))
        axes = turn.T
    real = _real(summary, singular, axes)
    return singular[real] ** 2, axes[:, real]


def _real(summary: Summary, singular: Floats, axes: Floats) -> Mask:
    # Noise has three sources: the solver, columns that cancel, and the last digits of the data.
    uncancelled = NOISE**2 * summary.squares + (4 * EPS * summary.mean) ** 2 * summary.rows
    solver = 8 * EPS * np.sqrt(len(summary.squares)) * singular[0]
    return np.asarray(singular > np.maximum(solver, np.sqrt(uncancelled @ axes**2)))


def _by_eigh(summary: Summary, wanted: Callable[[Floats], int]) -> tuple[Floats, Floats] | None:
    """The components from cross-products or, for wide data, the Gram matrix; None if inexact."""
    if summary.cross is not None:
        found = _leading_eigenvectors(summary.cross, summary, wanted)
        return found and (found[0], found[1].copy())
    if not summary.wide:
        return None
    root = summary.root("the components")
    found = _leading_eigenvectors(root @ root.T, summary, wanted)
    return found and (found[0], ((found[1] / np.sqrt(found[0])).T @ root).T)


def _leading_eigenvectors(
    products: Floats, summary: Summary, wanted: Callable[[Floats], int]
) -> tuple[Floats, Floats] | None:
    """Those wanted and any tied with them; None if rounding may have cost them digits."""
    values, vectors = np.linalg.eigh(products)
    values, vectors = values[::-1], vectors[:, ::-1]
    tied = tied_to_next(values)
    stop = max(wanted(values), 1)
    while stop < len(values) and tied[stop - 1]:
        stop += 1
    error = EPS * max(values[0], 0 if summary.magnitudes is None else summary.magnitudes.max())
    gaps = (values[:-1] - values[1:])[:stop][~tied[:stop]]
    floor = (4 * EPS * np.abs(summary.mean).max()) ** 2 * summary.rows
    if values[stop - 1] <= max(1e10 * error, floor) or (gaps < 1e8 * error).any():
        return None
    return values[:stop], vectors[:, :stop]


def _wanted(count: int | None, share: float | None, total: float, variances: Floats) -> int:
    if share is not None:
        return components_for_share(variances, total, share)
    return len(variances) if count is None else min(count, len(variances))


def tied_to_next(variances: Floats) -> Mask:
    return variances[:-1] - variances[1:] <= TIE * variances[:-1]


def settle_ties(variances: Floats, axes: Floats) -> None:
    if not (tied := tied_to_next(variances)).any():
        return
    for run in chains(tied):
        space = axes[:, run]
        size = space.shape[1]
        basis, found = np.zeros((size, size)), 0
        # Row i of `space` is column i's projection, in the coordinates of the tied components.
        for projection in space[squared_lengths(space) > 1e-12]:
            rest = projection - basis @ (projection @ basis)
            rest -= basis @ (rest @ basis)
            if (length := np.linalg.norm(rest)) > 1e-6:
                basis[:, found], found = rest / length, found + 1
                if found == size:
                    break
        axes[:, run] = space @ basis


def settle_signs(axes: Floats) -> Floats:
    """Turn each column so that its largest entry, or the first of those tied, is positive.

    Gives what each was multiplied by.
    """
    high, low = axes.max(axis=0), -axes.min(axis=0)
    flip = low > high
    for tied in np.flatnonzero(np.minimum(high, low) >= (1 - TIE) * np.maximum(high, low)):
        size = np.abs(axes[:, tied])
        flip[tied] = axes[np.argmax(size >= (1 - TIE) * size.max()), tied] < 0
    axes *= (signs := np.where(flip, -1.0, 1.0))
    return signs
