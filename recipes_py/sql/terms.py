"""A graph of what is worked out for each row, from which `select.py` writes a query.

Two rules keep translators simple. A term may be used any number of times, as one that is used twice
becomes a column. And each term guards its own operands, so none relies on a CASE round it.
A missing number is NULL or NaN, and infinities are kept, as NumPy keeps them.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, NoReturn, TypeAlias

from attrs import define, field
from sqlglot import exp

from recipes_py.errors import ArgumentError
from recipes_py.sql import nodes
from recipes_py.sql.nodes import Node

Operand: TypeAlias = "Term | float"
Part: TypeAlias = "Term | float | str | None"
AT_ONCE = 50
"""The most operands of one sum or call. SQLite's functions take 127."""


class NoSqlError(ArgumentError):
    """Something has no SQL form."""


@define(eq=False)
class Graph:
    """The terms of one query. Asking for the same term twice gives the same object."""

    dialect: str
    _terms: dict[Hashable, Term] = field(factory=dict)

    def term(
        self, key: Hashable, write: Callable[..., Node], parts: Sequence[Part], **traits: Any
    ) -> Term:
        """`write` makes a node from those of the parts, and `key` tells it from other ways to."""
        parts = tuple(parts)
        if (found := self._terms.get((key, parts))) is None:
            inner = [part for part in parts if isinstance(part, Term)]
            traits.setdefault("nan", any(part.nan for part in inner))
            traits.setdefault("vast", any(part.vast for part in inner))
            found = self._terms[key, parts] = Term(self, len(self._terms), write, parts, **traits)
        return found

    def constant(self, value: float) -> Term:
        write = partial(nodes.double, dialect=self.dialect)
        return self.term("constant", write, [float(value)], cheap=True)

    def refusal(self, reason: str) -> Term:
        """What stands for a value without a SQL form. Only a query that needs it is refused."""

        def write() -> NoReturn:
            raise NoSqlError(reason)

        return self.term(("refusal", reason), write, [], refused=True)


@define(eq=False, repr=False)
class Term:
    """A number, text or condition for each row. `==` is identity; `equals` makes a condition."""

    graph: Graph
    order: int
    """A term comes after its parts."""
    write: Callable[..., Node]
    parts: tuple[Part, ...]
    nan: bool = False
    """Whether it may be NaN, which databases rank above infinity."""
    vast: bool = False
    """Whether it comes of an exponential, and so may lie at either end of the doubles."""
    cheap: bool = False
    """Whether it is better written out at each use than kept as a column."""
    repeats: bool = False
    """Whether its first part is written or worked out more than once."""
    nesting: int = 5
    """The entries on a parser's stack while its parts are read."""
    height: int = 1
    column: str | None = None
    """Its name, if it is a column of the table."""
    refused: bool = False
    affine: tuple[float, tuple[tuple[Term, float], ...]] | None = None
    """The constant and the multiples of other terms that it is the sum of."""
    member: tuple[Callable[[Any], Term], Any] | None = None
    """A function that is linear in an array, and the array from which it makes this term."""

    __array_ufunc__ = None

    def __bool__(self) -> NoReturn:
        raise TypeError("a column is neither true nor false")

    def __add__(self, other: Operand) -> Term:
        if isinstance(other, Term):
            return total([self, other])
        if not (shift := float(other)):
            return self
        kind, affine = exp.Add if shift > 0 else exp.Sub, (shift, ((self, 1.0),))
        return operation(kind, self, abs(shift), affine=affine, cheap=True)

    __radd__ = __add__

    def __sub__(self, other: Operand) -> Term:
        if not isinstance(other, Term):
            return self + -other
        return operation(exp.Sub, self, other, nan=True, affine=(0.0, ((self, 1.0), (other, -1.0))))

    def __rsub__(self, other: float) -> Term:
        return operation(exp.Sub, float(other), self, affine=(float(other), ((self, -1.0),)))

    def __neg__(self) -> Term:
        return operation(exp.Mul, -1.0, self, affine=(0.0, ((self, -1.0),)))

    def __mul__(self, other: Operand) -> Term:
        if isinstance(other, Term):
            return operation(exp.Mul, self, _in_range(self, other, 1), nan=True)
        if (factor := float(other)) == 1:
            return self
        if not 0 < abs(factor) < math.inf:
            affine = None if factor else (0.0, ((self, 0.0),))
            return operation(exp.Mul, factor, self, nan=True, affine=affine)
        guarded = _in_range(self, factor, 1)
        return operation(exp.Mul, guarded, self, affine=(0.0, ((self, factor),)))

    __rmul__ = __mul__

    def __truediv__(self, other: Operand) -> Term:
        if isinstance(other, Term):
            return _quotient(self, other)
        if (divisor := float(other)) in (0, 1):
            return self if divisor else self * math.inf
        if self.vast:
            return self * (1 / divisor)
        return operation(exp.Div, self, divisor, affine=(0.0, ((self, 1 / divisor),)))

    def __rtruediv__(self, other: float) -> Term:
        return _quotient(self.graph.constant(other), self)

    def __abs__(self) -> Term:
        return call("ABS", self)

    def __lt__(self, other: Operand) -> Term:
        return _compared(exp.LT, self, other)

    def __le__(self, other: Operand) -> Term:
        return _compared(exp.LTE, self, other)

    def __gt__(self, other: Operand) -> Term:
        return _compared(exp.GT, self, other)

    def __ge__(self, other: Operand) -> Term:
        return _compared(exp.GTE, self, other)

    def equals(self, other: Operand) -> Term:
        return _compared(exp.EQ, self, other)

    def differs(self, other: Operand) -> Term:
        return _compared(exp.NEQ, self, other)

    def among(self, values: Sequence[float]) -> Term:
        parts: list[Part] = [self.clean, *map(float, values or [math.nan])]
        return self.graph.term("in", nodes.among, parts, vast=False)

    def __and__(self, other: Term) -> Term:
        return every([self, other])

    def __or__(self, other: Term) -> Term:
        return operation(exp.Or, self, other, cheap=self.cheap and other.cheap)

    def __invert__(self) -> Term:
        return self.graph.term("not", nodes.negation, [self], cheap=self.cheap)

    @property
    def clean(self) -> Term:
        """The same, with NULL for NaN. SQLite has no NaN."""
        if not self.nan or self.graph.dialect == "sqlite":
            return self
        write = partial(nodes.without_nan, dialect=self.graph.dialect)
        return self.graph.term("clean", write, [self], nan=False, repeats=True)

    @property
    def missing(self) -> Term:
        return self.graph.term("missing", nodes.is_null, [self.clean], cheap=True, nesting=2)

    @property
    def finite(self) -> Term:
        """The same, with NULL for NaN and infinity."""
        return where(operation(exp.LT, abs(self), math.inf), self, nan=False)


