"""Dividing rows into blocks, so that each fold's analysis rows are a few runs of them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from attrs import frozen

from recipes_py.numerics.arrays import Positions, other_than
from recipes_py.sources.positions import Fold

MOST_SHARING, ROWS_PER_BLOCK = 6, 500


@frozen(eq=False)
class FoldBlocks:
    """The positions of a fold's rows, once a `Division` has put them in blocks."""

    runs: tuple[range, ...]
    """The runs of consecutive blocks that make up its analysis rows."""
    assessment: slice | Positions
    alone: Fold | None = None
    """The fold itself, if it shares no blocks with other folds. A bootstrap sample is one such."""


@frozen(eq=False)
class Division:
    order: Positions | None
    """The rows' positions, block after block. None means that the rows keep their own order."""
    edges: Positions
    """Where each block starts in that order, and where the last ends."""
    folds: dict[int, FoldBlocks]
    """Each fold's blocks, by the fold's position in the run."""

    def places(self, rows: Positions) -> Positions:
        """Return where some rows stand in the `order`."""
        return rows if self.order is None else self._places[rows]

    @cached_property
    def _places(self) -> Positions:
        assert self.order is not None
        places = np.empty_like(self.order)
        places[self.order] = np.arange(len(places))
        return places


def divisions(folds: Sequence[Fold], most_blocks: int) -> list[Division]:
    """Group the folds, and divide the rows into blocks for each group.

    Folds can share blocks if they hold out different rows, or if they are windows of time.
    """
    if all(isinstance(fold.analysis, range) for fold in folds):
        windows = _windows(folds)
        return [
            windows if len(windows.edges) <= most_blocks + 1 else _apart(folds, range(len(folds)))
        ]
    found, alone = [], []
    for run in _disjoint_runs(folds):
        if 1 < len(run) <= most_blocks:
            found.append(_partition(folds, run))
        else:
            alone += run
    # Other folds without repeated rows share blocks in small groups: a block has the rows that are
    # on the same side of every fold in the group.
    size = min(
        int(np.log2(max(min(most_blocks, folds[0].size // ROWS_PER_BLOCK), 1))), MOST_SHARING
    )
    plain = [at for at in sorted(alone) if size > 2 and np.bincount(folds[at].in_id).max() == 1]
    if len(plain) > 2:
        found += [
            _crossed(folds, each.tolist()) for each in np.array_split(plain, -(-len(plain) // size))
        ]
        alone = [at for at in alone if at not in plain]
    return found + ([_apart(folds, alone)] if alone else [])


def _crossed(folds: Sequence[Fold], positions: Sequence[int]) -> Division:
    """Make a block for each pattern of being in or out of the given folds."""
    ways = np.zeros(folds[0].size, dtype=np.uint8)
    for bit, at in enumerate(positions):
        ways[folds[at].in_id] += 1 << bit
    counts = np.bincount(ways)
    there = np.flatnonzero(counts)
    division = Division(np.argsort(ways, kind="stable"), np.cumsum([0, *counts[there]]), {})
    for bit, at in enumerate(positions):
        runs = tuple([range(b, b + 1) for b in np.flatnonzero(there >> bit & 1).tolist()])
        division.folds[at] = FoldBlocks(runs, division.places(folds[at].out_id))
    return division


def _windows(folds: Sequence[Fold]) -> Division:
    spans = [fold.analysis for fold in folds if isinstance(fold.analysis, range)]
    edges = np.unique(
        [0, folds[0].size, *(end for each in spans for end in (each.start, each.stop))]
    )
    runs = np.searchsorted(edges, [(each.start, each.stop) for each in spans]).tolist()
    blocks = [
        FoldBlocks((range(*run),), _rows(fold)) for run, fold in zip(runs, folds, strict=True)
    ]
    return Division(None, edges, dict(enumerate(blocks)))


def _partition(folds: Sequence[Fold], run: Sequence[int]) -> Division:
    held = [folds[at].out_id for at in run]
    order = np.concatenate(held)
    if len(rest := other_than(order, folds[0].size)):
        held, order = [*held, rest], np.concatenate([order, rest])
    edges = np.cumsum([0, *map(len, held)])
    blocks = {
        at: FoldBlocks(
            (range(place), range(place + 1, len(held))), slice(*edges[place : place + 2])
        )
        for place, at in enumerate(run)
    }
    return Division(order, edges, blocks)


def _apart(folds: Sequence[Fold], positions: Sequence[int]) -> Division:
    blocks = {at: FoldBlocks((), _rows(folds[at]), folds[at]) for at in positions}
    return Division(None, np.zeros(1, dtype=np.intp), blocks)


def _rows(fold: Fold) -> slice | Positions:
    rows = fold.assessment
    return slice(rows.start, rows.stop) if isinstance(rows, range) else fold.out_id


def _disjoint_runs(folds: Sequence[Fold]) -> list[list[int]]:
    """Group consecutive folds that each train on all but their own assessment rows."""
    runs: list[list[int]] = [[]]
    held = np.zeros(folds[0].size, dtype=bool)
    for position, fold in enumerate(folds):
        if fold.analysis is not None:
            runs.insert(0, [position])
            continue
        if held[rows := fold.out_id].any():
            runs.append([])
            held[:] = False
        held[rows] = True
        runs[-1].append(position)
    return runs
