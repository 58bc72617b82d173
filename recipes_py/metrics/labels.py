"""Which labels mean the same class, and which class is the event."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable

from recipes_py.arguments import one_of, optional
from recipes_py.columns.levels import UNKNOWN, Levels
from recipes_py.errors import InputError

check_event_level = optional(one_of("first", "second"))

_BITS = {"False": "0", "FALSE": "0", "True": "1", "TRUE": "1"}


def places_among(labels: Iterable[Hashable], classes: Levels) -> list[int]:
    """Each label's position among the classes, or UNKNOWN. 1, 1.0, "1" and True are one class."""
    exact = {str(each): at for at, each in enumerate(classes)}
    loose = {_spelling(each): at for at, each in enumerate(classes)}
    return [exact.get(str(label), loose.get(_spelling(label), UNKNOWN)) for label in labels]


def not_among(labels: Levels, classes: Levels) -> Levels:
    places = places_among(labels, classes)
    return tuple(label for label, at in zip(labels, places, strict=True) if at == UNKNOWN)


def require_not_misspelt(strangers: Levels, classes: Levels) -> None:
    """Refuse labels that are classes but for their case or surrounding spaces."""
    plain = {str(each).strip().casefold(): each for each in classes}
    for label in strangers:
        if (key := str(label).strip().casefold()) in plain:
            raise InputError(
                f"the estimate has {label!r} where the truth has {plain[key]!r}. Spell them alike."
            )


def _spelling(label: Hashable) -> str:
    text = re.sub(r"\A(-?\d+)\.0\Z", r"\1", str(label))
    return _BITS.get(text, text)
