"""Compare models on the Ames house sales, on shared folds, and report an honest estimate.

Pictures are saved in `figures/`.
"""

from pathlib import Path

from recipes_py import *

Path("figures").mkdir(exist_ok=True)

formula = """Sale_Price ~ Gr_Liv_Area + Total_Bsmt_SF + Year_Built + Garage_Cars + Lot_Area
    + Fireplaces + Latitude + Longitude + Bldg_Type + Central_Air"""
sales = load_dataset("ames").iloc[::2]
plain = recipe(formula, data=sales).step_log("Sale_Price").step_dummy(all_nominal_predictors())
scaled = plain.step_log("Gr_Liv_Area", "Lot_Area").step_normalize(all_predictors())

candidates = as_workflow_set(
    linear=workflow(scaled, linear_reg()),
    pcr=workflow(scaled.step_pca(all_predictors(), num_comp=tune()), linear_reg()),
    neighbors=workflow(scaled, nearest_neighbor("regression", neighbors=tune())),
    tree=workflow(plain, decision_tree("regression", cost_complexity=tune())),
    boosted=workflow(plain, boost_tree("regression", trees=tune(), tree_depth=3, learn_rate=0.1)),
).option_add("boosted", grid=grid_regular(trees(range=(25, 100)), levels=4))

folds = vfold_cv(sales, v=5, strata="Sale_Price", seed=1)
compared = candidates.workflow_map(resamples=folds, grid=6, metrics=metric_set(mae), seed=2)

# `diff` is the gap to the best on the same folds. Within two of its standard errors may be chance.
ranks = compared.rank_results(select_best=True)
print(ranks[["wflow_id", "mean", "std_err", "diff", "diff_std_err"]].round(), end="\n\n")
compared.autoplot(select_best=True).savefig("figures/models_best.png")
compared.autoplot().savefig("figures/models_all.png")

# The best of many was partly lucky. Nesting scores each choice on rows that had no say in it.
nested = nested_cv(sales, lambda d: vfold_cv(d, v=5), lambda d: vfold_cv(d, v=5), seed=3)
print(compared.extract_workflow("pcr").tune_nested(nested, grid=13, metrics=metric_set(mae)))
