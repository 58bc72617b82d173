"""The package's random stream, which draws what R 3.6 and later draw from the same seed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from recipes_py.arguments import whole

T = TypeVar("T", bound=np.generic)

RUN = 2**16
"""The most picks that are worked out together."""

check_seed = whole(-(2**31 - 1), 2**31 - 1)


class Stream:
    """R's Mersenne Twister and its rejection sampler. Without a seed it starts from entropy."""

    def __init__(self, seed: int | None = None) -> None:
        self._bits, self.seeded = np.random.MT19937(), seed is not None
        if seed is None:
            return
        x, key = check_seed("seed", seed), []
        for _ in range(675):
            x = (69069 * x + 1) % 2**32
            key.append(x)
        self._bits.state = {
            "bit_generator": "MT19937",
            "state": {"key": np.array(key[-624:], dtype=np.uint32), "pos": 624},
        }

    def sample(self, n: int, size: int | None = None) -> NDArray[np.intp]:
        """`size` of the positions below `n`, without replacement: R's `sample.int(n, size) - 1`."""
        size = n if size is None else size
        if n > 1e7 and size <= n / 2:
            return self._sample_sparsely(n, size)
        return self.drawn_from(np.arange(n), size)

    def drawn_from(self, pool: NDArray[T], size: int) -> NDArray[T]:
        """`pool[sample(len(pool), size)]`, with little memory beside the pool, which it uses up."""
        n = len(pool)
        if n <= RUN:
            return pool[_take_from_pool(n, self._shrinking_indices(n, size))]
        drawn = np.empty(size, dtype=pool.dtype)
        for run in np.split(drawn, range(RUN, size, RUN)):
            # Only the pool's end and the holes that are picked take part in a run of picks.
            picks, end = self._shrinking_indices(n, len(run)), np.arange(n - len(run), n)
            holes, ranks = np.unique(np.minimum(picks, end[0]), return_inverse=True)
            holes = holes[holes < end[0]]
            picks = np.where(picks < end[0], ranks, picks - end[0] + len(holes))
            # Picking the last item over and over reads off what is left in the holes.
            picks = np.append(picks, np.arange(len(holes))[::-1])
            items = pool[np.append(holes, end)][_take_from_pool(len(picks), picks)]
            run[:], pool[holes[::-1]], n = items[: len(run)], items[len(run) :], end[0].item()
        return drawn

    def choices(self, n: int, size: int) -> NDArray[np.intp]:
        """`size` of the positions below `n`, with replacement."""
        drawn = np.empty(0, dtype=np.intp)
        while len(drawn) < size:
            values = self._words((n - 1).bit_length(), size - len(drawn))
            drawn = np.concatenate([drawn, values[values < n]])
        return drawn

    def uniform(self, size: int) -> NDArray[np.float64]:
        """R's `runif(size)`."""
        return np.maximum(self._bits.random_raw(size) / 2.0**32, 0.5 / (2.0**32 - 1))

    def new_seed(self) -> int:
        """A seed for another stream or generator."""
        return int(self.choices(2**31 - 1, 1)[0])

    def _words(self, bits: int, count: int) -> NDArray[np.intp]:
        parts = bits // 16 + 1
        halves = (self._bits.random_raw(count * parts) >> 16).astype(np.intp).reshape(count, parts)
        values = halves[:, 0]
        for part in range(1, parts):
            values = values << 16 | halves[:, part]
        return np.asarray(values & (2**bits - 1))

    def _shrinking_indices(self, n: int, size: int) -> NDArray[np.intp]:
        """An index below n, then one below n - 1, and so on."""
        batches, stop = [np.empty(0, dtype=np.intp)], n - size
        while n > stop:
            bits = (n - 1).bit_length()
            # Each draw gives at most one index, so a batch never takes a draw that R would not.
            values = self._words(bits, min(n - stop, n - 2**bits // 2, 16384))
            # A draw's bound depends on how many before it passed; this settles in a few rounds.
            passed = values < n
            while True:
                again = values + np.cumsum(passed) - passed < n
                if (again == passed).all():
                    break
                passed = again
            batches.append(values[passed])
            n -= len(batches[-1])
        return np.concatenate(batches)

    def _sample_sparsely(self, n: int, size: int) -> NDArray[np.intp]:
        """From a very large pool R draws with replacement and throws the repeats away."""
        drawn = np.empty(0, dtype=np.intp)
        while len(drawn) < size:
            drawn = np.concatenate([drawn, self.choices(n, size - len(drawn))])
            drawn = drawn[np.sort(np.unique(drawn, return_index=True)[1])]
        return drawn


def _take_from_pool(n: int, picks: NDArray[np.intp]) -> NDArray[np.intp]:
    """What each pick takes from the pool 0..n-1, when the pool's last item fills each hole."""
    turns = np.arange(len(picks))
    hole, turn = np.divmod(np.sort(picks * len(picks) + turns), max(len(picks), 1))
    repeated = hole[1:] == hole[:-1]
    # The item that a turn moves was put in the last place by an earlier turn, or began there.
    last_filler = np.full(n, -1)
    fills = hole != n - 1 - turn
    np.maximum.at(last_filler, hole[fills], turn[fills])
    filler = last_filler[n - 1 - turns]
    origin = np.where(filler < 0, turns, filler)
    while not np.array_equal(further := origin[origin], origin):
        origin = further
    taken = picks.copy()
    taken[turn[1:][repeated]] = n - 1 - origin[turn[:-1][repeated]]
    return taken


_shared: Stream | None = None
_lent: ContextVar[Stream | None] = ContextVar("lent", default=None)


def set_seed(seed: int) -> None:
    """Seed the package's random stream, as R's `set.seed` does. NumPy's own is not touched."""
    global _shared
    _shared = Stream(check_seed("seed", seed))


def stream_for(seed: int | None) -> Stream:
    """A private stream for a seed, or the package's shared one for None."""
    global _shared
    if seed is not None:
        return Stream(seed)
    if (lent := _lent.get()) is not None:
        return lent
    if _shared is None:
        _shared = Stream()
    return _shared


@contextmanager
def seeded(seed: int | None) -> Iterator[None]:
    """Within a block, let a private stream stand in for the shared one. None changes nothing."""
    token = _lent.set(_lent.get() if seed is None else Stream(seed))
    try:
        yield
    finally:
        _lent.reset(token)


@contextmanager
def rewinding() -> Iterator[None]:
    """If a block fails or is interrupted, put back what it drew from the shared stream."""
    bits = stream_for(None)._bits
    state = bits.state
    try:
        yield
    except BaseException:
        bits.state = state
        raise
