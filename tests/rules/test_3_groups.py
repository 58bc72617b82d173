"""Groups and time reach every split inside a fit, from the resamples or from a role."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    StackingRegressor,
)
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVC
from sklearn.utils.validation import has_fit_parameter
from support import quiet

from recipes_py import *

RANDOM = np.random.default_rng(3)
VISITS = pd.DataFrame(
    {"row": np.arange(240.0), "patient": np.arange(240) % 24, "x": RANDOM.normal(size=240)}
).assign(
    y=RANDOM.normal(size=240),
    day=pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(240) // 4 * 3, unit="D"),
)
SEEN = []


class Spy(RegressorMixin, BaseEstimator):
    """Notes the rows that it learns from, beside those that it then predicts."""

    def __init__(self, level=0):
        self.level = level

    def fit(self, X, y):
        self.rows_, self.coef_ = X[:, 0].astype(int), np.arange(X.shape[1], 0.0, -1)
        return self

    def predict(self, X):
        SEEN.append((VISITS.take(self.rows_), VISITS.take(X[:, 0].astype(int))))
        return X[:, -1] + self.level


def plain(data=VISITS):
    return recipe("y ~ row + x + patient + day", data=data).update_role(
        "patient", "day", new_role="id"
    )


INNER = {
    "calibration": lambda steps: workflow(
        steps, sklearn_model(Spy()), tailor().adjust_numeric_calibration()
    ),
    "an estimator's cv": lambda steps: workflow(
        steps, sklearn_model(GridSearchCV(Spy(), {"level": [0, 1]}, cv=3))
    ),
    "a transformer's cv": lambda steps: workflow(
        steps.step_sklearn("row", "x", transformer=RFECV(Spy(), cv=3)), linear_reg()
    ),
}


def by_patient(data=VISITS, v=3):
    return group_vfold_cv(data, "patient", v=v, seed=1)


def by_month(data=VISITS):
    return sliding_period(data, "day", "month", lookback=np.inf, skip=3)


def only_inner(results, verb):
    SEEN.clear()
    return verb(results)


GROUPED = {
    "planned": lambda make: make(plain()).fit_resamples(by_patient()),
    "plain loop": lambda make: make(plain()).fit_resamples(by_patient(), reuse=False),
    "bootstraps": lambda make: make(plain()).fit_resamples(
        group_bootstraps(VISITS, "patient", 2, seed=1)
    ),
    "monte carlo": lambda make: make(plain()).fit_resamples(
        group_mc_cv(VISITS, "patient", times=2, seed=1)
    ),
    "splitter": lambda make: make(plain()).fit_resamples(
        from_splitter(GroupKFold(2), VISITS, groups=VISITS["patient"].to_numpy())
    ),
    "last_fit": lambda make: make(plain()).last_fit(group_initial_split(VISITS, "patient", seed=1)),
    "fit_best": lambda make: only_inner(
        make(plain()).fit_resamples(by_patient()), lambda run: run.fit_best(parameters={})
    ),
    "conformal": lambda make: only_inner(
        make(plain()).fit_resamples(by_patient()), lambda run: run.int_conformal_cv({})
    ),
    "role": lambda make: make(plain().update_role("patient", new_role="group")).fit(VISITS),
}
TIMED = {
    "planned": lambda make: make(plain()).fit_resamples(by_month()),
    "plain loop": lambda make: make(plain()).fit_resamples(by_month(), reuse=False),
    "rows": lambda make: make(plain()).fit_resamples(rolling_origin(VISITS, 160, 40, skip=39)),
    "splitter": lambda make: make(plain()).fit_resamples(from_splitter(TimeSeriesSplit(2), VISITS)),
    "last_fit": lambda make: make(plain()).last_fit(initial_time_split(VISITS)),
    "fit_best": lambda make: only_inner(
        make(plain()).fit_resamples(by_month()), lambda run: run.fit_best(parameters={})
    ),
    "role": lambda make: make(plain().update_role("day", new_role="time")).fit(VISITS),
}


def splits_of(run, inner):
    SEEN.clear()
    with quiet():
        run(INNER[inner])
    assert SEEN
    return SEEN


@pytest.mark.parametrize("inner", INNER)
@pytest.mark.parametrize("run", GROUPED)
def test_no_patient_is_on_both_sides(run, inner):
    for learned, judged in splits_of(GROUPED[run], inner):
        assert set(learned["patient"]).isdisjoint(judged["patient"])


@pytest.mark.parametrize("inner", INNER)
@pytest.mark.parametrize("run", TIMED)
def test_only_later_days_are_held_out(run, inner):
    for learned, judged in splits_of(TIMED[run], inner):
        assert learned["day"].max() < judged["day"].min()


def test_without_groups_the_spy_sees_patients_on_both_sides():
    (learned, judged), *_ = splits_of(lambda make: make(plain()).fit(VISITS), "calibration")
    assert set(learned["patient"]) & set(judged["patient"])


def test_nested_runs_keep_groups_and_time():
    def tuned(outside, inside):
        model = sklearn_model(Spy(), level=tune())
        flow = workflow(plain(), model, tailor().adjust_numeric_calibration())
        folds, grid = nested_cv(VISITS, outside, inside), pd.DataFrame({"level": [0, 1]})
        return lambda _: flow.tune_nested(folds, grid=grid, select="best", metrics=rmse)

    for learned, judged in splits_of(tuned(by_patient, lambda d: by_patient(d, 2)), "calibration"):
        assert set(learned["patient"]).isdisjoint(judged["patient"])
    later = tuned(by_month, lambda d: rolling_origin(d, 120, 20, skip=99))
    for learned, judged in splits_of(later, "calibration"):
        assert learned["day"].max() < judged["day"].min()
    for outside, way_out in ((by_patient, "group_vfold_cv"), (by_month, "rolling_origin")):
        with pytest.raises(InputError, match=f"inner ones do not.*{way_out}"):
            tuned(outside, lambda d: vfold_cv(d, 2, seed=1))(None)


def scans(subjects=60):
    """Eight near copies of each subject, whose outcomes are noise."""
    random, who = np.random.default_rng(5), np.repeat(np.arange(subjects), 8)
    x = random.normal(size=(subjects, 6))[who] + random.normal(size=(len(who), 6)) / 100
    y = random.normal(size=subjects)[who]
    return pd.DataFrame(x).add_prefix("x").assign(y=y, k=y > 0, who=who)


HISTOGRAMS = HistGradientBoostingRegressor(early_stopping=True, n_iter_no_change=2, max_iter=30)
KNN = KNeighborsRegressor(1)


@pytest.mark.parametrize(
    "model",
    [
        boost_tree("regression", trees=30, stop_iter=2, learn_rate=0.1).set_args(validation=0.3),
        sklearn_model(LGBMRegressor(n_estimators=30, min_child_samples=4), early_stopping_rounds=2),
        svm_rbf("classification", cost=100, rbf_sigma=0.5),
        sklearn_model(SVC(C=100)),
        sklearn_model(StackingRegressor([("near", KNN)], LinearRegression())),
        pytest.param(
            sklearn_model(HISTOGRAMS),
            marks=pytest.mark.skipif(not has_fit_parameter(HISTOGRAMS, "X_val"), reason="old"),
        ),
    ],
    ids=["boost_tree", "lightgbm", "svm", "scores", "stacking", "histograms"],
)
def test_a_subjects_rows_do_not_vouch_for_each_other(model):
    data, outcome = scans(), "k" if model.mode == "classification" else "y"

    def spread(role):
        steps = recipe(f"{outcome} ~ . - {'y' if outcome == 'k' else 'k'}", data=data)
        fit = workflow(steps.update_role("who", new_role=role), model).fit(data, seed=1)
        return fit.augment(data).filter(regex=r"^\.pred(_True)?$").std().item()

    assert spread("group") < 0.6 * spread("id")


def test_target_encoding_gives_no_credit_to_a_groups_own_level_nor_to_later_rows():
    data = scans().assign(town=lambda d: "t" + d["who"].astype(str), at=range(480))
    steps = recipe("y ~ town + who + at", data=data).step_target_encode("town", smooth=1, seed=1)
    grouped = steps.update_role("who", new_role="group").prep().bake()
    np.testing.assert_allclose(grouped["town"], data["y"].mean())
    # Of six blocks in time, the second is encoded from the first alone.
    data["town"] = np.tile(["a", "b"], 240)
    timed = steps.update_role("at", new_role="time").prep(data).bake()["town"]
    early, mean = data[:80].groupby("town")["y"].sum(), data["y"].mean()
    np.testing.assert_allclose(timed[:80], mean)
    np.testing.assert_allclose(timed[80:82], (early + mean) / 41)


def test_a_blend_is_judged_on_whole_groups():
    data = scans(30)

    def error(folds):
        stack = stacks()
        for name in data.filter(like="x"):
            run = workflow(f"y ~ {name}", nearest_neighbor("regression")).fit_resamples
            stack = stack.add_candidates(run(folds, save_pred=True, metrics=rmse), name=name)
        blend = stack.blend_predictions(penalty=0, non_negative=False, metric=rmse, seed=1)
        return blend.collect_metrics().query("`.metric` == 'rmse'")["mean"].item()

    folds = group_vfold_cv(data, "who", v=5, seed=1)
    bare = [make_splits({"analysis": s.in_id, "assessment": s.out_id}, data) for s in folds]
    # Seven terms fitted to 30 subjects do much better on those subjects than on others.
    assert error(folds) > 1.2 * error(manual_rset(bare, folds.labels))


def test_what_cannot_keep_them_is_refused():
    grouped = plain().update_role("patient", new_role="group")
    for folds in (vfold_cv(VISITS, v=2, seed=1), bootstraps(VISITS, 2, seed=1)):
        with pytest.raises(InputError, match=r"both sides.*group_vfold_cv\(data, 'patient'\)"):
            workflow(grouped, linear_reg()).fit_resamples(folds)
    with pytest.raises(InputError, match="both sides.*take that role away"):
        workflow(grouped, linear_reg()).last_fit(initial_time_split(VISITS))
    stopping = sklearn_model(GradientBoostingRegressor(n_iter_no_change=2))
    with pytest.raises(InputError, match="GradientBoostingRegressor splits the rows itself"):
        workflow(grouped, stopping).fit(VISITS)
    with pytest.raises(InputError, match="SVC splits the rows itself"):
        workflow(grouped, sklearn_model(SVC(probability=True))).fit(VISITS.assign(y=VISITS.y > 0))
    with pytest.raises(InputError, match="'patient' is missing in 10 rows"):
        INNER["calibration"](grouped).fit(VISITS.replace({"patient": {3: np.nan}}))


def test_folds_of_larger_groups_keep_a_declared_group():
    data = VISITS.assign(clinic=VISITS["patient"] // 4)
    grouped = plain(data).update_role("patient", new_role="group")
    folds = group_vfold_cv(data, "clinic", v=3, seed=1)
    seen = splits_of(lambda make: make(grouped).fit_resamples(folds), "calibration")
    for learned, judged in seen:
        assert set(learned["patient"] // 4).isdisjoint(judged["patient"] // 4)
