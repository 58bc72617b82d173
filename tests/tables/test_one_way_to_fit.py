"""Cases in which a fit in memory, a planned search and a Dask frame could easily differ."""

import functools

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from attrs import frozen
from pandas.testing import assert_frame_equal
from rule_cases import same_or_refused
from support import quiet, simulated

from recipes_py import *
from recipes_py.steps.core.affine import AffineStep, FittedRemoval

DATA = simulated(90, 3, 1).filter(regex="^[xy]")
ALL = all_predictors()


@pytest.fixture(autouse=True)
def _in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def in_parts(frame):
    return dd.from_pandas(frame, npartitions=3)


FITS = {
    "booleans are imputed": (
        DATA.assign(on=pd.array([True, None, True, False, False, True] * 15, dtype="boolean")),
        lambda steps: steps.step_impute_mode("on").step_dummy("on"),
        linear_reg(),
    ),
    "an outcome with missing values is scaled": (
        DATA.assign(y=DATA["y"].mask(DATA.index % 11 == 0)),
        lambda steps: steps.step_normalize("y"),
        linear_reg(),
    ),
    "PLS learns from classes": (
        DATA.assign(y=np.where(DATA["y"] + np.sin(DATA.index) * DATA["y"].std() > 0, "a", "b")),
        lambda steps: steps.step_pls(ALL, num_comp=2),
        logistic_reg(),
    ),
    "a supervised step does nothing": (DATA, lambda s: s.step_pls(ALL, num_comp=0), linear_reg()),
}


@pytest.mark.parametrize("case", FITS)
def test_a_dask_frame_is_fitted_as_it_is_in_memory(case):
    frame, steps, model = FITS[case]
    with quiet():
        fits = [workflow(steps(recipe("y ~ .", d)), model).fit(d) for d in (in_parts(frame), frame)]
        assert_frame_equal(*(fit.tidy() for fit in fits), rtol=1e-7)
        assert_frame_equal(*(fit.augment(frame) for fit in fits), rtol=1e-7)


def test_moved_rows_are_noticed_after_many_constant_columns():
    frame = pd.DataFrame(1.0, DATA.index, [f"same{at}" for at in range(12)]).join(DATA)
    draws = np.random.default_rng(1)
    moving = in_parts(frame).map_partitions(
        lambda part: part.sample(frac=1, random_state=draws), meta=frame.iloc[:0]
    )
    with pytest.raises(InputError, match="last pass"):
        workflow("y ~ x0", linear_reg()).fit_resamples(vfold_cv(moving, v=3, seed=1))


def test_weighted_runs_on_a_dask_frame_stack_as_in_memory():
    frame, weights = DATA.assign(n=1 + DATA.index % 3), frequency_weights("n")

    def blend(data):
        folds, stack = vfold_cv(data, v=3, seed=1), stacks()
        for name, formula in {"short": "y ~ x0", "long": "y ~ x1 + x2"}.items():
            flow = workflow(formula, linear_reg()).add_case_weights(weights)
            stack = stack.add_candidates(flow.fit_resamples(folds, save_pred=True), name=name)
        return stack.blend_predictions(times=3, seed=1).tidy()

    assert_frame_equal(blend(in_parts(frame)), blend(frame), rtol=1e-6)


def test_persisting_the_training_rows_keeps_their_folds():
    rows = initial_split(in_parts(DATA), seed=1).training()
    folds = [vfold_cv(each, v=3, seed=2) for each in (rows, rows.persist(), rows.compute())]
    assert len({tuple(each.splits[0].out_id) for each in folds}) == 1


def test_an_infinite_value_is_not_blamed_on_a_missing_imputer():
    frame = DATA.assign(x0=DATA["x0"].mask(DATA.index == 4, np.inf))
    flow = workflow(recipe("y ~ .", frame).step_impute_mean("x0"), linear_reg())
    with pytest.raises(InputError, match="infinite") as caught:
        flow.fit(in_parts(frame))
    assert "step_impute_mean()" not in str(caught.value)


def test_a_very_long_recipe_is_resampled():
    steps = functools.reduce(lambda s, _: s.step_scale("x0"), range(600), recipe("y ~ .", DATA))
    folds = vfold_cv(DATA, v=2, seed=1)
    runs = [workflow(each, linear_reg()).fit_resamples(folds) for each in (steps, "y ~ .")]
    assert_frame_equal(*(run.collect_metrics() for run in runs), rtol=1e-8)


@frozen(kw_only=True)
class StepDropLast(AffineStep):
    def select(self, context):
        return context.select(self.terms)[-1:]

    def prep_summary(self, summary, columns):
        return FittedRemoval(columns=columns)


def test_a_step_that_selects_for_itself_is_obeyed():
    flow = workflow(recipe("y ~ .", DATA).add_step(StepDropLast(terms=ALL)), linear_reg())
    folds = vfold_cv(DATA, v=3, seed=1)
    ours = same_or_refused(lambda **how: flow.fit_resamples(folds, **how))
    expected = workflow("y ~ x0 + x1", linear_reg()).fit_resamples(folds)
    assert_frame_equal(ours.collect_metrics(), expected.collect_metrics(), rtol=1e-8)
