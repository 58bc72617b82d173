"""A formula's terms and calls."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from recipes_py.columns.frames import Name
from recipes_py.columns.levels import MISSING
from recipes_py.columns.schema import NUMERIC
from recipes_py.fitting.sql.bases import expanded
from recipes_py.fitting.sql.columns import Row, SqlNominal, as_nominal, as_number, baked
from recipes_py.fitting.sql.inputs import Input, is_long, on_typed_numbers
from recipes_py.formula.calls import Call, CallWalk
from recipes_py.formula.model_matrix import Factor, ModelMatrix
from recipes_py.sql import functions as f
from recipes_py.sql.table import compared_with
from recipes_py.sql.terms import NoSqlError, Term, cases
from recipes_py.steps.core.levels import Recoding
from recipes_py.steps.terms.formula_terms import FittedTerms

_COMPARISONS: dict[type, Callable[[Term, Any], Term]] = {
    ast.Eq: Term.equals,
    ast.NotEq: Term.differs,
    ast.Lt: Term.__lt__,
    ast.LtE: Term.__le__,
    ast.Gt: Term.__gt__,
    ast.GtE: Term.__ge__,
}
_UFUNC_NAMES = {"abs": "absolute", "ceiling": "ceil", "pmin": "minimum", "pmax": "maximum"}


@baked.register
def _terms(fitted: FittedTerms, row: Row) -> dict[Name, Term]:
    return dict(zip(fitted.matrix.names, matrix_columns(fitted.matrix, row), strict=True))


def matrix_columns(matrix: ModelMatrix, row: Row) -> list[Term]:
    columns = []
    for first, *others in matrix.terms:
        block = _factor_columns(first, row)
        for factor in others:
            block = [a * b for b in _factor_columns(factor, row) for a in block]
        columns += block
    return columns


def _factor_columns(factor: Factor, row: Row) -> list[Term]:
    source = factor.source
    try:
        if isinstance(source, Call):
            value = _Translator(source, factor, row).result()
        else:
            value = row.values[source]
        if factor.contrast:
            return as_nominal(value).contrasted(factor.contrast, row.scores_unseen)
        return value if isinstance(value, list) else [as_number(value)]
    except NoSqlError as error:
        label = source.text if isinstance(source, Call) else source
        raise NoSqlError(f"in the term {label!r}, {error}") from None


class _Translator(CallWalk):
    """Works out a call as SQL terms. Conditions are 1, 0 or missing."""

    def __init__(self, call: Call, factor: Factor, row: Row) -> None:
        self._row, self._learned = row, iter(factor.learned)
        values = {name: row.values[name] for name in call.columns}
        for name, (type, levels) in factor.inputs.items():
            if type == "ordered" and isinstance(levels, tuple):
                values[name] = row.nominal(name).recoded(Recoding(levels, True, others=MISSING))
        super().__init__(call, values)

    def _arithmetic(self, ufunc: np.ufunc, *operands: Any) -> Any:
        if ufunc in (np.mod, np.floor_divide):
            raise NoSqlError("%% and %/% round otherwise in each database")
        return _ufunc(ufunc.__name__, *operands)

    def _logical(self, combine: Callable[..., Any], operands: list[Any]) -> Term:
        return f.indicator(combine(*[self._term(each).differs(0) for each in operands]))

    def _term(self, value: Any) -> Term:
        number = _number(value)
        return number if isinstance(number, Term) else self._row.graph.constant(number)

    def _compared(self, op: type, left: Any, right: Any) -> Term:
        if _is_numeric(left) and _is_numeric(right):
            a, b = self._side(left, right), self._side(right, left)
            return f.indicator(_COMPARISONS[op](self._term(a), b))
        column, given = (right, left) if isinstance(left, str | int | float) else (left, right)
        levels = tuple(given) if isinstance(given, list) else (given,)
        fixed = all(isinstance(level, str | int | float) for level in levels)
        dated = isinstance(column, Input) and column.type.startswith("date")
        if dated or not fixed or op not in (ast.Eq, ast.NotEq, ast.In):
            raise NoSqlError("only numbers can be compared, or levels matched with fixed ones")
        if _is_numeric(column) and not any(isinstance(n, str) or is_long(n) for n in levels):
            return f.indicator(self._term(column).among(levels))
        same = op is not ast.NotEq
        return as_nominal(column).lookup(levels, [same] * len(levels), unknown=not same)

    def _side(self, value: Any, other: Any) -> Any:
        """Return one side of a comparison. A column meets a constant in its own precision."""
        if isinstance(value, Input) and is_long(other):
            return compared_with(value.raw, other)
        if isinstance(other, Input) and is_long(value):
            return 0.0
        if isinstance(value, Input) and isinstance(other, int | float):
            return on_typed_numbers(value, value.number(), [other])
        return _number(value)

    def _called(self, name: str, given: list[Any], options: dict[str, Any]) -> Any:
        match name, [*given, *options.values()]:
            case "c", values:
                return values
            case "I", [x]:
                return x
            case "as_numeric", [x]:
                return _number(x)
            case "factor" | "as_factor" | "C" | "ordered" | "relevel", _ if given:
                levels = options.get(
                    "levels", given[1] if given[1:] and name != "relevel" else None
                )
                if levels is None:
                    return given[0]
                return as_nominal(given[0]).recoded(Recoding(tuple(levels), False, others=MISSING))
            case "ifelse", _:
                return self._chosen(*given, **options)
            case "log", [x, *base] if given:
                return _ufunc("divide", _ufunc("log", x), math.log(*base or [math.e]))
            case "poly" | "bs" | "ns", _:
                return expanded(next(self._learned), self._term(given[0]))
            case "scale", _:
                center, scale = next(self._learned)
                return (self._term(given[0]) - center) / scale
            case "center", _:
                return self._term(given[0]) - next(self._learned)
            case "mean" | "median" | "sd" | "min" | "max", _:
                return next(self._learned)
            case "pmin" | "pmax", values:
                return reduce(lambda a, b: _ufunc(_UFUNC_NAMES[name], a, b), values)
            case _, values if given and _UFUNC_NAMES.get(name, name) in f.UFUNCS:
                return _ufunc(_UFUNC_NAMES.get(name, name), *values)
        raise NoSqlError(f"{name}() is not translated")

    def _chosen(self, test: Any, yes: Any, no: Any) -> Term | SqlNominal:
        holds = self._term(test).differs(0)
        if isinstance(yes, str) and isinstance(no, str):
            return SqlNominal.of_codes(f.indicator(holds), (no, yes))
        if not (_is_numeric(yes) and _is_numeric(no)):
            raise NoSqlError("ifelse() must choose between numbers, or between two fixed texts")
        return cases([(holds, _number(yes)), (~holds, _number(no))])


def _is_numeric(value: Any) -> bool:
    if isinstance(value, Input):
        return value.type in NUMERIC
    return isinstance(value, Term | int | float)


def _number(value: Any) -> Any:
    if isinstance(value, Input | Term):
        return as_number(value)
    if not isinstance(value, int | float):
        raise NoSqlError("arithmetic needs single numbers")
    return float(value)


def _ufunc(name: str, *values: Any) -> Any:
    numbers = list(map(_number, values))
    if any(isinstance(each, Term) for each in numbers):
        return f.UFUNCS[name](*numbers)
    return float(getattr(np, name)(*numbers))
