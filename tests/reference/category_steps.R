source("common.R")
data <- bundled("penguins")
n <- seq_len(nrow(data))
data$size <- cut(data$body_mass_g, c(0, 3500, 4000, 4500, 5000, Inf), letters[5:1], ordered_result = TRUE)
data$male <- as.numeric(data$sex == "male")
data$code <- n %% 5 %% 3 + 1
data$tags <- c("red, blue", "Red rock, red, red", "green", "blue, rock, ", "sky, red", "blue", "a.b")[n %% 7 + 1]
data$tags[c(12, 13)] <- c("pink, red, mauve", "teal")
data$first <- factor(c("en", "fr", "de", "en", "es")[n %% 5 + 1])
data$second <- factor(c("fr", NA, "en", "it", NA, NA, "de")[n %% 7 + 1])

case <- function(steps, columns = names(data)) {
  result <- step_case(data[columns], steps)
  result$levels <- lapply(Filter(is.factor, result$baked), levels)
  result$ordered <- lapply(Filter(is.factor, result$baked), is.ordered)
  result
}
keys <- function(result) {
  result$keys <- result$tidy$value
  result$tidy$value <- NULL
  result
}

save_reference(suppressWarnings(list(
  other = case(\(r) step_other(r, island, size, tags)),
  other_share = case(\(r) step_other(r, island, size, sex, threshold = 0.2, other = "rare")),
  other_count = case(\(r) step_other(r, species, island, threshold = 100)),
  other_all = case(\(r) step_other(r, species, threshold = 0.9)),
  relevel = case(\(r) step_relevel(r, island, ref_level = "Torgersen")),
  unorder = case(\(r) step_unorder(r, size)),
  integer = keys(case(\(r) step_integer(r, species, sex, size, bill_depth_mm))),
  integer_zero = keys(case(\(r) step_integer(r, sex, bill_length_mm, zero_based = TRUE, strict = FALSE))),
  ordinalscore = case(\(r) step_ordinalscore(r, size)),
  ordinalscore_convert = case(\(r) step_ordinalscore(r, size, convert = \(x) c(1, 3, 7, 8, 20)[x])),
  cut = case(\(r) step_cut(r, bill_length_mm, bill_depth_mm, breaks = c(40, 17.25))),
  cut_outside = case(\(r) step_cut(r, body_mass_g, breaks = c(3500, 4000.5, 4001), include_outside_range = TRUE)),
  cut_infinite = case(\(r) step_cut(r, body_mass_g, breaks = c(-Inf, 4000, Inf))),
  discretize = case(\(r) step_discretize(r, bill_length_mm, body_mass_g, code)),
  discretize_many = case(\(r) step_discretize(r, bill_length_mm, num_breaks = 11, min_unique = 2)),
  discretize_tied = case(\(r) step_mutate(r, tied = pmax(bill_length_mm, 45)) |> step_discretize(tied)),
  discretize_intervals = case(\(r) step_discretize(r, bill_depth_mm, options = list(prefix = NULL, infs = FALSE))),
  discretize_labels = case(\(r) step_discretize(r, body_mass_g, num_breaks = 2, options = list(prefix = "is_", labels = c("low", "high"), keep_na = FALSE, na.rm = TRUE))),
  bin2factor = case(\(r) step_bin2factor(r, male)),
  bin2factor_levels = case(\(r) step_bin2factor(r, male, levels = c("m", "f"), ref_first = FALSE)),
  num2factor = case(\(r) step_num2factor(r, code, levels = c("z", "y", "x"))),
  num2factor_transform = case(\(r) step_num2factor(r, male, levels = c("f", "m"), transform = \(x) x + 1, ordered = TRUE)),
  string2factor = case(\(r) step_factor2string(r, island) |> step_string2factor(island)),
  string2factor_levels = case(\(r) step_factor2string(r, island) |> step_string2factor(island, levels = c("Dream", "Biscoe"), ordered = TRUE)),
  factor2string = case(\(r) step_factor2string(r, island, size)),
  count = case(\(r) step_count(r, tags, pattern = "(red|rock)")),
  count_options = case(\(r) step_count(r, tags, island, pattern = "r", normalize = TRUE, result = "n", options = list(ignore.case = TRUE), keep_original_cols = FALSE)),
  count_empty_matches = case(\(r) step_count(r, tags, pattern = "e*")),
  regex = case(\(r) step_regex(r, tags, pattern = "^red|in")),
  regex_reserved = case(\(r) step_regex(r, tags, pattern = "in")),
  regex_fixed = case(\(r) step_regex(r, tags, pattern = ".", options = list(fixed = TRUE))),
  extract = case(\(r) step_dummy_extract(r, tags, sep = ",? "), c("code", "tags")),
  extract_pattern = case(\(r) step_dummy_extract(r, tags, pattern = "[a-z]+", threshold = 0.2, other = "rest"), c("code", "tags")),
  extract_count = case(\(r) step_dummy_extract(r, tags, sep = "(,)? ", threshold = 2), c("code", "tags")),
  multi_choice = case(\(r) step_dummy_multi_choice(r, first, second)),
  multi_choice_prefix = case(\(r) step_dummy_multi_choice(r, second, first, prefix = "speaks", keep_original_cols = TRUE))
)), "category_steps")
