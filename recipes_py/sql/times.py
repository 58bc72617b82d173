"""A table's dates and times, read in a way that no setting of the connection changes."""

from __future__ import annotations

import re

from sqlglot import exp

from recipes_py.sql import nodes
from recipes_py.sql.functions import floor
from recipes_py.sql.nodes import Node
from recipes_py.sql.table import Kind, as_text, cast, has_type
from recipes_py.sql.terms import NoSqlError, Term, call, cases, operation, where

_STRFTIME = {"YEAR": "Y", "MONTH": "m", "DAY": "d", "DOY": "j", "DOW": "w", "HOUR": "H"}
_STRFTIME |= {"MINUTE": "M", "EPOCH": "s"}
_DATE, _CLOCK, _INSTANT = 0.0, 1.0, 2.0
_BY_TYPE: dict[Kind, float] = {"instant": _INSTANT, "clock": _CLOCK, "date": _DATE}
_OFFSET = re.compile(r"(?:Etc/)?UTC(?:([+-])(\d\d):(\d\d)(?::(\d\d))?)?")


def has_zone(raw: Term) -> Term:
    """Return the condition that a value is an instant, and not the reading of a clock."""
    return _kind(raw).equals(_INSTANT)


def is_date(raw: Term) -> Term:
    """Return the condition that a value is a date without a time of day."""
    return _kind(raw).equals(_DATE)


def clock_field(raw: Term, field: str, zone: str | None) -> Term:
    """Return one of EXTRACT's fields on the clock of a zone. SECOND has a fraction; Sunday is 0.

    A value without a zone is on that clock already.
    """
    if raw.graph.dialect == "sqlite":
        return _from_iso_text(raw, field, zone)
    clock = cast(raw, "TIMESTAMP")
    if zone is not None:
        clock = where(has_zone(raw), _in_zone(zone, cast(raw, "TIMESTAMPTZ")), clock)
    if field == "SECOND":
        return _extracted(clock, "MICROSECONDS") / 1e6
    return _extracted(clock, field)


def epoch_seconds(raw: Term, zone: str | None = None) -> Term:
    """Return the seconds since 1970. A value without a zone is in `zone`, or else in UTC."""
    if raw.graph.dialect == "sqlite":
        seconds = _from_iso_text(raw, "SECOND", None)
        plain = _from_iso_text(raw, "EPOCH", None) + (seconds - floor(seconds))
    else:
        plain = _extracted(raw, "EPOCH")
    if (offset := offset_of(zone)) is not None:
        return where(has_zone(raw), plain, plain - offset) if offset else plain
    assert zone is not None
    if raw.graph.dialect == "sqlite":
        return where(has_zone(raw), plain)
    # Where the clocks change at midnight, a day starts one second after the last day's 23:59:59.
    start = _extracted(_in_zone(zone, _later(cast(raw, "TIMESTAMP"), -1)), "EPOCH") + 1
    return where(has_zone(raw), plain, start)


def offset_of(zone: str | None) -> int | None:
    """Return the seconds by which a zone is always ahead of UTC, or None for a region's zone."""
    if not (found := _OFFSET.fullmatch(zone or "UTC")):
        return None
    hours, minutes, seconds = [int(each or 0) for each in found.groups()[1:]]
    return (hours * 3600 + minutes * 60 + seconds) * (-1 if found[1] == "-" else 1)


def _kind(raw: Term) -> Term:
    """Return what a value is, by the type of its column or else by its ISO text."""
    text, dialect = as_text(raw), raw.graph.dialect
    branches = [(call("LENGTH", text) <= len("2024-02-29"), _DATE)]
    if dialect == "sqlite":
        # After the date, the hour and the minute, anything but seconds is an offset.
        rest = call("LTRIM", call("SUBSTR", raw, 17.0), ":.0123456789 ")
        return cases([*branches, (call("LENGTH", rest) > 0, _INSTANT)], _CLOCK)
    matches = "REGEXP_MATCHES" if dialect == "duckdb" else "TEXTREGEXEQ"
    branches.append((call(matches, text, ":[0-9.]+ *[A-Z+-]"), _INSTANT))
    typed = [(has_type(raw, kind), each) for kind, each in _BY_TYPE.items()]
    return cases(typed + branches, _CLOCK)


def _in_zone(zone: str, time: Term) -> Term:
    """Turn an instant into its reading on a zone's clock, or such a reading into its instant."""
    if (offset := offset_of(zone)) is not None:
        # The databases disagree on what a name such as UTC+02:00 means.
        return _later(call("TIMEZONE", "UTC", time), offset)
    if time.graph.dialect == "postgres" and "/" not in zone:
        # PostgreSQL takes CET for the abbreviation of winter time. A colon makes it a zone's name.
        zone = f":{zone}"
    return call("TIMEZONE", zone, time)


def _later(clock: Term, seconds: int) -> Term:
    if not seconds:
        return clock
    span = clock.graph.term("text literal", lambda node: node, [f"{seconds} seconds"], cheap=True)
    return operation(exp.Add, clock, cast(span, "INTERVAL", cheap=True))


def _extracted(clock: Term, field: str) -> Term:
    dialect = clock.graph.dialect

    def write(node: Node) -> Node:
        return nodes.double(nodes.call("DATE_PART", nodes.text(field, dialect), node), dialect)

    return clock.graph.term(("extract", field), write, [clock], nesting=8)


def _from_iso_text(raw: Term, field: str, zone: str | None) -> Term:
    if (ahead := offset_of(zone)) is None:
        raise NoSqlError(f"the database does not know the time zone {zone}")

    def part(node: Node, *places: int) -> Node:
        return nodes.call("SUBSTR", node.copy(), *map(nodes.bare, places))

    def whole_seconds(node: Node) -> Node:
        # SQLite rounds to milliseconds, which could carry into the next day.
        offset = nodes.call("LTRIM", part(node, 20), nodes.text(".0123456789", "sqlite"))
        fraction = nodes.chain(exp.EQ, part(node, 20, 1), nodes.text(".", "sqlite"))
        cut = nodes.chain(exp.DPipe, part(node, 1, 19), offset)
        return nodes.call("DATETIME", nodes.case(False, fraction, cut, node))

    def seconds(node: Node, clock: Node) -> Node:
        given = nodes.chain(exp.EQ, part(node, 17, 1), nodes.text(":", "sqlite"))
        number, zero = nodes.double(part(node, 18), "sqlite"), nodes.literal(0.0, "sqlite")
        return nodes.case(False, nodes.is_null(clock), exp.Null(), given, number, zero)

    def other(clock: Node) -> Node:
        pattern = nodes.text(f"%{_STRFTIME[field]}", "sqlite")
        return nodes.double(nodes.call("STRFTIME", pattern, clock), "sqlite")

    clock = raw.graph.term("clock", whole_seconds, [raw], nesting=24)
    if field == "SECOND":
        return raw.graph.term("seconds", seconds, [raw, clock], nesting=14)
    if ahead:
        clock = where(has_zone(raw), call("DATETIME", clock, f"{ahead} seconds"), clock)
    return raw.graph.term(("extract", field), other, [clock], nesting=8)
