"""Leave-one-out, racing, sequential and nested searches, against independent calculations."""

import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold
from sklearn.neighbors import KNeighborsRegressor
from support import assert_matches_r, counts, pcr_workflow, quiet, reference, simulated

from recipes_py import *
from recipes_py.tuning.searches.race import still_in_the_race

R = reference("tools")


def test_a_random_grid_is_rs():
    ranges = penalty(), mixture(), neighbors(), activation(["relu", "tanh"])
    assert_matches_r(grid_random(*ranges, size=8, seed=3), R["random"], atol=0)


@pytest.mark.parametrize("seed", [None, 1])
def test_a_space_filling_grid_is_a_latin_hypercube_without_close_pairs(seed):
    grid = grid_space_filling(penalty((-4, 0)), mixture(), t=threshold(), size=17, seed=seed)
    shares = np.column_stack([np.log10(grid["penalty"]) / 4 + 1, grid["mixture"], grid["t"]])
    np.testing.assert_allclose(np.sort(shares, axis=0).T, [np.linspace(0, 1, 17)] * 3, atol=1e-12)
    distances = np.linalg.norm(shares[:, None] - shares, axis=2)[np.triu_indices(17, 1)]
    assert distances.min() > 0.15


def test_ranges_from_data_and_filters():
    ranges = parameters(mtry(), min_n((2, 4))).finalize(simulated(columns=5).drop(columns="y"))
    grid = grid_regular(ranges, filter=lambda g: g["mtry"] > g["min_n"])
    assert grid.to_numpy().tolist() == [[3, 2], [5, 2], [5, 3], [5, 4]]
    assert num_comp().finalize(simulated(rows=4)).range == (1, 3)
    with pytest.raises(ArgumentError, match="depends on the data"):
        grid_random(mtry())


@pytest.mark.parametrize("event_level", ["first", "second"])
def test_classification_matches_r(penguins, event_level):
    steps = recipe("sex ~ . - species - island", data=penguins).step_normalize(all_predictors())
    results = workflow(steps.step_pca(all_predictors(), num_comp=tune()), logistic_reg()).tune_grid(
        vfold_cv(penguins, v=5, strata="sex", seed=4),
        grid=4,
        metrics=[roc_auc, sens, precision, *([brier_class] if event_level == "first" else [])],
        event_level=event_level,
    )
    assert_matches_r(results.collect_metrics(), R[event_level])


@pytest.mark.parametrize(("name", "add"), [("last", False), ("last_with_validation", True)])
def test_the_last_fit_of_a_three_way_split_matches_r(hitters, name, add):
    wf = workflow("Salary ~ Hits + Walks + Years + CRBI + League", linear_reg())
    last = wf.last_fit(initial_validation_split(hitters, seed=6), add_validation_set=add)
    assert_matches_r(last.collect_metrics(), R[name])


@pytest.mark.parametrize("reuse", [True, False])
def test_leave_one_out_pools_its_predictions(reuse):
    data = simulated(rows=30, columns=3)
    x, y = np.column_stack([np.ones(30), data.iloc[:, :3]]), data["y"].to_numpy()
    hat = x @ np.linalg.pinv(x)
    errors = (y - hat @ y) / (1 - np.diag(hat))
    results = pcr_workflow("y ~ .", data).tune_grid(
        loo_cv(data, seed=1), grid=counts(1, 3), metrics=[mae, rmse, rsq], reuse=reuse
    )
    table = results.collect_metrics().query("num_comp == 3")
    expected = (
        np.abs(errors).mean(),
        np.sqrt(np.mean(errors**2)),
        np.corrcoef(y, y - errors)[0, 1] ** 2,
    )
    np.testing.assert_allclose(table["mean"], expected, rtol=1e-10)
    assert table["std_err"].iloc[0] == pytest.approx(stats.sem(np.abs(errors)), rel=1e-9)
    assert set(table["n"]) == {30}
    assert set(results.collect_metrics(summarize=False)["id"]) == {"pooled"}
    with pytest.raises(ArgumentError, match="save_pred=True"):
        results.collect_predictions()


