"""An object as a tree of JSON, with its arrays and estimators in parts of their own."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from typing import Any, BinaryIO

import attrs
import numpy as np

from recipes_py.catalog import class_of, tag_of
from recipes_py.errors import RecipesError, StorageError, located
from recipes_py.storage import format_1, format_2, format_3
from recipes_py.storage.archive import FilePath, archive_bytes, read_archive
from recipes_py.storage.estimators import (
    estimator_bytes,
    estimator_from,
    foreign_names,
    sklearn_version,
)
from recipes_py.storage.files import path_text, reading, write_file
from recipes_py.storage.names import Trusted, import_name
from recipes_py.storage.scalars import SCALARS, is_plain
from recipes_py.verbs import Public

TREE = "object.json"
MIGRATIONS = {1: format_1.upgraded, 2: format_2.upgraded, 3: format_3.upgraded}
"""By version, in order: what rewrites a tree of that format as one of the next."""


class SavedAsItself(Public):
    """The base of the users' objects that a file holds as they are, and that `load()` returns."""

    __slots__ = ()


def not_saved(default: Any = attrs.NOTHING) -> Any:
    """A field that holds training rows. It is None after loading."""
    return attrs.field(default=default, metadata={"saved": False})


def spare_estimator() -> Any:
    """An estimator that its holder can do without. Under another scikit-learn it loads as None."""
    return attrs.field(metadata={"spare": True})


def saved_by_name(named: Mapping[str, Any]) -> Any:
    """A field that holds one of some `named` objects. A file has only its `name`."""
    return attrs.field(metadata={"named": named})


def save_object(value: object, path: FilePath) -> None:
    with located(f"Cannot save {path_text(path)!r}"):
        write_file(path, _Writer().archived(value))


def load_object(path: FilePath, trusted: object) -> object:
    vouched = Trusted(trusted)
    with located(f"Cannot load {path_text(path)!r}"), reading(path) as file:
        return _opened_from(file, vouched, [])


def object_bytes(value: object) -> tuple[bytes, list[Any]]:
    """Return what a file of an object would hold, and beside that whatever is not our own."""
    foreign: list[Any] = []
    return _Writer(foreign).archived(value), foreign


def object_from(content: bytes, foreign: list[Any]) -> Any:
    return _opened_from(io.BytesIO(content), Trusted(()), foreign)


def _opened_from(file: BinaryIO, vouched: Trusted, beside: list[Any]) -> object:
    version, parts = read_archive(file)
    try:
        tree = json.loads(parts[TREE])
        for older, upgraded in MIGRATIONS.items():
            tree = upgraded(tree) if version <= older else tree
        needed = sorted({name for name in _foreign(tree, parts) if name not in vouched})
        if needed:
            raise StorageError(
                "it refers to code outside recipes_py. If you trust these names, pass "
                f"trusted={needed!r}."
            )
        return _Reader(parts, vouched, beside).value(tree)
    except RecipesError:
        raise
    except Exception as error:
        raise StorageError(f"its contents make no sense ({error!r}).") from error


def saved_fields(kind: type) -> list[str]:
    return [field.name for field in attrs.fields(kind) if field.metadata.get("saved", True)]


def _named_fields(kind: type) -> dict[str, Any]:
    return {f.name: f.metadata["named"] for f in attrs.fields(kind) if "named" in f.metadata}


