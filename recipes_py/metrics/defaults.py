"""The metrics that resampling uses when it is given none."""

from recipes_py.metrics.base import metric_set
from recipes_py.metrics.numeric import rmse, rsq

DEFAULT_METRICS = {"regression": metric_set(rmse, rsq)}
