"""The contract for an engine: an `Engine` holds arguments, and its `fit` gives an `EngineFit`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, Self, TypeAlias

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.weights import ANY_WEIGHTS, NO_WEIGHTS, Kind
from recipes_py.errors import (
    ArgumentError,
    FitError,
    NoImportanceError,
    RecipesError,
    listed,
    located,
)
from recipes_py.numerics.arrays import Floats, Positions, row_chunks
from recipes_py.numerics.sparse.matrix import Matrix, Numbers, beside
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.params.tunable import spread_field

if TYPE_CHECKING:
    from recipes_py.numerics.regression.newton import Newton

NominalCoding: TypeAlias = Literal["refused", "contrasts", "codes"]


class EngineFit(ABC):
    """What an engine learned."""

    @property
    def takes_sparse(self) -> bool:
        """Whether `predict` takes a sparse `Matrix`. If not, it gets a few dense rows at a time."""
        return False

    @abstractmethod
    def predict(self, x: Floats) -> Floats:
        """Return a value, a row of class probabilities or a placement for each row of predictors.

        The predictors are finite, or NaN if the engine `takes_missing`. Several outcomes have a
        column each. So has each of the batch's classes, even one that had no rows.
        """

    def interval(self, x: Floats, level: float, *, of_mean: bool) -> Floats:
        """Return the lower and upper limits, along the last axis, for the mean or for a new
        outcome.

        Several outcomes, or the classes, lie along the middle axis.
        """
        raise ArgumentError(
            "this engine gives no intervals. For a numeric outcome, a fitted workflow's "
            "int_conformal_split() or its results' int_conformal_cv() adds them."
        )

    def at(self, **arguments: Any) -> EngineFit:
        """Return the fit at another point of its path, for `predict(penalty=)` and its like."""
        if arguments:
            raise ArgumentError(f"this engine does not use {listed(arguments)}.")
        return self

    def tidy(self, **options: Any) -> pd.DataFrame:
        """Return the fit's terms, as R's broom gives them."""
        raise ArgumentError("this engine has no terms to tidy.")

    def glance(self) -> pd.DataFrame:
        """Return one row of figures about the whole fit."""
        raise ArgumentError("this engine has no figures to glance at.")

    def importance(self) -> Floats:
        """Return a score for each predictor, where more means that the model leans on it more."""
        raise NoImportanceError("this engine has no measure of importance of its own.")

    def linear_slopes(self) -> Floats | None:
        """Return predictors by outcomes, or by the classes' log-probabilities, if those are linear.

        The log-probabilities may all be off by any one function of the row.
        """
        return None

    def coefficient_path(self) -> pd.DataFrame:
        """Return `penalty`, `term` and `estimate` (and any `class`) along a range of penalties."""
        raise ArgumentError("this engine has no path of penalties.")

    def of_synthetic_rows(
        self, dropped: int, weight_means: tuple[float, float] | None
    ) -> EngineFit:
        """Correct a fit that was made from synthetic rows with the moments of the real ones.

        `dropped` is how many real rows had missing values. With importance weights, `weight_means`
        has their mean, which the synthetic rows took to be 1, and the mean of their logs.
        """
        return self

    def engine_object(self) -> Any:
        """Return what `extract_fit_engine()` gives: a library's own fitted object, where there is
        one.
        """
        return self

    @property
    def clusters(self) -> tuple[str, ...]:
        """The names of the clusters that `predict` gives positions among."""
        return ()


@frozen(eq=False, repr=False)
class PenaltyPath:
    """What `extract_fit_engine()` gives for glmnet: the model at every penalty, as in R."""

    _fit: EngineFit

    def tidy(self, *, return_zeros: bool = False) -> pd.DataFrame:
        """Return each `term` and its `estimate` at each `step` and its penalty, `lambda`."""
        penalties = self._fit.coefficient_path()["penalty"].unique().tolist()
        tables = [self._fit.tidy(penalty=each) for each in sorted(penalties, reverse=True)]
        table = pd.concat([each.assign(step=at) for at, each in enumerate(tables, start=1)])
        table = table[(table["estimate"] != 0) | return_zeros].rename(columns={"penalty": "lambda"})
        names = [name for name in ("class", "term", "step", "estimate", "lambda") if name in table]
        return table[names].reset_index(drop=True)

    def coefficient_path(self) -> pd.DataFrame:
        """Return the slopes along the path, as `autoplot()` draws them."""
        return self._fit.coefficient_path()

    def glance(self) -> pd.DataFrame:
        """Return one row of figures about the whole fit."""
        return self._fit.glance()

    def __repr__(self) -> str:
        return repr(self._fit)


class PathFit(Protocol):
    """Many candidates, fitted together."""

    def predict(self, x: Floats) -> Floats:
        """Return what each candidate's own `predict` gives, stacked along a new first axis."""


