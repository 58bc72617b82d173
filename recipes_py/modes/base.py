"""The contract for a mode: its outcomes, its predictions, its metrics and its verbs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name, Names
from recipes_py.columns.levels import KnownLevels, Levels
from recipes_py.columns.schema import Schema
from recipes_py.errors import NoSuchVerbError
from recipes_py.metrics.base import Metric, MetricSet
from recipes_py.numerics.arrays import Floats, Mask, Positions


@frozen(eq=False)
class Predictions(ABC):
    """Some candidates' predictions for some rows. Each mode has a subclass."""

    values: Floats
    """The first axis is the candidates, and the second is the rows. The subclass names any third.

    A row without a prediction is NaN, for all the candidates.
    """
    outcomes: Names = ()
    classes: Levels = ()

    def with_values(self, values: Floats) -> Self:
        return type(self)(values, self.outcomes, self.classes)

    def take(self, rows: Positions) -> Self:
        return self.with_values(self.values[:, rows])

    def scorable(self, truth: Batch) -> Mask:
        """Say which rows can be scored, with a column for each part that is scored separately."""
        return np.asarray(np.isfinite(truth.y) & ~np.isnan(self.values[0, :, 0]))[:, None]

    def parts(self, truth: Batch) -> list[tuple[Batch, Self]]:
        """Return the truth and the predictions of each part, from rows that can all be scored."""
        return [(truth, self)]

    def kept(self) -> Floats:
        """Return the values that `save_pred=True` keeps."""
        return self.values

    @abstractmethod
    def columns(self, type: str) -> dict[str, Any]:
        """Return the first candidate's predictions of one type, under R's column names."""

    @abstractmethod
    def all_columns(self, truth: pd.DataFrame | None = None) -> dict[str, Any]:
        """Return the columns that `augment` adds, given the outcomes if they are known."""

    def _by_label(self, type: str, labels: Levels) -> dict[str, Any]:
        endings = [f"_{label}" for label in labels] or [""]
        stems = [".pred_lower", ".pred_upper"] if type.endswith("_int") else [".pred"]
        columns = self.values[0].reshape(self.values.shape[1], len(endings) * len(stems)).T
        return dict(zip([a + b for b in endings for a in stems], columns, strict=True))


@frozen
class Mode(ABC):
    """What regression, classification and clustering each decide for themselves."""

    name: ClassVar[str]
    predictions: ClassVar[type[Predictions]]
    prediction_types: ClassVar[tuple[str, ...]]
    """The values that `predict(type=)` takes. The first is the default."""
    default_metrics: ClassVar[MetricSet]
    importance_metric: ClassVar[Metric | None] = None
    """The default for permutation importance, if the mode has that."""
    sklearn_type: ClassVar[str]
    """scikit-learn's `estimator_type` for such a model."""

    has_outcome: ClassVar[bool] = True
    has_classes: ClassVar[bool] = False
    takes_several_outcomes: ClassVar[bool] = False

    verbs: ClassVar[frozenset[str]] = frozenset()
    """The methods that only the fits of this mode offer."""
    without_verbs: ClassVar[str] = ""
    """The error when a fit of another mode is asked for one. It may use {model} and {mode}."""

    @property
    def label(self) -> str:
        """What messages call it."""
        return self.name

    def require_outcome_types(  # noqa: B027
        self, schema: Schema, levels_for: Callable[[Name], KnownLevels]
    ) -> None:
        """Refuse outcomes of the wrong type, as far as a schema shows that."""

    def classes(self, name: Name, known_levels: KnownLevels) -> Levels:
        """Return an outcome's classes, or nothing if it is a number."""
        return ()

    def require(self, mode: Mode, model: str, verb: str) -> None:
        """Refuse one of this mode's `verbs` to a `model` that is of another `mode`."""
        if mode != self:
            reason = self.without_verbs.format(model=model, mode=mode.label)
            raise NoSuchVerbError(f"{verb}: {reason}")
