"""The metrics that resampling uses when it is given none."""

from recipes_py.metrics.base import metric_set
from recipes_py.metrics.classes import accuracy
from recipes_py.metrics.clusters import cluster_metric_set, sse_total, sse_within_total
from recipes_py.metrics.numeric import rmse, rsq
from recipes_py.metrics.probability import brier_class, roc_auc

DEFAULT_METRICS = {
    "regression": metric_set(rmse, rsq),
    "classification": metric_set(roc_auc, accuracy, brier_class),
    "partition": cluster_metric_set(sse_within_total, sse_total),
}
