"""The model that ignores its predictors."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.levels import Levels
from recipes_py.columns.weights import ANY_WEIGHTS
from recipes_py.errors import ArgumentError, listed
from recipes_py.models.core.engine import Engine, EngineFit
from recipes_py.models.core.spec import ModelSpec, model_spec
from recipes_py.numerics.arrays import Floats


def null_model(mode: str = "classification", engine: str | None = None) -> ModelSpec:
    """The baseline to beat: the mean outcome, or the classes' shares of the training rows.

    Predictors may be nominal or missing. It takes both kinds of weights, and several numeric
    outcomes.

    Args:
        mode: "classification", the default, or "regression".
        engine: "sklearn" or "parsnip", which are the same. It takes no arguments, and gives R's
            results.

    Examples:
        >>> cars = pd.DataFrame({"km": [1, 2, 3, 4], "price": [9, 7, 5, 3]})
        >>> fit = workflow(recipe("price ~ km", data=cars), null_model("regression")).fit(cars)
        >>> fit.tidy()["value"].tolist()
        [6.0]
    """
    return model_spec("null_model", (Null,), mode, engine)


@frozen(kw_only=True)
class Null(Engine):
    name = "sklearn"
    aliases = ("parsnip",)
    modes = ("regression", "classification")
    takes_weights = ANY_WEIGHTS
    takes_several_outcomes = True
    takes_missing = takes_sparse = True
    nominal_coding = "codes"

    def fit(self, batch: Batch) -> ConstantFit:
        return ConstantFit.of(batch)


@frozen(eq=False, repr=False)
class ConstantFit(EngineFit):
    """The same prediction for every row."""

    values: Floats
    """Each outcome's mean, or each class's share."""
    classes: Levels

    takes_sparse = True

    @classmethod
    def of(cls, batch: Batch) -> ConstantFit:
        if not batch.classes:
            return cls(np.atleast_1d(np.average(batch.y, axis=0, weights=batch.w)), ())
        counts = np.bincount(batch.y.astype(np.intp), batch.w, len(batch.classes))
        return cls(counts / counts.sum(), batch.classes)

    @property
    def value(self) -> Any:
        """The commonest class, or the mean, or a list of the means of several outcomes."""
        if self.classes:
            return self.classes[int(self.values.argmax())]
        return self.values.squeeze().tolist()

    def predict(self, x: Floats) -> Floats:
        return np.tile(self.values, (len(x), 1) if len(self.values) > 1 else len(x))

    def tidy(self, **options: Any) -> pd.DataFrame:
        """The `value` that is predicted, in a row for each outcome."""
        if options:
            raise ArgumentError(f"tidy() has no option {listed(options)} for this model.")
        return pd.DataFrame({"value": [self.value] if self.classes else self.values})

    def __repr__(self) -> str:
        return f"Always predicts {self.value!r}"
