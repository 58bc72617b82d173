"""Each metric as a function of two vectors, which gives a plain number."""

from __future__ import annotations

import inspect
import re
from collections.abc import Mapping, Set
from typing import Any, Protocol

import attrs
import numpy as np
import pandas as pd

from recipes_py.arguments import must_be
from recipes_py.errors import InputError, located
from recipes_py.metrics import losses
from recipes_py.metrics.base import Metric
from recipes_py.metrics.classification import classes, probability
from recipes_py.metrics.regression import error_ratios, numeric
from recipes_py.metrics.shared.docstrings import NA_RM, composed, options_of
from recipes_py.metrics.shared.reading import PREFIX

_ESTIMATE = {
    "numeric": "The predictions, in the same order.",
    "class": "The predicted classes, in the same order.",
    "prob": (
        "The event's probabilities, or a frame or matrix with a column for each class. A Series "
        "or a column called `.pred_<level>` is matched to its class by name."
    ),
}
_EXAMPLE = re.compile(r'(\w+)\(frame, "y", (\[.*?\]|"\S+")(.*)\)\[".estimate"\].*')


class VectorMetric(Protocol):
    def __call__(
        self,
        truth: Any,
        estimate: Any,
        *,
        na_rm: bool = True,
        case_weights: Any = None,
        **options: Any,
    ) -> float:
        """The metric of true values and their estimates, which are paired by position."""


def _of_vectors(metric: Metric) -> VectorMetric:
    name = f"{metric.name}_vec"

    def score(
        truth: Any, estimate: Any, *, na_rm: bool = True, case_weights: Any = None, **options: Any
    ) -> float:
        with located(name):
            metric.with_options(**options)
            frame, columns = _as_frame(truth, estimate, case_weights)
        weights = None if case_weights is None else "case_weights"
        table = metric(frame, "truth", columns, na_rm=na_rm, case_weights=weights, **options)
        return float(table[".estimate"].item())

    arguments = {
        "truth": "The truth, as a list, an array or a Series. Labels of rows are not looked at.",
        "estimate": _ESTIMATE[metric.takes],
        "na_rm": NA_RM,
        "case_weights": "An importance weight for each row.",
    }
    # The metric's own example serves, once its call is turned into this one's.
    written = _EXAMPLE.sub(r'round(\1_vec(frame["y"], frame[\2]\3), 3)', str(type(metric).__doc__))
    score.__doc__ = composed(written, arguments | options_of(metric), "One number.")
    score.__name__ = score.__qualname__ = name
    *shared, _ = inspect.signature(score).parameters.values()
    own = [
        inspect.Parameter(each.alias, inspect.Parameter.KEYWORD_ONLY, default=each.default)
        for each in attrs.fields(type(metric))
    ]
    vars(score)["__signature__"] = inspect.Signature([*shared, *own], return_annotation="float")
    return score


def _as_frame(truth: Any, estimate: Any, case_weights: Any) -> tuple[pd.DataFrame, list[Any]]:
    """The vectors side by side, and the names of the estimate's columns."""
    given = {"truth": truth} | ({} if case_weights is None else {"case_weights": case_weights})
    estimates = _table("estimate", estimate)
    parts = [estimates]
    for name, values in given.items():
        part = _table(name, values)
        if part.shape[1] != 1:
            raise must_be(name, "one vector", values)
        if len(part) != len(estimates):
            raise InputError(
                f"`{name}` has {len(part):,} values and `estimate` has {len(estimates):,}. They "
                "are paired by position, so they need the same length."
            )
        parts.append(part.set_axis([name], axis=1))
    # Without a full column, a pair of missing values would pass for an empty row.
    return pd.concat(parts, axis=1).assign(**{".row": 0}), list(estimates)


def _table(name: str, values: Any) -> pd.DataFrame:
    if isinstance(values, pd.DataFrame):
        return values.reset_index(drop=True)
    if isinstance(values, Mapping | Set) or np.ndim(values) not in (1, 2):
        raise must_be(name, "a list, an array or a Series of values", values, wrong_type=True)
    if np.ndim(values) == 2:
        return pd.DataFrame(np.asarray(values)).add_prefix(f"{name} ")
    own = getattr(values, "name", None)
    return pd.Series(values).reset_index(drop=True).to_frame(own if PREFIX in str(own) else name)


accuracy_vec = _of_vectors(classes.accuracy)
bal_accuracy_vec = _of_vectors(classes.bal_accuracy)
detection_prevalence_vec = _of_vectors(classes.detection_prevalence)
f_meas_vec = _of_vectors(classes.f_meas)
j_index_vec = _of_vectors(classes.j_index)
kap_vec = _of_vectors(classes.kap)
mcc_vec = _of_vectors(classes.mcc)
npv_vec = _of_vectors(classes.npv)
ppv_vec = _of_vectors(classes.ppv)
precision_vec = _of_vectors(classes.precision)
recall_vec = _of_vectors(classes.recall)
sens_vec = _of_vectors(classes.sens)
sensitivity_vec = _of_vectors(classes.sensitivity)
spec_vec = _of_vectors(classes.spec)
specificity_vec = _of_vectors(classes.specificity)
iic_vec = _of_vectors(error_ratios.iic)
mase_vec = _of_vectors(error_ratios.mase)
classification_cost_vec = _of_vectors(losses.classification_cost)
huber_loss_pseudo_vec = _of_vectors(losses.huber_loss_pseudo)
poisson_log_loss_vec = _of_vectors(losses.poisson_log_loss)
ccc_vec = _of_vectors(numeric.ccc)
huber_loss_vec = _of_vectors(numeric.huber_loss)
mae_vec = _of_vectors(numeric.mae)
mape_vec = _of_vectors(numeric.mape)
mpe_vec = _of_vectors(numeric.mpe)
msd_vec = _of_vectors(numeric.msd)
rmse_vec = _of_vectors(numeric.rmse)
rpd_vec = _of_vectors(numeric.rpd)
rpiq_vec = _of_vectors(numeric.rpiq)
rsq_vec = _of_vectors(numeric.rsq)
rsq_trad_vec = _of_vectors(numeric.rsq_trad)
smape_vec = _of_vectors(numeric.smape)
average_precision_vec = _of_vectors(probability.average_precision)
brier_class_vec = _of_vectors(probability.brier_class)
gain_capture_vec = _of_vectors(probability.gain_capture)
mn_log_loss_vec = _of_vectors(probability.mn_log_loss)
pr_auc_vec = _of_vectors(probability.pr_auc)
roc_auc_vec = _of_vectors(probability.roc_auc)
roc_aunp_vec = _of_vectors(probability.roc_aunp)
roc_aunu_vec = _of_vectors(probability.roc_aunu)
