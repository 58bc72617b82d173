source("common.R")

# Rounded probabilities have ties; the levels of `many` are not in alphabetical order.
set.seed(1)
rows <- 60
group <- rep(c("u", "v", "w"), length.out = rows)
numeric <- tibble(g = group, y = round(rnorm(rows, 2, 3), 2), p = round(y + rnorm(rows, 0.3, 1.5), 2))
numeric$p[5] <- NA

classified <- function(classes) {
  y <- sample(rep(classes, length.out = rows + 12)[-(1 + length(classes) * 0:11)])
  weights <- sapply(classes, \(each) runif(rows) + 0.5 * (y == each))
  p <- round(weights / rowSums(weights), 2)
  p[, 1] <- round(1 - rowSums(p[, -1, drop = FALSE]), 2)
  p[, 1] <- pmax(p[, 1], 0)
  data <- tibble(g = group, y = factor(y, classes), .pred_class = factor(classes[max.col(p, "first")], classes))
  data[paste0(".pred_", classes)] <- as.data.frame(p)
  data$y[7] <- NA
  data
}
two <- classified(c("no", "yes"))
many <- classified(c("low", "mid", "high", "top"))

of_numbers <- metric_set(mape, smape, mpe, msd, ccc, huber_loss, rpd, rpiq)
of_classes <- metric_set(accuracy, kap, sens, spec, precision, recall, f_meas, mcc, bal_accuracy,
                         j_index, ppv, npv, detection_prevalence)
areas <- metric_set(roc_auc, pr_auc, average_precision)
of_probabilities <- metric_set(roc_auc, pr_auc, average_precision, mn_log_loss, brier_class)
mixed <- metric_set(roc_auc, accuracy, brier_class, sens)
tweaked <- metric_set(
  metric_tweak("f2", f_meas, beta = 2), metric_tweak("linear", kap, weighting = "linear"),
  metric_tweak("quadratic", kap, weighting = "quadratic"), metric_tweak("ppv_rare", ppv, prevalence = 0.1),
  metric_tweak("npv_rare", npv, prevalence = 0.1)
)
columns <- paste0(".pred_", levels(many$y))
each_of <- function(values, f) sapply(values, f, simplify = FALSE)
averages <- c("macro", "macro_weighted", "micro")

# JSON has no infinity.
spelled <- function(table) mutate(table, across(where(is.double), \(x) pmin(pmax(x, -1e300), 1e300)))

# Small cases in which classes are absent, as "truth/estimate/classes".
sparse <- c("aaa/aab/ab", "bbb/aab/ab", "aab/bbb/ab", "aab/aaa/ab", "aa/aa/ab", "bb/bb/ab", "ab/ba/ab",
            "aabbb/abbca/abc", "aabbc/abbaa/abc", "aabbb/abbba/abc", "aaa/abc/abc", "abc/bca/abc",
            "aa/aa/abc", "abc/aaa/abc")
sparse_classes <- function(case) {
  parts <- strsplit(strsplit(case, "/")[[1]], "")
  data <- tibble(y = factor(parts[[1]], parts[[3]]), p = factor(parts[[2]], parts[[3]]))
  estimators <- c(if (length(parts[[3]]) == 2) "binary", averages)
  each_of(estimators, function(e) {
    table <- of_classes(data, y, estimate = p, estimator = e)
    by_class <- !table$.metric %in% c("accuracy", "kap", "mcc")
    table$.estimate[by_class] <- sapply(table$.metric[by_class], \(name) over_classes(name, data, e))
    table
  })
}
# Our averages leave out the classes without rows or without a value, and our F is 0 for a class that
# is never predicted. So they are put together here from R's values for one class against the rest.
over_classes <- function(name, data, estimator) {
  used <- if (estimator == "binary") levels(data$y)[1] else union(as.character(data$y), as.character(data$p))
  of <- function(classes) {
    marks <- \(x) factor(outer(as.character(x), classes, "=="), c(TRUE, FALSE))
    missed <- name == "f_meas" && any(data$y %in% classes) && !any(data$p %in% classes)
    if (missed) 0 else get(paste0(name, "_vec"), asNamespace("yardstick"))(marks(data$y), marks(data$p))
  }
  if (estimator %in% c("binary", "micro")) return(of(used))
  sizes <- if (estimator == "macro") rep(1, length(used)) else as.vector(table(data$y)[used])
  weighted.mean(sapply(used, of), sizes, na.rm = TRUE)
}
no_top <- filter(many, y != "top")
# For the same reason, the areas are R's with the unused class dropped.
three <- droplevels(no_top)
no_top_table <- of_probabilities(no_top, y, all_of(columns)) |> suppressWarnings()
no_top_table[1:3, ] <- areas(three, y, all_of(columns[1:3]))

