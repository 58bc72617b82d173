"""Nominal columns as numbers."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import FEWER_COLUMNS, flag, function, one_of, optional, require_room, text
from recipes_py.columns.batch import Batch
from recipes_py.columns.contrasts import R_NAMES, Contrast, Kind, sparse_dummies
from recipes_py.columns.frames import Name, Names, frame_of
from recipes_py.columns.levels import NOVEL_HINT
from recipes_py.columns.named_matrix import Baked, NamedMatrix
from recipes_py.errors import ArgumentError, listed, warn
from recipes_py.numerics.sparse.block import Sparsity
from recipes_py.numerics.sparse.matrix import Matrix
from recipes_py.params.tunable import arg
from recipes_py.steps.core.levels import LevelCounts, LevelStep
from recipes_py.steps.core.sparse import sparse_arg
from recipes_py.steps.core.step import FittedStep

Naming: TypeAlias = Callable[[Any, Any], str]
"""From a column's name and a level to the name of a new column."""


def naming_arg() -> Any:
    return arg(optional(function), None, hint="Callable[[Any, Any], str] | None")


def dummy_names(naming: Naming | None, column: Name, labels: Iterable[Hashable]) -> list[str]:
    if naming is None:
        return [f"{column}_{label}" for label in labels]
    return [text("the result of naming", naming(column, label)) for label in labels]


def _contrasts(name: str, value: Any) -> str | dict[str, str]:
    known = one_of(*R_NAMES)
    if not isinstance(value, Mapping):
        return str(known(name, value))
    keys = one_of("unordered", "ordered")
    return {keys(f"a key of {name}", key): known(name, each) for key, each in value.items()}


@frozen(kw_only=True, eq=False)
class FittedDummy(FittedStep):
    contrasts: tuple[Contrast, ...]
    names: Names

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        require_room(len(x), len(self.names), "the dummies", FEWER_COLUMNS)
        values, start = np.zeros((len(x), len(self.names)), order="F"), 0
        for name, contrast in self.contrasts_by_column.items():
            stop = start + len(contrast.labels)
            contrast.encode(contrast.codes_of(x[name], NOVEL_HINT), out=values[:, start:stop])
            start = stop
        return frame_of(values, self.names, x)

    def bake_batch(self, rows: Batch, names: Names, sparse: Sparsity) -> Baked:
        x = rows.columns(names)
        if not sparse_dummies(self.contrasts, len(x), sparse):
            return self.bake(x)
        pairs = self.contrasts_by_column.items()
        blocks = [each.block(each.codes_of(x[name], NOVEL_HINT)) for name, each in pairs]
        return NamedMatrix(self.names, Matrix.of(blocks))

    @property
    def contrasts_by_column(self) -> Mapping[Name, Contrast]:
        return dict(zip(self.columns, self.contrasts, strict=True))

    def tidy(self) -> pd.DataFrame:
        pairs = zip(self.columns, self.contrasts, strict=True)
        rows = [(name, label) for name, contrast in pairs for label in contrast.labels]
        return pd.DataFrame(rows, columns=["terms", "columns"])


@frozen(kw_only=True)
class StepDummy(LevelStep):
    """Replace each nominal column with a 0/1 column, `<column>_<level>`, for each later level.

    The first level is the reference, and gets none. An ordered categorical gets orthogonal
    polynomial contrasts, `<column>_1`, `<column>_2` and so on, unless `one_hot` is set. A missing
    value or an unknown level gives missing dummies.

    Of the other contrasts, "contr.SAS" leaves out the last level, "contr.sum" gives it -1 in every
    column, "contr.helmert" sets each level against those before it, and "contr.poly" is as for
    ordered columns.

    With `sparse="auto"` the dummies are stored as sparse if there are at least 100, with half a
    million cells, and at most 5% of the cells are not zero (25% in a very large table).

    Args:
        one_hot: Give every level a column, the first too.
        contrasts: How to code unordered columns, or a mapping for "unordered" and "ordered" ones.
        naming: A function from a column's name and a level to the new column's name.

    Examples:
        >>> d = pd.DataFrame({"pet": ["cat", "dog", "fish"]})
        >>> rec = recipe("~ .", data=d).step_dummy("pet")
        >>> rec.prep().bake().to_dict("list")
        {'pet_dog': [0.0, 1.0, 0.0], 'pet_fish': [0.0, 0.0, 1.0]}
    """

    one_hot: bool = arg(flag, False)
    contrasts: str | Mapping[str, str] = arg(_contrasts, "contr.treatment")
    naming: Naming | None = naming_arg()
    sparse: Sparsity = sparse_arg()
    keep_original_cols: bool = arg(flag, False)

    in_place = False
    row_wise = True
    tidy_columns = ("columns",)

    def __attrs_post_init__(self) -> None:
        if self.one_hot and self.contrasts != "contr.treatment":
            raise ArgumentError("`contrasts` has no use with `one_hot=True`.")

    def prep_levels(self, columns: Mapping[Name, LevelCounts]) -> FittedDummy:
        contrasts = {n: Contrast(each.levels, self._kind(each.type)) for n, each in columns.items()}
        if bare := [name for name, each in contrasts.items() if not each.labels]:
            warn(f"columns with a single level give no dummies: {listed(bare)}.")
        names = [dummy_names(self.naming, name, each.labels) for name, each in contrasts.items()]
        return FittedDummy(
            columns=tuple(columns), contrasts=tuple(contrasts.values()), names=tuple(chain(*names))
        )

    def _kind(self, type: str) -> Kind:
        if self.one_hot:
            return "one_hot"
        given = {"unordered": self.contrasts} if isinstance(self.contrasts, str) else self.contrasts
        if type == "ordered":
            return R_NAMES[given.get("ordered", "contr.poly")]
        return R_NAMES[given.get("unordered", "contr.treatment")]
