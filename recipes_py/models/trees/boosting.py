"""`boost_tree()`, and its engines that run XGBoost and LightGBM."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, ClassVar, Self

from attrs import evolve, frozen

from recipes_py.arguments import flag, must_be, number, one_of, optional, whole
from recipes_py.columns.batch import Batch
from recipes_py.columns.weights import IMPORTANCE_WEIGHTS
from recipes_py.errors import ArgumentError, counted, warn
from recipes_py.models.core.engine import PathFit
from recipes_py.models.core.spec import ModelSpec, model_spec
from recipes_py.models.estimators.boosters import NATIVE
from recipes_py.models.estimators.boosters.features import Features, LabelledRows
from recipes_py.models.estimators.boosters.library import NativeLibrary, Stopping
from recipes_py.models.estimators.fitting import running
from recipes_py.models.estimators.keyed import by_position
from recipes_py.models.estimators.shared import EstimatorCoding, SharingEngine, at_most
from recipes_py.models.trees.booster_fit import BoosterFit, BoosterPath
from recipes_py.models.trees.exact_boosting import ExactBoosting, row_share
from recipes_py.numerics.threads import blas_threads
from recipes_py.numerics.units import Units
from recipes_py.params import catalog
from recipes_py.params.tunable import Tune, arg, seed_arg, spread_arg
from recipes_py.resampling.inner import held_out, held_out_share
from recipes_py.rng import stream_for

_FOR_MANY = ("multi", "softmax", "ov")
"""How the names of the objectives for any number of classes begin."""


def boost_tree(
    mode: str = "unknown",
    engine: str | None = None,
    mtry: int | float | Tune | None = None,
    trees: int | Tune | None = None,
    min_n: int | float | Tune | None = None,
    tree_depth: int | Tune | None = None,
    learn_rate: float | Tune | None = None,
    loss_reduction: float | Tune | None = None,
    sample_size: float | Tune | None = None,
    stop_iter: int | Tune | None = None,
) -> ModelSpec:
    """Boosted trees, grown by XGBoost, LightGBM or scikit-learn.

    Every engine takes nominal predictors, missing values and weights. Importance weights are scaled
    to average 1. Importance is each predictor's share of the total gain. Where two defaults are
    given below, the first is for "xgboost" and "sklearn", and the second for "lightgbm".

    `set_engine` takes `seed`, and `validation`, a share of the rows to hold out for `stop_iter`.
    For the two libraries it also takes their own arguments, such as `num_leaves`, `reg_lambda` or
    `objective`, and any of those can be `tune(range=...)`. Constraints go by name, as in
    `monotone_constraints={"age": 1}`. With two classes, constraints and `scale_pos_weight` speak of
    the event, which `event_level` can choose. `nthread` lets a fit outside tuning use more cores.

    `extract_fit_engine()` gives the library's `Booster`, whose positive class is the event. It
    takes baked rows, with text as `category` and dates as numbers. Characters that the library
    forbids in a name become `_`. A column that would lose its digits in single precision is shifted
    or scaled first, and a warning then says how. Write XGBoost's `lambda` as `reg_lambda`.

    Once the columns that hold one value in nine rows of ten have 16 million cells, the library gets
    those as sparse, and a missing value in them counts as the usual one. So it is for the other
    trees.

    Args:
        mode: "regression" or "classification".
        engine: "xgboost", the default, and "lightgbm" need the extras of those names. "sklearn"
            needs none, but tries every split and so is far slower on large data. It has XGBoost's
            meanings, without a ridge penalty on the leaves.
        mtry: How many predictors are tried at each split (all). For the libraries it is a share of
            them if `set_engine` has `counts=False`.
        trees: The number of rounds (15; 100). In tuning, the longest run serves every value.
        min_n: The least in a leaf (1; 20). LightGBM counts rows. The others add up the rows'
            weights, which for classes are the curvature of the loss: a quarter or less for each.
        tree_depth: The most splits on the way to a leaf (6; no limit, but at most `num_leaves`).
        learn_rate: What each tree's values are multiplied by (0.3; 0.1).
        loss_reduction: The least that a split must gain (0); in regression, in the sum of squares.
        sample_size: The share of the rows that each tree sees (1).
        stop_iter: Stop after this many trees without a new lowest loss (never), and keep the trees
            up to the lowest. That is the training loss, unless there is a `validation` share.

    Examples:
        >>> boost_tree("regression").set_engine("lightgbm", num_leaves=tune(range=(4, 64)))
        boost_tree(num_leaves=tune(range=(4, 64)), mode='regression', engine='lightgbm')
    """
    return model_spec(
        "boost_tree",
        (XGBoostEngine, LightGBMEngine, ExactBoosting),
        mode,
        engine,
        mtry=mtry,
        trees=trees,
        min_n=min_n,
        tree_depth=tree_depth,
        learn_rate=learn_rate,
        loss_reduction=loss_reduction,
        sample_size=sample_size,
        stop_iter=stop_iter,
    )


def _positive(name: str, value: Any) -> Any:
    """Check a count or a share, and keep its type."""
    return (whole(1) if isinstance(value, Integral) else number(0, exclusive=True))(name, value)


@frozen(kw_only=True)
class LibraryEngine(SharingEngine):
    """Boosting by a library's own training function. None leaves an argument at its default."""

    path_arguments = ("trees",)
    takes_weights, takes_missing, nominal_coding = IMPORTANCE_WEIGHTS, True, "codes"
    takes_sparse, copies = True, 3

    usual_trees: ClassVar[int]
    objectives: ClassVar[tuple[str, str, str]]
    """The library's names for squared error, and for the losses of two and of more classes."""

    mtry: float | None = arg(optional(_positive), None, tunable=catalog.mtry())
    trees: int | None = arg(optional(whole(1)), None, tunable=catalog.trees())
    min_n: float | None = arg(optional(_positive), None, tunable=catalog.min_n())
    tree_depth: int | None = arg(optional(whole(1)), None, tunable=catalog.tree_depth())
    learn_rate: float | None = arg(
        optional(number(0, exclusive=True)), None, tunable=catalog.learn_rate((-3, -0.5))
    )
    loss_reduction: float = arg(number(0), 0.0, tunable=catalog.loss_reduction())
    sample_size: float = arg(row_share, 1.0, tunable=catalog.sample_prop((0.5, 1)))
    stop_iter: int | None = arg(optional(whole(1)), None, tunable=catalog.stop_iter())
    validation: float = arg(held_out_share, 0.0)
    counts: bool = arg(flag, True)
    event_level: str | None = arg(optional(one_of("first", "second")), None)
    nthread: int = arg(whole(), 1)
    seed: int | None = seed_arg()
    library_arguments: Mapping[str, Any] = spread_arg()

    def __attrs_post_init__(self) -> None:
        if self.validation and self.stop_iter is None:
            raise ArgumentError("`validation` holds rows out only for `stop_iter`, which is unset.")
        if isinstance(mtry := self.mtry, int | float) and (mtry % 1 if self.counts else mtry > 1):
            count = "a number of predictors, or a share of them with counts=False"
            raise must_be("mtry", count if self.counts else "a share, with counts=False", mtry)
        if self.library_arguments.get("booster") == "gblinear":
            raise ArgumentError("the 'gblinear' booster grows no trees. Use linear_reg().")
        if callable(self.library_arguments.get("objective")):
            raise ArgumentError("`objective` must be a name. For a function, use sklearn_model().")

    @classmethod
    def further_arguments(cls) -> Mapping[str, type]:
        return cls.library().own_arguments

    @classmethod
    def library(cls) -> NativeLibrary:
        return NATIVE[cls.name]

    @abstractmethod
    def main_arguments(self, rows: int, columns: int, threads: int) -> dict[str, Any]:
        """Return the library's form of our arguments, for data of this size."""

    def fit_one(self, batch: Batch) -> BoosterFit:
        return self._grow(batch, self.trees or self.usual_trees)[0]

    @classmethod
    def fit_together(cls, batch: Batch, settings: Sequence[Self]) -> PathFit:
        first, counts = settings[0], [each.trees or cls.usual_trees for each in settings]
        if not cls.library().only_adds_trees(first.library_arguments):
            return cls.fit_apart(batch, settings)
        fit, stopping = first._grow(batch, max(counts))
        return BoosterPath(fit, tuple(map(stopping.rounds_kept, counts) if stopping else counts))

    def _grow(self, batch: Batch, rounds: int) -> tuple[BoosterFit, Stopping | None]:
        library, seed = self.library(), stream_for(self.seed).new_seed()
        # The library must be loaded before its threads can be limited.
        library.module()
        coding, features = self._coding(batch), Features.of(batch, library.forbidden)
        arguments = self._arguments(batch, coding) | {"seed": seed}
        binning = [repr(arguments.get(key)) for key in library.binning_arguments]
        key = self.name, self.validation, seed, bool(self.stop_iter), self._is_squared, *binning
        with running():
            # All the candidates of a fold get the same batch, and so share its binned data.
            if key not in batch.derived:
                held = held_out(batch, self.validation, seed, batch.y if batch.classes else None)
                rows, watched = LabelledRows(*coding.encode(batch), batch.counts).parted(held)
                data = library.binned(features, rows, arguments)
                watch = self.stop_iter and library.binned(
                    features, watched or rows, arguments, data
                )
                batch.derived[key] = data, watch
            data, watch = batch.derived[key]
            booster, stopping = library.train(arguments, rounds, data, watch, self.stop_iter)
        fit = BoosterFit(library=library, features=features, coding=coding, trained=booster)
        return fit, stopping

    @property
    def _is_squared(self) -> bool:
        return bool(self.library_arguments.get("objective") in (None, self.objectives[0]))

    def _coding(self, batch: Batch) -> EstimatorCoding:
        coding = self.library().coding(batch, self.event_level)
        if batch.classes or not self._is_squared:
            return coding
        return evolve(coding, outcome=Units.for_boosted_outcome(batch.y))

    def _arguments(self, batch: Batch, coding: EstimatorCoding) -> dict[str, Any]:
        library, own, classes = self.library(), self.library_arguments, len(coding.present)
        # In tuning, BLAS has one thread, because the folds may be running side by side.
        threads = blas_threads() if self.nthread < 1 else min(self.nthread, blas_threads())
        arguments = self.main_arguments(len(batch), len(batch.predictors), threads)
        arguments["objective"] = self.objectives[min(max(classes - 1, 0), 2)]
        arguments |= {**own, **by_position(own, batch, coding)}
        arguments |= {key: int(own[key]) for key in own if library.own_arguments[key] is int}
        if not classes and str(own.get("objective")).startswith(("binary", *_FOR_MANY)):
            raise ArgumentError(
                f"the objective {own['objective']!r} is for classes, and the mode is regression."
            )
        if classes:
            library.require_probabilities(arguments["objective"])
            many = str(arguments["objective"]).startswith(_FOR_MANY)
            if classes > 2 and not many:
                raise ArgumentError(f"the objective {own['objective']!r} is for two classes.")
            arguments |= {"num_class": classes} if many else {}
        if arguments["objective"] == "multi:softmax":
            # It grows the same trees, but would give only the likeliest class.
            arguments["objective"] = "multi:softprob"
        if "base_score" in arguments:
            arguments["base_score"] -= float(coding.outcome.center[0])
        if (scale := float(coding.outcome.scale[0])) != 1:
            powers = library.outcome_powers.items()
            arguments |= {k: arguments[k] / scale**n for k, n in powers if k in arguments}
        return arguments

    def _share_tried(self, columns: int, rounding: float) -> float:
        """Return `mtry` as a share that the library rounds to the number that was meant."""
        if self.mtry is None or not self.counts:
            return self.mtry or 1.0
        tried = at_most("mtry", int(self.mtry), columns, counted(columns, "predictor"))
        return min((tried + rounding) / columns, 1.0)


