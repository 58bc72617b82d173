"""Under importance weights, intervals and tests keep their stated rates at any scale."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.special import expit
from support import quiet

from recipes_py import *

WEIGHTS = importance_weights("w")
MODELS = {"y": linear_reg(), "event": logistic_reg(), "n": poisson_reg(), "kind": multinom_reg()}


def drawn(rows, seed=0):
    """Return outcomes that depend on `a` and not on `b`, with skewed weights."""
    random = np.random.default_rng(seed)
    a, b, noise = random.normal(size=(3, rows))
    return pd.DataFrame({"a": a, "b": b, "y": a + noise}).assign(
        event=(random.random(rows) < expit(a)) * 1,
        n=random.poisson(np.exp(a / 2)),
        kind=random.choice(list("xyz"), rows),
        w=random.lognormal(0, 1.2, rows),
    )


def fitted(outcome, data):
    return workflow(f"{outcome} ~ a + b", MODELS[outcome]).add_case_weights(WEIGHTS).fit(data)


@pytest.mark.parametrize("outcome", MODELS)
def test_the_scale_of_the_weights_changes_nothing(outcome, tmp_path):
    data = drawn(80)
    small, large = (fitted(outcome, data.assign(w=data.w * size)) for size in (1e-4, 1e4))
    large.save(tmp_path / "fit")
    large = load(tmp_path / "fit")
    assert_frame_equal(small.tidy(conf_int=True), large.tidy(conf_int=True), rtol=1e-6)
    for type in {"y": ["conf_int", "pred_int"], "kind": []}.get(outcome, ["conf_int"]):
        assert_frame_equal(small.predict(data, type), large.predict(data, type), rtol=1e-6)


@pytest.mark.parametrize("outcome", ["y", "event", "kind"])
def test_equal_weights_are_no_weights(outcome):
    data = drawn(80).assign(w=0.001)
    ours, plain = fitted(outcome, data), MODELS[outcome].fit(f"{outcome} ~ a + b", data)
    assert_frame_equal(ours.tidy(conf_int=True), plain.tidy(conf_int=True), rtol=1e-6)
    if outcome == "y":
        assert_frame_equal(ours.predict(data, "pred_int"), plain.predict(data, "pred_int"))


@pytest.mark.parametrize("outcome", ["event", "n"])
def test_the_errors_are_those_of_the_hc3_formula(outcome):
    data = drawn(80)
    table = fitted(outcome, data).tidy()
    x, w = np.column_stack([np.ones(80), data.a, data.b]), data.w.to_numpy()
    means = (expit if outcome == "event" else np.exp)(x @ table["estimate"].to_numpy())
    working = w * means * (1 - means if outcome == "event" else 1)
    bread = np.linalg.inv(x.T * working @ x)
    scores = w * (data[outcome].to_numpy() - means) / (1 - working * np.diag(x @ bread @ x.T))
    expected = np.sqrt(np.diag(bread @ (x.T * scores**2 @ x) @ bread))
    assert_allclose(table["std.error"], expected, rtol=1e-3)
    if outcome == "event":
        two = multinom_reg().fit("event ~ a + b", data, case_weights=WEIGHTS)
        assert_allclose(two.tidy()["std.error"], expected, rtol=1e-5)


@pytest.mark.parametrize("outcome", ["y", "kind"])
def test_a_test_of_noise_rejects_at_its_stated_rate(outcome):
    """R's standard errors reject about 30% of the time here."""
    seeds = range(300 if outcome == "y" else 100)
    tables = pd.concat([fitted(outcome, drawn(150, seed)).tidy() for seed in seeds])
    assert 0.02 < (tables.query("term == 'b'")["p.value"] < 0.05).mean() < 0.09


def test_the_f_test_of_one_slope_is_its_t_test():
    fit = linear_reg().fit("y ~ b", drawn(80), case_weights=WEIGHTS)
    assert_allclose(fit.glance()["p.value"], fit.tidy()["p.value"][1])


@pytest.mark.parametrize("rows", [40, 400])
def test_prediction_intervals_cover(rows):
    new = drawn(300, 99)
    limits = [fitted("y", drawn(rows, seed)).predict(new, "pred_int") for seed in range(30)]
    covered = [new.y.between(each[".pred_lower"], each[".pred_upper"]) for each in limits]
    assert 0.93 < np.mean(covered) < 0.975


@pytest.mark.parametrize("outcome", ["event", "n"])
def test_a_separated_term_is_not_significant(outcome):
    data = drawn(80).assign(b=lambda d: (d[outcome] == 0) * (d.index < 20) * 1.0)
    with quiet():
        assert fitted(outcome, data).tidy()["p.value"][2] > 0.9


def test_a_level_of_one_row_has_the_error_of_one_row():
    data = drawn(200).assign(b=lambda d: (d.index == 0) * 1.0, w=lambda d: 1 + d.index % 2 / 10)
    assert fitted("y", data).tidy()["std.error"][2] == pytest.approx(1, abs=0.15)
