"""What all public functions and objects do with a name that they do not know."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection
from difflib import get_close_matches
from functools import cache, wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

from recipes_py.errors import ArgumentTypeError, listed
from recipes_py.other_names import hint_for

F = TypeVar("F", bound=Callable[..., Any])


def unknown_keyword(name: str, known: Collection[str]) -> str:
    """Return the sentences that refuse an argument, and say what may have been meant."""
    plain = name.strip("._").replace(".", "_")
    if name == "control":
        hint = "Give the arguments of R's control_*() as plain keywords, such as save_pred=True."
    elif near := [plain] if plain in known else get_close_matches(plain, known):
        hint = f"Did you mean {listed(near)}?"
    else:
        hint = f"It takes {listed(known, 20) or 'none'}."
    return f"there is no argument `{name}`. {hint}"


def verb(function: F) -> F:
    """Make a function raise our own error for a keyword that it does not take."""
    if not inspect.isfunction(function) or function.__code__.co_flags & inspect.CO_VARKEYWORDS:
        return function
    if hasattr(function, "__wrapped__"):
        return function

    @cache
    def known() -> dict[str, None]:
        parameters = inspect.signature(function).parameters.values()
        named = (each for each in parameters if each.kind is not each.VAR_POSITIONAL)
        return dict.fromkeys(each.name for each in named if each.name != "self")

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        for name in keywords:
            if name not in known():
                raise ArgumentTypeError(f"{function.__name__}: {unknown_keyword(name, known())}")
        return function(*arguments, **keywords)

    return cast("F", checked)


class Public:
    """The base of what users hold. Its methods are each made a `verb`."""

    __slots__ = ()

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for name, value in list(vars(cls).items()):
            if not name.startswith("_") and (checked := verb(value)) is not value:
                setattr(cls, name, checked)

    def _hint(self, name: str) -> str:
        """Say where else to find a method that this object lacks."""
        return ""

    if not TYPE_CHECKING:  # Or type checkers would accept any misspelt method.

        def __getattr__(self, name: str) -> Any:
            kind = type(self)
            if hint := not hasattr(kind, name) and (hint_for(name) or self._hint(name)):
                message = f"A {kind.__name__} has no {name!r}. {hint}"
                raise AttributeError(message, name=name, obj=self)
            # The class has it, so looking again gives the reason why this object does not.
            return kind.__getattribute__(self, name)
