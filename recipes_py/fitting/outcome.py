"""The scale on which an outcome is predicted and judged, when steps have changed it.

The steps after the last one that cannot be undone are undone on the predictions. The truth goes
through all the steps up to that one, skipped or not. So both are always on one scale, and that is
the outcome's own wherever every step can be undone.
"""

from __future__ import annotations

from typing import Any

import pandas as pd
from attrs import frozen

from recipes_py.columns.frames import Name
from recipes_py.errors import collecting
from recipes_py.numerics.arrays import Floats
from recipes_py.steps.base import FittedStep
from recipes_py.steps.prepped import PreppedStep, Table


@frozen(eq=False)
class OutcomeScale:
    name: Name
    applied: tuple[PreppedStep, ...]
    undone: tuple[FittedStep, ...]

    @classmethod
    def of(cls, name: Name, steps: tuple[PreppedStep, ...]) -> OutcomeScale:
        def changes_it(step: PreppedStep) -> bool:
            return name in step.writes or name in step.adds

        undone, left = [], list(steps)
        while left:
            step = left[-1]
            if step.fitted is not None and changes_it(step):
                if not step.fitted.undoable:
                    break
                undone.append(step.fitted)
            left.pop()
        applied = [s for s in left if changes_it(s) or not (s.step.skip or s.changes_rows)]
        return cls(name, tuple(applied), tuple(undone))

    def undo(self, predictions: Floats) -> Floats:
        for fitted in self.undone:
            predictions = fitted.undo(self.name, predictions)
        return predictions

    def truth(self, frame: pd.DataFrame) -> pd.Series[Any] | None:
        """The outcome of some input rows, or None if they lack what it is made from."""
        table = Table(frame)
        with collecting():
            for step in self.applied:
                table = step.apply(table)
        return table.frame[self.name] if self.name in table.frame.columns else None
