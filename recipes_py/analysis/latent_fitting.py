"""`pcr()` and `plsr()`, as R's pls package has them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np

from recipes_py.analysis.latent_regression import LatentRegression
from recipes_py.analysis.latent_space import TrainingRows
from recipes_py.analysis.segments import Segments
from recipes_py.analysis.validation import Method, Segmented
from recipes_py.arguments import flag, optional, whole
from recipes_py.columns.frames import Frame, Name, as_frame
from recipes_py.columns.value_checks import columns_where
from recipes_py.columns.weights import CaseWeights, check_case_weights
from recipes_py.errors import ArgumentError, InputError, listed, located
from recipes_py.models.core.inputs import formula_batch
from recipes_py.models.linear.lm import Lm
from recipes_py.modes.regression import Regression
from recipes_py.steps.components.linear import warn_of_rank
from recipes_py.steps.scaling import divisors


def pcr(
    formula: str,
    data: Frame,
    *,
    ncomp: int | None = None,
    scale: bool = False,
    validation: Literal["none", "CV", "LOO"] = "none",
    segments: int | Sequence[Sequence[int]] = 10,
    groups: Name | None = None,
    jackknife: bool = False,
    seed: int | None = None,
    weights: CaseWeights | None = None,
) -> LatentRegression:
    """Fit a principal component regression, for every number of components up to `ncomp`.

    Args:
        formula: As in `lm()`; `cbind(a, b) ~ .` has several outcomes.
        data: The rows to fit.
        ncomp: The most components; by default, as many as the rows allow.
        scale: Whether to standardise the predictors, within each segment too.
        validation: "CV" deals the rows at random into `segments`; "LOO" leaves out each in turn.
        segments: Their number, or a list of the 0-based positions that each one holds out.
        groups: A column, such as the sample that was scanned several times, whose rows are assigned
            or left out together. It is no part of `.` in the formula.
        jackknife: Whether to keep the spread of the segments' coefficients, for `jack_test()`.
        seed: For dealing the segments, and for `select_ncomp()`.
        weights: `frequency_weights()` or `importance_weights()`.

    >>> train = initial_split(load_dataset("hitters").dropna(), seed=13).training()
    >>> fit = pcr("Salary ~ .", data=train, scale=True, validation="CV", seed=1)
    >>> fit.rmsep().head(2).round(1)
       ncomp     CV  adjCV
    0      0  456.9  456.9
    1      1  372.0  371.5
    """
    plan = Segments(validation, segments, groups, seed)
    return _fit("pcr", formula, data, ncomp, scale, plan, jackknife, weights)


def plsr(
    formula: str,
    data: Frame,
    *,
    ncomp: int | None = None,
    scale: bool = False,
    validation: Literal["none", "CV", "LOO"] = "none",
    segments: int | Sequence[Sequence[int]] = 10,
    groups: Name | None = None,
    jackknife: bool = False,
    seed: int | None = None,
    weights: CaseWeights | None = None,
) -> LatentRegression:
    """Fit a partial least squares regression of one or more outcomes, as `pcr()` does."""
    plan = Segments(validation, segments, groups, seed)
    return _fit("plsr", formula, data, ncomp, scale, plan, jackknife, weights)


def _fit(
    method: Method,
    formula: str,
    data: Frame,
    ncomp: int | None,
    scale: bool,
    segments: Segments,
    jackknife: bool,
    weights: CaseWeights | None,
) -> LatentRegression:
    with located(method):
        asked, scale = optional(whole(1))("ncomp", ncomp), flag("scale", scale)
        weights, frame = optional(check_case_weights)("weights", weights), as_frame(data)
        terms = segments.formula_columns(formula, frame)
        rows, matrix = formula_batch(formula, terms, weights, Regression(), Lm())
        batch, held, label = segments.assign(rows, frame)
        groups = None if segments.groups is None else segments.grouped(rows, frame)
        if flag("jackknife", jackknife) and not held:
            raise ArgumentError('jackknife=True needs validation="CV" or "LOO".')
        segmented, width = Segmented(batch, held, method, scale), len(batch.predictors)
        most = min(batch.observations - 1 - max(map(len, held), default=0), width)
        path, train_msep, summary = segmented.fit(min(asked or most, max(most, 0)))
        if scale:
            divisors(summary.take(np.arange(width)), matrix.names)
        if flat := columns_where(summary.constant[None, width:], batch.outcomes):
            raise InputError(f"the outcome {listed(flat)} is constant.")
        if not (count := len(path.x_explained)):
            raise InputError("there are too few rows, or no predictor varies.")
        if asked and count < asked:
            warn_of_rank(asked, count)
        validations, spread = (
            segmented.validate(count, label, jackknife=jackknife) if held else ((), None)
        )
    return LatentRegression(
        method=method,
        matrix=matrix,
        path=path,
        rows=summary.rows,
        outcomes=batch.outcomes,
        train_msep=train_msep,
        validations=validations,
        jackknife=spread,
        seed=segments.seed,
        training=TrainingRows(rows.x, rows.y, rows.weights, frame.index[rows.ids], groups),
    )
