source("common.R")
suppressMessages(library(timeDate))
# Steps of a little over three days reach every weekday, month and hour, and a leap year.
seconds <- 1577000000 + (0:479) * 271234.25
seconds[24] <- NA
data <- data.frame(
  at = as.POSIXct(seconds, tz = "America/New_York"),
  day = as.Date("2019-12-14") + 0:479
)
data$day[c(12, 24, 36, 48, 60)] <- as.Date(c("2019-12-25", "2020-01-01", "2021-05-01", NA, "2024-03-31"))
calendar <- c("year", "doy", "mday", "week", "decimal", "semester", "quarter", "dow", "month")
clock <- c("second", "am", "hour", "hour12", "minute", "decimal_day")

case <- function(steps) {
  result <- step_case(data, steps)
  result$baked <- select(result$baked, -any_of(c("at", "day")))
  result
}
holiday_days <- function(name) na.omit(format(holiday(1991:2040, name)))

save_reference(list(
  steps = list(
    date = case(\(r) step_date(r, at, day)),
    date_all = case(\(r) step_date(r, at, day, features = calendar, label = FALSE)),
    date_long = case(\(r) step_date(r, day, abbr = FALSE, ordinal = TRUE)),
    time = case(\(r) step_time(r, at)),
    time_all = case(\(r) step_time(r, at, features = clock)),
    holiday = case(\(r) step_holiday(r, day)),
    holiday_easter = case(\(r) step_holiday(r, day, holidays = c("USChristmasDay", "Easter"))),
    harmonic_days = case(\(r) step_harmonic(r, day, frequency = 1:2, cycle_size = 365.25, starting_val = as.Date("2020-03-01"))),
    harmonic_seconds = case(\(r) step_harmonic(r, at, frequency = 1, cycle_size = 86400))
  ),
  holidays = suppressWarnings(sapply(listHolidays(), holiday_days, simplify = FALSE))
), "date_steps")
