"""Everything that a recipe's remaining steps could need of some rows, as one numeric matrix.

A nominal column has an indicator for each level. A column with missing values has its values and a
missing indicator. Imputing, pooling levels and making dummies are then linear maps.
"""

from __future__ import annotations

import operator
from collections.abc import Hashable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from functools import cached_property, partial
from itertools import accumulate, chain
from typing import TypeAlias

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name, Names, column_positions, names_of, numbers, positions_of
from recipes_py.columns.levels import MISSING, MOST_LEVELS, Coded, KnownLevels
from recipes_py.columns.schema import ANY_TYPE, NOMINAL, NUMERIC, Schema, types_by_name
from recipes_py.errors import ArgumentError, InputError
from recipes_py.merging.sharing import Sharing
from recipes_py.numerics.arrays import Floats, Mask, Positions, as_slice
from recipes_py.numerics.sparse.block import SparseBlock, wants_sparse
from recipes_py.numerics.sparse.matrix import Matrix, Numbers
from recipes_py.numerics.threads import side_by_side
from recipes_py.steps.core.affine import AffineStep
from recipes_py.steps.core.distributions import DistributionStep
from recipes_py.steps.core.levels import LevelStep
from recipes_py.steps.core.step import Step

Key: TypeAlias = Hashable
"""The name of a matrix column: a data column's name, or a tuple that says what it stands for."""
Table: TypeAlias = tuple[pd.DataFrame, Names, tuple[Key, ...]]
"""A frame, some of its numeric columns, and their keys."""

MOST_LEVELS_TO_POOL = 256
"""A column with more levels is left out of the matrix, because pooling its rows is quicker."""


def early_key(position: int, name: Name) -> Key:
    return "early", position, name


def level_key(column: Key, level: int) -> Key:
    return "level", column, level


def missing_key(column: Key) -> Key:
    return "gap", column


@frozen(eq=False)
class MatrixEncoding:
    """Which column of the matrix holds what."""

    numeric: tuple[Key, ...]
    """The first columns, of which the first are the `outcomes`."""
    outcomes: int
    levels: Mapping[Key, tuple[Hashable, ...]]
    """The level that each indicator of a nominal column stands for. None is a missing value."""
    fills: Mapping[Key, float]
    """The placeholder for each numeric column's missing values.

    It is one of the column's ordinary values, so that no precision is lost.
    """

    @cached_property
    def incomplete(self) -> Positions:
        """The positions of the numeric columns that have missing values."""
        return positions_of(tuple(self.fills), self.numeric)

    @cached_property
    def missing_indicators(self) -> dict[Key, int]:
        """For each of those columns, the position of its missing indicator."""
        return {key: self.spans[missing_key(key)].start for key in self.fills}

    @cached_property
    def spans(self) -> dict[Key, slice]:
        """The positions of each nominal column's indicators, and of each missing indicator."""
        widths = {key: len(each) for key, each in self.levels.items()}
        widths |= dict.fromkeys(map(missing_key, self.fills), 1)
        edges = list(accumulate(widths.values(), initial=len(self.numeric)))
        return dict(zip(widths, map(slice, edges, edges[1:]), strict=True))

    @cached_property
    def keys(self) -> tuple[Key, ...]:
        levels = [
            level_key(key, at) for key, each in self.levels.items() for at in range(len(each))
        ]
        return (*self.numeric, *levels, *map(missing_key, self.fills))


