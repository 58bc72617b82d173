"""Scaling and components. They round as `bake` does, until a linear model folds them."""

from __future__ import annotations

import numpy as np

from recipes_py.columns.frames import Name
from recipes_py.fitting.sql.columns import Row, baked, undone
from recipes_py.fitting.sql.transforms import by_column
from recipes_py.numerics.statistics.affine import Rescale
from recipes_py.numerics.statistics.summary import CONSTANT_RANGE
from recipes_py.sql import functions as f
from recipes_py.sql.terms import Term, total, where
from recipes_py.steps.core.affine import FittedProjection, FittedRemoval, FittedRescale
from recipes_py.steps.scaling.ranges import FittedPercentile, FittedRange


def _rescaled(map: Rescale, at: int, x: Term) -> Term:
    centred: Term = x - float(map.center[at])
    if map.constant[at]:
        centred = where(abs(centred) <= CONSTANT_RANGE * abs(map.center[at]), 0.0, centred)
    return centred / float(map.scale[at])


def _restored(map: Rescale, at: int, value: Term) -> Term:
    return value * float(map.scale[at]) + float(map.center[at])


@by_column
def _rescale(fitted: FittedRescale, at: int, x: Term) -> Term:
    return _rescaled(fitted.map, at, x)


@undone.register
def _undo_rescale(fitted: FittedRescale, name: Name, value: Term) -> Term:
    return _restored(fitted.map, fitted.columns.index(name), value)


@by_column
def _range(fitted: FittedRange, at: int, x: Term) -> Term:
    result = _rescaled(fitted.to_unit, at, x) * (fitted.max - fitted.min) + fitted.min
    return f.clip(result, fitted.min, fitted.max) if fitted.clipping else result


@undone.register
def _undo_range(fitted: FittedRange, name: Name, value: Term) -> Term:
    shares = (value - fitted.min) / (fitted.max - fitted.min)
    return _restored(fitted.to_unit, fitted.columns.index(name), shares)


@by_column
def _percentile(fitted: FittedPercentile, at: int, x: Term) -> Term:
    quantiles = fitted.quantiles[at].tolist()
    low = -np.inf if fitted.outside in ("lower", "both") else quantiles[0]
    high = np.inf if fitted.outside in ("upper", "both") else quantiles[-1]
    return where((x >= low) & (x <= high), f.interpolated(x, quantiles, fitted.probs[at].tolist()))


@undone.register
def _undo_percentile(fitted: FittedPercentile, name: Name, value: Term) -> Term:
    at = fitted.columns.index(name)
    return f.interpolated(value, fitted.probs[at].tolist(), fitted.quantiles[at].tolist())


@baked.register
def _projection(fitted: FittedProjection, row: Row) -> dict[Name, Term]:
    map = fitted.map
    centred = [x - c for x, c in zip(row.numbers(fitted.columns), map.center, strict=True)]
    return {
        name: total([x * weight for x, weight in zip(centred, weights, strict=True)])
        for name, weights in zip(fitted.names, map.matrix.T.tolist(), strict=True)
    }


@baked.register
def _removal(fitted: FittedRemoval, row: Row) -> dict[Name, Term]:
    return {}
