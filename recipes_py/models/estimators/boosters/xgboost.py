"""XGBoost."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from typing import Any, ClassVar

import numpy as np

from recipes_py.models.estimators.boosters.features import Features, LabelledRows
from recipes_py.models.estimators.boosters.library import NativeLibrary, Stopping
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.trees.level_sets import LevelSetTrees, Link
from recipes_py.numerics.trees.plain import TreeNodes

_NUMBERS = """
    alpha base_score colsample_bylevel colsample_bytree huber_slope lambda max_delta_step
    quantile_alpha rate_drop reg_alpha reg_lambda scale_pos_weight skip_drop tweedie_variance_power
"""
_COUNTS = "max_bin max_cat_threshold max_cat_to_onehot max_leaves num_parallel_tree one_drop"
_OTHERS = """
    booster device eval_metric grow_policy interaction_constraints monotone_constraints
    normalize_type objective sample_type sampling_method tree_method
"""
_LINKS: dict[str, Link] = {
    **dict.fromkeys(["reg:squarederror", "reg:absoluteerror", "reg:quantileerror"], "identity"),
    **dict.fromkeys(["reg:pseudohubererror", "reg:squaredlogerror"], "identity"),
    **dict.fromkeys(["count:poisson", "reg:gamma", "reg:tweedie"], "log"),
    **dict.fromkeys(["binary:logistic", "reg:logistic", "multi:softprob"], "logit"),
}


class XGBoost(NativeLibrary):
    name, base_class, forbidden = "xgboost", "xgboost.sklearn.XGBModel", r"[\[\]<]"
    omitted_is_missing = True
    own_arguments: ClassVar[Mapping[str, type]] = {
        **dict.fromkeys(_NUMBERS.split(), float),
        **dict.fromkeys(_COUNTS.split(), int),
        **dict.fromkeys(_OTHERS.split(), object),
    }
    fractions = ("colsample_bynode", "gamma", "learning_rate", "min_child_weight", "subsample")
    outcome_powers: ClassVar[Mapping[str, int]] = {
        "gamma": 2,
        **dict.fromkeys(["alpha", "reg_alpha", "max_delta_step", "base_score"], 1),
    }

    def gives_probabilities(self, objective: object) -> bool:
        # Its classifier takes a function of the user's to be a loss on the log odds.
        logistic = _LINKS.get(objective) == "logit" if isinstance(objective, str) else True
        return logistic or objective == "multi:softmax"

    def arguments(self, estimator: Any) -> Collection[str]:
        return self.own_arguments.keys() - {"alpha", "lambda"}

    def frame(self, features: Features, x: Floats) -> Any:
        return features.frame(x, features.unordered)

    def takes_levels(self, estimator: Any) -> bool:
        return bool(estimator.enable_categorical)

    def stops_early(self, estimator: Any) -> bool:
        from xgboost.callback import EarlyStopping

        asked = any(isinstance(each, EarlyStopping) for each in estimator.callbacks or ())
        return asked or bool(estimator.early_stopping_rounds)

    def only_adds_trees(self, arguments: Mapping[str, Any]) -> bool:
        others = ("rate_drop", "one_drop", "callbacks")
        return arguments.get("booster") in (None, "gbtree") and not any(map(arguments.get, others))

    def fit(
        self,
        estimator: Any,
        features: Features,
        rows: LabelledRows,
        watched: LabelledRows | None,
        seed: int,
    ) -> None:
        options: dict[str, Any] = {"sample_weight": rows.w}
        if watched is not None:
            options["eval_set"] = [(self.frame(features, watched.x), watched.y)]
            options["sample_weight_eval_set"] = None if watched.w is None else [watched.w]
        estimator.set_params(**_constraints(estimator.get_params()))
        estimator.fit(self.frame(features, rows.x), rows.y, verbose=False, **options)

    def stopping(self, estimator: Any) -> Stopping:
        # Of several metrics, the last decides.
        *_, scores = estimator.evals_result()["validation_0"].values()
        return Stopping(scores, estimator.best_iteration + 1)

    def first_rounds(self, count: int) -> dict[str, Any]:
        return {"iteration_range": (0, count)}

    def binned(
        self, features: Features, rows: LabelledRows, arguments: Mapping[str, Any], like: Any = None
    ) -> Any:
        types = ["c" if at in features.levels else "q" for at in range(len(features.names))]
        for at in features.ordered:
            types[at] = "q"
        # It bins the rows when it first trains on them, and keeps the bins.
        return self.module().DMatrix(
            self.frame(features, rows.x) if features.unordered else rows.x,
            rows.y,
            weight=rows.w,
            feature_names=list(features.names),
            feature_types=None if isinstance(rows.x, np.ndarray) else types,
            enable_categorical=True,
            nthread=arguments["nthread"],
        )

    def train(
        self,
        arguments: Mapping[str, Any],
        rounds: int,
        data: Any,
        watched: Any,
        patience: int | None,
    ) -> tuple[Any, Stopping | None]:
        history: dict[str, Any] = {}
        booster = self.module().train(
            {**arguments, **_constraints(arguments)},
            data,
            rounds,
            evals=[(watched, "watched")] if patience else None,
            early_stopping_rounds=patience,
            evals_result=history,
            verbose_eval=False,
        )
        if not patience:
            return booster, None
        *_, scores = history["watched"].values()
        best = booster.best_iteration + 1
        return self._cut(booster, best), Stopping(scores, best)

    def _cut(self, booster: Any, rounds: int) -> Any:
        """Return a booster's first rounds. XGBoost's own slice forgets the names of the levels."""
        kept = booster[:rounds]
        if "c" not in (booster.feature_types or ()):
            return kept
        first, own = (json.loads(self.text_of(each)) for each in (booster, kept))
        if "cats" in _model(first):
            _model(own)["cats"] = _model(first)["cats"]
        return self.booster_from(json.dumps(own, ensure_ascii=False).encode())

    def predict(self, booster: Any, x: Floats, rounds: int | None = None) -> Any:
        return booster.inplace_predict(x, validate_features=False, **self.first_rounds(rounds or 0))

    def margins(self, booster: Any, x: Floats) -> Any:
        return booster.inplace_predict(x, validate_features=False, predict_type="margin")

    def gains(self, booster: Any, features: Features) -> Floats:
        found = booster.get_score(importance_type="total_gain")
        return np.array([found.get(name, 0.0) for name in features.names])

    def text_of(self, booster: Any) -> bytes:
        return bytes(booster.save_raw("json"))

    def booster_from(self, text: bytes) -> Any:
        return self.module().Booster({"nthread": 1}, model_file=bytearray(text))

    def trees_in(self, text: bytes) -> LevelSetTrees:
        model, learner = _model(whole := json.loads(text)), whole["learner"]
        booster = learner["gradient_booster"]
        weights = booster.get("weight_drop", model.get("weight_drop")) or [1] * len(model["trees"])
        found = LevelSetTrees(
            width=int(learner["learner_model_param"]["num_feature"]),
            link=_LINKS.get(learner["objective"]["name"]),
            single_precision=True,
        )
        for tree, output, weight in zip(model["trees"], model["tree_info"], weights, strict=True):
            # A leaf's value stands where a split has its threshold. A row goes left below that.
            values = np.array(tree["split_conditions"], dtype=np.float32)
            nodes = TreeNodes(
                left=np.array(tree["left_children"]),
                right=np.array(tree["right_children"]),
                column=np.array(tree["split_indices"]),
                threshold=np.nextafter(values, np.float32(-np.inf)).astype(float),
                missing_go_left=np.array(tree["default_left"], dtype=bool),
                value=values.astype(float) * weight,
            )
            spans = (tree[f"categories_{key}"] for key in ("nodes", "segments", "sizes"))
            right = {at: tree["categories"][a : a + n] for at, a, n in zip(*spans, strict=True)}
            found.add(nodes, output, right, listed_go_left=False)
        return found


def _model(whole: Any) -> Any:
    """Return the part of a booster's JSON that has the trees."""
    booster = whole["learner"]["gradient_booster"]
    return booster.get("gbtree", booster)["model"]


def _constraints(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return lists of constraints in the only forms that XGBoost takes by position."""
    forms: dict[str, Any] = {"monotone_constraints": tuple, "interaction_constraints": json.dumps}
    lists = [key for key in forms if isinstance(arguments.get(key), list)]
    return {key: forms[key](arguments[key]) for key in lists}
