"""A fold part of the way through the recipe, as statistics and the maps that have changed them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import compress
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from attrs import evolve, field, frozen

from recipes_py.columns.contrasts import Contrast
from recipes_py.columns.frames import Name, Names
from recipes_py.columns.levels import Levels
from recipes_py.columns.schema import Schema
from recipes_py.columns.value_checks import warn_of_dropped
from recipes_py.errors import FitError, listed
from recipes_py.merging.blocks import FoldBlocks
from recipes_py.merging.columns import FoldStatistics
from recipes_py.merging.early import EarlyStep
from recipes_py.merging.layout import Layout
from recipes_py.merging.matrix import Key
from recipes_py.merging.source import BlockSource
from recipes_py.numerics.statistics.affine import Clip, MatrixMap
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.steps.core.levels import LevelCounts
from recipes_py.steps.core.prepped import PreppedStep


class TextLevels(Protocol):
    def of(self, name: Name, *, many: bool = False) -> Levels: ...


FallbackKind: TypeAlias = Literal["rows", "outcome", "missing", "infinite", "failure"]


class Fallback(Exception):
    """Statistics are not enough for a fold from the step at `position`, because of `columns`."""

    def __init__(self, kind: FallbackKind, reason: str, position: int, columns: Sequence[Any] = ()):
        super().__init__(reason)
        self.kind, self.position, self.columns = kind, position, tuple(columns)

    @classmethod
    def of(cls, problem: Fallback | FitError, position: int) -> Fallback:
        """Return a fallback as it is, or one for a failure that the rows may not have."""
        if isinstance(problem, Fallback):
            return problem
        return cls("failure", f"{problem.location or 'the model'} failed", position)


@frozen(kw_only=True, eq=False)
class MergedState:
    fold: FoldStatistics
    known_levels: TextLevels
    own_levels: bool
    """Whether `known_levels` are the fold's own, since its counts leave some rows out."""
    early: Mapping[int, EarlyStep]
    layout: Layout
    steps: tuple[PreppedStep, ...]
    all_rows: Summary
    """The summary that steps learn from. Where the outcome is missing, it has a placeholder."""
    with_outcome: Summary
    """The summary that the model learns from."""
    final: bool = False
    """Whether the fitted steps will be kept, and so must be complete and as exact as possible."""
    blank: set[int] | None = None
    """The indicators whose assessment rows get no prediction. It is None if rows are in memory."""
    unseen: Mapping[int, Name] = field(factory=dict)
    """The indicators of levels that only assessment rows have, with their columns' names."""
    maps: tuple[MatrixMap, ...] = ()
    with_roots: Callable[[], MergedState]
    """Returns the fold's first state again, with a QR factor beside its cross-products."""
    again: list[MergedState] = field(factory=list, init=False)
    """This state, worked out again with the QR factor. It is empty until that is needed."""
    linear_from: tuple[int, Summary]
    """The position after which all the maps are linear, and `with_outcome` as it was there."""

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
    ) -> MergedState:
        merged = source.statistics(blocks, root=root)
        if merged.all_rows is None or merged.with_outcome is None:
            raise Fallback("outcome", "no row has an outcome to learn from", len(steps))
        if not merged.all_rows.finite:
            ends = np.array([merged.all_rows.low, merged.all_rows.high])
            kind: FallbackKind = "infinite" if np.isinf(ends).any() else "missing"
            at = np.flatnonzero((np.isinf if kind == "infinite" else np.isnan)(ends).any(axis=0))
            names = [_name_of(layout.keys[each]) for each in at.tolist()]
            reason = f"there are {kind} values in {listed(names, 3)}"
            raise Fallback(kind, reason, len(steps), names)
        all_rows, with_outcome = merged.summaries([])
        if context.get("final"):
            exact = partial(evolve, cross=None, magnitudes=None, quick=False)
            all_rows, with_outcome = changed_alike(exact, all_rows, with_outcome)
        return cls(
            fold=FoldStatistics(source, blocks, merged, all_rows),
            layout=layout,
            steps=steps,
            all_rows=all_rows,
            with_outcome=with_outcome,
            linear_from=(0, with_outcome),
            **context,
        )

    @property
    def schema(self) -> Schema:
        return self.layout.schema

    @property
    def inexact(self) -> bool:
        """Whether some method needed a QR factor that this state does not have."""
        return bool(self.all_rows.error_bounds) and self.fold.summary.factor is None

    @property
    def absent(self) -> Names:
        """The outcomes that have missing values among the analysis rows."""
        outcomes, keys = self.schema.outcomes, self.fold.merged.absent
        # A nominal outcome is in the matrix under a key of its own.
        return tuple([name for name in outcomes if name in keys or (keys and not outcomes[1:])])

    @property
    def needed_qr(self) -> list[str]:
        """What the fold's cross-products were too inexact for."""
        return (self.again[0] if self.again else self).all_rows.error_bounds

    def fallback(self, reason: str, columns: Names = ()) -> Fallback:
        return Fallback("rows", reason, len(self.steps), columns)

    def meets_missing(self, what: str, columns: Names) -> Fallback:
        reason = f"{what} meets missing values in {listed(columns, 3)}"
        return Fallback("missing", reason, len(self.steps), columns)

    def for_model(self) -> Summary:
        if (merged := self.fold.merged).without_outcome:
            warn_of_dropped(merged.without_outcome, merged.rows, self.absent)
        return self.with_outcome

    def with_missing(self, names: Names, *, assessed: bool = True) -> Names:
        """Return those of some columns that have missing values in the analysis or assessed rows.

        If `blank` is kept, values that only assessment rows lack are recorded there instead.
        """
        found, fold, encoding = [], self.fold, self.fold.source.encoding
        for name in names if self.layout.missing or self.layout.nominals else ():
            if (key := self.layout.missing.get(name)) is not None:
                missing_indicators = [encoding.missing_indicators[key]]
            elif (nominal := self.layout.nominals.get(name)) and None in nominal.values:
                first = encoding.spans[nominal.source].start
                missing_indicators = [
                    first + at for at, value in enumerate(nominal.values) if value is None
                ]
            else:
                continue
            if fold.ones[missing_indicators].any():
                found.append(name)
            elif assessed and any(
                fold.is_assessed(slice(at, at + 1))[0] for at in missing_indicators
            ):
                if self.blank is not None:
                    self.blank.update(missing_indicators)
                else:
                    found.append(name)
        return tuple(found)

    def coded_by(self, contrasts: Mapping[Name, Contrast]) -> MergedState:
        """Record which of the assessment rows' levels are new to some contrasts."""
        found = {}
        for name, contrast in contrasts.items():
            nominal = self.layout.nominals[name]
            if new := set(nominal.values).difference(contrast.levels, [None]):
                span = self.fold.source.encoding.spans[nominal.source]
                for at, value in enumerate(nominal.values, start=span.start):
                    if value in new and self.fold.is_assessed(slice(at, at + 1))[0]:
                        found[at] = name
        return evolve(self, unseen={**self.unseen, **found}) if found else self

    def level_counts(self, name: Name, *, many: bool) -> LevelCounts:
        nominal, column = self.layout.nominals[name], self.schema.columns[name]
        counts, levels = self.fold.level_counts(nominal.source).tolist(), nominal.levels
        if levels is None:
            # This checks the text, once for all folds.
            known = self.known_levels.of(name, many=many) if column.raw else None
            if known is None or not self.own_levels:
                missing = counts.pop() if nominal.values[-1:] == (None,) else 0.0
                levels = tuple(compress(nominal.values, counts))
                return LevelCounts(column.type, levels, np.array([*filter(None, counts), missing]))
            levels = known
        totals = dict.fromkeys((*levels, None), 0.0)
        for value, count in zip(nominal.values, counts, strict=True):
            if count:
                totals[value] += count
        return LevelCounts(column.type, levels, np.array(list(totals.values())))

    def model_levels(self, name: Name) -> tuple[Levels, bool]:
        """Return the levels in the rows that a model learns from, and whether they are ordered."""
        found, nominal = self.level_counts(name, many=False), self.layout.nominals[name]
        assert self.fold.merged.with_outcome is not None
        highs = self.fold.merged.with_outcome.high[self.fold.source.encoding.spans[nominal.source]]
        there = set(compress(nominal.values, highs.tolist()))
        return tuple([level for level in found.levels if level in there]), found.ordered

    def mapped(self, maps: tuple[MatrixMap, ...], **changes: Any) -> MergedState:
        all_rows, with_outcome, linear_from = self.all_rows, self.with_outcome, self.linear_from
        for position, map in enumerate(maps, start=len(self.maps) + 1):
            all_rows, with_outcome = changed_alike(map.summarise, all_rows, with_outcome)
            linear_from = (position, with_outcome) if isinstance(map, Clip) else linear_from
        return evolve(
            self,
            all_rows=all_rows,
            with_outcome=with_outcome,
            maps=self.maps + maps,
            linear_from=linear_from,
            **changes,
        )


def changed_alike(
    change: Callable[[Summary], Summary], all_rows: Summary, with_outcome: Summary
) -> tuple[Summary, Summary]:
    """Apply a change to both summaries, or just once if they are the same object."""
    changed = change(all_rows)
    return changed, changed if with_outcome is all_rows else change(with_outcome)


def _name_of(key: Key) -> Key:
    return key[-1] if isinstance(key, tuple) else key
