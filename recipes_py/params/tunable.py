"""`tune()`, and the attrs fields that check an argument and may hold it open."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, TypeVar

import attrs
import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import Check, Default, flag, interval, must_be, optional, text
from recipes_py.errors import ArgumentError, listed, located
from recipes_py.params.parameter import Parameter
from recipes_py.rng import check_seed, stream_for

T = TypeVar("T")


@frozen(repr=False)
class Tune:
    """What `tune()` returns."""

    id: str | None = None
    range: tuple[float, float] | None = None
    log: bool = False
    values: tuple[Any, ...] = attrs.field(default=(), hash=False)

    def parameter(self, declared: Parameter, kind: type) -> Parameter:
        """Return a parameter with this range or these values, for an argument of some `kind`."""
        if self.values:
            numbers = all(isinstance(value, int | float) for value in self.values)
            simpler = declared.simpler if numbers else None
            return attrs.evolve(declared, values=self.values, simpler=simpler, origin="given")
        if self.range is None:
            return declared
        # An argument that takes both, as scikit-learn's counts and shares do, goes by the ends.
        whole = all(isinstance(end, int) for end in self.range)
        integer = kind is int or (whole and kind is not float)
        ends: Any = tuple(map(math.log10, self.range)) if self.log else self.range
        changes: Any = {"range": ends, "integer": integer, "log_base": 10 if self.log else None}
        return attrs.evolve(declared, values=(), origin="given", **changes)

    def __repr__(self) -> str:
        given = {"range": self.range, "log": self.log, "values": list(self.values)}
        parts = [f"{name}={value!r}" for name, value in given.items() if value]
        return f"tune({', '.join([repr(self.id)] * bool(self.id) + parts)})"


def tune(
    id: str | None = None,
    *,
    range: tuple[float, float] | None = None,
    log: bool = False,
    values: Iterable[Any] | None = None,
) -> Tune:
    """Leave an argument open, to be filled from a grid.

    Args:
        id: Its column in the grid, where two arguments share a name. By default, that name.
        range: The lowest and highest values to search, in the argument's own units. It replaces any
            default range. If an estimator's argument may be a count, two `int` ends search whole
            numbers, so write `(0.0, 1.0)` for a share.
        log: Whether the range is searched evenly on a log scale.
        values: The choices to search, in place of a range.

    >>> model = linear_reg(engine="glmnet", penalty=tune(range=(0.01, 1.0), log=True))
    >>> model.extract_parameter_set_dials().grid_regular(levels=3)["penalty"].tolist()
    [0.01, 0.1, 1.0]
    """
    with located("tune"):
        if values is not None and (range is not None or log):
            raise ArgumentError("give either `values`, or a `range`.")
        if flag("log", log) and (range is None or interval("range", range)[0] <= 0):
            raise must_be("range", "a pair of positive numbers, since log=True", range)
        ends: Any = None
        if range is not None:
            if interval("range", range) != tuple(range):
                raise must_be("range", "in increasing order", range)
            ends = tuple([int(end) if isinstance(end, Integral) else float(end) for end in range])
        choices = () if values is None else as_choices("values", values)
        return Tune(optional(text)("id", id or None), ends, log, choices)


def as_choices(name: str, values: Any) -> tuple[Any, ...]:
    """Check a list of values to try, and make NumPy's numbers Python's."""
    if not pd.api.types.is_list_like(values, allow_sets=False) or isinstance(values, Mapping):
        raise must_be(name, "a list of values", values, wrong_type=True)
    if not (choices := [each.item() if isinstance(each, np.generic) else each for each in values]):
        raise must_be(name, "a list of at least one value", values)
    return tuple(choices)


def arg(
    check: Check,
    default: Any = attrs.NOTHING,
    *,
    tunable: Parameter | None = None,
    hint: str | None = None,
) -> Any:
    """A field of a step or an engine, checked whenever one is made.

    With `tunable`, the field may hold `tune()`, and that parameter gives its default range. `hint`
    is the type that callers may pass, where that is wider than the type the field holds.
    """
    converter: Any = attrs.Converter(lambda value, field: checked(field, value), takes_field=True)
    metadata = {"check": check, "tunable": tunable} | ({"hint": hint} if hint else {})
    return attrs.field(default=default, converter=converter, metadata=metadata)


def checked(field: attrs.Attribute[Any], value: Any) -> Any:
    """A value for a field that `arg` made, in its plain form."""
    if isinstance(value, Default):
        return value
    if not isinstance(value, Tune):
        return field.metadata["check"](field.alias, value)
    given = value.range or value.values
    if field.metadata["tunable"] is None:
        raise ArgumentError(f"`{field.alias}` cannot be tuned.")
    for each in given or ():
        field.metadata["check"](field.alias, each)
    return value


def spread_arg() -> Any:
    """A field that holds a mapping of further arguments, any of which may be `tune()`.

    It must be the last field of its class, whose `spread_type(name)` gives an argument's type.
    """
    return attrs.field(
        factory=dict, converter=dict, hash=False, metadata={"spread": True, "public": False}
    )


def spread_field(kind: Any) -> str | None:
    """The name of a class's `spread_arg`, which is its last field, if it has one."""
    fields = attrs.fields(kind)
    return fields[-1].name if fields and fields[-1].metadata.get("spread") else None


