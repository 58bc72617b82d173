"""How much each of some columns, by itself, says about an outcome."""

from __future__ import annotations

from itertools import combinations
from typing import Any

import numpy as np

from recipes_py.numerics.arrays import Floats, Positions, other_than
from recipes_py.numerics.sparse.block import SparseBlock
from recipes_py.numerics.sparse.matrix import Matrix, Numbers, flagged
from recipes_py.numerics.statistics.summary import Summary


def scores(score: str, x: Numbers, y: Any, *, classes: bool) -> Floats:
    """Score each column on the rows where it is known. A constant column gets NaN.

    `y` has no missing value, and holds numbers or the positions of `classes`.
    """
    masks, sets = flagged(x, np.isnan)
    found = np.full(x.shape[1], np.nan)
    groups = [(at, np.flatnonzero(~mask)) for at, mask in zip(sets, masks.T, strict=True)]
    complete = other_than(np.concatenate([np.arange(0), *sets]), len(found))
    for at, rows in [(complete, np.arange(len(x))), *groups]:
        if len(at) and len(rows) > 1:
            own = x if len(at) == len(found) else x[:, at]
            own = own if len(rows) == len(x) else own[rows]
            with np.errstate(divide="ignore", invalid="ignore"):
                found[at] = _complete(score, own, y[rows], classes)
    return found


def _complete(score: str, x: Numbers, y: Any, classes: bool) -> Floats:
    if score == "cor_spearman":
        return _correlations(_ranks(x), _ranks(y[:, None])[:, 0])
    if score == "cor_pearson":
        return _correlations(x, y)
    y = np.unique(y, return_inverse=True)[1] if classes else y
    if score == "roc_auc":
        return _areas(x, y)
    shares, freedom = (_between(x, y), y.max()) if classes else (_correlations(x, y) ** 2, 1)
    left = len(x) - freedom - 1
    statistics = np.asarray(shares / np.maximum(1 - shares, 0) * np.divide(left, freedom))
    if score == "aov_fstat":
        return statistics
    from scipy.special import betaln, fdtrc

    # Where the p-value is too small for a float, the first term of its series keeps the order.
    a, b, p = left / 2, freedom / 2, fdtrc(freedom, left, statistics)
    first = (
        a * np.log1p(-np.minimum(shares, 1)) + (b - 1) * np.log(shares) - np.log(a) - betaln(a, b)
    )
    return np.asarray(np.where(p > 1e-300, -np.log10(p), -first / np.log(10)))


def _centred(x: Numbers) -> tuple[Numbers, Floats]:
    """Return the centred columns, and their sums of squares, which are NaN if they are constant."""
    summary = Summary.of_rows(x)
    return x - summary.mean, np.where(summary.constant, np.nan, summary.squares)


def _correlations(x: Numbers, y: Any) -> Floats:
    (x, squares), y = _centred(x), y - y.mean()
    return np.asarray(np.clip(y @ x / np.sqrt(squares) / np.sqrt(y @ y), -1, 1))


def _between(x: Numbers, classes: Positions) -> Floats:
    """Return the share of each column's sum of squares that lies between the classes."""
    (x, squares), sizes = _centred(x), np.bincount(classes)
    parts = (((classes == at) * 1.0 @ x) ** 2 / size for at, size in enumerate(sizes))
    return np.asarray(sum(parts) / squares)


def _areas(x: Numbers, classes: Positions) -> Floats:
    """Return the mean over the pairs of classes of the area under the ROC curve, at least 0.5."""
    areas = []
    for pair in combinations(range(classes.max() + 1), 2):
        rows = np.flatnonzero(np.isin(classes, pair))
        first = (classes[rows] == pair[0]) * 1.0
        own, others = first.sum(), len(rows) - first.sum()
        area = (first @ _ranks(x[rows]) - own * (own + 1) / 2) / own / others
        areas.append(np.maximum(area, 1 - area))
    return np.where(Summary.of_rows(x).constant | (not areas), np.nan, np.mean(areas or 0, axis=0))


def _ranks(x: Any) -> Any:
    from scipy.stats import rankdata

    if isinstance(x, Matrix):
        return Matrix(tuple(map(_ranks, x.blocks)), x.places)
    return x.ranked(by_rows=True) if isinstance(x, SparseBlock) else rankdata(x, axis=0)
