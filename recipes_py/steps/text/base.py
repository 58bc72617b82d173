"""What the steps that read tokens share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import pandas as pd
from attrs import frozen

from recipes_py.arguments import must_be
from recipes_py.columns.tokens import Tokens
from recipes_py.columns.weights import ANY_WEIGHTS
from recipes_py.steps.core.step import Step


@frozen(kw_only=True)
class TokenStep(Step):
    accepts = frozenset({"tokens"})
    takes_weights = ANY_WEIGHTS


def tokens_of(column: pd.Series[Any]) -> Tokens:
    tokens = column.array
    assert isinstance(tokens, Tokens)
    return tokens


def checked(function: Callable[[str], Any], argument: str, text: str) -> list[str]:
    """Return the tokens that a user's function gives for one text."""
    found = function(text)
    tokens = list(found) if pd.api.types.is_list_like(found) else None
    if tokens is None or not all(isinstance(token, str) for token in tokens):
        raise must_be(f"the result of {argument}", "a list of strings for one text", found)
    return tokens
