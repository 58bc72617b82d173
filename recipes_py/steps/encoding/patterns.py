"""Steps that look for a pattern in free text."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, must_be, optional, text
from recipes_py.columns.frames import Names, names_of
from recipes_py.columns.levels import distinct_texts
from recipes_py.columns.schema import TEXT
from recipes_py.errors import MissingResultWarning, warn
from recipes_py.numerics.sparse.block import Sparsity
from recipes_py.params.tunable import arg
from recipes_py.steps.core.sparse import sparse_arg
from recipes_py.steps.core.step import Context, FittedStep, Step
from recipes_py.steps.encoding.scores import as_integers

_RESERVED_IN_R = re.compile(
    "if|else|repeat|while|function|for|in|next|break|TRUE|FALSE|NULL|Inf|NaN|NA"
)


def regex(name: str, value: Any) -> str:
    """The check for an argument that is a regular expression."""
    pattern = text(name, value)
    # Python would read R's [[:alpha:]] as a set of the letters in it, and match wrongly.
    if re.search(r"\[[^\]]*\[:[a-z]+:\]", pattern):
        expected = r"a Python regular expression, with \d, \s or [a-z] for classes like [:digit:]"
        raise must_be(name, expected, value)
    try:
        re.compile(pattern)
    except re.error as error:
        raise must_be(name, f"a regular expression ({error})", value) from None
    return pattern


@frozen(kw_only=True, eq=False)
class FittedSearch(FittedStep):
    pattern: str
    ignore_case: bool
    measure: str
    """One of "any", "count" and "rate"."""
    results: Names

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        pattern = re.compile(self.pattern, re.IGNORECASE if self.ignore_case else 0)
        baked = {}
        for name, result in zip(self.columns, self.results, strict=True):
            codes, texts = distinct_texts(x[name])
            values = np.array([*(self._measured(pattern, each) for each in texts), np.nan])[codes]
            baked[result] = values if self.measure == "rate" else as_integers(values)
            if self.measure == "rate" and "" in texts:
                warn(
                    f"{name!r} has empty text, which has no length to divide by; "
                    "normalize=False would count 0.",
                    category=MissingResultWarning,
                )
        return pd.DataFrame(baked, index=x.index)

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(result=list(self.results))

    def _measured(self, pattern: re.Pattern[str], text: str) -> float:
        if self.measure == "any":
            return pattern.search(text) is not None
        count = sum(match.start() < len(text) for match in pattern.finditer(text))
        if self.measure == "count":
            return count
        return count / len(text) if text else np.nan


@frozen(kw_only=True)
class SearchStep(Step):
    """What `step_regex` and `step_count` share."""

    pattern: str = arg(text, ".")
    ignore_case: bool = arg(flag, False)
    fixed: bool = arg(flag, False)
    result: str | None = arg(optional(text), None)
    sparse: Sparsity = sparse_arg()
    keep_original_cols: bool = arg(flag, True)

    accepts = TEXT
    in_place = False
    row_wise = True

    def __attrs_post_init__(self) -> None:
        if not self.fixed:
            regex("pattern", self.pattern)

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(result=np.nan)

    def _fitted(self, x: pd.DataFrame, measure: str) -> FittedSearch:
        names, result = names_of(x), self.result or _name_for(self.pattern)
        return FittedSearch(
            columns=names,
            pattern=re.escape(self.pattern) if self.fixed else self.pattern,
            ignore_case=self.ignore_case,
            measure=measure,
            results=(result,) if len(names) == 1 else tuple(f"{n}_{result}" for n in names),
        )


@frozen(kw_only=True)
class StepRegex(SearchStep):
    """Add a column that is 1 where the text holds a pattern, and 0 where it does not.

    For several columns, each result is `<column>_<result>`. Missing text gives a missing result.

    Args:
        pattern: A Python regular expression.
        ignore_case: Match capitals and small letters alike.
        fixed: Take `pattern` as plain text.
        result: What to call the new column; by default, it is named after the pattern.

    Examples:
        >>> d = pd.DataFrame({"soil": ["very stony", "clay"]})
        >>> rec = recipe("~ .", data=d).step_regex("soil", pattern="ston|rock", result="hard")
        >>> rec.prep().bake()["hard"].tolist()
        [1, 0]
    """

    def prep(self, x: pd.DataFrame, context: Context) -> FittedSearch:
        return self._fitted(x, "any")


@frozen(kw_only=True)
class StepCount(SearchStep):
    """Add a column that counts the matches of a pattern in the text.

    For several columns, each result is `<column>_<result>`. Missing text gives a missing result.

    Args:
        pattern: A Python regular expression.
        ignore_case: Match capitals and small letters alike.
        fixed: Take `pattern` as plain text.
        result: What to call the new column; by default, it is named after the pattern.
        normalize: Divide the count by the number of characters.

    Examples:
        >>> d = pd.DataFrame({"dna": ["GATTACA", "GGCC"]})
        >>> rec = recipe("~ .", data=d).step_count("dna", pattern="[GC]", result="gc")
        >>> rec.prep().bake()["gc"].tolist()
        [2, 4]
    """

    normalize: bool = arg(flag, False)

    def prep(self, x: pd.DataFrame, context: Context) -> FittedSearch:
        return self._fitted(x, "rate" if self.normalize else "count")


def _name_for(pattern: str) -> str:
    """The name that R gives the column: the pattern, made a valid name of R's."""
    lead = "" if re.match(r"[^\W\d_]|\.(?!\d)", pattern) else "X"
    tail = "." if _RESERVED_IN_R.fullmatch(pattern) else ""
    return lead + re.sub(r"\W", ".", pattern) + tail
