"""Running a plan on a Dask frame. All folds are fitted from statistics, then scored in one pass."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from attrs import define, evolve, field, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names
from recipes_py.dask_support.engines import Problem, iterated, synthetic_rows
from recipes_py.dask_support.jobs import Job, JobResult, MappedPath
from recipes_py.dask_support.merger import DaskMerger, require_merging
from recipes_py.dask_support.partitions import Partition
from recipes_py.dask_support.source import DaskSource
from recipes_py.dask_support.training import DaskTraining
from recipes_py.errors import ArgumentError, TooLargeError, collecting, counted, listed, located
from recipes_py.fitting.merged import MergedInputs
from recipes_py.fitting.pipeline import Pipeline, fit_pipeline
from recipes_py.fitting.prediction import Outcomes
from recipes_py.merging.prepping import advance
from recipes_py.merging.state import Fallback, MergedState
from recipes_py.models.core.engine import IteratedEngine, SeparateFits, engine_at_work
from recipes_py.models.core.model import ResolvedModel
from recipes_py.numerics.arrays import Positions
from recipes_py.recipes.spec import RecipeSpec
from recipes_py.resampling.checks import split_group
from recipes_py.sources.positions import AssignedRows, Fold
from recipes_py.steps.core.step import Step
from recipes_py.storage.fingerprints import fingerprint, holds_own_code
from recipes_py.tailors.postprocessor import calibration_among
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.control import Control
from recipes_py.tuning.execution.backend import Backend
from recipes_py.tuning.execution.recorder import Fits, Recorder, Task, Tick
from recipes_py.tuning.execution.walk import walk
from recipes_py.tuning.plan import plan
from recipes_py.tuning.record import FoldResult

MOST_GATHERED = 2**27
"""The most predictions that are brought into memory."""


def assignments_of(
    source: DaskSource, folds: Sequence[Fold]
) -> tuple[list[Positions], list[tuple[int, int]]]:
    """Return each fold assignment, as every row's block, and each fold's assignment and block."""
    assignments: dict[int, Positions] = {}
    places = []
    for fold in folds:
        if isinstance(rows := fold.assessment, AssignedRows):
            key, blocks, block = id(rows.folds), rows.folds, rows.which
        else:
            key, blocks, block = id(fold), np.ones(fold.size, dtype=np.uint8), 1
            blocks[fold.in_id] = 0
        if key not in assignments:
            assignments[key] = source.found.spread(blocks, np.iinfo(blocks.dtype).max)
        places.append((list(assignments).index(key), block))
    return list(assignments.values()), places


class DaskBackend(Backend):
    def __init__(
        self,
        recipe_spec: RecipeSpec,
        model: ResolvedModel,
        source: DaskSource,
        folds: Sequence[Fold],
        control: Control,
    ) -> None:
        require_merging(recipe_spec, model)
        if calibration := calibration_among(model.adjustments):
            raise ArgumentError(
                f"{calibration.name} cannot be resampled on a Dask frame. Tune without it, and "
                "then give fit() some rows in memory as `data_calibration`."
            )
        start = recipe_spec.start_sample(source.frame)
        # The groups are not in memory, and folds that were not made by them are sure to split some.
        for name in set(start.schema.with_role("group")) - {source.relations.group_name}:
            raise split_group(name, in_time=False)
        if control.extract is not None:
            raise ArgumentError("`extract` needs the rows in memory. Use .compute() on the frame.")
        super().__init__(recipe_spec, model, start, folds, evolve(control, reuse=True))
        assert self.data.sharing is not None
        self._source, self._control = source, control
        self._assignments, self._places = assignments_of(source, folds)
        self._merger = DaskMerger.of(
            recipe_spec,
            model,
            source.found,
            self._assignments,
            self.data.sharing,
            verbose=control.verbose,
        )

    @property
    def probe_folds(self) -> Sequence[Fold]:
        # Only a sample is in memory. The digest has the steps' results for all the rows.
        return [Fold(size := len(self.data.start.batch), range(size), range(size))]

    def rows_at(self, positions: Positions) -> Batch:
        return self.data.start.batch

    @property
    def line(self) -> str:
        passes = counted(self._merger.passes.count, "time")
        return f"The Dask frame was read {passes}, after the survey that made the folds."

    def digest(self) -> str:
        """Return a fingerprint of the rows and of what the user's steps make of them."""
        reader, survey = self._merger.passes.reader, self._merger.passes.survey
        own = holds_own_code([done.step for done in (*reader.leading, *reader.early.values())])

        def digest(frame: pd.DataFrame, start: int, used: Positions) -> str:
            with collecting():
                parts = reader.assignments(frame, [used]) if own else ()
                return fingerprint(frame, [(part.matrix[0], part.trainable) for part in parts])

        used = survey.spread(np.zeros(len(survey), np.uint8), np.iinfo(np.uint8).max)
        return fingerprint(survey.read(digest, [used], fingerprint, "Fingerprinting"), survey.rows)

    def last_fit(self, candidates: Candidates) -> tuple[FoldResult, Pipeline | None]:
        task = Task(self.folds[0], [0], plan(candidates))
        result = self._run(candidates, {0: task}, lambda done: None)[0]
        if result.failures:
            return result, None
        (blocks,), ((_, held),) = self._assignments, self._places
        blocks = np.where(blocks == np.iinfo(blocks.dtype).max, 255, blocks == held)
        source, parts = self._source, (self.recipe_spec, self.model)
        # The run has given the warnings.
        with collecting():
            start = DaskTraining.of(*parts, source.found, blocks.astype(np.uint8), source)
            return result, fit_pipeline(*parts, start)

    def run(
        self, candidates: Candidates, tasks: Mapping[int, Task], tick: Tick
    ) -> dict[int, FoldResult]:
        if not self._control.reuse or self._control.n_jobs is not None:
            raise ArgumentError(
                "`reuse=False` and `n_jobs` are for a frame in memory. A Dask frame is fitted from "
                "merged statistics, on Dask's own workers."
            )
        return self._run(candidates, tasks, tick)

    def _run(
        self, candidates: Candidates, tasks: Mapping[int, Task], tick: Tick
    ) -> dict[int, FoldResult]:
        data, passes = self.data, self._merger.passes
        rows = sum(task.fold.sizes[1] for task in tasks.values())
        gather = self._gathers(candidates, rows, data.keep_predictions or data.pooled)

        def fitted(at: int) -> FoldWork:
            # A failure must not be kept or counted until the statistics are known to be final.
            recorder = Recorder(data, candidates, evolve(tasks[at], pieces=None), lambda done: None)
            work = FoldWork(recorder, self._merger, *self._places[at])
            passes.source(work.assignment)
            with recorder.recording():
                first = DaskFold(work, self._merger.state(work.assignment, work.block))
                walk(tasks[at].plan, first, recorder)
            return work

        works = passes.settled(lambda: {at: fitted(at) for at in tasks})
        problems = {(at, n): p[0] for at, w in works.items() for n, p in enumerate(w.problems)}
        with engine_at_work(self.model.name):
            last = iterated(passes, problems)
        for (at, number), iterates in last.items():
            works[at].finish(number, iterates)
        jobs = {(at, n): job for at, work in works.items() for n, job in enumerate(work.jobs)}
        metrics = data.metrics

        def score(assignment: int, part: Partition) -> dict[Any, JobResult]:
            own = {
                k: j
                for k, j in jobs.items()
                if j.assignment == assignment and j.block in part.blocks
            }
            return {key: job.score(part, metrics, gather=gather) for key, job in own.items()}

        with collecting() as everywhere:
            found = passes.read(score, JobResult.merged, "scores") if jobs else {}
        for at, work in works.items():
            recorder, places = work.recorder, self._source.reported(tasks[at].fold.out_id)
            with recorder.recording():
                recorder.warnings += everywhere
                for number, job in enumerate(work.jobs):
                    found.pop((at, number)).give_to(recorder, job, places)
            if pieces := tasks[at].pieces:
                pieces.keep(recorder.result, recorder.result.members, recorder.warnings)
            tick(len(recorder.result.members))
        return {at: work.recorder.result for at, work in works.items()}

    def _gathers(self, candidates: Candidates, rows: int, keep: bool) -> bool:
        whole = [metric.name for metric in self.data.metrics if not metric.merges]
        whole += [each.name for each in candidates.model.adjustments]
        predictions, saved = len(candidates) * rows, keep and not whole
        if (keep or whole) and predictions > MOST_GATHERED:
            raise TooLargeError(
                f"{'save_pred=True' if saved else listed(whole)} needs all {predictions:,} "
                f"predictions in memory; the limit is {MOST_GATHERED:,}. Use a smaller grid, or "
                f"{'no save_pred' if saved else 'metrics such as rmse, accuracy or mn_log_loss'}."
            )
        return keep or bool(whole)


