"""A digest that is the same in any process for the same values.

Code is never read. That of a known library counts by its name and version, and any other is found
by `holds_own_code`, so that the caller can judge it by what it computes.
"""

from __future__ import annotations

import copyreg
import hashlib
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from functools import cache
from importlib import metadata
from inspect import isroutine
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from recipes_py.errors import StorageError
from recipes_py.storage.names import import_name

_LIBRARIES = frozenset(
    {"recipes_py", "numpy", "pandas", "pyarrow", "scipy", "sklearn", "lightgbm", "xgboost"}
)
"""With the standard library, the packages that are taken to change only with their versions."""
_OWN_CODE = "own code"


def fingerprint(*values: object) -> str:
    """Return a digest of some values. A user's code counts only by its name and arguments."""
    digest = hashlib.sha256()
    for part in _parts(values, ()):
        data = memoryview(part.encode(errors="backslashreplace") if isinstance(part, str) else part)
        digest.update(b"%d:" % data.nbytes)
        digest.update(data)
    return digest.hexdigest()[:32]


def holds_own_code(value: object) -> bool:
    """Return whether a value, or any part of it, can change without changing its fingerprint."""
    return any(part is _OWN_CODE for part in _parts(value, ()))


def _parts(value: Any, within: tuple[int, ...]) -> Iterator[Any]:
    yield type(value).__name__
    if value is _OWN_CODE:
        yield value
    elif type(value) in (str, bytes, int, float, complex, bool, type(None), type(...)):
        yield repr(value)
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield f"{value.dtype.str}{value.shape}"
        yield np.ascontiguousarray(value).reshape(-1).view(np.uint8).data
    elif id(value) in within:
        yield str(within.index(id(value)))
    else:
        for each in _contents(value):
            yield from _parts(each, (*within, id(value)))
        yield "end"


def _contents(value: Any) -> list[Any]:
    if type(value) in (tuple, list):
        return list(value)
    if isinstance(value, type | np.ufunc) or isroutine(value):
        return _code(value)
    if attrs.has(type(value)):
        return [type(value), *attrs.astuple(value, recurse=False)]
    known = _release(type(value).__module__) is not None
    if isinstance(value, Set):
        return sorted(value, key=fingerprint)
    if isinstance(value, Mapping):
        return [*value.items(), getattr(value, "default_factory", None), known or type(value)]
    if isinstance(value, pd.DataFrame):
        return [value.columns, value.index, *(column.array for _, column in value.items())]
    if isinstance(value, pd.Series):
        return [value.name, value.index, value.array]
    if isinstance(value, pd.Index):
        return [value.to_flat_index().array]
    if isinstance(value, pd.api.extensions.ExtensionArray):
        return _column(value)
    if not known:
        # Its attributes are left out, as they may be caches or counters that change as it runs.
        return [type(value), value.get_params(deep=False) if _has_parameters(value) else None]
    try:
        own: Any = copyreg.dispatch_table.get(type(value))
        taken_apart = own(value) if own else value.__reduce_ex__(4)
    except TypeError:
        # A module, an open file or a connection, which may give anything.
        return [_OWN_CODE]
    if isinstance(taken_apart, str):
        return _code(value) if callable(value) else [taken_apart]
    return [list(each) if isinstance(each, Iterator) else each for each in taken_apart]


def _has_parameters(value: object) -> bool:
    return callable(getattr(type(value), "get_params", None))


def _column(array: Any) -> list[Any]:
    if isinstance(array, pd.Categorical):
        return [array.ordered, array.categories, array.codes]
    if isinstance(array, pd.arrays.NumpyExtensionArray) and array.to_numpy().dtype.kind != "O":
        return [array.to_numpy()]
    column = pd.Series(array, copy=False)
    kinds = pd.api.types.infer_dtype(column) if column.dtype == object else ""
    if kinds.startswith(("mixed", "unknown")):
        # pandas would hash 1 and "1" alike, and cannot hash a list.
        column = column.map(_cell)
    return [str(array.dtype), kinds, pd.util.hash_pandas_object(column, index=False).to_numpy()]


def _cell(value: object) -> str:
    """Return the text of a cell, but a digest of one whose text would leave some of it out."""
    return fingerprint(value) if isinstance(value, np.ndarray | pd.Series) else repr(value)


def _code(value: Any) -> list[Any]:
    """Identify a function or class. A closure or a bound method is not fixed by its name."""
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", None)
    if release := _release(getattr(value, "__module__", None) or "numpy"):
        with suppress(StorageError):
            return [release, import_name(value)]
    return [_OWN_CODE, name]


@cache
def _release(module: str) -> str | None:
    """Return a module's name and version, or None if it is not of a known library."""
    top = module.partition(".")[0]
    if top == "recipes_py":
        return f"{module} {metadata.version(top)}"
    # A user's module may have the name of a standard one.
    file = getattr(package := sys.modules.get(top), "__file__", None)
    standard = file is None or Path(file).is_relative_to(sysconfig.get_path("stdlib"))
    if top in _LIBRARIES or (top in sys.stdlib_module_names and standard):
        return f"{module} {getattr(package, '__version__', '')}"
    return None
