"""What a run shared, in a few lines."""

from __future__ import annotations

import inspect
from collections.abc import Container, Sequence

from recipes_py.errors import counted
from recipes_py.models.engine import Engine
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.fold import Ground
from recipes_py.tuning.plan import Branch, Node, levels
from recipes_py.tuning.scoring import FoldResult

_ONCE = "row-wise, run once for all folds"


def explain(
    candidates: Candidates,
    ground: Ground,
    roots: Sequence[Node],
    ahead: Container[int],
    folds: Sequence[FoldResult],
    search: str,
) -> str:
    lines = [f"{counted(len(candidates), 'candidate')} on {counted(len(folds), 'fold')}."]
    lines += [search] if search else []
    if ground.pooled:
        lines.append("Each fold holds out one row, so the metrics pool all the predictions.")
    if ground.shared is None:
        lines.append("Nothing was shared: each candidate was prepped and fitted on each fold.")
        return "\n".join(lines)
    merged = sum(fold.route == "merged" for fold in folds)
    lines += [f"{done.step.name()}: {_ONCE}." for done in ground.shared.steps]
    for position, nodes in enumerate(levels(roots), start=len(ground.shared.steps)):
        node, times = nodes[0], "once" if len(nodes) == 1 else f"{len(nodes)} times"
        if isinstance(node, Branch) and merged and position in ahead:
            lines.append(f"{node.step.name()}: {_ONCE}.")
        elif isinstance(node, Branch):
            nested = "; the smaller settings are nested in the largest" if node.nested else ""
            lines.append(f"{node.step.name()}: prepped {times} per fold{nested}.")
        elif len(nodes) < len(candidates) and _has_paths(candidates.engines[0]):
            lines.append(
                f"{candidates.spec.model}: fitted {times} per fold, as a path of candidates."
            )
        else:
            lines.append(f"{candidates.spec.model}: fitted once per candidate and fold.")
    if merged:
        lines.append(
            f"In {counted(merged, 'fold')}, moments merged from blocks stood in for the rows."
        )
    if own := sum(fold.route == "summarised" for fold in folds):
        lines.append(f"In {counted(own, 'fold')}, the last steps worked from that fold's moments.")
    return "\n".join(lines)


def _has_paths(engine: Engine) -> bool:
    return inspect.getattr_static(engine, "fit_path") is not vars(Engine)["fit_path"]
