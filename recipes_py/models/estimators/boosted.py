"""The fit of a boosting library's scikit-learn estimator."""

from __future__ import annotations

from typing import Any

import numpy as np
from attrs import frozen

from recipes_py.models.estimators.boosters import LIBRARIES
from recipes_py.models.estimators.boosters.features import Features
from recipes_py.models.estimators.boosters.library import Library
from recipes_py.models.estimators.fitting import running
from recipes_py.models.estimators.shared import EstimatorFit, warn_of_other_units
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.sparse.matrix import Numbers
from recipes_py.storage.objects import saved_by_name


@frozen(kw_only=True, eq=False, repr=False)
class BoostedFit(EstimatorFit):
    """An estimator that was given frames, with the predictors' own names and levels."""

    library: Library = saved_by_name(LIBRARIES)
    features: Features

    def predict(self, x: Numbers) -> Floats:
        return np.asarray(self.predict_with(x, [{}])[0])

    def predict_with(self, x: Numbers, options: list[dict[str, Any]]) -> Floats:
        """Predict once for each set of the library's keywords."""
        frame = self.library.frame(self.features, self.coding.given(x))
        with running():
            answers = [self.coding.ask(self.estimator, frame, **each) for each in options]
        return np.array([self.coding.decode(each) for each in answers])

    def engine_object(self) -> Any:
        warn_of_other_units(self.coding, self.features.names)
        return self.estimator


@frozen(eq=False)
class BoostedPath:
    fit: BoostedFit
    rounds: tuple[int, ...]

    def predict(self, x: Floats) -> Floats:
        return self.fit.predict_with(x, list(map(self.fit.library.first_rounds, self.rounds)))
