import numpy as np
import pandas as pd
import pytest
from support import assert_matches_r, reference, step_case

from recipes_py import *
from recipes_py.columns.levels import levels_of

SIZES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]


def complete():
    data = load_dataset("penguins").dropna()
    size = pd.cut(data["body_mass_g"], [0, 3500, 4000, 4500, 5000, np.inf], labels=list("edcba"))
    return data.assign(size=size, flat=3, same="x")


CASES = {
    "center": lambda r: r.step_center(all_numeric()),
    "scale": lambda r: r.step_scale(starts_with("bill"), factor=2),
    "normalize": lambda r: r.step_normalize(all_numeric(), -all_of("body_mass_g")),
    "log": lambda r: r.step_log("body_mass_g", "bill_depth_mm"),
    "log_base": lambda r: r.step_log(ends_with("mm"), base=10, offset=2.5),
    "log_signed": lambda r: r.step_center("bill_depth_mm").step_log("bill_depth_mm", signed=True),
    "dummy": lambda r: r.step_dummy(all_nominal()),
    "one_hot": lambda r: r.step_dummy("island", "species", one_hot=True, keep_original_cols=True),
    "named": lambda r: r.step_dummy("island", naming=lambda name, level: f"{level} in {name}"),
    "ordered": lambda r: r.step_dummy("size"),
    "novel": lambda r: r.step_novel("species", "sex").step_dummy("species", "sex"),
    "zv": lambda r: r.step_zv(everything()),
    "rm": lambda r: r.step_rm(contains("LENGTH"), "sex"),
    "naomit": lambda r: r.step_naomit("sex", skip=False),
}


@pytest.mark.parametrize("name", CASES)
def test_step_matches_r(name):
    data = complete() if name in ("ordered", "zv") else load_dataset("penguins")
    baked, table = step_case(data, CASES[name])
    expected = reference("core_steps")[name]
    assert_matches_r(baked, expected["baked"])
    # R lists levels for polynomial contrasts, though its columns are named by degree.
    if name != "ordered":
        assert_matches_r(table, expected["tidy"])


@pytest.mark.parametrize(
    ("kind", "labels"),
    [
        ("contr.sum", ["Adelie", "Chinstrap"]),
        ("contr.SAS", ["Adelie", "Chinstrap"]),
        ("contr.helmert", ["Chinstrap", "Gentoo"]),
        ("contr.poly", ["1", "2"]),
    ],
)
def test_contrasts_have_rs_values_under_the_levels_that_they_mark(kind, labels):
    baked, _ = step_case(
        load_dataset("penguins"), lambda r: r.step_dummy("species", contrasts=kind), "~ species"
    )
    theirs = reference("core_steps")["contrasts"][kind]["baked"].values()
    names = [f"species_{label}" for label in labels]
    assert_matches_r(baked, dict(zip(names, theirs, strict=True)))


def test_polynomial_contrasts_repeat_their_values_exactly():
    data = pd.DataFrame({"g": pd.Categorical(list("abcdefg"), ordered=True)})
    baked = recipe("~ g", data).step_dummy("g").prep().bake()
    # In Fisher and Yates' table for seven points, the cubic is -1, 1, 1, 0, -1, -1, 1.
    assert baked.nunique().tolist() == [7, 4, 3, 4, 7, 4]
    assert baked["g_3"].iloc[3] == 0


PCA_CASES = {
    "pca": lambda r: r.step_normalize(SIZES).step_pca(SIZES, num_comp=3),
    "pca_uncentred": lambda r: r.step_pca(SIZES, num_comp=2, center=False, keep_original_cols=True),
    "pca_scaled": lambda r: r.step_pca(SIZES, num_comp=2, scale=True),
    "pca_threshold": lambda r: r.step_normalize(SIZES).step_pca(
        SIZES, threshold=0.9, prefix="axis"
    ),
}


@pytest.mark.parametrize("name", PCA_CASES)
def test_pca_matches_r_up_to_sign(name):
    type = "variance" if name == "pca_threshold" else "coef"
    baked, table = step_case(complete(), PCA_CASES[name], type=type)
    expected = reference("core_steps")[name]
    for column in baked.filter(regex="^(PC|axis)"):
        baked[column] *= np.sign(baked[column] @ np.array(expected["baked"][column]))
    assert_matches_r(baked, expected["baked"])
    if type == "coef":
        agreement = (table["value"] * expected["tidy"]["value"]).groupby(table["component"])
        table["value"] *= np.sign(agreement.transform("sum"))
    assert_matches_r(table, expected["tidy"])


def bake(data, steps):
    return steps(recipe("~ .", data=pd.DataFrame(data))).prep().bake()


def test_text_is_sorted_as_r_sorts_it():
    expected = reference("splits")["sorted"]
    assert list(levels_of(pd.Series(sorted(expected)))) == expected


