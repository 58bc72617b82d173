"""Rows that a fit learned from are no calibration rows; rows that are equal by chance are."""

import io

import numpy as np
import pandas as pd
import pytest
from support import quiet, simulated

from recipes_py import *

DATA = simulated(400, 3)
OLD, NEW = DATA[:300], DATA[300:]
PLAIN = workflow("y ~ .", linear_reg())
CALIBRATED = PLAIN.add_tailor(tailor().adjust_numeric_calibration())


def through_a_file(frame):
    return pd.read_csv(io.StringIO(frame.to_csv(index=False)))


@pytest.mark.parametrize(
    "rows",
    [
        OLD.sample(60, random_state=1).reset_index(drop=True),
        through_a_file(OLD[100:]),
        pd.concat([NEW, OLD[7:8]], ignore_index=True),
        OLD.astype("float32")[::-1],
    ],
    ids=["new index", "file", "one row", "single precision"],
)
def test_training_rows_are_refused_whatever_their_index(rows):
    with pytest.raises(InputError, match="trained on .* of these rows.*too narrow"):
        PLAIN.fit(OLD).int_conformal_split(rows)
    with pytest.raises(InputError, match="trained on .* of these rows.*data_calibration"):
        CALIBRATED.fit(OLD, data_calibration=rows)


def test_every_part_of_the_fit_counts(tmp_path):
    steps = recipe("y ~ .", data=OLD).step_normalize(all_predictors()).step_slice(range(50))
    PLAIN.fit(OLD).save(tmp_path / "fit.zip")
    load(tmp_path / "fit.zip").save(tmp_path / "again.zip")
    for fit, rows in [
        (workflow(steps, linear_reg()).fit(OLD), OLD[200:]),
        (CALIBRATED.fit(OLD[:200], data_calibration=OLD[200:]), OLD[200:]),
        (load(tmp_path / "again.zip"), OLD[200:]),
        (PLAIN.fit_resamples(vfold_cv(OLD, v=2, seed=1)).fit_best(parameters={}), OLD[200:]),
    ]:
        fit.int_conformal_split(NEW)
        with pytest.raises(InputError, match="trained on"):
            fit.int_conformal_split(rows.reset_index(drop=True))


def test_training_rows_that_repeat_are_refused(hitters):
    for data, formula in ((OLD, "y ~ ."), (hitters, "Salary ~ .")):
        flow, again = workflow(formula, linear_reg()), data[::-2].reset_index(drop=True)
        counted = flow.add_case_weights(frequency_weights("n")).fit(data.assign(n=3))
        for fit in (counted, flow.fit(pd.concat([data, data], ignore_index=True))):
            with pytest.raises(InputError, match="trained on most"):
                fit.int_conformal_split(again)


def test_a_few_twins_among_round_numbers_are_taken():
    data = DATA.copy()
    data.iloc[[0, 399]] = 0
    PLAIN.fit(data[:300]).int_conformal_split(data[300:])


def test_few_groups_widen_the_intervals_and_then_warn():
    data = DATA.assign(patient=np.arange(400) // 10)
    steps = recipe("y ~ x0 + patient", data=data).update_role("patient", new_role="group")
    fit = workflow(steps, linear_reg()).fit(data[:300])
    errors = np.sort(abs(fit.augment(data[300:])[".resid"]))
    fit = fit.int_conformal_split(data[300:])
    limits = fit.predict(data[:1], "pred_int", level=0.8).to_numpy()
    assert np.ptp(limits) == pytest.approx(2 * errors[87])  # The 88th is 0.8 * 11 / 10 of 100.
    with pytest.warns(RecipesWarning, match="only 10 groups.*91%"):
        fit.predict(data[:1], "pred_int")


def test_other_rows_of_a_trained_group_are_refused():
    data = DATA.assign(patient=np.arange(400) // 4)
    split = group_initial_split(data, "patient", seed=1)
    fit = workflow("y ~ x0", linear_reg()).last_fit(split).extract_workflow()
    fit.int_conformal_split(split.testing())
    again = split.testing().assign(patient=split.training()["patient"].iloc[0])
    for rows in (again, again.astype({"patient": str}), again.set_index("patient")):
        with pytest.raises(InputError, match="other rows of the groups .* in 'patient'"):
            fit.int_conformal_split(rows)


@pytest.mark.parametrize("model", [linear_reg(), decision_tree("regression")])
def test_the_rows_that_only_lend_lags_may_be_training_rows(model):
    fit = workflow(recipe("y ~ x0", data=OLD).step_lag("y", lag=3), model).fit(OLD)
    with quiet():
        fit.int_conformal_split(DATA[297:])


def discrete(random, rows, values, columns):
    return (
        pd.DataFrame(random.integers(0, values, (rows, columns + 1)))
        .add_prefix("x")
        .rename(columns={"x0": "y"})
    )


@pytest.mark.parametrize(
    ("rows", "values", "columns"), [(30, 2, 1), (40, 5, 2), (200, 6, 3), (300, 30, 2), (100, 2, 12)]
)
def test_rows_that_are_equal_by_chance_are_taken(rows, values, columns):
    random, equal = np.random.default_rng(rows), 0
    for _ in range(25):
        old, new = (discrete(random, rows, values, columns) for _ in range(2))
        equal += len(old.merge(new))
        with quiet():
            PLAIN.fit(old).int_conformal_split(new)
    assert equal > 25
    with pytest.raises(InputError, match="trained on"), quiet():
        PLAIN.fit(old).int_conformal_split(old)


def test_tables_of_counts_and_the_twin_irises_are_taken():
    random = np.random.default_rng(0)
    old, new = (discrete(random, 900, 4, 2).value_counts().reset_index() for _ in range(2))
    PLAIN.add_case_weights(frequency_weights("count")).fit(old).int_conformal_split(new)
    iris = load_dataset("iris")
    assert iris.iloc[101].equals(iris.iloc[142].rename(101))
    workflow("Sepal.Length ~ .", linear_reg()).fit(iris[1::2]).int_conformal_split(iris[::2])


@pytest.mark.parametrize("folds", [None, 5])
def test_infinite_errors_count(folds):
    """A fifth of these predictions are infinite, so no finite interval covers 90%."""
    x = np.tile([0.0, 1, 2, 3, 4], 40) + np.random.default_rng(0).random(200) / 9
    data = pd.DataFrame({"x": x, "y": x + np.random.default_rng(1).normal(size=200) / 9})
    endless = tailor().adjust_predictions_custom(
        **{".pred": lambda d: d[".pred"].mask(d[".pred"] > 3.5, np.inf)}
    )
    flow = PLAIN.add_tailor(endless)
    with quiet():
        if folds:
            fit = flow.fit_resamples(vfold_cv(data, v=folds, seed=1)).int_conformal_cv({})
        else:
            fit = flow.fit(data[:100]).int_conformal_split(data[100:])
        wide, narrow = (fit.predict({"x": 1}, "pred_int", level=at) for at in (0.9, 0.6))
    assert wide.to_numpy().tolist() == [[-np.inf, np.inf]]
    assert 0.7 < narrow.iloc[0, 0] < 1 < narrow.iloc[0, 1] < 1.3
