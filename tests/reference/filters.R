source("common.R")

removed <- function(data, step, ...) {
  prepped <- suppressWarnings(recipe(~., data) |> step(everything(), ...) |> prep())
  I(tidy(prepped, 1)$terms)
}

ames <- bundled("ames")
hitters <- bundled("hitters") |> select(where(is.numeric))
row <- seq_len(nrow(hitters))
holed <- hitters |> mutate(Hits = replace(Hits, row %% 3 == 0, NA), CRuns = replace(CRuns, row %% 5 == 0, NA), flat = 1, twin = Walks)
edges <- data.frame(
  at_ratio = c(rep(0, 95), rep(1, 5)), over_ratio = c(rep(0, 96), rep(1, 4)),
  at_share = c(rep(0, 91), 1:9), over_share = c(rep(0, 90), 1:10),
  half_missing = c(rep(0, 41), 1:9, rep(NA, 50)), mostly_missing = c(rep(NA, 96), 1, 1, 2, 2),
  tenth_missing = c(1:90, rep(NA, 10)), empty = NA_real_, text = c(rep("a", 98), "b", "b")
)
combined <- hitters |> select(-Salary) |> mutate(
  zero = 0, outs = AtBat - Hits, shifted = Hits + 1, one = 1, tiny = 1e-9 * Runs,
  near = Runs + RBI + 1e-9 * row, not_so_near = Runs - RBI + 1e-3 * row
)
grouped <- data.frame(
  g = c("a", "a", "b", "b", NA, NA), h = c(1, 1, 1, 2, 2, 2), varies = 1:6, flat_outside = c(1:5, 5),
  flat_in_a = c(1, 1, 2, 3, 4, 5), gap_in_b = c(1, 2, 3, NA, 4, 5), text = c("x", "y", "x", "x", "y", "x")
)

corr <- expand_grid(
  method = c("pearson", "spearman", "kendall"), threshold = c(0.5, 0.9),
  use = c("pairwise.complete.obs", "complete.obs", "na.or.complete", "everything")
)
save_reference(list(
  nzv = removed(ames, step_nzv),
  nzv_cuts = removed(ames, step_nzv, freq_cut = 5, unique_cut = 0.5),
  nzv_edges = removed(edges, step_nzv),
  missing = removed(edges, step_filter_missing),
  missing_none = removed(edges, step_filter_missing, threshold = 0),
  missing_half = removed(edges, step_filter_missing, threshold = 0.5),
  corr_default = removed(hitters, step_corr),
  corr_ames = removed(select(ames, where(is.numeric)), step_corr, threshold = 0.3),
  corr_spectra = removed(bundled("meats"), step_corr, threshold = 0.999),
  corr_kendall = removed(select(ames, ends_with("Area")), step_corr, threshold = 0.2, method = "kendall"),
  lincomb = removed(combined, step_lincomb),
  lincomb_wide = removed(head(combined, 8), step_lincomb),
  lincomb_ames = removed(select(ames, where(is.numeric)) |> mutate(floors = First_Flr_SF + Second_Flr_SF), step_lincomb),
  zv_group = removed(grouped, step_zv, group = "g"),
  zv_groups = removed(mutate(ames[1:40], side = seq_len(nrow(ames)) %% 2), step_zv, group = c("side", "Street")),
  corr = setNames(pmap(corr, \(...) removed(holed, step_corr, ...)), do.call(paste, corr))
), "filters")
