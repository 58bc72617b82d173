"""Renaming, and those functions in `step_mutate` that are plain arithmetic."""

from __future__ import annotations

from numbers import Real
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.lib.mixins import NDArrayOperatorsMixin

from recipes_py.columns.frames import Name
from recipes_py.fitting.sql.columns import Row, Value, as_number, baked
from recipes_py.sql import functions as f
from recipes_py.sql.terms import NoSqlError, Term
from recipes_py.steps.custom.reshaping import FittedMutate, FittedRename, OfColumn

_NUMBERS = ("double", "integer")


@baked.register
def _rename(fitted: FittedRename, row: Row) -> dict[Name, Value]:
    return {new: row.values[old] for old, new in fitted.renames.items()}


@baked.register
def _mutate(fitted: FittedMutate, row: Row) -> dict[Name, Value]:
    """Translate each function, by calling it on placeholder columns that record what it does."""
    values = dict(row.values)
    for name, expression in fitted.expressions.items():
        result, given = expression.function, _Frame(values)
        try:
            if isinstance(result, OfColumn):
                result = result.function(given[expression.reads[0]])  # type: ignore[arg-type]
            elif callable(result):
                result = result(given)
        except Exception:
            result = None
        if isinstance(result, _Column):
            values[name] = result.value
        elif isinstance(result, Real) and not isinstance(result, bool):
            values[name] = row.graph.constant(float(result))
        else:
            values[name] = row.graph.refusal(
                f"step_mutate has no SQL form for {name!r}, which is more than arithmetic and "
                "NumPy's functions on numbers. Make that column in a view, and fit without it."
            )
    return {name: values[name] for name in fitted.expressions}


class _Frame:
    def __init__(self, values: dict[Name, Value]) -> None:
        self._values = values

    def __getitem__(self, name: Name) -> _Column:
        return _Column(self._values[name])

    def __getattr__(self, name: str) -> _Column:
        if hasattr(pd.DataFrame, name):
            raise NoSqlError
        return self[name]


class _Column(NDArrayOperatorsMixin):
    def __init__(self, value: Value) -> None:
        self.value = value

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            raise NoSqlError
        numbers = [each._number() if isinstance(each, _Column) else float(each) for each in inputs]
        return _Column(f.UFUNCS[ufunc.__name__](*numbers))

    def _refuse(self, *given: Any, **options: Any) -> NoReturn:
        raise NoSqlError

    __array__ = __array_function__ = __bool__ = _refuse

    def _number(self) -> Term:
        # The sum of two booleans is their "or", and of two texts a longer one.
        if not (isinstance(self.value, Term) or getattr(self.value, "type", "") in _NUMBERS):
            raise NoSqlError
        return as_number(self.value)
