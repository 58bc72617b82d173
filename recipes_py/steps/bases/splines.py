"""Splines of a column: those of R's `splines` (`step_ns`, `step_bs`), and those of `splines2`."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any, ClassVar

import attrs
import numpy as np
from attrs import frozen

from recipes_py.arguments import flag, interval, limited, must_be, number, optional, several
from recipes_py.columns.frames import Name
from recipes_py.errors import ArgumentError, FitError, InputError, warn
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.curves import splines
from recipes_py.numerics.curves.polynomials import MAX_DEGREE, MAX_FUNCTIONS
from recipes_py.numerics.curves.splines import Ends, Splines
from recipes_py.numerics.statistics.quantiles import Sample
from recipes_py.params import catalog
from recipes_py.params.tunable import arg, open_arguments
from recipes_py.steps.bases.expansions import Expansion


@frozen(kw_only=True)
class Spline(Expansion):
    deg_free: int | None = arg(
        limited(1, MAX_FUNCTIONS), 10, tunable=catalog.spline_degree((2, 15)), hint="int"
    )
    knots: tuple[float, ...] | None = arg(
        optional(several(number(), most=MAX_FUNCTIONS)), None, hint="float | Iterable[float] | None"
    )
    Boundary_knots: tuple[float, float] | None = arg(
        optional(interval), None, hint="Sequence[float] | None"
    )

    keeps_tied_knots: ClassVar[bool] = False

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        unsettled = open_arguments(self)
        if self.knots is not None:
            usual = attrs.fields_dict(type(self))["deg_free"].default
            if self.deg_free != usual and (unsettled or self.deg_free != self.width):
                raise ArgumentError("`knots` settles the number of columns; leave `deg_free` out.")
            if not self.keeps_tied_knots and len(set(self.knots)) < len(self.knots):
                raise must_be("knots", "different numbers", self.knots)
        if not self.tuned and (conflict := self._conflict()):
            raise ArgumentError(conflict)

    @property
    @abstractmethod
    def knotless_width(self) -> int:
        """The number of columns without inner knots. Each knot adds one."""

    @abstractmethod
    def on_knots(self, inner: Floats, ends: Ends) -> Splines: ...

    @property
    def width(self) -> int:
        if self.knots is None:
            return max(self.deg_free or 0, self.knotless_width)
        return self.knotless_width + len(self.knots)

    def _conflict(self) -> str | None:
        """Why the arguments cannot work together, if they cannot."""
        if self.deg_free is not None and self.knots is None and self.deg_free < self.width:
            return f"`deg_free` must be {self.width} or more for this basis, got {self.deg_free}."
        return None

    def _ends(self, sample: Sample) -> Ends:
        return self.Boundary_knots or (sample.values.min(), sample.values.max())

    def _within(self, sample: Sample, ends: Ends) -> Sample:
        """The values whose quantiles are the knots."""
        return sample.where((sample.values >= ends[0]) & (sample.values <= ends[1]))

    def basis(self, name: Name, sample: Sample) -> Splines:
        if conflict := self._conflict():
            raise FitError(conflict)
        low, high = ends = self._ends(sample)
        if low == high:
            raise InputError(f"one value of {name!r} is left after trimming. Lower `trim`.")
        if self.knots is None:
            return self.on_knots(self._placed_knots(name, self._within(sample, ends), ends), ends)
        inner = np.sort(self.knots)
        if inner[0] <= low or inner[-1] >= high:
            raise InputError(
                f"`knots` must lie between the boundary knots, which for {name!r} are {low:g} and "
                f"{high:g}. Move them, or set Boundary_knots=."
            )
        return self.on_knots(inner, ends)

    def _placed_knots(self, name: Name, sample: Sample, ends: Ends) -> Floats:
        count = self.width - self.knotless_width
        if not sample.size:
            raise InputError(f"no value of {name!r} lies within `Boundary_knots`. Widen them.")
        inner = np.sort(sample.quantiles(np.linspace(0, 1, count + 2)[1:-1]))
        if (np.diff([ends[0], *inner, ends[1]]) > 0).all():
            return inner
        if self.keeps_tied_knots:
            outcome = "some knots coincide and some new columns may be redundant"
        else:
            outcome, inner = "its knots are evenly spaced", np.linspace(*ends, count + 2)[1:-1]
        warn(
            f"{name!r} has tied quantiles, so {outcome}. Lower deg_free=, or give knots=.",
            kind="tied quantiles",
        )
        return inner


def _completed(basis: Splines, complete: bool) -> Splines:
    return basis if complete else basis.without_first()


def _degree_arg(low: int, high: int) -> Any:
    return arg(limited(0, MAX_DEGREE), 3, tunable=catalog.degree_int((low, high)))


@frozen(kw_only=True)
class StepNs(Spline):
    """Replace each column with natural cubic splines, as R's `splines::ns` makes them.

    The new columns are `<column>_ns_1` and so on. Beyond the boundary knots the splines are
    straight lines.

    Args:
        knots: The inner knots, in place of `deg_free`; by default, evenly spaced quantiles.
        Boundary_knots: The two outer knots; by default, the ends of the training range.
        deg_free: The number of new columns for each column. Can be `tune()`.
        intercept: Let the splines span the constants too.

    Examples:
        >>> d = pd.DataFrame({"x": [0, 1, 2]})
        >>> rec = recipe("~ .", data=d).step_ns("x", deg_free=2)
        >>> rec.prep().bake(d[1:]).round(3).to_dict("list")
        {'x_ns_1': [0.566, 0.344], 'x_ns_2': [-0.211, 0.771]}
    """

    deg_free: int = arg(limited(1, MAX_FUNCTIONS), 2, tunable=catalog.spline_degree((1, 15)))
    intercept: bool = arg(flag, False)

    infix = "_ns"
    keeps_tied_knots = True

    @property
    def knotless_width(self) -> int:
        return 1 + self.intercept

    def on_knots(self, inner: Floats, ends: Ends) -> Splines:
        return splines.natural_by_qr(_completed(splines.b_splines(inner, ends, 3), self.intercept))


@frozen(kw_only=True)
class StepBs(Spline):
    """Replace each column with B-splines, as R's `splines::bs` makes them.

    The new columns are `<column>_bs_1` and so on. There are never fewer than `degree`, which is the
    default and has no inner knots. Beyond the boundary knots the end pieces are extended, with a
    warning.

    Args:
        knots: The inner knots, in place of `deg_free`; by default, evenly spaced quantiles.
        Boundary_knots: The two outer knots; by default, the ends of the training range.
        deg_free: The number of new columns for each column. Can be `tune()`.
        degree: The degree of the polynomial pieces. Can be `tune()`.
        intercept: Let the splines span the constants too.

    Examples:
        >>> d = pd.DataFrame({"x": [0, 1, 2, 4]})
        >>> rec = recipe("~ .", data=d).step_bs("x", degree=1, knots=[2])
        >>> rec.prep().bake().round(2).to_dict("list")
        {'x_bs_1': [0.0, 0.5, 1.0, 0.0], 'x_bs_2': [0.0, 0.0, 0.0, 1.0]}
    """

    deg_free: int | None = arg(
        optional(limited(1, MAX_FUNCTIONS)), None, tunable=catalog.spline_degree((1, 15))
    )
    degree: int = arg(limited(1, MAX_DEGREE), 3, tunable=catalog.degree_int((1, 2)))
    intercept: bool = arg(flag, False)

    infix = "_bs"
    keeps_tied_knots = True

    @property
    def knotless_width(self) -> int:
        return self.degree + self.intercept

    def _conflict(self) -> None:
        return None

    def on_knots(self, inner: Floats, ends: Ends) -> Splines:
        return _completed(splines.b_splines(inner, ends, self.degree), self.intercept)


@frozen(kw_only=True)
class StepSplineNatural(Spline):
    """Replace each column with natural cubic splines, for a smooth curve with straight ends.

    The new columns are `<column>_1` and so on, or `<column>_01` if there are ten or more. Between
    the boundary knots no spline is negative, and beyond them all are straight lines.

    Args:
        knots: The inner knots, in place of `deg_free`; by default, evenly spaced quantiles.
        Boundary_knots: The two outer knots; by default, the ends of the training range.
        deg_free: The number of new columns for each column. Can be `tune()`.
        complete_set: Let the splines span the constants too.
        trim: The share of the training values to leave beyond each boundary knot.

    Examples:
        >>> d = pd.DataFrame({"x": [0, 1, 2]})
        >>> rec = recipe("~ .", data=d).step_spline_natural("x", deg_free=2)
        >>> rec.prep().bake().round(3).to_dict("list")
        {'x_1': [0.0, 0.4, 0.0], 'x_2': [0.0, 0.1, 0.6]}
    """

    deg_free: int = arg(limited(2, MAX_FUNCTIONS), 10, tunable=catalog.spline_degree((2, 15)))
    complete_set: bool = arg(flag, False)
    trim: float = arg(number(0, 0.5), 0.0)

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.trim and self.Boundary_knots:
            raise ArgumentError("`trim` has no use with `Boundary_knots`.")

    @property
    def knotless_width(self) -> int:
        return 1 + self.complete_set

    def _ends(self, sample: Sample) -> Ends:
        if not self.trim:
            return super()._ends(sample)
        low, high = sample.quantiles(np.array([self.trim, 1 - self.trim]))
        return low, high

    def on_knots(self, inner: Floats, ends: Ends) -> Splines:
        return _completed(splines.natural_nonnegative(inner, ends), self.complete_set)


@frozen(kw_only=True)
class PiecewiseSpline(Spline):
    degree: int = _degree_arg(0, 3)
    complete_set: bool = arg(flag, True)

    @property
    def knotless_width(self) -> int:
        return self.degree + self.complete_set

    def _densities(self, inner: Floats, ends: Ends) -> Splines:
        every = splines.m_splines(splines.b_splines(inner, ends, self.degree))
        return _completed(every, self.complete_set)


@frozen(kw_only=True)
class StepSplineMonotone(PiecewiseSpline):
    """Replace each column with I-splines, so that positive coefficients give a rising curve.

    They are the integrals of the splines of `step_spline_nonnegative`, and rise from 0 to 1. The
    new columns are `<column>_1` and so on, or `<column>_01` if there are ten or more.

    Args:
        deg_free: The number of new columns for each column. Can be `tune()`.
        knots: The inner knots, in place of `deg_free`; by default, evenly spaced quantiles.
        Boundary_knots: The two outer knots; by default, the ends of the training range.
        complete_set: Keep the first spline too.
        degree: The degree of the splines that are integrated. Can be `tune()`.

    Examples:
        >>> d = pd.DataFrame({"x": [0, 1, 2, 3, 4]})
        >>> rec = recipe("~ .", data=d).step_spline_monotone("x", deg_free=2, degree=0)
        >>> rec.prep().bake().round(2).to_dict("list")
        {'x_1': [0.0, 0.5, 1.0, 1.0, 1.0], 'x_2': [0.0, 0.0, 0.0, 0.5, 1.0]}
    """

    degree: int = _degree_arg(0, 4)

    def on_knots(self, inner: Floats, ends: Ends) -> Splines:
        return self._densities(inner, ends).integral()


@frozen(kw_only=True)
class StepSplineConvex(PiecewiseSpline):
    """Replace each column with C-splines, so that positive coefficients give a convex curve.

    They are the integrals of the splines of `step_spline_monotone`. The new columns are
    `<column>_1` and so on, or `<column>_01` if there are ten or more.

    Args:
        deg_free: The number of new columns for each column. Can be `tune()`.
        knots: The inner knots, in place of `deg_free`; by default, evenly spaced quantiles.
        Boundary_knots: The two outer knots; by default, the ends of the training range.
        degree: The degree of the splines that are integrated twice. Can be `tune()`.
        complete_set: Keep the first spline too.
        scale: Make each spline end at 1.

    Examples:
        >>> d = pd.DataFrame({"x": [0, 1, 2, 3, 4]})
        >>> rec = recipe("~ .", data=d).step_spline_convex("x", deg_free=2, degree=0)
        >>> rec.prep().bake().round(2).to_dict("list")
        {'x_1': [0.0, 0.08, 0.33, 0.67, 1.0], 'x_2': [0.0, 0.0, 0.0, 0.25, 1.0]}
    """

    scale: bool = arg(flag, True)

    def on_knots(self, inner: Floats, ends: Ends) -> Splines:
        convex = self._densities(inner, ends).integral().integral()
        return convex.combined(np.diag(1 / convex.at(convex.ends)[1])) if self.scale else convex


@frozen(kw_only=True)
class LocalSpline(PiecewiseSpline):
    """Splines that are 0 but for a few intervals, and so can wrap round."""

    complete_set: bool = arg(flag, False)
    periodic: bool = arg(flag, False)

    @property
    def knotless_width(self) -> int:
        return self.complete_set + (0 if self.periodic else self.degree)

    def _conflict(self) -> str | None:
        if self.periodic and (count := self.width - self.complete_set) < self.degree - 1:
            return (
                f"periodic splines of degree {self.degree} need {self.degree - 1} or more inner "
                f"knots, got {count}. Raise `deg_free`, or lower `degree`."
            )
        return super()._conflict()

    def _within(self, sample: Sample, ends: Ends) -> Sample:
        if self.periodic:
            return Sample(ends[0] + (sample.values - ends[0]) % (ends[1] - ends[0]), sample.counts)
        return super()._within(sample, ends)

    def _b_splines(self, inner: Floats, ends: Ends) -> Splines:
        make = splines.periodic_splines if self.periodic else splines.b_splines
        return _completed(make(inner, ends, self.degree), self.complete_set)


@frozen(kw_only=True)
class StepSplineB(LocalSpline):
    """Replace each column with B-splines, for a curve made of polynomial pieces.

    The new columns are `<column>_1` and so on, or `<column>_01` if there are ten or more. If the
    training quantiles are tied, the inner knots are evenly spaced, with a warning. Beyond the
    boundary knots the end pieces are extended, with a warning too.

    Args:
        deg_free: The number of new columns for each column. Can be `tune()`.
        knots: The inner knots, in place of `deg_free`; by default, evenly spaced quantiles.
        Boundary_knots: The two outer knots; by default, the ends of the training range.
        complete_set: Keep the first spline too, so that they sum to 1.
        periodic: Make the splines repeat, with the span of the boundary knots as one cycle.
        degree: The degree of the polynomial pieces. Can be `tune()`.

    Examples:
        >>> d = pd.DataFrame({"x": [0, 1, 2, 3, 4]})
        >>> rec = recipe("~ .", data=d).step_spline_b("x", deg_free=2, degree=1)
        >>> rec.prep().bake().round(2).to_dict("list")
        {'x_1': [0.0, 0.5, 1.0, 0.5, 0.0], 'x_2': [0.0, 0.0, 0.0, 0.5, 1.0]}
    """

    degree: int = _degree_arg(1, 4)

    def on_knots(self, inner: Floats, ends: Ends) -> Splines:
        return self._b_splines(inner, ends)


@frozen(kw_only=True)
class StepSplineNonnegative(LocalSpline):
    """Replace each column with M-splines, so that positive coefficients give no negative value.

    They are the splines of `step_spline_b`, each scaled to an area of 1. The new columns are
    `<column>_1` and so on, or `<column>_01` if there are ten or more.

    Args:
        deg_free: The number of new columns for each column. Can be `tune()`.
        knots: The inner knots, in place of `deg_free`; by default, evenly spaced quantiles.
        Boundary_knots: The two outer knots; by default, the ends of the training range.
        degree: The degree of the polynomial pieces. Can be `tune()`.
        complete_set: Keep the first spline too.
        periodic: Make the splines repeat, with the span of the boundary knots as one cycle.

    Examples:
        >>> d = pd.DataFrame({"x": [0, 1, 2, 3, 4]})
        >>> rec = recipe("~ .", data=d).step_spline_nonnegative("x", deg_free=2, degree=1)
        >>> rec.prep().bake().round(2).to_dict("list")
        {'x_1': [0.0, 0.25, 0.5, 0.25, 0.0], 'x_2': [0.0, 0.0, 0.0, 0.5, 1.0]}
    """

    def on_knots(self, inner: Floats, ends: Ends) -> Splines:
        return splines.m_splines(self._b_splines(inner, ends))
