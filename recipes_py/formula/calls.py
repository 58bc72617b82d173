"""Calls in a model's formula, such as `log(x)` or `I(a^2)`, with the meaning they have in R.

They are interpreted from a list of known functions and never handed to Python to run, so a formula
can be saved with a model and opened safely.
"""

from __future__ import annotations

import ast
import operator
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from copy import deepcopy
from datetime import date
from functools import lru_cache, reduce
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.frames import Name, Names
from recipes_py.columns.levels import as_text
from recipes_py.columns.schema import DATED, type_of
from recipes_py.errors import ArgumentError, RecipesError, listed
from recipes_py.formula.call_functions import (
    CONSTANTS,
    FUNCTIONS,
    LEARNERS,
    POINTWISE,
    as_numbers,
    as_times,
)
from recipes_py.formula.names import NameLookup
from recipes_py.formula.syntax import QUOTED, quoted

_WORD = re.compile(
    rf"""(?P<literal>"[^"]*"|'[^']*'|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?(?![\w.]))
    | (?P<quoted>{QUOTED}) | Q\(\s*(?P<mark>["'])(?P<q>.*?)(?P=mark)\s*\)
    | (?P<mark_>%in%|%/%|%%|\^|&&?|\|\|?|!(?!=)|[{{}}])
    | (?P<word>[\w.]+)(?P<after>\s*(?:\(|=(?!=)))?""",
    re.VERBOSE | re.DOTALL,
)
_AS_PYTHON = {"^": "**", "%%": "%", "%/%": "//", "%in%": " in ", "!": " not ", "{": "(", "}": ")"}
_AS_PYTHON |= {"&": " and ", "&&": " and ", "|": " or ", "||": " or "}
_OPERATORS: dict[type, np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.Mod: np.mod,
    ast.FloorDiv: np.floor_divide,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_COMPARISONS: dict[type, Callable[..., Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: pd.Series.isin,
}


@frozen
class Call:
    text: str
    """As the user wrote it, which is also the name of its term."""
    code: str
    """The same in Python's syntax, with `_0`, `_1`... for `columns`."""
    columns: Names

    @classmethod
    def parse(cls, text: str, lookup: NameLookup) -> Call:
        columns: dict[Name, int] = {}

        def translated(found: re.Match[str]) -> str:
            word = found["word"]
            if found["literal"] or found["mark_"]:
                return found["literal"] or _AS_PYTHON[found["mark_"]]
            if found["after"]:
                return re.sub(r"^(np|numpy|math)\.", "", word).replace(".", "_") + found["after"]
            if word in CONSTANTS and word not in lookup:
                return repr(CONSTANTS[word])
            name = lookup.find(word or found["quoted"] or quoted(found["q"]))
            return f"_{columns.setdefault(name, len(columns))}"

        call = cls(text, _WORD.sub(translated, text).strip(), tuple(columns))
        if "%%" in text or "%/%" in text:
            call = evolve(call, code=ast.unparse(_RemaindersFirst().visit(deepcopy(call.tree))))
        if unknown := call.functions - FUNCTIONS.keys() - LEARNERS.keys():
            raise ArgumentError(
                f"a formula cannot call {listed(sorted(unknown))}. Add the column to the data "
                f"first, or use one of {', '.join(sorted([*FUNCTIONS, *LEARNERS]))}."
            )
        if not columns:
            raise ArgumentError(f"{text!r} in the formula uses no column.")
        return call

    @property
    def functions(self) -> set[str]:
        calls = [node for node in ast.walk(self.tree) if isinstance(node, ast.Call)]
        return {ast.unparse(call.func) for call in calls}

    @property
    def row_wise(self) -> bool:
        return self.functions <= POINTWISE

    def evaluate(self, frame: pd.DataFrame, learned: list[Any]) -> Any:
        """Return a Series, or a matrix for a basis.

        What must be learned is added to `learned`, once.
        """
        try:
            with np.errstate(all="ignore"):
                value = _Interpreter(self, frame, learned).result()
        except RecipesError:
            raise
        except (TypeError, ValueError, LookupError, RecursionError) as error:
            raise ArgumentError(f"cannot work out {self.text!r}: {error}") from None
        if np.ndim(value) == 0 or len(value) != len(frame):
            raise ArgumentError(f"{self.text!r} does not give a value for each row.")
        return value if np.ndim(value) == 2 else pd.Series(value, name=self.text)

    @property
    def tree(self) -> ast.expr:
        try:
            return _parsed(self.code)
        except SyntaxError:
            raise ArgumentError(f"{self.text!r} in the formula is not well formed.") from None
        except RecursionError:
            raise ArgumentError("A call in the formula is too long to read.") from None


@lru_cache(maxsize=1024)
def _parsed(code: str) -> ast.expr:
    return ast.parse(code, mode="eval").body


class _RemaindersFirst(ast.NodeTransformer):
    """R reads `a * b %% c` as `a * (b %% c)`, and Python from left to right."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        left = node.left
        if (
            isinstance(node.op, ast.Mod | ast.FloorDiv)
            and isinstance(left, ast.BinOp)
            and isinstance(left.op, ast.Mult | ast.Div)
            and left.col_offset == node.col_offset  # It has no brackets of its own.
        ):
            left.right = ast.BinOp(left.right, node.op, node.right)
            return left
        return node


class CallWalk(ABC):
    """Works out a call from its leaves up. A subclass says what each kind of node gives.

    The order is the same for every subclass, so each meets what was learned in the same order.
    """

    def __init__(self, call: Call, columns: Mapping[Name, Any]) -> None:
        self._call, self._columns = call, columns

    def result(self) -> Any:
        return self._value(self._call.tree)

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=value):
                return value
            case ast.Name(id=name):
                return self._columns[self._call.columns[int(name[1:])]]
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return list(map(self._value, items))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return self._logical(operator.invert, [self._value(operand)])
            case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
                return self._arithmetic(_OPERATORS[type(op)], self._value(operand))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return self._arithmetic(_OPERATORS[type(op)], self._value(left), self._value(right))
            case ast.BoolOp(op=op, values=parts):
                join = operator.and_ if isinstance(op, ast.And) else operator.or_
                return self._logical(lambda *own: reduce(join, own), list(map(self._value, parts)))
            case ast.Compare(left=left, ops=[op], comparators=[right]) if type(op) in _COMPARISONS:
                return self._compared(type(op), self._value(left), self._value(right))
            case ast.Call(func=ast.Name(id=name), args=given, keywords=keywords):
                options = {str(each.arg): self._value(each.value) for each in keywords}
                return self._called(name, list(map(self._value, given)), options)
        raise ValueError("a formula takes only arithmetic, comparisons and known functions")

    @abstractmethod
    def _arithmetic(self, ufunc: np.ufunc, *operands: Any) -> Any: ...

    @abstractmethod
    def _logical(self, combine: Callable[..., Any], operands: list[Any]) -> Any: ...

    @abstractmethod
    def _compared(self, op: type, left: Any, right: Any) -> Any: ...

    @abstractmethod
    def _called(self, name: str, given: list[Any], options: dict[str, Any]) -> Any: ...


class _Interpreter(CallWalk):
    def __init__(self, call: Call, frame: pd.DataFrame, learned: list[Any]) -> None:
        super().__init__(call, {name: frame[name].reset_index(drop=True) for name in call.columns})
        self._learned, self._used = learned, 0

    def _arithmetic(self, ufunc: np.ufunc, *operands: Any) -> Any:
        if set(map(_type_of, operands)) == DATED:
            raise TypeError("a date counts days, and a time seconds. Put as.Date() round the time.")
        return ufunc(*map(as_numbers, operands))

    def _logical(self, combine: Callable[..., Any], operands: list[Any]) -> Any:
        return combine(*[_compared(operator.ne, as_numbers(each), 0) for each in operands])

    def _compared(self, op: type, left: Any, right: Any) -> Any:
        return _compared(_COMPARISONS[op], left, right)

    def _called(self, name: str, given: list[Any], options: dict[str, Any]) -> Any:
        if name in FUNCTIONS:
            return FUNCTIONS[name](*given, **options)
        learn, apply = LEARNERS[name]
        x = as_numbers(given[0])
        if self._used == len(self._learned):
            self._learned.append(learn(x[np.isfinite(x)], *given[1:], **options))
        self._used += 1
        return apply(self._learned[self._used - 1], x)


def _type_of(value: Any) -> str:
    if isinstance(value, pd.Series):
        return type_of(value)
    return "date" if isinstance(value, date) else "other"


def _compared(compare: Callable[..., Any], left: Any, right: Any) -> pd.Series[Any]:
    """Compare two values. As in R, comparing with a missing value gives a missing value."""
    sides = [_comparable(left, right, compare), _comparable(right, left, compare)]
    columns = [side for side in sides if isinstance(side, pd.Series)]
    result: pd.Series[Any] = pd.Series(compare(*sides)).astype("boolean")
    return result.mask(reduce(operator.or_, (column.isna() for column in columns)))


def _comparable(side: Any, other: Any, compare: Callable[..., Any]) -> Any:
    """Return one side of a comparison, in a form that suits the constants on the other."""
    if isinstance(side, date):
        return side.isoformat()
    if isinstance(side, np.ndarray) and side.ndim:
        side = pd.Series(side)
    if not isinstance(side, pd.Series):
        return side
    kind, constants = type_of(side), other if isinstance(other, list) else [other]
    if kind in DATED:
        if not isinstance(other, list):
            return as_times(side)
        wanted = {pd.Timestamp(each, tz=as_times(side).dt.tz): each for each in other}
        return as_times(side).map(lambda time: wanted.get(time, ""), na_action="ignore")
    if kind == "string" and any(isinstance(each, int | float) for each in constants):
        raise TypeError("it compares text with a number")
    texts = tuple([each for each in constants if isinstance(each, str)])
    if texts and kind != "string" and compare in (operator.eq, operator.ne, pd.Series.isin):
        return as_text(side, texts)
    return side
