"""A booster of XGBoost's or LightGBM's, as `boost_tree()` fitted it."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from attrs import evolve, frozen

from recipes_py.errors import StorageError
from recipes_py.models.core.engine import EngineFit
from recipes_py.models.estimators.boosters import NATIVE
from recipes_py.models.estimators.boosters.features import Features
from recipes_py.models.estimators.boosters.library import NativeLibrary
from recipes_py.models.estimators.fitting import running
from recipes_py.models.estimators.shared import EstimatorCoding, warn_of_other_units
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.sparse.matrix import Numbers
from recipes_py.numerics.trees.level_sets import LevelSetTrees
from recipes_py.storage.objects import not_saved, saved_by_name


@frozen(kw_only=True, eq=False, repr=False)
class BoosterFit(EngineFit):
    """A file holds the booster in its library's own format, which is read when it is first used."""

    library: NativeLibrary = saved_by_name(NATIVE)
    features: Features
    coding: EstimatorCoding
    trained: Any = not_saved(default=None)
    saved: np.ndarray | None = None

    def as_saved(self) -> BoosterFit:
        return evolve(self, saved=np.frombuffer(self._text, dtype=np.uint8))

    @cached_property
    def booster(self) -> Any:
        if self.trained is not None:
            return self.trained
        # The library follows a tree's links unchecked, so they are read here first.
        if self.trees.width != len(self.features.names):
            raise StorageError("the file has been altered: its booster has other predictors.")
        return self.library.booster_from(self._text)

    @cached_property
    def trees(self) -> LevelSetTrees:
        try:
            return self.library.trees_in(self._text)
        except (ValueError, LookupError) as error:
            raise StorageError(f"the booster's trees cannot be read: {error}.") from error

    @property
    def takes_sparse(self) -> bool:
        return self.coding.implicit is not None

    def predict(self, x: Numbers, rounds: int | None = None) -> Floats:
        booster = self.booster
        with running():
            answers = self.library.predict(booster, self.coding.given(x), rounds)
        answers = np.asarray(answers, dtype=float)
        if self.coding.classes and answers.ndim == 1:
            answers = np.column_stack([1 - answers, answers])
        elif self.coding.classes:
            # Single precision, or a model for each class, leaves sums that are not 1.
            answers /= answers.sum(axis=1, keepdims=True)
        return self.coding.decode(answers)

    def importance(self) -> Floats:
        gains = self.library.gains(self.booster, self.features)
        return gains / (float(gains.sum()) or 1.0)

    def engine_object(self) -> Any:
        warn_of_other_units(self.coding, self.features.names)
        return self.booster

    @property
    def _text(self) -> bytes:
        return self.library.text_of(self.trained) if self.saved is None else self.saved.tobytes()

    def __repr__(self) -> str:
        return f"<{self.library.name} booster>"


@frozen(eq=False)
class BoosterPath:
    """Candidates that each take some leading rounds of one booster."""

    fit: BoosterFit
    rounds: tuple[int, ...]

    def predict(self, x: Floats) -> Floats:
        found = {count: self.fit.predict(x, count) for count in set(self.rounds)}
        return np.array([found[count] for count in self.rounds])
