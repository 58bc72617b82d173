# Twelve scripts as a course, a book or a blog would have them. tests/test_scripts.py has their ports.
source("common.R")
hitters <- na.omit(bundled("hitters"))
penguins <- na.omit(bundled("penguins"))
ames <- bundled("ames")
meats <- bundled("meats")
scored <- function(results) as.data.frame(select(collect_metrics(results), -any_of(".estimator")))
out <- list()

out$validation_set <- local({
  set.seed(1)
  split <- initial_split(hitters, strata = Salary, prop = 0.5)
  fit <- linear_reg() |> set_engine("lm") |> fit(Salary ~ poly(Years, 2) + Hits, training(split))
  augment(fit, new_data = testing(split)) |> metric_set(rmse, rsq, mae)(truth = Salary, estimate = .pred)
})

out$polynomial <- local({
  set.seed(2)
  folds <- vfold_cv(hitters, v = 5)
  rec <- recipe(Salary ~ Years, data = hitters) |> step_poly(Years, degree = tune())
  flow <- workflow() |> add_recipe(rec) |> add_model(linear_reg())
  scored(tune_grid(flow, folds, grid = grid_regular(degree_int(range = c(1, 4)) |> list(degree = _), levels = 4)))
})

out$ridge <- local({
  set.seed(3)
  folds <- vfold_cv(hitters, v = 5)
  rec <- recipe(formula = Salary ~ ., data = hitters) |>
    step_novel(all_nominal_predictors()) |> step_dummy(all_nominal_predictors()) |>
    step_zv(all_predictors()) |> step_normalize(all_predictors())
  grid <- grid_regular(penalty(range = c(0, 3)), levels = 4)
  spec <- linear_reg(penalty = tune(), mixture = 0) |> set_mode("regression") |>
    set_engine("glmnet", path_values = grid$penalty, thresh = 1e-20)
  scored(tune_grid(workflow(rec, spec), resamples = folds, grid = grid, metrics = metric_set(rmse)))
})

out$logistic <- local({
  set.seed(4)
  split <- initial_split(penguins, strata = sex)
  final <- workflow() |> add_formula(sex ~ bill_length_mm + body_mass_g + species) |>
    add_model(logistic_reg() |> set_engine("glm")) |> last_fit(split)
  collect_predictions(final) |> conf_mat(sex, .pred_class) |> summary()
})

out$odds_ratios <- logistic_reg() |> fit(sex ~ bill_depth_mm + species, data = penguins) |>
  tidy(exponentiate = TRUE)

out$houses <- local({
  ames <- mutate(ames, Sale_Price = log10(Sale_Price))
  set.seed(502)
  split <- initial_split(ames, prop = 0.8, strata = Sale_Price)
  rec <- recipe(Sale_Price ~ Neighborhood + Gr_Liv_Area + Year_Built + Bldg_Type + Latitude, training(split)) |>
    step_log(Gr_Liv_Area, base = 10) |> step_other(Neighborhood, threshold = 0.01) |>
    step_dummy(all_nominal_predictors()) |> step_interact(~ Gr_Liv_Area:starts_with("Bldg_Type_")) |>
    step_ns(Latitude, deg_free = 20)
  scored(last_fit(workflow(rec, linear_reg()), split))
})

out$comparison <- local({
  set.seed(6)
  folds <- vfold_cv(penguins, v = 5, repeats = 2)
  small <- recipe(body_mass_g ~ flipper_length_mm, data = penguins)
  curved <- small |> step_bs(flipper_length_mm, deg_free = 5)
  set <- workflow_set(list(small = small, curved = curved, all = body_mass_g ~ .), list(lm = linear_reg()), cross = FALSE) |>
    workflow_map("fit_resamples", resamples = folds, seed = 1, control = control_resamples(save_workflow = TRUE))
  rank_results(set, rank_metric = "rmse") |> select(wflow_id, .metric, mean, std_err, n, rank)
})

out$components <- local({
  prepped <- recipe(~ bill_length_mm + bill_depth_mm + flipper_length_mm + body_mass_g, data = penguins) |>
    step_normalize(all_numeric()) |> step_pca(all_numeric(), id = "pca") |> prep()
  tidy(prepped, id = "pca", type = "variance")
})

out$bootstrap <- local({
  set.seed(27)
  boots <- bootstraps(hitters, times = 20)
  scored(fit_resamples(linear_reg(), Salary ~ Hits + CRBI, boots, metrics = metric_set(mae, ccc, huber_loss_pseudo)))
})

out$imputing <- local({
  raw <- bundled("penguins") |> filter(!is.na(body_mass_g))
  raw$bill_depth_mm[seq(1, nrow(raw), 10)] <- NA
  set.seed(10)
  folds <- mc_cv(raw, prop = 0.8, times = 4)
  rec <- recipe(body_mass_g ~ ., data = raw) |> step_impute_median(bill_depth_mm) |>
    step_impute_mode(sex) |> step_YeoJohnson(bill_depth_mm) |> step_dummy(all_nominal_predictors()) |>
    step_nzv(all_predictors()) |> step_corr(all_numeric_predictors(), threshold = 0.8)
  scored(fit_resamples(workflow(rec, linear_reg()), folds))
})

out$windows <- local({
  slices <- rolling_origin(meats, initial = 100, assess = 20, skip = 19, cumulative = FALSE)
  rec <- recipe(fat ~ ., data = meats) |> step_rm(water, protein) |> step_normalize(all_predictors()) |>
    step_pca(all_predictors(), num_comp = tune())
  tune_grid(linear_reg(), rec, slices, grid = tibble(num_comp = c(2, 5, 12))) |>
    show_best(metric = "rmse") |> select(-.estimator)
})

out$threshold <- local({
  set.seed(12)
  folds <- vfold_cv(penguins, v = 4, strata = sex)
  post <- tailor::tailor() |> tailor::adjust_probability_threshold(threshold = tune())
  flow <- workflow(sex ~ body_mass_g, logistic_reg()) |> add_tailor(post)
  scored(tune_grid(flow, folds, grid = tibble(threshold = c(0.3, 0.5, 0.6)), metrics = metric_set(sensitivity, j_index, roc_auc)))
})

save_reference(out, "scripts")
