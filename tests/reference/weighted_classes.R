# Class distances under importance weights.
source("common.R")

set.seed(1)
data <- data.frame(x = rnorm(15), z = 3 * rnorm(15), k = factor(rep(c("p", "q", "r"), 5)), w = runif(15))
# R's shrunken centroids depend on the weights' scale; ours take them to average 1.
data$w <- data$w / mean(data$w)
start <- recipe(k ~ ., mutate(data, w = importance_weights(w)))
baked <- \(steps) select(bake(prep(steps), NULL), starts_with("classdist"))

save_reference(list(
  data = data,
  own = baked(step_classdist(start, x, z, class = "k")),
  pooled = baked(step_classdist(start, x, z, class = "k", pool = TRUE)),
  shrunken = baked(step_classdist_shrunken(start, x, z, class = k, threshold = 0))
), "weighted_classes")
