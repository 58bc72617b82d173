source("common.R")
hitters <- na.omit(bundled("hitters"))
penguins <- na.omit(bundled("penguins"))

exported <- grep("^(step|check)_", getNamespaceExports("recipes"), value = TRUE)
retired <- c(
  paste0("step_", c("bag", "knn", "lower", "mean", "median", "mode", "roll"), "impute"),
  "step_mutate_at", "step_nnmf", "step_select"
)
for_developers <- paste0("check_", c("name", "new_data", "options", "type"))

set.seed(3)
random <- grid_random(penalty(), mixture(), neighbors(), activation(c("relu", "tanh")), size = 8)

set.seed(4)
folds <- vfold_cv(penguins, v = 5, strata = sex)
sizes <- recipe(sex ~ bill_length_mm + bill_depth_mm + flipper_length_mm + body_mass_g, penguins) |>
  step_normalize(all_predictors()) |>
  step_pca(all_predictors(), num_comp = tune())
classes <- function(event_level) {
  workflow(sizes, logistic_reg()) |>
    tune_grid(folds,
      grid = tibble(num_comp = 1:4), metrics = metric_set(roc_auc, sens, precision, brier_class),
      control = control_grid(event_level = event_level)
    ) |>
    collect_metrics() |>
    filter(.metric != "brier_class" | event_level == "first") |>
    arrange(num_comp, .metric)
}

set.seed(5)
boots <- bootstraps(hitters, times = 4)
plain <- recipe(Salary ~ Hits + Walks + Years + CRBI + League, hitters) |> step_dummy(League)
set <- workflow_set(
  list(all = plain, few = Salary ~ Hits, pca = step_normalize(plain, all_predictors()) |> step_pca(all_predictors(), num_comp = tune())),
  list(lm = linear_reg())
) |>
  option_add(grid = tibble(num_comp = 1:3), id = "pca_lm") |>
  workflow_map(resamples = boots, metrics = metric_set(mae, rsq))

set.seed(6)
three_way <- initial_validation_split(hitters)
last <- function(add) {
  collect_metrics(last_fit(workflow(plain, linear_reg()), three_way, add_validation_set = add))
}

save_reference(list(
  steps = sort(setdiff(exported, c(retired, for_developers))),
  random = random, first = classes("first"), second = classes("second"),
  ranks = rank_results(set, rank_metric = "mae"), last = last(FALSE), last_with_validation = last(TRUE)
), "tools")
