"""The confusion matrix."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import pandas as pd
from attrs import frozen
from numpy.typing import NDArray

from recipes_py.arguments import must_be, one_of, text
from recipes_py.columns.frames import Frame, Name
from recipes_py.columns.levels import Levels
from recipes_py.errors import InputError, located
from recipes_py.metrics.classification import classes as metrics
from recipes_py.metrics.classification.counts import tally_of_tables
from recipes_py.metrics.shared.groups import groups_of
from recipes_py.metrics.shared.reading import (
    Columns,
    WeightsColumn,
    complete_rows,
    read_classes,
    read_rows,
)
from recipes_py.plots.confusion import heatmap, mosaic
from recipes_py.verbs import Public

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SUMMARY = (
    *(metrics.accuracy, metrics.kap, metrics.sens, metrics.spec, metrics.ppv, metrics.npv),
    *(metrics.mcc, metrics.j_index, metrics.bal_accuracy, metrics.detection_prevalence),
    *(metrics.precision, metrics.recall, metrics.f_meas),
)


@frozen(eq=False, repr=False)
class ConfusionMatrix(Public):
    """What `conf_mat()` returns."""

    _counts: NDArray[Any]
    classes: Levels
    dnn: tuple[str, str]

    @property
    def table(self) -> pd.DataFrame:
        """The counts, with the predicted classes in rows and the true ones in columns."""
        predicted, truth = (pd.Index(list(self.classes), name=name) for name in self.dnn)
        return pd.DataFrame(self._counts.copy(), index=predicted, columns=truth)

    def summary(
        self,
        prevalence: float | None = None,
        beta: float = 1,
        estimator: str | None = None,
        event_level: str | None = None,
    ) -> pd.DataFrame:
        """Thirteen metrics of the counts. The options are those of `ppv`, `f_meas` and `sens`."""
        if not self._counts.any():
            raise InputError("No row has both a truth and an estimate, so there is no summary.")
        options = {
            "prevalence": prevalence,
            "beta": beta,
            "estimator": estimator,
            "event_level": event_level,
        }
        rows, tally = [], tally_of_tables(self._counts[None].astype(float))
        for metric in [each.with_shared_options(options) for each in _SUMMARY]:
            with located(metric.name):
                value = metric.from_tally(tally, self.classes)[0]
                rows.append((metric.name, metric.estimator(self.classes), value))
        return pd.DataFrame(rows, columns=[".metric", ".estimator", ".estimate"])

    def tidy(self) -> pd.DataFrame:
        """Each count as a `value`, whose `name` is `cell_<row>_<column>`, counted from 1."""
        places = range(1, len(self.classes) + 1)
        names = [f"cell_{row}_{column}" for column in places for row in places]
        return pd.DataFrame({"name": names, "value": self._counts.flatten(order="F")})

    def autoplot(self, type: str = "mosaic", *, ax: Axes | None = None) -> Figure:
        """A picture of the counts.

        Args:
            type: "mosaic" shows them as areas, and "heatmap" as shades.
            ax: The Axes to draw on. By default, those of a new figure.
        """
        plots = {"mosaic": mosaic, "heatmap": heatmap}
        return plots[one_of(*plots)("type", type)](self.table, ax)

    def __repr__(self) -> str:
        return repr(self.table)


@overload
def conf_mat(
    data: Frame,
    truth: Name,
    estimate: Name,
    dnn: Sequence[str] = ...,
    *,
    by: None = None,
    case_weights: WeightsColumn = None,
) -> ConfusionMatrix: ...
@overload
def conf_mat(
    data: Frame,
    truth: Name,
    estimate: Name,
    dnn: Sequence[str] = ...,
    *,
    by: Columns,
    case_weights: WeightsColumn = None,
) -> pd.DataFrame: ...
def conf_mat(
    data: Frame,
    truth: Name,
    estimate: Name,
    dnn: Sequence[str] = ("Prediction", "Truth"),
    *,
    by: Columns | None = None,
    case_weights: WeightsColumn = None,
) -> ConfusionMatrix | pd.DataFrame:
    """The number of rows with each predicted and true class. Rows that lack either are left out.

    Args:
        data: A frame that has the truth and the estimate.
        truth: The column of true classes.
        estimate: The column of predicted classes.
        dnn: The names of the table's rows and columns.
        by: One or more columns whose groups each get a matrix.
        case_weights: A column of weights. Each cell is then the sum of its rows' weights.

    Returns:
        A matrix with `table`, `summary()`, `tidy()` and `autoplot()`; with `by`, a frame that has
        each group's in its `conf_mat` column.

    >>> frame = pd.DataFrame({"y": list("abba"), ".pred_class": list("abbb")})
    >>> conf_mat(frame, truth="y", estimate=".pred_class").table.to_numpy().tolist()
    [[1, 0], [1, 2]]
    """
    with located("conf_mat"):
        if not isinstance(dnn, list | tuple) or len(dnn) != 2:
            raise must_be("dnn", "two names, for the predictions and the truth", dnn)
        titles = text("dnn", dnn[0]), text("dnn", dnn[1])
        rows = read_rows(data, case_weights)
        batch, predicted = read_classes(rows, truth, estimate)
        usable = complete_rows(batch, predicted)
        if not usable.any():
            raise InputError("no row has both a truth and an estimate.")
        keys, groups = groups_of(rows.frame, by)
        whole = batch.weights is None or (batch.weights.frequency and batch.observations < 2**63)
        matrices = []
        for group in groups:
            kept = group[usable[group]]
            counts = metrics.confusion_tables(batch.take(kept), predicted[kept][None])[0]
            cells = counts.astype(np.int64) if whole else counts
            matrices.append(ConfusionMatrix(cells, batch.classes, titles))
    return matrices[0] if by is None else keys.assign(conf_mat=np.array(matrices, dtype=object))
