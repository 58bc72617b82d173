"""Reading all the partitions of a Dask frame in one pass, and merging what they give."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import pandas as pd

from recipes_py.errors import (
    RecipesError,
    RecipesWarning,
    collecting,
    distinct,
    issue,
    redirected_warnings,
)
from recipes_py.numerics.threads import one_thread
from recipes_py.progress import progress

T = TypeVar("T")

FAN_IN = 8
"""How many partitions' results one task merges."""


def one_pass(
    parts: Sequence[Any],
    read: Callable[..., T],
    extras: Sequence[Any],
    merge: Callable[[Sequence[T]], T],
    label: str,
    verbose: bool = False,
) -> T:
    """Call `read(partition, extra)` on each partition, and merge the results in order."""
    from dask.delayed import delayed as task

    # As a task of its own, what every partition needs goes to each worker once.
    shared = task(_Box(read), traverse=False)
    level = [
        task(_read)(shared, part, at, _Box(extra))
        for at, (part, extra) in enumerate(zip(parts, extras, strict=True))
    ]
    signals = [task(bool)(each) for each in level]
    while len(level) > 1:
        groups = [level[start : start + FAN_IN] for start in range(0, len(level), FAN_IN)]
        level = [task(_merged)(merge, *group) for group in groups]
    with progress(len(signals), verbose, "partition", label) as tick:
        result, warnings = _computed(level[0], signals, tick)
    for warning in warnings:
        issue(warning)
    return result  # type: ignore[no-any-return]


class _Box:
    """Keeps Dask from searching a value for tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _read(read: _Box, part: pd.DataFrame, at: int, extra: _Box) -> tuple[Any, list[RecipesWarning]]:
    try:
        with collecting(foreign=True) as warnings, one_thread():
            result = read.value(part, extra.value)
    except RecipesError as error:
        error.args = (f"{error} (In partition {at:,} of the Dask frame.)",)
        raise
    where = f"That is of partition {at:,}; others may have more."
    return result, [warning.with_context(where) for warning in distinct(warnings)]


def _merged(merge: Any, *results: tuple[Any, list[RecipesWarning]]) -> Any:
    with one_thread():
        total = merge([result for result, _ in results])
    return total, distinct(warning for _, warnings in results for warning in warnings)


def _computed(total: Any, signals: Sequence[Any], tick: Callable[[int], object]) -> Any:
    import dask
    from dask.callbacks import Callback

    if (client := getattr(dask.base.get_scheduler(), "__self__", None)) is None:  # type: ignore[no-untyped-call]
        keys = {signal.key for signal in signals}
        done = (None, None, None, lambda key, *_: tick(key in keys), None)
        with one_thread(), redirected_warnings():
            return dask.compute(total, *signals, callbacks=[*Callback.active, done])[0]  # type: ignore[attr-defined,no-untyped-call]
    from distributed import as_completed

    future, *signals = client.compute([total, *signals])
    try:
        for signal in as_completed(signals, loop=client.loop):  # type: ignore[no-untyped-call]
            tick(signal.result())
        return future.result()
    finally:
        client.cancel([future, *signals])
