"""What the correlations of pairs need beyond a summary, where some values are missing."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from attrs import frozen

from recipes_py.numerics.arrays import Floats, Positions


@frozen(eq=False)
class MissingMoments:
    """Sums of each column's known values, over the rows that each of some marks picks out."""

    anchor: Floats
    marked: Floats
    """The observations that have each mark."""
    sums: Floats
    """Of ones, of the values less the anchor, and of their squares: 3 by marks by columns."""

    @classmethod
    def of(cls, x: Floats, missing_indicators: Floats, counts: Floats | None) -> MissingMoments:
        """Compute the moments of rows in which NaN is a missing value. It overwrites `x`."""
        weights = (missing_indicators if counts is None else missing_indicators * counts[:, None]).T
        missing, marked = np.isnan(x), weights.sum(axis=1)
        sums, incomplete = np.empty((3, len(marked), x.shape[1])), np.flatnonzero(missing.any(0))
        np.copyto(x, 0, where=missing)
        with np.errstate(over="ignore", invalid="ignore"):
            anchor = x.sum(axis=0) / np.maximum(len(x) - np.count_nonzero(missing, axis=0), 1)
            x -= anchor
            np.copyto(x, 0, where=missing)
            sums[0] = marked[:, None]
            sums[0][:, incomplete] -= weights @ missing[:, incomplete]
            sums[1] = weights @ x
            sums[2] = weights @ np.square(x, out=x)
        return cls(anchor, marked, sums)

    @classmethod
    def merged(cls, parts: Sequence[MissingMoments]) -> MissingMoments:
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

    def rescaled(
        self, at: Positions, anchor: Floats, scale: Floats, fills: Floats
    ) -> MissingMoments:
        """Return some columns' moments in new units, with `fills` for missing values unless those
        are NaN.
        """
        powers = np.arange(3)[:, None, None]
        sums, filled = self.sums[:, :, at] / scale**powers, ~np.isnan(fills)
        missing = self.marked[:, None] - sums[0][:, filled]
        sums[:, :, filled] += missing * (fills - anchor)[filled] ** powers
        return MissingMoments(anchor, self.marked, sums)
