"""The stream that a resampler draws from."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from recipes_py.stream import Stream, stream_for

_lent: ContextVar[Stream | None] = ContextVar("lent", default=None)


def split_stream(seed: int | None) -> Stream:
    """As `stream_for`, except that inside `seeded` no seed means that block's stream."""
    lent = _lent.get()
    return lent if seed is None and lent is not None else stream_for(seed)


@contextmanager
def seeded(seed: int | None) -> Iterator[None]:
    """Make the unseeded resamplers that a user's functions call draw from one stream."""
    token = _lent.set(split_stream(seed))
    try:
        yield
    finally:
        _lent.reset(token)
