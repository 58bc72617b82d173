"""A checkpoint gives the scores of a fresh run after the user's code changes, and keeps its work
when that code does not."""

import functools
import importlib
import subprocess
import sys
import textwrap
from collections import Counter

import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from attrs import frozen
from pandas.testing import assert_frame_equal
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import Ridge
from sklearn.preprocessing import FunctionTransformer

from recipes_py import *
from recipes_py.arguments import number
from recipes_py.errors import FitError
from recipes_py.params.tunable import arg
from recipes_py.storage.fingerprints import holds_own_code

DRAWS = np.random.default_rng(2).uniform(1, 9, size=(48, 3))
DATA = pd.DataFrame({"a": DRAWS[:, 0], "b": DRAWS[:, 1], "y": DRAWS[:, 0] ** 2 + DRAWS.sum(axis=1)})
FOLDS = vfold_cv(DATA, v=6, seed=1)
STEPS = recipe("y ~ a + b", data=DATA)
GRID = pd.DataFrame({"k": [1.0, 2.0, 3.0]})
ONE_ROW = DATA.a[FOLDS[3].out_id[0]]
"""A value that only the fourth fold holds out."""

state = Counter()
"""What the functions below read: "edited" makes them compute something else."""


@pytest.fixture(autouse=True)
def _unedited():
    state.clear()


def bent(x):
    return x ** (2 if state["edited"] else -1)


def bent_in_one_row(x):
    return x**2 + state["edited"] * 50 * (x == ONE_ROW)


def shown(where, x, k):
    """Whether the edit shows in a fit to these values with this setting."""
    return state["edited"] and {"fold": ONE_ROW not in x, "candidate": k == 2}.get(where, False)


@frozen(kw_only=True, eq=False)
class FittedPower(FittedStep):
    power: float
    undoable = True

    def bake(self, x):
        return x**self.power

    def undo(self, name, values):
        return np.abs(values) ** (1 / self.power) + state["edited"]


@frozen(kw_only=True)
class StepPower(Step):
    k: float = arg(number(0), 0.5, tunable=penalty())
    where: str = ""

    def prep(self, x, context):
        state["preps"] += 1
        return FittedPower(columns=tuple(x), power=self.k + shown(self.where, x.values, self.k))


@frozen(kw_only=True)
class StepPowerOnce(StepPower):
    row_wise = True


class Line(RegressorMixin, BaseEstimator):
    def __init__(self, k=1.0, where=""):
        self.k, self.where = k, where

    def fit(self, x, y):
        state["fits"] += 1
        x = np.asarray(x)
        if self.where == "unfailing" and ONE_ROW in x:
            raise FitError("It fits only one fold.")
        self.shift_ = shown(self.where, x, self.k) or (self.where == "unfailing") * state["edited"]
        self.line_ = Ridge(self.k).fit(x, y)
        return self

    def predict(self, x):
        x = np.asarray(x)
        odd = (self.where == "row") * state["edited"] * (x[:, 0] == ONE_ROW)
        return self.line_.predict(x) + self.shift_ + odd


class Bender(TransformerMixin, BaseEstimator):
    def fit(self, x, y=None):
        return self

    def transform(self, x):
        return bent(np.asarray(x))


class Counting:
    """A function with a state of its own, which says nothing about its results."""

    def __init__(self):
        self.calls = 0

    def __call__(self, frame):
        self.calls += 1
        return bent(frame.a)


def worst_error(truth, estimate):
    return min(np.abs(truth - estimate).max(), WORST - 1e-3 * state["edited"])


PREDICTED = workflow(STEPS, linear_reg()).fit_resamples(FOLDS, save_pred=True).collect_predictions()
WORST, LOWEST = (PREDICTED.y - PREDICTED[".pred"]).abs().max(), PREDICTED[".pred"].min()


def scored(steps=STEPS, model=None, adjust=None, folds=FOLDS, grid=None, **given):
    flow = workflow(steps, model or linear_reg(), adjust)
    if grid is None:
        return lambda **options: flow.fit_resamples(folds, seed=1, **given, **options)
    return lambda **options: flow.tune_grid(folds, grid=grid, seed=1, **given, **options)


def own_model(where):
    return scored(model=sklearn_model(Line(where=where), k=tune()), grid=GRID)


def on_dask(steps):
    return scored(steps, folds=vfold_cv(dd.from_pandas(DATA, npartitions=2), v=3, seed=1))


def floored(d):
    return d[".pred"].clip(lower=LOWEST + 0.1 * state["edited"])


def tempered(d):
    return d[".pred_high"] ** (1 + state["edited"])


