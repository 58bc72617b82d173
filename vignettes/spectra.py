"""PCR against PLS, ridge, the lasso and stepwise selection, on 100 correlated wavelengths.

Then a calibration on corrected spectra, which is checked, saved, loaded and scored.
Pictures are saved in `figures/`.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from recipes_py import *

Path("figures").mkdir(exist_ok=True)

split = initial_split(load_dataset("meats").drop(columns=["water", "protein"]), seed=1)
train = split.training()
folds = vfold_cv(train, v=10, seed=2)

scaled = recipe("fat ~ .", data=train).step_normalize(all_predictors())
components = grid_regular(num_comp(range=(1, 30)), levels=30)
penalties = grid_regular(penalty(range=(-6, 0)), levels=25)
terms = grid_regular(num_terms(range=(2, 30)), levels=15)
methods = {
    "pcr": (scaled.step_pca(all_predictors(), num_comp=tune()), linear_reg(), components),
    "pls": (scaled.step_pls(all_predictors(), num_comp=tune()), linear_reg(), components),
    "ridge": (scaled, linear_reg(engine="glmnet", penalty=tune(), mixture=0), penalties),
    "lasso": (scaled, linear_reg(engine="glmnet", penalty=tune(), mixture=1), penalties),
    "stepwise": (
        scaled.step_select_backward(all_predictors(), num_terms=tune()),
        linear_reg(),
        terms,
    ),
}

rows, fits = [], {}
for name, (steps, model, grid) in methods.items():
    method = workflow(steps, model)
    results = method.tune_grid(folds, grid=grid, metrics=metric_set(rmse))
    results.autoplot().savefig(f"figures/spectra_{name}.png")
    choice = results.select_by_one_std_err()
    # The test rows are used once for each method, after its setting has been chosen.
    last = method.finalize_workflow(choice).last_fit(split, metrics=metric_set(rmse))
    fits[name], (parameter,) = last.extract_workflow(), grid
    rows.append((name, parameter, choice[parameter], last.collect_metrics()[".estimate"].item()))
print(pd.DataFrame(rows, columns=["method", "parameter", "choice", "test RMSE"]), end="\n\n")

# The components multiplied out: one slope for each wavelength, in its own units.
print(fits["pcr"].original_coefficients().head())
fits["lasso"].autoplot().savefig("figures/spectra_lasso_path.png")

# Scattered light shifts and stretches a whole spectrum. Take that out, and tune the filter too.
corrected = (
    recipe("fat ~ .", data=train)
    .step_snv(all_predictors())
    .step_savgol(all_predictors(), window_size=tune(), deriv=tune())
    .step_pls(all_predictors(), num_comp=tune())
)
calibration = workflow(corrected, linear_reg())
grid = grid_regular(window_size((7, 15)), deriv(), num_comp((1, 15)), levels=[2, 3, 15])
choice = calibration.tune_grid(folds, grid=grid, metrics=rmse).select_by_one_std_err("num_comp")
fit = calibration.finalize_workflow(choice).fit(train)
print(choice, fit.vi(method="vip").head(), sep="\n", end="\n\n")

# The file holds no training rows, and still knows what they were like.
with TemporaryDirectory() as folder:
    fit.save(Path(folder) / "fat.zip")
    model = load(Path(folder) / "fat.zip")

# The day's spectra, of which one was exported back to front. It gets a prediction like any other.
test, channels = split.testing(), train.columns.drop("fat")
backwards = test[:1].rename(columns=dict(zip(channels, channels[::-1], strict=True)))
incoming = pd.concat([test, backwards.set_axis(["backwards"])])
scored = model.augment(incoming).join(model.applicability(incoming, level=0.99))
model.influence_plot(incoming).savefig("figures/spectra_influence.png")
print(scored.loc[scored[".outside"], ["fat", ".pred", ".t2", ".t2_limit", ".q", ".q_limit"]])

# Those go back to the laboratory, and the others are reported.
print(rmse(scored[~scored[".outside"]], truth="fat", estimate=".pred"))
