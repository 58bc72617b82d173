source("common.R")
suppressMessages({ library(pls); library(glmnet) })
options(width = 200)
hitters <- na.omit(bundled("hitters"))
meats <- bundled("meats")
penguins <- bundled("penguins")
penguins$size <- cut(penguins$flipper_length_mm, c(0, 190, 200, 215, Inf), letters[1:4], ordered_result = TRUE)
penguins$bill.ratio <- penguins$bill_length_mm / penguins$bill_depth_mm
penguins$year <- 2007 + seq_len(nrow(penguins)) %% 3
new_rows <- c(1, 50, 160, 300)

latent <- function(fn, formula, data, ncomp, seed, ...) {
  set.seed(seed)
  fit <- fn(formula, data = data, ncomp = ncomp, ...)
  errors <- RMSEP(fit)$val[, 1, ]
  list(
    rmsep = data.frame(ncomp = 0:ncomp, CV = errors[1, ], adjCV = errors[2, ], row.names = NULL),
    r2 = c(R2(fit)$val), x = unname(cumsum(explvar(fit))), y = 100 * c(R2(fit, "train")$val)[-1],
    coef = c(coef(fit, ncomp = 3, intercept = TRUE)), predict = c(predict(fit, data[1:4, ], ncomp = 3)),
    onesigma = selectNcomp(fit, "onesigma"), randomization = selectNcomp(fit)
  )
}
spectra <- select(meats, -water, -protein)

formulas <- c(
  "body_mass_g ~ bill_length_mm * species + sex",
  "log(body_mass_g) ~ I(bill_length_mm^2) + sqrt(bill.ratio) + factor(year)",
  "body_mass_g ~ (bill_length_mm + sex + species)^2 - sex:species",
  "body_mass_g ~ species / bill_depth_mm - 1",
  "body_mass_g ~ 0 + bill_depth_mm + species + sex",
  "body_mass_g ~ species * island",
  "body_mass_g ~ size + sex:bill_depth_mm",
  "body_mass_g ~ . - size - year",
  "body_mass_g ~ bill_depth_mm + I(bill_length_mm > 45 & sex == 'male') + scale(bill.ratio)",
  "body_mass_g ~ relevel(species, ref = 'Gentoo') + ifelse(sex == 'male', 2, 0) + pmax(bill.ratio, 2.5)",
  "body_mass_g ~ sex + bill_depth_mm %in% sex + log(bill_length_mm, base = 2)",
  "body_mass_g ~ poly(year, 2) + poly(bill.ratio, 2, raw = TRUE)",
  "body_mass_g ~ splines::ns(bill.ratio, df = 3) + splines::bs(bill_depth_mm, knots = c(16, 18))",
  "body_mass_g ~ 1"
)
linear <- lapply(formulas, function(formula) {
  fit <- lm(as.formula(formula), penguins)
  limits <- function(kind) unname(suppressWarnings(predict(fit, penguins[new_rows, ], interval = kind, level = 0.9)))
  report <- capture.output(print(summary(fit)))
  list(
    formula = formula, tidy = tidy(fit, conf.int = TRUE)[-1], glance = glance(fit),
    conf_int = limits("confidence"), pred_int = limits("prediction"),
    augment = head(select(augment(fit), starts_with(".") & !any_of(".rownames")), 6),
    report = trimws(report[which(report == "Residuals:"):length(report)], "right")
  )
})

x <- model.matrix(Salary ~ ., hitters)[, -1]
penalised <- function(x, y, alpha, lambda, ...) {
  fit <- glmnet(x, y, alpha = alpha, lambda = lambda, thresh = 1e-22, maxit = 1e8, ...)
  list(mixture = alpha, penalty = lambda, coef = unname(t(as.matrix(coef(fit)))))
}
wide <- as.matrix(meats[1:30, 1:100])

scores <- function(y, x) {
  fit <- plsr(scale(y) ~ scale(x), ncomp = 3, method = "oscorespls", tol = 1e-12, maxit = 1e4)
  unclass(fit$scores)[1:5, ]
}
flowers <- prcomp(log(iris[1:4]), scale. = TRUE)

save_reference(list(
  pcr = latent(pcr, Salary ~ ., hitters, 19, 1, scale = TRUE, validation = "CV"),
  pcr_loo = latent(pcr, Salary ~ ., hitters[1:60, ], 8, 2, validation = "LOO"),
  plsr = latent(plsr, Salary ~ ., hitters, 19, 3, scale = TRUE, validation = "CV", segments = 7),
  plsr_spectra = latent(plsr, fat ~ ., spectra, 18, 4, validation = "CV", method = "oscorespls"),
  plsr_wide = latent(plsr, fat ~ ., spectra[1:40, ], 12, 5, scale = TRUE, validation = "CV", segments = 4, method = "oscorespls"),
  linear = linear,
  glmnet = list(
    penalised(x, hitters$Salary, 1, c(100, 10, 1, 0.01)), penalised(x, hitters$Salary, 0, c(1000, 10, 0.1)),
    penalised(x, hitters$Salary, 0.3, c(200, 5, 0.5)), penalised(x, hitters$Salary, 0.5, c(500, 20), standardize = FALSE),
    penalised(wide, meats$fat[1:30], 0.05, c(3, 0.5))
  ),
  pls_scores = list(
    fat = scores(meats$fat, as.matrix(meats[1:100])), several = scores(meats[101:103], as.matrix(meats[1:100])),
    classes = scores(model.matrix(~ Species - 1, iris), as.matrix(iris[1:4]))
  ),
  prcomp = list(sdev = flowers$sdev, rotation = unname(flowers$rotation), x = unname(flowers$x[1:5, ]))
), "analysis")
