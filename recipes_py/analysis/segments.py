"""Which rows each segment of the pls package's cross-validation holds out."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import one_of, whole
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name, column_of, names_of
from recipes_py.errors import ArgumentError, ColumnError, InputError, counted, listed
from recipes_py.formula.model_formula import parse_model_formula
from recipes_py.numerics.arrays import Positions
from recipes_py.rng import stream_for
from recipes_py.sources.positions import checked_positions


@frozen(eq=False)
class Segments:
    """The arguments of `pcr()` and `plsr()` that say how to validate."""

    validation: str
    segments: int | Sequence[Sequence[int]]
    groups: Name | None
    seed: int | None

    def formula_columns(self, formula: str, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the frame without the column of groups, unless the formula names that."""
        if self.groups is None:
            return frame
        column_of(frame, self.groups, "groups")
        others = frame.drop(columns=[self.groups])
        try:
            parse_model_formula(formula, names_of(others))
        except ColumnError:
            return frame
        return others

    def assign(self, rows: Batch, frame: pd.DataFrame) -> tuple[Batch, list[Positions], str]:
        """Return the observations that a frame's `rows` stand for, each segment's, and a
        description.
        """
        validation = one_of("none", "CV", "LOO")("validation", self.validation)
        stream, given = stream_for(self.seed), pd.api.types.is_list_like(self.segments)
        if given and (validation != "CV" or self.groups is not None):
            raise ArgumentError('A list of `segments` goes with validation="CV", and no `groups`.')
        if validation == "none":
            if self.groups is not None:
                raise ArgumentError('`groups` needs validation="CV" or "LOO".')
            return rows, [], ""
        # Segments are assigned by observation, so without groups a row's repeats may fall in
        # several.
        batch = rows.repeated()
        units = np.arange(len(batch))
        if given or self.groups is not None:
            units = self._listed(rows, len(frame)) if given else self.grouped(rows, frame)
            if rows.weights and rows.weights.frequency:
                units = np.repeat(units, rows.weights.values.astype(np.intp))
        if (count := int(units.max()) + 1) < 2:
            raise InputError("validation needs at least two segments that have rows.")
        if validation == "CV" and not given:
            # As in R, the rows of one permutation go to the segments in turn.
            v, order = whole(2, count)("segments", self.segments), stream.sample(count)
            held = [order[start::v] for start in range(v)]
            if self.groups is not None:
                held = [np.flatnonzero(np.isin(units, each)) for each in held]
        else:
            held = np.split(np.argsort(units, kind="stable"), np.cumsum(np.bincount(units))[:-1])
        kind = "given" if given else "leave-one-out" if len(held) == count else "random"
        of = "" if self.groups is None else f" of whole groups of {self.groups!r}"
        return batch, held, f"{len(held)} {kind} segments{of}"

    def grouped(self, rows: Batch, frame: pd.DataFrame) -> Positions:
        """Number the groups of a frame's `rows`."""
        codes = column_of(frame, self.groups, "groups").take(rows.ids).factorize()[0]
        if absent := int((codes < 0).sum()):
            raise InputError(
                f"the group in {self.groups!r} is missing in {counted(absent, 'row')}. Fill it "
                "in, or drop those rows."
            )
        return np.asarray(codes, dtype=np.intp)

    def _listed(self, rows: Batch, total: int) -> Positions:
        assert not isinstance(self.segments, int)
        units, times = np.zeros(total, dtype=np.intp), np.zeros(total, dtype=np.intp)
        for at, each in enumerate(self.segments):
            positions = checked_positions("segments", each, total)
            units[positions] = at
            np.add.at(times, positions, 1)
        if len(wrong := rows.ids[times[rows.ids] != 1]):
            raise ArgumentError(
                f"`segments` must hold each row once, which is not so of {listed(wrong.tolist())}."
            )
        return np.unique(units[rows.ids], return_inverse=True)[1]
