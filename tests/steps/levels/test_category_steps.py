import numpy as np
import pandas as pd
import pytest
from support import assert_matches_r, quiet, reference, step_case

from recipes_py import *
from recipes_py.testing import assert_valid_step

TAGS = ["red, blue", "Red rock, red, red", "green", "blue, rock, ", "sky, red", "blue", "a.b"]
SCORES = dict(zip("edcba", [1, 3, 7, 8, 20], strict=True))


def birds():
    """As in `reference/category_steps.R`."""
    data = load_dataset("penguins")
    n = np.arange(1, len(data) + 1)
    tags = np.array(TAGS, dtype=object)[n % 7]
    tags[[11, 12]] = "pink, red, mauve", "teal"
    return data.assign(
        size=pd.cut(data["body_mass_g"], [0, 3500, 4000, 4500, 5000, np.inf], labels=list("edcba")),
        male=(data["sex"] == "male").astype(float).where(data["sex"].notna()),
        code=n % 5 % 3 + 1,
        tags=tags,
        first=np.array(["en", "fr", "de", "en", "es"])[n % 5],
        second=np.array(["fr", None, "en", "it", None, None, "de"])[n % 7],
    )


BIRDS = birds()


def scored(column):
    return column.map(SCORES)


def plus_one(column):
    return column + 1


CASES = {
    "other": lambda r: r.step_other("island", "size", "tags"),
    "other_share": lambda r: r.step_other("island", "size", "sex", threshold=0.2, other="rare"),
    "other_count": lambda r: r.step_other("species", "island", threshold=100),
    "other_all": lambda r: r.step_other("species", threshold=0.9),
    "relevel": lambda r: r.step_relevel("island", ref_level="Torgersen"),
    "unorder": lambda r: r.step_unorder("size"),
    "integer": lambda r: r.step_integer("species", "sex", "size", "bill_depth_mm"),
    "integer_zero": lambda r: r.step_integer(
        "sex", "bill_length_mm", zero_based=True, strict=False
    ),
    "ordinalscore": lambda r: r.step_ordinalscore("size"),
    "ordinalscore_convert": lambda r: r.step_ordinalscore("size", convert=scored),
    "cut": lambda r: r.step_cut("bill_length_mm", "bill_depth_mm", breaks=[40, 17.25]),
    "cut_outside": lambda r: r.step_cut(
        "body_mass_g", breaks=[3500, 4000.5, 4001], include_outside_range=True
    ),
    "cut_infinite": lambda r: r.step_cut("body_mass_g", breaks=[-np.inf, 4000, np.inf]),
    "discretize": lambda r: r.step_discretize("bill_length_mm", "body_mass_g", "code"),
    "discretize_many": lambda r: r.step_discretize("bill_length_mm", num_breaks=11, min_unique=2),
    "discretize_tied": lambda r: r.step_mutate(
        tied=lambda d: d["bill_length_mm"].clip(lower=45)
    ).step_discretize("tied"),
    "discretize_intervals": lambda r: r.step_discretize("bill_depth_mm", prefix=None, infs=False),
    "discretize_labels": lambda r: r.step_discretize(
        "body_mass_g", num_breaks=2, prefix="is_", labels=["low", "high"], keep_na=False
    ),
    "bin2factor": lambda r: r.step_bin2factor("male"),
    "bin2factor_levels": lambda r: r.step_bin2factor("male", levels=["m", "f"], ref_first=False),
    "num2factor": lambda r: r.step_num2factor("code", levels=["z", "y", "x"]),
    "num2factor_transform": lambda r: r.step_num2factor(
        "male", levels=["f", "m"], transform=plus_one, ordered=True
    ),
    "string2factor": lambda r: r.step_factor2string("island").step_string2factor("island"),
    "string2factor_levels": lambda r: r.step_factor2string("island").step_string2factor(
        "island", levels=["Dream", "Biscoe"], ordered=True
    ),
    "factor2string": lambda r: r.step_factor2string("island", "size"),
    "count": lambda r: r.step_count("tags", pattern="(red|rock)"),
    "count_options": lambda r: r.step_count(
        ["tags", "island"],
        pattern="r",
        normalize=True,
        result="n",
        ignore_case=True,
        keep_original_cols=False,
    ),
    "count_empty_matches": lambda r: r.step_count("tags", pattern="e*"),
    "regex": lambda r: r.step_regex("tags", pattern="^red|in"),
    "regex_reserved": lambda r: r.step_regex("tags", pattern="in"),
    "regex_fixed": lambda r: r.step_regex("tags", pattern=".", fixed=True),
    "extract": lambda r: r.step_dummy_extract("tags", sep=",? "),
    "extract_pattern": lambda r: r.step_dummy_extract(
        "tags", pattern="[a-z]+", threshold=0.2, other="rest"
    ),
    "extract_count": lambda r: r.step_dummy_extract("tags", sep="(,)? ", threshold=2),
    "multi_choice": lambda r: r.step_dummy_multi_choice("first", "second"),
    "multi_choice_prefix": lambda r: r.step_dummy_multi_choice(
        "second", "first", prefix="speaks", keep_original_cols=True
    ),
}
# The first case of each step.
ONE_EACH = [name for name in CASES if "_" not in name] + ["multi_choice"]


