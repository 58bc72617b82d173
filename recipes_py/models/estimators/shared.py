"""What the engines built on scikit-learn have in common."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.levels import Levels, event_of
from recipes_py.errors import warn
from recipes_py.models.core.engine import Engine, EngineFit, PathFit, SeparateFits
from recipes_py.models.estimators.fitting import running
from recipes_py.models.null import ConstantFit
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.numerics.sparse.forms import as_scipy, compacted, zero_filled
from recipes_py.numerics.sparse.matrix import Matrix, Numbers, by_dense_rows, dense, rows_with
from recipes_py.numerics.units import Units


@frozen(kw_only=True)
class SklearnEngine(Engine):
    """An engine for regression and classification."""

    name = "sklearn"
    modes: ClassVar[tuple[str, ...]] = ("regression", "classification")

    def fit(self, batch: Batch) -> EngineFit:
        return _constant_fit(batch) or self.fit_one(batch)

    @abstractmethod
    def fit_one(self, batch: Batch) -> EngineFit:
        """Fit one model, to a batch that has predictors and, if any, at least two classes."""


@frozen(kw_only=True)
class SharingEngine(SklearnEngine):
    """An engine whose settings can share one fit when they have the same predictors."""

    @classmethod
    @abstractmethod
    def fit_together(cls, batch: Batch, settings: Sequence[Self]) -> PathFit:
        """Fit settings that differ only in `path_arguments`."""

    @classmethod
    def fit_apart(cls, batch: Batch, settings: Sequence[Self]) -> PathFit:
        """Fit each setting by itself, where its other arguments rule out a shared fit."""
        fits = tuple(each.fit_one(batch) for each in settings)
        return SeparateFits(fits, np.full(len(fits), len(batch.predictors)))

    @classmethod
    def fit_path(cls, batch: Batch, settings: Sequence[Self], widths: Positions) -> PathFit:
        paths: dict[int, PathFit] = {}
        for width in np.unique(widths).tolist():
            group = [settings[at] for at in np.flatnonzero(widths == width).tolist()]
            narrow = batch.leading(width)
            if constant := _constant_fit(narrow):
                paths[width] = SeparateFits((constant,) * len(group), np.full(len(group), width))
            else:
                paths[width] = cls.fit_together(narrow, group)
        return PathsByWidth(paths, widths)


@frozen(eq=False)
class PathsByWidth:
    paths: dict[int, PathFit]
    """In order of width."""
    widths: Positions

    def predict(self, x: Floats) -> Floats:
        parts = [path.predict(x[:, :width]) for width, path in self.paths.items()]
        if len(parts) == 1:
            return parts[0]
        return np.concatenate(parts)[np.argsort(np.argsort(self.widths, kind="stable"))]


@frozen(kw_only=True, eq=False)
class EstimatorCoding:
    """How a batch is put to an estimator, and how its answers are read back."""

    inputs: Units
    outcome: Units
    classes: int
    """How many the batch has; 0 for regression."""
    present: Positions
    """The classes that have rows. An estimator knows them as 0, 1, 2 and so on."""
    implicit: Positions | None = None
    """If the estimator takes a sparse matrix, the columns whose zeros are left out of it."""

    @classmethod
    def of(
        cls,
        batch: Batch,
        inputs: Callable[[Numbers], Units] = Units.unchanged,
        outcome: Callable[[Floats], Units] = Units.unchanged,
    ) -> EstimatorCoding:
        """The coding with the units that two constructors of `Units` choose."""
        return cls(
            inputs=inputs(batch.matrix),
            outcome=Units.unchanged(batch.y) if batch.classes else outcome(batch.y),
            classes=len(batch.classes),
            present=np.unique(batch.y if batch.classes else []).astype(np.intp),
        )

    def with_event_last(self, batch: Batch, event_level: str | None = None) -> EstimatorCoding:
        """Make the event the second of two classes, which libraries take as the positive one."""
        if len(batch.classes) != 2 or event_of(batch.classes, event_level) == 1:
            return self
        return evolve(self, present=self.present[::-1].copy())

    def sparse_for(self, batch: Batch) -> EstimatorCoding:
        """Return the coding of an estimator that takes a sparse matrix, if the batch makes one."""
        x = batch.matrix
        return (
            evolve(self, implicit=zero_filled(x - self.inputs.center))
            if isinstance(x, Matrix)
            else self
        )

    def given(self, x: Numbers) -> Any:
        """Return a copy of some predictors, as the array or SciPy matrix that it takes."""
        if self.implicit is None:
            return self.inputs.apply(dense(x))
        return as_scipy((x - self.inputs.center) / self.inputs.scale, self.implicit)

    def encode(self, batch: Batch) -> tuple[Any, Any]:
        """Copies of the predictors and the outcome, as an estimator takes them."""
        return self.given(batch.matrix), self.outcome_of(batch)

    def outcome_of(self, batch: Batch) -> Any:
        if self.classes:
            order = np.argsort(self.present)
            return order[np.searchsorted(self.present, batch.y, sorter=order)]
        return self.outcome.apply(batch.y)

    def ask(self, estimator: Any, x: Any, **options: Any) -> Any:
        """An estimator's own values or probabilities, for predictors that are already encoded."""
        return (estimator.predict_proba if self.classes else estimator.predict)(x, **options)

    def decode(self, answers: Any) -> Floats:
        """Values in the outcome's units, or a probability for every class of the batch."""
        if not self.classes:
            shape = (len(answers), -1) if len(self.outcome.scale) > 1 else (len(answers),)
            return self.outcome.undo(np.asarray(answers, dtype=float).reshape(shape))
        probabilities = np.zeros((len(answers), self.classes))
        probabilities[:, self.present] = answers
        return probabilities


