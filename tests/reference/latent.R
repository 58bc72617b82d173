# The pls package's scores, loadings, jackknife and given segments. Run from this folder.
source("common.R")
suppressMessages(library(pls))
meats <- bundled("meats")[1:36, c(sprintf("x_%03d", seq(5, 95, 15)), "water", "fat")]
triples <- split(1:36, rep(1:12, each = 3))

case <- function(method, formula, data, scale, ...) {
  fit <- method(formula, data = data, ncomp = 4, scale = scale, jackknife = TRUE, ...)
  test <- jack.test(fit, ncomp = 3)
  list(
    estimate = c(test$coefficients), error = c(test$sd), statistic = c(test$tvalues),
    p = c(test$pvalues), df = test$df, about_estimate = c(jack.test(fit, 3, use.mean = FALSE)$sd),
    rmsep = c(t(matrix(RMSEP(fit, "CV")$val, ncol = 5))),
    scores = unclass(scores(fit)), loadings = unclass(loadings(fit)),
    weights = unclass(if (is.null(fit$loading.weights)) loadings(fit) else fit$loading.weights),
    y_loadings = unclass(Yloadings(fit))
  )
}

one <- meats[names(meats) != "water"]
save_reference(list(
  pcr = case(pcr, fat ~ ., one, FALSE, validation = "LOO"),
  plsr = case(plsr, fat ~ ., one, TRUE, validation = "LOO"),
  pcr_grouped = case(pcr, fat ~ ., one, TRUE, validation = "CV", segments = triples),
  plsr_grouped = case(plsr, cbind(water, fat) ~ ., meats, FALSE, validation = "CV", segments = triples)
), "latent")
