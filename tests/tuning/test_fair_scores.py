"""Which rows a score comes from, and scores that pooling or overlapping resamples would distort."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support import quiet, simulated

from recipes_py import *
from recipes_py.resampling.splits import fold_of
from recipes_py.tuning.overlap import overlap
from recipes_py.tuning.searches.race import still_in_the_race


def in_dask(data):
    return pytest.importorskip("dask.dataframe").from_pandas(data, npartitions=3)


ROUTES = {
    "planned": lambda flow, data, **more: flow.fit_resamples(vfold_cv(data, v=3, seed=1), **more),
    "plain": lambda flow, data, **more: ROUTES["planned"](flow, data, reuse=False, **more),
    "kept": lambda flow, data, **more: ROUTES["planned"](flow, data, save_pred=True, **more),
    "dask": lambda flow, data, **more: ROUTES["planned"](flow, in_dask(data), **more),
    "dask, kept": lambda flow, data, **more: ROUTES["kept"](flow, in_dask(data), **more),
    "last_fit": lambda flow, data, **more: flow.last_fit(initial_split(data, 0.5, seed=1), **more),
    "pooled": lambda flow, data, **more: flow.fit_resamples(loo_cv(data, seed=1), **more),
}


@pytest.mark.parametrize("route", ROUTES)
def test_an_outcome_keeps_the_rows_that_another_lacks(route):
    data = simulated(36, 2).assign(z=lambda d: d["x0"] ** 2)
    data = data.assign(y=data["y"].mask(data.index % 4 == 0), z=data["z"].mask(data.index % 5 == 0))
    with quiet():
        results = ROUTES[route](workflow("y + z ~ x0", linear_reg()), data, metrics=mae)
    errors = []
    for split in results.resamples:
        known, held = data.iloc[split.in_id].dropna(), data.iloc[split.out_id]
        lines = np.polyfit(known["x0"], known[["y", "z"]], 1)
        errors.append((held[["y", "z"]] - np.vander(held["x0"], 2) @ lines).abs().mean())
    table = results.collect_metrics()
    np.testing.assert_allclose(table.filter(["mean", ".estimate"]).squeeze(), np.nanmean(errors, 0))
    if route == "pooled":
        assert table["n"].tolist() == [27, 28]
        np.testing.assert_allclose(table["std_err"], pd.DataFrame(errors).sem())


def test_an_outcome_without_assessment_rows_has_no_score():
    data = simulated(30, 2).assign(z=lambda d: d["x1"].mask(d.index >= 20))
    with quiet():
        last = workflow("y + z ~ x0", linear_reg()).last_fit(
            initial_time_split(data, 0.7), metrics=[rmse, rpiq]
        )
    assert last.collect_metrics()[".estimate"].isna().tolist() == [False, False, True, True]


def with_rare_levels():
    data = simulated(60, 2).assign(k=lambda d: np.where(d.index % 3 == 0, "a", "b"))
    return data.assign(g=[*"ABC", *np.random.default_rng(1).choice([*"uv"], 57)])


def scaled(formula, data):
    return recipe(formula, data).step_center("x0")


RARE = {
    "dummies": lambda d: workflow(scaled("y ~ x0 + g", d).step_dummy("g"), linear_reg()),
    "the model's": lambda d: workflow("y ~ x0 + g", linear_reg()),
    "classes": lambda d: workflow(scaled("k ~ x0 + g", d).step_dummy("g"), logistic_reg()),
    "categorical": lambda d: RARE["dummies"](d),
    "categorical, classes": lambda d: RARE["classes"](d),
    "rows, then moments": lambda d: workflow(
        recipe("y ~ x0 + g", d).step_dummy("g").step_orderNorm("x0").step_center("x0"),
        linear_reg(),
    ),
    "pooled by a step": lambda d: workflow(
        recipe("y ~ x0 + g", d).step_other("g", threshold=0.1).step_dummy("g"), linear_reg()
    ),
}


@pytest.mark.parametrize(
    ("name", "route"),
    [(n, r) for n in RARE for r in ("planned", "plain", "dask") if r != "dask" or "rows" not in n],
)
def test_the_notes_count_the_rows_that_predict_leaves_missing(name, route):
    data = with_rare_levels()
    data = data.astype({"g": "category"}) if "categorical" in name else data
    flow = RARE[name](data)
    with quiet():
        results = ROUTES[route](flow, data)
        fits = [(flow.fit(data.iloc[s.in_id]), data.iloc[s.out_id]) for s in results.resamples]
        missing = [int(fit.predict(held).iloc[:, 0].isna().sum()) for fit, held in fits]
    notes = results.collect_notes().query("type == 'note'").set_index("id")["note"]
    counted = [int(notes.get(id, "0").split()[0]) for id in results.resamples.labels]
    assert counted == missing
    assert any(missing) == (name != "pooled by a step")


def test_a_rare_level_is_named_and_gives_no_warning():
    data = with_rare_levels()
    notes = ROUTES["planned"](RARE["dummies"](data), data).collect_notes()["note"]
    assert notes.str.contains("a level of 'g'").tolist() in ([True], [True] * 2, [True] * 3)


def test_a_pooled_model_that_knows_nothing_scores_as_chance_does():
    data = simulated(24, 1).assign(k=["a", "b"] * 12)
    metrics = [roc_auc, gain_capture, metric_tweak("auc", roc_aunp), pr_auc, average_precision]
    metrics += [kap, mcc, j_index, bal_accuracy]
    folds = loo_cv(data, seed=1)
    classes = workflow("k ~ x0", null_model("classification")).fit_resamples(folds, metrics=metrics)
    found = classes.collect_metrics(type="wide")[[metric.name for metric in metrics]]
    assert found.squeeze().tolist() == [0.5, 0, 0.5, 0.5, 0.5, 0, 0, 0, 0.5]
    with quiet():
        numbers = workflow("y ~ x0", null_model("regression")).fit_resamples(
            folds, metrics=[rsq, ccc, iic]
        )
    assert numbers.collect_metrics()["mean"].tolist() == [0, 0, 0]


def test_a_pooled_model_that_knows_something_keeps_its_score():
    data = simulated(40, 2).assign(k=lambda d: d["x0"] + d["x1"] > 0)
    results = workflow("k ~ x0", logistic_reg()).fit_resamples(
        loo_cv(data, seed=1), metrics=roc_auc, save_pred=True
    )
    saved = results.collect_predictions()
    expected = roc_auc_score(saved["k"].astype(bool), saved[".pred_True"])
    assert results.collect_metrics()["mean"].item() == pytest.approx(expected)


def twins(kind, seed):
    """Rows in which `a` and `b` predict equally well."""
    random, size = np.random.default_rng(seed), 30 if kind == "small" else 90
    groups = np.arange(size) // (3 if kind == "grouped" else 1)
    a, b, noise = random.normal(size=(3, size))[:, groups]
    noise = np.exp(noise) if kind == "skewed" else noise
    times = random.integers(1, 6, size) if kind == "weighted" else 1
    return pd.DataFrame({"a": a, "b": b, "y": a + b + noise, "g": groups, "n": times})


OVERLAPPING = {
    "skewed": lambda d, seed: vfold_cv(d, v=5, repeats=4, seed=seed),
    "weighted": lambda d, seed: bootstraps(d, times=20, seed=seed),
    "grouped": lambda d, seed: group_vfold_cv(d, "g", v=5, repeats=4, seed=seed),
    "small": lambda d, seed: mc_cv(d, times=20, seed=seed),
    "in time": lambda d, seed: rolling_origin(d, initial=40, assess=12, skip=1),
}


@pytest.mark.parametrize("kind", OVERLAPPING)
def test_equal_models_seldom_differ_by_two_standard_errors(kind):
    far = unwidened = dropped = 0
    for seed in range(200):
        splits = OVERLAPPING[kind](data := twins(kind, seed), seed)
        shared, sides = overlap(list(map(fold_of, splits))), [(s.in_id, s.out_id) for s in splits]
        a, b, y, _, times = data.to_numpy().T
        losses = np.empty((len(sides), 2))
        for (fold, (used, held)), (at, x) in product(enumerate(sides), enumerate((a, b))):
            line = np.polyfit(x[used], y[used], 1, w=np.sqrt(times[used]))
            errors = np.abs(y[held] - line[0] * x[held] - line[1])
            losses[fold, at] = errors @ times[held] / times[held].sum()
        differences = losses[:, 0] - losses[:, 1]
        ratio = abs(differences.mean()) / differences.std(ddof=1)
        far += ratio > 2 * np.sqrt(1 / len(sides) + shared)
        unwidened += ratio > 2 * np.sqrt(1 / len(sides))
        dropped += not still_in_the_race(losses, 0.05, shared)[0]
    assert 2 <= far <= 18
    assert 2 <= dropped <= 18
    assert unwidened > 50


def test_the_overlap_of_folds_is_nadeau_and_bengios():
    data = twins("skewed", 0)

    def of(splits):
        return overlap(list(map(fold_of, splits)))

    assert of(vfold_cv(data, v=5, seed=1)) == pytest.approx(1 / 4)
    assert of(vfold_cv(data, v=10, repeats=3, seed=1)) == pytest.approx(1 / 9)
    assert of(loo_cv(data, seed=1)) == pytest.approx(0)
    assert of(rolling_origin(data, initial=30, assess=10, skip=9)) == pytest.approx(0)
