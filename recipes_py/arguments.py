"""Checks on arguments, so that a bad one fails where it is written, as "must be X, got Y"."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Set
from itertools import islice
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias

import numpy as np

from recipes_py.errors import ArgumentError, ArgumentTypeError, TooLargeError, listed
from recipes_py.verbs import unknown_keyword

Check: TypeAlias = Callable[[str, Any], Any]
"""Takes an argument's name and value; returns the value in its plain form, or raises."""

MAX_CELLS = 2**31
FEWER_COLUMNS = (
    "Pool rare levels with step_other(), hash them with step_dummy_hash(), or encode them with "
    "step_target_encode(); keep fewer tokens with step_tokenfilter()."
)


class Default(int):
    """An argument's default, which a step can tell from the same number given by the user."""


def must_be(name: str, expected: str, value: object, *, wrong_type: bool = False) -> ArgumentError:
    """The error for an argument that is not what it has to be."""
    shown = repr(value)
    if len(shown) > 80 or "\n" in shown:
        shown = f"a {type(value).__name__}"
    kind = ArgumentTypeError if wrong_type else ArgumentError
    return kind(f"`{name}` must be {expected}, got {shown}.")


def whole(low: float = -math.inf, high: float = math.inf) -> Check:
    """A whole number within bounds. 3.0 passes, since a row of a mixed frame holds floats."""
    expected = f"a whole number{_bounds(low, high, False)}"

    def check(name: str, value: Any) -> int:
        _require_real(name, expected, value)
        if not (low <= value <= high and (isinstance(value, Integral) or value % 1 == 0)):
            raise must_be(name, expected, value)
        return int(value)

    return check


def limited(low: int, limit: int) -> Check:
    """A whole number that sets the size of a result, which has a stated limit."""

    def check(name: str, value: Any) -> int:
        if (checked := int(whole(low)(name, value))) > limit:
            raise TooLargeError(f"`{name}` is {checked:,}; the limit is {limit:,}. Lower it.")
        return checked

    return check


def number(low: float = -math.inf, high: float = math.inf, *, exclusive: bool = False) -> Check:
    """A finite number within bounds."""
    expected = f"a number{_bounds(low, high, exclusive)}"

    def check(name: str, value: Any) -> float:
        _require_real(name, expected, value)
        inside = low < value < high if exclusive else low <= value <= high
        if not (inside and math.isfinite(value)):
            raise must_be(name, expected, value)
        return float(value)

    return check


def odd_size(name: str, value: Any) -> int:
    """The size of a window that has a middle."""
    size: int = whole(3)(name, value)
    if not size % 2:
        raise must_be(name, "an odd number", value)
    return size


def flag(name: str, value: Any) -> bool:
    """True or False."""
    if not isinstance(value, bool | np.bool_):
        raise must_be(name, "True or False", value, wrong_type=True)
    return bool(value)


def text(name: str, value: Any) -> str:
    """A string that is not empty."""
    if not isinstance(value, str) or not value:
        raise must_be(name, "a non-empty string", value, wrong_type=not isinstance(value, str))
    return str(value)


def function(name: str, value: Any) -> Any:
    """Anything that can be called."""
    if not callable(value):
        raise must_be(name, "a function", value, wrong_type=True)
    return value


def one_of(*choices: str | int) -> Check:
    """One of a few values."""

    def check(name: str, value: Any) -> Any:
        if not isinstance(value, str | Real) or value not in choices:
            raise must_be(name, f"one of {listed(choices, most=20)}", value)
        return choices[choices.index(value)]

    return check


def instance(kind: type, expected: str) -> Check:
    """An instance of a class, described to the user as `expected`."""

    def check(name: str, value: Any) -> Any:
        if not isinstance(value, kind):
            raise must_be(name, expected, value, wrong_type=True)
        return value

    return check


def optional(check: Check) -> Check:
    """None, or what `check` accepts."""
    return lambda name, value: None if value is None else check(name, value)


def several(
    check: Check, *, repeats: Literal["keep", "drop", "refuse"] = "keep", most: int | None = None
) -> Check:
    """One value or a sequence of them, as a tuple. `most` is the greatest number of values."""

    def check_each(name: str, value: Any) -> tuple[Any, ...]:
        if isinstance(value, Mapping | Set):
            raise must_be(name, "a value or a list of values", value, wrong_type=True)
        many = isinstance(value, Iterable) and not isinstance(value, str)
        given = islice(value if many else [value], None if most is None else most + 1)
        values = [check(name, each) for each in given]
        if most is not None and len(values) > most:
            raise TooLargeError(f"`{name}` has too many values; the limit is {most:,}. Give fewer.")
        if not values:
            raise must_be(name, "at least one value", value)
        if repeats == "refuse" and len(set(values)) < len(values):
            raise must_be(name, "one or more values, all different", value)
        return tuple(dict.fromkeys(values) if repeats == "drop" else values)

    return check_each


def interval(name: str, value: Any) -> tuple[float, float]:
    """Two different numbers, the lower first once checked."""
    ends = sorted(several(number())(name, value))
    if len(ends) != 2 or ends[0] == ends[1]:
        raise must_be(name, "two different numbers", value)
    return ends[0], ends[1]


def require_known(function: Callable[..., Any], options: Iterable[str], what: str) -> None:
    """Refuse keywords that are about to be passed on to a function which does not take them."""
    parameters = inspect.signature(function).parameters.values()
    known = [each.name for each in parameters if each.kind is not each.VAR_KEYWORD]
    if len(known) == len(parameters) and (unknown := [n for n in options if n not in known]):
        raise ArgumentTypeError(f"{what}: {unknown_keyword(unknown[0], known)}")


def require_room(rows: int, columns: int, what: str, hint: str, *, copies: float = 1) -> None:
    """Refuse a table of numbers above 16 GiB, with its working `copies`, before it is made."""
    if (cells := rows * columns * copies) > MAX_CELLS:
        held = " with their working copies" if copies > 1 else ""
        raise TooLargeError(
            f"{what} would have {rows:,} rows and {columns:,} columns and take "
            f"{cells / 2**27:,.1f} GiB of memory{held}; the limit is {MAX_CELLS // 2**27} GiB. "
            f"{hint}"
        )


def _require_real(name: str, expected: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise must_be(name, expected, value, wrong_type=True)


def _bounds(low: float, high: float, exclusive: bool) -> str:
    if math.isfinite(low) and math.isfinite(high):
        return f" between {low} and {high}" if exclusive else f" from {low} to {high}"
    if math.isfinite(low):
        return f" above {low}" if exclusive else f" of {low} or more"
    return ""