def test_leave_one_out_with_classes_and_a_missing_outcome(penguins):
    data = penguins.iloc[::8].assign(sex=lambda d: d["sex"].mask(np.arange(len(d)) == 2))
    with quiet():
        results = workflow("sex ~ bill_depth_mm", logistic_reg()).fit_resamples(
            loo_cv(data), metrics=roc_auc, save_pred=True
        )
    pooled = roc_auc(results.collect_predictions(), "sex", ".pred_female")[".estimate"].item()
    assert results.collect_metrics()[["mean", "n"]].iloc[0].tolist() == [pooled, len(data) - 1]


def test_the_apparent_split_is_not_scored():
    data = simulated()
    boots = bootstraps(data, times=3, apparent=True, seed=1)
    assert set(workflow("y ~ .", linear_reg()).fit_resamples(boots).collect_metrics()["n"]) == {3}


def test_a_splitter_serves_as_resamples(penguins):
    data = simulated()
    wf, splitter = pcr_workflow("y ~ .", data), KFold(3, shuffle=True, random_state=0)
    held = [test.tolist() for _, test in splitter.split(data)]
    assert [s.out_id.tolist() for s in wf.tune_grid(splitter, grid=2).resamples] == held
    classes = workflow("sex ~ bill_depth_mm", logistic_reg())
    folds = classes.fit_resamples(StratifiedKFold(3), data=penguins).resamples
    assert folds[0].assessment()["sex"].value_counts().tolist() == [56, 55]
    with pytest.raises(ArgumentError, match="give `data`"):
        classes.fit_resamples(KFold(3))
    with pytest.raises(ArgumentError, match=r"from_splitter\(splitter, data, groups="):
        wf.tune_grid(GroupKFold(3))
    with pytest.raises(ArgumentTypeError, match=r"no argument `control`.*save_pred=True"):
        wf.tune_grid(splitter, control=None)


def test_the_best_at_an_edge_is_reported_only_if_the_range_could_go_on():
    data = simulated(rows=200, columns=3).assign(y=lambda d: d["x0"] - d["x1"])
    wf, folds = pcr_workflow("y ~ .", data), vfold_cv(data, v=3, seed=1)
    with pytest.warns(RecipesWarning, match="edge of the grid.*largest 'num_comp', 2"):
        wf.tune_grid(folds, grid=counts(1, 2)).show_best()
    assert wf.tune_grid(folds, grid=counts(1, 2, 3)).show_best()["num_comp"][0] == 3
    lasso = workflow("y ~ .", linear_reg(engine="glmnet", penalty=tune()))
    with pytest.warns(RecipesWarning, match="smallest 'penalty', 0.1"):
        lasso.tune_grid(folds, grid=pd.DataFrame({"penalty": [0.1, 0.5]})).show_best()
    assert (
        lasso.tune_grid(folds, grid=pd.DataFrame({"penalty": [0, 0.5]})).show_best()["penalty"][0]
        == 0
    )


def neighbours(data):
    model = nearest_neighbor("regression", neighbors=tune(), weight_func="rectangular")
    return workflow(recipe("y ~ .", data=data), model)


@pytest.mark.parametrize("seed", range(5))
def test_the_races_test_is_a_linear_models(seed):
    random = np.random.default_rng(seed)
    losses = random.normal(size=(4, 6)) + 3 * random.normal(size=(4, 1)) + np.arange(6) / 2
    best = losses.mean(axis=0).argmin()
    fold, candidate = np.indices(losses.shape).reshape(2, -1)
    long = pd.DataFrame({"loss": losses.ravel(), "fold": fold, "c": (candidate - best) % 6})
    table = lm("loss ~ factor(c) + factor(fold)", long).tidy(conf_int=True, conf_level=0.9)
    expected = np.roll([True, *(table["conf.low"][1:6] <= 0)], best)
    np.testing.assert_array_equal(still_in_the_race(losses, 0.05), expected)


