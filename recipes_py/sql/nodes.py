"""sqlglot's nodes, for the few kinds of expression that queries are made of.

Functions are called by the database's own names, so that sqlglot rewrites none of them.
"""

from __future__ import annotations

import math
from typing import Any, TypeAlias

from sqlglot import exp

from recipes_py.errors import InputError

Node: TypeAlias = Any

_BINDING: dict[type, int] = {exp.Or: 1, exp.And: 2, exp.Mul: 5, exp.Div: 5}
_BINDING |= {exp.Add: 4, exp.Sub: 4, exp.DPipe: 4}
_COMPARISON = 3


def literal(value: float | str | None, dialect: str) -> Node:
    if isinstance(value, str):
        return text(value, dialect)
    if value is None or math.isnan(value):
        return exp.Null()
    if math.isinf(value):
        if dialect == "sqlite":
            return bare("9e999" if value > 0 else "-9e999")
        return double(text("Infinity" if value > 0 else "-Infinity", dialect), dialect)
    # SQLite can misread the shortest digits by one place in the last bit, which decides a tie.
    digits = f"{value:.17g}" if dialect == "sqlite" else repr(float(value)).removesuffix(".0")
    # Without an exponent, DuckDB reads a decimal and SQLite may read an integer.
    return bare(digits if "e" in digits or dialect == "postgres" else f"{digits}e0")


def bare(digits: str | int) -> Node:
    return exp.Literal(this=str(digits), is_string=False)


def text(value: str, dialect: str) -> Node:
    _require_no_nul(value)
    if dialect != "postgres" or "\\" not in value:
        return exp.Literal(this=value, is_string=True)
    # What a backslash means in PostgreSQL's quotes depends on a setting of the session.
    first, *others = [text(piece, dialect) for piece in value.split("\\")]
    pieces = [node for piece in others for node in (call("CHR", bare(92)), piece)]
    return exp.Paren(this=chain(exp.DPipe, first, *pieces))


def identifier(name: str) -> Node:
    _require_no_nul(name)
    return exp.Identifier(this=name, quoted=True)


def cast(node: Node, type: str) -> Node:
    return exp.Cast(this=node, to=exp.DataType(this=exp.DataType.Type.USERDEFINED, kind=type))


def double(node: Node, dialect: str) -> Node:
    return cast(node, {"duckdb": "DOUBLE", "sqlite": "REAL", "postgres": "FLOAT8"}[dialect])


def call(name: str, *arguments: Node) -> Node:
    return exp.Anonymous(this=name, expressions=list(arguments))


def chain(kind: type[Node], first: Node, *others: Node) -> Node:
    binding = _BINDING.get(kind, _COMPARISON)
    node = _operand(first, binding + (binding == _COMPARISON))
    # Both sides of a division are doubles already, so sqlglot need add no cast.
    options = {"typed": True} if kind is exp.Div else {}
    for other in others:
        node = kind(this=node, expression=_operand(other, binding + 1), **options)
    return node


def case(keyed: bool, *parts: Node) -> Node:
    """From perhaps a key, then conditions and values in turn, and last the default."""
    pairs = zip(parts[keyed:-1:2], parts[keyed + 1 :: 2], strict=True)
    return exp.Case(
        this=parts[0] if keyed else None,
        ifs=[exp.If(this=test, true=value) for test, value in pairs],
        default=None if isinstance(parts[-1], exp.Null) else parts[-1],
    )


def without_nan(node: Node, dialect: str) -> Node:
    return call("NULLIF", node, double(text("NaN", dialect), dialect))


def is_null(node: Node) -> Node:
    return chain(exp.Is, node, exp.Null())


def negation(node: Node) -> Node:
    return exp.Not(this=exp.Paren(this=node))


def among(node: Node, *values: Node) -> Node:
    return exp.In(this=_operand(node, _COMPARISON + 1), expressions=list(values))


def _operand(node: Node, binding: int) -> Node:
    """In brackets if it binds less tightly than this."""
    if not isinstance(node, exp.Binary | exp.Not | exp.In):
        return node
    return exp.Paren(this=node) if _BINDING.get(type(node), _COMPARISON) < binding else node


def _require_no_nul(value: str) -> None:
    if "\0" in value:
        raise InputError(f"a query cannot hold the NUL character in {value!r}. Remove it.")
