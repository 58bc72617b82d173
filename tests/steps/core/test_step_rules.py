"""Rules that hold across the families of steps: weights, storage types and unseen levels."""

import numpy as np
import pandas as pd
import pytest

from recipes_py import *
from recipes_py.columns.levels import scoring_unseen_levels
from tests.step_cases import CASES, added, step_data
from tests.support import assert_matches_r, quiet, reference, simulated

WEIGHTED = """
    BoxCox YeoJohnson inverse percentile poly poly_bernstein ns bs spline_b spline_natural
    spline_convex spline_monotone spline_nonnegative classdist classdist_shrunken cut discretize
    impute_linear integer factor2string dummy_multi_choice dummy_extract ordinalscore num2factor
    tokenfilter tf tfidf woe
"""
NATIVE = [f"step_{name}" for name in WEIGHTED.split()] + [n for n in CASES if "check" in n]
VARIANTS = [
    *[("step_percentile", {"type": type}) for type in range(1, 10)],
    ("step_spline_natural", {"trim": 0.1}),
    ("step_spline_b", {"periodic": True}),
    ("step_classdist", {"pool": True}),
    ("step_classdist", {"mean_func": np.median}),
    ("step_dummy_extract", {"threshold": 100}),
    ("step_dummy_multi_choice", {"threshold": 60}),
]


def prepped(name, data, weights=None, **more):
    start = recipe("y ~ .", data=data, case_weights=weights)
    with quiet():
        return added(start, name, **more).prep()


