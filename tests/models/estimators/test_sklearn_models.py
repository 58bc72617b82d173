"""What every model built on scikit-learn promises, and what each one's arguments mean."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from attrs import frozen
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from support import quiet, simulated
from threadpoolctl import threadpool_info, threadpool_limits

from recipes_py import *
from recipes_py.metrics.base import Metric
from recipes_py.metrics.defaults import DEFAULT_METRICS
from recipes_py.models.estimators import svm
from recipes_py.models.estimators.any_estimator import sklearn_model
from recipes_py.models.estimators.knn import nearest_neighbor
from recipes_py.models.estimators.network import mlp
from recipes_py.models.estimators.svm import svm_linear, svm_rbf
from recipes_py.models.null import null_model
from recipes_py.models.trees.boosting import boost_tree
from recipes_py.models.trees.forest import rand_forest
from recipes_py.models.trees.tree import decision_tree
from recipes_py.numerics.distances.weighted_neighbors import nearest_rows

NUMBERS = simulated(rows=80, columns=4)
CLASSES = NUMBERS.assign(y=pd.qcut(NUMBERS["y"], 3, labels=["low", "mid", "high"]))
DATA = {"regression": NUMBERS, "classification": CLASSES}
X = NUMBERS.drop(columns="y").to_numpy()
MODELS = [
    decision_tree(),
    rand_forest(trees=10),
    boost_tree(trees=5, sample_size=0.8),
    nearest_neighbor(),
    svm_linear(),
    svm_rbf(),
    mlp(penalty=0.1, epochs=40),
]
every_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: model.model)
both_modes = pytest.mark.parametrize("mode", list(DATA))


@frozen(kw_only=True, repr=False)
class TrueShare(Metric):
    """The mean probability of the true class."""

    name, mode, direction = "true_share", "classification", "maximize"

    def score(self, batch, predictions):
        return predictions[:, np.arange(len(batch)), batch.y.astype(int)].mean(axis=1)

    def read(self, data, truth, estimate):
        raise NotImplementedError


@pytest.fixture(autouse=True)
def _seed_and_class_metric(monkeypatch):
    set_seed(1)
    monkeypatch.setitem(DEFAULT_METRICS, "classification", metric_set(TrueShare()))


def fitted(model, data=NUMBERS):
    mode = "regression" if data["y"].dtype.kind == "f" else "classification"
    return workflow(recipe("y ~ .", data=data), model.set_mode(mode)).fit(data)


def predictions(model, data=NUMBERS, new=None):
    fit = fitted(model, data)
    type = "prob" if fit._pipeline.model.classes else "numeric"
    return fit.predict(data if new is None else new, type).to_numpy()


def engine_fit(model, data=NUMBERS):
    return fitted(model, data)._pipeline.model.fit


def assert_reuse_changes_nothing(flow, data, grid):
    folds, tables = vfold_cv(data, v=2, seed=1), []
    for reuse in (True, False):
        set_seed(2)
        with quiet():
            results = flow.tune_grid(folds, grid=grid, save_pred=True, reuse=reuse)
        tables.append(results.collect_predictions())
    assert len(tables[0]) == len(grid) * len(data)
    pd.testing.assert_frame_equal(*tables, rtol=1e-8, atol=1e-10)


def crossed(**values):
    return pd.MultiIndex.from_product(values.values(), names=list(values)).to_frame(index=False)


@pytest.mark.parametrize(
    ("model", "names"),
    [
        (decision_tree, ["rpart"]),
        (rand_forest, ["ranger", "randomForest"]),
        (boost_tree, ["xgboost", "lightgbm"]),
        (nearest_neighbor, ["kknn"]),
        (svm_linear, ["kernlab", "LiblineaR"]),
        (svm_rbf, ["kernlab"]),
        (mlp, ["nnet"]),
        (null_model, ["parsnip"]),
    ],
)
def test_engines_answer_to_rs_names(model, names):
    for name in ["sklearn", *names]:
        assert model().set_engine(name).engine == name
        assert model(engine=name)._make_engine() == model()._make_engine()
    with pytest.raises(ArgumentError, match=f"one of 'sklearn', '{names[0]}'"):
        model(engine="spark")


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda: mlp(dropout=0.1), "does not use `dropout`"),
        (lambda: mlp(learn_rate=0.1), "does not use `learn_rate`"),
        (lambda: decision_tree().set_engine("rpart", xval=0), "'rpart' engine does not use `xval`"),
        (lambda: rand_forest().set_engine("ranger", importance="gain"), "`importance` must be"),
        (lambda: rand_forest(trees=0), "`trees` must be"),
        (lambda: boost_tree(sample_size=200), "a share of the rows"),
        (lambda: boost_tree().set_args(validation=0.2)._make_engine(), "only for `stop_iter`"),
        (lambda: nearest_neighbor(weight_func="flat"), "`weight_func` must be"),
        (lambda: fitted(svm_rbf(margin=0.1), CLASSES), "does not use `margin`"),
        (lambda: sklearn_model(Ridge(), alhpa=1), "no argument `alhpa`. Did you mean 'alpha'"),
        (lambda: sklearn_model(Ridge()).set_args(depth=tune()), "no argument `depth`"),
        (lambda: sklearn_model(Ridge(), alpha=-1), "'alpha' parameter of Ridge must be"),
        (lambda: sklearn_model(Ridge), r"write Ridge\(\)"),
        (lambda: sklearn_model(StandardScaler()), "a scikit-learn regressor or classifier"),
        (lambda: sklearn_model("ridge"), "a scikit-learn regressor or classifier"),
        (lambda: sklearn_model(Ridge()).set_mode("classification"), "one of 'regression'"),
    ],
)
def test_bad_arguments_are_refused(write, message):
    with pytest.raises(ArgumentError, match=message):
        write()


@every_model
@both_modes
def test_seeded_runs_repeat_and_leave_numpys_state_alone(model, mode):
    before, runs = np.random.get_state()[1:3], []  # noqa: NPY002
    for threads in (1, 2):
        set_seed(5)
        with quiet(), threadpool_limits(threads):
            runs.append(predictions(model, DATA[mode]))
    np.testing.assert_array_equal(*runs)
    np.testing.assert_equal(np.random.get_state()[1:3], before)  # noqa: NPY002


@every_model
def test_a_class_without_rows_has_probability_zero(model):
    data = CLASSES.assign(y=CLASSES["y"].cat.set_categories(["low", "none", "mid", "high"]))
    with quiet():
        result = fitted(model, data).augment(data)
    shares = result[[".pred_low", ".pred_none", ".pred_mid", ".pred_high"]].to_numpy()
    assert (shares[:, 1] == 0).all()
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert result[".pred_class"].cat.codes.tolist() == shares.argmax(axis=1).tolist()
    assert (result[".pred_class"].astype(str) == data["y"].astype(str)).mean() > 0.6


@every_model
def test_a_class_may_have_one_row_or_all_of_them(model):
    lone = CLASSES.assign(y=["rare"] + ["usual"] * 79)
    with quiet():
        assert predictions(model, lone)[1:, 1].mean() > 0.9
    with pytest.warns(RecipesWarning, match="every training row has the class 'mid'"):
        shares = predictions(model, CLASSES[CLASSES["y"] == "mid"])
    assert (shares == [0, 1, 0]).all()


def test_without_predictors_the_mean_is_predicted():
    flow = workflow(recipe("y ~ x0", data=NUMBERS).step_rm("x0"), rand_forest("regression"))
    with pytest.warns(RecipesWarning, match="no predictors"):
        fit = flow.fit(NUMBERS)
    np.testing.assert_allclose(fit.predict(NUMBERS)[".pred"], NUMBERS["y"].mean())


@pytest.mark.parametrize("model", MODELS[:-1], ids=lambda model: model.model)
def test_units_do_not_matter(model):
    """Neither to the models that scale, nor to trees, whose precision is only single."""
    # Whole numbers, so that the change of units is exact.
    plain = NUMBERS.assign(x0=NUMBERS["x0"].rank(), x1=NUMBERS["x1"].rank())
    odd = plain.assign(x0=plain["x0"] + 2.0**40, x1=plain["x1"] * 2.0**-40, y=plain["y"] * 2.0**-40)
    results = []
    for data in (plain, odd):
        set_seed(3)
        results.append(predictions(model, data)[:, 0] / data["y"].std())
    # Trees draw among equally good splits, and rounding decides which are equal.
    assert np.abs(results[0] - results[1]).mean() < 0.03


@both_modes
@pytest.mark.parametrize(
    ("model", "values"),
    [
        (decision_tree(cost_complexity=tune(), min_n=5), {"cost_complexity": [0, 0.03, 2]}),
        (rand_forest(trees=tune(), mtry=2), {"trees": [1, 4, 7]}),
        (boost_tree(trees=tune(), mtry=2, sample_size=0.7), {"trees": [1, 5]}),
        (boost_tree(trees=tune(), stop_iter=2).set_args(validation=0.3), {"trees": [2, 30]}),
        (
            nearest_neighbor(neighbors=tune(), weight_func=tune()),
            {"neighbors": [1, 6, 50], "weight_func": ["optimal", "gaussian"]},
        ),
    ],
    ids=lambda value: getattr(value, "model", ""),
)
def test_one_fit_serves_a_path_at_each_width(model, values, mode):
    steps = recipe("y ~ .", data=DATA[mode]).step_pca(all_predictors(), num_comp=tune())
    grid = crossed(num_comp=[3, 1], **values)
    assert_reuse_changes_nothing(workflow(steps, model.set_mode(mode)), DATA[mode], grid)


def test_a_path_of_trees_grows_one_forest_for_each_fold(monkeypatch):
    sizes, fit = [], RandomForestRegressor.fit
    monkeypatch.setattr(
        RandomForestRegressor,
        "fit",
        lambda self, x, y: sizes.append(self.n_estimators) or fit(self, x, y),
    )
    flow = workflow(recipe("y ~ .", data=NUMBERS), rand_forest("regression", trees=tune()))
    flow.tune_grid(vfold_cv(NUMBERS, v=2), grid=crossed(trees=[2, 9, 5]))
    assert sizes == [9, 9]


@pytest.mark.parametrize("model", [rand_forest, boost_tree])
def test_too_large_an_mtry_is_cut_down(model):
    with pytest.warns(RecipesWarning, match="`mtry` is 9, too many for 4 predictors, so 4 is used"):
        cut = predictions(model(mtry=9, trees=3).set_args(seed=1))
    np.testing.assert_array_equal(cut, predictions(model(mtry=4, trees=3).set_args(seed=1)))


@pytest.mark.parametrize("power", [0.5, 1, 2, 3])
@pytest.mark.parametrize("count", [1, 4, 90])
def test_distance_ties_go_to_the_earlier_row(power, count):
    random = np.random.default_rng(0)
    training, new = random.integers(6, size=(90, 3)), random.integers(6, size=(40, 3))
    # Summing sorted terms makes equal sets of differences give equal sums.
    exact = np.sort(np.abs(new[:, None] - training) ** power).sum(axis=2)
    runs = nearest_rows(training / 1.7 - 0.3, new / 1.7 - 0.3, count, power)
    found = np.concatenate([found for _, found, _ in runs])
    np.testing.assert_array_equal(found, exact.argsort(axis=1, kind="stable")[:, :count])


def test_neighbours_take_bounded_memory_even_when_all_are_tied():
    data = pd.DataFrame({"x": np.arange(4000) % 2, "y": np.arange(4000.0)})
    fit = fitted(nearest_neighbor(neighbors=2, weight_func="rectangular"), data)
    fit.predict(data.head())
    tracemalloc.start()
    values = fit.predict(data)[".pred"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert values.tolist() == [1, 2] * 2000
    assert peak < 4000**2 * 8 / 4


def test_boosting_arguments_mean_what_they_do_in_xgboost():
    # The one useful split takes 20 * 2 ** 2 = 80 from the sum of squares.
    data = pd.DataFrame({"x": range(20), "y": [0.0] * 10 + [4.0] * 10})

    def first(frame, **arguments):
        return predictions(boost_tree(trees=1, **arguments), frame)[0, 0]

    assert first(data, loss_reduction=79, min_n=10) == pytest.approx(2 - 0.3 * 2)
    assert first(data, loss_reduction=81) == first(data, min_n=11) == pytest.approx(2)
    # Each half has a gradient of 5 and a curvature of 2.5: a step of 2, and a gain of 2 * 10.
    classes = data.assign(y=["a"] * 10 + ["b"] * 10)
    assert first(classes, loss_reduction=19, min_n=2) == pytest.approx(1 / (1 + np.exp(-0.3 * 2)))
    assert first(classes, loss_reduction=21) == first(classes, min_n=3) == pytest.approx(0.5)
    # Among three classes the curvature is 4 / 9, and the gradients are 2 / 3 and -1 / 3.
    three = pd.DataFrame({"x": range(30), "y": np.repeat(["a", "b", "c"], 10)})
    assert first(three) == pytest.approx(1 / (1 + 2 * np.exp(-0.3 * 9 / 4)))


def test_boosting_stops_and_keeps_the_best_trees():
    model = boost_tree(trees=200, stop_iter=3).set_args(validation=0.3, seed=1)
    fit = engine_fit(model)
    kept = len(fit.engine_object().estimators_)
    assert kept < 40
    np.testing.assert_array_equal(fit.predict(X), predictions(model.set_args(trees=kept))[:, 0])
    assert not np.allclose(fit.predict(X), predictions(model.set_args(trees=kept - 1))[:, 0])
    assert len(engine_fit(boost_tree(trees=12, stop_iter=3)).engine_object().estimators_) == 12


def test_a_networks_penalty_is_nnets_decay():
    # With one linear unit the weights are w and v, and 2 |w v| is the least that w² + v² can be.
    data = NUMBERS[["x0", "y"]]
    x, y = (data - data.mean()).to_numpy().T
    model = mlp(hidden_units=1, activation="linear", penalty=30, epochs=500)
    ends = predictions(model, data, pd.DataFrame({"x0": [0, 1]}))[:, 0]
    assert ends[1] - ends[0] == pytest.approx((x @ y - 30) / (x @ x), rel=1e-3)


def test_non_convergence_is_a_warning_in_our_words(monkeypatch):
    monkeypatch.setattr(svm, "MOST_ITERATIONS", 2)
    for model, cure in [
        (mlp(epochs=2), "Raise `epochs`"),
        (svm_linear(), "Try a lower `cost`"),
        (sklearn_model(LogisticRegression(), max_iter=1), "Allow the estimator more iterations"),
    ]:
        with pytest.warns(RecipesWarning, match=f"stopped before it converged. {cure}") as caught:
            fitted(model, CLASSES)
        assert len(caught) == 1


@both_modes
@pytest.mark.parametrize(
    "model",
    [*MODELS[:3], rand_forest(trees=20).set_args(importance="permutation"), svm_linear()],
    ids=lambda model: model.model,
)
def test_importance_finds_the_predictor_that_matters(model, mode):
    signal = NUMBERS["x2"] if mode == "regression" else NUMBERS["x2"] > 0
    scores = engine_fit(model, NUMBERS.assign(x2=1000 * NUMBERS["x2"], y=signal)).importance()
    assert scores.shape == (4,)
    assert scores.argmax() == 2


def test_a_trees_importance_is_the_error_that_it_removes():
    fit = engine_fit(decision_tree(cost_complexity=0.05))
    y = NUMBERS["y"].to_numpy()
    removed = ((y - y.mean()) ** 2).sum() - ((y - fit.predict(X)) ** 2).sum()
    assert fit.importance().sum() == pytest.approx(removed)


@pytest.mark.parametrize("model", [nearest_neighbor(), svm_rbf(), null_model()], ids=repr)
def test_some_models_have_no_importance_of_their_own(model):
    with pytest.raises(ArgumentError, match="no measure of importance"):
        engine_fit(model).importance()


@pytest.mark.parametrize("model", [*MODELS[:3], MODELS[-1]], ids=lambda model: model.model)
def test_the_extracted_estimator_gives_the_same_predictions(model):
    with quiet():
        fit = engine_fit(model)
    assert type(fit.engine_object()).__module__.startswith("sklearn.")
    np.testing.assert_allclose(fit.engine_object().predict(X), fit.predict(X))


def test_the_null_model_tidies_to_its_value():
    assert fitted(null_model(), CLASSES.assign(y=["a"] * 30 + ["b"] * 50)).tidy().to_dict(
        "list"
    ) == {"value": ["b"]}


def test_any_estimator_is_fitted_as_a_copy():
    ridge = Ridge(alpha=3, copy_X=False)
    model = sklearn_model(ridge, fit_intercept=False)
    ridge.set_params(alpha=1000)
    fit = engine_fit(model)
    slopes = np.linalg.solve(X.T @ X + 3 * np.eye(4), X.T @ NUMBERS["y"])
    np.testing.assert_allclose(fit.predict(X), X @ slopes)
    np.testing.assert_allclose(fit.importance(), np.abs(slopes))
    assert vars(ridge) == vars(Ridge(alpha=1000, copy_X=False))


def test_any_argument_can_be_tuned_even_to_none():
    pipeline = make_pipeline(StandardScaler(), DecisionTreeRegressor(max_depth=1, max_features=2))
    model = sklearn_model(pipeline, decisiontreeregressor__max_depth=tune("depth"))
    grid = pd.DataFrame({"depth": pd.Series([2, None], dtype=object)})
    assert_reuse_changes_nothing(workflow(recipe("y ~ .", data=NUMBERS), model), NUMBERS, grid)
    np.testing.assert_allclose(
        predictions(model.finalize_model({"depth": None}))[:, 0], NUMBERS["y"]
    )


def test_only_an_unset_random_state_is_seeded():
    def state(shared_seed, **arguments):
        set_seed(shared_seed)
        model = sklearn_model(RandomForestClassifier(n_estimators=2), **arguments)
        return engine_fit(model, CLASSES).engine_object().random_state

    assert state(1) == state(1) != state(2)
    assert state(1, seed=7) == state(2, seed=7)
    assert state(1, random_state=7) == 7


class ThreadCounter(RegressorMixin, BaseEstimator):
    def __init__(self, n_jobs=None):
        self.n_jobs = n_jobs

    def fit(self, x, y):
        self.threads_ = {pool["num_threads"] for pool in threadpool_info()}
        return self


def test_an_estimator_gets_one_thread_and_the_limits_are_put_back():
    with threadpool_limits(2):
        before = threadpool_info()
        estimator = engine_fit(sklearn_model(ThreadCounter())).engine_object()
        assert threadpool_info() == before
    assert (estimator.n_jobs, estimator.threads_) == (1, {1})


def test_a_classifier_without_probabilities_says_so():
    model = sklearn_model(RidgeClassifier())
    with pytest.warns(RecipesWarning, match="no predict_proba.*CalibratedClassifierCV"):
        shares = predictions(model, CLASSES)
    codes = CLASSES["y"].cat.codes
    np.testing.assert_array_equal(shares, np.eye(3)[RidgeClassifier().fit(X, codes).predict(X)])
    with pytest.warns(RecipesWarning, match="no predict_proba"):
        workflow(recipe("y ~ .", data=CLASSES), model).fit_resamples(vfold_cv(CLASSES, v=2))
