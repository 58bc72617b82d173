"""CatBoost, which is reached through `sklearn_model()`."""

from __future__ import annotations

import inspect
from collections.abc import Collection, Mapping
from typing import Any

from recipes_py.errors import ArgumentError, listed
from recipes_py.models.estimators.boosters.features import Features, LabelledRows
from recipes_py.models.estimators.boosters.library import Library, Stopping
from recipes_py.numerics.arrays import Floats

_MISSING_LEVEL = "(missing)"
"""CatBoost takes no missing value among levels, so there it is a level of its own."""
_FRACTIONS = """
    bagging_temperature colsample_bylevel eta l2_leaf_reg learning_rate model_shrink_rate
    model_size_reg random_strength reg_lambda rsm scale_pos_weight subsample
"""
_VERBOSITY = ("verbose", "silent", "logging_level", "verbose_eval")


class CatBoost(Library):
    name, base_class = "catboost", "catboost.core.CatBoost"
    fractions = tuple(_FRACTIONS.split())

    def arguments(self, estimator: Any) -> Collection[str]:
        return inspect.signature(type(estimator)).parameters.keys() - {"cat_features"}

    def frame(self, features: Features, x: Floats) -> Any:
        frame = features.frame(x, features.unordered)
        for at in features.unordered:
            column = frame.iloc[:, at].astype(object)
            frame.isetitem(at, column.where(column.notna(), _MISSING_LEVEL).to_numpy())
        return frame

    def stops_early(self, estimator: Any) -> bool:
        return any(map(estimator.get_params().get, ("early_stopping_rounds", "od_wait", "od_pval")))

    def only_adds_trees(self, arguments: Mapping[str, Any]) -> bool:
        # It chooses its rate, and for short runs its method, by the number of rounds.
        return False

    def fit(
        self,
        estimator: Any,
        features: Features,
        rows: LabelledRows,
        watched: LabelledRows | None,
        seed: int,
    ) -> None:
        from catboost import Pool

        def pool(own: LabelledRows) -> Any:
            x = self.frame(features, own.x)
            return Pool(x, own.y, weight=own.w, cat_features=features.unordered, thread_count=1)

        given = estimator.get_params()
        if named := given.get("cat_features"):
            known = {*features.levels, *(features.names[at] for at in features.levels)}
            if numeric := [each for each in named if each not in known]:
                raise ArgumentError(
                    f"`cat_features` names {listed(numeric)}, which is not a nominal predictor. "
                    "Convert it with .astype('category'); all such columns reach CatBoost."
                )
            given["cat_features"] = features.unordered
        usual = {"thread_count": 1, "allow_writing_files": False}
        usual |= {} if "random_state" in given else {"random_seed": seed}
        usual |= {"verbose": False} if given.keys().isdisjoint(_VERBOSITY) else {}
        estimator.set_params(**(usual | given))
        estimator.fit(pool(rows), eval_set=watched and pool(watched))

    def stopping(self, estimator: Any) -> Stopping:
        *_, scores = estimator.get_evals_result()["validation"].values()
        return Stopping(scores, estimator.get_best_iteration() + 1)

    def first_rounds(self, count: int) -> dict[str, Any]:
        return {"ntree_end": count}
