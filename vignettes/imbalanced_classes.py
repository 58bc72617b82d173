"""Find a rare class: the one house in fourteen that has no central air conditioning.

Pictures are saved in `figures/`.
"""

from pathlib import Path

from recipes_py import *

Path("figures").mkdir(exist_ok=True)

# The event is the first level, here "N". Strata give every split its share of it.
split = initial_split(load_dataset("ames"), strata="Central_Air", pool=0.05, seed=1)
train = split.training()
folds = vfold_cv(train, v=5, strata="Central_Air", pool=0.05, seed=2)

plain = recipe("Central_Air ~ Year_Built + Year_Remod_Add + Sale_Price + Garage_Cars", data=train)
plain = plain.step_log("Sale_Price")
# These steps change only the rows that a model learns from, never those that judge it.
balanced = {
    "plain": plain,
    "down": plain.step_downsample("Central_Air", seed=3),
    "up": plain.step_upsample("Central_Air", seed=3),
}
metrics = metric_set(j_index, sens, spec, accuracy, pr_auc, brier_class)
compared = workflow_set(balanced, {"glm": logistic_reg()}).workflow_map(
    resamples=folds, metrics=metrics
)

# Accuracy favours the model that misses most of the rare class. Balancing finds more of it, at the
# price of false alarms and of probabilities that are too high; the ranking hardly changes.
table = compared.collect_metrics().pivot(index="wflow_id", columns=".metric", values="mean")
print(table.round(3), end="\n\n")

tested = compared.extract_workflow("down_glm").last_fit(split).collect_predictions()
print(conf_mat(tested, truth="Central_Air", estimate=".pred_class"))
roc_curve(tested, truth="Central_Air", estimate=".pred_N").autoplot().savefig("figures/roc.png")
pr_curve(tested, truth="Central_Air", estimate=".pred_N").autoplot().savefig("figures/pr.png")