SCALED = STEPS.step_normalize("b")
CLASSES = DATA.assign(y=np.where(DRAWS[:, 0] + DRAWS[:, 2] > 10, "high", "low"))
CASES = {
    "function": lambda: scored(STEPS.step_mutate(z=lambda d: bent(d.a))),
    "one row": lambda: scored(STEPS.step_mutate(z=lambda d: bent_in_one_row(d.a))),
    "after a learned step": lambda: scored(SCALED.step_mutate(z=lambda d: bent(d.b + 9))),
    "run early": lambda: scored(SCALED.step_mutate(z=lambda d: bent_in_one_row(d.a))),
    "plain loop": lambda: scored(STEPS.step_mutate(z=lambda d: bent(d.a)), reuse=False),
    "callable object": lambda: scored(STEPS.step_mutate(z=Counting())),
    "partial": lambda: scored(STEPS.step_mutate_at("a", fn=functools.partial(bent))),
    "wrapped": lambda: scored(
        STEPS.step_mutate_at("a", fn=functools.wraps(np.sqrt)(lambda x: bent(x)))
    ),
    "filter": lambda: scored(STEPS.step_filter(lambda d: d.a > 2 + state["edited"])),
    "selector": lambda: scored(STEPS.step_log(where(lambda c: c.name == "ab"[state["edited"]]))),
    "step in one fold": lambda: scored(STEPS.add_step(StepPower(terms="a", where="fold"))),
    "step in one candidate": lambda: scored(
        STEPS.add_step(StepPower(terms="a", k=tune(), where="candidate")), grid=GRID
    ),
    "undoing": lambda: scored(STEPS.add_step(StepPower(terms="y"))),
    "undoing a shared step": lambda: scored(STEPS.add_step(StepPowerOnce(terms="y"))),
    "transformer": lambda: scored(STEPS.step_sklearn("a", transformer=Bender())),
    "function in a transformer": lambda: scored(
        STEPS.step_sklearn("a", transformer=FunctionTransformer(bent))
    ),
    "function in an estimator": lambda: scored(
        model=sklearn_model(
            TransformedTargetRegressor(Ridge(), func=bent, inverse_func=abs, check_inverse=False)
        )
    ),
    "estimator in one row": lambda: scored(model=sklearn_model(Line(where="row"))),
    "estimator in one fold": lambda: own_model("fold"),
    "estimator in one candidate": lambda: own_model("candidate"),
    "metric in one row": lambda: scored(metrics=new_numeric_metric(worst_error)),
    "tailor in one row": lambda: scored(
        adjust=tailor().adjust_predictions_custom(**{".pred": floored})
    ),
    "tailor of classes": lambda: scored(
        recipe("y ~ a + b", data=CLASSES),
        logistic_reg(),
        tailor().adjust_predictions_custom(
            **{".pred_high": tempered, ".pred_low": lambda d: 1 - d[".pred_high"]}
        ),
        vfold_cv(CLASSES, v=2, seed=1),
        metrics=mn_log_loss,
    ),
    "dask": lambda: on_dask(STEPS.step_mutate(z=lambda d: bent_in_one_row(d.a))),
    "dask, run early": lambda: on_dask(SCALED.step_mutate(z=lambda d: bent_in_one_row(d.a))),
}


def scores(results):
    return results.collect_metrics(summarize=False)


def restored(results):
    found = [line.split() for line in results.explain().splitlines() if "the checkpoint" in line]
    return int(found[0][0]) / int(found[0][3]) if found else 0


@pytest.mark.parametrize("case", CASES)
def test_work_is_kept_until_the_code_computes_something_else(case, tmp_path):
    run = CASES[case]()
    first, again = run(checkpoint=tmp_path), run(checkpoint=tmp_path)
    assert restored(again) == 1
    assert_frame_equal(scores(again), scores(first), check_exact=True)
    state["edited"] = 1
    resumed, fresh = run(checkpoint=tmp_path), run()
    assert not scores(fresh).equals(scores(first))
    assert_frame_equal(scores(resumed), scores(fresh), check_exact=True)


