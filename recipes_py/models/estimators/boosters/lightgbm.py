"""LightGBM."""

from __future__ import annotations

import inspect
from collections.abc import Collection, Mapping
from typing import Any, ClassVar

import numpy as np

from recipes_py.models.estimators.boosters.features import Features, LabelledRows
from recipes_py.models.estimators.boosters.library import NativeLibrary, Stopping
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.trees.level_sets import LevelSetTrees, Link
from recipes_py.numerics.trees.plain import TreeNodes

_NUMBERS = """
    alpha cat_l2 cat_smooth cegb_penalty_split cegb_tradeoff colsample_bytree drop_rate fair_c
    feature_fraction lambda_l1 lambda_l2 linear_lambda max_delta_step min_sum_hessian_in_leaf
    monotone_penalty neg_bagging_fraction other_rate path_smooth poisson_max_delta_step
    pos_bagging_fraction reg_alpha reg_lambda scale_pos_weight sigmoid skip_drop top_rate
    tweedie_variance_power
"""
_COUNTS = """
    bagging_freq bagging_seed bin_construct_sample_cnt data_random_seed drop_seed extra_seed
    feature_fraction_seed max_bin max_cat_threshold max_cat_to_onehot max_drop min_data_in_bin
    min_data_per_group num_grad_quant_bins num_leaves subsample_freq
"""
_OTHERS = """
    boost_from_average boosting boosting_type data_sample_strategy deterministic device_type
    enable_bundle extra_trees feature_contri force_col_wise force_row_wise interaction_constraints
    is_unbalance linear_tree max_bin_by_feature metric monotone_constraints
    monotone_constraints_method objective quant_train_renew_leaf reg_sqrt stochastic_rounding
    uniform_drop use_missing use_quantized_grad xgboost_dart_mode zero_as_missing
"""
_BINNING = """
    bin_construct_sample_cnt data_random_seed enable_bundle feature_pre_filter linear_tree max_bin
    max_bin_by_feature min_data_in_bin num_threads seed use_missing verbosity zero_as_missing
"""
_MAIN = "bagging_fraction feature_fraction_bynode min_data_in_leaf min_gain_to_split"
"""Its own names for some of `boost_tree()`'s arguments."""
_STOPPING = ("early_stopping_round", "early_stopping_rounds", "early_stopping", "n_iter_no_change")
_UNSHARED = """
    num_iterations num_iteration n_iter num_tree num_trees num_round num_rounds nrounds
    num_boost_round max_iter boost early_stopping_min_delta
"""
"""Other names that override `n_estimators` or `boosting`, and a stopping rule that looks back."""
_LINKS: dict[str, Link] = {
    **dict.fromkeys(["regression", "regression_l1", "huber", "fair"], "identity"),
    **dict.fromkeys(["quantile", "mape"], "identity"),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], "log"),
    **dict.fromkeys(["binary sigmoid:1", "cross_entropy", "multiclass"], "logit"),
}
_FOR_CLASSES = ("binary", "multiclass", "softmax", "cross_entropy", "xentropy")
_ONE_AGAINST_REST = ("multiclassova", "multiclass_ova", "ova", "ovr")


