"""Where step_pca is right and R's is not. Expected values come from NumPy's SVD or by hand."""

import itertools

import numpy as np
import pandas as pd
import pytest
from support import counts, pcr_workflow, quiet, simulated

from recipes_py import *


def prep(data, **arguments):
    return recipe("~ .", data=data).step_pca(everything(), **arguments).prep()


def loadings(prepped):
    return prepped.tidy(len(prepped.tidy())).pivot(
        index="terms", columns="component", values="value"
    )


def test_columns_are_centred():
    data = simulated() + 1000
    centred = data - data.mean()
    left, singular, _ = np.linalg.svd(centred, full_matrices=False)
    np.testing.assert_allclose(prep(data, num_comp=2).bake().abs(), abs(left * singular)[:, :2])


@pytest.mark.parametrize("offset", [0, 2000, 1e8])
def test_stops_at_the_rank_of_collinear_columns(offset):
    data = simulated(columns=2) + offset
    data["sum"] = 0.1 * data["x0"] + 0.3 * data["y"]
    normalized = recipe("~ .", data=data).step_normalize(everything())
    with pytest.warns(RecipesWarning, match="4 components asked for.*rank of 3") as caught:
        baked = normalized.step_pca(everything(), num_comp=4).prep().bake()
    assert list(baked) == ["PC1", "PC2", "PC3"]
    assert len(caught) == 1


def test_small_columns_are_not_mistaken_for_noise():
    data = simulated(columns=2) * [1e6, 1, 1e-5]
    assert prep(data, threshold=1).bake().shape[1] == 3


def test_tuning_past_the_rank_repeats_the_full_model_and_says_so_once():
    data = simulated(rows=12, columns=30)
    with pytest.warns(RecipesWarning, match="rank of 8") as caught:
        results = pcr_workflow("y ~ .", data).tune_grid(
            vfold_cv(data, 4, seed=1), grid=counts(8, 9, 20), metrics=rmse
        )
    assert len(caught) == 1
    np.testing.assert_allclose(results.collect_metrics()["mean"].diff()[1:], 0, atol=1e-12)


def test_threshold_of_one_keeps_the_full_rank():
    for seed in range(20):
        assert prep(simulated(seed=seed), threshold=1).bake().shape[1] == 6


def test_signs_do_not_depend_on_row_order():
    data = simulated(columns=8)
    expected = loadings(prep(data))
    assert (expected.max() > -expected.min()).all()
    for seed in range(5):
        np.testing.assert_allclose(loadings(prep(data.sample(frac=1, random_state=seed))), expected)


def test_a_tie_in_size_goes_to_the_first_column():
    data = simulated(columns=1).assign(y=lambda d: -d["y"])
    expected = np.array([[1, 1], [-1, 1]]) / np.sqrt(2)
    np.testing.assert_allclose(loadings(prep(data, num_comp=2, scale=True)), expected)


def test_tied_components_take_their_basis_from_the_columns_in_order():
    data = pd.DataFrame(itertools.product("abcd", range(5)), columns=["g", "_"])[["g"]]
    # The columns' projections, orthonormalised in order, are the Helmert contrasts.
    helmert = np.array([[3, -1, -1, -1], [0, 2, -1, -1], [0, 0, 1, -1]]).T
    for seed in range(5):
        dummies = recipe("~ .", data=data.sample(frac=1, random_state=seed)).step_dummy(
            "g", one_hot=True
        )
        found = loadings(dummies.step_pca(everything(), num_comp=1).prep())
        np.testing.assert_allclose(found, helmert / np.linalg.norm(helmert, axis=0), atol=1e-12)


def test_names_are_never_padded():
    prepped = prep(simulated(columns=11), num_comp=10)
    assert list(prepped.bake()) == [f"PC{k}" for k in range(1, 11)]
    assert prepped.tidy(1)["component"].unique().tolist() == [f"PC{k}" for k in range(1, 13)]


def test_zero_components_turns_the_step_off():
    data = simulated()
    pd.testing.assert_frame_equal(prep(data, num_comp=0).bake(data), data)


def test_constant_columns_give_no_components():
    with quiet():
        assert prep(pd.DataFrame({"a": [0.1] * 3, "b": [5] * 3})).bake().shape == (3, 0)
