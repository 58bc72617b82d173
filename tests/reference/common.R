# Shared by the scripts here. Run each from this folder: Rscript splits.R
suppressMessages(library(tidymodels))
icuSetCollate(locale = "en_US")

bundled <- function(name) {
  path <- file.path("..", "..", "recipes_py", "datasets", paste0(name, ".csv.gz"))
  read.csv(path, stringsAsFactors = TRUE)
}

save_reference <- function(value, name) {
  file <- gzfile(paste0(name, ".json.gz"), "w")
  json <- jsonlite::toJSON(value, digits = I(15), na = "null", dataframe = "columns")
  writeLines(json, file)
  close(file)
}

# Every twelfth row is new data; the others are for training.
is_new <- function(data) seq_len(nrow(data)) %% 12 == 0

# Prep `steps(recipe)` on the training rows. Keep the baked new rows and the last step's table.
step_case <- function(data, steps, formula = ~., ...) {
  rec <- steps(recipe(formula, data[!is_new(data), ]))
  prepped <- prep(rec)
  table <- tidy(prepped, length(rec$steps), ...)
  list(baked = bake(prepped, data[is_new(data), ]), tidy = table[names(table) != "id"])
}
