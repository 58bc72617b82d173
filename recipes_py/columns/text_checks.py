"""Checks that plain text really is categories, and not numbers or dates that were misread."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import pandas as pd

from recipes_py.errors import InputError, listed

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽¢]|USD|EUR|GBP|CHF)"
_DIGITS = r"""(?:
    \d{1,3} (?P<mark>[,.'\u2019\s]) \d{3} (?:(?P=mark)\d{3})* (?:[.,]\d+)?
    | \d{1,2} (?:,\d\d)+ ,\d{3} (?:\.\d+)?
    | \d+ [.,]? \d* (?:[eE][+-]?\d+)? | [.,]\d+
)"""
_PLAIN_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?%?")
_DRESSED_NUMBER = re.compile(
    rf"\(? [+\u2212-]? (?:{_CURRENCY}\s?)? [+\u2212-]? {_DIGITS} (?:\s?(?:{_CURRENCY}|%))? [)-]?",
    re.VERBOSE,
)
_MEASURE = re.compile(
    rf"[+\u2212-]? {_DIGITS} \s? (?P<unit>(?:[^\W\d_]|°)[\w°/.^\s]{{0,11}})", re.VERBOSE
)
_MISSING_WORD = re.compile(
    r"[?.*_\u2013\u2014-]*|n\.?/?[ad]\.?|nan|null|none|nil|missing|#[a-z/0]+[!?]?", re.IGNORECASE
)
_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_DAY, _YEAR = r"(?:0?[1-9]|[12]\d|3[01])(?:st|nd|rd|th)?", r"(?:\d{4}|\d\d)"
_DATE = re.compile(
    rf"""(?:[a-z]{{3,9}},?\s)?
    (?: \d{{4}} ([-/.]) (?:[01]?\d|{_MONTH}) \1 {_DAY}
      | (?=(?:\d\d?[-/.]\s?)?(?:0?[1-9]|1[0-2])[-/.]) {_DAY} ([-/.]) \s? {_DAY} \2 \s? {_YEAR}
      | {_DAY} [-/.\s]* {_MONTH} [-/,\s]* {_YEAR}
      | {_MONTH} [-/\s]* {_DAY} [-/,\s]+ {_YEAR}
    ) (?:[T,\s]+\d\d?:\d\d.*)?""",
    re.VERBOSE | re.IGNORECASE,
)
_OTHERWISE = (
    "If it is not a predictor, give it another role with update_role(); if these really are its "
    "levels, make it categorical with .astype('category')."
)


def require_categories(column: pd.Series[Any], levels: Sequence[Hashable]) -> None:
    """Refuse text that is really numbers or dates, or whose levels are spelled in several ways."""
    require_not_misread(column, levels)
    spellings = defaultdict(list)
    for level in levels:
        spellings[_plainly_spelled(str(level))].append(level)
    if alike := [level for group in spellings.values() if len(group) > 1 for level in group]:
        how, hint = "case or surrounding spaces", ".str.strip().str.lower()"
        if len({str(level).strip().casefold() for level in levels}) > len(spellings):
            how = "case, spaces, a full stop, invisible marks or the form of their letters"
            hint = ".str.normalize('NFKC').str.strip(' .').str.lower(), or .replace()"
        raise InputError(
            f"column {column.name!r} has levels that differ only by {how}: {listed(alike)}. "
            f"Clean it with {hint}, or with step_clean_levels(); free text needs step_tokenize(). "
            f"{_OTHERWISE}"
        )


def _plainly_spelled(level: str) -> str:
    if not (level.isascii() and level.isprintable()):
        marks = unicodedata.normalize("NFKC", level)
        level = "".join(mark for mark in marks if mark.isprintable() or mark.isspace())
    words = " ".join(level.casefold().split())
    return words[:-1] if words.endswith(".") and words[-2:-1].isalpha() else words


def require_not_misread(column: pd.Series[Any], levels: Sequence[Hashable]) -> None:
    """Refuse text that is really numbers or dates."""
    texts = {level: str(level).strip() for level in levels}
    dates = [level for level, text in texts.items() if _DATE.fullmatch(text)]
    numbers = [level for level, text in texts.items() if _DRESSED_NUMBER.fullmatch(text)]
    if len(levels) > 15:
        _require_no_units(column, texts)
    if not dates and not numbers:
        return
    rows = column.dropna().astype(str).value_counts().to_dict()
    marks = [level for level, text in texts.items() if _MISSING_WORD.fullmatch(text)]
    only_marks = len(numbers) + len(marks) == len(levels)

    def most_of_column(some: list[Hashable]) -> bool:
        # Words such as "NA" are no evidence either way, since a sparse column is mostly those.
        present = sum(rows.values()) - sum(rows[level] for level in marks)
        return 2 * sum(rows[level] for level in some) > present

    if most_of_column(dates):
        raise InputError(
            f"column {column.name!r} holds dates read as text: {listed(dates, 3)}. Convert it "
            f"with pandas.to_datetime() or read it with parse_dates=. {_OTHERWISE}"
        )
    dressed = [level for level in numbers if not _PLAIN_NUMBER.fullmatch(texts[level])]
    if not most_of_column(numbers) or not (len(numbers) > 15 or dressed or (marks and only_marks)):
        return
    parsed = set(numbers)
    rest = [level for level in levels if level not in parsed]
    hints = []
    if dressed:
        hints.append("read it with decimal=',' or thousands=, or strip the signs around them")
    if rest:
        hints.append(f"mend {listed(rest, 3)}, or read such values as missing with na_values=")
    raise InputError(
        f"column {column.name!r} holds numbers read as text: {listed(dressed or numbers, 3)}. "
        f"To clean it, {'; '.join(hints) or 'convert it with pandas.to_numeric()'}. {_OTHERWISE}"
    )


def _require_no_units(column: pd.Series[Any], texts: dict[Hashable, str]) -> None:
    """Refuse many different numbers that are all followed by one unit."""
    by_unit = defaultdict(list)
    for level, text in texts.items():
        if found := _MEASURE.fullmatch(text):
            by_unit[found["unit"].casefold()].append(level)
    unit, measures = max(by_unit.items(), key=lambda pair: len(pair[1]), default=("", []))
    # 4th to 20th are ranks, which may well be categories.
    if len(measures) > max(15, len(texts) / 2) and unit != "th":
        raise InputError(
            f"column {column.name!r} holds numbers read as text, with a unit: "
            f"{listed(measures, 3)}. Take the unit off, and convert it with pandas.to_numeric(). "
            f"{_OTHERWISE}"
        )


def require_not_identifier(name: Hashable, levels: Sequence[Hashable], rows: int) -> None:
    if rows >= 20 and len(levels) > 0.9 * rows:
        raise InputError(
            f"column {name!r} looks like an identifier, with {len(levels):,} distinct values in "
            f"{rows:,} rows: {listed(levels, 3)}. Drop it, or give it a role with "
            f"update_role({name!r}, new_role='id'); if these really are its levels, make it "
            "categorical with .astype('category'). Free text needs step_tokenize()."
        )
