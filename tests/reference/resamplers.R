source("common.R")
options(warn = -1)
one <- jsonlite::unbox

homes <- bundled("ames")[seq(1, 2930, by = 24), c("Neighborhood", "Lot_Shape", "Sale_Price", "Year_Built")]
homes$row <- seq_len(nrow(homes)) - 1L
homes$era <- c("old", "Mid", "new")[1 + (homes$Year_Built > 1955) + (homes$Year_Built > 1985)]
homes$decade <- homes$Year_Built %/% 10 * 10
homes$parity <- homes$Year_Built %% 2 == 0
days <- as.Date("2019-11-20") + cumsum(rep(c(1, 0, 9, 3, 17, 2, 1, 70, 5, 6), 6))
instants <- as.POSIXct("2021-03-13 20:10", tz = "America/New_York") + cumsum(rep(c(1500, 20, 9000, 4000), 10))
frames <- list(
  homes = homes, few = homes[1:23, ],
  days = data.frame(when = days, row = seq_along(days) - 1L),
  instants = data.frame(when = instants, row = seq_along(instants) - 1L)
)

sides <- function(split) list(analysis = analysis(split)$row, assessment = assessment(split)$row)
described <- function(made) {
  if (inherits(made, "rsplit")) return(list(splits = list(sides(made))))
  list(splits = lapply(made$splits, sides), ids = as.data.frame(made)[grep("^id", names(made))])
}
three_way <- function(made) {
  set <- validation_set(made)
  last <- lapply(c(FALSE, TRUE), function(add) {
    fit <- last_fit(linear_reg(), Sale_Price ~ Year_Built, made, add_validation_set = add)
    sides(fit$splits[[1]])
  })
  list(
    training = training(made)$row, validation = validation(made)$row, testing = testing(made)$row,
    set = described(set), set_data = set$splits[[1]]$data$row, last = last
  )
}

# `after` shows that no more and no fewer numbers were drawn than R draws.
seed <- 0
case <- function(fn, data, ..., describe = described) {
  seed <<- seed + 1
  set.seed(seed)
  made <- get(fn)(frames[[data]], ...)
  after <- sample.int(1e6, 1) - 1L
  arguments <- lapply(list(...), function(x) {
    if (inherits(x, c("Date", "POSIXct")) || identical(x, Inf)) x <- format(x)
    if (length(x) == 1) one(x) else x
  })
  c(list(fn = one(fn), data = one(data), seed = one(seed), after = one(after), arguments = arguments), describe(made))
}

