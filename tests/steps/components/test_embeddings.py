"""Kernel PCA, Isomap, ICA and NMF, by their defining properties."""

import numpy as np
import pandas as pd
import pytest
from support import quiet, simulated

from recipes_py import *

COUNTS = {
    "step_ica": "num_comp",
    "step_isomap": "num_terms",
    "step_kpca": "num_comp",
    "step_kpca_poly": "num_comp",
    "step_kpca_rbf": "num_comp",
    "step_nnmf_sparse": "num_comp",
}
QUADRATIC = ["step_isomap", "step_kpca", "step_kpca_poly", "step_kpca_rbf"]


def prepped(method, x, count, **arguments):
    start = recipe("~ .", data=pd.DataFrame(x))
    return getattr(start, method)(everything(), **{COUNTS[method]: count}, **arguments).prep()


def uniform(rows, columns, seed=0):
    return np.random.default_rng(seed).uniform(size=(rows, columns))


def assert_same_up_to_sign(ours, theirs):
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    signs = np.sign((ours * theirs).sum(axis=0))
    np.testing.assert_allclose(ours * signs, theirs, atol=1e-7 * np.abs(theirs).max())


@pytest.mark.parametrize("method", COUNTS)
def test_no_components_turns_the_step_off(method):
    x = pd.DataFrame(uniform(9, 3))
    pd.testing.assert_frame_equal(prepped(method, x, 0).bake(x), x, check_column_type=False)


@pytest.mark.parametrize(
    ("method", "arguments", "rank"),
    [
        ("step_ica", {}, 2),
        ("step_nnmf_sparse", {"penalty": 0}, 2),
        ("step_isomap", {"neighbors": 59}, 2),
        ("step_kpca", {"kernel": "vanilladot"}, 2),
        ("step_kpca_poly", {}, 5),
    ],
)
def test_components_stop_at_the_rank(method, arguments, rank):
    x = uniform(60, 2) @ [[1, 0, 1, 2], [0, 1, 1, 3]]
    seed = {"seed": 1} if method not in QUADRATIC else {}
    with pytest.warns(RecipesWarning, match=f"rank of {rank}"):
        assert prepped(method, x, 12, **arguments, **seed).bake().shape[1] == rank


@pytest.mark.parametrize("method", COUNTS)
def test_zero_columns_of_any_length_give_no_components(method):
    with pytest.warns(RecipesWarning, match="rank of 0"):
        assert prepped(method, np.zeros((60, 2)), 2).bake().shape == (60, 0)


@pytest.mark.parametrize("method", QUADRATIC)
def test_signs_do_not_depend_on_the_order_of_rows(method):
    x = pd.DataFrame(uniform(70, 3))
    baked = prepped(method, x, 3).bake(x)
    np.testing.assert_allclose(prepped(method, x[::-1], 3).bake(x), baked, atol=1e-9)
    assert (baked.max() > -baked.min()).all()


@pytest.mark.parametrize("method", QUADRATIC)
def test_too_many_rows_are_refused_with_the_size(method):
    with pytest.raises(TooLargeError, match="100,000 rows.*GiB"):
        prepped(method, uniform(100_000, 2), 2)


@pytest.mark.parametrize("method", QUADRATIC)
def test_tuning_shares_one_decomposition_and_agrees_with_the_plain_loop(method):
    data, count = simulated(rows=90), COUNTS[method]
    steps = getattr(recipe("y ~ .", data=data), method)(all_predictors(), **{count: tune()})
    grid, folds = pd.DataFrame({count: [0, 1, 2, 4]}), vfold_cv(data, v=3, seed=1)
    shared, plain = (
        workflow(steps, linear_reg()).tune_grid(resamples=folds, grid=grid, reuse=reuse)
        for reuse in (True, False)
    )
    pd.testing.assert_frame_equal(shared.collect_metrics(), plain.collect_metrics(), rtol=1e-8)
    assert shared.explain() != plain.explain()


