"""Records as input, and partial dependence."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from support import quiet

from recipes_py import *

RANDOM = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "age": RANDOM.integers(20, 70, 60),
        "job": RANDOM.choice(["fixed", "free", "01"], 60),
        "owns": RANDOM.random(60) < 0.5,
        "time": pd.date_range("2024-01-01", periods=60, freq="31h"),
        "zoned": pd.date_range("2024-03-01", periods=60, freq="29h", tz="Europe/Paris"),
        "day": pd.date_range("2023-01-01", periods=60, freq="9D").date,
        "y": RANDOM.normal(size=60),
    }
)


def test_records_are_read_as_json_gives_them():
    steps = recipe("y ~ .", data=DATA).step_impute_mean("age").step_unknown("job")
    steps = steps.step_date("time", "day", features="doy").step_time("zoned", features="hour")
    fit = workflow(
        steps.step_rm("time", "day", "zoned").step_dummy("job"),
        linear_reg(penalty=0.01, engine="glmnet"),
    )
    fit = fit.fit(DATA)
    new = DATA.drop(columns="y").assign(
        age=DATA.age.mask(DATA.index == 1), time=DATA.time.mask(DATA.index == 2)
    )
    cells = new.astype(object).where(new.notna(), None)
    records = json.loads(
        json.dumps(cells.to_dict("records"), default=lambda each: each.isoformat())
    )
    with quiet():
        expected = fit.predict(new)
        assert_frame_equal(fit.predict(records), expected)
        for at in range(3):
            assert_frame_equal(
                fit.predict(records[at]), expected[at : at + 1].reset_index(drop=True)
            )
    assert fit.predict([]).shape == (0, 1)
    assert list(fit.augment(records[0] | {"id": [1]}))[::7] == [".pred", "id"]
    for change, message in [
        ({"day": "1/2/2024"}, "ISO form"),
        ({"age": "old"}, "'age'"),
        ({"age": [1, 2]}, "list of records"),
    ]:
        with pytest.raises(InputError, match=message):
            fit.predict(records[0] | change)


def test_partial_dependence_is_on_the_original_columns():
    d = DATA.assign(y=np.log(DATA.age) * np.where(DATA.job == "free", 3, 1))
    steps = (
        recipe("y ~ age + job", data=d)
        .step_log("age")
        .step_dummy("job")
        .step_interact("~ age:job_free")
    )
    fit = workflow(steps.step_normalize(all_predictors()), linear_reg()).fit(d)
    ages = fit.partial_dependence("age", d, grid=5)
    assert len(ages) == 5
    assert_allclose(ages[".pred"], np.log(ages.age) * np.where(d.job == "free", 3, 1).mean())
    jobs = fit.partial_dependence("job", d)
    assert jobs.job.tolist() == ["01", "fixed", "free"]
    assert_allclose(jobs[".pred"], np.log(d.age).mean() * np.array([1, 1, 3]))
    with pytest.raises(ArgumentError, match="No outcome is predicted from 'owns'"):
        fit.partial_dependence("owns", d)
