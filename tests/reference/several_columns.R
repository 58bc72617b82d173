# Needs kernlab, fastICA and RcppML too.
source("common.R")
suppressMessages(library(Matrix))
penguins <- bundled("penguins")
complete <- na.omit(penguins)
sizes <- c("bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g")
scaled <- function(r) step_normalize(r, all_of(sizes))
mirrored <- complete
mirrored[sizes] <- -mirrored[sizes]
cases <- function(data, ...) lapply(list(...), \(steps) step_case(data, steps))

small <- data.frame(a = 1:3, b = c(2, 3, 5), c = c(7, 1, 2), d1 = c(0, 1, 4), d2 = 3:1)
formulas <- c(
  "~ a:b", "~ b:a + c:a + a:b", "~ a*b*c", "~ (a + b + c)^2", "~ (c + b + a + d1)^3", "~ a:b:c + b:c",
  "~ (a + b):(c + d1)", "~ starts_with('d'):starts_with('d')", "~ a:b + c:starts_with('d')",
  "~ .^2 - a:b", "~ b:.", "~ a*(b + c)*d1", "~ (a + b)*(c + d1)", "~ a:c(b, d1)", "~ a:b - 1",
  "~ a:all_of(c('b', 'c'))", "~ c + a:b + b:c", "~ a:(b + c)^2", "~ (a:b + c + d1:d2)^2",
  "~ (d2 + a*b + c)^3", "~ a:b + a:starts_with('z')", "~ a:matches('D', ignore.case = TRUE)",
  "~ a*b - a:b + b:c + a:b", "c ~ a:b", "~ a*b:c", "~ a*a*b"
)
interactions <- sapply(formulas, simplify = FALSE, \(formula) {
  prepped <- prep(step_interact(recipe(~., small), as.formula(formula)))
  list(baked = bake(prepped, NULL), terms = I(tidy(prepped, 1)$terms))
})

place <- function(r, ...) step_geodist(r, lat = bill_length_mm, lon = bill_depth_mm, ...)
shrunken <- function(r, ...) step_classdist_shrunken(r, all_of(sizes), class = species, ...)

save_reference(suppressWarnings(c(
  list(formulas = interactions),
  cases(penguins,
    interact = \(r) step_dummy(r, species) |> step_interact(~ body_mass_g:starts_with("species"), sep = "*", keep_original_cols = FALSE),
    interact_nominal = \(r) step_interact(r, ~ species:island + body_mass_g:sex),
    ratio = \(r) step_ratio(r, all_of(sizes), denom = denom_vars(flipper_length_mm, bill_depth_mm)),
    ratio_named = \(r) step_ratio(r, body_mass_g, denom = denom_vars(starts_with("bill")), naming = \(a, b) paste(a, "per", b), keep_original_cols = FALSE),
    spatialsign = \(r) scaled(r) |> step_spatialsign(all_of(sizes))
  ),
  cases(complete,
    geodist = \(r) place(r, ref_lat = -33.9, ref_lon = 151.2),
    geodist_plane = \(r) place(r, ref_lat = 300, ref_lon = 2, is_lat_lon = FALSE, log = TRUE, name = "far", keep_original_cols = FALSE),
    classdist = \(r) step_classdist(r, all_of(sizes), class = species),
    classdist_pooled = \(r) step_classdist(r, all_of(sizes), class = island, pool = TRUE, log = FALSE, prefix = "to_", keep_original_cols = FALSE),
    classdist_own = \(r) step_classdist(r, all_of(sizes), class = sex, mean_func = median, cov_func = \(x) cov(x) + diag(4)),
    shrunken = \(r) shrunken(r),
    shrunken_other = \(r) scaled(r) |> shrunken(threshold = 0, sd_offset = 0.9, log = FALSE),
    shrunken_little = \(r) shrunken(r, threshold = 0.05, sd_offset = 0),
    kpca = \(r) scaled(r) |> step_kpca(all_of(sizes)),
    kpca_laplace = \(r) scaled(r) |> step_kpca(all_of(sizes), num_comp = 2, options = list(kernel = "laplacedot", kpar = list(sigma = 0.5))),
    kpca_linear = \(r) scaled(r) |> step_kpca(all_of(sizes), num_comp = 3, options = list(kernel = "vanilladot", kpar = list())),
    kpca_poly = \(r) scaled(r) |> step_kpca_poly(all_of(sizes)),
    kpca_poly_other = \(r) scaled(r) |> step_kpca_poly(all_of(sizes), num_comp = 3, degree = 3, scale_factor = 0.01, offset = 2),
    kpca_rbf = \(r) scaled(r) |> step_kpca_rbf(all_of(sizes), num_comp = 2, sigma = 0.01, prefix = "k", keep_original_cols = TRUE),
    ica = \(r) scaled(r) |> step_ica(all_of(sizes), num_comp = 2, seed = 1, options = list(tol = 1e-14, maxit = 5000)),
    nnmf = \(r) step_scale(r, all_of(sizes)) |> step_nnmf_sparse(all_of(sizes), num_comp = 1, penalty = 1e-12, seed = 1, options = list(tol = 1e-14))
  ),
  cases(mirrored, shrunken_mirrored = \(r) shrunken(r))
)), "several_columns")
