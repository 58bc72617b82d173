"""The `glmnet` engine of `linear_reg()`: ridge, the lasso and what lies between."""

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
from recipes_py.errors import counted
from recipes_py.models.core.engine import (
    EngineFit,
    LinearEngine,
    LinearFits,
    PenaltyPath,
    batch_summary,
)
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.numerics.regression.elastic_net import ElasticNet, penalty_range, reaching
from recipes_py.numerics.regression.least_squares import least_squares
from recipes_py.numerics.regression.sparse_squares import SparseElasticNet
from recipes_py.numerics.sparse.matrix import Matrix, Numbers
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.params import catalog
from recipes_py.params.tunable import arg


@frozen(kw_only=True)
class Glmnet(LinearEngine):
    penalty: float = arg(number(0), tunable=catalog.penalty())
    mixture: float = arg(number(0, 1), 1.0, tunable=catalog.mixture((0.05, 1)))
    standardize: bool = arg(flag, True)

    name = "glmnet"
    path_arguments = ("penalty", "mixture")
    takes_sparse = True

    def fit(self, batch: Batch) -> GlmnetFit:
        summary = batch_summary(batch)
        width = np.array([len(batch.predictors)])
        exact = not (isinstance(batch.matrix, Matrix) and self.penalty)
        return GlmnetFit(
            predictors=batch.predictors,
            problem=ElasticNet.of(summary, standardize=self.standardize),
            unpenalised=least_squares(summary).slopes(width) if exact else None,
            means=summary.mean,
            rows=summary.rows,
            mixture=self.mixture,
            penalty=self.penalty,
            slopes=np.empty(0),
        ).at(penalty=self.penalty)

    @classmethod
    def slopes(
        cls,
        summary: Summary,
        predictors: Sequence[Any],
        settings: Sequence[Self],
        widths: Positions,
    ) -> Floats:
        slopes = np.zeros((len(predictors), len(settings)))
        paths: dict[int, dict[float, list[int]]] = defaultdict(lambda: defaultdict(list))
        for at, (setting, width) in enumerate(zip(settings, widths.tolist(), strict=True)):
            if setting.penalty:
                paths[width][setting.mixture].append(at)
        for width, mixtures in paths.items():
            leading = summary.take(np.append(np.arange(width), len(predictors)))
            problem = ElasticNet.of(leading, standardize=settings[0].standardize)
            for mixture, members in mixtures.items():
                penalties = np.array([settings[at].penalty for at in members])
                slopes[:width, members] = problem.slopes(penalties, mixture)
        if plain := [at for at, setting in enumerate(settings) if not setting.penalty]:
            slopes[:, plain] = least_squares(summary).slopes(widths[plain])
        return slopes


@frozen(kw_only=True, eq=False, repr=False)
class GlmnetFit(EngineFit):
    """A penalised fit, which can be solved again at any other penalty."""

    predictors: Names
    problem: ElasticNet | SparseElasticNet
    unpenalised: Floats | None
    """None for sparse columns, unless that is the fit that was asked for."""
    means: Floats
    """Of the predictors, and last of the outcome."""
    rows: int
    mixture: float
    penalty: float
    slopes: Floats

    takes_sparse = True

    def at(self, penalty: float | None = None, **others: Any) -> GlmnetFit:
        EngineFit.at(self, **others)
        if penalty is None:
            return self
        penalty = number(0)("penalty", penalty)
        if penalty == self.penalty and self.slopes.size:
            return self
        if not penalty and self.unpenalised is not None:
            return evolve(self, penalty=penalty, slopes=self.unpenalised)
        # Coming down from above finds the active columns a few at a time.
        above = self._penalties(20 if isinstance(self.problem, ElasticNet) else 0)
        path = self.problem.slopes(np.append(above[above > penalty], penalty), self.mixture)
        return evolve(self, penalty=penalty, slopes=path[:, -1:].copy())

    def linear_slopes(self) -> Floats | None:
        return self.slopes

    def predict(self, x: Numbers) -> Floats:
        return np.asarray(LinearFits(self.means[:-1], self.means[-1:], self.slopes).predict(x)[0])

    def tidy(self, penalty: float | None = None) -> pd.DataFrame:  # type: ignore[override]
        """`term`, `estimate` and `penalty`, at the fit's own penalty or at another."""
        fit = self.at(penalty)
        intercept = self.means[-1] - self.means[:-1] @ fit.slopes[:, 0]
        estimates = np.append(intercept, fit.slopes)
        terms = ["(Intercept)", *self.predictors]
        return pd.DataFrame({"term": terms, "estimate": estimates, "penalty": fit.penalty})

    def importance(self) -> Floats:
        return np.asarray(np.abs(self.slopes[:, 0]) * self.problem.scale)

    def engine_object(self) -> PenaltyPath:
        return PenaltyPath(self)

    def coefficient_path(self) -> pd.DataFrame:
        penalties = reaching(self._penalties(100), self.penalty)
        return pd.DataFrame(
            {
                "penalty": np.tile(penalties, len(self.predictors)),
                "term": pd.Index(self.predictors).repeat(len(penalties)),
                "estimate": self.problem.slopes(penalties, self.mixture).ravel(),
            }
        )

    def _penalties(self, count: int) -> Floats:
        top = self.problem.largest_penalty(self.mixture) or 1
        return penalty_range(top, self.rows, len(self.predictors), count)

    def __repr__(self) -> str:
        used = counted(int(np.count_nonzero(self.slopes)), "slope")
        return f"Penalty {self.penalty:g}, mixture {self.mixture:g}: {used} not zero"
