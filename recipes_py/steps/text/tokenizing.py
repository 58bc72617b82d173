"""Splitting texts into tokens."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache
from itertools import filterfalse
from typing import Any

import numpy as np
import pandas as pd
from attrs import astuple, frozen

from recipes_py.arguments import flag, function, one_of, optional, text, whole
from recipes_py.columns.frames import Name, names_of
from recipes_py.columns.levels import distinct_texts
from recipes_py.columns.schema import TEXT
from recipes_py.columns.tokens import Documents, Tokens
from recipes_py.errors import ArgumentError
from recipes_py.params import text as parameters
from recipes_py.params.tunable import Tune, arg
from recipes_py.steps.core.levels import FittedByColumn
from recipes_py.steps.core.remembering import remembered
from recipes_py.steps.core.step import Context, Step
from recipes_py.steps.encoding.multi_dummies import Splitter
from recipes_py.steps.encoding.patterns import regex
from recipes_py.steps.text.base import checked
from recipes_py.steps.text.ngrams import ngrams

_OPTIONS: dict[str, dict[str, Any]] = {
    "words": {"lowercase": True, "strip_punct": True, "strip_numeric": False},
    "characters": {"lowercase": True, "strip_non_alphanum": True},
    "ngrams": {"lowercase": True, "n": 3, "n_min": None, "ngram_delim": " "},
    "character_shingles": {"lowercase": True, "strip_non_alphanum": True, "n": 3, "n_min": None},
    "regex": {"lowercase": False, "pattern": r"\s+"},
}
"""The options of each kind of token, with their defaults."""

_EVERY_OPTION = tuple(dict.fromkeys(name for each in _OPTIONS.values() for name in each))


@frozen(kw_only=True)
class Tokenizer:
    token: str
    custom: Callable[[str], Iterable[str]] | None = None
    lowercase: bool = False
    strip_punct: bool = True
    strip_numeric: bool = False
    strip_non_alphanum: bool = True
    n: int = 1
    n_min: int | None = None
    ngram_delim: str = ""
    pattern: str = ""

    def documents(self, texts: list[str]) -> Documents:
        if self.custom is not None:
            own = self.custom
            return Documents.of([checked(own, "custom_token", t) if t else [] for t in texts])
        if self.token == "regex":
            split = Splitter(self.pattern, between=True).labels
            return Documents.of(split(map(str.lower, texts) if self.lowercase else texts))
        characters = self.token.startswith("character")
        # No token spans a space, so the slow rules are run once on each distinct run without one.
        runs = Documents.of(map(_runs if characters else str.split, texts))
        split_run = self._characters if characters else self._words
        tokens = runs.replaced(
            Documents.of(map(split_run, map(self._plain, runs.vocabulary.tolist())))
        )
        return ngrams(tokens, self.n_min or self.n, self.n, self.ngram_delim)

    def _plain(self, run: str) -> str:
        if not run.isascii():
            run = unicodedata.normalize("NFC", run).replace("\u2019", "'")
        return run.lower() if self.lowercase else run

    def _words(self, run: str) -> list[str]:
        plain = run.isascii() and run.isalnum()
        words: list[str] = [run] if plain else list(filter(None, _pattern("boundary").split(run)))
        if self.strip_punct and not plain:
            words = list(filter(_pattern("content").search, words))
        return (
            list(filterfalse(_pattern("number").fullmatch, words)) if self.strip_numeric else words
        )

    def _characters(self, run: str) -> list[str]:
        found: list[str] = _pattern("character").findall(run)
        return list(filter(_pattern("content").search, found)) if self.strip_non_alphanum else found


_runs = re.compile(r"\S+|\s").findall


@cache
def _pattern(name: str) -> Any:
    """Return a pattern that needs Unicode's own rules, which Python's `re` lacks."""
    import regex

    return regex.compile(
        {
            "boundary": r"(?V1w)\b",
            "character": r"\X",
            "content": r"[\p{L}\p{N}\p{Emoji_Presentation}\p{Extended_Pictographic}]",
            "number": r"\d[\d.,']*",
        }[name]
    )


@frozen(eq=False)
class _Corpus:
    """The texts that a search has met, with their tokens."""

    places: dict[str, int]
    documents: Documents

    def including(self, texts: list[str], tokenizer: Tokenizer) -> _Corpus:
        if not (new := [each for each in dict.fromkeys(texts) if each not in self.places]):
            return self
        places = self.places | {each: at for at, each in enumerate(new, start=len(self.places))}
        documents = tokenizer.documents(new)
        return _Corpus(places, Documents.joined([self.documents, documents]))


@frozen(kw_only=True, eq=False)
class FittedTokenize(FittedByColumn):
    tokenizer: Tokenizer

    def bake_column(self, name: Name, column: pd.Series[Any]) -> Tokens:
        codes, texts = distinct_texts(column)
        # A missing value has the code -1, and so is this empty text.
        texts.append("")
        store, key = remembered(), (name, *astuple(self.tokenizer, recurse=False))
        known = store.get(key) or _Corpus({}, Documents.of([]))
        corpus = store[key] = known.including(texts, self.tokenizer)
        places = np.fromiter(map(corpus.places.__getitem__, texts), np.intp, len(texts))
        return Tokens(corpus.documents, places[codes])

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(value=self.tokenizer.token)


@frozen(kw_only=True)
class StepTokenize(Step):
    """Split each text into a list of tokens, for the other text steps to work on.

    Words are found by Unicode's rules, so "don't" and "3.14" are one word each. Scripts without
    spaces, such as Chinese and Thai, come as single characters. Unlike R, it keeps emoji as tokens,
    and reads a curly apostrophe as a straight one. A missing text has no tokens, like an empty one.

    Each Chinese character or Thai letter is a token, so follow with `step_ngram`, or give a word
    splitter as `custom_token`.

    Args:
        token: "words", "characters", "ngrams" of words, "character_shingles", which are n-grams of
            characters, or "regex". Can be `tune()`.
        custom_token: A function from one text to its tokens, to use instead.
        lowercase: Use small letters. It is True by default, except for "regex".
        strip_punct: For "words", leave out punctuation (True).
        strip_numeric: For "words", leave out numbers (False).
        strip_non_alphanum: For characters, leave out spaces and punctuation (True).
        n: The length of an n-gram (3).
        n_min: The length of the shortest n-gram (`n`).
        ngram_delim: What joins the words of an n-gram (" ").
        pattern: For "regex", a Python regular expression for what lies between tokens (spaces).

    Examples:
        >>> d = pd.DataFrame({"review": ["Don't buy it!", "Très bon 👍"]})
        >>> rec = recipe("~ .", data=d).step_tokenize("review")
        >>> rec.prep().bake()["review"].tolist()
        [["don't", 'buy', 'it'], ['très', 'bon', '👍']]
    """

    token: str = arg(one_of(*_OPTIONS), "words", tunable=parameters.token())
    custom_token: Callable[[str], Iterable[str]] | None = arg(optional(function), None)
    lowercase: bool | None = arg(optional(flag), None)
    strip_punct: bool | None = arg(optional(flag), None)
    strip_numeric: bool | None = arg(optional(flag), None)
    strip_non_alphanum: bool | None = arg(optional(flag), None)
    n: int | None = arg(optional(whole(1)), None)
    n_min: int | None = arg(optional(whole(1)), None)
    ngram_delim: str | None = arg(optional(text), None)
    pattern: str | None = arg(optional(regex), None)

    accepts = TEXT
    columnwise = row_wise = True
    tidy_columns = ("value",)

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.token, Tune):
            self._tokenizer()

    def prep(self, x: pd.DataFrame, context: Context) -> FittedTokenize:
        return FittedTokenize(columns=names_of(x), tokenizer=self._tokenizer())

    def _tokenizer(self) -> Tokenizer:
        given = {n: value for n in _EVERY_OPTION if (value := getattr(self, n)) is not None}
        own = {} if self.custom_token else _OPTIONS[self.token]
        if idle := [name for name in given if name not in own]:
            way = "`custom_token`" if self.custom_token else f"token={self.token!r}"
            raise ArgumentError(f"`{idle[0]}` has no use with {way}.")
        tokenizer = Tokenizer(token=self.token, custom=self.custom_token, **(own | given))
        if (tokenizer.n_min or 1) > tokenizer.n:
            raise ArgumentError(f"`n_min` must be at most `n`, which is {tokenizer.n}.")
        return tokenizer
