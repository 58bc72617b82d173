"""What a mode decides, and the kinds and columns that warnings and errors carry."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from support import simulated

from recipes_py import *
from recipes_py.errors import ArgumentError, InputError, RecipesWarning
from recipes_py.modes import MODES

DATA = simulated(40, 2, 1).filter(regex="^[xy]").assign(k=["a", "b"] * 20)
FLOWS = {
    "regression": workflow("y ~ x0 + x1", linear_reg()),
    "classification": workflow("k ~ x0 + x1", logistic_reg()),
    "partition": workflow("~ x0 + x1", hier_clust(num_clusters=2)),
}
VERBS = {"silhouette": "partition", "sse_total": "partition", "int_conformal_split": "regression"}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("verb", VERBS)
def test_a_fit_has_only_the_verbs_of_its_mode(mode, verb):
    fit = pickle.loads(pickle.dumps(FLOWS[mode].fit(DATA)))
    assert hasattr(fit, verb) == (verb in dir(fit)) == (VERBS[verb] == mode)
    if VERBS[verb] != mode:
        with pytest.raises(ArgumentError, match="makes no clusters|are for regression"):
            getattr(fit, verb)


def test_clusters_have_no_outcome_in_their_results():
    results = FLOWS["partition"].fit_resamples(vfold_cv(DATA, v=2, seed=1), save_pred=True)
    assert list(results.collect_predictions()) == [".pred_cluster", "id", ".row", ".config"]
    assert results.collect_metrics()["n"].tolist() == [2, 2]


def test_a_warning_carries_its_kind_and_columns():
    prepped = recipe("y ~ .", DATA).step_dummy("k").prep()
    with pytest.warns(RecipesWarning) as caught:
        prepped.bake(DATA.assign(k="new"))
    assert [each.message.kind for each in caught] == ["missing results"]
    with pytest.warns(RecipesWarning) as caught:
        FLOWS["regression"].fit(DATA.assign(x1=DATA["x1"].mask(DATA.index == 3)))
    warning = pickle.loads(pickle.dumps(caught[0].message))
    assert (warning.kind, warning.columns) == ("rows dropped for missing values", ("x1",))


@pytest.mark.parametrize("column", ["k", "nowhere"])
def test_an_error_carries_its_step_and_columns(column):
    with pytest.raises(InputError) as caught:
        recipe("y ~ .", DATA).step_log(column).prep()
    assert (caught.value.location, caught.value.columns) == ("step_log", (column,))


def test_planning_does_not_hide_a_fault_in_the_package(monkeypatch):
    from recipes_py.steps.transforms.elementwise import StepSqrt

    calls = []
    monkeypatch.setattr(StepSqrt, "prep", lambda *given: calls.append(1) or 1 / 0)
    flow = workflow(
        recipe("y ~ x0", DATA.assign(x0=np.exp(DATA["x0"]))).step_sqrt("x0"), linear_reg()
    )
    with pytest.raises(ZeroDivisionError):
        flow.fit_resamples(vfold_cv(pd.DataFrame(DATA), v=2, seed=1))
    assert calls == [1]


@pytest.mark.parametrize("order", [["y", "x0", "tags"], ["tags", "y", "x0"]])
def test_a_column_of_lists_passes_through(order):
    data = DATA.assign(tags=[["a", "b"], ["c"]] * 20)[order]
    assert "tags" in recipe("y ~ .", data).step_zv(all_predictors()).prep().bake()


class Brittle(Ridge):
    def fit(self, x, y):
        if self.alpha == 7:
            raise RuntimeError("too brittle")
        return super().fit(x, y)


def test_a_candidate_that_fails_counts_as_a_fit(tmp_path):
    steps = recipe("y ~ x0 + x1", DATA).step_normalize(all_predictors())
    flow, folds = workflow(steps, sklearn_model(Brittle(), alpha=tune())), vfold_cv(DATA, 2, seed=1)
    for _ in range(2):
        with pytest.warns(RecipesWarning, match="2 fits failed"):
            results = flow.tune_grid(
                folds, grid=pd.DataFrame({"alpha": [1, 7]}), checkpoint=tmp_path
            )
        assert "fitted once per candidate and fold" in results.explain()
        assert "row-wise" not in results.explain()
