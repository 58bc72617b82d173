"""The rules that choose a candidate from one metric's means."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import must_be, one_of
from recipes_py.columns.frames import Name, Names
from recipes_py.columns.ordering import Descending
from recipes_py.errors import ArgumentError, listed, warn
from recipes_py.metrics.base import Metric
from recipes_py.numerics.arrays import Floats, Mask, Positions
from recipes_py.params.parameter import ParameterSet
from recipes_py.tuning.metric_traits import deciding_position
from recipes_py.tuning.scores import Run


@frozen(eq=False)
class Standings:
    """How each candidate did on one metric."""

    metric: Metric
    parameters: ParameterSet
    values: pd.DataFrame
    mean: Floats
    n: Positions
    std_err: Floats
    rows: Positions
    which_rows: Positions

    @classmethod
    def of(cls, run: Run, metric: str | Metric | None, outcome: Name | None) -> Standings:
        scores, at = (
            run.scores,
            (slice(None), outcome_position(run, outcome), metric_position(run, metric)),
        )
        every = np.arange(len(run.candidates))
        return cls(
            run.metrics.metrics[at[2]],
            run.candidates.parameters,
            pd.DataFrame(run.candidates.columns(every), index=every),
            scores.mean[at],
            scores.n[at],
            scores.std_err[at],
            scores.rows,
            scores.which_rows,
        )

    @property
    def complete(self) -> Mask:
        """The candidates that were scored on the most folds, and among those on the most rows."""
        fullest = self.n == self.n.max()
        return np.asarray(fullest & (self.rows == self.rows[fullest].max()))

    @property
    def loss(self) -> Floats:
        return self.metric.as_loss(self.mean)

    def ranked(self) -> Positions:
        """Return the candidates, best first. Those scored on fewer folds or rows come last."""
        if not self.n.any():
            raise ArgumentError(
                f"No candidate has a value of {self.metric.name}; collect_notes() says why."
            )
        # Rounding must not choose among candidates that are the same model.
        least = self.loss[self.complete].min()
        loss = np.where(np.isclose(self.loss, least, rtol=1e-12, atol=0), least, self.loss)
        return np.lexsort([loss, -self.rows, -self.n])[: np.count_nonzero(self.n)]

    def best(self) -> int:
        first = int(self.ranked()[0])
        require_same_rows(self.which_rows[self.complete])
        return first

    def within_one_std_err(self, order: Sequence[object]) -> int:
        best = self.best()
        if self.n[best] < 2:
            raise ArgumentError(
                "The one-standard-error rule needs a standard error, and with one resample there "
                "is none. Use several, as vfold_cv() gives, or choose with select_best()."
            )
        return self._simplest(self.loss <= self.loss[best] + self.std_err[best], order)

    def within_percent(self, limit: float, order: Sequence[object]) -> int:
        best = self.loss[self.best()]
        close = (self.loss == best) | (100 * (self.loss - best) < limit * abs(best))
        return self._simplest(close, order)

    def _simplest(self, good: Mask, order: Sequence[object]) -> int:
        keys = dict(map(self._given_key, order))
        for id in self.parameters:
            if id not in keys and self.parameters[id].simpler:
                keys[id] = self.parameters[id].complexity(self._numbers(id))
        if len(self.parameters) and not keys:
            raise ArgumentError(
                f"Neither end of {listed(self.parameters)} is known to be the simpler. Give a "
                "sort order: the name if small values are simpler, or desc(name)."
            )
        good = good & self.complete
        return int(np.lexsort([self.loss, *reversed(keys.values()), ~good])[0])

    def _given_key(self, item: object) -> tuple[str, Floats]:
        if not isinstance(item, str | Descending):
            raise must_be("order", "parameter names or desc(name)", item, wrong_type=True)
        id, simpler = (str(item.name), "high") if isinstance(item, Descending) else (item, "low")
        parameter, values = self.parameters[id], self._numbers(id)
        if parameter.simpler == simpler:
            return id, parameter.complexity(values)
        if parameter.simpler:
            right = f"desc({id!r})" if parameter.simpler == "high" else repr(id)
            warn(
                f"This sort order is backwards: it prefers the most complex {id!r}. "
                f"Write {right}, or leave the order out."
            )
        return id, -values if simpler == "high" else values

    def _numbers(self, id: str) -> Floats:
        column = self.values[id]
        if pd.api.types.is_numeric_dtype(column):
            return column.to_numpy(dtype=float)
        return np.unique(column.to_numpy(dtype=str), return_inverse=True)[1].astype(float)


def metric_position(run: Run, metric: str | Metric | None) -> int:
    names = [each.name for each in run.metrics]
    name = metric.name if isinstance(metric, Metric) else metric
    if name is None:
        return deciding_position(run.metrics, [run.candidates])
    return names.index(one_of(*names)("metric", name))


def outcome_position(run: Run, outcome: Name | None) -> int:
    return position_of_outcome(run.scores.outcomes, outcome)


def position_of_outcome(names: Names, outcome: Name | None) -> int:
    if outcome is None and len(names) > 1:
        raise ArgumentError(
            f"There are several outcomes. Choose one with outcome=: {listed(names)}."
        )
    return 0 if outcome is None else names.index(one_of(*names)("outcome", outcome))


def require_same_rows(checksums: Positions) -> None:
    if len(np.unique(checksums)) > 1:
        raise ArgumentError(
            "Every candidate left some rows unscored, and not the same ones, so their scores "
            "cannot be compared. collect_notes() says why. Impute those rows, or drop them."
        )
