"""A Dask frame gives what the same frame gives in memory, however it is partitioned."""

import warnings

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from support import nearly_constant, quiet, simulated

from recipes_py import *
from recipes_py.dask_support import survey
from recipes_py.errors import ArgumentError, InputError, RecipesWarning, TooLargeError
from recipes_py.numerics.statistics import histograms


@pytest.fixture(autouse=True)
def _small_samples(monkeypatch):
    """Or the sample would be the whole table, and each value would have a bin of its own."""
    monkeypatch.setattr(survey, "SAMPLE_CELLS", 0)
    monkeypatch.setattr(survey, "FEWEST_SAMPLED", 60)
    monkeypatch.setattr(histograms, "EDGES", 9)
    with dask.config.set(scheduler="synchronous"):
        yield


def sales(rows=600):
    rng = np.random.default_rng(4)
    d = pd.DataFrame(rng.normal(size=(rows, 4)) @ rng.normal(size=(4, 4)), columns=list("abce"))
    d["a"] = 1e6 + d["a"] + np.linspace(0, 30, rows)
    d["count"] = rng.poisson(3, rows)
    d["rare"] = (rng.random(rows) < 0.02) * rng.integers(1, 4, rows)
    d["shop"] = pd.array([*rng.choice(list("nsw"), rows - 8), *"AAAAAAA", "z"], dtype="string")
    d["y"] = d.a - 1e6 + d.b + (d.shop == "s").astype(float) + rng.normal(size=rows)
    d["y2"] = d.c - d.e + rng.normal(size=rows)
    d["sold"] = pd.array(np.where(d.b + 2 * rng.normal(size=rows) > 0, "yes", "no"), dtype="string")
    d["n"], d["w"] = rng.integers(0, 4, rows), rng.exponential(size=rows)
    d["region"] = pd.array([f"r{at // 25}" for at in range(rows)], dtype="string")
    return d


DATA = sales()
GAPPY = DATA.assign(
    b=DATA.b.mask(DATA.index % 7 == 0),
    e=DATA.e.round().mask(DATA.index % 9 == 0),
    shop=DATA.shop.mask(DATA.index % 50 == 3),
    y=DATA.y.mask(DATA.index % 97 == 0),
)
COLLINEAR = DATA.assign(c=DATA.b + DATA.e + 1e-5 * DATA.y2)
TERMS = "a + b + c + e + count + rare + shop"


class Lazy:
    """A frame in uneven partitions, some empty, which counts how often it is read."""

    def __init__(self, frame, edges=(0, 0, 7, 250, 250, 590, None)):
        self.reads, self._frame, self._edges = 0, frame, edges
        self.data = dd.from_map(self._part, range(len(edges) - 1), meta=frame.iloc[:0])

    def _part(self, at):
        self.reads += at == 2
        return self._frame.iloc[self._edges[at] : self._edges[at + 1]]

    def __dask_tokenize__(self):
        return id(self)


def scaled(d, left="y", **options):
    steps = recipe(f"{left} ~ {TERMS}", data=d, **options)
    return steps.step_dummy("shop").step_zv(all_predictors()).step_normalize(all_predictors())


def pcr_of(steps, model=None):
    return workflow(steps.step_pca(all_predictors(), num_comp=tune()), model or linear_reg())


def everyday(d):
    steps = (
        recipe(f"y ~ {TERMS}", data=d)
        .step_impute_median("b", "count")
        .step_impute_mean("e", trim=0.2)
    )
    steps = steps.step_novel("shop").step_unknown("shop").step_other("shop", threshold=0.015)
    return (
        steps.step_dummy("shop")
        .step_nzv(all_predictors())
        .step_range("a")
        .step_corr(all_predictors())
    )


def row_wise(d):
    steps = recipe(f"y ~ {TERMS}", data=d).step_naomit(all_predictors(), all_outcomes())
    steps = steps.step_filter(lambda d: d["count"] < 7).step_log("y", offset=50, skip=False)
    return steps.step_mutate(f=lambda d: d["b"] * d["c"]).step_dummy("shop").step_sqrt("count")


