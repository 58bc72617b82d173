"""Tune a principal component regression, and choose the simplest good model.

Pictures are saved in `figures/`.
"""

from pathlib import Path

from recipes_py import *

hitters = load_dataset("hitters").dropna().reset_index(names="player")

lm_spec = linear_reg().set_mode("regression").set_engine("lm")
pcr_recipe = (
    recipe("Salary ~ .", data=hitters)
    .update_role("player", new_role="id")
    .step_dummy(all_nominal_predictors())
    .step_normalize(all_predictors())
    .step_pca(all_predictors(), num_comp=tune())
)
pcr_workflow = workflow().add_recipe(pcr_recipe).add_model(lm_spec)

# The same folds as set.seed(253) gives in R.
set_seed(253)
results = pcr_workflow.tune_grid(
    grid=grid_regular(num_comp(range=(1, 19)), levels=19),
    resamples=vfold_cv(hitters, v=10),
    metrics=metric_set(mae),
)
print(results.collect_metrics().to_string(float_format="{:.10g}".format), end="\n\n")
print(results.explain(), end="\n\n")

simplest = results.select_by_one_std_err("num_comp", metric="mae")
print("Best:", results.select_best(metric="mae"))
print("Simplest within one standard error:", simplest, end="\n\n")

fit = pcr_workflow.finalize_workflow(simplest).fit(hitters)
print(fit.predict(hitters.head()))

Path("figures").mkdir(exist_ok=True)
results.autoplot().savefig("figures/pcr.png", dpi=120)
