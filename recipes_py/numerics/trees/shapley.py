"""Exact Shapley values of a sum of trees, against some background rows.

A row that mixes a new row and a background row reaches a leaf if each player on the leaf's path is
taken from a row that passes that player's tests. So only the sets of players that each row fails
matter. If the background row fails `a` and the new row fails `b` others, each of the first gains
`1 / (a * comb(a + b, a))` of the leaf's value, and each of the second loses that with `b` for `a`.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from attrs import frozen

from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.numerics.trees.plain import Grove, TreeNodes

MOST_PLAYERS = 63
"""The most different players on one path. A set of them is the bits of one integer."""
ROWS_AT_ONCE, CELLS_AT_ONCE = 4096, 2**21

_FACTORIALS = np.array([float(math.factorial(k)) for k in range(2 * MOST_PLAYERS + 1)])
_INVERSES = np.append(0, 1 / _FACTORIALS)


class TooDeepError(Exception):
    """Some path has more than `MOST_PLAYERS`."""


def tree_shapley(
    trees: Sequence[TreeNodes],
    players: Positions,
    count: int,
    x: Floats,
    background: Floats,
    shares: Floats,
) -> Floats:
    """Return the values of the rows of `x`, as rows by `count` players by outputs.

    `players` says whose each column is, and `shares` are the background's weights, which sum to 1.
    """
    found = np.zeros((len(x), count, trees[0].value.shape[1]))
    for some in _in_groups(trees, min(len(x), ROWS_AT_ONCE) + len(background)):
        paths = Paths.of(Grove.of(some), players)
        theirs = paths.failures(background)
        for start in range(0, len(x), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            paths.add_to(found[rows], paths.failures(x[rows]), theirs, shares)
    return found


@frozen(eq=False)
class Paths:
    """The way from a root to each node of some trees."""

    grove: Grove
    levels: list[Positions]
    """The nodes that split, by depth."""
    players: Positions
    """For each node, the different players above it, in the order in which they are met."""
    sizes: Positions
    slots: Positions
    """For each node that splits, its own player's place among those."""

    @classmethod
    def of(cls, grove: Grove, owners: Positions) -> Paths:
        children, total = grove.children.reshape(-1, 2), len(grove.column)
        players = np.full((total, min(int(owners.max(initial=0)) + 1, MOST_PLAYERS) + 1), -1)
        sizes, slots = np.zeros((2, total), dtype=np.intp)
        levels, nodes = [], grove.roots
        while len(nodes := nodes[children[nodes, 0] != nodes]):
            own, above = owners[grove.column[nodes]], players[nodes]
            met = above == own[:, None]
            slots[nodes] = np.where(again := met.any(axis=1), met.argmax(axis=1), sizes[nodes])
            if slots[nodes].max() >= MOST_PLAYERS:
                raise TooDeepError
            above[np.arange(len(nodes)), slots[nodes]] = own
            for side in children[nodes].T:
                players[side], sizes[side] = above, sizes[nodes] + ~again
            levels.append(nodes)
            nodes = children[nodes].ravel()
        return cls(grove, levels, players, sizes, slots)

    def failures(self, x: Floats) -> Any:
        """Return, for each node and row, the players whose tests the row fails on the way."""
        grove, columns = self.grove, np.ascontiguousarray(x.T)
        kind, missing = np.min_scalar_type(2 ** int(self.sizes.max()) - 1), np.isnan(x).any()
        failed = np.zeros((len(self.sizes), len(x)), dtype=kind)
        for nodes in self.levels:
            values = columns[grove.column[nodes]]
            right = values > grove.threshold[nodes, None]
            if missing:
                right |= np.isnan(values) & grove.missing_go_right[nodes, None]
            bit, before = (1 << self.slots[nodes, None]).astype(kind), failed[nodes]
            failed[grove.children[2 * nodes]] = before | right * bit
            failed[grove.children[2 * nodes + 1]] = before | ~right * bit
        return failed

    def add_to(self, found: Floats, ours: Any, theirs: Any, shares: Floats) -> None:
        """Add every leaf's part, given the failures of the new rows and of the background."""
        is_leaf, rows = self.grove.children[::2] == np.arange(len(self.sizes)), len(found)
        for size in np.unique(self.sizes[is_leaf & (self.sizes > 0)]).tolist():
            alike = np.flatnonzero(is_leaf & (self.sizes == size))
            pairs = min(rows, 2**size) * min(len(shares), 2**size)
            step = max(CELLS_AT_ONCE // 4 // max(rows * size, pairs, len(shares)), 1)
            for leaves in np.split(alike, range(step, len(alike), step)):
                parts = _parts(ours[leaves], theirs[leaves], shares, size)
                players, within = np.unique(self.players[leaves, :size], return_inverse=True)
                values = np.zeros((len(leaves) * size, len(players), found.shape[2]))
                values[np.arange(len(values)), within.ravel()] = self.grove.value[leaves].repeat(
                    size, 0
                )
                sums = parts @ values.reshape(len(values), -1)
                found[:, players] += sums.reshape(rows, len(players), -1)


def _parts(ours: Any, theirs: Any, shares: Floats, size: int) -> Floats:
    """Return each player's share of each leaf, as rows by the leaves' players side by side."""
    (new, places), (old, within) = _distinct(ours, size), _distinct(theirs, size)
    leaves, count = np.arange(len(ours))[:, None], old.shape[1]
    cells, each = (within + leaves * count).ravel(), np.tile(shares, len(ours))
    weights = np.bincount(cells, each, len(ours) * count).reshape(len(ours), count, 1)
    lost, gained = ((e[:, :, None] >> np.arange(size, dtype=e.dtype)) & 1 for e in (new, old))
    b, a = (each.sum(axis=2, keepdims=True, dtype=np.uint8) for each in (lost, gained))
    reached = (new[:, :, None] & old[:, None]) == 0
    pairs = _INVERSES.take((b + 1 + a.swapaxes(1, 2)) * reached)
    by_player = np.concatenate([gained / np.maximum(a, 1), np.ones(a.shape)], axis=2)
    sums = pairs @ (weights * _FACTORIALS[a] * by_player) * _FACTORIALS[b]
    table = sums[:, :, :-1] - sums[:, :, -1:] * (lost / np.maximum(b, 1))
    taken = table.reshape(-1, size).take((places + leaves * new.shape[1]).T, axis=0)
    return np.asarray(taken.reshape(ours.shape[1], -1))


def _distinct(sets: Any, size: int) -> tuple[Any, Any]:
    """Return a few sets for each leaf, or for all, and each row's place among them."""
    if 2**size <= min(sets.shape[1], 128):
        return np.arange(2**size, dtype=sets.dtype)[None], sets.astype(np.intp)
    order, leaves = np.argsort(sets, axis=1, kind="stable"), np.arange(len(sets))[:, None]
    ordered, places = sets[leaves, order], np.empty(sets.shape, dtype=np.intp)
    ranks = (ordered != np.hstack([ordered[:, :1], ordered[:, :-1]])).cumsum(axis=1)
    distinct = np.zeros((len(sets), ranks.max() + 1), dtype=sets.dtype)
    distinct[leaves, ranks], places[leaves, order] = ordered, ranks
    return distinct, places


def _in_groups(trees: Sequence[TreeNodes], rows: int) -> Iterator[Sequence[TreeNodes]]:
    step = max(4 * CELLS_AT_ONCE // (rows + 100) // max(len(tree.left) for tree in trees), 1)
    return (trees[start : start + step] for start in range(0, len(trees), step))
