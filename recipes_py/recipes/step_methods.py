"""The `step_*` methods, made from the step classes. The stub beside it is for editors."""

from __future__ import annotations

import difflib
import inspect
from collections.abc import Callable
from typing import Any

import attrs

from recipes_py.errors import ArgumentTypeError, listed, located
from recipes_py.steps.base import Step
from recipes_py.steps.catalog import STEPS


class StepMethods:
    __slots__ = ()


def step_signature(step: type[Step]) -> inspect.Signature:
    """The method's signature: the terms, the step's own arguments, then those of every step."""
    kind = inspect.Parameter
    keywords = [
        kind(
            field.name,
            kind.KEYWORD_ONLY,
            default=kind.empty if field.default is attrs.NOTHING else field.default,
            annotation=f"{field.type} | Tune" if field.metadata.get("tunable") else field.type,
        )
        for field in step.arguments()
        if field.name != "terms"
    ]
    terms = kind("terms", kind.VAR_POSITIONAL, annotation="Term")
    return inspect.Signature([kind("self", kind.POSITIONAL_OR_KEYWORD), terms, *keywords])


def _method(step: type[Step]) -> Callable[..., Any]:
    signature = step_signature(step)

    def method(self: Any, *terms: Any, **arguments: Any) -> Any:
        with located(step.name()):
            _require_arguments(signature, arguments)
            return self.add_step(step(terms=terms, **arguments))

    method.__name__, method.__qualname__ = step.name(), f"Recipe.{step.name()}"
    method.__doc__ = step.__doc__
    method.__signature__ = signature  # type: ignore[attr-defined]
    return method


def _require_arguments(signature: inspect.Signature, given: dict[str, Any]) -> None:
    keywords = {n: p for n, p in signature.parameters.items() if p.kind is p.KEYWORD_ONLY}
    for name in given.keys() - keywords.keys():
        near = difflib.get_close_matches(name, keywords)
        hint = f"Did you mean {listed(near)}?" if near else f"It takes {listed(keywords, 20)}."
        raise ArgumentTypeError(f"there is no argument `{name}`. {hint}")
    for name, parameter in keywords.items():
        if parameter.default is parameter.empty and name not in given:
            raise ArgumentTypeError(f"`{name}` is required.")


for _step in STEPS:
    setattr(StepMethods, _step.name(), _method(_step))
