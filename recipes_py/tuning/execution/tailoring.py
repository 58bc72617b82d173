"""Tailors in a run. Candidates that differ only in theirs share one fit and one calibration."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from recipes_py.columns.batch import Batch
from recipes_py.numerics.arrays import Floats
from recipes_py.tailors.adjustments import Target
from recipes_py.tailors.postprocessor import Postprocessor
from recipes_py.tuning.candidates import Candidates


def tailored(
    candidates: Candidates,
    members: Sequence[int],
    values: Floats,
    target: Target,
    held: Batch | None,
) -> Floats:
    """Apply each candidate's tailor to the predictions of their shared fit.

    Any `held` rows come first in `values`, and a calibration learns from those.
    """
    count, found = 0 if held is None else len(held), {}
    tailors = candidates.tailors_of(members)
    keys = [tuple([id(each) for each in own if not each.decides]) for own in tailors]
    for key, own in zip(keys, tailors, strict=True):
        if key not in found:
            fitted = Postprocessor.of(own, target, None if held is None else values[:count], held)
            found[key] = fitted.apply(values[count:])[0]
    return np.array([found[key] for key in keys])
