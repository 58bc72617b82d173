"""Forecast three shops' sales from components of their last two weeks, without looking ahead.

The sales are simulated. Pictures are saved in `figures/`.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from recipes_py import *

days, levels = pd.date_range("2023-01-01", "2024-12-31"), {"north": 100, "south": 140, "west": 70}
random, drift = np.random.default_rng(1), np.zeros((len(days), 3))
for at in range(1, len(days)):
    drift[at] = 0.9 * drift[at - 1] + random.normal(scale=4, size=3)
weekly = np.array([0, -2, -1, 3, 12, 25, -18])[days.day_of_week, None]
amounts = list(levels.values()) + weekly + drift + random.normal(0, 3, drift.shape)
shops = pd.DataFrame(
    {"day": days.repeat(3), "shop": list(levels) * len(days), "sales": amounts.ravel()}
)

# With `by`, a shop reads only its own earlier sales. The window is over yesterday's sales, and ends
# there: a centred one would be refused.
steps = (
    recipe("sales ~ day + shop", data=shops)
    .update_role("day", new_role="time")
    .step_lag("sales", lag=range(1, 15), by="shop")
    .step_window("lag_1_sales", size=7, align="right", names="last_week", by="shop")
    .step_naomit(all_predictors())
    .step_pca(starts_with("lag_"), num_comp=tune())
    .step_date("day", features="dow")
    .step_dummy(all_nominal_predictors())
)
flow = workflow(steps, linear_reg())

# Learn from all the months so far, and assess on the next. Its first days get their lags from the
# days before, so every one is scored. These are the errors of forecasts one day ahead.
past, december = shops[shops["day"] < "2024-12-04"], shops[shops["day"] >= "2024-12-04"]
months = sliding_period(past, "day", "month", lookback=np.inf, skip=8)
results = flow.tune_grid(months, grid=pd.DataFrame({"num_comp": range(1, 14)}), metrics=mae)
print(results.show_best(n=3))
fit = results.fit_best(parameters=results.select_by_one_std_err())

# Four weeks ahead, each day's forecast stands for its sales in the next day's lags.
recent = past.groupby("shop").tail(28)
ahead = december.join(fit.forecast(december[["day", "shop"]], history=recent))
same_weekday = np.tile(recent["sales"].tail(21), 4)
print(mae(ahead, "sales", ".pred", by="shop"))
print(
    f"Repeating the last week would be off by {(ahead['sales'] - same_weekday).abs().mean():.2f}."
)

figure, panels = plt.subplots(3, sharex=True, figsize=(8, 6), layout="constrained")
for axes, (name, own) in zip(panels, pd.concat([recent, ahead]).groupby("shop"), strict=True):
    axes.plot(own["day"], own["sales"], color="0.5", label="Sales")
    axes.plot(own["day"], own[".pred"], label="Forecast")
    axes.set_ylabel(name)
figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
figure.autofmt_xdate()
Path("figures").mkdir(exist_ok=True)
figure.savefig("figures/forecast.png")
