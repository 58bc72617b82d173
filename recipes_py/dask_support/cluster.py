"""A run's data, kept on every worker of a Dask cluster until the run ends.

Scattered data dies with its worker, and Dask drops the copies of a task's result whenever they are
idle. A worker plugin stays, and goes to workers that join later too.
"""

from __future__ import annotations

import pickle
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from attrs import frozen
from distributed import WorkerPlugin, get_worker
from distributed.protocol.pickle import dumps

PIECE_BYTES = 2**28
"""Dask sends a plugin as one field of a message, which cannot pass 2 GiB."""
ATTEMPTS = 3

_opening = threading.Lock()


class _Piece(WorkerPlugin):
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.opened: Any = None


@frozen(eq=False, repr=False)
class PluginHandle:
    """What a task carries in place of the value: the names of its pieces."""

    names: tuple[str, ...]
    at_home: Any = None
    """The value itself, which is never sent. joblib runs tasks locally while a cluster has one
    thread.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return PluginHandle, (self.names,)

    def open(self) -> Any:
        """Return the value, wherever the task runs."""
        if self.at_home is not None:
            return self.at_home
        pieces: list[Any] = [get_worker().plugins[name] for name in self.names]
        with _opening:
            if pieces[0].opened is None:
                pieces[0].opened = pickle.loads(b"".join(piece.data for piece in pieces))
                for piece in pieces:
                    piece.data = b""
        return pieces[0].opened


@contextmanager
def on_every_worker(client: Any, value: object) -> Iterator[PluginHandle]:
    """Keep a value on the workers for the length of a block."""
    data, token = dumps(value), uuid.uuid4().hex  # type: ignore[no-untyped-call]
    starts = {f"recipes_py-{token}-{start}": start for start in range(0, len(data), PIECE_BYTES)}
    try:
        for name, start in starts.items():
            _register(client, _Piece(data[start : start + PIECE_BYTES]), name)
        del data
        yield PluginHandle(tuple(starts), value)
    finally:
        for name in starts:
            # A worker may have died, or the piece never have gone.
            with suppress(OSError, ValueError):
                client.unregister_worker_plugin(name)


def _register(client: Any, piece: _Piece, name: str) -> None:
    """Send a piece to the workers. It retries, since a worker that dies makes the call fail."""
    for _ in range(ATTEMPTS - 1):
        with suppress(OSError):
            client.register_plugin(piece, name=name)
            return
    client.register_plugin(piece, name=name)
