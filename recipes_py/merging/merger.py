"""Setting some rows up for merging: their matrix, its blocks, and the first state of each fold."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from attrs import define, field

from recipes_py.arguments import MAX_CELLS
from recipes_py.columns.frames import Names
from recipes_py.columns.levels import KnownLevels
from recipes_py.merging.blocks import Division, divisions
from recipes_py.merging.layout import Layout
from recipes_py.merging.matrix import Columns
from recipes_py.merging.row_source import RowSource, most_blocks
from recipes_py.merging.sharing import Sharing
from recipes_py.merging.state import Detour, MergedState
from recipes_py.resampling.positions import Fold
from recipes_py.steps.core.step import Step


@define(eq=False)
class Merger:
    sharing: Sharing
    columns: Columns
    folds: Sequence[Fold]
    needs_roots: bool = False
    """Once a fold has needed QR, the others get it ready. Their results are the same either way."""
    _source: RowSource | None = field(default=None, init=False)

    @classmethod
    def of(
        cls, sharing: Sharing, steps: Sequence[Step], outcomes: Names, folds: Sequence[Fold]
    ) -> Merger | None:
        """For a model that needs these `outcomes` as numbers. None if the matrix is too large."""
        columns = Columns.of(sharing, steps, outcomes)
        if not 0 < columns.size * len(columns.encoding.keys) <= MAX_CELLS:
            return None
        return cls(sharing, columns, folds)

    @cached_property
    def divisions(self) -> list[Division]:
        width = len(self.columns.encoding.keys)
        return divisions(self.folds, most_blocks(self.columns.size, width, wide=self._wide))

    def source(self, division: Division) -> RowSource:
        if self._source is None or self._source.division is not division:
            self.let_go()
            weights = self.sharing.training.batch.weights
            self._source = RowSource(
                self.columns, division, weights, self.sharing.trainable, wide=self._wide
            )
        return self._source

    def let_go(self) -> None:
        """Of the matrix, to make room for another or for the folds' own frames."""
        self._source = None

    def state(
        self, source: RowSource, fold: int, own_levels: KnownLevels | None, *, root: bool
    ) -> MergedState | Detour:
        return MergedState.of(
            source,
            source.division.folds[fold],
            self._layout,
            self.sharing.training.steps,
            root=root,
            known_levels=own_levels or self.sharing.training.known_levels,
            own_levels=own_levels is not None,
            early=self.sharing.early,
        )

    @cached_property
    def _layout(self) -> Layout:
        return Layout.of(self.sharing.training.schema, self.columns.encoding)

    @cached_property
    def _wide(self) -> bool:
        return len(self.columns.encoding.keys) > max(fold.sizes[0] for fold in self.folds)
