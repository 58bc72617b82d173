# rpart with levels, and with importance weights.
source("common.R")
ames <- bundled("ames")
penguins <- na.omit(bundled("penguins"))
penguins$w <- importance_weights(seq_len(nrow(penguins)) %% 7 / 3 + 0.2)

on_ames <- function(depth) {
  spec <- decision_tree("regression", tree_depth = depth)
  fitted <- fit(spec, Sale_Price ~ Neighborhood + Bldg_Type, ames)
  rsq_trad_vec(ames$Sale_Price, predict(fitted, ames)$.pred)
}
weighted <- function(formula, mode, type) {
  spec <- decision_tree(mode, tree_depth = 3)
  flow <- workflow(formula, spec) |> add_case_weights(w)
  as.matrix(predict(fit(flow, penguins[!is_new(penguins), ]), penguins[is_new(penguins), ], type))
}
save_reference(list(
  ames = c(on_ames(1), on_ames(3)),
  regression = weighted(body_mass_g ~ species + sex + bill_depth_mm, "regression", "numeric"),
  classification = weighted(sex ~ body_mass_g + bill_depth_mm, "classification", "prob")
), "trees")
