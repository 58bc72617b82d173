source("common.R")
penguins <- bundled("penguins")
complete <- na.omit(penguins)
complete$size <- cut(complete$body_mass_g, c(0, 3500, 4000, 4500, 5000, Inf), letters[5:1], ordered_result = TRUE)
complete$flat <- 3
complete$same <- "x"
sizes <- c("bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g")
prepared <- function(r) step_normalize(r, all_of(sizes))

save_reference(suppressWarnings(list(
  center = step_case(penguins, \(r) step_center(r, all_numeric())),
  scale = step_case(penguins, \(r) step_scale(r, starts_with("bill"), factor = 2)),
  normalize = step_case(penguins, \(r) step_normalize(r, all_numeric(), -body_mass_g)),
  log = step_case(penguins, \(r) step_log(r, body_mass_g, bill_depth_mm)),
  log_base = step_case(penguins, \(r) step_log(r, ends_with("mm"), base = 10, offset = 2.5)),
  log_signed = step_case(penguins, \(r) step_center(r, bill_depth_mm) |> step_log(bill_depth_mm, signed = TRUE)),
  dummy = step_case(penguins, \(r) step_dummy(r, all_nominal())),
  one_hot = step_case(penguins, \(r) step_dummy(r, island, species, one_hot = TRUE, keep_original_cols = TRUE)),
  named = step_case(penguins, \(r) step_dummy(r, island, naming = \(var, lvl, ordinal) paste(lvl, "in", var))),
  contrasts = sapply(c("contr.sum", "contr.helmert", "contr.SAS", "contr.poly"), simplify = FALSE, \(kind) {
    step_case(penguins, \(r) step_dummy(r, species, contrasts = kind), ~species)
  }),
  ordered = step_case(complete, \(r) step_dummy(r, size)),
  novel = step_case(penguins, \(r) step_novel(r, species, sex) |> step_dummy(species, sex)),
  zv = step_case(complete, \(r) step_zv(r, everything())),
  rm = step_case(penguins, \(r) step_rm(r, contains("LENGTH"), sex)),
  naomit = step_case(penguins, \(r) step_naomit(r, sex, skip = FALSE)),
  pca = step_case(complete, \(r) prepared(r) |> step_pca(all_of(sizes), num_comp = 3)),
  pca_uncentred = step_case(complete, \(r) step_pca(r, all_of(sizes), num_comp = 2, keep_original_cols = TRUE)),
  pca_scaled = step_case(complete, \(r) step_pca(r, all_of(sizes), num_comp = 2, options = list(center = TRUE, scale. = TRUE))),
  pca_threshold = step_case(complete, \(r) prepared(r) |> step_pca(all_of(sizes), threshold = 0.9, prefix = "axis"), type = "variance")
)), "core_steps")
