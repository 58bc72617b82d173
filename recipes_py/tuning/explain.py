"""What a run shared, in a few lines."""

from __future__ import annotations

import inspect
from collections.abc import Sequence

from recipes_py.errors import counted
from recipes_py.models.engine import Engine
from recipes_py.tuning.fold import Job
from recipes_py.tuning.plan import Branch
from recipes_py.tuning.scoring import FoldResult


def explain(job: Job, folds: Sequence[FoldResult]) -> str:
    candidates, plan = job.candidates, job.plan
    lines = [f"{counted(len(candidates), 'candidate')} on {counted(len(folds), 'fold')}."]
    if plan is None:
        return (
            f"{lines[0]}\nNothing was shared: each candidate was prepped and fitted on each fold."
        )
    lines += [
        f"{done.step.name()}: row-wise, run once for all folds." for done in plan.shared.steps
    ]
    for nodes in plan.levels():
        node, times = nodes[0], "once" if len(nodes) == 1 else f"{len(nodes)} times"
        if isinstance(node, Branch):
            nested = "; the smaller settings are nested in the largest" if node.nested else ""
            lines.append(f"{node.step.name()}: prepped {times} per fold{nested}.")
        elif len(nodes) < len(candidates) and _has_paths(candidates.engines[0]):
            lines.append(
                f"{candidates.spec.model}: fitted {times} per fold, as a path of candidates."
            )
        else:
            lines.append(f"{candidates.spec.model}: fitted once per candidate and fold.")
    if merged := sum(fold.route == "merged" for fold in folds):
        lines.append(
            f"In {counted(merged, 'fold')}, moments merged from blocks stood in for the rows."
        )
    if own := sum(fold.route == "summarised" for fold in folds):
        lines.append(f"In {counted(own, 'fold')}, the last steps worked from that fold's moments.")
    return "\n".join(lines)


def _has_paths(engine: Engine) -> bool:
    return inspect.getattr_static(engine, "fit_path") is not vars(Engine)["fit_path"]