@frozen(eq=False)
class Columns:
    """The columns of some rows in memory, from which the matrix is made in any order."""

    encoding: MatrixEncoding
    parts: tuple[tuple[pd.DataFrame, Positions, Positions], ...]
    """Each part is a frame, the positions of some of its columns, and their positions in the
    matrix.
    """
    codes: Mapping[Key, Positions]
    size: int

    @classmethod
    def of(
        cls,
        sharing: Sharing,
        steps: Sequence[Step],
        outcomes: Names,
        high_cardinality: Names | None = None,
    ) -> Columns:
        """Choose the columns for the remaining steps, and for a model that needs these `outcomes`.

        If `high_cardinality` is given, the rows are only a sample of a larger frame. The matrix
        then has room for missing values that other rows may have, and for all that the steps
        select.
        """
        training, early = sharing.training, sharing.early
        schema, batch, left = training.schema, training.batch, steps[len(training.steps) :]
        wanted, sample = schema.predictors, high_cardinality is not None
        for later in left if sample else ():
            with suppress(InputError):
                wanted += later.terms.resolve(schema, batch.frame)
        wanted = (
            tuple([n for n in dict.fromkeys(wanted) if n not in high_cardinality])
            if high_cardinality is not None
            else wanted
        )
        numeric, nominal = _by_kind(wanted, schema, any(isinstance(s, LevelStep) for s in left))
        selected, learned_from = _outcomes_in_use(left, schema)
        nominal += tuple(schema.not_of_type(learned_from, ANY_TYPE - (NOMINAL - NUMERIC)))
        names = tuple(dict.fromkeys(outcomes + numeric)) if sample else outcomes + numeric
        frame = batch.columns(names) if batch.has_sparse(names) else batch.plain
        tables: list[Table] = [(frame, names, names)]
        coded: dict[Key, Coded] = {}
        for name in nominal:
            found = training.context.levels_for(name).coded(name)
            raw = schema.columns[name].raw
            coded[name] = Coded(found.levels, found.codes[batch.ids]) if raw else found
        for position, step in early.items():
            types = types_by_name(step.results)
            made = tuple([name for name, type in types.items() if type in NUMERIC])
            tables.append((step.results, made, tuple([early_key(position, name) for name in made])))
            for name in [name for name, type in types.items() if type in NOMINAL]:
                coded[early_key(position, name)] = KnownLevels(step.results).coded(name)
        pools = any(isinstance(step, LevelStep) and step.takes_many_levels for step in left)
        most = MOST_LEVELS_TO_POOL if pools and not sample else MOST_LEVELS
        most = most if sample else min(most, max(len(batch) // 2, 20))
        coded = {key: each for key, each in coded.items() if len(each.levels) <= most}
        first = [early_key(at, n) for at in early for n in outcomes if n in early[at].results]
        first = [*outcomes, *first]
        keys = (
            tuple(dict.fromkeys(chain(first, *(keys for *_, keys in tables)))) if early else names
        )
        # Only the columns whose missing values some step may deal with get an indicator of them.
        with_indicator = {*selected, *coded}
        if any(isinstance(step, DistributionStep) and step.fills for step in left):
            with_indicator |= set(keys).difference(first)
        fills: dict[Key, float] = {}
        for table in tables if not with_indicator.isdisjoint(keys) else ():
            given = {name for name, column in schema.columns.items() if column.raw}
            fills |= _fills(*table, set(table[2]) - given if sample else set())
        levels = {
            key: (*each.levels, *[None] * bool(sample or (each.codes == MISSING).any()))
            for key, each in coded.items()
        }
        encoding = MatrixEncoding(
            keys, len(first), levels, {k: v for k, v in fills.items() if k in with_indicator}
        )
        return cls.under(encoding, tables, {key: each.codes for key, each in coded.items()})

    @classmethod
    def under(
        cls, encoding: MatrixEncoding, tables: Sequence[Table], codes: Mapping[Key, Positions]
    ) -> Columns:
        parts = [
            (frame, column_positions(frame, own), positions_of(keys, encoding.numeric))
            for frame, own, keys in tables
        ]
        return cls(encoding, tuple(parts), codes, len(tables[0][0]))

    @classmethod
    def of_batch(cls, batch: Batch) -> Columns:
        """Take the columns of rows that are ready for an engine.

        Their keys are their positions, and the outcomes come first.
        """
        y = batch.y.reshape(len(batch), -1)
        edges, parts = (0, y.shape[1], y.shape[1] + batch.x.shape[1]), []
        for values, start, stop in zip((y, batch.x), edges, edges[1:], strict=False):
            parts.append(
                (pd.DataFrame(values, copy=False), np.arange(stop - start), np.arange(start, stop))
            )
        return cls(
            MatrixEncoding(tuple(range(edges[2])), y.shape[1], {}, {}), tuple(parts), {}, len(batch)
        )

    @property
    def indicators(self) -> int:
        return sum(map(len, self.encoding.levels.values()))

    @property
    def indicators_are_sparse(self) -> bool:
        return wants_sparse("auto", self.size, self.indicators, self.size * len(self.codes))

    def blocks(
        self, order: Positions | None, threads: int, *, by_row: bool
    ) -> tuple[Numbers, Mask]:
        """Return what `matrix` does, with sparse blocks for the indicators if they are many."""
        if by_row or not self.indicators_are_sparse:
            return self.matrix(order, threads, by_row=by_row)
        encoding, blocks = self.encoding, []
        numeric = evolve(self, encoding=evolve(encoding, levels={}))
        x, missing = numeric.matrix(order, threads, by_row=False)
        for key, levels in encoding.levels.items():
            # A missing value's code wraps round to the last indicator, which is its own.
            codes = self.codes[key].astype(np.intp)[slice(None) if order is None else order]
            rows = np.flatnonzero(codes >= MISSING)
            shape = self.size, len(levels)
            blocks.append(SparseBlock.counting(rows, codes[rows] % len(levels), shape))
        edge = len(encoding.numeric)
        return Matrix.of([x[:, :edge], *blocks, x[:, edge:]]), missing

    def matrix(self, order: Positions | None, threads: int, *, by_row: bool) -> tuple[Floats, Mask]:
        """Return the matrix with its rows in `order`, and a mask of the missing outcomes."""
        encoding, rows = self.encoding, np.arange(self.size)
        x = np.empty((self.size, len(encoding.keys)), order="C" if by_row else "F")
        destinations: Positions | slice = slice(None)
        if order is not None:
            destinations = np.empty_like(order)
            destinations[order] = rows

        def copy_in(task: tuple[pd.DataFrame, Positions, Positions]) -> None:
            frame, places, targets = task
            whole = len(places) == frame.shape[1]
            values = numbers(frame if whole else frame.iloc[:, as_slice(places)])
            if by_row or order is None:
                x[:, as_slice(targets)] = values if order is None else values[order]
                return
            # Scattering a column reads it once, where gathering would read it once for each fold.
            for at, column in zip(targets.tolist(), values.T, strict=True):
                x[:, at][destinations] = column

        def indicate(key: Key) -> None:
            codes, levels = self.codes[key], encoding.levels[key]
            each = np.arange(len(levels), dtype=codes.dtype)
            if levels[-1:] == (None,):
                each[-1] = MISSING
            own = codes if order is None else codes.take(order)
            np.equal(own[:, None], each, out=x[:, encoding.spans[key]])

        def add_indicator(at: int) -> None:
            key = encoding.numeric[at]
            x[:, encoding.missing_indicators[key]] = missing = np.isnan(x[:, at])
            np.copyto(x[:, at], encoding.fills[key], where=missing)

        tasks = [partial(copy_in, task) for task in self._tasks()]
        tasks += [partial(indicate, key) for key in encoding.levels]
        threads = threads if x.size > 2**21 else 1
        side_by_side(operator.call, tasks, threads)
        missing = np.isnan(x[:, : encoding.outcomes])
        side_by_side(add_indicator, encoding.incomplete.tolist(), threads)
        x[:, : encoding.outcomes][np.isnan(x[:, : encoding.outcomes])] = 0
        return x, missing

    def _tasks(self) -> Iterator[tuple[pd.DataFrame, Positions, Positions]]:
        """Yield a few columns at a time, to save memory.

        In the frame's own order, most are slices.
        """
        step = max(2**20 // max(self.size, 1), 1)
        for frame, places, targets in self.parts:
            order = np.argsort(places)
            for start in range(0, len(order), step):
                yield (
                    frame,
                    places[order[start : start + step]],
                    targets[order[start : start + step]],
                )


def _outcomes_in_use(steps: Sequence[Step], schema: Schema) -> tuple[Names, Names]:
    """Return the outcomes that some steps seem to select, and those that they learn from."""
    selected, learned_from = set[Name](), set[Name]()
    for step in steps:
        with suppress(InputError, ArgumentError):
            learned_from.update(step.learns_from(schema) if isinstance(step, AffineStep) else ())
        with suppress(InputError):
            if not (step.terms.needs_data or step.fills):
                selected.update(step.terms.resolve(schema))
    return tuple([n for n in schema.outcomes if n in selected]), tuple(
        [n for n in schema.outcomes if n in learned_from]
    )


def _by_kind(names: Names, schema: Schema, level_steps: bool) -> tuple[Names, Names]:
    """Split some columns into numeric and nominal ones. To a level step, booleans are both."""
    if not (others := schema.not_of_type(names, NUMERIC - {"logical"})):
        return names, ()
    types = {name: schema.columns[name].type for name in others}
    nominal = NOMINAL if level_steps else NOMINAL - NUMERIC
    return (
        tuple([name for name in names if types.get(name, "double") in NUMERIC]),
        tuple([name for name in others if types[name] in nominal]),
    )


def _fills(
    frame: pd.DataFrame, names: Names, keys: tuple[Key, ...], unsure: Set[Key]
) -> dict[Key, float]:
    missing, fills = dict(zip(names_of(frame), frame.isna().any().tolist(), strict=True)), {}
    for name, key in zip(names, keys, strict=True):
        if missing[name] or key in unsure:
            sample = numbers(frame[name])[:: max(len(frame) // 200, 1)]
            sample = np.sort(sample[np.isfinite(sample)])
            fills[key] = float(sample[len(sample) // 2]) if len(sample) else 0.0
    return fills
