"""Format 1, which named classes by import path, rewritten as format 2."""

from __future__ import annotations

import json
from functools import cache
from importlib.resources import files
from typing import Any

from recipes_py.storage.format_1 import formulas, linear_models, models, recipes, steps

_REWRITES = formulas.REWRITES | models.REWRITES | recipes.REWRITES | steps.REWRITES
_REWRITES |= linear_models.REWRITES


def upgraded(node: Any) -> Any:
    """A tree in format 2. An object is rewritten after the objects that it holds."""
    if isinstance(node, list):
        return [upgraded(each) for each in node]
    if not isinstance(node, dict):
        return node
    if "object" not in node:
        return {kind: upgraded(content) for kind, content in node.items()}
    fields = {name: upgraded(value) for name, value in node["fields"].items()}
    if (tag := _tags().get(node["object"])) is None:
        return {"object": node["object"], "fields": fields}
    tagged = {"tag": tag, "fields": fields}
    return _REWRITES[tag](tagged) if tag in _REWRITES else tagged


@cache
def _tags() -> dict[str, str]:
    return dict(json.loads(files(__name__).joinpath("tags.json").read_bytes()))
