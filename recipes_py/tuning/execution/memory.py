"""Scoring candidates on folds of a frame in memory: from merged statistics, or else from rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial

import numpy as np
from attrs import evolve

from recipes_py.columns.batch import Batch
from recipes_py.columns.selectors import Terms
from recipes_py.errors import collecting, redirected_warnings
from recipes_py.fitting.merged import matrix_outcomes, merger_for
from recipes_py.fitting.pipeline import Pipeline
from recipes_py.merging.memory_blocks import MemoryBlocks
from recipes_py.merging.merger import Merger
from recipes_py.merging.state import Fallback, MergedState
from recipes_py.models.core.model import ResolvedModel
from recipes_py.numerics.arrays import Positions
from recipes_py.numerics.threads import blas_threads, side_by_side
from recipes_py.params.tunable import Tune, argument_values
from recipes_py.recipes.spec import RecipeSpec
from recipes_py.resampling.checks import require_suited, run_forwards
from recipes_py.sources.memory import MemorySource
from recipes_py.sources.positions import Fold, spelled_out
from recipes_py.tailors.postprocessor import calibration_among
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.control import Control
from recipes_py.tuning.execution.backend import Backend
from recipes_py.tuning.execution.data import scored_folds
from recipes_py.tuning.execution.merged import LEAST_RUN, MergedFold
from recipes_py.tuning.execution.parallel import Workers, run_task
from recipes_py.tuning.execution.probes import Probe, run_probe
from recipes_py.tuning.execution.recorder import Recorder, Task, Tick
from recipes_py.tuning.execution.rows import fit_plainly
from recipes_py.tuning.execution.walk import walk
from recipes_py.tuning.record import FoldResult


class MemoryBackend(Backend):
    def __init__(
        self,
        recipe_spec: RecipeSpec,
        model: ResolvedModel,
        source: MemorySource,
        folds: Sequence[Fold],
        control: Control,
    ) -> None:
        start = recipe_spec.with_history(recipe_spec.start(source.frame, source.relations))
        require_suited(source, folds, start.batch.relations)
        if source.rows is not None:
            start = start.part(spelled_out(source.rows), others_are_later=True)
        if any(step.reach in ("around", "batch") for step in recipe_spec.steps):
            start = evolve(start, forecasts=run_forwards(source, folds))
        # A plan bakes calibration and assessment rows together, so it could not hide the held-out
        # outcomes from the former alone.
        hides = start.batch.history and calibration_among(model.adjustments)
        if hides and (isinstance(source.rows, np.ndarray) or not run_forwards(source, folds)):
            control = evolve(control, reuse=False)
        super().__init__(recipe_spec, model, start, scored_folds(folds, start.batch), control)
        self._source, self._workers = source, Workers(control.n_jobs, self.data)

    def digest(self) -> object:
        return self._source.frame, self._source.rows

    def rows_at(self, positions: Positions) -> Batch:
        return self.data.start.batch.take(positions)

    def probed(self, candidates: Candidates, probes: Sequence[Probe]) -> list[str | None]:
        if self._workers.count == 1 or len(probes) == 1:
            return super().probed(candidates, probes)
        return list(self._workers.map(run_probe, candidates.without_data, probes))

    def close(self) -> None:
        self._workers.close()

    def last_fit(self, candidates: Candidates) -> tuple[FoldResult, Pipeline | None]:
        recorder = Recorder(self.data, candidates, Task(self.folds[0], [0], ()), lambda done: None)
        with recorder.recording():
            fit = fit_plainly(0, recorder)
        return recorder.result, fit

    def run(
        self, candidates: Candidates, tasks: Mapping[int, Task], tick: Tick
    ) -> dict[int, FoldResult]:
        done, left = dict[int, FoldResult](), dict(tasks)
        for at, (result, fallback) in self._by_merging(candidates, tasks, tick).items():
            done[at], task = result, left.pop(at)
            if fallback is not None:
                rest = task.only(set(task.members).difference(result.members))
                left[at] = evolve(rest, rows_until=fallback.position + 1)
                result.route.note(f"the rows were needed after all, because {fallback}")
        if left:
            if self._merger is not None:
                self._merger.free_matrix()
            for at, result in self._by_rows(candidates, dict(sorted(left.items())), tick):
                if done.setdefault(at, result) is not result:
                    done[at].take_in(result)
        return done

    @cached_property
    def _merger(self) -> Merger | None:
        sharing = self.data.sharing
        if sharing is None or not sharing.merges:
            return None
        if (outcomes := matrix_outcomes(sharing.training.schema, self.model)) is None:
            return None
        folds = [self.data.fitting(fold, self.model) for fold in self.folds]
        return merger_for(sharing, self.recipe_spec, self.model, outcomes, folds)

    def _by_merging(
        self, candidates: Candidates, tasks: Mapping[int, Task], tick: Tick
    ) -> dict[int, tuple[FoldResult, Fallback | None]]:
        """Score the folds that merged statistics suffice for.

        That is quicker here than on workers.
        """
        if (merger := self._merger) is None:
            return {}

        def one(blocks: MemoryBlocks, at: int) -> tuple[FoldResult, Fallback | None]:
            recorder, fallback = Recorder(self.data, candidates, tasks[at], tick), None
            with recorder.recording():
                try:
                    walk(tasks[at].plan, MergedFold.first(recorder, merger, blocks, at), recorder)
                except Fallback as found:
                    # The traceback would keep the matrix alive.
                    fallback = found.with_traceback(None)
                    del recorder.warnings[recorder.kept_warnings :]
            return recorder.result, fallback

        rows = max(self.folds[at].sizes[1] for at in tasks)
        cells = (rows if self.data.needs_whole else min(rows, LEAST_RUN)) * len(candidates)
        # At most three batches of predictions are held, so that memory does not grow with the
        # cores.
        room = 3 * MergedState.batch_cells // min(max(cells, 1), MergedState.batch_cells)
        ours = all(metric.thread_safe for metric in self.data.metrics)
        # Redirecting Python's warnings is slow, so it is done once for all the folds.
        with collecting(foreign=True):
            return merger.over_folds(one, tasks, room if ours else 1)

    def _by_rows(
        self, candidates: Candidates, folds: Mapping[int, Task], tick: Tick
    ) -> Iterator[tuple[int, FoldResult]]:
        # SciPy has a BLAS of its own, which must be loaded before it can be held to one thread.
        import scipy.linalg  # noqa: F401

        workers = self._workers
        count = -(-2 * workers.count // len(folds)) if workers.count > 1 else 1
        owners, tasks = zip(
            *((at, share) for at, task in folds.items() for share in _shares(task, count)),
            strict=True,
        )
        if workers.count == 1 or len(tasks) == 1:
            with redirected_warnings():
                work = partial(run_task, self.data, candidates, tick=tick)
                results = side_by_side(work, tasks, self._row_threads if len(tasks) > 1 else 1)
            yield from zip(owners, results, strict=True)
            return
        for at, result in zip(owners, workers.run(candidates.without_data, tasks), strict=True):
            tick(len(result.members))
            yield at, result

    @cached_property
    def _row_threads(self) -> int:
        """How many folds to fit at once: two for large data, unless the user's code runs."""
        holders = (*self.recipe_spec.steps, self.model.engine, *self.model.adjustments)
        ours = all(
            type(each).__module__.startswith("recipes_py.")
            and all(map(_is_plain, argument_values(each).values()))
            for each in holders
        )
        ours = (
            ours and self.model.engine.is_smooth and all(m.thread_safe for m in self.data.metrics)
        )
        cells = len(self.data.start.batch) * len(self.data.start.schema.names)
        # A fold at work holds about four times the frame, so the second adds a gigabyte at most.
        return min(blas_threads(), 2) if ours and self.data.sharing and 2**17 < cells < 2**25 else 1


def _shares(task: Task, count: int) -> list[Task]:
    """Divide a fold's work into up to `count` tasks, for when there are too few folds."""
    if count == 1:
        return [task]
    fits = [node.members for node in task.plan if node.step is None] or list(zip(task.members))
    shares = np.array_split(np.arange(len(fits)), min(count, len(fits)))
    return [task.only(member for at in share.tolist() for member in fits[at]) for share in shares]


def _is_plain(value: object) -> bool:
    """Say whether an argument is sure to hold none of the user's code."""
    if isinstance(value, Terms):
        return not value.needs_data
    if isinstance(value, tuple):
        return all(map(_is_plain, value))
    return isinstance(value, str | int | float | Tune | None)
