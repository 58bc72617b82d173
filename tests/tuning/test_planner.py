"""The plan gives what the plain loop gives, and no fold learns from its assessment rows."""

import itertools
import tracemalloc
from collections import Counter

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import counts, merged_folds, pcr_workflow, quiet, simulated
from threadpoolctl import threadpool_info, threadpool_limits

from recipes_py import *
from recipes_py.steps.scaling import StepNormalize

METRICS = metric_set(rmse, mae, rsq_trad)


def both_ways(wf, folds, grid):
    with quiet():
        return [
            wf.tune_grid(folds, grid=grid, metrics=METRICS, save_pred=True, reuse=reuse)
            for reuse in (True, False)
        ]


def assert_same(planned, plain, merged=None):
    """By default, all the planned run's folds must have worked from moments."""
    assert merged_folds(planned) == (len(planned.resamples) if merged is None else merged)
    assert merged_folds(plain) == 0
    tables = [results.collect_metrics(summarize=False) for results in (planned, plain)]
    assert tables[0][".estimate"].notna().all()
    pd.testing.assert_frame_equal(*tables, rtol=1e-8, atol=1e-12)
    predictions = [results.collect_predictions() for results in (planned, plain)]
    typical = predictions[1][".pred"].abs().median()
    pd.testing.assert_frame_equal(*predictions, rtol=1e-8, atol=1e-8 * typical)
    notes = [results.collect_notes().drop(columns="note") for results in (planned, plain)]
    pd.testing.assert_frame_equal(*notes)


def with_outlier(data, random):
    data.loc[random.integers(len(data)), "x1"] = 1e12
    return data


def constant_but_for_one_row(data, random):
    return data.assign(x1=np.where(data.index == random.integers(len(data)), 2.0, 0.1))


def balanced(data, random):
    cells = np.array(list(itertools.product("abc", "uv")))
    return data.assign(**dict(zip("gh", np.resize(cells, (len(data), 2)).T, strict=True)))