w <- round(rexp(rows) + 0.05, 2)
weighted <- function(data) mutate(data, w = w)
# Not rpiq, whose weighted quantiles in R are not the plain ones when the weights are equal, nor
# brier_class, which takes the exponential of the weights.
sound <- metric_set(rmse, mae, rsq, rsq_trad, mape, smape, mpe, msd, ccc, huber_loss, rpd)
sound_of_probabilities <- metric_set(roc_auc, pr_auc, average_precision, mn_log_loss)
matrix_of <- function(data, ...) {
  counts <- conf_mat(data, y, .pred_class)
  list(table = unclass(counts$table), tidy = tidy(counts), summary = summary(counts), options = summary(counts, ...))
}

suppressWarnings(save_reference(name = "metrics", list(
  data = list(numeric = numeric, two = two, many = many),
  numeric = list(
    grouped = of_numbers(group_by(numeric, g), y, p),
    bias = ccc(numeric, y, p, bias = TRUE),
    delta = huber_loss(numeric, y, p, delta = 2.5),
    zero_truth = spelled(of_numbers(tibble(y = c(0, 1, 2), p = c(1, 1, 3)), y, p)),
    exact = spelled(of_numbers(tibble(y = c(0, 1, 2), p = c(0, 1, 2)), y, p)),
    one_row = spelled(of_numbers(tibble(y = 1, p = 2), y, p)),
    constant = spelled(of_numbers(tibble(y = c(1, 1), p = c(1, 1)), y, p))
  ),
  classes = list(
    two = each_of(c("first", "second"), \(e) of_classes(two, y, estimate = .pred_class, event_level = e)),
    many = each_of(averages, \(e) of_classes(many, y, estimate = .pred_class, estimator = e)),
    grouped = of_classes(group_by(many, g), y, estimate = .pred_class),
    tweaked_two = tweaked(two, y, estimate = .pred_class),
    tweaked_many = each_of(averages, \(e) tweaked(many, y, estimate = .pred_class, estimator = e)),
    sparse = each_of(sparse, sparse_classes)
  ),
  probability = list(
    first = of_probabilities(two, y, .pred_no),
    second = areas(two, y, .pred_yes, event_level = "second"),
    many = of_probabilities(many, y, all_of(columns)),
    grouped = of_probabilities(group_by(many, g), y, all_of(columns)),
    averaged = each_of(averages[1:2], \(e) areas(many, y, all_of(columns), estimator = e)),
    no_top = no_top_table,
    no_top_averaged = each_of(averages[1:2], \(e) areas(three, y, all_of(columns[1:3]), estimator = e)),
    only = each_of(c("no", "yes"), \(each) of_probabilities(filter(two, y == each), y, .pred_no)),
    only_low = roc_auc(filter(many, y == "low"), y, all_of(columns)),
    sum = mn_log_loss(many, y, all_of(columns), sum = TRUE),
    certain = mn_log_loss(tibble(y = factor(c("a", "b", "b")), p = c(0, 0, 1)), y, p),
    mixed = mixed(many, y, all_of(columns), estimate = .pred_class),
    mixed_weighted = mixed(many, y, all_of(columns), estimate = .pred_class, estimator = "macro_weighted")
  ),
  curves = each_of(c("roc_curve", "pr_curve"), function(name) {
    curve <- function(...) spelled(ungroup(get(name)(...)))
    list(
      first = curve(two, y, .pred_no),
      second = curve(two, y, .pred_yes, event_level = "second"),
      grouped = curve(group_by(many, g), y, all_of(columns))
    )
  }),
  weighted = list(
    w = w,
    numeric = sound(group_by(weighted(numeric), g), y, p, case_weights = w),
    # With weights, ccc(bias = TRUE) is not what it is of repeated rows, so the rows are repeated.
    bias = ccc(uncount(numeric, round(100 * w)), y, p, bias = TRUE),
    two = of_classes(weighted(two), y, estimate = .pred_class, case_weights = w),
    many = each_of(averages, \(e) of_classes(weighted(many), y, estimate = .pred_class, estimator = e, case_weights = w)),
    probability = sound_of_probabilities(weighted(two), y, .pred_no, case_weights = w),
    areas = each_of(averages[1:2], \(e) areas(weighted(many), y, all_of(columns), estimator = e, case_weights = w)),
    roc_curve = spelled(roc_curve(weighted(two), y, .pred_no, case_weights = w)),
    pr_curve = spelled(pr_curve(weighted(two), y, .pred_no, case_weights = w)),
    table = unclass(conf_mat(weighted(many), y, .pred_class, case_weights = w)$table)
  ),
  no_events = spelled(pr_curve(filter(two, y == "yes"), y, .pred_no)),
  conf_mat = list(
    two = matrix_of(two, prevalence = 0.2, beta = 0.5, event_level = "second"),
    many = matrix_of(many, estimator = "micro")
  )
)))