@pytest.mark.parametrize("name", CASES)
def test_step_matches_r(name):
    data = BIRDS[["code", "tags"]] if name.startswith("extract") else BIRDS
    baked, table = step_case(data, CASES[name])
    expected = reference("category_steps")[name]
    # R's text is a factor by the time that it is baked, so its unseen values are lost.
    if "tags" in baked and name != "other":
        baked["tags"] = baked["tags"].where(baked["tags"].isin(TAGS))
    assert_matches_r(baked, expected["baked"])
    for column in baked.select_dtypes("category"):
        assert list(baked[column].cat.categories) == expected["levels"][column]
        assert [baked[column].cat.ordered] == expected["ordered"][column]
    if "keys" in expected:
        for ours, theirs in zip(table.pop("value"), expected["keys"], strict=True):
            assert_matches_r(ours, theirs)
    # JSON has no infinity.
    assert_matches_r(table.replace([np.inf, -np.inf], np.nan), expected["tidy"])


@pytest.mark.parametrize("name", [*ONE_EACH, "num2factor_transform", "string2factor_levels"])
def test_step_conforms(name):
    data = BIRDS.iloc[::2]
    with quiet():
        assert_valid_step(CASES[name](recipe(data)).steps[-1], data)


@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
@pytest.mark.parametrize("name", ONE_EACH)
def test_storage_does_not_change_the_result(name, backend):
    if backend == "pyarrow":
        pytest.importorskip("pyarrow")
    with quiet():
        baked, expected = (
            CASES[name](recipe(data)).prep().bake()
            for data in (BIRDS.convert_dtypes(dtype_backend=backend), BIRDS)
        )
    pd.testing.assert_frame_equal(plain(baked), plain(expected), check_dtype=False)


def plain(frame):
    return frame.astype(object).where(frame.notna(), None)


def prepped(steps, **columns):
    return steps(recipe("~ .", data=pd.DataFrame(columns))).prep()


def bake(fitted, **columns):
    return plain(fitted.bake(pd.DataFrame(columns))).to_dict("list")


@pytest.mark.parametrize(
    "steps",
    [
        lambda r: r.step_other(0, threshold=0.3),
        lambda r: r.step_integer(0, 1),
        lambda r: r.step_cut(1, breaks=2),
        lambda r: r.step_regex(0, pattern="a"),
        lambda r: r.step_dummy_extract(0, sep=","),
        lambda r: r.step_dummy_multi_choice(0),
    ],
)
def test_column_names_may_be_integers(steps):
    data = pd.DataFrame({1: np.arange(12), 0: list("aab") * 4})
    assert_valid_step(steps(recipe(data)).steps[0], data)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (lambda r: r.step_other("sex", threshold=2.5), "a share below 1, or a whole number"),
        (lambda r: r.step_relevel("sex"), "`ref_level` is required"),
        (lambda r: r.step_cut("code", breaks=[]), "at least one value"),
        (lambda r: r.step_cut("code", breaks=[1, np.nan]), "must be a number"),
        (lambda r: r.step_discretize("code", num_breaks=1), "2 or more"),
        (lambda r: r.step_discretize("code", labels=["a"]), "each of the 4 bins"),
        (lambda r: r.step_bin2factor("male", levels=["a", "b", "c"]), "two levels"),
        (lambda r: r.step_num2factor("code", levels=["a", "a"]), "all different"),
        (lambda r: r.step_num2factor("code", levels="abc"), "a list of levels"),
        (lambda r: r.step_count("tags", pattern="("), "a regular expression"),
        (lambda r: r.step_regex("tags", pattern="[[:alpha:]]"), "Python regular expression"),
        (lambda r: r.step_dummy_extract("tags"), "one of `sep` and `pattern`"),
        (lambda r: r.step_dummy_extract("tags", sep=",", pattern="a"), "one of `sep`"),
    ],
)
def test_a_bad_argument_fails_where_it_is_written(steps, message):
    with pytest.raises(ArgumentError, match=message):
        steps(recipe(BIRDS))


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (lambda r: r.step_other("island", threshold=0.2, other="Dream"), "another other="),
        (lambda r: r.step_dummy_extract("tags", sep=", ", other="red"), "another other="),
        (lambda r: r.step_relevel("sex", ref_level="Male"), "no level 'Male'.*'female', 'male'"),
        (lambda r: r.step_relevel("size", ref_level="a"), "ordered categories in 'size'"),
        (lambda r: r.step_ordinalscore("sex"), "must be ordered categories"),
        (lambda r: r.step_ordinalscore("size", convert=list), "number for each of the 5 levels"),
        (lambda r: r.step_num2factor("code", levels=["a"], transform=sum), "for each row"),
        (lambda r: r.step_mutate(k=2).step_cut("k", breaks=2), "there is no bin"),
        (lambda r: r.step_dummy_multi_choice("first", "code"), "must be nominal.*'code'"),
    ],
)
def test_unfit_data_is_an_error(steps, message):
    with pytest.raises(InputError, match=message):
        steps(recipe(BIRDS)).prep()


