"""One partition of a Dask frame, taken through the row-wise steps and into the matrix."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name, Names, only
from recipes_py.columns.levels import UNKNOWN, Levels, level_codes
from recipes_py.columns.weights import CaseWeights
from recipes_py.errors import InputError, listed
from recipes_py.merging.matrix import Columns, Key, MatrixEncoding, Table, early_key
from recipes_py.merging.source import Counting
from recipes_py.numerics.arrays import Floats, Mask, Positions
from recipes_py.steps.core.prepped import PreppedStep

CLASS: Key = ("class",)
"""The key of a nominal outcome, as positions among its classes."""


@frozen(kw_only=True, eq=False)
class Reader:
    """All that a worker needs to turn a partition into a matrix. It holds no rows."""

    names: Names
    case_weights: CaseWeights | None
    leading: Sequence[PreppedStep]
    early: Mapping[int, PreppedStep]
    encoding: MatrixEncoding
    classes: tuple[Name, Levels] | None

    def assignments(self, frame: pd.DataFrame, codes: Sequence[Positions]) -> Iterator[Partition]:
        """Yield the rows grouped by fold, for each assignment.

        The highest code means "in no fold".
        """
        used = np.flatnonzero(codes[0] < np.iinfo(codes[0].dtype).max)
        if not len(used):
            return
        frame = frame if len(used) == len(frame) else frame.take(used)
        weights = self.case_weights.read(frame, whole=False) if self.case_weights else None
        batch = start = Batch.of(only(frame, self.names), weights)
        trainable = None
        for step in self.leading:
            after = step.apply(batch)
            if step.changes_rows:
                kept = np.isin(batch.ids, after.ids)
                trainable = kept if trainable is None else trainable & kept
            else:
                batch = after
        columns = self._columns(batch)
        for each in codes:
            yield Partition(start, used, columns, trainable, each[used])

    def _columns(self, batch: Batch) -> Columns:
        encoding, places = self.encoding, dict[Key, tuple[int, Any]]()
        frames = [batch.frame]
        for position, step in self.early.items():
            batch = step.apply(batch)
            places |= {early_key(position, n): (len(frames), n) for n in step.writes + step.adds}
            frames.append(batch.frame)
        if self.classes is not None:
            codes = _codes(batch.frame[self.classes[0]], self.classes[1])
            places[CLASS] = len(frames), 0
            frames.append(pd.DataFrame({0: np.where(codes < 0, np.nan, codes)}))
        found: list[tuple[list[Name], list[Key]]] = [([], []) for _ in frames]
        for key in encoding.numeric:
            at, name = places.get(key, (0, key))
            found[at][0].append(name)
            found[at][1].append(key)
        tables: list[Table] = [
            (f, tuple(n), tuple(k)) for f, (n, k) in zip(frames, found, strict=True)
        ]
        coded = {}
        for key, levels in encoding.levels.items():
            at, name = places.get(key, (0, key))
            coded[key] = _codes(frames[at][name], levels[:-1])
        return Columns.under(encoding, tables, coded)


@frozen(eq=False)
class Partition:
    start: Batch
    """The rows before any step."""
    places: Positions
    """Where they stand in the partition."""
    columns: Columns
    trainable: Mask | None
    folds: Positions

    @cached_property
    def order(self) -> Positions:
        return np.argsort(self.folds, kind="stable")

    @cached_property
    def blocks(self) -> dict[int, slice]:
        """Where each fold's rows stand in the `order`."""
        edges = np.cumsum([0, *np.bincount(self.folds)]).tolist()
        return {at: slice(*pair) for at, pair in enumerate(pairwise(edges)) if pair[0] < pair[1]}

    @cached_property
    def matrix(self) -> tuple[Floats, Counting]:
        """The rows in their `order`, and how much each counts in training."""
        order = self.order if len(self.blocks) > 1 else None
        x, absent = self.columns.matrix(order, 1, by_row=False)
        return x, Counting.of(self.start.weights, self.trainable, absent, order)

    def rows(self, block: int) -> Batch:
        return evolve(self.start.take(self.order[self.blocks[block]]), history=None)


def _codes(column: pd.Series[Any], levels: Levels) -> Positions:
    codes = level_codes(column, levels)
    if (unknown := codes == UNKNOWN).any():
        raise InputError(
            f"A step made the level {listed(column[unknown].unique())} of {column.name!r}, which "
            "it did not make from a sample. Make that column in the Dask frame instead."
        )
    return codes
