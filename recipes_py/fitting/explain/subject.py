"""What is explained: a fit's predictions, on some scale, as a function of some columns."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names
from recipes_py.columns.levels import scoring_unseen_levels
from recipes_py.errors import collecting
from recipes_py.fitting.pipeline import Pipeline
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.recipes.fitted import bake_rows
from recipes_py.steps.core.affine import FittedRescale
from recipes_py.steps.core.distributions import FittedImputer
from recipes_py.steps.core.prepped import PreppedStep, sources

LEAST_CHANCE = 1e-6
"""What a probability of exactly 0 counts as, since its logarithm must be finite."""


@frozen(eq=False)
class Subject:
    fit: Pipeline
    in_logs: bool
    """Whether probabilities are explained through their logarithms."""
    event: int

    @cached_property
    def _start(self) -> int:
        # What is made from other rows has no one original column, so it is explained as it is.
        steps = enumerate(self.fit.recipe.active, start=1)
        return max((at for at, step in steps if step.reach != "own"), default=0)

    @cached_property
    def steps(self) -> tuple[PreppedStep, ...]:
        """The steps between the players and the model."""
        return self.fit.recipe.active[self._start :]

    @cached_property
    def players(self) -> Names:
        """The columns among which a prediction is shared."""
        recipe, needed = self.fit.recipe, sources(self.steps, self.fit.model.inputs)
        names = recipe.required
        for step in recipe.active[: self._start]:
            names = step.order_after(names)
        return tuple([name for name in names if name in needed])

    @cached_property
    def mix(self) -> Floats:
        """The matrix that takes the outcomes, or the classes' scores, to what is explained."""
        model = self.fit.model
        each = np.eye(len(model.classes or model.outcomes))
        if len(model.classes) == 2:
            return (2 * each - 1 if self.in_logs else each)[:, [self.event]]
        return each - 1 / len(each) if self.in_logs else each

    @cached_property
    def linear_mix(self) -> Floats | None:
        """The same for the engine's own results, or None if they are changed in no linear way."""
        if not all(each.decides for each in self.fit.adjustments):
            return None
        units = np.ones(len(self.mix))
        for at, scale in enumerate(self.fit.outcomes.scales):
            for fitted, name in scale.undone:
                if isinstance(fitted, FittedRescale):
                    units[at] *= fitted.map.scale[fitted.columns.index(name)]
                elif not isinstance(fitted, FittedImputer):
                    return None
        return self.mix * units[:, None]

    def rows(self, frame: pd.DataFrame, positions: Positions) -> Batch:
        """Return the players' values in some rows of a user's frame."""
        recipe = self.fit.recipe
        with collecting(), scoring_unseen_levels():
            rows = bake_rows(recipe.active[: self._start], recipe.new_rows(frame, recipe.required))
        rows = rows.take(rows.rows_of(positions))
        return Batch.of_input(rows.columns(self.players, sparse=True).reset_index(drop=True))

    def baked(self, rows: Batch, count: int | None = None) -> Batch:
        """Return rows of the players after so many of the steps; by default, after all."""
        # The rows have passed the checks and filters, and a mixture of them need not.
        steps = tuple([step for step in self.steps[:count] if not step.guards_rows])
        with collecting(), scoring_unseen_levels():
            return bake_rows(steps, rows)

    def predicted(self, rows: Batch) -> Floats:
        """Return the outcomes or the probabilities for rows of the players."""
        fit, baked = self.fit, self.baked(rows)
        with collecting(), scoring_unseen_levels():
            values = fit.from_baked(rows, baked, fit.model.prediction_type(), {})[0]
            return fit.adjusted(values)[0].reshape(len(rows), -1)

    def scaled(self, values: Floats) -> Floats:
        """Return predictions on the scale on which they are explained."""
        if self.in_logs:
            values = np.log(np.where(values == 0, LEAST_CHANCE, values))
        return values @ self.mix


@frozen(eq=False)
class Background:
    """The rows that predictions are compared with."""

    rows: Batch
    shares: Floats
    values: Floats
    """What `Subject.predicted` gives for them."""

    def at_most(self, count: int, random: np.random.Generator) -> Background:
        """Return these rows, or a sample that is spread evenly over their predictions."""
        if len(self.rows) <= count:
            return self
        order = np.argsort(self.values[:, 0], kind="stable")
        marks = (np.arange(count) + random.random()) / count
        places = np.minimum(self.shares[order].cumsum().searchsorted(marks), len(order) - 1)
        at = order[places]
        rows = Batch.of_input(self.rows.take(at).columns(self.rows.names, sparse=True))
        return Background(rows, np.full(count, 1 / count), self.values[at])

    def base(self, subject: Subject, sums: Floats) -> Floats:
        """Return the mean prediction, given sums that differ from the predictions by a constant."""
        # The logarithms of middling probabilities have lost the fewest digits.
        at = int(self.values.min(axis=1).argmax())
        return np.asarray(subject.scaled(self.values[[at]])[0] - sums[at] + self.shares @ sums)
