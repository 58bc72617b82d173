"""Partial least squares as a model, for numbers and for classes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import Default, flag, number, whole
from recipes_py.columns.batch import Batch
from recipes_py.columns.weights import ANY_WEIGHTS
from recipes_py.errors import counted
from recipes_py.models.core.engine import (
    Engine,
    EngineFit,
    LinearEngine,
    LinearFits,
    PathFit,
    batch_summary,
)
from recipes_py.models.core.spec import ModelSpec, model_spec
from recipes_py.models.estimators.shared import at_most
from recipes_py.models.logistic.log_odds import LogOdds, LogOddsPath, present_classes
from recipes_py.numerics.arrays import Floats, Mask, Positions
from recipes_py.numerics.domain.space import Domain, Space
from recipes_py.numerics.regression.pls_regression import PlsRegression
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.params import catalog
from recipes_py.params.tunable import Tune, arg
from recipes_py.steps.components.limit_rows import LimitRows, sampled


def pls(
    mode: str = "unknown",
    predictor_prop: float | Tune | None = None,
    num_comp: int | Tune | None = None,
    engine: str | None = None,
) -> ModelSpec:
    """Partial least squares: regression on the components that covary most with the outcomes.

    Several numeric outcomes share their components. Classes are fitted as indicator columns, and
    their probabilities are a softmax of the predicted indicators, as in R: these rank rows well but
    stay far from 0 and 1. The predicted class is the likeliest, where R takes the nearest by
    Mahalanobis distance. Nominal predictors become R's contrasts. It takes both kinds of weights.

    `tidy()` gives each component's weights, `vi()` the importance in projection (VIP), and
    `extract_fit_engine().coef()` the coefficients. `predict` takes a smaller `num_comp`.

    Args:
        mode: "regression" or "classification".
        predictor_prop: The share of the predictors that each component may use (1), rounded up.
        num_comp: The number of components (2), at most the predictors' rank. In tuning, one fit
            serves every value.
        engine: Only "mixOmics", whose method it follows. Predictors and outcomes are standardised,
            unless `set_engine` has `scale=False`.

    Examples:
        >>> meats = load_dataset("meats").drop(columns=["water", "fat"])
        >>> fit = pls("regression", num_comp=10, predictor_prop=1 / 3).fit("protein ~ .", meats)
        >>> fit.predict(meats.head(3))[".pred"].round(1).tolist()
        [17.0, 13.9, 19.8]
    """
    arguments = {"predictor_prop": predictor_prop, "num_comp": num_comp}
    return model_spec("pls", (PlsRegressor, PlsClassifier), mode, engine, **arguments)


@frozen(kw_only=True)
class PlsEngine(Engine):
    predictor_prop: float = arg(number(0, 1), 1.0, tunable=catalog.predictor_prop())
    num_comp: int = arg(whole(1), Default(2), tunable=catalog.num_comp((1, 4)))
    scale: bool = arg(flag, True)

    name = "mixOmics"
    path_arguments = ("num_comp",)
    takes_weights = ANY_WEIGHTS
    nominal_coding = "contrasts"

    @classmethod
    def _regressions(
        cls, summary: Summary, first_outcome: int, settings: Sequence[Self], widths: Positions
    ) -> list[PlsRegression]:
        """Each setting's. Those of one width are the leading components of the largest."""
        counts: dict[int, int] = defaultdict(int)
        for each, width in zip(settings, widths.tolist(), strict=True):
            counts[width] = max(counts[width], each.num_comp)
        outcomes, first = np.arange(first_outcome, len(summary.squares)), settings[0]
        largest = {
            width: PlsRegression.of(
                summary.take(np.append(np.arange(width), outcomes)),
                width,
                count,
                first.predictor_prop,
                scale=first.scale,
            )
            for width, count in counts.items()
        }
        pairs = zip(settings, widths.tolist(), strict=True)
        return [_leading(largest[width], each.num_comp) for each, width in pairs]

    def _fit(self, summary: Summary, batch: Batch, present: Mask | None) -> PlsFit:
        width = len(batch.predictors)
        (found,) = self._regressions(summary, width, [self], np.array([width]))
        outcomes = batch.outcomes if present is None else compress(batch.classes, present.tolist())
        own = batch.predictors, tuple(outcomes), summary.mean, found, present
        if self.predictor_prop < 1 or not len(found.effects):
            return PlsFit(*own)
        domain = Domain.of_pls(summary.rescaled(0 * found.scale, found.scale), found.rotation)
        rows = batch.take(sampled(np.arange(len(batch)), width))
        y = rows.y if present is None else rows.y[:, None] == np.flatnonzero(present)
        x, y = rows.x / found.scale[:width], y.reshape(len(rows), -1) / found.scale[width:]
        return PlsFitWithDomain(*own, LimitRows.of(rows, x, y).limiting(domain))


