"""Nominal columns as numbers."""

from __future__ import annotations

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, require_room
from recipes_py.columns.contrasts import Contrast
from recipes_py.columns.frames import frame_of, names_of
from recipes_py.columns.levels import known_codes
from recipes_py.columns.schema import NOMINAL
from recipes_py.errors import listed, warn
from recipes_py.params.tunable import arg
from recipes_py.steps.base import Context, FittedStep, Step


@frozen(kw_only=True, eq=False)
class FittedDummy(FittedStep):
    contrasts: tuple[Contrast, ...]

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        pairs = list(zip(self.columns, self.contrasts, strict=True))
        names = [f"{name}_{label}" for name, contrast in pairs for label in contrast.labels]
        require_room(len(x), len(names), "the dummies", "Pool rare levels with step_other().")
        values, start = np.zeros((len(x), len(names)), order="F"), 0
        for name, contrast in pairs:
            stop = start + len(contrast.labels)
            contrast.encode(known_codes(x[name], contrast.levels), out=values[:, start:stop])
            start = stop
        return frame_of(values, names, x)

    def tidy(self) -> pd.DataFrame:
        pairs = zip(self.columns, self.contrasts, strict=True)
        rows = [(name, label) for name, contrast in pairs for label in contrast.labels]
        return pd.DataFrame(rows, columns=["terms", "columns"])


@frozen(kw_only=True)
class StepDummy(Step):
    """Replace each nominal column with a 0/1 column, `<column>_<level>`, for all levels but the
    first; with `one_hot`, for every level.

    An ordered categorical gets orthogonal polynomial contrasts, `<column>_1`, `<column>_2` and so
    on, unless `one_hot` is set. A missing value or an unknown level gives missing dummies.
    """

    one_hot: bool = arg(flag, False)
    keep_original_cols: bool = arg(flag, False)

    accepts = NOMINAL
    in_place = False
    row_wise = True
    tidy_columns = ("columns",)

    def prep(self, x: pd.DataFrame, context: Context) -> FittedDummy:
        names = names_of(x)
        contrasts = tuple(
            Contrast.of(
                context.levels(name),
                ordered=context.schema.columns[name].type == "ordered",
                one_hot=self.one_hot,
            )
            for name in names
        )
        if bare := [name for name, each in zip(names, contrasts, strict=True) if not each.labels]:
            warn(f"columns with a single level give no dummies: {listed(bare)}.")
        return FittedDummy(columns=names, contrasts=contrasts)
