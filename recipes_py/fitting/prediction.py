"""The one path from baked rows to predictions in the outcome's units, for any number of candidates.

`predict`, `last_fit`, every search and `pcr()` take it. `scoring.py` goes on from there.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names
from recipes_py.columns.levels import Levels, levels_of, places_among
from recipes_py.columns.schema import NOMINAL, type_of
from recipes_py.fitting.outcome import OutcomeScale
from recipes_py.models.core.model import on_usable_rows
from recipes_py.modes.base import Mode, Predictions
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.sparse.matrix import Numbers
from recipes_py.steps.core.prepped import PreppedStep
from recipes_py.tailors.adjustments import Target


@frozen(eq=False)
class Outcomes:
    """What a model predicts, and how that is taken back to the scale on which it is judged."""

    mode: Mode
    scales: tuple[OutcomeScale, ...]
    classes: Levels = ()

    @classmethod
    def of(
        cls, mode: Mode, names: Names, steps: Sequence[PreppedStep], classes: Levels = ()
    ) -> Outcomes:
        return cls(mode, tuple([OutcomeScale.of(name, tuple(steps)) for name in names]), classes)

    @property
    def changed(self) -> bool:
        """Whether the truth, too, must go through some steps."""
        return any(scale.applied for scale in self.scales)

    @property
    def are_the_users(self) -> bool:
        """Whether predictions are values of the outcomes as the user gave them."""
        return all(scale.is_the_users for scale in self.scales)

    @property
    def names(self) -> Names:
        return tuple([scale.name for scale in self.scales])

    @property
    def target(self) -> Target:
        return Target(self.names, self.classes)

    def labelled(self, values: Floats) -> Predictions:
        """Return some candidates' values for some rows, with their axes named."""
        return self.mode.predictions(values, self.names, self.classes)

    def undo(self, values: Floats) -> Floats:
        """Take predictions back to the outcomes' own units."""
        if not any(scale.undone for scale in self.scales):
            return values
        if len(self.scales) == 1:
            return self.scales[0].undo(values)
        each = [scale.undo(values[:, :, at]) for at, scale in enumerate(self.scales)]
        return np.stack(each, axis=2)

    def truth_frame(self, rows: Batch) -> pd.DataFrame | None:
        """Return the outcomes of some input rows, or None if they lack any."""
        columns = {scale.name: scale.truth(rows) for scale in self.scales}
        known = {name: each.array for name, each in columns.items() if each is not None}
        return pd.DataFrame(known) if known and len(known) == len(columns) else None

    def truth(self, rows: Batch) -> Batch:
        """Return input rows as metrics take them. Any class that the model lacks comes last."""
        names, classes = self.names, self.classes
        if self.changed:
            frame = self.truth_frame(rows)
            assert frame is not None
            rows = rows.with_frame(frame)
            if classes and type_of(column := frame[names[0]]) in NOMINAL:
                found = levels_of(pd.Series(column.dropna().tolist(), dtype=object))
                places = places_among(found, classes)
                classes += tuple([c for c, at in zip(found, places, strict=True) if at < 0])
        levels = {names[0]: classes} if classes else {}
        # As in R, importance weights affect the fit but not the metrics.
        weights = rows.weights if rows.weights and rows.weights.frequency else None
        return rows.with_outcomes(names, levels, weights)


def predictions(
    rows: Batch,
    baked: Batch,
    x: Numbers,
    predict: Callable[[Any], Floats],
    outcomes: Outcomes,
    *,
    takes_missing: bool = False,
    finite: bool = False,
) -> Predictions:
    """Return each candidate's predictions for each of the `rows`, with NaN where there are none.

    `baked` is those rows after the steps, which may have dropped or moved some, and `x` has its
    predictors. `predict` gives all the candidates' values for the usable rows of `x`. If `x` is
    known to be `finite`, every row is usable.
    """
    values = predict(x) if finite and len(x) else on_usable_rows(x, predict, takes_missing)
    if baked.ids is not rows.ids:
        places = baked.rows_of(rows.ids)
        nothing = np.full((len(values), 1, *values.shape[2:]), np.nan)
        values = np.concatenate([values, nothing], axis=1)[:, places]
    return outcomes.labelled(outcomes.undo(values))
