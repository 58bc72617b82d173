"""Setting some rows up for merging: their matrix, its blocks, and the first state of each fold."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from functools import cached_property, partial
from typing import TypeVar

from attrs import define, field

from recipes_py.arguments import MAX_CELLS
from recipes_py.columns.frames import Names
from recipes_py.columns.levels import KnownLevels
from recipes_py.merging.blocks import Division, FoldBlocks, divisions
from recipes_py.merging.layout import Layout
from recipes_py.merging.matrix import Columns
from recipes_py.merging.memory_blocks import MemoryBlocks, most_blocks
from recipes_py.merging.sharing import Sharing
from recipes_py.merging.state import MergedState
from recipes_py.numerics.threads import side_by_side
from recipes_py.sources.positions import Fold
from recipes_py.steps.core.affine import AffineStep
from recipes_py.steps.core.prepped import sparsity_of
from recipes_py.steps.core.step import Step

T = TypeVar("T")

MOST_MERGED = 1000
"""Beyond so many sparse columns, their square matrix costs more than products with the rows."""


@define(eq=False)
class Merger:
    sharing: Sharing
    columns: Columns
    folds: Sequence[Fold]
    needs_roots: bool = False
    """Set once a fold has needed QR, so that the others prepare it at once.

    Results do not change.
    """
    _blocks: MemoryBlocks | None = field(default=None, init=False)

    @classmethod
    def of(
        cls,
        sharing: Sharing,
        steps: Sequence[Step],
        outcomes: Names,
        folds: Sequence[Fold],
        *,
        sparse_engine: bool,
        from_moments: bool,
    ) -> Merger | None:
        """Set up merging for a model that needs these `outcomes` as numbers.

        It returns None if the matrix would be too large, or if sparse rows serve better: where a
        step makes a few columns of them, or there is a `sparse_engine`. An engine that works
        `from_moments` gains from merging up to more columns than one that needs the rows again.
        """
        left, batch = steps[len(sharing.training.steps) :], sharing.training.batch
        settings = set(map(sparsity_of, left))
        reduces = any(isinstance(s, AffineStep) and s.takes_sparse and not s.in_place for s in left)
        stays_sparse = sparse_engine or reduces
        if batch.sparse is not None and (
            stays_sparse or batch.sparse.values.shape[1] > MOST_MERGED
        ):
            return None
        if stays_sparse and "yes" in settings:
            return None
        columns = Columns.of(sharing, steps, outcomes)
        merges = (from_moments or reduces) and columns.indicators <= MOST_MERGED
        if stays_sparse and "auto" in settings and columns.indicators_are_sparse and not merges:
            return None
        width = len(columns.encoding.keys)
        if not 0 < width * (width if columns.indicators_are_sparse else columns.size) <= MAX_CELLS:
            return None
        return cls(sharing, columns, folds)

    @cached_property
    def divisions(self) -> list[Division]:
        width = len(self.columns.encoding.keys)
        return divisions(self.folds, most_blocks(self.columns.size, width, wide=self._wide))

    def blocks(self, division: Division) -> MemoryBlocks:
        if self._blocks is None or self._blocks.division is not division:
            self.free_matrix()
            weights, trainable = self.sharing.training.batch.weights, self.sharing.trainable
            self._blocks = MemoryBlocks(self.columns, division, weights, trainable, wide=self._wide)
        return self._blocks

    def free_matrix(self) -> None:
        """Free the cached matrix."""
        self._blocks = None

    def over_folds(
        self, work: Callable[[MemoryBlocks, int], T], wanted: Container[int], most_threads: int
    ) -> dict[int, T]:
        """Do some work for each `wanted` fold, side by side where the folds are large enough."""
        done: dict[int, T] = {}
        for division in self.divisions:
            if places := [at for at in division.folds if at in wanted]:
                threads = min(self.blocks(division).threads, most_threads)
                results = side_by_side(partial(work, self.blocks(division)), places, threads)
                done |= zip(places, results, strict=True)
        return done

    def state(
        self, blocks: MemoryBlocks, fold: FoldBlocks, own_levels: KnownLevels | None = None
    ) -> MergedState:
        """Return a fold's statistics before the steps that are not shared."""

        def with_roots() -> MergedState:
            self.needs_roots = True
            return self.state(blocks, fold, own_levels)

        return MergedState.of(
            blocks,
            fold,
            self._layout,
            self.sharing.training.steps,
            root=self.needs_roots,
            with_roots=with_roots,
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
