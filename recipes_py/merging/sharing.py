"""The first half of a plan: the work that is done once for all folds, whatever the candidates.

Like the second half, in `tuning/plan.py`, it reads only what steps and engines declare.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from recipes_py.columns.frames import Names, pick
from recipes_py.columns.schema import NUMERIC
from recipes_py.errors import InputError, RecipesWarning, collecting
from recipes_py.merging.early import EarlyStep, refusals
from recipes_py.numerics.arrays import Mask
from recipes_py.params.tunable import argument_values, open_arguments
from recipes_py.steps.core.affine import AffineStep
from recipes_py.steps.core.distributions import DistributionStep, FittedFill
from recipes_py.steps.core.levels import LevelStep
from recipes_py.steps.core.prepped import PreppedStep
from recipes_py.steps.core.step import Step
from recipes_py.steps.core.training import Training


@frozen(kw_only=True, eq=False)
class Sharing:
    training: Training
    """All the rows after the leading steps that learn nothing."""
    trainable: Mask | None = None
    """The rows that those steps keep for training, or None if they keep them all."""
    warnings: tuple[RecipesWarning, ...] = ()
    drop_warnings: tuple[RecipesWarning, ...] = ()
    """The warnings about dropped rows.

    Only folds that would have trained on those rows give them.
    """
    texts: Names = ()
    """The text columns whose levels were used. A fold that lacks one of the levels cannot share."""
    early: Mapping[int, EarlyStep] = field(factory=dict)
    """The steps that were run early, by position.

    Only folds that use merged statistics take them.
    """
    casts: Mapping[int, PreppedStep] = field(factory=dict)
    """By an imputing step's position, the change of types that it makes before an early step."""
    early_warnings: tuple[RecipesWarning, ...] = ()
    merges: bool = False
    """Whether all the other steps, and the engine, can work from merged statistics."""


def share(steps: Sequence[Step], start: Training, *, merge: bool, outcomes: bool) -> Sharing:
    """Run once what every fold would get alike.

    Level steps are best left to merged counts, which give each fold its own levels. `merge` is
    whether the engine allows that, and `outcomes` whether the outcomes come from statistics too.
    """
    shared = _leading(steps, Sharing(training=start), stop_at_levels=True)
    if merge and (merging := _with_early_steps(steps, outcomes, shared)):
        return merging
    longer = _leading(steps, shared, stop_at_levels=False)
    retry = merge and longer is not shared
    return (retry and _with_early_steps(steps, outcomes, longer)) or longer


def works_from_statistics(step: Step) -> bool:
    kinds = AffineStep | DistributionStep | LevelStep
    # A step that selects its own columns may look at the rows to do so.
    selects = type(step).select is not Step.select
    return isinstance(step, kinds) and not (step.skip or step.needs_rows or selects)


def recodes_outcome(step: Step, training: Training) -> bool:
    """Say whether a step works on the levels of an outcome, and so may change the classes."""
    if not isinstance(step, LevelStep):
        return False
    with suppress(InputError):
        return not set(step.select(training.context)).isdisjoint(training.schema.outcomes)
    return False


def _leading(steps: Sequence[Step], shared: Sharing, *, stop_at_levels: bool) -> Sharing:
    for step in steps[len(shared.training.steps) :]:
        before = shared.training
        if stop_at_levels and isinstance(step, LevelStep) and not recodes_outcome(step, before):
            break
        if (done := _once_for_all(step, before)) is None:
            break
        after, trainable = done[0], shared.trainable
        if after.steps[-1].changes_rows:
            # The rows that it drops are still assessed.
            kept = np.isin(before.batch.ids, after.batch.ids)
            trainable = kept if trainable is None else trainable & kept
            after = evolve(after, batch=evolve(before.batch, history=after.batch.history))
            shared = evolve(shared, drop_warnings=(*shared.drop_warnings, *done[1]))
            done = done[0], []
        shared = _noting(evolve(shared, training=after, trainable=trainable), before, *done)
    return shared


def _with_early_steps(steps: Sequence[Step], outcomes: bool, shared: Sharing) -> Sharing | None:
    """Run early the steps that cannot work from statistics, or return None if one cannot be."""
    training, early, changed = shared.training, {}, set[object]()
    left = list(enumerate(steps))[len(training.steps) :]
    while left and works_from_statistics(left[-1][1]):
        left.pop()
    for position, step in left:
        if works_from_statistics(step) and not step.row_wise:
            if isinstance(step, DistributionStep) and step.fills:
                training = _as_doubles(step, training)
                shared = evolve(shared, casts={**shared.casts, position: training.steps[-1]})
            continue
        if step.skip or step.reach != "own" or (done := _once_for_all(step, training)) is None:
            return None
        prepped = done[0].steps[-1]
        if works_from_statistics(step):
            changed.update(prepped.writes + prepped.adds)
        else:
            if done[0].batch.has_sparse(made := prepped.reads + prepped.writes + prepped.adds):
                return None
            results = pick(done[0].batch.plain, made[len(prepped.reads) :])
            if not (
                changed.isdisjoint(prepped.reads)
                and _can_wait(prepped, training, results, outcomes)
            ):
                return None
            early[position] = EarlyStep(training, prepped, results)
            shared = _noting(shared, training, done[0], ())
            shared = evolve(shared, early_warnings=(*shared.early_warnings, *done[1]))
        training = done[0]
    return evolve(shared, early=early, merges=True)


def _as_doubles(step: Step, training: Training) -> Training:
    """Give columns the types that imputing would leave, but keep their missing values."""
    names: Names = ()
    with suppress(InputError):
        names = step.terms.resolve(training.schema)
    types = training.schema.columns
    names = tuple([name for name in names if types[name].type in NUMERIC - {"double"}])
    return training.with_fitted(step, FittedFill(columns=names, values=np.full(len(names), np.nan)))


def _can_wait(done: PreppedStep, before: Training, results: pd.DataFrame, outcomes: bool) -> bool:
    """Say whether an early step's results can be kept among the other columns until its turn."""
    if (done.fitted is not None and done.fitted.renames) or done.step.role == "outcome":
        return False
    return all(
        outcomes and results[name].count() == before.batch.column(name).count()
        for name in before.schema.outcomes
        if name in done.writes
    )


def _once_for_all(step: Step, training: Training) -> tuple[Training, list[RecipesWarning]] | None:
    """Run a step on all the rows, or return None unless every fold would get the same result."""
    selectors = [getattr(value, "needs_data", False) for value in argument_values(step).values()]
    if not step.row_wise or open_arguments(step) or any(selectors):
        return None
    try:
        with collecting(foreign=True) as warnings:
            after = training.advance(step)
    except refusals(step):
        # The rows at fault may be in no analysis set, or an earlier step may fix them. If neither
        # is so, a fold will report the error.
        return None
    done = after.steps[-1]
    made = [after.schema.columns[name] for name in done.writes + done.adds]
    # The levels of text that a step makes are learned from the analysis rows.
    if step.skip != done.changes_rows or any(c.type == "string" and not c.raw for c in made):
        return None
    return None if done.fitted and done.fitted.finds_levels else (after, warnings)


def _noting(
    shared: Sharing, before: Training, after: Training, warnings: Sequence[RecipesWarning]
) -> Sharing:
    texts = before.known_levels.texts_among(after.steps[-1].reads)
    return evolve(
        shared,
        warnings=(*shared.warnings, *warnings),
        texts=tuple(dict.fromkeys(shared.texts + texts)),
    )
