"""`tune()`, and the attrs fields that check an argument and may hold it open."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import attrs
import pandas as pd
from attrs import frozen

from recipes_py.arguments import Check, Default, must_be, optional, text
from recipes_py.errors import ArgumentError, listed
from recipes_py.params.parameter import Parameter
from recipes_py.rng import check_seed, stream_for

T = TypeVar("T")


@frozen(repr=False)
class Tune:
    """What `tune()` returns."""

    id: str | None = None

    def __repr__(self) -> str:
        return "tune()" if self.id is None else f"tune({self.id!r})"


def tune(id: str | None = None) -> Tune:
    """Leave an argument open, to be filled from a grid.

    Its column in the grid has the argument's name, or `id` where two arguments share a name.
    """
    return Tune(optional(text)("id", id or None))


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
    if field.metadata["tunable"] is None:
        raise ArgumentError(f"`{field.alias}` cannot be tuned.")
    return value


def spread_arg() -> Any:
    """A field that holds a mapping of further arguments, any of which may be `tune()`.

    It must be the last field of its class.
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
    """The parameter that a tunable field was declared with; one without a range for any other."""
    field = attrs.fields_dict(type(holder)).get(argument)
    declared: Parameter | None = None if field is None else field.metadata.get("tunable")
    return attrs.evolve(declared or Parameter(name=argument, label=argument), origin="default")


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
