"""Records are predicted as the frame of them is, with the same warnings and errors."""

import warnings

import numpy as np
import pandas as pd
import pytest
from rule_cases import ENGINES, STEPS, data_for, flow_for
from support import quiet

from recipes_py import *
from recipes_py.fitting.fitted_workflow import pipeline_of

BIRDS = load_dataset("penguins").dropna().astype({"island": str})
USUAL = BIRDS.astype({"sex": object, "species": object}).iloc[3].to_dict()


def outcome_of(predict):
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        try:
            return predict(), [str(each.message) for each in heard]
        except RecipesError as error:
            return pd.DataFrame(), [str(error)]


def assert_alike(fit, records, type=None):
    own = pipeline_of(fit)
    ours = outcome_of(lambda: fit.predict(records, type))
    type = own.model.prediction_type(type)
    theirs = outcome_of(lambda: own.table(fit._frame(records), type, {}))
    pd.testing.assert_frame_equal(ours[0], theirs[0], rtol=1e-10)
    assert ours[1] == theirs[1]


@pytest.fixture(scope="module")
def fit():
    steps = recipe("body_mass_g ~ .", BIRDS).step_log("body_mass_g", "bill_depth_mm")
    steps = steps.step_impute_median(all_numeric_predictors()).step_novel("sex")
    steps = steps.step_other("island", threshold=0.2).step_dummy(all_nominal_predictors())
    steps = steps.step_zv(all_predictors()).step_normalize(all_predictors())
    return workflow(steps.step_pca(all_predictors(), num_comp=4), linear_reg()).fit(BIRDS)


def test_an_ordinary_record_needs_no_frame(fit):
    quick = pipeline_of(fit).table_of_records(USUAL, "numeric")
    assert quick[".pred"].item() == pytest.approx(fit.predict(BIRDS)[".pred"].iloc[3], rel=1e-12)


@pytest.mark.parametrize("value", [None, np.nan, np.inf, -1, 10**18, True, "7", "new", "", [1]])
@pytest.mark.parametrize("name", ["bill_depth_mm", "bill_length_mm", "island", "sex", "species"])
def test_unusual_values(fit, name, value):
    assert_alike(fit, [USUAL, USUAL | {name: value}])


def test_absent_and_empty(fit):
    assert_alike(fit, {name: value for name, value in USUAL.items() if name != "bill_depth_mm"})
    assert_alike(fit, dict.fromkeys(USUAL))


@pytest.mark.parametrize("name", [*STEPS, *ENGINES])
def test_every_step_and_engine(name):
    data = data_for(name, 60)
    with quiet():
        fit = flow_for(name, data).fit(data, seed=1)
    assert_alike(fit, data.head(3).to_dict("records"))
