"""Giving a fit conformal intervals, from calibration rows or from the fits of some folds."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from attrs import evolve

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import require_columns
from recipes_py.columns.relations import Relations
from recipes_py.fitting.conformal import Conformal
from recipes_py.fitting.overlap import groups_in
from recipes_py.fitting.pipeline import Pipeline


def with_split_intervals(fit: Pipeline, frame: pd.DataFrame) -> Pipeline:
    recipe = fit.recipe
    require_columns(frame, recipe.inputs.outcomes, "The calibration data")
    rows = recipe.new_rows(frame, recipe.inputs.names, "The calibration data")
    if recipe.case_weights is not None and recipe.case_weights.name in frame.columns:
        rows = evolve(rows, weights=recipe.case_weights.read(frame))
    rows, values = evolve(rows, relations=Relations(frame=frame)), fit.predict(frame, "numeric")
    values = fit.without_lenders(frame, values)
    fit.require_new(
        rows,
        values,
        "so its intervals would be too narrow. Calibrate on other rows, or use the tuning "
        "results' int_conformal_cv().",
    )
    known = fit.learned_from[0].relations.group_name if fit.learned_from else None
    name = next(iter(recipe.inputs.with_role("group")), known)
    count = None if (groups := groups_in(rows, name)) is None else groups.nunique()
    return evolve(fit, conformal=Conformal.of((), [(fit.outcomes.truth(rows), values)], count))


def with_cv_intervals(fit: Pipeline, folds: Sequence[tuple[Pipeline, Batch]]) -> Pipeline:
    """Give a fit CV+ intervals, from each fold's fit and assessment rows."""
    scored = [(each.outcomes.truth(rows), each.assess(rows).values[0]) for each, rows in folds]
    fits = [each.without_rows() for each, _ in folds]
    groups = folds[0][1].relations.groups
    count = None if groups is None else len(np.unique(groups))
    return evolve(fit, conformal=Conformal.of(tuple(fits), scored, count))
