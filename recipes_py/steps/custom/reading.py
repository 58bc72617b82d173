"""Which columns a function could read, on any rows, from its compiled code.

Trying a function shows only the branches that those rows take.
"""

from __future__ import annotations

import dis
import inspect
import re
from collections.abc import Iterator, Mapping
from functools import partial
from types import CodeType, FunctionType
from typing import Any, TypeAlias

import pandas as pd

from recipes_py.columns.frames import Names

Operation: TypeAlias = tuple[str, Any]

_OTHER = object()
_IGNORED = ("EXTENDED_ARG", "NOP", "MAKE_CELL", "LOAD_CLOSURE", "PRECALL")


def named_columns(function: Any, names: Names) -> Names | None:
    """The columns of a function that uses its frame only as `d["a"]`, `d.b` or `d[["a", "b"]]`.

    None if it does anything else with the frame, and so could read any column.
    """
    if not isinstance(function, FunctionType) or not function.__code__.co_argcount:
        return None
    code = function.__code__
    keys = _keys(code, code.co_varnames[0], _variables(function), names)
    return None if keys is None else tuple([name for name in names if name in keys])


def mentioned(value: Any, depth: int = 4) -> set[str]:
    """The text and attribute names in a function, in its variables and in those that it calls."""
    if isinstance(value, str):
        return {value}
    found: set[str] = set()
    parts: Any = ()
    if isinstance(value, CodeType):
        attributes = {name for kind, name in _operations(value) if kind == "attribute"}
        found = {name for name in attributes if not hasattr(pd.Series, name)}
        parts, depth = value.co_consts, depth + 1
    elif isinstance(value, FunctionType):
        variables, code = _variables(value), value.__code__
        used = (*code.co_names, *code.co_freevars, *code.co_varnames)
        parts = [code, *[variables.get(name) for name in used]]
    elif isinstance(value, partial):
        parts = [value.func, *value.args, *value.keywords.values()]
    elif isinstance(value, list | tuple):
        parts = value
    return found.union(*[mentioned(part, depth - 1) for part in parts if depth > 0])


def uses_argument(function: Any, position: int) -> bool:
    """Whether a function may look at one of its positional arguments."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code is None or code.co_argcount <= position:
        return True
    name = code.co_varnames[position]
    return name in code.co_cellvars or ("local", name) in _operations(code)


def _variables(function: FunctionType) -> dict[str, Any]:
    parameters = inspect.signature(function, follow_wrapped=False).parameters.values()
    try:
        enclosed = inspect.getclosurevars(function).nonlocals
    except ValueError:
        enclosed = dict.fromkeys(function.__code__.co_freevars, _OTHER)
    return {**function.__globals__, **enclosed, **{p.name: p.default for p in parameters}}


def _operations(code: CodeType) -> Iterator[Operation]:
    """A function's instructions, in terms that hold for every version of Python."""
    for each in dis.get_instructions(code):
        name, value = each.opname, each.argval
        if name in _IGNORED:
            continue
        if "FAST" in name or "DEREF" in name:
            # From Python 3.13, one instruction may do two of these.
            variables = value if isinstance(value, tuple) else (value,)
            verbs = re.findall("LOAD|STORE|DELETE", name)
            for verb, variable in zip(verbs, variables, strict=False):
                yield "local" if verb == "LOAD" else "store", variable
        elif name in ("LOAD_CONST", "LOAD_SMALL_INT"):
            yield "constant", value
        elif name in ("LOAD_ATTR", "LOAD_METHOD"):
            yield "attribute", value
        elif name == "BINARY_SUBSCR" or (name, each.argrepr) == ("BINARY_OP", "[]"):
            yield "item", None
        else:
            yield name, value


def _keys(code: CodeType, frame: str, known: Mapping[str, Any], names: Names) -> set[Any] | None:
    operations, keys = list(_operations(code)), set[Any]()
    known = {**known, **{name: _OTHER for kind, name in operations if kind == "store"}}
    found = [
        _key(operations[at + 1 :], known, names)
        for at, (kind, value) in enumerate(operations)
        if kind == "local" and value == frame
    ]
    for inner in code.co_consts:
        if isinstance(inner, CodeType) and frame in inner.co_freevars:
            own = dict.fromkeys(inner.co_varnames, _OTHER)
            found.append(_keys(inner, frame, {**known, **own}, names))
    for each in found:
        if each is None:
            return None
        keys |= each
    return keys


def _key(after: list[Operation], known: Mapping[str, Any], names: Names) -> set[Any] | None:
    """The names that are asked of the frame by the operations that follow its loading."""
    kind, value = after[0]
    if kind == "attribute":
        if value in ("get", "eval") and [k for k, _ in after[1:3]] == ["constant", "CALL"]:
            text = str(after[1][1])
            return {n for n in names if re.search(rf"(?<!\w){re.escape(str(n))}(?!\w)", text)}
        return {value} if value == "index" or not hasattr(pd.DataFrame, value) else None
    stack: list[Any] = []
    for kind, value in after:
        if kind == "constant":
            stack.append(value)
        elif kind in ("local", "LOAD_GLOBAL"):
            stack.append(known.get(value, _OTHER))
        elif kind == "BUILD_LIST" and value <= len(stack):
            start = len(stack) - value
            stack[start:] = [stack[start:]]
        elif kind == "LIST_EXTEND" and len(stack) > 1 and isinstance(stack[-1], list | tuple):
            stack[-2:] = [[*stack[-2], *stack[-1]]]
        else:
            break
    if kind != "item" or len(stack) != 1:
        return None
    keys = stack[0] if isinstance(stack[0], list) else stack
    return set(keys) if all(type(key) in (str, int) for key in keys) else None