def seed_arg() -> Any:
    """The `seed` field of a random step or engine, for `stream_for`."""
    return arg(optional(check_seed), None)


def with_seed(holder: T) -> T:
    """A random step or engine with a seed from the stream, so that every worker draws alike."""
    if getattr(holder, "seed", 0) is not None:
        return holder
    return attrs.evolve(holder, seed=stream_for(None).new_seed())  # type: ignore[misc]


def argument_values(holder: Any) -> dict[str, Any]:
    """The arguments of a step or engine by name, with those of a `spread_arg` among them."""
    values = {field.name: getattr(holder, field.name) for field in attrs.fields(type(holder))}
    if spread := spread_field(type(holder)):
        values |= values.pop(spread)
    return values


def open_arguments(holder: Any) -> dict[str, str]:
    """The id of each argument of a step or engine that is still `tune()`."""
    values = argument_values(holder)
    return {name: value.id or name for name, value in values.items() if isinstance(value, Tune)}


def declared_parameter(holder: Any, argument: str) -> Parameter:
    """Return the parameter of an open argument: as it was declared, with the `tune()`'s range."""
    field = attrs.fields_dict(type(holder)).get(argument)
    declared: Parameter | None = None if field is None else field.metadata.get("tunable")
    if declared is not None and hasattr(holder, "parameter_as_used"):
        declared = holder.parameter_as_used(argument, declared)
    if declared is None:
        declared, kind = Parameter(name=argument, label=argument), holder.spread_type(argument)
    else:
        kind = int if declared.integer else float
    open: Tune = argument_values(holder)[argument]
    return open.parameter(attrs.evolve(declared, origin="default"), kind)


def filled(holder: T, values: Mapping[str, Any]) -> T:
    """A step or engine with those of its open arguments set whose ids are in `values`."""
    known = {name: values[id] for name, id in open_arguments(holder).items() if id in values}
    if not known:
        return holder
    if spread := spread_field(type(holder)):
        known[spread] = {k: known.pop(k, value) for k, value in getattr(holder, spread).items()}
    return attrs.evolve(holder, **known)  # type: ignore[misc]


def as_candidate(parameters: object, ids: Iterable[str]) -> dict[str, Any]:
    """A user's mapping or one-row frame as values by id. It must set every one of `ids`."""
    if isinstance(parameters, pd.DataFrame):
        if len(parameters) != 1:
            raise ArgumentError(f"`parameters` must have one row, got {len(parameters)}.")
        parameters = parameters.to_dict("records")[0]
    if not isinstance(parameters, Mapping | pd.Series):
        raise must_be("parameters", "a mapping or a one-row frame", parameters, wrong_type=True)
    values = {str(id): value for id, value in parameters.items()}
    if missing := [id for id in ids if id not in values]:
        raise ArgumentError(
            f"`parameters` has no value for {listed(missing)}; it has {listed(values) or 'none'}."
        )
    return values


def require_filled(ids: Iterable[str], verb: str) -> None:
    if left := list(ids):
        raise ArgumentError(
            f"Cannot {verb} while {listed(left)} is still tune(). Choose a value with tune_grid(), "
            "then set it with finalize_workflow()."
        )
