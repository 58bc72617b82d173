"""Verbs and arguments that R's scripts use, and what becomes of names that are not here."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from support import assert_matches_r, reference

import recipes_py as rp
from recipes_py import *
from recipes_py import other_names
from recipes_py.verbs import Public

R = reference("links_and_shrinkage")
BIRDS = load_dataset("penguins").dropna().reset_index(drop=True)
OLD, NEW = BIRDS[BIRDS.index % 12 != 11], BIRDS[BIRDS.index % 12 == 11]
FOLDS = vfold_cv(BIRDS, v=4, seed=1)
STEPS = recipe("body_mass_g ~ bill_length_mm + bill_depth_mm + flipper_length_mm", BIRDS)
RIDGE = workflow(STEPS, linear_reg(engine="glmnet", penalty=tune(), mixture=0))
GRID = {"penalty": [1.0, 100.0, 1000.0]}


@pytest.mark.parametrize("link", ["probit", "cloglog"])
def test_links(link):
    model, expected = logistic_reg().set_engine("glm", link=link), R["links"][link]
    fit = model.fit("sex ~ bill_depth_mm + flipper_length_mm + island", OLD)
    table = fit.tidy(conf_int=True)
    for name in ("estimate", "std.error"):
        np.testing.assert_allclose(table[name], expected["tidy"][name], rtol=1e-7)
    # R interpolates its profiles.
    np.testing.assert_allclose(table[["conf.low", "conf.high"]], expected["limits"], atol=5e-3)
    assert_matches_r(fit.glance(), expected["glance"])
    np.testing.assert_allclose(fit.predict(NEW, "prob")[".pred_male"], expected["chances"], 1e-7)
    limits = fit.predict(NEW, "conf_int")
    assert (limits[".pred_lower_male"] < expected["chances"]).all()
    assert (limits[".pred_upper_male"] > expected["chances"]).all()


@pytest.mark.parametrize("case", R["rda"])
def test_discrim_regularized(case):
    fit = discrim_regularized("classification", *case["shares"])
    fit = fit.fit("species ~ bill_length_mm + bill_depth_mm", OLD)
    np.testing.assert_allclose(fit.predict(NEW, "prob"), case["chances"], atol=1e-9)


def test_svm_poly():
    model = svm_poly("regression", cost=0.5, degree=2, scale_factor=0.3)
    fit = model.fit("body_mass_g ~ bill_length_mm + bill_depth_mm", OLD)
    # Both solvers stop at a tolerance of 1e-3.
    np.testing.assert_allclose(fit.predict(NEW)[".pred"], R["svm_poly"], rtol=1e-3)


def test_conf_mat_resampled():
    results = workflow("sex ~ bill_depth_mm", logistic_reg()).fit_resamples(FOLDS, save_pred=True)
    assert results.conf_mat_resampled().to_dict("list") == R["conf_mat"]
    assert results.conf_mat_resampled(tidy=False).table.loc["female", "male"] == 14.5


def test_trans_and_original():
    grid = grid_regular(penalty(), cost(range=(1, 4), trans=None), original=False)
    assert grid.to_dict("list") == R["grid"]
    assert grid_regular(trees(range=(1, 3), trans="log10"))["trees"].tolist() == [10, 100, 1000]
    assert RIDGE.extract_parameter_dials("penalty").name == "penalty"


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_extracts_are_each_folds_own(n_jobs):
    results = RIDGE.tune_grid(FOLDS, grid=GRID, extract=lambda fit: fit.tidy(), n_jobs=n_jobs)
    table = results.collect_extracts()
    assert list(table) == ["id", "penalty", ".extracts", ".config"]
    own = table.query("id == 'Fold3' and penalty == 100")[".extracts"].item()
    alone = RIDGE.finalize_workflow({"penalty": 100}).fit(FOLDS[2].analysis())
    pd.testing.assert_frame_equal(own, alone.tidy())


def test_every_run_extracts():
    options = {"extract": lambda fit: len(fit.tidy())}
    final, nested = RIDGE.finalize_workflow({"penalty": 1}), nested_cv(BIRDS, vfold_cv, vfold_cv)
    runs = [
        final.last_fit(FOLDS[0], **options),
        RIDGE.tune_race_anova(FOLDS, grid=GRID, **options),
        RIDGE.tune_bayes(FOLDS, initial=2, iter=2, seed=1, **options),
        RIDGE.tune_nested(nested, grid={"penalty": [1.0]}, **options),
        as_workflow_set(one=final).workflow_map(resamples=FOLDS, **options),
    ]
    assert [set(run.collect_extracts()[".extracts"]) for run in runs] == [{4}] * 5


def test_a_failed_extract_costs_no_scores(tmp_path):
    with pytest.warns(RecipesWarning, match="`extract` failed.*ZeroDivisionError"):
        results = RIDGE.tune_grid(FOLDS, grid=GRID, extract=lambda fit: 1 / 0)
    assert results.collect_metrics()["mean"].notna().all()
    with pytest.raises(ArgumentError, match="checkpoint cannot keep"):
        RIDGE.tune_grid(FOLDS, extract=len, checkpoint=tmp_path)


def test_filter_parameters_is_a_run_of_the_smaller_grid():
    whole = RIDGE.tune_grid(FOLDS, grid=GRID, save_pred=True)
    smaller = RIDGE.tune_grid(FOLDS, grid={"penalty": [100.0, 1000.0]}, save_pred=True)
    for kept in (
        whole.filter_parameters(lambda grid: grid["penalty"] > 1),
        whole.filter_parameters(parameters=smaller.collect_metrics()),
    ):
        for table in (TuneResults.collect_metrics, TuneResults.collect_predictions):
            pd.testing.assert_frame_equal(
                *(table(e).drop(columns=".config") for e in (kept, smaller))
            )


def test_nothing_to_tune():
    flow = workflow(STEPS, linear_reg())
    with pytest.warns(RecipesWarning, match="Nothing is marked"):
        results = flow.tune_grid(FOLDS)
    assert results.collect_metrics().equals(flow.fit_resamples(FOLDS).collect_metrics())


@pytest.mark.parametrize("model", [linear_reg(), decision_tree("regression")])
def test_variables_a_models_formula_and_fit_xy(model):
    names = ["bill_depth_mm", "species"]
    expected = workflow("body_mass_g ~ bill_depth_mm + species", model).fit(OLD).predict(NEW)
    chosen = workflow().add_variables("body_mass_g", names).add_model(model)
    later = workflow(recipe("body_mass_g ~ .", OLD)).add_model(
        model, formula="body_mass_g ~ bill_depth_mm + species"
    )
    fits = [flow.fit_resamples(vfold_cv(OLD, v=2)).fit_best() for flow in (chosen, later)]
    for fit in [*fits, model.fit_xy(OLD[names], OLD["body_mass_g"].to_numpy())]:
        pd.testing.assert_frame_equal(fit.predict(NEW), expected)
    other = chosen.remove_variables().add_formula("body_mass_g ~ flipper_length_mm")
    assert other.extract_preprocessor() == "body_mass_g ~ flipper_length_mm"


def test_joining_sets_and_their_plots():
    one, other = (workflow_set({name: STEPS}, {"m": RIDGE.extract_spec_parsnip()}) for name in "ab")
    runs = [each.workflow_map(resamples=FOLDS, grid=GRID) for each in (one, other)]
    joined = runs[0].bind_rows(runs[1])
    assert set(joined.rank_results()["wflow_id"]) == {"a_m", "b_m"}
    assert joined.autoplot(id="b_m", metric="rmse").axes[0].get_ylabel() == "rmse"
    assert [t.get_text() for t in joined.autoplot(type="class").legends[0].texts] == ["linear_reg"]
    with pytest.raises(ArgumentError, match="id 'a_m'"):
        one.bind_rows(one)


def test_plots_of_searches():
    race = RIDGE.tune_race_anova(vfold_cv(BIRDS, seed=1), grid=GRID, save_pred=True)
    lines = race.plot_race().axes[0].lines
    ends = [line.get_ydata()[np.isfinite(line.get_ydata())][-1] for line in lines]
    assert sorted(ends) == pytest.approx(sorted(race.collect_metrics()["mean"][::2]))
    dots = race.autoplot(type="observed").axes[0].collections[0].get_offsets()
    assert dots[:, 1].tolist() == BIRDS["body_mass_g"].tolist()
    search = RIDGE.tune_bayes(FOLDS, initial=2, iter=2, seed=1)
    for type in ("performance", "parameters"):
        assert search.autoplot(type=type).axes[0].lines[0].get_xdata().tolist() == [0, 0, 1, 2]


def test_arguments_of_a_fits_verbs():
    fit = workflow(STEPS, linear_reg()).fit(OLD)
    assert list(fit.augment(NEW, type="conf_int"))[:2] == [".pred_lower", ".pred_upper"]
    assert fit.vi(method="model").equals(fit.vi())
    assert fit.vi(NEW, method="permute", seed=1).equals(fit.vi(NEW, seed=1))
    slopes = fit.tidy().set_index("term")["estimate"][1:]
    sizes = ((NEW[slopes.index] - NEW[slopes.index].mean()) * slopes).abs().mean()
    assert fit.vi(NEW, method="shap")["Importance"].tolist() == pytest.approx(sorted(sizes)[::-1])
    assert len(fit.vip(geom="point").axes[0].lines[0].get_xdata()) == 3


def public_classes(kind=Public):
    return {each for child in kind.__subclasses__() for each in (child, *public_classes(child))}


def test_every_verb_refuses_an_unknown_argument_by_name():
    verbs = [getattr(rp, name) for name in rp.__all__]
    verbs += [v for c in public_classes() for n, v in vars(c).items() if not n.startswith("_")]
    strict = [
        each
        for each in verbs
        if inspect.isfunction(each)
        and not inspect.unwrap(each).__code__.co_flags & inspect.CO_VARKEYWORDS
    ]
    assert len(strict) > 300
    for each in strict:
        with pytest.raises(ArgumentTypeError, match="there is no argument `nonsense`"):
            each(nonsense=1)
    with pytest.raises(ArgumentTypeError, match="Did you mean 'strata'"):
        vfold_cv(BIRDS, stratify="sex")
    with pytest.raises(ArgumentTypeError, match="Did you mean 'metrics'"):
        RIDGE.tune_grid(FOLDS, metric=rmse)
    assert pickle.loads(pickle.dumps(vfold_cv)) is vfold_cv


def test_rs_other_names_say_what_to_use():
    for owner, name, hint in [
        (STEPS, "step_knnimpute", "step_impute_knn"),
        (STEPS, "step_lencode_glm", "step_target_encode"),
        (workflow(STEPS, linear_reg()).fit(OLD), "pull_workflow_fit", "extract_fit_parsnip"),
        (rp, "validation_split", "initial_validation_split"),
    ]:
        with pytest.raises(AttributeError, match=hint):
            getattr(owner, name)
    with pytest.raises(ArgumentTypeError, match="metric_set"):
        rp.metrics(BIRDS, "sex", "sex")
    for name in other_names._RENAMED.split()[1::2]:
        assert any(hasattr(each, name) for each in (rp, *public_classes())), name


def test_a_slip_in_a_verb_that_passes_keywords_on():
    fit = workflow(STEPS, linear_reg()).fit(OLD)
    untuned = workflow_set({"a": STEPS}, [linear_reg()])
    for call, meant in [
        (lambda: fit.predict(newdata=NEW), "new_data"),
        (lambda: fit.predict(NEW, typ="numeric"), "type"),
        (lambda: fit.vip(gem="point"), "geom"),
        (lambda: grid_regular(penalty(), level=3), "levels"),
        (lambda: rmse(NEW, truht="a", estimate="b"), "truth"),
        (lambda: untuned.workflow_map(resamples=FOLDS, metric=mae), "metrics"),
    ]:
        with pytest.raises(ArgumentTypeError, match=f"Did you mean '{meant}'"):
            call()
