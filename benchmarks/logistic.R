# Time glmnet's logistic path on the files that logistic.py left in a folder.
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
file <- function(name) file.path(arguments[1], name)
doubles <- function(name) readBin(file(name), "double", file.size(file(name)) / 8)

y <- doubles("y")
x <- matrix(doubles("x"), nrow = length(y))
lambda <- doubles("penalties")
glmnet.control(fdev = 0, devmax = 1)
times <- c()
while (length(times) < 5 && sum(times) < 2) {
  # Newer versions would rather have `thresh` in a list, and warn.
  used <- system.time(gcFirst = FALSE, fit <- suppressWarnings(
    glmnet(x, y, "binomial", lambda = lambda, thresh = as.numeric(arguments[2]))
  ))
  times <- c(times, used[["user.self"]] + used[["sys.self"]])
}
writeBin(c(median(times), as.vector(as.matrix(coef(fit)))), file("results"))