def test_tied_components_are_nested_too():
    angles = np.linspace(0, 2 * np.pi, 520, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    few, many = (prepped("step_kpca_rbf", circle, count).bake() for count in (1, 4))
    np.testing.assert_allclose(few["kPC1"], many["kPC1"], atol=1e-8)


def test_many_rows_give_what_a_full_decomposition_gives():
    from sklearn.decomposition import KernelPCA

    x = uniform(600, 3)
    theirs = KernelPCA(4, kernel="rbf", gamma=0.2, eigen_solver="dense").fit_transform(x)
    assert_same_up_to_sign(prepped("step_kpca_rbf", x, 4).bake(), theirs * np.sqrt(600))


@pytest.mark.parametrize(
    ("method", "arguments"),
    [("step_kpca_rbf", {"sigma": 1e-10}), ("step_kpca_poly", {"scale_factor": 1e-10})],
)
def test_a_nearly_flat_kernel_gives_the_principal_components(method, arguments):
    x = uniform(50, 3)
    left, singular, _ = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
    baked = prepped(method, x, 3, **arguments).bake()
    assert_same_up_to_sign(baked, left * singular * np.sqrt(2e-10 * 50))


def test_a_fractional_power_of_a_negative_number_is_explained():
    x = uniform(20, 2)
    with pytest.raises(FitError, match="whole degree"):
        prepped("step_kpca_poly", 10 * x - 5, 2, degree=1.5)
    with pytest.warns(MissingResultWarning, match="not finite for 1 row"):
        baked = prepped("step_kpca_poly", x, 2, degree=1.5).bake(pd.DataFrame([[-9, -9], [1, 1]]))
    assert baked.isna().all(axis=1).tolist() == [True, False]


def test_isomap_matches_scikit_learn_on_old_and_new_rows():
    from sklearn.manifold import Isomap

    x, new = uniform(120, 3), uniform(15, 3, seed=1)
    theirs = Isomap(n_neighbors=8, n_components=2, eigen_solver="dense")
    expected = np.vstack([theirs.fit_transform(x), theirs.transform(new)])
    ours = prepped("step_isomap", x, 2, neighbors=8)
    assert_same_up_to_sign(np.vstack([ours.bake(), ours.bake(pd.DataFrame(new))]), expected)


def test_isomap_with_too_few_or_too_many_neighbors():
    x = np.vstack([uniform(10, 2), 100 + uniform(10, 2)])
    with pytest.raises(FitError, match="2 groups.*Raise neighbors"):
        prepped("step_isomap", x, 1, neighbors=5)
    with pytest.warns(RecipesWarning, match="only 19 others"):
        prepped("step_isomap", x, 1, neighbors=50)


@pytest.mark.parametrize("options", [{}, {"alg_typ": "deflation"}, {"fun": "exp"}, {"alpha": 2}])
def test_ica_unmixes_signals_in_the_same_order_from_any_seed(options):
    signals = uniform(2000, 3) - 0.5
    x = signals @ [[5, 1, 1], [1, 3, 0], [0, 0.5, 1]]
    for seed in (1, 2):
        baked = prepped("step_ica", x, 3, seed=seed, tol=1e-8, **options).bake().to_numpy()
        assert (np.diag(np.corrcoef(baked.T, signals.T)[:3, 3:]) > 0.99).all()
        np.testing.assert_allclose(baked.T @ baked / 2000, np.eye(3), atol=1e-9)


def test_ica_says_when_it_has_not_converged():
    with pytest.warns(RecipesWarning, match="step_ica: .*did not converge"):
        prepped("step_ica", uniform(50, 3), 3, maxit=1, seed=1)


def loadings(x, count, **arguments):
    with quiet():
        table = prepped("step_nnmf_sparse", x, count, seed=1, **arguments).tidy(1)
    return table["value"].to_numpy().reshape(-1, x.shape[1])


def test_nmf_recovers_parts_and_its_penalty_thins_them():
    parts = np.array([[0.6, 0.3, 0.1, 0, 0, 0], [0, 0, 0.1, 0.2, 0.3, 0.4]])
    x = (uniform(200, 2) * (uniform(200, 2, seed=1) < 0.6)) @ parts
    np.testing.assert_allclose(loadings(x, 2, penalty=0), parts, atol=1e-3)
    noisy = x + 0.05 * uniform(200, 6, seed=2)
    zeros = [(loadings(noisy, 2, penalty=penalty) == 0).sum() for penalty in (0, 0.2, 0.4)]
    assert zeros[0] < zeros[1] < zeros[2]
    np.testing.assert_allclose(
        loadings(noisy * 1e6, 2, penalty=0.2), loadings(noisy, 2, penalty=0.2)
    )
    with pytest.warns(RecipesWarning, match="2 empty components"):
        prepped("step_nnmf_sparse", x, 2, penalty=1)


def test_nmf_refuses_negative_values():
    with pytest.raises(InputError, match="negative values.*step_range"):
        prepped("step_nnmf_sparse", uniform(20, 3) - 0.5, 2)


def test_the_tanh_kernel_matches_scikit_learn():
    # R's kernlab cannot bake new rows with this kernel.
    from sklearn.decomposition import KernelPCA

    x, new = uniform(40, 3), uniform(5, 3, seed=1)
    ours = prepped("step_kpca", x, 2, kernel="tanhdot", kpar={"scale": 0.1}).bake(pd.DataFrame(new))
    theirs = KernelPCA(2, kernel="sigmoid", gamma=0.1, coef0=1).fit(x).transform(new)
    assert_same_up_to_sign(ours, theirs * np.sqrt(len(x)))
