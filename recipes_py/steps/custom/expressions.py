"""Functions of the frame, as `step_mutate` and its like take them."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.frames import Name, Names, names_of, pick, snapshot
from recipes_py.errors import InputError, collecting, counted


@frozen(eq=False)
class Expression:
    """A user's function of the frame, or a constant, and the columns that it was seen to need."""

    function: Any
    reads: Names

    @classmethod
    def traced(cls, function: Any, frame: pd.DataFrame, optional: Names) -> Expression:
        """Find the columns that a function needs by trying it on fewer.

        The columns that it asks for by name are enough if they give the same result as the whole
        frame. Otherwise it needs them all, but for those of `optional` that change nothing.
        """
        if not callable(function):
            return cls(function, ())
        names = names_of(frame)
        expected = cls(function, names).evaluate(frame)
        asked: list[Name] = []
        while True:
            trial = cls(function, tuple(name for name in names if name in asked))
            outcome = trial._attempt(frame)
            missing = _named_in(outcome, [name for name in names if name not in asked])
            if not missing:
                break
            asked += missing
        if isinstance(outcome, pd.Series) and outcome.equals(expected):
            return trial
        trial = cls(function, tuple(n for n in names if n in asked or n not in optional))
        outcome = trial._attempt(frame)
        return (
            trial
            if isinstance(outcome, pd.Series) and outcome.equals(expected)
            else cls(function, names)
        )

    def evaluate(self, frame: pd.DataFrame) -> pd.Series[Any]:
        """One value for each row. The function gets a copy, so it cannot change the data."""
        value = self.function
        if callable(value):
            value = value(snapshot(pick(frame, self.reads)))
        if isinstance(value, pd.Series):
            if value.index.equals(frame.index):
                return value
            if (
                len(value) == len(frame)
                and frame.index.is_unique
                and value.index.isin(frame.index).all()
            ):
                return value.reindex(frame.index)
            value = value.array
        if np.ndim(value) and np.shape(value) != (len(frame),):
            raise InputError(
                f"a function must give one value for each of {counted(len(frame), 'row')}, and "
                f"gave the shape {np.shape(value)}."
            )
        return pd.Series(value, index=frame.index)

    def _attempt(self, frame: pd.DataFrame) -> pd.Series[Any] | Exception:
        try:
            with collecting(foreign=True):
                return self.evaluate(frame)
        except Exception as error:
            return error


def _named_in(outcome: object, names: list[Name]) -> list[Name]:
    """The columns whose absence an exception complains of."""
    if not isinstance(outcome, KeyError | AttributeError | NameError):
        return []
    if isinstance(outcome, KeyError) and (exact := [n for n in names if (n,) == outcome.args]):
        return exact
    return [name for name in names if repr(name) in str(outcome)]
