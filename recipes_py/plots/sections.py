"""A compact view for notebooks. It takes the page's own colours, so it suits any theme."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from numbers import Real
from typing import Any

import pandas as pd
from attrs import frozen

MOST_ROWS, MOST_CHARACTERS = 20, 300

_LINE = "1px solid rgba(128,128,128,.4)"
_BOX = f"border:{_LINE};border-radius:6px;padding:6px 12px;margin:4px 0;font-size:13px"
_CELL = "padding:2px 14px 2px 0;border:0;vertical-align:top;unicode-bidi:plaintext"


@frozen
class Section:
    title: str
    facts: Sequence[str] = ()
    header: Sequence[str] = ()
    rows: Sequence[Sequence[Any]] = ()
    total: int | None = None
    """How many rows there are, if `rows` holds only the first."""

    @classmethod
    def of_table(cls, title: str, facts: Sequence[str], table: pd.DataFrame) -> Section:
        rows = list(table.head(MOST_ROWS).itertuples(index=False))
        return cls(title, facts, [str(name) for name in table], rows, len(table))


def html(*sections: Section) -> str:
    # These classes keep a notebook from reading the dollar signs in names as mathematics.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" '
        'style="width:fit-content;max-width:100%;overflow-x:auto">'
        f"{''.join(map(_card, sections))}</div>"
    )


def _card(section: Section) -> str:
    facts = "".join(f'<div style="opacity:.8">{_text(fact)}</div>' for fact in section.facts)
    table = ""
    if shown := section.rows[:MOST_ROWS]:
        sides = ["right" if isinstance(value, Real) else "left" for value in shown[0]]
        head = _row("th", section.header, sides, f"border-bottom:{_LINE}")
        body = "".join(_row("td", row, sides, "font-family:monospace") for row in shown)
        look = "border-collapse:collapse;margin:4px 0;color:inherit;font-size:inherit"
        table = f'<table style="{look}"><thead>{head}</thead><tbody>{body}</tbody></table>'
        if more := (section.total or len(section.rows)) - len(shown):
            table += f'<div style="opacity:.8">and {more:,} more</div>'
    return f'<div style="{_BOX}"><strong>{_text(section.title)}</strong>{facts}{table}</div>'


def _row(tag: str, values: Sequence[Any], sides: Sequence[str], look: str) -> str:
    cells = [
        f'<{tag} style="{_CELL};text-align:{side};{look}">{_text(value)}</{tag}>'
        for value, side in zip(values, sides, strict=True)
    ]
    return f'<tr style="background:none">{"".join(cells)}</tr>'


def _text(value: object) -> str:
    text = f"{value:.4g}" if isinstance(value, float) else str(value)
    return escape(text if len(text) <= MOST_CHARACTERS else f"{text[:MOST_CHARACTERS]}...")
