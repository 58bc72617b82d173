"""A workflow as a scikit-learn estimator."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, ClusterMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from recipes_py.columns.frames import is_frame
from recipes_py.errors import ArgumentError, InputError
from recipes_py.fitting.estimator import class_codes, require_predictions
from recipes_py.fitting.fitted_workflow import FittedWorkflow, pipeline_of
from recipes_py.fitting.pipeline import fit_pipeline
from recipes_py.formula.model_formula import outcome_names
from recipes_py.numerics.arrays import Floats
from recipes_py.recipes.adapter import (
    Adapter,
    fitted_to,
    refusing_missing,
    with_outcomes,
    with_sample_weight,
)
from recipes_py.recipes.from_formula import Variables


class WorkflowEstimator(Adapter):
    """What `Workflow.to_sklearn()` returns. After `fit`, `fitted_` is the fitted workflow."""

    def __init__(self, workflow: Any, values: dict[str, Any] | None = None) -> None:
        self.workflow = workflow
        self.values = values

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> Self:
        final = self.workflow.finalize_workflow(self.values or {})
        formula = final.extract_preprocessor()
        # A recipe's `RecipeSpec` does not depend on the frame.
        recipe_spec = None if isinstance(formula, str) else final._parts(X)[0]
        frame = self._training_frame(X, recipe_spec)
        with refusing_missing(X, frame):
            if recipe_spec is None and y is not None:
                frame = with_outcomes(frame, _outcomes_of(formula), y)
            made, model = final._parts(frame)
            if recipe_spec is not None:
                made, frame = fitted_to(recipe_spec, frame, y, unnamed=not is_frame(X))
            made, frame = with_sample_weight(made, frame, sample_weight)
            pipeline = fit_pipeline(made, model, made.start(frame))
        if not pipeline.outcomes.are_the_users:
            raise ArgumentError(_OTHER_SCALE)
        self.fitted_ = FittedWorkflow(pipeline)
        return self

    def _predicted(self, X: Any) -> Floats:
        frame = self._new_frame(X)
        pipeline = pipeline_of(self.fitted_)
        with refusing_missing(X, frame):
            return pipeline.predict(frame, pipeline.model.prediction_type())

    def _tune_ids(self) -> list[str]:
        return self.workflow.tune_ids if hasattr(self.workflow, "tune_ids") else []


class WorkflowRegressor(RegressorMixin, WorkflowEstimator):  # type: ignore[misc]
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        several = np.prod(np.asarray(y).shape[1:]) > 1
        return self._fit(X, y if several else _target(X, y, numeric=True), sample_weight)

    def predict(self, X: Any) -> Floats:
        return self._predicted(X)


class WorkflowClassifier(ClassifierMixin, WorkflowEstimator):  # type: ignore[misc]
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        y = _target(X, y, numeric=False)
        known = np.asarray(y.dropna())
        check_classification_targets(known)
        classes = np.unique(known)
        if len(classes) > 2 and not self.__sklearn_tags__().classifier_tags.multi_class:
            raise InputError("Only binary classification is supported; use multinom_reg().")
        counted_rows = np.asarray(sample_weight) != 0
        if counted_rows.shape == y.shape and y[counted_rows].nunique() == 1:
            raise InputError("sample_weight leaves only one class.")
        if isinstance(y.dtype, pd.CategoricalDtype):
            y = y.cat.remove_unused_categories()
        elif classes.dtype.kind in "iuf":
            y = y.astype("category")
        self._fit(X, y, sample_weight).classes_ = classes
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return a column for each of `classes_`."""
        probabilities = self._predicted(X)
        return probabilities[
            :, pd.Index(pipeline_of(self.fitted_).model.classes).get_indexer(self.classes_)
        ]

    def predict(self, X: Any) -> np.ndarray:
        probabilities, own = self._predicted(X), pipeline_of(self.fitted_)
        codes = class_codes(own, probabilities)
        places = pd.Index(self.classes_).get_indexer(pd.Index(own.model.classes))
        return np.asarray(self.classes_[places[codes]])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.workflow, "tune_ids"):
            model = self.workflow.extract_spec_parsnip().model
            tags.classifier_tags.multi_class = model != "logistic_reg"
        return tags


class WorkflowClusterer(ClusterMixin, WorkflowEstimator):  # type: ignore[misc]
    def fit(self, X: Any, y: Any = None) -> Self:
        self.labels_ = self._fit(X, None, None).predict(X)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's cluster, from 0."""
        clusters = self._predicted(X)[:, 0]
        require_predictions(clusters)
        return clusters.astype(np.int64)


def estimator_for(workflow: Any, sklearn_type: str) -> WorkflowEstimator:
    kinds = {"regressor": WorkflowRegressor, "classifier": WorkflowClassifier}
    return kinds.get(sklearn_type, WorkflowClusterer)(workflow)


_OTHER_SCALE = (
    "The workflow predicts a changed outcome, which scikit-learn would score against y as it is. "
    "Change y itself, or use a step that can be undone, such as step_log()."
)


def _outcomes_of(formula: str) -> tuple[str, ...]:
    if isinstance(formula, Variables):
        raise ArgumentError("add_variables() cannot tell what `y` is called. Use a recipe here.")
    if (names := outcome_names(formula)) is None:
        raise ArgumentError(_OTHER_SCALE)
    return names


def _target(X: Any, y: Any, *, numeric: bool) -> pd.Series[Any]:
    if y is None:
        raise ArgumentError("The estimator requires y to be passed, but the target y is None.")
    if isinstance(y, pd.Series) and is_frame(X):
        return y
    values = check_array(y, ensure_2d=False, dtype="numeric" if numeric else None, input_name="y")
    return pd.Series(column_or_1d(values, warn=True))
