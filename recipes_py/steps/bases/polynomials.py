"""Polynomials of a column."""

from __future__ import annotations

import numpy as np
from attrs import frozen

from recipes_py.arguments import flag, interval, optional, whole
from recipes_py.columns.frames import Name
from recipes_py.errors import ArgumentError, FitError, InputError
from recipes_py.numerics.curves.polynomials import OrthogonalPolynomials, RawPolynomials
from recipes_py.numerics.curves.splines import b_splines
from recipes_py.numerics.statistics.quantiles import Sample
from recipes_py.params import catalog
from recipes_py.params.tunable import arg
from recipes_py.steps.bases.expansions import Basis, Expansion


@frozen(kw_only=True)
class StepPoly(Expansion):
    """Replace each column with polynomials of it, `<column>_poly_1` up to `degree`.

    They are orthonormal over the training rows; with `raw`, they are the plain powers.
    """

    degree: int = arg(whole(1), 2, tunable=catalog.degree_int())
    raw: bool = arg(flag, False)

    infix = "_poly"
    pads_names = False
    tidy_columns = ("degree",)

    @property
    def width(self) -> int:
        return self.degree

    def basis(self, name: Name, sample: Sample) -> Basis:
        if self.raw:
            return RawPolynomials(self.degree)
        if not sample.has_distinct(self.degree + 1):
            distinct = len(np.unique(sample.values))
            raise (FitError if self.tuned else InputError)(
                f"a degree of {self.degree} needs more distinct values than the {distinct} of "
                f"{name!r}. Lower `degree`, or leave the column out."
            )
        return OrthogonalPolynomials.of(sample.values, self.degree, sample.counts)


@frozen(kw_only=True)
class StepPolyBernstein(Expansion):
    """Replace each column with the Bernstein polynomials of `degree`, `<column>_01` and so on.

    They span the training range, or `Boundary_knots`; beyond that they are extended, with a
    warning. The first is left out, as the rest determine it, unless `complete_set` is set.
    """

    degree: int = arg(whole(0), 10, tunable=catalog.degree_int((1, 15)))
    complete_set: bool = arg(flag, False)
    Boundary_knots: tuple[float, float] | None = arg(
        optional(interval), None, hint="Sequence[float] | None"
    )

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.degree == 0 and not self.complete_set:
            raise ArgumentError("`degree=0` gives no columns without `complete_set=True`.")

    @property
    def width(self) -> int:
        return self.degree + self.complete_set

    def basis(self, name: Name, sample: Sample) -> Basis:
        ends = self.Boundary_knots or (sample.values.min(), sample.values.max())
        polynomials = b_splines(np.empty(0), ends, self.degree)
        return polynomials if self.complete_set else polynomials.without_first()
