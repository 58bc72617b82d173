# hclust, cutree, kmeans and cluster::silhouette, put together as tidyclust's manual describes.
# Needs the cluster package.
source("common.R")

data <- bundled("hitters")[1:90, c("AtBat", "Hits", "Walks", "CRuns")]
# Tied distances may be merged in any order, so the rows are nudged apart.
set.seed(1)
data <- round(data + runif(360), 4)
x <- as.matrix(data[1:70, ])
new <- as.matrix(data[71:90, ])
between <- as.matrix(dist(rbind(new, x)))[1:20, -(1:20)]
centres <- function(x, labels) rowsum(x, labels) / as.vector(table(labels))
squares <- function(x) sum(scale(x, scale = FALSE)^2)

closeness <- function(method, row, own) {
  switch(method,
    single = min(between[row, own]),
    complete = max(between[row, own]),
    average = , mcquitty = mean(between[row, own]),
    centroid = , median = sum((new[row, ] - colMeans(x[own, , drop = FALSE]))^2),
    squares(rbind(x[own, ], new[row, ])) - squares(x[own, , drop = FALSE])
  )
}

methods <- c("ward.D", "ward.D2", "single", "complete", "average", "mcquitty", "median", "centroid")
trees <- sapply(methods, simplify = FALSE, function(method) {
  tree <- hclust(dist(x), method)
  labels <- unname(cutree(tree, 4))
  widths <- cluster::silhouette(labels, dist(x))
  list(
    height = tree$height, labels = labels, centres = unname(centres(x, labels)),
    at_150 = if (!is.unsorted(tree$height)) unname(cutree(tree, h = 150)) else list(),
    wss = sapply(1:4, \(k) squares(x[labels == k, , drop = FALSE])),
    neighbor = widths[, "neighbor"], sil_width = widths[, "sil_width"],
    predicted = sapply(1:20, \(row) which.min(sapply(1:4, \(k) closeness(method, row, labels == k))))
  )
})

set.seed(2)
folds <- vfold_cv(data, v = 3)
tuned <- bind_rows(lapply(1:3, function(k) {
  scores <- sapply(folds$splits, function(split) {
    inside <- scale(analysis(split))
    outside <- scale(assessment(split), attr(inside, "scaled:center"), attr(inside, "scaled:scale"))
    means <- kmeans(inside, k, nstart = 200)$centers
    labels <- apply(outside, 1, \(row) which.min(colSums((t(means) - row)^2)))
    within <- sum((outside - means[labels, ])^2)
    width <- if (k > 1) mean(cluster::silhouette(labels, dist(outside))[, "sil_width"]) else NA
    c(silhouette_avg = width, sse_ratio = within / sum(outside^2), sse_total = sum(outside^2), sse_within_total = within)
  })
  tibble(num_clusters = k, .metric = rownames(scores), mean = unname(rowMeans(scores)))
}))

save_reference(list(data = data, total = squares(x), trees = trees, tuned = tuned), "clusters")
