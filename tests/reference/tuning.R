source("common.R")
hitters <- bundled("hitters")
complete <- na.omit(hitters)
meats <- bundled("meats") |> select(-water, -protein)
penguins <- na.omit(bundled("penguins"))
every <- metric_set(rmse, mae, rsq, rsq_trad)

pcr <- function(formula, data, ...) {
  rec <- recipe(formula, data) |>
    step_dummy(all_nominal_predictors()) |>
    step_normalize(all_predictors()) |>
    step_pca(all_predictors(), ...)
  workflow(rec, linear_reg())
}
tuned <- function(wf, data, seed, grid, ...) {
  set.seed(seed)
  folds <- vfold_cv(data, ...)
  results <- tune_grid(wf, folds, grid = grid, metrics = every)
  by <- as.name(names(grid))
  list(
    metrics = collect_metrics(results),
    best = select_best(results, metric = "rsq"),
    one_se = select_by_one_std_err(results, !!by, metric = "rmse"),
    pct_loss = select_by_pct_loss(results, !!by, metric = "mae", limit = 5),
    pct_loss_rsq = select_by_pct_loss(results, !!by, metric = "rsq", limit = 10)
  )
}
counts <- function(values) data.frame(num_comp = values)

set.seed(8)
split <- initial_split(penguins, strata = species)
final <- last_fit(pcr(body_mass_g ~ ., penguins, num_comp = 4), split, metrics = every)
set.seed(9)
folds <- vfold_cv(penguins, v = 3, repeats = 2)
plain <- workflow(recipe(body_mass_g ~ ., penguins) |> step_dummy(all_nominal()), linear_reg())
resampled <- fit_resamples(plain, folds, control = control_resamples(save_pred = TRUE))
aliased <- transform(complete, Both = Hits + Runs, Flat = 2)[c("Salary", "Hits", "Flat", "Both", "Runs", "Walks")]
frame <- data.frame(g = c("b", "a", "b", "a", "b", "a", "a"), y = c(1, 4, 2, 8, 5, 7, NA), p = c(2, 3, 2.5, 9, 3, 7, 1))

save_reference(list(
  strata = tuned(pcr(Salary ~ ., complete, num_comp = tune()), complete, 1, counts(c(1, 4, 9, 19)), v = 5, strata = Salary),
  repeats = tuned(pcr(body_mass_g ~ ., penguins, num_comp = tune()), penguins, 2, counts(0:8), v = 4, repeats = 3, strata = species),
  spectra = tuned(pcr(fat ~ ., meats, num_comp = tune()), meats, 3, counts(c(1, 5, 10, 20, 40, 70, 100))),
  wide = tuned(pcr(fat ~ ., meats[1:45, ], num_comp = tune()), meats[1:45, ], 4, counts(c(1, 3, 8, 15, 30)), v = 5),
  threshold = tuned(pcr(Salary ~ ., complete, threshold = tune()), complete, 5, data.frame(threshold = c(0.3, 0.6, 0.8, 0.95, 0.999))),
  missing_outcomes = tuned(pcr(Salary ~ ., hitters, num_comp = tune()), hitters, 6, counts(c(1, 2, 7, 19)), v = 6),
  last_fit = list(metrics = collect_metrics(final), predictions = collect_predictions(final)),
  resampled = list(folds = collect_metrics(resampled, summarize = FALSE), predictions = collect_predictions(resampled)),
  lm = tidy(fit(plain, penguins)),
  aliased = tidy(fit(workflow(recipe(Salary ~ ., aliased), linear_reg()), aliased)),
  grouped_metrics = every(group_by(frame, g), y, p),
  grid = grid_regular(num_comp(c(1, 19)), threshold(c(0.5, 1)), levels = c(5, 3))
), "tuning")
