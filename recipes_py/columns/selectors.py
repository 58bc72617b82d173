"""Selectors: rules for choosing columns, resolved against a schema at each step's turn."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, function, must_be, one_of, text
from recipes_py.columns.frames import Name, Names, unknown_columns
from recipes_py.columns.schema import TYPE_FAMILIES, Schema
from recipes_py.errors import ArgumentError

Term: TypeAlias = "Name | Selector | Iterable[Term]"


class Selector(ABC):
    """A rule for choosing columns. Combine with `|`, `&` and `-`; a leading minus drops."""

    @abstractmethod
    def resolve(self, schema: Schema, frame: pd.DataFrame | None = None) -> Names:
        """Return the chosen columns. `frame` is read only if the selector `needs_data`."""

    @property
    def needs_data(self) -> bool:
        return False

    def __or__(self, other: Term) -> Selector:
        return Combined("|", self, _operand(other))

    def __and__(self, other: Term) -> Selector:
        return Combined("&", self, _operand(other))

    def __sub__(self, other: Term) -> Selector:
        return Combined("-", self, _operand(other))

    def __ror__(self, other: Term) -> Selector:
        return _operand(other) | self

    def __rand__(self, other: Term) -> Selector:
        return _operand(other) & self

    def __rsub__(self, other: Term) -> Selector:
        return _operand(other) - self

    def __neg__(self) -> Selector:
        return Without("-", self)

    def __invert__(self) -> Selector:
        return Without("~", self)


@frozen(repr=False)
class Named(Selector):
    names: Names
    required: bool = True

    def resolve(self, schema: Schema, frame: pd.DataFrame | None = None) -> Names:
        missing = [name for name in self.names if name not in schema.columns]
        if missing and self.required:
            raise unknown_columns(missing, schema.names)
        return tuple(name for name in dict.fromkeys(self.names) if name in schema.columns)

    def __repr__(self) -> str:
        names = self.names[0] if len(self.names) == 1 else list(self.names)
        return f"{'all_of' if self.required else 'any_of'}({names!r})"


@frozen(repr=False)
class ByKind(Selector):
    code: str
    role: str | None = None
    family: str | None = None

    def resolve(self, schema: Schema, frame: pd.DataFrame | None = None) -> Names:
        if self.role == "predictor":
            names = schema.predictors
        else:
            names = schema.names if self.role is None else schema.with_role(self.role)
        if self.family is None:
            return names
        types = {type for type, families in TYPE_FAMILIES.items() if self.family in families}
        if schema.types <= types or schema.types.isdisjoint(types):
            return names if schema.types <= types else ()
        return tuple([name for name in names if schema.columns[name].type in types])

    def __repr__(self) -> str:
        return self.code


@frozen(repr=False)
class ByPattern(Selector):
    code: str
    patterns: tuple[str, ...]
    ignore_case: bool

    def resolve(self, schema: Schema, frame: pd.DataFrame | None = None) -> Names:
        flags = re.IGNORECASE if self.ignore_case else 0
        searches = [re.compile(pattern, flags).search for pattern in self.patterns]
        found = (name for search in searches for name in schema.names if search(str(name)))
        return tuple(dict.fromkeys(found))

    def __repr__(self) -> str:
        return self.code


@frozen(repr=False)
class Where(Selector):
    test: Callable[[pd.Series[Any]], bool]

    @property
    def needs_data(self) -> bool:
        return True

    def resolve(self, schema: Schema, frame: pd.DataFrame | None = None) -> Names:
        assert frame is not None
        label = f"the result of {self!r}"
        return tuple(name for name in schema.names if flag(label, self.test(frame[name].copy())))

    def __repr__(self) -> str:
        return f"where({getattr(self.test, '__name__', self.test)})"


@frozen(repr=False)
class Without(Selector):
    """All the columns that another selector leaves.

    Among a step's terms it drops from the earlier ones.
    """

    sign: str
    inner: Selector

    @property
    def needs_data(self) -> bool:
        return self.inner.needs_data

    def resolve(self, schema: Schema, frame: pd.DataFrame | None = None) -> Names:
        return _difference(schema.names, self.inner.resolve(schema, frame))

    def __repr__(self) -> str:
        return f"{self.sign}{_bracketed(self.inner)}"


@frozen(repr=False)
class Combined(Selector):
    sign: str
    left: Selector
    right: Selector

    @property
    def needs_data(self) -> bool:
        return self.left.needs_data or self.right.needs_data

    def resolve(self, schema: Schema, frame: pd.DataFrame | None = None) -> Names:
        left, right = self.left.resolve(schema, frame), self.right.resolve(schema, frame)
        if self.sign == "|":
            return tuple(dict.fromkeys(left + right))
        return _difference(left, right if self.sign == "-" else _difference(left, right))

    def __repr__(self) -> str:
        return f"{_bracketed(self.left)} {self.sign} {_bracketed(self.right)}"


@frozen(repr=False)
class Terms(Selector):
    """What a step was given: names and selectors, read from left to right."""

    parts: tuple[Selector, ...]

    @property
    def needs_data(self) -> bool:
        return any(part.needs_data for part in self.parts)

    def resolve(self, schema: Schema, frame: pd.DataFrame | None = None) -> Names:
        chosen = self.parts[0].resolve(schema, frame) if self.parts else ()
        for part in self.parts[1:]:
            if isinstance(part, Without) and part.sign == "-":
                chosen = _difference(chosen, part.inner.resolve(schema, frame))
            else:
                chosen = tuple(dict.fromkeys(chosen + part.resolve(schema, frame)))
        return chosen

    def labels(self, show: Callable[[Name], Any] = lambda name: name) -> list[Any]:
        """Return each name as `show` gives it, and each selector as its code."""
        return [
            label
            for part in self.parts
            for label in (map(show, part.names) if _is_plain(part) else [repr(part)])  # type: ignore[attr-defined]
        ]

    def __repr__(self) -> str:
        return ", ".join(self.labels(repr))


def as_terms(terms: Term) -> Terms:
    """Join any mix of names, lists and selectors into one selector."""
    if isinstance(terms, Terms):
        return terms
    parts: list[Selector] = []
    names: list[Name] = []
    for term in _flattened(terms):
        if not isinstance(term, Selector):
            names.append(term)
            continue
        parts += [Named(tuple(names)), term] if names else [term]
        names = []
    return Terms((*parts, Named(tuple(names))) if names else tuple(parts))


def selection(name: str, value: Any) -> Terms:
    """Check an argument that takes at least one name or selector."""
    try:
        terms = as_terms(value)
    except ArgumentError:
        raise must_be(name, "column names or selectors", value, wrong_type=True) from None
    if not terms.parts:
        raise must_be(name, "column names or selectors", value)
    return terms


def all_of(*names: Name | Iterable[Name]) -> Selector:
    """Select these columns, all of which must be there."""
    return Named(_only_names(names))


def any_of(*names: Name | Iterable[Name]) -> Selector:
    """Select those of these columns that are there."""
    return Named(_only_names(names), required=False)


def everything() -> Selector:
    """Select every column."""
    return ByKind("everything()")


def has_role(match: str = "predictor") -> Selector:
    """Select the columns that have a role."""
    return ByKind(f"has_role({match!r})", role=text("match", match))


def has_type(match: str = "numeric") -> Selector:
    """Select the columns of a type, as `summary()` lists them."""
    families = sorted({family for families in TYPE_FAMILIES.values() for family in families})
    return ByKind(f"has_type({match!r})", family=one_of(*families)("match", match))


def starts_with(match: str | Iterable[str], ignore_case: bool = True) -> Selector:
    """Select the columns whose names start with some text. As in R, case is ignored by default."""
    return _by_pattern("starts_with", match, ignore_case, lambda part: rf"\A{re.escape(part)}")


def ends_with(match: str | Iterable[str], ignore_case: bool = True) -> Selector:
    """Select the columns whose names end with some text."""
    return _by_pattern("ends_with", match, ignore_case, lambda part: rf"{re.escape(part)}\Z")


def contains(match: str | Iterable[str], ignore_case: bool = True) -> Selector:
    """Select the columns whose names contain some text."""
    return _by_pattern("contains", match, ignore_case, re.escape)


def matches(match: str | Iterable[str], ignore_case: bool = True) -> Selector:
    """Select the columns whose names match a regular expression somewhere."""
    return _by_pattern("matches", match, ignore_case, str)


def where(fn: Callable[[pd.Series[Any]], bool]) -> Selector:
    """Select the columns for which a function of the training column is True."""
    return Where(function("fn", fn))


def _by_pattern(
    name: str, match: str | Iterable[str], ignore_case: bool, pattern: Callable[[str], str]
) -> Selector:
    parts = [match] if isinstance(match, str) or not isinstance(match, Iterable) else list(match)
    patterns = tuple(pattern(text("match", part)) for part in parts)
    for each in patterns:
        try:
            re.compile(each)
        except re.error as error:
            raise ArgumentError(f"{each!r} is not a regular expression: {error}.") from None
    option = "" if flag("ignore_case", ignore_case) else ", ignore_case=False"
    shown = parts[0] if len(parts) == 1 else parts
    return ByPattern(f"{name}({shown!r}{option})", patterns, ignore_case)


def _flattened(term: object) -> Iterator[Name | Selector]:
    if isinstance(term, np.generic):
        term = term.item()
    if isinstance(term, str | int | Selector) and not isinstance(term, bool):
        yield term
    elif isinstance(term, Iterable) and not isinstance(term, pd.DataFrame | bytes):
        # A set has no order of its own, and the order of columns shapes the result.
        for part in sorted(term, key=str) if isinstance(term, set | frozenset) else term:
            yield from _flattened(part)
    elif callable(term) and getattr(term, "__module__", "").partition(".")[0] == "recipes_py":
        raise must_be("terms", "a selector, called with its brackets", term, wrong_type=True)
    else:
        raise must_be("terms", "column names or selectors", term, wrong_type=True)


def _only_names(terms: object) -> Names:
    names = tuple(_flattened(terms))
    for name in names:
        if isinstance(name, Selector):
            raise must_be("names", "column names", name, wrong_type=True)
    return names  # type: ignore[return-value]


def _operand(term: Term) -> Selector:
    terms = as_terms(term)
    return terms.parts[0] if len(terms.parts) == 1 else terms


def _is_plain(part: Selector) -> bool:
    return isinstance(part, Named) and part.required


def _bracketed(selector: Selector) -> str:
    if isinstance(selector, Terms):
        return f"[{selector!r}]"
    return f"({selector!r})" if isinstance(selector, Combined) else repr(selector)


def _difference(names: Names, unwanted: Names) -> Names:
    out = set(unwanted)
    return tuple([name for name in names if name not in out])
