"""Steps that predict the missing values of a column from other columns."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Set
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from attrs import field, frozen

from recipes_py.arguments import whole
from recipes_py.columns.coding import NumericCoding
from recipes_py.columns.frames import Name, Names, frame_of, names_of, pick, positions_of
from recipes_py.columns.kinds import all_predictors
from recipes_py.columns.levels import MISSING, UNKNOWN
from recipes_py.columns.schema import DATED, NOMINAL, NUMERIC
from recipes_py.columns.selectors import Term, Terms, as_terms
from recipes_py.columns.value_checks import refuse_types, require_no_infinity
from recipes_py.columns.weights import Weights
from recipes_py.errors import InputError, listed
from recipes_py.numerics.arrays import Floats, Positions, row_chunks
from recipes_py.numerics.distances.gower import Gower, nearest
from recipes_py.numerics.trees.bagging import BaggedTrees, bag_trees
from recipes_py.params import catalog
from recipes_py.params.tunable import arg, seed_arg
from recipes_py.rng import stream_for
from recipes_py.steps.core.distributions import FittedImputer
from recipes_py.steps.core.levels import Recoding
from recipes_py.steps.core.step import Context, Step
from recipes_py.steps.imputing.simple import coding_of, require_some_values, warn_of_unfilled


def imp_vars(*terms: Term) -> Terms:
    """The columns for `impute_with`, as R writes them. A list of them does as well.

    >>> d = pd.DataFrame({"cm": [150, 180, 181], "kg": [50, 80, None]})
    >>> rec = recipe("~ .", data=d).step_impute_knn("kg", impute_with=imp_vars("cm"), neighbors=1)
    >>> rec.prep().bake()["kg"].tolist()
    [50.0, 80.0, 80.0]
    """
    return as_terms(terms)


@frozen(kw_only=True, eq=False)
class FittedFromOthers(FittedImputer):
    predictors: Names
    """What `impute_with` chose. A column being imputed may be among them."""
    coding: NumericCoding
    passes_new_levels: bool = True

    copes_with_fewer_columns = True
    unfilled_reason: ClassVar[str]

    @abstractmethod
    def predict(self, given: Floats, missing: Mapping[Name, Positions]) -> dict[Name, Floats]:
        """Predict each column in the rows where it is missing, from the coded `predictors`."""

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        there = set(names_of(x))
        if not there.issuperset(self.predictors):
            return x.iloc[:, :0]
        names = [name for name in self.columns if name in there]
        missing = pick(x, names).isna().to_numpy()
        needy = np.flatnonzero(missing.any(axis=1))
        missing_at = {name: np.flatnonzero(missing[needy, at]) for at, name in enumerate(names)}
        given = self.coding.encode(pick(x, self.predictors).take(needy))
        given[np.isinf(given)] = np.nan
        fills = self.predict(given, {name: rows for name, rows in missing_at.items() if len(rows)})
        for name, values in fills.items():
            warn_of_unfilled(name, int(np.isnan(values).sum()), self.unfilled_reason)

        numeric = [name for name in names if name not in self.coding.levels]
        values = self.coding.encode(pick(x, numeric))
        for at, name in enumerate(numeric):
            values[needy[missing_at[name]], at] = fills.get(name, np.nan)
        nominal = {
            name: self._filled(x[name], name, fills.get(name, np.empty(0)))
            for name in names
            if name in self.coding.levels
        }
        baked = frame_of(values, numeric, x)
        return pd.concat([baked, pd.DataFrame(nominal, x.index)], axis=1) if nominal else baked

    def _filled(self, column: pd.Series[Any], name: Name, fills: Floats) -> Any:
        if (type := self.coding.types[name]) == "logical" or not self.passes_new_levels:
            return self.coding.filled_levels(column, name, fills)
        passed = Recoding(self.coding.levels[name], type == "ordered").apply(column)
        codes = passed.codes.copy()
        codes[codes == MISSING] = np.nan_to_num(fills, nan=MISSING)
        return pd.Categorical.from_codes(codes, dtype=passed.dtype)

    @property
    def also_reads(self) -> Names:
        imputed = set(self.columns)
        return tuple([name for name in self.predictors if name not in imputed])

    def sources(self, results: Set[Name]) -> Names:
        return (*(name for name in self.columns if name in results), *self.predictors)

    @property
    def undoable(self) -> bool:
        return not self.coding.is_nominal(self.columns).any()


@frozen(kw_only=True)
class FromOthers(Step):
    impute_with: Terms = field(default=as_terms(all_predictors()), converter=as_terms)

    accepts = NUMERIC | NOMINAL
    takes_infinite = False
    fills = True

    def sees_outcome(self, context: Context) -> bool:
        outcomes = set(context.schema.outcomes)
        imputed = [name for name in self.select(context) if name in outcomes]
        reads = not outcomes.isdisjoint(context.select(self.impute_with))
        return reads or any(context.batch.column(name).hasnans for name in imputed)

    @abstractmethod
    def learn(
        self, given: Floats, wanted: Floats, weights: Weights | None, **fields: Any
    ) -> FittedFromOthers:
        """Learn to tell `wanted` from `given`. `fields` are those of `FittedFromOthers`."""

    def prep(self, x: pd.DataFrame, context: Context) -> FittedFromOthers:
        names, predictors = names_of(x), context.select(self.impute_with)
        if not predictors or (len(predictors) == 1 and predictors[0] in names):
            raise InputError(
                f"impute_with= chooses no other column to impute {listed(predictors or names)} "
                "from. Name some, or use step_impute_median() or step_impute_mode()."
            )
        usable = NUMERIC | NOMINAL | DATED
        if wrong := context.schema.not_of_type(predictors, usable):
            hint = "Leave them out of impute_with=."
            refuse_types([context.batch.column(name) for name in wrong], usable, hint)
        require_some_values(x)
        # A step that imputes only numbers reads a boolean column as 0 and 1.
        as_numbers = names if self.accepts == NUMERIC else ()
        coding = coding_of(tuple(dict.fromkeys(names + predictors)), context, as_numbers)
        given = coding.encode(context.batch.columns(predictors))
        require_no_infinity(np.isinf(given), predictors)
        fields = {"columns": names, "predictors": predictors, "coding": coding}
        return self.learn(given, coding.encode(x), context.batch.weights, **fields)


@frozen(kw_only=True, eq=False)
class FittedKnn(FittedFromOthers):
    neighbors: int
    gower: Gower
    known: Floats
    """The coded training values of `columns`."""

    unfilled_reason = (
        "where the impute_with= columns give nothing to compare with the training rows; "
        "a later step_impute_median() or step_impute_mode() would fill them"
    )

    def predict(self, given: Floats, missing: Mapping[Name, Positions]) -> dict[Name, Floats]:
        fills = {name: np.full(len(rows), np.nan) for name, rows in missing.items()}
        places = positions_of(tuple(missing), self.columns)
        for chunk in row_chunks(len(given), len(self.known), least=4):
            # A missing value has no part in a distance, so these serve every column that a row
            # lacks.
            distances = self.gower.distances(given[chunk])
            for (name, rows), place in zip(missing.items(), places, strict=True):
                start, stop = np.searchsorted(rows, [chunk.start, chunk.stop])
                if start == stop:
                    continue
                known, own = self.known[:, place], distances[rows[start:stop] - chunk.start]
                own[:, np.isnan(known)] = np.inf
                seekers, donors = nearest(own, self.neighbors)
                pool = _commonest if name in self.coding.levels else _means
                found, values = pool(seekers, known[donors])
                fills[name][start + found] = values
        return fills

    def tidy(self) -> pd.DataFrame:
        pairs = [(a, b) for a in self.columns for b in self.predictors if a != b]
        return pd.DataFrame(pairs, columns=["terms", "predictors"]).assign(neighbors=self.neighbors)


def _means(groups: Positions, values: Floats) -> tuple[Positions, Floats]:
    found, starts, counts = np.unique(groups, return_index=True, return_counts=True)
    return found, np.add.reduceat(values, starts) / counts


def _commonest(groups: Positions, codes: Floats) -> tuple[Positions, Floats]:
    """Each group's commonest code; in a tie, the one that comes first."""
    pairs = groups * (codes.max(initial=0) + 1) + codes
    _, which, counts = np.unique(pairs, return_inverse=True, return_counts=True)
    order = np.lexsort((-counts[which], groups))
    found, starts = np.unique(groups[order], return_index=True)
    return found, codes[order[starts]]


