source("common.R")
data <- bundled("penguins")
data$body_mass_g <- as.double(data$body_mass_g)
data$row <- seq_len(nrow(data))
data$text <- c("b", "B", "a", "_", "Z")[data$row %% 5 + 1]
data$bill_depth_mm[c(60, 120)] <- NA
case <- function(steps) step_case(data, steps)

# The training rows after a step that draws straight from the seed.
drawn <- function(steps) {
  rec <- steps(recipe(~ row + body_mass_g, data[1:50, ]))
  set.seed(7)
  bake(prep(rec), NULL)
}
statistics <- c("mean", "median", "sd", "var", "sum", "prod", "min", "max")
window <- function(statistic, na_rm) {
  steps <- \(r) step_window(r, bill_depth_mm, body_mass_g, size = 5, statistic = statistic, na_rm = na_rm)
  step_case(data[c("bill_depth_mm", "body_mass_g")], steps)
}

save_reference(suppressWarnings(list(
  arrange = case(\(r) step_arrange(r, sex, desc(bill_depth_mm))),
  arrange_text = case(\(r) step_factor2string(r, text) |> step_arrange(text)),
  arrange_function = case(\(r) step_arrange(r, desc(species), bill_length_mm / bill_depth_mm)),
  filter = case(\(r) step_filter(r, bill_depth_mm > 15, sex == "male", skip = FALSE)),
  filter_skipped = case(\(r) step_filter(r, bill_depth_mm > 15)),
  slice = case(\(r) step_slice(r, c(3, 1, 1, 300), 5:8, skip = FALSE)),
  lag = case(\(r) step_lag(r, body_mass_g, species)),
  lag_several = case(\(r) step_lag(r, bill_depth_mm, row, lag = c(2, 0, 40), prefix = "back", default = 0, keep_original_cols = FALSE)),
  window = case(\(r) step_window(r, starts_with("bill"))),
  window_names = case(\(r) step_window(r, bill_length_mm, row, names = c("a", "b"), statistic = "max")),
  window_names_only = case(\(r) step_window(r, row, names = "a", keep_original_cols = FALSE)),
  intercept = case(\(r) step_intercept(r)),
  intercept_value = case(\(r) step_intercept(r, name = "half", value = 0.5)),
  profile = case(\(r) step_profile(r, sex, starts_with("bill"), profile = vars(body_mass_g), pct = 0.3, index = 2)),
  profile_even = case(\(r) step_profile(r, island, profile = vars(bill_depth_mm), index = 9, grid = list(pctl = FALSE, len = 7))),
  profile_levels = case(\(r) step_profile(r, bill_depth_mm, profile = vars(species))),
  windows = sapply(statistics, window, na_rm = TRUE, simplify = FALSE),
  windows_with_gaps = sapply(statistics, window, na_rm = FALSE, simplify = FALSE),
  sample = drawn(\(r) step_sample(r)),
  sample_count = drawn(\(r) step_sample(r, size = 12)),
  sample_share = drawn(\(r) step_sample(r, size = 0.25)),
  sample_replace = drawn(\(r) step_sample(r, size = 0.75, replace = TRUE)),
  shuffle = drawn(\(r) step_shuffle(r, body_mass_g, row))
)), "row_steps")
