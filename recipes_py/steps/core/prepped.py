"""A step with what it learned: baking rows with it, and joining its result to the other columns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast, get_args

import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch, History
from recipes_py.columns.frames import Name, Names
from recipes_py.columns.named_matrix import Baked, stored_as
from recipes_py.columns.schema import Schema
from recipes_py.errors import InputError, collecting, listed, located
from recipes_py.numerics.arrays import Positions
from recipes_py.numerics.sparse.block import Sparsity
from recipes_py.steps.core.series import require_time_order, series_of
from recipes_py.steps.core.step import FittedCheck, FittedRows, FittedStep, Reach, Step


@frozen(eq=False)
class PreppedStep:
    """A step, what it learned, and which columns it changes."""

    step: Step
    fitted: FittedStep | None = None
    """None when the step selected nothing."""
    writes: Names = ()
    adds: Names = ()
    drops: Names = ()

    @property
    def saved_as(self) -> str:
        return f"{self.step.name()} (id {self.step.id!r})"

    @property
    def reads(self) -> Names:
        return () if self.fitted is None else self.fitted.columns + self.fitted.also_reads

    @property
    def changes_rows(self) -> bool:
        return isinstance(self.fitted, FittedRows)

    @property
    def guards_rows(self) -> bool:
        """Whether it must be run though no column comes of it."""
        return isinstance(self.fitted, FittedRows | FittedCheck)

    @property
    def idle(self) -> bool:
        return self.fitted is None or (not self.reads and self.step.positional == "terms")

    @property
    def reach(self) -> Reach:
        if self.fitted is None or self.idle:
            return "own"
        return self.fitted.reach or self.step.reach

    @property
    def reads_neighbours(self) -> bool:
        return self.reach in ("earlier", "around") and not self.guards_rows

    def apply(self, batch: Batch) -> Batch:
        """Bake some rows. What cannot be made, for want of a column it needs, is left out."""
        if batch.history is None:
            return self._baked(batch)
        history, result = self.from_history(batch.history, batch.ids)
        baked = self._baked(batch) if result is None else self.joined(batch, result)
        return evolve(baked, history=history)

    def from_history(
        self, history: History, ids: Positions
    ) -> tuple[History | None, pd.DataFrame | None]:
        """Return the history after this step and any result for `ids` that reads neighbours."""
        rows, result = history.rows, None
        if not (isinstance(self.fitted, FittedCheck) or (self.changes_rows and self.step.skip)):
            with collecting():
                rows = self._baked(rows)
        if self.reads_neighbours:
            made = [name for name in self.writes + self.adds if name in rows.names]
            result = rows.columns(made).reset_index(drop=True).reindex(rows.rows_of(ids))
        return None if self.step.id == history.last_reader else evolve(history, rows=rows), result

    def require_time_order(self, batch: Batch) -> None:
        if self.fitted is not None and self.reads_neighbours:
            require_time_order(self.fitted, batch, either_way=self.reach == "around")

    def _baked(self, batch: Batch) -> Batch:
        fitted = self.fitted
        if fitted is None or self.idle:
            return batch
        there = set(batch.names)
        reads = tuple([name for name in self.reads if name in there])
        if len(reads) < len(self.reads):
            usable = self.step.columnwise and reads
            by = series_of(fitted)
            lost = by and not (there.issuperset(by) and len(reads) > len(by))
            if lost or not (usable or fitted.copes_with_fewer_columns):
                return self.joined(batch, None)
        batch = batch.gathered()
        with located(self.step.name()):
            self.require_time_order(batch)
            given = batch
            if isinstance(fitted, FittedRows):
                batch = batch.take(fitted.rows_of_batch(batch, reads))
                if not fitted.rewrites:
                    return batch
                given = given if fitted.synthesises else batch
            result = self.result_for(given, reads)
        return batch if isinstance(fitted, FittedCheck) else self.joined(batch, result)

    def result_for(self, rows: Batch, reads: Names) -> Baked:
        """Return what some columns become, stored as the step's `sparse` asks if it has one."""
        assert self.fitted is not None
        setting = sparsity_of(self.step)
        result = self.fitted.bake_batch(rows, reads, setting or "auto")
        return stored_as(result, setting, rows.plain) if setting else result

    def order_after(self, names: Iterable[Name]) -> Names:
        """Return the order of the columns after this step, given that before it."""
        renames, gone = self.fitted.renames if self.fitted else {}, set(self.drops)
        if places := self.fitted and self.fitted.in_place_of:
            names = [new for name in names for new in places.get(name, (name,))]
        kept = [renames.get(name, name) for name in names if name in renames or name not in gone]
        return tuple(dict.fromkeys([*self.adds, *kept] if self.step.leads else [*kept, *self.adds]))

    def tidy(self, **options: Any) -> pd.DataFrame:
        if self.fitted is None:
            return self.step.tidy(**options).iloc[:0]
        return self.fitted.tidy(**options)

    def joined(self, batch: Batch, result: Baked | None) -> Batch:
        """Return the rows with this step's result in place of the columns that it changes."""
        return batch.replacing({*self.writes, *self.drops}, result)


