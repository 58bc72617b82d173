import io
import pickle
import sys

import attrs
import numpy as np
import pandas as pd
import pytest
from support import counts, pcr_workflow, quiet, simulated

from recipes_py import *
from recipes_py import progress
from recipes_py.arguments import whole
from recipes_py.models.core.engine import Engine
from recipes_py.models.linear.lm import Lm
from recipes_py.params.tunable import arg


@pytest.fixture
def results(hitters):
    wf = pcr_workflow("Salary ~ .", hitters)
    return wf.tune_grid(
        vfold_cv(hitters, seed=253), grid=counts(19, 6, 1, 0, 6), metrics=metric_set(mae, rsq)
    )


def test_show_best_and_fit_best(results, hitters):
    assert results.show_best(n=2)["num_comp"].tolist() == [6, 1]
    assert results.show_best("rsq")["mean"].is_monotonic_decreasing
    expected = pcr_workflow("Salary ~ .", hitters, num_comp=6).fit(hitters).tidy()
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(results)).fit_best().tidy(), expected)


@pytest.mark.parametrize("summarize", [True, False])
def test_wide_metrics_are_the_long_ones_pivoted(hitters, summarize):
    folds = vfold_cv(hitters, v=3, repeats=2, seed=1)
    run = pcr_workflow("Salary ~ .", hitters).tune_grid(folds, grid=3, metrics=[rsq, mae])
    keys = ["num_comp", ".config", *([] if summarize else ["id", "id2"])]
    values = "mean" if summarize else ".estimate"
    expected = run.collect_metrics(summarize).pivot(index=keys, columns=".metric", values=values)
    wide = run.collect_metrics(summarize, type="wide")
    assert list(wide)[:-2] == keys
    pd.testing.assert_frame_equal(
        wide.set_index(keys), expected, check_like=True, check_names=False
    )


def test_wide_metrics_of_a_last_fit(hitters):
    last = workflow("Salary ~ Hits", linear_reg()).last_fit(initial_split(hitters, seed=1))
    wide = last.collect_metrics(type="wide")
    assert list(wide) == [".config", "rmse", "rsq"]
    assert wide.iloc[0, 1:].tolist() == last.collect_metrics()[".estimate"].tolist()


@pytest.mark.parametrize(
    "verb", ["fit", "last_fit", "fit_resamples", "tune_grid", "tune_race_anova", "tune_nested"]
)
def test_a_seed_is_set_seed_on_a_private_stream(verb):
    data, tuned = simulated(rows=60), verb.startswith("tune")
    steps = recipe("y ~ .", data=data).step_sample(size=0.8)
    wf = workflow(steps, rand_forest("regression", trees=3, min_n=tune() if tuned else 5))
    rows = {
        "fit": data,
        "last_fit": initial_split(data, seed=1),
        "tune_nested": nested_cv(data, *[lambda d: vfold_cv(d, v=2)] * 2, seed=1),
    }.get(verb, vfold_cv(data, v=4, seed=1))

    def run(**seed):
        options = {"grid": pd.DataFrame({"min_n": [2, 5]})} if tuned else {}
        result = getattr(wf, verb)(rows, **options, **seed)
        return result.predict(data) if verb == "fit" else result.collect_metrics()

    set_seed(7)
    other, private = run(seed=8), run(seed=7)
    pd.testing.assert_frame_equal(run(), private, check_exact=True)
    assert not other.equals(private)


def test_verbose_shows_progress_even_in_a_log(hitters, capsys):
    wf = pcr_workflow("Salary ~ .", hitters)
    wf.tune_grid(vfold_cv(hitters, seed=1), grid=counts(1, 2), verbose=True)
    assert "20/20" in capsys.readouterr().err


def test_the_order_is_optional_and_no_components_is_the_most_complex(results):
    assert results.select_by_one_std_err()["num_comp"] == 1
    assert results.select_by_one_std_err("num_comp")["num_comp"] == 1
    assert results.select_by_pct_loss(limit=50)["num_comp"] == 1
    assert results.select_by_pct_loss(limit=0)["num_comp"] == 6


def test_a_backwards_order_warns(results):
    with pytest.warns(RecipesWarning, match="backwards"):
        assert results.select_by_one_std_err(desc("num_comp"))["num_comp"] == 19