@pytest.mark.parametrize("levels", [3, 127, 128, 129, 300])
@pytest.mark.parametrize("reordered", [False, True])
def test_dummies_mark_each_rows_own_level(levels, reordered):
    random = np.random.default_rng(0)
    text = random.permutation([f"g{at:03}" for at in range(levels)] * 2)
    data = pd.DataFrame({"g": text, "at": random.permutation(len(text))})
    start = recipe("~ .", data=data)
    baked = (start.step_arrange("at") if reordered else start).step_dummy("g").prep().bake()
    expected = pd.get_dummies(data, drop_first=True, dtype=float).loc[baked.index]
    pd.testing.assert_frame_equal(baked, expected)


def test_a_number_among_text_is_a_level_like_the_others():
    data = pd.DataFrame({"g": ["a", 1.0, "b", 2]})
    prepped = recipe("~ .", data=data).step_dummy("g", one_hot=True).prep()
    for baked in prepped.bake(), prepped.bake(data):
        np.testing.assert_array_equal(baked[["g_a", "g_1.0", "g_b", "g_2"]], np.eye(4))


def test_dummy_names_keep_the_level_as_it_is():
    baked = bake({"g": ["a", "x+", "x-", "é b"]}, lambda r: r.step_dummy("g"))
    assert list(baked) == ["g_é b", "g_x-", "g_x+"]


@pytest.mark.parametrize(
    "data", [{"a": ["_", "b_c"], "a_b": ["_", "c"]}, {"a": ["b", "c"], "a_c": [1, 2]}]
)
def test_a_real_clash_of_names_is_an_error(data):
    with pytest.raises(InputError, match=r"step_dummy.*clash.*'a_(b_)?c'"):
        bake(data, lambda r: r.step_dummy(all_nominal()))


def test_categorical_columns_keep_their_order_and_unused_levels():
    column = pd.Categorical(["lo", "hi"], categories=["lo", "mid", "hi"])
    baked = bake({"g": column}, lambda r: r.step_dummy("g"))
    assert baked.to_dict("list") == {"g_mid": [0, 0], "g_hi": [0, 1]}


def test_polynomial_contrasts_stay_orthonormal_with_many_levels():
    column = pd.Categorical(range(80), ordered=True)
    basis = bake({"g": column}, lambda r: r.step_dummy("g")).to_numpy()
    np.testing.assert_allclose(basis.T @ basis, np.eye(79), atol=1e-12)
    np.testing.assert_allclose(basis.sum(axis=0), 0, atol=1e-12)


def test_booleans_are_nominal_and_read_as_0_and_1():
    data = {"on": [True, True], "b": [False, True]}
    assert list(bake(data, lambda r: r.step_dummy(all_nominal()))) == ["on_True", "b_True"]
    assert bake(data, lambda r: r.step_center("b"))["b"].tolist() == [-0.5, 0.5]
    assert list(bake(data, lambda r: r.step_rm(all_numeric()))) == ["on", "b"]


@pytest.mark.parametrize(
    "steps",
    [
        lambda r: r.step_normalize(everything()),
        lambda r: r.step_center(everything()).step_scale(everything()),
    ],
)
def test_constant_is_relative_to_a_columns_size(steps):
    data = {"tiny": [1e-20, 2e-20, 3e-20], "flat": [0.3, 0.1 + 0.2, 0.3], "huge": [1e20] * 3}
    with pytest.warns(RecipesWarning, match="left unscaled: 'flat', 'huge'"):
        baked = bake(data, steps)
    np.testing.assert_allclose(baked, [[-1, 0, 0], [0, 0, 0], [1, 0, 0]], atol=1e-15)
    assert list(bake(data, lambda r: r.step_zv(everything()))) == ["tiny"]


def test_novel_takes_in_new_levels_and_leaves_missing_ones():
    prepped = recipe("~ .", data=pd.DataFrame({"g": ["a", "b"]})).step_novel("g").prep()
    with pytest.warns(MissingResultWarning, match="missing values in 'g'"):
        baked = prepped.bake(pd.DataFrame({"g": ["z", None, "b"]}))
    assert baked["g"].cat.codes.tolist() == [2, -1, 1]
    with pytest.raises(InputError, match="'new' is already a level of 'g'"):
        bake({"g": ["new", "old"]}, lambda r: r.step_novel("g"))


def test_levels_that_look_like_numbers_match_when_read_as_numbers():
    data = pd.DataFrame({"g": ["4", "6", "rotary"]})
    prepped = recipe("~ .", data=data).step_dummy("g").prep()
    assert prepped.bake(pd.DataFrame({"g": [6, 4]}))["g_6"].tolist() == [1, 0]


def test_naomit_counts_what_it_drops_and_is_skipped_for_new_data():
    data = load_dataset("hitters")
    with pytest.warns(RecipesWarning, match="dropped 59 of 322 rows .* 'Salary'"):
        prepped = recipe("Salary ~ .", data=data).step_naomit(everything()).prep()
    assert prepped.bake().index.equals(data.dropna().index)
    assert len(prepped.bake(data)) == 322


def test_log_names_the_values_that_have_none():
    with pytest.warns(RecipesWarning, match="step_log: .*2 rows of 'x'; offset="):
        baked = bake({"x": [-1, 0, 1]}, lambda r: r.step_log("x"))
    np.testing.assert_array_equal(baked["x"], [np.nan, -np.inf, 0])
