"""The rows in each node of a scikit-learn tree, found from their leaves alone.

It numbers a node before its children, and its whole left branch before the right. So once the rows
are sorted by leaf, each node's rows are a run. Their paths would take far more room in a deep tree.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from attrs import frozen

from recipes_py.numerics.arrays import Floats, Positions, positions_in_runs
from recipes_py.numerics.sparse.block import SparseBlock
from recipes_py.numerics.sparse.matrix import Numbers, placed_blocks


@frozen(eq=False)
class NodeRows:
    rows: Positions
    """Sorted by leaf."""
    starts: Positions
    stops: Positions
    """Each node's run of those rows."""

    @classmethod
    def of(cls, tree: Any, leaves: Positions, rows: Positions) -> NodeRows:
        nodes = np.arange(tree.node_count)
        last = np.where(tree.children_right < 0, nodes, tree.children_right)
        while not np.array_equal(last, further := last[last]):
            last = further
        edges = np.append(0, np.cumsum(np.bincount(leaves, minlength=len(nodes))))
        return cls(rows[np.argsort(leaves)], edges[nodes], edges[last + 1])

    def totals(self, values: Floats) -> Floats:
        """Return each node's sum of some whole numbers, of which every row has one."""
        sums = np.append(0, np.cumsum(values[self.rows]))
        return np.asarray(sums[self.stops] - sums[self.starts])

    def extremes(self, x: Numbers, nodes: Positions, columns: Positions) -> Floats:
        """Return rows of the lowest values, the highest, and whether any is missing.

        They are of each node's rows in one column. A node without values gets NaN.
        """
        found = np.empty((3, len(nodes)))
        for block, at in placed_blocks(x):
            within = np.full(x.shape[1], -1)
            within[at] = np.arange(len(at))
            if len(own := np.flatnonzero(within[columns] >= 0)):
                work: Any = self._of_sparse if isinstance(block, SparseBlock) else self._of_dense
                found[:, own] = work(block, nodes[own], within[columns[own]])
        return found

    def _of_dense(self, x: Floats, nodes: Positions, columns: Positions) -> Floats:
        sizes = self.stops[nodes] - self.starts[nodes]
        rows = self.rows[positions_in_runs(self.starts[nodes], sizes)]
        return _reduced(x[rows, np.repeat(columns, sizes)], sizes)

    def _of_sparse(self, block: SparseBlock, nodes: Positions, columns: Positions) -> Floats:
        stored, places = block.by_columns, np.full(block.shape[0], -1)
        places[self.rows] = np.arange(len(self.rows))
        counts = np.diff(stored.indptr)[columns]
        at, owners = (
            positions_in_runs(stored.indptr[columns], counts),
            np.repeat(np.arange(len(nodes)), counts),
        )
        starts, stops, own = self.starts[nodes], self.stops[nodes], places[stored.indices[at]]
        inside = (starts[owners] <= own) & (own < stops[owners])
        sizes = np.bincount(owners[inside], minlength=len(nodes))
        low, high, missing = _reduced(stored.data[at[inside]], sizes)
        fill = np.where(sizes < stops - starts, block.fill[columns], np.nan)
        return np.array([np.fmin(low, fill), np.fmax(high, fill), missing])


def _reduced(values: Floats, sizes: Positions) -> Floats:
    found, filled = np.tile([[np.nan], [np.nan], [0]], len(sizes)), sizes > 0
    if filled.any():
        firsts = (np.cumsum(sizes) - sizes)[filled]
        found[:2, filled] = np.fmin.reduceat(values, firsts), np.fmax.reduceat(values, firsts)
        found[2, filled] = np.logical_or.reduceat(np.isnan(values), firsts)
    return found
