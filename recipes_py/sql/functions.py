"""NumPy's functions on terms. Outside its domain each is missing or infinite, and never raises."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence

from sqlglot import exp as syntax

from recipes_py.sql.terms import (
    NoSqlError,
    Operand,
    Term,
    call,
    cases,
    graph_of,
    in_groups,
    operation,
    total,
    where,
)

_SERIES_BELOW = 1e-3


def filled(x: Term, value: Operand) -> Term:
    return call("COALESCE", x.clean, value if isinstance(value, Term) else float(value))


def indicator(condition: Term) -> Term:
    """1 or 0, and missing where the condition is."""
    return cases([(condition, 1.0), (~condition, 0.0)])


def clip(x: Term, low: float = -math.inf, high: float = math.inf) -> Term:
    ends = [(x < low, float(low))] * (low > -math.inf) + [(x > high, float(high))] * (
        high < math.inf
    )
    return cases(ends, x.clean) if ends else x


def maximum(a: Operand, b: Operand) -> Term:
    a, b = _terms(a, b)
    return cases([(a >= b, a.clean), (a < b, b.clean)])


def minimum(a: Operand, b: Operand) -> Term:
    a, b = _terms(a, b)
    return cases([(a <= b, a.clean), (a > b, b.clean)])


def greatest(terms: Sequence[Term]) -> Term:
    """Of terms that are all missing or all known: databases differ on a mixture."""
    name = "MAX" if terms[0].graph.dialect == "sqlite" else "GREATEST"
    return in_groups(lambda run: call(name, *run), [term.clean for term in terms])


def sign(x: Term) -> Term:
    return cases([(x > 0, 1.0), (x < 0, -1.0), (x.equals(0), 0.0)])


def floor(x: Term) -> Term:
    return call("FLOOR", x)


def ceil(x: Term) -> Term:
    return call("CEIL", x)


def as_single(x: Term) -> Term:
    """Round to the 24 bits of a float32, by Veltkamp's splitting. SQLite has no such type."""
    bounded = where(abs(x) < 3e38, x.clean, vast=False)
    spread = bounded * (2.0**29 + 1)
    return spread - (spread - bounded)


def sqrt(x: Term) -> Term:
    return call("SQRT", where(x >= 0, x.clean))


def log(x: Term) -> Term:
    return where(x.equals(0), -math.inf, call("LN", where(x > 0, x.clean)), vast=False)


def exp(x: Term) -> Term:
    most = math.log(sys.float_info.max)
    within = call("EXP", where((x >= -708) & (x <= most), x.clean))
    return cases([(x > most, math.inf), (x < -708, 0.0)], within, vast=True)


def log1p(x: Term) -> Term:
    return _near_zero(x, [1, -1 / 2, 1 / 3, -1 / 4, 1 / 5], log(x + 1))


def expm1(x: Term) -> Term:
    return _near_zero(x, [1, 1 / 2, 1 / 6, 1 / 24, 1 / 120], exp(x) - 1)


def expit(x: Term) -> Term:
    return operation(syntax.Div, 1.0, exp(-x) + 1)


def logit(x: Term) -> Term:
    return log(x) - log(1 - x)


def softmax(scores: Sequence[Term]) -> list[Term]:
    """Probabilities from finite or missing scores."""
    if len(scores) == 2:
        lead = scores[1] - scores[0]
        return [expit(-lead), expit(lead)]
    top = greatest(scores)
    odds = [exp(score - top) for score in scores]
    return [operation(syntax.Div, each, total(odds), nan=False) for each in odds]


def power(base: Operand, exponent: Operand) -> Term:
    if isinstance(exponent, Term):
        if isinstance(base, Term) or base <= 0 or base == 1:
            raise NoSqlError("a power needs a fixed exponent, or a fixed base above 0")
        return exp(exponent * math.log(base))
    assert isinstance(base, Term)
    if exponent % 1:
        return sqrt(base) if exponent == 0.5 else exp(log(base) * exponent)
    if exponent <= 0:
        return 1 / power(base, -exponent) if exponent else base.graph.constant(1)
    if exponent == 1:
        return base
    half = power(base, exponent // 2)
    return half * half * base if exponent % 2 else half * half


def polynomial(x: Term, coefficients: Sequence[float]) -> Term:
    """From the constant upwards. It is missing where `x` is."""
    constant, *others = map(float, coefficients)
    value = x * (others.pop() if others else 0.0)
    for coefficient in reversed(others):
        value = (value + coefficient) * x
    return value + constant


def interpolated(x: Term, points: Sequence[float], values: Sequence[float]) -> Term:
    """Straight lines between rising points, and level beyond them."""
    branches: list[tuple[Term, Operand]] = [(x < points[0], float(values[0]))]
    for left, right, low, high in zip(points, points[1:], values, values[1:], strict=False):
        if left < right:
            line = (x.clean - left) * ((high - low) / (right - left)) + low
            branches.append((x < right, line))
    return cases([*branches, (x >= points[-1], float(values[-1]))])


def _near_zero(x: Term, series: list[float], elsewhere: Term) -> Term:
    """No database has log1p or expm1, so a series keeps the digits of small values."""
    small = where((x > -_SERIES_BELOW) & (x < _SERIES_BELOW), x.clean, vast=False)
    return call("COALESCE", polynomial(small, [0, *series]), elsewhere.clean)


def _terms(*operands: Operand) -> list[Term]:
    graph = graph_of(operands)
    return [each if isinstance(each, Term) else graph.constant(each) for each in operands]


UFUNCS: dict[str, Callable[..., Term]] = {
    "add": lambda a, b: a + b,
    "subtract": lambda a, b: a - b,
    "multiply": lambda a, b: a * b,
    "divide": lambda a, b: a / b,
    "negative": lambda x: -x,
    "positive": lambda x: x,
    "absolute": abs,
    "square": lambda x: x * x,
    "log2": lambda x: log(x) / math.log(2),
    "log10": lambda x: log(x) / math.log(10),
    "sin": lambda x: call("SIN", x.finite, vast=False),
    "cos": lambda x: call("COS", x.finite, vast=False),
    "tan": lambda x: call("TAN", x.finite, vast=False),
    "sinh": lambda x: expm1(x) * 0.5 - expm1(-x) * 0.5,
    "cosh": lambda x: exp(x) * 0.5 + exp(-x) * 0.5,
    "tanh": lambda x: call("TANH", x),
    "arcsinh": lambda x: call("ASINH", x),
    "arccosh": lambda x: call("ACOSH", where(x >= 1, x.clean), vast=False),
    "arctanh": lambda x: (log1p(x) - log1p(-x)) / 2,
    "power": power,
    **{f.__name__: f for f in (maximum, minimum)},
    **{f.__name__: f for f in (sign, floor, ceil, sqrt, log, exp, log1p, expm1)},
}
"""By NumPy's names."""
