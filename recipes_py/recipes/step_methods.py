"""The `step_*` methods, made from the step classes. The stub beside it is for editors."""

from __future__ import annotations

import difflib
import inspect
from collections.abc import Callable
from typing import Any

import attrs

from recipes_py.catalog import STEP_TAGS, class_of
from recipes_py.errors import ArgumentTypeError, listed, located
from recipes_py.steps.core.step import Step


class StepMethods:
    __slots__ = ()


def step_signature(step: type[Step]) -> inspect.Signature:
    """The method's signature: what it takes by position, its own arguments, then every step's."""
    kind = inspect.Parameter
    parameters = []
    for field in step.arguments():
        annotation = str(field.metadata.get("hint", field.type))
        if field.name == step.positional:
            hint = field.metadata.get("hint", "Term")
            parameters.append(kind(field.name, kind.VAR_POSITIONAL, annotation=hint))
        elif field.name == step.keywords:
            hint = field.metadata.get("hint", "Any")
            parameters.append(kind(field.name, kind.VAR_KEYWORD, annotation=hint))
        elif field.name != "terms":
            default = kind.empty if field.default is attrs.NOTHING else field.default
            annotation += " | Tune" if field.metadata.get("tunable") else ""
            parameters.append(
                kind(str(field.alias), kind.KEYWORD_ONLY, default=default, annotation=annotation)
            )
    parameters.sort(key=lambda parameter: parameter.kind)
    return inspect.Signature([kind("self", kind.POSITIONAL_ONLY), *parameters])


def _method(step: type[Step]) -> Callable[..., Any]:
    signature = step_signature(step)

    def method(self: Any, /, *positional: Any, **keywords: Any) -> Any:
        with located(step.name()):
            return self.add_step(step(**_fields(step, signature, positional, keywords)))

    method.__name__, method.__qualname__ = step.name(), f"Recipe.{step.name()}"
    method.__doc__ = step.__doc__
    method.__signature__ = signature  # type: ignore[attr-defined]
    return method


def _fields(
    step: type[Step],
    signature: inspect.Signature,
    positional: tuple[Any, ...],
    given: dict[str, Any],
) -> dict[str, Any]:
    """A call's arguments as the step's fields."""
    keywords = {n: p for n, p in signature.parameters.items() if p.kind is p.KEYWORD_ONLY}
    fields = {name: given.pop(name) for name in keywords if name in given}
    if step.positional:
        # R's scripts often write terms= out.
        named = (given.pop("terms"),) if "terms" in given and not step.keywords else ()
        fields[step.positional] = positional + named
    elif positional:
        raise ArgumentTypeError(f"it takes only keyword arguments: {listed(keywords, 20)}.")
    if step.keywords:
        fields[step.keywords] = given
    elif given:
        name = next(iter(given))
        near = difflib.get_close_matches(name, keywords)
        hint = f"Did you mean {listed(near)}?" if near else f"It takes {listed(keywords, 20)}."
        raise ArgumentTypeError(f"there is no argument `{name}`. {hint}")
    for name, parameter in keywords.items():
        if parameter.default is parameter.empty and name not in fields:
            raise ArgumentTypeError(f"`{name}` is required.")
    return fields


class _OnFirstUse:
    """Stands for a method until it is asked for, since making every step's classes is slow."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, recipe: object, owner: type | None = None) -> Any:
        method = _method(class_of(STEP_TAGS[self._name]))
        setattr(StepMethods, self._name, method)
        return method if recipe is None else method.__get__(recipe, owner)


for _name in STEP_TAGS:
    setattr(StepMethods, _name, _OnFirstUse(_name))
