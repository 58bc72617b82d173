"""Where a moving window lies: around its row, or ending at it."""

from __future__ import annotations

from recipes_py.arguments import odd_size, one_of
from recipes_py.params.tunable import Tune
from recipes_py.steps.core.step import Reach

alignment = one_of("center", "right")


def reach_of_window(align: str) -> Reach:
    return "earlier" if align == "right" else "around"


def require_middle(name: str, size: int | Tune, align: str) -> None:
    """Refuse an even size for a centred window."""
    if align == "center" and not isinstance(size, Tune):
        odd_size(name, size)
