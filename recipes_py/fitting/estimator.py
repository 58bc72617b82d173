"""A fitted workflow as a scikit-learn estimator that is fitted already."""

from __future__ import annotations

from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, ClusterMixin, RegressorMixin

from recipes_py.columns.frames import as_frame, is_frame
from recipes_py.columns.records import are_records, records_frame
from recipes_py.errors import ArgumentError, InputError, counted, listed
from recipes_py.fitting.pipeline import Pipeline
from recipes_py.numerics.arrays import Floats
from recipes_py.storage.objects import object_bytes, object_from
from recipes_py.tailors.adjustments import decided


class FittedEstimator(BaseEstimator):  # type: ignore[misc]
    """What a fitted workflow's `to_sklearn()` returns.

    Its state is what `save()` writes. Functions and estimators that are not ours stand beside that,
    where skops can ask for trust in each.
    """

    _fit: Pipeline

    @staticmethod
    def of(fit: Pipeline) -> FittedEstimator:
        kinds = {"regressor": FittedRegressor, "classifier": FittedClassifier}
        made = kinds.get(fit.model.mode.sklearn_type, FittedClusterer)()
        made._fit = fit.for_serving()
        return made

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The predictors that it was fitted on, which are the columns of an array."""
        recipe = self._fit.recipe
        names = {*recipe.inputs.predictors, *recipe.required}
        return np.array([name for name in recipe.inputs.names if name in names], dtype=object)

    @property
    def n_features_in_(self) -> int:
        return len(self.feature_names_in_)

    def fit(self, X: Any, y: Any = None, **options: Any) -> NoReturn:
        # Doing nothing would let cross-validation score rows that it has learned from.
        raise ArgumentError(
            "This estimator is fitted already. To fit again, use to_sklearn() of the workflow "
            "itself; to keep it as it is inside another estimator, wrap it in FrozenEstimator."
        )

    def _predicted(self, X: Any) -> Floats:
        recipe, names = self._fit.recipe, self.feature_names_in_
        if is_frame(X):
            frame = as_frame(X, "X")
        elif are_records(X):
            frame = records_frame(X, recipe.inputs, recipe.required)
        elif np.ndim(X) == 2 and np.shape(X)[1] == len(names):
            frame = pd.DataFrame(X, columns=names).infer_objects()
        else:
            raise InputError(f"X needs {counted(len(names), 'column')}: {listed(names)}.")
        return self._fit.predict(frame, self._fit.model.prediction_type())

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        content, foreign = object_bytes(self._fit)
        return {"saved": np.frombuffer(content, dtype=np.uint8), "foreign": foreign}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._fit = object_from(state["saved"].tobytes(), state["foreign"])


class FittedRegressor(RegressorMixin, FittedEstimator):  # type: ignore[misc]
    def predict(self, X: Any) -> Floats:
        """Return a number for each row, or a column for each of several outcomes."""
        return self._predicted(X)


class FittedClassifier(ClassifierMixin, FittedEstimator):  # type: ignore[misc]
    @property
    def classes_(self) -> np.ndarray:
        """The classes, sorted as scikit-learn's metrics take them to be."""
        return np.asarray(pd.Index(list(self._fit.model.classes)).take(self._order))

    def predict_proba(self, X: Any) -> Floats:
        """Return a column for each of `classes_`."""
        return self._predicted(X)[:, self._order]

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's class, by the tailor's threshold if there is one."""
        codes = class_codes(self._fit, self._predicted(X))
        return np.asarray(self.classes_[np.argsort(self._order)[codes]])

    @property
    def _order(self) -> np.ndarray:
        classes = pd.Index(list(self._fit.model.classes))
        return np.arange(len(classes)) if "mixed" in classes.inferred_type else classes.argsort()


class FittedClusterer(ClusterMixin, FittedEstimator):  # type: ignore[misc]
    def predict(self, X: Any) -> np.ndarray:
        """Return each row's cluster, from 0."""
        require_predictions(clusters := self._predicted(X)[:, 0])
        return clusters.astype(np.int64)


def class_codes(fit: Pipeline, probabilities: Floats) -> np.ndarray:
    """Return each row's class as a position, and refuse rows that have none."""
    require_predictions(probabilities[:, 0])
    codes = decided(fit.adjustments, probabilities, fit.model.classes)
    if undecided := int((codes < 0).sum()):
        raise InputError(
            f"The equivocal zone leaves {counted(undecided, 'row')} without a class, and an array "
            "of labels cannot say so. Use predict_proba(), or the workflow's own predict()."
        )
    return np.asarray(codes)


def require_predictions(values: Floats) -> None:
    if absent := int(np.isnan(values).sum()):
        raise InputError(
            f"There is no prediction for {counted(absent, 'row')}, and an array of labels cannot "
            "say so. Add a step_impute_*() step or step_novel(), or drop those rows."
        )
