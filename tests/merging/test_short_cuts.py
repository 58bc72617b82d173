"""Every step, engine and resampler gives by the plan what the plain loop gives."""

import pickle
from collections import Counter
from functools import partial
from math import log

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rule_cases import (
    ENGINES,
    RESAMPLERS,
    STEPS,
    both_ways,
    data_for,
    flow_for,
    predicted,
    reach_of,
    same_or_refused,
    saved_predictions,
)
from support import counts, merged_folds, quiet, simulated

from recipes_py import *
from recipes_py.numerics.statistics.moments import Moments, merged
from recipes_py.numerics.statistics.runs import Runs

NUMBERS, LEVELS, ALL = all_numeric_predictors(), all_nominal_predictors(), all_predictors()


SMOOTH = ("discrim_", "probit", "lm", "glm", "logistic_", "multinom", "poisson", "pls_")
MERGED_FOLDS = {name: 0 for name in ENGINES if not name.startswith(SMOOTH)} | {
    "step_lag": 1,
    "step_cut": 0,
    "step_indicate_na": 0,
    "step_filter_missing": 0,
    "step_arrange": 0,
}
"""The cases in which not both folds work from moments."""


@pytest.mark.parametrize("name", [*STEPS, *ENGINES])
def test_every_step_and_engine(name):
    data = data_for(name, 90)
    flow, folds = flow_for(name, data), vfold_cv(data, v=2, seed=1)
    run = partial(flow.fit_resamples, folds, seed=1)
    if name == "check_range":
        assert same_or_refused(run) is None
        return
    results = both_ways(run, MERGED_FOLDS.get(name))
    if name in ENGINES or reach_of(name) == "own":
        with quiet():
            alone = predicted(flow.fit(folds[0].analysis()), folds[0].assessment())
        ours, both = saved_predictions(results)[: len(alone)], ~np.isnan(alone)
        np.testing.assert_allclose(ours[:, : alone.shape[1]][both], alone[both], 1e-8, 1e-8)


def everyday(rows, seed, columns=4):
    """Gaps, ties, a far-off column, rare levels and booleans."""
    random = np.random.default_rng(seed)
    data = simulated(rows, columns, seed)
    return data.assign(
        x0=(data["x0"] + 1e7).mask(random.random(rows) < 0.1),
        x1=data["x1"].round().mask(random.random(rows) < 0.2),
        lopsided=1.0 * (random.random(rows) < 0.04),
        twin=2 * data["x2"],
        g=random.choice(["A", "b", "c", "d", None], rows, p=[0.03, 0.5, 0.3, 0.07, 0.1]),
        h=pd.Categorical(random.choice(list("uvw"), rows), list("tuvw"), ordered=seed % 2 == 0),
        flag=random.random(rows) < 0.4,
        y2=data["x3"] + random.normal(size=rows),
        n=random.integers(0, 4, rows),
        k=np.where(data["y"] + 3 * random.normal(size=rows) > 0, "yes", "no"),
    )


FILLS = {
    "mean": lambda s: s.step_impute_mean(NUMBERS).step_unknown("g"),
    "median": lambda s: s.step_impute_median(NUMBERS).step_impute_mode("g"),
    "trimmed": lambda s: s.step_unknown("g").step_impute_mean(NUMBERS, trim=0.2),
    "marked": lambda s: s.step_indicate_na("x0").step_impute_median(NUMBERS).step_unknown("g"),
    "dropped": lambda s: s.step_naomit(ALL).step_impute_mean(NUMBERS).step_unknown("g"),
}
ANYWHERE = {
    "other": lambda s: s.step_other(any_of("g", "h"), threshold=0.1),
    "novel": lambda s: s.step_novel(any_of("g", "h")),
    "unorder": lambda s: s.step_unorder(any_of("h")),
    "range": lambda s: s.step_range(NUMBERS),
    "stretch": lambda s: s.step_range(NUMBERS, min=-1, max=2, clipping=False),
    "normalize": lambda s: s.step_normalize(NUMBERS),
    "center": lambda s: s.step_center(NUMBERS),
    "zv": lambda s: s.step_zv(ALL),
    "nzv": lambda s: s.step_nzv(ALL),
    "corr": lambda s: s.step_corr(NUMBERS, threshold=0.8),
    "missing": lambda s: s.step_filter_missing(ALL - "g", threshold=0.18),
    "rm": lambda s: s.step_rm(any_of("x3")),
    "log": lambda s: s.step_log(any_of("x2"), signed=True),
    "yeo": lambda s: s.step_YeoJohnson(NUMBERS),
    "box": lambda s: s.step_BoxCox(NUMBERS, num_unique=2),
    "rank": lambda s: s.step_percentile(any_of("x3")),
}
DUMMIES = {
    "treatment": lambda s: s.step_dummy(LEVELS),
    "one_hot": lambda s: s.step_dummy(LEVELS, one_hot=True),
    "sum": lambda s: s.step_dummy(LEVELS, contrasts="contr.sum"),
}
SOME = st.lists(st.sampled_from(list(ANYWHERE)), max_size=2, unique=True)


