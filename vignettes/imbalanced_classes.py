"""Find a rare class: the one house in fourteen that has no central air conditioning.

It ends with a model that is checked, saved and scored, which needs the `sql` extra. Pictures are
saved in `figures/`.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd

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

# A lower threshold finds as many, and leaves the probabilities honest. All 19 cost one fit a fold.
flow = workflow(plain, logistic_reg(), tailor().adjust_probability_threshold(tune()))
grid = grid_regular(threshold((0.01, 0.37)), levels=19)
results = flow.tune_grid(folds, grid=grid, metrics=metric_set(j_index))
results.autoplot().savefig("figures/thresholds.png")
print(choice := results.select_best(), end="\n\n")

# Check it on the test rows.
final = flow.finalize_workflow(choice).last_fit(split)
tested = final.collect_predictions()
print(conf_mat(tested, truth="Central_Air", estimate=".pred_class"), end="\n\n")
roc_curve(tested, truth="Central_Air", estimate=".pred_N").autoplot().savefig("figures/roc.png")
cal_plot_breaks(tested, "Central_Air", ".pred_N", num_breaks=5).savefig("figures/calibration.png")
fit = final.extract_workflow()
fit.partial_dependence("Year_Built", train).autoplot().savefig("figures/year_built.png")

# Save it, and score a request and a table.
fit.save("central_air.zip")
fit = load("central_air.zip")
house = {"Year_Built": 1925, "Year_Remod_Add": 1950, "Sale_Price": 95_000, "Garage_Cars": 1}
print(fit.augment(house).iloc[:, :3], end="\n\n")

with closing(sqlite3.connect(":memory:")) as database:
    split.testing().to_sql("houses", database, index_label="id")
    scored = pd.read_sql(fit.to_sql("houses", dialect="sqlite", keep=["id"]), database)
print(scored[".pred_class"].value_counts())

# A lender that refuses houses without central air must say why. These are the three main reasons
# for one refused house, in log-odds, against the houses that the model learned from.
refused = split.testing().loc[lambda d: fit.predict(d)[".pred_class"] == "N"].head(1)
reasons = fit.contributions(refused, background=train)
reasons.autoplot().savefig("figures/reasons.png")
main = reasons.iloc[0].drop(".base").nlargest(3)
print("", pd.DataFrame({"value": refused.iloc[0][main.index], "adds": main.round(2)}), sep="\n")