COMPONENTS = pd.DataFrame({"num_comp": [1, 3, 8]})
PENALTIES = pd.DataFrame({"penalty": [0.1, 0.003, 0.02], "mixture": [1, 0.5, 0]})
NET = {"penalty": tune(), "mixture": tune()}
CASES = {
    "pcr": (DATA, lambda d: pcr_of(scaled(d)), COMPONENTS),
    "pls": (
        DATA,
        lambda d: workflow(
            scaled(d, "y + y2").step_pls(all_predictors(), num_comp=tune()), linear_reg()
        ),
        COMPONENTS,
    ),
    "net": (DATA, lambda d: workflow(scaled(d), linear_reg(**NET).set_engine("glmnet")), PENALTIES),
    "formula": (DATA, lambda d: workflow(f"y ~ {TERMS}", linear_reg()), None),
    "factors": (DATA, lambda d: workflow(recipe(f"y ~ {TERMS}", data=d), linear_reg()), None),
    "everyday": (GAPPY, lambda d: pcr_of(everyday(d)), COMPONENTS),
    "row-wise": (GAPPY, lambda d: workflow(row_wise(d), linear_reg()), None),
    "collinear": (COLLINEAR, lambda d: workflow(scaled(d), linear_reg()), None),
    "frequencies": (
        DATA,
        lambda d: pcr_of(scaled(d, case_weights=frequency_weights("n"))),
        COMPONENTS,
    ),
    "importances": (
        DATA,
        lambda d: pcr_of(scaled(d, case_weights=importance_weights("w"))),
        COMPONENTS,
    ),
    "logistic with importance weights": (
        DATA,
        lambda d: pcr_of(scaled(d, "sold", case_weights=importance_weights("w")), logistic_reg()),
        COMPONENTS[:2],
    ),
    "weighted median": (
        GAPPY,
        lambda d: pcr_of(everyday(d)).add_case_weights(frequency_weights("n")),
        COMPONENTS,
    ),
    "logistic": (DATA, lambda d: pcr_of(scaled(d, "sold"), logistic_reg()), COMPONENTS[:2]),
    "logistic net": (
        DATA,
        lambda d: workflow(
            scaled(d, "sold", case_weights=importance_weights("w")),
            logistic_reg(**NET).set_engine("glmnet"),
        ),
        PENALTIES,
    ),
}


def quietly(work):
    with warnings.catch_warnings(record=True) as given:
        warnings.simplefilter("always")
        result = work()
    assert all(issubclass(each.category, RecipesWarning) for each in given)
    return result


def tuned(flow, folds, grid, **options):
    if grid is None:
        return quietly(lambda: flow.fit_resamples(folds, **options))
    return quietly(lambda: flow.tune_grid(folds, grid=grid, **options))


def assert_close(ours, theirs):
    assert_frame_equal(ours, theirs, rtol=1e-8, atol=1e-9, check_dtype=False)


@pytest.mark.parametrize("case", CASES)
def test_tuning_agrees_with_memory_in_four_passes(case):
    frame, flow, grid = CASES[case]
    lazy = Lazy(frame)
    ours = tuned(flow(lazy.data), vfold_cv(lazy.data, v=4, seed=1), grid)
    theirs = tuned(flow(frame), vfold_cv(frame, v=4, seed=1), grid, reuse=False)
    assert_close(ours.collect_metrics(False), theirs.collect_metrics(False))
    assert f"read {lazy.reads - 1} times" in ours.explain()
    assert lazy.reads <= (12 if "logistic" in case else 4)
    assert "QR" in ours.explain() or case != "collinear"