@settings(max_examples=150)
@given(
    seed=st.integers(0, 1000),
    shape=st.sampled_from([(70, 4), (70, 4), (45, 50)]),
    before=SOME,
    fill=st.sampled_from(list(FILLS)),
    between=SOME,
    dummy=st.sampled_from(list(DUMMIES)),
    after=SOME,
    last=st.sampled_from(["step_pca", "step_pls"]),
    outcome=st.sampled_from(["y", "y", "y + y2", "k"]),
    weights=st.sampled_from([None, None, frequency_weights("n"), importance_weights("n")]),
    unlabelled=st.booleans(),
    resampler=st.sampled_from(["vfold_cv", "mc_cv", "bootstraps", "rolling_origin"]),
)
def compare_mixes_of_everyday_steps(
    tally,
    seed,
    shape,
    before,
    fill,
    between,
    dummy,
    after,
    last,
    outcome,
    weights,
    unlabelled,
    resampler,
):
    data = everyday(shape[0], seed, shape[1])
    if unlabelled:
        data = data.assign(y=data["y"].mask(data.index % 9 == 4))
    others = " - ".join(name for name in ("y", "y2", "k", "n") if name not in outcome.split())
    steps = recipe(f"{outcome} ~ . - {others}", data, case_weights=weights)
    first = [name for name in before if name != "novel" and (name, fill) != ("other", "median")]
    for add in (
        *map(ANYWHERE.get, first),
        FILLS[fill],
        *(ANYWHERE[name] for name in between if name not in first),
        DUMMIES[dummy],
        *map(ANYWHERE.get, after),
    ):
        steps = add(steps)
    steps = getattr(steps.step_normalize(ALL), last)(ALL, num_comp=tune())
    model = (
        logistic_reg(engine="glmnet", penalty=0.1, mixture=0) if outcome == "k" else linear_reg()
    )
    flow, folds = workflow(steps, model), RESAMPLERS[resampler](data)
    results = same_or_refused(lambda **how: flow.tune_grid(folds, grid=counts(1, 3), **how))
    tally["refused" if results is None else merged_folds(results) == len(results.resamples)] += 1


def test_any_mix_of_everyday_steps():
    compare_mixes_of_everyday_steps(tally := Counter())
    # Hypothesis draws other cases whenever the source changes, so these are shares, not counts.
    assert tally[True] >= tally.total() / 2, tally
    assert tally["refused"] <= tally.total() / 5, tally


@pytest.mark.parametrize("resampler", RESAMPLERS)
def test_every_resampler_keeps_the_short_cut(resampler):
    data = everyday(60, 1)
    steps = FILLS["median"](recipe("y ~ . - y2 - n", data)).step_other("g").step_dummy(LEVELS)
    steps = steps.step_nzv(ALL).step_range(ALL).step_pca(ALL, num_comp=tune())
    folds = RESAMPLERS[resampler](data)
    flow = workflow(steps, linear_reg())
    text = both_ways(lambda **how: flow.tune_grid(folds, grid=counts(3), **how)).explain()
    assert "in place of the rows" in text
    assert "rows were needed" not in text


@pytest.mark.parametrize("model", [linear_reg(), logistic_reg()], ids=["lm", "glm"])
def test_levels_reach_a_linear_model_without_the_rows(model):
    data = everyday(200, 3).dropna().reset_index(drop=True)
    outcome = "y" if model.model == "linear_reg" else "k"
    steps = recipe(f"{outcome} ~ g + x1 + x2 + x3 + h", data).step_pca(NUMBERS, num_comp=tune())
    flow, folds = workflow(steps, model), vfold_cv(data, v=4, seed=1)
    results = both_ways(lambda **how: flow.tune_grid(folds, grid=counts(1, 2), **how))
    assert "In 4 folds, the fit used shared" in results.explain()


