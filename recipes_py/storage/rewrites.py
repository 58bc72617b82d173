"""What a migration is made of: functions that rewrite one object of a file's tree."""

from __future__ import annotations

from collections.abc import Callable, Mapping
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


def migration(rewrites: Mapping[str, Rewrite]) -> Callable[[Any], Any]:
    """Return what rewrites a tree's objects by their tags, each after the objects that it holds."""

    def upgraded(node: Any) -> Any:
        if isinstance(node, list):
            return [upgraded(each) for each in node]
        if not isinstance(node, dict):
            return node
        if "fields" not in node:
            return {kind: upgraded(content) for kind, content in node.items()}
        node = node | {"fields": {name: upgraded(value) for name, value in node["fields"].items()}}
        return rewrites[node["tag"]](node) if node.get("tag") in rewrites else node

    return upgraded
