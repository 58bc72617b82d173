"""Which one player each baked column is made from, if it is made from only one."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, repeat

from recipes_py.columns.frames import Name, Names
from recipes_py.fitting.explain.subject import Subject
from recipes_py.formula.model_formula import columns_of
from recipes_py.formula.model_matrix import ModelMatrix
from recipes_py.steps.bases.expansions import FittedExpansion
from recipes_py.steps.core.prepped import PreppedStep
from recipes_py.steps.encoding.dummies import FittedDummy
from recipes_py.steps.imputing.simple import FittedIndicateNa
from recipes_py.steps.terms.formula_terms import FittedTerms

SEVERAL = -1


def origins(subject: Subject) -> list[dict[Name, int]]:
    """Return each column's player before each step, after the last, and in the model's matrix."""
    found = [{name: at for at, name in enumerate(subject.players)}]
    for step in subject.steps:
        found.append(found[-1] | _joined(_made_from(step), found[-1]))
    matrix = subject.fit.model.matrix
    return [*found, _joined(_terms(matrix), found[-1]) if matrix else found[-1]]


def _joined(made: Iterable[tuple[Name, Names]], before: Mapping[Name, int]) -> dict[Name, int]:
    found = {}
    for name, sources in made:
        # A constant, and what the model never reads, can be anyone's.
        players = {before[each] for each in sources if each in before} or {0}
        found[name] = players.pop() if len(players) == 1 else SEVERAL
    return found


def _made_from(step: PreppedStep) -> Iterator[tuple[Name, Names]]:
    fitted = step.fitted
    if fitted is None:
        return iter(())
    if isinstance(fitted, FittedTerms):
        return _terms(fitted.matrix)
    if isinstance(fitted, FittedDummy | FittedExpansion | FittedIndicateNa):
        widths = [len(step.adds) // max(len(fitted.columns), 1)] * len(fitted.columns)
        if isinstance(fitted, FittedDummy):
            widths = [len(each.labels) for each in fitted.contrasts]
        return zip(step.adds, chain(*map(repeat, zip(fitted.columns), widths)), strict=True)
    names = step.adds if step.step.columnwise else step.writes + step.adds
    return ((name, fitted.sources({name})) for name in names)


def _terms(matrix: ModelMatrix) -> Iterator[tuple[Name, Names]]:
    sources = [columns_of(*(factor.source for factor in term)) for term in matrix.terms]
    widths = [math.prod(len(factor.names) for factor in term) for term in matrix.terms]
    return zip(matrix.names, chain(*map(repeat, sources, widths)), strict=True)
