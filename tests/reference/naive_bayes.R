# Needs R 4.4 or later and no tidymodels. Run once for each package: Rscript naive_bayes.R klaR
engine <- commandArgs(TRUE)
birds <- read.csv("../../recipes_py/datasets/penguins.csv.gz", stringsAsFactors = TRUE, na.strings = c("", "NA"))
birds <- na.omit(birds)
new <- seq_len(nrow(birds)) %% 12 == 0
x <- birds[c("island", "sex", "bill_length_mm", "bill_depth_mm", "body_mass_g")]
rows <- x[new, ]
rows$bill_length_mm[1:2] <- c(NA, 90)
rows$island[3] <- NA
posterior <- function(laplace, ...) {
  if (engine == "klaR") {
    predict(klaR::NaiveBayes(x[!new, ], birds$species[!new], fL = laplace, ...), rows)$posterior
  } else {
    fit <- naivebayes::naive_bayes(x[!new, ], birds$species[!new], laplace = laplace, ...)
    predict(fit, rows, type = "prob")
  }
}
out <- list(
  usual = posterior(0, usekernel = TRUE),
  smooth = posterior(2, usekernel = TRUE, adjust = 1.4),
  normal = posterior(1, usekernel = FALSE, prior = c(0.2, 0.5, 0.3))
)
file <- gzfile(paste0("naive_bayes_", engine, ".json.gz"), "w")
writeLines(jsonlite::toJSON(out, digits = I(15)), file)
close(file)
