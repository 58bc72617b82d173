import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from recipes_py import *
from recipes_py.recipes.recipe import recipe_spec_of


def unbalanced(width=3):
    values = np.random.default_rng(0).normal(size=(80, width))
    classes = ["big"] * 60 + ["mid"] * 12 + ["rare"] * 8
    return pd.DataFrame(values).add_prefix("x").assign(k=classes, id=np.arange(80))


def smoted(data, **options):
    steps = recipe("k ~ .", data).update_role("id", new_role="id")
    return steps.step_smote("k", **{"seed": 1, **options})


@pytest.mark.parametrize("width", [3, 12])
def test_a_new_row_lies_between_its_parent_and_a_near_row_of_its_class(width):
    data = unbalanced(width)
    baked = smoted(data, neighbors=3).prep().bake()
    pd.testing.assert_frame_equal(baked[:80][list(data)], data, check_dtype=False)
    assert baked["k"].value_counts().tolist() == [60, 60, 60]
    assert set(baked.query("k == 'rare'")["id"].value_counts()) == {7, 8}
    x, shares, ranks = data.filter(like="x").to_numpy(), [], set()
    for parent, row in zip(baked["id"][80:], baked.filter(like="x").to_numpy()[80:], strict=True):
        own = x[data["k"] == data["k"][parent]]
        near = own[cdist(x[[parent]], own)[0].argsort()[1:4]]
        along = (row - x[parent]) / (near - x[parent])
        (rank,) = np.flatnonzero(np.ptp(along, axis=1) < 1e-9)
        shares.append(along[rank, 0])
        ranks.add(rank)
    assert ranks == {0, 1, 2}
    assert 0 < min(shares) < 0.1 < 0.9 < max(shares) < 1


def test_a_new_row_has_its_parents_identity():
    data = unbalanced()
    recipe_spec = recipe_spec_of(smoted(data))
    batch = recipe_spec.start(data).advance(smoted(data).steps[0]).batch
    assert len(batch) == 180
    assert batch.ids.tolist() == batch.frame["id"].tolist()


def test_the_ratio_the_seed_and_rows_without_a_class():
    data = unbalanced()
    data.loc[79, "k"] = None
    first, again, other = (smoted(data, over_ratio=0.17, seed=s).prep().bake() for s in (1, 1, 2))
    assert first["k"].value_counts(dropna=False).tolist() == [60, 12, 10, 1]
    assert first.equals(again)
    assert not first.equals(other)


def test_a_model_learns_from_the_new_rows_and_predicts_only_real_ones():
    data = unbalanced().query("k != 'mid'").assign(x0=lambda d: (d["x0"] * 9).astype(int))
    steps = smoted(data)
    fit = workflow(steps, logistic_reg()).fit(data)
    by_hand = logistic_reg().fit("k ~ x0 + x1 + x2", steps.prep().bake())
    new = data.drop(columns="k")
    pd.testing.assert_frame_equal(fit.predict(new, type="prob"), by_hand.predict(new, type="prob"))
    grid = pd.DataFrame({"neighbors": [1, 2]})
    results = workflow(smoted(data, neighbors=tune()), logistic_reg()).tune_grid(
        vfold_cv(data, v=2, seed=1), grid=grid, metrics=metric_set(brier_class), save_pred=True
    )
    assert len(results.collect_predictions()) == 2 * len(data)
    assert results.collect_metrics()["mean"].nunique() == 2


@pytest.mark.parametrize("formula", ["k ~ x0 + x1", "x0 ~ x1 + k"])
def test_no_row_gets_a_synthetic_rows_prediction_without_skip(formula):
    data, found = unbalanced(), []
    for skip in (True, False):
        steps = recipe(formula, data).step_smote("k", neighbors=1, seed=1, skip=skip)
        flow = workflow(steps, multinom_reg() if formula[0] == "k" else linear_reg())
        results = flow.fit_resamples(vfold_cv(data, v=2, seed=1), save_pred=True)
        found.append((flow.fit(data).augment(data), results.collect_predictions()))
    for skipped, unskipped in zip(*found, strict=True):
        pd.testing.assert_frame_equal(unskipped, skipped)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"x0": "text"}, {}, "'x0'.*step_dummy"),
        ({"x0": [np.nan, *range(79)]}, {}, "missing values.*'x0'"),
        ({"x0": [np.inf, *range(79)]}, {}, "'x0'"),
        ({}, {"neighbors": 8}, "only 8 rows of 'rare'"),
        ({}, {"over_ratio": 1e9}, "Lower over_ratio="),
    ],
)
def test_what_it_cannot_do(change, options, message):
    with pytest.raises(RecipesError, match=f"step_smote.*{message}"):
        smoted(unbalanced().assign(**change), **options).prep()
