"""Forecast tomorrow's sales from components of the last two weeks, without looking ahead.

The sales are simulated. Pictures are saved in `figures/`.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from recipes_py import *

days = pd.date_range("2023-01-01", "2024-12-31")
random, drift = np.random.default_rng(1), np.zeros(len(days))
for at in range(1, len(days)):
    drift[at] = 0.9 * drift[at - 1] + random.normal(scale=4)
weekly = np.array([0, -2, -1, 3, 12, 25, -18])[days.day_of_week]
shop = pd.DataFrame({"day": days, "sales": 100 + weekly + drift + random.normal(0, 3, len(days))})

# The window is over yesterday's sales, and ends there: a centred one would be refused.
steps = (
    recipe("sales ~ day", data=shop)
    .step_lag("sales", lag=range(1, 15))
    .step_window("lag_1_sales", size=7, align="right", names="last_week")
    .step_naomit(all_predictors())
    .step_pca(starts_with("lag_"), num_comp=tune())
    .step_date("day", features="dow", keep_original_cols=False)
    .step_dummy(all_nominal_predictors())
)
flow = workflow(steps, linear_reg())

# Learn from all the days so far, and assess on the next 30. The first of those get their lags from
# the days before, so every one is scored.
split = initial_time_split(shop, prop=0.875)
origins = rolling_origin(split.training(), initial=270, assess=30, skip=29)
results = flow.tune_grid(origins, grid=pd.DataFrame({"num_comp": range(1, 14)}), metrics=mae)
print(results.show_best(n=3))
final = flow.finalize_workflow(results.select_by_one_std_err())

tested = final.last_fit(split, metrics=mae)
last_week = (shop["sales"] - shop["sales"].shift(7)).abs()[split.out_id].mean()
print(tested.collect_metrics())
print(f"The same day last week would be off by {last_week:.2f}.\n")

Path("figures").mkdir(exist_ok=True)
shown = tested.collect_predictions().set_index(days[split.out_id])[["sales", ".pred"]]
shown.plot(ylabel="Sales", figsize=(8, 4)).figure.savefig("figures/forecast.png")

# To forecast, give the recent days and a row for tomorrow. Only the last row has two weeks behind
# it, so a warning counts the others.
fit = final.fit(shop)
recent = pd.concat([shop.tail(14), pd.DataFrame({"day": [pd.Timestamp("2025-01-01")]})])
print(fit.augment(recent).tail(1)[["day", ".pred"]])
