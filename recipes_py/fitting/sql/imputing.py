"""Imputing, and the steps and checks that let only some rows through."""

from __future__ import annotations

import numpy as np
from attrs import evolve

from recipes_py.columns.coding import NumericCoding
from recipes_py.columns.frames import Name
from recipes_py.columns.levels import MISSING
from recipes_py.columns.schema import DATED
from recipes_py.fitting.sql.columns import (
    AS_GIVEN,
    Row,
    SqlNominal,
    Value,
    as_nominal,
    as_number,
    baked,
    is_missing,
    passes,
    undone,
)
from recipes_py.fitting.sql.transforms import by_column
from recipes_py.fitting.sql.trees import at_places, tree_term
from recipes_py.sql import functions as f
from recipes_py.sql.folding import folded
from recipes_py.sql.terms import NoSqlError, Term, every, switch, total, where
from recipes_py.sql.times import epoch_seconds
from recipes_py.steps.checks.columns import (
    FittedClass,
    FittedCols,
    FittedMissing,
    FittedNewValues,
    FittedRangeCheck,
)
from recipes_py.steps.core.distributions import FittedFill, FittedImputer
from recipes_py.steps.imputing.constants import FittedMode
from recipes_py.steps.imputing.linear import FittedLinear
from recipes_py.steps.imputing.models import FittedBag
from recipes_py.steps.imputing.simple import FittedIndicateNa
from recipes_py.steps.rows.subsets import FittedArrange, FittedNaomit


@by_column
def _fill(fitted: FittedFill, at: int, x: Term) -> Term:
    return f.filled(x, fitted.values[at])


@baked.register
def _mode(fitted: FittedMode, row: Row) -> dict[Name, Value]:
    def imputed(name: Name) -> Value:
        recoding = fitted.recoding(name)
        # Booleans stay booleans, so they cannot pass on any other value.
        closed = fitted.coding.types[name] == "logical"
        return row.nominal(name).recoded(evolve(recoding, others=MISSING) if closed else recoding)

    return {name: imputed(name) for name in fitted.columns}


@undone.register
def _undo_imputing(fitted: FittedImputer, name: Name, value: Term) -> Term:
    return value


@baked.register
def _linear(fitted: FittedLinear, row: Row) -> dict[Name, Term]:
    def imputed(name: Name) -> Term:
        model, design, firsts = fitted.models[name], list[Term](), list[Term]()
        for at in model.used.tolist():
            other = fitted.predictors[at]
            if at in model.levels:
                levels = tuple([fitted.coding.levels[other][int(c)] for c in model.levels[at]])
                unseen = 0 if row.scores_unseen else np.nan
                first, *dummies = row.nominal(other).lookups(levels, np.eye(len(levels)), unseen)
                design += dummies
                firsts.append(first)
            else:
                design.append(_encoded(fitted.coding, other, row))
        centred = [x - center for x, center in zip(design, model.center, strict=True)]
        # A first level has no slope, but a column of one level is still missing for another.
        fill = folded(row.graph, centred + firsts, [*model.slopes, *[0] * len(firsts)], model.mean)
        return f.filled(row.number(name), fill.finite)

    return {name: imputed(name) for name in fitted.columns}


@baked.register
def _bag(fitted: FittedBag, row: Row) -> dict[Name, Value]:
    def imputed(name: Name) -> Value:
        model, others = fitted.models[name], [each for each in fitted.predictors if each != name]
        x = [_encoded(fitted.coding, other, row) for other in others]
        x = [each if each.member else each.finite for each in x]
        usable, x = ~every([each.missing for each in x]), at_places(x, model.scores)
        trees = [tree_term(tree, tree.threshold, tree.value, x) for tree in model.trees]
        if not model.classes:
            mean = total(trees, in_order=True) / len(trees)
            return f.filled(row.number(name), where(usable, mean))
        levels = fitted.coding.levels[name]
        codes = [float(code) for code in range(len(levels))]
        votes = [total([where(tree.equals(code), 1.0, 0.0) for tree in trees]) for code in codes]
        fill = where(usable, switch(f.greatest(votes), list(zip(votes, codes, strict=True))))
        own = row.nominal(name).lookup(levels, codes, unknown=len(levels))
        passed = fitted.passes_new_levels and fitted.coding.types[name] != "logical"
        unknown = AS_GIVEN if passed else None
        return SqlNominal.of_codes(f.filled(own, fill), (*levels, unknown))

    return {name: imputed(name) for name in fitted.columns}


def _encoded(coding: NumericCoding, name: Name, row: Row) -> Term:
    if name in coding.levels:
        return row.nominal(name).lookup(coding.levels[name], range(len(coding.levels[name])))
    return epoch_seconds(row.time(name)) if coding.types[name] in DATED else row.number(name)


@baked.register
def _indicate_na(fitted: FittedIndicateNa, row: Row) -> dict[Name, Term]:
    return {
        f"{fitted.prefix}_{name}": where(is_missing(row.values[name]), 1.0, 0.0)
        for name in fitted.columns
    }


@passes.register
def _known(fitted: FittedNaomit | FittedMissing, name: Name, value: Value) -> Term:
    return ~is_missing(value)


@passes.register
def _always(fitted: FittedArrange | FittedCols | FittedClass, name: Name, value: Value) -> None:
    """Let every row through. A table's rows have no order, and the database checks its types."""


@passes.register
def _within_range(fitted: FittedRangeCheck, name: Name, value: Value) -> Term | None:
    x, at = as_number(value), fitted.columns.index(name)
    return None if fitted.warns else x.missing | ((x >= fitted.lower[at]) & (x <= fitted.upper[at]))


@passes.register
def _seen(fitted: FittedNewValues, name: Name, value: Value) -> Term:
    if fitted.types[name] in DATED:
        raise NoSqlError(f"{name!r} holds dates")
    known, missing = tuple(fitted.values[name]), fitted.may_be_missing[name]
    return as_nominal(value).lookup(known, np.ones(len(known)), 0, missing).equals(1)
