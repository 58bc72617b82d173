"""Checks on arguments that are vectors in R."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from typing import Any

from recipes_py.arguments import Check, must_be, number


def several(check: Check, *, unique: bool = False) -> Check:
    """One value or a sequence of them, as a tuple; with `unique`, without the repeats."""

    def check_each(name: str, value: Any) -> tuple[Any, ...]:
        if isinstance(value, Mapping | Set):
            raise must_be(name, "a value or a list of values", value, wrong_type=True)
        many = isinstance(value, Iterable) and not isinstance(value, str)
        values = [check(name, each) for each in (value if many else [value])]
        if not values:
            raise must_be(name, "at least one value", value)
        return tuple(dict.fromkeys(values) if unique else values)

    return check_each


def interval(name: str, value: Any) -> tuple[float, float]:
    """Two different numbers, the lower first once checked."""
    ends = sorted(several(number())(name, value))
    if len(ends) != 2 or ends[0] == ends[1]:
        raise must_be(name, "two different numbers", value)
    return ends[0], ends[1]
