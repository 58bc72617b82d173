# Run by peers.py, with a folder that holds the data and the folds. Needs tidymodels, pls, jsonlite.
suppressMessages({ library(tidymodels); library(pls) })
folder <- commandArgs(trailingOnly = TRUE)[1]
job <- jsonlite::read_json(file.path(folder, "job.json"))
held <- lapply(job$held, unlist)
frame <- read.csv(file.path(folder, "frame.csv"), na.strings = "")
# The levels in Python's order, so that the same one is the reference.
frame <- mutate(frame, across(where(is.character), \(x) factor(x, sort(unique(x), method = "radix"))))

texts <- select(frame, where(is.factor))
x <- cbind(as.matrix(select(frame, where(is.numeric), -y)), if (ncol(texts)) model.matrix(~., texts)[, -1])
# pls cannot scale a dummy that is constant within a fold, so this is without scaling.
pls_seconds <- system.time(
  fit <- pcr(frame$y ~ x, ncomp = job$most, validation = "CV", segments = held)
)[["elapsed"]]
pls_errors <- t(sapply(held, \(rows) colMeans(abs(fit$validation$pred[rows, 1, ] - frame$y[rows]))))
rm(fit)

splits <- lapply(held[seq_len(job$folds)], \(rows) {
  make_splits(list(analysis = setdiff(seq_len(nrow(frame)), rows), assessment = rows), frame)
})
tune_seconds <- system.time({
  steps <- recipe(frame, vars = names(frame), roles = ifelse(names(frame) == "y", "outcome", "predictor")) |>
    step_dummy(all_nominal_predictors()) |>
    step_zv(all_predictors()) |>
    step_normalize(all_predictors()) |>
    step_pca(all_predictors(), num_comp = tune())
  tuned <- tune_grid(
    workflow(steps, linear_reg()), manual_rset(splits, sprintf("Fold%02d", seq_along(splits))),
    grid = tibble(num_comp = unlist(job$counts)), metrics = metric_set(mae)
  )
})[["elapsed"]]
scores <- arrange(collect_metrics(tuned, summarize = FALSE), id, num_comp)$.estimate

jsonlite::write_json(list(
  pls = list(seconds = pls_seconds, errors = pls_errors),
  tune = list(seconds = tune_seconds, errors = matrix(scores, length(splits), byrow = TRUE))
), file.path(folder, "results.json"), auto_unbox = TRUE, digits = I(15))
