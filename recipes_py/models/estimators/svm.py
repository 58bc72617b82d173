"""Support vector machines."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from attrs import define, evolve, frozen

from recipes_py.arguments import flag, number, optional, whole
from recipes_py.columns.batch import Batch
from recipes_py.columns.weights import IMPORTANCE_WEIGHTS
from recipes_py.errors import ArgumentError
from recipes_py.models.core.engine import PathFit
from recipes_py.models.core.spec import ModelSpec, model_spec
from recipes_py.models.estimators.fitting import running
from recipes_py.models.estimators.liblinear import Liblinear
from recipes_py.models.estimators.shared import (
    EstimatorCoding,
    EstimatorFit,
    SharingEngine,
)
from recipes_py.numerics.arrays import Floats, row_chunks
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.numerics.units import Units
from recipes_py.params import catalog
from recipes_py.params.tunable import Tune, arg, seed_arg
from recipes_py.resampling.inner import Folds, inner_folds
from recipes_py.rng import stream_for

MOST_ITERATIONS = 10**7
"""The solver has no limit of its own, and can run for hours at a high cost."""

MOST_KERNEL_ROWS = 6000
"""The most rows whose kernel matrix is kept for several costs. It then takes 288 MB."""


def svm_linear(
    mode: str = "unknown",
    engine: str | None = None,
    cost: float | Tune | None = None,
    margin: float | Tune | None = None,
) -> ModelSpec:
    """A linear support vector machine.

    The default engine solves kernlab's problem, and its time grows at least as the square of the
    rows. Nominal predictors, weights and class probabilities are as in `svm_rbf()`. Importance is
    the size of each slope on the standardised predictors, averaged over the classes or their pairs.

    "LiblineaR", which is R's default, is far quicker and has `tidy()`. It squares the errors beyond
    the margin, penalises the intercept and scales nothing, so put `step_normalize()` first. R gives
    no probabilities for it; here they are a softmax of its scores, scaled by cross-validation.

    Args:
        mode: "regression" or "classification".
        engine: "sklearn" or "kernlab", which are the same, or "LiblineaR". The first two work on
            standardised predictors and outcome, unless `set_engine` has `scaled=False`. All take
            `seed`.
        cost: The price of an error (1).
        margin: For regression only, the error that is free (0.1). It is in standard deviations, or
            for "LiblineaR" in the outcome's units.

    Examples:
        >>> svm_linear("classification", "kernlab", cost=tune())
        svm_linear(cost=tune(), mode='classification', engine='kernlab')
    """
    return model_spec("svm_linear", (LinearSvm, Liblinear), mode, engine, cost=cost, margin=margin)


def svm_poly(
    mode: str = "unknown",
    engine: str | None = None,
    cost: float | Tune | None = None,
    degree: int | Tune | None = None,
    scale_factor: float | Tune | None = None,
    margin: float | Tune | None = None,
) -> ModelSpec:
    """A support vector machine with the kernel `(scale_factor * x @ y + 1) ** degree`.

    Nominal predictors, weights and class probabilities are as in `svm_rbf()`.

    Args:
        mode: "regression" or "classification".
        engine: "sklearn" or "kernlab", which are the same. `set_engine` takes `scaled` and `seed`.
        cost: The price of an error (1).
        degree: The degree of the polynomial (1).
        scale_factor: What the product of two standardised rows is multiplied by (1).
        margin: For regression only, the error that is free, in standard deviations (0.1).

    Examples:
        >>> svm_poly("classification", degree=2, cost=tune())
        svm_poly(cost=tune(), degree=2, mode='classification', engine='sklearn')
    """
    arguments = {"cost": cost, "degree": degree, "scale_factor": scale_factor, "margin": margin}
    return model_spec("svm_poly", (PolynomialSvm,), mode, engine, **arguments)


def svm_rbf(
    mode: str = "unknown",
    engine: str | None = None,
    cost: float | Tune | None = None,
    rbf_sigma: float | Tune | None = None,
    margin: float | Tune | None = None,
) -> ModelSpec:
    """A support vector machine with a radial kernel.

    Nominal predictors become R's contrasts. Unlike kernlab, it scales those too, takes importance
    weights, which multiply a row's cost, and goes on scaling if a column is constant. Probabilities
    come from a sigmoid for each class, not for each pair, fitted by three-fold cross-validation;
    the predicted class is the likeliest, not the vote's. In tuning, every cost and margin shares
    one kernel matrix, and agrees with a fit of its own to the solver's tolerance.

    Args:
        mode: "regression" or "classification".
        engine: "sklearn" or "kernlab", which are the same. The predictors and a numeric outcome are
            standardised, and the estimator works in those units, unless `set_engine` has
            `scaled=False`. It also takes `seed`.
        cost: The price of an error (1).
        rbf_sigma: The kernel is exp(-rbf_sigma * distance ** 2). The default is the mean of the
            inverses of the lowest and highest deciles of the squared distances between rows.
        margin: For regression only, the error that is free, in standard deviations (0.1).

    Examples:
        >>> svm_rbf("regression", cost=tune(), rbf_sigma=0.1)
        svm_rbf(cost=tune(), rbf_sigma=0.1, mode='regression', engine='sklearn')
    """
    arguments = {"cost": cost, "rbf_sigma": rbf_sigma, "margin": margin}
    return model_spec("svm_rbf", (RadialSvm,), mode, engine, **arguments)


@frozen(kw_only=True)
class Svm(SharingEngine):
    cost: float = arg(number(0, exclusive=True), 1.0, tunable=catalog.cost())
    margin: float | None = arg(optional(number(0)), None, tunable=catalog.svm_margin())
    scaled: bool = arg(flag, True)
    seed: int | None = seed_arg()

    takes_weights = IMPORTANCE_WEIGHTS
    nominal_coding = "contrasts"
    path_arguments: ClassVar[tuple[str, ...]] = ("cost", "margin")

    @abstractmethod
    def kernel(self, x: Floats, random: np.random.Generator) -> dict[str, Any]:
        """scikit-learn's arguments for the kernel."""

    def fit_one(self, batch: Batch) -> EstimatorFit:
        problem = self._problem(batch)
        coding, estimator = problem.coding, self._solved(problem)
        scores = None
        if problem.kernel["kernel"] == "linear":
            machine = estimator.calibrated_classifiers_[0].estimator if batch.classes else estimator
            spreads = Summary.of_rows(batch.matrix).sd / coding.inputs.scale
            slopes = machine.coef_ if coding.implicit is None else machine.coef_.toarray()
            scores = np.abs(slopes).mean(axis=0) * spreads
        return EstimatorFit(estimator, coding, scores)

    @classmethod
    def fit_together(cls, batch: Batch, settings: Sequence[Self]) -> PathFit:
        if len(settings) == 1 or len(batch) > MOST_KERNEL_ROWS:
            return cls.fit_apart(batch, settings)
        problem = settings[0]._problem(batch)
        # The solver is given row numbers, by which its inner folds look up their parts.
        kernel, numbers = KeptKernel(problem.kernel_of(problem.x)), np.arange(len(batch))[:, None]
        shared = evolve(problem, x=numbers, kernel={"kernel": kernel})
        return KernelPath(problem, kernel, [each._solved(shared) for each in settings])

    def _problem(self, batch: Batch) -> Problem:
        units = Units.standard if self.scaled else Units.unchanged
        coding = EstimatorCoding.of(batch, units, units).sparse_for(batch)
        x, y = coding.encode(batch)
        random = np.random.default_rng(seed := stream_for(self.seed).new_seed())
        folds = inner_folds(batch, 3, seed, y, every_row=True) if batch.classes else None
        return Problem(coding, x, y, batch.counts, self.kernel(x, random), folds)

    def _solved(self, problem: Problem) -> Any:
        from sklearn import config_context
        from sklearn.calibration import CalibratedClassifierCV
        from sklearn.svm import SVC, SVR

        if problem.folds and self.margin is not None:
            raise ArgumentError("classification does not use `margin`; leave it out.")
        options = {"C": self.cost, "max_iter": MOST_ITERATIONS, **problem.kernel}
        rows = problem.x, problem.y, problem.weights
        # The rows and the arguments have been checked, and checking each inner fit is slow.
        unchecked = {"assume_finite": True, "skip_parameter_validation": True}
        settings = config_context(enable_metadata_routing=False, **unchecked)
        with running("Try a lower `cost`."), settings:
            if problem.folds:
                estimator = CalibratedClassifierCV(
                    SVC(**options, random_state=0), cv=problem.folds, ensemble=False, n_jobs=1
                )
                # The folds' row numbers would otherwise be kept, and printed, with the fit.
                return estimator.fit(*rows).set_params(cv=3)
            machine = SVR(**options, epsilon=0.1 if self.margin is None else self.margin)
            # SVR has no such argument, and without it draws from NumPy's global state.
            machine.random_state = 0
            return machine.fit(*rows)


