"""The formula of `step_interact`, whose leaves are names and selectors."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import chain
from typing import Any

import pandas as pd
from attrs import frozen

from recipes_py.columns import kinds, selectors
from recipes_py.columns.frames import Names
from recipes_py.columns.schema import Schema
from recipes_py.columns.selectors import Selector
from recipes_py.errors import ArgumentError, RecipesError
from recipes_py.formula.algebra import expand
from recipes_py.formula.names import NameLookup
from recipes_py.formula.syntax import STRING, call_parts, parse

MAX_TERMS = 1_000_000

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


@frozen(repr=False)
class InteractionFormula(Selector):
    """As a selector, it chooses the columns that take part in some interaction."""

    text: str

    @classmethod
    def parse(cls, text: str) -> InteractionFormula:
        for leaf in parse(text).leaves:
            _choices(leaf)
        return cls(text)

    def interactions(self, schema: Schema) -> list[Names]:
        """Return the terms of two or more columns.

        As in R, an outcome on the left plays no part.
        """
        lookup = NameLookup(schema.names, self.text)

        def meaning(leaf: str) -> Names:
            if leaf in ("0", "1") and leaf not in lookup:
                return ()
            found = (
                [lookup.find(each)] if isinstance(each, str) else each.resolve(schema)
                for each in _choices(leaf)
            )
            return tuple(chain(*found))

        terms, _ = expand(parse(self.text).right, meaning, MAX_TERMS)
        return [term for term in terms if len(term) > 1]

    def resolve(self, schema: Schema, frame: pd.DataFrame | None = None) -> Names:
        return tuple(dict.fromkeys(chain.from_iterable(self.interactions(schema))))

    def __repr__(self) -> str:
        return repr(self.text)


def _choices(leaf: str) -> list[str | Selector]:
    """Return the names and selectors that a leaf is the sum of."""
    function, given = call_parts(leaf) or ("", [])
    if not function:
        return [kinds.all_predictors() if leaf == "." else leaf]
    if function == "c":
        return [choice for each in given for choice in _choices(each)]
    if function not in _SELECTORS:
        raise ArgumentError(
            f"{function}() is not a selector that its formula can hold; make such a column in an "
            "earlier step, such as step_log() or step_mutate()."
        )
    positional, keywords = [], {}
    for argument in given:
        if named := re.match(r"([\w.]+)\s*=\s*", argument):
            keywords[named[1].replace(".", "_")] = _literal(argument[named.end() :])
        else:
            positional.append(_literal(argument))
    try:
        return [_SELECTORS[function](*positional, **keywords)]
    except (RecipesError, TypeError) as error:
        raise ArgumentError(f"the arguments of {function}() are wrong: {error}") from None


def _literal(text: str) -> Any:
    if re.fullmatch(STRING, text, re.DOTALL):
        return re.sub(r"""\\([`'"\\])""", r"\1", text[1:-1])
    if (parts := call_parts(text)) and parts[0] in ("c", ""):
        return [_literal(each) for each in parts[1]]
    if re.fullmatch("[0-9]{1,18}", text):
        return int(text)
    if text not in _TRUTHS:
        raise ArgumentError(f"a selector takes text in quotes, and cannot read a variable: {text}.")
    return _TRUTHS[text]
