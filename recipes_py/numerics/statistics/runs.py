"""Merging runs of consecutive blocks, at a cost that grows only with the number of blocks."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

T = TypeVar("T")

SHORT_RUN = 16
"""Up to here, merging a run's blocks in one go is quicker than keeping partial merges."""


class Runs(Generic[T]):
    """Gives a few values whose merge is that of a run of blocks.

    A run is cut at a pivot into two parts that grow outwards from it, and each part is kept. All
    the runs that start at the first block, end at the last, or slide across a pivot share those.
    """

    def __init__(self, blocks: Sequence[T], merge: Callable[[Sequence[T]], T]) -> None:
        self.blocks, self._merge = blocks, merge
        self._grown: dict[tuple[int, int], list[T]] = {}
        self._lock = threading.Lock()

    def parts(self, run: range) -> list[T]:
        if len(self.blocks) <= SHORT_RUN or len(run) < 2:
            return list(self.blocks[run.start : run.stop])
        with self._lock:
            pivot = self._pivot(run)
            sides = [(-1, pivot - run.start), (1, run.stop - pivot)]
            return [self._outwards(pivot, way, count) for way, count in sides if count]

    def _pivot(self, run: range) -> int:
        """It depends on the run alone, so that no result depends on the order of the folds."""
        if run.start == 0 or run.stop == len(self.blocks):
            return 0 if run.start == 0 else run.stop
        spacing = 1 << (len(run).bit_length() - 1)
        return run.stop // spacing * spacing

    def _outwards(self, pivot: int, way: int, count: int) -> T:
        grown = self._grown.setdefault((pivot, way), [])
        while len(grown) < count:
            block = self.blocks[pivot + len(grown) if way > 0 else pivot - 1 - len(grown)]
            grown.append(self._merge([grown[-1], block]) if grown else block)
        return grown[count - 1]
