"""The `step_*` methods, made from the step classes. The stub beside it is for editors."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from typing import Any, NoReturn

import attrs

from recipes_py.catalog import STEP_TAGS, class_of
from recipes_py.errors import ArgumentTypeError, listed, located
from recipes_py.recipes.r_arguments import inert_arguments, unknown_argument
from recipes_py.steps.core.step import Step

_SHARED = {
    "*terms": "The columns, as names, lists of names and selectors.",
    "keep_original_cols": "Keep the selected columns beside the new ones.",
    "sparse": 'Store only the cells that are not zero: "yes", "no", or "auto" for a large result.',
    "seed": "Fixes what is random. Without one, the step follows `set_seed()`.",
    "role": "The role of any new columns.",
    "skip": "Apply the step to the training rows only, and not to new data.",
    "id": "A name for the step, as `tidy(id=...)` takes it.",
}
_STARS: dict[object, str] = {
    inspect.Parameter.VAR_POSITIONAL: "*",
    inspect.Parameter.VAR_KEYWORD: "**",
}
# An entry of the `Args:` section, with any further lines that are indented more.
_ENTRY = re.compile(r"^    (\S+): (.*(?:\n     .*)*)", re.MULTILINE)


class StepMethods:
    __slots__ = ()


def step_signature(step: type[Step]) -> inspect.Signature:
    """Return the method's signature: what it takes by position, its own arguments, then every
    step's.
    """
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
    for each in inert_arguments(step.name()):
        hint = type(each.default).__name__
        parameters.append(kind(each.name, kind.KEYWORD_ONLY, default=each.default, annotation=hint))
    parameters.sort(key=lambda parameter: parameter.kind)
    return inspect.Signature([kind("self", kind.POSITIONAL_ONLY), *parameters])


def step_doc(step: type[Step]) -> str:
    """Return the method's docstring: the class's, with the arguments that steps share among its
    own.
    """
    text, heading, examples = inspect.cleandoc(step.__doc__ or "").partition("\n\nExamples:\n")
    text, _, sections = text.partition("\n\nArgs:\n")
    own, gap, later = sections.partition("\n\n")
    inert = {
        each.name: f"Accepted as in R. It changes nothing: {each.reason}."
        for each in inert_arguments(step.name())
    }
    described = _SHARED | inert | dict(_ENTRY.findall(own))
    names = [_STARS.get(p.kind, "") + n for n, p in step_signature(step).parameters.items()]
    entries = "".join(f"\n    {name}: {described[name]}" for name in names if name in described)
    return f"{text}\n\nArgs:{entries}{gap}{later}{heading}{examples}"


def _method(step: type[Step]) -> Callable[..., Any]:
    signature = step_signature(step)

    def method(self: Any, /, *positional: Any, **keywords: Any) -> Any:
        with located(step.name()):
            return self.add_step(step(**_fields(step, signature, positional, keywords)))

    method.__name__, method.__qualname__ = step.name(), f"Recipe.{step.name()}"
    method.__module__, method.__doc__ = "recipes_py.recipes.recipe", step_doc(step)
    method.__signature__ = signature  # type: ignore[attr-defined]
    return method


def _fields(
    step: type[Step],
    signature: inspect.Signature,
    positional: tuple[Any, ...],
    given: dict[str, Any],
) -> dict[str, Any]:
    """Return a call's arguments as the step's fields."""
    keywords = {n: p for n, p in signature.parameters.items() if p.kind is p.KEYWORD_ONLY}
    for each in inert_arguments(step.name()):
        each.check(each.name, given.pop(each.name, each.default))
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
        raise unknown_argument(*next(iter(given.items())), keywords)
    for name, parameter in keywords.items():
        if parameter.default is parameter.empty and name not in fields:
            raise ArgumentTypeError(f"`{name}` is required.")
    return fields


class _OnFirstUse:
    """A placeholder that makes a step's method on first use, since importing every step is slow."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, recipe: object, owner: type | None = None) -> Any:
        method = _method(class_of(STEP_TAGS[self._name]))
        setattr(StepMethods, self._name, method)
        return method if recipe is None else method.__get__(recipe, owner)


class _ForHelp(_OnFirstUse):
    # What `recipe.step_pca` is. Having `__get__` makes help() show it as a function.

    __name__ = property(lambda self: self._name)
    __doc__ = property(lambda self: getattr(StepMethods, self._name).__doc__)
    __signature__ = property(lambda self: getattr(StepMethods, self._name).__signature__)

    def __call__(self, *positional: Any, **keywords: Any) -> NoReturn:
        raise ArgumentTypeError(f"Start a recipe first: recipe(formula, data).{self._name}(...).")


def show_steps_on(function: Callable[..., Any]) -> None:
    """Let `help(function.step_pca)` show the method, with no step imported until then."""
    vars(function).update({name: _ForHelp(name) for name in STEP_TAGS})


for _name in STEP_TAGS:
    setattr(StepMethods, _name, _OnFirstUse(_name))
