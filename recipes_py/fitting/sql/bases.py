"""Splines, polynomials, interactions, ratios and other functions of several numbers."""

from __future__ import annotations

import math
from functools import reduce
from operator import mul

import numpy as np
from attrs import evolve, frozen

from recipes_py.columns.frames import Name
from recipes_py.fitting.sql.columns import Row, baked
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.curves.polynomials import OrthogonalPolynomials, RawPolynomials
from recipes_py.numerics.curves.splines import Splines
from recipes_py.sql import functions as f
from recipes_py.sql.terms import Operand, Term, call, cases, total, where
from recipes_py.steps.bases.expansions import Basis, FittedExpansion
from recipes_py.steps.multivariate.geometry import EARTH_RADIUS, FittedGeodist, FittedSpatialsign
from recipes_py.steps.terms.interactions import FittedInteract, FittedRatio
from recipes_py.steps.terms.intercept import FittedIntercept


def expanded(basis: Basis, x: Term) -> list[Term]:
    x = x.finite
    if isinstance(basis, RawPolynomials):
        return [f.power(x, degree + 1) for degree in range(basis.width)]
    if isinstance(basis, OrthogonalPolynomials):
        z = (x - basis.center) / basis.scale
        columns: list[Operand] = [0.0, 1 / basis.norms[0]]
        for shift, norm, divisor in zip(basis.shifts, basis.norms, basis.norms[1:], strict=False):
            columns.append(((z - shift) * columns[-1] - columns[-2] * norm) / divisor)
        return [each for each in columns if isinstance(each, Term)]
    curve = _Curve(basis, x)
    return [curve(weights) for weights in basis.weights.T]


@frozen(eq=False)
class _Curve:
    """A function that makes a piecewise polynomial from a weight for each B-spline."""

    splines: Splines
    x: Term

    def __call__(self, weights: Floats) -> Term:
        splines, x = evolve(self.splines, weights=weights), self.x
        curve, (low, high) = splines._curves(), splines.ends.tolist()
        if splines.beyond == "periodic":
            x = x - f.floor((x - low) / (high - low)) * (high - low)
        starts = np.unique(splines.knots[(splines.knots >= low) & (splines.knots < high)]).tolist()

        def piece(start: float, degree: int) -> Operand:
            taylor = [float(curve(start, nu=n)) / math.factorial(n) for n in range(degree + 1)]
            return f.polynomial(x - start, taylor) if any(taylor[1:]) else taylor[0]

        ends = [*starts[1:], high if splines.beyond == "linear" else math.inf]
        branches = [(x < b, piece(a, splines.degree)) for a, b in zip(starts, ends, strict=True)]
        if splines.beyond == "linear":
            branches = [(x < low, piece(low, 1)), *branches, (x >= high, piece(high, 1))]
        term = cases(branches)
        term.member = self, weights
        return term


@baked.register
def _expansion(fitted: FittedExpansion, row: Row) -> dict[Name, Term]:
    return {
        f"{name}{suffix}": term
        for name, basis in zip(fitted.columns, fitted.bases, strict=True)
        for suffix, term in zip(fitted.suffixes, expanded(basis, row.number(name)), strict=True)
    }


@baked.register
def _interact(fitted: FittedInteract, row: Row) -> dict[Name, Term]:
    inputs = row.numbers(fitted.numeric)
    for name, contrast in fitted.contrasts.items():
        inputs += row.contrasted(name, contrast)
    products = [[inputs[at] for at in each] for factors in fitted.factors for each in factors]
    return {name: reduce(mul, each) for name, each in zip(fitted.names, products, strict=True)}


@baked.register
def _ratio(fitted: FittedRatio, row: Row) -> dict[Name, Term]:
    x, parts = row.numbers(fitted.columns), (fitted.numerators, fitted.denominators)
    return {name: x[a] / x[b] for name, a, b in zip(fitted.names, *parts, strict=True)}


@baked.register
def _intercept(fitted: FittedIntercept, row: Row) -> dict[Name, Term]:
    return {fitted.name: row.graph.constant(fitted.value)}


@baked.register
def _spatialsign(fitted: FittedSpatialsign, row: Row) -> dict[Name, Term]:
    x = row.numbers(fitted.columns)
    largest = f.greatest([f.filled(abs(each), 0) for each in x])
    shares = [each / largest for each in x]
    squares = [f.filled(s * s, 0) if fitted.na_rm else s * s for s in shares]
    length = f.sqrt(total(squares))
    return {name: each / length for name, each in zip(fitted.columns, shares, strict=True)}


@baked.register
def _geodist(fitted: FittedGeodist, row: Row) -> dict[Name, Term]:
    lat, lon = row.numbers(fitted.columns + fitted.also_reads)
    if fitted.is_lat_lon:
        sin, cos, radian = f.UFUNCS["sin"], f.UFUNCS["cos"], math.pi / 180
        lat, lon = where(abs(lat) <= 90, lat) * radian, where(abs(lon) <= 180, lon) * radian
        north, east = fitted.ref_lat * radian, fitted.ref_lon * radian
        across = cos(lat) * math.cos(north) * f.power(sin((lon - east) / 2), 2)
        haversine = f.clip(f.power(sin((lat - north) / 2), 2) + across, high=1)
        distance = call("ASIN", f.sqrt(haversine)) * (2 * EARTH_RADIUS)
    else:
        north_of, east_of = lat - fitted.ref_lat, lon - fitted.ref_lon
        endless = abs(lat).equals(math.inf) | abs(lon).equals(math.inf)
        distance = where(endless, math.inf, f.sqrt(north_of * north_of + east_of * east_of))
    return {fitted.name: f.log(distance) if fitted.log else distance}