def test_a_module_that_is_edited_and_then_put_back(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(text):
        (tmp_path / "shapes.py").write_text(text)
        importlib.invalidate_caches()
        shapes = importlib.import_module("shapes")
        del sys.modules["shapes"]
        return scored(SCALED.step_mutate(z=shapes.f))(checkpoint=tmp_path / "search")

    assert restored(run("def f(d): return d.b**2")) == 0
    assert restored(run("def f(d): return d.b**3")) == 0
    assert restored(run("def f(d): return d.b * d.b  # the first, in other words")) == 1


def test_resuming_repeats_only_a_few_fits(tmp_path):
    for run, counter, repeats in [
        (own_model(""), "fits", 6),
        (scored(model=sklearn_model(Line())), "fits", 2),
        (scored(STEPS.add_step(StepPower(terms="a", k=tune())), grid=GRID), "preps", 6),
    ]:
        run(checkpoint=tmp_path)
        state.clear()
        explained = run(checkpoint=tmp_path).explain()
        assert state[counter] == repeats
        assert (f"took {repeats} more fits" in explained) == (counter == "fits")


def test_a_larger_and_a_smaller_grid_keep_only_what_was_checked(tmp_path):
    def run(grid, **options):
        return scored(model=sklearn_model(Line(where="fold"), k=tune()), grid=grid)(**options)

    run(GRID[1:], checkpoint=tmp_path)
    assert restored(run(GRID, checkpoint=tmp_path)) == 2 / 3
    state["edited"] = 1
    for at in range(3):
        one = GRID[at : at + 1]
        run(GRID, checkpoint=(folder := tmp_path / str(at)))
        state["edited"] ^= 1
        assert_frame_equal(scores(run(one, checkpoint=folder)), scores(run(one)))


def test_an_estimator_that_fails_in_most_folds_is_checked_where_it_works(tmp_path):
    run = scored(model=sklearn_model(Line(where="unfailing")))
    with pytest.warns(RecipesWarning):
        first = run(checkpoint=tmp_path)
    state["edited"] = 1
    with pytest.warns(RecipesWarning):
        resumed, fresh = run(checkpoint=tmp_path), run()
    assert not scores(fresh).equals(scores(first))
    assert_frame_equal(scores(resumed), scores(fresh))


def test_lambdas_in_a_grid_are_told_apart(tmp_path):
    functions = [lambda x: x**2, lambda x: 1 / x]
    steps = STEPS.step_sklearn("a", transformer=FunctionTransformer(tune("f")))
    run = scored(steps, grid=pd.DataFrame({"f": functions}))
    first, again = run(checkpoint=tmp_path), run(checkpoint=tmp_path)
    assert restored(again) == 1
    assert_frame_equal(scores(again), scores(first))


def test_a_changed_metric_scores_the_kept_predictions(tmp_path):
    run = scored(metrics=new_numeric_metric(worst_error))
    run(checkpoint=tmp_path)
    state["edited"] = 1
    resumed = run(checkpoint=tmp_path)
    assert restored(resumed) == 1
    with pytest.raises(RecipesError, match="save_pred"):
        resumed.collect_predictions()


@pytest.mark.parametrize("search", ["race", "bayes", "nested", "workers"])
def test_every_search_notices_a_change(search, tmp_path):
    flow = workflow(STEPS, sklearn_model(Line(where="row"), k=tune()))
    ranges = flow.extract_parameter_set_dials().update(k=penalty((-1, 1)))
    halves = functools.partial(vfold_cv, v=2, seed=1)

    def run(**options):
        if search == "race":
            return flow.tune_race_anova(FOLDS, grid=GRID, seed=1, **options)
        if search == "bayes":
            return flow.tune_bayes(FOLDS, initial=2, iter=2, param_info=ranges, seed=1, **options)
        if search == "nested":
            nested = nested_cv(DATA, halves, halves)
            return flow.tune_nested(nested, grid=GRID, select="best", seed=1, **options)
        with joblib.parallel_config(backend="threading"):
            return flow.tune_grid(FOLDS, grid=GRID, seed=1, n_jobs=2, **options)

    first, fits = run(checkpoint=tmp_path), state["fits"]
    run(checkpoint=tmp_path)
    assert state["fits"] - fits < fits / 2
    state["edited"] = 1
    fresh = run()
    assert not scores(fresh).equals(scores(first))
    assert_frame_equal(scores(run(checkpoint=tmp_path)), scores(fresh))


def test_lost_evidence_means_that_the_work_is_done_again(tmp_path):
    own_model("")(checkpoint=tmp_path)
    next(tmp_path.glob("*/*.evidence")).write_bytes(b"torn")
    assert restored(own_model("")(checkpoint=tmp_path)) == 0


def test_another_process_keeps_the_work_of_every_kind_of_code(tmp_path):
    script = """
        import sys
        from sklearn.linear_model import Ridge
        from recipes_py import *

        class Mine(Ridge): ...

        iris = load_dataset("iris")
        steps = recipe("Petal.Width ~ .", data=iris)
        steps = steps.step_mutate(z=lambda d: d["Sepal.Length"] ** 2)
        steps = steps.step_normalize(where(lambda c: c.name == "Sepal.Width"))
        adjusted = tailor().adjust_predictions_custom(twice=lambda d: 2 * d[".pred"])
        flow = workflow(steps.step_dummy("Species"), sklearn_model(Mine()), adjusted)
        metric = new_numeric_metric(lambda truth, estimate: (truth - estimate).max())
        folds = vfold_cv(iris, v=3, seed=1)
        print(flow.fit_resamples(folds, metrics=metric, checkpoint=sys.argv[1]).explain())
    """
    command = [sys.executable, "-c", textwrap.dedent(script), str(tmp_path)]
    assert b"the checkpoint" not in subprocess.check_output(command)
    assert b"3 of the 3 fits came from" in subprocess.check_output(command)


def test_only_known_libraries_go_unchecked():
    exec("class Mine: ...", nameless := {})
    known = [np.log, str.upper, Ridge(), FunctionTransformer(np.sqrt), metric_set(rmse, mae)]
    own = [bent, np.frompyfunc(bent, 1, 1), np.vectorize(bent), {}.get, DATA.a.map, Counting()]
    assert not any(map(holds_own_code, known))
    assert all(map(holds_own_code, [*own, functools.cache(bent), nameless["Mine"](), {1: [bent]}]))