@frozen(eq=False)
class Problem:
    """The training rows as the solver takes them, which every cost and margin shares."""

    coding: EstimatorCoding
    x: Any
    y: Any
    weights: Floats | None
    kernel: dict[str, Any]
    folds: Folds | None
    """For classes, the folds whose held-out scores are turned into probabilities."""

    def kernel_of(self, x: Floats) -> Floats:
        """Return the kernel between some encoded rows and the training rows."""
        from sklearn.metrics import pairwise_kernels

        options = {name: value for name, value in self.kernel.items() if name != "kernel"}
        with running():
            return np.asarray(pairwise_kernels(x, self.x, self.kernel["kernel"], **options))


@define(eq=False)
class KeptKernel:
    """A kernel function of row numbers, which reads its values from a matrix."""

    matrix: Floats

    def __call__(self, rows: Floats, columns: Floats) -> Floats:
        part = self.matrix
        for axis, numbers in enumerate((rows[:, 0], columns[:, 0])):
            if not np.array_equal(numbers, np.arange(part.shape[axis])):
                part = part.take(numbers.astype(np.intp), axis)
        return part

    def __deepcopy__(self, memo: object) -> KeptKernel:
        # scikit-learn clones an estimator's arguments for each inner fold.
        return self


@frozen(eq=False)
class KernelPath:
    """Machines that were all given one kernel matrix."""

    problem: Problem
    kernel: KeptKernel
    estimators: list[Any]

    def predict(self, x: Floats) -> Floats:
        coding, parts = self.problem.coding, []
        for rows in row_chunks(len(x), len(self.problem.y), 2000):
            self.kernel.matrix = self.problem.kernel_of(coding.given(x[rows]))
            numbers = np.arange(len(self.kernel.matrix))[:, None]
            with running():
                parts.append([coding.decode(coding.ask(each, numbers)) for each in self.estimators])
        return np.concatenate(parts, axis=1)


