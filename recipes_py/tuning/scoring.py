"""What one fold found: each candidate's metrics, perhaps its predictions, and any notes."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from attrs import define, field

from recipes_py.columns.levels import Levels
from recipes_py.errors import FitError, RecipesWarning, located
from recipes_py.metrics.base import MetricSet
from recipes_py.models.design import outcome_values
from recipes_py.numerics.arrays import Floats, Mask, row_chunks


@define(eq=False)
class FoldResult:
    scores: Floats
    """Candidates by metrics; NaN where a candidate failed or a metric has no value."""
    unscored: Mask
    """The assessment rows that had no prediction or no outcome, for any candidate."""
    keep_predictions: bool
    predictions: dict[int, tuple[Floats, Floats]] = field(factory=dict)
    """By candidate: the truth and the predictions, on one scale."""
    outcome: Hashable = None
    classes: Levels = ()
    warnings: list[RecipesWarning] = field(factory=list)
    failures: dict[int, FitError] = field(factory=dict)
    route: Literal["rows", "summarised", "merged"] = "rows"
    """Whether the model saw rows, the fold's own moments, or moments merged from other folds."""

    @classmethod
    def empty(cls, candidates: int, metrics: MetricSet, rows: int, save_pred: bool) -> FoldResult:
        scores = np.full((candidates, len(metrics.metrics)), np.nan)
        return cls(scores, np.zeros(rows, dtype=bool), save_pred)

    def record(
        self,
        members: Sequence[int],
        observed: pd.Series[Any],
        predictions: Floats,
        classes: Levels,
        metrics: MetricSet,
    ) -> None:
        """Score some candidates, which all lack predictions for the same rows if for any."""
        self.outcome, self.classes = observed.name, classes
        truth = outcome_values(observed, classes)
        if self.keep_predictions:
            self.predictions.update(
                zip(members, ((truth, each) for each in predictions), strict=True)
            )
        first = predictions[0] if predictions.ndim == 2 else predictions[0, :, 0]
        scored = np.isfinite(truth) & ~np.isnan(first)
        if not scored.all():
            self.unscored |= ~scored
            truth, predictions = truth[scored], predictions[:, scored]
        if not len(truth):
            return
        for chunk in row_chunks(len(members), predictions[0].size, least=1):
            for column, metric in enumerate(metrics):
                with located(metric.name):
                    scores = metric.score(truth, predictions[chunk], classes)
                self.scores[list(members[chunk]), column] = scores
