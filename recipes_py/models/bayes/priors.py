"""The classes' prior probabilities, and the rule that turns densities into posterior ones."""

from __future__ import annotations

from typing import ClassVar

import numpy as np
from attrs import frozen

from recipes_py.arguments import must_be, number, optional, several
from recipes_py.columns.batch import Batch
from recipes_py.errors import ArgumentError, listed
from recipes_py.models.core.engine import Engine
from recipes_py.models.logistic.log_odds import present_classes
from recipes_py.numerics.arrays import Floats, Mask, Positions
from recipes_py.numerics.regression.softmax import probabilities
from recipes_py.params.tunable import arg


def _shares(name: str, value: object) -> tuple[float, ...]:
    shares = tuple(several(number(0, 1, exclusive=True))(name, value))
    if abs(sum(shares) - 1) > 1e-5:
        raise must_be(name, "probabilities that add up to 1", value)
    return shares


@frozen(kw_only=True)
class BayesEngine(Engine):
    modes: ClassVar[tuple[str, ...]] = ("classification",)

    prior: tuple[float, ...] | None = arg(optional(_shares), None)

    def priors(self, batch: Batch) -> tuple[Priors, Positions]:
        """With each row's position among the classes that have rows."""
        present, y = present_classes(batch)
        if self.prior is not None and len(self.prior) != len(present):
            raise ArgumentError(f"`prior` needs a value for each of {listed(batch.classes)}.")
        shares = np.bincount(y, batch.w) if self.prior is None else np.array(self.prior)[present]
        return Priors(shares / shares.sum(), present), y


@frozen(eq=False)
class Priors:
    shares: Floats
    """Of the classes that had rows."""
    present: Mask

    def posteriors(self, log_densities: Floats) -> Floats:
        """Return a probability for every class, along the last axis.

        The densities have the classes that had rows along their first axis.
        """
        chances = probabilities((log_densities.T + np.log(self.shares)).T)
        if not self.present.all():
            found, chances = chances, np.zeros((len(self.present), *chances.shape[1:]))
            chances[self.present] = found
        return np.moveaxis(chances, 0, -1)
