source("common.R")

# Penguins with gaps in training and new rows alike. Doubles, since R rounds imputed integers.
holed <- bundled("penguins") |> na.omit() |> mutate(across(where(is.numeric), as.double))
row <- seq_len(nrow(holed))
holed$body_mass_g[row %% 8 == 0] <- NA
holed$bill_depth_mm[row %% 36 == 12 | row %% 17 == 1] <- NA
holed$sex[row %% 60 == 0 | row %% 23 == 2] <- NA

# R takes Gower's ranges from the donors and the rows being filled. Two rows that hold the
# extremes, and values between them elsewhere, make those the training ranges.
pinned <- holed
for (name in names(select(holed, where(is.numeric)))) pinned[[name]][3:4] <- range(holed[[name]], na.rm = TRUE)

linear <- step_case(holed, \(r) step_impute_linear(r, body_mass_g, bill_depth_mm, impute_with = c(species, island, bill_length_mm)))
linear$tidy <- lapply(linear$tidy$model, \(model) unname(coef(model)))

# Bagging is random, so keep how well it recovers the values that were taken out.
whole <- bundled("penguins") |> na.omit()
gaps <- whole |> mutate(body_mass_g = replace(body_mass_g, row %% 4 == 0, NA), sex = replace(sex, row %% 4 == 1, NA))
bagged <- sapply(1:10, \(seed) {
  baked <- recipe(~., gaps) |> step_impute_bag(body_mass_g, sex, seed_val = seed) |> prep() |> bake(NULL)
  c(sqrt(mean((baked$body_mass_g - whole$body_mass_g)[row %% 4 == 0]^2)), mean((baked$sex == whole$sex)[row %% 4 == 1]))
})

save_reference(suppressWarnings(list(
  mean = step_case(holed, \(r) step_impute_mean(r, all_numeric())),
  trimmed = step_case(holed, \(r) step_impute_mean(r, body_mass_g, bill_depth_mm, trim = 0.2)),
  trimmed_fully = step_case(holed, \(r) step_impute_mean(r, all_numeric(), trim = 0.5)),
  median = step_case(holed, \(r) step_impute_median(r, all_numeric())),
  mode = step_case(holed, \(r) step_impute_mode(r, all_nominal())),
  roll = step_case(holed, \(r) step_impute_roll(r, body_mass_g, bill_depth_mm)),
  roll_mean = step_case(holed, \(r) step_impute_roll(r, body_mass_g, statistic = mean, window = 7)),
  roll_sd = step_case(holed, \(r) step_impute_roll(r, body_mass_g, statistic = sd, window = 3)),
  roll_function = step_case(holed, \(r) step_impute_roll(r, body_mass_g, statistic = \(v) v[1], window = 99)),
  indicate = step_case(holed, \(r) step_indicate_na(r, sex, body_mass_g, island)),
  indicate_only = step_case(holed, \(r) step_indicate_na(r, sex, prefix = "gap", keep_original_cols = FALSE)),
  unknown = step_case(holed, \(r) step_unknown(r, all_nominal())),
  unknown_dummies = step_case(holed, \(r) step_unknown(r, sex, new_level = "absent") |> step_dummy(sex)),
  knn = step_case(pinned, \(r) step_impute_knn(r, body_mass_g, bill_depth_mm, sex)),
  knn_with = step_case(pinned, \(r) step_impute_knn(r, body_mass_g, neighbors = 3, impute_with = c(ends_with("mm"), island))),
  linear = linear,
  lower = step_case(holed, \(r) step_impute_lower(r, bill_length_mm, flipper_length_mm))$tidy,
  bag = list(rmse = bagged[1, ], accuracy = bagged[2, ])
)), "imputing")
