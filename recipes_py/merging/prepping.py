"""Prepping each kind of step from a fold's statistics, and carrying those through it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from attrs import evolve

from recipes_py.columns.frames import Names, numbers, pick, positions_of
from recipes_py.errors import FitError, collecting, issue, listed, located
from recipes_py.merging.columns import MergedDistributions
from recipes_py.merging.early import EarlyStep
from recipes_py.merging.layout import Layout
from recipes_py.merging.matrix import level_key
from recipes_py.merging.state import Fallback, MergedState
from recipes_py.numerics.arrays import EPS, Floats, Positions
from recipes_py.numerics.statistics.affine import MatrixMap
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.steps.core.affine import AffineStep, FittedAffine, FittedProjection
from recipes_py.steps.core.distributions import DistributionStep, FittedFill
from recipes_py.steps.core.levels import FittedRecode, LevelStep
from recipes_py.steps.core.prepped import PreppedStep, keeps_originals
from recipes_py.steps.core.step import FittedStep, Step

_FAR = "a column with missing values lies far from its values in the other rows"


T = TypeVar("T")


def advance(state: MergedState, step: Step) -> MergedState:
    """Prep one more step, and carry the statistics through it. It may raise a `Fallback`."""
    return exactly(state, lambda own: _advanced(own, step))


def exactly(state: MergedState, work: Callable[[MergedState], T]) -> T:
    """Do some work from a fold's cross-products, and again from its QR if those will not do."""
    if not state.inexact:
        try:
            with collecting() as warnings:
                result = work(state)
        except (Fallback, FitError):
            if not state.inexact:
                raise
        finally:
            # The warnings of work that is about to be repeated are dropped.
            for warning in () if state.inexact else warnings:
                issue(warning)
        if not state.inexact:
            return result
    if not state.again:
        again = state.with_roots()
        # These steps have given their warnings.
        with collecting():
            for done in state.steps[len(again.steps) :]:
                again = _advanced(again, done.step)
        state.again.append(again)
    return work(state.again[0])


def _advanced(state: MergedState, step: Step) -> MergedState:
    with located(step.name()):
        if early := state.early.get(len(state.steps)):
            return _early_step(state, step, early)
        if not (names := state.layout.selected(step)):
            return _after(state, PreppedStep(step), (), state.layout)
        if state.layout.refused(step):
            raise state.fallback(f"{step.name()} does not take the types of its columns")
        outcomes = [name for name in state.schema.outcomes if name in names]
        has_indicators = not step.fills and all(name in state.layout.missing for name in outcomes)
        if outcomes and state.fold.merged.without_outcome and not has_indicators:
            raise state.fallback(f"{step.name()} reads an outcome that has missing values")
        if isinstance(step, LevelStep):
            return _level_step(state, step, names)
        if isinstance(step, DistributionStep):
            return _distribution_step(state, step, names)
        assert isinstance(step, AffineStep)
        return _affine_step(state, step, names)


def _early_step(state: MergedState, step: Step, early: EarlyStep) -> MergedState:
    """Take an early step's results from the matrix.

    Where its input has been imputed since, the result becomes the step's value for the fill.
    """
    changed = state.fallback(f"{step.name()} reads what the steps before it have changed")
    turn = state.layout.at_turn_of(len(state.steps), early, state.fold.source.encoding)
    if turn is None:
        raise changed
    done, layout, late = turn
    if not late:
        return _after(state, done, (), layout)
    if not state.fold.source.keeps_rows or set(late) - layout.missing.keys():
        # Rows outside a sample may have other missing results, and an outcome has no indicator.
        raise changed
    sources = tuple([early.sources[name][0] for name in late])
    units = _distributions(state, sources).trace.units
    fills = units.fills[:, None] + units.error_bounds[:, None] * [0, -1, 1]
    if (results := early.results_for(dict(zip(sources, fills, strict=True)))) is None:
        raise changed
    values, state = numbers(pick(results, late)), evolve(state, layout=layout)
    with np.errstate(invalid="ignore"):
        error_bounds = np.abs(values[1:] - values[0]).max(axis=0)
    # At a jump in the step's function, rounding would decide.
    if not (error_bounds <= 1e-9 * state.all_rows.sd[layout.positions(late)]).all():
        raise changed
    return _filled(state, done, layout.filled(late), late, values[0], error_bounds)


