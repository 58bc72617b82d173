"""Nominal columns as the mean outcome of their levels."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import number, optional, require_room, whole
from recipes_py.columns.frames import Name, frame_of, names_of, numbers
from recipes_py.columns.levels import MISSING, Levels, event_of, level_codes
from recipes_py.columns.schema import NOMINAL, NUMERIC
from recipes_py.columns.selectors import Terms, selection
from recipes_py.columns.value_checks import refuse_types, require_no_infinity
from recipes_py.columns.weights import IMPORTANCE_WEIGHTS
from recipes_py.errors import InputError
from recipes_py.numerics.arrays import Floats, Mask, Positions
from recipes_py.params.parameter import Parameter
from recipes_py.params.tunable import arg, seed_arg
from recipes_py.resampling.inner import inner_folds
from recipes_py.steps.core.named_columns import one_outcome, warn_of_missing_outcome
from recipes_py.steps.core.step import Context, FittedStep, Step

_SMOOTH = Parameter(
    name="smooth",
    label="Smoothing",
    range=(0, 3),
    log_base=10,
    limits=(0, math.inf),
    simpler="high",
)
_POOL = "Pool the outcome's rare classes with step_other()."


@frozen(eq=False)
class Encoding:
    levels: Levels
    smooth: float
    effects: Floats
    """A row for each level: its encoding, less the overall mean."""


@frozen(kw_only=True, eq=False)
class FittedTargetEncode(FittedStep):
    classes: Levels
    """The classes whose shares are encoded; none for a numeric outcome."""
    overall: Floats
    encodings: tuple[Encoding, ...]

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        blocks = []
        require_room(len(x), len(self.columns) * len(self.overall), "the encodings", _POOL)
        for name, encoding in zip(self.columns, self.encodings, strict=True):
            codes = level_codes(x[name], encoding.levels)
            effects = np.zeros((len(x), len(self.overall)))
            effects[codes >= 0] = encoding.effects[codes[codes >= 0]]
            effects[codes == MISSING] = np.nan
            blocks.append(effects)
        return self.from_effects(blocks, x)

    def from_effects(self, blocks: list[Floats], x: pd.DataFrame) -> pd.DataFrame:
        values = np.hstack(blocks) + np.tile(self.overall, len(blocks))
        return frame_of(values, [new for name in self.columns for new in self._names(name)], x)

    def tidy(self) -> pd.DataFrame:
        """Each level's value, and under `..new` that of any other; `terms` is the new column."""
        rows = [
            (new, level, self.overall[at] + effect)
            for name, each in zip(self.columns, self.encodings, strict=True)
            for at, new in enumerate(self._names(name))
            for level, effect in [*zip(each.levels, each.effects[:, at], strict=True), ("..new", 0)]
        ]
        return pd.DataFrame(rows, columns=["terms", "level", "value"])

    def _names(self, name: Name) -> list[Name]:
        return [f"{name}_{level}" for level in self.classes] if len(self.classes) > 1 else [name]