@pytest.mark.parametrize(
    ("steps", "width"),
    [
        (lambda r: r.step_other("id"), 1),
        (lambda r: r.step_integer("id"), 1),
        (lambda r: r.step_dummy_multi_choice("id"), 30),
    ],
)
def test_steps_for_many_levels_take_identifiers(steps, width):
    ids = [f"id{n}" for n in range(30)]
    assert prepped(steps, id=ids).bake().shape == (30, width)
    with pytest.raises(InputError, match="identifier"):
        prepped(lambda r: r.step_string2factor("id"), id=ids)
    with pytest.raises(InputError, match="differ only by case"):
        prepped(steps, id=["a", "A"])


def test_free_text_is_not_checked_as_categories():
    text = [f"2020-01-{day:02}" for day in range(1, 30)]
    fitted = prepped(
        lambda r: (
            r.step_count("t", pattern="2", result="n")
            .step_regex("t", pattern="9", result="nine")
            .step_dummy_extract("t", sep="-", threshold=0.5)
        ),
        t=text,
    )
    expected = {"n": [3], "nine": [1], "t_01": [1], "t_2020": [1], "t_other": [1]}
    assert bake(fitted, t=["2020-01-29"]) == expected


@pytest.mark.parametrize(
    "steps",
    [
        lambda r: r.step_other("g"),
        lambda r: r.step_relevel("g", ref_level="b"),
        lambda r: r.step_unorder("g"),
        lambda r: r.step_string2factor("g"),
    ],
)
def test_new_levels_reach_a_later_step_novel(steps):
    fitted = prepped(lambda r: steps(r).step_novel("g"), g=["a", "b"])
    assert bake(fitted, g=["z", "a"]) == {"g": ["new", "a"]}


def test_other_takes_new_levels_and_a_rare_level_of_its_own_name():
    fitted = prepped(lambda r: r.step_other("g", threshold=2), g=["a", "a", "other", "b"])
    assert bake(fitted, g=["z", "other", "a", "b"]) == {"g": ["other", "other", "a", "other"]}


def test_missing_text_gives_missing_results():
    fitted = prepped(
        lambda r: (
            r.step_count("t", pattern="a", result="n")
            .step_regex("t", pattern="a")
            .step_dummy_extract("t", sep=",")
        ),
        t=["a,,x+", ",a"],
    )
    with pytest.warns(MissingResultWarning, match="missing values in 't'"):
        baked = bake(fitted, t=[None, "a,x+,a,z,", ""])
    assert baked == {
        "n": [None, 2, 0],
        "a": [None, 1, 0],
        "t_a": [None, 2, 0],
        "t_x+": [None, 1, 0],
        "t_other": [None, 1, 0],
    }