@frozen(kw_only=True)
class Engine(ABC):
    """The base of every engine. A subclass is a frozen, keyword-only attrs class.

    Its fields, made with `arg`, are exactly the arguments that it uses; any other is an error.
    """

    name: ClassVar[str]
    aliases: ClassVar[tuple[str, ...]] = ()
    """Other names that `set_engine` knows it by, such as those of R's engines."""
    modes: ClassVar[tuple[str, ...]]
    can_omit_intercept: ClassVar[bool] = False
    is_smooth: ClassVar[bool] = False
    """Whether neither rounding nor a column's sign matters to it, as to a linear model. Its steps
    may then be prepped from merged moments."""
    copies: ClassVar[float] = 6
    """How many tables of the size of its predictors a fit holds at once, for the size guard."""

    path_arguments: ClassVar[tuple[str, ...]] = ()
    """The arguments in which the settings given to `fit_path` may differ."""

    @property
    def takes_weights(self) -> frozenset[Kind]:
        """The kinds of case weights that it uses, from `batch.w` or `batch.counts`.

        If it does not take frequency weights, it gets the repeated rows. If it does not take
        importance weights, they are refused.
        """
        return NO_WEIGHTS

    @property
    def takes_missing(self) -> bool:
        """Whether the predictors may hold NaN. Otherwise such rows are dropped."""
        return False

    @property
    def takes_sparse(self) -> bool:
        """Whether it reads `batch.matrix`, which may be sparse, and its fits predict from such."""
        return False

    @property
    def takes_several_outcomes(self) -> bool:
        """Whether `batch.y` may have a column for each of several numeric outcomes."""
        return False

    @property
    def nominal_coding(self) -> NominalCoding:
        """What becomes of nominal predictors: an error, R's contrasts, or positions among
        `batch.levels`.
        """
        return "refused"

    @classmethod
    def further_arguments(cls) -> Mapping[str, type] | None:
        """Return the names and types that its `spread_arg` takes, or None for anything."""
        return None if spread_field(cls) else {}

    def spread_type(self, name: str) -> type:
        return (self.further_arguments() or {}).get(name, object)

    @abstractmethod
    def fit(self, batch: Batch) -> EngineFit:
        """Fit one model to `batch.x` and `batch.y`. No row has a weight of zero."""

    @classmethod
    def fits_paths(cls) -> bool:
        """Say whether it has a `fit_path` of its own, in which candidates share work."""
        return next(each for each in cls.__mro__ if "fit_path" in vars(each)) is not Engine

    @classmethod
    def fit_path(cls, batch: Batch, settings: Sequence[Self], widths: Positions) -> PathFit:
        """Fit each setting on as many leading predictors as its width says.

        This fits them one by one. An engine that can share the work does better.
        """
        pairs = zip(settings, widths.tolist(), strict=True)
        return SeparateFits(tuple(each.fit(batch.leading(width)) for each, width in pairs), widths)


@frozen(eq=False)
class SeparateFits:
    fits: tuple[EngineFit, ...]
    widths: Positions

    def predict(self, x: Floats) -> Floats:
        pairs = zip(self.fits, self.widths, strict=True)
        return np.array([fit.predict(x[:, :width]) for fit, width in pairs])


