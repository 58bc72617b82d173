"""The groups that `by` makes of a frame's rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.frames import Name, column_of
from recipes_py.numerics.arrays import Floats, Mask, Positions


@frozen(eq=False)
class Groups:
    codes: Positions
    """Each row's group."""
    count: int

    @classmethod
    def by(
        cls, frame: pd.DataFrame, by: Name | Sequence[Name] | None
    ) -> tuple[pd.DataFrame, Groups]:
        """Return a row of keys for each group, in sorted order, and the groups."""
        names = list(by) if isinstance(by, list | tuple) else [by]
        if by is None or not names:
            return pd.DataFrame(index=range(1)), cls(np.zeros(len(frame), dtype=np.intp), 1)
        columns = {name: column_of(frame, name, "by").array for name in names}
        keys = pd.DataFrame(columns, copy=False)
        codes = keys.groupby(list(keys), dropna=False, observed=True).ngroup().to_numpy()
        groups = cls(codes.astype(np.intp, copy=False), int(codes.max(initial=-1)) + 1)
        return keys.take(groups.firsts()).reset_index(drop=True), groups

    def firsts(self) -> Positions:
        """Return each group's first row."""
        firsts = np.zeros(self.count, dtype=np.intp)
        firsts[self.codes[::-1]] = np.arange(len(self.codes))[::-1]
        return firsts

    def rows(self) -> list[Positions]:
        """Return the positions of each group's rows."""
        if self.count < 2:
            return [np.arange(len(self.codes))] * self.count
        # Small integers are sorted in linear time.
        order = np.argsort(self.codes.astype(np.min_scalar_type(self.count)), kind="stable")
        return np.split(order, self.sums().cumsum().astype(np.intp)[:-1])

    def sums(self, values: Floats | Mask | None = None, weights: Floats | None = None) -> Floats:
        """Return each group's weighted sum of some values, or else its weight."""
        both = values is not None and weights is not None
        terms = values * weights if both else weights if values is None else values  # type: ignore[operator]
        return np.bincount(self.codes, terms, self.count).astype(float, copy=False)


def groups_of(
    frame: pd.DataFrame, by: Name | Sequence[Name] | None
) -> tuple[pd.DataFrame, list[Positions]]:
    """Return a row of keys for each group, in sorted order, and the positions of its rows."""
    keys, groups = Groups.by(frame, by)
    return keys, groups.rows()