@frozen(kw_only=True)
class LinearSvm(Svm):
    aliases = ("kernlab",)
    takes_sparse = True
    # Its kernel is cheap, and its solver stops somewhere else at the slightest rounding.
    path_arguments = ()

    def kernel(self, x: Floats, random: np.random.Generator) -> dict[str, Any]:
        return {"kernel": "linear"}


@frozen(kw_only=True)
class PolynomialSvm(Svm):
    aliases = ("kernlab",)
    # As with the linear kernel, the slightest rounding would move the solution.
    path_arguments = ()

    degree: int = arg(whole(1, 20), 1, tunable=catalog.prod_degree((1, 3)))
    scale_factor: float = arg(number(0, exclusive=True), 1.0, tunable=catalog.scale_factor())

    def kernel(self, x: Floats, random: np.random.Generator) -> dict[str, Any]:
        return {"kernel": "poly", "degree": self.degree, "gamma": self.scale_factor, "coef0": 1}


@frozen(kw_only=True)
class RadialSvm(Svm):
    aliases = ("kernlab",)

    rbf_sigma: float | None = arg(
        optional(number(0, exclusive=True)), None, tunable=catalog.rbf_sigma()
    )

    def kernel(self, x: Floats, random: np.random.Generator) -> dict[str, Any]:
        return {"kernel": "rbf", "gamma": self.rbf_sigma or _usual_sigma(x, random)}


def _usual_sigma(x: Floats, random: np.random.Generator) -> float:
    """kernlab's rule, from every pair among some rows; its own few pairs give a noisy value."""
    from scipy.spatial.distance import pdist

    squares = pdist(x[random.permutation(len(x))[:500]], "sqeuclidean")
    squares = squares[squares > 0]
    return float(np.mean(1 / np.quantile(squares, [0.1, 0.9]))) if len(squares) else 1.0
