"""Functions and classes, which a file holds by their import names alone."""

from __future__ import annotations

import pkgutil
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from recipes_py.arguments import must_be
from recipes_py.errors import StorageError


def import_name(value: Any) -> str:
    """The name by which a function or class can be found again."""
    own = getattr(value, "__qualname__", None) or getattr(value, "__name__", None)
    # NumPy's functions, and the methods of built-in types, may not know their module.
    modules = [value.__module__] if getattr(value, "__module__", None) else ["builtins", "numpy"]
    for module in modules:
        with suppress(ImportError, AttributeError, ValueError):
            if pkgutil.resolve_name(f"{module}:{own}") is value:
                return f"{module}.{own}"
    raise unnamed(own or repr(value))


def unnamed(label: str) -> StorageError:
    what = "a lambda" if "<lambda>" in label else repr(label)
    return StorageError(
        f"{what} cannot be saved, because it cannot be imported by name. Define it with `def` or "
        "`class` at the top level of a module."
    )


class Trusted:
    """The functions and classes that the caller of `load` vouches for."""

    def __init__(self, given: Any) -> None:
        single = isinstance(given, str) or callable(given)
        if not (single or isinstance(given, Iterable)):
            raise must_be("trusted", "a list of functions, classes or their import names", given)
        self._objects: dict[str, Any] = {}
        for each in [given] if single else given:
            self._objects[each if isinstance(each, str) else import_name(each)] = each

    def __contains__(self, name: str) -> bool:
        return name in self._objects

    def get(self, name: str) -> Any:
        found = self._objects[name]
        try:
            return pkgutil.resolve_name(found) if isinstance(found, str) else found
        except (ImportError, AttributeError) as error:
            raise StorageError(f"it needs {name}, which cannot be imported: {error}.") from error
