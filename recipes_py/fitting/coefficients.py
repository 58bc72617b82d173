"""A linear model's coefficients, taken back through the affine steps before it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NoReturn

import numpy as np
import pandas as pd
from attrs import field, frozen

from recipes_py.columns.frames import Name, Names
from recipes_py.errors import ArgumentError, listed
from recipes_py.fitting.outcome import OutcomeScale
from recipes_py.fitting.pipeline import Pipeline
from recipes_py.models.estimators.liblinear import LiblinearFit
from recipes_py.numerics.arrays import Floats
from recipes_py.steps.core.affine import FittedProjection, FittedRescale
from recipes_py.steps.core.prepped import PreppedStep, sources


@frozen(eq=False)
class Coefficients:
    intercept: float
    names: Names
    slopes: Floats
    changed_by: Mapping[Name, str] = field(factory=dict)
    """The steps that changed a column before its slope applies."""

    def by_term(self) -> dict[Name, float]:
        slopes = zip(self.names, self.slopes.tolist(), strict=True)
        return {"(Intercept)": float(self.intercept), **dict(slopes)}


def original_coefficients(pipeline: Pipeline, terms: pd.DataFrame) -> pd.DataFrame:
    """Turn a model's tidy `terms` into those on the columns that entered the affine steps."""
    scales = pipeline.outcomes.scales
    if len(scales) < 2 or "response" not in terms:
        return _of_outcome(pipeline, terms, scales[0] if scales else None)
    tables = {
        scale.name: _of_outcome(pipeline, terms[terms["response"] == name], scale)
        for name, scale in zip(pipeline.model.outcomes, scales, strict=True)
    }
    return pd.concat(tables, names=[".outcome"]).reset_index(0).reset_index(drop=True)


def _of_outcome(
    pipeline: Pipeline, terms: pd.DataFrame, scale: OutcomeScale | None
) -> pd.DataFrame:
    if isinstance(pipeline.model.fit, LiblinearFit) and "class" not in terms:
        # As in R, its intercept comes last, under another name.
        terms = pd.concat([terms[-1:].assign(term="(Intercept)"), terms[:-1]])
    if "estimate" not in terms or list(terms["term"]).count("(Intercept)") != 1:
        raise ArgumentError("The model is not one linear function, so it has no such coefficients.")
    estimates = terms["estimate"].fillna(0).to_numpy(dtype=float)
    own = Coefficients(estimates[0], pipeline.model.predictors, estimates[1:])
    found = pulled_back(own, pipeline.recipe.steps, pipeline.recipe.inputs.names, scale)
    values = np.append(found.intercept, found.slopes)
    table = pd.DataFrame({"term": ["(Intercept)", *found.names], "estimate": values})
    changes = [found.changed_by.get(name, "") for name in found.names]
    return table.assign(after=["", *changes]) if any(changes) else table


def pulled_back(
    model: Coefficients, done: Sequence[PreppedStep], inputs: Names, scale: OutcomeScale | None
) -> Coefficients:
    """Take a model's coefficients back through the affine steps, and to the outcome's units."""
    intercept, slopes = model.intercept, dict(zip(model.names, model.slopes.tolist(), strict=True))
    settled: dict[Name, float] = {}
    steps, after = [each for each in done if not each.step.skip], dict[Name, str]()
    for position, step in reversed(list(enumerate(steps))):
        fitted, made = step.fitted, [name for name in step.writes + step.adds if name in slopes]
        if fitted is None or not made:
            continue
        if isinstance(fitted, FittedRescale | FittedProjection):
            outputs = np.array([slopes.pop(name, 0.0) for name in fitted.outputs])
            map = fitted.map
            before = map.pull_back(outputs[:, None])[:, 0]
            intercept -= float(map.center @ before)
            for name, slope in zip(fitted.columns, before.tolist(), strict=True):
                if name in made or isinstance(fitted, FittedProjection):
                    slopes[name] = slopes.get(name, 0.0) + slope
        elif fitted.renames:
            back = {new: old for old, new in fitted.renames.items()}
            slopes = {back.get(name, name): slope for name, slope in slopes.items()}
        else:
            read = set(made) if step.step.columnwise else set(fitted.sources(set(made)))
            if _comes_from_affine(steps[:position], read):
                _refuse(
                    step, f"is not linear, and changes what an affine step gave: {listed(made)}"
                )
            settled |= {name: slopes.pop(name) for name in made}
            after |= {name: _changes_to(steps[: position + 1], name) for name in step.writes}
    if twice := [name for name in settled if name in slopes]:
        raise ArgumentError(
            f"The model uses {listed(twice)} both before and after a step changes it."
        )

    names = dict.fromkeys([*inputs, *(name for step in steps for name in step.adds)])
    slopes |= settled
    order = [name for name in names | dict.fromkeys(slopes) if name in slopes]
    values = np.array([intercept, *(slopes[name] for name in order)])
    for fitted, name in () if scale is None else scale.undone:
        if not isinstance(fitted, FittedRescale):
            step = next(step for step in done if step.fitted is fitted)
            _refuse(step, f"changes the outcome {name!r}, so predictions are not linear")
        at = fitted.columns.index(name)
        values *= fitted.map.scale[at]
        values[0] += fitted.map.center[at]
    changed_by = {name: after[name] for name in settled if name in after}
    return Coefficients(values[0], tuple(order), values[1:], changed_by)


def _changes_to(steps: Sequence[PreppedStep], name: Name) -> str:
    return ", ".join(each.step.name() for each in steps if name in each.writes)


def _comes_from_affine(steps: Sequence[PreppedStep], names: set[Name]) -> bool:
    for step in reversed(steps):
        affine = isinstance(step.fitted, FittedRescale | FittedProjection)
        if affine and not names.isdisjoint(step.writes + step.adds):
            return True
        names = sources([step], names)
    return False


def _refuse(step: PreppedStep, reason: str) -> NoReturn:
    raise ArgumentError(f"There are no original coefficients: {step.step.name()} {reason}.")
