"""Scoring candidates on a partition of a Dask frame, and merging the partitions' scores."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import numpy as np
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.levels import scoring_unseen_levels
from recipes_py.dask_support.partitions import Partition
from recipes_py.errors import collecting
from recipes_py.fitting.merged import MatrixPath, PredictorMap
from recipes_py.fitting.prediction import Outcomes, predictions
from recipes_py.fitting.scoring import Scored
from recipes_py.fitting.unseen import missing_rows_of, note_unseen
from recipes_py.merging.state import MergedState
from recipes_py.metrics.base import MetricSet
from recipes_py.models.core.engine import PathFit, SeparateFits
from recipes_py.models.logistic.log_odds import LogOddsFit
from recipes_py.numerics.arrays import Floats, Mask, Positions
from recipes_py.tuning.execution.recorder import Fits, Recorder
from recipes_py.tuning.record import Truth, joined_truth


@frozen(eq=False)
class MappedPath:
    map: PredictorMap
    path: SeparateFits

    def not_estimable(self, x: Floats) -> Mask:
        """Find the rows that break a linear relation of the analysis rows."""
        if not any(isinstance(fit, LogOddsFit) and fit.aliasing for fit in self.path.fits):
            return np.zeros(len(x), dtype=bool)
        return missing_rows_of(self.path.predict, self.map.forwards(x))

    def ready(self, x: Floats, *, finite: bool) -> tuple[Floats, PathFit]:
        return self.map.predictors(x, finite=finite), self.path


@frozen(eq=False)
class JobResult:
    """What is kept of some assessment rows: their scores, or else their predictions."""

    truth: Batch
    """The rows' outcomes. It is empty unless the predictions are kept."""
    places: Positions
    """Where those rows stand in the frame."""
    predictions: Sequence[Floats]
    scored: Scored | None
    unseen: int
    """How many rows were scored that `predict` may leave missing."""

    @classmethod
    def merged(cls, parts: Sequence[JobResult]) -> JobResult:
        scored = [part.scored for part in parts if part.scored]
        return cls(
            joined_truth([part.truth for part in parts]),
            np.concatenate([part.places for part in parts]),
            [each for part in parts for each in part.predictions],
            reduce(Scored.merge, scored) if scored else None,
            sum(part.unseen for part in parts),
        )

    def give_to(self, recorder: Recorder, job: Job, rows: Positions) -> None:
        """Record the results of a fold whose assessment `rows` stand at these places."""
        note_unseen(self.unseen, tuple(dict.fromkeys(job.path.map.unseen.values())))
        members, scored = job.fits.members, self.scored
        if scored is None:
            order = np.searchsorted(self.places, rows)
            values = job.outcomes.labelled(np.concatenate(self.predictions, axis=1)[:, order])
            adjusted = recorder.adjusted(job.fits, values, job.outcomes, None)
            recorder.score(members, self.truth.take(order), [adjusted])
            return
        scored.left_out[:, 0] = np.searchsorted(rows, scored.left_out[:, 0])
        recorder.result.judge_by(Truth.of(self.truth, keep=False))
        recorder.result.enter(members, scored)
        recorder.finish(members)


@frozen(eq=False)
class Job:
    """Candidates that were fitted together, on the fold that holds out one block."""

    assignment: int
    block: int
    fits: Fits
    path: MatrixPath | MappedPath
    outcomes: Outcomes
    blank: list[int]
    """The missing indicators that leave a row without a prediction."""

    def score(self, part: Partition, metrics: MetricSet, *, gather: bool) -> JobResult:
        span, rows = part.blocks[self.block], part.rows(self.block)
        places, x = part.places[part.order[span]], part.matrix[0][span]
        size, each = max(MergedState.batch_cells // len(self.fits.groups), 1), []
        for start in range(0, len(x), size):
            some = slice(start, start + size)
            batch = rows.take(np.arange(len(x))[some])
            finite = bool(np.isfinite(x[some].sum()))
            with scoring_unseen_levels(), collecting():
                ready, path = self.path.ready(x[some], finite=finite)
                predicted = predictions(
                    batch, batch, ready, path.predict, self.outcomes, finite=finite
                )
            predicted.values[:, x[some, self.blank].any(axis=1)] = np.nan
            truth = self.outcomes.truth(batch).bare()
            unseen = self.path.map.has_unseen(x[some]) | self.path.not_estimable(x[some])
            if unseen.any():
                unseen &= predicted.scorable(truth).any(axis=1) & (truth.w is None or truth.w > 0)
            if gather:
                each.append(
                    JobResult(truth, places[some], [predicted.values], None, int(unseen.sum()))
                )
                continue
            # A row with a frequency weight of 0 does not exist, so it does not count as left out.
            there = np.flatnonzero(np.ones(len(truth)) if truth.w is None else truth.w)
            if len(there) < len(truth):
                truth, predicted = truth.take(there), predicted.take(there)
            scored = Scored.of(metrics, truth, predicted, places[some][there])
            none = evolve(truth.take(there[:0]), taken=None)
            each.append(JobResult(none, there[:0], (), scored, int(unseen.sum())))
        return JobResult.merged(each)
