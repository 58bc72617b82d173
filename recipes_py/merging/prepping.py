"""Prepping each kind of step from a fold's statistics, and carrying those through it."""

from __future__ import annotations

import numpy as np
from attrs import evolve

from recipes_py.columns.frames import Names, numbers, pick, positions_of
from recipes_py.errors import collecting, listed, located
from recipes_py.merging.columns import MergedDistributions
from recipes_py.merging.early import EarlyStep
from recipes_py.merging.layout import Layout
from recipes_py.merging.row_source import RowSource
from recipes_py.merging.sharing import needs_samples
from recipes_py.merging.state import Detour, MergedState, changed_alike
from recipes_py.numerics.arrays import EPS, Floats, Positions
from recipes_py.numerics.statistics.affine import Curve, MatrixMap
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.steps.core.affine import AffineStep, FittedAffine, FittedProjection
from recipes_py.steps.core.distributions import DistributionStep, FittedFill, FittedTransform
from recipes_py.steps.core.levels import FittedRecode, LevelStep
from recipes_py.steps.core.prepped import PreppedStep, keeps_originals
from recipes_py.steps.core.step import FittedStep, Step

_FAR = "a column with gaps lies far from its values in the other rows"


def advance(state: MergedState, step: Step) -> MergedState | Detour:
    with located(step.name()):
        if early := state.early.get(len(state.steps)):
            return _early_step(state, step, early)
        if not (names := state.layout.selected(step)):
            return _after(state, PreppedStep(step), (), state.layout)
        if state.layout.refused(step):
            return state.detour(f"{step.name()} does not take the types of its columns")
        if state.fold.merged.unlabelled and any(name in names for name in state.schema.outcomes):
            return state.detour(f"{step.name()} reads an outcome that has missing values")
        if isinstance(step, LevelStep):
            return _level_step(state, step, names)
        if isinstance(step, DistributionStep):
            return _distribution_step(state, step, names)
        assert isinstance(step, AffineStep)
        return _affine_step(state, step, names)


def _early_step(state: MergedState, step: Step, early: EarlyStep) -> MergedState | Detour:
    """Its results are in the matrix. Where it read gaps, they get its result for the fill."""
    changed = state.detour(f"{step.name()} reads what the steps before it have changed")
    turn = state.layout.at_turn_of(len(state.steps), early, state.fold.source.encoding)
    if turn is None:
        return changed
    done, layout, late = turn
    if not late:
        return _after(state, done, (), layout)
    if not isinstance(state.fold.source, RowSource) or set(late) - layout.gaps.keys():
        # A Dask frame's other rows may have other gaps in the results, and an outcome has no mark.
        return changed
    sources = tuple([early.sources[name][0] for name in late])
    units = _distributions(state, sources).trace.units
    fills = units.fills[:, None] + units.slacks[:, None] * [0, -1, 1]
    if (results := early.results_for(dict(zip(sources, fills, strict=True)))) is None:
        return changed
    values, state = numbers(pick(results, late)), evolve(state, layout=layout)
    with np.errstate(invalid="ignore"):
        doubts = np.abs(values[1:] - values[0]).max(axis=0)
    # At a jump in the step's function, rounding would decide.
    if not (doubts <= 1e-9 * state.everyone.sd[layout.positions(late)]).all():
        return changed
    return _filled(state, done, layout.filled(late), late, values[0], doubts)


def _level_step(state: MergedState, step: LevelStep, names: Names) -> MergedState | Detour:
    layout = state.layout
    if unknown := [name for name in names if name not in layout.nominals]:
        return state.detour(f"{step.name()} needs the rows of {listed(unknown, 3)}")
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
        return _no_map(state, step)
    if keeps_originals(step):
        return state.detour(f"{step.name()} keeps its nominal columns")
    if gaps := state.with_gaps(names):
        return _meets_gaps(state, step, gaps)
    done, map, layout = layout.after_dummies(step, fitted, fitted.names)  # type: ignore[attr-defined]
    return _after(state.coded_by(fitted.contrasts_by_column), done, (map,), layout)


