import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from recipes_py import *


def skewed(rows, seed, width=3):
    random = np.random.default_rng(seed)
    d = pd.DataFrame(random.normal(size=(rows, width))).add_prefix("x")
    return d.assign(y=d.x0 + random.exponential(size=rows), z=d.x1 + random.normal(size=rows))


DATA, HELD, NEW = skewed(60, 0), skewed(39, 1), skewed(7, 2)
FLOW = workflow("y ~ x0 + x1", linear_reg())


def test_split_intervals_take_the_rank_that_the_theory_gives(tmp_path):
    fit = workflow("cbind(y, z) ~ x0 + x1", linear_reg()).fit(DATA)
    fit.int_conformal_split(HELD).save(tmp_path / "fit")
    got = load(tmp_path / "fit").predict(NEW, "pred_int", level=0.9)
    for name in "yz":
        width = np.sort(abs(fit.predict(HELD)[f".pred_{name}"] - HELD[name]))[35]
        centre = fit.predict(NEW)[[f".pred_{name}"]].to_numpy()
        assert_allclose(
            got[[f".pred_lower_{name}", f".pred_upper_{name}"]],
            np.hstack([centre - width, centre + width]),
        )


def test_cv_intervals_are_those_of_cv_plus(tmp_path):
    folds, ends = vfold_cv(DATA, v=4, seed=1), []
    for split in folds:
        own = FLOW.fit(split.analysis())
        errors = abs(own.augment(split.assessment())[".resid"].to_numpy())
        ends.append([own.predict(NEW).to_numpy() + way * errors for way in (-1, 1)])
    lower, upper = np.sort(np.concatenate(ends, axis=2))
    fit = FLOW.fit_resamples(folds).int_conformal_cv()
    fit.save(tmp_path / "fit")
    got = load(tmp_path / "fit").predict(NEW, "pred_int", level=0.9)
    # The 6th smallest and the 55th: floor(0.1 * 61), and ceil(0.9 * 61).
    assert_allclose(got, np.column_stack([lower[:, 5], upper[:, 54]]), rtol=1e-12)
    assert_frame_equal(fit.predict(NEW), FLOW.fit(DATA).predict(NEW))


def test_they_cover_after_a_step_that_overfits():
    covered = []
    for seed in range(40):
        d = skewed(240, seed, width=30).drop(columns="z")
        train, held, new = d[:40], d[40:89], d[89:]
        flow = workflow(
            recipe("y ~ .", data=train).step_pls(all_predictors(), num_comp=5), linear_reg()
        )
        results = flow.fit_resamples(vfold_cv(train, v=4, seed=1))
        fits = flow.fit(train).int_conformal_split(held), results.int_conformal_cv()
        limits = [fit.predict(new, "pred_int", level=0.9).to_numpy().T for fit in fits]
        covered.append([new.y.between(*each).mean() for each in limits])
    split, cv = np.mean(covered, axis=0)
    # The standard error of each is about 0.008. CV+ may be a little wide.
    assert 0.875 < split < 0.925
    assert 0.875 < cv < 0.96


def test_frequencies_are_repeated_rows():
    counted = HELD.assign(n=np.arange(len(HELD)) % 4)
    fit = FLOW.add_case_weights(frequency_weights("n")).fit(DATA.assign(n=1))
    each = counted, counted.loc[counted.index.repeat(counted.n)].assign(n=1)
    assert_frame_equal(*(fit.int_conformal_split(d).predict(NEW, "pred_int") for d in each))


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda f: f.int_conformal_split(HELD[:18]).predict(NEW, "pred_int"), "needs 19 .* has 18"),
        (lambda f: f.int_conformal_split(DATA[5:]), "trained on most of these rows"),
        (lambda f: f.int_conformal_split(HELD.drop(columns="y")), "no column 'y'"),
        (
            lambda f: FLOW.fit_resamples(bootstraps(DATA, 3, seed=1)).int_conformal_cv(),
            "each row once",
        ),
        (
            lambda f: (
                FLOW.update_model(null_model("regression")).fit(DATA).predict(NEW, "pred_int")
            ),
            "int_conformal_split",
        ),
        (lambda f: f.original_coefficients(conf_int=True), "int_pctl"),
    ],
)
def test_refusals(work, message):
    with pytest.raises(RecipesError, match=message):
        work(FLOW.fit(DATA))
