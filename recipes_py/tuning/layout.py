"""Which column of a summary is which, step by step.

That depends on names alone, so every fold of a run shares the answers. On wide data they would
otherwise cost more than the arithmetic.
"""

from __future__ import annotations

import threading
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from recipes_py.columns.frames import Name, Names, names_of, pick, positions_of
from recipes_py.columns.schema import NUMERIC, Schema, types_by_name
from recipes_py.errors import located
from recipes_py.numerics.affine import MatrixMap, Reshape
from recipes_py.numerics.arrays import Positions
from recipes_py.steps.affine import FittedAffine
from recipes_py.steps.base import Step
from recipes_py.steps.prepped import PreppedStep, Training, keeps_originals, record
from recipes_py.tuning.plan import once_for_all, works_from_summary


class NeedsRows(Exception):
    """A summary is not enough for this step."""


@frozen(eq=False)
class Ahead:
    """A row-wise step that was run before its turn, on columns that the steps between leave."""

    before: Training
    prepped: PreppedStep
    selected: Names
    types: dict[Name, str]


@frozen(eq=False)
class Layout:
    schema: Schema
    names: Names
    """The summary's columns, with the outcome first. A nominal one is there as its codes."""
    ahead: Mapping[int, Ahead] = field(factory=dict)
    """By the step's position. Until its turn, its results are in `names` under `_waiting`."""
    changed: frozenset[Name] = frozenset()
    _known: dict[tuple[str, int], Any] = field(factory=dict, init=False)
    _lock: Any = field(factory=threading.Lock, init=False)

    def selected(self, step: Step) -> tuple[Names, Positions]:
        """The columns that an affine step selects, and where they stand."""
        key = "selected", id(step)
        if key not in self._known:
            columns = step.terms.resolve(self.schema)
            if self.schema.not_of_type(columns, step.accepts):
                raise NeedsRows
            self._known[key] = columns, self.positions(columns), step
        return self._known[key][0], self._known[key][1]

    def after(self, step: Step, fitted: FittedAffine) -> tuple[PreppedStep, MatrixMap, Layout]:
        """A fitted step with what it changes, its map on the summary, and the next layout."""
        key, shape = ("after", id(step)), (fitted.columns, fitted.outputs)
        with self._lock:
            if key not in self._known or self._known[key][0] != shape:
                self._known[key] = shape, *self._following(step, fitted)
            _, read, done, layout = self._known[key]
        map = fitted.placed(len(self.names), read, keeps_originals(step))
        return PreppedStep(step, fitted, done.writes, done.adds, done.drops), map, layout

    def _following(self, step: Step, fitted: FittedAffine) -> tuple[Positions, PreppedStep, Layout]:
        read, outputs = self.positions(fitted.columns), fitted.outputs
        done, schema = record(step, fitted, dict.fromkeys(outputs, "double"), self.schema)
        map = fitted.placed(len(self.names), read, keeps_originals(step))
        changed = self.changed.union(outputs) if self.ahead else self.changed
        layout = Layout(schema, map.names_after(self.names, done.adds), self.ahead, changed)
        return read, evolve(done, fitted=None), layout

    def at_turn_of(self, position: int) -> tuple[PreppedStep, MatrixMap, Layout]:
        """The same for a step that was run ahead, if it would do now what it did then."""
        key = "ahead", position
        if key not in self._known:
            if position not in self.ahead:
                raise NeedsRows
            with located(self.ahead[position].prepped.step.name()):
                self._known[key] = self._joined(position, self.ahead[position])
        joined: tuple[PreppedStep, MatrixMap, Layout] = self._known[key]
        return joined

    def _joined(self, position: int, ahead: Ahead) -> tuple[PreppedStep, MatrixMap, Layout]:
        done, schema = ahead.prepped, self.schema
        selected = done.step.select(evolve(ahead.before.context, schema=schema))
        if selected != ahead.selected or not self.changed.isdisjoint(done.reads):
            raise NeedsRows
        if done.fitted is not None and (done.writes or done.adds or done.drops):
            done, schema = record(done.step, done.fitted, ahead.types, schema)
        gone = {*done.writes, *done.drops}
        kept = np.flatnonzero([name not in gone for name in self.names])
        arrived = {_waiting(position, name): name for name in ahead.types}
        names = tuple([arrived.get(str(self.names[at]), self.names[at]) for at in kept.tolist()])
        map = Reshape(len(self.names), kept, kept[:0])
        return done, map, Layout(schema, names, self.ahead, self.changed)

    @cached_property
    def predictors(self) -> Positions:
        """Where the model's predictors stand."""
        if matrix_columns(self.schema) is None or self.schema.outcomes != self.names[:1]:
            raise NeedsRows
        return self.positions(self.schema.predictors)

    def positions(self, names: Names) -> Positions:
        try:
            return positions_of(names, self.names)
        except KeyError:
            raise NeedsRows from None


def matrix_columns(schema: Schema) -> Names | None:
    """The outcome and then the predictors, if there is one outcome and all are numbers."""
    names = schema.outcomes + schema.predictors
    if len(schema.outcomes) != 1 or names[0] in schema.predictors:
        return None
    return None if schema.not_of_type(names, NUMERIC) else names


def shared_matrix(steps: Iterable[Step], shared: Training) -> tuple[pd.DataFrame, Layout] | None:
    """All the numbers that the steps after the `shared` ones need, and their first layout.

    None unless each of those steps works from a summary or can be run ahead.
    """
    schema, frame = shared.schema, shared.table.frame
    if len(schema.outcomes) != 1 or schema.outcomes[0] in schema.predictors:
        return None
    outcome, training, ahead, results = schema.outcomes[0], shared, {}, []
    left = list(enumerate(steps))[len(shared.steps) :]
    while left and works_from_summary(left[-1][1]):
        left.pop()
    for position, step in left:
        if works_from_summary(step) and not step.row_wise:
            continue
        after = once_for_all(step, training)
        if after is None or ((done := after.steps[-1]).fitted and done.fitted.renames):
            return None
        if not works_from_summary(step):
            made = pick(after.table.frame, done.writes + done.adds)
            selected = step.select(training.context)
            ahead[position] = Ahead(training, done, selected, types_by_name(made))
            results.append(made.set_axis([_waiting(position, n) for n in names_of(made)], axis=1))
            if schema.outcomes[0] in done.writes:
                outcome = _waiting(position, schema.outcomes[0])
        training = after
    if matrix_columns(training.schema) is None:
        return None
    names = (outcome, *schema.predictors)
    if results:
        frame = pd.concat([pick(frame, schema.outcomes + schema.predictors), *results], axis=1)
        names += tuple([name for each in results for name in names_of(each) if name != outcome])
        types = types_by_name(frame)
        for name in [name for name in names if types[name] not in NUMERIC]:
            codes = frame[name].array.factorize()[0]
            frame[name] = np.where(codes < 0, np.nan, codes)
    return frame, Layout(schema, names, ahead)


def _waiting(position: int, name: Name) -> str:
    return f"\0{position} {name!r}"
