"""Terms as one SELECT, whose stages hold what is used twice or would nest too deeply."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from sqlglot import exp

from recipes_py.errors import InputError, TooLargeError, listed
from recipes_py.sql import nodes
from recipes_py.sql.nodes import Node
from recipes_py.sql.terms import Graph, Term

MOST_COLUMNS = {"duckdb": 20_000, "sqlite": 2000, "postgres": 1600}
MOST_STAGES = 200
MOST_PARTS = 3_000_000
_MOST_NESTING = 72
"""Before 3.46, SQLite's parser has a stack of 100."""
_MOST_HEIGHT = 250
"""SQLite and DuckDB take expressions 1,000 deep."""
_LONGEST_NAME = 63
_SMALLER = "Use fewer predictors, steps or trees."


def select(graph: Graph, table: Sequence[str], outputs: Mapping[str, Term]) -> str:
    """The query that gives some named terms for each row of a table, named with any schema."""
    dialect = graph.dialect
    terms = _reached(outputs.values())
    for term in terms:
        if term.refused:
            term.write()
    _require_names([term.column for term in terms if term.column is not None], outputs, dialect)
    kept = _kept(terms, outputs.values())
    stages = _stages(terms, kept, outputs.values())
    if len(stages) > MOST_STAGES:
        raise TooLargeError(
            f"the query would have {len(stages):,} stages; the limit is {MOST_STAGES}. {_SMALLER}"
        )
    if (width := max(map(len, [*stages, outputs]))) > MOST_COLUMNS[dialect]:
        raise TooLargeError(
            f"the query would hold {width:,} columns at once, and {dialect} takes "
            f"{MOST_COLUMNS[dialect]:,}. {_SMALLER}"
        )
    aliases: dict[Term, str] = {}
    there: set[Term] = set()

    def written(part: Term | float | str | None) -> Node:
        if not isinstance(part, Term):
            return nodes.literal(part, dialect)
        if part in there:
            return exp.Column(this=exp.Identifier(this=aliases[part], quoted=False))
        return part.write(*map(written, part.parts))

    names = dict(zip(("this", "db", "catalog"), map(nodes.identifier, table[::-1]), strict=False))
    source = exp.Table(**names, alias=exp.TableAlias(this=exp.to_identifier("t")))
    prefix = "step" if table[-1].lower().startswith("stage") else "stage"
    earlier = []
    for number, stage in enumerate(stages, start=1):
        columns = []
        for term in stage:
            alias = exp.to_identifier(aliases.setdefault(term, f"v{len(aliases) + 1}"))
            node = written(term)
            columns.append(node if term in there else exp.Alias(this=node, alias=alias))
        query = _fenced(exp.Select(expressions=columns).from_(source, copy=False), dialect)
        name = f"{prefix}_{number}"
        earlier.append((name, query))
        source, there = exp.Table(this=exp.to_identifier(name)), set(stage)
    columns = [exp.Alias(this=written(t), alias=nodes.identifier(n)) for n, t in outputs.items()]
    query = exp.Select(expressions=columns).from_(source, copy=False)
    for name, each in earlier:
        query.with_(name, as_=each, copy=False)
    return query.sql(dialect=dialect, copy=False)


def _inner(term: Term) -> list[Term]:
    return [part for part in term.parts if isinstance(part, Term)]


def _reached(outputs: Iterable[Term]) -> list[Term]:
    """The terms that are needed, each after its parts."""
    found = set(waiting := list(outputs))
    while waiting:
        new = set(_inner(waiting.pop())) - found
        found |= new
        waiting += new
    return sorted(found, key=lambda term: term.order)


def _kept(terms: list[Term], outputs: Iterable[Term]) -> set[Term]:
    """The terms that become columns."""
    uses, kept, size = Counter(outputs), set(), 0
    for term in reversed(terms):
        times = uses[term]
        if times > 1 and not term.cheap and term.column is None:
            kept.add(term)
            times = 1
        size += times * len(term.parts)
        for at, part in enumerate(_inner(term)):
            uses[part] += times * (1 + (term.repeats and not at))
    if size > MOST_PARTS:
        raise TooLargeError(
            f"the query would have {size:,} parts; the limit is {MOST_PARTS:,}. {_SMALLER}"
        )
    depths: dict[Term, tuple[int, int]] = {}
    for term in terms:
        nesting, height = term.nesting, term.height
        for part in _inner(term):
            if part not in kept:
                both = depths[part][0] + term.nesting, depths[part][1] + term.height
                if both[0] > _MOST_NESTING or both[1] > _MOST_HEIGHT:
                    kept.add(part)
                else:
                    nesting, height = max(nesting, both[0]), max(height, both[1])
        depths[term] = nesting, height
    return {term for term in kept if term.column is None}


def _stages(terms: list[Term], kept: set[Term], outputs: Iterable[Term]) -> list[list[Term]]:
    """The columns of each stage: those that it makes, and those that it hands on."""
    first: dict[Term, int] = {}
    for term in terms:
        first[term] = max([first[part] + (part in kept) for part in _inner(term)], default=0)
    count = max([first[term] + 1 for term in kept], default=0)
    last = dict.fromkeys(outputs, count)
    for term in reversed(terms):
        at = first[term] if term in kept else last[term]
        for part in _inner(term):
            last[part] = max(last.get(part, 0), at)
    stages: list[list[Term]] = [[] for _ in range(count)]
    for term in terms:
        if term in kept or term.column is not None:
            for at in range(first[term], last[term]):
                stages[at].append(term)
    return stages


def _fenced(query: Node, dialect: str) -> Node:
    """SQLite and PostgreSQL would paste a stage into each use of it, which grows exponentially."""
    if dialect == "sqlite":
        query.set("limit", exp.Limit(expression=nodes.bare(-1)))
    if dialect != "duckdb":
        query.set("offset", exp.Offset(expression=nodes.bare(0)))
    return query


def _require_names(inputs: Sequence[str], outputs: Iterable[str], dialect: str) -> None:
    """Refuse names that the database would confuse or cut short."""

    def seen(name: str) -> bytes:
        return name.encode()[:_LONGEST_NAME] if dialect == "postgres" else name.encode().lower()

    for names in (inputs, list(outputs)):
        counts = Counter(map(seen, names))
        if alike := [name for name in names if counts[seen(name)] > 1 or not name]:
            raise InputError(f"{dialect} cannot tell the names {listed(alike)} apart. Rename them.")
    if long := [name for name in outputs if len(seen(name)) < len(name.encode())]:
        raise InputError(
            f"{dialect} would cut {listed(long)} to {_LONGEST_NAME} bytes. Use shorter names."
        )
