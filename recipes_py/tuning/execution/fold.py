"""Running a plan on one fold."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from itertools import accumulate, chain
from typing import TypeAlias

import numpy as np
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names, names_of
from recipes_py.columns.schema import Schema, types_of
from recipes_py.errors import FitError, RecipesWarning, collecting, distinct, issue, located
from recipes_py.fitting.merged import MergedInputs, matrix_outcomes
from recipes_py.fitting.pipeline import Pipeline, fit_pipeline
from recipes_py.fitting.prediction import Outcomes
from recipes_py.fitting.unseen import NONE, Unseen, overheard, unseen_by, warned_of_aliasing
from recipes_py.merging.merger import Merger
from recipes_py.merging.prepping import advance
from recipes_py.merging.row_source import RowSource
from recipes_py.merging.sharing import Sharing, needs_samples
from recipes_py.merging.state import Detour, MergedState
from recipes_py.metrics.clusters import PREDICTORS
from recipes_py.models.core.engine import LinearEngine
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.resampling.positions import Fold
from recipes_py.steps.core.prepped import PreppedStep
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.execution.checkpoint import Pieces
from recipes_py.tuning.execution.data import RunData
from recipes_py.tuning.execution.merged import MergedFits
from recipes_py.tuning.execution.rows import RowState
from recipes_py.tuning.execution.tailoring import distinct_fits, tailored
from recipes_py.tuning.plan import Branch, Leaf, Node, below, nodes_of
from recipes_py.tuning.record import FoldResult, Truth

Tick: TypeAlias = Callable[[int], object]
"""Takes the number of candidates that have just been scored on a fold."""


@frozen(eq=False)
class Task:
    """Some candidates on one fold."""

    fold: Fold
    work: Sequence[Node] | Sequence[int]
    """Part of the plan, or candidates for the plain loop."""
    pieces: Pieces | None = None
    rows_until: int = 0
    """Statistics are known not to be enough before the step at this position."""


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


class Walk:
    """One pass down the plan for one fold, from rows or from statistics. It fills a result."""

    def __init__(
        self,
        data: RunData,
        candidates: Candidates,
        fold: Fold,
        tick: Tick,
        pieces: Pieces | None = None,
    ) -> None:
        self.data, self.candidates, self._given, self._tick = data, candidates, fold, tick
        self.result = FoldResult.empty(len(candidates), fold.sizes[1])
        self.last_fit: Pipeline | None = None
        self._shelf, self._warnings = pieces, list[RecipesWarning]()
        self._rows_until = 0
        """No step before this position is tried on the fold's own moments again."""
        self._unseen = NONE
        """What the steps found that worked on rows, before a return to moments."""

    def run(self, work: Sequence[Node] | Sequence[int], rows_until: int = 0) -> FoldResult:
        """From the fold's rows."""
        self._rows_until = rows_until
        with collecting(foreign=True) as self._warnings:
            if self.data.sharing is None:
                for member in work:
                    assert isinstance(member, int)
                    self.plain(member)
            else:
                state = self._first_rows()
                for node in below(nodes_of(work), len(state.steps)):
                    self._from_rows(node, state, None)
        self.result.warnings = distinct(self._warnings)
        return self.result

    def merged(
        self, work: Sequence[Node], merger: Merger, source: RowSource, at: int
    ) -> FoldResult | Detour:
        """From statistics that are merged from blocks, if they are enough."""
        sharing = self.data.sharing
        assert sharing is not None
        if misfit := self.data.misfit(self.fold):
            return Detour(0, misfit)
        own = None if sharing.trainable is None else self.data.analysis(self.fold, sharing.training)
        levels, nodes = own.known_levels if own else None, below(work, len(sharing.training.steps))
        found = self._attempt(nodes, merger, partial(merger.state, source, at, levels), None)
        if not isinstance(found, Detour):
            found.warnings = distinct(
                [*self.data.shared_warnings(self.fold), *sharing.early_warnings, *found.warnings]
            )
            shared = source.division.folds[at].alone is None
            found.route.note(
                "moments merged from blocks stood in for the rows"
                if shared
                else "the fold's own moments stood in for the rows"
            )
            self.result, self._warnings = found, found.warnings
            self._finished(found.members)
        return found

    def plain(self, member: int) -> None:
        """Fit one candidate as `fit()` would, and score it."""
        blueprint, learner = self.candidates.finalized(self.candidates.values[member])
        start, route = self.data.start, self.result.route
        route.preps.update(range(len(blueprint.steps) + 1))
        try:
            with overheard() as warnings:
                fit = self.last_fit = fit_pipeline(
                    blueprint, learner, self.data.analysis(self._given, start)
                )
            values = fit.assess(rows := start.batch.take(self._given.out_id))
            unseen = unseen_by(fit, rows, aliased=warned_of_aliasing(warnings))
        except FitError as error:
            self.result.failures[member] = error
            self.result.tried[member] = True
        else:
            for position, done in enumerate(fit.recipe.steps):
                self._saw(position, done)
            self._record([member], [values], fit.outcomes, unseen)
        self._finished([member])

    def _first_rows(self) -> RowState:
        data, sharing = self.data, self.data.sharing
        assert sharing is not None
        whole, trainable = sharing.training, sharing.trainable
        if misfit := data.misfit(self.fold):
            whole, trainable = data.start, None
            self.result.route.note(f"the row-wise steps were run again, because {misfit}")
        else:
            for warning in data.shared_warnings(self.fold):
                issue(warning)
        rows = whole.batch.take(self._out_id)
        return RowState(self.candidates, data.analysis(self.fold, whole, trainable), rows, rows)

    def _from_rows(self, node: Node, state: RowState, nesting: Nesting | None) -> None:
        """Go on with rows, or return to moments if the rest of the way needs no more."""
        worth = (
            node.from_statistics
            and isinstance(node, Branch)
            and len(state.steps) >= self._rows_until
        )
        if worth and (merger := self._own_merger(state)):
            source = merger.source(merger.divisions[0])
            first = partial(merger.state, source, 0, state.training.known_levels)
            found = self._attempt([node], merger, first, nesting, state.unseen)
            if not isinstance(found, Detour):
                for warning in found.warnings:
                    issue(warning)
                self.result.take_in(found)
                self.result.route.note("the last steps worked from that fold's moments")
                self._finished(found.members)
                return
            self._rows_until = found.position + 1
        self._visit(node, state, nesting)

    def _own_merger(self, state: RowState) -> Merger | None:
        """The fold's rows so far, analysis then assessment, as a source of one block."""
        training, baked = state.training, state.baked
        schema = training.schema
        if training.rescaled or baked.ids is not state.assessment.ids or training.batch.history:
            return None
        names = schema.outcomes + schema.predictors
        if not set(names).issubset(names_of(baked.frame)):
            return None
        rows = training.batch.followed_by(baked, names)
        if types_of(rows.frame) != [schema.columns[name].type for name in names]:
            return None
        size = len(training.batch)
        fold = Fold(len(rows), range(size), range(size, len(rows)))
        if (outcomes := matrix_outcomes(schema, self.candidates.learner)) is None:
            return None
        own = Sharing(training=evolve(training, batch=rows))
        return Merger.of(own, self.candidates.blueprint.steps, outcomes, [fold])

    def _attempt(
        self,
        nodes: Sequence[Node],
        merger: Merger,
        first: Callable[..., MergedState | Detour],
        nesting: Nesting | None,
        unseen: Unseen = NONE,
    ) -> FoldResult | Detour:
        """Walk some nodes from statistics: from cross-products, then from QR if those won't do."""
        for root in (True,) if merger.needs_roots else (False, True):
            walk = Walk(self.data, self.candidates, self._given, lambda done: None)
            walk._unseen = unseen
            with collecting(foreign=True) as warnings:
                if isinstance(state := first(root=root), Detour):
                    return state
                detours = (walk._visit(node, state, nesting) for node in nodes)
                detour = next(filter(None, detours), None)
            if not state.inexact:
                break
            merger.needs_roots = True
        if detour:
            return detour
        assert isinstance(state, MergedState)
        walk.result.warnings = distinct(warnings)
        for purpose in state.everyone.doubts:
            walk.result.route.note(f"QR was used, as cross-products were too inexact for {purpose}")
        return walk.result

    def _visit(
        self, node: Node, state: RowState | MergedState, nesting: Nesting | None
    ) -> Detour | None:
        position = len(state.steps)
        try:
            if isinstance(node, Leaf):
                return self._fit(node, state, nesting)
            if nesting and not node.step.terms.needs_data:
                # Naming a column that some candidate lacks is an error in the plain loop too.
                with located(node.step.name()):
                    node.step.terms.resolve(nesting.narrowest(node.members, state.schema))
            step = node.step
            after = state.advance(step) if isinstance(state, RowState) else advance(state, step)
        except FitError as error:
            return self._failed(node, state, error)
        if isinstance(after, Detour):
            return after
        if isinstance(after, MergedState) and after.inexact:
            return after.detour("it needs QR")
        done = after.steps[-1]
        self._saw(position, done)
        if isinstance(state, RowState) or position not in state.early:
            self.result.route.preps[position] += 1
        if isinstance(after, MergedState) and needs_samples(step) and not done.idle:
            self.result.route.note(f"the rows were read once more, for {node.step.name()}")
        if node.nested and done.adds:
            counts = {member: own.leading(done.fitted) for member, own in node.nested.items()}
            nesting = Nesting(done.adds, counts)
            self.result.route.nested.add(position)
        for child in node.children:
            if isinstance(after, RowState):
                self._from_rows(child, after, nesting)
            elif detour := self._visit(child, after, nesting):
                return detour
        return None

    def _fit(
        self, leaf: Leaf, state: RowState | MergedState, nesting: Nesting | None
    ) -> Detour | None:
        fitter = state if isinstance(state, RowState) else self._fitter(state)
        if isinstance(fitter, Detour):
            return fitter
        widths = self._widths(leaf, fitter.predictors, nesting)
        if nesting and not fitter.same_rows_for(widths):
            return self._one_by_one(leaf, state, "they can use different rows")
        whole = self.data.needs_whole
        size = max(fitter.batch_size(whole=whole), 1)
        if self._shelf and not self.candidates.learner.engine.fits_paths():
            size = 1
        fits = distinct_fits(self.candidates, leaf.members, widths)
        for start in range(0, len(fits), size):
            own, groups = zip(*fits[start : start + size], strict=True)
            engines = [self.candidates.engines[group[0]] for group in groups]
            runs, outcomes, unseen = fitter.predict(engines, np.array(own))
            if isinstance(state, MergedState) and state.inexact:
                return state.detour("it needs QR")
            members = list(chain(*groups))
            if whole:
                runs = [_joined(runs, len(self._out_id))]
            if self.candidates.adjustments:
                for group, each in zip(groups, *runs, strict=True):
                    self._record_tailored(group, each, outcomes, unseen)
            else:
                self._record(members, runs, outcomes, unseen)
            del runs  # Or two batches would be held at once.
            self.result.route.preps[len(state.steps)] += (
                1 if engines[0].fits_paths() else len(groups)
            )
            self._finished(members)
        return None

    def _fitter(self, state: MergedState) -> MergedFits | RowState | Detour:
        candidates, source, sharing = self.candidates, state.fold.source, self.data.sharing
        inputs = MergedInputs.of(candidates.blueprint, candidates.learner.engine, state)
        if isinstance(inputs, Detour):
            return inputs
        assert isinstance(source, RowSource)
        assert sharing is not None
        fits = MergedFits(candidates, inputs, source, self._assessment, self._unseen)
        if isinstance(candidates.learner.engine, LinearEngine):
            return fits
        training = self.data.analysis(self.fold, sharing.training, sharing.trainable)
        return fits.as_rows(training, self.data.analysis_rows(self.fold, sharing.trainable))

    @staticmethod
    def _widths(leaf: Leaf, predictors: Names, nesting: Nesting | None) -> Positions:
        if nesting is None:
            return np.full(len(leaf.members), len(predictors))
        return np.array(nesting.widths(leaf.members, predictors))

    def _failed(self, node: Node, state: RowState | MergedState, error: FitError) -> Detour | None:
        return self._one_by_one(node, state, f"{str(error).partition(':')[0]} failed")

    def _one_by_one(self, node: Node, state: RowState | MergedState, why: str) -> Detour | None:
        """So that a failure, or a lost row, counts only against the candidates that have it."""
        if isinstance(state, MergedState):
            return state.detour(why)
        if len(node.members) > 1:
            self.result.route.note(f"some candidates were fitted one by one, because {why}")
        for member in node.members:
            self.plain(member)
        return None

    def _record(
        self, members: Sequence[int], runs: Iterable[Floats], outcomes: Outcomes, unseen: Unseen
    ) -> None:
        data, result = self.data, self.result
        truth, keep = data.truth(outcomes, self._scored), data.keep_predictions or data.pooled
        if outcomes.changed or result.truth is None:
            result.judge_by(Truth.of(truth, keep=keep))
        if keep:
            clusters, (values,) = self.candidates.learner.mode == "partition", runs
            kept = values[..., :PREDICTORS].copy() if clusters else values
            result.predictions.update(zip(members, kept, strict=True))
        scored = result.score(
            members,
            truth,
            runs,
            None if data.pooled else data.metrics,
            self.candidates.tailors_of(members),
        )
        unseen.note(truth, scored)

    def _finished(self, members: Sequence[int]) -> None:
        if self._shelf:
            self._shelf.keep(self.result, members, self._warnings)
        self._tick(len(members))

    def _saw(self, position: int, done: PreppedStep) -> None:
        idle = self.result.route.idle
        idle[position] = done.fitted is None and idle.get(position, True)

    @cached_property
    def fold(self) -> Fold:
        return self.data.fitting(self._given, self.candidates.learner)

    @property
    def _scored(self) -> Positions:
        return self._out_id[len(self._out_id) - len(self.result.unscored) :]

    def _record_tailored(
        self, members: Sequence[int], values: Floats, outcomes: Outcomes, unseen: Unseen
    ) -> None:
        held = self._out_id[: len(self._out_id) - len(self._scored)]
        truth = self.data.calibration_truth(outcomes, held) if len(held) else None
        adjusted = tailored(self.candidates, members, values, outcomes.target, truth)
        self._record(members, [adjusted], outcomes, unseen)

    @cached_property
    def _out_id(self) -> Positions:
        return self.fold.out_id

    @cached_property
    def _assessment(self) -> Batch:
        sharing = self.data.sharing
        assert sharing is not None
        return sharing.training.batch.take(self._out_id)


def _joined(runs: Iterable[Floats], rows: int) -> Floats:
    """Runs of predictions side by side, without holding them all twice."""
    whole, start = np.empty(0), 0
    for values in runs:
        if values.shape[1] == rows:
            return values
        if not start:
            whole = np.empty((len(values), rows, *values.shape[2:]))
        whole[:, start : (start := start + values.shape[1])] = values
    return whole