def graph_of(parts: Sequence[Part]) -> Graph:
    return next(part.graph for part in parts if isinstance(part, Term))


def operation(kind: type[Node], *parts: Part, **traits: Any) -> Term:
    """An operator between some parts, from left to right, with no guard."""
    write = partial(nodes.chain, kind)
    return graph_of(parts).term(kind.__name__, write, parts, nesting=3, height=len(parts), **traits)


def call(name: str, *parts: Part, **traits: Any) -> Term:
    """One of the database's functions, with no guard."""
    return graph_of(parts).term(name, partial(nodes.call, name), parts, **traits)


def cases(branches: Sequence[tuple[Term, Part]], otherwise: Part = None, **traits: Any) -> Term:
    """The value of the first branch whose condition holds. One on a missing value does not."""
    parts = [part for branch in branches for part in branch] + [otherwise]
    return _case(parts, keyed=False, **traits)


def where(condition: Term, then: Part, otherwise: Part = None, **traits: Any) -> Term:
    return cases([(condition, then)], otherwise, **traits)


def switch(key: Term, branches: Sequence[tuple[Part, Part]], otherwise: Part = None) -> Term:
    """The value of the first branch that equals `key`."""
    parts = [key.clean, *(part for branch in branches for part in branch), otherwise]
    return _case(parts, keyed=True, repeats=len(branches) > 1)


def total(terms: Sequence[Term], *, in_order: bool = False) -> Term:
    """A sum. `in_order` rounds as a running total does, and makes a long sum a deeper query."""

    def added(run: Sequence[Term]) -> Term:
        affine = 0.0, tuple([(term, 1.0) for term in run])
        return operation(exp.Add, *run, nan=True, affine=affine)

    while in_order and len(terms) > AT_ONCE:
        terms = [added(terms[:AT_ONCE]), *terms[AT_ONCE:]]
    return in_groups(added, terms)


def every(conditions: Sequence[Term]) -> Term:
    return in_groups(lambda run: operation(exp.And, *run), conditions)


def in_groups(join: Callable[[Sequence[Term]], Term], terms: Sequence[Term]) -> Term:
    """Join any number of terms, a few at a time."""
    while len(terms) > 1:
        runs = [terms[at : at + AT_ONCE] for at in range(0, len(terms), AT_ONCE)]
        terms = [join(run) if len(run) > 1 else run[0] for run in runs]
    return terms[0]


def _case(parts: list[Part], *, keyed: bool, **traits: Any) -> Term:
    graph, results = graph_of(parts), [*parts[1 + keyed :: 2], parts[-1]]
    terms = [each for each in results if isinstance(each, Term)]
    if graph.dialect == "postgres" and not terms and not isinstance(first := results[0], str):
        # Among bare numbers PostgreSQL would choose its slow decimal type.
        parts[1 + keyed] = graph.constant(math.nan if first is None else first)  # type: ignore[arg-type]
    traits.setdefault("nan", any(each.nan for each in terms))
    traits.setdefault("vast", any(each.vast for each in terms))
    return graph.term(("case", keyed), partial(nodes.case, keyed), parts, nesting=6, **traits)


def _compared(kind: type[Node], left: Term, right: Operand) -> Term:
    if isinstance(right, Term):
        return operation(kind, left.clean, right.clean, vast=False)
    return operation(kind, left.clean, float(right), vast=False, cheap=True)


def _quotient(top: Term, bottom: Term) -> Term:
    divisor = where(bottom.differs(0), bottom)
    plain = operation(exp.Div, _in_range(divisor, top, -1), divisor, nan=True)
    return where(bottom.equals(0), top * math.inf, plain)


def _in_range(term: Term, factor: Operand, power: int) -> Operand:
    """The factor, or 0 or infinity where `factor * term**power` would make PostgreSQL raise."""
    graph = term.graph
    if graph.dialect != "postgres" or not (term.vast or (isinstance(factor, Term) and factor.vast)):
        return factor

    def size(of: Term) -> Term:
        return call("LN", where(of.differs(0), abs(of)), vast=False)

    own = size(factor) if isinstance(factor, Term) else math.log(abs(factor))
    joint = power * size(term) + own
    return cases([(joint > 709, factor * math.inf), (joint < -744, factor * 0.0)], factor)
