"""Running every candidate on one fold: by the plan, or one at a time."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from recipes_py.columns.frames import Name, Names
from recipes_py.columns.levels import KnownLevels, Levels
from recipes_py.columns.schema import Schema
from recipes_py.errors import FitError, collecting, distinct, located
from recipes_py.fitting.fitted_workflow import FittedWorkflow, fit_workflow
from recipes_py.fitting.outcome import OutcomeScale
from recipes_py.metrics.base import MetricSet
from recipes_py.models.design import outcome_values
from recipes_py.numerics.arrays import Floats
from recipes_py.resampling.splits import Split
from recipes_py.steps.prepped import Table, Training
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.layout import Layout, NeedsRows
from recipes_py.tuning.partitions import Part
from recipes_py.tuning.plan import Leaf, Node
from recipes_py.tuning.scoring import FoldResult
from recipes_py.tuning.states import CannotShare, RowState, SummaryState

BATCH_CELLS = {RowState: 2**25, SummaryState: 2**22}
"""The most predictions held at once. Each batch is fitted anew, which a summary makes cheap."""


def folds_in_memory(predictions: int) -> int:
    """How many merged folds, with so many predictions each, fit in the room of three batches."""
    batch = BATCH_CELLS[SummaryState]
    return 3 * batch // min(max(predictions, 1), batch)


@frozen(eq=False)
class Ground:
    """The data of a run, and what its folds have in common whichever candidates are tried."""

    frame: pd.DataFrame
    known_levels: KnownLevels
    shared: Training | None
    """The whole frame after the leading row-wise steps; None for the plain loop."""
    metrics: MetricSet
    keep_predictions: bool
    pooled: bool
    """Whether the folds leave the scoring until their predictions have been joined."""
    _outcomes: dict[tuple[Name, Levels], Floats] = field(factory=dict, init=False)

    def outcome(self, name: Name, classes: Levels) -> Floats:
        """A whole column as metrics take it."""
        if (name, classes) not in self._outcomes:
            self._outcomes[name, classes] = outcome_values(self.frame[name], classes)
        return self._outcomes[name, classes]


@frozen(eq=False)
class Task:
    """Some candidates on one fold."""

    split: Split
    work: Sequence[Node | int]
    """Parts of the plan, or candidates for the plain loop."""


@frozen(eq=False)
class Nesting:
    """The columns that a nested step made, and how many of them each candidate takes."""

    columns: Names
    counts: Mapping[int, int]

    def widths(self, members: Sequence[int], predictors: Names) -> list[int]:
        # They come last among the predictors, though a later step may have removed some.
        present = set(predictors[-len(self.columns) :])
        taken = list(accumulate((name in present for name in self.columns), initial=0))
        return [len(predictors) - taken[-1] + taken[self.counts[member]] for member in members]

    def narrowest(self, members: Sequence[int], schema: Schema) -> Schema:
        surplus = set(self.columns[min(self.counts[member] for member in members) :])
        return Schema({n: column for n, column in schema.columns.items() if n not in surplus})


class FoldRun:
    def __init__(
        self, ground: Ground, candidates: Candidates, task: Task, tick: Callable[[int], object]
    ) -> None:
        self._ground, self._candidates, self._task, self._tick = ground, candidates, task, tick
        self._out_id = task.split.out_id
        self._result = FoldResult.empty(len(candidates), ground.metrics, len(self._out_id))
        self.last_fit: FittedWorkflow | None = None

    def run(self, merged: tuple[Layout, Part, list[Part]] | None = None) -> FoldResult:
        """`merged` has the moments of this fold's own rows and of the other folds' rows."""
        with collecting(foreign=True) as warnings:
            state = merged and self._merged(*merged)
            for node in self._task.work:
                if isinstance(node, int):
                    self._plain(node)
                elif state and self._by_summary(node, state, None):
                    self._result.route = "merged"
                else:
                    self._visit(node, self._rows, None)
        self._result.warnings = distinct(warnings)
        return self._result

    def _merged(self, layout: Layout, own: Part, others: list[Part]) -> SummaryState:
        assert self._ground.shared is not None
        return SummaryState.of(
            self._candidates.recipe,
            self._candidates.spec,
            layout,
            self._ground.shared.steps,
            [block for part in others for block in part.labelled],
            [block for part in others for block in part.unlabelled],
            own.rows,
            finite=True,
        )

    @cached_property
    def _rows(self) -> RowState:
        shared = self._ground.shared
        assert shared is not None
        frame = shared.table.frame
        training = evolve(shared, table=Table(frame.take(self._task.split.in_id)))
        assessment = Table(frame.take(self._out_id))
        recipe, spec = self._candidates.recipe, self._candidates.spec
        return RowState(recipe, spec, training, assessment, len(self._out_id))

    def _by_summary(self, node: Node, state: SummaryState, nesting: Nesting | None) -> bool:
        with suppress(NeedsRows):
            self._visit(node, state, nesting)
            return True
        return False

    def _visit(self, node: Node, state: RowState | SummaryState, nesting: Nesting | None) -> None:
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
        predictors = state.schema.predictors
        step = max(BATCH_CELLS[type(state)] // max(state.size, 1), 1)
        for start in range(0, len(leaf.members), step):
            members = leaf.members[start : start + step]
            widths = (
                nesting.widths(members, predictors) if nesting else [len(predictors)] * len(members)
            )
            engines = [self._candidates.engines[member] for member in members]
            predictions, classes = state.predict(engines, np.array(widths))
            scale = OutcomeScale.of(state.schema.outcomes[0], state.steps)
            if scale.applied:
                truth = scale.truth(self._ground.frame.take(self._out_id))
                assert truth is not None
                values = outcome_values(truth, classes)
            else:
                values = self._ground.outcome(scale.name, classes)[self._out_id]
            self._record(members, scale.name, values, scale.undo(predictions), classes)
            del predictions  # Or two batches would be held at once.
            self._tick(len(members))

    def _plain(self, member: int) -> None:
        recipe, spec = self._candidates.finalized(self._candidates.values[member])
        analysis, assessment = self._frames
        try:
            fit = self.last_fit = fit_workflow(recipe, spec, analysis, self._ground.known_levels)
            predictions = fit.assess(assessment)
        except FitError as error:
            self._result.failures[member] = error
            self._result.tried[member] = True
        else:
            truth, classes = fit.truth(assessment), fit.model.classes
            assert truth is not None
            values = outcome_values(truth, classes)
            self._record([member], truth.name, values, predictions[None], classes)
        self._tick(1)

    def _record(
        self,
        members: Sequence[int],
        outcome: Hashable,
        truth: Floats,
        predictions: Floats,
        classes: Levels,
    ) -> None:
        result, ground = self._result, self._ground
        result.outcome, result.classes = outcome, classes
        if ground.keep_predictions or ground.pooled:
            result.predictions.update(
                {member: (truth, each) for member, each in zip(members, predictions, strict=True)}
            )
        result.score(members, truth, predictions, None if ground.pooled else ground.metrics)

    @cached_property
    def _frames(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        frame = self._ground.frame
        return frame.take(self._task.split.in_id), frame.take(self._out_id)