@pytest.mark.parametrize(("name", "more"), [*[(name, {}) for name in NATIVE], *VARIANTS])
def test_frequencies_give_what_repeated_rows_give(name, more):
    data = step_data(90, width=2)
    times = np.random.default_rng(1).integers(0, 6, len(data))
    ours = prepped(name, data.assign(n=times), frequency_weights("n"), **more)
    repeated = prepped(name, data.loc[data.index.repeat(times)], **more)
    new = data[times > 0]
    with quiet():
        pd.testing.assert_frame_equal(ours.bake(new), repeated.bake(new), rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("name", NATIVE)
def test_frequencies_too_large_to_repeat(name):
    data = step_data(60, width=1)
    assert len(prepped(name, data.assign(n=10**10), frequency_weights("n")).bake()) == 60


@pytest.mark.parametrize("scale", [1, 1e-3])
@pytest.mark.parametrize(
    ("case", "name", "more"),
    [
        ("own", "step_classdist", {}),
        ("pooled", "step_classdist", {"pool": True}),
        ("shrunken", "step_classdist_shrunken", {"threshold": 0}),
    ],
)
def test_importances_reach_class_distances_as_in_r(case, name, more, scale):
    expected = reference("weighted_classes")
    data = pd.DataFrame(expected["data"]).assign(w=lambda d: d.w * scale)
    start = recipe("k ~ .", data=data, case_weights=importance_weights("w"))
    baked = getattr(start, name)("x", "z", class_="k", **more).prep().bake()
    assert_matches_r(baked.filter(like="classdist"), expected[case])


@pytest.mark.parametrize(
    "add",
    [
        lambda r: r.step_depth("x0", "x1", class_="k"),
        lambda r: r.step_classdist("x0", "x1", class_="k", mean_func=np.median),
        lambda r: r.step_impute_knn("x0", impute_with=["x1", "k"]),
    ],
)
def test_a_supervised_step_that_cannot_use_importances_says_so(add):
    data = simulated().assign(k=list("pq") * 30, w=np.linspace(1, 2, 60))
    with pytest.raises(InputError, match=r"step_.*cannot use importance_weights\('w'\)"):
        add(recipe("k ~ .", data=data, case_weights=importance_weights("w"))).prep()


@pytest.mark.parametrize("dtype", ["int8", "uint8", "Int8", "int8[pyarrow]", "float32", "Float32"])
@pytest.mark.parametrize("name", [n for n, case in CASES.items() if case[0] == "x" and n in NATIVE])
def test_a_narrow_type_gives_what_float64_gives(name, dtype):
    data = step_data(90, width=2, kinds=("x",))
    low = 1 if name == "step_BoxCox" or dtype == "uint8" else -127
    for column in ("x_0", "x_1"):
        data[column] = np.interp(data[column], [0, data[column].max()], [low, 127]).round()
    narrow = data.astype({"x_0": dtype, "x_1": dtype})
    ours, wide = prepped(name, narrow).bake(), prepped(name, data).bake()
    pd.testing.assert_frame_equal(ours, wide, check_dtype=False)


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float[pyarrow]"])
def test_a_short_float_on_a_break_is_in_the_lower_bin(dtype):
    data = pd.DataFrame({"x": [0.1, 0.2, 0.3, 0.5, 0.7]}).astype(dtype)
    baked = recipe("~ x", data=data).step_cut("x", breaks=[0.1, 0.3, 0.7]).prep().bake()
    assert baked["x"].tolist() == ["[0.1,0.3]"] * 3 + ["(0.3,0.7]"] * 2


@pytest.mark.parametrize(("origin", "unit"), [(0, 2.0**-200), (2**26, 1), (0, 2.0**200)])
@pytest.mark.parametrize("name", ["step_impute_bag", "step_impute_knn", "step_impute_linear"])
def test_imputing_does_not_depend_on_a_predictors_units(name, origin, unit):
    plain = pd.DataFrame({"x": np.arange(100.0), "v": np.arange(100.0) ** 2})
    plain.loc[5::20, "v"] = np.nan
    more = {"seed": 1} if name == "step_impute_bag" else {}
    one, other = (
        getattr(recipe("~ .", data=data), name)("v", **more).prep().bake()["v"]
        for data in (plain, plain.assign(x=origin + plain.x * unit))
    )
    np.testing.assert_allclose(other, one)


@pytest.mark.parametrize("name", ["impute_knn", "impute_bag", "string2factor", "factor2string"])
def test_an_unseen_level_is_passed_on_to_a_later_step(name):
    data = pd.DataFrame({"g": ["a", "b", None] * 10, "x": np.arange(30.0)})
    steps = getattr(recipe("~ .", data=data), f"step_{name}")("g").step_novel("g").prep()
    baked = steps.bake(pd.DataFrame({"g": ["zebra", "b"], "x": 1.0}))
    assert baked["g"].tolist() == ["new", "b"]


def test_an_unseen_number_does_not_respell_the_other_levels():
    steps = recipe("~ g", data=pd.DataFrame({"g": pd.Categorical([1, 2])})).step_factor2string("g")
    baked = steps.prep().bake(pd.DataFrame({"g": pd.Categorical([1.0, 2.5, 7.0])}))
    assert baked["g"].tolist() == ["1", "2.5", "7"]


@pytest.mark.parametrize(
    ("add", "expected"),
    [
        (lambda r: r.step_dummy_multi_choice("g"), {"g_a": 0, "g_b": 0, "g_c": 0}),
        (lambda r: r.step_impute_linear("v"), {"v": 1}),
        (lambda r: r.step_string2factor("g", ordered=True).step_ordinalscore("g"), {"g": 2}),
    ],
)
def test_a_level_that_a_fold_lacks_is_scored_there_and_reported_elsewhere(add, expected):
    data = pd.DataFrame({"g": list("abc") * 3, "v": [1.0, 5, 7] * 3})
    steps, new = add(recipe("~ .", data=data)).prep(), pd.DataFrame({"g": ["z"], "v": np.nan})
    new = new if "v" in expected else new.assign(v=1.0)
    with scoring_unseen_levels():
        assert steps.bake(new)[list(expected)].iloc[0].to_dict() == pytest.approx(expected)
    with pytest.warns(MissingResultWarning, match="level"):
        assert steps.bake(new)[list(expected)].isna().all(axis=None)


@pytest.mark.parametrize(
    "transform", [lambda s: s - s.min() + 1, lambda s: pd.cut(s, 3), lambda s: pd.qcut(s, 3)]
)
def test_num2factor_refuses_a_function_of_other_rows(transform):
    start = recipe("~ x", data=pd.DataFrame({"x": [4, 5, 6]}))
    with pytest.raises(InputError, match="reads across the rows of 'x'"):
        start.step_num2factor("x", levels=list("abc"), transform=transform).prep()


def test_only_a_column_with_gaps_gets_a_bin_for_them():
    data = pd.DataFrame({"x": np.arange(100.0), "gappy": [np.nan, *range(99)]})
    start, new = recipe("~ .", data=data), data[:1] * np.nan
    with pytest.warns(MissingResultWarning, match="missing values in 'x'"):
        baked = start.step_discretize("x", "gappy").prep().bake(new)
    assert baked["x"].cat.categories.tolist() == ["bin1", "bin2", "bin3", "bin4"]
    assert baked["x"].isna().all()
    assert baked["gappy"].tolist() == ["bin_missing"]
    assert start.step_discretize("x", "gappy", keep_na=True).prep().bake(new).notna().all(axis=None)


@pytest.mark.parametrize("name", ["ica", "kpca_poly", "isomap", "nnmf_sparse"])
def test_a_default_size_is_cut_down_in_silence(name):
    data = pd.DataFrame({"x": np.arange(1.0, 21)})
    baked = getattr(recipe("~ x", data=data), f"step_{name}")("x").prep().bake()
    assert baked.shape[1] == (2 if name == "kpca_poly" else 1)


@pytest.mark.parametrize(
    "add",
    [
        lambda r: r.step_string2factor("g_0"),
        lambda r: r.step_string2factor("g_0", ordered=True),
        lambda r: r.step_other("g_0").step_string2factor("g_0"),
        lambda r: r.step_string2factor("g_0", levels=["d", "c", "b", "a", "_rare"]),
        lambda r: r.step_string2factor("g_0", ordered=True).step_ordinalscore("g_0"),
        lambda r: r.step_dummy_multi_choice("g_0"),
        lambda r: r.step_impute_knn("g_0"),
    ],
)
def test_resampling_scores_a_lone_level_alike_with_and_without_reuse(add):
    data = step_data(80, width=1, kinds=("x", "g"))
    data.loc[3, "g_0"] = "_rare"
    steps = add(recipe("y ~ .", data=data)).step_dummy(all_nominal_predictors())
    flow, folds = (
        workflow(steps.step_pca(all_predictors()), linear_reg()),
        vfold_cv(data, 4, seed=1),
    )
    quick, plain = (
        flow.fit_resamples(folds, reuse=reuse, save_pred=True).collect_predictions()[".pred"]
        for reuse in (True, False)
    )
    assert quick.count() == 80
    np.testing.assert_allclose(quick, plain, rtol=1e-8)
