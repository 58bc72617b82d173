"""Every feature that can meet another, and how a workflow and its run are made from some of them.

A new feature gets a name under its kind in `KINDS`, and a line below that switches it on.
"""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from lightgbm import LGBMRegressor
from sklearn.linear_model import RidgeCV

from recipes_py import *

STOPPING = {"trees": 3, "stop_iter": 1}
ENGINES = {
    "glmnet": linear_reg(engine="glmnet", penalty=0.05),
    "logistic": logistic_reg(),
    "probit": logistic_reg().set_engine("glm", link="probit"),
    "regularized": discrim_regularized(frac_common_cov=0.5, frac_identity=0.1),
    "svm_poly": svm_poly("regression", degree=2, scale_factor=0.1),
    "multinomial": multinom_reg(penalty=0.1),
    "poisson": poisson_reg(),
    "pls": pls("regression", num_comp=2),
    "discriminant": discrim_linear(),
    "naive_Bayes": naive_Bayes(),
    "forest": rand_forest("regression", trees=3).set_args(seed=1),
    "boosting": boost_tree("classification", "sklearn", **STOPPING).set_args(
        validation=0.3, seed=1
    ),
    "xgboost": boost_tree("regression", **STOPPING).set_args(validation=0.3, seed=1),
    "lightgbm_engine": boost_tree("classification", "lightgbm", min_n=4, **STOPPING).set_args(
        validation=0.3, seed=1
    ),
    "liblinear": svm_linear("regression", "LiblineaR").set_args(epsilon=1e-12),
    "lightgbm": sklearn_model(LGBMRegressor(n_estimators=4), early_stopping_rounds=1, seed=1),
    "neighbours": nearest_neighbor("regression"),
    "svm": svm_rbf("classification").set_args(seed=1),
    "estimator_cv": sklearn_model(RidgeCV([0.1, 3, 90], cv=3), seed=1),
}
RESAMPLERS = {
    "bootstraps": lambda d: bootstraps(d, 3, strata="k", seed=1),
    "group_vfold_cv": lambda d: group_vfold_cv(d, "patient", v=3, seed=1),
    "group_bootstraps": lambda d: group_bootstraps(d, "patient", 3, seed=1),
    "sliding_period": lambda d: sliding_period(d, "day", "day", lookback=np.inf, skip=8),
    "rolling_origin": lambda d: rolling_origin(d, initial=108, assess=12, skip=11),
}
LIBRARIES = {
    "polars": pl.from_pandas,
    "pyarrow": lambda d: pa.Table.from_pandas(d, preserve_index=False),
    "dask": lambda d: dd.from_pandas(d, npartitions=2),
    "sparse_columns": lambda d: d.astype({"x2": pd.SparseDtype(float, 0.0)}),
}
KINDS = {
    "weights": ["frequency", "importance"],
    "groups": ["group_role"],
    "time": ["time_role", "lag", "lagged_outcome"],
    "outcome": ["outcome_step"],
    "outcomes": ["several_outcomes"],
    "steps": ["imputing", "target_encoding", "screening", "woe", "hashed_levels"],
    "sparse": ["sparse_dummies"],
    "text": ["tfidf", "hashing", "stems"],
    "tailor": ["calibration", "decision"],
    "engine": list(ENGINES),
    "frame": list(LIBRARIES),
    "resampler": list(RESAMPLERS),
    "search": ["race", "bayes", "nested", "stack", "checkpoint", "last_fit", "extract"],
    "formula": ["model_formula"],
    "saving": ["saving"],
    "use": [
        "sql",
        "conformal",
        "forecast",
        "reg_intervals",
        "to_sklearn",
        "contributions",
        "handing_over",
    ],
}


def visits(days, seed):
    """Twelve patients, each seen every day."""
    random, rows = np.random.default_rng(seed), 12 * days
    x = random.normal(size=(rows, 3)) + random.normal(size=(rows, 1))
    x[:, 2] *= random.random(rows) < 0.6
    data = pd.DataFrame(x).add_prefix("x")
    return data.assign(
        town=random.choice(["east", "north", "west"], rows),
        patient=np.tile(np.arange(12) + 100 * seed, days),
        day=pd.date_range(f"202{seed}-01-01", periods=days).repeat(12),
        n=random.integers(1, 4, rows),
        w=random.uniform(0.2, 3, rows),
        y=1.0 + random.poisson(np.exp(1.5 + x[:, 0] / 4)),
        z=x[:, 1] + random.normal(size=rows),
        k=np.where(x[:, 0] + random.logistic(size=rows) > 0, "no", "yes"),
        three=np.array(["a", "b", "c"])[
            (x[:, :1] * [1, 0, -1] + random.gumbel(size=x.shape)).argmax(1)
        ],
        note=[
            " ".join(random.choice(["pain", "no", "Fever,", "mild", "cough"], size))
            for size in random.integers(1, 6, rows)
        ],
    )


