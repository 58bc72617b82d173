"""Format 2, rewritten as format 3."""

from __future__ import annotations

from typing import Any

from recipes_py.storage.format_2 import domains, inputs, models, queries, rows

_REWRITES = domains.REWRITES | inputs.REWRITES | models.REWRITES | queries.REWRITES | rows.REWRITES


def upgraded(node: Any) -> Any:
    """Return a tree in format 3. An object is rewritten after the objects that it holds."""
    if isinstance(node, list):
        return [upgraded(each) for each in node]
    if not isinstance(node, dict):
        return node
    if "fields" not in node:
        return {kind: upgraded(content) for kind, content in node.items()}
    node = node | {"fields": {name: upgraded(value) for name, value in node["fields"].items()}}
    return _REWRITES[node["tag"]](node) if node.get("tag") in _REWRITES else node
