"""A column of tokenised texts. Taking its rows, or keeping some of its tokens, copies no text."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from itertools import count, pairwise
from typing import Any

import numpy as np
import pandas as pd
from attrs import field, frozen
from pandas.api.extensions import ExtensionArray, ExtensionDtype, take

from recipes_py.numerics.arrays import Floats, Mask, Positions, positions_in_runs
from recipes_py.numerics.sparse.block import SparseBlock


@frozen(eq=False)
class Documents:
    """Lists of tokens, each as positions in a vocabulary."""

    vocabulary: pd.Index[Any]
    codes: Positions
    starts: Positions
    """Where each document's codes start, and last where they all end."""
    derived: dict[Hashable, Any] = field(factory=dict, init=False)
    """What steps have made of all these documents, kept for the other folds."""

    @classmethod
    def of(cls, lists: Iterable[Sequence[str]]) -> Documents:
        """Code some lists one by one, so that their tokens are never all held as text."""
        places, codes, starts = _numbering(), list[int](), [0]
        for tokens in lists:
            codes += map(places.__getitem__, tokens)
            starts.append(len(codes))
        vocabulary = pd.Index(list(places), dtype=object)
        return cls(vocabulary, np.fromiter(codes, np.intp, len(codes)), np.array(starts))

    @classmethod
    def joined(cls, parts: Sequence[Documents]) -> Documents:
        """Return the documents of several sets, one set after another."""
        places, vocabulary = coded(np.concatenate([each.vocabulary for each in parts]))
        edges = np.cumsum([0, *(len(each.vocabulary) for each in parts)])
        codes = [places[edge + each.codes] for edge, each in zip(edges, parts, strict=False)]
        sizes = np.concatenate([np.diff(each.starts) for each in parts])
        return cls(vocabulary, np.concatenate(codes), np.append(0, np.cumsum(sizes)))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def owners(self) -> Positions:
        """The document of each code."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    @cached_property
    def counts(self) -> Any:
        """A SciPy matrix of documents by tokens."""
        shape = len(self), len(self.vocabulary)
        return SparseBlock.counting(self.owners, self.codes, shape).stored

    @cached_property
    def presence(self) -> Any:
        return self.counts.sign()

    def take(self, rows: Positions) -> Documents:
        sizes = self.starts[rows + 1] - self.starts[rows]
        codes = self.codes[positions_in_runs(self.starts[rows], sizes)]
        return Documents(self.vocabulary, codes, np.append(0, np.cumsum(sizes)))

    def keeping(self, kept: Mask) -> Documents:
        """Return the documents with only some tokens of the vocabulary."""
        own = kept[self.codes]
        before = np.append(0, np.cumsum(own))
        codes = (np.cumsum(kept) - 1)[self.codes[own]]
        return Documents(self.vocabulary[kept], codes, before[self.starts])

    def replaced(self, parts: Documents) -> Documents:
        """Put in each token's place the tokens of its document among `parts`, which may be none."""
        pieces = parts.take(self.codes)
        return Documents(pieces.vocabulary, pieces.codes, pieces.starts[self.starts])

    def lists(self) -> list[list[str]]:
        tokens, edges = self.vocabulary.to_numpy()[self.codes].tolist(), self.starts.tolist()
        return [tokens[start:stop] for start, stop in pairwise(edges)]


def coded(values: Any) -> tuple[Positions, pd.Index[Any]]:
    """Return the position of each of some texts among the distinct ones, and those."""
    places = _numbering()
    codes = np.fromiter(map(places.__getitem__, values.tolist()), np.intp, len(values))
    return codes, pd.Index(list(places), dtype=object)


def _numbering() -> dict[str, int]:
    """Return a dict that numbers each new key. pandas' `factorize` ends a text at a zero byte."""
    return defaultdict(count().__next__)


class TokenDtype(ExtensionDtype):
    name, type = "tokens", list

    @classmethod
    def construct_array_type(cls) -> Any:
        return Tokens


