"""A fold part of the way through the recipe, as statistics and the maps that have changed them."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import compress
from typing import Any, Protocol

import numpy as np
from attrs import evolve, field, frozen

from recipes_py.columns.frames import Name, Names, positions_of
from recipes_py.columns.levels import Levels
from recipes_py.columns.schema import Schema
from recipes_py.columns.value_checks import warn_of_dropped
from recipes_py.errors import collecting, listed, located
from recipes_py.merging.blocks import FoldBlocks
from recipes_py.merging.columns import FoldStatistics, MergedDistributions
from recipes_py.merging.layout import Layout
from recipes_py.merging.matrix import Key, gap_key
from recipes_py.merging.row_source import RowSource
from recipes_py.merging.sharing import EarlyStep
from recipes_py.merging.source import BlockSource, Filled
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.statistics.affine import Clip, Curve, Fill, MatrixMap
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.steps.core.affine import AffineStep, FittedAffine
from recipes_py.steps.core.distributions import DistributionStep, FittedFill, FittedTransform
from recipes_py.steps.core.levels import FittedRecode, LevelCounts, LevelStep
from recipes_py.steps.core.prepped import PreppedStep, keeps_originals
from recipes_py.steps.core.step import FittedStep, Step


class TextLevels(Protocol):
    def of(self, name: Name, *, many: bool = False) -> Levels: ...


@frozen
class Detour:
    """Statistics are not enough for this fold, from this step, and why."""

    position: int
    reason: str


@frozen(kw_only=True, eq=False)
class MergedState:
    fold: FoldStatistics
    known_levels: TextLevels
    own_levels: bool
    """Whether `known_levels` are the fold's own, since its counts leave some rows out."""
    early: Mapping[int, EarlyStep]
    layout: Layout
    steps: tuple[PreppedStep, ...]
    everyone: Summary
    """What steps learn from. In the rows without an outcome, that column is a stand-in."""
    labelled: Summary
    """What the model learns from."""
    unlabelled: bool
    """Whether any row lacks an outcome."""
    final: bool = False
    """Whether the fitted steps are to be kept, and so must be whole and as exact as can be."""
    blank: set[int] | None = None
    """Without rows to turn to: the indicators whose assessment rows get no prediction."""
    maps: tuple[MatrixMap, ...] = ()
    linear_from: tuple[int, Summary]
    """The position among the maps after which all are linear, and `labelled` as it was there."""
    filled: Mapping[Key, Filled] = field(factory=dict)
    pooled: Mapping[Key, float] = field(factory=dict)

    batch_cells = 2**22
    """The most predictions held at once. Each batch of candidates is fitted anew, cheaply."""

    @classmethod
    def of(
        cls,
        source: BlockSource,
        blocks: FoldBlocks,
        layout: Layout,
        steps: tuple[PreppedStep, ...],
        *,
        root: bool,
        **context: Any,
    ) -> MergedState | Detour:
        merged = source.statistics(blocks, root=root)
        if merged.everyone is None or merged.labelled is None:
            return Detour(len(steps), "no row has an outcome to learn from")
        if not merged.everyone.finite:
            at = np.flatnonzero(~np.isfinite(merged.everyone.low + merged.everyone.high))
            names = [_name_of(layout.keys[each]) for each in at.tolist()]
            return Detour(len(steps), f"there are missing or infinite values in {listed(names, 3)}")
        everyone, labelled = merged.summaries([])
        if context.get("final"):
            same, everyone = (
                labelled is everyone,
                evolve(everyone, cross=None, magnitudes=None, quick=False),
            )
            labelled = (
                everyone if same else evolve(labelled, cross=None, magnitudes=None, quick=False)
            )
        return cls(
            fold=FoldStatistics(source, blocks, merged, everyone),
            layout=layout,
            steps=steps,
            everyone=everyone,
            labelled=labelled,
            unlabelled=merged.unlabelled > 0,
            linear_from=(0, labelled),
            **context,
        )

    @property
    def schema(self) -> Schema:
        return self.layout.schema

    @property
    def inexact(self) -> bool:
        """Whether a method has needed a factor of the rows, and there was none."""
        return bool(self.everyone.doubts) and self.fold.summary.factor is None

    @property
    def reread(self) -> bool:
        """Whether the last step's summary came from the rows."""
        last = self.steps[-1]
        return (
            isinstance(last.step, DistributionStep)
            and last.step.needs == "samples"
            and not last.idle
        )

    def advance(self, step: Step) -> MergedState | Detour:
        with located(step.name()):
            if early := self.early.get(len(self.steps)):
                turn = self.layout.at_turn_of(len(self.steps), early, self.fold.source.encoding)
                if turn is None:
                    return self.detour(f"{step.name()} reads what the steps before it have changed")
                return self._after(turn[0], (), turn[1])
            if not (names := self.layout.selected(step)):
                return self._after(PreppedStep(step), (), self.layout)
            if self.layout.refused(step):
                return self.detour(f"{step.name()} does not take the types of its columns")
            outcomes = self.schema.outcomes if self.unlabelled else ()
            if any(name in names for name in outcomes):
                return self.detour(f"{step.name()} reads an outcome that has missing values")
            if isinstance(step, LevelStep):
                return self._level_step(step, names)
            if isinstance(step, DistributionStep):
                return self._distribution_step(step, names)
            assert isinstance(step, AffineStep)
            return self._affine_step(step, names)

    def detour(self, reason: str) -> Detour:
        return Detour(len(self.steps), reason)

    def for_model(self) -> Summary:
        if self.unlabelled:
            merged = self.fold.merged
            warn_of_dropped(merged.unlabelled, merged.rows, self.schema.outcomes)
        return self.labelled

    def with_gaps(self, names: Names, *, spreads: bool = True) -> Names:
        """Those of some columns that have missing values, on either side of the fold.

        Where a gap `spreads` to the prediction, one that only assessment rows have may be `blank`.
        """
        found, fold, spans = [], self.fold, self.fold.source.encoding.spans
        for name in names if self.layout.gaps or self.layout.nominals else ():
            if (key := self.layout.gaps.get(name)) is not None:
                marks = [spans[gap_key(key)].start]
            elif (nominal := self.layout.nominals.get(name)) and None in nominal.values:
                first = spans[nominal.source].start
                marks = [first + at for at, value in enumerate(nominal.values) if value is None]
            else:
                continue
            if fold.ones[marks].any():
                found.append(name)
            elif any(fold.is_assessed(slice(at, at + 1))[0] for at in marks):
                if spreads and self.blank is not None:
                    self.blank.update(marks)
                else:
                    found.append(name)
        return tuple(found)

    def level_counts(self, name: Name, *, many: bool) -> LevelCounts:
        nominal, column = self.layout.nominals[name], self.schema.columns[name]
        counts, levels = self.fold.level_counts(nominal.source).tolist(), nominal.levels
        if levels is None:
            # This checks the text, once for all folds.
            known = self.known_levels.of(name, many=many) if column.raw else None
            if known is None or not self.own_levels:
                gaps = counts.pop() if nominal.values[-1:] == (None,) else 0.0
                levels = tuple(compress(nominal.values, counts))
                return LevelCounts(column.type, levels, np.array([*filter(None, counts), gaps]))
            levels = known
        totals = dict.fromkeys((*levels, None), 0.0)
        for value, count in zip(nominal.values, counts, strict=True):
            if count:
                totals[value] += count
        return LevelCounts(column.type, levels, np.array(list(totals.values())))

    def _level_step(self, step: LevelStep, names: Names) -> MergedState | Detour:
        layout = self.layout
        if unknown := [name for name in names if name not in layout.nominals]:
            return self.detour(f"{step.name()} needs the rows of {listed(unknown, 3)}")
        many = step.takes_many_levels

        def prep() -> FittedStep:
            return step.prep_levels({name: self.level_counts(name, many=many) for name in names})

        if step.row_wise and not self.own_levels:
            # It reads only which levels there are, and most folds have the same.
            present = self.fold.ones[len(self.fold.source.encoding.numeric) :] > 0
            fitted = layout.prepped_once(step, present.tobytes(), prep)
        else:
            fitted = prep()
        if isinstance(fitted, FittedRecode):
            if any(layout.is_number(name) for name in names):
                return self.detour(f"{step.name()} makes categories of booleans")
            done, layout = layout.after_recode(step, fitted)
            return self._after(done, (), layout)
        if keeps_originals(step):
            return self.detour(f"{step.name()} keeps its nominal columns")
        if gaps := self.with_gaps(names):
            return self.detour(f"{step.name()} meets missing values in {listed(gaps, 3)}")
        done, map, layout = layout.after_dummies(step, fitted, fitted.names)  # type: ignore[attr-defined]
        after = self._after(done, (map,), layout)
        if map.projection is None or not np.isin(map.projection.matrix, (0, 1)).all():
            return after
        ones = np.rint(after.everyone.mean[-map.added :] * after.everyone.rows).tolist()
        return evolve(
            after, pooled={**self.pooled, **dict(zip(layout.keys[-map.added :], ones, strict=True))}
        )

    def _distribution_step(self, step: DistributionStep, names: Names) -> MergedState | Detour:
        if step.fills:
            return self._filling_step(step, names)
        columns = self._distributions(names)
        if not columns.can_give(step.needs):
            return self.detour(f"{step.name()} needs the rows of its columns")
        if step.needs == "samples":
            return self._curving_step(step, columns)
        fitted = step.prep_distributions(columns, names)
        assert isinstance(fitted, FittedAffine)
        return self._with(step, fitted)

    def _curving_step(
        self, step: DistributionStep, columns: MergedDistributions
    ) -> MergedState | Detour:
        """No statistic passes through a curve, so the rows are read once more, a few at a time."""
        source = self.fold.source
        assert isinstance(source, RowSource)
        later = [each for at, each in self.early.items() if at > len(self.steps)]
        if any(name in each.prepped.reads for each in later for name in columns.names):
            return self.detour(f"a later step reads what {step.name()} has changed")
        fitted = step.prep_distributions(columns, columns.names)
        assert isinstance(fitted, FittedTransform)
        if not fitted.columns:
            return self._after(PreppedStep(step, fitted), (), self.layout)

        def function(values: Floats) -> Floats:
            with np.errstate(all="ignore"), collecting():
                return fitted.transform(values, fitted.columns)

        columns, read = self._distributions(fitted.columns), self.layout.positions(fitted.columns)
        if (ends := columns.whole_ranges()) is None or not np.isfinite(function(ends)).all():
            return self.detour(f"{step.name()} may have no finite result for some rows")
        assert read is not None
        maps = (*self.maps, Curve(read, function, function(np.array(columns.ranges()))))
        root = self.fold.summary.factor is not None
        found = source.statistics(self.fold.blocks, root=root, maps=maps)
        everyone, labelled = found.summaries(self.everyone.doubts)
        # The earlier maps round, which must not make a constant column vary.
        same, flat = labelled is everyone, self.everyone.constant.nonzero()[0]
        everyone = everyone.with_constant(flat, flat >= 0)
        labelled = everyone if same else labelled.with_constant(flat, flat >= 0)
        done, layout = self.layout.after_rewrite(step, fitted)
        return evolve(
            self,
            layout=layout,
            steps=(*self.steps, done),
            everyone=everyone,
            labelled=labelled,
            maps=maps,
            linear_from=(len(maps), labelled),
        )

    def _filling_step(self, step: DistributionStep, names: Names) -> MergedState | Detour:
        layout = self.layout
        gappy = tuple([name for name in names if name in layout.gaps])
        # A column without gaps is left as it is, whatever would fill them.
        learned = self._distributions(names if self.final else gappy)
        if layout.positions(names) is None or not learned.can_give(step.needs):
            return self.detour(f"{step.name()} needs the rows of its columns")
        fills = np.zeros(len(names))
        if learned.names:
            found = step.prep_distributions(learned, learned.names)
            assert isinstance(found, FittedFill)
            fills[positions_of(learned.names, names)] = found.values
        done, after = layout.after_rewrite(step, FittedFill(columns=names, values=fills))
        if not gappy:
            return self._after(done, (), after)
        columns, fills = self._distributions(gappy), fills[positions_of(gappy, names)]
        values = columns.as_filled(fills, averaged=step.needs == "means")
        filled = {**self.filled, **{layout.gaps[n]: v for n, v in zip(gappy, values, strict=True)}}
        state = self._after(done, (fill := self._fill(columns, fills),), after)
        if self.labelled is not self.everyone:
            constant = columns.constant_once_filled(fills, labelled=True)
            state = evolve(state, labelled=evolve(fill, constant=constant).summarise(self.labelled))
        return evolve(state, filled=filled)

    def _fill(self, columns: MergedDistributions, values: Floats) -> Fill:
        read = self.layout.positions(columns.names)
        assert read is not None
        constant = columns.constant_once_filled(values, labelled=False)
        return Fill(read, self.layout.marks(columns.names), values - columns.stand_ins, constant)

    def _affine_step(self, step: AffineStep, names: Names) -> MergedState | Detour:
        read, summary = self.layout.positions(names), self.everyone
        others = step.learns_from(self.schema)
        extra = self.layout.positions(others)
        if read is None or extra is None or (others and others != self.schema.outcomes):
            return self.detour(f"{step.name()} needs the rows of its columns")
        counts = None
        if gaps := self.with_gaps(names, spreads=not step.columnwise):
            columns = self._distributions(gaps)
            if not (step.columnwise and step.takes_missing and np.isfinite(columns.means()).all()):
                return self.detour(f"{step.name()} meets missing values in {listed(gaps, 3)}")
            # At the mean, gaps add nothing to a column's sum of squares.
            summary = self._fill(columns, columns.means()).summarise(summary)
            counts = summary.rows - self._distributions(names).missing()
        if others:
            summary, read = self.for_model(), np.append(read, extra)
        summary = summary.take(read)
        fitted = step.prep_summary(
            summary if counts is None else evolve(summary, counts=counts), names
        )
        return self._with(step, fitted)

    def _distributions(self, names: Names) -> MergedDistributions:
        return MergedDistributions(
            self.fold, self.layout, self.everyone, self.maps, self.filled, self.pooled, names
        )

    def _with(self, step: Step, fitted: FittedAffine) -> MergedState:
        if not fitted.columns:
            return self._after(PreppedStep(step, fitted), (), self.layout)
        return self._after(*self.layout.after_affine(step, fitted))

    def _after(self, done: PreppedStep, maps: tuple[MatrixMap, ...], layout: Layout) -> MergedState:
        return self.mapped(maps, layout=layout, steps=(*self.steps, done))

    def mapped(self, maps: tuple[MatrixMap, ...], **changes: Any) -> MergedState:
        everyone, labelled, linear_from = self.everyone, self.labelled, self.linear_from
        for position, map in enumerate(maps, start=len(self.maps) + 1):
            assert not isinstance(map, Curve)
            same, everyone = labelled is everyone, map.summarise(everyone)
            labelled = everyone if same else map.summarise(labelled)
            linear_from = (position, labelled) if isinstance(map, Clip) else linear_from
        return evolve(
            self,
            everyone=everyone,
            labelled=labelled,
            maps=self.maps + maps,
            linear_from=linear_from,
            **changes,
        )


def _name_of(key: Key) -> Key:
    return key[-1] if isinstance(key, tuple) else key
