# Besides what common.R loads, this needs rpart, kernlab, nnet, kknn and ranger.
source("common.R")
hitters <- na.omit(bundled("hitters")) |> select(where(is.numeric))
penguins <- na.omit(bundled("penguins"))
measures <- c("bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g")
fat <- bundled("meats")[c("fat", "x_001", "x_030", "x_060", "x_100")]
tasks <- list(
  Salary = hitters, species = penguins[c("species", measures)], sex = penguins[c("sex", measures)],
  fat = fat[!duplicated(fat[-1]), ]
)

# Fit on the training rows, and predict the new rows.
case <- function(outcome, model, engine, args = list(), normalize = FALSE, own = list()) {
  data <- tasks[[outcome]]
  classes <- is.factor(data[[outcome]])
  spec <- do.call(model, c(list(mode = if (classes) "classification" else "regression"), args))
  spec <- do.call(set_engine, c(list(spec, engine), own))
  if (normalize) data <- mutate(data, across(where(is.numeric), \(x) c(scale(x))))
  rec <- recipe(reformulate(".", outcome), data)
  set.seed(1)
  fitted <- fit(workflow(rec, spec), data[!is_new(data), ])
  new <- data[is_new(data), ]
  core <- extract_fit_engine(fitted)
  values <- as.matrix(predict(fitted, new, type = if (classes) "prob" else "numeric"))
  extra <- switch(engine,
    rpart = list(leaves = sum(core$frame$var == "<leaf>")),
    kernlab = list(classes = if (classes) predict(fitted, new)$.pred_class),
    # parsnip passes nnet's probabilities through a second softmax, so keep nnet's own.
    nnet = list(raw = predict(core, new)),
    ranger = list(importance = unname(core$variable.importance))
  )
  c(list(outcome = outcome, model = model, engine = engine, args = c(args, own), values = values), extra)
}
each <- function(outcomes, model, engine, settings, ...) {
  unlist(lapply(outcomes, \(y) lapply(settings, \(args) case(y, model, engine, args, ...))), recursive = FALSE)
}

kernels <- lapply(c(values_weight_func[1:9], "optimal"), \(k) list(weight_func = k, neighbors = 7))
set.seed(2)
save_reference(list(
  trees = each(c("Salary", "species", "sex", "fat"), "decision_tree", "rpart", list(
    list(), list(cost_complexity = 0.05), list(tree_depth = 2, min_n = 5),
    list(cost_complexity = 1e-4, min_n = 40), list(cost_complexity = 0.02, min_n = 11)
  )),
  neighbors = c(
    each(c("Salary", "species"), "nearest_neighbor", "kknn", c(kernels, list(
      list(), list(neighbors = 1), list(dist_power = 1.5), list(dist_power = 0.5, weight_func = "inv")
    ))),
    each("Salary", "nearest_neighbor", "kknn", list(list(dist_power = 1), list(neighbors = 240)))
  ),
  # Through parsnip, `scale = FALSE` is lost on the way to the predictions.
  unscaled = fitted(kknn::kknn(Salary ~ ., hitters[!is_new(hitters), ], hitters[is_new(hitters), ], k = 5, kernel = "cos", scale = FALSE)),
  svm = c(
    each("Salary", "svm_linear", "kernlab", list(list(), list(cost = 0.05, margin = 0.3))),
    each("Salary", "svm_rbf", "kernlab", list(list(rbf_sigma = 0.1), list(cost = 8, rbf_sigma = 0.01, margin = 0.2)))
  ),
  svm_classes = c(
    each(c("sex", "species"), "svm_linear", "kernlab", list(list(cost = 0.5))),
    each(c("sex", "species"), "svm_rbf", "kernlab", list(list(cost = 2, rbf_sigma = 0.2)))
  ),
  sigma = mean(replicate(200, mean(kernlab::sigest(as.matrix(select(hitters[!is_new(hitters), ], -Salary)))[c(1, 3)]))),
  networks = each(c("sex", "species"), "mlp", "nnet", list(list(hidden_units = 3, penalty = 2, epochs = 2000)), normalize = TRUE),
  forests = unlist(lapply(c("impurity", "permutation"), \(kind) {
    each(c("fat", "sex"), "rand_forest", "ranger", list(list(trees = 2000)), own = list(importance = kind))
  }), recursive = FALSE),
  null = each(c("Salary", "species"), "null_model", "parsnip", list(list()))
), "sklearn_models")
