"""The order of a spectrum's channels, where their names give their wavelengths."""

from __future__ import annotations

import re

import numpy as np

from recipes_py.columns.collation import sorted_levels
from recipes_py.columns.frames import Names
from recipes_py.numerics.arrays import Floats

# A hyphen after a letter or digit is no minus sign. An underscore is tried last as a decimal
# mark, since "x998_5" has one number and "scan1_998" has two.
_NUMBERS = [
    re.compile(rf"((?:(?<![^\W_])-)?\d+(?:[{marks}]\d+)?(?:[eE][+-]\d+)?)")
    for marks in (".,", ".,_")
]
_AS_POINT = str.maketrans(",_", "..")


def in_wavelength_order(names: Names) -> Names:
    """Return the channels with neighbours side by side.

    They are sorted by the numbers in their names if they have been sorted as text, or if those
    numbers are evenly spaced. Any other order may be meant, as where two detectors overlap.
    """
    texts = list(map(str, names))
    if len(texts) < 3 or (wavelengths := _wavelengths(texts)) is None:
        return names
    if (np.diff(wavelengths) > 0).all() or (np.diff(wavelengths) < 0).all():
        return names
    order = np.argsort(wavelengths)
    steps, as_text = np.diff(wavelengths[order]), [sorted(texts), sorted_levels(texts)]
    if texts[::-1] in as_text:
        order = order[::-1]
    elif texts not in as_text and steps.max() > 1.5 * steps.min():
        return names
    return tuple([names[at] for at in order])


def positions_along(names: Names) -> Floats | None:
    """Return the channels' wavelengths or numbers, if their names give them."""
    return _wavelengths(list(map(str, names))) if len(names) > 2 else None


def _wavelengths(texts: list[str]) -> Floats | None:
    """Return the one number in which some names all differ, or None if there is no such number."""
    if not all("," in text for text in texts):
        # Where only some have a comma before three digits, it marks the thousands.
        texts = [re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", text) for text in texts]
    for pattern in _NUMBERS:
        parts = [pattern.split(text) for text in texts]
        if len(set(map(len, parts))) > 1:
            continue
        columns = list(zip(*parts, strict=True))
        varying = [at for at, column in enumerate(columns) if len(set(column)) > 1]
        # Splitting leaves the numbers in the odd places.
        if len(varying) in (1, 2) and all(at % 2 for at in varying):
            # Two numbers may be the ends of a band, and then they have the same order.
            ends = np.array(
                [[float(e.translate(_AS_POINT)) for e in columns[at]] for at in varying]
            )
            if (np.diff(ends[:, ends[0].argsort()]) > 0).all():
                return np.asarray(ends[0])
    return None
