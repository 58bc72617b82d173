"""A tailor's adjustments, and the class that it decides on."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from recipes_py.columns.levels import Levels, event_of
from recipes_py.numerics.curves.calibration import CalibrationCurve
from recipes_py.sql import functions as f
from recipes_py.sql.terms import NoSqlError, Term, cases, total
from recipes_py.tailors.adjustments import (
    Adjustment,
    EquivocalZone,
    NumericRange,
    ProbabilityThreshold,
)
from recipes_py.tailors.calibration import TINY, FittedCurves, FittedSoftmax


def adjusted(each: Adjustment, results: list[Term], classes: Levels) -> list[Term]:
    if each.decides or (isinstance(each, FittedCurves) and not each.curves):
        return results
    if isinstance(each, NumericRange):
        return [f.clip(x, each.lower_limit, each.upper_limit) for x in results]
    if isinstance(each, FittedSoftmax):
        x = [f.log(f.clip(p, TINY)) for p in results] if each.logs else results[:-1]
        lines = each.coefficients.tolist()
        return f.softmax(
            [total([v * b for v, b in zip(x, own[1:], strict=True)]) + own[0] for own in lines]
        )
    if not isinstance(each, FittedCurves):
        raise NoSqlError
    found = [_along(curve, x) for curve, x in zip(each.curves, results, strict=False)]
    if not classes:
        return found
    found = found if each.curves[0].steps else list(map(f.expit, found))
    if len(found) == 1:
        return [found[0], 1 - found[0]]
    whole = total([p + TINY for p in found])
    return [(p + TINY) / whole for p in found]


def first_of_two(
    adjustments: Sequence[Adjustment], chances: list[Term], classes: Levels
) -> list[Term]:
    """Return the conditions under which each of two classes is predicted."""
    first, cut, level = chances[0] >= chances[1], 0.5, None
    for each in adjustments:
        if isinstance(each, ProbabilityThreshold):
            cut, level = each.threshold, each.event_level
            first = chances[1] < cut if event_of(classes, level) else chances[0] >= cut
    conditions = [first, ~first]
    for each in adjustments:
        if isinstance(each, EquivocalZone):
            middle, p = (
                cut if each.threshold is None else each.threshold,
                chances[event_of(classes, level)],
            )
            sure = (p < middle - each.buffer) | (p > middle + each.buffer)
            conditions = [sure & condition for condition in conditions]
    return conditions


def _along(curve: CalibrationCurve, x: Term) -> Term:
    knots, values = curve.knots.tolist(), curve.values.tolist()
    if curve.steps or len(knots) < 2:
        lower = [(x < knot, value) for knot, value in zip(knots[1:], values, strict=False)]
        return cases([*lower, (x >= (knots[-1] if lower else -np.inf), values[-1])])
    slopes = (np.diff(values) / np.diff(knots)).tolist()
    lines = [
        (x - knot) * slope + value
        for knot, slope, value in zip(knots, slopes, values, strict=False)
    ]
    inner = [(x < knot, line) for knot, line in zip(knots[1:-1], lines, strict=False)]
    return cases(inner, lines[-1]) if inner else lines[0]