@pytest.mark.parametrize("make", [neighbours, lambda data: pcr_workflow("y ~ .", data)])
def test_a_race_scores_as_the_grid_does_and_spares_the_losers(make):
    data = simulated(rows=300, columns=8)
    wf, folds = make(data), vfold_cv(data, seed=1)
    full, race = wf.tune_grid(folds, grid=8), wf.tune_race_anova(folds, grid=8)
    assert type(race) is type(full)
    theirs, ours = (each.collect_metrics(summarize=False) for each in (full, race))
    run = ours[".estimate"].notna()
    pd.testing.assert_frame_equal(ours[run], theirs[run], rtol=1e-10)
    assert race.collect_metrics()["n"].min() >= 3
    assert run.mean() < 0.9
    assert race.select_best() == full.select_best()
    assert f"took {run.sum() // 2} of the grid's 80 fits" in race.explain()


def test_a_race_needs_folds_beyond_its_burn_in():
    data = simulated()
    with pytest.raises(ArgumentError, match="more than burn_in=3"):
        neighbours(data).tune_race_anova(vfold_cv(data, v=3))


def test_a_failing_candidate_is_noted_and_never_chosen_by_any_search():
    data = simulated(rows=40)
    wf = workflow("y ~ .", sklearn_model(KNeighborsRegressor(), n_neighbors=tune()))
    folds, grid = vfold_cv(data, v=5, seed=1), pd.DataFrame({"n_neighbors": [3, 5, 99]})
    for search in (wf.tune_grid, wf.tune_race_anova):
        with pytest.warns(RecipesWarning, match="fits failed, and the rest went on"):
            results = search(folds, grid=grid)
        with quiet():
            assert results.select_best()["n_neighbors"] < 99
        assert set(results.collect_notes()[".config"]) == {"pre0_mod3_post0"}


def test_a_sequential_search_repeats_and_scores_as_the_grid_does():
    data = simulated(rows=120, columns=8)
    steps = recipe("y ~ .", data=data).step_pca(all_predictors(), num_comp=tune())
    wf = workflow(steps, rand_forest("regression", trees=4, min_n=tune()).set_args(seed=1))
    folds = vfold_cv(data, v=3, seed=1)
    first, again = (wf.tune_bayes(folds, iter=6, initial=3, seed=2, save_pred=True) for _ in "ab")
    table = first.collect_metrics()
    pd.testing.assert_frame_equal(table, again.collect_metrics(), check_exact=True)
    assert table[".iter"].tolist()[::2] == [0, 0, 0, 1, 2, 3, 4, 5, 6]
    tried = table[["min_n", "num_comp"]].drop_duplicates()
    both = table.merge(wf.tune_grid(folds, grid=tried).collect_metrics(), on=[*tried, ".metric"])
    assert len(tried) == 9
    np.testing.assert_allclose(both["mean_x"], both["mean_y"], rtol=1e-9)
    assert len(first.collect_predictions()) == 9 * 120
    resumed = wf.tune_bayes(folds, iter=2, initial=first, seed=2).collect_metrics()
    pd.testing.assert_frame_equal(resumed[:18], table)
    assert resumed[".iter"].tolist()[18::2] == [7, 8]


def test_a_sequential_search_closes_in_on_the_best():
    data = simulated(rows=60, columns=40)
    wf = workflow("y ~ .", linear_reg(engine="glmnet", penalty=tune()))
    folds, wide = vfold_cv(data, v=3, seed=1), parameters(penalty((-8, 2)))
    with quiet():
        options = {"metrics": rmse, "param_info": wide}
        least = wf.tune_grid(folds, grid=200, **options).collect_metrics()["mean"].min()
        table = wf.tune_bayes(
            folds, iter=25, initial=4, no_improve=25, seed=1, **options
        ).collect_metrics()
    assert table["mean"].min() < 1.02 * least < table["mean"][:4].min()


