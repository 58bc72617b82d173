"""A table's columns as numbers and text, whatever types the database keeps them in.

A query is written without seeing the table, so it asks the database for a column's type.
"""

from __future__ import annotations

from functools import partial
from typing import Literal, TypeAlias

from sqlglot import exp

from recipes_py.sql import nodes
from recipes_py.sql.nodes import Node
from recipes_py.sql.terms import Graph, Term, call, cases, operation, switch, where

Kind: TypeAlias = Literal["number", "boolean", "float", "single", "date", "clock", "instant"]

LONG = 2**53
"""From here on, a double cannot tell whole numbers apart."""
_TYPES: dict[Kind, tuple[str, str]] = {
    "number": (
        "BOOLEAN|[A-Z]*INT(EGER)?|FLOAT|DOUBLE|DECIMAL.*",
        "bool,int2,int4,int8,float4,float8,numeric",
    ),
    "boolean": ("BOOLEAN", "bool"),
    "float": ("FLOAT|DOUBLE", "float4,float8"),
    "single": ("FLOAT", "float4"),
    "date": ("DATE", "date"),
    "clock": ("TIMESTAMP(_.?S)?", "timestamp"),
    "instant": ("TIMESTAMP.*(ZONE|TZ.*)", "timestamptz"),
}
"""A pattern for the names of DuckDB's types, and a list of PostgreSQL's."""
_SQLITE_TYPES: dict[Kind, tuple[str, ...]] = {"number": ("integer", "real"), "float": ("real",)}
_NUMBER = "^[+-]?(?:[0-9]{1,99}(?:[.][0-9]{0,99})?|[.][0-9]{1,99})(?:e[+-]?[0-9]{1,2})?$"
"""The text that PostgreSQL casts to a double without an error."""


def column(graph: Graph, name: str) -> Term:
    def write() -> Node:
        # SQLite takes an unknown name for text, unless it has its table's in front.
        return exp.Column(this=nodes.identifier(name), table=exp.to_identifier("t"))

    return graph.term(("column", name), write, [], column=name, nesting=3)


def has_type(raw: Term, kind: Kind) -> Term:
    """Return the condition that a column is of a kind. SQLite knows only "number" and "float"."""
    dialect = raw.graph.dialect
    text = partial(nodes.text, dialect=dialect)

    def write(node: Node) -> Node:
        if dialect == "sqlite":
            return nodes.among(nodes.call("TYPEOF", node), *map(text, _SQLITE_TYPES[kind]))
        pattern, names = _TYPES[kind]
        if dialect == "duckdb":
            return nodes.call("REGEXP_FULL_MATCH", nodes.call("TYPEOF", node), text(pattern))
        # COALESCE turns a domain into the type that it is based on.
        own = nodes.call("PG_TYPEOF", nodes.call("COALESCE", node, exp.Null()))
        listed = nodes.cast(text(f"{{{names}}}"), "REGTYPE[]")
        return nodes.chain(exp.EQ, own, nodes.call("ANY", listed))

    return raw.graph.term(("type", kind), write, [raw], cheap=True, nesting=8)


def cast(term: Term, type: str, *, cheap: bool = False) -> Term:
    return term.graph.term(("cast", type), partial(nodes.cast, type=type), [term], cheap=cheap)


def as_double(raw: Term) -> Term:
    """Read a column of numbers. PostgreSQL rejects the query if they are booleans."""
    dialect = raw.graph.dialect

    def write(node: Node) -> Node:
        if dialect != "sqlite":
            return nodes.double(node, dialect)
        # SQLite casts any text to 0, and its CSV import leaves '' for a missing value.
        is_number = nodes.chain(exp.EQ, nodes.cast(node.copy(), "NUMERIC"), node.copy())
        return nodes.case(False, is_number, nodes.double(node, dialect), exp.Null())

    cheap = dialect != "sqlite" and raw.column is not None
    return raw.graph.term("double", write, [raw], nan=True, cheap=cheap, nesting=9)


def as_text(raw: Term) -> Term:
    def write(node: Node) -> Node:
        # A column may have been declared to ignore case.
        exact = {"sqlite": "BINARY", "duckdb": "C", "postgres": "C"}[raw.graph.dialect]
        return exp.Collate(this=nodes.cast(node, "TEXT"), expression=nodes.identifier(exact))

    return raw.graph.term("text", write, [raw], cheap=True)


