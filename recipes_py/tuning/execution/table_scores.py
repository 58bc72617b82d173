"""Scoring candidates on a partition of a Dask frame, and merging the partitions' scores."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from functools import reduce

import numpy as np
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.levels import scoring_unseen_levels
from recipes_py.errors import collecting
from recipes_py.fitting.merged import MatrixPath, PredictorMap
from recipes_py.fitting.prediction import Outcomes, predictions
from recipes_py.fitting.scoring import Tallies, scored_cells, scored_rows
from recipes_py.fitting.unseen import missing_rows_of, note_unseen
from recipes_py.merging.partitions import Partition
from recipes_py.merging.state import MergedState
from recipes_py.metrics.base import MetricSet
from recipes_py.models.core.engine import PathFit, SeparateFits
from recipes_py.models.logistic.log_odds import LogOddsFit
from recipes_py.numerics.arrays import Floats, Mask, Positions
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.execution.tailoring import tailored
from recipes_py.tuning.record import FoldResult, Truth, joined_truth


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
class Scored:
    """What is kept of some assessment rows: tallies, or else the rows' predictions."""

    metrics: MetricSet
    truth: Batch
    """Without rows, unless they are kept."""
    places: Positions
    """Where the rows that are kept stand in the table; with tallies, those that were not scored."""
    count: int
    tallies: Tallies | None = None
    predictions: Sequence[Floats] = ()
    unseen: int = 0
    """How many rows were scored that `predict` may leave missing."""

    @classmethod
    def merged(cls, parts: Sequence[Scored]) -> Scored:
        tallies = [part.tallies for part in parts if part.tallies]
        return cls(
            parts[0].metrics,
            joined_truth([part.truth for part in parts]),
            np.concatenate([part.places for part in parts]),
            sum(part.count for part in parts),
            reduce(Tallies.merge, tallies) if tallies else None,
            [each for part in parts for each in part.predictions],
            sum(part.unseen for part in parts),
        )

    def enter(
        self,
        result: FoldResult,
        candidates: Candidates,
        job: Job,
        rows: Positions,
        *,
        keep: bool,
        pooled: bool,
    ) -> None:
        """Record the scores of the fold whose assessment `rows` stand at these places."""
        truth, members = self.truth, job.members
        note_unseen(self.unseen, tuple(dict.fromkeys(job.path.map.unseen.values())))
        if self.predictions:
            order = np.searchsorted(self.places, rows)
            truth, values = truth.take(order), np.concatenate(self.predictions, axis=1)[:, order]
            for at, member in enumerate(members if candidates.adjustments else ()):
                values[at] = tailored(candidates, [member], values[at], job.outcomes.target, None)
            result.judge_by(Truth.of(truth, keep=keep))
            result.predictions.update(zip(members, values, strict=True) if keep else ())
            result.score(
                members,
                truth,
                [values],
                None if pooled else self.metrics,
                candidates.tailors_of(members),
            )
            return
        result.judge_by(Truth.of(truth, keep=False))
        result.tried[list(members)], result.scored[list(members)] = True, self.count
        if len(self.places):
            result.unscored |= np.isin(rows, self.places)
            result.which_rows[list(members)] = zlib.crc32(self.places.tobytes())
        if self.tallies and self.count:
            result.scores.update(zip(members, self.tallies.scores(), strict=True))


@frozen(eq=False)
class Job:
    """Candidates that were fitted together on the fold that holds out a block of a deal."""

    deal: int
    block: int
    members: Sequence[int]
    path: MatrixPath | MappedPath
    outcomes: Outcomes
    blank: list[int]
    """The indicators of gaps that leave a row without a prediction."""

    def score(self, part: Partition, metrics: MetricSet, *, gather: bool) -> Scored:
        span, rows = part.blocks[self.block], part.rows(self.block)
        places, x = part.places[part.order[span]], part.matrix[0][span]
        size, each = max(MergedState.batch_cells // len(self.members), 1), []
        for start in range(0, len(x), size):
            some = slice(start, start + size)
            batch = rows.take(np.arange(len(x))[some])
            finite = bool(np.isfinite(x[some].sum()))
            with scoring_unseen_levels(), collecting():
                ready, path = self.path.ready(x[some], finite=finite)
                values = predictions(
                    batch, batch, ready, path.predict, self.outcomes, finite=finite
                )
            values[:, x[some, self.blank].any(axis=1)] = np.nan
            truth = self.outcomes.truth(batch).bare()
            if gather:
                found = Scored(metrics, truth, places[some], len(batch), None, [values])
            else:
                found = _tallied(metrics, truth, values, places[some])
            unseen = self.path.map.has_unseen(x[some]) | self.path.not_estimable(x[some])
            if unseen.any():
                unseen &= scored_rows(truth, values[0]) & (truth.w is None or truth.w > 0)
            each.append(evolve(found, unseen=int(unseen.sum())))
        return Scored.merged(each)


def _tallied(metrics: MetricSet, truth: Batch, values: Floats, places: Positions) -> Scored:
    cells = scored_cells(truth, values[0])
    scored, partly = cells.any(axis=1), ~cells.all(axis=1)
    lost = places[partly if truth.w is None else partly & (truth.w > 0)]
    if not scored.all():
        truth, values = truth.take(np.flatnonzero(scored)), values[:, scored]
    tallies = Tallies.of(metrics, truth, values)
    none = truth.take(np.empty(0, dtype=np.intp))
    return Scored(metrics, evolve(none, taken=None), lost, int(cells.sum()), tallies)