def test_a_sequential_search_stops_and_checks_its_start(monkeypatch):
    data = simulated(columns=3)
    wf, folds = pcr_workflow("y ~ .", data), vfold_cv(data, v=3, seed=1)
    assert len(wf.tune_bayes(folds, initial=2, metrics=rmse, seed=1).collect_metrics()) == 3
    with pytest.raises(ArgumentError, match="same resamples"):
        wf.tune_bayes(folds, initial=wf.tune_grid(vfold_cv(data, v=3, seed=2), grid=2))
    monkeypatch.setitem(sys.modules, "optuna", None)
    with pytest.raises(ImportError, match=r"pip install optuna.*\[optuna\]"):
        wf.tune_bayes(folds)


def nested(data, seed=1):
    return nested_cv(data, lambda d: vfold_cv(d, v=5), lambda d: vfold_cv(d, v=4), seed=seed)


@pytest.mark.parametrize("select", ["one_std_err", "best"])
def test_nested_tuning_is_tuning_within_each_outer_fold(hitters, select):
    wf, folds, grid = pcr_workflow("Salary ~ .", hitters), nested(hitters), counts(1, 3, 6, 17)
    results = wf.tune_nested(folds, grid=grid, metrics=metric_set(mae, rmse), select=select)
    choices, errors = [], []
    for split, inner in zip(folds, folds.inner_resamples, strict=True):
        tuned = wf.tune_grid(inner, grid=grid, metrics=mae, reuse=False)
        with quiet():
            choice = tuned.select_best() if select == "best" else tuned.select_by_one_std_err()
        residuals = wf.finalize_workflow(choice).fit(split.analysis()).augment(split.assessment())
        choices.append(choice["num_comp"])
        errors.append(residuals[".resid"].abs().mean())
    table = results.collect_metrics()
    assert table[".metric"].tolist() == ["mae", "rmse"]
    np.testing.assert_allclose(
        table.loc[0, ["mean", "std_err"]].tolist(), [np.mean(errors), stats.sem(errors)]
    )
    assert results.collect_choices()["num_comp"].tolist() == choices
    assert "used shared sums" in results.explain()


def test_nested_tuning_finds_no_skill_in_noise():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(100, 300))).add_prefix("x")
    data["y"] = random.normal(size=100)
    steps = recipe("y ~ .", data=data).step_pls(all_predictors(), num_comp=tune())
    options = {"grid": counts(1, 2, 5), "metrics": rsq_trad, "select": "best"}
    assert (
        workflow(steps, linear_reg())
        .tune_nested(nested(data), **options)
        .collect_metrics()["mean"][0]
        < 0
    )
    # The same components, found before the rows are split, seem to explain most of the noise.
    leaked = steps.finalize_recipe({"num_comp": 2}).prep().bake()
    flattered = workflow("y ~ .", linear_reg()).fit_resamples(vfold_cv(leaked, v=5, seed=1))
    assert flattered.collect_metrics()["mean"][1] > 0.7


def test_nested_tuning_knows_every_level_and_warns_once():
    data = simulated().assign(g=pd.Categorical(["rare"] + ["a", "b"] * 29 + ["a"]))
    with pytest.warns(RecipesWarning) as caught:
        results = pcr_workflow("y ~ .", data).tune_nested(nested(data), grid=2, save_pred=True)
    assert sum("constant columns" in str(each.message) for each in caught) == 1
    assert results.collect_predictions()[".pred"].notna().sum() == 60
    with pytest.raises(ArgumentTypeError, match=r"nested_cv\(\)"):
        pcr_workflow("y ~ .", data).tune_nested(vfold_cv(data))
