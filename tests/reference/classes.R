source("common.R")
birds <- na.omit(bundled("penguins"))
birds$twice <- 2 * birds$bill_depth_mm
sizes <- c("bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g")
new <- birds[seq(1, 333, by = 40), ]

# confint() interpolates the profile; this finds where it crosses the cut-off.
exact_limits <- function(fit, level) {
  x <- model.matrix(fit)[, !is.na(coef(fit)), drop = FALSE]
  tight <- list(epsilon = 1e-13, maxit = 100)
  rough <- matrix(suppressMessages(confint(fit, level = level)), ncol = 2)[!is.na(coef(fit)), , drop = FALSE]
  t(sapply(seq_len(ncol(x)), \(j) sapply(rough[j, ], \(near) {
    rise <- \(b) glm.fit(x[, -j, drop = FALSE], fit$y, offset = b * x[, j], family = binomial(), control = tight)$deviance -
      deviance(fit) - qchisq(level, 1)
    uniroot(rise, near + c(-1, 1) * diff(rough[j, ]) / 100, tol = 1e-14)$root
  })))
}
glm_case <- function(formula, data = birds) {
  fit <- glm(formula, binomial, data)
  printed <- gsub("[\u2018\u2019]", "'", trimws(capture.output(summary(fit)), "right"))
  list(
    tidy = tidy(fit), glance = glance(fit), prob = predict(fit, new, type = "response"),
    odds = tidy(fit, conf.int = TRUE, conf.level = 0.9, exponentiate = TRUE), limits = exact_limits(fit, 0.9),
    summary = printed[grep("^Coefficients", printed):(length(printed) - 1)]
  )
}

glmnet_case <- function(outcome, mixture, standardize, intercept = TRUE) {
  family <- if (outcome == "sex") "binomial" else "multinomial"
  run <- \(...) glmnet::glmnet(as.matrix(birds[sizes]), birds[[outcome]], family, alpha = mixture,
    standardize = standardize, intercept = intercept, ...)
  penalties <- c(0.2, 0.03, 0.001)
  fit <- run(lambda = penalties, control = list(thresh = 1e-22, maxit = 1e8))
  estimates <- coef(fit)
  if (is.list(estimates)) estimates <- do.call(rbind, estimates)
  list(outcome = outcome, mixture = mixture, standardize = standardize, intercept = intercept,
    penalties = penalties, estimates = t(unname(as.matrix(estimates))), nulldev = fit$nulldev, usual = run()$lambda[1:3])
}
settings <- expand.grid(outcome = c("sex", "island"), mixture = c(0, 0.4, 1), standardize = c(TRUE, FALSE), stringsAsFactors = FALSE)

nnet_case <- function(formula, decay) {
  fit <- nnet::multinom(formula, birds, decay = decay, reltol = 1e-16, maxit = 5000, trace = FALSE, model = TRUE)
  list(tidy = tidy(fit, conf.int = TRUE), glance = glance(fit), prob = unname(predict(fit, new, type = "probs")))
}

set.seed(1)
clusters <- kmeans(scale(birds[sizes]), 3, nstart = 50)
met <- unique(clusters$cluster)

save_reference(suppressWarnings(list(
  glm = list(
    sizes = glm_case(reformulate(sizes, "sex")),
    aliased = glm_case(sex ~ bill_length_mm + bill_depth_mm + twice + body_mass_g),
    one = glm_case(sex ~ bill_depth_mm, bundled("penguins")),
    few = glm_case(sex ~ bill_length_mm + flipper_length_mm, birds[1:25, ]),
    origin = glm_case(sex ~ 0 + bill_length_mm + bill_depth_mm)
  ),
  glmnet = c(unname(pmap(settings, glmnet_case)), list(glmnet_case("sex", 0.4, TRUE, FALSE), glmnet_case("island", 0.4, TRUE, FALSE))),
  nnet = list(
    plain = nnet_case(island ~ bill_length_mm + bill_depth_mm, 0),
    decay = nnet_case(island ~ bill_length_mm + bill_depth_mm, 0.1),
    two = nnet_case(sex ~ bill_length_mm + bill_depth_mm, 0.1)
  ),
  k_means = list(tidy = tidy(clusters)[met, 1:6], glance = glance(clusters)[1:3], cluster = match(clusters$cluster, met))
)), "classes")
