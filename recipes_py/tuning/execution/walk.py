"""The one loop that goes down a plan for one fold, whatever the source of the fold's rows."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Protocol

import numpy as np
from attrs import define, frozen

from recipes_py.columns.frames import Names
from recipes_py.columns.schema import Schema
from recipes_py.errors import FitError, located
from recipes_py.merging.state import Fallback, MergedState
from recipes_py.numerics.arrays import Positions
from recipes_py.steps.core.step import Step
from recipes_py.steps.core.training import Training
from recipes_py.tuning.execution.recorder import Fits, Recorder
from recipes_py.tuning.plan import Node, Plan, plan, restricted


class FoldSource(Protocol):
    """A fold part of the way through the recipe: as rows, or as statistics of them."""

    @property
    def state(self) -> Training | MergedState:
        """The steps that have been prepped so far, and the schema that they leave."""

    def advance(self, step: Step) -> FoldSource:
        """Prep one more step, and apply it. It raises a `Fallback` if this source cannot."""

    def for_model(self) -> ModelInputs:
        """Return what the engine gets. It raises a `Fallback` if this source cannot."""

    def instead(self, fallback: Fallback) -> FoldSource | None:
        """Return the source, at this step or an earlier one, from which to try again.

        None says that a failure is final. If the work must go on elsewhere, it raises.
        """


class ModelInputs(Protocol):
    """A fold that has been through the whole recipe."""

    @property
    def predictors(self) -> Names:
        """The columns that the engine gets, in which nominal ones may have become several."""

    def same_rows_for(self, widths: Positions) -> bool:
        """Say whether the narrowest candidate can use no row that the widest cannot."""

    def batch_size(self, *, whole: bool) -> int:
        """Return how many fits predict at once. `whole` says that all their rows are held."""

    def score(self, fits: Fits, recorder: Recorder) -> None:
        """Fit some candidates, and give their predictions to the recorder, now or later."""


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


@define(eq=False)
class _Stop:
    """A place on the way down the plan."""

    source: FoldSource
    warnings: int
    """How many warnings had been given by then."""
    nesting: Nesting | None = None
    node: Node | None = None
    """The node that led here."""
    counted: bool = False
    """Whether the route has counted that node's prep. Work that is thrown away is not counted."""


def walk(nodes: Plan, first: FoldSource, recorder: Recorder) -> None:
    """Prep, fit and score each node in turn. The steps that `first` has had are passed over."""
    start, warnings = len(first.state.steps), recorder.warnings
    left = deque(node for node in nodes if node.position >= start)
    path = [_Stop(first, len(warnings), counted=True)]
    while left:
        node = left.popleft()
        del path[node.position - start + 1 :]
        try:
            if node.step is not None:
                path.append(_prepped(node, node.step, path[-1], recorder))
                continue
            if (reason := _fitted(node, path, recorder)) is None:
                continue
        except (Fallback, FitError) as problem:
            if isinstance(problem, Fallback) or len(node.members) == 1:
                if source := path[-1].source.instead(Fallback.of(problem, node.position)):
                    # Go back to where that source stands, and come down to this node again.
                    back = len(source.state.steps) - start
                    left.extendleft([node, *(stop.node for stop in path[:back:-1] if stop.node)])
                    path[back].source = source
                    del warnings[max(path[back].warnings, recorder.kept_warnings) :]
                elif isinstance(problem, FitError):
                    recorder.fail(node.members[0], problem)
                    # As in the plain loop, a candidate that fails counts as a whole fit.
                    _count(path, recorder)
                    recorder.route.preps.update(range(node.position, nodes[-1].position + 1))
                    left = deque(restricted(left, recorder.waiting))
                else:
                    raise
                continue
            reason = f"{problem.location or 'the model'} failed"
        # A failure, or a lost row, must count only against the candidates that have it.
        recorder.route.note(f"some candidates were fitted one by one, because {reason}")
        left = deque(restricted(left, recorder.waiting.difference(node.members)))
        for member in [member for member in node.members if member in recorder.waiting]:
            left += plan(recorder.candidates, [member])[start:]
        del warnings[max(path[0].warnings, recorder.kept_warnings) :]


def _prepped(node: Node, step: Step, before: _Stop, recorder: Recorder) -> _Stop:
    nesting = before.nesting
    if nesting and not step.terms.needs_data:
        # Naming a column that some candidate lacks is an error in the plain loop too.
        with located(step.name()):
            step.terms.resolve(nesting.narrowest(node.members, before.source.state.schema))
    source = before.source.advance(step)
    recorder.saw(node.position, done := source.state.steps[-1])
    if node.nested and done.adds:
        counts = {member: own.leading(done.fitted) for member, own in node.nested.items()}
        nesting = Nesting(done.adds, counts)
        recorder.route.nested.add(node.position)
    return _Stop(source, len(recorder.warnings), nesting, node, node.position in source.state.early)


def _fitted(node: Node, path: Sequence[_Stop], recorder: Recorder) -> str | None:
    """Fit and score a node's candidates, or return why they cannot be fitted together."""
    inputs, nesting, candidates = path[-1].source.for_model(), path[-1].nesting, recorder.candidates
    widths = [len(inputs.predictors)] * len(node.members)
    if nesting:
        widths = nesting.widths(node.members, inputs.predictors)
        if len(node.members) > 1 and not inputs.same_rows_for(np.array(widths)):
            return "they can use different rows"
    as_path = candidates.model.engine.fits_paths()
    size = max(inputs.batch_size(whole=recorder.data.needs_whole), 1)
    for fits in Fits.batches(
        candidates, node.members, widths, 1 if recorder.keeps and not as_path else size
    ):
        inputs.score(fits, recorder)
        recorder.route.preps[node.position] += 1 if as_path else len(fits.groups)
    _count(path, recorder)
    return None


def _count(path: Sequence[_Stop], recorder: Recorder) -> None:
    for stop in path:
        if stop.node is not None and not stop.counted:
            recorder.route.preps[stop.node.position] += 1
            stop.counted = True
