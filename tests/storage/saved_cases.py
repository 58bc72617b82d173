"""An object for every step and engine, and what it gives. Run this to write a format's fixtures."""

import gzip
import json
import sys
import warnings
from pathlib import Path

import pandas as pd
import sklearn
from sklearn.linear_model import Ridge
from step_cases import CASES, doubled, halved, is_small, step_data, with_step

from recipes_py import *
from recipes_py.catalog import CLASSES, class_of
from recipes_py.fitting.fitted_workflow import pipeline_of
from recipes_py.storage.objects import saved_fields

TRUSTED = [doubled, halved, is_small, str.upper]
DATA = step_data(45)
FORMULA = " ~ poly(x_0, 2) + ns(x_1, df = 2) + log(z) + ordered_0 + bit_0:x_2"

MODELS = {
    "lm": ("y", linear_reg()),
    "glmnet": ("y", linear_reg(engine="glmnet", penalty=0.01, mixture=0.5)),
    "glm": ("k", logistic_reg()),
    "logistic_glmnet": ("k", logistic_reg(engine="glmnet", penalty=0.01)),
    "multinom": ("g_0", multinom_reg(penalty=0.1)),
    "multinom_glmnet": ("g_0", multinom_reg(engine="glmnet", penalty=0.01)),
    "poisson": ("gappy_1", poisson_reg()),
    "poisson_glmnet": ("gappy_1", poisson_reg(engine="glmnet", penalty=0.01)),
    "discrim_linear": ("g_0", discrim_linear()),
    "discrim_quad": ("k", discrim_quad()),
    "naive_Bayes": ("k", naive_Bayes()),
    "naive_Bayes_normal": ("k", naive_Bayes().set_engine("naivebayes", usekernel=False)),
    "pls_sparse": ("y", pls("regression", predictor_prop=0.5)),
    "discrim_regularized": ("g_0", discrim_regularized(frac_common_cov=0.5, frac_identity=0.1)),
    "probit": ("k", logistic_reg().set_engine("glm", link="probit")),
    "svm_poly": ("y", svm_poly("regression", degree=2)),
    "pls_with_domain": ("y", pls("regression", num_comp=1)),
    "k_means": ("", k_means(num_clusters=2).set_args(seed=1)),
    "sklearn_model": ("y", sklearn_model(Ridge())),
    "boost_tree_multiclass": (
        "g_0",
        boost_tree("classification", "sklearn", trees=2).set_args(seed=1),
    ),
    "xgboost": ("k", boost_tree("classification", trees=2, min_n=0.1).set_args(seed=1)),
    "lightgbm": ("y", boost_tree("regression", "lightgbm", trees=2, min_n=3).set_args(seed=1)),
    "liblinear": ("k", svm_linear("classification", "LiblineaR").set_args(seed=1)),
    "logged_outcome": ("log(x_0 + gappy_0 + 1)", linear_reg()),
}
for outcome, mode in (("y", "regression"), ("k", "classification")):
    for spec in (
        decision_tree(mode, min_n=4),
        rand_forest(mode, trees=2).set_args(seed=1),
        boost_tree(mode, "sklearn", trees=2).set_args(seed=1),
        nearest_neighbor(mode),
        svm_linear(mode).set_args(seed=1),
        svm_rbf(mode).set_args(seed=1),
        mlp(mode, hidden_units=2).set_args(seed=1),
        null_model(mode),
        bag_tree(mode).set_args(times=2, seed=1),
        pls(mode),
    ):
        MODELS[f"{spec.model}_{mode}"] = outcome, spec


def selected():
    chosen = (all_numeric_predictors() & starts_with("x_")) | contains("gappy") | ends_with("z")
    steps = recipe("y ~ .", data=DATA).step_center(chosen - all_of("x_1"), -matches("2$"))
    steps = steps.step_scale(has_type("double") & has_role("predictor") & any_of("z", "none"))
    return steps.step_dummy(all_ordered_predictors()).step_zv(everything() - all_outcomes()).prep()


def tuned():
    model = linear_reg(penalty=tune(), engine="glmnet")
    grid, folds = (
        pd.DataFrame({"penalty": [0.01, 0.3]}),
        vfold_cv(DATA.assign(y=9 * DATA.x_0 + DATA.x_2), v=3, seed=1),
    )
    return model.tune_grid("y ~ x_0 + x_1", folds, grid=grid, save_pred=True)


def tailored(outcome, spec, own):
    return workflow(f"{outcome} ~ x_0 + x_1", spec, own).fit(DATA, seed=1)