def _level_step(state: MergedState, step: LevelStep, names: Names) -> MergedState:
    layout = state.layout
    if unknown := [name for name in names if name not in layout.nominals]:
        raise state.fallback(
            f"{step.name()} needs the rows of {listed(unknown, 3)}", tuple(unknown)
        )
    many = step.takes_many_levels

    def prep() -> FittedStep:
        return step.prep_levels({name: state.level_counts(name, many=many) for name in names})

    if step.row_wise and not state.own_levels:
        # It reads only which levels there are, and most folds have the same.
        present = state.fold.ones[len(state.fold.source.encoding.numeric) :] > 0
        fitted = layout.prepped_once(step, present.tobytes(), prep)
    else:
        fitted = prep()
    if isinstance(fitted, FittedRecode):
        done, layout = layout.after_recode(step, fitted)
        return _after(state, done, (), layout)
    if tuple(fitted.contrasts_by_column) != fitted.columns:
        raise _no_map(state, step)
    if keeps_originals(step):
        raise state.fallback(f"{step.name()} keeps its nominal columns")
    if missing := state.with_missing(names):
        raise state.meets_missing(step.name(), missing)
    done, map, layout = layout.after_dummies(step, fitted, fitted.names)  # type: ignore[attr-defined]
    return _after(state.coded_by(fitted.contrasts_by_column), done, (map,), layout)


def _distribution_step(state: MergedState, step: DistributionStep, names: Names) -> MergedState:
    if not step.takes_missing and (missing := state.with_missing(names, assessed=False)):
        raise state.meets_missing(step.name(), missing)
    if step.fills:
        return _filling_step(state, step, names)
    columns = _distributions(state, names)
    if not columns.can_give(step.needs):
        raise state.fallback(f"{step.name()} needs the rows of its columns", names)
    return _with(state, step, step.prep_distributions(columns, names))


def _filling_step(state: MergedState, step: DistributionStep, names: Names) -> MergedState:
    layout = state.layout
    incomplete = tuple([name for name in names if name in layout.missing])
    # A column without missing values is left as it is, so its fill value need not be learned.
    learned = _distributions(state, names if state.final else incomplete)
    if layout.positions(names) is None or not learned.can_give(step.needs):
        raise state.fallback(f"{step.name()} needs the rows of its columns", names)
    fills = np.zeros(len(names))
    if learned.names:
        found = step.prep_distributions(learned, learned.names)
        if not isinstance(found, FittedFill) or found.columns != learned.names:
            raise _no_map(state, step)
        fills[positions_of(learned.names, names)] = found.values
    done, after = layout.after_rewrite(step, FittedFill(columns=names, values=fills))
    if not incomplete:
        return _after(state, done, (), after)
    # A mean carries the rounding error of a long sum.
    error_bounds = (
        16 * EPS * state.all_rows.sd[layout.positions(incomplete)] * (step.needs == "means")
    )
    return _filled(
        state, done, after, incomplete, fills[positions_of(incomplete, names)], error_bounds
    )


def _filled(
    state: MergedState,
    done: PreppedStep,
    after: Layout,
    names: Names,
    values: Floats,
    error_bounds: Floats,
) -> MergedState:
    if not np.isfinite(values).all():
        raise state.fallback(f"{done.step.name()} leaves missing values")
    columns = _distributions(state, names)
    fill = columns.filled_with(values, error_bounds)
    all_rows = with_outcome = fill.summarise(state.all_rows)
    if state.with_outcome is not state.all_rows:
        with_outcome = columns.filled_with(values, with_outcome=True).summarise(state.with_outcome)
    if _cancelled(state.all_rows, all_rows) or _cancelled(state.with_outcome, with_outcome):
        raise state.fallback(_FAR)
    maps, steps = (*state.maps, fill), (*state.steps, done)
    return evolve(
        state, layout=after, steps=steps, maps=maps, all_rows=all_rows, with_outcome=with_outcome
    )


