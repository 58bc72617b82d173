"""A run: it makes the plan, sends each fold down the quickest route, and sums up."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cached_property, partial

import numpy as np
from attrs import evolve

from recipes_py.arguments import require_room
from recipes_py.columns.selectors import Terms
from recipes_py.errors import InputError, collecting, redirected_warnings
from recipes_py.fitting.merged import matrix_outcomes, sharing_for
from recipes_py.merging.merger import Merger
from recipes_py.merging.row_source import RowSource
from recipes_py.merging.state import Detour, MergedState
from recipes_py.models.core.model import Learner
from recipes_py.numerics.threads import blas_threads, side_by_side
from recipes_py.params.tunable import Tune, argument_values
from recipes_py.recipes.blueprint import Blueprint
from recipes_py.resampling.positions import Fold
from recipes_py.resampling.splits import Resamples, fold_of, source_of
from recipes_py.storage.fingerprints import holds_own_code
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.control import Control
from recipes_py.tuning.execution.checkpoint import Checkpoint
from recipes_py.tuning.execution.data import (
    RunData,
    calibrates_on_hidden_lags,
    run_start,
    scored_folds,
)
from recipes_py.tuning.execution.fold import Task, Tick, Walk
from recipes_py.tuning.execution.merged import LEAST_RUN
from recipes_py.tuning.execution.own_code import OwnCode
from recipes_py.tuning.execution.parallel import Workers, run_task
from recipes_py.tuning.execution.probes import Probe, run_probe, steps_digest
from recipes_py.tuning.execution.table import TableRun, require_table_run
from recipes_py.tuning.explain import explain
from recipes_py.tuning.notes import (
    collect_notes,
    report,
    require_tuned_steps_at_work,
    unscored_text,
)
from recipes_py.tuning.plan import Node, levels, nodes_of, plan, restricted
from recipes_py.tuning.record import FoldResult
from recipes_py.tuning.scores import Run, Scores


class Runner:
    """Runs any candidates of one workflow on one set of resamples, as often as a search asks.

    Call `run` within a `with` block, at whose end any workers let go of the data.
    """

    def __init__(
        self, blueprint: Blueprint, learner: Learner, resamples: Resamples, control: Control
    ) -> None:
        self.resamples, self._blueprint, self._learner = resamples, blueprint, learner
        metrics, folds = control.metrics_for(learner), [fold_of(split) for split in resamples]
        if (table := (source := source_of(resamples)).table) is not None:
            require_table_run(blueprint, learner, control)
        start = run_start(blueprint, source, folds)
        self.folds = scored_folds(folds, start.batch) if table is None else folds
        if not any(fold.sizes[1] for fold in self.folds):
            raise InputError(
                "There are no rows to score: every assessment row is an analysis row too. Hold "
                "some rows out, or judge a fit on its own rows with augment()."
            )
        pooled = len(folds) > 1 and all(fold.sizes[1] <= 1 for fold in self.folds)
        own_metrics = control.checkpoint is not None and not pooled and holds_own_code(metrics)
        shares = control.reuse and not calibrates_on_hidden_lags(learner, start, source, folds)
        self.data = RunData(
            start=start,
            sharing=sharing_for(blueprint, learner, start) if shares else None,
            metrics=metrics,
            keep_predictions=control.save_pred or own_metrics,
            pooled=pooled,
            tailored=bool(learner.adjustments),
        )
        self._save_pred, self._workers = control.save_pred, Workers(control.n_jobs, self.data)
        self._checkpoint = self._table = None
        if table is not None:
            self._table = TableRun(blueprint, learner, source, folds, self.data, control.verbose)
        if control.checkpoint is not None:
            self._checkpoint = Checkpoint(
                control.checkpoint,
                self._setting(),
                self._own_code(),
                metrics if own_metrics else None,
                save_pred=control.save_pred or pooled,
            )
        self._plan: tuple[Candidates, tuple[Node, ...]] | None = None

    def __enter__(self) -> Runner:
        return self

    def __exit__(self, *error: object) -> None:
        self._workers.close()

    def run(
        self,
        candidates: Candidates,
        tick: Tick,
        folds: Sequence[int] | None = None,
        members: Set[int] | None = None,
    ) -> list[FoldResult]:
        """The results on some folds, by default all; for some candidates, by default all."""
        folds = range(len(self.folds)) if folds is None else folds
        if self._save_pred or self.data.pooled:
            rows = len(candidates) * sum(self.folds[at].sizes[1] for at in folds)
            columns = len(candidates.parameters) + 5
            require_room(rows, columns, "The predictions", "Use a smaller grid, or no save_pred.")
        wanted = range(len(candidates)) if members is None else sorted(members)
        whole, tasks, restored = self._work(candidates, members), {}, {}
        for at in folds:
            fold = self.folds[at]
            tasks[at] = Task(fold, whole)
            if self._checkpoint is not None:
                old = restored[at] = self._checkpoint.restored(candidates, fold, wanted)
                left = set(wanted).difference(old.members)
                pieces = self._checkpoint.pieces(candidates, fold) if left else None
                tasks[at] = Task(fold, self._work(candidates, left), pieces)
                tick(len(old.members))
        done = self._done(candidates, {at: task for at, task in tasks.items() if task.work}, tick)
        for at in restored.keys() & done.keys():
            restored[at].take_in(done[at])
        return [restored.get(at) or done[at] for at in folds]

    def finish(self, candidates: Candidates, folds: Sequence[FoldResult], search: str = "") -> Run:
        """Sum up a run, and give its warnings. `search` is a line for `explain()`."""
        data, source = self.data, source_of(self.resamples)
        lines = [search, *(each.line for each in (self._table, self._checkpoint) if each)]
        search = "\n".join(filter(None, lines))
        causes = partial(
            unscored_text, candidates, data.start.batch, sample=self._table is not None
        )
        notes = collect_notes(candidates, causes, self.folds, folds)
        require_tuned_steps_at_work(candidates, folds)
        report(causes, self.resamples, self.folds, folds, notes)
        return Run(
            candidates=candidates,
            resamples=self.resamples,
            metrics=data.metrics,
            folds=tuple(folds),
            rows=tuple([source.reported(fold.out_id) for fold in self.folds])
            if self._save_pred
            else None,
            scores=Scores.of(candidates, folds, data.metrics, pooled=data.pooled),
            notes=notes,
            explanation=explain(
                candidates, folds, search, pooled=data.pooled, shared=data.sharing is not None
            ),
        )

    def _setting(self) -> tuple[object, ...]:
        """Return all that a checkpointed result depends on, but for its fold and its candidate."""
        data, source, learner = self.data, source_of(self.resamples), self._learner
        known = data.start.batch.relations
        rows = source.rows, data.start.forecasts, known.groups, known.times
        values = source.frame if self._table is None else self._table.digest()
        recipe = data.start.schema, evolve(self._blueprint.without_rows(), steps=())
        scoring = data.metrics, self._save_pred or data.pooled, data.pooled
        # The steps that all folds share have been run, so their results cost nothing more.
        shared, computed = data.sharing, None
        if shared and holds_own_code([done.step for done in shared.training.steps]):
            computed = steps_digest(shared.training), shared.trainable
        return rows, values, recipe, learner.name, learner.mode, scoring, computed

    def _own_code(self) -> OwnCode:
        data, folds = self.data, self.folds
        if self._table is not None:
            # Only a sample is in memory. The table's digest has the steps' results for all rows.
            folds = [Fold(size := len(data.start.batch), range(size), range(size))]
        return OwnCode(folds, len(data.sharing.training.steps) if data.sharing else 0, self._probed)

    def _probed(self, candidates: Candidates, probes: Sequence[Probe]) -> list[str | None]:
        if self._workers.count == 1 or len(probes) == 1 or self._table is not None:
            return [run_probe(self.data, candidates, probe) for probe in probes]
        return list(self._workers.map(run_probe, candidates.without_data, probes))

    def _work(
        self, candidates: Candidates, members: Set[int] | None
    ) -> Sequence[Node] | Sequence[int]:
        if self.data.sharing is None:
            return range(len(candidates)) if members is None else sorted(members)
        if self._plan is None or self._plan[0] is not candidates:
            self._plan = candidates, plan(candidates)
        return self._plan[1] if members is None else restricted(self._plan[1], members)

    def _done(
        self, candidates: Candidates, tasks: Mapping[int, Task], tick: Tick
    ) -> dict[int, FoldResult]:
        if self._table is not None and tasks:
            return self._table.run(candidates, tasks, tick)
        found = dict(self._by_merging(candidates, tasks, tick)) if tasks else {}
        done = {at: each for at, each in found.items() if isinstance(each, FoldResult)}
        detours = {at: each for at, each in found.items() if isinstance(each, Detour)}
        left = {at: task for at, task in tasks.items() if at not in done}
        left |= {at: evolve(left[at], rows_until=d.position + 1) for at, d in detours.items()}
        if left:
            if self._merger is not None:
                self._merger.let_go()
            done |= zip(left, self._by_rows(candidates, list(left.values()), tick), strict=True)
        for at, detour in detours.items():
            done[at].route.note(f"the rows were needed after all, because {detour.reason}")
        return done

    @cached_property
    def _merger(self) -> Merger | None:
        sharing = self.data.sharing
        if sharing is None or not sharing.merges:
            return None
        if (outcomes := matrix_outcomes(sharing.training.schema, self._learner)) is None:
            return None
        folds = [self.data.fitting(fold, self._learner) for fold in self.folds]
        return Merger.of(sharing, self._blueprint.steps, outcomes, folds)

    def _by_merging(
        self, candidates: Candidates, tasks: Mapping[int, Task], tick: Tick
    ) -> Iterator[tuple[int, FoldResult | Detour]]:
        """The folds that statistics can serve. That is quicker here than on any worker."""
        if (merger := self._merger) is None:
            return
        for division in merger.divisions:
            if not (places := [at for at in division.folds if at in tasks]):
                continue
            source = merger.source(division)

            def one(at: int, source: RowSource = source) -> FoldResult | Detour:
                walk = Walk(self.data, candidates, self.folds[at], tick, tasks[at].pieces)
                return walk.merged(nodes_of(tasks[at].work), merger, source, at)

            ours = all(metric.thread_safe for metric in self.data.metrics)
            rows = max(self.folds[at].sizes[1] for at in places)
            cells = (rows if self.data.needs_whole else min(rows, LEAST_RUN)) * len(candidates)
            # So that memory does not grow with the cores, three batches of predictions is the most.
            room = 3 * MergedState.batch_cells // min(max(cells, 1), MergedState.batch_cells)
            # Redirecting Python's warnings is slow, so it is done once for all the folds.
            with collecting(foreign=True):
                done = side_by_side(one, places, min(source.threads if ours else 1, room))
            del source, one
            yield from zip(places, done, strict=True)

    @cached_property
    def _row_threads(self) -> int:
        """Two folds at once, where only the package's own arithmetic runs and there is enough."""
        holders = (*self._blueprint.steps, self._learner.engine, *self._learner.adjustments)
        ours = all(
            type(each).__module__.startswith("recipes_py.")
            and all(map(_is_plain, argument_values(each).values()))
            for each in holders
        )
        ours = (
            ours
            and self._learner.engine.is_linear
            and all(m.thread_safe for m in self.data.metrics)
        )
        cells = len(self.data.start.batch) * len(self.data.start.schema.names)
        # A fold at work holds about four times the frame, so the second adds a gigabyte at most.
        return min(blas_threads(), 2) if ours and self.data.sharing and 2**17 < cells < 2**25 else 1

    def _by_rows(self, candidates: Candidates, folds: list[Task], tick: Tick) -> list[FoldResult]:
        # SciPy has a BLAS of its own, which must be loaded before it can be held to one thread.
        import scipy.linalg  # noqa: F401

        workers = self._workers
        count = -(-2 * workers.count // len(folds)) if workers.count > 1 else 1
        shares = [[evolve(each, work=work) for work in _shares(each.work, count)] for each in folds]
        tasks = [task for each in shares for task in each]
        if workers.count == 1 or len(tasks) == 1:
            with redirected_warnings():
                work = partial(run_task, self.data, candidates, tick=tick)
                return side_by_side(work, tasks, self._row_threads if len(tasks) > 1 else 1)
        owners = [at for at, each in enumerate(shares) for _ in each]
        results: dict[int, FoldResult] = {}
        for at, result in zip(owners, workers.run(candidates.without_data, tasks), strict=True):
            tick(len(result.members))
            if results.setdefault(at, result) is not result:
                results[at].take_in(result)
        return list(results.values())


def _shares(
    work: Sequence[Node] | Sequence[int], count: int
) -> list[Sequence[Node] | Sequence[int]]:
    """A fold's work in up to `count` runs, for when there are too few folds to go round."""
    if count == 1:
        return [work]
    if not (nodes := nodes_of(work)):
        return [share.tolist() for share in np.array_split(np.array(work), min(count, len(work)))]
    *_, leaves = levels(nodes)
    return [
        restricted(nodes, {member for at in share.tolist() for member in leaves[at].members})
        for share in np.array_split(np.arange(len(leaves)), min(count, len(leaves)))
    ]


def _is_plain(value: object) -> bool:
    """Whether an argument is sure to hold none of the user's code."""
    if isinstance(value, Terms):
        return not value.needs_data
    if isinstance(value, tuple):
        return all(map(_is_plain, value))
    return isinstance(value, str | int | float | Tune | None)
