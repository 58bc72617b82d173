"""Classify and cluster on principal components.

Pictures are saved in `figures/`.
"""

from pathlib import Path

import pandas as pd

from recipes_py import *

Path("figures").mkdir(exist_ok=True)
penguins = load_dataset("penguins").dropna().drop(columns="island")
split = initial_split(penguins, strata="sex", seed=1)
train = split.training()

by_sex = workflow(
    recipe("sex ~ . - species", data=train)
    .step_normalize(all_predictors())
    .step_pca(all_predictors(), num_comp=tune()),
    logistic_reg(),
)
results = by_sex.tune_grid(vfold_cv(train, strata="sex", seed=2), grid=4)
results.autoplot().savefig("figures/classes_tuning.png")

last = by_sex.finalize_workflow(results.select_by_one_std_err()).last_fit(split)
print(last.collect_metrics(), last.extract_workflow().tidy().round(3), sep="\n\n", end="\n\n")
confusion = conf_mat(last.collect_predictions(), truth="sex", estimate=".pred_class")
print(confusion, end="\n\n")
confusion.autoplot().savefig("figures/classes_confusion.png")

# Clustering needs no outcome. The species are kept only to be compared with the clusters.
scores = (
    recipe("~ . - sex", data=penguins)
    .update_role("species", new_role="id")
    .step_normalize(all_predictors())
    .step_pca(all_predictors(), num_comp=2)
)
clusters = workflow(scores, k_means(num_clusters=3).set_args(seed=3)).fit(penguins)
found = clusters.predict(penguins)[".pred_cluster"]
print(pd.crosstab(found, penguins["species"]))
clusters.extract_recipe().autoplot("scores", color=found).savefig("figures/clusters.png")
