"""A digest that is the same in any process for the same values, and for the same code."""

from __future__ import annotations

import copyreg
import hashlib
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Set
from functools import cache
from importlib import metadata
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import attrs
import numpy as np
import pandas as pd


def fingerprint(*values: object) -> str:
    """A user's function counts by its code and all that it refers to, but not by files it reads."""
    digest = hashlib.sha256()
    for part in _parts(values, ()):
        data = memoryview(part.encode(errors="backslashreplace") if isinstance(part, str) else part)
        digest.update(b"%d:" % data.nbytes)
        digest.update(data)
    return digest.hexdigest()[:32]


def _parts(value: Any, within: tuple[int, ...]) -> Iterator[Any]:
    yield type(value).__name__
    if type(value) in (str, bytes, int, float, complex, bool, type(None), type(...)):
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
    if isinstance(value, Set):
        return sorted(map(fingerprint, value))
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, pd.DataFrame):
        return [value.columns, value.index, *(column.array for _, column in value.items())]
    if isinstance(value, pd.Series):
        return [value.name, value.index, value.array]
    if isinstance(value, pd.Index):
        return [value.to_flat_index().array]
    if isinstance(value, pd.api.extensions.ExtensionArray):
        return _column(value)
    if isinstance(value, ModuleType):
        return [_release(value.__name__) or value.__name__]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
    if isinstance(value, FunctionType):
        return _function(value)
    if isinstance(value, type):
        return _class(value)
    if isinstance(value, property | staticmethod | classmethod):
        return [value.fget if isinstance(value, property) else value.__func__]
    if attrs.has(type(value)):
        return [type(value), *attrs.astuple(value, recurse=False)]
    try:
        own: Any = copyreg.dispatch_table.get(type(value))
        taken_apart = own(value) if own else value.__reduce_ex__(4)
    except TypeError:
        # A lock, an open file or a connection, which is no setting.
        return [getattr(value, "__name__", None)]
    if isinstance(taken_apart, str):
        return [taken_apart, getattr(value, "__wrapped__", None)]
    return [list(each) if isinstance(each, Iterator) else each for each in taken_apart]


def _column(array: Any) -> list[Any]:
    if isinstance(array, pd.Categorical):
        return [array.ordered, array.categories, array.codes]
    if isinstance(array, pd.arrays.NumpyExtensionArray) and array.to_numpy().dtype.kind != "O":
        return [array.to_numpy()]
    column = pd.Series(array, copy=False)
    kinds = pd.api.types.infer_dtype(column) if column.dtype == object else ""
    if kinds.startswith(("mixed", "unknown")):
        # pandas would hash 1 and "1" alike.
        column = column.map(repr)
    return [str(array.dtype), kinds, pd.util.hash_pandas_object(column, index=False).to_numpy()]


def _function(function: FunctionType) -> list[Any]:
    cells = [
        cell.cell_contents for cell in function.__closure__ or () if repr(cell)[-6:] != "empty>"
    ]
    if release := _release(function.__globals__.get("__name__")):
        local = "<locals>" in function.__code__.co_qualname
        return [release, function.__code__, cells if local else None]
    names = sorted(_names_in(function.__code__))
    used = {name: function.__globals__[name] for name in names if name in function.__globals__}
    for module in [each for each in (*used.values(), *cells) if isinstance(each, ModuleType)]:
        if not _release(module.__name__):
            own = vars(module)
            used |= {f"{module.__name__}.{name}": own[name] for name in names if name in own}
    return [function.__code__, function.__defaults__, function.__kwdefaults__, cells, used]


def _class(kind: type) -> list[Any]:
    if release := _release(kind.__module__):
        return [release, kind.__qualname__]
    # What attrs, dataclasses and abc add to a class follows from the rest.
    own = {
        name: each
        for name, each in vars(kind).items()
        if name in ("__init__", "__call__", "__attrs_post_init__", "__post_init__")
        or not name.startswith(("__", "_abc_"))
        if not (name == "__init__" and attrs.has(kind))
    }
    return [kind.__qualname__, kind.__bases__, dict(sorted(own.items()))]


def _names_in(code: CodeType) -> set[str]:
    inner = [_names_in(each) for each in code.co_consts if isinstance(each, CodeType)]
    return set(code.co_names).union(*inner)


@cache
def _release(module: str | None) -> str | None:
    """The name and version of a module that is installed; None for the user's own."""
    top = (module or "").partition(".")[0]
    file = getattr(package := sys.modules.get(top), "__file__", None) or ""
    folders = [sysconfig.get_path(name) for name in ("purelib", "platlib")]
    installed = any(map(Path(file).is_relative_to, folders)) or "site-packages" in file
    if top == "recipes_py":
        return f"{module} {metadata.version(top)}"
    if top in sys.stdlib_module_names or (installed and top != "__main__"):
        return f"{module} {getattr(package, '__version__', '')}"
    return None
