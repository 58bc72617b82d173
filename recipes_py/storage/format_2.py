"""Format 2, rewritten as format 3."""

from __future__ import annotations

from typing import Any

from recipes_py.storage.rewrites import adding

_REWRITES = {
    **dict.fromkeys(("step.lag", "step.window", "step.impute_roll"), adding(by=None)),
    **dict.fromkeys(("fitted.lag", "fitted.window", "fitted.roll"), adding(by=[])),
    **dict.fromkeys(("fit.glm", "fit.multinom", "fit.poisson"), adding(sandwich_df=None)),
    "workflow.conformal": adding(groups=None),
    "fit.lm": adding(sandwich=None, new_row_weight=1.0),
    "recipe.prepped": adding(time=None, zero_one=None),
    "workflow.fitted": adding(stops_at_known_outcomes=False, saved_digests=None),
}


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
