"""Which of the user's columns a recipe's results are made from."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from recipes_py.columns.frames import Name, Names, stray_index
from recipes_py.columns.schema import Schema
from recipes_py.errors import InputError, listed
from recipes_py.steps.prepped import PreppedStep


def sources(steps: Sequence[PreppedStep], wanted: Iterable[Name]) -> set[Name]:
    """The input columns whose values go into the `wanted` results of some steps."""
    needed = set(wanted)
    for step in reversed(steps):
        made = set() if step.step.columnwise else needed.intersection(step.writes + step.adds)
        if made and step.fitted is not None:
            needed = (needed - made).union(step.fitted.sources(made))
    return needed


def require_sound_predictors(
    steps: Sequence[PreppedStep], inputs: Schema, results: Schema, unnamed: Names
) -> None:
    """Refuse a model's predictors if they are made from the outcome, or from a stray index."""
    leaky = [
        step
        for step in steps
        if not (step.step.columnwise or step.guards_rows)
        and any(name in step.reads for name in inputs.outcomes)
    ]
    if leaky and (leaked := sources(steps, results.predictors).intersection(inputs.outcomes)):
        raise InputError(
            f"{leaky[-1].step.name()} makes predictors from the outcome {listed(leaked)}, so the "
            "model would be given the answer. Select all_predictors() or its like instead."
        )
    if both := [name for name in results.outcomes if "predictor" in results.columns[name].roles]:
        raise InputError(f"{listed(both)} cannot be both the outcome and a predictor.")
    require_named_predictors(steps, results, unnamed)


def require_named_predictors(steps: Sequence[PreppedStep], results: Schema, unnamed: Names) -> None:
    if unnamed and (stray := sources(steps, results.predictors).intersection(unnamed)):
        raise stray_index(stray)
