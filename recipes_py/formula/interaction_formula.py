"""The formula of `step_interact`: read by a small grammar, and never run as code."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable, Iterable
from typing import Any, NoReturn, TypeAlias

import pandas as pd
from attrs import frozen

from recipes_py.columns import kinds, selectors
from recipes_py.columns.frames import Name, Names
from recipes_py.columns.schema import Schema
from recipes_py.columns.selectors import Selector
from recipes_py.errors import ArgumentError, RecipesError, TooLargeError
from recipes_py.formula.recipe_formula import NameLookup

MAX_TERMS = 1_000_000
_MAX_DEPTH = 50

_TOKEN = re.compile(
    r"""\s*(?: `(?P<quoted>(?:[^`\\]|\\.)*)`
    | (?P<string>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")
    | (?P<mark>%in%|[~+\-*:^/()\[\],=])
    | (?P<bare>(?:(?!%in%)[^`'"~+\-*:^/()\[\],=])+)
    | (?P<stray>.) )""",
    re.VERBOSE | re.DOTALL,
)
_SELECTORS: dict[str, Callable[..., Selector]] = {
    **{name: getattr(kinds, name) for name in dir(kinds) if name.startswith("all_")},
    **{
        selector.__name__: selector
        for selector in (
            selectors.all_of,
            selectors.any_of,
            selectors.contains,
            selectors.ends_with,
            selectors.everything,
            selectors.has_role,
            selectors.has_type,
            selectors.matches,
            selectors.starts_with,
        )
    },
}
_TRUTHS = {"TRUE": True, "True": True, "FALSE": False, "False": False}


@frozen
class Sum:
    parts: tuple[Node, ...]
    signs: str


@frozen
class Product:
    parts: tuple[Node, ...]
    crossed: bool
    """True for `*`, which keeps the lower terms too."""


@frozen
class Power:
    base: Node
    degree: int


Node: TypeAlias = str | Selector | Sum | Product | Power
_Terms: TypeAlias = list[tuple[int, ...]]
"""Each term holds its columns' numbers, which follow their first mention in the formula."""


@frozen(repr=False)
class InteractionFormula(Selector):
    """As a selector, it chooses the columns that take part in some interaction."""

    text: str
    root: Node

    @classmethod
    def parse(cls, text: str) -> InteractionFormula:
        return cls(text, _Parser(text).formula())

    def interactions(self, schema: Schema) -> list[Names]:
        """The terms of two or more columns, in R's order: by degree, then as they arise."""
        expansion = _Expansion(schema)
        terms = sorted(expansion.terms(self.root), key=len)
        names = list(expansion.numbers)
        return [tuple([names[number] for number in term]) for term in terms if len(term) > 1]

    def resolve(self, schema: Schema, frame: pd.DataFrame | None = None) -> Names:
        return tuple(dict.fromkeys(itertools.chain.from_iterable(self.interactions(schema))))

    def __repr__(self) -> str:
        return repr(self.text)


