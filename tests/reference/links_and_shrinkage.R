source("common.R")
birds <- na.omit(bundled("penguins"))
old <- birds[!is_new(birds), ]
new <- birds[is_new(birds), ]

linked <- function(link) {
  fit <- glm(sex ~ bill_depth_mm + flipper_length_mm + island, binomial(link), old)
  limits <- suppressMessages(confint(fit))
  list(
    tidy = broom::tidy(fit), glance = broom::glance(fit), limits = unname(limits),
    chances = unname(predict(fit, new, type = "response"))
  )
}

shrunken <- function(shares) {
  fit <- klaR::rda(species ~ bill_length_mm + bill_depth_mm, old,
    lambda = shares[1], gamma = shares[2], crossval = FALSE, estimate.error = FALSE
  )
  list(shares = shares, chances = unname(predict(fit, new)$posterior))
}

machine <- svm_poly("regression", cost = 0.5, degree = 2, scale_factor = 0.3) |>
  fit(body_mass_g ~ bill_length_mm + bill_depth_mm, old)

set.seed(1)
folds <- vfold_cv(birds, v = 4)
results <- fit_resamples(logistic_reg(), sex ~ bill_depth_mm, folds,
  control = control_resamples(save_pred = TRUE)
)

save_reference(
  list(
    links = sapply(c("probit", "cloglog"), linked, simplify = FALSE),
    rda = lapply(list(c(0, 0), c(1, 0), c(0.3, 0.2), c(0, 1)), shrunken),
    svm_poly = predict(machine, new)$.pred,
    conf_mat = conf_mat_resampled(results),
    grid = grid_regular(penalty(), cost(range = c(1, 4), trans = NULL), levels = 3, original = FALSE)
  ),
  "links_and_shrinkage"
)