@pytest.mark.parametrize("case", CASES)
def test_a_fit_agrees_with_memory_and_predicts_lazily(case, tmp_path):
    frame, flow, grid = CASES[case]
    lazy, choice = Lazy(frame), {} if grid is None else grid.iloc[[1]]
    ours, theirs = (
        quietly(lambda d=d: flow(d).finalize_workflow(choice).fit(d)) for d in (lazy.data, frame)
    )
    assert_close(ours.tidy(), theirs.tidy())
    if case != "net":
        assert_close(
            *(fit.glance().drop(columns="npasses", errors="ignore") for fit in (ours, theirs))
        )
    assert repr(ours.extract_recipe()) == repr(theirs.extract_recipe())
    if case != "row-wise":
        ours.save(tmp_path / "fit")
        assert_close(load(tmp_path / "fit").tidy(), theirs.tidy())
    lazy.reads = 0
    baked, augmented = ours.extract_recipe().bake(lazy.data), ours.augment(lazy.data)
    assert lazy.reads == 0
    assert_close(quietly(augmented.compute), quietly(lambda: theirs.augment(frame)))
    assert_close(quietly(baked.compute), quietly(lambda: theirs.extract_recipe().bake(frame)))


def in_order(rows):
    """The training rows of a Dask frame keep its order, where those in memory are shuffled."""
    return rows.sort_index() if isinstance(rows, pd.DataFrame) else rows


@pytest.mark.parametrize(
    "resampler",
    [
        lambda d: vfold_cv(d, v=3, repeats=2, strata="y", seed=2),
        lambda d: vfold_cv(d, v=3, strata="shop", seed=2),
        lambda d: group_vfold_cv(d, "region", v=5, seed=2),
        lambda d: group_vfold_cv(d, "region", seed=2),
        lambda d: vfold_cv(in_order(initial_split(d, seed=3).training()), v=3, seed=2),
        lambda d: vfold_cv(
            in_order(initial_split(d, strata="sold", seed=3).training()), v=3, seed=2
        ),
    ],
)
@pytest.mark.parametrize("edges", [(0, None), (0, 0, 7, 250, 250, 590, None)])
def test_the_same_seed_gives_the_same_folds(resampler, edges):
    frame = DATA.reindex([*range(300), -1, -2, *range(300, 600)]).reset_index(drop=True)
    folds = [resampler(d) for d in (Lazy(frame, edges).data, frame)]
    for ours, theirs in zip(folds[0].splits[:2], folds[1], strict=False):
        assert_close(ours.assessment().compute(), theirs.assessment().sort_index())
    runs = [tuned(pcr_of(scaled(frame)), each, COMPONENTS, save_pred=True) for each in folds]
    assert_close(*(run.collect_metrics(False) for run in runs))
    assert_close(*(run.collect_predictions().drop(columns=".row") for run in runs))


def test_last_fit_and_the_training_rows():
    lazy, flow = Lazy(GAPPY).data, workflow(row_wise(GAPPY), linear_reg())
    ours, theirs = (
        quietly(lambda d=d: flow.last_fit(initial_split(d, seed=1))) for d in (lazy, GAPPY)
    )
    assert_close(ours.collect_metrics(), theirs.collect_metrics())
    assert_close(ours.collect_predictions(), theirs.collect_predictions())
    assert_close(ours.extract_workflow().tidy(), theirs.extract_workflow().tidy())
    for steps in (row_wise, everyday):
        ours, theirs = (quietly(steps(d).prep) for d in (lazy, GAPPY))
        assert_close(ours.bake().compute(), theirs.bake())


def test_refits_tailors_and_applicability():
    flow = pcr_of(scaled(DATA)).add_tailor(tailor().adjust_numeric_range(5, tune()))
    grid = COMPONENTS.assign(upper_limit=[9, 30, 20])
    runs = [tuned(flow, vfold_cv(d, v=3, seed=1), grid) for d in (Lazy(DATA).data, DATA)]
    assert_close(*(run.collect_metrics() for run in runs))
    with quiet():
        fits = [run.fit_best() for run in runs]
    assert_close(*(fit.predict(DATA) for fit in fits))
    assert_close(*(fit.applicability(DATA)[[".t2", ".q", ".leverage"]] for fit in fits))
    with pytest.raises(InputError, match="all the rows in memory"), quiet():
        runs[0].int_conformal_cv()


