"""Which of the user's columns a recipe's results are made from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from recipes_py.columns.frames import Name, Names, stray_index
from recipes_py.columns.schema import Schema
from recipes_py.errors import InputError, listed
from recipes_py.steps.core.prepped import PreppedStep, sources


def require_sound_predictors(
    steps: Sequence[PreppedStep], inputs: Schema, results: Schema, unnamed: Names
) -> None:
    """Refuse a model's predictors if they are made from the outcome, or from a stray index."""
    if any(not each.step.columnwise and _reads_any(each, inputs.outcomes) for each in steps):
        _require_no_leak(steps, inputs.outcomes, results.predictors)
    if both := [name for name in results.outcomes if "predictor" in results.columns[name].roles]:
        raise InputError(f"{listed(both)} cannot be both the outcome and a predictor.")
    require_named_predictors(steps, results, unnamed)


def require_named_predictors(steps: Sequence[PreppedStep], results: Schema, unnamed: Names) -> None:
    if unnamed and (stray := sources(steps, results.predictors).intersection(unnamed)):
        raise stray_index(stray)


def require_one_scale(
    steps: Sequence[PreppedStep], rescaled: Mapping[int, Names], predictors: Names
) -> None:
    """Refuse predictors that a step with `skip=True` makes or changes."""
    for position, names in rescaled.items():
        step = steps[position]
        if used := sources(steps[position + 1 :], predictors).intersection(names + step.adds):
            raise InputError(
                f"{step.step.name()} has skip=True, so the model would be trained on its "
                f"{listed(sorted(used, key=str))} and then be given new data without the step. "
                "Take skip=True out."
            )


def _require_no_leak(steps: Sequence[PreppedStep], outcomes: Names, predictors: Names) -> None:
    """Refuse a predictor that is made from the outcome, unless only from that of earlier rows."""
    # A step that reads later rows can bring a lagged outcome back to its own row.
    own_row, any_row, culprit = set(predictors), set[Name](), ""
    centred = ""
    for step in reversed(steps):
        if step.fitted is None:
            continue
        made = own_row.intersection(step.writes + step.adds)
        any_row = sources([step], any_row)
        if step.reach in ("around", "batch"):
            any_row |= sources([step], made)
            centred = step.step.name() if made and hasattr(step.step, "align") else centred
        if made and not step.step.columnwise:
            read = step.fitted.own_row_sources(made)
            own_row = (own_row - made).union(read)
        if not culprit and not (own_row | any_row).isdisjoint(outcomes):
            culprit = step.step.name()
    if leaked := (own_row | any_row).intersection(outcomes):
        if centred and own_row.isdisjoint(outcomes):
            raise InputError(
                f"{centred} reads later rows, whose lags hold this row's outcome {listed(leaked)}, "
                'so the model would be given the answer. Give it align="right".'
            )
        raise InputError(
            f"{culprit} makes predictors from the outcome {listed(leaked)}, so the model would be "
            "given the answer. Select all_predictors() or its like instead; only earlier rows' "
            "outcomes may be used, through step_lag()."
        )


def _reads_any(step: PreppedStep, names: Names) -> bool:
    return not step.guards_rows and any(name in step.reads for name in names)
