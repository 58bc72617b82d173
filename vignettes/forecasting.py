"""Forecast tomorrow's sales from lags, a trailing mean and the calendar, without looking ahead.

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
    .step_lag("sales", lag=[1, 2, 7])
    .step_window("lag_1_sales", size=7, align="right", names="last_week")
    .step_date("day", features="dow", keep_original_cols=False)
    .step_dummy(all_nominal_predictors())
)
flow = workflow(steps, linear_reg(engine="glmnet", penalty=tune()))

# Learn from all the months so far, and assess on the next. Its first days get their lags from the
# days before, so every one is scored.
split = initial_time_split(shop, prop=0.875)
months = sliding_period(split.training(), "day", "month", lookback=np.inf, skip=8)
results = flow.tune_grid(months, grid=grid_regular(penalty((-3, 1)), levels=13), metrics=mae)
final = flow.finalize_workflow(results.select_by_one_std_err())

tested = final.last_fit(split, metrics=mae)
last_week = (shop["sales"] - shop["sales"].shift(7)).abs()[split.out_id].mean()
print(tested.collect_metrics())
print(f"The same day last week would be off by {last_week:.2f}.\n")

Path("figures").mkdir(exist_ok=True)
shown = tested.collect_predictions().set_index(days[split.out_id])[["sales", ".pred"]]
shown.plot(ylabel="Sales", figsize=(8, 4)).figure.savefig("figures/forecast.png")

# To forecast, give the recent days and a row for tomorrow. Only the last row has a full week behind
# it, so a warning counts the others.
fit = final.fit(shop)
recent = pd.concat([shop.tail(7), pd.DataFrame({"day": [pd.Timestamp("2025-01-01")]})])
print(fit.augment(recent).tail(1)[["day", ".pred"]])
