"""What a fit remembers of a text column, in case new data brings that column as numbers."""

from __future__ import annotations

from typing import Any, TypeAlias

import pandas as pd

from recipes_py.columns.levels import Levels, as_read, as_text, misreadable
from recipes_py.errors import ColumnTypeError

Spellings: TypeAlias = Levels | int
"""The values that could be misread, or the width to which zeros pad every code, or `FORGOTTEN`."""

FORGOTTEN = 0
_MOST_VALUES = 15
"""Text with more distinct numbers than this is taken for identifiers, which a fit must not keep."""
_EXACT_DIGITS = 15


def spellings_of(column: pd.Series[Any]) -> Spellings | None:
    """Return the least that turns numbers back into a column's text, or None if it is not text."""
    if not (odd := misreadable(column)):
        return odd
    are_levels = len(odd) <= _MOST_VALUES or isinstance(column.dtype, pd.CategoricalDtype)
    codes = [text for text in map(str, column.dropna().unique()) if as_read(text) is not None]
    width = len(str(odd[0]))
    padded = all(len(code) == width and code.isdigit() for code in [*codes, *map(str, odd)])
    if padded and (width <= _EXACT_DIGITS or not are_levels):
        return width
    return odd if are_levels else FORGOTTEN


def respelled(column: pd.Series[Any], spellings: Spellings) -> pd.Series[Any]:
    """Return numbers or booleans as the text that they were read from."""
    if isinstance(spellings, tuple):
        return as_text(column, spellings)
    rounded = column.dtype.kind == "f" and (column.abs() >= 2**53).any()
    if rounded or (spellings == FORGOTTEN and column.notna().any()):
        raise ColumnTypeError(
            f"column {column.name!r} was text in training, and its numbers do not show how that "
            "text was written. Read the column as text, as with read_csv(dtype=str)."
        )
    texts = as_text(column, ())
    padded = {text: text.zfill(spellings) for text in texts.dropna().unique() if text.isdigit()}
    return pd.Series([padded.get(text, text) for text in texts], column.index, dtype=object)
