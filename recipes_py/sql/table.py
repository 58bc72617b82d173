"""A table's columns as numbers, text and times, whatever types the database keeps them in."""

from __future__ import annotations

from sqlglot import exp

from recipes_py.sql import nodes
from recipes_py.sql.functions import floor
from recipes_py.sql.nodes import Node
from recipes_py.sql.terms import Graph, NoSqlError, Term

_STRFTIME = {"YEAR": "Y", "MONTH": "m", "DAY": "d", "DOY": "j", "DOW": "w", "HOUR": "H"}
_STRFTIME |= {"MINUTE": "M", "EPOCH": "s"}


def column(graph: Graph, name: str) -> Term:
    def write() -> Node:
        # SQLite takes an unknown name for text, unless it has its table's in front.
        return exp.Column(this=nodes.identifier(name), table=exp.to_identifier("t"))

    return graph.term(("column", name), write, [], column=name, nesting=3)


def as_double(raw: Term, *, logical: bool = False) -> Term:
    dialect = raw.graph.dialect

    def write(node: Node) -> Node:
        if dialect != "sqlite":
            return nodes.double(nodes.cast(node, "INT") if logical else node, dialect)
        # SQLite casts any text to 0, and its CSV import leaves '' in the gaps.
        is_number = nodes.chain(exp.EQ, nodes.cast(node.copy(), "NUMERIC"), node.copy())
        return nodes.case(False, is_number, nodes.double(node, dialect), exp.Null())

    cheap = dialect != "sqlite"
    return raw.graph.term(
        ("double", logical), write, [raw], nan=not logical, cheap=cheap, nesting=9
    )


def as_text(raw: Term) -> Term:
    def write(node: Node) -> Node:
        node = nodes.cast(node, "TEXT")
        # A column may have been declared to ignore case.
        exact = {"sqlite": "BINARY", "duckdb": "C", "postgres": "C"}[raw.graph.dialect]
        return exp.Collate(this=node, expression=nodes.identifier(exact))

    return raw.graph.term("text", write, [raw], cheap=True)


def clock_field(raw: Term, field: str, zone: str | None) -> Term:
    """One of EXTRACT's fields, on the clock of a zone. SECOND has a fraction, and Sunday is 0."""
    graph, dialect = raw.graph, raw.graph.dialect
    if zone not in (None, "UTC") and (dialect == "sqlite" or zone.startswith(("UTC+", "UTC-"))):
        raise NoSqlError(f"the database does not know the time zone {zone}")

    def local(node: Node) -> Node:
        if zone is None:
            return nodes.cast(node, "TIMESTAMP")
        return nodes.call("TIMEZONE", nodes.text(zone, dialect), nodes.cast(node, "TIMESTAMPTZ"))

    if dialect == "sqlite":
        return _from_iso_text(raw, field)
    clock = graph.term(("clock", zone), local, [raw], nesting=8)
    if field == "SECOND":
        return _extracted(clock, "MICROSECONDS") / 1e6
    return _extracted(clock, field)


def epoch_seconds(raw: Term) -> Term:
    """Since 1970 began. A time without a zone is in UTC."""
    if raw.graph.dialect != "sqlite":
        return _extracted(raw, "EPOCH")
    seconds = _from_iso_text(raw, "SECOND")
    return _from_iso_text(raw, "EPOCH") + (seconds - floor(seconds))


def _extracted(clock: Term, field: str) -> Term:
    dialect = clock.graph.dialect

    def write(node: Node) -> Node:
        return nodes.double(nodes.call("DATE_PART", nodes.text(field, dialect), node), dialect)

    return clock.graph.term(("extract", field), write, [clock], nesting=8)


def _from_iso_text(raw: Term, field: str) -> Term:
    def part(node: Node, *places: int) -> Node:
        return nodes.call("SUBSTR", node.copy(), *map(nodes.bare, places))

    def whole_seconds(node: Node) -> Node:
        # SQLite rounds to milliseconds, which could carry into the next day.
        offset = nodes.call("LTRIM", part(node, 20), nodes.text(".0123456789", "sqlite"))
        return nodes.call("DATETIME", nodes.chain(exp.DPipe, part(node, 1, 19), offset))

    def seconds(node: Node, clock: Node) -> Node:
        return nodes.case(
            False, nodes.is_null(clock), exp.Null(), nodes.double(part(node, 18), "sqlite")
        )

    def other(clock: Node) -> Node:
        pattern = nodes.text(f"%{_STRFTIME[field]}", "sqlite")
        return nodes.double(nodes.call("STRFTIME", pattern, clock), "sqlite")

    clock = raw.graph.term("clock", whole_seconds, [raw], nesting=18)
    if field == "SECOND":
        return raw.graph.term("seconds", seconds, [raw, clock], nesting=14)
    return raw.graph.term(("extract", field), other, [clock], nesting=8)
