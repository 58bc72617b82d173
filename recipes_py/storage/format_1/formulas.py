"""How the formulas of format 1 differ from those of format 2."""

from __future__ import annotations

from recipes_py.storage.rewrites import Node, Rewrite, adding, as_tuple


def _text_alone(node: Node) -> Node:
    """An interaction's tree is no longer saved beside the text that it is read from."""
    return node | {"fields": {"text": node["fields"]["text"]}}


REWRITES: dict[str, Rewrite] = {
    "formula.factor": adding(inputs={"dict": []}),
    "formula.interaction_formula": _text_alone,
    "formula.model_formula": as_tuple("outcome", "outcomes"),
    "formula.model_matrix": as_tuple("response", "responses"),
}
