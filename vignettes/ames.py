"""From the raw Ames house sales to a tuned, tested and saved model.

Pictures are saved in `figures/`.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from recipes_py import *

Path("figures").mkdir(exist_ok=True)

split = initial_split(load_dataset("ames"), prop=0.8, strata="Sale_Price", seed=502)
train = split.training()

steps = (
    recipe("Sale_Price ~ .", data=train)
    # The model fits log prices, but predictions and metrics come back in dollars.
    .step_log("Sale_Price", "Gr_Liv_Area", "Lot_Area", base=10)
    .step_other(all_nominal_predictors(), threshold=0.01)
    .step_novel(all_nominal_predictors())
    .step_dummy(all_nominal_predictors())
    .step_interact("~ Gr_Liv_Area:starts_with('Bldg_Type_')")
    .step_ns("Latitude", "Longitude", deg_free=tune())
    .step_zv(all_predictors())
    .step_normalize(all_predictors())
)
lasso = workflow(steps, linear_reg(engine="glmnet", penalty=tune()))

grid = grid_regular(penalty(range=(-3.5, -1.5)), deg_free(range=(2, 10)), levels=(12, 2))
results = lasso.tune_grid(vfold_cv(train, v=5, seed=1), grid=grid, metrics=metric_set(mae))
print(results.explain(), end="\n\n")
results.autoplot().savefig("figures/ames_tuning.png")

choice = results.select_by_one_std_err()
last = lasso.finalize_workflow(choice).last_fit(split, metrics=metric_set(mae, rsq))
print(choice, last.collect_metrics(), sep="\n", end="\n\n")

fit = last.extract_workflow()
fit.vip(num_features=15).savefig("figures/ames_importance.png")

with TemporaryDirectory() as folder:
    fit.save(Path(folder, "ames.zip"))
    print(load(Path(folder, "ames.zip")).predict(split.testing().head()).round())
