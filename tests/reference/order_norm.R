# Needs bestNormalize and jsonlite, and not tidymodels. Run from this folder: Rscript order_norm.R
library(bestNormalize)

set.seed(3)
case <- function(x, ...) {
  fit <- orderNorm(x, warn = FALSE, ...)
  new <- c(min(x) - sd(x) * c(2, 0.1), quantile(x, c(0.13, 0.5, 0.97), names = FALSE), max(x) + sd(x) * c(0.1, 2))
  list(x = x, trained = fit$x.t, new = new, baked = predict(fit, new, warn = FALSE))
}
cases <- list(
  skewed = case(round(rexp(60), 4)), tied = case(rpois(80, 4)),
  thinned = case(round(rgamma(150, 2), 4), n_logit_fit = 20)
)
file <- gzfile("order_norm.json.gz", "w")
writeLines(jsonlite::toJSON(cases, digits = I(15)), file)
close(file)
