"""A split into training, validation and testing rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, must_be, number
from recipes_py.columns.frames import Frame, Name
from recipes_py.errors import ArgumentError
from recipes_py.numerics.arrays import Positions
from recipes_py.resampling.random_splits import draw_rows
from recipes_py.resampling.splits import Resamples, Split
from recipes_py.resampling.strata import strata_of
from recipes_py.rng import stream_for
from recipes_py.sources.memory import MemorySource, rows_to_split
from recipes_py.sources.positions import other_rows
from recipes_py.verbs import Public


@frozen(eq=False, repr=False)
class ValidationSplit(Public):
    """Rows to learn from, rows to choose a model by, and rows to judge the choice by."""

    _source: MemorySource
    _training: Positions
    _validation: Positions

    @property
    def data(self) -> pd.DataFrame:
        """The whole frame."""
        return self._source.data

    @property
    def train_id(self) -> Positions:
        """The 0-based positions of the training rows."""
        return self._source.reported(self._training)

    @property
    def val_id(self) -> Positions:
        """The 0-based positions of the validation rows."""
        return self._source.reported(self._validation)

    @property
    def test_id(self) -> Positions:
        """The 0-based positions of the testing rows."""
        return self._source.reported(self._testing)

    def training(self) -> pd.DataFrame:
        """Return the rows to learn from."""
        return self._source.take(np.sort(self._training))

    def validation(self) -> pd.DataFrame:
        """Return the rows to choose a model by."""
        return self._source.take(np.sort(self._validation))

    def testing(self) -> pd.DataFrame:
        """Return the rows to judge the chosen model by."""
        return self._source.take(self._testing)

    def validation_set(self) -> Resamples:
        """Return one resample to tune on.

        Its `data` is the training rows, then the validation rows.
        """
        first, second = np.sort(self._training), np.sort(self._validation)
        rows = self._source.subset(np.concatenate([first, second]))
        split = Split(rows, range(len(first)), range(len(first), len(rows)))
        return Resamples(rows, (split,), {"id": ("validation",)}, "Validation set")

    @property
    def _testing(self) -> Positions:
        return other_rows(np.concatenate([self._training, self._validation]), len(self._source))

    def last_split(self, add_validation_set: bool = False) -> Split:
        """Split the training rows, and perhaps the validation rows, from the testing rows."""
        if flag("add_validation_set", add_validation_set):
            return Split(self._source, np.concatenate([self._training, self._validation]))
        return Split(self._source, self._training, self._testing)

    def __repr__(self) -> str:
        sizes = len(self.train_id), len(self.val_id), len(self.test_id), len(self._source)
        return f"<ValidationSplit: training/validation/testing/total {'/'.join(map(str, sizes))}>"


def initial_validation_split(
    data: Frame,
    prop: Sequence[float] = (0.6, 0.2),
    strata: Name | None = None,
    breaks: int = 4,
    pool: float = 0.1,
    *,
    seed: int | None = None,
) -> ValidationSplit:
    """Split the rows into `training()`, `validation()` and `testing()`.

    Tune on the result's `validation_set()`.

    Args:
        data: The frame to split.
        prop: The shares for training and for validation.
        strata: A column whose classes, or quantile bins, are each divided alike.
        breaks: The number of bins for a numeric `strata`.
        pool: Classes rarer than this share are spread over the other strata.
        seed: Gives the rows that R gives after `set.seed()` of it; by default, `set_seed`'s.

    >>> initial_validation_split(load_dataset("iris"), seed=1)
    <ValidationSplit: training/validation/testing/total 90/30/30/150>
    """
    source, stream = rows_to_split(data), stream_for(seed)
    frame = source.frame
    training, validation = _shares(prop)
    groups = strata_of(frame, strata, breaks, pool, stream)
    train_id = draw_rows(groups, training, 1, stream)[0]
    rest = other_rows(train_id, len(frame))
    # As in R, a class is rare among the rest if it is under `pool` of the whole frame's size.
    groups = strata_of(frame.take(rest), strata, breaks, min(pool / (1 - training), 1), stream)
    share = validation / (1 - training)
    if not 0 < sum(groups.shares(share)) < len(rest):
        raise ArgumentError(
            f"`prop={(training, validation)}` of {len(frame)} rows leaves none for validation or "
            "none for testing. Change `prop`, or use initial_split() and vfold_cv()."
        )
    val_id = rest[draw_rows(groups, share, 1, stream)[0]]
    val_id.flags.writeable = False
    return ValidationSplit(source, train_id, val_id)


def _shares(prop: Sequence[float]) -> tuple[float, float]:
    expected = "two shares, for training and validation, that add up to less than 1"
    if not isinstance(prop, list | tuple | np.ndarray) or len(prop) != 2:
        raise must_be("prop", expected, prop)
    training, validation = (number(0, 1, exclusive=True)("prop", share) for share in prop)
    if training + validation >= 1:
        raise must_be("prop", expected, prop)
    return training, validation