class _Parser:
    """Recursive descent. From loosest to tightest: `+` and `-`, `*`, `:`, `^`."""

    def __init__(self, text: str) -> None:
        self._text, self._depth = text, 0
        found = [(str(m.lastgroup), m[str(m.lastgroup)]) for m in _TOKEN.finditer(text.strip())]
        self._ahead = [("end", ""), *reversed(found)]

    def formula(self) -> Node:
        if ("mark", "~") not in self._ahead:
            self._fail("it has no `~`")
        # As in R, an outcome on the left plays no part.
        if not self._take("~"):
            self._sum()
            self._expect("~")
        root = self._sum()
        if self._ahead[-1][0] != "end":
            self._unexpected()
        return root

    def _sum(self) -> Node:
        signs, parts = self._take("-") or "+", [self._crossing()]
        while sign := self._take("+") or self._take("-"):
            signs += sign
            parts.append(self._crossing())
        return Sum(tuple(parts), signs)

    def _crossing(self) -> Node:
        return self._product("*", lambda: self._product(":", self._power))

    def _product(self, mark: str, operand: Callable[[], Node]) -> Node:
        parts = [operand()]
        while self._take(mark):
            parts.append(operand())
        return Product(tuple(parts), crossed=mark == "*") if len(parts) > 1 else parts[0]

    def _power(self) -> Node:
        base = self._atom()
        if not self._take("^"):
            return base
        kind, degree = self._ahead.pop()
        if kind != "bare" or not re.fullmatch(r"[1-9][0-9]{0,8}\s*", degree):
            self._fail("a power must be a whole number of 1 or more")
        return Power(base, int(degree))

    def _atom(self) -> Node:
        if self._take("("):
            return self._bracketed(self._sum, ")", single=True)[0]  # type: ignore[no-any-return]
        kind, word = self._next("bare", "quoted")
        if kind == "quoted":
            return _unescaped(word)
        if not self._take("("):
            return kinds.all_predictors() if word == "." else word
        if word == "c":
            parts = self._bracketed(self._sum, ")")
            return Sum(tuple(parts), "+" * len(parts))
        return self._selector(word)

    def _selector(self, name: str) -> Selector:
        if name not in _SELECTORS:
            self._fail(
                f"{name}() is not a selector that it can hold; make such a column in an earlier "
                "step, such as step_log() or step_mutate()"
            )
        arguments = self._bracketed(self._argument, ")")
        positional = [value for keyword, value in arguments if not keyword]
        try:
            return _SELECTORS[name](*positional, **{k: value for k, value in arguments if k})
        except (RecipesError, TypeError) as error:
            self._fail(f"the arguments of {name}() are wrong: {str(error).rstrip('.')}")

    def _argument(self) -> tuple[str, Any]:
        keyword = ""
        if self._ahead[-2:-1] == [("mark", "=")]:
            keyword = self._next("bare")[1].replace(".", "_")
            self._expect("=")
        return keyword, self._literal()

    def _literal(self) -> Any:
        if self._take("["):
            return self._bracketed(self._literal, "]")
        kind, word = self._next("bare", "string")
        if kind == "string":
            return _unescaped(word[1:-1])
        if word == "c" and self._take("("):
            return self._bracketed(self._literal, ")")
        if re.fullmatch("[0-9]{1,18}", word):
            return int(word)
        if word not in _TRUTHS:
            self._fail(f"a selector takes text in quotes, and cannot read a variable: {word}")
        return _TRUTHS[word]

    def _bracketed(self, item: Callable[[], Any], close: str, *, single: bool = False) -> list[Any]:
        """What stands between an opening bracket, already taken, and its closing one."""
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            self._fail(f"its brackets are more than {_MAX_DEPTH} deep")
        items = [item()] if single or self._ahead[-1] != ("mark", close) else []
        while not single and self._take(","):
            items.append(item())
        self._expect(close)
        self._depth -= 1
        return items

    def _take(self, mark: str) -> str:
        return self._ahead.pop()[1] if self._ahead[-1] == ("mark", mark) else ""

    def _expect(self, mark: str) -> None:
        if not self._take(mark):
            self._unexpected()

    def _next(self, *wanted: str) -> tuple[str, str]:
        if self._ahead[-1][0] not in wanted:
            self._unexpected()
        kind, word = self._ahead.pop()
        return kind, word.strip() if kind == "bare" else word

    def _unexpected(self) -> NoReturn:
        kind, word = self._ahead[-1]
        if word in ("/", "%in%"):
            self._fail(f"nesting with `{word}` is not supported; write it out with `:`")
        self._fail("it ends too soon" if kind == "end" else f"{word.strip()!r} is out of place")

    def _fail(self, reason: str) -> NoReturn:
        raise ArgumentError(
            f"cannot read the formula {self._text!r}: {reason}. It should look like "
            "\"~ a:b + c:starts_with('d')\", with backticks round awkward names."
        ) from None


class _Expansion:
    def __init__(self, schema: Schema) -> None:
        self._schema, self._lookup = schema, NameLookup(schema.names)
        self.numbers: dict[Name, int] = {}

    def terms(self, node: Node) -> _Terms:
        if isinstance(node, Sum):
            return self._sum(node)
        if isinstance(node, Power):
            return _power(self.terms(node.base), node.degree)
        if isinstance(node, Product):
            return _product([self.terms(part) for part in node.parts], node.crossed)
        names = [self._lookup.find(node)] if isinstance(node, str) else node.resolve(self._schema)
        return [(self.numbers.setdefault(name, len(self.numbers)),) for name in names]

    def _sum(self, node: Sum) -> _Terms:
        kept: dict[tuple[int, ...], None] = {}
        for sign, part in zip(node.signs, node.parts, strict=True):
            if part in ("0", "1") and part not in self._lookup:
                continue  # R's marks for the intercept, which is no interaction.
            for term in self.terms(part):
                if sign == "+":
                    kept[term] = None
                else:
                    kept.pop(term, None)
            _require_few(len(kept))
        return list(kept)


def _product(parts: list[_Terms], crossed: bool) -> _Terms:
    if crossed and len({term for part in parts for term in part}) == sum(map(len, parts)):
        _require_few(math.prod(len(part) + 1 for part in parts) - 1)
    terms = parts[0]
    for part in parts[1:]:
        pairs = _pairs(terms, part)
        terms = _distinct(terms + part + pairs) if crossed else pairs
    return terms


def _power(base: _Terms, degree: int) -> _Terms:
    degree = min(degree, len(base))
    if all(len(term) == 1 for term in base):
        columns, sizes, count = [term[0] for term in base], range(1, degree + 1), 0
        for size in sizes:
            _require_few(count := count + math.comb(len(columns), size))
        return [tuple(sorted(c)) for size in sizes for c in itertools.combinations(columns, size)]
    terms = base
    for _ in range(degree - 1):
        terms = _pairs(base, terms)
    return terms


def _pairs(left: _Terms, right: _Terms) -> _Terms:
    shared = len(set(left).intersection(right))
    _require_few(len(left) * len(right) - math.comb(shared, 2))
    return _distinct(tuple(sorted({*a, *b})) for a in left for b in right)


def _distinct(terms: Iterable[tuple[int, ...]]) -> _Terms:
    return list(dict.fromkeys(terms))


def _require_few(count: int) -> None:
    if count > MAX_TERMS:
        raise TooLargeError(
            f"expanding the formula would make {count:,} terms or more; the limit is "
            f"{MAX_TERMS:,}. Interact fewer columns, or reduce them first with step_pca()."
        )


def _unescaped(text: str) -> str:
    return re.sub(r"""\\([`'"\\])""", r"\1", text)
