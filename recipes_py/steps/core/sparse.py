"""What the steps share whose results are mostly zeros."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any

import pandas as pd
from attrs import frozen

from recipes_py.arguments import one_of
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names, frame_of
from recipes_py.columns.named_matrix import Baked, NamedMatrix
from recipes_py.numerics.sparse.block import SparseBlock, Sparsity
from recipes_py.numerics.sparse.matrix import Matrix, dense
from recipes_py.params.tunable import arg
from recipes_py.steps.core.step import FittedStep


def sparse_arg() -> Any:
    return arg(one_of("auto", "yes", "no"), "auto", hint="str")


@frozen(kw_only=True, eq=False)
class FittedBlocks(FittedStep):
    """The fitted form of a step that makes sparse blocks. Its `sparse` says if they stay so."""

    names: Names

    @abstractmethod
    def blocks(self, x: pd.DataFrame) -> list[SparseBlock]:
        """Return the blocks that, side by side, have the `names`."""

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        return frame_of(dense(Matrix.of(self.blocks(x))), self.names, x)

    def bake_batch(self, rows: Batch, names: Names, sparse: Sparsity) -> Baked:
        return NamedMatrix(self.names, Matrix.of(self.blocks(rows.columns(names))))
