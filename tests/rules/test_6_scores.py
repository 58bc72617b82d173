"""Only like scores are compared."""

import numpy as np
import pandas as pd
import pytest
from rule_cases import SEARCHES, data_for
from support import simulated

from recipes_py import *

ONE_ROW = {
    "rolling_origin": lambda d: rolling_origin(d, initial=30),
    "lent rows": lambda d: rolling_origin(d, initial=30, lag=4),
    "sliding_window": lambda d: sliding_window(d, lookback=20),
    "loo_cv": lambda d: loo_cv(d, seed=1),
    "mc_cv": lambda d: mc_cv(d, prop=0.99, times=20, seed=1),
    "groups": lambda d: group_vfold_cv(d.assign(id=range(len(d))), "id", seed=1),
}


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("resampler", ONE_ROW)
def test_metrics_of_single_rows_are_pooled(resampler, search):
    data = simulated(50, 3)
    flow = workflow(recipe("y ~ .", data).step_pca(all_predictors(), num_comp=tune()), linear_reg())
    grid = pd.DataFrame({"num_comp": [1, 3]})
    results = SEARCHES[search](flow, ONE_ROW[resampler](data), grid, save_pred=True)
    saved = results.collect_predictions().groupby(".config")
    by_hand = saved.apply(
        lambda d: np.sqrt(np.mean((d[".pred"] - d["y"]) ** 2)), include_groups=False
    )
    table = results.collect_metrics().query("`.metric` == 'rmse'").set_index(".config")
    np.testing.assert_allclose(table["mean"][by_hand.index], by_hand)


@pytest.fixture
def hard_rows():
    """`junk` is missing just where the noise is large."""
    random, hard = np.random.default_rng(0), np.arange(200) % 4 == 0
    x, junk, noise = random.normal(size=(3, 200))
    return pd.DataFrame(
        {"x": x, "junk": np.where(hard, np.nan, junk), "y": x + noise * (0.5 + 5 * hard)}
    )


@pytest.mark.parametrize("search", SEARCHES)
def test_a_candidate_that_leaves_rows_unscored_is_not_chosen(search, hard_rows):
    steps = recipe("y ~ .", hard_rows).step_filter_missing(all_predictors(), threshold=tune())
    grid, folds = pd.DataFrame({"threshold": [0.1, 0.5]}), vfold_cv(hard_rows, v=5, seed=1)
    results = SEARCHES[search](workflow(steps, linear_reg()), folds, grid)
    choices = (
        results.select_best(),
        results.select_by_one_std_err(desc("threshold")),
        results.select_by_pct_loss(desc("threshold"), limit=1000),
        results.show_best(n=1).iloc[0],
    )
    assert all(choice["threshold"] < 0.25 for choice in choices)


def test_workflows_are_ranked_on_the_same_rows(hard_rows):
    def ranked(data, **formulas):
        flows = workflow_set(formulas, {"lm": linear_reg()})
        return flows.workflow_map(resamples=vfold_cv(data, v=5, seed=1)).rank_results("rmse")

    assert ranked(hard_rows, some="y ~ x + junk", all="y ~ x")["wflow_id"].iloc[0] == "all_lm"
    other = hard_rows.assign(other=np.roll(hard_rows["junk"], 1))
    with pytest.raises(ArgumentError, match="not the same ones"):
        ranked(other, some="y ~ x + junk", others="y ~ x + other")


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("options", [{}, {"reuse": False}], ids=str)
@pytest.mark.parametrize("mode", ["classes", "numbers"])
def test_candidates_are_judged_on_one_outcome(search, options, mode):
    data = data_for("step_center").assign(k=list("aaaabbbccd") * 6)
    if mode == "classes":
        flow = workflow(recipe("k ~ z", data).step_other("k", threshold=tune("t")), multinom_reg())
        grid = pd.DataFrame({"t": [0.01, 0.25]})
    else:
        flow = workflow(recipe("y ~ z", data).step_window("y", size=tune("t")), linear_reg())
        grid = pd.DataFrame({"t": [3, 5]})
    with pytest.raises(InputError, match="change the outcome"):
        SEARCHES[search](flow, vfold_cv(data, v=3, seed=1), grid, **options)


@pytest.mark.parametrize("search", SEARCHES)
def test_a_tuned_step_that_selects_nothing_is_refused(search):
    data = simulated()
    flow = workflow(recipe("y ~ .", data).step_pca(starts_with("z"), num_comp=tune()), linear_reg())
    ranged = {"param_info": parameters(num_comp((1, 3)))}
    with pytest.raises(ColumnError, match="step_pca.*selects no column"):
        SEARCHES[search](flow, vfold_cv(data, v=3), pd.DataFrame({"num_comp": [1, 2]}), **ranged)


def test_values_that_print_alike_are_different_candidates():
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF

    data = pd.DataFrame({"x": np.linspace(0, 6, 20)}).assign(y=lambda d: np.sin(d["x"]))
    flow = workflow("y ~ x", sklearn_model(GaussianProcessRegressor(alpha=1e-4), kernel=tune()))
    grid = pd.DataFrame({"kernel": [RBF(0.1, "fixed"), RBF(0.1), RBF(0.1)]})
    assert grid["kernel"].map(repr).nunique() == 1
    results = flow.tune_grid(vfold_cv(data, v=2, seed=1), grid=grid, metrics=rmse)
    assert results.collect_metrics()["mean"].nunique() == len(results.collect_metrics()) == 2


@pytest.mark.parametrize(
    "other",
    [
        lambda d: workflow("y ~ x1", linear_reg(engine="glmnet", penalty=tune())),
        lambda d: workflow("y ~ x0", linear_reg(engine="glmnet", penalty=tune(), mixture=0)),
        lambda d: workflow("y ~ log(x0 + 9)", linear_reg(engine="glmnet", penalty=tune())),
    ],
)
def test_a_search_goes_on_only_from_its_own_workflows_results(other):
    data = simulated()
    flow, folds = (
        workflow("y ~ x0", linear_reg(engine="glmnet", penalty=tune())),
        vfold_cv(data, v=3),
    )
    first = flow.tune_grid(folds, grid=3)
    assert len(flow.tune_bayes(folds, initial=first, iter=1).collect_metrics()) == 8
    with pytest.raises(ArgumentError, match="this workflow's results"):
        other(data).tune_bayes(folds, initial=first)
