"""A recipe as a scikit-learn transformer."""

from __future__ import annotations

from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from recipes_py.columns.frames import is_frame, numbers, pick, snapshot
from recipes_py.columns.schema import NUMERIC
from recipes_py.columns.value_checks import explaining_missing
from recipes_py.errors import ArgumentError
from recipes_py.numerics.arrays import Positions
from recipes_py.recipes.adapter import Adapter, fitted_to, refusing_missing, with_sample_weight
from recipes_py.recipes.fitted import bake_rows
from recipes_py.recipes.lineage import require_one_scale, require_sound_predictors
from recipes_py.recipes.prepped_recipe import PreppedRecipe, fitted_recipe_of


class RecipeTransformer(TransformerMixin, Adapter):  # type: ignore[misc]
    """What `Recipe.to_sklearn()` returns. It gives the baked predictors, and never the outcome.

    They are an array if all are numbers, and otherwise a frame; `set_output` works as usual. `y`
    serves the steps that learn from the outcome, and is not itself transformed. After `fit`,
    `prepped_` is the prepped recipe.
    """

    def __init__(self, recipe: Any, values: dict[str, Any] | None = None) -> None:
        self.recipe = recipe
        self.values = values

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        final = self.recipe.finalize_recipe(self.values or {})._spec
        frame = self._training_frame(X, final)
        with refusing_missing(X, frame):
            final, frame = fitted_to(final, frame, y, unnamed=not is_frame(X))
            final, frame = with_sample_weight(final, frame, sample_weight)
            prepped, training = final.prep(final.start(frame))
            require_sound_predictors(prepped.steps, prepped.inputs, prepped.schema, final.unnamed)
            require_one_scale(prepped.steps, training.rescaled, prepped.schema.predictors)
        self.prepped_ = PreppedRecipe(prepped)
        if not is_frame(X):
            self.transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and return the training rows as `prep` left them.

        Target encodings are cross-fitted.
        """
        batch = fitted_recipe_of(self.fit(X, y, sample_weight).prepped_).training
        if sample_weight is not None and not np.array_equal(batch.ids, np.arange(len(X))):
            return self.transform(X)
        _require_same_rows(batch.ids, len(self._new_frame(X)))
        return self._result(batch.frame)

    def transform(self, X: Any) -> Any:
        frame = self._new_frame(X)
        prepped = fitted_recipe_of(self.prepped_)

        def run() -> tuple[pd.DataFrame, Positions]:
            batch = bake_rows(prepped.steps, rows)
            _require_same_rows(batch.ids, len(frame))
            baked = batch.columns(self._names)
            return baked, np.flatnonzero(baked.isna().to_numpy().any(axis=1))

        with refusing_missing(X, frame):
            rows = prepped.new_rows(frame, prepped.required)
            causes = partial(prepped.missing_causes, rows, results=self._names)
            return self._result(explaining_missing(run, causes))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the baked predictors."""
        check_is_fitted(self)
        if input_features is not None:
            if len(input_features) != self.n_features_in_:
                raise ArgumentError(
                    f"input_features should have length equal to number of features "
                    f"({self.n_features_in_}), got {len(input_features)}."
                )
            if list(input_features) != list(getattr(self, "feature_names_in_", input_features)):
                raise ArgumentError("input_features is not equal to feature_names_in_.")
        return np.array([str(name) for name in self._names], dtype=object)

    @property
    def _names(self) -> tuple[Any, ...]:
        schema = fitted_recipe_of(self.prepped_).schema
        return schema.predictors or tuple(n for n, c in schema.columns.items() if not c.roles)

    def _result(self, baked: pd.DataFrame) -> Any:
        chosen = pick(baked, self._names)
        if fitted_recipe_of(self.prepped_).schema.not_of_type(self._names, NUMERIC):
            return snapshot(chosen)
        return np.array(numbers(chosen))

    def _tune_ids(self) -> list[str]:
        return self.recipe._spec.parameters.ids if hasattr(self.recipe, "_spec") else []


def _require_same_rows(positions: Positions, rows: int) -> None:
    if not np.array_equal(positions, np.arange(rows)):
        raise ArgumentError(
            "The recipe drops, repeats or reorders rows, and a transformer cannot do the same to "
            "y. Put it in a workflow, and use that workflow's to_sklearn()."
        )