def _distribution_step(
    state: MergedState, step: DistributionStep, names: Names
) -> MergedState | Detour:
    if not step.takes_missing and (gaps := state.with_gaps(names, assessed=False)):
        return _meets_gaps(state, step, gaps)
    if step.fills:
        return _filling_step(state, step, names)
    columns = _distributions(state, names)
    if not columns.can_give(step.needs):
        return state.detour(f"{step.name()} needs the rows of its columns")
    if needs_samples(step):
        # Samples are slow to read, so a later detour is seen to first.
        later = [each for at, each in state.early.items() if at > len(state.steps)]
        if any(name in each.prepped.reads for each in later for name in names):
            return state.detour(f"a later step reads what {step.name()} has changed")
    fitted = step.prep_distributions(columns, names)
    if needs_samples(step) and isinstance(fitted, FittedTransform) and fitted.columns:
        return _curved(state, step, fitted)
    return _with(state, step, fitted)


def _curved(state: MergedState, step: Step, fitted: FittedTransform) -> MergedState | Detour:
    """No statistic passes through a curve, so the rows are read once more, a few at a time."""
    source = state.fold.source
    assert isinstance(source, RowSource)

    def function(values: Floats, at: Positions) -> Floats:
        with np.errstate(all="ignore"), collecting():
            return fitted.transform(values, tuple([fitted.columns[each] for each in at.tolist()]))

    columns = _distributions(state, fitted.columns)
    low, high = columns.whole_ranges()
    trials = np.vstack([np.linspace(low, high, 33), np.nan * low])
    *results, of_gaps = function(trials, np.arange(len(columns.names)))
    if not np.isfinite(results).all():
        return state.detour(f"{step.name()} may have no finite result for some rows")
    if (np.diff(results, axis=0) < 0).any() or not np.isnan(of_gaps).all():
        return _no_map(state, step)
    maps = (*state.maps, Curve(columns.trace.read, function))
    root = state.fold.summary.factor is not None
    found = source.statistics(state.fold.blocks, root=root, maps=maps)
    # The earlier maps round, which must not make a constant column vary.
    flat = state.everyone.constant
    everyone, labelled = changed_alike(
        lambda summary: summary.with_constant(flat.nonzero()[0], flat[flat]),
        *found.summaries(state.everyone.doubts),
    )
    done, layout = state.layout.after_rewrite(step, fitted)
    return evolve(
        state,
        layout=layout,
        steps=(*state.steps, done),
        everyone=everyone,
        labelled=labelled,
        maps=maps,
        linear_from=(len(maps), labelled),
    )


def _filling_step(state: MergedState, step: DistributionStep, names: Names) -> MergedState | Detour:
    layout = state.layout
    gappy = tuple([name for name in names if name in layout.gaps])
    # A column without gaps is left as it is, whatever would fill them.
    learned = _distributions(state, names if state.final else gappy)
    if layout.positions(names) is None or not learned.can_give(step.needs):
        return state.detour(f"{step.name()} needs the rows of its columns")
    fills = np.zeros(len(names))
    if learned.names:
        found = step.prep_distributions(learned, learned.names)
        if not isinstance(found, FittedFill) or found.columns != learned.names:
            return _no_map(state, step)
        fills[positions_of(learned.names, names)] = found.values
    done, after = layout.after_rewrite(step, FittedFill(columns=names, values=fills))
    if not gappy:
        return _after(state, done, (), after)
    # A mean has the rounding of a long sum.
    doubts = 16 * EPS * state.everyone.sd[layout.positions(gappy)] * (step.needs == "means")
    return _filled(state, done, after, gappy, fills[positions_of(gappy, names)], doubts)


