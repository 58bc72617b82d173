"""What XGBoost's and LightGBM's estimators can do beyond scikit-learn's interface."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from recipes_py.models.estimators.shared import EstimatorCoding
from recipes_py.numerics.arrays import Floats, Mask


class Library(ABC):
    """How to speak to one library's estimators."""

    further_arguments: ClassVar[tuple[str, ...]] = ()
    """Those that it takes though `get_params` may not list them."""

    @abstractmethod
    def takes_levels(self, estimator: Any) -> bool: ...

    @abstractmethod
    def stops_early(self, estimator: Any) -> bool: ...

    @abstractmethod
    def only_adds_trees(self, estimator: Any) -> bool:
        """Whether a run's first trees are those of a shorter run."""

    @abstractmethod
    def fit(
        self, estimator: Any, x: Floats, y: Any, w: Floats | None, held: Mask, nominal: list[int]
    ) -> None:
        """Fit to the rows that are not `held`, and watch the others."""

    @abstractmethod
    def history(self, estimator: Any) -> tuple[list[float], int]:
        """The watched score after each round, and how many rounds were best."""

    @abstractmethod
    def ask(self, estimator: Any, coding: EstimatorCoding, x: Floats, rounds: int) -> Any:
        """The answers of the first rounds."""

    def rounds_kept(self, estimator: Any, count: int) -> int:
        """The rounds that a run of at most `count` would have predicted with."""
        if not self.stops_early(estimator):
            return count
        scores, best = self.history(estimator)
        if count >= best:
            return best
        choose = np.argmin if scores[best - 1] < scores[0] else np.argmax
        return int(choose(scores[:count])) + 1


class XGBoost(Library):
    def takes_levels(self, estimator: Any) -> bool:
        return bool(estimator.enable_categorical)

    def stops_early(self, estimator: Any) -> bool:
        from xgboost.callback import EarlyStopping

        asked = any(isinstance(each, EarlyStopping) for each in estimator.callbacks or ())
        return asked or bool(estimator.early_stopping_rounds)

    def only_adds_trees(self, estimator: Any) -> bool:
        from xgboost import XGBRFClassifier, XGBRFRegressor

        forest = isinstance(estimator, XGBRFClassifier | XGBRFRegressor)
        drops = {"rate_drop", "one_drop"} & estimator.get_params().keys()
        return estimator.booster in (None, "gbtree") and not (
            forest or drops or estimator.callbacks
        )

    def fit(
        self, estimator: Any, x: Floats, y: Any, w: Floats | None, held: Mask, nominal: list[int]
    ) -> None:
        if nominal:
            types = ["c" if at in nominal else "q" for at in range(x.shape[1])]
            estimator.set_params(feature_types=types)
        options: dict[str, Any] = {"sample_weight": None if w is None else w[~held]}
        if held.any():
            options["eval_set"] = [(x[held], y[held])]
            options["sample_weight_eval_set"] = None if w is None else [w[held]]
        estimator.fit(x[~held], y[~held], verbose=False, **options)

    def history(self, estimator: Any) -> tuple[list[float], int]:
        # Of several metrics, the last decides.
        *_, scores = estimator.evals_result()["validation_0"].values()
        return scores, estimator.best_iteration + 1

    def ask(self, estimator: Any, coding: EstimatorCoding, x: Floats, rounds: int) -> Any:
        return coding.ask(estimator, x, iteration_range=(0, rounds))


class LightGBM(Library):
    further_arguments = (
        "early_stopping_round",
        "early_stopping_rounds",
        "early_stopping",
        "n_iter_no_change",
    )
    _UNSHARED = frozenset(
        # Its other names for `n_estimators` and `boosting_type`, which win over those.
        "num_iterations num_iteration n_iter num_tree num_trees num_round num_rounds nrounds "  # noqa: SIM905
        "num_boost_round max_iter boosting boost early_stopping_min_delta".split()
    )

    def takes_levels(self, estimator: Any) -> bool:
        return True

    def stops_early(self, estimator: Any) -> bool:
        values = estimator.get_params()
        return any((values.get(name) or 0) > 0 for name in self.further_arguments)

    def only_adds_trees(self, estimator: Any) -> bool:
        values = estimator.get_params()
        metrics = [values.get(name) or "" for name in ("metric", "metrics", "metric_types")]
        several = any(not isinstance(each, str) or "," in each for each in metrics)
        return (
            estimator.boosting_type in ("gbdt", "goss")
            and self._UNSHARED.isdisjoint(values)
            and not (several and self.stops_early(estimator))
        )

    def fit(
        self, estimator: Any, x: Floats, y: Any, w: Floats | None, held: Mask, nominal: list[int]
    ) -> None:
        if not {"verbose", "verbosity"} & estimator.get_params().keys():
            estimator.set_params(verbose=-1)
        options: dict[str, Any] = {"sample_weight": None if w is None else w[~held]}
        if held.any():
            options["eval_sample_weight"] = None if w is None else [w[held]]
            # Version 4.7 deprecates `eval_set`.
            if "eval_X" in inspect.signature(estimator.fit).parameters:
                options |= {"eval_X": x[held], "eval_y": y[held]}
            else:
                options["eval_set"] = [(x[held], y[held])]
        estimator.fit(x[~held], y[~held], categorical_feature=nominal or "auto", **options)

    def history(self, estimator: Any) -> tuple[list[float], int]:
        scores, *_ = estimator.evals_result_["valid_0"].values()
        return scores, estimator.best_iteration_

    def ask(self, estimator: Any, coding: EstimatorCoding, x: Floats, rounds: int) -> Any:
        return coding.ask(estimator, x, num_iteration=rounds)


def library_of(estimator: Any) -> Library | None:
    """The library that an estimator or its base class is from. Neither is imported to find out."""
    bases = {(kind.__module__, kind.__name__) for kind in type(estimator).__mro__}
    if ("xgboost.sklearn", "XGBModel") in bases:
        return XGBoost()
    return LightGBM() if ("lightgbm.sklearn", "LGBMModel") in bases else None
