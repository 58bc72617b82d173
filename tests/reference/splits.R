source("common.R")
hitters <- bundled("hitters")
penguins <- bundled("penguins")
ames <- bundled("ames")[1:600, ]
ames$Cars <- pmin(ames$Garage_Cars, 3) * 5
ames$Backwards <- factor(ames$Lot_Shape, rev(levels(ames$Lot_Shape)))
frames <- list(hitters = hitters, penguins = penguins, ames = ames, small = hitters[1:50, ], tiny = hitters[1:30, ])

case <- function(fn, data, seed, ...) {
  set.seed(seed)
  made <- suppressWarnings(get(fn)(frames[[data]], ...))
  splits <- if (fn == "vfold_cv") made$splits else list(made)
  list(
    fn = jsonlite::unbox(fn), data = jsonlite::unbox(data), seed = jsonlite::unbox(seed),
    arguments = lapply(list(...), jsonlite::unbox),
    first_in = splits[[1]]$in_id - 1L,
    out = lapply(splits, function(split) complement(split) - 1L),
    ids = if (fn == "vfold_cv") as.data.frame(made)[-1]
  )
}

cases <- list()
for (fn in c("initial_split", "vfold_cv")) {
  cases <- c(cases, list(
    case(fn, "hitters", 13), case(fn, "penguins", -7),
    case(fn, "hitters", 2, strata = "Hits"), case(fn, "hitters", 3, strata = "Salary"),
    case(fn, "hitters", 4, strata = "Years", breaks = 7), case(fn, "penguins", 5, strata = "species"),
    case(fn, "penguins", 6, strata = "sex"), case(fn, "ames", 7, strata = "Neighborhood"),
    case(fn, "ames", 8, strata = "Neighborhood", pool = 0.05), case(fn, "ames", 9, strata = "Cars"),
    case(fn, "ames", 10, strata = "Backwards"), case(fn, "ames", 11, strata = "Mas_Vnr_Area"),
    case(fn, "small", 12, strata = "Hits"), case(fn, "tiny", 13, strata = "Hits"),
    case(fn, "ames", 14, strata = "Neighborhood", pool = 0.5)
  ))
}
cases <- c(cases, list(
  case("initial_split", "ames", 15, prop = 0.57), case("vfold_cv", "hitters", 16, v = 3, repeats = 2),
  case("vfold_cv", "penguins", 17, v = 4, repeats = 3, strata = "body_mass_g")
))

draw <- function(n, size) {
  set.seed(99)
  drawn <- sample.int(n, size) - 1L
  list(n = n, size = size, last = tail(drawn, 20), after = runif(2))
}
draws <- Map(draw, c(1, 2, 65536, 65537, 300000, 300000, 2e7), c(1, 2, 65536, 65537, 300000, 1000, 30000))

words <- c("b", "A", "a b", "a_b", "a-b", "ab", "aB1", "Zoe", "\u00e9clair", "eclat", "10-20", "<10", ">20", "2", "_x", "x+", "x-", "One_Story", "OneFam")
save_reference(list(cases = cases, draws = draws, sorted = sort(words)), "splits")