def test_one_resample_has_no_standard_error(hitters):
    only = manual_rset([initial_split(hitters, seed=1)], ["validation"])
    results = pcr_workflow("Salary ~ .", hitters).tune_grid(only, grid=counts(1, 2))
    assert results.collect_metrics()["std_err"].isna().all()
    with pytest.raises(ArgumentError, match="with one resample there is none"):
        results.select_by_one_std_err()


def test_the_default_range_comes_from_the_data(hitters):
    wf = pcr_workflow("Salary ~ .", hitters)
    parameters = wf.extract_parameter_set_dials()
    assert parameters["num_comp"].range == (1, 19)
    assert parameters.tidy()[["id", "source", "component"]].iloc[0].tolist() == [
        "num_comp",
        "recipe",
        "step_pca",
    ]
    assert grid_regular(parameters, levels=50)["num_comp"].tolist() == list(range(1, 20))
    folds = vfold_cv(hitters, seed=1)
    assert wf.tune_grid(folds, grid=5, metrics=mae).collect_metrics()["num_comp"].tolist() == [
        1,
        5,
        10,
        14,
        19,
    ]
    narrow = parameters.update(num_comp=num_comp((2, 3)))
    assert len(wf.tune_grid(folds, param_info=narrow, metrics=mae).collect_metrics()) == 2

    wide = simulated(rows=20, columns=50)
    results = pcr_workflow("y ~ .", wide).tune_grid(vfold_cv(wide, 4, seed=1), grid=2, metrics=mae)
    assert results.collect_metrics()["num_comp"].tolist() == [1, 14]


@pytest.mark.parametrize("reuse", [True, False])
def test_a_level_missing_from_a_fold_is_still_known(reuse):
    data = simulated(rows=30).assign(g=pd.Categorical(["rare"] + ["a"] * 29))
    folds = vfold_cv(data, v=3, seed=1)
    with pytest.warns(
        RecipesWarning, match=r"constant columns.*'g_rare'.*\(In Fold\d\.\)"
    ) as caught:
        results = pcr_workflow("y ~ .", data).tune_grid(
            folds, grid=counts(1, 2), save_pred=True, reuse=reuse
        )
    assert len(caught) == 1
    assert results.collect_predictions()[".pred"].notna().all()
    assert results.collect_notes()[["location", "type"]].to_numpy().tolist() == [
        ["step_normalize", "warning"]
    ]
    assert folds.data["g"].dtype == data["g"].dtype


def test_last_fit_knows_the_levels_of_the_whole_frame():
    data = simulated(rows=30).assign(g="a")
    data.loc[initial_split(data, seed=1).out_id[0], "g"] = "rare"
    with quiet():
        final = pcr_workflow("y ~ .", data, num_comp=2).last_fit(initial_split(data, seed=1))
    assert final.collect_predictions()[".pred"].notna().all()


def test_dropped_and_unscored_rows_are_counted_once():
    data = load_dataset("hitters")
    with pytest.warns(RecipesWarning) as caught:
        results = pcr_workflow("Salary ~ .", data).tune_grid(
            vfold_cv(data, 3, seed=1), grid=counts(1, 2)
        )
    dropped, unscored = (str(warning.message) for warning in caught)
    assert "linear_reg: dropped" in dropped
    assert "59 assessment rows" in unscored
    assert all("'Salary'" in text and "Fold1, Fold2, Fold3" in text for text in (dropped, unscored))
    assert len(results.collect_notes()) == 6


@attrs.frozen(kw_only=True)
class Fragile(Engine):
    """Least squares on `use` predictors, which fails if it has over two and the first row."""

    use: int = arg(whole(0), 1, tunable=num_comp())
    name = "fragile"
    modes = ("regression",)

    def fit(self, design):
        if (self.use > 2 and (design.x[:, 0] == simulated().iloc[0, 0]).any()) or self.use > 4:
            raise ZeroDivisionError("no luck")
        return Lm().fit(attrs.evolve(design, x=design.x * (np.arange(5) < self.use)))


