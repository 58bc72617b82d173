source("common.R")
data <- bundled("penguins") |>
  na.omit() |>
  transmute(
    mass = body_mass_g, bill = bill_length_mm, flipper = flipper_length_mm,
    mixed = (bill_length_mm - 40) * abs(bill_depth_mm - 15) / 10, negative = -body_mass_g / 1000,
    share = (flipper_length_mm - 172) / 59, few = flipper_length_mm %% 3 + 1
  )
data$bill[c(12, 24)] <- c(20, 75)
data$mixed[36] <- NA

steps <- list(
  BoxCox = \(r) step_BoxCox(r, -flipper),
  BoxCox_flat = \(r) step_BoxCox(r, flipper),
  BoxCox_limits = \(r) step_BoxCox(r, mass, bill, few, limits = c(0, 3), num_unique = 3),
  YeoJohnson = \(r) step_YeoJohnson(r, -flipper),
  YeoJohnson_flat = \(r) step_YeoJohnson(r, flipper),
  YeoJohnson_limits = \(r) step_YeoJohnson(r, everything(), limits = c(0, 2), num_unique = 2),
  sqrt = \(r) step_sqrt(r, mass, mixed),
  inverse = \(r) step_inverse(r, bill, negative),
  inverse_offset = \(r) step_inverse(r, share, offset = 0.5),
  logit = \(r) step_logit(r, share),
  logit_offset = \(r) step_range(r, bill) |> step_logit(bill, share, offset = 0.01),
  invlogit = \(r) step_invlogit(r, mixed, negative),
  asinh = \(r) step_hyperbolic(r, mixed),
  acosh = \(r) step_hyperbolic(r, mixed, func = "cosh"),
  atanh = \(r) step_hyperbolic(r, mixed, func = "tanh"),
  sinh = \(r) step_hyperbolic(r, mixed, inverse = FALSE),
  cosh = \(r) step_hyperbolic(r, mixed, func = "cosh", inverse = FALSE),
  tanh = \(r) step_hyperbolic(r, mixed, func = "tanh", inverse = FALSE),
  relu = \(r) step_relu(r, mixed, bill),
  relu_left = \(r) step_relu(r, bill, shift = 45, reverse = TRUE),
  relu_smooth = \(r) step_relu(r, bill, shift = 45, smooth = TRUE, prefix = "soft_"),
  range = \(r) step_range(r, mass, bill),
  range_unclipped = \(r) step_range(r, bill, mixed, min = -1, max = 3, clipping = FALSE),
  percentile = \(r) step_percentile(r, mass, bill, flipper, few),
  percentile_lower = \(r) step_percentile(r, bill, outside = "lower"),
  percentile_upper = \(r) step_percentile(r, bill, outside = "upper"),
  percentile_probs = \(r) step_percentile(r, bill, outside = "both", options = list(probs = 1:9 / 10))
)
for (type in c(1:6, 8:9)) {
  steps[[paste0("percentile_type", type)]] <- local({
    options <- list(probs = 0:8 / 8, type = type)
    \(r) step_percentile(r, mixed, options = options)
  })
}
save_reference(suppressWarnings(lapply(steps, \(step) step_case(data, step))), "transform_steps")
