"""The contract for a boosting library."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.errors import ArgumentError, MissingExtraError, listed
from recipes_py.extras import require_extra
from recipes_py.models.estimators.boosters.features import Features, LabelledRows
from recipes_py.models.estimators.shared import EstimatorCoding, compact_predictors
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.sparse.matrix import Matrix
from recipes_py.numerics.trees.level_sets import LevelSetTrees
from recipes_py.numerics.units import Units


@frozen
class Stopping:
    """What early stopping saw: the watched score after each round, and the best round."""

    scores: Sequence[float]
    best: int

    def rounds_kept(self, count: int) -> int:
        """Return the rounds that a run of at most `count` would have predicted with."""
        if count >= self.best:
            return self.best
        choose = np.argmin if self.scores[self.best - 1] < self.scores[0] else np.argmax
        return int(choose(self.scores[:count])) + 1


class Library(ABC):
    """How to speak to one library's scikit-learn estimators."""

    name: ClassVar[str]
    base_class: ClassVar[str]
    """The import name of the class that all its estimators come from."""
    forbidden: ClassVar[str] = "(?!)"
    """A pattern for the characters that a column's name may not have."""
    omitted_is_missing: ClassVar[bool] = False
    """Whether it takes a cell that a sparse matrix leaves out as missing, and not as zero."""
    single_precision: ClassVar[bool] = True
    """Whether it rounds the predictors to float32."""
    own_arguments: ClassVar[Mapping[str, type]] = {}
    """The arguments that `set_engine` passes on to it, with the types of their values."""
    fractions: ClassVar[tuple[str, ...]] = ()
    """Its estimators' other arguments that take any number, though no default shows that."""

    def coding(
        self, batch: Batch, event_level: str | None = None, *, sparse: bool = True
    ) -> EstimatorCoding:
        """Return a coding in which the event is the positive class, as in R."""
        coding = EstimatorCoding.of(batch).with_event_last(batch, event_level)
        x = compact_predictors(batch) if sparse else batch.x
        units = Units.for_single(x) if self.single_precision else coding.inputs
        if not isinstance(x, Matrix):
            return evolve(coding, inputs=units)
        units = evolve(units, center=np.where(np.isnan(x.fill), units.center, x.fill))
        return evolve(coding, inputs=units, implicit=np.flatnonzero(~np.isnan(x.fill)))

    def require_probabilities(self, objective: object) -> None:
        """Refuse an objective for classes under which the library gives no probabilities."""
        if objective is not None and not self.gives_probabilities(objective):
            raise ArgumentError(
                f"the objective {listed([objective])} does not give class probabilities. Leave "
                "`objective` out for the logistic loss."
            )

    def gives_probabilities(self, objective: object) -> bool:
        return True

    @abstractmethod
    def arguments(self, estimator: Any) -> Collection[str]:
        """Return the arguments that an estimator takes, though `get_params` may not list them."""

    @abstractmethod
    def frame(self, features: Features, x: Floats) -> Any:
        """Return some rows as the library takes them, with their names and levels."""

    def takes_levels(self, estimator: Any) -> bool:
        return True

    @abstractmethod
    def stops_early(self, estimator: Any) -> bool: ...

    @abstractmethod
    def only_adds_trees(self, arguments: Mapping[str, Any]) -> bool:
        """Say whether, with these arguments, a run's first trees are those of a shorter run."""

    @abstractmethod
    def fit(
        self,
        estimator: Any,
        features: Features,
        rows: LabelledRows,
        watched: LabelledRows | None,
        seed: int,
    ) -> None:
        """Fit an estimator. `seed` is for one that has no `random_state` until it is given one."""

    @abstractmethod
    def stopping(self, estimator: Any) -> Stopping: ...

    @abstractmethod
    def first_rounds(self, count: int) -> dict[str, Any]:
        """Return the keywords that make a prediction use only so many rounds."""


class NativeLibrary(Library):
    """A library that `boost_tree()` trains through its own interface, to share its binned data."""

    binning_arguments: ClassVar[tuple[str, ...]] = ()
    """The arguments that shape its binned data."""
    outcome_powers: ClassVar[Mapping[str, int]]
    """The arguments that are in the outcome's units under squared error, to so many powers."""

    def module(self) -> Any:
        try:
            return require_extra(self.name, self.name, f"The {self.name!r} engine")
        except MissingExtraError as error:
            hint = 'Or fit boosted trees with no extra package, by set_engine("sklearn").'
            raise MissingExtraError(f"{error} {hint}") from error

    @abstractmethod
    def binned(
        self, features: Features, rows: LabelledRows, arguments: Mapping[str, Any], like: Any = None
    ) -> Any:
        """Return rows as the library's own data. Rows to watch are `like` those to train on."""

    @abstractmethod
    def train(
        self,
        arguments: Mapping[str, Any],
        rounds: int,
        data: Any,
        watched: Any,
        patience: int | None,
    ) -> tuple[Any, Stopping | None]:
        """Return a booster without any rounds after the best, and what its stopping saw."""

    @abstractmethod
    def predict(self, booster: Any, x: Floats, rounds: int | None = None) -> Any:
        """Return values, or one or all classes' probabilities. Levels are their positions."""

    @abstractmethod
    def margins(self, booster: Any, x: Floats) -> Any:
        """Return predictions on the scale on which the trees are added."""

    @abstractmethod
    def gains(self, booster: Any, features: Features) -> Floats:
        """Return the total gain of each predictor's splits."""

    @abstractmethod
    def text_of(self, booster: Any) -> bytes:
        """Return a booster in the library's own stable format, which holds no code."""

    @abstractmethod
    def booster_from(self, text: bytes) -> Any: ...

    @abstractmethod
    def trees_in(self, text: bytes) -> LevelSetTrees:
        """Read the trees of a booster's text, without the library."""
