"""What every model built on scikit-learn promises, and what each one's arguments mean."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from model_cases import (
    CLASSES,
    DATA,
    NUMBERS,
    X,
    assert_reuse_changes_nothing,
    crossed,
    engine_fit,
    fitted,
    predictions,
)
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter
from support import quiet
from threadpoolctl import threadpool_limits

from recipes_py import *
from recipes_py.models.estimators import svm
from recipes_py.numerics.distances.weighted_neighbors import nearest_rows

ENGINES = ("xgboost", "lightgbm", "sklearn")
MODELS = [
    decision_tree(),
    rand_forest(trees=10),
    rand_forest(engine="ranger", trees=10),
    rand_forest(engine="randomForest", trees=10),
    *(boost_tree(engine=e, trees=5, min_n=2, sample_size=0.8) for e in ENGINES),
    nearest_neighbor(),
    svm_linear(),
    svm_rbf(),
    svm_linear(engine="LiblineaR"),
    mlp(penalty=0.1, epochs=40),
]
every_model = pytest.mark.parametrize("model", MODELS, ids=lambda m: f"{m.model}-{m.engine}")
both_modes = pytest.mark.parametrize("mode", list(DATA))


@pytest.fixture(autouse=True)
def _seed():
    set_seed(1)


@pytest.mark.parametrize(
    ("model", "names"),
    [
        (decision_tree, ["rpart"]),
        (nearest_neighbor, ["kknn"]),
        (svm_linear, ["kernlab"]),
        (svm_rbf, ["kernlab"]),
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
        (lambda: decision_tree().set_engine("rpart", parms=0), "engine does not use `parms`"),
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


@pytest.mark.parametrize("model", MODELS[:-2], ids=lambda m: f"{m.model}-{m.engine}")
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
        *[
            (boost_tree(engine=engine, trees=tune(), min_n=2).set_args(**given), {"trees": trees})
            for engine in ENGINES
            for given, trees in [
                ({"mtry": 2, "sample_size": 0.7}, [1, 5]),
                ({"stop_iter": 2, "validation": 0.3, "learn_rate": 0.4}, [2, 5, 30]),
            ]
        ],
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


@pytest.mark.parametrize("model", [nearest_neighbor(), svm_rbf(), null_model()], ids=repr)
def test_some_models_have_no_importance_of_their_own(model):
    with pytest.raises(ArgumentError, match="no measure of importance"):
        engine_fit(model).importance()


@pytest.mark.parametrize("model", [*MODELS[:3], MODELS[-1]], ids=lambda m: f"{m.model}-{m.engine}")
def test_the_extracted_estimator_gives_the_same_predictions(model):
    with quiet():
        fit = engine_fit(model)
    assert type(fit.engine_object()).__module__.startswith("sklearn.")
    np.testing.assert_allclose(fit.engine_object().predict(X), fit.predict(X))


def test_the_null_model_tidies_to_its_value():
    assert fitted(null_model(), CLASSES.assign(y=["a"] * 30 + ["b"] * 50)).tidy().to_dict(
        "list"
    ) == {"value": ["b"]}


WITH_LEVELS = NUMBERS.assign(g=list("abcd") * 20, y=NUMBERS["y"] + np.tile([0, 30, 0, 30], 20))
EVERY = [*MODELS, null_model(), sklearn_model(RandomForestRegressor(5, min_samples_leaf=5))]


def with_weights(model, data, weights):
    set_seed(1)
    flow = (
        workflow("y ~ x0 + x1", model).add_case_weights(weights)
        if weights
        else workflow("y ~ x0 + x1", model)
    )
    with quiet():
        return flow.fit(data).predict(NUMBERS, "prob" if model.mode == "classification" else None)


@every_model
def test_levels_reach_the_model(model):
    with quiet():
        values = predictions(model, WITH_LEVELS)[:, 0]
    assert np.corrcoef(values, WITH_LEVELS["y"])[0, 1] > 0.9


@pytest.mark.parametrize(
    "model",
    [
        *(each.set_mode(mode) for each in EVERY[:-1] for mode in DATA),
        EVERY[-1],
        k_means(num_clusters=3),
    ],
    ids=lambda model: f"{model.model}-{model.mode}",
)
def test_frequencies_are_repeated_rows(model):
    data = DATA.get(model.mode, NUMBERS).assign(n=np.arange(80) % 4)
    pd.testing.assert_frame_equal(
        with_weights(model, data, frequency_weights("n")),
        with_weights(model, data.loc[data.index.repeat(data["n"])], None),
        rtol=1e-12,
    )


@pytest.mark.parametrize("model", EVERY, ids=lambda m: f"{m.model}-{m.engine}")
def test_importances_are_used_or_refused(model):
    data = NUMBERS.assign(y=np.tile([0.0, 1.0], 40), w=np.tile([1e-3, 1], 40))
    model = model.set_mode("regression")
    # Older forests weigh rows within a leaf, and do not draw them by weight.
    model = model.set_args(min_n=30) if model.model == "rand_forest" else model
    old = model.model == "mlp" and not has_fit_parameter(MLPRegressor(), "sample_weight")
    if model.model == "nearest_neighbor" or old:
        with pytest.raises(InputError, match=r"cannot use importance_weights\('w'\)"):
            with_weights(model, data, importance_weights("w"))
    else:
        assert with_weights(model, data, importance_weights("w"))[".pred"].mean() > 0.75


def test_importances_move_a_centre():
    data = pd.DataFrame({"x": [0, 1, 10, 10], "w": [3, 1, 1, 3.0]})
    fit = k_means(num_clusters=2).fit("~ x", data, case_weights=importance_weights("w"))
    assert fit.tidy()[["x", "size"]].to_numpy().tolist() == [[0.25, 2], [10, 2]]


@pytest.mark.parametrize(
    "model", [*EVERY[:2], EVERY[3], mlp(), *EVERY[-2:]], ids=lambda model: model.model
)
def test_several_outcomes_keep_their_own_units(model):
    data = NUMBERS.assign(z=5 - 1000 * NUMBERS["y"])
    flow = workflow(recipe("y + z ~ .", data=data), model.set_mode("regression"))
    result = flow.fit(data).predict(data)
    assert np.abs(5 - 1000 * result[".pred_y"] - result[".pred_z"]).mean() < 0.1 * data["z"].std()
    assert result[".pred_y"].mean() == pytest.approx(data["y"].mean(), abs=0.2 * data["y"].std())


@every_model
def test_a_class_without_rows_changes_nothing(model):
    data = CLASSES.assign(g=list("abcd") * 20)
    wider = data.assign(y=data["y"].cat.set_categories(["none", "low", "mid", "high"]))
    results = []
    for each in (data, wider):
        set_seed(1)
        with quiet():
            results.append(predictions(model, each)[:, -3:])
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize("penalty", [None, 0.1])
def test_a_network_learns_from_large_values_without_a_warning(penalty):
    data = load_dataset("penguins").dropna().rename(columns={"body_mass_g": "y"})
    values = predictions(mlp(penalty=penalty), data.astype({"y": float}))[:, 0]
    assert np.corrcoef(values, data["y"])[0, 1] > 0.9