cases <- list(
  case("bootstraps", "few"), case("bootstraps", "few", times = 9, apparent = TRUE),
  case("bootstraps", "homes", times = 3, strata = "Sale_Price"),
  case("bootstraps", "homes", times = 2, strata = "Lot_Shape", apparent = TRUE),
  case("mc_cv", "few"), case("mc_cv", "homes", prop = 0.57, times = 3, strata = "Sale_Price", breaks = 3),
  case("mc_cv", "homes", times = 3, strata = "Neighborhood", pool = 0.05),
  case("loo_cv", "few"),
  case("group_vfold_cv", "homes", group = "decade"),
  case("group_vfold_cv", "homes", group = "Year_Built", strata = "era"),
  case("initial_time_split", "few"), case("initial_time_split", "few", prop = 0.3),
  case("rolling_origin", "few"), case("rolling_origin", "few", initial = 8, assess = 3, skip = 2),
  case("rolling_origin", "few", initial = 6, assess = 4, cumulative = FALSE, skip = 1, lag = 2),
  case("rolling_origin", "few", initial = 20, assess = 3),
  case("sliding_window", "few"), case("sliding_window", "few", lookback = Inf, skip = 4, step = 3),
  case("sliding_window", "few", lookback = 4, assess_start = 2, assess_stop = 5, step = 2, skip = 3),
  case("sliding_window", "few", lookback = 4, assess_stop = 2, complete = FALSE, skip = 1),
  case("sliding_window", "few", lookback = 2, assess_stop = Inf),
  case("sliding_window", "few", lookback = 2, assess_start = 3, assess_stop = Inf)
)
add <- function(...) cases[[length(cases) + 1]] <<- case(...)
for (balance in c("groups", "observations")) {
  add("group_vfold_cv", "homes", group = "Neighborhood", v = 4, balance = balance)
  add("group_vfold_cv", "homes", group = "Year_Built", v = 10, balance = balance)
  add("group_vfold_cv", "homes", group = "Year_Built", v = 3, repeats = 2, balance = balance)
  add("group_vfold_cv", "homes", group = "Year_Built", v = 4, strata = "era", balance = balance)
  add("group_vfold_cv", "homes", group = "Year_Built", v = 3, repeats = 2, strata = "parity", balance = balance)
  add("group_vfold_cv", "homes", group = "Year_Built", v = 2, strata = "era", balance = balance, pool = 0.2)
}
for (prop in c(0.75, 0.5, 0.3)) {
  add("group_initial_split", "homes", group = "Neighborhood", prop = prop)
  add("group_initial_split", "homes", group = "Year_Built", prop = prop, strata = "era")
}
add("group_initial_split", "few", group = "row", prop = 0.5)
add("group_initial_split", "homes", group = "Year_Built", strata = "Year_Built")
add("group_vfold_cv", "homes", group = "Year_Built", v = 3, strata = "Year_Built")
add("group_vfold_cv", "homes", group = "row", v = 3, strata = "decade")
add("group_initial_split", "homes", group = "row", strata = "Lot_Shape")
add("initial_time_split", "few", lag = 2)
periods <- function(data, period, ...) add("sliding_period", data, index = "when", period = period, ...)
for (period in c("year", "quarter", "month", "week", "day", "yweek", "mweek", "yday", "mday")) {
  periods("days", period)
  if (period != "year") periods("days", period, every = 2, lookback = 1, assess_stop = 2, origin = as.Date("2019-02-11"))
}
periods("days", "year", every = 2, origin = as.Date("2019-06-11"))
periods("days", "yday", every = 30, assess_stop = 2, origin = as.Date("2020-02-29"))
periods("days", "yday", every = 30, assess_stop = 2)
periods("days", "mday", every = 10, assess_stop = 2)
periods("days", "month", lookback = Inf, skip = 2, step = 2)
periods("days", "month", lookback = 3, complete = FALSE, assess_start = 2, assess_stop = 4)
periods("days", "month", lookback = 1, assess_start = 2, assess_stop = Inf)
periods("days", "hour", every = 500)
periods("instants", "day")
periods("instants", "hour", every = 3, lookback = 1)
periods("instants", "hour", every = 5, origin = as.POSIXct("2021-03-14 04:30", tz = "America/New_York"))
periods("instants", "minute", every = 100)
periods("instants", "second", every = 7000)
periods("instants", "millisecond", every = 9e6)
for (fn in c("group_bootstraps", "group_mc_cv")) {
  add(fn, "homes", group = "Neighborhood", times = 4)
  add(fn, "homes", group = "Year_Built", times = 11)
  add(fn, "homes", group = "Year_Built", times = 3, strata = "era")
  add(fn, "homes", group = "Year_Built", times = 2, strata = "parity", pool = 0.2)
  add(fn, "few", group = "row", times = 5)
}
add("group_bootstraps", "homes", group = "decade", times = 3, apparent = TRUE)
add("group_mc_cv", "homes", group = "decade", prop = 0.4, times = 6)

three_ways <- list(
  case("initial_validation_split", "homes", describe = three_way),
  case("initial_validation_split", "few", prop = c(0.7, 0.15), describe = three_way),
  case("initial_validation_split", "homes", prop = c(0.5, 0.3), strata = "era", describe = three_way),
  case("initial_validation_split", "homes", strata = "Sale_Price", describe = three_way),
  case("initial_validation_split", "homes", strata = "Lot_Shape", describe = three_way)
)

nest <- function(made) c(described(made), list(inner = lapply(made$inner_resamples, described)))
few <- frames$few
set.seed(1)
folds_of_boots <- nest(nested_cv(few, outside = vfold_cv(v = 3, repeats = 2), inside = bootstraps(times = 2)))
set.seed(2)
boots_of_folds <- nest(nested_cv(few, outside = bootstraps(times = 2), inside = vfold_cv(v = 2)))

set.seed(3)
boots <- bootstraps(homes, times = 60, apparent = TRUE)
boots$stats <- lapply(boots$splits, function(split) {
  rows <- analysis(split)
  tibble(term = c("price", "Year", "age"), estimate = c(mean(rows$Sale_Price), median(rows$Year_Built), if (rows$row[1] %% 5) sd(rows$Year_Built) else NA))
})
boots$by_era <- lapply(boots$splits, function(split) {
  summarise(group_by(analysis(split), .era = era), term = "price", estimate = mean(Sale_Price))
})
intervals <- list(
  usual = int_pctl(boots, stats), wide = int_pctl(boots, stats, alpha = 0.2), by_era = int_pctl(boots, by_era)
)

save_reference(list(
  frames = list(homes = homes, days = format(days), instants = as.numeric(instants)),
  cases = cases, three_ways = three_ways, intervals = intervals,
  nested = list(folds_of_boots = folds_of_boots, boots_of_folds = boots_of_folds)
), "resamplers")
