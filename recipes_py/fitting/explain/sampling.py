"""Shapley values of any model, from its predictions for mixtures of a new and a background row."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import frame_of, names_of, numbers, pick
from recipes_py.fitting.explain.subject import Background, Subject
from recipes_py.numerics.arrays import Floats, Mask, Positions
from recipes_py.progress import progress

USUAL_ORDERS, USUAL_CELLS = 100, 2 * 10**7
"""By default there are so many orders, or fewer if one row's mixtures would have more cells."""
ENUMERATED = 10_000
"""Up to so many mixtures for each row, every set of players is tried with every background row."""
CELLS_AT_ONCE = 2**21


@frozen(eq=False)
class Mixtures:
    """The mixtures that are predicted for each new row, and how they give its values."""

    from_new: Mask
    """For each mixture, the players that are taken from the new row."""
    others: Positions
    """The background row that gives the rest."""
    weights: Any
    """A sparse matrix of players by mixtures."""

    @classmethod
    def of_all_sets(cls, count: int, shares: Floats) -> Mixtures:
        from scipy.sparse import csr_array

        sets = (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(bool)
        by_size = np.array([1 / (count * math.comb(count - 1, size)) for size in range(count)])
        weights = np.where(sets, 1, -1) * by_size[sets.sum(axis=1, keepdims=True) - sets]
        others = np.arange(len(shares)).repeat(len(sets))
        return cls(np.tile(sets, (len(shares), 1)), others, csr_array(np.kron(shares, weights.T)))

    @classmethod
    def of_orders(
        cls, count: int, shares: Floats, orders: int, random: np.random.Generator
    ) -> Mixtures:
        """Turn each background row into the new one a player at a time, and in the reverse order.

        The two orders together are exact for a model in which no three players interact.
        """
        from scipy.sparse import csr_array

        times = -(-orders // len(shares))
        turns = random.permuted(np.tile(np.arange(count), (times * len(shares), 1)), axis=1)
        turns = np.vstack([turns, count - 1 - turns])
        rows, walks = np.arange(len(turns)) % len(shares), np.arange(len(turns))[:, None]
        from_new = (turns[:, None] < np.arange(count + 1)[:, None]).reshape(-1, count)
        before, each = (
            (walks * (count + 1) + turns).ravel(),
            shares[rows].repeat(count) / (2 * times),
        )
        cells = np.tile(np.arange(count), 2 * len(turns)), np.append(before + 1, before)
        weights = csr_array((np.append(each, -each), cells), (count, len(from_new)))
        return cls(from_new, rows.repeat(count + 1), weights)


def sampled_values(
    subject: Subject,
    new: Batch,
    background: Background,
    random: np.random.Generator,
    orders: int | None,
    verbose: bool,
) -> tuple[Floats, Floats]:
    """Return the base and the values, which are missing for a row if any of its mixtures is."""
    count = len(subject.players)
    if 2**count * len(background.rows) <= ENUMERATED:
        plan = Mixtures.of_all_sets(count, background.shares)
    else:
        orders = orders or int(np.clip(USUAL_CELLS // (2 * count**2), 2, USUAL_ORDERS))
        background = background.at_most(orders, random)
        plan = Mixtures.of_orders(count, background.shares, orders, random)
    both = pd.concat([new.frame, background.rows.frame], ignore_index=True)
    size, step = len(plan.others), max(CELLS_AT_ONCE // max(count, 32), 1)
    found = np.empty((len(new), count, subject.mix.shape[1]))
    with progress(len(new), verbose, unit="row", label="Explaining") as tick:
        for rows in np.array_split(np.arange(len(new)), min(-(-len(new) * size // step), len(new))):
            parts = []
            for start in range(0, len(rows) * size, step):
                row, at = np.divmod(np.arange(start, min(start + step, len(rows) * size)), size)
                mixed = _mixed(both, rows[row], len(new) + plan.others[at], plan.from_new[at])
                parts.append(subject.scaled(subject.predicted(Batch.of(mixed))))
            values = np.concatenate(parts).reshape(len(rows), size, -1)
            found[rows] = [plan.weights @ each for each in values]
            tick(len(rows))
    return background.shares @ subject.scaled(background.values), found


def _mixed(
    frame: pd.DataFrame, ours: Positions, theirs: Positions, from_ours: Mask
) -> pd.DataFrame:
    """Return rows whose every cell comes from one of two rows of a frame."""
    names, is_double = names_of(frame), (frame.dtypes == np.float64).to_numpy()
    others = {
        names[at]: frame[names[at]]
        .take(np.where(from_ours[:, at], ours, theirs))
        .reset_index(drop=True)
        for at in np.flatnonzero(~is_double).tolist()
    }
    rest = pd.DataFrame(others, index=range(len(ours)))
    doubles = [name for name in names if name not in others]
    x = numbers(pick(frame, doubles))
    block = np.where(from_ours[:, is_double], x[ours], x[theirs])
    return pd.concat([frame_of(block, doubles, rest), rest], axis=1)
