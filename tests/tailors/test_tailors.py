import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from support import quiet

from recipes_py import *
from recipes_py.models.logistic.glm import Glm


def loans(rows=400, seed=0):
    random = np.random.default_rng(seed)
    d = pd.DataFrame(random.normal(size=(rows, 3)), columns=list("abc"))
    d["bad"] = np.where(random.random(rows) < 1 / (1 + np.exp(1 - 1.5 * d.a - d.b)), "bad", "good")
    d["grade"] = pd.cut(d.a + random.normal(size=rows), [-9, -0.5, 0.5, 9], labels=list("xyz"))
    return d.assign(
        y=np.exp(d.a / 2) + d.b + random.normal(size=rows), w=random.exponential(size=rows)
    )


DATA, HELD, NEW = loans(), loans(300, 1), loans(60, 2)
CLASSES, NUMBERS = workflow("bad ~ a + b + c", logistic_reg()), workflow("y ~ a + b", linear_reg())
FOLDS = vfold_cv(DATA, v=3, seed=1)


def chances(fit, rows):
    return fit.predict(rows, type="prob").to_numpy()


def test_threshold_and_equivocal_zone():
    p = chances(CLASSES.fit(DATA), NEW)[:, 0]
    wary = tailor().adjust_probability_threshold(0.2)
    got = CLASSES.add_tailor(wary.adjust_equivocal_zone(0.05)).fit(DATA).augment(NEW)
    expected = pd.Series(np.where(p >= 0.2, "bad", "good")).mask(abs(p - 0.2) <= 0.05)
    assert got[".pred_class"].astype(object).fillna("").tolist() == expected.fillna("").tolist()
    assert_allclose(got[".pred_bad"], p)
    second = tailor().adjust_probability_threshold(0.8, event_level="second")
    estimator = CLASSES.add_tailor(second).to_sklearn().fit(DATA[list("abc")], DATA.bad)
    assert estimator.predict(NEW[list("abc")]).tolist() == np.where(p > 0.2, "bad", "good").tolist()


def test_a_grid_of_thresholds_costs_no_extra_fit(monkeypatch):
    fits, path = [], Glm.fit_path.__func__
    counting = classmethod(
        lambda cls, b, settings, w: fits.extend(settings) or path(cls, b, settings, w)
    )
    monkeypatch.setattr(Glm, "fit_path", counting)
    flow = CLASSES.add_tailor(tailor().adjust_probability_threshold(tune()))
    grid, metrics = pd.DataFrame({"threshold": [0.5, 0.1, 0.3]}), metric_set(sens, roc_auc)
    results = flow.tune_grid(FOLDS, grid=grid, metrics=metrics, save_pred=True)
    assert len(fits) == 3
    with pytest.warns(RecipesWarning, match="edge of the grid"):
        assert results.select_best() == {"threshold": 0.1, ".config": "pre0_mod0_post1"}
    rows = results.collect_predictions()
    assert ((rows[".pred_class"] == "bad") == (rows[".pred_bad"] >= rows.threshold)).all()
    found = rows.query("bad == 'bad'").groupby(["threshold", "id"])[".pred_class"]
    scores = results.collect_metrics(False).query("`.metric` == 'sens'")[".estimate"]
    assert_allclose(scores, found.apply(lambda each: (each == "bad").mean()))


def test_calibrations_are_the_regressions_that_they_name():
    plain, line = CLASSES.fit(DATA), NUMBERS.fit(DATA)
    held, new, bad = chances(plain, HELD), chances(plain, NEW), HELD.bad == "bad"

    def calibrated(method, **options):
        own = tailor().adjust_probability_calibration(method, **options)
        return chances(CLASSES.add_tailor(own).fit(DATA, data_calibration=HELD), NEW)[:, 0]

    def logistic(x, new):
        model = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-12).fit(x, bad)
        return model.predict_proba(new)[:, 1]

    assert_allclose(
        calibrated("logistic", smooth=False), logistic(held[:, :1], new[:, :1]), rtol=1e-6
    )
    assert_allclose(calibrated("beta"), logistic(np.log(held), np.log(new)), rtol=1e-6)
    below = np.sort(held[:, 0])[np.maximum(np.searchsorted(np.sort(held[:, 0]), new[:, 0]) - 1, 0)]
    rising = IsotonicRegression().fit(held[:, 0], bad)
    # An end step whose rows all have one class gets half a row of each.
    never, always = ((rising.predict(held[:, 0]) == end).sum() for end in (0, 1))
    steps = pd.Series(rising.predict(below))
    ends = {0: 0.5 / (never + 1), 1: 1 - 0.5 / (always + 1)}
    assert_allclose(calibrated("isotonic"), steps.replace(ends))
    assert_allclose(calibrated("none"), new[:, 0])
    own = tailor().adjust_numeric_calibration(smooth=False)
    got = NUMBERS.add_tailor(own).fit(DATA, data_calibration=HELD).predict(NEW)[".pred"]
    slope = np.polyfit(line.predict(HELD)[".pred"], HELD.y, 1)
    assert_allclose(got, np.polyval(slope, line.predict(NEW)[".pred"]))


def test_the_default_curves_bend_to_the_truth():
    random = np.random.default_rng(1)
    p, x = random.random(20_000), random.normal(size=20_000)
    frame = pd.DataFrame(
        {
            ".pred_a": p,
            ".pred_b": 1 - p,
            ".pred": x,
            "y": np.sin(x) + random.normal(size=len(x)) / 4,
        }
    )
    frame["k"] = np.where(random.random(len(p)) < 0.1 + 0.8 * p**3, "a", "b")
    got = tailor().adjust_probability_calibration().fit(frame, "k").predict(frame)
    assert abs(got[".pred_a"] - (0.1 + 0.8 * p**3)).mean() < 0.012
    got = tailor().adjust_numeric_calibration().fit(frame, "y").predict(frame)
    assert abs(got[".pred"] - np.sin(x)).mean() < 0.03