@frozen(kw_only=True)
class StepTargetEncode(Step):
    """Replace each nominal column with the mean outcome of its levels, shrunk to the overall mean.

    With two classes the mean is the share of the event: 1 or True, or else the first level. With
    more there is a column for each, `<column>_<class>`. An unknown level gets the overall mean, and
    a missing value stays missing. By default `smooth` comes from the data, as the variance within
    levels over the variance between them.

    The training rows are split into folds, and each fold is encoded from the others, so that no row
    sees its own outcome. Get them with `bake()`: passing the training frame as new data would give
    the outcome away. Copies of a row share a fold, and so do the rows of a group. Rows that are in
    order of time are encoded from earlier ones. With importance weights the means are weighted, and
    a row counts as its weight over the mean weight.

    Args:
        outcome: The column to average; by default, the recipe's one outcome. New data may lack it.
        smooth: How many extra rows, at the overall mean, each level is given. Can be `tune()`.
        v: The number of folds of the training rows.

    Examples:
        >>> d = pd.DataFrame({"town": ["a", "a", "b", "b"], "y": [1, 3, 5, 7]})
        >>> rec = recipe("y ~ .", data=d).step_target_encode("town", smooth=2, seed=1)
        >>> rec.prep().bake(pd.DataFrame({"town": ["a", "b", "new"]})).to_dict("list")
        {'town': [3.0, 5.0, 4.0]}
    """

    outcome: Terms | None = arg(optional(selection), None)
    smooth: float | None = arg(optional(number(0)), None, tunable=_SMOOTH)
    v: int = arg(whole(2), 5)
    seed: int | None = seed_arg()

    accepts = NOMINAL
    in_place = False
    takes_weights = IMPORTANCE_WEIGHTS
    tidy_columns = ("level", "value")

    def sees_outcome(self, context: Context) -> bool:
        return True

    def prep(self, x: pd.DataFrame, context: Context) -> FittedTargetEncode:
        columns = names_of(x)
        outcome = one_outcome(self.outcome, columns, context)
        classes, targets, has_outcome = _targets(outcome, context)
        warn_of_missing_outcome(int((~has_outcome).sum()), (outcome,))
        weights = _weights(context)
        if not weights[has_outcome].any():
            raise InputError(f"every row that has the outcome {outcome!r} has a weight of zero.")
        overall = np.average(targets[has_outcome], axis=0, weights=weights[has_outcome])
        deviations, encodings = targets - overall, []
        for name in columns:
            levels = context.levels(name, many=True)
            require_room(len(levels), len(overall), f"the encoding of {name!r}", _POOL)
            codes = level_codes(x[name], levels)
            used = has_outcome & (codes >= 0)
            counts, sums = _totals(codes[used], deviations[used], weights[used], len(levels))
            smooth = self.smooth
            if smooth is None:
                squares = np.sum(weights[used, None] * deviations[used] ** 2)
                smooth = _variance_ratio(counts, sums, float(squares))
            encodings.append(Encoding(levels, smooth, _shrunk(counts, sums, smooth)))
        return FittedTargetEncode(
            columns=columns, classes=classes, overall=overall, encodings=tuple(encodings)
        )

    def bake_training(
        self, fitted: FittedTargetEncode, x: pd.DataFrame, context: Context
    ) -> pd.DataFrame:
        _, targets, has_outcome = _targets(
            one_outcome(self.outcome, fitted.columns, context), context
        )
        require_room(len(x), len(fitted.columns) * len(fitted.overall), "the encodings", _POOL)
        # Every fold shrinks to the same mean: one of its own would mark its rows for the model.
        deviations, blocks = targets - fitted.overall, []
        folds, weights = inner_folds(context.batch, self.v, self.seed), _weights(context)
        for name, encoding in zip(fitted.columns, fitted.encodings, strict=True):
            codes = level_codes(x[name], encoding.levels)
            # The earliest rows are in no fold, and get the overall mean as a new level does.
            effects = np.zeros(targets.shape)
            effects[codes < 0] = np.nan
            for inside, outside in folds:
                held, used = (
                    outside[codes[outside] >= 0],
                    inside[(has_outcome & (codes >= 0))[inside]],
                )
                totals = _totals(codes[used], deviations[used], weights[used], len(encoding.levels))
                effects[held] = _shrunk(*totals, encoding.smooth)[codes[held]]
            blocks.append(effects)
        return fitted.from_effects(blocks, x)


def _targets(name: Name, context: Context) -> tuple[Levels, Floats, Mask]:
    """The classes to encode, the columns to average, and which rows have an outcome."""
    column, type = context.batch.column(name), context.schema.columns[name].type
    has_outcome = column.notna().to_numpy()
    if not has_outcome.any():
        raise InputError(f"the outcome {name!r} is missing in every training row.")
    if type not in NOMINAL:
        if type not in NUMERIC:
            refuse_types([column], NUMERIC | NOMINAL, "Choose another outcome=.")
        values = numbers(column)[:, None]
        require_no_infinity(np.isinf(values), (name,))
        return (), values, has_outcome & ~np.isnan(values[:, 0])
    levels = context.levels(name)
    wanted = list(range(len(levels)))
    if len(levels) == 2:
        wanted = [event_of(levels)]
    require_room(len(column), len(wanted), "the outcome's classes", _POOL)
    shares = level_codes(column, levels)[:, None] == np.array(wanted)
    return tuple([levels[at] for at in wanted]), shares.astype(float), has_outcome


def _weights(context: Context) -> Floats:
    return np.ones(len(context.batch)) if context.weights is None else context.weights


def _totals(
    codes: Positions, values: Floats, weights: Floats, levels: int
) -> tuple[Floats, Floats]:
    """Each level's count of rows, and its sum of each column."""
    sums = [np.bincount(codes, weights * column, levels) for column in values.T]
    return np.bincount(codes, weights, levels).astype(float), np.array(sums, dtype=float).T


def _shrunk(counts: Floats, sums: Floats, smooth: float) -> Floats:
    return sums / (np.where(counts > 0, counts, 1) + smooth)[:, None]


def _variance_ratio(counts: Floats, sums: Floats, squares: float) -> float:
    """Within over between, from one-way analysis of variance; infinite if levels do not differ."""
    counts, sums = counts[counts > 0], sums[counts > 0]
    rows, levels = counts.sum(), len(counts)
    if not 1 < levels < rows:
        return math.inf
    explained = np.sum(sums**2 / counts[:, None])
    within = max(squares - explained, 0) / (rows - levels)
    mean_square = (explained - np.sum(sums.sum(axis=0) ** 2) / rows) / (levels - 1)
    typical_count = (rows - counts @ counts / rows) / (levels - 1)
    between = (mean_square - within) / typical_count
    return float(within / between) if between > 0 else math.inf