@frozen(eq=False, repr=False)
class EstimatorFit(EngineFit):
    """A fitted scikit-learn estimator."""

    estimator: Any
    coding: EstimatorCoding
    scores: Floats | None = None
    """The importance of each predictor, if the estimator has a measure of it."""

    @property
    def takes_sparse(self) -> bool:
        return self.coding.implicit is not None

    def predict(self, x: Numbers) -> Floats:
        coding = self.coding
        # Few estimators take a missing value in a sparse matrix.
        if self.takes_sparse and rows_with(x, np.isnan).any():
            return by_dense_rows(evolve(self, coding=evolve(coding, implicit=None)).predict, x)
        with running():
            return coding.decode(coding.ask(self.estimator, coding.given(x)))

    def importance(self) -> Floats:
        return super().importance() if self.scores is None else self.scores.copy()

    def engine_object(self) -> Any:
        return self.estimator

    def __repr__(self) -> str:
        return repr(self.estimator)


def warn_of_other_units(coding: EstimatorCoding, names: Sequence[str]) -> None:
    """Warn that a library's own object does not take or give some columns in the user's units."""
    changes = [
        f"{name} as (value - {center!r}) / {scale!r}"
        for units, own in ((coding.inputs, map(repr, names)), (coding.outcome, ["the outcome"]))
        for name, center, scale in zip(
            own, units.center.tolist(), units.scale.tolist(), strict=False
        )
        if (center, scale) != (0, 1)
    ]
    if coding.implicit is not None:
        warn(
            "The library was given a sparse matrix, which leaves out the zeros. "
            'Give it the same, as bake(composition="dgCMatrix") makes it.'
        )
    if changes:
        warn(
            "Single precision would have lost digits, so the library has "
            f"{' and '.join(changes[:10])}. Give it the same, or fit again after step_normalize()."
        )


def at_most(name: str, value: int, most: int, limit: str) -> int:
    """An argument cut down to what the data allows, with a warning that names the `limit`."""
    if value > most:
        warn(
            f"`{name}` is {value:,}, too many for {limit}, so {most:,} is used.",
            kind=f"{name} cut down",
        )
    return min(value, most)


def are_booleans(levels: Levels) -> bool:
    """Say whether levels are False and True, whose positions are their values as numbers."""
    return levels == (False, True) and isinstance(levels[0], bool)


def unordered_columns(batch: Batch) -> list[int]:
    """The predictors that hold positions among levels which have no order."""
    names = batch.levels.keys() - set(batch.ordered)
    return [at for at, name in enumerate(batch.predictors) if name in names]


def compact_predictors(batch: Batch) -> Numbers:
    """Return the predictors in the form that trees learn from, worked out once for a fold."""
    if "compacted" not in batch.derived:
        nominal = [at for at, name in enumerate(batch.predictors) if name in batch.levels]
        batch.derived["compacted"] = compacted(batch.matrix, nominal)
    x: Numbers = batch.derived["compacted"]
    return x


def _constant_fit(batch: Batch) -> ConstantFit | None:
    """The fit for a batch with nothing to learn from, which most estimators would refuse."""
    if not batch.predictors:
        warn("the recipe leaves no predictors, so every row gets the same prediction.")
    elif batch.classes and (batch.y == batch.y[0]).all():
        only = batch.classes[int(batch.y[0])]
        warn(f"every training row has the class {only!r}, so every prediction will.")
    else:
        return None
    return ConstantFit.of(batch)
