"""A recipe as a scikit-learn transformer."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from recipes_py.columns.frames import is_frame, numbers, pick, snapshot
from recipes_py.columns.schema import NUMERIC
from recipes_py.errors import ArgumentError
from recipes_py.numerics.arrays import Positions
from recipes_py.recipes.adapter import Adapter, fitted_to, refusing_gaps
from recipes_py.recipes.lineage import require_sound_predictors
from recipes_py.recipes.recipe import Recipe
from recipes_py.steps.prepped import Table


class RecipeTransformer(TransformerMixin, Adapter):  # type: ignore[misc]
    """What `Recipe.to_sklearn()` returns. It gives the baked predictors, and never the outcome.

    They are an array if all are numbers, and otherwise a frame; `set_output` works as usual. `y`
    serves the steps that learn from the outcome, and is not itself transformed. After `fit`,
    `prepped_` is the prepped recipe.
    """

    def __init__(self, recipe: Recipe, values: dict[str, Any] | None = None) -> None:
        self.recipe = recipe
        self.values = values

    def fit(self, X: Any, y: Any = None) -> Self:
        frame = self._training_frame(X, self.recipe)
        final = self.recipe.finalize_recipe(self.values or {})
        with refusing_gaps(X, frame):
            recipe, frame = fitted_to(final, frame, y, unnamed=not is_frame(X))
            prepped, training = recipe.finish(recipe.start(frame))
            require_sound_predictors(prepped.steps, prepped.inputs, prepped.schema, recipe.unnamed)
        self.prepped_, self._origins = prepped, training.table.positions
        if not is_frame(X):
            self.transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """The training rows as `prep` left them, which for target encoding is cross-fitted."""
        self.fit(X, y)
        _require_same_rows(self._origins, len(self._new_frame(X)))
        return self._result(self.prepped_.training_rows)

    def transform(self, X: Any) -> Any:
        frame = self._new_frame(X)
        prepped = self.prepped_

        def finish(table: Table) -> tuple[pd.DataFrame, Positions]:
            _require_same_rows(table.positions, len(frame))
            baked = pick(table.frame, self._names)
            return baked, np.flatnonzero(baked.isna().to_numpy().any(axis=1))

        with refusing_gaps(X, frame):
            return self._result(prepped.process(frame, prepped.required, finish))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the baked predictors."""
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
        schema = self.prepped_.schema
        return schema.predictors or tuple(n for n, c in schema.columns.items() if not c.roles)

    def _result(self, baked: pd.DataFrame) -> Any:
        chosen = pick(baked, self._names)
        if self.prepped_.schema.not_of_type(self._names, NUMERIC):
            return snapshot(chosen)
        return np.array(numbers(chosen))

    def _tune_ids(self) -> list[str]:
        return self.recipe.tune_slots().ids if isinstance(self.recipe, Recipe) else []


def _require_same_rows(positions: Positions, rows: int) -> None:
    if not np.array_equal(positions, np.arange(rows)):
        raise ArgumentError(
            "The recipe drops, repeats or reorders rows, and a transformer cannot do the same to "
            "y. Put it in a workflow, and use that workflow's to_sklearn()."
        )
