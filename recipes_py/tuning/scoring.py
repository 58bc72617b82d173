"""What one fold found: each candidate's metrics, perhaps its predictions, and any notes."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Literal

import numpy as np
from attrs import define, field

from recipes_py.columns.levels import Levels
from recipes_py.errors import FitError, RecipesWarning, distinct, located
from recipes_py.metrics.base import MetricSet
from recipes_py.numerics.arrays import Floats, Mask, row_chunks


@define(eq=False)
class FoldResult:
    scores: Floats
    """Candidates by metrics; NaN where a candidate failed or a metric has no value."""
    tried: Mask
    unscored: Mask
    """The assessment rows that had no prediction or no outcome, for any candidate."""
    predictions: dict[int, tuple[Floats, Floats]] = field(factory=dict)
    """By candidate: the truth and the predictions, on one scale."""
    outcome: Hashable = None
    classes: Levels = ()
    truth_total: float | None = None
    """A fingerprint of the scale on which the candidates were judged."""
    warnings: list[RecipesWarning] = field(factory=list)
    failures: dict[int, FitError] = field(factory=dict)
    route: Literal["rows", "summarised", "merged"] = "rows"
    """Whether the model saw rows, the fold's own moments, or moments merged from other folds."""

    @classmethod
    def empty(cls, candidates: int, metrics: MetricSet, rows: int) -> FoldResult:
        scores = np.full((candidates, len(metrics.metrics)), np.nan)
        return cls(scores, np.zeros(candidates, dtype=bool), np.zeros(rows, dtype=bool))

    def score(
        self, members: Sequence[int], truth: Floats, predictions: Floats, metrics: MetricSet | None
    ) -> None:
        """Score some candidates, which all lack predictions for the same rows if for any."""
        at = np.array(members)
        self.tried[at] = True
        first = predictions[0] if predictions.ndim == 2 else predictions[0, :, 0]
        known = np.isfinite(truth)
        self.truth_total = float(np.abs(truth).sum(where=known))
        if not (scored := known & ~np.isnan(first)).all():
            self.unscored |= ~scored
            truth, predictions = truth[scored], predictions[:, scored]
        if metrics is not None and len(truth):
            self.scores[at] = scores_of(metrics, truth, predictions, self.classes)

    def take_in(self, other: FoldResult, start: int = 0) -> None:
        """Add other candidates' results on this fold. Their positions count from `start`."""
        at = start + np.flatnonzero(other.tried)
        self.scores[at], self.tried[at] = other.scores[other.tried], True
        self.unscored |= other.unscored
        self.predictions |= {start + member: each for member, each in other.predictions.items()}
        self.failures |= {start + member: each for member, each in other.failures.items()}
        self.warnings = distinct(self.warnings + other.warnings)
        if other.truth_total is not None:
            self.outcome, self.classes = other.outcome, other.classes
            self.truth_total = other.truth_total
        if other.route != "rows":
            self.route = other.route


def scores_of(metrics: MetricSet, truth: Floats, predictions: Floats, classes: Levels) -> Floats:
    """Candidates by metrics, from complete rows."""
    scores = np.empty((len(predictions), len(metrics.metrics)))
    for chunk in row_chunks(len(predictions), predictions[0].size, least=1):
        for column, metric in enumerate(metrics):
            with located(metric.name):
                scores[chunk, column] = metric.score(truth, predictions[chunk], classes)
    return scores
