source("common.R")

# The columns in the order that they join, read back from the nested subsets.
ranking <- function(x, y) {
  chosen <- summary(leaps::regsubsets(x, y, method = "backward", nvmax = ncol(x)))$which[, -1]
  stopifnot(sort(colSums(chosen)) == seq_len(ncol(x)))
  names(sort(colSums(chosen), decreasing = TRUE))
}
hitters <- bundled("hitters")
hitters <- na.omit(hitters[sapply(hitters, is.numeric)])
meats <- bundled("meats")

save_reference(list(
  hitters = ranking(hitters[names(hitters) != "Salary"], hitters$Salary),
  meats = ranking(meats[1:100], meats$fat)
), "stepwise")
