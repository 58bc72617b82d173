"""What a formula's tree multiplies out to: the terms that R's `terms()` gives, in its order."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable
from itertools import chain, combinations
from typing import Generic, TypeAlias, TypeVar

from recipes_py.errors import TooLargeError
from recipes_py.formula.syntax import Chain, Node, Power

V = TypeVar("V", bound=Hashable)
_Terms: TypeAlias = dict[tuple[int, ...], None]
"""An ordered set. A term holds its variables' numbers, which follow their first mention."""


def expand(
    root: Node, meaning: Callable[[str], Iterable[V] | bool], limit: int
) -> tuple[list[tuple[V, ...]], bool]:
    """Return the terms, by degree and then as they arise, and whether there is an intercept.

    `meaning` gives the variables that a leaf is the sum of, or True for R's 1 and False for its 0.
    `limit` is the most terms that products and powers may make.
    """
    expansion = _Expansion(meaning, limit)
    terms = sorted(expansion.terms(root, added=True), key=len)
    variables = list(expansion.numbers)
    named = [tuple([variables[n] for n in t]) if t[1:] else (variables[t[0]],) for t in terms]
    return named, expansion.intercept


class _Expansion(Generic[V]):
    def __init__(self, meaning: Callable[[str], Iterable[V] | bool], limit: int) -> None:
        self._meaning, self._limit = meaning, limit
        self.numbers: dict[V, int] = {}
        self.intercept = True

    def terms(self, node: Node, added: bool) -> _Terms:
        """Return a node's terms. `added` is False inside what is being taken away."""
        if isinstance(node, Power):
            return self._power(self.terms(node.base, added), node.degree)
        if isinstance(node, Chain):
            return self._chain(node, added)
        if isinstance(found := self._meaning(node), bool):
            # 0 and 1 are no terms. Wherever they stand, the last one decides on the intercept.
            self.intercept = found == added
            return {}
        return {(self.numbers.setdefault(each, len(self.numbers)),): None for each in found}

    def _chain(self, node: Chain, added: bool) -> _Terms:
        links = ((mark, self.terms(part, added != (mark == "-"))) for mark, part in node.links)
        terms: _Terms = {}
        if {mark for mark, _ in node.links[1:]} == {"*"}:
            parts = list(links)
            self._require_few_crossings([part for _, part in parts])
            links = (link for link in parts)
        for mark, part in links:
            if mark == "+":
                terms |= part
            elif mark == "-":
                for term in part:
                    terms.pop(term, None)
            elif mark == ":":
                terms = self._pairs(terms, part)
            elif mark == "%in%":
                terms = self._pairs(terms, _joined(part))
            elif terms:  # In R, nothing crossed with anything, as in `1 * a`, is nothing.
                pairs = self._pairs(terms if mark == "*" else _joined(terms), part)
                terms |= part | pairs if mark == "*" else pairs
            self._require_few(len(terms) - len(self.numbers))
        return terms

    def _power(self, base: _Terms, degree: int) -> _Terms:
        if degree > 1 and all(len(term) == 1 for term in base):
            singles, sizes, count = [term[0] for term in base], range(min(degree, len(base))), 0
            for size in sizes:
                self._require_few(count := count + math.comb(len(singles), size + 1))
            # What the loop below gives, without making any term twice.
            return {
                tuple(sorted((first, *others))): None
                for at, first in enumerate(singles, start=1)
                for size in sizes
                for others in combinations(singles[at:], size)
            }
        terms = base
        for _ in range(min(degree - 1, len(base))):
            terms = self._pairs(base, terms)
        return terms

    def _pairs(self, left: _Terms, right: _Terms) -> _Terms:
        self._require_few(len(left) * len(right) - math.comb(len(left.keys() & right.keys()), 2))
        return {tuple(sorted({*a, *b})): None for a in left for b in right}

    def _require_few_crossings(self, parts: list[_Terms]) -> None:
        """Refuse too many crossings without making them, where the parts share no variable."""
        variables = [set(chain(*part)) for part in parts]
        if parts[0] and len(set(chain(*variables))) == sum(map(len, variables)):
            count = 1
            for part in parts:
                self._require_few((count := count * (len(part) + 1)) - 1)

    def _require_few(self, count: int) -> None:
        if count > self._limit:
            raise TooLargeError(
                f"The formula multiplies out to {count:,} terms or more; the limit is "
                f"{self._limit:,}. Interact fewer columns, or reduce them first with step_pca()."
            )


def _joined(terms: _Terms) -> _Terms:
    """Return the one term that has every variable of some terms."""
    return {tuple(sorted(set(chain(*terms)))): None}
