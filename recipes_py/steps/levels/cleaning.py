"""Giving levels plain names, and one name to the several spellings of a level."""

from __future__ import annotations

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.frames import Name, names_of
from recipes_py.columns.levels import MISSING, categorical, distinct_texts, levels_of, spelling
from recipes_py.columns.schema import TEXT, type_of
from recipes_py.columns.text_checks import require_not_misread
from recipes_py.columns.weights import ANY_WEIGHTS
from recipes_py.steps.core.levels import FittedByColumn
from recipes_py.steps.core.step import Context, Step

_LATIN_ACCENTS = re.compile(r"(?<=[A-Za-z])[\u0300-\u036f]+")
_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d_])[\s_.,/-]+(?=[^\W_])|(?<=\d)[\s_.,/-]+(?=[^\W\d_])|\s+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def _unaccented(level: str) -> str:
    decomposed = unicodedata.normalize("NFKD", level)
    return unicodedata.normalize("NFC", _LATIN_ACCENTS.sub("", decomposed))


def _identity(level: str) -> str:
    """Return what the spellings of one level share. Signs stay, since "A+" is not "A-"."""
    shown = "".join(c for c in _unaccented(level) if c.isprintable() or c.isspace())
    plain = re.sub("['\u2019\"]", "", shown.casefold()).strip()
    return _BETWEEN_WORDS.sub(" ", plain.rstrip(".!?, ") or plain)


def _clean_name(level: str) -> str:
    words = re.sub("['\u2019\"]", "", _unaccented(level))
    words = _CAMEL_HUMP.sub(" ", words.replace("%", " percent ").replace("#", " number "))
    kept = "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in words.casefold())
    name = "_".join(kept.split())
    return name if name and not name[0].isdigit() else f"x{name}"


@frozen(kw_only=True, eq=False)
class FittedCleanLevels(FittedByColumn):
    cleaned: dict[Name, dict[str, str]]
    """For each column, the new name of each training level."""
    ordered: tuple[Name, ...]

    finds_levels = True

    def bake_column(self, name: Name, column: pd.Series[Any]) -> Any:
        known = self.cleaned[name]
        codes, texts = distinct_texts(column)
        if new := [each for each in texts if each not in known]:
            known = known | _named(new, known)
        levels = list(dict.fromkeys(known.values()))
        places = dict(zip(levels, range(len(levels)), strict=True))
        recoded = np.array([*(places[known[each]] for each in texts), MISSING])[codes]
        return categorical(recoded, levels, ordered=name in self.ordered)

    def tidy(self) -> pd.DataFrame:
        rows = [(name, *pair) for name, own in self.cleaned.items() for pair in own.items()]
        return pd.DataFrame(rows, columns=["terms", "original", "value"])


def _named(levels: list[str], known: dict[str, str]) -> dict[str, str]:
    """Name some levels. Different ones get different names, unless both are new to a `known` set.

    A new level's name must not depend on which other new levels come with it.
    """
    names = {_identity(level): name for level, name in known.items()}
    taken = set(names.values())
    for level in levels:
        if (key := _identity(level)) not in names:
            name = stem = _clean_name(level)
            number = 1
            while name in taken:
                number += 1
                name = f"{stem}_{number}"
            names[key] = name
            taken.update(() if known else [name])
    return {level: names[_identity(level)] for level in levels}


@frozen(kw_only=True)
class StepCleanLevels(Step):
    """Give levels plain names, of small letters, digits and underscores.

    Levels that differ only by case, accents, the spaces or dashes between words, or a closing full
    stop become one level. R keeps those apart. Others that would get one name, such as "A+" and
    "A-", are numbered: `a` and `a_2`. A new level is cleaned too, and left for `step_novel()`.

    Examples:
        >>> d = pd.DataFrame({"job": ["Data Analyst", "data-analyst ", "Café owner"]})
        >>> recipe("~ .", data=d).step_clean_levels("job").prep().bake()["job"].tolist()
        ['data_analyst', 'data_analyst', 'cafe_owner']
    """

    accepts = TEXT
    columnwise = True
    takes_weights = ANY_WEIGHTS
    tidy_columns = ("original", "value")

    def prep(self, x: pd.DataFrame, context: Context) -> FittedCleanLevels:
        cleaned = {}
        for name in names_of(x):
            if type_of(x[name]) == "string":
                whole = context.levels_for(name).coded(name).levels
                require_not_misread(context.levels_for(name).column(name), whole)
            cleaned[name] = _named(list(map(spelling, levels_of(x[name]))), {})
        ordered = tuple([name for name in cleaned if type_of(x[name]) == "ordered"])
        return FittedCleanLevels(columns=names_of(x), cleaned=cleaned, ordered=ordered)
