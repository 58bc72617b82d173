"""Whether rows that should be new to a fit are rows that it learned from, whatever their index."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names, numbers, pick
from recipes_py.columns.levels import places_among
from recipes_py.columns.schema import DATED, NUMERIC, type_of
from recipes_py.errors import InputError, listed
from recipes_py.numerics.arrays import Floats, Positions

MOST_COLUMNS = 32
"""This many columns tell rows apart as well as all of them would."""
MOST_SAVED = 256
CHANCE = 1e-4
"""Rows are refused if the chance of so many matching by accident is below this."""


@frozen(kw_only=True, eq=False)
class RowDigests:
    """A digest of each distinct training row, or of those with the lowest digests."""

    columns: Names
    digests: Any
    """In rising order."""
    times: Any
    """How often each row occurs, which shows how often rows are equal by chance."""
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
            digests=digests,
            times=times,
            rows=float(times.sum()),
            distinctive=bool(chance < 1e-3),
        )

    def for_saving(self) -> RowDigests | None:
        """Return a sample of the digests, unless the rows could be guessed from them."""
        if not self.distinctive:
            return None
        kept = min(MOST_SAVED, len(self.digests) // 2)
        return evolve(self, digests=self.digests[:kept].copy(), times=self.times[:kept].copy())

    def found_among(self, new: Batch) -> Positions:
        """Return the new rows that are training rows, if there are more than chance explains."""
        from scipy.special import betainc

        digests = _row_digests(_cell_digests(new, self.columns))
        found = np.flatnonzero(np.isin(digests, self.digests))
        if not len(found):
            return found
        if self.distinctive:
            most = 2 * len(found) > max(int((digests <= self.digests[-1]).sum()), 8)
            if (most and len(np.unique(digests[found])) > 4) or _are_precise(
                new.take(found), self.columns
            ):
                return found
        # By chance, a new row meets a single row about as often as two training rows meet.
        singles = int(np.isin(self.digests[self.times == 1], digests).sum())
        share = 2 * new.observations / (2 * new.observations + self.rows)
        chance = betainc(singles, np.count_nonzero(self.times == 2) + 1, share) if singles else 1
        return found if chance < CHANCE else found[:0]


def _are_precise(rows: Batch, columns: Names) -> bool:
    """Say whether some row has two numbers of over five digits, which chance would not repeat."""
    frame = rows.columns(columns)
    x = np.abs(numbers(pick(frame, [n for n in columns if type_of(frame[n]) == "double"])))
    with np.errstate(all="ignore"):
        digits = x / 10 ** (np.floor(np.log10(x)) - 4)
        return bool(((np.abs(digits - np.rint(digits)) > 0.02).sum(axis=1) > 1).any())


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
            if (theirs := groups_in(new, key.name)) is None:
                continue
            names = theirs.dropna().unique().tolist()
            places = places_among(names, key.take(old.ids).unique().tolist())
            if shared := [name for name, at in zip(names, places, strict=True) if at >= 0]:
                raise InputError(
                    f"The workflow was trained on other rows of the groups {listed(shared)} in "
                    f"{key.name!r}, {consequence}"
                )


def groups_in(rows: Batch, name: Any) -> pd.Series[Any] | None:
    """Return the groups of some rows, if their frame has them in a column or in its index."""
    if name is None or (frame := rows.relations.frame) is None:
        return None
    if name in frame.columns:
        return pd.Series(frame[name]).take(rows.ids)
    if name in frame.index.names:
        return pd.Series(frame.index.get_level_values(name)).take(rows.ids)
    return None


def _with_their_labels(new: Batch, old: Batch, columns: Names) -> Positions:
    """Find training rows by their index labels, for rows with too few values to be told apart."""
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