@frozen(kw_only=True)
class StepImputeKnn(FromOthers):
    """Fill missing values with the mean, or the commonest level, of the nearest training rows.

    They are found among the rows that have the value, by Gower's distance: the mean, over the
    columns that both rows have, of the difference as a share of the training range, or of 0 or 1
    for levels. Of rows equally far the earlier is taken, and of levels equally common the nearest
    row's.

    The prepped step holds the training rows. Time grows as their number times that of the rows with
    missing values; memory does not.

    Args:
        impute_with: The columns that distance is measured on; by default, all predictors.
        neighbors: How many rows each value is made from. Can be `tune()`.

    Examples:
        >>> d = pd.DataFrame({"cm": [150, 180, 182, 181], "kg": [50, 80, 84, None]})
        >>> rec = recipe("~ .", data=d).step_impute_knn("kg", neighbors=2)
        >>> rec.prep().bake()["kg"].tolist()
        [50.0, 80.0, 84.0, 82.0]
    """

    neighbors: int = arg(whole(1), 5, tunable=catalog.neighbors((1, 10)))

    tidy_columns = ("predictors", "neighbors")

    def learn(
        self, given: Floats, wanted: Floats, weights: Weights | None, **fields: Any
    ) -> FittedKnn:
        gower = Gower.to(given, fields["coding"].is_nominal(fields["predictors"]))
        return FittedKnn(**fields, neighbors=self.neighbors, gower=gower, known=wanted)


