# Weights, several outcomes and inference in linear and logistic models.
source("common.R")
suppressMessages({
  library(sandwich)
  library(glmnet)
})

d <- na.omit(bundled("penguins"))
d$w <- (1 + seq_len(nrow(d)) %% 7) / 3
d$nest <- seq_len(nrow(d)) %/% 15
d$twice <- 2 * d$bill_depth_mm
new <- d[seq(1, nrow(d), 40), ]
unnamed <- function(table) table[names(table) != "term"]

linear <- function(formula, weighted) {
  d$by <- if (weighted) d$w else 1
  fit <- lm(as.formula(formula), d, weights = by)
  smaller <- lm(body_mass_g ~ 0 + bill_depth_mm, d, weights = by)
  errors <- function(vcov) unname(sqrt(diag(vcov)))
  limits <- function(...) unname(suppressWarnings(predict(fit, ..., level = 0.9))[, -1])
  list(
    formula = formula, weighted = weighted,
    tidy = unnamed(tidy(fit, conf.int = TRUE)), glance = glance(fit),
    augment = head(select(augment(fit), .fitted:.std.resid)),
    quartiles = unname(quantile(summary(fit)$residuals)),
    conf_int = limits(new, interval = "confidence"),
    pred_int = limits(new, interval = "prediction"),
    own_pred_int = head(limits(interval = "prediction")),
    hc = sapply(paste0("HC", 0:3), \(type) errors(vcovHC(fit, type)), simplify = FALSE),
    clustered = errors(vcovCL(fit, cluster = d$nest)),
    clustered_hc0 = errors(vcovCL(fit, cluster = d$nest, type = "HC0")),
    anova = tidy(anova(fit)),
    larger = unnamed(tidy(anova(smaller, fit))), smaller = unnamed(tidy(anova(fit, smaller)))
  )
}
formulas <- c(
  "body_mass_g ~ bill_depth_mm * species + poly(bill_length_mm, 2)",
  "body_mass_g ~ 0 + bill_depth_mm + twice + sex"
)

weighted_glm <- suppressWarnings(glm(sex ~ bill_depth_mm + species, binomial, d, weights = w))
# By default, R stops 1e-8 short of this model's maximum.
exact <- set_engine(logistic_reg(), "glm", epsilon = 1e-12)
flow <- workflow(recipe(sex ~ bill_depth_mm + species, d), exact)
multinom <- nnet::multinom(
  island ~ bill_depth_mm + sex, d,
  weights = w, decay = 0.1, reltol = 1e-16, maxit = 5000, trace = FALSE, Hess = TRUE
)
sizes <- as.matrix(d[c("bill_length_mm", "bill_depth_mm", "flipper_length_mm")])
penalised <- function(outcome, family) {
  fit <- glmnet(
    sizes, d[[outcome]], family,
    weights = d$w, alpha = 0.5, lambda = 0.02, thresh = 1e-22, maxit = 1e7
  )
  list(estimate = unlist(lapply(c(coef(fit)), as.vector), use.names = FALSE), nulldev = fit$nulldev)
}

save_reference(
  list(
    lm = c(lapply(formulas, linear, TRUE), lapply(formulas, linear, FALSE)),
    several = tidy(
      lm(cbind(body_mass_g, bill_length_mm) ~ bill_depth_mm + flipper_length_mm, d),
      conf.int = TRUE
    ),
    glm = list(
      tidy = unnamed(tidy(weighted_glm)),
      glance = select(glance(weighted_glm), -logLik, -AIC, -BIC),
      limits = unname(suppressWarnings(suppressMessages(confint(weighted_glm)))),
      conf_int = predict(fit(flow, d), new, type = "conf_int", level = 0.9)
    ),
    multinom = list(tidy = unnamed(tidy(multinom)), glance = glance(multinom)),
    glmnet = list(
      body_mass_g = penalised("body_mass_g", "gaussian"),
      sex = penalised("sex", "binomial"),
      island = penalised("island", "multinomial")
    )
  ),
  "linear_models"
)
