"""Independent and non-negative components. Both start from the principal ones."""

from __future__ import annotations

from typing import Any

import numpy as np

from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.components.pca import Components, settle_signs

_SWEEPS = 10
"""Passes over a factor's columns for each product with the data, which costs far more."""


def independent_loadings(centred: Floats, start: Components, seed: int, **options: Any) -> Floats:
    """Weights that turn centred rows into independent scores, each with a mean square of 1.

    Those that hold more of the variance come first, and each one's largest weight is positive.
    `options` go to scikit-learn's FastICA.
    """
    from sklearn.decomposition import FastICA

    singular = start.singular_values[: start.count]
    weights = start.loadings[:, : start.count] / singular * np.sqrt(len(centred))
    if start.count > 1:
        turn = FastICA(whiten=False, random_state=seed, **options).fit(centred @ weights)
        held = turn.components_**2 @ singular**2
        weights = weights @ turn.components_[np.argsort(-held)].T
    settle_signs(weights)
    return np.asarray(weights)


def nonnegative_loadings(
    x: Floats, start: Components, penalty: float, seed: int, maxit: int, tol: float
) -> Floats:
    """The L of `x ~ S L'`, both non-negative, with a lasso penalty on L and unit columns in S.

    The penalty is a share of the longest column of `x`, so 1 leaves nothing. Components that are
    left come largest first, each scaled to sum to 1.
    """
    longest = np.sqrt(np.einsum("ij,ij->j", x, x).max())
    if not start.count:
        return np.empty((x.shape[1], 0))
    x = x / longest
    # The noise parts components whose positive sides are alike.
    noise = np.random.default_rng(seed).uniform(size=(x.shape[1], start.count))
    loadings = np.maximum(start.loadings[:, : start.count], 0) + 0.01 * noise / np.sqrt(len(noise))
    scores = np.zeros((len(x), start.count), order="F")
    total = float(np.einsum("ij,ij->", x, x))
    # A penalty from the very start would kill components before they had found their place.
    for lasso in (0.0, penalty):
        last = np.inf
        for _ in range(maxit):
            _descend(scores, x @ loadings, loadings.T @ loadings, bounded=lasso > 0)
            lengths = np.linalg.norm(scores, axis=0)
            scores /= np.where(lengths > 0, lengths, 1)
            loadings *= lengths
            pull, gram = x.T @ scores - lasso, scores.T @ scores
            _descend(loadings, pull, gram, bounded=False)
            loss = total + np.sum(loadings * (loadings @ gram - 2 * pull))
            if last - loss <= tol * abs(loss):
                break
            last = loss
    sums = loadings.sum(axis=0)
    order = np.argsort(-np.linalg.norm(loadings, axis=0), kind="stable")
    order = order[sums[order] > 1e-12]
    return np.asarray(loadings[:, order] / sums[order])


def _descend(factor: Floats, pull: Floats, gram: Floats, *, bounded: bool) -> None:
    """Lower `tr(F gram F') - 2 tr(F' pull)` in place, a non-negative column of F at a time."""
    for _ in range(_SWEEPS):
        for at in np.flatnonzero(np.diag(gram) > 0):
            column = factor[:, at] + (pull[:, at] - factor @ gram[:, at]) / gram[at, at]
            np.maximum(column, 0, out=column)
            factor[:, at] = column / max(float(np.linalg.norm(column)), 1) if bounded else column
