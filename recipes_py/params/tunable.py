"""`tune()`, and the attrs fields that check an argument and may hold it open."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import attrs
import pandas as pd
from attrs import frozen

from recipes_py.arguments import Check, must_be, optional, text
from recipes_py.errors import ArgumentError, listed
from recipes_py.params.parameter import Parameter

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


def arg(check: Check, default: Any = attrs.NOTHING, *, tunable: Parameter | None = None) -> Any:
    """A field of a step or an engine, checked whenever one is made.

    With `tunable`, the field may hold `tune()`, and that parameter gives its default range.
    """
    converter: Any = attrs.Converter(lambda value, field: checked(field, value), takes_field=True)
    metadata = {"check": check, "tunable": tunable}
    return attrs.field(default=default, converter=converter, metadata=metadata)


def checked(field: attrs.Attribute[Any], value: Any) -> Any:
    """A value for a field that `arg` made, in its plain form."""
    if not isinstance(value, Tune):
        return field.metadata["check"](field.name, value)
    if field.metadata["tunable"] is None:
        raise ArgumentError(f"`{field.name}` cannot be tuned.")
    return value


def open_arguments(holder: Any) -> dict[str, str]:
    """The id of each argument of a step or engine that is still `tune()`."""
    values = {field.name: getattr(holder, field.name) for field in attrs.fields(type(holder))}
    return {name: value.id or name for name, value in values.items() if isinstance(value, Tune)}


def declared_parameter(holder: Any, argument: str) -> Parameter:
    """The parameter that a tunable field was declared with."""
    parameter: Parameter = attrs.fields_dict(type(holder))[argument].metadata["tunable"]
    return parameter


def filled(holder: T, values: Mapping[str, Any]) -> T:
    """A step or engine with those of its open arguments set whose ids are in `values`."""
    known = {name: values[id] for name, id in open_arguments(holder).items() if id in values}
    return attrs.evolve(holder, **known) if known else holder  # type: ignore[misc]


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