OTHERS = {
    "selectors": selected,
    "levels_in_a_formula": lambda: workflow("y ~ x_0 + g_0", linear_reg()).fit(DATA),
    "weights_and_outcomes": lambda: (
        workflow("cbind(y, x_2) ~ x_0 + I(2 * x_0)", linear_reg())
        .add_case_weights(importance_weights("z"))
        .fit(DATA)
    ),
    "numeric_tailor": lambda: tailored(
        "y", linear_reg(), tailor().adjust_numeric_calibration().adjust_numeric_range(0)
    ),
    "class_tailor": lambda: tailored(
        "bit_0",
        logistic_reg(),
        tailor()
        .adjust_probability_calibration("beta", prop=0.5)
        .adjust_probability_threshold(0.4)
        .adjust_equivocal_zone(),
    ),
    "softmax_tailor": lambda: workflow(
        "bit_0 ~ x_0", logistic_reg(), tailor().adjust_probability_calibration("beta")
    ).fit(step_data(600), seed=1),
    "panel": lambda: workflow(
        recipe("y ~ x_0 + k + at", data=DATA.assign(at=range(45)))
        .update_role("at", new_role="time")
        .step_lag("y", by="k")
        .step_window("x_0", size=2, align="right", by="k"),
        decision_tree("regression"),
    ).fit(DATA.assign(at=range(45))),
    "conformal": lambda: tuned().int_conformal_cv(),
    "stack": lambda: (
        stacks()
        .add_candidates(tuned(), name="net")
        .blend_predictions(times=3, seed=1)
        .fit_members()
    ),
    "hier_clust": lambda: workflow("~ x_0 + x_1", hier_clust(num_clusters=3)).fit(DATA),
    "plsr": lambda: plsr("y ~ x_0 + x_1 + x_2", DATA, ncomp=2, validation="LOO"),
    "sparse_ridge": lambda: workflow(
        recipe("y ~ x_0 + g_0", data=DATA).step_dummy("g_0", sparse="yes"),
        linear_reg(engine="glmnet", penalty=0.01, mixture=0),
    ).fit(DATA),
    "model_formula": lambda: (
        workflow(recipe("y ~ x_0 + x_1", DATA)).add_model(linear_reg(), "y ~ x_0 * x_1").fit(DATA)
    ),
    "prcomp": lambda: prcomp(DATA[["x_0", "x_1"]]),
}


def tags_and_fields():
    return {tag: sorted(saved_fields(class_of(tag))) for tag in sorted(CLASSES)}


def made(name):
    if name in OTHERS:
        return OTHERS[name]()
    if name in CASES:
        return with_step(name, DATA).prep()
    outcome, spec = MODELS[name]
    return workflow(outcome + FORMULA, spec).fit(DATA)


def rows_in(folder):
    """The new data of a folder's fixtures. It is kept with them, since random draws can change."""
    return pd.read_json(folder / "rows.json", orient="table", precise_float=True)


def results_of(saved, data):
    """The columns that it makes or changes."""
    if isinstance(saved, FittedWorkflow):
        results = saved.augment(data).drop(columns=list(data))
        conformal = pipeline_of(saved).conformal
        return results.join(saved.predict(data, "pred_int")) if conformal else results
    if not isinstance(saved, PreppedRecipe):
        return saved.predict(data)
    baked = saved.bake(data)
    return baked[[name for name in baked if name not in data or not baked[name].equals(data[name])]]


def as_json(frame):
    cells = frame.astype(object).where(frame.notna(), None)
    return {
        name: [each if each is None or type(each) in (int, float) else str(each) for each in column]
        for name, column in cells.items()
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore", RecipesWarning)
    folder, results = Path(sys.argv[1]), {}
    folder.mkdir(exist_ok=True)
    if not (folder / "rows.json").exists():
        DATA.iloc[10:20].to_json(folder / "rows.json", orient="table")
    for name in [*CASES, *MODELS, *OTHERS]:
        # A fixture is what a release wrote, so one that is there is never written again.
        if not (path := folder / f"{name}.zip").exists():
            (saved := made(name)).save(path)
            gives = as_json(results_of(saved, rows_in(folder)))
            results[name] = {"sklearn": sklearn.__version__, "gives": gives}
    if (index := folder / "results.json.gz").exists():
        results |= json.loads(gzip.decompress(index.read_bytes()))
    index.write_bytes(gzip.compress(json.dumps(results).encode(), mtime=0))
    known = json.loads(tags.read_text()) if (tags := folder / "tags.json").exists() else {}
    lines = [json.dumps({tag: known.get(tag, own)})[1:-1] for tag, own in tags_and_fields().items()]
    tags.write_text("{\n" + ",\n".join(lines) + "\n}\n")