HAZARDS = {
    "none": lambda data, random: data,
    "offset": lambda data, random: data.assign(x0=data["x0"] + 1e8),
    "scales": lambda data, random: data.assign(x0=data["x0"] * 1e18, x1=data["x1"] * 1e-18),
    "outlier": with_outlier,
    "constant in a fold": constant_but_for_one_row,
    "collinear": lambda data, random: data.assign(total=data["x0"] + 2 * data["x2"]),
    "balanced": balanced,
    "rare level": lambda data, random: data.assign(
        g=["rare"] + ["a", "b"] * (len(data) // 2 - 1) + ["a"]
    ),
    "missing outcomes": lambda data, random: data.assign(
        y=data["y"].mask(random.random(len(data)) < 0.15)
    ),
}
LEADING = {
    "none": lambda r: r,
    "log": lambda r: r.step_log("x2", signed=True),
    "log outcome": lambda r: r.step_log("y", offset=50),
    "normalize outcome": lambda r: r.step_normalize("y"),
    "rm": lambda r: r.step_rm("x3"),
    "novel": lambda r: r.step_novel(all_nominal_predictors()),
    "zv": lambda r: r.step_zv(all_predictors()),
    "naomit": lambda r: r.step_naomit("y"),
    "normalize first": lambda r: r.step_normalize(all_numeric_predictors()),
    "zv, then novel": lambda r: r.step_zv(all_predictors()).step_novel(all_nominal_predictors()),
    "log after centring": lambda r: r.step_center("x0", "x2").step_log("x2", "x3", signed=True),
    "log outcome later": lambda r: r.step_center("x0").step_log("y", offset=50),
    "where": lambda r: r.step_center(where(lambda column: column.name == "x2")),
}
SCALING = {
    "normalize": lambda r: r.step_normalize(all_predictors()),
    "zv": lambda r: r.step_zv(all_predictors()).step_normalize(all_predictors()),
    "two steps": lambda r: r.step_center(all_predictors()).step_scale(all_predictors()),
}
TRAILING = {
    "none": lambda r: r,
    "normalize": lambda r: r.step_normalize(all_predictors()),
    "log": lambda r: r.step_log(starts_with("PC"), signed=True),
    "rm": lambda r: r.step_rm(any_of("PC2")),
    "pca": lambda r: r.step_pca(starts_with("PC"), num_comp=2, prefix="Again"),
}


@settings(max_examples=120)
@given(
    seed=st.integers(0, 10_000),
    shape=st.sampled_from([(48, 5), (24, 30), (90, 8)]),
    hazards=st.lists(st.sampled_from(list(HAZARDS)), max_size=2, unique=True),
    leading=st.sampled_from(list(LEADING)),
    scaling=st.sampled_from(list(SCALING)),
    trailing=st.sampled_from(list(TRAILING)),
    one_hot=st.booleans(),
    partial=st.booleans(),
    grid=st.sampled_from(
        [{"num_comp": [0, 1, 3, 40]}, {"num_comp": [1, 2, 4]}, {"threshold": [0.3, 0.9, 1]}]
    ),
)
def compare_planned_with_plain(
    tally, seed, shape, hazards, leading, scaling, trailing, one_hot, partial, grid
):
    # Undoing the logarithm of a prediction near 1e12 overflows.
    assume(not ("log outcome" in leading and "outlier" in hazards))
    data, random = simulated(*shape, seed), np.random.default_rng(seed)
    for hazard in hazards:
        data = HAZARDS[hazard](data, random)
    steps = LEADING[leading](recipe("y ~ .", data=data))
    steps = SCALING[scaling](steps.step_dummy(all_nominal_predictors(), one_hot=one_hot))
    terms = all_predictors() - "x4" if partial else all_predictors()
    steps = TRAILING[trailing](steps.step_pca(terms, **dict.fromkeys(grid, tune())))
    folds = vfold_cv(data, v=3, seed=seed)
    planned, plain = both_ways(workflow(steps, linear_reg()), folds, pd.DataFrame(grid))
    assert_same(planned, plain, merged := merged_folds(planned))
    tally[merged] += 1


def test_planned_equals_plain():
    compare_planned_with_plain(tally := Counter())
    assert tally[3] >= tally.total() / 2, tally


@pytest.mark.parametrize("hazard", [name for name in HAZARDS if name != "scales"])
@pytest.mark.parametrize("arguments", [{}, {"scale": True}, {"center": False}], ids=str)
def test_pca_without_normalizing(hazard, arguments):
    data = HAZARDS[hazard](simulated(rows=48), np.random.default_rng(1))
    steps = recipe("y ~ .", data=data).step_dummy(all_nominal_predictors())
    steps = steps.step_pca(all_predictors(), num_comp=tune(), **arguments)
    planned, plain = both_ways(
        workflow(steps, linear_reg()), vfold_cv(data, v=4, seed=1), counts(1, 2, 5)
    )
    assert "used shared sums" in planned.explain()
    assert_same(planned, plain)


LATE_STEPS = {
    "dummy": lambda r: r.step_normalize(all_numeric_predictors()).step_dummy("g", "h"),
    "zv": lambda r: (
        r.step_zv(all_predictors()).step_novel("g").step_dummy("g", "h").step_zv("g_new")
    ),
    "rm": lambda r: r.step_scale("x0").step_rm("h").step_dummy(all_nominal_predictors()),
    "outcome": lambda r: r.step_center("x0").step_dummy("g", "h").step_log("y", offset=50),
    "others": lambda r: r.step_center("x0").step_interact("~ x1:g").step_dummy("g", "h"),
}


@pytest.mark.parametrize("name", LATE_STEPS)
@pytest.mark.parametrize("gaps", [False, True])
def test_row_wise_steps_after_affine_ones_keep_the_merged_path(name, gaps):
    data = balanced(simulated(rows=72), None)
    data = HAZARDS["missing outcomes" if gaps else "none"](data, np.random.default_rng(1))
    steps = LATE_STEPS[name](recipe("y ~ .", data=data)).step_pca(all_predictors(), num_comp=tune())
    planned, plain = both_ways(
        workflow(steps, linear_reg()), vfold_cv(data, v=4, seed=1), counts(1, 3, 6)
    )
    assert "In 4 folds, the fit used shared" in planned.explain()
    assert_same(planned, plain)


def test_a_category_that_is_constant_in_one_fold_goes_in_that_fold_alone():
    data = simulated().assign(g=["rare"] + ["usual"] * 59)
    steps = recipe("y ~ .", data=data).step_zv(all_predictors()).step_dummy(all_nominal())
    wf = workflow(steps.step_pca(all_predictors(), num_comp=tune()), linear_reg())
    planned, plain = both_ways(wf, vfold_cv(data, v=4, seed=1), counts(1, 6))
    assert "In 4 folds, the fit used shared" in planned.explain()
    assert_same(planned, plain)


@pytest.mark.parametrize("hazard", HAZARDS)
@pytest.mark.parametrize("arguments", [{}, {"scale": True}], ids=str)
def test_wide_data(hazard, arguments):
    data = HAZARDS[hazard](simulated(rows=30, columns=80), np.random.default_rng(1))
    steps = recipe("y ~ .", data=data).step_dummy(all_nominal_predictors())
    steps = steps if arguments else steps.step_normalize(all_predictors())
    steps = steps.step_pca(all_predictors(), num_comp=tune(), **arguments)
    folds = vfold_cv(data, v=3, seed=1)
    assert_same(*both_ways(workflow(steps, linear_reg()), folds, counts(1, 5, 12)))


@pytest.mark.parametrize("model", ["pca", "pls", "lasso"])
def test_wide_data_builds_no_matrix_of_columns_by_columns(model):
    data = simulated(rows=20, columns=4000)
    steps = recipe("y ~ .", data=data).step_normalize(all_predictors())
    if model == "lasso":
        wf, grid = workflow(steps, linear_reg(engine="glmnet", penalty=tune())), {"penalty": [0.3]}
    else:
        steps = getattr(steps, f"step_{model}")(all_predictors(), num_comp=tune())
        wf, grid = workflow(steps, linear_reg()), {"num_comp": [1, 3]}
    tracemalloc.start()
    try:
        with quiet():
            wf.tune_grid(vfold_cv(data, v=3, seed=1), grid=pd.DataFrame(grid)).fit_best()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4000**2 * 8 / 2


@pytest.mark.parametrize("shape", [(4000, 100), (90, 4500)])
def test_folds_side_by_side_give_what_one_thread_gives(shape):
    data = simulated(*shape)
    wf, folds, tables = pcr_workflow("y ~ .", data), vfold_cv(data, v=4, seed=1), []
    for threads in (1, 3):
        with threadpool_limits(threads):
            before = threadpool_info()
            tables.append(wf.tune_grid(folds, grid=counts(1, 20)).collect_metrics(False))
            assert threadpool_info()[: len(before)] == before
    pd.testing.assert_frame_equal(*tables, check_exact=True)


def test_many_threads_hold_no_more_predictions_than_a_few():
    data = simulated(50_000, 30)
    wf = workflow(recipe("y ~ .", data), linear_reg(penalty=tune(), mixture=0).set_engine("glmnet"))
    folds, grid = vfold_cv(data, seed=1), pd.DataFrame({"penalty": np.geomspace(0.01, 10, 840)})
    one_folds_predictions = 5000 * 840 * 8
    with threadpool_limits(10):
        tracemalloc.start()
        try:
            wf.tune_grid(folds, grid=grid, metrics=rmse)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert peak < 5 * one_folds_predictions


def test_spectra_at_100_components():
    data = load_dataset("meats").drop(columns=["water", "protein"])
    assert_same(
        *both_ways(pcr_workflow("fat ~ .", data), vfold_cv(data, seed=1), counts(1, 30, 99, 100))
    )


def test_tied_components_in_every_fold():
    data = pd.DataFrame(list(itertools.product("abcd", "uvw")) * 6, columns=["g", "h"])
    data = data.assign(cell=data["g"] + data["h"], y=simulated(rows=72)["y"])
    folds = vfold_cv(data, v=3, strata="cell", pool=0, seed=1)
    assert_same(*both_ways(pcr_workflow("y ~ g + h", data), folds, counts(1, 2, 3, 4, 5)))


def test_two_tuned_steps_and_repeats():
    data = simulated(columns=8)
    steps = recipe("y ~ .", data=data).step_pca(matches("x[0-3]"), num_comp=tune("a"), prefix="A")
    steps = steps.step_pca(matches("x[4-7]"), num_comp=tune("b"), prefix="B")
    grid = grid_regular(a=num_comp((0, 3)), b=num_comp((1, 4)), levels=4)
    assert_same(
        *both_ways(workflow(steps, linear_reg()), vfold_cv(data, 3, repeats=2, seed=1), grid)
    )


def test_candidates_that_lose_different_rows_are_fitted_apart():
    data = simulated(rows=200)
    steps = recipe("y ~ .", data=data).step_pca(all_predictors(), num_comp=tune())
    wf = workflow(steps.step_log(any_of("PC3"), offset=1), linear_reg())
    assert_same(*both_ways(wf, vfold_cv(data, v=3, seed=1), counts(1, 2, 3, 4)), merged=0)


@pytest.mark.parametrize("reuse", [True, False])
def test_naming_a_component_that_a_candidate_lacks(reuse):
    data = simulated()
    steps = recipe("y ~ .", data=data).step_pca(all_predictors(), num_comp=tune()).step_rm("PC3")
    with pytest.raises(ColumnError, match="step_rm: there is no column 'PC3'"):
        workflow(steps, linear_reg()).tune_grid(
            vfold_cv(data, seed=1), grid=counts(2, 4), reuse=reuse
        )


@settings(max_examples=25)
@given(
    seed=st.integers(0, 10_000),
    shape=st.sampled_from([(48, 5), (24, 30)]),
    scaling=st.sampled_from(list(SCALING)),
    size=st.sampled_from([1, 1e6, 1e18]),
    reuse=st.booleans(),
)
def test_assessment_rows_teach_a_fold_nothing(seed, shape, scaling, size, reuse):
    data = simulated(*shape, seed)
    witness, *others = vfold_cv(data, v=3, seed=seed).splits[0].out_id
    changed = data.copy()
    changed.iloc[others] = size * np.random.default_rng(seed).normal(
        size=(len(others), data.shape[1])
    )
    changed.loc[witness, "y"] = size
    predictions = []
    for frame in (data, changed):
        steps = SCALING[scaling](recipe("y ~ .", data=frame)).step_pca(
            all_predictors(), num_comp=tune()
        )
        with quiet():
            results = workflow(steps, linear_reg()).tune_grid(
                vfold_cv(frame, v=3, seed=seed), grid=counts(1, 4), save_pred=True, reuse=reuse
            )
        table = results.collect_predictions()
        predictions.append(table.loc[table[".row"] == witness, ".pred"])
    np.testing.assert_allclose(*predictions, rtol=1e-12)


PREPS = []


@attrs.frozen(kw_only=True)
class StepCounted(Step):
    """Declares nothing to the planner."""

    def prep(self, x, context):
        PREPS.append(len(x))
        return StepNormalize().prep(x, context)


def test_steps_before_the_tuned_one_are_prepped_once_per_fold(hitters):
    steps = recipe("Salary ~ .", data=hitters).step_dummy(all_nominal_predictors())
    steps = steps.add_step(StepCounted(terms=all_predictors())).step_pca(
        all_predictors(), num_comp=tune()
    )
    folds = vfold_cv(hitters, v=4, seed=1)
    PREPS.clear()
    planned, plain = both_ways(workflow(steps, linear_reg()), folds, counts(1, 2, 3))
    sizes = [len(split.in_id) for split in folds]
    assert sizes + np.repeat(sizes, 3).tolist() == PREPS
    assert_same(planned, plain)
    assert planned.explain().splitlines()[:5] == [
        "3 candidates on 4 folds.",
        "step_dummy: row-wise, run once for all folds.",
        "step_counted: prepped once per fold.",
        "step_pca: prepped once per fold, for all its settings at once.",
        "linear_reg: fitted once per fold, as a path of candidates.",
    ]
    assert "Nothing was shared" in plain.explain()


@pytest.mark.parametrize("step", ["step_pca", "step_pls"])
@pytest.mark.parametrize("noise", [1e-2, 1e-4, 1e-7, 0])
def test_unscaled_spectra(step, noise):
    meats = load_dataset("meats")[:120]
    channels = np.linspace(0, 99, 300)
    x = np.array([np.interp(channels, range(100), row) for row in meats.filter(like="x_").values])
    x += np.random.default_rng(1).normal(scale=noise, size=x.shape)
    data = pd.DataFrame(x).add_prefix("x").assign(y=meats["fat"].to_numpy())
    steps = getattr(recipe("y ~ .", data=data), step)(all_predictors(), num_comp=tune())
    folds = vfold_cv(data, v=4, seed=1)
    assert_same(*both_ways(workflow(steps, linear_reg()), folds, counts(1, 8, 15)))


def test_wide_pls_explains_what_nipals_does():
    from sklearn.cross_decomposition import PLSRegression

    data = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 200))).add_prefix("x")
    theirs = PLSRegression(3, scale=False).fit(x := data.drop(columns="x0"), data["x0"])
    parts = (theirs.x_scores_**2).sum(axis=0) * (theirs.x_loadings_**2).sum(axis=0)
    shares = 100 * parts.cumsum() / ((x - x.mean()) ** 2).to_numpy().sum()
    np.testing.assert_allclose(plsr("x0 ~ .", data, ncomp=3).explained_variance()["X"], shares)
