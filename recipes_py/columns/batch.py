"""The one type for "these rows", which steps, engines and metrics are all given."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from recipes_py.arguments import require_room
from recipes_py.columns.frames import Name, Names, names_of, numbers, pick, positions_of
from recipes_py.columns.levels import Levels, level_codes
from recipes_py.columns.named_matrix import Baked, NamedMatrix, without_sparse
from recipes_py.columns.relations import UNRELATED, Relations
from recipes_py.columns.weights import Weights
from recipes_py.numerics.arrays import Floats, Mask, Positions, other_than, rows_at
from recipes_py.numerics.sparse.matrix import Matrix, Numbers, dense, flagged

_NO_COLUMNS = pd.DataFrame()


@frozen(kw_only=True, eq=False)
class Batch:
    """Some rows: their columns, weights and relations, and which columns a model reads.

    Taking rows copies no column until one is asked for.
    """

    _source: pd.DataFrame
    _sparse: NamedMatrix | None = None
    """The columns that are not in `source`, because they are mostly one value."""
    _taken: Positions | None = None
    ids: Positions
    """Each row's position in the frame that it first came from. Copies of a row share one."""
    weights: Weights | None = None
    relations: Relations = UNRELATED
    """The groups and times of that frame's rows, which are looked up by `ids`."""
    history: History | None = None
    predictors: Names = ()
    outcomes: Names = ()
    levels: Mapping[Name, Levels] = field(factory=dict)
    """The levels of the nominal predictors and outcomes. `x` and `y` hold positions among them."""
    ordered: Names = ()
    """The nominal predictors whose levels have an order."""
    intercept: bool = True
    """Whether a constant term stands before the predictors."""
    dropped: int = 0
    """How many rows were left out for their missing values."""
    _x: Numbers | None = None
    _y: Floats | None = None

    @classmethod
    def of(
        cls, frame: pd.DataFrame, weights: Weights | None = None, relations: Relations = UNRELATED
    ) -> Batch:
        return cls(source=frame, ids=np.arange(len(frame)), weights=weights, relations=relations)

    @classmethod
    def of_input(
        cls, frame: pd.DataFrame, weights: Weights | None = None, relations: Relations = UNRELATED
    ) -> Batch:
        """Take the rows of a user's frame, whose sparse columns become a block."""
        frame, sparse = without_sparse(frame)
        return evolve(cls.of(frame, weights, relations), sparse=sparse)

    @classmethod
    def of_outcome(
        cls, y: Floats, classes: Levels = (), weights: Weights | None = None, name: Name = "truth"
    ) -> Batch:
        """Make a batch that has only an outcome, which is all that a metric needs."""
        known = cls.of(pd.DataFrame({name: y}, copy=False), weights)
        return evolve(known, outcomes=(name,), levels={name: classes} if classes else {}, y=y)

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """All the columns, for which sparse ones are made dense. Not to be changed."""
        return self.plain if self._sparse is None else self.columns(self.names)

    @cached_property
    def plain(self) -> pd.DataFrame:
        """The columns that are not in a sparse block. Not to be changed."""
        return self._source if self._taken is None else self._source.take(self._taken)

    @cached_property
    def sparse(self) -> NamedMatrix | None:
        own = self._sparse
        return own if own is None or self._taken is None else own.take(self._taken)

    @property
    def names(self) -> Names:
        return names_of(self._source) + (self._sparse.names if self._sparse else ())

    @cached_property
    def matrix(self) -> Numbers:
        """The predictors as numbers, with NaN for missing. Sparse ones stay so."""
        return self._numbers(self.predictors) if self._x is None else self._x

    @cached_property
    def x(self) -> Floats:
        """The predictors as an array, with NaN for missing. Not to be changed."""
        return dense(self.matrix)

    @cached_property
    def y(self) -> Floats:
        """The outcome as numbers, with NaN for missing.

        With none or several, it has a column for each.
        """
        if self._y is not None:
            return self._y
        if not self.outcomes:
            return np.empty((len(self), 0))
        if len(self.outcomes) == 1 and not self.levels and self._sparse is None:
            # One column is far quicker to reach as a series.
            values = numbers(self._source[self.outcomes[0]])
            return values if self._taken is None else values[self._taken]
        values = dense(self._numbers(self.outcomes))
        return values if len(self.outcomes) > 1 else values[:, 0]

    @cached_property
    def derived(self) -> dict[Hashable, Any]:
        """What an engine has made of these rows, kept for its other settings."""
        return {}

    @property
    def w(self) -> Floats | None:
        """The weights as numbers, if there are any."""
        return None if self.weights is None else self.weights.values

    @property
    def counts(self) -> Floats | None:
        """The weights, scaled so that their sum is the number of observations."""
        return None if self.weights is None else self.weights.counts

    @property
    def observations(self) -> int:
        """The number of rows, each counted as often as its frequency."""
        weights = self.weights
        return round(weights.values.sum()) if weights and weights.frequency else len(self)

    @property
    def times(self) -> Positions | None:
        """Each row's rank in time, if the rows are known to be in order."""
        times = self.relations.times
        return None if times is None else times[self.ids]

    @property
    def units(self) -> Positions:
        """A number for each row, shared by rows that no split may part.

        Those are the rows of a group, or else the rows of one time, or else the copies of a row.
        """
        known = self.relations
        by_id = known.groups if known.keys else known.times
        return self.ids if by_id is None else by_id[self.ids]

    @property
    def outcome(self) -> Name | None:
        """The first outcome's name."""
        return self.outcomes[0] if self.outcomes else None

    @property
    def classes(self) -> Levels:
        """The classes of a nominal outcome, some of which may have no rows here."""
        return self.levels.get(self.outcomes[0], ()) if self.outcomes else ()

    def has_sparse(self, names: Iterable[Name]) -> bool:
        return self._sparse is not None and not self._sparse.places.keys().isdisjoint(names)

    def gathered(self) -> Batch:
        """Return the batch with its rows copied out, once, for work on many of its columns."""
        if self._taken is None:
            return self
        return evolve(self, source=self.plain, sparse=self.sparse, taken=None)

    def columns(self, names: Sequence[Name], *, sparse: bool = False) -> pd.DataFrame:
        """Return some of the columns, without copying the others.

        Those of a sparse block are made dense, or else become pandas' `sparse` columns.
        """
        if not self.has_sparse(names):
            columns = pick(self._source, names)
            return columns if self._taken is None else columns.take(self._taken)
        others, own = self._parted(names)
        plain = self.columns(others)
        return pick(pd.concat([plain, own.frame(plain, sparse=sparse)], axis=1), names)

    def column(self, name: Name) -> pd.Series[Any]:
        return (self.columns((name,)) if self.has_sparse((name,)) else self.plain)[name]

    def numbers(self, names: Names) -> Numbers:
        """Return numeric columns as an array, or as a matrix if some are sparse."""
        return self._with_sparse(names, lambda others: numbers(self.columns(others)))

    def missing(self, names: Names) -> tuple[Mask, list[Names]]:
        """Mark the missing values, in one column for each set of the names that share them."""
        others, own = self._parted(names) if self.has_sparse(names) else (names, None)
        mask, sets = self.columns(others).isna().to_numpy(dtype=bool), [(n,) for n in others]
        if own is None:
            return mask, list(sets)
        found, places = flagged(own.values, np.isnan)
        more = [tuple(map(own.names.__getitem__, at.tolist())) for at in places]
        return np.hstack([mask, found]), [*sets, *more]

    def with_frame(self, frame: pd.DataFrame, sparse: NamedMatrix | None = None) -> Batch:
        """Return the same rows with other columns."""
        return Batch(
            source=frame,
            sparse=sparse,
            ids=self.ids,
            weights=self.weights,
            relations=self.relations,
            history=self.history,
        )

    def replacing(self, gone: Container[Name], new: Baked | None) -> Batch:
        """Return the same rows without some columns, and with `new` ones."""
        frame, sparse = self.plain, self.sparse
        kept = [name for name in names_of(frame) if name not in gone]
        if sparse is not None:
            names = [name for name in sparse.names if name not in gone]
            sparse = sparse.pick(names) if names else None
        if isinstance(new, NamedMatrix):
            new, block = new.parted(frame)
            sparse = sparse.beside(block) if sparse and block else sparse or block
        if new is None or not new.shape[1]:
            return self.with_frame(pick(frame, kept), sparse)
        if new.index is not frame.index:
            # Rows pair up by position, never by label: labels may repeat.
            new = new.set_axis(frame.index)
        return self.with_frame(pd.concat([pick(frame, kept), new], axis=1) if kept else new, sparse)

    def with_outcomes(
        self, names: Names, levels: Mapping[Name, Levels], weights: Weights | None
    ) -> Batch:
        """Return the same rows with these outcomes, already as numbers."""
        batch = self
        if (names, levels) != (self.outcomes, self.levels):
            batch = evolve(self, outcomes=names, levels=levels, y=None)
        return evolve(batch, y=batch.y, weights=weights, history=None)

    def take(self, rows: Positions) -> Batch:
        return evolve(
            self,
            taken=rows if self._taken is None else self._taken[rows],
            ids=self.ids[rows],
            weights=self.weights and self.weights.take(rows),
            x=None if self._x is None else self._x[rows],
            y=None if self._y is None else rows_at(self._y, rows),
        )

    def apart_from_others(self) -> Batch:
        """Return the same rows, whose steps may read the outcome of no other row."""
        history = self.history and evolve(self.history, shown=self.ids)
        return self if history is None else evolve(self, history=history)

    def followed_by(self, other: Batch, names: Names) -> Batch:
        """Return some columns of these rows, followed by `other` rows from the same frame."""
        frame = pd.concat([self.columns(names), other.columns(names)])
        weights = self.weights
        if weights is not None:
            weights = evolve(weights, values=np.append(weights.values, np.ones(len(other))))
        return Batch(source=frame, ids=np.append(self.ids, other.ids), weights=weights)

    def bare(self) -> Batch:
        """Return the rows with their outcomes as numbers and none of their columns, to be kept or
        sent.
        """
        alone = evolve(self, relations=UNRELATED, history=None)
        return evolve(alone, source=_NO_COLUMNS, sparse=None, taken=None, x=None, y=self.y)

    def leading(self, width: int) -> Batch:
        """Return the batch with only its first predictors."""
        if width == len(self.predictors):
            return self
        return evolve(self, predictors=self.predictors[:width], x=self.matrix[:, :width], y=self.y)

    def for_outcome(self, position: int) -> Batch:
        """Return the batch with one of its outcomes."""
        if len(self.outcomes) == 1:
            return self
        y = np.ascontiguousarray(self.y[:, position])
        return evolve(self, outcomes=(self.outcomes[position],), y=y)

    def repeated(self) -> Batch:
        """Repeat each row as often as its frequency weight says.

        Each repeat gets an id of its own.
        """
        if self.weights is None or not self.weights.frequency:
            return self
        times, hint = self.weights.values, "It cannot use frequency weights in any other way."
        require_room(int(times.sum()), self._source.shape[1], "the repeated rows", hint)
        # Rounding the running total leaves whole numbers alone, and gives fractions their share.
        times = np.diff(np.rint(np.cumsum(times)), prepend=0)
        rows = np.repeat(np.arange(len(self)), times.astype(np.intp))
        relations = self.relations.take(self.ids[rows])
        return evolve(self.take(rows), ids=np.arange(len(rows)), weights=None, relations=relations)

    def rows_of(self, ids: Positions) -> Positions:
        """Return the position of the first row with each id, or -1.

        Synthetic copies come after it.
        """
        places = np.full(max(self.ids.max(initial=0), ids.max(initial=0)) + 1, -1)
        places[self.ids[::-1]] = np.arange(len(self))[::-1]
        return places[ids]

    def _parted(self, names: Sequence[Name]) -> tuple[Names, NamedMatrix]:
        """Return those of some names that are not sparse, and the columns of those that are."""
        assert self.sparse is not None
        places = self.sparse.places
        others = tuple([name for name in names if name not in places])
        return others, self.sparse.pick([name for name in names if name in places])

    def _with_sparse(self, names: Names, read: Callable[[Names], Floats]) -> Numbers:
        if not self.has_sparse(names):
            return read(names)
        others, own = self._parted(names)
        if not others:
            return own.values
        at = positions_of(others, names)
        return Matrix.of([read(others), own.values], [at, other_than(at, len(names))])

    def _numbers(self, names: Names) -> Numbers:
        return self._with_sparse(names, self._codes)

    def _codes(self, names: Names) -> Floats:
        columns = self.columns(names)
        if nominal := [name for name in self.levels if name in columns.columns]:
            columns = columns.copy(deep=False)
            for name in nominal:
                codes = level_codes(columns[name], self.levels[name])
                columns[name] = np.where(codes < 0, np.nan, codes)
        return numbers(columns)


@frozen(eq=False)
class History:
    """The whole frame in its own order, from which a fold's steps read a row's neighbours."""

    rows: Batch
    last_reader: str | None
    """The id of the last step that needs it."""
    outcomes: Names = ()
    shown: Positions | None = None
    """The ids of the rows whose outcomes may be read, if others are held out."""

    def hiding(self, names: Names) -> History:
        """Return the history with some columns missing in the rows that are held out."""
        assert self.shown is not None
        frame, shown = self.rows.columns(names).copy(deep=False), np.isin(self.rows.ids, self.shown)
        places = np.where(shown, np.arange(len(frame)), -1)
        for name in names:
            frame[name] = frame[name].array.take(places, allow_fill=True)
        return evolve(self, rows=self.rows.replacing(names, frame))
