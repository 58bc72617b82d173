"""Numbers and tables laid out as R's summaries print them."""

from __future__ import annotations

import numpy as np
import pandas as pd

from recipes_py.columns.frames import Names
from recipes_py.errors import counted
from recipes_py.numerics.arrays import EPS, Floats

_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."), (np.inf, ""))


def aligned(values: Floats, digits: int = 4) -> list[str]:
    """Values in one format that shows each to `digits` figures: fixed, unless that is wider."""
    finite = values[np.isfinite(values)]
    parts = [f"{abs(value):.{digits - 1}e}".split("e") for value in finite] or [["0", "0"]]
    figures = [max(len(mantissa.replace(".", "").rstrip("0")), 1) for mantissa, _ in parts]
    decimals = max(count - int(power) - 1 for count, (_, power) in zip(figures, parts, strict=True))
    styles = [f".{max(decimals, 0)}f", f".{max(figures) - 1}e"]
    style = min(styles, key=lambda style: max((len(format(v, style)) for v in finite), default=0))
    return [format(value + 0, style) if not np.isnan(value) else "NA" for value in values]


def significant(value: float, digits: int = 4) -> str:
    return aligned(np.array([float(f"{value:.{digits}g}")]), digits)[0]


def p_values(values: Floats, digits: int) -> list[str]:
    shown = np.full(len(values), "NA", dtype=object)
    tiny = values < EPS
    for group in (values >= 1e-4, (values < 1e-4) & ~tiny):
        shown[group] = aligned(values[group], digits)
    widest = max((len(text) for text in shown[values >= EPS]), default=0)
    shown[tiny] = "< 2.2e-16" if digits > 3 else "< 2e-16" if widest > 6 else "<2e-16"
    return list(shown)


def quartile_lines(quartiles: Floats) -> list[str]:
    largest = np.abs(quartiles).max()
    texts = aligned(
        np.round(quartiles, max(0, int(5 - np.log10(largest) + 0.5))) if largest else quartiles
    )
    width = max(6, *map(len, texts))
    rows = ("Min", "1Q", "Median", "3Q", "Max"), texts
    return [" ".join(cell.rjust(width) for cell in row) for row in rows]


def coefficient_lines(table: pd.DataFrame, statistic: str) -> list[str]:
    """A tidy table of coefficients, whose test `statistic` is "t" or "z"."""
    both = table[["estimate", "std.error"]].to_numpy().T
    sizes = np.abs(both[np.isfinite(both) & (both != 0)])
    decimals = max(1, 3 - int(np.floor(np.log10(sizes.min())))) if len(sizes) else 1
    texts, p = aligned(np.round(both.ravel(), decimals)), table["p.value"].to_numpy()
    columns = [
        ["Estimate", *texts[: len(table)]],
        ["Std. Error", *texts[len(table) :]],
        [f"{statistic} value", *aligned(table["statistic"].to_numpy().round(3))],
        [f"Pr(>|{statistic}|)", *p_values(p, 3)],
    ]
    columns = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
    terms = ["", *map(str, table["term"])]
    stars = ["", *(next((mark for limit, mark in _STARS if value < limit), "") for value in p)]
    rows = zip([term.ljust(max(map(len, terms))) for term in terms], *columns, stars, strict=True)
    aliased = int(table["estimate"].isna().sum())
    note = f" ({aliased} not defined because of singularities)" if aliased else ""
    lines = [f"Coefficients:{note}", *(" ".join(row).rstrip() for row in rows)]
    if any(stars):
        lines += ["---", "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"]
    return lines


def response_lines(reports: list[str], outcomes: Names) -> list[str]:
    """The reports of several outcomes, each under its name."""
    return [f"Response {name} :\n\n{each}\n" for name, each in zip(outcomes, reports, strict=True)]


def deleted_lines(dropped: int) -> list[str]:
    return [f"  ({counted(dropped, 'observation')} deleted due to missingness)"] if dropped else []
