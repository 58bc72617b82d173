"""Running a plan on a Dask frame. All folds are fitted from statistics, then scored in one pass."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from recipes_py.columns.batch import Batch
from recipes_py.errors import (
    ArgumentError,
    FitError,
    TooLargeError,
    collecting,
    counted,
    distinct,
    listed,
    located,
)
from recipes_py.fitting.merged import MatrixPath, MergedInputs
from recipes_py.fitting.prediction import Outcomes
from recipes_py.fitting.table_fit import Problem, iterated, merger_for, require_merging, stand_ins
from recipes_py.merging.partitions import Partition
from recipes_py.merging.state import Detour, MergedState
from recipes_py.merging.table_merger import TableMerger
from recipes_py.models.core.engine import IteratedEngine, SeparateFits, engine_at_work
from recipes_py.models.core.model import Learner
from recipes_py.numerics.arrays import Positions
from recipes_py.recipes.blueprint import Blueprint
from recipes_py.resampling.positions import Dealt, Fold, Source
from recipes_py.storage.fingerprints import fingerprint, holds_own_code
from recipes_py.tailors.postprocessor import calibration_among
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.control import Control
from recipes_py.tuning.execution.data import RunData
from recipes_py.tuning.execution.fold import Nesting, Task, Tick, Walk
from recipes_py.tuning.execution.table_scores import Job, MappedPath, Scored
from recipes_py.tuning.plan import Leaf, Node, below, nodes_of, plan
from recipes_py.tuning.record import FoldResult

MOST_GATHERED = 2**27
"""The most predictions that are brought into memory."""


def require_table_run(blueprint: Blueprint, learner: Learner, control: Control) -> None:
    require_merging(blueprint, learner)
    if calibration := calibration_among(learner.adjustments):
        raise ArgumentError(
            f"{calibration.name} cannot be resampled on a Dask frame. Tune without it, and then "
            "give fit() some rows in memory as `data_calibration`."
        )
    if not control.reuse or control.n_jobs is not None:
        raise ArgumentError(
            "`reuse=False` and `n_jobs` are for a frame in memory. A Dask frame is fitted from "
            "merged statistics, on Dask's own workers."
        )


def deals_of(
    source: Source, folds: Sequence[Fold]
) -> tuple[list[Positions], list[tuple[int, int]]]:
    """For each deal, the block of every row of a table; and the deal and block of each fold."""
    assert source.table is not None
    deals: dict[int, Positions] = {}
    places = []
    for fold in folds:
        if isinstance(rows := fold.assessment, Dealt):
            key, blocks, block = id(rows.folds), rows.folds, rows.which
        else:
            key, blocks, block = id(fold), np.ones(fold.size, dtype=np.uint8), 1
            blocks[fold.in_id] = 0
        if key not in deals:
            deals[key] = source.table.spread(blocks, np.iinfo(blocks.dtype).max)
        places.append((list(deals).index(key), block))
    return list(deals.values()), places


class TableRun:
    def __init__(
        self,
        blueprint: Blueprint,
        learner: Learner,
        source: Source,
        folds: Sequence[Fold],
        data: RunData,
        verbose: bool,
    ) -> None:
        assert source.table is not None
        assert data.sharing is not None
        self._source, self._data = source, data
        deals, self._places = deals_of(source, folds)
        self._merger = merger_for(
            blueprint, learner, source.table, deals, data.start, data.sharing, verbose=verbose
        )

    @property
    def line(self) -> str:
        """For `explain()`."""
        passes = counted(self._merger.passes.count, "time")
        return f"The Dask frame was read {passes}, after the survey that made the folds."

    def digest(self) -> str:
        """Return a fingerprint of the rows and of what the user's steps make of them."""
        reader, table = self._merger.passes.reader, self._merger.passes.table
        own = holds_own_code([done.step for done in (*reader.leading, *reader.early.values())])

        def digest(frame: pd.DataFrame, start: int, used: Positions) -> str:
            with collecting():
                parts = reader.deals(frame, [used]) if own else ()
                return fingerprint(frame, [(part.matrix[0], part.trainable) for part in parts])

        used = table.spread(np.zeros(len(table), np.uint8), np.iinfo(np.uint8).max)
        return fingerprint(table.read(digest, [used], fingerprint, "Fingerprinting"), table.rows)

    def run(
        self, candidates: Candidates, tasks: Mapping[int, Task], tick: Tick
    ) -> dict[int, FoldResult]:
        data, passes = self._data, self._merger.passes
        keep = data.keep_predictions or data.pooled
        gather = self._gathers(candidates, sum(t.fold.sizes[1] for t in tasks.values()), keep)

        def fitted() -> dict[int, TableWalk]:
            return {
                at: TableWalk(data, candidates, task, self._merger, *self._places[at])
                for at, task in tasks.items()
            }

        walks = passes.settled(fitted)
        problems = {(at, n): p[0] for at, w in walks.items() for n, p in enumerate(w.problems)}
        with engine_at_work(candidates.learner.name):
            last = iterated(passes, problems)
        for (at, number), iterates in last.items():
            walks[at].finish(number, iterates)
        jobs = {(at, n): job for at, walk in walks.items() for n, job in enumerate(walk.jobs)}
        metrics = data.metrics

        def score(deal: int, part: Partition) -> dict[Any, Scored]:
            own = {
                k: job for k, job in jobs.items() if job.deal == deal and job.block in part.blocks
            }
            return {key: job.score(part, metrics, gather=gather) for key, job in own.items()}

        with collecting() as everywhere:
            found = passes.read(score, Scored.merged, "scores") if jobs else {}
        for at, walk in walks.items():
            result, rows = walk.result, self._source.reported(tasks[at].fold.out_id)
            with collecting(foreign=True) as warnings:
                for number, job in enumerate(walk.jobs):
                    found.pop((at, number)).enter(
                        result, candidates, job, rows, keep=keep, pooled=data.pooled
                    )
            result.warnings = distinct([*result.warnings, *warnings, *everywhere])
            if pieces := tasks[at].pieces:
                pieces.keep(result, result.members, result.warnings)
            tick(len(result.members))
        return {at: walk.result for at, walk in walks.items()}

    def _gathers(self, candidates: Candidates, rows: int, keep: bool) -> bool:
        whole = [metric.name for metric in self._data.metrics if not metric.merges]
        whole += [each.name for each in candidates.learner.adjustments]
        predictions, saved = len(candidates) * rows, keep and not whole
        if (keep or whole) and predictions > MOST_GATHERED:
            raise TooLargeError(
                f"{'save_pred=True' if saved else listed(whole)} needs all {predictions:,} "
                f"predictions in memory; the limit is {MOST_GATHERED:,}. Use a smaller grid, or "
                f"{'no save_pred' if saved else 'metrics such as rmse, accuracy or mn_log_loss'}."
            )
        return keep or bool(whole)