@frozen(kw_only=True, eq=False)
class FittedBag(FittedFromOthers):
    models: dict[Name, BaggedTrees]

    unfilled_reason = (
        "where all of the impute_with= columns are missing too; "
        "a later step_impute_median() or step_impute_mode() would fill them"
    )

    def predict(self, given: Floats, missing: Mapping[Name, Positions]) -> dict[Name, Floats]:
        unknown = (given == UNKNOWN) & self.coding.is_nominal(self.predictors)
        given, fills = np.where(unknown, np.nan, given), {}
        for name, rows in missing.items():
            x = given[np.ix_(rows, other_places(self.predictors, name))]
            fills[name] = np.where(np.isnan(x).all(axis=1), np.nan, self.models[name].predict(x))
        return fills

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(model=np.array(list(self.models.values()), dtype=object))


@frozen(kw_only=True)
class StepImputeBag(FromOthers):
    """Fill missing numbers or levels from bagged trees on other columns.

    Those may have missing values themselves. Trees are grown for every selected column, complete
    in training or not, so select only those that need it.

    Args:
        impute_with: The columns that the trees split on; by default, all predictors.
        trees: The number of trees for each column. Can be `tune()`.

    Examples:
        >>> d = pd.DataFrame({"legs": [2, 4] * 30, "pet": ["bird", "dog"] * 30})
        >>> rec = recipe("~ .", data=d).step_impute_bag("pet", trees=5, seed=1)
        >>> rec.prep().bake(pd.DataFrame({"legs": [4], "pet": [None]})).to_dict("list")
        {'legs': [4], 'pet': ['dog']}
    """

    trees: int = arg(whole(1), 25, tunable=catalog.trees((5, 25)))
    seed: int | None = seed_arg()

    tidy_columns = ("model",)

    def learn(
        self, given: Floats, wanted: Floats, weights: Weights | None, **fields: Any
    ) -> FittedBag:
        predictors, coding = fields["predictors"], fields["coding"]
        seed, models = stream_for(self.seed).new_seed(), {}
        for name, y in zip(fields["columns"], wanted.T, strict=True):
            used, rows = other_places(predictors, name), np.flatnonzero(~np.isnan(y))
            unordered = {
                at: len(coding.levels[other])
                for at, other in enumerate(predictors[place] for place in used)
                if other in coding.levels and coding.types[other] != "ordered"
            }
            models[name] = bag_trees(
                given[np.ix_(rows, used)],
                y[rows],
                unordered=unordered,
                classes=len(coding.levels.get(name, ())),
                count=self.trees,
                seed=seed,
            )
        return FittedBag(**fields, models=models)


def other_places(predictors: Names, name: Name) -> Positions:
    """Where the predictors stand that a column is imputed from: all but itself."""
    return np.flatnonzero([other != name for other in predictors])
