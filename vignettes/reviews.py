"""Predict whether a product is sent back, from its review and from who wrote it.

The reviews are made up here, so that the words which matter are known. Pictures are saved in
`figures/`.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from recipes_py import *

Path("figures").mkdir(exist_ok=True)
random = np.random.default_rng(1)
rows, customers = 3000, 600

# Each review has a few remarks that bear on a return, among many that do not.
praise = ["works perfectly", "good value", "I love it", "very sturdy", "not bad"]
blame = ["it broke", "not good", "too flimsy", "wants a refund", "stopped charging"]
things = ["box", "cable", "colour", "manual", "lid", "handle", "courier", "button", "strap", "case"]
verbs = ["came", "looks", "seems", "arrived", "feels"]
manners = ["today", "as shown", "plain", "blue", "on Monday", "compact", "as usual"]


def review(chance_of_blame):
    remarks = [random.choice(blame if random.random() < chance_of_blame else praise) for _ in "ab"]
    remarks += [f"the {' '.join(map(random.choice, (things, verbs, manners)))}" for _ in "abc"]
    return ". ".join(each.capitalize() for each in random.permutation(remarks)) + "!"


# Some customers send back far more than others.
customer, faulty = random.integers(customers, size=rows), random.random(rows) < 0.3
habit = 1.5 * random.normal(size=customers)
returned = 3 * faulty + habit[customer] + random.logistic(size=rows) > 2
orders = pd.DataFrame(
    {
        "review": [review(0.8 if each else 0.1) for each in faulty],
        "customer": [f"c{each}" for each in customer],
        "returned": returned,
    }
)
print(orders.head(3).to_string(), end="\n\n")

split = initial_split(orders, strata="returned", seed=2)
train = split.training()

# Pairs of words tell "not good" from "good value". The columns stay sparse, even when centred.
steps = (
    recipe("returned ~ review + customer", data=train)
    .step_tokenize("review")
    .step_stopwords("review", custom_stopword_source=["the", "it", "i", "a"])
    .step_ngram("review", num_tokens=2, min_num_tokens=1)
    .step_tokenfilter("review", max_tokens=tune())
    .step_tfidf("review")
    .step_novel("customer")
    .step_dummy("customer", one_hot=True)
    .step_zv(all_predictors())
    .step_normalize(all_predictors())
)
flow = workflow(steps, logistic_reg(engine="glmnet", penalty=tune(), mixture=0.5))

# Each review is tokenised once, and each fold picks its own vocabulary.
grid = {"max_tokens": [20, 100, 400], "penalty": np.logspace(-2.5, -0.5, 9)}
folds = vfold_cv(train, v=5, strata="returned", seed=3)
results = flow.tune_grid(folds, grid=grid, metrics=metric_set(roc_auc))
results.autoplot().savefig("figures/reviews_tuning.png")
choice = results.select_by_one_std_err("max_tokens", desc("penalty"))
print(choice, end="\n\n")

final = flow.finalize_workflow(choice).last_fit(split, metrics=metric_set(roc_auc))
print(final.collect_metrics(), end="\n\n")

# The columns are normalised, so the estimates can be compared. A positive one means a return.
terms = final.extract_workflow().tidy()
words = terms[terms["term"].str.startswith("tfidf_review_") & (terms["estimate"] != 0)]
words = words.assign(term=words["term"].str.removeprefix("tfidf_review_")).sort_values("estimate")
print("Kept:    ", ", ".join(words["term"].head(6)))
print("Returned:", ", ".join(words["term"].tail(6)[::-1]))