@pytest.mark.parametrize("reuse", [True, False])
def test_a_candidate_that_fails_on_some_folds_is_noted_and_not_chosen(reuse):
    data = simulated()
    wf = workflow(recipe("y ~ .", data=data), ModelSpec("mock", (Fragile,)).set_args(use=tune()))
    folds = vfold_cv(data, v=3, seed=2)
    with pytest.warns(RecipesWarning) as caught:
        results = wf.tune_grid(folds, grid=pd.DataFrame({"use": [1, 3]}), metrics=rmse, reuse=reuse)
    assert sum("2 fits failed" in str(warning.message) for warning in caught) == 1
    table = results.collect_metrics()
    assert table["n"].tolist() == [3, 1]
    assert table["mean"].idxmin() == 1
    assert results.select_best()["use"] == results.select_by_one_std_err()["use"] == 1
    errors = results.collect_notes().query("type == 'error'")
    assert errors[".config"].tolist() == ["pre0_mod2_post0"] * 2
    with pytest.raises(FitError, match="mock: ZeroDivisionError: no luck"):
        wf.tune_grid(folds, grid=pd.DataFrame({"use": [5]}), reuse=reuse)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda wf, f: wf.tune_grid(f, grid=pd.DataFrame({"k": [1]})),
            "column for each tune.*'num_comp'",
        ),
        (lambda wf, f: wf.tune_grid(f, grid=counts(1.5)), "step_pca: `num_comp` must be a whole"),
        (lambda wf, f: wf.tune_grid(f, grid=counts()), "no rows"),
        (lambda wf, f: wf.tune_grid(f, grid=[1, 2]), "a frame, a dict of lists or a count"),
        (lambda wf, f: wf.tune_grid(f.data), "a resample set"),
        (lambda wf, f: wf.tune_grid(f, metrics="mae"), "a metric set"),
        (lambda wf, f: wf.fit_resamples(f), "'num_comp' is still tune"),
        (lambda wf, f: wf.finalize_workflow({"num_comp": 1}).tune_bayes(f), "use fit_resamples"),
        (lambda wf, f: wf.tune_grid(f, grid=1).collect_predictions(), "save_pred=True"),
        (lambda wf, f: wf.tune_grid(f, grid=1).select_best("mae"), "one of 'rmse', 'rsq'"),
        (lambda wf, f: wf.tune_grid(f, grid=1).select_by_one_std_err("k"), "no parameter 'k'"),
        (lambda wf, f: grid_regular(num_comp()), "depends on the data"),
        (lambda wf, f: num_comp((5, 1)), "increasing"),
        (
            lambda wf, f: wf.extract_preprocessor().step_pca(num_comp=tune()).prep(),
            "More than one parameter",
        ),
    ],
)
def test_mistakes(hitters, call, message):
    with pytest.raises(ArgumentError, match=message):
        call(pcr_workflow("Salary ~ .", hitters), vfold_cv(hitters, v=2, seed=1))


def test_autoplot_draws_the_means_the_band_and_both_choices(results):
    axes = results.autoplot("mae").axes[0]
    table = results.show_best("mae").set_index("num_comp").sort_index()
    np.testing.assert_allclose(axes.lines[0].get_xydata(), table["mean"].reset_index())
    marks = {line.get_label(): line.get_xdata()[0] for line in axes.lines[1:]}
    assert marks == {"Best": 6, "One-SE choice": 1}
    band = (
        axes.patches[0].get_path().transformed(axes.patches[0].get_patch_transform()).get_extents()
    )
    assert band.y1 == pytest.approx(table.loc[6, "mean"] + table.loc[6, "std_err"])
    assert [each.get_ylabel() for each in results.autoplot().axes] == ["mae", "rsq"]


@pytest.mark.parametrize(
    ("place", "shown"), [("terminal", True), ("notebook", True), ("log", False)]
)
def test_progress_shows_only_where_someone_watches(hitters, monkeypatch, place, shown):
    stream = io.StringIO()
    stream.isatty = lambda: place == "terminal"
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    if place == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", object())
    for delay in (3600, 0):
        assert not stream.getvalue()
        monkeypatch.setattr(progress, "DELAY_SECONDS", delay)
        pcr_workflow("Salary ~ .", hitters).tune_grid(vfold_cv(hitters, seed=1), grid=counts(1, 2))
    assert ("/20" in stream.getvalue()) == shown
