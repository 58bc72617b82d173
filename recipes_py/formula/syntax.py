"""The one grammar of formulas: from text to a tree, whose leaves are names and whole calls.

What a leaf stands for is left to recipes, interactions and models. No text is ever run as code.
"""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from itertools import pairwise
from typing import NoReturn, TypeAlias

from attrs import frozen

from recipes_py.arguments import text
from recipes_py.errors import ArgumentError

MAX_DEPTH = 50
QUOTED = r"`(?:[^`\\]|\\.)*`"
STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""

_LEVELS = (("+", "-"), ("*", "/"), ("%in%",), (":",))
"""R's binary operators, from the loosest. A sign binds tighter than these, and a power most."""
_OPERATOR = re.compile(r"%in%|\*\*|[~+\-*:/^()]")
_WORDS = re.compile(r"(?:(?!%in%)[^`~+\-*:/^(){])*")
_SUMMAND = re.compile(r"[^`~+-]*")
_NAME = re.compile(QUOTED, re.DOTALL)
_SPACE = re.compile(r"\s*")
_INSIDE = re.compile(rf"{QUOTED}|{STRING}|[(){{}}\[\],]", re.DOTALL)


@frozen
class Chain:
    """Operators of one level, from left to right. It is flat, so a long sum is no deep tree."""

    links: tuple[tuple[str, Node], ...]
    """Each operand with the operator before it. The first has `+`, or `-` if it is taken away."""


@frozen
class Power:
    base: Node
    degree: int


Node: TypeAlias = str | Chain | Power
"""A leaf is its text, with any backticks."""


@frozen
class Sides:
    left: tuple[str, ...]
    """The outcomes, however they were joined: by `+` or by `cbind()`."""
    right: Node
    leaves: tuple[str, ...]
    """Those of the right side."""
    operators: frozenset[str]


def parse(formula: str, whole: Container[str] = ()) -> Sides:
    """Read a formula. A summand that is in `whole` is a name, whatever operators it holds."""
    return _Parser(text("formula", formula), whole).sides()


def call_parts(leaf: str) -> tuple[str, list[str]] | None:
    """Return a call's function and arguments, as text; a list in square brackets has the function
    ''.
    """
    if not (found := re.match(r"([\w.]+)\s*\(|\[", leaf)):
        return None
    *_, end = cuts = [found.end() - 1, *_cuts(leaf, found.end() - 1)]
    if end != len(leaf) - 1:
        return None
    given = [leaf[start + 1 : stop].strip() for start, stop in pairwise(cuts)]
    return found[1] or "", [] if given == [""] else given


def name_in(leaf: str) -> str:
    """Return a leaf without its backticks, if it is one name between them."""
    return unquoted(leaf[1:-1]) if _NAME.fullmatch(leaf) else leaf


def unquoted(name: str) -> str:
    """Return a name that stood between backticks, without its escapes."""
    return re.sub(r"\\([`\\])", r"\1", name)


def quoted(name: str) -> str:
    """Return a name as it can be written anywhere in a formula."""
    if name != "." and re.fullmatch(r"(?!\.?\d)[\w.]+", name):
        return name
    return "`" + re.sub(r"([`\\])", r"\\\1", name) + "`"


def malformed(formula: str, reason: str) -> ArgumentError:
    return ArgumentError(
        f"The formula {formula!r} is not well formed: {reason}. It must look like 'y ~ a + b' or "
        "'~ a + b', with backticks round a name that holds an operator."
    )


def _cuts(formula: str, start: int) -> Iterator[int]:
    """Yield the positions of an opening bracket's own commas, and of the bracket that closes it."""
    depth = 0
    for found in _INSIDE.finditer(formula, start):
        mark = found[0]
        depth += (mark in "([{") - (mark in ")]}")
        if depth > MAX_DEPTH:
            raise malformed(formula, f"its brackets are more than {MAX_DEPTH} deep")
        if not depth or (depth, mark) == (1, ","):
            yield found.start()
        if not depth:
            return
    raise malformed(formula, "it ends too soon")


