"""Steps that predict the missing values of a column from other columns."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Set
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from attrs import field, frozen

from recipes_py.arguments import require_room, whole
from recipes_py.columns.coding import Coding
from recipes_py.columns.frames import Name, Names, frame_of, names_of, pick, positions_of
from recipes_py.columns.kinds import all_predictors
from recipes_py.columns.levels import UNKNOWN
from recipes_py.columns.schema import DATED, NOMINAL, NUMERIC
from recipes_py.columns.selectors import Terms, as_terms
from recipes_py.columns.value_checks import refuse_types, require_no_infinity
from recipes_py.errors import InputError, counted, listed, warn
from recipes_py.numerics.arrays import Floats, Positions, row_chunks
from recipes_py.numerics.distances.gower import Gower, nearest
from recipes_py.numerics.regression.least_squares import least_squares
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.numerics.trees.bagging import BaggedTrees, bag_trees
from recipes_py.params import catalog
from recipes_py.params.tunable import arg, seed_arg
from recipes_py.rng import stream_for
from recipes_py.steps.core.distributions import FittedImputer
from recipes_py.steps.core.step import Context, Step
from recipes_py.steps.imputing.simple import (
    coding_of,
    require_some_values,
    warn_of_unfilled,
)


@frozen(kw_only=True, eq=False)
class FittedFromOthers(FittedImputer):
    predictors: Names
    """What `impute_with` chose. A column being imputed may be among them."""
    coding: Coding

    copes_with_fewer_columns = True
    unfilled_reason: ClassVar[str]

    @abstractmethod
    def predict(self, given: Floats, gaps: Mapping[Name, Positions]) -> dict[Name, Floats]:
        """Each column's values in the rows where it has gaps, from the coded `predictors`."""

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        there = set(names_of(x))
        if not there.issuperset(self.predictors):
            return x.iloc[:, :0]
        names = [name for name in self.columns if name in there]
        missing = pick(x, names).isna().to_numpy()
        needy = np.flatnonzero(missing.any(axis=1))
        gaps = {name: np.flatnonzero(missing[needy, at]) for at, name in enumerate(names)}
        given = self.coding.encode(pick(x, self.predictors).take(needy))
        given[np.isinf(given)] = np.nan
        fills = self.predict(given, {name: rows for name, rows in gaps.items() if len(rows)})
        for name, values in fills.items():
            warn_of_unfilled(name, int(np.isnan(values).sum()), self.unfilled_reason)

        numeric = [name for name in names if name not in self.coding.levels]
        values = self.coding.encode(pick(x, numeric))
        for at, name in enumerate(numeric):
            values[needy[gaps[name]], at] = fills.get(name, np.nan)
        nominal = {
            name: self.coding.filled_levels(x[name], name, fills.get(name, np.empty(0)))
            for name in names
            if name in self.coding.levels
        }
        baked = frame_of(values, numeric, x)
        return pd.concat([baked, pd.DataFrame(nominal, x.index)], axis=1) if nominal else baked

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

    @abstractmethod
    def learn(self, given: Floats, wanted: Floats, **fields: Any) -> FittedFromOthers:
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
            refuse_types([context.frame[name] for name in wrong], usable, hint)
        require_some_values(x)
        # A step that imputes only numbers reads a boolean column as 0 and 1.
        as_numbers = names if self.accepts == NUMERIC else ()
        coding = coding_of(tuple(dict.fromkeys(names + predictors)), context, as_numbers)
        given = coding.encode(pick(context.frame, predictors))
        require_no_infinity(np.isinf(given), predictors)
        fields = {"columns": names, "predictors": predictors, "coding": coding}
        return self.learn(given, coding.encode(x), **fields)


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

    def predict(self, given: Floats, gaps: Mapping[Name, Positions]) -> dict[Name, Floats]:
        fills = {name: np.full(len(rows), np.nan) for name, rows in gaps.items()}
        places = positions_of(tuple(gaps), self.columns)
        for chunk in row_chunks(len(given), len(self.known), least=4):
            # A missing value has no part in a distance, so these serve all of a row's gaps.
            distances = self.gower.distances(given[chunk])
            for (name, rows), place in zip(gaps.items(), places, strict=True):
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

    The `neighbors` nearest are found among the rows that have the value, by Gower's distance on
    the `impute_with` columns (all predictors by default): the mean, over the columns that both
    rows have, of the difference as a share of the training range, or of 0 or 1 for levels. Of rows
    equally far the earlier is taken, and of levels equally common the nearest row's.

    The prepped step holds the training rows. Time grows as their number times that of the rows
    with gaps; memory does not.
    """

    neighbors: int = arg(whole(1), 5, tunable=catalog.neighbors((1, 10)))

    tidy_columns = ("predictors", "neighbors")

    def learn(self, given: Floats, wanted: Floats, **fields: Any) -> FittedKnn:
        gower = Gower.to(given, fields["coding"].is_nominal(fields["predictors"]))
        return FittedKnn(**fields, neighbors=self.neighbors, gower=gower, known=wanted)


@frozen(eq=False)
class LinearFill:
    """A regression on some of the coded predictors."""

    used: Positions
    levels: dict[int, Floats]
    """For each nominal one among `used`, the codes that the complete rows had."""
    center: Floats
    mean: float
    slopes: Floats

    @classmethod
    def fit(cls, x: Floats, y: Floats, used: Positions, nominal: Positions) -> LinearFill:
        levels = {at: np.unique(x[:, at]) for at in nominal.tolist()}
        summary = Summary.of_rows(np.column_stack([_design(x, used, levels), y]))
        fit = least_squares(summary)
        slopes = fit.slopes(np.array([fit.width]))[:, 0]
        return cls(used, levels, summary.mean[:-1], float(summary.mean[-1]), slopes)

    def predict(self, x: Floats) -> Floats:
        design = _design(x, self.used, self.levels)
        usable = ~np.isnan(design).any(axis=1)
        for at, codes in self.levels.items():
            usable &= np.isin(x[:, at], codes)
        return np.where(usable, self.mean + (design - self.center) @ self.slopes, np.nan)

    def coefficients(self, names: Names, coding: Coding) -> pd.Series[float]:
        terms = ["(Intercept)"]
        for at in self.used.tolist():
            if at in self.levels:
                own = coding.levels[names[at]]
                terms += [f"{names[at]}_{own[int(code)]}" for code in self.levels[at][1:]]
            else:
                terms.append(str(names[at]))
        return pd.Series([self.mean - self.center @ self.slopes, *self.slopes], index=terms)


def _design(x: Floats, used: Positions, levels: Mapping[int, Floats]) -> Floats:
    if not levels:
        return x[:, used]
    width = len(used) + sum(len(codes) - 2 for codes in levels.values())
    require_room(len(x), width, "the regression", "Pool rare levels with step_other().")
    parts = [x[:, [at]] == levels[at][1:] if at in levels else x[:, [at]] for at in used.tolist()]
    return np.hstack(parts, dtype=np.float64)


@frozen(kw_only=True, eq=False)
class FittedLinear(FittedFromOthers):
    models: dict[Name, LinearFill]

    unfilled_reason = (
        "where an impute_with= column is missing too, or has a level that no complete training "
        "row has; impute that column first, or use step_impute_knn()"
    )

    def predict(self, given: Floats, gaps: Mapping[Name, Positions]) -> dict[Name, Floats]:
        return {name: self.models[name].predict(given[rows]) for name, rows in gaps.items()}

    def tidy(self) -> pd.DataFrame:
        models = [fit.coefficients(self.predictors, self.coding) for fit in self.models.values()]
        return pd.DataFrame(zip(self.columns, models, strict=True), columns=["terms", "model"])


@frozen(kw_only=True)
class StepImputeLinear(FromOthers):
    """Fill missing numbers from a linear regression on the `impute_with` columns.

    Those are all predictors by default, and may be nominal. Each regression is fitted on the
    training rows that are complete in its columns. A row that lacks one of them stays missing.
    `tidy()` gives each regression's coefficients as a Series.
    """

    accepts = NUMERIC
    tidy_columns = ("model",)

    def learn(self, given: Floats, wanted: Floats, **fields: Any) -> FittedLinear:
        predictors, coding = fields["predictors"], fields["coding"]
        nominal, holes, models = coding.is_nominal(predictors), np.isnan(given), {}
        for name, y in zip(fields["columns"], wanted.T, strict=True):
            used = _others(predictors, name)
            rows = ~(holes[:, used].any(axis=1) | np.isnan(y))
            if not rows.any():
                raise InputError(
                    f"no training row has {name!r} and all of the impute_with= columns. "
                    "Choose columns with fewer missing values, or use step_impute_knn()."
                )
            models[name] = LinearFill.fit(given[rows], y[rows], used, used[nominal[used]])
            if (count := int(rows.sum())) <= len(models[name].slopes):
                warn(
                    f"the regression for {name!r} has more terms than its "
                    f"{counted(count, 'complete row')}, so what it imputes is arbitrary. "
                    "Choose fewer impute_with= columns.",
                    topic=f"too few rows to impute {name!r}",
                )
        return FittedLinear(**fields, models=models)


@frozen(kw_only=True, eq=False)
class FittedBag(FittedFromOthers):
    models: dict[Name, BaggedTrees]

    unfilled_reason = (
        "where all of the impute_with= columns are missing too; "
        "a later step_impute_median() or step_impute_mode() would fill them"
    )

    def predict(self, given: Floats, gaps: Mapping[Name, Positions]) -> dict[Name, Floats]:
        unknown = (given == UNKNOWN) & self.coding.is_nominal(self.predictors)
        given, fills = np.where(unknown, np.nan, given), {}
        for name, rows in gaps.items():
            x = given[np.ix_(rows, _others(self.predictors, name))]
            fills[name] = np.where(np.isnan(x).all(axis=1), np.nan, self.models[name].predict(x))
        return fills

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(model=np.array(list(self.models.values()), dtype=object))


@frozen(kw_only=True)
class StepImputeBag(FromOthers):
    """Fill missing numbers or levels from `trees` bagged trees on the `impute_with` columns.

    Those are all predictors by default, and may have missing values themselves. Trees are grown
    for every selected column, with gaps in training or not, so select only those that need it.
    """

    trees: int = arg(whole(1), 25, tunable=catalog.trees((5, 25)))
    seed: int | None = seed_arg()

    tidy_columns = ("model",)

    def learn(self, given: Floats, wanted: Floats, **fields: Any) -> FittedBag:
        predictors, coding = fields["predictors"], fields["coding"]
        seed, models = stream_for(self.seed).new_seed(), {}
        for name, y in zip(fields["columns"], wanted.T, strict=True):
            used, rows = _others(predictors, name), np.flatnonzero(~np.isnan(y))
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


def _others(predictors: Names, name: Name) -> Positions:
    """Where the predictors stand that a column is imputed from: all but itself."""
    return np.flatnonzero([other != name for other in predictors])
