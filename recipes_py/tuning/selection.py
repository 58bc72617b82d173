"""The rules that choose a candidate from one metric's means."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import must_be
from recipes_py.columns.ordering import Descending
from recipes_py.errors import ArgumentError, listed, warn
from recipes_py.metrics.base import Metric
from recipes_py.numerics.arrays import Floats, Mask, Positions
from recipes_py.params.parameter import ParameterSet


@frozen(eq=False)
class Standings:
    """How each candidate did on one metric."""

    metric: Metric
    parameters: ParameterSet
    values: pd.DataFrame
    mean: Floats
    n: Positions
    std_err: Floats

    @property
    def loss(self) -> Floats:
        return self.metric.as_loss(self.mean)

    def ranked(self) -> Positions:
        """The best first. Those scored on fewer folds come after all the complete ones."""
        if not self.n.any():
            raise ArgumentError(
                f"No candidate has a value of {self.metric.name}; collect_notes() says why."
            )
        # Rounding must not choose among candidates that are the same model.
        least = self.loss[self.n == self.n.max()].min()
        loss = np.where(np.isclose(self.loss, least, rtol=1e-12, atol=0), least, self.loss)
        return np.lexsort([loss, -self.n])[: np.count_nonzero(self.n)]

    def best(self) -> int:
        return int(self.ranked()[0])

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
        good = good & (self.n == self.n.max())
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
