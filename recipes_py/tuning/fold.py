"""Running every candidate on one fold: by the plan, or one at a time."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.frames import Names
from recipes_py.columns.levels import KnownLevels
from recipes_py.columns.schema import Schema
from recipes_py.errors import FitError, collecting, located
from recipes_py.fitting.fitted_workflow import FittedWorkflow, fit_workflow
from recipes_py.fitting.outcome import OutcomeScale
from recipes_py.metrics.base import MetricSet
from recipes_py.resampling.splits import Split
from recipes_py.steps.prepped import Table
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.partitions import Part
from recipes_py.tuning.plan import Branch, Leaf, Plan
from recipes_py.tuning.scoring import FoldResult
from recipes_py.tuning.states import CannotShare, NeedsRows, RowState, SummaryState

BATCH_CELLS = 2**25
"""The most predictions that are held at once."""


@frozen(eq=False)
class Job:
    """All that the folds of a run have in common."""

    candidates: Candidates
    metrics: MetricSet
    frame: pd.DataFrame
    known_levels: KnownLevels
    plan: Plan | None
    save_pred: bool


@frozen(eq=False)
class Nesting:
    """The columns that a nested step made, and how many of them each candidate takes."""

    columns: Names
    counts: Mapping[int, int]

    def widths(self, members: Sequence[int], predictors: Names) -> list[int]:
        # They come last among the predictors, though a later step may have removed some.
        present = set(predictors[-len(self.columns) :])
        taken = np.cumsum([0, *(name in present for name in self.columns)])
        return [len(predictors) - taken[-1] + taken[self.counts[member]] for member in members]

    def narrowest(self, members: Sequence[int], schema: Schema) -> Schema:
        surplus = set(self.columns[min(self.counts[member] for member in members) :])
        return Schema({n: column for n, column in schema.columns.items() if n not in surplus})


class FoldRun:
    def __init__(self, job: Job, split: Split, tick: Callable[[int], object]) -> None:
        self._job, self._split, self._tick = job, split, tick
        self._out_id = split.out_id
        self._result = FoldResult.empty(
            len(job.candidates), job.metrics, len(self._out_id), job.save_pred
        )
        self.last_fit: FittedWorkflow | None = None

    def run(
        self, nodes: Sequence[Branch | Leaf | int], parts: tuple[Part, list[Part]] | None = None
    ) -> FoldResult:
        """Run some of the plan's roots, or some candidates by the plain loop.

        `parts` has the moments of this fold's own rows and of the other folds' rows.
        """
        with collecting(foreign=True) as warnings:
            state = None if parts is None else self._merged(*parts)
            for node in nodes:
                if isinstance(node, int):
                    self._plain(node)
                elif state and self._by_summary(node, state, None):
                    self._result.route = "merged"
                else:
                    self._visit(node, self._rows, None)
        first = {warning.topic: warning for warning in reversed(warnings)}
        self._result.warnings = sorted(first.values(), key=lambda warning: warning.topic)
        return self._result

    def _merged(self, own: Part, others: list[Part]) -> SummaryState:
        job = self._job
        assert job.plan is not None
        return SummaryState.of(
            job.candidates.recipe,
            job.candidates.spec,
            job.plan.shared,
            [block for part in others for block in part.labelled],
            [block for part in others for block in part.unlabelled],
            own.rows,
            finite=True,
        )

    @cached_property
    def _rows(self) -> RowState:
        job = self._job
        assert job.plan is not None
        frame = job.plan.shared.table.frame
        training = evolve(job.plan.shared, table=Table(frame.take(self._split.in_id)))
        assessment = Table(frame.take(self._out_id))
        recipe, spec = job.candidates.recipe, job.candidates.spec
        return RowState(recipe, spec, training, assessment, len(self._out_id))

    def _by_summary(
        self, node: Branch | Leaf, state: SummaryState, nesting: Nesting | None
    ) -> bool:
        with suppress(NeedsRows):
            self._visit(node, state, nesting)
            return True
        return False

    def _visit(
        self, node: Branch | Leaf, state: RowState | SummaryState, nesting: Nesting | None
    ) -> None:
        if node.affine and isinstance(state, RowState):
            summary = state.summarised
            if summary and self._by_summary(node, summary, nesting):
                self._result.route = "summarised"
                return
        try:
            if isinstance(node, Leaf):
                self._fit(node, state, nesting)
                return
            if nesting and not node.step.terms.needs_data:
                # Naming a column that some candidate lacks is an error in the plain loop too.
                with located(node.step.name()):
                    node.step.terms.resolve(nesting.narrowest(node.members, state.schema))
            state = state.advance(node.step)
        except (FitError, CannotShare):
            # One by one, so that a failure counts only against the candidates that have it.
            for member in node.members:
                self._plain(member)
            return
        made = state.steps[-1]
        if node.nested and made.adds:
            counts = {member: own.leading(made.fitted) for member, own in node.nested.items()}
            nesting = Nesting(made.adds, counts)
        for child in node.children:
            self._visit(child, state, nesting)

    def _fit(self, leaf: Leaf, state: RowState | SummaryState, nesting: Nesting | None) -> None:
        job, predictors = self._job, state.schema.predictors
        step = max(BATCH_CELLS // max(state.size, 1), 1)
        for start in range(0, len(leaf.members), step):
            members = leaf.members[start : start + step]
            widths = (
                nesting.widths(members, predictors) if nesting else [len(predictors)] * len(members)
            )
            engines = [job.candidates.engines[member] for member in members]
            predictions, classes = state.predict(engines, np.array(widths))
            scale = OutcomeScale.of(state.schema.outcomes[0], state.steps)
            if scale.applied:
                truth = scale.truth(job.frame.take(self._out_id))
                assert truth is not None
            else:
                truth = job.frame[scale.name].take(self._out_id)
            self._result.record(members, truth, scale.undo(predictions), classes, job.metrics)
            self._tick(len(members))

    def _plain(self, member: int) -> None:
        job = self._job
        recipe, spec = job.candidates.finalized(job.candidates.values[member])
        analysis, assessment = self._frames
        try:
            fit = self.last_fit = fit_workflow(recipe, spec, analysis, job.known_levels)
            predictions = fit.assess(assessment)
        except FitError as error:
            self._result.failures[member] = error
        else:
            truth, classes = fit.truth(assessment), fit.model.classes
            assert truth is not None
            self._result.record([member], truth, predictions[None], classes, job.metrics)
        self._tick(1)

    @cached_property
    def _frames(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return self._job.frame.take(self._split.in_id), self._job.frame.take(self._out_id)
