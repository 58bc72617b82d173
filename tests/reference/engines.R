# The engines that have a library or meanings of their own, as parsnip runs them.
source("common.R")
penguins <- na.omit(bundled("penguins"))
sizes <- c("bill_length_mm", "bill_depth_mm", "flipper_length_mm")

case <- function(outcome, model, engine, arguments, own = list(), normalize = FALSE) {
  data <- penguins[c(sizes, outcome)]
  if (normalize) data[sizes] <- scale(data[sizes])
  mode <- if (is.factor(data[[outcome]])) "classification" else "regression"
  spec <- do.call(set_engine, c(list(do.call(model, c(mode = mode, arguments)), engine), own))
  set.seed(1)
  fitted <- fit(spec, reformulate(sizes, outcome), data[!is_new(data), ])
  if (engine == "LiblineaR" && !is.null(arguments$cost)) {
    # parsnip passes `cost` as `C`, which LiblineaR ignores, so it is fitted again with the cost.
    rows <- data[!is_new(data), ]
    fitted$fit <- LiblineaR::LiblineaR(as.matrix(rows[sizes]), rows[[outcome]],
      type = if (mode == "regression") 11 else 1, cost = arguments$cost, svr_eps = arguments$margin
    )
  }
  type <- if (mode == "regression") "numeric" else if (engine == "LiblineaR") "class" else "prob"
  list(
    outcome = outcome, model = model, engine = engine, arguments = c(arguments, own),
    normalize = normalize, predictions = predict(fitted, data[is_new(data), ], type)
  )
}

boosts <- lapply(c("body_mass_g", "sex", "species"), function(outcome) {
  list(
    case(outcome, "boost_tree", "xgboost", list()),
    case(outcome, "boost_tree", "xgboost", list(
      trees = 40, tree_depth = 3, learn_rate = 0.1, min_n = 4, loss_reduction = 0.2
    ), list(lambda = 3, max_bin = 32))
  )
})

save_reference(list(
  xgboost = c(unlist(boosts, recursive = FALSE), list(
    case("sex", "boost_tree", "xgboost", list(), list(scale_pos_weight = 5)),
    case("body_mass_g", "boost_tree", "xgboost", list(), list(objective = "count:poisson"))
  )),
  liblinear = list(
    case("body_mass_g", "svm_linear", "LiblineaR", list()),
    case("body_mass_g", "svm_linear", "LiblineaR", list(cost = 0.01, margin = 50), normalize = TRUE),
    case("sex", "svm_linear", "LiblineaR", list(), normalize = TRUE),
    case("species", "svm_linear", "LiblineaR", list(cost = 0.05), normalize = TRUE)
  ),
  forests = lapply(c("ranger", "randomForest"), function(engine) {
    case("body_mass_g", "rand_forest", engine, list(trees = 5000, min_n = 60))
  }),
  nnet = list(case("body_mass_g", "mlp", "nnet", list(hidden_units = 1, penalty = 5, epochs = 5000),
    list(reltol = 1e-14), normalize = TRUE
  ))
), "engines")
