"""A table of coefficients as text, laid out as in R's model summaries."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd

from recipes_py.numerics.arrays import EPS, Floats

_STARS = {0.001: "***", 0.01: "**", 0.05: "*", 0.1: "."}
_LEGEND = "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"


class Printout(str):
    """Text that shows as itself at the prompt."""

    def __repr__(self) -> str:
        return str(self)


def coefficient_lines(table: pd.DataFrame, letter: str) -> list[str]:
    """The lines for a table from `coefficient_table`, whose statistic is called `letter`."""
    rows, p_values = len(table), table["p.value"].to_numpy()
    both = figures(np.concatenate([table["estimate"], table["std.error"]]), 4, rounded=True)
    statistics = ["NA" if np.isnan(each) else f"{each:.3f}" for each in table["statistic"]]
    columns = [
        _padded(["", *map(str, table["term"])], "<"),
        _padded(["Estimate", *_padded(both)[:rows]]),
        _padded(["Std. Error", *both[rows:]]),
        _padded([f"{letter} value", *statistics]),
        _padded([f"Pr(>|{letter}|)", *_p_values(p_values)]),
    ]
    stars = [next((mark for top, mark in _STARS.items() if p < top), "") for p in p_values]
    aliased = int(table["estimate"].isna().sum())
    return [
        "Coefficients:" + (f" ({aliased} not defined because of singularities)" if aliased else ""),
        *(" ".join(cells).rstrip() for cells in zip(*columns, ["", *stars], strict=True)),
        *(["---", _LEGEND] if any(stars) else []),
    ]


def figures(values: Floats, digits: int, *, rounded: bool = False) -> list[str]:
    """Numbers in one notation, the narrower, with `digits` significant digits or more for each.

    If `rounded`, they are first rounded to the decimals that the smallest needs, one at least.
    """
    known = values[np.isfinite(values) & (values != 0)]
    if rounded and len(known):
        known = known.round(max(digits - 1 - int(np.floor(np.log10(np.abs(known).min()))), 1))
    parts = [f"{abs(value):.{digits - 1}e}".split("e") for value in known]
    needs = [(len(front.rstrip("0")) - 2, int(power)) for front, power in parts] or [(0, 0)]
    fixed = f".{max(0, *(places - power for places, power in needs))}f"
    scientific = f".{max(places for places, _ in needs)}e"
    form = min(fixed, scientific, key=lambda f: max((len(format(v, f)) for v in known), default=0))
    return ["NA" if np.isnan(value) else format(value, form) for value in values]


def _p_values(values: Floats) -> list[str]:
    texts = np.full(len(values), "NA", dtype=object)
    for group in (values >= 1e-4, (values >= EPS) & (values < 1e-4)):
        texts[group] = figures(values[group], 3)
    texts[values < EPS] = "< 2e-16" if max(map(len, texts), default=0) > 6 else "<2e-16"
    return list(texts)


def _padded(cells: Iterable[str], side: str = ">") -> list[str]:
    cells = list(cells)
    width = max(map(len, cells), default=0)
    return [f"{cell:{side}{width}}" for cell in cells]
