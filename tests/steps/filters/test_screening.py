import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import quiet, reference, simulated

from recipes_py import *
from recipes_py.numerics.statistics import association

R = reference("text")
CARS = pd.DataFrame(R["cars"]).astype({"gear": "category", "am": "category"})
COLUMNS = ["cyl", "disp", "hp", "drat", "wt", "qsec", "vs"]
OUTCOMES = {"aov_fstat": "gear", "aov_pval": "gear", "roc_auc": "am"}


def screened(data, outcome, score, columns=COLUMNS, **options):
    steps = recipe(f"{outcome} ~ .", data[[*columns, outcome]])
    return steps.step_predictor_best(all_predictors(), score=score, **options).prep()


@pytest.mark.parametrize("score", R["scores"])
@pytest.mark.parametrize("dtype", [float, pd.SparseDtype(float, 0.0)])
def test_scores_are_rs_and_the_best_stay(score, dtype):
    prepped = screened(
        CARS.astype(dict.fromkeys(COLUMNS, dtype)), OUTCOMES.get(score, "mpg"), score
    )
    np.testing.assert_allclose(prepped.tidy(1)["score"], R["scores"][score], rtol=1e-9)
    best = np.argsort(-np.abs(R["scores"][score]), kind="stable")[:3]
    assert list(prepped.bake())[:-1] == [COLUMNS[at] for at in sorted(best)]


def test_a_column_is_scored_on_its_known_rows_and_a_constant_goes_first():
    data = CARS.assign(hp=CARS["hp"].mask(CARS.index % 3 == 0), flat=1.0)
    table = screened(data, "mpg", "cor_spearman", ["flat", "hp", "qsec"], prop_terms=0.7).tidy(1)
    expected = stats.spearmanr(data["hp"], data["mpg"], nan_policy="omit").statistic
    assert table["score"][1] == pytest.approx(expected)
    assert table["removed"].tolist() == [True, False, False]


def test_a_nominal_column_is_scored_against_a_number():
    expected = stats.f_oneway(*[own for _, own in CARS.groupby("gear", observed=True)["mpg"]])
    table = screened(CARS, "mpg", "aov_fstat", ["gear", "wt"]).tidy(1)
    assert table["score"][0] == pytest.approx(expected.statistic)


def test_p_values_too_small_for_a_float_keep_their_order():
    data = simulated(3000, 1)
    data = data.assign(a=data["y"] + data["x0"] / 9, b=data["y"] + data["x0"] / 99)
    assert list(screened(data, "y", "aov_pval", ["a", "b"]).bake()) == ["b", "y"]


def test_at_least_one_column_stays_unless_told_otherwise():
    assert list(screened(CARS, "mpg", "cor_pearson", prop_terms=0.01).bake()) == ["wt", "mpg"]
    none = screened(CARS, "mpg", "cor_pearson", prop_terms=0.01, update_prop=False)
    assert list(none.bake()) == ["mpg"]


def test_each_fold_ranks_its_own_rows_once(monkeypatch):
    random, sizes, scores = np.random.default_rng(0), [], association.scores
    data = pd.DataFrame(random.normal(size=(40, 600))).add_prefix("x")
    data["y"] = random.normal(size=40)
    steps = recipe("y ~ .", data)
    steps = steps.step_predictor_best(all_predictors(), score="cor_pearson", prop_terms=tune())
    flow = workflow(steps.step_pca(all_predictors(), num_comp=tune()), linear_reg())
    monkeypatch.setattr(
        association, "scores", lambda s, x, y, **k: sizes.append(len(y)) or scores(s, x, y, **k)
    )
    folds, grid = vfold_cv(data, v=4, seed=1), {"prop_terms": [0.02, 0.1, 0.5], "num_comp": [1, 2]}
    found = flow.tune_grid(folds, grid=grid, metrics=rmse).collect_metrics()
    assert sizes == [30] * 4
    # Screening all the rows first would seem to predict this noise.
    assert found["mean"].min() > 0.9 * data["y"].std()
    plain = flow.tune_grid(folds, grid=grid, metrics=rmse, reuse=False).collect_metrics()
    np.testing.assert_allclose(found["mean"], plain["mean"], rtol=1e-9)


@pytest.mark.parametrize(
    ("outcome", "score", "message"),
    [("mpg", "roc_auc", "needs classes"), ("gear", "cor_pearson", "or two classes")],
)
def test_a_score_that_does_not_suit_the_outcome_is_refused(outcome, score, message):
    with pytest.raises(InputError, match=message):
        screened(CARS, outcome, score)


def test_weight_of_evidence():
    home = ["own"] * 40 + ["rent"] * 40 + [None] * 20
    bad = ["bad"] * 10 + ["good"] * 30 + ["bad"] * 25 + ["good"] * 15 + ["bad", "good"] * 10
    data = pd.DataFrame({"home": home, "k": bad})
    expected = [*np.log(np.array([10, 25, 10]) / 45 / (np.array([30, 15, 10]) / 55)), 0]
    new = pd.DataFrame({"home": ["own", "rent", None, "boat"]})
    for k in (data["k"], (data["k"] == "bad").astype(int)):
        prepped = recipe("k ~ .", data.assign(k=k)).step_woe("home").prep()
        np.testing.assert_allclose(prepped.bake(new)["woe_home"], expected, atol=1e-6)
    table = recipe("k ~ .", data).step_woe("home", Laplace=0).prep().tidy(1)
    assert list(table)[:8] == [
        "terms",
        "value",
        "n_tot",
        "n_bad",
        "n_good",
        "p_bad",
        "p_good",
        "woe",
    ]
    np.testing.assert_allclose(table["p_bad"], np.array([10, 25, 10]) / 45)


def test_weight_of_evidence_warns_of_rare_levels_and_needs_two_classes():
    data = pd.DataFrame({"user": [f"u{at // 2}" for at in range(40)], "k": [0, 1, 1, 1] * 10})
    with pytest.warns(RecipesWarning, match="step_target_encode"):
        recipe("k ~ .", data).step_woe("user").prep()
    with quiet(), pytest.raises(InputError, match="two classes"):
        recipe("k ~ .", data.assign(k=range(40))).step_woe("user").prep()
