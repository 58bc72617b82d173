"""A stack of confusion matrices as the four counts of each class against the rest."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from recipes_py.numerics.arrays import Floats


class Counts(NamedTuple):
    """Each is candidates by classes, with that class taken as the event."""

    true_positive: Floats
    false_positive: Floats
    false_negative: Floats
    true_negative: Floats

    @classmethod
    def of(cls, tables: Floats) -> Counts:
        # Each is a sum of its own cells, so that fractional weights leave a zero exactly zero.
        others = ~np.eye(tables.shape[1], dtype=bool)
        wrong, elsewhere = tables * others, (tables.sum(axis=2, keepdims=True) - tables) * others
        hits = np.einsum("cii->ci", tables)
        return cls(hits, wrong.sum(axis=2), wrong.sum(axis=1), elsewhere.sum(axis=1))

    @property
    def sensitivity(self) -> Floats:
        return ratio(self.true_positive, self.true_positive + self.false_negative)

    @property
    def specificity(self) -> Floats:
        return ratio(self.true_negative, self.true_negative + self.false_positive)

    @property
    def precision(self) -> Floats:
        return ratio(self.true_positive, self.true_positive + self.false_positive)

    @property
    def rows(self) -> Floats:
        return np.asarray(np.sum(self, axis=0))


def ratio(part: Floats, whole: Floats) -> Floats:
    return np.asarray(part / np.where(whole == 0, np.nan, whole))
