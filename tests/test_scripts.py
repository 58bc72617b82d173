"""Line-by-line ports of `reference/scripts.R` give R's tables."""

import numpy as np
import pandas as pd
import pytest
from support import assert_matches_r, quiet, reference

from recipes_py import *

hitters, penguins = load_dataset("hitters").dropna(), load_dataset("penguins").dropna()


def scored(results):
    return results.collect_metrics().drop(columns=".estimator")


def validation_set():
    set_seed(1)
    split = initial_split(hitters, strata="Salary", prop=0.5)
    fit = linear_reg().set_engine("lm").fit("Salary ~ poly(Years, 2) + Hits", split.training())
    tested = fit.augment(new_data=split.testing())
    return metric_set(rmse, rsq, mae)(tested, truth="Salary", estimate=".pred")


def polynomial():
    set_seed(2)
    folds = vfold_cv(hitters, v=5)
    rec = recipe("Salary ~ Years", data=hitters).step_poly("Years", degree=tune())
    flow = workflow().add_recipe(rec).add_model(linear_reg())
    return scored(
        flow.tune_grid(folds, grid=grid_regular(degree=degree_int(range=(1, 4)), levels=4))
    )


def ridge():
    set_seed(3)
    folds = vfold_cv(hitters, v=5)
    rec = recipe(formula="Salary ~ .", data=hitters).step_novel(all_nominal_predictors())
    rec = (
        rec.step_dummy(all_nominal_predictors())
        .step_zv(all_predictors())
        .step_normalize(all_predictors())
    )
    grid = grid_regular(penalty(range=(0, 3)), levels=4)
    model = linear_reg(penalty=tune(), mixture=0).set_mode("regression")
    model = model.set_engine("glmnet", path_values=grid["penalty"], thresh=1e-20)
    return scored(
        workflow(rec, model).tune_grid(resamples=folds, grid=grid, metrics=metric_set(rmse))
    )


def logistic():
    set_seed(4)
    split = initial_split(penguins, strata="sex")
    flow = workflow().add_formula("sex ~ bill_length_mm + body_mass_g + species")
    final = flow.add_model(logistic_reg().set_engine("glm")).last_fit(split)
    return conf_mat(final.collect_predictions(), "sex", ".pred_class").summary()


def odds_ratios():
    fit = logistic_reg().fit("sex ~ bill_depth_mm + species", data=penguins)
    odds = fit.tidy(exponentiate=True)
    # Dummies are named `<column>_<level>` here.
    return odds.assign(term=odds["term"].str.replace("species_", "species"))


def houses():
    ames = load_dataset("ames").assign(Sale_Price=lambda d: np.log10(d["Sale_Price"]))
    set_seed(502)
    split = initial_split(ames, prop=0.8, strata="Sale_Price")
    formula = "Sale_Price ~ Neighborhood + Gr_Liv_Area + Year_Built + Bldg_Type + Latitude"
    rec = (
        recipe(formula, split.training())
        .step_log("Gr_Liv_Area", base=10)
        .step_other("Neighborhood", threshold=0.01)
        .step_dummy(all_nominal_predictors())
        .step_interact('~ Gr_Liv_Area:starts_with("Bldg_Type_")')
        .step_ns("Latitude", deg_free=20)
    )
    return scored(workflow(rec, linear_reg()).last_fit(split))


def comparison():
    set_seed(6)
    folds = vfold_cv(penguins, v=5, repeats=2)
    small = recipe("body_mass_g ~ flipper_length_mm", data=penguins)
    curved = small.step_bs("flipper_length_mm", deg_free=5)
    both = workflow_set(
        {"small": small, "curved": curved, "all": "body_mass_g ~ ."},
        {"lm": linear_reg()},
        cross=False,
    )
    both = both.workflow_map("fit_resamples", resamples=folds, seed=1, save_workflow=True)
    return both.rank_results(rank_metric="rmse")[
        ["wflow_id", ".metric", "mean", "std_err", "n", "rank"]
    ]


def components():
    rec = recipe(
        "~ bill_length_mm + bill_depth_mm + flipper_length_mm + body_mass_g", data=penguins
    )
    prepped = rec.step_normalize(all_numeric()).step_pca(all_numeric(), id="pca").prep()
    return prepped.tidy(id="pca", type="variance")


def bootstrap():
    set_seed(27)
    boots, metrics = bootstraps(hitters, times=20), metric_set(mae, ccc, huber_loss_pseudo)
    return scored(linear_reg().fit_resamples("Salary ~ Hits + CRBI", boots, metrics=metrics))


def imputing():
    raw = load_dataset("penguins").dropna(subset="body_mass_g")
    raw.loc[raw.index[::10], "bill_depth_mm"] = np.nan
    set_seed(10)
    folds = mc_cv(raw, prop=0.8, times=4)
    rec = (
        recipe("body_mass_g ~ .", data=raw)
        .step_impute_median("bill_depth_mm")
        .step_impute_mode("sex")
        .step_YeoJohnson("bill_depth_mm")
        .step_dummy(all_nominal_predictors())
        .step_nzv(all_predictors())
        .step_corr(all_numeric_predictors(), threshold=0.8)
    )
    return scored(workflow(rec, linear_reg()).fit_resamples(folds))


def windows():
    meats = load_dataset("meats")
    slices = rolling_origin(meats, initial=100, assess=20, skip=19, cumulative=False)
    rec = recipe("fat ~ .", data=meats).step_rm("water", "protein").step_normalize(all_predictors())
    rec = rec.step_pca(all_predictors(), num_comp=tune())
    results = linear_reg().tune_grid(rec, slices, grid=pd.DataFrame({"num_comp": [2, 5, 12]}))
    return results.show_best(metric="rmse").drop(columns=".estimator")


def threshold():
    set_seed(12)
    folds = vfold_cv(penguins, v=4, strata="sex")
    post = tailor().adjust_probability_threshold(threshold=tune())
    flow = workflow("sex ~ body_mass_g", logistic_reg()).add_tailor(post)
    grid, metrics = (
        pd.DataFrame({"threshold": [0.3, 0.5, 0.6]}),
        metric_set(sensitivity, j_index, roc_auc),
    )
    return scored(flow.tune_grid(folds, grid=grid, metrics=metrics))


@pytest.mark.parametrize(
    ("name", "in_r"), reference("scripts").items(), ids=list(reference("scripts"))
)
def test_a_script_gives_rs_table(name, in_r):
    with quiet():
        assert_matches_r(globals()[name](), in_r, rtol=1e-6)
