"""The boosting libraries, as `boost_tree()` and `sklearn_model()` both use them.

A library is imported only when a model is fitted or predicts.
"""

from __future__ import annotations

from typing import Any

from recipes_py.models.estimators.boosters.catboost import CatBoost
from recipes_py.models.estimators.boosters.library import Library, NativeLibrary
from recipes_py.models.estimators.boosters.lightgbm import LightGBM
from recipes_py.models.estimators.boosters.xgboost import XGBoost

NATIVE: dict[str, NativeLibrary] = {each.name: each for each in (XGBoost(), LightGBM())}
LIBRARIES: dict[str, Library] = {**NATIVE, "catboost": CatBoost()}


def library_for(estimator: Any) -> Library | None:
    """Return the library that an estimator, or its base class, is from."""
    bases = {f"{kind.__module__}.{kind.__name__}" for kind in type(estimator).__mro__}
    return next((each for each in LIBRARIES.values() if each.base_class in bases), None)
