"""Synthetic rows for the smaller classes, by the method of Chawla, Bowyer, Hall and Kegelmeyer."""

from __future__ import annotations

from collections.abc import Iterator, Set

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import number, whole
from recipes_py.columns.frames import Name, Names, frame_of, numbers, pick
from recipes_py.columns.schema import NUMERIC
from recipes_py.columns.value_checks import refuse_types, require_values
from recipes_py.errors import InputError, counted, listed
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.numerics.distances.nearest import nearest_rows
from recipes_py.params import catalog
from recipes_py.params.tunable import arg
from recipes_py.rng import Stream, stream_for
from recipes_py.steps.core.step import Context, FittedRows
from recipes_py.steps.rows.sampling import BalanceStep


@frozen(kw_only=True, eq=False)
class FittedSmote(FittedRows):
    classes: Name
    target: int
    neighbors: int
    seed: int

    copes_with_fewer_columns = True
    rewrites = True
    synthesises = True

    @property
    def also_reads(self) -> Names:
        return (self.classes,)

    def sources(self, results: Set[Name]) -> Names:
        # A real row keeps its own values, whatever its class.
        return tuple(name for name in self.columns if name in results)

    def rows(self, x: pd.DataFrame) -> Positions:
        parents = [rows[picks] for rows, picks, _ in self._draws(x, self._values(x))]
        return np.concatenate([np.arange(len(x)), *parents])

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        parts = [values := self._values(x)]
        for rows, picks, stream in self._draws(x, values):
            own = values[rows]
            used, back = np.unique(picks, return_inverse=True)
            near = nearest_rows(own, own[used], self.neighbors + 1)[0]
            # A row that has copies need not come first among its own neighbours.
            near = np.where(near == used[:, None], near[:, :1], near)[:, 1:]
            partners = near[back, stream.choices(self.neighbors, len(picks))]
            shares = stream.uniform(len(picks))[:, None]
            parts.append(own[picks] + shares * (own[partners] - own[picks]))
        return frame_of(np.vstack(parts), self._present(x), x.iloc[self.rows(x), :0])

    def tidy(self) -> pd.DataFrame:
        return pd.DataFrame({"terms": [self.classes]})

    def _present(self, x: pd.DataFrame) -> Names:
        return tuple(name for name in self.columns if name in x.columns)

    def _values(self, x: pd.DataFrame) -> Floats:
        return numbers(pick(x, self._present(x)))

    def _draws(
        self, x: pd.DataFrame, values: Floats
    ) -> Iterator[tuple[Positions, Positions, Stream]]:
        """For each class that grows: its rows, the parents among them, and its further draws."""
        if x.shape[1] <= len(self.columns):
            return  # Rows that are to be predicted have no classes.
        codes, classes = x[self.classes].array.factorize()
        usable, seeds = np.isfinite(values).all(axis=1), Stream(self.seed)
        for code in range(len(classes)):
            rows, stream = np.flatnonzero((codes == code) & usable), Stream(seeds.new_seed())
            if self.neighbors < len(rows) < self.target:
                yield rows, np.resize(stream.sample(len(rows)), self.target - len(rows)), stream


@frozen(kw_only=True)
class StepSmote(BalanceStep):
    """Add synthetic training rows, until each class has `over_ratio` times the largest's rows.

    Each lies at a random point between a row and one of its nearest neighbours in the same class.
    The predictors must all be numeric and complete; scale them first. A class's rows take turns as
    the parent. A new row has its parent's other columns, label and weight, and stays with it in
    any inner split. The new rows come last. Rows without a class are kept, and make none.

    Args:
        over_ratio: The least size of a class, as a share of the largest. Can be `tune()`.
        neighbors: How many of a row's nearest neighbours it may be paired with. Can be `tune()`.

    Examples:
        >>> rare = pd.DataFrame({"x": range(12), "y": ["a"] * 9 + ["b"] * 3})
        >>> balanced = recipe("y ~ x", data=rare).step_smote("y", neighbors=2, seed=1).prep().bake()
        >>> balanced["y"].value_counts().tolist()
        [9, 9]
    """

    over_ratio: float = arg(number(0, exclusive=True), 1.0, tunable=catalog.over_ratio())
    neighbors: int = arg(whole(1), 5, tunable=catalog.neighbors())

    def prep(self, x: pd.DataFrame, context: Context) -> FittedSmote:
        balance = self._fitted(x, context, self.over_ratio, upwards=True)
        (name,) = balance.columns
        columns = tuple(each for each in context.schema.predictors if each != name)
        if not columns:
            raise InputError(f"it needs predictors beside {name!r}. Give some columns that role.")
        if wrong := context.schema.not_of_type(columns, NUMERIC):
            hint = "Put step_dummy() before it, or use step_upsample(), which takes any columns."
            refuse_types([context.batch.column(each) for each in wrong], NUMERIC, hint)
        require_values(context.batch.columns(columns), missing=False, infinite=False)
        sizes = x[name].value_counts()
        if len(few := sizes[(sizes > 0) & (sizes < balance.target) & (sizes <= self.neighbors)]):
            raise InputError(
                f"a class needs more rows than neighbors={self.neighbors}, and {name!r} has only "
                f"{counted(int(few.min()), 'row')} of {listed([few.idxmin()])}. Lower neighbors=, "
                "or use step_upsample()."
            )
        seed = stream_for(self.seed).new_seed()
        return FittedSmote(
            columns=columns,
            classes=name,
            target=balance.target,
            neighbors=self.neighbors,
            seed=seed,
        )