class TableWalk(Walk):
    """Walks a fold's plan from statistics, and leaves jobs for the pass that scores."""

    def __init__(
        self, data: RunData, candidates: Candidates, task: Task, merger: TableMerger, *place: int
    ) -> None:
        super().__init__(data, candidates, task.fold, lambda done: None)
        self._merger, self._place = merger, (place[0], place[1])
        self.jobs: list[Job] = []
        self.problems: list[tuple[Problem, Sequence[int], list[Batch], Outcomes]] = []
        merger.passes.source(place[0])
        with collecting(foreign=True) as warnings:
            self._first = merger.state(*place)
            self._walk(nodes_of(task.work))
        self.result.warnings = distinct(warnings)
        self.result.route.note("moments merged from the partitions stood in for the rows")
        for purpose in self._first.everyone.doubts:
            self.result.route.note(f"QR was used, as cross-products were too inexact for {purpose}")

    def finish(self, number: int, iterates: Sequence[Any]) -> None:
        """Turn a problem that has been iterated into a job."""
        problem, members, batches, outcomes = self.problems[number]
        engines: list[Any] = [self.candidates.engines[member] for member in members]
        with collecting() as warnings, engine_at_work(self.candidates.learner.name):
            fits = [e.fit_from(*each) for e, *each in zip(engines, batches, iterates, strict=True)]
        self.result.warnings += warnings
        path = SeparateFits(tuple(fits), np.array([len(each.predictors) for each in batches]))
        self._add(members, MappedPath(problem.map, path), outcomes)

    def _add(
        self, members: Sequence[int], path: MatrixPath | MappedPath, outcomes: Outcomes
    ) -> None:
        self.jobs.append(
            Job(*self._place, members, path, outcomes, sorted(self._first.blank or ()))
        )

    def _walk(self, plan: Sequence[Node]) -> None:
        for node in below(plan, len(self._first.steps)):
            detour = self._visit(node, self._first, None)
            if self._first.inexact:
                self._merger.passes.demand(root=True)
                return
            self._merger.required(detour)

    def _fit(self, leaf: Leaf, state: Any, nesting: Nesting | None) -> Detour | None:
        assert isinstance(state, MergedState)
        learner, members = self.candidates.learner, leaf.members
        with located(learner.name):
            inputs = MergedInputs.of(self.candidates.blueprint, learner.engine, state)
        if isinstance(inputs, Detour):
            return inputs
        widths = self._widths(leaf, inputs.predictors, nesting)
        engines: list[Any] = [self.candidates.engines[member] for member in members]
        classes = self._merger.passes.reader.classes
        outcomes = Outcomes.of(state.schema.outcomes, state.steps, classes[1] if classes else ())
        with engine_at_work(learner.name):
            if isinstance(learner.engine, IteratedEngine):
                batches = list(map(stand_ins(inputs, self._merger).leading, widths.tolist()))
                first = [e.first_iterate(each) for e, each in zip(engines, batches, strict=True)]
                problem = Problem(*self._place, inputs.map, first)
                self.problems.append((problem, members, batches, outcomes))
            else:
                path = inputs.fit_path(engines, widths)
                self._add(members, path, outcomes)
        self.result.route.preps[len(state.steps)] += 1
        return None

    def _failed(self, node: Node, state: Any, error: FitError) -> Detour | None:
        if len(node.members) == 1:
            self.result.failures[node.members[0]], self.result.tried[node.members[0]] = error, True
        for member in node.members if len(node.members) > 1 else ():
            self._walk(plan(self.candidates, [member]))
        return None
