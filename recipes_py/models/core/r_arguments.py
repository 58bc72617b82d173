"""Arguments of R's engines that change no result here, and those that have another name."""

from __future__ import annotations

from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

from recipes_py.arguments import Check, flag, must_be, number, one_of, several, whole


def _amount(name: str, value: Any) -> Any:
    return value if isinstance(value, bool) else whole()(name, value)


def _true(name: str, value: Any) -> bool:
    if not flag(name, value):
        raise must_be(name, "True, which is how the engine always works", value)
    return True


def _each(names: str, check: Check) -> dict[str, Check]:
    return dict.fromkeys(names.split(), check)


THREADS = ("num_threads", "nthread", "nthreads", "n_jobs")
# What is printed, how many threads work, and what R's fitted object keeps.
_ANYWHERE = {
    **_each("trace trace_it do_trace verbose verbosity print_every_n", _amount),
    **dict.fromkeys(THREADS, whole()),
    **_each("model x y qr keep_inbag keep_forest keep_data", flag),
}
_IMPURITY = {"importance": one_of("impurity", "none")}
_RPART = _IMPURITY | _each("xval maxcompete", whole(0))
_KERNLAB = {"prob_model": flag, "cache": number(0)}
_NNET = {"MaxNWts": whole(1), "Hess": flag}
_BY_MODEL_OR_ENGINE: dict[str, dict[str, Check]] = {
    "linear_reg": {"family": one_of("gaussian")},
    "logistic_reg": {"family": one_of("binomial")},
    "multinom_reg": {"family": one_of("multinomial"), **_NNET},
    "poisson_reg": {"family": one_of("poisson")},
    # Each penalty is solved exactly, whatever path and tolerance R would have needed.
    "glmnet": {
        "path_values": several(number(0)),
        **_each("nlambda maxit", whole(1)),
        **_each("thresh lambda_min_ratio", number(0)),
    },
    "decision_tree": _RPART,
    "bag_tree": _RPART,
    "rand_forest": {
        **_each("oob_error save_memory write_forest proximity", flag),
        "probability": _true,
        "respect_unordered_factors": one_of("order"),
    },
    "boost_tree": {"counts": _true, "event_level": one_of("first", "second"), **_IMPURITY},
    "svm_linear": _KERNLAB,
    "svm_poly": _KERNLAB,
    "svm_rbf": _KERNLAB,
    "mlp": _NNET,
}

_NAMES_IN_R = {
    "trees": "num_trees ntree nrounds num_iterations n_estimators",
    "min_n": "min_node_size nodesize minsplit min_child_weight min_data_in_leaf min_child_samples",
    "mtry": "colsample_bynode feature_fraction_bynode",
    "tree_depth": "maxdepth max_depth",
    "cost_complexity": "cp",
    "learn_rate": "eta learning_rate",
    "loss_reduction": "gamma min_gain_to_split min_split_gain min_split_loss",
    "sample_size": "subsample bagging_fraction",
    "stop_iter": "early_stop early_stopping_round early_stopping_rounds",
    "seed": "random_state",
    "times": "nbagg trees",
    "penalty": "lambda decay",
    "mixture": "alpha",
    "neighbors": "k ks",
    "weight_func": "kernel",
    "dist_power": "distance",
    "cost": "c",
    "rbf_sigma": "sigma",
    "margin": "epsilon svr_eps",
    "hidden_units": "size",
    "epochs": "maxit",
    "smoothness": "adjust",
    "frac_common_cov": "lambda",
    "frac_identity": "gamma",
    "Laplace": "fl",
    "num_comp": "ncomp",
    "num_clusters": "centers k",
}


def idle_check(name: str, owners: Collection[str]) -> Check | None:
    """Return the check of an argument that changes nothing for any of these models and engines."""
    tables = [_ANYWHERE, *(_BY_MODEL_OR_ENGINE.get(owner, {}) for owner in owners)]
    name = name.replace(".", "_")
    return next((table[name] for table in tables if name in table), None)


def our_spelling(name: str, own: Collection[str]) -> str | None:
    """Return which of an engine's own arguments an unknown name stands for."""
    plain = name.strip("._").replace(".", "_").lower()
    for each in own:
        if plain == each.lower() or plain in _NAMES_IN_R.get(each, "").split():
            return each
    return next(iter(get_close_matches(plain, list(own), 1, 0.8)), None)
