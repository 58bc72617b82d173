"""The parameters of the text steps, under the names and ranges of R's dials."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from attrs import evolve

from recipes_py.arguments import flag, several
from recipes_py.params.parameter import Parameter

WEIGHT_SCHEMES = (
    "raw count",
    "binary",
    "term frequency",
    "log normalization",
    "double normalization",
)


def _count(name: str, label: str, least: int, simpler: Any = "low") -> Parameter:
    return Parameter(
        name=name, label=label, integer=True, limits=(least, math.inf), simpler=simpler
    )


def max_tokens(range: tuple[int, int] = (0, 1000), trans: str | None = "usual") -> Parameter:
    """The number of tokens to keep. Fewer is simpler."""
    return _count("max_tokens", "Number of tokens kept", 0).with_range(range, trans)


def max_times(range: tuple[int, int] = (1, 100_000), trans: str | None = "usual") -> Parameter:
    """The most times that a token may occur. Less is simpler."""
    return _count("max_times", "Most occurrences of a token", 0).with_range(range, trans)


def min_times(range: tuple[int, int] = (0, 1000), trans: str | None = "usual") -> Parameter:
    """The fewest times that a token must occur. More is simpler."""
    return _count("min_times", "Fewest occurrences of a token", 0, "high").with_range(range, trans)


def num_tokens(range: tuple[int, int] = (1, 3), trans: str | None = "usual") -> Parameter:
    """The length of the longest n-gram. Less is simpler."""
    return _count("num_tokens", "Number of tokens in an n-gram", 1).with_range(range, trans)


def num_hash(range: tuple[int, int] = (8, 12), trans: str | None = "usual") -> Parameter:
    """The number of hashed columns, with its range in powers of 2. Fewer is simpler."""
    return evolve(_count("num_hash", "Number of hashed columns", 1), log_base=2).with_range(
        range, trans
    )


def signed_hash(values: Sequence[bool] | None = None) -> Parameter:
    """Whether a hash also chooses a sign."""
    choices = (True, False) if values is None else several(flag)("values", values)
    return Parameter(name="signed_hash", label="Signed hash", values=choices)


def token(values: Sequence[str] | None = None) -> Parameter:
    """What a text is split into."""
    choices = ("words", "characters", "character_shingles", "ngrams", "regex")
    return Parameter(name="token", label="Kind of token", values=choices).with_values(values)


def weight_scheme(values: Sequence[str] | None = None) -> Parameter:
    """What is made of a token's count."""
    own = Parameter(name="weight_scheme", label="Weighting of counts", values=WEIGHT_SCHEMES)
    return own.with_values(values)


def weight(range: tuple[float, float] = (-10, 0), trans: str | None = "usual") -> Parameter:
    """The weight in "double normalization", with its range in powers of 10."""
    own = Parameter(name="weight", label="Weight", log_base=10, limits=(0, math.inf))
    return own.with_range(range, trans)
