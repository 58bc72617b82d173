"""A fixed number of columns for any number of tokens or levels, chosen by their hashes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, text, whole
from recipes_py.columns.frames import Name, Names, names_of
from recipes_py.columns.levels import distinct_texts
from recipes_py.columns.schema import NOMINAL
from recipes_py.numerics.sparse.block import SparseBlock, Sparsity
from recipes_py.params import text as parameters
from recipes_py.params.tunable import arg
from recipes_py.steps.core.sparse import FittedBlocks, sparse_arg
from recipes_py.steps.core.step import Context, Step
from recipes_py.steps.text.base import TokenStep, tokens_of

_SEEDS = 3_120_602_769, 79_193_439
"""MurmurHash3's seeds for the column and for the sign. With these, the results are R's."""

MOST_TERMS = 2**20


def _hashes(texts: Sequence[str], width: int, *, signed: bool) -> Any:
    """Return a SciPy matrix with a row for each text, which has 1 or -1 in the text's column."""
    from sklearn.utils import murmurhash3_32

    keys = [each.encode(errors="surrogatepass") for each in texts]
    columns, signs = (
        np.array([murmurhash3_32(key, seed, positive=True) for key in own], dtype=np.int64)
        for seed, own in zip(_SEEDS, (keys, keys if signed else ()), strict=True)
    )
    values = np.where(signs >= 2**31, -1.0, 1.0) if signed else None
    rows, shape = np.arange(len(keys)), (len(keys), width)
    return SparseBlock.counting(rows, columns % width, shape, values=values).stored


def _names(prefix: str, columns: Iterable[Name], width: int) -> Names:
    numbers = [str(at).zfill(len(str(width))) for at in range(1, width + 1)]
    return tuple([f"{prefix}_{name}_{number}" for name in columns for number in numbers])


@frozen(kw_only=True, eq=False)
class FittedTexthash(FittedBlocks):
    signed: bool
    width: int

    def blocks(self, x: pd.DataFrame) -> list[SparseBlock]:
        return [self._block(x[name]) for name in self.columns]

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(value=self.signed, length=self.width)

    def _block(self, column: pd.Series[Any]) -> SparseBlock:
        tokens, key = tokens_of(column), ("hashes", self.width, self.signed)
        documents = tokens.documents
        if key not in documents.derived:
            texts = documents.vocabulary.tolist()
            documents.derived[key] = _hashes(texts, self.width, signed=self.signed)
        kept = slice(None) if tokens.kept is None else np.flatnonzero(tokens.kept)
        return SparseBlock.of(documents.counts[tokens.rows][:, kept] @ documents.derived[key][kept])


@frozen(kw_only=True)
class StepTexthash(TokenStep):
    """Count tokens in a fixed number of columns, `texthash_<column>_0001` and so on.

    A token's hash chooses its column, so nothing is learned, and new tokens are counted too. Tokens
    that share a column cannot be told apart. The hashes are R's, and the same in every process.

    Args:
        signed: Count half of the tokens as -1, so that those in one column tend to cancel. Can be
            `tune()`.
        num_terms: The number of columns, up to 2**20. Can be `tune()`.
        prefix: How the names of the new columns start.

    Examples:
        >>> d = pd.DataFrame({"review": ["good good value", "poor"]})
        >>> rec = recipe("~ .", data=d).step_tokenize("review")
        >>> rec = rec.step_texthash("review", num_terms=4, signed=False)
        >>> rec.prep().bake().sum(axis=1).tolist()
        [3.0, 1.0]
    """

    signed: bool = arg(flag, True, tunable=parameters.signed_hash())
    num_terms: int = arg(whole(1, MOST_TERMS), 1024, tunable=parameters.num_hash())
    prefix: str = arg(text, "texthash")
    sparse: Sparsity = sparse_arg()
    keep_original_cols: bool = arg(flag, False)

    in_place = False
    row_wise = True
    tidy_columns = ("value", "length")

    def prep(self, x: pd.DataFrame, context: Context) -> FittedTexthash:
        columns, width = names_of(x), self.num_terms
        names = _names(self.prefix, columns, width)
        return FittedTexthash(columns=columns, names=names, signed=self.signed, width=width)


@frozen(kw_only=True, eq=False)
class FittedDummyHash(FittedBlocks):
    signed: bool
    width: int
    collapse: bool

    def blocks(self, x: pd.DataFrame) -> list[SparseBlock]:
        columns = [x[name] for name in self.columns]
        if self.collapse:
            # Without a mark between them, "1" and "12" would be the same as "11" and "2".
            parts = [
                np.array([*texts, ""], dtype=object)[codes] + "\x1f"
                for codes, texts in map(distinct_texts, columns)
            ]
            columns = [pd.Series(np.sum(parts, axis=0), dtype=object)]
        return list(map(self._block, columns))

    def tidy(self) -> pd.DataFrame:
        return (
            super().tidy().assign(value=self.signed, num_terms=self.width, collapse=self.collapse)
        )

    def _block(self, column: pd.Series[Any]) -> SparseBlock:
        codes, texts = distinct_texts(column)
        rows = np.flatnonzero(codes >= 0)
        levels = SparseBlock.counting(rows, codes[rows], (len(codes), len(texts))).stored
        return SparseBlock.of(levels @ _hashes(texts, self.width, signed=self.signed))


@frozen(kw_only=True)
class StepDummyHash(Step):
    """Replace a nominal column with a fixed number of dummies, `dummyhash_<column>_01` and so on.

    A level's hash chooses its column, so it suits ids, and a new level needs no step of its own.
    Levels that share a column cannot be told apart. A missing value gives zeros.

    Args:
        signed: Give half of the levels -1 in place of 1. Can be `tune()`.
        num_terms: The number of columns, up to 2**20. Can be `tune()`.
        collapse: Hash each row's levels of all the selected columns together, as one level.
        prefix: How the names of the new columns start.

    Examples:
        >>> d = pd.DataFrame({"user": ["u17", "u4242", "u17"]})
        >>> rec = recipe("~ .", data=d).step_dummy_hash("user", num_terms=2, signed=False)
        >>> list(rec.prep().bake())
        ['dummyhash_user_1', 'dummyhash_user_2']
    """

    signed: bool = arg(flag, True, tunable=parameters.signed_hash())
    num_terms: int = arg(whole(1, MOST_TERMS), 32, tunable=parameters.num_hash())
    collapse: bool = arg(flag, False)
    prefix: str = arg(text, "dummyhash")
    sparse: Sparsity = sparse_arg()
    keep_original_cols: bool = arg(flag, False)

    accepts = NOMINAL
    in_place = False
    row_wise = True
    tidy_columns = ("value", "num_terms", "collapse")

    def prep(self, x: pd.DataFrame, context: Context) -> FittedDummyHash:
        columns = names_of(x)
        stems = ["_".join(map(str, columns))] if self.collapse else columns
        return FittedDummyHash(
            columns=columns,
            names=_names(self.prefix, stems, self.num_terms),
            signed=self.signed,
            width=self.num_terms,
            collapse=self.collapse,
        )