def test_the_limits_of_applicability_come_from_the_training_rows_alone(monkeypatch):
    monkeypatch.setattr(survey, "FEWEST_SAMPLED", 300)
    data = simulated(300, 5).assign(w=1 + np.arange(300) % 3, g=np.arange(300) // 20)
    data.loc[7] = np.nan
    tables = []
    for each in (Lazy(data).data, data):
        steps = recipe("y ~ .", data=each, case_weights=frequency_weights("w"))
        for role in ("id", "group"):
            start = steps.update_role("g", new_role=role).step_normalize(all_predictors())
            flow = workflow(start.step_pls(all_predictors()), linear_reg())
            if role == "group":
                fit = flow.fit(each)
            else:
                fit = flow.last_fit(initial_split(each, prop=0.15, seed=1)).extract_workflow()
            tables.append(fit.applicability(data[:5]))
    assert_close(pd.concat(tables[:2]), pd.concat(tables[2:]))


def test_unknown_categories_are_sorted_whatever_the_partitions():
    lazy = Lazy(DATA).data.astype({"shop": "category"})
    assert not lazy["shop"].cat.known
    ours, theirs = (
        workflow(scaled(d), linear_reg()).fit(d) for d in (lazy, DATA.astype({"shop": "category"}))
    )
    assert_close(ours.tidy(), theirs.tidy())


@pytest.mark.parametrize("search", ["tune_race_anova", "tune_bayes"])
def test_other_searches_and_checkpoints(search, tmp_path):
    options = {"grid": 4} if "race" in search else {"initial": 2, "iter": 2}
    lazy, flow = Lazy(DATA), pcr_of(scaled(DATA))

    def run(d, **more):
        return quietly(
            lambda: getattr(flow, search)(vfold_cv(d, v=5, seed=1), seed=1, **options, **more)
        )

    assert_close(run(lazy.data, checkpoint=tmp_path).collect_metrics(), run(DATA).collect_metrics())
    lazy.reads = 0
    assert_close(run(lazy.data, checkpoint=tmp_path).collect_metrics(), run(DATA).collect_metrics())
    assert lazy.reads == 2
    changed = Lazy(DATA.assign(y=DATA.y.mask(DATA.index == 301, 0))).data
    assert "checkpoint" not in run(changed, checkpoint=tmp_path).explain()


@pytest.mark.parametrize(
    ("steps", "model", "name"),
    [
        (lambda r: r.step_impute_knn("b"), linear_reg(), "step_impute_knn"),
        (lambda r: r.step_YeoJohnson("b"), linear_reg(), "step_YeoJohnson"),
        (lambda r: r.step_lag("b"), linear_reg(), "step_lag"),
        (lambda r: r, rand_forest(mode="regression"), "rand_forest"),
    ],
)
def test_what_needs_all_the_rows_is_refused_before_any_pass(steps, model, name):
    lazy = Lazy(DATA)
    flow, folds = workflow(steps(recipe("y ~ b + c", data=lazy.data)), model), vfold_cv(lazy.data)
    for work in (lambda: flow.fit(lazy.data), lambda: flow.fit_resamples(folds)):
        with pytest.raises(InputError, match=f"{name}.* needs all the rows.*sample"):
            work()
    assert lazy.reads == 1


@pytest.mark.parametrize(
    ("frame", "steps", "message"),
    [
        (GAPPY, lambda r: r, "missing values in 'b'.*step_impute_mean"),
        (
            DATA.assign(b=DATA.b.mask(DATA.index == 400, np.inf)),
            lambda r: r,
            "infinite values in 'b'",
        ),
        (
            DATA.assign(shop=DATA.shop.mask(DATA.index == 400, "N")),
            lambda r: r,
            "differ only by case",
        ),
        (DATA.assign(w=DATA.w.mask(DATA.index == 400, -1)), lambda r: r, "negative"),
        (DATA, lambda r: r.step_center("b").step_relu("b"), "step_relu"),
        (DATA, lambda r: r.step_log("shop"), "step_log.*'shop'"),
    ],
)
def test_bad_input_names_its_cause(frame, steps, message):
    lazy = Lazy(frame).data
    flow = workflow(steps(recipe("y ~ b + shop", data=lazy)), linear_reg())
    flow = flow.add_case_weights(importance_weights("w"))
    for work in (lambda: flow.fit(lazy), lambda: flow.fit_resamples(vfold_cv(lazy, seed=1))):
        with pytest.raises(InputError, match=message):
            quietly(work)


def test_limits(monkeypatch):
    monkeypatch.setattr(survey, "MOST_LEVELS", 10)
    lazy = Lazy(DATA).data
    with pytest.raises(TooLargeError, match="'region' has over .* identifier"):
        recipe("y ~ region", data=lazy).step_dummy("region").prep()
    steps = recipe("y ~ b + region", data=lazy).update_role("region", new_role="id")
    assert len(workflow(steps, linear_reg()).fit(lazy).tidy()) == 2
    with pytest.raises(ArgumentError, match=r"\.compute\(\)"):
        bootstraps(lazy)
    with pytest.raises(InputError, match="step_lag reads other rows"):
        recipe("y ~ b", data=DATA).step_lag("b").prep().bake(lazy)


def test_rows_that_move_between_passes_are_noticed():
    lazy = Lazy(DATA)
    folds = vfold_cv(lazy.data, seed=1)
    lazy._frame = DATA.sample(frac=1, random_state=1)
    with pytest.raises(InputError, match="not those of the last pass"):
        workflow("y ~ b", linear_reg()).fit_resamples(folds)


def test_the_bar_shows_the_passes(capsys):
    workflow("y ~ b", linear_reg()).fit_resamples(vfold_cv(Lazy(DATA).data), verbose=True)
    shown = capsys.readouterr().err
    assert "Pass 1, statistics: 100%" in shown
    assert "Pass 2, scores: 100%" in shown


def test_an_imputed_median_counts_as_the_value_that_it_is():
    data, everything = nearly_constant(2), all_predictors()
    steps = recipe("y ~ .", data=dd.from_pandas(data, npartitions=3)).step_normalize(everything)
    prepped = steps.step_impute_median(everything).step_nzv(everything).prep()
    assert list(prepped.bake(data)) == ["z", "y"]


def test_a_row_wise_step_may_follow_imputing_where_its_columns_had_no_gaps():
    def scores(data, name):
        steps = recipe("y2 ~ b + c + count", data=data).step_impute_mean(all_predictors())
        flow = workflow(steps.step_log(name, signed=True), linear_reg())
        with quiet():
            return flow.fit_resamples(vfold_cv(data, v=3, seed=1)).collect_metrics()

    data = GAPPY.assign(c=np.arange(len(GAPPY)) % 17)
    assert_frame_equal(scores(Lazy(data).data, "c"), scores(data, "c"), rtol=1e-8)
    with pytest.raises(InputError, match="step_log reads what the steps before it have changed"):
        scores(Lazy(data).data, "b")


def test_a_filter_does_not_spread_the_gaps_that_a_later_step_fills():
    def scores(data):
        steps = recipe("y2 ~ b + c + count", data=data).step_naomit("b").step_corr(all_predictors())
        flow = workflow(steps.step_impute_mean(all_predictors()), linear_reg())
        with quiet():
            return flow.fit_resamples(vfold_cv(data, v=3, seed=1)).collect_metrics()

    assert_frame_equal(scores(Lazy(GAPPY).data), scores(GAPPY), rtol=1e-8)
