"""Work that steps remember for the length of a search, such as the tokens of each text."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_remembered: ContextVar[dict[Hashable, Any] | None] = ContextVar("remembered", default=None)


@contextmanager
def remembering() -> Iterator[None]:
    """Let the steps within a block share what they have worked out, from fold to fold."""
    token = _remembered.set(remembered())
    try:
        yield
    finally:
        _remembered.reset(token)


def remembered() -> dict[Hashable, Any]:
    """Return the search's store. Outside a search it is new each time, so nothing is kept."""
    store = _remembered.get()
    return {} if store is None else store