class LightGBM(NativeLibrary):
    name, base_class, forbidden = "lightgbm", "lightgbm.sklearn.LGBMModel", r'[",:\[\]{}\s]'
    single_precision = False
    own_arguments: ClassVar[Mapping[str, type]] = {
        **dict.fromkeys(_NUMBERS.split(), float),
        **dict.fromkeys(_COUNTS.split(), int),
        **dict.fromkeys(_OTHERS.split(), object),
    }
    fractions = ("bagging_fraction", "feature_fraction_bynode", "min_gain_to_split")
    binning_arguments = tuple(_BINNING.split())
    outcome_powers: ClassVar[Mapping[str, int]] = {
        "min_gain_to_split": 2,
        **dict.fromkeys(["lambda_l1", "reg_alpha", "max_delta_step"], 1),
    }

    def gives_probabilities(self, objective: object) -> bool:
        return objective in (*_FOR_CLASSES, *_ONE_AGAINST_REST)

    def arguments(self, estimator: Any) -> Collection[str]:
        return {*self.own_arguments, *_MAIN.split(), *_STOPPING, "verbose", "verbosity"}

    def frame(self, features: Features, x: Floats) -> Any:
        # It splits an ordered categorical by its codes, as a number.
        return features.frame(x, list(features.levels))

    def stops_early(self, estimator: Any) -> bool:
        return _stops(estimator.get_params())

    def only_adds_trees(self, arguments: Mapping[str, Any]) -> bool:
        metrics = [arguments.get(name) or "" for name in ("metric", "metrics", "metric_types")]
        several = any(not isinstance(each, str) or "," in each for each in metrics)
        return (
            arguments.get("boosting", arguments.get("boosting_type")) in (None, "gbdt", "goss")
            and arguments.keys().isdisjoint(_UNSHARED.split())
            and not (several and _stops(arguments))
        )

    def fit(
        self,
        estimator: Any,
        features: Features,
        rows: LabelledRows,
        watched: LabelledRows | None,
        seed: int,
    ) -> None:
        if not {"verbose", "verbosity"} & estimator.get_params().keys():
            estimator.set_params(verbose=-1)
        options: dict[str, Any] = {"sample_weight": rows.w}
        if watched is not None:
            x = self.frame(features, watched.x)
            options["eval_sample_weight"] = None if watched.w is None else [watched.w]
            # Version 4.7 deprecates `eval_set`.
            if "eval_X" in inspect.signature(estimator.fit).parameters:
                options |= {"eval_X": x, "eval_y": watched.y}
            else:
                options["eval_set"] = [(x, watched.y)]
        estimator.fit(self.frame(features, rows.x), rows.y, **options)

    def stopping(self, estimator: Any) -> Stopping:
        scores, *_ = estimator.evals_result_["valid_0"].values()
        return Stopping(scores, estimator.best_iteration_)

    def first_rounds(self, count: int) -> dict[str, Any]:
        return {"num_iteration": count}

    def binned(
        self, features: Features, rows: LabelledRows, arguments: Mapping[str, Any], like: Any = None
    ) -> Any:
        data = self.module().Dataset(
            rows.x,
            rows.y,
            reference=like,
            weight=rows.w,
            feature_name=list(features.names),
            categorical_feature=features.unordered,
            params={key: arguments[key] for key in self.binning_arguments if key in arguments},
            free_raw_data=False,
        )
        # It would note these from a frame, which it reads far more slowly. Its booster keeps them.
        data.pandas_categorical = [list(levels) for levels in features.levels.values()] or None
        return data

    def train(
        self,
        arguments: Mapping[str, Any],
        rounds: int,
        data: Any,
        watched: Any,
        patience: int | None,
    ) -> tuple[Any, Stopping | None]:
        lightgbm, history, options = self.module(), dict[str, Any](), {}
        if patience:
            stop = lightgbm.early_stopping(patience, first_metric_only=True, verbose=False)
            callbacks = [stop, lightgbm.record_evaluation(history)]
            options = {"valid_sets": [watched], "callbacks": callbacks}
        # Bin the rows first, so that no candidate's other arguments are kept with them.
        booster = lightgbm.train(dict(arguments), data.construct(), rounds, **options)
        if not booster.best_iteration:
            return booster, None
        scores, *_ = history["valid_0"].values()
        return booster, Stopping(scores, booster.best_iteration)

    def predict(self, booster: Any, x: Floats, rounds: int | None = None) -> Any:
        return booster.predict(x, num_iteration=rounds, num_threads=1)

    def margins(self, booster: Any, x: Floats) -> Any:
        return booster.predict(x, raw_score=True, num_threads=1)

    def gains(self, booster: Any, features: Features) -> Floats:
        return np.asarray(booster.feature_importance("gain"), dtype=float)

    def text_of(self, booster: Any) -> bytes:
        return str(booster.model_to_string()).encode()

    def booster_from(self, text: bytes) -> Any:
        return self.module().Booster(model_str=text.decode())

    def trees_in(self, text: bytes) -> LevelSetTrees:
        head, *trees = map(_fields, text.decode().partition("\nend of trees")[0].split("\nTree="))
        link = _LINKS.get(head["objective"].partition(" num_class")[0])
        found = LevelSetTrees(width=int(head["max_feature_idx"]) + 1, link=link)
        for at, tree in enumerate(trees):
            kinds = _numbers(tree, "decision_type", int)
            # The bits are: a set of levels; missing values go left; 0 is missing; NaN is missing.
            by_levels, missing_go_left, zero, nan = (kinds & bit > 0 for bit in (1, 2, 4, 8))
            if zero.any() or tree.get("is_linear") == "1" or "average_output" in head:
                found.link = None
            threshold, values = _numbers(tree, "threshold"), _numbers(tree, "leaf_value")
            # A node that met no missing value takes one for 0. Among levels, they go right.
            missing_go_left = np.where(nan, missing_go_left, threshold >= 0) & ~by_levels
            # A negative link is the complement of a leaf's number. Leaves go after the splits here.
            links = [_numbers(tree, f"{side}_child", int) for side in ("left", "right")]
            parts = [np.where(each < 0, len(kinds) + ~each, each) for each in links]
            parts += [_numbers(tree, "split_feature", int), threshold, missing_go_left]
            padded = [
                np.append(each, np.full(len(values), -1).astype(each.dtype)) for each in parts
            ]
            nodes = TreeNodes(*padded, np.append(np.zeros(len(kinds)), values))  # type: ignore[call-arg]
            left = {node: _level_set(tree, int(threshold[node])) for node in by_levels.nonzero()[0]}
            found.add(nodes, at % int(head["num_tree_per_iteration"]), left, listed_go_left=True)
        return found


def _stops(arguments: Mapping[str, Any]) -> bool:
    return any((arguments.get(name) or 0) > 0 for name in _STOPPING)


def _fields(section: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in section.splitlines())


def _numbers(tree: Mapping[str, str], key: str, kind: type = float) -> Any:
    return np.array(tree.get(key, "").split(), dtype=kind)


def _level_set(tree: Mapping[str, str], number: int) -> list[int]:
    """Return the codes in one of a tree's sets of levels, which are bits of 32-bit words."""
    start, stop = _numbers(tree, "cat_boundaries", int)[number : number + 2]
    words = np.array(tree["cat_threshold"].split()[start:stop], dtype="<u4")
    return list(np.unpackbits(words.view(np.uint8), bitorder="little").nonzero()[0].tolist())
