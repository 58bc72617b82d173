"""The linear support vector machine of the LIBLINEAR library, which scikit-learn includes."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import number, optional
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names
from recipes_py.columns.levels import Levels
from recipes_py.columns.weights import IMPORTANCE_WEIGHTS
from recipes_py.errors import ArgumentError
from recipes_py.models.core.engine import EngineFit
from recipes_py.models.estimators.fitting import running
from recipes_py.models.estimators.scores import without_probabilities
from recipes_py.models.estimators.shared import EstimatorCoding, EstimatorFit, SklearnEngine
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.sparse.matrix import Numbers
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.params import catalog
from recipes_py.params.tunable import arg, seed_arg
from recipes_py.rng import stream_for


@frozen(kw_only=True)
class Liblinear(SklearnEngine):
    name = "LiblineaR"
    takes_weights, nominal_coding = IMPORTANCE_WEIGHTS, "contrasts"
    takes_sparse = True

    cost: float = arg(number(0, exclusive=True), 1.0, tunable=catalog.cost())
    margin: float | None = arg(optional(number(0)), None, tunable=catalog.svm_margin())
    epsilon: float | None = arg(optional(number(0, exclusive=True)), None)
    """The solver's tolerance."""
    seed: int | None = seed_arg()

    def fit_one(self, batch: Batch) -> LiblinearFit:
        from sklearn.svm import LinearSVC, LinearSVR

        if batch.classes and self.margin is not None:
            raise ArgumentError("classification does not use `margin`; leave it out.")
        options = {"C": self.cost, "dual": False, "random_state": 0}
        if batch.classes:
            # R solves the dual in a random order. This is the minimum that it comes near to.
            estimator = LinearSVC(**options, tol=self.epsilon or 1e-6)
        else:
            options |= {"epsilon": 0.1 if self.margin is None else self.margin}
            loss = "squared_epsilon_insensitive"
            estimator = LinearSVR(**options, loss=loss, tol=self.epsilon or 0.01)
        coding = EstimatorCoding.of(batch).sparse_for(batch)
        with running("Normalise the predictors, or try a lower `cost`."):
            slopes = np.atleast_2d(estimator.fit(*coding.encode(batch), batch.counts).coef_)
            fit = EstimatorFit(
                estimator, coding, np.abs(slopes).mean(axis=0) * Summary.of_rows(batch.matrix).sd
            )
            if batch.classes:
                fit = without_probabilities(fit, batch, stream_for(self.seed).new_seed())
        return LiblinearFit(
            fit, batch.predictors, tuple([batch.classes[at] for at in coding.present])
        )


@frozen(eq=False, repr=False)
class LiblinearFit(EngineFit):
    fit: EstimatorFit
    predictors: Names
    classes: Levels
    """The classes that had rows."""

    @property
    def takes_sparse(self) -> bool:
        return self.fit.takes_sparse

    def predict(self, x: Numbers) -> Floats:
        return self.fit.predict(x)

    def tidy(self) -> pd.DataFrame:  # type: ignore[override]
        """Return each `term` and its `estimate`, with the intercept last as "Bias".

        With two classes a positive score is for the second. With more, each `class` has its own.
        """
        estimator, terms = self.fit.estimator, [*self.predictors, "Bias"]
        estimates = np.column_stack([np.atleast_2d(estimator.coef_), estimator.intercept_])
        table = pd.DataFrame({"term": terms * len(estimates), "estimate": estimates.ravel()})
        if len(estimates) > 1:
            table.insert(0, "class", pd.Index(self.classes).repeat(len(terms)))
        return table

    def importance(self) -> Floats:
        return self.fit.importance()

    def engine_object(self) -> Any:
        return self.fit.estimator

    def __repr__(self) -> str:
        return repr(self.fit)