@frozen(kw_only=True)
class PlsRegressor(PlsEngine, LinearEngine):
    takes_several_outcomes = True

    def fit(self, batch: Batch) -> PlsFit:
        return self._fit(batch_summary(batch), batch, None)

    @classmethod
    def slopes(
        cls,
        summary: Summary,
        predictors: Sequence[Any],
        settings: Sequence[Self],
        widths: Positions,
    ) -> Floats:
        return cls.fit_summary(summary, predictors, settings, widths)[-1].slopes

    @classmethod
    def fit_summary(
        cls,
        summary: Summary,
        predictors: Sequence[Any],
        settings: Sequence[Self],
        widths: Positions,
    ) -> tuple[LinearFits, ...]:
        """The outcomes are fitted together."""
        size = len(predictors)
        slopes = np.zeros((len(summary.squares) - size, size, len(settings)))
        for at, found in enumerate(cls._regressions(summary, size, settings, widths)):
            slopes[:, : widths[at], at] = found.slopes().T
        anchor, offset = summary.anchor[:size], summary.offset[:size]
        pairs = zip(summary.mean[size:], slopes, strict=True)
        return tuple(LinearFits(anchor, mean - offset @ each, each) for mean, each in pairs)


@frozen(kw_only=True)
class PlsClassifier(PlsEngine):
    modes = ("classification",)
    is_smooth = True

    def fit(self, batch: Batch) -> PlsFit:
        summary, present = _with_indicators(batch)
        return self._fit(summary, batch, present)

    @classmethod
    def fit_path(cls, batch: Batch, settings: Sequence[Self], widths: Positions) -> PathFit:
        summary, present = _with_indicators(batch)
        found = cls._regressions(summary, len(batch.predictors), settings, widths)
        return LogOddsPath(tuple(_coefficients(each, summary.mean) for each in found), present)


def _with_indicators(batch: Batch) -> tuple[Summary, Mask]:
    present, y = present_classes(batch)
    return Summary.of_rows(np.hstack([batch.x, np.eye(y.max() + 1)[y]]), batch.counts), present


def _leading(found: PlsRegression, count: int) -> PlsRegression:
    if not isinstance(count, Default):
        at_most("num_comp", count, len(found.effects), f"a rank of {len(found.effects):,}")
    return found.leading(count)


def _coefficients(found: PlsRegression, means: Floats) -> Floats:
    """A row for each outcome, which `means` ends with: its intercept and slopes."""
    slopes = found.slopes()
    intercepts = means[-slopes.shape[1] :] - means[: len(slopes)] @ slopes
    return np.column_stack([intercepts, slopes.T])


@frozen(eq=False, repr=False)
class PlsFit(EngineFit):
    predictors: tuple[Any, ...]
    outcomes: tuple[Any, ...]
    """Or the classes that had rows."""
    means: Floats
    """Of the predictors, then the outcomes."""
    regression: PlsRegression
    present: Mask | None
    """Which classes had rows; None for numeric outcomes."""

    def coef(self) -> pd.DataFrame:
        """Terms by outcomes, in the columns' own units."""
        values = _coefficients(self.regression, self.means).T
        return pd.DataFrame(values, ["(Intercept)", *self.predictors], list(self.outcomes))

    def at(self, num_comp: int | None = None, **others: Any) -> PlsFit:
        EngineFit.at(self, **others)
        if num_comp is None:
            return self
        count = whole(1, len(self.regression.effects))("num_comp", num_comp)
        return evolve(self, regression=self.regression.leading(count))

    def linear_slopes(self) -> Floats | None:
        return self.regression.slopes() if self.present is None or self.present.all() else None

    def predict(self, x: Floats) -> Floats:
        if self.present is not None:
            return LogOdds(_coefficients(self.regression, self.means), self.present).predict(x)
        center, levels = np.split(self.means, [len(self.predictors)])
        values = levels + (x - center) @ self.regression.slopes()
        return np.asarray(values if len(levels) > 1 else values[:, 0])

    def tidy(self) -> pd.DataFrame:  # type: ignore[override]
        """`term`, `value`, `type` and `component`: the weights of predictors and of outcomes."""
        found, terms = self.regression, [*self.predictors, *self.outcomes]
        lengths = np.linalg.norm(found.effects, axis=1)
        values = np.vstack([found.weights, found.effects.T / np.where(lengths, lengths, 1)])
        types = ["predictors"] * len(self.predictors) + ["outcomes"] * len(self.outcomes)
        return pd.DataFrame(
            {
                "term": pd.Index(terms, dtype=object).repeat(len(lengths)),
                "value": values.ravel(),
                "type": np.repeat(types, len(lengths)),
                "component": np.tile(np.arange(len(lengths)) + 1, len(terms)),
            }
        )

    def importance(self) -> Floats:
        return self.regression.importance()

    def __repr__(self) -> str:
        components = counted(len(self.regression.effects), "component")
        return f"Coefficients from {components}:\n{self.coef().to_string(max_rows=30)}"


@frozen(eq=False, repr=False)
class PlsFitWithDomain(PlsFit):
    """A fit that knows enough of its training rows for `applicability()`."""

    domain: Domain

    @property
    def space(self) -> Space:
        width, found = len(self.predictors), self.regression
        return Space(self.means[:width], found.scale[:width], found.rotation, self.domain)

    def of_synthetic_rows(self, dropped: int, weight_means: tuple[float, float] | None) -> PlsFit:
        return PlsFit(self.predictors, self.outcomes, self.means, self.regression, self.present)
