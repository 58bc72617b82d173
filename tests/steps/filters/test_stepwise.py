import numpy as np
import pandas as pd
import pytest
from support import quiet, reference, simulated

from recipes_py import *
from recipes_py.testing import assert_valid_step


def selecting(data, count, formula="y ~ .", terms=None, **options):
    terms = terms or all_numeric_predictors()
    return recipe(formula, data=data).step_select_backward(terms, num_terms=count, **options)


def kept(steps):
    return set(steps.prep()._preprocessor.schema.predictors)


def test_it_matches_leaps(hitters):
    order, data = reference("stepwise")["hitters"], hitters.select_dtypes("number")
    for count in range(1, len(order) + 1):
        assert kept(selecting(data, count, "Salary ~ .")) == set(order[:count])


@pytest.mark.parametrize("count", [1, 5, 20, 60, 99])
def test_it_matches_leaps_on_collinear_spectra(count):
    meats = load_dataset("meats").drop(columns=["water", "protein"])
    assert kept(selecting(meats, count, "fat ~ .")) == set(reference("stepwise")["meats"][:count])


def test_it_conforms():
    assert_valid_step(selecting(simulated(), 2).steps[0], simulated(), outcome="y")


def test_new_data_needs_only_what_is_kept():
    data = simulated(200)
    steps = selecting(data, 3)
    assert steps.prep().tidy(1)["terms"].tolist() == ["x3", "x4"]
    fit = workflow(steps, linear_reg()).fit(data)
    pd.testing.assert_frame_equal(fit.predict(data[["x0", "x1", "x2"]]), fit.predict(data))


def test_the_outcome_can_be_named():
    data = simulated(200).assign(z=lambda frame: frame["x4"] + frame["y"] / 100)
    assert kept(selecting(data, 1, "y + z ~ .", outcome="z")) == {"x4"}
    with pytest.raises(InputError, match="needs one outcome, and found 'y', 'z'"):
        selecting(data, 1, "y + z ~ .").prep()


def test_aliased_columns_go_first():
    data = simulated().assign(flat=1, total=lambda frame: frame["x0"] + frame["x1"])
    with pytest.warns(RecipesWarning, match="removed 'flat', 'total' first"):
        assert kept(selecting(data, 2)) == kept(selecting(simulated(), 2))
    with pytest.warns(RecipesWarning, match="6 terms asked for, but there are only 5"):
        assert len(kept(selecting(simulated(), 6))) == 5


def test_rows_without_an_outcome_take_no_part():
    data = load_dataset("hitters").select_dtypes("number")
    with pytest.warns(RecipesWarning, match="dropped 59 of 322 rows"):
        prepped = selecting(data, 6, "Salary ~ .").prep()
    assert set(prepped._preprocessor.schema.predictors) == set(reference("stepwise")["hitters"][:6])
    assert len(prepped.bake()) == 322


@pytest.mark.parametrize(
    ("data", "terms", "message"),
    [
        (simulated(5, 5), None, "more rows than columns, and has 5 rows for 5 columns"),
        (simulated(), all_numeric(), "'y' is among the selected"),
        (simulated().assign(y=["a", "b"] * 30), None, "needs a numeric outcome"),
        (simulated().assign(y=np.nan), None, "missing in every row"),
        (simulated().assign(y=np.inf), None, "infinite"),
        (simulated().assign(y=2), None, "outcome is constant"),
    ],
)
def test_bad_data_is_refused(data, terms, message):
    with pytest.raises(InputError, match=message):
        selecting(data, 2, terms=terms).prep()


@pytest.mark.parametrize("complete", [True, False])
def test_tuning_agrees_with_the_plain_loop(complete):
    data = load_dataset("hitters").select_dtypes("number")
    data = data.dropna() if complete else data
    flow = workflow(selecting(data, tune(), "Salary ~ ."), linear_reg())
    folds = vfold_cv(data, v=3, seed=1)
    with quiet():
        planned, plain = (
            flow.tune_grid(grid=4, resamples=folds, reuse=reuse).collect_metrics()
            for reuse in (True, False)
        )
    assert planned["num_terms"].agg(["min", "max"]).tolist() == [1, 16]
    pd.testing.assert_frame_equal(planned, plain, rtol=1e-8)
