"""Steps that replace numbers one for one, and their inverses."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeVar, get_type_hints

from recipes_py.columns.frames import Name
from recipes_py.fitting.sql.columns import Row, baked, undone
from recipes_py.numerics.curves.power_transforms import NEGLIGIBLE
from recipes_py.sql import functions as f
from recipes_py.sql.terms import Term, cases, where
from recipes_py.steps.transforms.elementwise import (
    FittedHyperbolic,
    FittedInverse,
    FittedInvlogit,
    FittedLog,
    FittedLogit,
    FittedSqrt,
)
from recipes_py.steps.transforms.hinges import FittedRelu
from recipes_py.steps.transforms.powers import FittedBoxCox, FittedYeoJohnson

Fitted = TypeVar("Fitted")


def by_column(
    transform: Callable[[Fitted, int, Term], Term],
) -> Callable[[Fitted, int, Term], Term]:
    """Register what a step makes of the number at one position among its columns."""

    def bake(fitted: Any, row: Row) -> dict[Name, Term]:
        return {n: transform(fitted, at, row.number(n)) for at, n in enumerate(fitted.columns)}

    baked.register(get_type_hints(transform)["fitted"], bake)
    return transform


@by_column
def _log(fitted: FittedLog, at: int, x: Term) -> Term:
    logs = f.sign(x) * f.log(f.clip(abs(x), 1)) if fitted.signed else f.log(x + fitted.offset)
    return logs / math.log(fitted.base)


@undone.register
def _undo_log(fitted: FittedLog, name: Name, value: Term) -> Term:
    return f.power(fitted.base, value) - fitted.offset


@by_column
def _sqrt(fitted: FittedSqrt, at: int, x: Term) -> Term:
    return f.sqrt(x)


@undone.register
def _undo_sqrt(fitted: FittedSqrt, name: Name, value: Term) -> Term:
    return f.power(f.clip(value, 0), 2)


@by_column
def _inverse(fitted: FittedInverse, at: int, x: Term) -> Term:
    return 1 / (x + fitted.offset)


@undone.register
def _undo_inverse(fitted: FittedInverse, name: Name, value: Term) -> Term:
    sign, restored = float(fitted.signs[fitted.columns.index(name)]), 1 / value - fitted.offset
    return where(value * sign <= 0, sign * math.inf, restored) if sign else restored


@by_column
def _logit(fitted: FittedLogit, at: int, x: Term) -> Term:
    offset = float(fitted.offset)
    return f.logit(cases([(x.equals(0), offset), (x.equals(1), 1 - offset)], x) if offset else x)


@undone.register
def _undo_logit(fitted: FittedLogit, name: Name, value: Term) -> Term:
    return f.expit(value)


@by_column
def _invlogit(fitted: FittedInvlogit, at: int, x: Term) -> Term:
    return f.expit(x)


@undone.register
def _undo_invlogit(fitted: FittedInvlogit, name: Name, value: Term) -> Term:
    return f.logit(f.clip(value, 0, 1))


@by_column
def _hyperbolic(fitted: FittedHyperbolic, at: int, x: Term) -> Term:
    return f.UFUNCS["arc" * fitted.inverse + fitted.func](x)


@undone.register
def _undo_hyperbolic(fitted: FittedHyperbolic, name: Name, value: Term) -> Term:
    if fitted.inverse:
        return f.UFUNCS[fitted.func](f.clip(value, 0) if fitted.func == "cosh" else value)
    return f.UFUNCS[f"arc{fitted.func}"](f.clip(value, -1, 1) if fitted.func == "tanh" else value)


@baked.register
def _relu(fitted: FittedRelu, row: Row) -> dict[Name, Term]:
    def hinge(x: Term) -> Term:
        beyond = fitted.shift - x if fitted.reverse else x - fitted.shift
        sharp = f.clip(beyond, 0)
        return sharp + f.log1p(f.exp(-abs(beyond))) if fitted.smooth else sharp

    return {f"{fitted.prefix}{name}": hinge(row.number(name)) for name in fitted.columns}


@by_column
def _box_cox(fitted: FittedBoxCox, at: int, x: Term) -> Term:
    return _raised(f.log(x), fitted.powers[at])


@undone.register
def _undo_box_cox(fitted: FittedBoxCox, name: Name, value: Term) -> Term:
    return f.exp(_lowered(value, fitted.powers_of(name)[0]))


@by_column
def _yeo_johnson(fitted: FittedYeoJohnson, at: int, x: Term) -> Term:
    logs, power = f.log1p(abs(x)), fitted.powers[at]
    return where(x < 0, -_raised(logs, 2 - power), _raised(logs, power))


@undone.register
def _undo_yeo_johnson(fitted: FittedYeoJohnson, name: Name, value: Term) -> Term:
    size, power = abs(value), fitted.powers_of(name)[0]
    logs = where(value < 0, _lowered(size, 2 - power), _lowered(size, power))
    return f.sign(value) * f.expm1(logs)


def _raised(logs: Term, power: float) -> Term:
    if abs(power) < NEGLIGIBLE:
        return logs
    return f.expm1(logs * power) / power


def _lowered(value: Term, power: float) -> Term:
    return value if abs(power) < NEGLIGIBLE else f.log1p(f.clip(value * power, -1)) / power
