"""The `glmnet` engines for classes: the lasso, ridge and the mixtures between them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import flag, number
from recipes_py.columns.batch import Batch
from recipes_py.errors import ArgumentError
from recipes_py.models.core.engine import IteratedEngine, PathFit, PenaltyPath
from recipes_py.models.logistic.log_odds import (
    LogOdds,
    LogOddsEngine,
    LogOddsFit,
    LogOddsPath,
    iterated_log_odds,
    iterated_null_deviance,
    present_classes,
    total_weight,
    unpenalised_iterate,
    warn_of_ending,
)
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.numerics.regression.elastic_net import reaching
from recipes_py.numerics.regression.newton import Newton
from recipes_py.numerics.regression.softmax import Solution
from recipes_py.numerics.regression.softmax_path import SoftmaxElasticNet
from recipes_py.params import catalog
from recipes_py.params.tunable import arg
from recipes_py.storage.objects import not_saved

_PENALTY = number(0)


@frozen(kw_only=True)
class LogisticGlmnet(LogOddsEngine, IteratedEngine):
    """Two classes, solved at the penalty asked for. Coefficients are for the second."""

    penalty: float = arg(_PENALTY, tunable=catalog.penalty())
    mixture: float = arg(number(0, 1), 1.0, tunable=catalog.mixture((0.05, 1)))
    standardize: bool = arg(flag, True)

    name = "glmnet"
    path_arguments = ("penalty", "mixture")
    takes_sparse = True
    binary: ClassVar[bool] = True

    def fit(self, batch: Batch) -> ClassGlmnetFit:
        present, y = present_classes(batch, binary=self.binary)
        # A copy, since the batch may be a view of a frame that the user goes on to change.
        problem = self._problem(evolve(batch, x=deepcopy(batch.matrix), y=batch.y), y)
        (solution,) = _solved(problem, [self.penalty])
        return ClassGlmnetFit(
            predictors=batch.predictors,
            classes=batch.classes,
            intercept=batch.intercept,
            log_odds=LogOdds(solution.coefficients, present),
            aliasing=None,
            training=problem,
            symmetric=problem.symmetric,
            null_deviance=2 * total_weight(batch) * problem.null_loss(),
            rows=batch.observations,
            penalty=self.penalty,
            steps=solution.steps,
        )

    @classmethod
    def fit_path(cls, batch: Batch, settings: Sequence[Self], widths: Positions) -> PathFit:
        present, y = present_classes(batch, binary=cls.binary)
        paths = defaultdict(list)
        for at, (each, width) in enumerate(zip(settings, widths.tolist(), strict=True)):
            paths[evolve(each, penalty=0), width].append(at)
        found: dict[int, Solution] = {}
        for (engine, width), members in paths.items():
            problem = engine._problem(batch.leading(width), y)
            solutions = _solved(problem, [settings[at].penalty for at in members])
            found.update(zip(members, solutions, strict=True))
        return LogOddsPath(tuple(found[at].coefficients for at in range(len(settings))), present)

    def first_iterate(self, synthetic_rows: Batch) -> Newton:
        if not self.penalty:
            return unpenalised_iterate(synthetic_rows)
        _, used, center, scale = self._problem(synthetic_rows, np.empty(0, dtype=np.intp)).scaled()
        width = len(synthetic_rows.predictors)
        return Newton(
            centre=np.bincount(used, center, width).astype(float),
            turn=np.eye(width)[:, used] / scale,
            lasso=self.penalty * self.mixture,
            ridge=self.penalty * (1 - self.mixture),
        )

    def fit_from(self, synthetic_rows: Batch, last: Newton) -> ClassGlmnetFit:
        assert last.ending is not None
        warn_of_ending(last.ending, "Use a larger penalty.")
        return ClassGlmnetFit(
            predictors=synthetic_rows.predictors,
            classes=synthetic_rows.classes,
            intercept=True,
            log_odds=iterated_log_odds(last),
            aliasing=None,
            training=None,
            symmetric=False,
            null_deviance=iterated_null_deviance(synthetic_rows, last),
            rows=synthetic_rows.observations,
            penalty=self.penalty,
            steps=last.steps,
        )

    def _problem(self, batch: Batch, y: Positions) -> SoftmaxElasticNet:
        return SoftmaxElasticNet(
            x=batch.matrix,
            y=y,
            counts=batch.counts,
            mixture=self.mixture,
            standardize=self.standardize,
            intercept=batch.intercept,
            symmetric=not self.binary,
        )


@frozen(kw_only=True)
class MultinomGlmnet(LogisticGlmnet):
    """Any number of classes, each with coefficients of its own."""

    binary = False
    iterates = False


@frozen(kw_only=True, eq=False, repr=False)
class ClassGlmnetFit(LogOddsFit):
    """A penalised fit."""

    training: SoftmaxElasticNet | None = not_saved()
    """The rows, from which any other penalty is solved exactly."""
    symmetric: bool
    null_deviance: float
    rows: int
    penalty: float
    steps: int

    takes_sparse = True

    @property
    def problem(self) -> SoftmaxElasticNet:
        if self.training is None:
            raise ArgumentError(
                "another penalty needs the training rows, which a fit does not hold once it is "
                "saved, or if it is of a Dask frame. Fit with that penalty."
            )
        return self.training

    def at(self, penalty: float | None = None, **others: Any) -> ClassGlmnetFit:
        LogOddsFit.at(self, **others)
        if penalty is None or (penalty := _PENALTY("penalty", penalty)) == self.penalty:
            return self
        (solution,) = _solved(self.problem, [penalty])
        log_odds = evolve(self.log_odds, coefficients=solution.coefficients)
        return evolve(self, log_odds=log_odds, penalty=penalty, steps=solution.steps)

    def tidy(self, penalty: float | None = None) -> pd.DataFrame:  # type: ignore[override]
        """`term`, `estimate` and `penalty`, after `class` for `multinom_reg()`."""
        fit = self.at(penalty)
        return self._table(fit.log_odds.coefficients).assign(penalty=fit.penalty)

    def engine_object(self) -> PenaltyPath:
        return PenaltyPath(self)

    def coefficient_path(self) -> pd.DataFrame:
        """The estimates at 100 penalties, from the largest that matters downwards."""
        penalties = reaching(self.problem.usual_penalties(), self.penalty).tolist()
        tables = [self._table(each.coefficients) for each in _solved(self.problem, penalties)]
        path = pd.concat(tables, ignore_index=True)
        path.insert(0, "penalty", np.repeat(penalties, len(tables[0])))
        return path

    def glance(self) -> pd.DataFrame:
        """The null deviance, the solver's steps over the data, and the rows."""
        figures = {"nulldev": self.null_deviance, "npasses": self.steps, "nobs": self.rows}
        return pd.DataFrame([figures])

    def importance(self) -> Floats:
        """The size of each predictor's coefficient, in the class where it is largest."""
        return np.asarray(np.abs(self.log_odds.coefficients[:, 1:]).max(axis=0))

    def _table(self, coefficients: Floats) -> pd.DataFrame:
        wide = self.by_class(coefficients[1 - self.symmetric :])
        table = pd.DataFrame(
            {
                "class": wide.index.repeat(wide.shape[1]),
                "term": list(wide.columns) * len(wide),
                "estimate": wide.to_numpy().ravel(),
            }
        )
        return table if self.symmetric else table.drop(columns="class")

    def __repr__(self) -> str:
        table = self._table(self.log_odds.coefficients).to_string(index=False, max_rows=30)
        return f"Coefficients at penalty {self.penalty:g}:\n{table}"


def _solved(problem: SoftmaxElasticNet, penalties: list[float]) -> list[Solution]:
    solutions = problem.solve(np.array(penalties))
    for ending in sorted({each.ending for each in solutions}):
        warn_of_ending(ending, "Use a larger penalty.")
    return solutions
