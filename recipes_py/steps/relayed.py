"""Other libraries' warnings, given as the package's own."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from recipes_py.errors import collecting, issue


@contextmanager
def relaying_warnings() -> Iterator[None]:
    """Give each distinct warning from a block once, led by the name of the step at work."""
    with collecting(foreign=True) as warnings:
        yield
    for warning in {warning.topic: warning for warning in warnings}.values():
        issue(warning)
