"""The model that ignores its predictors."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.levels import Levels
from recipes_py.errors import ArgumentError, listed
from recipes_py.models.core.engine import Engine, EngineFit
from recipes_py.models.core.spec import ModelSpec, model_spec
from recipes_py.numerics.arrays import Floats


def null_model(mode: str = "classification", engine: str | None = None) -> ModelSpec:
    """The baseline to beat: the mean outcome, or the classes' shares of the training rows.

    The engine, "sklearn" or "parsnip", takes no arguments and gives R's results. As for any model,
    a row with a missing predictor is left out of the fit and gets no prediction; R keeps it.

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

    def fit(self, batch: Batch) -> ConstantFit:
        return ConstantFit.of(batch)


@frozen(eq=False, repr=False)
class ConstantFit(EngineFit):
    """The same prediction for every row."""

    values: Floats
    """The mean alone, or each class's share."""
    classes: Levels

    @classmethod
    def of(cls, batch: Batch) -> ConstantFit:
        if not batch.classes:
            return cls(batch.y.mean(keepdims=True), ())
        counts = np.bincount(batch.y.astype(np.intp), minlength=len(batch.classes))
        return cls(counts / len(batch.y), batch.classes)

    @property
    def value(self) -> Any:
        """The mean, or the commonest class."""
        return self.classes[int(self.values.argmax())] if self.classes else float(self.values[0])

    def predict(self, x: Floats) -> Floats:
        return np.tile(self.values, (len(x), 1) if self.classes else len(x))

    def tidy(self, **options: Any) -> pd.DataFrame:
        """One row, with the `value` that is predicted."""
        if options:
            raise ArgumentError(f"tidy() has no option {listed(options)} for this model.")
        return pd.DataFrame({"value": [self.value]})

    def __repr__(self) -> str:
        return f"Always predicts {self.value!r}"
