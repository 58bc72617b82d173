"""Bootstrap samples of rows that may be related: of whole groups, or of blocks of time."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.errors import InputError, counted
from recipes_py.numerics.arrays import Positions
from recipes_py.rng import Stream

FEWEST_PIECES = 3


@frozen(eq=False)
class Bootstrap:
    """The pieces of some rows that can be taken to be independent, and are drawn whole."""

    rows: Batch
    units: Positions
    """Each row's group or time, or else its own number."""
    length: int
    """How many consecutive units make up one piece. It is above 1 only for time."""

    @classmethod
    def of(cls, rows: Batch) -> Bootstrap:
        in_time = rows.times is not None and not rows.relations.keys
        units = pd.factorize(rows.units, sort=in_time)[0]
        # Blocks of this length keep most of a series' dependence, and leave enough blocks.
        made = cls(rows, units, math.isqrt(units.max()) + 1 if in_time else 1)
        if made.pieces < FEWEST_PIECES:
            noun = "block of time" if in_time else "group" if rows.relations.keys else "row"
            raise InputError(
                f"A bootstrap needs {FEWEST_PIECES} independent pieces, and the data has only "
                f"{counted(int(made.pieces), noun).replace('of times', 'of time')}."
            )
        return made

    @property
    def pieces(self) -> float:
        """The number of independent pieces."""
        return self.rows.observations if self.counted else (self.units.max() + 1) / self.length

    def samples(self, times: int, stream: Stream) -> Iterator[Batch]:
        """Draw so many samples. Of independent rows, they are those that `bootstraps` draws."""
        if self.counted:
            return self._with_new_counts(times, stream)
        return map(self.rows.take, self.positions(times, stream))

    def positions(self, times: int, stream: Stream) -> Iterator[Positions]:
        """Draw the positions of so many samples, each row with its own weight."""
        order, sizes = np.argsort(self.units, kind="stable"), np.bincount(self.units)
        count, starts = len(sizes), np.cumsum(sizes) - sizes
        for _ in range(times):
            # A block that runs past the last time goes on at the first, so all are drawn as often.
            firsts = stream.choices(count, -(-count // self.length))
            if count == len(order) and self.length == 1:
                yield order[firsts]
                continue
            drawn = (firsts[:, None] + np.arange(self.length)).ravel()[:count] % count
            ends = np.cumsum(sizes[drawn])
            yield order[
                np.repeat(starts[drawn] - ends + sizes[drawn], sizes[drawn]) + np.arange(ends[-1])
            ]

    @property
    def counted(self) -> bool:
        """Whether frequency weights stand for observations that are independent of each other."""
        weights, known = self.rows.weights, self.rows.relations
        return bool(weights and weights.frequency and not known.keys and known.time is None)

    def _with_new_counts(self, times: int, stream: Stream) -> Iterator[Batch]:
        weights, random = self.rows.weights, np.random.default_rng(stream.new_seed())
        assert weights is not None
        for _ in range(times):
            counts = random.multinomial(
                self.rows.observations, weights.values / weights.values.sum()
            )
            yield evolve(self.rows, weights=evolve(weights, values=counts.astype(float)))
