# Poisson regression, discriminant analysis and partial least squares.
source("common.R")
birds <- na.omit(bundled("penguins"))
hitters <- na.omit(bundled("hitters"))
meats <- bundled("meats")
old <- function(data) data[!is_new(data), ]
new <- function(data) data[is_new(data), ]
out <- list()

train <- old(hitters)
for (kind in c("plain", "weighted")) {
  w <- if (kind == "weighted") 1 + train$Years / 4
  fit <- glm(HmRun ~ Hits + Walks + League, poisson, train, weights = w)
  link <- predict(fit, new(hitters), se.fit = TRUE)
  out$glm[[kind]] <- list(
    tidy = tidy(fit, conf.int = TRUE, exponentiate = TRUE), glance = glance(fit), steps = fit$iter,
    pred = exp(link$fit), upper = exp(link$fit + qnorm(0.95) * link$se.fit)
  )
  x <- as.matrix(train[c("Hits", "AtBat", "Walks", "Runs", "Errors", "Years")])
  for (mixture in c(0, 0.5, 1)) for (standardize in c(TRUE, FALSE)) {
    fit <- glmnet::glmnet(x, train$HmRun, "poisson", weights = w, alpha = mixture,
      lambda = c(3, 0.5, 0.01), standardize = standardize, thresh = 1e-20, maxit = 1e7)
    out$glmnet[[length(out$glmnet) + 1]] <- list(kind = kind, mixture = mixture,
      standardize = standardize, coef = t(as.matrix(coef(fit))), nulldev = fit$nulldev)
  }
}

formula <- species ~ bill_depth_mm + body_mass_g + sex
for (method in c("lda", "qda")) {
  fit <- getExportedValue("MASS", method)
  out[[method]] <- list(
    plain = predict(fit(formula, old(birds)), new(birds))$posterior,
    prior = predict(fit(formula, old(birds), prior = c(0.2, 0.5, 0.3)), new(birds))$posterior
  )
}
out$scaling <- MASS::lda(formula, old(birds))$scaling

# mixOmics standardises the outcomes as well as the predictors.
by_pls <- function(x, y, rows, ncomp) {
  y <- scale(y)
  fit <- pls::plsr(y ~ x, ncomp = ncomp, scale = TRUE, method = "oscorespls", tol = 1e-11, maxit = 1e4)
  pred <- matrix(predict(fit, list(x = rows), ncomp = ncomp), nrow(rows))
  pred <- t(t(pred) * attr(y, "scaled:scale") + attr(y, "scaled:center"))
  explained <- colSums(fit$scores^2) * colSums(fit$Yloadings^2)
  weights <- unclass(fit$loading.weights)
  list(pred = pred, weights = weights, vip = sqrt(ncol(x) * drop(weights^2 %*% explained) / sum(explained)))
}
bands <- function(data) as.matrix(data[seq(1, 100, by = 5)])
out$pls$one <- by_pls(bands(old(meats)), as.matrix(old(meats)["fat"]), bands(new(meats)), 5)
outcomes <- as.matrix(old(meats)[c("water", "fat", "protein")])
out$pls$several <- by_pls(bands(old(meats)), outcomes, bands(new(meats)), 5)
sizes <- function(data) as.matrix(data[c("bill_length_mm", "bill_depth_mm", "body_mass_g")])
out$pls$classes <- by_pls(sizes(old(birds)), model.matrix(~ species - 1, old(birds)), sizes(new(birds)), 2)
save_reference(out, "more_models")
