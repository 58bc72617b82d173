"""How columns reach a scikit-learn transformer, and how its results come back."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import require_room
from recipes_py.columns.frames import Name, Names, names_of, numbers, pick
from recipes_py.columns.levels import UNKNOWN, Levels, level_codes
from recipes_py.columns.schema import NOMINAL, NUMERIC, types_by_name
from recipes_py.errors import FitError, counted
from recipes_py.numerics.arrays import Mask, Positions
from recipes_py.steps.core.step import Context


@frozen(eq=False)
class Intake:
    """How columns reach a transformer: the same way, however a frame happens to store them."""

    names: Names
    numeric: Names
    levels: dict[Name, Levels]
    """The levels that the training rows have, for each nominal column. Free text has none."""

    @classmethod
    def of(cls, x: pd.DataFrame, context: Context) -> Intake:
        types, levels = types_by_name(x), {}
        for name in [name for name, type in types.items() if type in NOMINAL - NUMERIC]:
            known = context.levels(name, many=True)
            seen = np.unique(level_codes(x[name], known))
            levels[name] = tuple([known[code] for code in seen[seen >= 0]])
        return cls(names_of(x), tuple([n for n, type in types.items() if type in NUMERIC]), levels)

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
        plain = pick(pd.concat(parts, axis=1), self.names).copy()
        return plain.set_axis([str(name) for name in self.names], axis=1)

    def missing(self, x: pd.DataFrame) -> Mask:
        """Where the rows have missing values, infinite values and unknown levels."""
        unknown = [level_codes(x[n], each) == UNKNOWN for n, each in self.levels.items() if each]
        infinite = np.isinf(numbers(pick(x, self.numeric)))
        return np.column_stack([x.isna().to_numpy(), infinite, *unknown])


def as_input(transformer: Any, plain: pd.DataFrame, rows: Positions) -> Any:
    """A copy of some rows, which the transformer may overwrite. Vectorizers take one column."""
    from sklearn.base import BaseEstimator
    from sklearn.pipeline import FeatureUnion, Pipeline
    from sklearn.utils import get_tags

    taken = plain.take(rows).copy()
    while isinstance(transformer, Pipeline | FeatureUnion):
        inner = getattr(transformer, "steps", None) or transformer.transformer_list
        transformer = next((each for _, each in inner if not isinstance(each, str | None)), None)
    if isinstance(transformer, BaseEstimator) and plain.shape[1] == 1:
        takes = get_tags(transformer).input_tags
        if takes.string and not takes.two_d_array:
            return taken.iloc[:, 0]
    return taken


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


def own_names(transformer: Any, result: Any, width: int) -> list[str]:
    if isinstance(result, pd.DataFrame):
        return [str(name) for name in result.columns]
    try:
        return [str(name) for name in transformer.get_feature_names_out()]
    except AttributeError:
        # scikit-learn's own pattern, for a transformer that names nothing.
        return [f"{type(transformer).__name__.lower()}{at}" for at in range(width)]
