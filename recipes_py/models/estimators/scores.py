"""Probabilities for a classifier that has none of its own."""

from __future__ import annotations

from typing import Any

import numpy as np
from attrs import frozen

from recipes_py.columns.batch import Batch
from recipes_py.errors import warn
from recipes_py.models.estimators.fitting import running
from recipes_py.models.estimators.shared import EstimatorFit
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.regression.softmax import probabilities
from recipes_py.numerics.sparse.matrix import Numbers
from recipes_py.resampling.estimator_splits import fit_related
from recipes_py.resampling.inner import inner_folds


@frozen(kw_only=True, eq=False, repr=False)
class ScoresFit(EstimatorFit):
    """A softmax of the decision function, which keeps the classes' order in each row."""

    sharpness: float

    def predict(self, x: Numbers) -> Floats:
        with running():
            scores = _scores(self.estimator, self.coding.given(x))
        return self.coding.decode(probabilities(self.sharpness * scores.T).T)


@frozen(eq=False, repr=False)
class ClassesOnlyFit(EstimatorFit):
    """A fitted classifier that has not even scores."""

    def predict(self, x: Numbers) -> Floats:
        warn(
            f"{type(self.estimator).__name__} has no predict_proba, so its predicted class gets 1 "
            "and the others 0. Classes and their metrics are sound; for probabilities, or metrics "
            "such as roc_auc, use a classifier that has them."
        )
        with running():
            chosen = self.estimator.predict(self.coding.given(x))
        return self.coding.decode(np.reshape(chosen, (-1, 1)) == range(len(self.coding.present)))


def without_probabilities(fit: EstimatorFit, batch: Batch, seed: int) -> EstimatorFit:
    """The fit with the sharpness under which rows that were held out are likeliest."""
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax
    from sklearn.base import clone

    estimator, (x, y), w = fit.estimator, fit.coding.encode(batch), batch.counts
    # Those scores are of pairs of classes.
    pairs = any(v == "ovo" for v in estimator.get_params(deep=True).values() if isinstance(v, str))
    if not hasattr(estimator, "decision_function") or (pairs and y.max() > 1):
        return ClassesOnlyFit(estimator, fit.coding, fit.scores)
    found, held = [], []
    for inside, outside in inner_folds(batch, 3, seed, y, every_row=batch.times is None):
        fit_related(inner := clone(estimator), x[inside], y[inside], batch.take(inside), seed)
        found.append(_scores(inner, x[outside]))
        held.append(outside)
    scores, rows, count = np.concatenate(found), np.concatenate(held), y.max() + 1
    y, w = y[rows], None if w is None else w[rows]
    # One more row that could be of any class keeps separable classes from certainty.
    targets = (len(y) * np.eye(count)[y] + 1 / count) / (len(y) + 1)
    unit = float(scores.std()) or 1.0

    def loss(log: float) -> float:
        logs = log_softmax(np.exp(log) / unit * scores, axis=1)
        return float(-np.average((targets * logs).sum(axis=1), weights=w))

    best = float(np.exp(minimize_scalar(loss, bounds=(-7, 7), method="bounded").x)) / unit
    return ScoresFit(estimator=estimator, coding=fit.coding, scores=fit.scores, sharpness=best)


def _scores(estimator: Any, x: Floats) -> Floats:
    scores = np.asarray(estimator.decision_function(x), dtype=float)
    return np.column_stack([np.zeros(len(scores)), scores]) if scores.ndim == 1 else scores
