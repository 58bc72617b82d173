"""Steps that change or drop tokens one by one: stop words and stems."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, function, must_be, one_of, optional, text
from recipes_py.columns.frames import Name, names_of
from recipes_py.columns.tokens import Documents, Tokens
from recipes_py.params.tunable import arg
from recipes_py.steps.core.levels import FittedByColumn
from recipes_py.steps.core.remembering import remembered
from recipes_py.steps.core.step import Context
from recipes_py.steps.text.base import TokenStep, tokens_of


def word_list(name: str, value: Any) -> tuple[str, ...]:
    """Check an argument that lists words, and drop any repeats."""
    words = list(value) if pd.api.types.is_list_like(value) else None
    if words is None or not all(isinstance(word, str) for word in words):
        raise must_be(name, "a list of words", value, wrong_type=True)
    return tuple(
        sorted(words) if isinstance(value, set | frozenset) else dict.fromkeys(map(str, words))
    )


def _language(name: str, value: Any, known: Iterable[str]) -> str:
    """Check a language, which is given by its English name or its code, and return the name."""
    from stop_words import LANGUAGE_MAPPING

    language = {"no": "norwegian", **LANGUAGE_MAPPING}.get(text(name, value), value)
    if language not in (known := sorted(known)):
        raise must_be(name, f"one of {', '.join(known)}, or a code such as 'en'", value)
    return str(language)


def _stop_language(name: str, value: Any) -> str:
    from stop_words import AVAILABLE_LANGUAGES

    _language(name, value, AVAILABLE_LANGUAGES)
    return str(value)


def _snowball_words(language: str) -> tuple[str, ...]:
    from stop_words import get_stop_words

    words = get_stop_words("norwegian" if language == "no" else language)
    # R's English list has this one word more.
    return tuple(filter(None, [*words, "will"] if language in ("en", "english") else words))


@frozen(kw_only=True, eq=False)
class FittedStopwords(FittedByColumn):
    words: tuple[str, ...]
    keep: bool
    source: str

    def bake_column(self, name: Name, column: pd.Series[Any]) -> Tokens:
        def filtered(documents: Documents) -> Documents:
            return documents.keeping(documents.vocabulary.isin(self.words) == self.keep)

        return tokens_of(column).through(("stopwords", self.words, self.keep), filtered)

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(value=self.source, keep=self.keep)


@frozen(kw_only=True)
class StepStopwords(TokenStep):
    """Remove the commonest words of a language, such as "the" and "of", from the tokens.

    The English list is R's, and has "not" and "no". For some other languages the `stop-words`
    package has longer lists than R. All are in small letters.

    Args:
        language: The language's code or English name, such as "de" or "german".
        keep: Keep the stop words, and remove all the others.
        stopword_source: Where the lists come from. There is only "snowball".
        custom_stopword_source: Your own words, to use instead.

    Examples:
        >>> d = pd.DataFrame({"review": ["The best of the lot"]})
        >>> rec = recipe("~ .", data=d).step_tokenize("review").step_stopwords("review")
        >>> rec.prep().bake()["review"].tolist()
        [['best', 'lot']]
    """

    language: str = arg(_stop_language, "en")
    keep: bool = arg(flag, False)
    stopword_source: str = arg(one_of("snowball"), "snowball")
    custom_stopword_source: Iterable[str] | None = arg(optional(word_list), None)

    columnwise = row_wise = True
    tidy_columns = ("value", "keep")

    def prep(self, x: pd.DataFrame, context: Context) -> FittedStopwords:
        own = self.custom_stopword_source
        return FittedStopwords(
            columns=names_of(x),
            words=_snowball_words(self.language) if own is None else tuple(own),
            keep=self.keep,
            source=self.stopword_source if own is None else "custom",
        )


def _stem_language(name: str, value: Any) -> str:
    from snowballstemmer import algorithms

    return _language(name, value, algorithms())


@frozen(kw_only=True, eq=False)
class FittedStem(FittedByColumn):
    language: str
    custom: Callable[[str], str] | None

    def bake_column(self, name: Name, column: pd.Series[Any]) -> Tokens:
        return tokens_of(column).through(("stem", self.language, self.custom), self._stemmed)

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(is_custom_stemmer=self.custom is not None)

    def _stemmed(self, documents: Documents) -> Documents:
        from snowballstemmer import stemmer

        stem = self.custom or stemmer(self.language).stemWord
        stems = remembered().setdefault(("stems", self.language, self.custom), {})
        for word in [word for word in documents.vocabulary if word not in stems]:
            if not isinstance(found := stem(word), str):
                raise must_be("the result of custom_stemmer", "a string for one token", found)
            stems[word] = [found] if found else []
        return documents.replaced(Documents.of([stems[word] for word in documents.vocabulary]))


@frozen(kw_only=True)
class StepStem(TokenStep):
    """Cut each token down to its stem, so that "charged" and "charging" count as one.

    Args:
        language: One of Snowball's stemmers, such as "english" or "german". The default is Porter's
            older one for English, as in R.
        custom_stemmer: A function from one token to its stem, to use instead.

    Examples:
        >>> d = pd.DataFrame({"review": ["charged charging charges"]})
        >>> rec = recipe("~ .", data=d).step_tokenize("review").step_stem("review")
        >>> rec.prep().bake()["review"].tolist()
        [['charg', 'charg', 'charg']]
    """

    language: str = arg(_stem_language, "porter")
    custom_stemmer: Callable[[str], str] | None = arg(optional(function), None)

    columnwise = row_wise = True
    tidy_columns = ("is_custom_stemmer",)

    def prep(self, x: pd.DataFrame, context: Context) -> FittedStem:
        return FittedStem(columns=names_of(x), language=self.language, custom=self.custom_stemmer)
