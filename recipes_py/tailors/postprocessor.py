"""Adjustments that are ready to apply. This is what a fitted workflow holds and saves."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from attrs import frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.levels import require_distinct_columns
from recipes_py.errors import located
from recipes_py.numerics.arrays import Floats
from recipes_py.tailors.adjustments import Adjustment, Extras, Target
from recipes_py.tailors.calibration import Calibration


@frozen(eq=False)
class Postprocessor:
    adjustments: tuple[Adjustment, ...]
    target: Target

    @classmethod
    def of(
        cls,
        adjustments: Sequence[Adjustment],
        target: Target,
        values: Floats | None = None,
        truth: Batch | None = None,
    ) -> Postprocessor:
        """Learn from one candidate's predictions for some rows, if any adjustment learns."""
        require_distinct_columns(target.classes, target.outcomes)
        if values is not None and truth is not None:
            flat = np.column_stack([values, truth.y])
            usable = np.isfinite(flat).all(axis=1) & (True if truth.w is None else truth.w > 0)
            usable &= truth.y < len(target.classes) if target.classes else True
            values, truth = values[usable], truth.take(np.flatnonzero(usable))
        fitted = []
        for each in adjustments:
            with located(each.name):
                fitted.append(each.fit(values, truth, target))
                values = None if values is None else fitted[-1].apply(values, target, {})
        return cls(tuple(fitted), target)

    saved_as = "the tailor"

    def apply(self, values: Floats) -> tuple[Floats, Extras]:
        """One candidate's adjusted predictions. A row that had none still has none."""
        extras: Extras = {}
        missing = np.isnan(values)
        for each in self.adjustments:
            with located(each.name):
                values = each.apply(values, self.target, extras)
        return np.where(missing, np.nan, values), extras


def calibration_among(adjustments: Sequence[Adjustment]) -> Calibration | None:
    return next((each for each in adjustments if isinstance(each, Calibration)), None)
