import numpy as np
import pandas as pd
import pytest
from support import quiet, reference

from recipes_py import *
from recipes_py.rng import Stream

R = reference("splits")


def frame(name):
    if name in ("small", "tiny"):
        return load_dataset("hitters").head(50 if name == "small" else 30)
    data = load_dataset(name)
    if name == "ames":
        backwards = pd.CategoricalDtype(sorted(set(data["Lot_Shape"]), reverse=True))
        data = data.head(600).assign(
            Cars=lambda d: d["Garage_Cars"].clip(upper=3) * 5,
            Backwards=lambda d: d["Lot_Shape"].astype(backwards),
        )
    return data


# With this seed R pools its way to no strata at all; tests/rules has what we do.
AS_IN_R = [case for case in R["cases"] if case["seed"] != 14]


@pytest.mark.parametrize("case", AS_IN_R, ids=lambda c: f"{c['fn']}-{c['data']}-{c['seed']}")
def test_rows_are_rs(case):
    function = {"vfold_cv": vfold_cv, "initial_split": initial_split}[case["fn"]]
    with quiet():
        made = function(frame(case["data"]), seed=case["seed"], **dict(case["arguments"]))
    splits = made.splits if function is vfold_cv else [made]
    assert splits[0].in_id.tolist() == case["first_in"]
    assert [split.out_id.tolist() for split in splits] == case["out"]
    if function is vfold_cv:
        assert made.ids.to_dict("list") == case["ids"]


@pytest.mark.parametrize("case", R["draws"], ids=lambda c: f"{c['size'][0]}-of-{c['n'][0]}")
def test_stream_draws_what_r_draws_and_no_more(case):
    stream = Stream(99)
    assert stream.sample(case["n"][0], case["size"][0])[-20:].tolist() == case["last"]
    np.testing.assert_allclose(stream.uniform(2), case["after"], rtol=1e-13)


def test_set_seed_matches_a_private_seed_and_leaves_numpy_alone(hitters):
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    set_seed(13)
    vfold_cv(hitters, seed=5)
    assert (initial_split(hitters).in_id[:6] + 1).tolist() == [259, 74, 205, 132, 221, 248]
    assert (initial_split(hitters).in_id[:6] + 1).tolist() != [259, 74, 205, 132, 221, 248]
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002


def test_splits_share_one_frame_that_the_user_cannot_change(hitters):
    folds = vfold_cv(hitters, v=3, seed=1)
    expected = hitters.iloc[folds.splits[1].out_id].copy()
    hitters.loc[:, "Hits"] = 0
    exposed = folds.data
    exposed.loc[:, "Hits"] = 0
    pd.testing.assert_frame_equal(folds.splits[1].assessment(), expected)
    assert all(split._frame.frame is folds._frame.frame for split in folds)
    with pytest.raises(ValueError, match="read-only"):
        folds.splits[0].out_id[0] = 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: vfold_cv(d, v=1), "`v` must be a whole number of 2 or more, got 1"),
        (lambda d: vfold_cv(d, v=264), "at most the number of rows, 263"),
        (lambda d: vfold_cv(d, strata="salary"), "Did you mean 'Salary'"),
        (lambda d: vfold_cv(d.to_numpy()), "must be a pandas DataFrame"),
        (lambda d: vfold_cv(d.head(0)), "no rows"),
        (lambda d: vfold_cv(d, seed=1.5), "`seed` must be a whole number"),
        (lambda d: initial_split(d, prop=1), "between 0 and 1"),
        (lambda d: initial_split(d, prop=0.001), "leaves none for training"),
    ],
)
def test_bad_arguments(hitters, call, message):
    with pytest.raises(RecipesError, match=message):
        call(hitters)
