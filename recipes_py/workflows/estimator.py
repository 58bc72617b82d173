"""A workflow as a scikit-learn estimator."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, ClusterMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from recipes_py.columns.formula import unquoted
from recipes_py.columns.frames import is_frame
from recipes_py.errors import ArgumentError, InputError, counted
from recipes_py.fitting.outcome import OutcomeScale
from recipes_py.numerics.arrays import Floats
from recipes_py.recipes.adapter import Adapter, fitted_to, refusing_gaps, with_outcomes
from recipes_py.workflows.workflow import Workflow


class WorkflowEstimator(Adapter):
    """What `Workflow.to_sklearn()` returns. After `fit`, `fitted_` is the fitted workflow."""

    def __init__(self, workflow: Workflow, values: dict[str, Any] | None = None) -> None:
        self.workflow = workflow
        self.values = values

    def _fit(self, X: Any, y: Any) -> Self:
        final = self.workflow.finalize_workflow(self.values or {})
        steps = final.extract_preprocessor()
        frame = self._training_frame(X, None if isinstance(steps, str) else steps)
        with refusing_gaps(X, frame):
            if not isinstance(steps, str):
                recipe, frame = fitted_to(steps, frame, y, unnamed=not is_frame(X))
                final = final.update_recipe(recipe)
            elif y is not None:
                frame = with_outcomes(frame, (_outcome_of(steps),), y)
            fitted = final.fit(frame)
        outcome = fitted.model.outcome
        if outcome is not None and OutcomeScale.of(outcome, fitted.recipe.steps).applied:
            raise ArgumentError(_OTHER_SCALE)
        self.fitted_ = fitted
        return self

    def _predicted(self, X: Any) -> Floats:
        frame = self._new_frame(X)
        with refusing_gaps(X, frame):
            return self.fitted_.predict_values(frame, self.fitted_.model.prediction_type(None))

    def _tune_ids(self) -> list[str]:
        return self.workflow.tune_ids if isinstance(self.workflow, Workflow) else []


class WorkflowRegressor(RegressorMixin, WorkflowEstimator):  # type: ignore[misc]
    def fit(self, X: Any, y: Any) -> Self:
        return self._fit(X, _target(X, y, numeric=True))

    def predict(self, X: Any) -> Floats:
        return self._predicted(X)


class WorkflowClassifier(ClassifierMixin, WorkflowEstimator):  # type: ignore[misc]
    def fit(self, X: Any, y: Any) -> Self:
        y = _target(X, y, numeric=False)
        known = np.asarray(y.dropna())
        check_classification_targets(known)
        classes = np.unique(known)
        if len(classes) > 2 and not self.__sklearn_tags__().classifier_tags.multi_class:
            raise InputError("Only binary classification is supported; use multinom_reg().")
        if isinstance(y.dtype, pd.CategoricalDtype):
            y = y.cat.remove_unused_categories()
        elif classes.dtype.kind in "iuf":
            y = y.astype("category")
        self._fit(X, y).classes_ = classes
        return self

    def predict_proba(self, X: Any) -> Floats:
        """A column for each of `classes_`."""
        probabilities = self._predicted(X)
        return probabilities[:, pd.Index(self.fitted_.model.classes).get_indexer(self.classes_)]

    def predict(self, X: Any) -> np.ndarray:
        probabilities = self.predict_proba(X)
        _require_predictions(probabilities[:, 0])
        return np.asarray(self.classes_[probabilities.argmax(axis=1)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if isinstance(self.workflow, Workflow):
            model = self.workflow.extract_spec_parsnip().model
            tags.classifier_tags.multi_class = model != "logistic_reg"
        return tags


class WorkflowClusterer(ClusterMixin, WorkflowEstimator):  # type: ignore[misc]
    def fit(self, X: Any, y: Any = None) -> Self:
        self.labels_ = self._fit(X, None).predict(X)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Each row's cluster, from 0."""
        clusters = self._predicted(X)
        _require_predictions(clusters)
        return clusters.astype(np.int64)


def estimator_for(workflow: Workflow) -> WorkflowEstimator:
    kinds = {"regression": WorkflowRegressor, "classification": WorkflowClassifier}
    workflow.extract_preprocessor()
    return kinds.get(workflow.extract_spec_parsnip().known_mode, WorkflowClusterer)(workflow)


_OTHER_SCALE = (
    "The workflow predicts a changed outcome, which scikit-learn would score against y as it is. "
    "Change y itself, or use a step that can be undone, such as step_log()."
)


def _outcome_of(formula: str) -> str:
    left = formula.partition("~")[0].strip()
    if left.startswith("`"):
        return unquoted(left[1:-1])
    if "(" in left:
        raise ArgumentError(_OTHER_SCALE)
    return left


def _target(X: Any, y: Any, *, numeric: bool) -> pd.Series[Any]:
    if y is None:
        raise ArgumentError("The estimator requires y to be passed, but the target y is None.")
    if isinstance(y, pd.Series) and is_frame(X):
        return y
    values = check_array(y, ensure_2d=False, dtype="numeric" if numeric else None, input_name="y")
    return pd.Series(column_or_1d(values, warn=True))


def _require_predictions(values: Floats) -> None:
    if lacking := int(np.isnan(values).sum()):
        raise InputError(
            f"There is no prediction for {counted(lacking, 'row')}, and an array of labels cannot "
            "say so. Add a step_impute_*() step or step_novel(), or drop those rows."
        )
