"""Steps that make, recode and encode levels."""

from __future__ import annotations

import numpy as np
from attrs import evolve

from recipes_py.columns.frames import Name
from recipes_py.columns.levels import MISSING
from recipes_py.fitting.sql.columns import Row, SqlNominal, Value, baked
from recipes_py.fitting.sql.inputs import on_typed_numbers
from recipes_py.sql import functions as f
from recipes_py.sql.terms import NoSqlError, Term, cases
from recipes_py.steps.core.levels import FittedRecode, Recoding
from recipes_py.steps.encoding.dummies import FittedDummy
from recipes_py.steps.encoding.evidence import FittedWoe
from recipes_py.steps.encoding.scores import FittedInteger, FittedOrdinalscore
from recipes_py.steps.encoding.target_encoding import FittedTargetEncode
from recipes_py.steps.levels.bins import FittedBins
from recipes_py.steps.levels.conversions import (
    FittedBin2factor,
    FittedFactor2string,
    FittedNum2factor,
)


@baked.register
def _recode(fitted: FittedRecode, row: Row) -> dict[Name, Value]:
    return {name: row.nominal(name).recoded(fitted.recoding(name)) for name in fitted.columns}


@baked.register
def _factor2string(fitted: FittedFactor2string, row: Row) -> dict[Name, Value]:
    return {
        name: row.nominal(name).recoded(Recoding(fitted.levels[name], ordered=False)).spelled()
        for name in fitted.columns
    }


@baked.register
def _bin2factor(fitted: FittedBin2factor, row: Row) -> dict[Name, Value]:
    one, zero = fitted.levels
    others = None if fitted.others_are_missing else zero
    return {
        name: SqlNominal(row.number(name), {1: one, 0: zero}, others) for name in fitted.columns
    }


@baked.register
def _num2factor(fitted: FittedNum2factor, row: Row) -> dict[Name, Value]:
    if fitted.transform is not None:
        raise NoSqlError("`transform` is a Python function")
    return {
        n: SqlNominal.of_codes(f.floor(row.number(n)), fitted.levels, 1) for n in fitted.columns
    }


@baked.register
def _bins(fitted: FittedBins, row: Row) -> dict[Name, Value]:
    def binned(name: Name) -> Value:
        x, breaks = row.number(name), fitted.breaks[name].tolist()
        if fitted.rounds_breaks:
            x = on_typed_numbers(row.values[name], x, breaks)
        low, high = (breaks[0], breaks[-1]) if fitted.cure else (-np.inf, np.inf)
        branches = [(x <= top, float(at)) for at, top in enumerate([*breaks[1:-1], high])]
        outside = float(MISSING)
        codes = cases([(x < low, outside), *branches, (x > high, outside)])
        missing = None if name in fitted.gapless else fitted.missing_level
        return evolve(SqlNominal.of_codes(codes, fitted.labels[name]), missing=missing)

    return {n: binned(n) if n in fitted.breaks else row.values[n] for n in fitted.columns}


@baked.register
def _dummy(fitted: FittedDummy, row: Row) -> dict[Name, Value]:
    pairs = fitted.contrasts_by_column.items()
    dummies = [each for name, contrast in pairs for each in row.contrasted(name, contrast)]
    return dict(zip(fitted.names, dummies, strict=True))


@baked.register
def _integer(fitted: FittedInteger, row: Row) -> dict[Name, Value]:
    def coded(name: Name) -> Term:
        levels = fitted.levels[name]
        numbers = np.arange(len(levels)) + (not fitted.zero_based)
        return row.nominal(name).lookup(levels, numbers, len(levels) * fitted.zero_based)

    return {name: coded(name) for name in fitted.columns}


@baked.register
def _ordinalscore(fitted: FittedOrdinalscore, row: Row) -> dict[Name, Value]:
    def scored(name: Name) -> Term:
        scores = fitted.scores[name]
        middle = np.sort(scores)[len(scores) // 2] if row.scores_unseen else np.nan
        return row.nominal(name).lookup(fitted.levels[name], scores, middle)

    return {name: scored(name) for name in fitted.columns}


@baked.register
def _target_encode(fitted: FittedTargetEncode, row: Row) -> dict[Name, Value]:
    results: dict[Name, Value] = {}
    for name, each in zip(fitted.columns, fitted.encodings, strict=True):
        terms = row.nominal(name).lookups(
            each.levels, each.effects + fitted.overall, fitted.overall
        )
        results.update(zip(fitted._names(name), terms, strict=True))
    return results


@baked.register
def _woe(fitted: FittedWoe, row: Row) -> dict[Name, Value]:
    def evidence(at: int) -> Term:
        nominal, values = row.nominal(fitted.columns[at]), fitted.evidence(at)
        known = nominal.lookup(fitted.levels[at], values[:-1], 0.0)
        return cases([(known.missing, float(values[-1]))], known)

    return {name: evidence(at) for at, name in enumerate(fitted.names)}
