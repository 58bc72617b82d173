source("common.R")
penguins <- na.omit(bundled("penguins"))
train <- with(penguins, data.frame(
  x = bill_length_mm, mass = body_mass_g,
  floored = pmax(bill_length_mm, 44), lumpy = ifelse(abs(bill_length_mm - 44) < 5, 44, bill_length_mm)
))
# Beyond, on and between the boundary knots.
x <- c(20, 32.1, 35.5, 40, 44, 47.25, 55, 59.6, 70, NA)
new <- data.frame(x = x, mass = x * 100, floored = x, lumpy = x)
inside <- new[c(2:8, 10), ]

case <- function(step, ..., on = new) {
  prepped <- prep(step(recipe(~., train), ...))
  table <- tidy(prepped, 1)
  list(baked = bake(prepped, on), tidy = table[names(table) != "id"])
}
knots <- list(knots = c(50, 38, 41))
bounds <- list(Boundary.knots = c(35, 65))

cases <- suppressWarnings(list(
  poly = case(step_poly, mass, x),
  poly_high = case(step_poly, x, degree = 10, keep_original_cols = TRUE),
  poly_raw = case(step_poly, x, degree = 3, options = list(raw = TRUE)),
  bernstein = case(step_poly_bernstein, x, on = inside),
  bernstein_complete = case(step_poly_bernstein, x, degree = 3, complete_set = TRUE, options = list(Boundary.knots = c(0, 80))),
  ns = case(step_ns, mass, x),
  ns_intercept = case(step_ns, x, deg_free = 4, options = list(intercept = TRUE)),
  ns_knots = case(step_ns, x, options = knots),
  ns_bounds = case(step_ns, x, deg_free = 4, options = bounds),
  ns_tied = case(step_ns, floored, lumpy, deg_free = 4),
  bs = case(step_bs, mass, x),
  bs_few = case(step_bs, x, deg_free = 2),
  bs_linear = case(step_bs, x, deg_free = 11, degree = 1),
  bs_intercept = case(step_bs, x, deg_free = 6, degree = 2, options = list(intercept = TRUE)),
  bs_knots = case(step_bs, x, options = c(knots, bounds)),
  bs_tied = case(step_bs, floored, lumpy, deg_free = 8),
  natural_trim = case(step_spline_natural, x, deg_free = 4, options = list(trim = 0.1)),
  convex_unscaled = case(step_spline_convex, x, deg_free = 5, options = list(scale = FALSE)),
  b_periodic = case(step_spline_b, x, deg_free = 5, options = list(periodic = TRUE)),
  b_periodic_few = case(step_spline_b, x, deg_free = 4, complete_set = TRUE, options = list(periodic = TRUE, Boundary.knots = c(0, 12))),
  nonnegative_periodic = case(step_spline_nonnegative, x, deg_free = 6, degree = 2, options = list(periodic = TRUE)),
  harmonic = case(step_harmonic, x, frequency = 1, cycle_size = 12),
  harmonic_many = case(step_harmonic, x, mass, frequency = 10:1 / 2, cycle_size = c(7, 900), starting_val = c(1, 50), keep_original_cols = TRUE)
))
add <- function(name, ...) cases[[paste(name, collapse = " ")]] <<- suppressWarnings(case(...))
for (df in c(1, 3, 4, 12)) add(c("ns", df), step_ns, x, deg_free = df)
for (complete in c(TRUE, FALSE)) {
  for (df in 2:6) add(c("natural", df, complete), step_spline_natural, x, deg_free = df, complete_set = complete)
}
for (kind in c("b", "natural", "convex", "monotone", "nonnegative")) {
  step <- get(paste0("step_spline_", kind))
  add(c(kind, "default"), step, mass, x)
  add(c(kind, "tied"), step, floored, lumpy, deg_free = 7)
  add(c(kind, "knots"), step, x, options = knots)
  add(c(kind, "bounds"), step, x, deg_free = 6, options = bounds)
  if (kind == "natural") next
  for (degree in c(0, 1, 4)) {
    for (complete in c(TRUE, FALSE)) {
      add(c(kind, degree, complete), step, x, deg_free = 5, degree = degree, complete_set = complete)
    }
  }
}
save_reference(cases, "basis_steps")
