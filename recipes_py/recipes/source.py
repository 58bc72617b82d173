"""The contract for training rows part of the way through a recipe, wherever they are kept."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Protocol, Self, TypeVar

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name, Names
from recipes_py.columns.levels import Levels
from recipes_py.columns.schema import Schema
from recipes_py.steps.core.prepped import PreppedStep
from recipes_py.steps.core.step import Step
from recipes_py.steps.core.training import Finished, Training

T = TypeVar("T")


class TrainingSource(Protocol):
    """What the prep loop and the fit work on. `Training` is this for rows in memory."""

    @property
    def schema(self) -> Schema:
        """The columns that the next step selects from."""

    @property
    def steps(self) -> tuple[PreppedStep, ...]:
        """The steps that have been prepped so far."""

    @property
    def rescaled(self) -> Mapping[int, Names]:
        """By a skipped step's position, the columns whose values it changed."""

    @property
    def batch(self) -> Batch:
        """The training rows that are in memory."""

    @property
    def inputs(self) -> Training:
        """Rows from before any step, which show the columns' types and levels."""

    def observed(self) -> Self:
        """Return the source without the rows whose frequency weight is 0."""

    def in_memory(self, needed_by: str, hint: str = "") -> Training:
        """Return all the rows, or raise an error that names what they are `needed_by`."""

    def advance(self, step: Step) -> Self:
        """Prep one more step, and apply it."""

    def empty_levels(self, name: Name, levels: Levels) -> Levels:
        """Return those of a column's levels that no training row has."""

    def settled(self, work: Callable[[], T]) -> T:
        """Do some work on the source, and repeat it until it has used only exact figures."""

    def finished(self) -> Finished:
        """Return what a fitted recipe keeps of the source after its last step."""

    def fit_model(self, model: Any) -> Any:
        """Fit a `ResolvedModel`, and return the `FittedModel`."""
