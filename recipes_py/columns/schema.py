"""The names, types and roles of a frame's columns: all that a selector needs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from typing import Any

import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.frames import Name, Names, names_of
from recipes_py.columns.tokens import TokenDtype

TYPE_FAMILIES = {
    "double": ("double", "numeric"),
    "integer": ("integer", "numeric"),
    "string": ("string", "unordered", "nominal"),
    "factor": ("factor", "unordered", "nominal"),
    "ordered": ("ordered", "nominal"),
    "logical": ("logical", "nominal"),
    "date": ("date",),
    "datetime": ("datetime",),
    "tokens": ("tokens", "tokenlist"),
    "other": ("other",),
}
"""Each type of column, with the names that `has_type` knows it by."""

NUMERIC = frozenset({"double", "integer", "logical"})
NOMINAL = frozenset({"string", "factor", "ordered", "logical"})
TEXT = NOMINAL - {"logical"}
DATED = frozenset({"date", "datetime"})
ANY_TYPE = frozenset(TYPE_FAMILIES)

_BY_KIND = {"f": "double", "i": "integer", "u": "integer", "b": "logical", "M": "datetime"}
_BY_CONTENT = {
    "floating": "double",
    "mixed-integer-float": "double",
    "decimal": "double",
    "integer": "integer",
    "integer-na": "integer",
    "boolean": "logical",
    "string": "string",
    "date": "date",
    "datetime": "datetime",
    "datetime64": "datetime",
    "empty": "double",
}


@frozen(cache_hash=True)
class Column:
    type: str
    roles: tuple[str, ...]
    source: str = "original"
    raw: bool = True
    """Whether it still holds the values that the user gave."""


@frozen(eq=False, repr=False)
class Schema:
    """An immutable, ordered table of columns. Columns that are alike share one `Column`."""

    columns: Mapping[Name, Column]

    @classmethod
    def of(cls, frame: pd.DataFrame, roles: Mapping[Name, tuple[str, ...]]) -> Schema:
        """Return the schema of a user's frame, whose columns are the keys of `roles`."""
        names = names_of(frame)
        made = map(cache(Column), types_of(frame), map(roles.__getitem__, names))
        columns: dict[Name, Any] = dict(roles)
        columns.update(zip(names, made, strict=True))
        return cls(columns)

    def retyped(self, frame: pd.DataFrame) -> Schema:
        """Return the schema of another frame that has these columns."""
        types = list(map(types_by_name(frame).__getitem__, self.columns))
        if types == [column.type for column in self.columns.values()]:
            return self
        return Schema.of(frame, {name: column.roles for name, column in self.columns.items()})

    @cached_property
    def names(self) -> Names:
        return tuple(self.columns)

    @cached_property
    def predictors(self) -> Names:
        return self.with_role("predictor")

    @cached_property
    def outcomes(self) -> Names:
        return self.with_role("outcome")

    @cached_property
    def types(self) -> frozenset[str]:
        """The distinct types of the columns, which are quick to check even with thousands of
        columns.
        """
        return frozenset([column.type for column in self.columns.values()])

    def with_role(self, role: str) -> Names:
        return tuple([name for name, column in self.columns.items() if role in column.roles])

    def not_of_type(self, names: Iterable[Name], types: frozenset[str]) -> list[Name]:
        if self.types <= types:
            return []
        columns = self.columns
        return [name for name in names if columns[name].type not in types]

    def changed(
        self, drops: Names, writes: Mapping[Name, str], adds: Mapping[Name, str], role: str
    ) -> Schema:
        """Return the schema after a step. `writes` and `adds` give each column's type."""
        gone = set(drops)
        columns = (
            {n: c for n, c in self.columns.items() if n not in gone} if gone else dict(self.columns)
        )
        rewritten: dict[tuple[int, str], Column] = {}
        for name, type in writes.items():
            if (key := (id(self.columns[name]), type)) not in rewritten:
                rewritten[key] = evolve(columns[name], type=type, raw=False)
            columns[name] = rewritten[key]
        derived = {type: Column(type, (role,), "derived", False) for type in set(adds.values())}
        for name, type in adds.items():
            columns[name] = derived[type]
        return Schema(columns)

    def renamed(self, renames: Mapping[Name, Name]) -> Schema:
        return Schema({renames.get(name, name): column for name, column in self.columns.items()})

    def table(self) -> pd.DataFrame:
        """Return R's summary of a recipe, which has a row for each column and role."""
        rows = [
            (name, TYPE_FAMILIES[column.type], role, column.source)
            for name, column in self.columns.items()
            for role in column.roles or (None,)
        ]
        return pd.DataFrame(rows, columns=["variable", "type", "role", "source"])


def types_of(frame: pd.DataFrame) -> list[str]:
    """Return the type of each column."""
    dtypes = frame.dtypes.tolist()
    # Wide frames repeat a few dtype objects, and hashing a categorical dtype reads its levels.
    keys = list(map(id, dtypes))
    known = {key: _type_of_dtype(d) for key, d in dict(zip(keys, dtypes, strict=True)).items()}
    types: list[Any] = list(map(known.__getitem__, keys))
    if None in known.values():
        return [type or _type_of_objects(frame.iloc[:, at]) for at, type in enumerate(types)]
    return types


def type_of(column: pd.Series[Any]) -> str:
    return _type_of_dtype(column.dtype) or _type_of_objects(column)


def types_by_name(frame: pd.DataFrame) -> dict[Name, str]:
    return dict(zip(names_of(frame), types_of(frame), strict=True))


def _type_of_dtype(dtype: Any) -> str | None:
    """Return the type of a dtype, or None if only the values can tell."""
    if isinstance(dtype, pd.CategoricalDtype):
        return "ordered" if dtype.ordered else "factor"
    if isinstance(dtype, TokenDtype):
        return "tokens"
    if isinstance(dtype, pd.ArrowDtype):
        arrow = str(dtype.pyarrow_dtype)
        if arrow.startswith("dictionary"):
            return "ordered" if dtype.pyarrow_dtype.ordered else "factor"
        if arrow.startswith("date"):
            return "date"
    if isinstance(dtype, pd.StringDtype) or dtype.kind == "U":
        return "string"
    return None if dtype.kind == "O" else _BY_KIND.get(dtype.kind, "other")


def _type_of_objects(column: pd.Series[Any]) -> str:
    content = pd.api.types.infer_dtype(column.to_numpy(dtype=object), skipna=True)
    if content in ("mixed", "mixed-integer"):
        # Numbers among text, as a spreadsheet gives them, are text.
        values = column.dropna()
        return "string" if all(map(pd.api.types.is_scalar, values)) else "other"
    return _BY_CONTENT.get(content, "other")
