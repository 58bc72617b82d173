"""Turning one fold's predictions into its result. Every source's predictions come through here."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from typing import Protocol, TypeAlias

import numpy as np
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.errors import FitError, RecipesWarning, collecting, distinct
from recipes_py.fitting.prediction import Outcomes
from recipes_py.fitting.unseen import NONE, Unseen
from recipes_py.models.core.engine import Engine
from recipes_py.modes.base import Predictions
from recipes_py.numerics.arrays import Positions
from recipes_py.sources.positions import Fold
from recipes_py.steps.core.prepped import PreppedStep
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.execution.data import RunData
from recipes_py.tuning.execution.tailoring import tailored
from recipes_py.tuning.plan import Plan, restricted
from recipes_py.tuning.record import FoldResult, Truth

Tick: TypeAlias = Callable[[int], object]
"""Takes the number of candidates that have just been scored on a fold."""


class Store(Protocol):
    """Somewhere to keep finished work, so that a search can resume."""

    def keep(
        self, result: FoldResult, members: Sequence[int], warnings: Sequence[RecipesWarning]
    ) -> None: ...


@frozen(eq=False)
class Task:
    """Some candidates on one fold."""

    fold: Fold
    members: Sequence[int]
    plan: Plan
    """Their part of the plan. The plain loop has none."""
    pieces: Store | None = None
    rows_until: int = 0
    """Statistics are known not to be enough before the step at this position."""

    def only(self, members: Iterable[int]) -> Task:
        wanted = set(members)
        return evolve(self, members=sorted(wanted), plan=restricted(self.plan, wanted))


@frozen(eq=False)
class Fits:
    """Some fits of one engine. Candidates that differ only in their tailors share a fit."""

    groups: Sequence[Sequence[int]]
    """The candidates of each fit."""
    engines: Sequence[Engine]
    widths: Positions
    """How many of the leading predictors each fit takes."""

    @classmethod
    def batches(
        cls, candidates: Candidates, members: Sequence[int], widths: Sequence[int], size: int
    ) -> Iterator[Fits]:
        """Divide some candidates' fits into batches of at most `size`."""
        shared: dict[object, tuple[int, list[int]]] = {}
        for member, width in zip(members, widths, strict=True):
            key = (id(candidates.engines[member]), width) if candidates.adjustments else member
            shared.setdefault(key, (width, []))[1].append(member)
        fits = list(shared.values())
        for start in range(0, len(fits), size):
            own, groups = zip(*fits[start : start + size], strict=True)
            yield cls(groups, [candidates.engines[group[0]] for group in groups], np.array(own))

    @property
    def members(self) -> list[int]:
        return list(chain(*self.groups))


class Recorder:
    """Fills in the result of a task. Use `recording` around the work, to catch its warnings."""

    def __init__(self, data: RunData, candidates: Candidates, task: Task, tick: Tick) -> None:
        self.data, self.candidates, self.task, self._tick = data, candidates, task, tick
        self.result = FoldResult.empty(len(candidates), task.fold.sizes[1])
        self.route, self.keeps = self.result.route, task.pieces is not None
        self.warnings: list[RecipesWarning] = []
        self.kept_warnings = 0
        """How many of those belong to finished work. The others go if work is thrown away."""
        self.waiting = set(task.members)
        """The candidates that have yet to be fitted."""

    @contextmanager
    def recording(self) -> Iterator[None]:
        with collecting(foreign=True) as warnings:
            warnings += self.warnings
            self.warnings = warnings
            yield
        self.result.warnings = distinct(self.warnings)

    @cached_property
    def fold(self) -> Fold:
        """The fold as the model gets it. Any rows for a calibration lead its assessment rows."""
        return self.data.fitting(self.task.fold, self.candidates.model)

    @cached_property
    def out_id(self) -> Positions:
        return self.fold.out_id

    def record(
        self, fits: Fits, runs: Iterable[Predictions], outcomes: Outcomes, unseen: Unseen
    ) -> None:
        """Score some fits' predictions of the rows at `out_id`, which come in runs of rows."""
        data, held = self.data, len(self.out_id) - len(self.result.unscored)
        truth = data.truth(outcomes, self.out_id[held:])
        if data.needs_whole:
            calibration = data.calibration_truth(outcomes, self.out_id[:held]) if held else None
            runs = [self.adjusted(fits, _joined(runs, len(self.out_id)), outcomes, calibration)]
        self.score(fits.members, truth, runs, unseen, changed=outcomes.changed)

    def adjusted(
        self, fits: Fits, predicted: Predictions, outcomes: Outcomes, calibration: Batch | None
    ) -> Predictions:
        """Return each candidate's predictions after its tailor, from those of its fit."""
        if not self.candidates.adjustments:
            return predicted
        pairs, target = zip(fits.groups, predicted.values, strict=True), outcomes.target
        each = [tailored(self.candidates, *pair, target, calibration) for pair in pairs]
        return predicted.with_values(np.concatenate(each))

    def score(
        self,
        members: Sequence[int],
        truth: Batch,
        runs: Iterable[Predictions],
        unseen: Unseen = NONE,
        *,
        changed: bool = True,
    ) -> None:
        """Score final predictions. Unless a step has `changed` it, the truth is checked once."""
        data, result = self.data, self.result
        keep = data.keep_predictions or data.pooled
        if changed or result.truth is None:
            result.judge_by(Truth.of(truth, keep=keep))
        if keep:
            (whole,) = runs
            result.predictions.update(zip(members, whole.kept(), strict=True))
        metrics = None if data.pooled else data.metrics
        scored = result.score(members, truth, runs, metrics, self.candidates.tailors_of(members))
        if unseen.ids:
            unseen.note(truth, scored.rows_among(truth))
        self.finish(members)

    def fail(self, member: int, error: FitError) -> None:
        self.result.failures[member], self.result.tried[member] = error, True
        self.finish([member])

    def settle(self, members: Sequence[int]) -> None:
        """Note that some candidates have been fitted, so that their work stands."""
        self.waiting.difference_update(members)
        self.kept_warnings = len(self.warnings)

    def finish(self, members: Sequence[int]) -> None:
        self.settle(members)
        if self.task.pieces:
            self.task.pieces.keep(self.result, members, self.warnings)
        self._tick(len(members))

    def saw(self, position: int, done: PreppedStep) -> None:
        """Note whether a step has selected nothing so far."""
        idle = self.route.idle
        idle[position] = done.fitted is None and idle.get(position, True)


def _joined(runs: Iterable[Predictions], rows: int) -> Predictions:
    """Put runs of predictions side by side, without holding them all twice."""
    whole, start = None, 0
    for run in runs:
        candidates, size, *others = run.values.shape
        if size == rows:
            return run
        whole = whole or run.with_values(np.empty((candidates, rows, *others)))
        whole.values[:, start : (start := start + size)] = run.values
    assert whole is not None
    return whole
