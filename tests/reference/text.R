# What textrecipes rests on. It needs tokenizers, stopwords, SnowballC, text2vec and janitor.
source("common.R")
library(tokenizers)
suppressMessages(library(text2vec))

texts <- c(
  "Don't buy it! It stopped charging after 3.5 days, and I'm NOT happy.",
  "Works well; the battery lasts 1,000 hours (really).  Well-made, e.g. the case_cover.",
  "Tr\u00e8s bon caf\u00e9, na\u00efve \u00dcbung: \u041f\u0440\u0438\u0432\u0435\u0442 \u043c\u0438\u0440",
  "good good good value, and it will last",
  "",
  "The charger charges quickly; generously sized, running cool."
)
words <- tokenize_words(texts)
documents <- itoken(words, progressbar = FALSE)
vocabulary <- create_vocabulary(documents)
counts <- create_dtm(documents, vocab_vectorizer(vocabulary))
hashed <- function(signed) {
  unname(as.matrix(create_dtm(documents, hash_vectorizer(16, signed_hash = signed))))
}
weighted <- function(...) {
  values <- as.matrix(TfIdf$new(...)$fit_transform(counts))
  list(tokens = colnames(values), values = unname(values))
}
levels <- c("Data Analyst", "Caf\u00e9 owner", "50% off", "A+", "A-", "camelCaseName", "O'Brien", "#1")

cars <- mtcars[c("cyl", "disp", "hp", "drat", "wt", "qsec", "vs")]
by_gear <- function(x) anova(lm(x ~ factor(mtcars$gear)))
area <- function(x) roc_auc_vec(factor(mtcars$am), x)

save_reference(list(
  texts = texts,
  words = words,
  plain_words = tokenize_words(texts, lowercase = FALSE, strip_numeric = TRUE),
  with_punctuation = tokenize_words(texts, strip_punct = FALSE),
  characters = tokenize_characters(texts),
  shingles = tokenize_character_shingles(texts[-5], n = 3),
  ngrams = tokenize_ngrams(texts[-5], n = 3, n_min = 2),
  pieces = tokenize_regex(texts[-5], pattern = "[;,] "),
  stop_words = lapply(c(en = "en", es = "es", nl = "nl", pt = "pt", sv = "sv"), stopwords::stopwords),
  stems = lapply(words, SnowballC::wordStem),
  signed = hashed(TRUE),
  unsigned = hashed(FALSE),
  tfidf = weighted(),
  tfidf_other = weighted(smooth_idf = FALSE, norm = "l2", sublinear_tf = TRUE),
  levels = levels,
  clean = janitor::make_clean_names(levels),
  cars = mtcars,
  scores = list(
    cor_pearson = sapply(cars, cor, mtcars$mpg),
    cor_spearman = sapply(cars, cor, mtcars$mpg, method = "spearman"),
    aov_fstat = sapply(cars, function(x) by_gear(x)[1, "F value"]),
    aov_pval = sapply(cars, function(x) -log10(by_gear(x)[1, "Pr(>F)"])),
    roc_auc = pmax(sapply(cars, area), 1 - sapply(cars, area))
  )
), "text")
