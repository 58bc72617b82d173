"""A fitted scikit-learn transformer, and the new rows that it takes or refuses."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import require_room
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name, Names, names_of, numbers
from recipes_py.columns.named_matrix import Baked, NamedMatrix, stored_as
from recipes_py.errors import (
    FitError,
    MissingResultWarning,
    counted,
    relaying_warnings,
    warn,
)
from recipes_py.numerics.arrays import Positions
from recipes_py.numerics.sparse.block import Sparsity
from recipes_py.numerics.sparse.matrix import Matrix, not_finite, rows_with
from recipes_py.params.estimators import (
    global_random_states,
)
from recipes_py.steps.core.step import FittedStep
from recipes_py.steps.custom.intake import (
    Intake,
    Piece,
    as_input,
    as_piece,
    joined_pieces,
)
from recipes_py.steps.custom.probing import attempt

_BLAMES_MISSING = re.compile("contains NaN|contains infinity|unknown categories")


@frozen(kw_only=True, eq=False)
class FittedSklearn(FittedStep):
    transformer: Any
    intake: Intake
    names: Names
    texts: tuple[int, ...]
    """The positions of the results that are not numbers."""
    seed: int | None
    """For NumPy's global state, if the transformer may draw from it."""

    @property
    def also_reads(self) -> Names:
        return () if self.columns else self.intake.names

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        baked = stored_as(self.bake_batch(Batch.of(x), names_of(x), "no"), "no", x)
        assert isinstance(baked, pd.DataFrame)
        return baked

    def bake_batch(self, rows: Batch, names: Names, sparse: Sparsity) -> Baked:
        return self.assemble(self.transformed(rows, np.arange(len(rows))), rows.plain)

    def tidy(self) -> pd.DataFrame:
        return pd.DataFrame({"terms": list(self.intake.names)})

    def transformed(self, batch: Batch, rows: Positions) -> list[Piece]:
        """The results for as many of some rows as can be had, indexed by position."""
        if self.intake.sparse:
            rows = rows[~rows_with(batch.numbers(self.intake.names), not_finite)[rows]]
        if not len(rows):
            return []
        plain = self.intake.given(batch)
        with relaying_warnings(), global_random_states.lent(self.seed):
            pieces = [self._attempt(plain, rows)]
            if isinstance(pieces[0], ValueError):
                missing = np.zeros((len(batch), 1), dtype=bool)
                if not self.intake.sparse:
                    missing = self.intake.missing(batch.columns(self.intake.names))
                kinds = np.unique(np.packbits(missing[rows], axis=1), axis=0, return_inverse=True)[
                    1
                ]
                groups = [
                    rows[at] for at in pd.Series(rows).groupby(kinds.ravel()).indices.values()
                ]
                pieces = [p for g in groups for p in self._halved(plain, g, missing[g[0]].any())]
        results = [piece for piece in pieces if not isinstance(piece, ValueError)]
        if lost := len(rows) - sum(map(len, results)):
            error = next(piece for piece in pieces if isinstance(piece, ValueError))
            warn(
                f"{type(self.transformer).__name__} cannot take {counted(lost, 'row')}: "
                f"{first_line(error)}",
                kind="rows refused",
                category=MissingResultWarning,
            )
        return results

    def assemble(self, pieces: list[Piece], x: pd.DataFrame) -> Baked:
        """Results indexed by position, as columns on the rows of `x`."""
        frames = [piece for piece in pieces if isinstance(piece, pd.DataFrame)]
        if len(frames) < len(pieces):
            block = joined_pieces(pieces, (len(x), len(self.names)))
            return NamedMatrix(self.names, Matrix.of([block]))
        require_room(len(x), len(self.names), "the result", "Bake fewer rows at a time.")
        joined = pd.concat(frames) if frames else pd.DataFrame(columns=range(len(self.names)))
        joined = joined.reindex(range(len(x)))
        if self.texts:
            kept = joined.take(list(self.texts), axis=1)
            floats = joined.drop(columns=list(self.texts)).astype(float)
            joined = pd.concat([floats, kept], axis=1).sort_index(axis=1)
        else:
            joined = pd.DataFrame(numbers(joined).reshape(joined.shape))
        return joined.set_axis(list(self.names), axis=1).set_axis(x.index)

    def _halved(
        self, plain: Any, rows: Positions, incomplete: bool
    ) -> Iterator[Piece | ValueError]:
        """Find the refused rows by halving, among some that have the same values missing."""
        result = self._attempt(plain, rows)
        settled = not isinstance(result, ValueError) or len(rows) == 1
        if settled or (incomplete and _BLAMES_MISSING.search(str(result))):
            yield result
        else:
            for half in np.array_split(rows, 2):
                yield from self._halved(plain, half, incomplete)

    def _attempt(self, plain: Any, rows: Positions) -> Piece | ValueError:
        try:
            result = self.transformer.transform(as_input(self.transformer, plain, rows))
        except ValueError as error:
            return error
        frame = as_piece(result, rows)
        if frame.shape[1] != len(self.names):
            raise FitError(
                f"the transformer gave {counted(frame.shape[1], 'column')} for new rows, but "
                f"{len(self.names):,} for the training rows."
            )
        return frame


def without_free_text(intake: Intake, transformer: Any, row: pd.DataFrame) -> Intake:
    """Forget the values of each text column in which the transformer takes new ones.

    They may be whole documents, and serve only to find the rows that an encoder will refuse.
    """

    def refuses_new(names: list[Name]) -> bool:
        def run(some: pd.DataFrame) -> bool:
            try:
                transformer.transform(as_input(transformer, some, np.arange(len(some))))
            except ValueError as error:
                return bool(_BLAMES_MISSING.search(str(error)))
            return False

        new = row.copy()
        for name in names:
            new[str(name)] = pd.Series("a value not seen in training", row.index, dtype=object)
        return bool(attempt(run, new))

    free = [n for n, levels in intake.levels.items() if all(isinstance(v, str) for v in levels)]
    if free and refuses_new(free):
        free = [name for name in free if len(free) > 1 and not refuses_new([name])]
    return evolve(intake, levels=intake.levels | dict.fromkeys(free, ()))


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") + "."
