"""The order in which R sorts text in the usual locales."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

# Spaces come first, then punctuation in this order, digits and letters.
_PUNCTUATION = "\t\n\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
_RANKS = {ord(mark): rank for rank, mark in enumerate(_PUNCTUATION)}


def sorted_levels(levels: Iterable[str]) -> list[str]:
    levels = list(levels)
    # Small letters and digits are in this order already, and ids and words may be very many.
    plain = re.fullmatch("[a-z0-9]*", "".join(levels))
    return sorted(levels, key=None if plain else _key)


def _key(level: str) -> tuple[str, str, str]:
    """Return a key that sorts by letters, then by accents, and then with lower case first."""
    accented = letters = level.casefold()
    if not level.isascii():
        accented = unicodedata.normalize("NFD", accented)
        letters = "".join(char for char in accented if not unicodedata.combining(char))
    return letters.translate(_RANKS), accented, level.swapcase()
