"""What a migration is made of: functions that rewrite one object of a file's tree."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

Node: TypeAlias = dict[str, Any]
"""`{"tag": ..., "fields": {...}}`, whose fields are nodes of the tree too."""
Rewrite: TypeAlias = Callable[[Node], Node]


def as_tuple(old: str, new: str) -> Rewrite:
    """Turn a field that held one value, or None, into one that holds any number."""

    def rewrite(node: Node) -> Node:
        fields = dict(node["fields"])
        fields[new] = [] if (value := fields.pop(old)) is None else [value]
        return node | {"fields": fields}

    return rewrite


def adding(**fields: Any) -> Rewrite:
    """Give an object new fields, with the values under which it does what it did."""
    return lambda node: node | {"fields": node["fields"] | fields}
