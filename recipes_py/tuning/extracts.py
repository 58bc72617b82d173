"""What a run's `extract=` took from each fit, as one table."""

from __future__ import annotations

import numpy as np
import pandas as pd

from recipes_py.errors import ArgumentError
from recipes_py.tuning.scores import Run


def extract_table(run: Run) -> pd.DataFrame:
    """Return a row for each fold and each candidate that was fitted on it."""
    pairs = [(at, member) for at, fold in enumerate(run.folds) for member in sorted(fold.extracts)]
    if not pairs:
        raise ArgumentError("Nothing was extracted. Run it again with a function as extract=.")
    (fold, member), candidates = np.transpose(pairs), run.candidates
    values = (run.folds[at].extracts[each] for at, each in pairs)
    columns = {
        **candidates.columns(member),
        ".extracts": pd.Series(np.fromiter(values, dtype=object), dtype=object),
        ".config": np.array(candidates.configs, dtype=object)[member],
        **({".iter": np.array(candidates.iterations)[member]} if candidates.iterations else {}),
    }
    return run.resamples.ids.take(fold).reset_index(drop=True).assign(**columns)
