"""Polynomials of a column."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np
import pandas as pd
from attrs import asdict, fields, frozen

from recipes_py.arguments import flag, interval, limited, optional
from recipes_py.columns.frames import Name
from recipes_py.errors import ArgumentError, FitError, InputError
from recipes_py.numerics.curves.polynomials import MAX_DEGREE, OrthogonalPolynomials, RawPolynomials
from recipes_py.numerics.curves.splines import b_splines
from recipes_py.numerics.statistics.quantiles import Sample
from recipes_py.params import catalog
from recipes_py.params.tunable import arg
from recipes_py.steps.bases.expansions import Basis, Expansion, ExpansionByFunction, FittedExpansion
from recipes_py.steps.core.step import Context, Nested


@frozen(kw_only=True)
class StepPoly(Expansion, Nested):
    """Replace each column with polynomials of it, `<column>_poly_1` and so on.

    Args:
        degree: The highest power, and so the number of new columns. Can be `tune()`.
        raw: Give the plain powers, and not polynomials that are orthonormal over the training rows.

    Examples:
        >>> d = pd.DataFrame({"x": [1, 2, 3, 4]})
        >>> rec = recipe("~ .", data=d).step_poly("x", degree=2)
        >>> rec.prep().bake().round(2).to_dict("list")
        {'x_poly_1': [-0.67, -0.22, 0.22, 0.67], 'x_poly_2': [0.5, -0.5, -0.5, 0.5]}
    """

    degree: int = arg(limited(1, MAX_DEGREE), 2, tunable=catalog.degree_int())
    raw: bool = arg(flag, False)

    infix = "_poly"
    pads_names = False
    tidy_columns = nested_arguments = ("degree",)
    reorders = True

    @property
    def width(self) -> int:
        return self.degree

    def nest(self) -> tuple[Hashable, float]:
        return None, self.degree

    def leading(self, largest: FittedExpansion) -> int:
        return self.degree * len(largest.columns)

    def for_nesting(self) -> StepPoly:
        return _PolyByDegree(**{each.alias: getattr(self, each.name) for each in fields(StepPoly)})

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
class _PolyByDegree(StepPoly):
    """Gives every column's first power, then every second one, so that lower degrees lead."""

    @classmethod
    def name(cls) -> str:
        return StepPoly.name()

    def prep(self, x: pd.DataFrame, context: Context) -> FittedExpansion:
        return ExpansionByFunction(**asdict(super().prep(x, context), recurse=False))


@frozen(kw_only=True)
class StepPolyBernstein(Expansion):
    """Replace each column with Bernstein polynomials of it.

    The new columns are `<column>_1` and so on, or `<column>_01` if there are ten or more. Beyond
    the boundary knots they are extended, with a warning.

    Args:
        degree: The degree of the polynomials. Can be `tune()`.
        complete_set: Keep the first polynomial too, which the rest determine.
        Boundary_knots: The two outer knots; by default, the ends of the training range.

    Examples:
        >>> d = pd.DataFrame({"x": [0, 1, 2]})
        >>> rec = recipe("~ .", data=d).step_poly_bernstein("x", degree=2)
        >>> rec.prep().bake().round(2).to_dict("list")
        {'x_1': [0.0, 0.5, 0.0], 'x_2': [0.0, 0.25, 1.0]}
    """

    degree: int = arg(limited(0, MAX_DEGREE), 10, tunable=catalog.degree_int((1, 15)))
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