def as_zero_one(raw: Term) -> Term:
    """Read a column that had only 0 and 1 in training, and so may hold booleans."""
    if raw.graph.dialect != "postgres":
        return as_double(raw)
    return _flags_first(raw, _through_text(raw, cast(raw, "TEXT", cheap=True)))


def stored_number(raw: Term) -> Term:
    """Read a column of numbers or booleans. NaN, or a column of any other type, gives NULL."""
    is_number = has_type(raw, "number")
    if raw.graph.dialect != "postgres":
        return where(is_number, _number_or_null(raw))
    text = cast(raw, "TEXT", cheap=True)
    digits = switch(text, [("true", "1"), ("false", "0")], text)
    return _without_nan(_through_text(raw, where(is_number, digits)))


def read_number(raw: Term, other_text: float | None, *, flags: bool = False) -> Term:
    """Read numbers, booleans, or text that spells either. Any other text gives `other_text`.

    `flags` is for a caller that only tells 0 and 1 from the rest, and makes a shorter query.
    """
    dialect = raw.graph.dialect
    word = call("LOWER", call("TRIM", as_text(raw), cheap=True), cheap=True)
    digits = call("SUBSTRING", word, _NUMBER) if dialect == "postgres" else raw
    found = [_number_or_null(digits), switch(word, [("true", 1.0), ("false", 0.0)])]
    if other_text is not None:
        # SQLite's CSV import leaves '' for a missing value, and PostgreSQL reads flags as text.
        blank = {"sqlite": "", "postgres": "nan" if flags else None}.get(dialect)
        given = raw if blank is None else call("NULLIF", word, blank)
        found.append(where(~given.missing, other_text))
    written = call("COALESCE", *found)
    if dialect == "sqlite":
        return written
    if dialect == "duckdb":
        # It drops the other branch before it runs the query.
        return where(has_type(raw, "number"), found[0], written)
    if flags:
        return _flags_first(raw, written)
    return where(has_type(raw, "number"), stored_number(raw), written)


def as_digits(number: Term, otherwise: str) -> Term:
    """Return the text of a whole number that a double holds exactly, or else `otherwise`."""

    def write(node: Node, again: Node, long: Node, other: Node) -> Node:
        short = nodes.chain(exp.LT, nodes.call("ABS", node.copy()), long)
        whole = nodes.chain(exp.EQ, node.copy(), nodes.call("FLOOR", node.copy()))
        digits = nodes.cast(nodes.cast(node, "BIGINT"), "TEXT")
        known = nodes.negation(nodes.is_null(again))
        return nodes.case(
            False, nodes.chain(exp.And, short, whole), digits, known, other, exp.Null()
        )

    return number.graph.term("digits", write, [number, number, LONG, otherwise], nesting=14)


def compared_with(raw: Term, integer: int) -> Term:
    """Return -1, 0 or 1 where a column is below, at or above an integer, with no rounding."""
    given = raw.graph.term(("whole", integer), lambda: nodes.bare(integer), [], cheap=True)
    above, below = operation(exp.GT, raw, given), operation(exp.LT, raw, given)
    return where(~as_double(raw).missing, cases([(above, 1.0), (below, -1.0)], 0.0))


def _number_or_null(value: Term) -> Term:
    """Read what may be no number. On PostgreSQL it must be text that matches `_NUMBER`."""
    graph = value.graph
    if graph.dialect == "sqlite":
        return as_double(value)

    def write(node: Node) -> Node:
        double = nodes.double(node, graph.dialect)
        if graph.dialect == "postgres":
            return double
        return nodes.without_nan(exp.TryCast(**double.args), graph.dialect)

    return graph.term("tried", write, [value], cheap=graph.dialect == "duckdb", nesting=8)


def _flags_first(raw: Term, number: Term) -> Term:
    """Return a column's `number`, which PostgreSQL need not work out for 0, 1 or a boolean."""
    # Quoted digits take the type of the column, whether it holds numbers, booleans or text.
    return switch(raw, [("0", 0.0), ("1", 1.0)], number)


def _through_text(raw: Term, digits: Term) -> Term:
    """Read a number by way of its text, as PostgreSQL has no cast from a boolean to a double."""
    # The text of a REAL is the shortest that gives the same REAL, not the same double.
    single = cast(where(has_type(raw, "single"), cast(raw, "TEXT", cheap=True)), "REAL")
    return call("COALESCE", single, as_double(digits))


def _without_nan(number: Term) -> Term:
    write = partial(nodes.without_nan, dialect=number.graph.dialect)
    return number.graph.term("no NaN", write, [number], nan=False)