@frozen(kw_only=True)
class LinearEngine(Engine):
    """An engine that needs only a summary of the rows, and whose predictions are linear."""

    modes: ClassVar[tuple[str, ...]] = ("regression",)
    is_smooth = True
    takes_weights = ANY_WEIGHTS

    @classmethod
    @abstractmethod
    def slopes(
        cls,
        summary: Summary,
        predictors: Sequence[Any],
        settings: Sequence[Self],
        widths: Positions,
    ) -> Floats:
        """Return a column of slopes for each setting. The outcome is the summary's last column."""

    @classmethod
    def fit_summary(
        cls,
        summary: Summary,
        predictors: Sequence[Any],
        settings: Sequence[Self],
        widths: Positions,
    ) -> tuple[LinearFits, ...]:
        """Return the settings' fits for each outcome. Those are the summary's last columns."""
        width, columns = len(predictors), len(summary.squares)
        alone = [summary]
        if columns > width + 1:
            alone = [summary.take(np.append(np.arange(width), at)) for at in range(width, columns)]
        return tuple(
            LinearFits.through_means(each, cls.slopes(each, predictors, settings, widths))
            for each in alone
        )

    @classmethod
    def fit_path(cls, batch: Batch, settings: Sequence[Self], widths: Positions) -> PathFit:
        return LinearPath(cls.fit_summary(batch_summary(batch), batch.predictors, settings, widths))


class IteratedEngine(ABC):
    """An engine for two classes that can fit a Dask frame, with a pass for each of its steps.

    Both methods get a few rows that have the moments of the predictors and of the 0/1 outcome.
    """

    iterates: ClassVar[bool] = True

    @abstractmethod
    def first_iterate(self, synthetic_rows: Batch) -> Newton: ...

    @abstractmethod
    def fit_from(self, synthetic_rows: Batch, last: Newton) -> EngineFit: ...


@frozen(eq=False)
class LinearFits:
    """Each candidate predicts `level + (x - anchor) @ slopes`."""

    anchor: Floats
    levels: Floats
    slopes: Floats

    @classmethod
    def through_means(cls, summary: Summary, slopes: Floats) -> LinearFits:
        """Make fits with these slopes that predict the mean outcome at the mean predictors."""
        return cls(summary.anchor[:-1], summary.mean[-1] - summary.offset[:-1] @ slopes, slopes)

    def predict(self, x: Numbers, out: Floats | None = None) -> Floats:
        predictions = np.empty((len(self.levels), len(x))) if out is None else out
        if isinstance(x, Matrix):
            predictions[:] = ((x - self.anchor) @ self.slopes).T
        elif self.anchor.any():
            for rows in row_chunks(*x.shape):
                np.matmul(self.slopes.T, (x[rows] - self.anchor).T, out=predictions[:, rows])
        else:
            np.matmul(self.slopes.T, x.T, out=predictions)
        predictions += self.levels[:, None]
        return predictions


@frozen(eq=False)
class LinearPath:
    by_outcome: tuple[LinearFits, ...]

    def predict(self, x: Floats) -> Floats:
        each = np.empty((len(self.by_outcome), len(self.by_outcome[0].levels), len(x)))
        for fits, out in zip(self.by_outcome, each, strict=True):
            fits.predict(x, out)
        return each[0] if len(each) == 1 else np.moveaxis(each, 0, 2)


def batch_summary(batch: Batch) -> Summary:
    """Summarise the predictors and then the outcomes, about zero if there is no intercept."""
    summary = Summary.of_rows(beside(batch.matrix, batch.y), batch.counts)
    return summary if batch.intercept else summary.about_origin()


@contextmanager
def engine_at_work(model: str) -> Iterator[None]:
    """Name the model in what a block raises, and count a library's failure as a `FitError`."""
    with located(model):
        try:
            yield
        except (RecipesError, MemoryError, ImportError):
            raise
        except Exception as error:
            # XGBoost ends its messages with the addresses of its C++ functions.
            reason = str(error).partition("\nStack trace:")[0]
            raise FitError(f"{type(error).__name__}: {reason}") from error
