"""Conformal intervals: from the errors that some fits made on rows that they did not train on.

With one fit they are split conformal intervals, and with a fit for each fold they are CV+.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from attrs import frozen

from recipes_py.columns.batch import Batch
from recipes_py.errors import InputError, counted, warn
from recipes_py.numerics.arrays import Floats


@frozen(eq=False)
class Conformal:
    fits: tuple[Any, ...]
    """Each fold's pipeline. It is empty if the errors are those of the pipeline that holds this."""
    errors: tuple[Floats, ...]
    """Each fit's absolute errors in rising order, as outcomes by rows."""
    ranks: tuple[Floats, ...]
    """How many observations have an error of up to each of those."""
    groups: int | None = None
    """How many groups the rows are of, if they have groups."""

    @classmethod
    def of(
        cls, fits: tuple[Any, ...], scored: list[tuple[Batch, Floats]], groups: int | None
    ) -> Conformal:
        """Collect the errors from each fit's truth and predictions."""
        errors, ranks = [], []
        for truth, values in scored:
            with np.errstate(invalid="ignore"):
                sizes = np.abs(values - truth.y).reshape(len(truth), len(truth.outcomes))
            counts = np.ones(len(truth)) if truth.w is None else truth.w
            # An infinite error counts: new rows will be missed as often.
            usable = ~np.isnan(sizes).any(axis=1) & (counts > 0)
            order = np.argsort(sizes[usable].T, axis=1)
            errors.append(np.take_along_axis(sizes[usable].T, order, axis=1))
            ranks.append(np.cumsum(counts[usable][order], axis=1))
        if not (kept := [at for at, each in enumerate(errors) if each.size]):
            raise InputError("No calibration row has both an outcome and a prediction.")
        own = tuple([fits[at] for at in kept]) if fits else ()
        return cls(
            own, tuple([errors[at] for at in kept]), tuple([ranks[at] for at in kept]), groups
        )

    def limits(self, centres: Floats, level: float) -> Floats:
        """Return the lower and upper limits, along a new last axis, from each fit's predictions."""
        total = round(sum(each[0, -1] for each in self.ranks))
        if (rank := math.ceil((total + 1) * level - 1e-9)) > total:
            least = math.ceil(level / (1 - level) - 1e-9)
            raise InputError(
                f"A {100 * level:g}% conformal interval needs {counted(least, 'calibration row')}, "
                f"and has {total:,}. Lower `level`, or use more rows."
            )
        if self.groups is not None and self.groups < total:
            # A new group is one more among the groups, and not among the rows.
            rank = math.ceil(total * level * (self.groups + 1) / self.groups - 1e-9)
            if rank > total:
                warn(
                    f"The calibration rows are of only {counted(self.groups, 'group')}, so in a "
                    f"new group these intervals may cover as little as "
                    f"{self.groups / (self.groups + 1):.0%}. Lower `level`, or use more groups."
                )
                rank = total
        flat = centres.reshape(len(centres), centres.shape[1], len(self.errors[0]))
        ends = [
            [way * self._upper(way * flat[:, :, at], at, rank, total) for way in (-1, 1)]
            for at in range(flat.shape[2])
        ]
        return np.transpose(ends, (2, 0, 1)).reshape(*centres.shape[1:], 2)

    def _upper(self, centres: Floats, outcome: int, rank: int, total: int) -> Floats:
        """For each row, find the value at `rank` among all sums of a fit's prediction and its
        errors.
        """
        each = [(e[outcome], r[outcome]) for e, r in zip(self.errors, self.ranks, strict=True)]
        own = [e[np.searchsorted(r, r[-1] * rank / total - 1e-6)] for e, r in each]
        with np.errstate(invalid="ignore"):
            alone = centres + np.array(own)[:, None]
        alone[np.isinf(own)] = np.where(np.isnan(centres), np.nan, np.inf)[np.isinf(own)]
        if len(each) == 1:
            return np.asarray(alone[0])

        def below(values: Floats) -> Any:
            with np.errstate(invalid="ignore"):
                return sum(
                    np.append(0, r)[np.searchsorted(e, values - centre, "right")]
                    for (e, r), centre in zip(each, centres, strict=True)
                )

        # It lies among the values that each fit would give alone, so halving that range finds it.
        widest = max(e[np.isfinite(e)].max(initial=0) for e, _ in each)
        finite = np.where(np.isinf(centres), 0, centres)
        low, high = np.clip([alone.min(0), alone.max(0)], finite.min(0), finite.max(0) + widest)
        endless = np.isinf(alone).any(axis=0) & (below(np.nextafter(high, np.inf)) < rank)
        for _ in range(52):
            middle = (low + high) / 2
            low, high = np.where(below(middle) >= rank, [low, middle], [middle, high])
        return np.where(endless, np.inf, np.where(np.isneginf(alone).all(axis=0), -np.inf, high))