def test_calibration_learns_from_rows_that_the_model_did_not_train_on():
    """One neighbour is always right about its own rows, which would call for no correction."""
    noise = DATA.assign(bad=np.random.default_rng(0).permutation(DATA.bad))
    flow = workflow("bad ~ a + b", nearest_neighbor("classification", neighbors=1))
    flow = flow.add_tailor(tailor().adjust_probability_calibration("isotonic"))
    p = chances(flow.fit(noise, seed=1), NEW)[:, 0]
    assert 0.15 < p.min() <= p.max() < 0.55


TUNED = {
    "probabilities": (
        "bad",
        logistic_reg(),
        tailor()
        .adjust_probability_calibration(tune())
        .adjust_probability_threshold(0.3)
        .adjust_equivocal_zone(tune()),
        {"method": ["beta", "logistic", "isotonic_boot", "beta"], "buffer": [0, 0.1, 0.05, 0.2]},
    ),
    "classes": (
        "grade",
        multinom_reg(),
        tailor().adjust_probability_calibration(tune()),
        {"method": ["multinomial", "isotonic"] * 2},
    ),
    "numbers": (
        "y",
        linear_reg(),
        tailor()
        .adjust_numeric_calibration()
        .adjust_numeric_range(tune())
        .adjust_predictions_custom(**{".pred": lambda d: d[".pred"].round(1)}),
        {"lower_limit": [-1, 0, 1, 0.5]},
    ),
}


@pytest.mark.parametrize("case", TUNED)
@pytest.mark.parametrize("folds", [FOLDS, bootstraps(DATA, 2, seed=1)], ids=["vfold", "bootstraps"])
def test_the_plan_agrees_with_fitting_each_candidate(case, folds):
    left, model, own, grid = TUNED[case]
    steps = recipe(f"{left} ~ a + b + c", data=DATA).step_pca(all_predictors(), num_comp=tune())
    flow = workflow(steps, model, own).add_case_weights(importance_weights("w"))
    options = {
        "grid": pd.DataFrame(grid | {"num_comp": [2, 2, 3, 3]}),
        "seed": 1,
        "save_pred": True,
    }
    with quiet():
        planned, plain = (flow.tune_grid(folds, reuse=reuse, **options) for reuse in (True, False))
    assert_frame_equal(planned.collect_metrics(False), plain.collect_metrics(False), rtol=1e-6)
    assert_frame_equal(
        planned.collect_predictions(), plain.collect_predictions(), rtol=1e-6, atol=1e-7
    )


def test_last_fit_is_the_fit_of_the_training_rows_and_is_saved(tmp_path):
    own = tailor().adjust_probability_calibration().adjust_probability_threshold(0.3)
    flow, split = CLASSES.add_tailor(own), initial_split(DATA, seed=1)
    flow.fit(split.training(), seed=2).save(tmp_path / "fit")
    got, expected = (
        flow.last_fit(split, seed=2).collect_predictions(),
        load(tmp_path / "fit").augment(split.testing()),
    )
    assert_frame_equal(got.iloc[:, :3], expected.iloc[:, :3].reset_index(drop=True))


def test_range_and_custom_columns():
    own = tailor().adjust_predictions_custom(raw=lambda d: d[".pred"]).adjust_numeric_range(0, 2)
    new, plain = NEW.assign(a=NEW.a.mask(NEW.index == 0)), NUMBERS.fit(DATA)
    with quiet():
        got, raw = NUMBERS.add_tailor(own).fit(DATA).predict(new), plain.predict(new)[".pred"]
    assert_frame_equal(got, pd.DataFrame({".pred": raw.clip(0, 2), "raw": raw}))
    limits = NUMBERS.add_tailor(tailor().adjust_numeric_range(0)).fit(DATA).predict(NEW, "pred_int")
    assert_frame_equal(limits, plain.predict(NEW, "pred_int").clip(0))


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda t: t.adjust_probability_threshold(2), "adjust_probability_threshold: `threshold`"),
        (lambda t: t.adjust_numeric_range(2, 1), "above"),
        (
            lambda t: t.adjust_numeric_range(0).adjust_probability_threshold(),
            "both numbers and classes",
        ),
        (
            lambda t: t.adjust_probability_threshold().adjust_probability_calibration(),
            "put it before",
        ),
        (lambda t: t.adjust_numeric_calibration(smoth=False), "no argument 'smoth'"),
        (
            lambda t: NUMBERS.add_tailor(t.adjust_equivocal_zone()).fit(DATA),
            "cannot adjust a regression",
        ),
        (
            lambda t: workflow("grade ~ a", multinom_reg(), t.adjust_probability_threshold()).fit(
                DATA
            ),
            "two classes",
        ),
        (
            lambda t: NUMBERS.add_tailor(t.adjust_numeric_calibration()).fit(DATA[:20]),
            "5 complete rows",
        ),
        (lambda t: NUMBERS.fit(DATA, data_calibration=HELD), "has a calibration"),
        (
            lambda t: NUMBERS.add_tailor(
                t.adjust_predictions_custom(z=lambda d: d[".pred"] - d[".pred"].mean())
            ).fit(DATA),
            "reads across rows",
        ),
        (
            lambda t: (
                NUMBERS.add_tailor(t.adjust_numeric_calibration())
                .fit(DATA)
                .predict(NEW, "pred_int")
            ),
            "int_conformal_split",
        ),
    ],
)
def test_refusals(work, message):
    with pytest.raises(RecipesError, match=message):
        work(tailor())
