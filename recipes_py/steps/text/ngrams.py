"""Runs of tokens as tokens."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import Default, instance, whole
from recipes_py.columns.frames import Name, names_of
from recipes_py.columns.tokens import Documents, Tokens, coded
from recipes_py.errors import ArgumentError
from recipes_py.params import text as parameters
from recipes_py.params.tunable import Tune, arg
from recipes_py.steps.core.levels import FittedByColumn
from recipes_py.steps.core.step import Context
from recipes_py.steps.text.base import TokenStep, tokens_of


def ngrams(documents: Documents, shortest: int, longest: int, delim: str) -> Documents:
    """Return each document's runs of so many tokens, the shortest runs first."""
    if longest == 1:
        return documents
    words, owners = documents.vocabulary.to_numpy(), documents.owners
    at, codes, labels = np.arange(len(owners)), documents.codes, words
    found = [(owners, codes, labels)]
    for size in range(2, min(longest, int(np.diff(documents.starts).max(initial=0))) + 1):
        # Each distinct run is spelled once, from a shorter run and the word that follows it.
        fits = at + size <= documents.starts[owners[at] + 1]
        at = at[fits]
        codes, pairs = pd.factorize(codes[fits] * len(words) + documents.codes[at + size - 1])
        labels = labels[pairs // len(words)] + delim + words[pairs % len(words)]
        found.append((owners[at], codes, labels))
    found = found[shortest - 1 :] or [(owners[:0], codes[:0], labels[:0])]
    places, vocabulary = coded(np.concatenate([labels for *_, labels in found]))
    edges = np.cumsum([0, *(len(labels) for *_, labels in found)])
    codes = np.concatenate(
        [places[edge + own] for edge, (_, own, _) in zip(edges, found, strict=False)]
    )
    owners = np.concatenate([own for own, *_ in found])
    starts = np.append(0, np.cumsum(np.bincount(owners, minlength=len(documents))))
    return Documents(vocabulary, codes[np.argsort(owners, kind="stable")], starts)


@frozen(kw_only=True, eq=False)
class FittedNgram(FittedByColumn):
    shortest: int
    longest: int
    delim: str

    def bake_column(self, name: Name, column: pd.Series[Any]) -> Tokens:
        runs = partial(ngrams, shortest=self.shortest, longest=self.longest, delim=self.delim)
        return tokens_of(column).through(("ngrams", self.shortest, self.longest, self.delim), runs)


@frozen(kw_only=True)
class StepNgram(TokenStep):
    """Replace tokens with their n-grams, which are runs of neighbouring tokens.

    Args:
        num_tokens: The length of the longest run. Can be `tune()`.
        min_num_tokens: The length of the shortest. If it is not given, it is at most `num_tokens`.
        delim: What joins the tokens of a run.

    Examples:
        >>> d = pd.DataFrame({"review": ["not very good"]})
        >>> rec = recipe("~ .", data=d).step_tokenize("review")
        >>> rec = rec.step_ngram("review", num_tokens=2, min_num_tokens=1)
        >>> rec.prep().bake()["review"].tolist()
        [['not', 'very', 'good', 'not_very', 'very_good']]
    """

    num_tokens: int = arg(whole(1), 3, tunable=parameters.num_tokens())
    min_num_tokens: int = arg(whole(1), Default(3))
    delim: str = arg(instance(str, "a string"), "_")

    columnwise = row_wise = True

    def __attrs_post_init__(self) -> None:
        settled = isinstance(self.num_tokens, Tune) or isinstance(self.min_num_tokens, Default)
        if not settled and self.min_num_tokens > self.num_tokens:
            raise ArgumentError(
                f"`min_num_tokens` must be at most `num_tokens`, {self.num_tokens}."
            )

    def prep(self, x: pd.DataFrame, context: Context) -> FittedNgram:
        shortest, longest = int(min(self.min_num_tokens, self.num_tokens)), self.num_tokens
        return FittedNgram(
            columns=names_of(x), shortest=shortest, longest=longest, delim=self.delim
        )