@frozen(kw_only=True)
class XGBoostEngine(LibraryEngine):
    name, usual_trees = "xgboost", 15
    objectives = ("reg:squarederror", "binary:logistic", "multi:softprob")

    def main_arguments(self, rows: int, columns: int, threads: int) -> dict[str, Any]:
        if (least := self.min_n or 1) > rows:
            least = at_most("min_n", math.ceil(least), rows, counted(rows, "row"))
        return {
            "colsample_bynode": self._share_tried(columns, 0.5),
            "min_child_weight": least,
            "max_depth": self.tree_depth or 6,
            "eta": self.learn_rate or 0.3,
            "gamma": self.loss_reduction,
            "subsample": self.sample_size,
            "nthread": threads,
        }


@frozen(kw_only=True)
class LightGBMEngine(LibraryEngine):
    name, usual_trees = "lightgbm", 100
    objectives = ("regression", "binary", "multiclass")

    def main_arguments(self, rows: int, columns: int, threads: int) -> dict[str, Any]:
        least, own = whole(1)("min_n", self.min_n or 20), self.library_arguments
        if 2 * least > rows:
            warn(
                f"`min_n` is {least:,}, so {counted(rows, 'row')} cannot be split, and every row "
                "gets the same prediction. Lower `min_n`.",
                kind="min_n leaves no split",
            )
        # It ignores the share of rows unless it is told how often to draw them.
        draws = self.sample_size < 1 and "subsample_freq" not in own
        return {
            "feature_fraction_bynode": self._share_tried(columns, 0),
            "min_data_in_leaf": least,
            "max_depth": self.tree_depth or -1,
            "learning_rate": self.learn_rate or 0.1,
            "min_gain_to_split": self.loss_reduction,
            "bagging_fraction": self.sample_size,
            **({"bagging_freq": 1} if draws else {}),
            # Otherwise a timing of two methods, whose sums round differently, would choose one.
            "force_row_wise": not own.get("force_col_wise"),
            "deterministic": True,
            # Otherwise the binned data would depend on `min_n`.
            "feature_pre_filter": False,
            "num_threads": threads,
            "verbosity": -1,
        }