class Tokens(ExtensionArray):
    """Each row is one of some documents, of whose vocabulary only a part may be `kept`."""

    def __init__(self, documents: Documents, rows: Positions, kept: Mask | None = None) -> None:
        self.documents, self.rows, self.kept = documents, rows, kept

    @classmethod
    def of(cls, lists: Sequence[Sequence[str]]) -> Tokens:
        return cls(Documents.of(lists), np.arange(len(lists)))

    def through(self, key: Hashable, change: Callable[[Documents], Documents]) -> Tokens:
        """Change every document. For each `key` that is done once, whichever rows ask for it."""
        if self.kept is not None:
            own = self.documents.take(self.rows).keeping(self.kept)
            return Tokens(change(own), np.arange(len(self)))
        if key not in (derived := self.documents.derived):
            derived[key] = change(self.documents)
        return Tokens(derived[key], self.rows)

    def places(self, tokens: Sequence[str]) -> Positions:
        """Return where some tokens stand in the vocabulary, or -1 for those that are not kept."""
        at = self.documents.vocabulary.get_indexer(pd.Index(tokens, dtype=object))
        return at if self.kept is None else np.where(np.append(self.kept, False)[at], at, -1)

    def totals(self, weights: Floats | None, *, once_each: bool = False) -> pd.Series[float]:
        """Return how often each token that these rows have occurs, or in how many of the rows."""
        counts = self.documents.presence if once_each else self.documents.counts
        times = np.bincount(self.rows, weights, len(self.documents))
        totals = times @ counts * (1 if self.kept is None else self.kept)
        return pd.Series(totals[totals > 0], self.documents.vocabulary[totals > 0], dtype=float)

    def counts(self, tokens: Sequence[str]) -> Any:
        """Return a SciPy matrix of these rows by some tokens."""
        at = self.places(tokens)
        found = np.flatnonzero(at >= 0)
        # Going by way of columns leaves each row's cells in order, without a sort.
        own = self.documents.counts[self.rows].tocsc()[:, at[found]].tocsr()
        return type(own)((own.data, found[own.indices], own.indptr), shape=(len(self), len(at)))

    def lists(self) -> list[list[str]]:
        own = self.documents.take(self.rows)
        return (own if self.kept is None else own.keeping(self.kept)).lists()

    # What follows is pandas' contract for an array.

    dtype = TokenDtype()

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, key: Any) -> Any:
        if pd.api.types.is_integer(key):
            return self.take([key]).lists()[0]
        return Tokens(self.documents, self.rows[key], self.kept)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.fromiter(self.lists(), object, len(self))

    def isna(self) -> Mask:
        return np.zeros(len(self), dtype=bool)

    def copy(self) -> Tokens:
        return self[:]  # type: ignore[no-any-return]

    def take(self, indices: Any, *, allow_fill: bool = False, fill_value: Any = None) -> Tokens:
        rows: Any = take(self.rows, indices, allow_fill=allow_fill, fill_value=-1)
        if not (rows < 0).any():
            return Tokens(self.documents, rows, self.kept)
        # A row that is not there has no tokens.
        documents = Documents.joined([Documents.of([[]]), self.documents])
        return Tokens(documents, rows + 1, self.kept)

    def _values_for_argsort(self) -> Any:
        return np.fromiter(map(tuple, self.lists()), object, len(self))

    def _values_for_factorize(self) -> tuple[Any, None]:
        return self._values_for_argsort(), None

    @classmethod
    def _from_factorized(cls, values: Any, original: Tokens) -> Tokens:
        return cls.of(values)

    @classmethod
    def _from_sequence(cls, scalars: Any, *, dtype: Any = None, copy: bool = False) -> Tokens:
        return (
            scalars
            if isinstance(scalars, Tokens)
            else cls.of([each if pd.api.types.is_list_like(each) else [] for each in scalars])
        )

    @classmethod
    def _concat_same_type(cls, to_concat: Sequence[Tokens]) -> Tokens:
        return cls.of([tokens for each in to_concat for tokens in each.lists()])


def with_token_lists(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a frame whose columns of tokens hold plain lists, as a user gets them."""
    dtypes = frame.dtypes.tolist()
    if TokenDtype not in set(map(type, dtypes)):
        return frame
    frame = frame.copy(deep=False)
    for at in [at for at, dtype in enumerate(dtypes) if isinstance(dtype, TokenDtype)]:
        frame.isetitem(at, np.asarray(frame.iloc[:, at].array))
    return frame