def sources(steps: Sequence[PreppedStep], wanted: Iterable[Name]) -> set[Name]:
    """Return the input columns whose values go into the `wanted` results of some steps."""
    needed = set(wanted)
    for step in reversed(steps):
        made = set() if step.step.columnwise else needed.intersection(step.writes + step.adds)
        if made and step.fitted is not None:
            needed = (needed - made).union(step.fitted.sources(made))
    return needed


def lagged_outcomes(steps: Sequence[PreppedStep], outcomes: Names) -> Names:
    """Return the columns, made from an outcome, that the last step reads in other rows."""
    if not steps[-1].reads_neighbours:
        return ()
    reads = [name for name in steps[-1].reads if name not in series_of(steps[-1].fitted)]
    return tuple([name for name in reads if not sources(steps[:-1], [name]).isdisjoint(outcomes)])


def hidden_from(steps: Sequence[PreppedStep], batch: Batch) -> Batch:
    """Return training rows whose history shows the last step no outcome that is held out."""
    if (history := batch.history) is None or history.shown is None:
        return batch
    hidden = lagged_outcomes(steps, history.outcomes)
    return evolve(batch, history=history.hiding(hidden)) if hidden else batch


def outcome_lags(steps: Sequence[PreppedStep], outcomes: Names) -> list[int]:
    """Return the positions of the steps that read an outcome in other rows."""
    readers = [at for at, step in enumerate(steps) if step.reads_neighbours]
    return [at for at in readers if lagged_outcomes(steps[: at + 1], outcomes)]


def record(
    step: Step, fitted: FittedStep, outputs: Mapping[Name, str], schema: Schema
) -> tuple[PreppedStep, Schema]:
    """Work out what a fitted step, whose results have these types, does to the columns."""
    writes: Mapping[Name, str] = {}
    adds: Mapping[Name, str] = outputs
    drops = () if keeps_originals(step) else fitted.columns
    if step.in_place:
        writes, adds = outputs, {}
        if not outputs.keys() <= schema.columns.keys():
            writes = {name: type for name, type in outputs.items() if name in schema.columns}
            adds = {name: type for name, type in outputs.items() if name not in writes}
        drops = tuple([name for name in fitted.columns if name not in outputs])
    elif taken := [name for name in adds if name in schema.columns and name not in drops]:
        raise name_clash(taken)
    prepped = PreppedStep(step, fitted, tuple(writes), tuple(adds), drops)
    if fitted.renames:
        return prepped, schema.renamed(fitted.renames)
    after = schema.changed(drops, writes, adds, step.role)
    if step.leads or fitted.in_place_of:
        after = Schema({name: after.columns[name] for name in prepped.order_after(schema.names)})
    return prepped, after


def keeps_originals(step: Step) -> bool:
    return bool(getattr(step, "keep_original_cols", False))


def sparsity_of(step: Step) -> Sparsity | None:
    """Return the `sparse` argument of a step that makes columns of mostly zeros."""
    setting: Any = getattr(step, "sparse", None)
    return cast("Sparsity", setting) if setting in get_args(Sparsity) else None


def name_clash(names: Sequence[Name]) -> InputError:
    return InputError(
        f"the name of a new column would clash with another column's: {listed(names)}. "
        "Rename one of the columns, or choose another prefix= where the step has one."
    )
