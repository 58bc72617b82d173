"""Rows as a boosting library gets them: under their own names and levels, in units that suit it."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.levels import Levels
from recipes_py.models.estimators.shared import are_booleans
from recipes_py.numerics.arrays import Floats


@frozen(eq=False)
class Features:
    """The predictors' names and levels, so that the library's own tools show them."""

    names: tuple[str, ...]
    levels: dict[int, Levels]
    """The levels of each nominal predictor, by its position."""
    ordered: tuple[int, ...]
    """The positions of those whose levels have an order, and which are split as numbers."""

    @classmethod
    def of(cls, batch: Batch, forbidden: str) -> Features:
        """Make distinct names, with underscores for the characters that match `forbidden`."""
        names: dict[str, None] = {}
        for name in batch.predictors:
            own = re.sub(forbidden, "_", str(name)) or "_"
            while own in names:
                own += "_"
            names[own] = None
        nominal = {name for name, levels in batch.levels.items() if not are_booleans(levels)}
        places = {name: at for at, name in enumerate(batch.predictors) if name in nominal}
        levels = {at: _plain(batch.levels[name]) for name, at in places.items()}
        return cls(
            tuple(names), levels, tuple([places[name] for name in batch.ordered if name in nominal])
        )

    @property
    def unordered(self) -> list[int]:
        return [at for at in self.levels if at not in self.ordered]

    def frame(self, x: Any, nominal: list[int]) -> Any:
        """Return dense rows as a frame, in which the columns at `nominal` are categorical."""
        if not isinstance(x, np.ndarray):
            return x
        if not nominal:
            return pd.DataFrame(x, columns=list(self.names), copy=False)
        columns: dict[str, Any] = dict(zip(self.names, x.T, strict=True))
        for at in nominal:
            codes = np.nan_to_num(x[:, at], nan=-1).astype(np.intp)
            kind = pd.CategoricalDtype(list(self.levels[at]), ordered=at in self.ordered)
            columns[self.names[at]] = pd.Categorical.from_codes(codes, dtype=kind)
        return pd.DataFrame(columns, copy=False)


@frozen(eq=False)
class LabelledRows:
    """Some rows to train on or to watch, as numbers."""

    x: Any
    y: Any
    w: Floats | None

    def take(self, rows: Any) -> LabelledRows:
        return LabelledRows(self.x[rows], self.y[rows], None if self.w is None else self.w[rows])

    def parted(self, held: Any) -> tuple[LabelledRows, LabelledRows | None]:
        """Return the rows that are not `held`, and the others if there are any."""
        return (self.take(~held), self.take(held)) if held.any() else (self, None)


def _plain(levels: Levels) -> Levels:
    """Return levels as all whole numbers or all text, which is what the libraries can store."""
    if all(type(level) is int for level in levels):
        return levels
    texts = tuple(map(str, levels))
    return texts if len(set(texts)) == len(texts) else tuple(map(repr, levels))
