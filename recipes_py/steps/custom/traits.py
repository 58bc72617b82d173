"""What a scikit-learn transformer does with outcomes, weights and rows, before it is fitted."""

from __future__ import annotations

import inspect
from numbers import Integral
from typing import Any

from recipes_py.params.estimators import is_sklearns, parts_of
from recipes_py.steps.custom.reading import uses_argument


def uses_outcome(transformer: Any) -> bool:
    return any(map(_is_supervised, parts_of(transformer)))


def splits_rows(transformer: Any) -> bool:
    """Whether some part of it cross-validates."""
    return any("cv" in part.get_params(deep=False) for part in parts_of(transformer))


def runs_users_code(transformer: Any) -> bool:
    """scikit-learn's own transformers are tested to treat each row alone."""
    return any(not is_sklearns(part) or hasattr(part, "func") for part in parts_of(transformer))


def takes_sparse(estimator: Any) -> bool:
    """Whether its tags allow a sparse matrix, and no part picks columns or runs a function."""
    from sklearn.decomposition import PCA

    tags = getattr(estimator, "__sklearn_tags__", None)
    needs_dense = any(
        hasattr(part, "func")
        or hasattr(part, "transformers")
        # Of a sparse matrix, PCA can find neither all the components nor a share of the variance.
        or (isinstance(part, PCA) and not isinstance(part.n_components, Integral))
        for part in parts_of(estimator)
    )
    return bool(tags and not needs_dense and tags().input_tags.sparse)


def weight_keywords(transformer: Any) -> list[str]:
    """The keywords of `fit` that take weights to all that learns from the outcome; or none."""
    from sklearn.feature_selection import RFE, SelectFromModel
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    if isinstance(transformer, Pipeline):
        steps = [(name, each) for name, each in transformer.steps if hasattr(each, "get_params")]
        inner = {name: weight_keywords(each) for name, each in steps if uses_outcome(each)}
        keys = [f"{name}__{key}" for name, keys in inner.items() for key in keys]
        return keys if all(inner.values()) else []
    if type(transformer) in (RFE, SelectFromModel):
        return weight_keywords(transformer.estimator)
    return ["sample_weight"] if has_fit_parameter(transformer, "sample_weight") else []


def _is_supervised(part: Any) -> bool:
    from sklearn.utils import get_tags

    methods = [getattr(type(part), name, None) for name in ("fit", "fit_transform")]
    own = [m for m in methods if m and not getattr(m, "__module__", "").startswith("sklearn.")]
    if any(uses_argument(method, 2) for method in own):
        return True
    if not hasattr(part, "fit") or methods[0] in own:
        return False
    # The tags of PLS and of the univariate selectors do not ask for an outcome.
    y = inspect.signature(part.fit).parameters.get("y")
    learns = hasattr(part, "score_func") or type(part).__module__.endswith("._pls")
    return learns or (y is not None and y.default is y.empty) or get_tags(part).target_tags.required
