"""A recipe's formula: column names, joined by `+` and `-`."""

from __future__ import annotations

from attrs import frozen

from recipes_py.columns.frames import Name, Names
from recipes_py.errors import ArgumentError
from recipes_py.formula.algebra import expand
from recipes_py.formula.names import NameLookup, require_one_side
from recipes_py.formula.syntax import call_parts, parse


@frozen
class Formula:
    outcomes: Names
    predictors: Names
    named: Names
    """The predictors that were written out, and did not come through the dot."""


def parse_formula(formula: str, columns: Names) -> Formula:
    """Read `y ~ .`, `y ~ a + b`, `cbind(y, z) ~ . - c` or `~ .` against a frame's column names."""
    lookup = NameLookup(columns, formula)
    sides = parse(formula, whole=lookup)

    def column(leaf: str) -> Name:
        if leaf not in lookup and call_parts(leaf):
            raise _needs_a_step(lookup.unknown(leaf))
        return lookup.find(leaf)

    outcomes = tuple(dict.fromkeys(map(column, sides.left)))
    if others := sides.operators.difference("+-()"):
        raise _needs_a_step(f"{formula!r} has `{min(others)}`.")
    if sides.right == ".":
        return Formula(outcomes, tuple(lookup.dot(outcomes)), ())
    terms, _ = expand(
        sides.right, lambda leaf: lookup.dot(outcomes) if leaf == "." else [column(leaf)], limit=0
    )
    predictors = tuple([name for (name,) in terms])
    require_one_side(formula, [name for name in outcomes if name in predictors])
    return Formula(outcomes, predictors, tuple([column(n) for n in sides.leaves if n != "."]))


def _needs_a_step(found: str) -> ArgumentError:
    return ArgumentError(
        f"A recipe's formula takes only column names, and {found} Use a step for the rest, such "
        "as step_log() or step_interact()."
    )
