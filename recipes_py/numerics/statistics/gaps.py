"""What the correlations of pairs need beyond a summary, where some columns have gaps."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from attrs import frozen

from recipes_py.numerics.arrays import Floats, Positions


@frozen(eq=False)
class GapMoments:
    """Sums of each column's known values, over the rows that each of some marks picks out."""

    anchor: Floats
    marked: Floats
    """The observations that have each mark."""
    sums: Floats
    """Of ones, of the values less the anchor, and of their squares: 3 by marks by columns."""

    @classmethod
    def of(cls, x: Floats, marks: Floats, counts: Floats | None) -> GapMoments:
        """Of rows in which NaN is a gap. It reuses `x`."""
        weights = (marks if counts is None else marks * counts[:, None]).T
        missing, marked = np.isnan(x), weights.sum(axis=1)
        sums, holed = np.empty((3, len(marked), x.shape[1])), np.flatnonzero(missing.any(0))
        np.copyto(x, 0, where=missing)
        with np.errstate(over="ignore", invalid="ignore"):
            anchor = x.sum(axis=0) / np.maximum(len(x) - np.count_nonzero(missing, axis=0), 1)
            x -= anchor
            np.copyto(x, 0, where=missing)
            sums[0] = marked[:, None]
            sums[0][:, holed] -= weights @ missing[:, holed]
            sums[1] = weights @ x
            sums[2] = weights @ np.square(x, out=x)
        return cls(anchor, marked, sums)

    @classmethod
    def merged(cls, parts: Sequence[GapMoments]) -> GapMoments:
        sizes = np.array([part.sums[0].sum(axis=0) for part in parts])
        with np.errstate(over="ignore", invalid="ignore"):
            anchors = np.array([part.anchor for part in parts])
            anchor = (sizes * anchors).sum(axis=0) / np.maximum(sizes.sum(axis=0), 1)
            sums = np.sum([part.about(anchor) for part in parts], axis=0)
        return cls(anchor, np.sum([part.marked for part in parts], axis=0), sums)

    def about(self, center: Floats) -> Floats:
        """The `sums`, with another anchor."""
        (counts, sums, squares), step = self.sums, self.anchor - center
        return np.array([counts, sums + step * counts, squares + step * (2 * sums + step * counts)])

    def rescaled(self, at: Positions, anchor: Floats, scale: Floats, fills: Floats) -> GapMoments:
        """Of some columns in new units, in which `fills` stand in their gaps, unless NaN."""
        powers = np.arange(3)[:, None, None]
        sums, filled = self.sums[:, :, at] / scale**powers, ~np.isnan(fills)
        gaps = self.marked[:, None] - sums[0][:, filled]
        sums[:, :, filled] += gaps * (fills - anchor)[filled] ** powers
        return GapMoments(anchor, self.marked, sums)