def test_statistics_hold_no_rows_and_can_be_sent():
    x = np.random.default_rng(0).normal(size=(5000, 3))
    whole = merged([Moments.of(part, root=True) for part in np.split(x, 5)])
    sent = pickle.dumps(whole.summary([]).take(np.arange(2)))
    assert len(sent) < 3000
    root = pickle.loads(sent).root("a test")
    np.testing.assert_allclose(root.T @ root, np.cov(x[:, :2].T) * 4999)


@pytest.mark.parametrize(
    "runs",
    [
        lambda n: [run for at in range(n) for run in (range(at), range(at + 1, n))],
        lambda n: [range(at, at + n // 3) for at in range(n - n // 3)],
    ],
    ids=["folds", "windows"],
)
def test_merging_grows_with_the_blocks_and_not_their_square(runs):
    merges, size = [], 1000
    blocks = Runs([{at} for at in range(size)], lambda two: merges.append(1) or set().union(*two))
    for run in runs(size):
        parts = blocks.parts(run)
        assert sorted(at for part in parts for at in part) == list(run)
    assert len(merges) <= 3 * size


@pytest.fixture
def short_runs(monkeypatch):
    """Runs of 150 rows, where a real one has thousands."""

    def chunks(rows, *_, **__):
        return [slice(start, start + 150) for start in range(0, rows, 150)]

    for module in ("tuning.execution.merged", "merging.source"):
        monkeypatch.setattr(f"recipes_py.{module}.row_chunks", chunks)


@pytest.mark.parametrize("resampler", [mc_cv, bootstraps, lambda d, **o: vfold_cv(d, v=2, seed=1)])
def test_long_folds_share_blocks_and_are_predicted_in_runs(resampler, short_runs):
    random = np.random.default_rng(3)
    data = pd.DataFrame(random.normal(size=(5000, 4)), columns=list("abcy"))
    data = data.assign(a=data["a"].mask(random.random(len(data)) < 0.1), y=data["y"] + data["b"])
    steps = recipe("y ~ .", data=data).step_impute_median("a").step_range(all_predictors())
    flow, folds = workflow(steps, linear_reg()), resampler(data, times=7, seed=1)
    both = [flow.fit_resamples(folds, reuse=reuse, save_pred=True) for reuse in (True, False)]
    assert ("shared sums" in both[0].explain()) == (resampler is not bootstraps)
    pd.testing.assert_frame_equal(*(each.collect_predictions() for each in both), rtol=1e-8)


@pytest.mark.parametrize("weights", [None, frequency_weights("n"), importance_weights("n")])
@pytest.mark.parametrize("outcomes", ["y", "y + u + v"])
@pytest.mark.parametrize("whole", [[], [rpiq]], ids=["in runs", "whole"])
def test_scores_from_runs_of_rows_are_those_of_all_the_rows(weights, outcomes, whole, short_runs):
    random, data = np.random.default_rng(1), simulated(900, 30, 1).filter(regex="^[xy]")
    data = data.assign(
        y=np.exp(data["y"] / data["y"].std()).mask(data.index % 50 == 7),
        u=data["x0"] + 1e6,
        v=random.normal(size=900),
        x1=data["x1"] + 1e6,
        n=random.integers(0, 4, 900),
    )
    others = " - ".join(name for name in "uvn" if name not in outcomes)
    steps = recipe(f"{outcomes} ~ . - {others}", data, case_weights=weights).step_log("y")
    flow = workflow(steps.step_normalize(ALL).step_pca(ALL, num_comp=tune()), linear_reg())
    folds, metrics = vfold_cv(data, v=2, seed=1), metric_set(rmse, rsq, mape, ccc, *whole)
    with quiet():
        planned = flow.tune_grid(folds, grid=counts(*range(1, 29)), metrics=metrics)
        plain = flow.tune_grid(folds, grid=counts(1, 9, 28), metrics=metrics, reuse=False)
    assert "In 2 folds, the fit used shared" in planned.explain()
    ours, theirs = (each.collect_metrics(summarize=False) for each in (planned, plain))
    ours = ours[ours["num_comp"].isin([1, 9, 28])]
    np.testing.assert_allclose(ours[".estimate"], theirs[".estimate"], rtol=1e-8)


@pytest.mark.parametrize("resampler", ["vfold_cv", "bootstraps", "rolling_origin"])
@pytest.mark.parametrize("power", ["step_YeoJohnson", "step_BoxCox"])
def test_the_steps_after_a_power_work_from_moments(power, resampler):
    data = everyday(80, 2).assign(x2=lambda d: np.exp(d["x2"] / 2), x3=lambda d: d["x3"] ** 2)
    steps = FILLS["median"](recipe("y ~ x1 + x2 + x3 + g", data)).step_dummy(LEVELS)
    steps = getattr(steps, power)(ALL).step_nzv(ALL).step_range(ALL).step_pca(ALL, num_comp=tune())
    flow, folds = workflow(steps, linear_reg()), RESAMPLERS[resampler](data)
    text = both_ways(lambda **how: flow.tune_grid(folds, grid=counts(3), **how)).explain()
    assert "the last steps worked from that fold's sums" in text
    assert "rows were needed" not in text


ORDERS = [
    "corr mean dummy",
    "other dummy normalize corr median",
    "dummy yeo corr mean",
    "yeo median dummy nzv",
    "range yeo trimmed dummy range",
    "box mean nzv dummy",
    "median dummy nzv range yeo",
    "mean log root dummy nzv",
    "median whole dummy",
]
IN_ORDER = ANYWHERE | {
    "mean": lambda s: s.step_impute_mean(NUMBERS),
    "median": lambda s: s.step_impute_median(NUMBERS),
    "trimmed": lambda s: s.step_impute_mean(NUMBERS, trim=0.2),
    "dummy": lambda s: s.step_unknown("g").step_dummy(LEVELS),
    "other": lambda s: s.step_other("g", threshold=0.1),
    "corr": lambda s: s.step_corr(NUMBERS, threshold=0.5),
    "log": lambda s: s.step_log("x1", "x3", offset=1),
    "root": lambda s: s.step_sqrt("x3"),
    "whole": lambda s: s.step_interact("~ n:x2"),
}


@pytest.mark.parametrize("weights", [None, frequency_weights("w")])
@pytest.mark.parametrize("resampler", ["vfold_cv", "bootstraps"])
@pytest.mark.parametrize("order", ORDERS)
def test_gaps_and_ordered_levels_keep_the_short_cut_in_any_order(order, resampler, weights):
    data = everyday(90, 2).assign(x1=lambda d: d["x1"].abs(), w=lambda d: 1 + d.index % 3)
    data["x3"] = np.exp(data["x3"] / 3).mask(data.index % 7 == 0)
    data["twin"] = (data["twin"] + data["y"] / 9).mask(data.index % 5 == 0)
    steps = recipe("y ~ x1 + x2 + x3 + twin + n + g + h", data, case_weights=weights)
    for name in order.split():
        steps = IN_ORDER[name](steps)
    flow = workflow(steps.step_normalize(ALL).step_pca(ALL, num_comp=tune()), linear_reg())
    folds = RESAMPLERS[resampler](data)
    text = both_ways(lambda **how: flow.tune_grid(folds, grid=counts(2), **how)).explain()
    power = {"yeo", "box"} & set(order.split())
    assert ("from that fold's sums" if power else "in place of the rows") in text
    assert "rows were needed" not in text


@pytest.mark.parametrize("scale", [1, 1e9], ids=["constant there", "nearly"])
def test_a_pair_is_judged_on_the_rows_that_both_have(scale):
    data = simulated(60, 3, 1)
    gaps = data.index % 3 == 0
    # Where x0 is known, x1 is either constant or a multiple of it that the other rows dwarf.
    data = data.assign(x0=data["x0"].mask(gaps), x1=(data["x0"] * (scale > 1)).mask(gaps, scale))
    steps = recipe("y ~ x0 + x1 + x2", data).step_corr(ALL, threshold=0.99).step_impute_mean(ALL)
    flow, folds = workflow(steps.step_normalize(ALL), linear_reg()), vfold_cv(data, v=3, seed=1)
    results = both_ways(lambda **how: flow.fit_resamples(folds, **how))
    assert "In 3 folds, the fit used shared" in results.explain()
    undefined = results.collect_notes()["note"].str.contains("1 pair of columns without")
    assert undefined.sum() == (3 if scale == 1 else 0)


def test_a_fold_turns_to_its_rows_where_a_function_jumps_at_the_imputed_value():
    data = simulated(60, 2, 1).assign(x0=np.tile([0.1, 0.3, 0.3, 0.3, 0.7, np.nan], 10))
    steps = (
        recipe("y ~ x0 + x1", data).step_impute_median("x0").step_mutate(q=lambda d: d.x0 // 0.3)
    )
    flow, folds = workflow(steps, linear_reg()), vfold_cv(data, v=3, seed=1)
    text = both_ways(lambda **how: flow.fit_resamples(folds, **how), merged=0).explain()
    assert "In 3 folds, the rows were needed after all, because step_mutate reads" in text


def with_components(steps):
    return steps.step_pca("x2", "x3", num_comp=1, keep_original_cols=True)


OUT_OF_TURN = {
    "no gaps": lambda s: s.step_impute_mean("x1").step_mutate(q=lambda d: d["x1"].astype(int)),
    "in range": lambda s: s.step_range("x2", min=1, max=2).step_mutate(q=lambda d: d.x2.map(log)),
    "a component": lambda s: with_components(s).step_mutate(q=lambda d: d["PC1"] ** 2),
    "the frame": lambda s: with_components(s).step_mutate(
        q=lambda d: d.filter(like="PC").abs().sum(axis=1)
    ),
    "a selector": lambda s: with_components(s).step_ratio("x2", denom=any_of("x3", "PC1")),
}


@pytest.mark.parametrize("name", OUT_OF_TURN)
def test_a_row_wise_step_gets_what_the_steps_before_it_made(name):
    data = everyday(60, 1)
    steps = OUT_OF_TURN[name](recipe("y ~ x2 + x3" + " + x1" * (name == "no gaps"), data))
    flow, folds = workflow(steps, linear_reg()), vfold_cv(data, v=3, seed=1)
    both_ways(lambda **how: flow.fit_resamples(folds, **how), merged=0)


def test_a_power_that_refuses_gaps_does_so_in_tuning_too():
    data = everyday(60, 1)
    steps = recipe("y ~ x1 + x2", data).step_YeoJohnson(ALL, na_rm=False).step_impute_mean(ALL)
    with pytest.raises(InputError, match=r"step_YeoJohnson.*missing.*'x1'"):
        workflow(steps, linear_reg()).fit_resamples(vfold_cv(data, v=3, seed=1))


@pytest.mark.parametrize("step", ["step_other", "step_unknown", "step_novel", "step_impute_mode"])
def test_booleans_keep_the_short_cut_through_level_steps(step):
    data = everyday(90, 1)
    steps = getattr(recipe("y ~ x2 + flag + k", data), step)(LEVELS).step_dummy(LEVELS)
    flow, folds = workflow(steps, linear_reg()), vfold_cv(data, v=3, seed=1)
    assert (
        "In 3 folds, the fit used"
        in both_ways(lambda **o: flow.fit_resamples(folds, **o)).explain()
    )


def test_the_note_on_dropped_rows_names_only_the_outcome_that_they_lack():
    data = everyday(60, 1).assign(y2=lambda d: d["y2"].mask(d.index % 4 == 0))
    flow = workflow(recipe("y + y2 ~ x2 + x3", data), linear_reg())
    results = both_ways(lambda **how: flow.fit_resamples(vfold_cv(data, v=3, seed=1), **how))
    assert "In 3 folds, the fit used shared" in results.explain()
    dropped = [note for note in results.collect_notes()["note"] if "dropped" in note]
    assert [note.rpartition(" in ")[2] for note in dropped] == ["'y2'."] * 3


def test_a_bootstraps_notes_count_each_copy_of_a_row():
    data = simulated(60, 2, 1).assign(y=lambda d: d["y"].mask(d.index % 4 == 0))
    flow, folds = workflow(recipe("y ~ .", data), linear_reg()), bootstraps(data, times=1, seed=1)
    with quiet():
        notes = flow.fit_resamples(folds).collect_notes()["note"]
    assert f"dropped {folds[0].analysis()['y'].isna().sum()} of 60 rows" in " ".join(notes)
