"""Whether rows that should be new to a fit are rows that it learned from, whatever their index."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names, numbers
from recipes_py.columns.schema import DATED, NUMERIC, type_of
from recipes_py.errors import InputError, listed
from recipes_py.numerics.arrays import Floats, Positions

MOST_COLUMNS = 32
"""So many columns tell rows apart as well as all would."""
MOST_SAVED = 256
CHANCE = 1e-4
"""Rows are refused when so many would be equal by chance less often than this."""


@frozen(kw_only=True, eq=False)
class RowDigests:
    """A digest of each row that occurs once in the training data."""

    columns: Names
    singles: Any
    """The digests, rising."""
    pairs: float
    """How many rows occur twice, which shows how often rows are equal by chance."""
    rows: float
    distinctive: bool
    """Whether the columns have so many values that two rows would hardly ever be equal."""

    @classmethod
    def of(cls, batches: Sequence[Batch], columns: Names) -> RowDigests:
        columns = columns[:MOST_COLUMNS]
        cells = np.concatenate([_cell_digests(each, columns) for each in batches])
        counts = np.concatenate([_observations(each) for each in batches])
        digests, firsts, owners = np.unique(
            _row_digests(cells), return_index=True, return_inverse=True
        )
        times, size = np.bincount(owners, counts), len(firsts)
        ties = [(np.unique(each, return_counts=True)[1] ** 2).sum() for each in cells[firsts].T]
        chance = np.prod([(each - size + 2) / size**2 for each in ties]) * size**2
        return cls(
            columns=columns,
            singles=digests[times == 1],
            pairs=float((times == 2).sum()),
            rows=float(times.sum()),
            distinctive=bool(chance < 1e-3),
        )

    def for_saving(self) -> RowDigests | None:
        """Return a sample of the digests, unless the rows could be guessed from them."""
        if not self.distinctive:
            return None
        kept = min(MOST_SAVED, len(self.singles) // 2)
        pairs = self.pairs * kept / max(len(self.singles), 1)
        return evolve(self, singles=self.singles[:kept].copy(), pairs=pairs)

    def found_among(self, new: Batch) -> Positions:
        """Return the new rows that are training rows, if there are more than chance explains."""
        from scipy.special import betainc

        digests = _row_digests(_cell_digests(new, self.columns))
        found = np.flatnonzero(np.isin(digests, self.singles))
        if not (count := len(np.unique(digests[found]))) or (self.distinctive and not self.pairs):
            return found
        # By chance, a new row meets a single row about as often as two training rows meet.
        share = 2 * new.observations / (2 * new.observations + self.rows)
        return found if betainc(count, self.pairs + 1, share) < CHANCE else found[:0]


def require_new_rows(
    new: Batch, learned: Sequence[Batch], digests: RowDigests | None, consequence: str
) -> None:
    """Refuse rows that a fit learned from, and other rows of the groups that it learned from."""
    found = np.arange(0) if digests is None else digests.found_among(new)
    for old in learned:
        if digests is not None and not len(found):
            found = _with_their_labels(new, old, digests.columns)
    if len(found):
        many = "most" if 2 * len(found) > len(new) else "some"
        raise InputError(
            f"The workflow was trained on {many} of these rows (at the positions "
            f"{listed(new.ids[found].tolist())}), {consequence}"
        )
    for old in learned:
        for key in old.relations.keys:
            if key.name is None or (given := new.relations.frame) is None or key.name not in given:
                continue
            theirs = given[key.name].take(new.ids)
            if len(shared := theirs[theirs.isin(key.take(old.ids))].unique()):
                raise InputError(
                    f"The workflow was trained on other rows of the groups {listed(shared)} in "
                    f"{key.name!r}, {consequence}"
                )


def _with_their_labels(new: Batch, old: Batch, columns: Names) -> Positions:
    """Find training rows by their labels, which can tell where their few values cannot."""
    ours, theirs = old.columns(columns[:1]).index, new.columns(columns[:1]).index
    if not ours.is_unique or ours.nlevels != theirs.nlevels:
        return np.arange(0)
    places = ours.get_indexer(theirs)
    found = np.flatnonzero(places >= 0)
    one, other = (
        _row_digests(_cell_digests(rows, columns))
        for rows in (new.take(found), old.take(places[found]))
    )
    if not len(found) or (one != other).any():
        return found[:0]
    shares = np.unique(one, return_counts=True)[1] / len(one)
    return found if (shares @ shares) ** len(one) < CHANCE**2 else found[:0]


def _observations(rows: Batch) -> Floats:
    """Count each row as its frequency, and the copies of a row as one between them."""
    if rows.weights and rows.weights.frequency:
        return rows.weights.values
    copies = rows.relations.copies
    again = pd.Index(rows.ids if copies is None else copies[rows.ids]).duplicated()
    return np.where(again, 0.0, 1.0)


def _cell_digests(rows: Batch, columns: Names) -> Any:
    """Return a digest of each value, which is the same however a file has stored it."""
    digests = []
    for _, column in rows.columns(columns).items():
        values: Any
        if (type := type_of(column)) in NUMERIC:
            with np.errstate(over="ignore"):
                values = numbers(column).astype(np.float32) + np.float32(0)
        elif type in DATED:
            values = pd.DatetimeIndex(pd.to_datetime(column, utc=True)).as_unit("us").asi8
        else:
            values = column.astype(object).where(column.notna(), "").map(str).to_numpy(object)
        digests.append(pd.util.hash_array(values))
    return np.column_stack(digests)


def _row_digests(cells: Any) -> Any:
    return pd.util.hash_pandas_object(pd.DataFrame(cells), index=False).to_numpy()
