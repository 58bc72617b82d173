"""The spectral steps that do not iterate. One missing value makes all a row's channels missing."""

from __future__ import annotations

import numpy as np

from recipes_py.columns.frames import Name
from recipes_py.fitting.sql.columns import Row, baked
from recipes_py.numerics.curves.spectra import trend_basis
from recipes_py.sql import functions as f
from recipes_py.sql.terms import Term, total, where
from recipes_py.steps.spectra.curves import FittedDetrend, FittedSavgol
from recipes_py.steps.spectra.scatter import FLAT, FittedMsc, FittedSnv


def _combined(x: list[Term], weights: np.ndarray) -> Term:
    return total([x[at] * float(weights[at]) for at in np.flatnonzero(weights)] or [x[0] * 0])


@baked.register
def _savgol(fitted: FittedSavgol, row: Row) -> dict[Name, Term]:
    x = row.numbers(fitted.columns)
    weights, zero = fitted.corrected(np.eye(len(x))).T, total(x) * 0
    return {n: _combined(x, each) + zero for n, each in zip(fitted.columns, weights, strict=True)}


@baked.register
def _detrend(fitted: FittedDetrend, row: Row) -> dict[Name, Term]:
    x = row.numbers(fitted.columns)
    basis = trend_basis(len(x), fitted.degree)
    trends = [_combined(x, each) for each in basis.T]
    return {n: x[at] - _combined(trends, basis[at]) for at, n in enumerate(fitted.columns)}


def _centred(x: list[Term]) -> tuple[Term, list[Term], Term]:
    mean = (total(x) / len(x)).finite
    centred = [each - mean for each in x]
    return mean, centred, total([each * each for each in centred])


@baked.register
def _snv(fitted: FittedSnv, row: Row) -> dict[Name, Term]:
    mean, centred, squares = _centred(row.numbers(fitted.columns))
    sd = f.sqrt(squares / (len(centred) - 1))
    sd = where(sd > abs(mean) * FLAT, sd)
    return {name: each / sd for name, each in zip(fitted.columns, centred, strict=True)}


@baked.register
def _msc(fitted: FittedMsc, row: Row) -> dict[Name, Term]:
    mean, centred, squares = _centred(row.numbers(fitted.columns))
    level = float(fitted.reference.mean())
    shape = fitted.reference - level
    gain, size = (
        _combined(centred, shape / (shape @ shape)),
        abs(mean) + f.sqrt(squares / len(shape)),
    )
    gain = where(abs(gain) * float(shape.std()) > size * FLAT, gain)
    return {name: each / gain + level for name, each in zip(fitted.columns, centred, strict=True)}
