"""Trees, forests and boosting, as sums of CASEs."""

from __future__ import annotations

from typing import Any

import numpy as np

from recipes_py.fitting.sql.columns import Row
from recipes_py.fitting.sql.models import among_classes, predicted, require_no_infinity
from recipes_py.models.trees.booster_fit import BoosterFit
from recipes_py.models.trees.growing import TreesFit
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.trees.plain import Ensemble, TreeNodes, placed
from recipes_py.sql import functions as f
from recipes_py.sql.terms import NoSqlError, Operand, Term, cases, total

_SHALLOW = 4


@predicted.register
def _trees(fit: TreesFit, x: list[Term], row: Row) -> list[Term]:
    require_no_infinity(x, row)
    coding, trees = fit.coding, fit.trees
    center, scale = (
        np.broadcast_to(a, len(x)) for a in (coding.inputs.center, coding.inputs.scale)
    )
    x = [(each.clean - a) / b for each, a, b in zip(x, center, scale, strict=True)]
    scores = _scores(trees, at_places(x, trees.places))
    if trees.log_odds:
        scores = f.softmax(scores if scores[1:] else [row.graph.constant(0), *scores])
    if coding.classes:
        return among_classes(scores, coding.present, coding.classes)
    units = zip(*np.broadcast_arrays(coding.outcome.scale, coding.outcome.center), strict=True)
    pairs = list(units) * (len(scores) // len(coding.outcome.scale))
    return [each * a + b for each, (a, b) in zip(scores, pairs, strict=True)]


@predicted.register
def _booster(fit: BoosterFit, x: list[Term], row: Row) -> list[Term]:
    coding, found = fit.coding, fit.trees
    if found.link is None:
        raise NoSqlError(
            "this objective, or one of `linear_tree`, `zero_as_missing`, `sigmoid`, `reg_sqrt` and "
            "boosting='rf', is not translated"
        )
    require_no_infinity(x, row)
    # The library's margin for one row shows where the sums start, whatever its objective.
    margins = fit.library.margins(fit.booster, np.full((1, len(x)), np.nan))
    starts = np.ravel(margins).astype(float) - found.sums_for_missing()
    members: dict[int, Any] = {at: x[at].member for at, _, _ in found.sets}
    sets = found.set_columns({at: member[1] for at, member in members.items()})
    units = zip(x, coding.inputs.center, coding.inputs.scale, strict=True)
    x = [(each.clean - a) / b for each, a, b in units] + [members[at][0](v) for at, v in sets]
    for at in () if coding.implicit is None else coding.implicit.tolist():
        if fit.library.omitted_is_missing:
            x[at] = cases([((x[at] < 0) | (x[at] > 0), x[at])], np.nan, cheap=True)
    terms: list[list[Term]] = [[] for _ in starts]
    for output, tree in found.trees:
        thresholds = _before_rounding(tree.threshold) if found.single_precision else tree.threshold
        terms[output].append(tree_term(tree, thresholds, tree.value, x))
    scores = [total(each, in_order=True) + start for each, start in zip(terms, starts, strict=True)]
    if coding.classes:
        chances = f.softmax(scores if scores[1:] else [row.graph.constant(0), *scores])
        return among_classes(chances, coding.present, coding.classes)
    value = {"log": f.exp, "logit": f.expit}.get(found.link, lambda score: score)(scores[0])
    return [value * coding.outcome.scale[0] + coding.outcome.center[0]]


def at_places(x: list[Term], places: dict[int, Floats]) -> list[Term]:
    """Return the predictors, with lookups of codes turned into lookups of the numbers for those
    codes.
    """
    x = list(x)
    for at, numbers in places.items():
        member = x[at].member
        assert member is not None
        x[at] = member[0](placed(member[1][:, None], {0: numbers})[:, 0])
    return x


def _scores(trees: Ensemble, x: list[Term]) -> list[Term]:
    def column(tree: TreeNodes, values: Floats) -> Term:
        thresholds = _before_rounding(tree.threshold) if trees.single_precision else tree.threshold
        return tree_term(tree, thresholds, values, x)

    rounds = [
        [column(t, values) for t in each for values in t.value.reshape(len(t.left), -1).T]
        for each in trees.rounds
    ]
    starts = np.broadcast_to(trees.start, len(rounds[0]))
    # Votes can tie, and then the rounding of their sums chooses the class.
    sums = [total(each, in_order=True) for each in zip(*rounds, strict=True)]
    return [each * trees.weight + start for each, start in zip(sums, starts, strict=True)]


def tree_term(tree: TreeNodes, thresholds: Floats, values: Floats, x: list[Term]) -> Term:
    """Write a tree as a CASE.

    One child of each split is nested, and the other goes on in that CASE. Nesting the shallower
    child keeps the depth below the logarithm of the number of leaves.
    """
    left, right, column = tree.left.tolist(), tree.right.tolist(), tree.column.tolist()
    nodes = [0]
    for node in nodes:
        nodes += [left[node], right[node]] if left[node] >= 0 else []
    # By node: the branches from last to first, the value when none holds, and the depth.
    done: dict[int, tuple[list[tuple[Term, Operand]], float, int]] = {}

    def finished(branches: list[tuple[Term, Operand]], otherwise: float) -> Operand:
        return cases(branches[::-1], otherwise, cheap=True) if branches else otherwise

    for node in reversed(nodes):
        if left[node] < 0:
            done[node] = [], float(values[node]), 0
            continue
        low, high = done.pop(left[node]), done.pop(right[node])
        if not (low[0] or high[0]) and low[1] == high[1]:
            done[node] = low
            continue
        # NULL passes no test, so the SQL is shorter if missing values take the branch that is not
        # tested.
        missing_go_low = bool(tree.missing_go_left[node])
        known, incomplete = (high, low) if missing_go_low else (low, high)
        swap = known[2] > incomplete[2] and known[2] >= _SHALLOW
        nested, rest = (incomplete, known) if swap else (known, incomplete)
        value, threshold = x[column[node]], thresholds[node]
        test = value <= threshold if nested is low else value > threshold
        rest[0].append((test | value.missing if swap else test, finished(*nested[:2])))
        done[node] = rest[0], rest[1], max(rest[2], nested[2] + 1)
    whole = finished(*done[0][:2])
    return whole if isinstance(whole, Term) else x[0].graph.constant(whole)


def _before_rounding(thresholds: Floats) -> Floats:
    """Return the largest doubles that, rounded to float32, are at most the thresholds."""
    nearest = thresholds.astype(np.float32)
    below = np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
    middle = (below.astype(float) + np.nextafter(below, np.float32(np.inf))) / 2
    rounds_down = middle.astype(np.float32) == below
    return np.asarray(np.where(rounds_down, middle, np.nextafter(middle, -np.inf)))