def _end(pattern: re.Pattern[str], formula: str, start: int) -> int:
    return found.end() if (found := pattern.match(formula, start)) else start


def _tokens(formula: str, whole: Container[str]) -> Iterator[str]:
    token, at = "+", 0
    while (start := _end(_SPACE, formula, at)) < len(formula):
        if whole and token in ("+", "-", "~"):
            at = _end(_SUMMAND, formula, start)
            if (name := formula[start:at].strip()) in whole and name not in ("", "."):
                yield (token := quoted(name))
                continue
        at = max(_end(_OPERATOR, formula, start), _end(_NAME, formula, start))
        if at == start:
            while formula.startswith(("(", "{"), at := _end(_WORDS, formula, at)):
                at = max(_cuts(formula, at)) + 1
        if at == start:
            raise malformed(formula, "'`' is out of place")
        token = formula[start:at].strip()
        yield "^" if token == "**" else token


class _Parser:
    def __init__(self, formula: str, whole: Container[str]) -> None:
        self._formula, self._tokens = formula, list(_tokens(formula, whole))
        self._ahead = ["", *reversed(self._tokens)]

    def sides(self) -> Sides:
        if "~" not in self._tokens:
            self._fail("it has no `~`")
        tilde = self._tokens.index("~")
        left, right = self._tokens[:tilde], self._tokens[tilde + 1 :]
        if left:
            self._chain(0, 0)
        self._expect("~")
        root = self._chain(0, 0)
        self._expect("")
        if any(t == "." or (t not in ("+", "(", ")") and _OPERATOR.fullmatch(t)) for t in left):
            raise ArgumentError(
                f"The left side of {self._formula!r} must be outcomes joined by `+` or cbind(). "
                "Put backticks round a name that holds an operator, and a model's arithmetic "
                "inside I()."
            )
        outcomes = []
        for leaf in [token for token in left if not _OPERATOR.fullmatch(token)]:
            function, given = call_parts(leaf) or ("", [])
            outcomes += given if function == "cbind" and given else [leaf]
        operators = frozenset(filter(_OPERATOR.fullmatch, set(right)))
        leaves = tuple([token for token in right if token not in operators])
        return Sides(tuple(outcomes), root, leaves, operators)

    def _chain(self, level: int, depth: int) -> Node:
        if level == len(_LEVELS):
            return self._operand(depth)
        links = [("+", self._chain(level + 1, depth))]
        while self._ahead[-1] in _LEVELS[level]:
            links.append((self._ahead.pop(), self._chain(level + 1, depth)))
        return Chain(tuple(links)) if len(links) > 1 else links[0][1]

    def _operand(self, depth: int) -> Node:
        if depth > MAX_DEPTH:
            self._fail(f"its brackets and signs are more than {MAX_DEPTH} deep")
        if self._ahead[-1] in ("+", "-"):
            return Chain(((self._ahead.pop(), self._operand(depth + 1)),))
        node: Node = self._ahead.pop()
        if node == "(":
            node = self._chain(0, depth + 1)
            self._expect(")")
        elif not node or _OPERATOR.fullmatch(str(node)):
            self._unexpected(str(node))
        if self._ahead[-1] != "^":
            return node
        self._ahead.pop()
        if not re.fullmatch("[1-9][0-9]{0,8}", degree := self._ahead.pop()):
            self._fail("a power must be a whole number of 1 or more")
        return Power(node, int(degree))

    def _expect(self, token: str) -> None:
        if (found := self._ahead.pop()) != token:
            self._unexpected(found)

    def _unexpected(self, token: str) -> NoReturn:
        self._fail(f"{token!r} is out of place" if token else "it ends too soon")

    def _fail(self, reason: str) -> NoReturn:
        raise malformed(self._formula, reason)
