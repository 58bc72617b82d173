# Needs the stacks package.
source("common.R")
library(stacks)

penguins <- na.omit(bundled("penguins"))
stacked <- function(formulas, model) {
  set.seed(1)
  folds <- vfold_cv(penguins, v = 3)
  stack <- stacks()
  for (name in names(formulas)) {
    results <- fit_resamples(workflow(formulas[[name]], model), folds, control = control_stack_resamples())
    stack <- add_candidates(stack, results, name = name)
  }
  stack
}
formulas <- function(outcome, ...) lapply(list(...), reformulate, response = outcome)
cases <- list(
  regression = stacked(formulas("body_mass_g",
    a = "flipper_length_mm", b = c("bill_length_mm", "bill_depth_mm"), c = c("sex", "species"), d = "island"
  ), linear_reg()),
  binary = stacked(formulas("sex",
    a = "body_mass_g", b = c("bill_length_mm", "bill_depth_mm"), c = "flipper_length_mm", d = "bill_depth_mm"
  ), logistic_reg()),
  multiclass = stacked(formulas("species",
    a = "body_mass_g", b = "bill_length_mm", c = "bill_depth_mm"
  ), multinom_reg(penalty = 0) |> set_engine("nnet", reltol = 1e-15, abstol = 0, maxit = 5000))
)

# glmnet's weights for a stack's predictions.
exact <- function(stack, penalty, mixture, non_negative) {
  y <- stack[[1]]
  x <- as.matrix(as_tibble(stack)[-1])
  if (is.factor(y)) x <- x[, !startsWith(colnames(x), paste0(".pred_", levels(y)[1]))]
  family <- if (!is.factor(y)) "gaussian" else if (nlevels(y) == 2) "binomial" else "multinomial"
  fit <- glmnet::glmnet(x, y, family,
    alpha = mixture, lambda = penalty, lower.limits = if (non_negative) 0 else -Inf, thresh = 1e-20, maxit = 1e7
  )
  weights <- if (family == "multinomial") do.call(cbind, fit$beta) else fit$beta
  list(
    penalty = penalty, mixture = mixture, non_negative = non_negative,
    terms = rep(colnames(x), ncol(weights)), coef = as.vector(as.matrix(weights))
  )
}

save_reference(lapply(cases, function(stack) {
  classes <- is.factor(stack[[1]])
  penalty <- if (classes) 0.01 else 5
  set.seed(2)
  # So that stacks, too, has glmnet solve tightly at the very penalties.
  tight <- bquote({ lambda <- .(penalty * c(10, 1)); thresh <- 1e-20; maxit <- 1e7 })
  trace("glmnet", tight, where = asNamespace("glmnet"), print = FALSE)
  blend <- blend_predictions(stack, penalty = penalty * c(1, 10), times = 3)
  untrace("glmnet", where = asNamespace("glmnet"))
  fit <- fit_members(blend)
  list(
    exact = list(
      exact(stack, penalty, 1, TRUE), exact(stack, penalty, 0.5, TRUE),
      exact(stack, penalty, 0, TRUE), exact(stack, penalty, 1, FALSE)
    ),
    metrics = blend$metrics[blend$metrics$.metric != "num_members", c("penalty", ".metric", "mean")],
    penalty = blend$penalty$penalty,
    predicted = predict(fit, penguins[is_new(penguins), ], type = if (classes) "prob" else "numeric")
  )
}), "stacks")
