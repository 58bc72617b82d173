"""Shapley values of a model that is a sum of one function of each player."""

from __future__ import annotations

import numpy as np
from attrs import frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name, Names, positions_of
from recipes_py.fitting.explain.origins import SEVERAL, origins
from recipes_py.fitting.explain.subject import Background, Subject
from recipes_py.models.core.model import predictor_matrix
from recipes_py.numerics.arrays import Floats, Positions, row_chunks
from recipes_py.numerics.sparse.matrix import Matrix, Numbers
from recipes_py.steps.core.affine import FittedProjection, FittedRescale


@frozen(eq=False)
class Stage:
    """Some columns that each belong to one player, with their slopes."""

    count: int | None
    """They stand after so many steps. None is the model's own matrix."""
    names: Names
    players: Positions
    slopes: Floats

    def numbers(self, subject: Subject, rows: Batch) -> Numbers:
        baked, model = subject.baked(rows, self.count), subject.fit.model
        if self.count is not None:
            return baked.numbers(self.names)
        x = predictor_matrix(baked, model.predictors, model.matrix)
        return (
            x
            if self.names == model.predictors
            else x[:, positions_of(self.names, model.predictors)]
        )

    def add_to(self, found: Floats, centred: Numbers) -> None:
        from scipy.sparse import csr_array

        cells, shape = (np.arange(len(self.names)), self.players), (len(self.names), found.shape[1])
        for at, slopes in enumerate(self.slopes.T):
            by_player = csr_array((slopes, cells), shape)
            if not isinstance(centred, Matrix):
                found[:, :, at] += centred @ by_player
                continue
            for some in row_chunks(shape[1], shape[0], least=1):
                found[:, some, at] += centred @ by_player[:, some].toarray()


def additive_values(
    subject: Subject, new: Batch, background: Background
) -> tuple[Floats, Floats] | None:
    """Return the base and the values, or None unless the model is known to be such a sum."""
    if (stages := _stages(subject)) is None:
        return None
    found = np.zeros((len(new), len(subject.players), subject.mix.shape[1]))
    sums = np.zeros((len(background.rows), found.shape[2]))
    for stage in stages:
        old = stage.numbers(subject, background.rows)
        sums += (old - (means := background.shares @ old)) @ stage.slopes
        stage.add_to(found, stage.numbers(subject, new) - means)
    return background.base(subject, sums), found


def _stages(subject: Subject) -> list[Stage] | None:
    """Take the model's slopes back through the affine steps, until each has a single player."""
    model, mix = subject.fit.model, subject.linear_mix
    if mix is None or (model.classes and not subject.in_logs):
        return None
    if (own := model.fit.linear_slopes()) is None:
        return None
    slopes, stages = dict(zip(model.predictors, own @ mix, strict=True)), []
    *by_step, last = origins(subject)

    def settle(count: int | None, players: dict[Name, int]) -> None:
        if names := tuple([name for name in slopes if players[name] != SEVERAL]):
            taken = np.array([slopes.pop(name) for name in names])
            stages.append(Stage(count, names, np.array([players[n] for n in names]), taken))

    settle(None, last)
    if not slopes.keys() <= set(model.inputs) or (
        model.matrix and slopes.keys() & model.matrix.levels
    ):
        return None
    for count, step in reversed(list(enumerate(subject.steps))):
        if slopes.keys().isdisjoint(step.writes + step.adds):
            continue
        if not isinstance(fitted := step.fitted, FittedRescale | FittedProjection):
            return None
        outputs = np.array([slopes.pop(name, 0 * mix[0]) for name in fitted.outputs])
        for name, slope in zip(fitted.columns, fitted.map.pull_back(outputs), strict=True):
            if slope.any():
                slopes[name] = slopes.get(name, 0) + slope
        settle(count, by_step[count])
    return stages
