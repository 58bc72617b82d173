"""How the recipes and workflows of format 1 differ from those of format 2."""

from __future__ import annotations

from recipes_py.storage.rewrites import Node, Rewrite, adding, as_tuple


def _model(node: Node) -> Node:
    return adding(takes_missing=False, caveat=None)(as_tuple("outcome", "outcomes")(node))


REWRITES: dict[str, Rewrite] = {
    "fit.model": _model,
    "workflow.fitted": adding(tailor=None, conformal=None),
    "recipe.prepped": adding(
        case_weights=None, untrained_levels={"dict": []}, spellings={"dict": []}
    ),
}
