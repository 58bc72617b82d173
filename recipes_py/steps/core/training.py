"""What is done for every step at `prep`: selecting, checking, weighting and recording."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from itertools import compress
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from recipes_py.columns.batch import Batch, History
from recipes_py.columns.frames import Name, Names, names_of
from recipes_py.columns.levels import KnownLevels, Levels, level_codes
from recipes_py.columns.named_matrix import Baked, NamedMatrix, types_in
from recipes_py.columns.schema import Schema
from recipes_py.columns.value_checks import refuse_types, require_values
from recipes_py.errors import (
    DROPPED_ROWS,
    InputError,
    RecipesWarning,
    collecting,
    issue,
    listed,
    located,
)
from recipes_py.numerics.arrays import Positions
from recipes_py.numerics.sparse.matrix import flagged, not_finite
from recipes_py.steps.core.prepped import PreppedStep, hidden_from, name_clash, record
from recipes_py.steps.core.series import Panel, series_of, warn_of_skipped_times
from recipes_py.steps.core.step import Context, FittedCheck, FittedRows, FittedStep, Step

T = TypeVar("T")


class Finished(NamedTuple):
    """What a fitted recipe keeps of its training rows."""

    steps: tuple[PreppedStep, ...]
    rows: int
    baked: Batch | None
    source: Any = None
    """The `DataSource` that they can be baked from again, if they are not in memory."""


@frozen(eq=False)
class Training:
    """Training rows in memory, part of the way through a recipe. It is a `TrainingSource`."""

    batch: Batch
    schema: Schema
    known_levels: KnownLevels
    steps: tuple[PreppedStep, ...] = ()
    forecasts: bool = False
    """Whether the fit is to be judged by later rows, so that no step may read ahead."""
    supervised: tuple[str, ...] = ()
    """The names of the steps that learned from an outcome."""
    rescaled: Mapping[int, Names] = field(factory=dict)
    """By a skipped step's position, the columns whose values it changed."""
    warm_up: frozenset[int] = frozenset()
    """The ids of the rows that steps which read earlier rows are bound to leave empty."""
    repeated_by: str | None = None
    """The name of a step that has repeated rows, if any has."""

    early = ()
    """The positions of later steps that were run ahead of their turn. On rows, none is."""

    @property
    def context(self) -> Context:
        return Context(self.batch, self.schema, self.known_levels, self.batch.derived)

    @property
    def inputs(self) -> Training:
        return self

    def in_memory(self, needed_by: str, hint: str = "") -> Training:
        return self

    def settled(self, work: Callable[[], T]) -> T:
        return work()

    def finished(self) -> Finished:
        return Finished(self.steps, len(self.batch), self.batch)

    def fit_model(self, model: Any) -> Any:
        return model.fit_rows(self)

    def part(self, rows: Positions, *, others_are_later: bool) -> Training:
        """Return the rows that a fit learns from. No other row's outcome is a lag of theirs."""
        batch = self.batch.take(rows)
        batch = batch if others_are_later else batch.apart_from_others()
        return evolve(self, batch=batch, known_levels=self.known_levels.within(batch.ids))

    def only(self, rows: Positions) -> Training:
        """Return some rows for a final fit, which has no place for the other rows' classes."""
        own = self.part(rows, others_are_later=False)
        own.known_levels.outer = own.known_levels
        return own

    def observed(self) -> Training:
        weights = self.batch.weights
        if weights is None or not weights.frequency or weights.values.all():
            return self
        if not len(rows := np.flatnonzero(weights.values)):
            raise InputError(
                f"The weights in {weights.column.name!r} are zero in every analysis row."
            )
        own, levels = self.part(rows, others_are_later=True), self.known_levels
        own.known_levels.outer = own.known_levels if levels.outer is levels else levels.outer
        return own

    def empty_levels(self, name: Name, levels: Levels) -> Levels:
        if (column := self.schema.columns[name]).type == "string" and column.raw:
            return ()
        codes = level_codes(self.batch.column(name), levels)
        return tuple(compress(levels, np.bincount(codes[codes >= 0], minlength=len(levels)) == 0))

    def whole_column(self, name: Name) -> pd.Series[Any]:
        """Return a column for a message, from the whole frame if no step has changed it."""
        return self.context.levels_for(name).column(name)

    def advance(self, step: Step) -> Training:
        """Prep one more step, and bake the rows with it."""
        with located(step.name()):
            names = step.select(self.context)
            if not names and step.positional == "terms":
                return self._after(PreppedStep(step), self.batch, None, self.schema)
            if wrong := self.schema.not_of_type(names, step.accepts):
                refuse_types([self.whole_column(name) for name in wrong], step.accepts)
            supervised = step.sees_outcome(self.context)
            context, repeated = self._context_for(step, supervised)
            fitted = _prepped(step, names, context)
            if repeated and PreppedStep(step, fitted).reads_neighbours:
                raise _no_neighbours(self.batch)
            # A step that treats training rows apart must go on with the rows that it was given.
            apart = type(step).bake_training is not Step.bake_training
            keeps = repeated and (apart or isinstance(fitted, FittedRows) or step.reach == "batch")
            training = evolve(self, batch=context.batch) if keeps else self
            if supervised and not PreppedStep(step, fitted).idle:
                training = evolve(training, supervised=(*self.supervised, step.name()))
            prepped, batch, result, schema = training._baked(step, fitted, context)
        return training._after(prepped, batch, result, schema)

    def with_fitted(self, step: Step, fitted: FittedStep) -> Training:
        """Bake the rows with a step that is taken to have learned this."""
        return self._after(*self._baked(step, fitted, self.context))

    def pass_on(self, warnings: Iterable[RecipesWarning], kept: Positions) -> None:
        """Give the warnings about dropping rows, unless a lag was bound to leave them empty."""
        expected = bool(self.warm_up) and self.warm_up.issuperset(
            self.batch.ids[~np.isin(self.batch.ids, kept, kind="table")].tolist()
        )
        for warning in warnings:
            if not (expected and warning.kind == DROPPED_ROWS):
                issue(warning)

    def _context_for(self, step: Step, supervised: bool) -> tuple[Context, bool]:
        """Return a step's context, and whether frequency weights have repeated its rows."""
        batch, weights = self.batch, self.batch.weights
        if weights is None:
            return self.context, False
        if (step.row_wise and step.reach == "own") or not (weights.frequency or supervised):
            return evolve(self.context, batch=evolve(batch, weights=None)), False
        if taken := weights.taken_as(step.takes_weights, "frequency"):
            return evolve(self.context, batch=evolve(batch, weights=taken)), False
        if not weights.frequency:
            raise InputError(
                f"it learns from the outcome, and cannot use {weights.column!r}. Leave out the "
                "step or the weights."
            )
        if step.reach in ("earlier", "around"):
            raise _no_neighbours(batch)
        return evolve(self.context, batch=batch.repeated()), True

    def _baked(
        self, step: Step, fitted: FittedStep, context: Context
    ) -> tuple[PreppedStep, Batch, Baked | None, Schema]:
        prepped, batch = PreppedStep(step, fitted), self.batch.gathered()
        given = batch
        self._require_sound_reach(prepped)
        if isinstance(fitted, FittedCheck) and not prepped.idle:
            fitted.check(batch.columns(prepped.reads))
        if isinstance(fitted, FittedCheck) or prepped.idle:
            return prepped, batch, None, self.schema
        if isinstance(fitted, FittedRows):
            with collecting() as warnings:
                rows = fitted.rows_of_batch(batch, prepped.reads)
            self.pass_on(warnings, batch.ids[rows])
            if not len(rows):
                raise InputError(f"no rows are left of the {len(batch):,} training rows.")
            batch = batch.take(rows)
            if not fitted.rewrites:
                return prepped, batch, None, self.schema
            given = given if fitted.synthesises else batch
        with collecting() if batch.history and prepped.reads_neighbours else nullcontext():
            if type(step).bake_training is Step.bake_training:
                result = prepped.result_for(given, prepped.reads)
            else:
                unread = step.takes_sparse and given.has_sparse(prepped.reads)
                x = given.columns(() if unread else prepped.reads)
                result = step.bake_training(fitted, x, context)
        names = result.names if isinstance(result, NamedMatrix) else names_of(result)
        if len(types := types_in(result)) < len(names):
            raise name_clash([name for name, count in Counter(names).items() if count > 1])
        prepped, schema = record(step, fitted, types, self.schema)
        return prepped, batch, result, schema

    def _after(
        self, prepped: PreppedStep, batch: Batch, result: Baked | None, schema: Schema
    ) -> Training:
        warm_up = self.warm_up
        if isinstance(result, NamedMatrix) and (prepped.reach != "own" or prepped.step.skip):
            result = result.frame(batch.plain)
        if prepped.reach == "earlier" and isinstance(result, pd.DataFrame):
            warm_up |= _left_empty(prepped, batch, result, warm_up)
        if (shown := hidden_from((*self.steps, prepped), batch)).history is not None:
            history, borrowed = prepped.from_history(shown.history, batch.ids)
            if shown is not batch and borrowed is not None:
                warm_up |= _held_out_lags(prepped, batch, borrowed)
            batch = evolve(batch, history=history)
            if isinstance(result, pd.DataFrame) and borrowed is not None:
                # An outcome that is trained on must not be made from the assessment rows'.
                own = [name for name in schema.outcomes if name in prepped.writes]
                for name in own:
                    borrowed[name] = result[name].array
                result = borrowed
        rescaled, known_levels = self.rescaled, self.known_levels
        if result is not None and prepped.fitted is not None:
            synthetic = isinstance(prepped.fitted, FittedRows) and prepped.fitted.synthesises
            if prepped.step.skip and not synthetic and isinstance(result, pd.DataFrame):
                changed = [n for n in prepped.writes if _differs(batch.column(n), result[n])]
                rescaled = {**rescaled, len(self.steps): tuple(changed)}
            batch = prepped.joined(batch, result)
            known_levels = known_levels.renamed(prepped.fitted.renames)
        steps = (*self.steps, prepped)
        repeats = prepped.changes_rows and _copies(batch) > _copies(self.batch)
        return Training(
            batch,
            schema,
            known_levels,
            steps,
            self.forecasts,
            self.supervised,
            rescaled,
            warm_up,
            prepped.step.name() if repeats else self.repeated_by,
        )

    def _require_sound_reach(self, prepped: PreppedStep) -> None:
        if self.forecasts and prepped.reach in ("around", "batch") and not prepped.step.skip:
            hint = "Use a step that reads only earlier rows, such as step_lag()."
            if hasattr(prepped.step, "align"):
                hint = 'Give it align="right", to read only earlier rows.'
            raise InputError(
                f"it reads later rows of {listed(prepped.reads)}, which a forecast cannot know: "
                f"these resamples assess on rows after those that they learn from. {hint}"
            )
        if not prepped.reads_neighbours:
            return
        if self.batch.relations.copies is not None:
            raise InputError(
                "the rows repeat, labels and all, as a bootstrap sample's do, so a row's "
                "neighbours are not those that it had. For intervals of coefficients, use the "
                "workflow's reg_intervals(); to resample a fit, use its fit_resamples()."
            )
        if self.repeated_by is not None:
            raise InputError(
                f"{self.repeated_by} has repeated some rows, so a row's neighbour may be its own "
                "copy. Put this step before that one."
            )
        if self.batch.history is None:
            prepped.require_time_order(self.batch)
            warn_of_skipped_times(prepped.fitted, self.batch)


