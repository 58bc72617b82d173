"""A model's formula, as R reads it: outcomes, terms and an intercept."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import chain

from attrs import frozen

from recipes_py.columns.frames import Name, Names, stray_index, unnamed_among
from recipes_py.formula.algebra import expand
from recipes_py.formula.calls import Call
from recipes_py.formula.names import NameLookup, require_one_side
from recipes_py.formula.syntax import name_in, parse

MAX_TERMS = 100_000
"""The most that the products and powers in a formula may multiply out to."""


@frozen
class ModelFormula:
    text: str
    outcomes: tuple[Name | Call, ...]
    terms: tuple[tuple[Name | Call, ...], ...]
    """In R's order: by degree, and within a term by first appearance."""
    intercept: bool

    @property
    def variables(self) -> tuple[Name | Call, ...]:
        return tuple(dict.fromkeys(variable for term in self.terms for variable in term))


def columns_of(*variables: Name | Call | None) -> Names:
    """Return the columns that some variables are made from."""
    found = (v.columns if isinstance(v, Call) else (v,) for v in variables if v is not None)
    return tuple(dict.fromkeys(name for names in found for name in names))


def label_of(variable: Name | Call) -> Name:
    return variable.text if isinstance(variable, Call) else variable


def parse_model_formula(formula: str, columns: Names) -> ModelFormula:
    sides, lookup = parse(formula), NameLookup(columns, formula)
    written: set[Name | Call] = set()

    def variable(leaf: str) -> Name | Call:
        return (
            Call.parse(leaf, lookup) if _is_call(leaf) and leaf not in lookup else lookup.find(leaf)
        )

    def meaning(leaf: str) -> Sequence[Name | Call] | bool:
        if leaf in ("0", "1"):
            return leaf == "1"
        if leaf == ".":
            return lookup.dot(columns_of(*outcomes))
        written.add(found := variable(leaf))
        return [found]

    outcomes = tuple(dict.fromkeys(map(variable, sides.left)))
    terms, intercept = expand(sides.right, meaning, MAX_TERMS)
    used = set(chain.from_iterable(terms))
    require_one_side(formula, [label_of(each) for each in outcomes if each in used])
    if stray := [name for name in unnamed_among(columns) if name in used and name not in written]:
        raise stray_index(stray)
    return ModelFormula(formula, outcomes, tuple(terms), intercept)


def outcome_names(formula: str) -> tuple[str, ...] | None:
    """Return the outcomes of a model's formula as it spells them, or None if any is a call."""
    left = parse(formula).left
    return None if any(map(_is_call, left)) else tuple(dict.fromkeys(map(name_in, left)))


def _is_call(leaf: str) -> bool:
    """Say whether a leaf is a call.

    Only inside `cbind()` can that be bare arithmetic, as `n - k`.
    """
    return name_in(leaf) == leaf and bool(re.search(r"[({+\-*/^]", leaf))