def _affine_step(state: MergedState, step: AffineStep, names: Names) -> MergedState:
    read = state.layout.positions(names)
    others = step.learns_from(state.schema)
    extra = state.layout.positions(others)
    extra = _class_indicators(state, others) if extra is None else extra
    if read is None or extra is None or (others and others != state.schema.outcomes):
        raise state.fallback(f"{step.name()} needs the rows of its columns", names)
    if missing := state.with_missing(names, assessed=False):
        summary = _summary_with_missing(state, step, names, missing)
    elif others:
        summary = state.for_model().take(np.append(read, extra))
    else:
        summary = state.all_rows.take(read)
    fitted = step.prep_summary(summary, names)
    if isinstance(fitted, FittedProjection) and (missing := state.with_missing(fitted.columns)):
        raise state.meets_missing(step.name(), missing)
    return _with(state, step, fitted)


def _class_indicators(state: MergedState, names: Names) -> Positions | None:
    """Return where the indicators of a nominal outcome's classes stand, if they can serve."""
    if len(names) > 1 or (nominal := state.layout.nominals.get(names[0])) is None:
        return None
    missing = state.with_missing(names, assessed=False) and not state.fold.merged.without_outcome
    if missing or names[0] in state.layout.changed:
        return None
    levels = state.level_counts(names[0], many=False).levels
    places = [at for at, value in enumerate(nominal.values) if value in levels]
    return state.layout.positions(tuple([level_key(nominal.source, at) for at in places]))


def _summary_with_missing(
    state: MergedState, step: AffineStep, names: Names, missing: Names
) -> Summary:
    """Summarise the known values, for a step that takes its columns one or two at a time."""
    columns, incomplete = _distributions(state, names), _distributions(state, missing)
    in_pairs = step.pairwise and columns.has_pairs
    takes_missing = step.takes_missing and (step.columnwise or in_pairs)
    takes_missing = takes_missing and not step.learns_from(state.schema)
    if not (takes_missing and np.isfinite(means := incomplete.means()).all()):
        raise state.meets_missing(step.name(), missing)
    # Filled with the mean, missing values add nothing to a column's sum of squares.
    summary = incomplete.filled_with(means).summarise(state.all_rows)
    if _cancelled(state.all_rows, summary):
        raise state.fallback(_FAR)
    summary = evolve(summary.take(columns.trace.read), counts=summary.rows - columns.missing())
    return columns.pairwise(summary) if in_pairs else summary


def _distributions(state: MergedState, names: Names) -> MergedDistributions:
    return MergedDistributions(state.fold, state.layout, state.all_rows, state.maps, names)


def _with(state: MergedState, step: Step, fitted: FittedStep) -> MergedState:
    if not fitted.columns:
        return _after(state, PreppedStep(step, fitted), (), state.layout)
    if not isinstance(fitted, FittedAffine):
        raise _no_map(state, step)
    return _after(state, *state.layout.after_affine(step, fitted))


def _no_map(state: MergedState, step: Step) -> Fallback:
    return state.fallback(f"what {step.name()} has learned can be applied only to rows")


def _after(
    state: MergedState, done: PreppedStep, maps: tuple[MatrixMap, ...], layout: Layout
) -> MergedState:
    return state.mapped(maps, layout=layout, steps=(*state.steps, done))


def _cancelled(before: Summary, after: Summary) -> bool:
    """Say whether replacing the placeholders left too few digits of some column's spread."""
    return bool(((before.squares > 1e5 * after.squares) & ~after.constant).any())
