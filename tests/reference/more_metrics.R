source("common.R")

set.seed(2)
rows <- 40
numeric <- tibble(y = rpois(rows, 6), p = round(y * runif(rows, 0.5, 1.6) + 0.2, 1), w = round(runif(rows, 0.2, 2), 2))
numeric$p[5] <- NA
classified <- function(classes) {
  y <- sample(classes, rows, replace = TRUE, prob = seq_along(classes))
  counts <- sapply(y, \(each) rmultinom(1, 8, 1 + (classes == each)), USE.NAMES = FALSE)
  data <- tibble(y = factor(y, classes), w = numeric$w, .pred_class = factor(classes[max.col(t(counts), "first")], classes))
  data[paste0(".pred_", classes)] <- as.data.frame(t(counts) / 8)
  data
}
two <- classified(c("a", "b"))
many <- classified(c("a", "b", "c"))
costs <- tibble(truth = c("a", "b", "b"), estimate = c("b", "a", "b"), cost = c(5, 2, -1))

of_numbers <- metric_set(
  mase, iic, huber_loss_pseudo, poisson_log_loss, metric_tweak("m4", mase, m = 4),
  metric_tweak("trained", mase, mae_train = 2), metric_tweak("wide", huber_loss_pseudo, delta = 3)
)
costly <- metric_tweak("costly", classification_cost, costs = costs)
of_classes <- metric_set(sensitivity, specificity, gain_capture, classification_cost, costly)
scores <- function(...) list(
  numeric = of_numbers(numeric, y, p, ...),
  two = of_classes(two, y, .pred_a, estimate = .pred_class, ...),
  many = bind_rows(
    of_classes(many, y, .pred_a:.pred_c, estimate = .pred_class, ...),
    roc_aunp(many, y, .pred_a:.pred_c, ...), roc_aunu(many, y, .pred_a:.pred_c, ...)
  ),
  gain_two = gain_curve(two, y, .pred_a, ...), lift_two = lift_curve(two, y, .pred_a, ...),
  gain_many = gain_curve(many, y, .pred_a:.pred_c, ...), lift_many = lift_curve(many, y, .pred_a:.pred_c, ...)
)
save_reference(list(
  data = list(numeric = numeric, two = two, many = many, costs = costs),
  plain = scores(), weighted = scores(case_weights = w)
), "more_metrics")
