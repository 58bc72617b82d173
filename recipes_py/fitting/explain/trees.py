"""Shapley values of trees, forests and boosters whose every predictor belongs to one player."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.fitting.explain.origins import SEVERAL, origins
from recipes_py.fitting.explain.subject import Background, Subject
from recipes_py.models.core.engine import EngineFit
from recipes_py.models.core.model import predictor_matrix
from recipes_py.models.estimators.boosted import BoostedFit
from recipes_py.models.estimators.boosters.library import NativeLibrary
from recipes_py.models.estimators.shared import EstimatorCoding
from recipes_py.models.trees.booster_fit import BoosterFit
from recipes_py.models.trees.growing import TreesFit
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.numerics.sparse.matrix import Numbers, dense
from recipes_py.numerics.trees.level_sets import LevelSetTrees
from recipes_py.numerics.trees.plain import Ensemble, TreeNodes, placed
from recipes_py.numerics.trees.shapley import TooDeepError, tree_shapley

FEWEST_ROWS, MOST_ROWS, MOST_PAIRS = 100, 1000, 10**7
"""A larger background is sampled, to so many pairs of a row and a node within those limits."""


@frozen(eq=False)
class TreeSum:
    """A model as sums of trees, whose values stand side by side."""

    sums: Sequence[Sequence[TreeNodes]]
    weight: float
    in_logs: bool
    coding: EstimatorCoding
    read: Positions
    """The predictor that each of the trees' columns is of."""
    columns: Callable[[Floats], Floats]
    """Makes those columns from their predictors."""

    def mix(self) -> Floats | None:
        """Return the matrix that takes the sums to the outcomes or to the classes' scores."""
        coding, width = self.coding, sum(each[0].value.shape[1] for each in self.sums)
        if not coding.classes:
            return np.eye(width) * coding.outcome.scale * self.weight
        if len(coding.present) < coding.classes and self.in_logs:
            return None
        return np.eye(coding.classes)[coding.present[-width:]] * self.weight


def tree_values(
    subject: Subject, new: Batch, background: Background, random: np.random.Generator
) -> tuple[Floats, Floats] | None:
    """Return the base and the values, or None unless what is explained is a sum of trees."""
    model, found = subject.fit.model, _tree_sum(subject.fit.model.fit)
    if found is None or found.in_logs != subject.in_logs or subject.linear_mix is None:
        return None
    owners = origins(subject)[-1]
    players = np.array([owners[model.predictors[at]] for at in found.read.tolist()])
    if (mix := found.mix()) is None or SEVERAL in players:
        return None
    mix, nodes = mix @ subject.linear_mix, sum(len(t.left) for each in found.sums for t in each)
    background = background.at_most(np.clip(MOST_PAIRS // nodes, FEWEST_ROWS, MOST_ROWS), random)
    x, old = (found.columns(_predictors(subject, e, found.read)) for e in (new, background.rows))
    wholes = [Ensemble(tuple(zip(each)), np.zeros(1), 1, log_odds=False) for each in found.sums]
    sums = np.hstack([each.predict(old) for each in wholes]) @ mix
    # A library has options, such as dropout, under which it predicts something else.
    sure = background.values.min(axis=1) > 1e-3 if subject.in_logs else slice(None)
    expected = subject.scaled(background.values[sure])
    if (
        expected.size
        and np.ptp(expected - sums[sure], axis=0).max() > 1e-3 * np.abs(expected).max()
    ):
        return None
    try:
        given = players, len(subject.players), x, old, background.shares
        values = np.concatenate([tree_shapley(each, *given) for each in found.sums], axis=2)
    except TooDeepError:
        return None
    return background.base(subject, sums), values @ mix


def _predictors(subject: Subject, rows: Batch, read: Positions) -> Floats:
    model, (distinct, within) = subject.fit.model, np.unique(read, return_inverse=True)
    x: Numbers = predictor_matrix(subject.baked(rows), model.predictors, model.matrix)
    return dense(x[:, distinct])[:, within]


def _tree_sum(fit: EngineFit) -> TreeSum | None:
    if isinstance(fit, TreesFit):
        return _of_ensemble(fit.trees, fit.coding)
    if isinstance(fit, BoosterFit):
        return _of_booster(fit.trees, fit.coding, fit.library)
    if isinstance(fit, BoostedFit) and isinstance(library := fit.library, NativeLibrary):
        booster = getattr(fit.estimator, "booster_", None) or fit.estimator.get_booster()
        return _of_booster(library.trees_in(library.text_of(booster)), fit.coding, library)
    return None


def _of_ensemble(whole: Ensemble, coding: EstimatorCoding) -> TreeSum:
    sums, read = _renumbered(list(zip(*whole.rounds, strict=True)))
    places = {at: whole.places[own] for at, own in enumerate(read.tolist()) if own in whole.places}

    def columns(x: Floats) -> Floats:
        return _rounded(placed(_in_units(x, coding, read), places), whole.single_precision)

    return TreeSum(sums, whole.weight, whole.log_odds, coding, read, columns)


def _of_booster(
    found: LevelSetTrees, coding: EstimatorCoding, library: NativeLibrary
) -> TreeSum | None:
    if found.link != ("logit" if coding.classes else "identity") or not found.trees:
        return None
    outputs = range(max(output for output, _ in found.trees) + 1)
    sums, used = _renumbered([[t for own, t in found.trees if own == each] for each in outputs])
    read = np.array([*range(found.width), *(at for at, _, _ in found.sets)])[used]

    def columns(given: Floats) -> Floats:
        x = _in_units(given, coding, read)
        if coding.implicit is not None and library.omitted_is_missing:
            x[(x == 0) & np.isin(read, coding.implicit)] = np.nan
        codes = dict(zip(read.tolist(), x.T, strict=True))
        for at, (_, values) in enumerate(found.set_columns(codes), start=found.width):
            x[:, used == at] = values[:, None]
        return _rounded(x, found.single_precision)

    return TreeSum(sums, 1, bool(coding.classes), coding, read, columns)


def _renumbered(sums: Sequence[Sequence[TreeNodes]]) -> tuple[list[list[TreeNodes]], Positions]:
    """Return trees that read only the columns which are split on, and those columns."""
    used = np.unique(np.concatenate([t.column[t.left >= 0] for each in sums for t in each]))
    used = used if len(used) else np.zeros(1, dtype=np.intp)

    def narrowed(tree: TreeNodes) -> TreeNodes:
        values = tree.value.reshape(len(tree.left), -1).astype(float)
        return evolve(tree, column=used.searchsorted(tree.column), value=values)

    return [list(map(narrowed, each)) for each in sums], used


def _in_units(x: Floats, coding: EstimatorCoding, read: Positions) -> Floats:
    units = coding.inputs.center, coding.inputs.scale
    center, scale = (each[read] if each.size > 1 else each for each in units)
    return np.asarray((x - center) / scale)


def _rounded(x: Floats, single_precision: bool) -> Floats:
    return x.astype(np.float32).astype(float) if single_precision else x
