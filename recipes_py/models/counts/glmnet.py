"""The `glmnet` engine of `poisson_reg()`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import flag, number
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names
from recipes_py.errors import ArgumentError
from recipes_py.models.core.engine import EngineFit, PathFit, PenaltyPath
from recipes_py.models.counts.log_linear import (
    CountEngine,
    mean_counts,
    null_deviance,
    require_counts,
)
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.numerics.regression.elastic_net import reaching
from recipes_py.numerics.regression.poisson import PoissonNet, SparsePoissonNet
from recipes_py.numerics.sparse.matrix import Matrix
from recipes_py.params import catalog
from recipes_py.params.tunable import arg
from recipes_py.storage.objects import not_saved


@frozen(kw_only=True)
class PoissonGlmnet(CountEngine):
    penalty: float = arg(number(0), tunable=catalog.penalty())
    mixture: float = arg(number(0, 1), 1.0, tunable=catalog.mixture((0.05, 1)))
    standardize: bool = arg(flag, True)

    name = "glmnet"
    path_arguments = ("penalty", "mixture")
    takes_sparse = True

    def fit(self, batch: Batch) -> PoissonGlmnetFit:
        problem = self._problem(batch)
        return PoissonGlmnetFit(
            predictors=batch.predictors,
            coefficients=problem.solve(np.array([self.penalty]))[0],
            scale=problem.scale,
            penalty=self.penalty,
            null_deviance=null_deviance(batch),
            rows=batch.observations,
            training=problem,
        )

    @classmethod
    def fit_path(cls, batch: Batch, settings: Sequence[Self], widths: Positions) -> PathFit:
        paths, coefficients = defaultdict(list), np.zeros((len(settings), 1 + widths.max()))
        for at, width in enumerate(widths.tolist()):
            paths[width, settings[at].mixture].append(at)
        for (width, _), members in paths.items():
            problem = settings[members[0]]._problem(batch.leading(width))
            penalties = np.array([settings[at].penalty for at in members])
            coefficients[members, : 1 + width] = problem.solve(penalties)
        return PoissonPath(coefficients)

    def _problem(self, batch: Batch) -> PoissonNet | SparsePoissonNet:
        require_counts(batch)
        x: Any = batch.matrix
        kind = SparsePoissonNet if isinstance(x, Matrix) else PoissonNet
        return kind.of(x, batch.y, batch.counts, self.mixture, standardize=self.standardize)


@frozen(eq=False)
class PoissonPath:
    coefficients: Floats

    def predict(self, x: Floats) -> Floats:
        return mean_counts(self.coefficients, x[:, : self.coefficients.shape[1] - 1])


@frozen(kw_only=True, eq=False, repr=False)
class PoissonGlmnetFit(EngineFit):
    """A penalised fit of the logarithm of the mean count."""

    predictors: Names
    coefficients: Floats
    scale: Floats
    penalty: float
    null_deviance: float
    rows: int
    training: PoissonNet | SparsePoissonNet | None = not_saved()

    takes_sparse = True

    def at(self, penalty: float | None = None, **others: Any) -> PoissonGlmnetFit:
        EngineFit.at(self, **others)
        if penalty is None or number(0)("penalty", penalty) == self.penalty:
            return self
        (coefficients,) = self._problem.solve(np.array([penalty], dtype=float))
        return evolve(self, coefficients=coefficients, penalty=float(penalty))

    def predict(self, x: Floats) -> Floats:
        return mean_counts(self.coefficients, x)

    def tidy(self, penalty: float | None = None) -> pd.DataFrame:  # type: ignore[override]
        """`term`, `estimate` and `penalty`, at the fit's own penalty or at another."""
        fit, terms = self.at(penalty), ["(Intercept)", *self.predictors]
        return pd.DataFrame({"term": terms, "estimate": fit.coefficients, "penalty": fit.penalty})

    def glance(self) -> pd.DataFrame:
        return pd.DataFrame({"nulldev": [self.null_deviance], "nobs": [self.rows]})

    def importance(self) -> Floats:
        return np.asarray(np.abs(self.coefficients[1:]) * self.scale)

    def engine_object(self) -> PenaltyPath:
        return PenaltyPath(self)

    def coefficient_path(self) -> pd.DataFrame:
        penalties = reaching(self._problem.usual_penalties(), self.penalty)
        slopes = self._problem.solve(penalties)[:, 1:]
        cells = pd.MultiIndex.from_product([penalties, self.predictors], names=["penalty", "term"])
        return cells.to_frame(index=False).assign(estimate=slopes.ravel())

    @property
    def _problem(self) -> PoissonNet | SparsePoissonNet:
        if self.training is None:
            raise ArgumentError("a saved fit lacks the rows for another penalty. Fit it with that.")
        return self.training

    def __repr__(self) -> str:
        table = self.tidy().drop(columns="penalty").to_string(index=False, max_rows=30)
        return f"Coefficients at penalty {self.penalty:g}:\n{table}"