@define(eq=False)
class FoldWork:
    """What a walk down one fold's plan leaves for the passes that follow it."""

    recorder: Recorder
    merger: DaskMerger
    assignment: int
    block: int
    jobs: list[Job] = field(factory=list)
    problems: list[tuple[Problem, list[Batch], Callable[..., Job]]] = field(factory=list)
    """The fits that need a pass for each iteration, with their synthetic rows and their jobs."""

    def finish(self, number: int, iterates: Sequence[Any]) -> None:
        """Turn a problem that has been iterated into a job."""
        problem, batches, job = self.problems[number]
        engines: Any = job(None).fits.engines
        with self.recorder.recording(), engine_at_work(self.recorder.candidates.model.name):
            fits = [e.fit_from(*each) for e, *each in zip(engines, batches, iterates, strict=True)]
        path = SeparateFits(tuple(fits), np.array([len(each.predictors) for each in batches]))
        self.jobs.append(job(MappedPath(problem.map, path)))


@frozen(eq=False)
class DaskFold:
    """A `FoldSource` of a Dask frame. After the last step it is its own `ModelInputs` too."""

    work: FoldWork
    state: MergedState

    def advance(self, step: Step) -> DaskFold:
        return DaskFold(self.work, advance(self.state, step))

    def instead(self, fallback: Fallback) -> None:
        if fallback.kind != "failure":
            with self.work.merger.without_fallbacks():
                raise fallback

    def for_model(self) -> DaskFold:
        return self

    @cached_property
    def inputs(self) -> MergedInputs:
        candidates = self.work.recorder.candidates
        with located(candidates.model.name):
            return MergedInputs.of(candidates.recipe_spec, candidates.model.engine, self.state)

    @property
    def predictors(self) -> Names:
        return self.inputs.predictors

    def same_rows_for(self, widths: Positions) -> bool:
        return True

    def batch_size(self, *, whole: bool) -> int:
        return len(self.work.recorder.candidates)

    def score(self, fits: Fits, recorder: Recorder) -> None:
        work, inputs, model = self.work, self.inputs, recorder.candidates.model
        classes = work.merger.passes.reader.classes
        outcomes = Outcomes.of(
            model.mode, self.state.schema.outcomes, self.state.steps, classes[1] if classes else ()
        )
        blank = sorted(self.state.blank or ())

        def job(path: Any) -> Job:
            return Job(work.assignment, work.block, fits, path, outcomes, blank)

        if isinstance(model.engine, IteratedEngine):
            engines: Any = fits.engines
            with engine_at_work(model.name):
                batches = list(
                    map(synthetic_rows(inputs, work.merger).leading, fits.widths.tolist())
                )
                first = [e.first_iterate(each) for e, each in zip(engines, batches, strict=True)]
            work.problems.append(
                (Problem(work.assignment, work.block, inputs.map, first), batches, job)
            )
        else:
            work.jobs.append(job(inputs.fit_path(model.name, fits.engines, fits.widths)))
        event = "the fit used shared sums of squares in place of the rows"
        recorder.route.note_moments(event, self.state)
        recorder.settle(fits.members)
