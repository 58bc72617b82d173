import numpy as np
import pandas as pd
import pytest
from support import quiet

from recipes_py import *
from recipes_py.testing import assert_valid_step

DATA = pd.DataFrame({"g": list("aaabbc"), "y": [1.0, 2, 3, 7, 9, 8]})


def encoded(data, **arguments):
    return recipe("y ~ .", data=data).step_target_encode("g", **arguments).prep()


@pytest.mark.parametrize("outcome", ["body_mass_g", "sex", "species"])
def test_it_conforms(outcome, penguins):
    step = recipe(penguins).step_target_encode("island").steps[0]
    assert_valid_step(step, penguins[::5], outcome=outcome)


def test_known_unknown_and_missing_levels():
    prepped = encoded(DATA, smooth=1)
    with pytest.warns(MissingResultWarning, match="step_unknown"):
        baked = prepped.bake(pd.DataFrame({"g": ["a", "b", "c", "z", None]}))
    np.testing.assert_allclose(baked["g"], [11 / 4, 21 / 3, 13 / 2, 5, np.nan])
    table = prepped.tidy(1)
    assert table["level"].tolist() == ["a", "b", "c", "..new"]
    np.testing.assert_allclose(table["value"], baked["g"][:4])


def test_a_training_row_is_encoded_from_the_others():
    np.testing.assert_allclose(encoded(DATA, smooth=0, v=6).bake()["g"], [2.5, 2, 1.5, 9, 7, 5])


def test_default_smoothing_is_the_ratio_of_the_variance_components():
    # Mean squares of 2 within and 16 between, in groups of 2: the ratio is 2 / ((16 - 2) / 2).
    data = pd.DataFrame({"g": list("aabb"), "y": [0, 2, 4, 6]})
    assert encoded(data).bake(data)["g"][3] == pytest.approx(3 + 4 / (2 + 2 / 7))


def test_classes_match_scikit_learn(penguins):
    from sklearn.preprocessing import TargetEncoder

    data = pd.DataFrame({"g": penguins["island"], "y": penguins["species"]})
    baked = encoded(data, smooth=9).bake(data[["g"]])
    assert list(baked) == ["g_Adelie", "g_Chinstrap", "g_Gentoo"]
    theirs = TargetEncoder(smooth=9).fit(data[["g"]].astype(object), data["y"].to_numpy(object))
    np.testing.assert_allclose(baked, theirs.transform(data[["g"]].astype(object)))


@pytest.mark.parametrize(
    "y",
    [[1, 0], [True, False], ["no", "yes"], pd.Categorical([1, 0]), pd.Categorical([1, 0], [1, 0])],
)
def test_two_classes_give_the_share_of_the_event(y):
    data = pd.DataFrame({"g": ["a", "b"], "y": y})
    assert encoded(data, smooth=0).bake(data)["g"].tolist() == [1, 0]


def test_rows_without_an_outcome_are_encoded_and_teach_nothing():
    data = pd.concat([DATA, pd.DataFrame({"g": ["a"], "y": [np.nan]})])
    with pytest.warns(RecipesWarning, match="nothing from 1 row"):
        assert encoded(data, smooth=0, v=7).bake()["g"].iloc[-1] == 2


def test_the_outcome_must_be_clear():
    with pytest.raises(ColumnError, match="outcome="):
        recipe("~ .", data=DATA).step_target_encode("g").prep()
    named = recipe("~ .", data=DATA).step_target_encode("g", outcome="y", smooth=0).prep()
    assert named.bake(DATA)["g"].tolist() == [2, 2, 2, 8, 8, 8]
    with pytest.raises(InputError, match="encoded or scored by itself"):
        recipe("g ~ .", data=DATA).step_target_encode(all_nominal()).prep()


@pytest.mark.parametrize("levels", [500, 100_000])
@pytest.mark.parametrize("smooth", [0, None])
def test_it_finds_no_skill_on_noise(levels, smooth):
    random = np.random.default_rng(0)
    data = pd.DataFrame({"g": random.integers(levels, size=2000), "y": random.normal(size=2000)})
    data["g"] = "id" + data["g"].astype(str)
    baked = encoded(data, smooth=smooth, seed=1).bake()
    spread = baked["g"] - baked["g"].mean()
    assert abs(spread @ baked["y"]) <= 0.08 * np.linalg.norm(spread) * np.sqrt(2000) + 1e-9
    if smooth == 0:
        assert encoded(data, smooth=0).bake(data).corr().iloc[0, 1] > 0.45
    steps = recipe("y ~ .", data=data).step_target_encode("g", smooth=smooth, seed=1)
    with quiet():
        results = workflow(steps, linear_reg()).fit_resamples(
            vfold_cv(data, v=3, seed=1), metrics=metric_set(rsq_trad)
        )
    # No gain over the mean; with 500 levels, trusting their plain means would score -0.44.
    assert -0.1 < results.collect_metrics()["mean"][0] < 0


def test_it_finds_skill_where_there_is_some():
    random = np.random.default_rng(0)
    codes = random.integers(50, size=1000)
    y = np.linspace(-3, 3, 50)[codes] + random.normal(size=1000)
    data = pd.DataFrame({"g": pd.Categorical(codes), "y": y})
    steps = recipe("y ~ .", data=data).step_target_encode("g", smooth=tune(), seed=1)
    results = workflow(steps, linear_reg()).tune_grid(
        resamples=vfold_cv(data, v=3, seed=1), grid=3, metrics=metric_set(rmse)
    )
    assert results.collect_metrics()["mean"].min() < 1.1


def test_importances_weight_the_means():
    data = DATA.assign(w=[3, 1, 0, 1, 0.5, 0.5])
    start = recipe("y ~ .", data=data, case_weights=importance_weights("w"))
    table = start.step_target_encode("g", smooth=0).prep().tidy(1)
    np.testing.assert_allclose(table["value"], [5 / 4, 11.5 / 1.5, 8, 20.5 / 6])
