"""What a run did, in a few lines, from the record that each fold kept."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from recipes_py.errors import counted
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.record import FoldResult, Route


def explain(
    candidates: Candidates, folds: Sequence[FoldResult], search: str, *, pooled: bool, shared: bool
) -> str:
    steps = candidates.recipe_spec.steps
    lines = [f"{counted(len(candidates), 'candidate')} on {counted(len(folds), 'fold')}."]
    lines += [search] if search else []
    if pooled:
        lines.append(
            "Each fold holds out one row, so the metrics pool all the predictions. That lowers "
            "measures of association such as rsq and roc_auc, so none is given as below chance."
        )
    if restored := sum(fold.route.restored for fold in folds):
        total = sum(int(fold.tried.sum()) for fold in folds)
        lines.append(f"{restored:,} of the {counted(total, 'fit')} came from the checkpoint.")
    tried = [left for fold in folds if (left := int(fold.tried.sum()) - fold.route.restored)]
    routes = [fold.route for fold in folds if fold.tried.sum() > fold.route.restored]
    if not routes:
        return "\n".join(lines)
    if not shared:
        lines.append("Nothing was shared: each candidate was prepped and fitted on each fold.")
        return "\n".join(lines)
    for position, step in enumerate(steps):
        own = [route for route in routes if route.preps[position]]
        if not own:
            lines.append(f"{step.name()}: row-wise, run once for all folds.")
            continue
        line = f"{step.name()}: prepped {_times(own, position, len(routes))}"
        if len(own) < len(routes):
            line += "; run once for all the others"
        if any(position in route.nested for route in own):
            line += ", for all its settings at once"
        lines.append(f"{line}.")
    fits = [route.preps[len(steps)] for route in routes]
    how = "once per candidate and fold"
    if fits != tried:
        how = _times(routes, len(steps), len(routes))
        how += (
            ", for all the tailor's settings"
            if candidates.adjustments
            else ", as a path of candidates"
        )
    lines.append(f"{candidates.model.name}: fitted {how}.")
    events = Counter(event for route in routes for event in route.events)
    lines += [f"In {counted(count, 'fold')}, {event}." for event, count in events.items()]
    return "\n".join(lines)


def _times(routes: Sequence[Route], position: int, folds: int) -> str:
    counts = {route.preps[position] for route in routes}
    where = "per fold" if len(routes) == folds else f"in each of {counted(len(routes), 'fold')}"
    if len(counts) > 1:
        return f"{min(counts):,} to {max(counts):,} times {where}"
    return f"{'once' if counts == {1} else f'{max(counts):,} times'} {where}"
