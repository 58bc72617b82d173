"""Any scikit-learn transformer as a step: its arguments, and how it learns."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, must_be, optional, text
from recipes_py.columns.equality import same
from recipes_py.columns.frames import Names, names_of
from recipes_py.columns.named_matrix import Baked, stored_as
from recipes_py.columns.schema import NUMERIC, types_of
from recipes_py.columns.selectors import Terms, selection
from recipes_py.columns.value_checks import refuse_types, require_values
from recipes_py.columns.weights import ANY_WEIGHTS, IMPORTANCE_WEIGHTS, NO_WEIGHTS, Kind
from recipes_py.errors import (
    ArgumentError,
    FitError,
    InputError,
    counted,
    listed,
    relaying_warnings,
)
from recipes_py.numerics.arrays import Mask, Positions
from recipes_py.numerics.sparse.block import Sparsity
from recipes_py.numerics.sparse.forms import zero_filled
from recipes_py.params.estimators import (
    check_parameters,
    global_random_states,
    seed_estimator,
    type_by_default,
)
from recipes_py.params.tunable import Tune, arg, seed_arg, spread_arg
from recipes_py.resampling.estimator_splits import (
    given_folds,
    is_structured,
    out_of_reach,
    own_splits,
)
from recipes_py.rng import stream_for
from recipes_py.steps.core.named_columns import warn_of_missing_outcome
from recipes_py.steps.core.sparse import sparse_arg
from recipes_py.steps.core.step import Context, Reach, Step
from recipes_py.steps.custom import traits
from recipes_py.steps.custom.fitted_transformer import FittedSklearn, first_line, without_free_text
from recipes_py.steps.custom.intake import (
    Intake,
    Piece,
    as_input,
    as_piece,
    as_table,
    own_names,
)
from recipes_py.steps.custom.probing import attempt, reach_of, undeclared

_training_results: WeakKeyDictionary[FittedSklearn, list[Piece]] = WeakKeyDictionary()
"""What `fit_transform` gave, on its way from `prep` to `bake_training`; a fit holds no rows."""


def _own_copy(name: str, value: Any) -> Any:
    from sklearn.base import clone

    methods = ("get_params", "fit", "transform")
    if isinstance(value, type) or not all(hasattr(value, method) for method in methods):
        expected = "a scikit-learn transformer that can transform new rows, such as PCA()"
        raise must_be(name, expected, value, wrong_type=True)
    return clone(value)


@frozen(kw_only=True)
class StepSklearn(Step):
    """Run a scikit-learn transformer on the selected columns.

    A fresh copy is fitted with `fit_transform`; yours is never changed. Whatever is random in it
    and has no seed of its own follows `seed`. A new row that it refuses gets missing results. Any
    of its parameters may be left open, as in `PCA(n_components=tune())`. In a grid that goes by its
    id or else by scikit-learn's name for it, and has no default range.

    One that uses an outcome is given it, and any importance weights as `sample_weight`; it learns
    only from the rows that have an outcome. If it splits those rows, as `TargetEncoder` does, it is
    given only one of a row's copies.

    The results have the transformer's own names. One that has the name of a selected column takes
    its place. The other selected columns go, unless `keep_original_cols` is set. Sparse columns
    reach it as a SciPy matrix if its tags allow that, and they have not been centred.

    Args:
        transformer: An object with scikit-learn's `fit` and `transform`.
        outcome: The column that it learns from; by default, the recipe's outcome.
        prefix: What to put before the names of the results.
        across_rows: Allow a transformer whose result for a row depends on the other rows.

    Examples:
        >>> from sklearn.preprocessing import MaxAbsScaler
        >>> d = pd.DataFrame({"x": [-4, 1, 2]})
        >>> rec = recipe("~ .", data=d).step_sklearn("x", transformer=MaxAbsScaler())
        >>> rec.prep().bake()["x"].tolist()
        [-1.0, 0.25, 0.5]
    """

    transformer: Any = arg(_own_copy)
    outcome: Terms | None = arg(optional(selection), None)
    prefix: str | None = arg(optional(text), None)
    sparse: Sparsity = sparse_arg()
    keep_original_cols: bool = arg(flag, False)
    across_rows: bool = arg(flag, False)
    seed: int | None = seed_arg()
    tuned: Mapping[str, Any] = spread_arg()
    """The transformer's parameters that were written as `tune()`, open or since filled."""

    def __attrs_post_init__(self) -> None:
        if self.tuned:
            self.transformer.set_params(**self.tuned)
        parameters = self.transformer.get_params(deep=True)
        if buried := [name for name, value in parameters.items() if _holds_tune(value)]:
            raise ArgumentError(f"tune() must be the whole of {listed(buried)}, not a part.")
        unfilled = {name: value for name, value in parameters.items() if isinstance(value, Tune)}
        object.__setattr__(self, "tuned", {**self.tuned, **unfilled})
        if not unfilled:
            check_parameters(self.transformer)

    def spread_type(self, name: str) -> type:
        return type_by_default(self.transformer, name)

    @property
    def reach(self) -> Reach:
        return "batch" if self.across_rows else "own"

    @property
    def takes_weights(self) -> frozenset[Kind]:  # type: ignore[override]
        from sklearn.preprocessing import StandardScaler

        # To others, such as KMeans, a weight is not quite so many rows; they get the rows.
        if type(self.transformer) is StandardScaler:
            return ANY_WEIGHTS
        return IMPORTANCE_WEIGHTS if traits.weight_keywords(self.transformer) else NO_WEIGHTS

    def sees_outcome(self, context: Context) -> bool:
        if self.outcome is not None:
            return True
        return bool(context.schema.outcomes) and traits.uses_outcome(self.transformer)

    takes_sparse = True

    def prep(self, x: pd.DataFrame, context: Context) -> FittedSklearn:
        return self._prepped(Intake.of(x, context), x, context)

    def prep_sparse(self, columns: Names, context: Context) -> FittedSklearn:
        rows, suits = context.batch, self.sparse != "no" and traits.takes_sparse(self.transformer)
        suits = suits and not context.schema.not_of_type(columns, NUMERIC)
        if not suits or zero_filled(rows.numbers(columns)) is None:
            return self.prep(rows.columns(columns), context)
        return self._prepped(Intake(columns, columns, {}, True), rows.columns(()), context)

    def _prepped(self, intake: Intake, x: pd.DataFrame, context: Context) -> FittedSklearn:
        transformer = _own_copy("transformer", self.transformer)
        stream, plain = stream_for(self.seed), intake.given(context.batch)
        seed = seed_estimator(transformer, stream)
        y, has_outcome = self._target(context)
        rows = np.flatnonzero(has_outcome)
        with global_random_states.lent(seed):
            result, learned = _learn(transformer, plain, rows, y, x, context, stream.new_seed)
            if not self.across_rows and traits.runs_users_code(transformer):
                sample = rows[: min(max(2**22 // len(intake.names), 20), 1000)]
                _require_own_rows(
                    transformer, intake.plain(context.batch.take(sample).columns(intake.names))
                )
            if not intake.sparse:
                intake = without_free_text(intake, transformer, plain.take(rows[:1]))
        columns = () if self.keep_original_cols else intake.names
        names = self._names(own_names(transformer, result, learned.shape[1], intake), intake.names)
        if taken := set(names).intersection(context.schema.names).difference(columns):
            raise InputError(
                f"the transformer's results would clash with the columns "
                f"{listed(sorted(taken, key=str))}. Give them a prefix=."
            )
        types = types_of(learned) if isinstance(learned, pd.DataFrame) else []
        texts = tuple([at for at, type in enumerate(types) if type not in NUMERIC])
        fitted = FittedSklearn(
            columns=columns,
            transformer=transformer,
            intake=intake,
            names=names,
            texts=texts,
            seed=seed,
        )
        others = fitted.transformed(context.batch, np.flatnonzero(~has_outcome))
        _training_results[fitted] = [learned, *others]
        return fitted

    def bake_training(self, fitted: FittedSklearn, x: pd.DataFrame, context: Context) -> Baked:
        return stored_as(fitted.assemble(_training_results.pop(fitted), x), self.sparse, x)

    def code(self) -> str:
        return re.sub(r"\n\s*", " ", super().code())

    def _target(self, context: Context) -> tuple[Any, Mask]:
        """The outcome, if there is one, in the rows that have it; and which rows those are."""
        wanted = self.outcome or context.schema.outcomes
        names = context.select(wanted) if self.sees_outcome(context) else ()
        outcomes = context.batch.columns(names)
        has_outcome = np.asarray(outcomes.notna().to_numpy().all(axis=1))
        if not names or not has_outcome.any():
            return None, np.ones(len(outcomes), dtype=bool)
        warn_of_missing_outcome(int((~has_outcome).sum()), names)
        plain = Intake.of(outcomes, context).plain(outcomes)[has_outcome].infer_objects().to_numpy()
        return plain[:, 0].copy() if len(names) == 1 else plain.copy(), has_outcome

    def _names(self, own: list[str], inputs: Names) -> Names:
        if self.prefix:
            return tuple([self.prefix + name for name in own])
        originals = {str(name): name for name in inputs}
        return tuple([originals.get(name, name) for name in own])


def _learn(
    transformer: Any,
    plain: Any,
    rows: Positions,
    y: Any,
    x: pd.DataFrame,
    context: Context,
    new_seed: Callable[[], int],
) -> tuple[Any, Piece]:
    """What `fit_transform` gives, and that as a frame with a row for each of `rows`."""
    batch = context.batch.take(rows)
    if y is not None and is_structured(batch):
        reached, beyond = own_splits(transformer, len(rows))
        if beyond:
            hint = "For a target encoding, use step_target_encode(); otherwise leave its `cv` out."
            raise out_of_reach(beyond[0], batch, hint)
        if reached:
            target = y.astype(float) if y.dtype.kind in "iu" else y
            with given_folds(reached, target, batch, new_seed()):
                result = _fit_transform(transformer, plain, rows, y, x, context)
            return result, as_piece(result, rows)
    originals = pd.factorize(batch.ids)[0]
    firsts = np.unique(originals, return_index=True)[1]
    copied = y is not None and len(firsts) < len(rows)
    if not (copied and traits.splits_rows(transformer)):
        result = _fit_transform(transformer, plain, rows, y, x, context)
        if not copied:
            return result, as_piece(result, rows)
        learned = as_table(result, rows).infer_objects()
        # Copies that come out unlike have been on different sides of some split.
        if same(learned, learned.take(firsts[originals])):
            return result, learned
    if not _are_equal(plain, rows[firsts[originals]], rows):
        raise InputError(
            "it splits the rows, and copies of a row have come to differ, so they cannot be kept "
            "together. Put this step before the one that repeats rows."
        )
    result = _fit_transform(transformer, plain, rows[firsts], y[firsts], x, context)
    return result, as_table(result, rows[firsts]).infer_objects().take(originals).set_axis(rows)


def _are_equal(plain: Any, rows: Positions, others: Positions) -> bool:
    if isinstance(plain, pd.DataFrame):
        return plain.take(rows).set_axis(others).equals(plain.take(others))
    return not (plain[rows] != plain[others]).nnz


def _require_own_rows(transformer: Any, sample: pd.DataFrame) -> None:
    def run(some: pd.DataFrame) -> pd.DataFrame:
        rows = np.arange(len(some))
        given = as_input(transformer, some.reset_index(drop=True), rows)
        return as_table(transformer.transform(given), rows)

    if (result := attempt(run, sample)) is not None and reach_of(run, sample, result) != "own":
        raise undeclared(type(transformer).__name__, "batch")


def _fit_transform(
    transformer: Any,
    plain: Any,
    rows: Positions,
    y: Any,
    x: pd.DataFrame,
    context: Context,
) -> Any:
    from sklearn import config_context

    given, weights = as_input(transformer, plain, rows), {}
    if context.weights is not None:
        weights = dict.fromkeys(traits.weight_keywords(transformer), context.weights[rows])
    # With routing, each part would have to ask for the weights.
    unrouted = config_context(enable_metadata_routing=False if weights else None)
    try:
        with relaying_warnings(), unrouted:
            if hasattr(transformer, "fit_transform"):
                return transformer.fit_transform(given, y, **weights)
            transformer.fit(given, y, **weights)
            return transformer.transform(given)
    except (ValueError, TypeError, AttributeError) as error:
        # Where the data is to blame, say so as any other step would.
        message, others = str(error), context.schema.not_of_type(names_of(x), NUMERIC)
        if others and re.search("could not convert|float\\(\\) argument|DType", message):
            refuse_types([x[name] for name in others], NUMERIC)
        missing, infinite = "NaN" not in message, "infinity" not in message
        require_values(x, missing=missing, infinite=infinite)
        kind = InputError if len(rows) < 2 else FitError
        raise kind(
            f"{type(transformer).__name__} failed on {counted(len(rows), 'row')}: "
            f"{first_line(error)}"
        ) from error


def _holds_tune(value: object) -> bool:
    parts = list(value.values()) if isinstance(value, Mapping) else value
    return isinstance(parts, list | tuple) and any(
        isinstance(part, Tune) or _holds_tune(part) for part in parts
    )
