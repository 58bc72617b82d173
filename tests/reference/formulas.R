source("common.R")
set.seed(1)

# Random formulas, written without needless brackets so that precedence is tested too.
expression_of <- function(depth, leaves) {
  if (depth == 0 || runif(1) < 0.15) return(sample(leaves, 1))
  inner <- function() {
    text <- expression_of(depth - 1, leaves)
    if (runif(1) < 0.5 && nchar(text) > 1) paste0("(", text, ")") else text
  }
  operator <- sample(c("+", "-", "*", ":", "/", "%in%", "^", "**", "sign"), 1,
                     prob = c(8, 2, 3, 3, 2, 2, 1.5, 0.5, 0.5))
  if (operator == "sign") return(paste0("-", inner()))
  if (operator %in% c("^", "**")) {
    return(paste0("(", expression_of(depth - 1, leaves), ")", operator, sample(2:5, 1)))
  }
  paste(inner(), operator, inner())
}
formulas_of <- function(count, depths, leaves) {
  unique(replicate(count, paste("y ~", expression_of(sample(depths, 1), leaves))))
}

numeric <- data.frame(y = 0, a = 0, b = 0, c = 0, d = 0, e = 0)
algebra <- lapply(formulas_of(900, 2:4, c(rep(letters[1:5], 3), "0", "1", ".")), function(text) {
  found <- terms(as.formula(text), data = numeric)
  list(formula = text, terms = attr(found, "term.labels"), intercept = attr(found, "intercept"))
})

# A matrix is kept as its names and one weighted sum of each column.
mixed <- expand.grid(f = c("p", "q", "r"), g = c("s", "t"), o = ordered(c("u", "v", "w")))
mixed <- cbind(mixed, x = round(rnorm(18), 2), z = round(rnorm(18), 2), y = round(rnorm(18), 2))
texts <- formulas_of(90, 2:3, c("f", "g", "o", "x", "z"))
matrices <- lapply(c(texts, paste(texts, "- 1")), function(text) {
  x <- model.matrix(as.formula(text), mixed)
  x <- x[, colnames(x) != "(Intercept)", drop = FALSE]
  list(formula = text, names = as.character(colnames(x)), sums = unname(colSums(x * sqrt(1:18))))
})

dated <- data.frame(
  day = as.Date("2021-03-01") + cumsum(sample(1:20, 24, TRUE)),
  time = as.POSIXct("2021-03-01", tz = "UTC") + cumsum(sample(1e4:1e6, 24)),
  k = sample(1:30, 24), g = c("s", "t"), y = round(rnorm(24), 2), u = round(runif(24, 1, 5), 2)
)
fits <- lapply(c(
  "y ~ day", "y ~ time", "y ~ day * g + as.numeric(time)", "y ~ poly(as.numeric(day), 2)",
  "y ~ I(day > '2021-07-01') + I(day - as.Date('2021-01-01'))", "y ~ as.Date(time)",
  "y ~ I(time >= '2021-05-01') + I(day < as.Date('2021-06-01'))",
  "y ~ I(2 * k %% 7) + I((2 * k) %% 7) + I(100 / k %/% 1 %% 31)", "y ~ I(k == '4') + I(k * k * k)",
  "cbind(y, u) ~ k + g", "cbind(log(u), y) ~ k + g", "cbind(u, k - u) ~ g",
  "cbind(log(u), sqrt(u)) ~ k"
), function(text) {
  fit <- lm(as.formula(text), dated)
  list(formula = text, coef = as.vector(coef(fit)), fitted = as.vector(fitted(fit)))
})

dated$time <- format(dated$time, "%Y-%m-%d %H:%M:%S")
save_reference(
  list(algebra = algebra, mixed = mixed, matrices = matrices, dated = dated, fits = fits),
  "formulas"
)