def _filled(
    state: MergedState,
    done: PreppedStep,
    after: Layout,
    names: Names,
    values: Floats,
    doubts: Floats,
) -> MergedState | Detour:
    if not np.isfinite(values).all():
        return state.detour(f"{done.step.name()} leaves missing values")
    columns = _distributions(state, names)
    fill = columns.filled_with(values, doubts)
    everyone = labelled = fill.summarise(state.everyone)
    if state.labelled is not state.everyone:
        labelled = columns.filled_with(values, labelled=True).summarise(state.labelled)
    if _cancelled(state.everyone, everyone) or _cancelled(state.labelled, labelled):
        return state.detour(_FAR)
    maps, steps = (*state.maps, fill), (*state.steps, done)
    return evolve(state, layout=after, steps=steps, maps=maps, everyone=everyone, labelled=labelled)


def _affine_step(state: MergedState, step: AffineStep, names: Names) -> MergedState | Detour:
    read = state.layout.positions(names)
    others = step.learns_from(state.schema)
    extra = state.layout.positions(others)
    if read is None or extra is None or (others and others != state.schema.outcomes):
        return state.detour(f"{step.name()} needs the rows of its columns")
    if gaps := state.with_gaps(names, assessed=False):
        if isinstance(known := _summary_with_gaps(state, step, names, gaps), Detour):
            return known
        summary = known
    elif others:
        summary = state.for_model().take(np.append(read, extra))
    else:
        summary = state.everyone.take(read)
    fitted = step.prep_summary(summary, names)
    if isinstance(fitted, FittedProjection) and (gaps := state.with_gaps(fitted.columns)):
        return _meets_gaps(state, step, gaps)
    return _with(state, step, fitted)


def _summary_with_gaps(
    state: MergedState, step: AffineStep, names: Names, gaps: Names
) -> Summary | Detour:
    """Of the values that there are, for a step that takes its columns one or two at a time."""
    columns, gappy = _distributions(state, names), _distributions(state, gaps)
    in_pairs = step.pairwise and columns.has_pairs
    takes_gaps = step.takes_missing and (step.columnwise or in_pairs)
    takes_gaps = takes_gaps and not step.learns_from(state.schema)
    if not (takes_gaps and np.isfinite(means := gappy.means()).all()):
        return _meets_gaps(state, step, gaps)
    # At the mean, gaps add nothing to a column's sum of squares.
    summary = gappy.filled_with(means).summarise(state.everyone)
    if _cancelled(state.everyone, summary):
        return state.detour(_FAR)
    summary = evolve(summary.take(columns.trace.read), counts=summary.rows - columns.missing())
    return columns.pairwise(summary) if in_pairs else summary


def _distributions(state: MergedState, names: Names) -> MergedDistributions:
    return MergedDistributions(state.fold, state.layout, state.everyone, state.maps, names)


def _with(state: MergedState, step: Step, fitted: FittedStep) -> MergedState | Detour:
    if not fitted.columns:
        return _after(state, PreppedStep(step, fitted), (), state.layout)
    if not isinstance(fitted, FittedAffine):
        return _no_map(state, step)
    return _after(state, *state.layout.after_affine(step, fitted))


def _meets_gaps(state: MergedState, step: Step, gaps: Names) -> Detour:
    return state.detour(f"{step.name()} meets missing values in {listed(gaps, 3)}")


def _no_map(state: MergedState, step: Step) -> Detour:
    return state.detour(f"what {step.name()} has learned can be applied only to rows")


def _after(
    state: MergedState, done: PreppedStep, maps: tuple[MatrixMap, ...], layout: Layout
) -> MergedState:
    return state.mapped(maps, layout=layout, steps=(*state.steps, done))


def _cancelled(before: Summary, after: Summary) -> bool:
    """Whether taking the stand-ins out of some gaps left too few digits of a column's spread."""
    return bool(((before.squares > 1e5 * after.squares) & ~after.constant).any())
