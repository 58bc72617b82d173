"""A progress bar for runs that last, where someone is watching."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

DELAY_SECONDS = 1.5


@contextmanager
def progress(
    total: int, verbose: bool, unit: str = "fit", label: str = "Resampling"
) -> Iterator[Callable[[int], object]]:
    """Gives a function to call with the number of fits just done. `verbose` always shows it."""
    in_notebook = "ipykernel" in sys.modules
    if not (verbose or in_notebook or (sys.stderr is not None and sys.stderr.isatty())):
        yield lambda done: None
        return
    from tqdm import tqdm

    # The text bar needs no widgets, so it works in every notebook.
    delay = 0 if verbose else DELAY_SECONDS
    with tqdm(total=total, desc=label, unit=unit, delay=delay, leave=verbose) as bar:
        yield bar.update
