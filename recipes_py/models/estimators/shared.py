"""What the engines built on scikit-learn have in common."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
from attrs import frozen

from recipes_py.columns.batch import Batch
from recipes_py.errors import ArgumentError, collecting, counted, issue, warn
from recipes_py.models.core.engine import Engine, EngineFit, Mode, PathFit, SeparateFits
from recipes_py.models.null import ConstantFit
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.numerics.threads import one_thread
from recipes_py.numerics.trees.plain import Ensemble
from recipes_py.numerics.units import Units
from recipes_py.storage.objects import spare_estimator


@frozen(kw_only=True)
class SklearnEngine(Engine):
    """An engine for regression and classification."""

    name = "sklearn"
    modes: ClassVar[tuple[Mode, ...]] = ("regression", "classification")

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
class Coding:
    """How a batch is put to an estimator, and how its answers are read back."""

    inputs: Units
    outcome: Units
    classes: int
    """How many the batch has; 0 for regression."""
    present: Positions
    """The classes that have rows. An estimator knows them as 0, 1, 2 and so on."""

    @classmethod
    def of(
        cls,
        batch: Batch,
        inputs: Callable[[Floats], Units] = Units.unchanged,
        outcome: Callable[[Floats], Units] = Units.unchanged,
    ) -> Coding:
        """The coding with the units that two constructors of `Units` choose."""
        return cls(
            inputs=inputs(batch.x),
            outcome=Units.unchanged(batch.y) if batch.classes else outcome(batch.y),
            classes=len(batch.classes),
            present=np.unique(batch.y if batch.classes else []).astype(np.intp),
        )

    def encode(self, batch: Batch) -> tuple[Floats, Any]:
        """Copies of the predictors and the outcome, as an estimator takes them."""
        if self.classes:
            return self.inputs.apply(batch.x), np.searchsorted(self.present, batch.y)
        return self.inputs.apply(batch.x), self.outcome.apply(batch.y)

    def ask(self, estimator: Any, x: Any, **options: Any) -> Any:
        """An estimator's own values or probabilities, for predictors that are already encoded."""
        return (estimator.predict_proba if self.classes else estimator.predict)(x, **options)

    def decode(self, answers: Any) -> Floats:
        """Values in the outcome's units, or a probability for every class of the batch."""
        if not self.classes:
            return self.outcome.undo(np.asarray(answers, dtype=float).reshape(len(answers)))
        probabilities = np.zeros((len(answers), self.classes))
        probabilities[:, self.present] = answers
        return probabilities


@frozen(eq=False, repr=False)
class EstimatorFit(EngineFit):
    """A fitted scikit-learn estimator."""

    estimator: Any
    coding: Coding
    scores: Floats | None = None
    """The importance of each predictor, if the estimator has a measure of it."""

    def predict(self, x: Floats) -> Floats:
        with one_thread():
            return self.coding.decode(self.coding.ask(self.estimator, self.coding.inputs.apply(x)))

    def importance(self) -> Floats:
        return super().importance() if self.scores is None else self.scores.copy()

    def engine_object(self) -> Any:
        return self.estimator

    def __repr__(self) -> str:
        return repr(self.estimator)


@frozen(kw_only=True, eq=False, repr=False)
class TreesFit(EstimatorFit):
    """Fitted trees. scikit-learn cannot open another version's, so plain ones are kept too."""

    estimator: Any = spare_estimator()
    trees: Ensemble

    def predict(self, x: Floats) -> Floats:
        if self.estimator is None:
            return self.coding.decode(self.trees.predict(self.coding.inputs.apply(x)))
        return super().predict(x)

    def engine_object(self) -> Any:
        if self.estimator is None:
            raise ArgumentError(
                "The fit was saved with another version of scikit-learn, whose estimator this one "
                "cannot open. It predicts all the same."
            )
        return self.estimator

    def __repr__(self) -> str:
        count = sum(map(len, self.trees.rounds))
        return f"<{counted(count, 'tree')}>" if self.estimator is None else repr(self.estimator)


def at_stages(stages: Iterable[Any], counts: Sequence[int], coding: Coding) -> Floats:
    """The predictions after each count of trees, from the answers after one tree, two and so on."""
    wanted = set(counts)
    numbered = zip(range(1, max(counts) + 1), stages, strict=False)
    kept = {count: coding.decode(answers) for count, answers in numbered if count in wanted}
    return np.array([kept[count] for count in counts])


def at_most(name: str, value: int, most: int, limit: str) -> int:
    """An argument cut down to what the data allows, with a warning that names the `limit`."""
    if value > most:
        warn(
            f"`{name}` is {value:,}, too many for {limit}, so {most:,} is used.",
            topic=f"{name} cut down",
        )
    return min(value, most)


def predictors_tried(mtry: int, batch: Batch) -> int:
    width = len(batch.predictors)
    return at_most("mtry", mtry, width, counted(width, "predictor"))


def smallest_node(min_n: int, batch: Batch) -> int:
    return at_most("min_n", min_n, len(batch.y), counted(len(batch.y), "row"))


@contextmanager
def iterating(cure: str) -> Iterator[None]:
    """Fit on one thread; if a library says that it did not converge, say so with the cure."""
    with collecting(foreign=True) as warnings, one_thread():
        yield
    others = [each for each in warnings if not re.search("converge|terminated early", str(each))]
    for warning in others:
        issue(warning)
    if len(others) < len(warnings):
        warn(f"the fit stopped before it converged. {cure}")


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
