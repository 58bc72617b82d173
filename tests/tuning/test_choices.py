"""The ranges that a search tries, the metric that it chooses by, and what it says of both."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import lasso_path
from support import counts, pcr_workflow, quiet, simulated

from recipes_py import *

DATA = simulated(90, 3).assign(
    k=lambda d: np.where(d["y"] + np.random.default_rng(1).normal(0, 2, 90) > 1, "yes", "no"),
    n=np.arange(90) % 3 + 1,
)
FOLDS = vfold_cv(DATA, v=4, seed=1)
CUT = workflow("k ~ x0", logistic_reg(), tailor().adjust_probability_threshold(tune()))
CUTS = pd.DataFrame({"threshold": [0.0, 0.5, 1.0]})
LASSO = linear_reg(engine="glmnet", penalty=tune())

SEARCHES = {
    "grid": lambda flow, grid, **more: flow.tune_grid(FOLDS, grid=grid, **more),
    "race": lambda flow, grid, **more: flow.tune_race_anova(FOLDS, grid=grid, **more),
    "bayes": lambda flow, grid, **more: flow.tune_bayes(
        FOLDS, initial=grid, iter=1, seed=1, **more
    ),
    "set": lambda flow, grid, **more: (
        as_workflow_set(one=flow)
        .workflow_map(resamples=FOLDS, grid=grid, **more)
        .extract_workflow_set_result("one")
    ),
}


@pytest.mark.parametrize("search", SEARCHES)
def test_a_threshold_is_chosen_by_the_first_metric_that_sees_it(search):
    results = SEARCHES[search](CUT, CUTS, metrics=[roc_auc, j_index])
    assert results.select_best() == results.select_best("j_index")
    assert 0 < results.select_best()["threshold"] < 1
    for choose in (results.select_best, results.select_by_pct_loss, results.fit_best):
        with pytest.raises(ArgumentError, match="roc_auc is the same for every 'threshold'"):
            choose(metric="roc_auc")
    with pytest.warns(RecipesWarning, match="cannot choose"):
        results.show_best("roc_auc")


@pytest.mark.parametrize("search", SEARCHES)
def test_no_search_chooses_a_threshold_by_probabilities_alone(search):
    with pytest.raises(ArgumentError, match="metric of classes"):
        SEARCHES[search](CUT, CUTS, metrics=brier_class).select_best()


def test_a_set_is_ranked_by_one_metric_that_sees_every_parameter():
    both = as_workflow_set(plain=workflow("k ~ x1", logistic_reg()), cut=CUT)
    both = both.workflow_map(resamples=FOLDS, grid=CUTS)
    pd.testing.assert_frame_equal(both.rank_results(), both.rank_results("accuracy"))
    assert "The event is 'no'" in repr(both)


def test_a_threshold_with_one_value_hides_nothing():
    assert CUT.tune_grid(FOLDS, grid=CUTS[1:2]).select_best("roc_auc")["threshold"] == 0.5


def test_the_total_sum_of_squares_chooses_no_number_of_clusters():
    flow = workflow("~ x0 + x1", k_means(num_clusters=tune()))
    results = flow.tune_cluster(FOLDS, grid=pd.DataFrame({"num_clusters": [2, 3]}), seed=1)
    with pytest.raises(ArgumentError, match="sse_total is the same"):
        results.select_best("sse_total")


def test_results_say_which_class_each_metric_looks_for():
    flow, other = (
        workflow("k ~ x0", logistic_reg()),
        metric_tweak("f", f_meas, event_level="second"),
    )
    shown = repr(flow.last_fit(FOLDS[0], metrics=[sens, accuracy, other]))
    assert "The event is 'no' for sens; event_level='second' makes it 'yes'" in shown
    assert "The event is 'yes' for f;" in shown
    assert "event" not in repr(flow.last_fit(FOLDS[0], metrics=accuracy))


@pytest.mark.parametrize(
    ("parameter", "ends"),
    [
        (learn_rate, (0.2, 0.9)),
        (penalty, (0.001, 1)),
        (penalty, (1, 1000)),
        (cost, (0.1, 10)),
        (cost, (1, 100)),
        (cost_complexity, (1e-4, 0.05)),
        (rbf_sigma, (0.01, 1)),
        (stiffness, (100, 1e6)),
        (min_dist, (0.25, 0.5)),
    ],
)
def test_a_range_in_natural_units_is_refused_with_the_range_that_was_meant(parameter, ends):
    with pytest.raises(ArgumentError, match="is in powers of") as raised:
        parameter(range=ends)
    meant = re.search(r"range=\((.+), (.+)\)\)", str(raised.value)).groups()
    grid = grid_regular(parameter(range=tuple(map(float, meant))), levels=2)
    np.testing.assert_allclose(grid.squeeze(), ends, rtol=2e-3)


@pytest.mark.parametrize("ends", [(0, 3), (0.5, 2.5), (-2, 10), (np.log10(1.2), 2), (-0.05, 0.05)])
def test_a_range_of_exponents_is_taken(ends):
    np.testing.assert_allclose(np.log10(grid_regular(penalty(ends), levels=2)["penalty"]), ends)


def tried(results):
    values = results.collect_metrics()["penalty"]
    return values.min(), values.max()


def first_penalty_of_the_path(x, y):
    return lasso_path(((x - x.mean()) / x.std(ddof=0)).to_numpy(), (y - y.mean()).to_numpy())[0][0]


@pytest.mark.parametrize("search", SEARCHES)
def test_a_count_of_penalties_ends_where_the_lasso_keeps_nothing(search):
    top = first_penalty_of_the_path(DATA[["x0", "x1"]], DATA["y"])
    results = SEARCHES[search](workflow("y ~ x0 + x1", LASSO), 5)
    assert tried(results) == pytest.approx((top / 1e5, top), rel=0.025)
    results.select_best()


def test_penalties_follow_weights_and_steps_on_the_outcome():
    data = DATA.assign(y=np.exp(DATA["y"]), n=1 + 20 * (DATA["x0"] > 1))
    steps = recipe("y ~ x0 + x1", data, case_weights=frequency_weights("n")).step_log("y")
    repeated = DATA.loc[DATA.index.repeat(data["n"])]
    top = first_penalty_of_the_path(repeated[["x0", "x1"]], repeated["y"])
    results = workflow(steps, LASSO).tune_grid(vfold_cv(data, v=3, seed=1), grid=3)
    assert tried(results)[1] == pytest.approx(top, rel=0.025)


@pytest.mark.parametrize(
    ("outcome", "model"),
    [("k", logistic_reg), ("three", multinom_reg), ("count", poisson_reg), ("y", linear_reg)],
)
@pytest.mark.parametrize("standardize", [True, False])
def test_the_largest_penalty_just_empties_each_model(outcome, model, standardize):
    data = DATA.assign(three=pd.qcut(DATA["y"], 3, labels=[*"abc"]), count=DATA["y"].rank() // 9)
    data = data.assign(x0=data["x0"] * 30)
    spec = model(penalty=tune(), mixture=0.5).set_engine("glmnet", standardize=standardize)
    flow = workflow(f"{outcome} ~ x0 + x1", spec)
    with quiet():
        top = tried(flow.tune_grid(vfold_cv(data, v=2, seed=1), grid=2))[1]
    for share, empty in ((1, True), (0.95, False)):
        terms = flow.finalize_workflow({"penalty": share * top}).fit(data).tidy()
        assert (terms.query("term != '(Intercept)'")["estimate"] == 0).all() == empty


@pytest.mark.parametrize(
    ("formula", "spec", "metric"),
    [
        ("y + x2 ~ x0 + x1", mlp("regression", penalty=tune()), rsq_trad),
        ("k ~ x0 + x1", multinom_reg(penalty=tune()), brier_class),
        ("y ~ x0 + x1", linear_reg(engine="glmnet", penalty=tune(), mixture=0), rsq_trad),
    ],
)
def test_penalties_on_squares_reach_a_model_that_knows_nothing(formula, spec, metric):
    with quiet():
        results = workflow(formula, spec).tune_grid(FOLDS, grid=2, metrics=metric, seed=1)
    means = results.collect_metrics().groupby("penalty")["mean"].max()
    assert means.iloc[-1] < 0.01 if metric is rsq_trad else means.iloc[-1] > 0.24


@pytest.mark.parametrize("search", SEARCHES)
def test_only_a_range_that_the_user_gave_is_obeyed(search):
    flow = workflow("y ~ x0 + x1", LASSO)
    given = SEARCHES[search](flow, 3, param_info=parameters(penalty()), metrics=rmse)
    assert tried(given) == pytest.approx((1e-10, 1), abs=0)
    passed_on = SEARCHES[search](flow, 3, param_info=flow.extract_parameter_set_dials())
    assert tried(passed_on)[0] > 1e-7


def test_every_rule_warns_at_an_edge_that_could_move(hitters):
    flow, folds = pcr_workflow("Salary ~ .", hitters), vfold_cv(hitters, seed=253)
    short = flow.tune_grid(folds, grid=counts(4, 5, 6), metrics=mae)
    for choose in (short.select_best, short.select_by_one_std_err, short.select_by_pct_loss):
        with pytest.warns(RecipesWarning, match="best candidate .* the largest 'num_comp', 6"):
            choose()
    late = flow.tune_grid(folds, grid=counts(3, 6, 19), metrics=mae)
    assert late.select_best()["num_comp"] == 6
    with pytest.warns(RecipesWarning, match="chosen candidate .* the smallest 'num_comp', 3"):
        late.select_by_one_std_err()
