from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from support import assert_matches_r, counts, reference, simulated

from recipes_py import *

DATA = simulated()
FOLDS = vfold_cv(DATA, v=4, seed=1)


@pytest.fixture
def compared(hitters):
    plain = recipe("Salary ~ Hits + Walks + Years + CRBI + League", data=hitters).step_dummy(
        "League"
    )
    pca = plain.step_normalize(all_predictors()).step_pca(all_predictors(), num_comp=tune())
    return (
        workflow_set({"all": plain, "few": "Salary ~ Hits", "pca": pca}, {"lm": linear_reg()})
        .option_add("pca_lm", grid=counts(1, 2, 3))
        .workflow_map(
            resamples=bootstraps(hitters, times=4, seed=5), metrics=[mae, rsq], save_pred=True
        )
    )


def test_the_ranks_are_rs(compared):
    ranks = compared.rank_results("mae")
    assert_matches_r(ranks.drop(columns=["diff", "diff_std_err"]), reference("tools")["ranks"])


def test_differences_are_paired_by_fold(compared):
    ranks = compared.rank_results("mae", select_best=True).query("`.metric` == 'mae'")
    by_fold = compared.collect_metrics(summarize=False).query("`.metric` == 'mae'")
    errors = by_fold.groupby(["wflow_id", ".config"])[".estimate"].agg(list)
    first, *others = (errors[key] for key in zip(ranks["wflow_id"], ranks[".config"], strict=True))
    paired = [stats.ttest_rel(other, first).statistic for other in others]
    # Nadeau and Bengio's correction, for the share of rows that a bootstrap holds out.
    held = [set(split.out_id) for split in compared.extract_workflow_set_result("all_lm").resamples]
    common = [len(a & b) / np.sqrt(len(a) * len(b)) for a, b in combinations(held, 2)]
    share = max(np.mean(common), np.mean([len(each) for each in held]) / 263)
    corrected = paired / np.sqrt(1 + 4 * share / (1 - share))
    np.testing.assert_allclose((ranks["diff"] / ranks["diff_std_err"])[1:], corrected)
    assert ranks[["diff", "diff_std_err"]].iloc[0].tolist() == [0, 0]


def test_the_parts_of_a_set(compared, hitters):
    best = compared.rank_results()["wflow_id"][0]
    chosen = compared.extract_workflow_set_result(best).select_best()
    expected = compared.extract_workflow(best).finalize_workflow(chosen).fit(hitters).tidy()
    pd.testing.assert_frame_equal(compared.fit_best().tidy(), expected)
    assert compared.collect_predictions(select_best=True).groupby("wflow_id").size().nunique() == 1
    (axes,) = compared.autoplot(metric="mae", select_best=True).axes
    assert axes.get_yticklabels()[0].get_text() == best
    assert len(compared.autoplot().legends[0].get_texts()) == 3


def test_ids():
    models = [linear_reg(), null_model("regression")]
    assert list(workflow_set({"a": "y ~ x0", "b": "y ~ ."}, models, cross=False)) == [
        "a_linear_reg",
        "b_null_model",
    ]
    assert list(workflow_set(["y ~ x0", "y ~ ."], models[:1])) == [
        "formula_1_linear_reg",
        "formula_2_linear_reg",
    ]


def test_ready_workflows_make_a_set():
    full = workflow("y ~ .", linear_reg())
    one = full.remove_formula().add_formula("y ~ x0")
    table = as_workflow_set(one=one, full=full).workflow_map(resamples=FOLDS, metrics=mae)
    errors = table.collect_metrics().set_index("wflow_id")["mean"]
    by_hand = []
    for split in FOLDS:
        train, test = split.analysis(), split.assessment()
        line = np.polyfit(train["x0"], train["y"], 1)
        by_hand.append((np.polyval(line, test["x0"]) - test["y"]).abs().mean())
    assert list(errors.index) == ["one", "full"]
    assert errors["one"] == pytest.approx(np.mean(by_hand))


def test_a_seed_repeats_random_models():
    forests = workflow_set(["y ~ ."], [rand_forest("regression", trees=3)])
    tables = [forests.workflow_map(resamples=FOLDS, seed=s).collect_metrics() for s in (1, 1, 2)]
    assert tables[0].equals(tables[1])
    assert not tables[0].equals(tables[2])


def test_a_workflow_that_fails_leaves_the_others():
    models = {"lm": linear_reg(), "bad": sklearn_model(KNeighborsRegressor(999))}
    with pytest.warns(RecipesWarning, match="Every fit failed.*f_bad"):
        done = workflow_set({"f": "y ~ ."}, models).workflow_map(resamples=FOLDS)
    assert set(done.rank_results()["wflow_id"]) == {"f_lm"}
    with pytest.raises(ArgumentError, match="no results, because.*n_neighbors"):
        done.extract_workflow_set_result("f_bad")


def test_wrong_pairings_fail_before_any_workflow_is_fitted(penguins):
    calls = []
    spy = new_numeric_metric(lambda *_: calls.append(1) or 0)
    bare = recipe("body_mass_g ~ .", data=penguins).step_normalize(all_numeric_predictors())
    both = workflow_set(
        {"good": "body_mass_g ~ .", "text": bare}, {"ridge": sklearn_model(Ridge())}
    )
    with pytest.raises(ColumnTypeError, match="text_ridge.*'species'.*step_dummy"):
        both.workflow_map(resamples=vfold_cv(penguins), metrics=spy)
    with pytest.raises(ArgumentError, match="'accuracy' cannot score a regression"):
        both.workflow_map(resamples=vfold_cv(penguins), metrics=accuracy)
    assert not calls


def test_outcomes_on_different_scales_are_not_ranked():
    data = DATA.assign(y=DATA["y"] + 50)
    logged = recipe("y ~ .", data=data).step_log("y")
    options = {"models": [linear_reg()]}
    folds = vfold_cv(data, v=3, seed=1)
    undone = workflow_set(["y ~ .", logged], **options).workflow_map(resamples=folds)
    assert len(undone.rank_results()) == 4
    mixed = workflow_set(["y ~ .", "log(y) ~ ."], **options).workflow_map(resamples=folds)
    with pytest.raises(ArgumentError, match="two scales"):
        mixed.rank_results()
