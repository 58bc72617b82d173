"""The one path from baked rows to predictions in the outcome's units, for any number of candidates.

`predict`, `last_fit`, every search and `pcr()` take it. `scoring.py` goes on from there.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names
from recipes_py.columns.levels import Levels, levels_of, places_among
from recipes_py.columns.schema import NOMINAL, type_of
from recipes_py.fitting.outcome import OutcomeScale
from recipes_py.models.core.model import on_usable_rows
from recipes_py.numerics.arrays import Floats
from recipes_py.steps.core.prepped import PreppedStep
from recipes_py.tailors.adjustments import Target


@frozen(eq=False)
class Outcomes:
    """What a model predicts, and how that is taken back to the scale on which it is judged."""

    scales: tuple[OutcomeScale, ...]
    classes: Levels = ()

    @classmethod
    def of(cls, names: Names, steps: Sequence[PreppedStep], classes: Levels = ()) -> Outcomes:
        return cls(tuple([OutcomeScale.of(name, tuple(steps)) for name in names]), classes)

    @property
    def changed(self) -> bool:
        """Whether the truth, too, must go through some steps."""
        return any(scale.applied for scale in self.scales)

    @property
    def are_the_users(self) -> bool:
        """Whether predictions are values of the outcomes as the user gave them."""
        return all(scale.is_the_users for scale in self.scales)

    @property
    def target(self) -> Target:
        return Target(tuple([scale.name for scale in self.scales]), self.classes)

    def undo(self, values: Floats) -> Floats:
        """Candidates by rows, and then by outcomes if there are several."""
        if not any(scale.undone for scale in self.scales):
            return values
        if len(self.scales) == 1:
            return self.scales[0].undo(values)
        each = [scale.undo(values[:, :, at]) for at, scale in enumerate(self.scales)]
        return np.stack(each, axis=2)

    def truth_frame(self, rows: Batch) -> pd.DataFrame | None:
        """The outcomes of some input rows, or None if they lack any."""
        columns = {scale.name: scale.truth(rows) for scale in self.scales}
        known = {name: each.array for name, each in columns.items() if each is not None}
        return pd.DataFrame(known) if known and len(known) == len(columns) else None

    def truth(self, rows: Batch) -> Batch:
        """Input rows as metrics take them. A class that the model has no place for comes last."""
        names, classes = tuple([scale.name for scale in self.scales]), self.classes
        if self.changed:
            frame = self.truth_frame(rows)
            assert frame is not None
            rows = rows.with_frame(frame)
            if classes and type_of(column := frame[names[0]]) in NOMINAL:
                found = levels_of(pd.Series(column.dropna().tolist(), dtype=object))
                places = places_among(found, classes)
                classes += tuple([c for c, at in zip(found, places, strict=True) if at < 0])
        levels = {names[0]: classes} if classes else {}
        # As in R, importances shape the fit and not the judging of it.
        weights = rows.weights if rows.weights and rows.weights.frequency else None
        if not names:
            # Clusters have no truth. One nameless outcome gives their scores the usual shape.
            return evolve(
                rows, outcomes=("",), y=np.zeros(len(rows)), weights=weights, history=None
            )
        return rows.with_outcomes(names, levels, weights)


def predictions(
    rows: Batch,
    baked: Batch,
    x: Floats,
    predict: Callable[[Floats], Floats],
    outcomes: Outcomes,
    *,
    takes_missing: bool = False,
    finite: bool = False,
) -> Floats:
    """Each candidate's predictions for each of the `rows`, with NaN where there are none.

    `baked` is those rows after the steps, which may have dropped or moved some, and `x` has its
    predictors. `predict` gives all the candidates' values for usable rows of `x`, which need not
    be looked for if all are known to be `finite`.
    """
    values = predict(x) if finite and len(x) else on_usable_rows(x, predict, takes_missing)
    if baked.ids is not rows.ids:
        places = baked.rows_of(rows.ids)
        nothing = np.full((len(values), 1, *values.shape[2:]), np.nan)
        values = np.concatenate([values, nothing], axis=1)[:, places]
    return outcomes.undo(values)