class _Writer:
    def __init__(self, beside: list[Any] | None = None) -> None:
        """Given a list, others' functions and objects are put in that, and not in the file."""
        self.parts: dict[str, bytes] = {}
        self._beside = beside

    def archived(self, value: object) -> bytes:
        tree = json.dumps(self.node(value), separators=(",", ":"), allow_nan=False)
        return archive_bytes({TREE: tree.encode(), **self.parts})

    def node(self, value: Any) -> Any:
        if is_plain(value):
            return value
        if type(value) is tuple:
            return [self.node(each) for each in value]
        if isinstance(value, np.ndarray | np.generic):
            return self._array(value)
        if type(value) is list or type(value) is frozenset or type(value) is set:
            items = value if type(value) is list else sorted(value, key=repr)
            return {type(value).__name__: self.node(tuple(items))}
        if isinstance(value, Mapping):
            return {"dict": self.node(tuple(value.items()))}
        for tag, (kind, taken_apart, _) in SCALARS.items():
            if isinstance(value, kind):
                return {tag: self.node(taken_apart(value))}
        if self._beside is not None and not type(value).__module__.startswith("recipes_py."):
            self._beside.append(value)
            return {"beside": len(self._beside) - 1}
        if attrs.has(type(value)):
            return self._object(value)
        if hasattr(value, "get_params") and not isinstance(value, type):
            part = self._part("estimators", "skops", estimator_bytes(value))
            return {"estimator": [part, sklearn_version()]}
        if callable(value):
            return {"import": import_name(value)}
        raise StorageError(
            f"a {type(value).__name__} cannot be saved. Keep numbers, text, arrays and tuples or "
            "dicts of them."
        )

    def _object(self, value: Any) -> Any:
        # What holds a step or a model says which, so that an error can name it.
        label = getattr(value, "saved_as", None)
        # What holds a library's object turns that into plain data only now.
        value = value.as_saved() if hasattr(value, "as_saved") else value
        with located(label) if label else nullcontext():
            given = {name: getattr(value, name) for name in saved_fields(type(value))}
            given |= {name: given[name].name for name in _named_fields(type(value))}
            spare = [each.name for each in attrs.fields(type(value)) if "spare" in each.metadata]
            given |= dict.fromkeys(() if self._beside is None else spare)
            fields = {name: self.node(each) for name, each in given.items()}
            fields |= {name: {"spare": fields[name]["estimator"]} for name in spare if fields[name]}
            if tag := tag_of(type(value)):
                return {"tag": tag, "fields": fields}
            if type(value).__module__.startswith("recipes_py."):
                raise StorageError(f"a {type(value).__name__} cannot be saved.")
            return {"object": import_name(type(value)), "fields": fields}

    def _array(self, value: np.ndarray | np.generic) -> Any:
        if value.dtype.hasobject:
            return {"objects": self.node((value.shape, tuple(value.ravel().tolist())))}
        buffer, array = io.BytesIO(), np.asarray(value)
        np.save(buffer, array, allow_pickle=False)
        tag = "array" if isinstance(value, np.ndarray) else "scalar"
        return {tag: self._part("arrays", "npy", buffer.getvalue())}

    def _part(self, folder: str, suffix: str, data: bytes) -> str:
        name = f"{folder}/{len(self.parts)}.{suffix}"
        self.parts[name] = data
        return name


class _Reader:
    def __init__(self, parts: Mapping[str, bytes], trusted: Trusted, beside: list[Any]) -> None:
        self._parts, self._trusted, self._beside = dict(parts), trusted, beside

    def value(self, node: Any) -> Any:
        if isinstance(node, list):
            return tuple([self.value(each) for each in node])
        if not isinstance(node, dict):
            return node
        if "tag" in node:
            return self._object(class_of(node["tag"]), node["fields"])
        if "object" in node:
            return self._object(self._trusted.get(node["object"]), node["fields"])
        ((tag, content),) = node.items()
        match tag:
            case "array" | "scalar":
                # Each part is used once, so a small file cannot ask for a great deal of memory.
                array = np.load(io.BytesIO(self._parts.pop(content)), allow_pickle=False)
                return array if tag == "array" else array[()]
            case "objects":
                shape, items = self.value(content)
                return np.fromiter(items, dtype=object, count=len(items)).reshape(shape)
            case "estimator" | "spare":
                part, version = content
                return estimator_from(self._parts.pop(part), version) if _opened(node) else None
            case "beside":
                return self._beside[content]
            case "import":
                return self._trusted.get(content)
            case "list" | "set" | "frozenset" | "dict":
                kinds: dict[str, Any] = {
                    "list": list,
                    "set": set,
                    "frozenset": frozenset,
                    "dict": dict,
                }
                return kinds[tag](self.value(content))
        return SCALARS[tag][2](*self.value(content))

    def _object(self, kind: type, fields: dict[str, Any]) -> object:
        if set(fields) != set(saved_fields(kind)):
            raise StorageError(f"{kind.__name__} has other fields than it had when it was saved.")
        state = dict.fromkeys(attrs.fields_dict(kind)) | {
            k: self.value(v) for k, v in fields.items()
        }
        state |= {name: named[state[name]] for name, named in _named_fields(kind).items()}
        # As in unpickling, the fields are set as they were, without being converted again.
        made: object = object.__new__(kind)
        getattr(made, "__setstate__", lambda state: vars(made).update(state))(state)
        return made


def _opened(estimator: dict[str, Any]) -> bool:
    return "spare" not in estimator or estimator["spare"][1] == sklearn_version()


def _foreign(node: Any, parts: Mapping[str, bytes]) -> Iterator[str]:
    """Every name in a tree that needs trust, found before anything is built."""
    if isinstance(node, list):
        for each in node:
            yield from _foreign(each, parts)
    elif isinstance(node, dict) and "fields" in node:
        if "object" in node:
            yield node["object"]
        yield from _foreign(list(node["fields"].values()), parts)
    elif isinstance(node, dict):
        ((tag, content),) = node.items()
        if tag == "import":
            yield content
        elif tag in ("estimator", "spare"):
            yield from foreign_names(parts[content[0]]) if _opened(node) else ()
        else:
            yield from _foreign(content, parts)
