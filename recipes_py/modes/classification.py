"""Classification: one outcome, whose values are classes."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name
from recipes_py.columns.levels import (
    MAX_CLASSES,
    KnownLevels,
    Levels,
    categorical,
    require_distinct_columns,
)
from recipes_py.columns.schema import NOMINAL, type_of
from recipes_py.errors import ColumnTypeError, InputError, TooLargeError, listed
from recipes_py.metrics.base import metric_set
from recipes_py.metrics.classification.classes import accuracy
from recipes_py.metrics.classification.probability import brier_class, roc_auc
from recipes_py.modes.base import Mode, Predictions


class ClassPredictions(Predictions):
    """The third axis is the classes, and the values are their probabilities."""

    __slots__ = ()

    def parts(self, truth: Batch) -> list[tuple[Batch, Self]]:
        # The truth ends with any classes that the model has no place for.
        if spare := len(truth.classes) - self.values.shape[2]:
            padded = np.pad(self.values, [(0, 0), (0, 0), (0, spare)])
            return [(truth, type(self)(padded, self.outcomes, truth.classes))]
        return [(truth, self)]

    def columns(self, type: str) -> dict[str, Any]:
        if type != "class":
            return self._by_label(type, self.classes)
        codes = np.where(np.isnan(self.values[0, :, 0]), -1, self.values[0].argmax(axis=1))
        return {".pred_class": categorical(codes, self.classes)}

    def all_columns(self, truth: pd.DataFrame | None = None) -> dict[str, Any]:
        require_distinct_columns(self.classes, self.outcomes)
        return self.columns("class") | self.columns("prob")


class Classification(Mode):
    name, sklearn_type, predictions = "classification", "classifier", ClassPredictions
    prediction_types = ("class", "prob", "conf_int")
    default_metrics, importance_metric = metric_set(roc_auc, accuracy, brier_class), brier_class
    has_classes = True

    def classes(self, name: Name, known_levels: KnownLevels) -> Levels:
        """Return the classes of an outcome, which must be nominal or hold only 0 and 1."""
        column = known_levels.column(name)
        if type_of(column) not in NOMINAL and not column.dropna().isin([0, 1]).all():
            raise ColumnTypeError(
                f"classification needs a nominal or 0/1 outcome, and {name!r} is neither. If its "
                "values are classes, convert it with .astype('category')."
            )
        classes = known_levels.of(name) if type_of(column) in NOMINAL else (0, 1)
        if len(classes) < 2:
            raise InputError(f"the outcome {name!r} has only the class {listed(classes)}.")
        if len(classes) > MAX_CLASSES:
            raise TooLargeError(
                f"the outcome {name!r} has {len(classes):,} classes; the limit is {MAX_CLASSES:,}. "
                "If its values are measurements, use a regression model. Otherwise pool the rare "
                "classes in the data, and drop unused ones with "
                ".cat.remove_unused_categories()."
            )
        require_distinct_columns(classes, (name,))
        return classes
