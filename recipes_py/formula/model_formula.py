"""A model's formula, as R reads it: an outcome, terms and an intercept.

formulaic does the algebra of terms. It sees only placeholders, so no column's name can confuse it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from attrs import frozen

from recipes_py.arguments import text
from recipes_py.columns.frames import Name, Names, misread_hint, stray_index, unnamed_among
from recipes_py.errors import ArgumentError, InputError, TooLargeError, listed
from recipes_py.formula.calls import Call
from recipes_py.formula.recipe_formula import NameLookup, unquoted

MAX_TERMS = 100_000
"""The most that the products and powers in a formula may multiply out to."""

_PIECE = re.compile(r"""`(?:[^`\\]|\\.)*`|"[^"]*"|'[^']*'|%in%|\*\*|.""", re.DOTALL)
_OPERATORS = {"%in%": ":", "**": "^"} | {mark: mark for mark in "~+-*:/^()"}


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
    """The columns that some variables are made from."""
    found = (v.columns if isinstance(v, Call) else (v,) for v in variables if v is not None)
    return tuple(dict.fromkeys(name for names in found for name in names))


def label_of(variable: Name | Call) -> Name:
    return variable.text if isinstance(variable, Call) else variable


def parse_model_formula(formula: str, columns: Names) -> ModelFormula:
    tokens = list(_tokens(text("formula", formula)))
    if tokens.count("~") != 1 or tokens[-1] == "~" or tokens.index("~") > 1:
        raise ArgumentError(
            f"`formula` must look like 'y ~ a + b', with one outcome, got {formula!r}. Put "
            "arithmetic inside I(), and backticks round a name that holds an operator."
        )
    lookup, tilde = NameLookup(columns), tokens.index("~")
    outcome = _variable(tokens[0], lookup) if tilde else None
    right = tokens[tilde + 1 :]
    dot: list[Name] = []
    if "." in right:
        if hint := misread_hint(columns):
            raise InputError(f"The data seems to have been read wrongly. {hint}")
        taken = columns_of(outcome)
        dot = [name for name in columns if name not in taken]

    places: dict[Name | Call, int] = {}
    written: set[Name | Call] = set()
    pieces: list[str | list[int]] = []
    for before, token in zip(["", *right], right, strict=False):
        if token in _OPERATORS or token in ("0", "1") or (before == "^" and token.isdigit()):
            pieces.append(token)
            continue
        names: Sequence[Name | Call] = dot if token == "." else [_variable(token, lookup)]
        written.update(names if token != "." else ())
        pieces.append([places.setdefault(name, len(places)) for name in names])
    variables = list(places)
    numbered, intercept = _expanded(pieces, formula)
    terms = tuple(tuple(variables[place] for place in term) for term in numbered)
    used = {variable for term in terms for variable in term}
    if outcome is not None and outcome in used:
        raise ArgumentError(
            f"{listed([label_of(outcome)])} cannot be on both sides of {formula!r}."
        )
    if stray := [name for name in unnamed_among(dot) if name in used - written]:
        raise stray_index(stray)
    return ModelFormula(formula, () if outcome is None else (outcome,), terms, intercept)


def _tokens(formula: str) -> Iterator[str]:
    """Operators, and between them names and whole calls."""
    atom, depth = "", 0
    for piece in _PIECE.findall(formula):
        if depth or piece == "{" or (piece == "(" and atom.strip()):
            depth += (piece in "({") - (piece in ")}")
            atom += piece
        elif piece in _OPERATORS:
            yield from filter(None, [atom.strip(), _OPERATORS[piece]])
            atom = ""
        else:
            atom += piece
    yield from filter(None, [atom.strip()])


def _variable(token: str, lookup: NameLookup) -> Name | Call:
    if token.startswith("`") and _PIECE.fullmatch(token):
        return lookup.find(unquoted(token[1:-1]))
    if token in lookup or not re.search(r"[({]", token):
        return lookup.find(token, code_hint=False)
    return Call.parse(token, lookup)


def _expanded(pieces: list[str | list[int]], formula: str) -> tuple[list[list[int]], bool]:
    """The terms, as the places of their variables, and whether there is an intercept."""
    signed = pieces if pieces[0] == "-" else ["+", *pieces]
    signs, operands = signed[::2], signed[1::2]
    if len(signs) == len(operands) and all(sign in ("+", "-") for sign in signs):
        sums = [(s, o) for s, o in zip(signs, operands, strict=True) if isinstance(o, list)]
        if len(sums) == len(signs):
            # A plain sum needs no algebra, and formulaic's time is quadratic in the columns.
            kept: dict[int, bool] = {}
            for sign, places in sums:
                kept.update(dict.fromkeys(places, sign == "+"))
            return [[place] for place, keep in kept.items() if keep], True

    from formulaic import Formula
    from formulaic.errors import FormulaicError

    _require_few_terms(pieces)
    spelled = [
        piece if isinstance(piece, str) else f"({'+'.join(f'v{place}' for place in piece)})"
        for piece in pieces
    ]
    try:
        parsed = [[str(factor) for factor in term.factors] for term in Formula(" ".join(spelled))]
    except FormulaicError:
        raise ArgumentError(f"{formula!r} is not a well-formed formula.") from None
    terms = [sorted(int(factor[1:]) for factor in term if factor[0] == "v") for term in parsed]
    return [term for term in terms if term], ["1"] in parsed


def _require_few_terms(pieces: list[str | list[int]]) -> None:
    """Bound what the formula multiplies out to, reading it as arithmetic on counts of terms."""
    sums, product = [0.0], [1.0]
    last = 1.0
    for before, piece in zip(["", *pieces], pieces, strict=False):
        if piece == "(":
            sums, product = [*sums, 0], [*product, 1]
        elif piece in ("+", "-"):
            sums[-1], product[-1] = sums[-1] + product[-1], 1
        elif before == "^" and isinstance(piece, str) and piece.isdigit():
            product[-1] *= last ** (min(int(piece), 20) - 1)
        elif isinstance(piece, list) or (piece == ")" and len(sums) > 1):
            last = len(piece) if isinstance(piece, list) else sums.pop() + product.pop()
            product[-1] *= last
        if sums[-1] + product[-1] > MAX_TERMS:
            raise TooLargeError(f"The formula multiplies out to over {MAX_TERMS:,} terms.")
