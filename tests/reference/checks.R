source("common.R")
complete <- na.omit(bundled("penguins"))
complete$size <- cut(complete$body_mass_g, 3, c("s", "m", "l"), ordered_result = TRUE)
complete$heavy <- complete$body_mass_g > 4000
complete$day <- as.Date("2020-01-01") + complete$flipper_length_mm %% 3
complete$time <- as.POSIXct(complete$day)

table_of <- function(steps) step_case(complete, steps)$tidy
passes <- function(value, ...) {
  prepped <- recipe(~., data.frame(x = c(100, 300))) |> check_range(x, ...) |> prep()
  !inherits(try(bake(prepped, data.frame(x = value)), silent = TRUE), "try-error")
}
tried <- c(59, 60, 89, 90, 99, 100, 300, 301, 310, 311)

save_reference(list(
  class = table_of(\(r) check_class(r, everything())),
  class_named = table_of(\(r) check_class(r, size, sex, class_nm = "factor", allow_additional = TRUE)),
  cols = table_of(\(r) check_cols(r, all_numeric())),
  missing = table_of(\(r) check_missing(r, everything())),
  new_values = table_of(\(r) check_new_values(r, species, heavy, day)),
  range = table_of(\(r) check_range(r, ends_with("mm"), slack_prop = 0.2)),
  limits = list(tried = tried, default = sapply(tried, passes), uneven = sapply(tried, passes, slack_prop = c(0.2, 0)))
), "checks")