def _prepped(step: Step, names: Names, context: Context) -> FittedStep:
    rows = context.batch.gathered()
    if not (step.takes_sparse and rows.has_sparse(names)):
        x = rows.columns(names)
        require_values(x, missing=step.takes_missing, infinite=step.takes_infinite)
        return step.prep(x, context)
    if not (step.takes_missing and step.takes_infinite):
        # One column of each set that has such values is enough to name them.
        some = tuple([names[at[0]] for at in flagged(rows.numbers(names), not_finite)[1]])
        require_values(rows.columns(some), missing=step.takes_missing, infinite=step.takes_infinite)
    return step.prep_sparse(names, context)


def _copies(batch: Batch) -> int:
    return len(batch) - int(np.count_nonzero(np.bincount(batch.ids)))


def _no_neighbours(batch: Batch) -> InputError:
    return InputError(
        f"it reads a row's neighbours, which {batch.weights and batch.weights.column!r} leaves "
        "undefined. Make those columns before the recipe, or declare importance_weights() if the "
        "weights do not count rows."
    )


def _left_empty(
    prepped: PreppedStep, batch: Batch, result: pd.DataFrame, known: frozenset[int]
) -> set[int]:
    """Return the ids of each series' first rows, which lack a result though no input is missing."""
    if batch.history is not None:
        batch = batch.history.rows
        made = prepped.from_history(History(batch, None), batch.ids)[1]
        result = result if made is None else made
    missing = batch.columns(prepped.reads).isna().to_numpy().any(axis=1)
    empty = result.isna().to_numpy().any(axis=1) & (~missing | np.isin(batch.ids, list(known)))
    panel = Panel.of(batch.columns(series_of(prepped.fitted)))
    filled = np.append(0, np.cumsum(~empty[panel.order]))
    leading = filled[panel.places + 1] == filled[panel.starts]
    # Code that finds the series by itself starts each of them with such rows.
    return set(batch.ids[leading | (empty & ~np.logical_or.accumulate(missing))].tolist())


def _held_out_lags(prepped: PreppedStep, batch: Batch, result: pd.DataFrame) -> set[int]:
    """Return the ids of the rows that lack a result, now that held-out outcomes are hidden."""
    empty = result.isna().to_numpy().any(axis=1)
    if empty.mean() > 0.9:
        raise InputError(
            f"{prepped.step.name()}: nearly every training row would read the outcome of a row "
            "that is held out. Use resamples in order of time, such as rolling_origin()."
        )
    return set(batch.ids[empty].tolist())


def _differs(before: pd.Series[Any], after: pd.Series[Any]) -> bool:
    """Say whether any value has changed, other than by being filled in."""
    known = before.notna().to_numpy()
    old, new = (pd.Series(each.array[known], dtype=object) for each in (before, after))
    return not old.equals(new)