@pytest.mark.parametrize(
    ("steps", "training", "new", "cure"),
    [
        (lambda r: r.step_cut("x", breaks=2), [1, 3], 4, "include_outside_range=True"),
        (lambda r: r.step_bin2factor("x"), [0, 1], 2, "not 0 or 1"),
        (lambda r: r.step_discretize("x", infs=False), range(60), -1, "infs=True"),
        (lambda r: r.step_num2factor("x", levels=["a", "b"]), [1, 2], 0, "from 1 to 2"),
        (lambda r: r.step_string2factor("x", levels=["a"]), ["a"], "b", "not among levels="),
        (lambda r: r.step_dummy_multi_choice("x"), ["a", "b"], "c", "step_novel"),
        (
            lambda r: r.step_ordinalscore("x"),
            pd.Categorical(["a", "b"], ordered=True),
            "c",
            "seen",
        ),
        (
            lambda r: r.step_count("x", normalize=True, keep_original_cols=False),
            ["a"],
            "",
            "empty text",
        ),
    ],
)
def test_a_result_left_missing_is_explained(steps, training, new, cure):
    with pytest.warns(MissingResultWarning, match=cure):
        baked = prepped(steps, x=training).bake(pd.DataFrame({"x": [new, training[0]]}))
    assert baked.isna().all(axis=1).tolist() == [True, False]


def test_multi_choice_pools_by_how_often_a_level_is_chosen():
    choices = {"p": list("zzbcz"), "q": list("bzzab"), "r": [np.nan] * 5}
    # Of the ten choices, five are z and three are b.
    for threshold in (0.35, 4):
        fitted = prepped(
            lambda r, at=threshold: r.step_dummy_multi_choice(everything(), threshold=at), **choices
        )
        baked = bake(fitted, p=["z", None, "new"], q=["z", None, None], r=[None, None, "z"])
        assert baked == {"p_z": [1, 0, 1], "p_other": [0, 0, 1]}


def test_num2factor_keeps_the_training_order_of_a_transforms_categories():
    fitted = prepped(
        lambda r: r.step_num2factor(
            "x", levels=list("abc"), transform=lambda s: s.astype("category")
        ),
        x=[10, 20, 30],
    )
    assert bake(fitted, x=[30.0]) == {"x": ["c"]}


def test_scores_may_be_fractions_and_integers_are_integers():
    g = pd.Categorical(["lo", "hi"], ["lo", "hi"], ordered=True)
    halves = prepped(lambda r: r.step_ordinalscore("g", convert=lambda s: s.cat.codes / 2), g=g)
    assert bake(halves, g=["hi", "lo"]) == {"g": [0.5, 0]}
    assert prepped(lambda r: r.step_integer("g"), g=g).bake()["g"].dtype == np.int64
    assert prepped(lambda r: r.step_integer("g", strict=False), g=g).bake()["g"].dtype == float


def test_discretize_puts_a_value_on_a_break_in_the_lower_bin():
    fitted = prepped(lambda r: r.step_discretize("x", num_breaks=49, min_unique=1), x=range(99))
    assert fitted.bake()["x"].value_counts(sort=False).tolist() == [3, *[2] * 48]


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (lambda r: r.step_discretize("code"), "too few distinct values stay numeric: 'code'"),
        (CASES["discretize_tied"], "fewer than 4 bins for 'tied'"),
        (lambda r: r.step_cut("code", breaks=[0, 9]), "only one bin for 'code'"),
        (lambda r: r.step_string2factor("size", ordered=True), "already categorical: 'size'"),
    ],
)
def test_a_step_that_does_less_than_was_asked_says_so(steps, message):
    with pytest.warns(RecipesWarning, match=message):
        steps(recipe(BIRDS)).prep()


def test_tuning_agrees_with_the_plain_loop(penguins):
    steps = (
        recipe("body_mass_g ~ species + island + bill_length_mm", data=penguins)
        .step_relevel("species", ref_level="Gentoo")
        .step_other("island", threshold=tune())
        .step_discretize("bill_length_mm", num_breaks=tune(), keep_na=False)
        .step_dummy(all_nominal_predictors())
    )
    parameters = steps.extract_parameter_set_dials()
    assert list(parameters["threshold"].regular(2)) == [0, 0.1]
    assert parameters["threshold"].simpler == "high"
    grid = pd.DataFrame({"threshold": [0.01, 0.4, 90], "num_breaks": [2, 3, 2]})
    folds, flow = vfold_cv(penguins, v=2, seed=1), workflow(steps, linear_reg())
    with quiet():
        planned, looped = (
            flow.tune_grid(resamples=folds, grid=grid, reuse=reuse).collect_metrics()
            for reuse in (True, False)
        )
    pd.testing.assert_frame_equal(planned, looped)
    assert planned["mean"].nunique() == 6
