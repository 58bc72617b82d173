"""The scale on which an outcome is predicted and judged, when steps have changed it.

The steps after the last one that cannot be undone are undone on the predictions. The truth goes
through all the steps up to that one, skipped or not. So both are always on one scale, and that is
the outcome's own wherever every step can be undone.
"""

from __future__ import annotations

from typing import Any

import pandas as pd
from attrs import frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name
from recipes_py.columns.levels import scoring_unseen_levels
from recipes_py.errors import collecting
from recipes_py.numerics.arrays import Floats
from recipes_py.steps.core.prepped import PreppedStep
from recipes_py.steps.core.step import FittedStep


@frozen(eq=False)
class OutcomeScale:
    name: Name
    """What the truth is called after the `applied` steps."""
    applied: tuple[PreppedStep, ...]
    undone: tuple[tuple[FittedStep, Name], ...]

    @classmethod
    def of(cls, name: Name, steps: tuple[PreppedStep, ...]) -> OutcomeScale:
        """Return the scale of the outcome that has this name after the steps."""
        undone, left = [], list(steps)
        while left:
            step = left[-1]
            if step.fitted is not None and _changes(step, name):
                if step.fitted.renames:
                    name = next(old for old, new in step.fitted.renames.items() if new == name)
                elif step.fitted.undoable and name in step.writes:
                    undone.append((step.fitted, name))
                else:
                    break
            left.pop()
        applied = [s for s in left if _changes(s, name) or not (s.step.skip or s.guards_rows)]
        return cls(name, tuple(applied), tuple(undone))

    @property
    def is_the_users(self) -> bool:
        """Whether predictions are values of the outcome as the user gave it."""
        changers = [step.fitted for step in self.applied if _changes(step, self.name)]
        return all(fitted is not None and fitted.keeps_values for fitted in changers)

    def undo(self, predictions: Floats) -> Floats:
        for fitted, name in self.undone:
            predictions = fitted.undo(name, predictions)
        return predictions

    def truth(self, rows: Batch) -> pd.Series[Any] | None:
        """Return the outcome of some input rows, or None if they lack what it is made from."""
        with collecting(), scoring_unseen_levels():
            for step in self.applied:
                rows = step.apply(rows)
        return rows.column(self.name) if self.name in rows.names else None


def _changes(step: PreppedStep, name: Name) -> bool:
    return name in step.writes or name in step.adds