class Job:
    """A workflow with some features, its data, and the same said in the plainest way."""

    def __init__(self, features):
        self.features = set(features)
        self.model = self.chosen(ENGINES, linear_reg())
        self.classifies = self.model.mode == "classification"
        self.outcome = "three" if self.has("multinomial") else "k" if self.classifies else "y"
        self.outcomes = [self.outcome, *["z"] * self.has("several_outcomes")]
        self.lagged = (
            "x0" if self.has("lag") else self.outcome if self.has("lagged_outcome") else None
        )
        self.data, self.new = (self._rows(days, seed) for days, seed in ((12, 1), (4, 2)))
        self.given = self.chosen(LIBRARIES, lambda d: d)
        self.grouped = self.has("group_role", "group_vfold_cv", "group_bootstraps")
        self.forwards = self.has("sliding_period", "rolling_origin")
        self.timed = self.forwards or self.has(*KINDS["time"])
        usual = RESAMPLERS["group_vfold_cv"] if self.grouped else lambda d: vfold_cv(d, 3, seed=1)
        self.resampler = self.chosen(RESAMPLERS, usual)

    def has(self, *names):
        return not self.features.isdisjoint(names)

    def chosen(self, options, default):
        return next((options[name] for name in options if self.has(name)), default)

    def _rows(self, days, seed):
        data = visits(days, seed)
        return (
            data.assign(x1=data["x1"].mask(data.index % 7 == 3)) if self.has("imputing") else data
        )

    def flow(self, data, *, plainly=False, by_hand=False, weighted=True):
        """`plainly` declares what resamples would say. `by_hand` takes the lag from the data."""
        lag = [f"lag_1_{self.lagged}"] * (by_hand and self.lagged is not None)
        weights = self.chosen(
            {"frequency": frequency_weights("n"), "importance": importance_weights("w")}, None
        )
        right = ["x0", "x1", "x2", "town", "patient", "day", *lag]
        right += ["note"] * self.has(*KINDS["text"])
        right += ["k"] * (unclassed := self.has("woe") and not self.classifies)
        formula = f"{' + '.join(self.outcomes)} ~ {' + '.join(right)}"
        steps = recipe(formula, data=data, case_weights=weights if weighted else None)
        steps = steps.update_role("k", new_role="id") if unclassed else steps
        grouped, timed = self.has("group_role"), self.has("time_role")
        steps = steps.update_role(
            "patient", new_role="group" if grouped or (plainly and self.grouped) else "id"
        )
        steps = steps.update_role(
            "day", new_role="time" if timed or (plainly and self.timed) else "id"
        )
        if self.lagged and not by_hand:
            steps = steps.step_lag(self.lagged, by="patient")
        if self.lagged:
            steps = steps.step_naomit(starts_with("lag_"))
        if self.has("outcome_step") and self.classifies:
            steps = steps.step_relevel(
                self.outcome, ref_level={"k": "yes", "three": "b"}[self.outcome]
            )
        elif self.has("outcome_step"):
            steps = steps.step_log("y")
        if self.has("imputing"):
            steps = steps.step_impute_median("x1")
        if self.has("target_encoding"):
            steps = steps.step_target_encode("town", outcome=self.outcome, smooth=2, seed=1)
        if self.has("woe"):
            steps = steps.step_woe("town", outcome=self.outcome if self.classifies else "k")
        if self.has("screening"):
            steps = steps.step_predictor_best(starts_with("x"), score="aov_fstat", prop_terms=0.7)
        sparse = "yes" if self.has("sparse_dummies") else "auto"
        if self.has("tfidf"):
            steps = steps.step_tokenize("note").step_tokenfilter("note", max_tokens=3)
            steps = steps.step_tfidf("note", norm="none", sparse=sparse)
        if self.has("hashing"):
            steps = steps.step_tokenize("note").step_texthash("note", num_terms=2, sparse=sparse)
        if self.has("stems"):
            steps = steps.step_tokenize("note").step_stopwords("note").step_stem("note")
            steps = steps.step_ngram("note", num_tokens=2, min_num_tokens=1)
            steps = steps.step_tokenfilter("note", max_tokens=2).step_tf("note", sparse=sparse)
        if self.has("hashed_levels"):
            steps = steps.step_clean_levels("town")
            steps = steps.step_dummy_hash("town", num_terms=2, sparse=sparse)
            steps = steps.step_rm("dummyhash_town_1")  # The two add up to the intercept.
        steps = steps.step_dummy(all_nominal_predictors(), sparse=sparse)
        steps = steps.step_normalize(starts_with("x"))
        steps = steps.step_pca(starts_with("x"), num_comp=tune())
        terms = f"{' + '.join(self.outcomes)} ~ . + I(PC1^2)" if self.has("model_formula") else None
        flow = workflow(steps).add_model(self.model, terms)
        return flow.add_tailor(self._tailor()) if self.has(*KINDS["tailor"]) else flow

    def _tailor(self):
        if self.has("calibration"):
            kind = "probability" if self.classifies else "numeric"
            return getattr(tailor(), f"adjust_{kind}_calibration")(prop=0.4, seed=1)
        if self.classifies:
            return tailor().adjust_probability_threshold(0.4)
        return tailor().adjust_numeric_range(0, 6)

    def with_lag(self, data, hidden=()):
        """The rows with their lag as a column, which reads no `hidden` row's outcome."""
        if self.lagged is None:
            return data
        values = data[self.lagged]
        values = values.mask(data.index.isin(hidden)) if self.has("lagged_outcome") else values
        return data.assign(**{f"lag_1_{self.lagged}": values.groupby(data["patient"]).shift()})
