"""How columns reach a scikit-learn transformer, and how its results come back."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import require_room
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name, Names, names_of, numbers, pick
from recipes_py.columns.levels import UNKNOWN, Levels, level_codes
from recipes_py.columns.schema import NOMINAL, NUMERIC, types_by_name
from recipes_py.columns.tokens import with_token_lists
from recipes_py.errors import FitError, InputError, counted, listed
from recipes_py.numerics.arrays import Mask, Positions
from recipes_py.numerics.sparse.block import SparseBlock
from recipes_py.numerics.sparse.forms import as_scipy
from recipes_py.steps.core.step import Context


@frozen(eq=False)
class Intake:
    """How columns reach a transformer: the same way, however a frame happens to store them."""

    names: Names
    numeric: Names
    levels: dict[Name, Levels]
    """The levels that the training rows have, for each nominal column. Free text has none."""
    sparse: bool = False
    """Whether the transformer gets a SciPy matrix, and not a frame."""

    @classmethod
    def of(cls, x: pd.DataFrame, context: Context) -> Intake:
        types, levels = types_by_name(x), {}
        for name in [name for name, type in types.items() if type in NOMINAL - NUMERIC]:
            # The transformer may be there to read text, or to mend its spellings.
            known = context.levels_for(name).coded(name).levels
            seen = np.unique(level_codes(x[name], known))
            levels[name] = tuple([known[code] for code in seen[seen >= 0]])
        return cls(names_of(x), tuple([n for n, type in types.items() if type in NUMERIC]), levels)

    def given(self, rows: Batch) -> Any:
        """Return the columns in the transformer's form. A sparse matrix lacks missing values."""
        if not self.sparse:
            return self.plain(rows.columns(self.names))
        return as_scipy(rows.numbers(self.names), np.arange(len(self.names)))

    def plain(self, x: pd.DataFrame) -> pd.DataFrame:
        """Return a copy with text for names, floats for numbers, objects for levels and NaN for
        missing.
        """
        parts = [pd.DataFrame(numbers(pick(x, self.numeric)), columns=list(self.numeric))]
        numeric = set(self.numeric)
        for name in [name for name in self.names if name not in numeric]:
            column = x[name].reset_index(drop=True)
            if self.levels.get(name) == ():
                texts = [str(value) for value in column]
                column = pd.Series(texts, name=name, dtype=object).where(column.notna())
            elif name in self.levels:
                codes = level_codes(column, self.levels[name])
                values = np.array([*self.levels[name], np.nan, np.nan], dtype=object)[codes]
                values[codes == UNKNOWN] = column[codes == UNKNOWN].to_numpy(dtype=object)
                column = pd.Series(values, name=name, dtype=object)
            parts.append(column.to_frame())
        plain = with_token_lists(pick(pd.concat(parts, axis=1), self.names)).copy()
        return plain.set_axis([str(name) for name in self.names], axis=1)

    def missing(self, x: pd.DataFrame) -> Mask:
        """Where the rows have missing values, infinite values and unknown levels."""
        unknown = [level_codes(x[n], each) == UNKNOWN for n, each in self.levels.items() if each]
        infinite = np.isinf(numbers(pick(x, self.numeric)))
        return np.column_stack([x.isna().to_numpy(), infinite, *unknown])


def as_input(transformer: Any, plain: Any, rows: Positions) -> Any:
    """A copy of some rows, which the transformer may overwrite. Vectorizers take one column."""
    from sklearn.base import BaseEstimator
    from sklearn.pipeline import FeatureUnion, Pipeline
    from sklearn.utils import get_tags

    if not isinstance(plain, pd.DataFrame):
        return plain[rows]
    taken = plain.take(rows).copy()
    while isinstance(transformer, Pipeline | FeatureUnion):
        inner = getattr(transformer, "steps", None) or transformer.transformer_list
        transformer = next((each for _, each in inner if not isinstance(each, str | None)), None)
    if isinstance(transformer, BaseEstimator):
        takes = get_tags(transformer).input_tags
        if takes.string and not takes.two_d_array:
            if plain.shape[1] > 1:
                raise InputError(
                    f"{type(transformer).__name__} reads one column, and was given "
                    f"{listed(plain.columns)}. Add a step for each, with its own prefix=."
                )
            # As in the text steps, a missing text is an empty one.
            return taken.iloc[:, 0].where(taken.iloc[:, 0].notna(), "")
    return taken


@frozen(eq=False)
class SparseTable:
    """A sparse result for the rows at some positions."""

    rows: Positions
    values: Any

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape  # type: ignore[no-any-return]

    def __len__(self) -> int:
        return len(self.rows)


Piece: TypeAlias = pd.DataFrame | SparseTable


def as_piece(result: Any, rows: Positions) -> Piece:
    """Return a result as `as_table` does, unless it is sparse."""
    from scipy.sparse import issparse

    if issparse(result) and result.shape[0] == len(rows):
        return SparseTable(rows, result)
    return as_table(result, rows).infer_objects()


def joined_pieces(pieces: list[Piece], shape: tuple[int, int]) -> SparseBlock:
    """Put numeric results in the order of the rows. A row that has none is missing."""
    from scipy.sparse import coo_array, vstack

    own = [
        SparseTable(p.index.to_numpy(), numbers(p)) if isinstance(p, pd.DataFrame) else p
        for p in pieces
    ]
    found, rows = vstack([coo_array(p.values) for p in own]), np.concatenate([p.rows for p in own])
    missing = np.bincount(rows, minlength=shape[0]) == 0
    return SparseBlock.counting(rows[found.row], found.col, shape, missing, found.data)


def as_table(result: Any, rows: Positions) -> pd.DataFrame:
    from scipy.sparse import issparse

    if issparse(result):
        height, width = result.shape
        require_room(height, width, "the dense result", "Have the transformer make fewer columns.")
        result = result.toarray()
    frame = pd.DataFrame(result if isinstance(result, pd.DataFrame) else np.asarray(result))
    if len(frame) != len(rows):
        raise FitError(
            f"the transformer gave {counted(len(frame), 'row')} for {len(rows):,}; it must give "
            "one for each."
        )
    return frame.set_axis(rows).set_axis(range(frame.shape[1]), axis=1)


def own_names(transformer: Any, result: Any, width: int, intake: Intake) -> list[str]:
    if isinstance(result, pd.DataFrame):
        return [str(name) for name in result.columns]
    given = [np.array(list(map(str, intake.names)), dtype=object)] if intake.sparse else []
    try:
        return [str(name) for name in transformer.get_feature_names_out(*given)]
    except AttributeError:
        # scikit-learn's own pattern, for a transformer that names nothing.
        return [f"{type(transformer).__name__.lower()}{at}" for at in range(width)]
