"""What all public functions and objects do with a name that they do not know."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection
from difflib import get_close_matches
from functools import cache, wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

from recipes_py.errors import ArgumentError, ArgumentTypeError, listed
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
    if not inspect.isfunction(function) or hasattr(function, "__wrapped__"):
        return function
    passes_on = function.__code__.co_flags & inspect.CO_VARKEYWORDS
    lead = "" if function.__name__.startswith("_") else f"{function.__name__}: "

    @cache
    def known() -> dict[str, None]:
        parameters = inspect.signature(function).parameters.values()
        named = (
            each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        )
        return dict.fromkeys(each.name for each in named if each.name != "self")

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        others = [name for name in keywords if name not in known()]
        if others and not passes_on:
            raise ArgumentTypeError(lead + unknown_keyword(others[0], known()))
        try:
            return function(*arguments, **keywords)
        except (TypeError, ArgumentError):
            # A keyword that was passed on may be a slip for one of the function's own.
            code = function.__code__
            given = {*code.co_varnames[: min(len(arguments), code.co_argcount)], *keywords}
            left = [name for name in known() if name not in given]
            for name in others:
                if get_close_matches(name, left, cutoff=0.79):
                    raise ArgumentTypeError(lead + unknown_keyword(name, left)) from None
            raise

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
