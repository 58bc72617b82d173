"""`lm()`: linear regression with its inference and diagnostics."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import must_be, number, one_of, optional
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Frame, Name, as_frame, column_of, snapshot, with_columns
from recipes_py.columns.libraries import as_given
from recipes_py.columns.weights import CaseWeights, check_case_weights, importance_weights
from recipes_py.errors import ArgumentError, located
from recipes_py.models.core.engine import engine_at_work
from recipes_py.models.core.inputs import formula_batch
from recipes_py.models.core.model import FittedModel
from recipes_py.models.core.model_fit import ModelFit
from recipes_py.models.core.spec import resolved_model_of
from recipes_py.models.linear.anova import comparison_table, sequential_table
from recipes_py.models.linear.inference import by_response, coefficient_table
from recipes_py.models.linear.lm import Lm, LmFit, SeveralLmFit
from recipes_py.models.linear.residuals import Residuals
from recipes_py.models.linear.specs import linear_reg
from recipes_py.numerics.arrays import Floats
from recipes_py.plots import regression
from recipes_py.verbs import Public

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_POINTS = 100_000
"""If frequency weights sum to more than this, plots show an even sample of the points."""


def lm(formula: str, data: Frame, weights: Name | CaseWeights | None = None) -> LinearModel:
    """Fit a linear model by least squares.

    The formula is R's: `a:b`, `a*b`, `a/b`, `(a + b)^2`, `.`, `- 1`, and calls such as `log(x)`,
    `I(x^2)`, `factor(x)` and `poly(x, 2)`. Dummy terms are named as `step_dummy` names them. Rows
    with missing values are dropped, and counted in a warning. `cbind(a, b) ~ x` fits several
    outcomes.

    `weights` names a column of R's weights, to which each row's variance is inversely proportional.
    For a column that counts repeated rows, give `frequency_weights("n")`.

    With `weights`, a row's variance is inversely proportional to its weight, as in R. A prediction
    interval for new data is for a row of weight 1.

    >>> lm("Sepal.Length ~ Species", data=load_dataset("iris")).coef().round(3).to_dict()
    {'(Intercept)': 5.006, 'Species_versicolor': 0.93, 'Species_virginica': 1.582}
    """
    with located("lm"):
        frame, resolved = as_frame(data), evolve(resolved_model_of(linear_reg()), name="lm")
        if isinstance(weights, str | int):
            weights = importance_weights(weights)
        weights = optional(check_case_weights)("weights", weights)
        batch, matrix = formula_batch(formula, frame, weights, resolved.mode, resolved.engine)
    with engine_at_work("lm"):
        model = resolved.fitted(Lm().weighted_least_squares(batch), batch, matrix, None)
    return LinearModel(model, formula, snapshot(frame).take(batch.ids), batch.bare())


@frozen(eq=False, repr=False)
class LinearModel(Public):
    """What `lm()` returns. An aliased term has a missing estimate."""

    _model: FittedModel
    formula: str
    _data: pd.DataFrame
    _rows: Batch
    """The outcomes and weights of `_data`."""

    def coef(self) -> Any:
        """Return the estimates by term: a series, or for several outcomes a frame with a column
        each.
        """
        return self._fit.coef()

    def summary(self) -> str:
        """Return the report of R's `summary()`."""
        weights = ""
        if given := self._rows.weights:
            weights = f", weights = {given.column if given.frequency else given.column.name}"
        return self._fit.summary(f"lm(formula = {self.formula}{weights})")

    def tidy(
        self,
        conf_int: bool = False,
        conf_level: float = 0.95,
        *,
        vcov: str | None = None,
        cluster: Name | None = None,
    ) -> pd.DataFrame:
        """Return each `term` with its `estimate`, `std.error`, `statistic` and `p.value`.

        `conf_int` adds `conf.low` and `conf.high`. `vcov`, from "HC0" to "HC3", allows for unequal
        variances as sandwich's `vcovHC` does. `cluster` names a column of the data within whose
        groups errors may be correlated. The standard errors are then `vcovCL`'s, "HC1" by default
        or else "HC0", and the tests have one degree of freedom fewer than there are clusters.

        >>> fit = lm("Sepal.Length ~ Petal.Length", data=load_dataset("iris"))
        >>> fit.tidy(vcov="HC3")["std.error"].round(4).tolist()
        [0.0751, 0.0195]
        """
        if vcov is None and cluster is None:
            return self._fit.tidy(conf_int, conf_level)
        tables = []
        with located("lm"):
            vcov = optional(one_of("HC0", "HC1", "HC2", "HC3"))("vcov", vcov) or "HC1"
            if not isinstance(cluster, str | int | None):
                raise must_be("cluster", "the name of one column", cluster, wrong_type=True)
            groups = None if cluster is None else column_of(self._data, cluster, "cluster")
            for each in self._residuals():
                errors, df = (
                    each.robust_errors(vcov)
                    if groups is None
                    else each.clustered_errors(vcov, groups)
                )
                tables.append(coefficient_table(each.fit.coef(), errors, df, conf_int, conf_level))
        return by_response(tables, self._model.outcomes)

    def anova(self, *others: LinearModel) -> pd.DataFrame:
        """Return F tests of each term after those before it, or of each model, with broom's
        columns.

        Models are compared in turn. They must be nested, and fitted to the same rows.

        >>> iris = load_dataset("iris")
        >>> smaller = lm("Sepal.Length ~ Petal.Length", iris)
        >>> larger = lm("Sepal.Length ~ Petal.Length + Species", iris)
        >>> smaller.anova(larger)["statistic"].round(2).tolist()
        [nan, 34.32]
        """
        with located("anova"):
            if not others:
                assert self._model.matrix is not None
                tables = [sequential_table(fit, self._model.matrix) for fit in self._fits]
                return by_response(tables, self._model.outcomes)
            for other in others:
                self._require_same_rows(other)
            formulas = [each.formula for each in (self, *others)]
            by_outcome = zip(*[each._residuals() for each in (self, *others)], strict=True)
            tables = [comparison_table(formulas, each) for each in by_outcome]
        return by_response(tables, self._model.outcomes)

    def glance(self) -> pd.DataFrame:
        """Return one row:

        `r.squared`, `sigma`, the F `statistic`, `AIC` and the rest of broom's.
        """
        return self._fit.glance()

    def predict(
        self, new_data: Frame | None = None, type: str = "numeric", level: float = 0.95
    ) -> pd.DataFrame:
        """Return `.pred`, or `.pred_lower` and `.pred_upper` for "conf_int" and "pred_int".

        As in R, a prediction interval is for a weight of 1; without `new_data`, for the row's own.
        """
        weights = self._rows.weights
        if new_data is None and type == "pred_int" and weights and not weights.frequency:
            level = number(0, 1, exclusive=True)("level", level)
            limits = self._fit.interval(self._x, level, of_mean=False, weights=weights.values)
            return self._model.prediction_frame(limits, type, self._data.index)
        return ModelFit(self._model).predict(
            self._data if new_data is None else new_data, type, level=level
        )

    def augment(self, new_data: Frame | None = None) -> pd.DataFrame:
        """Return the fitted rows with `.fitted`, `.resid`, `.hat`, `.sigma`, `.cooksd` and
        `.std.resid`.

        New data gets `.fitted`, and `.resid` if it has the outcome. With frequency weights, the
        figures are those of one copy of the row. Several outcomes have a set each, such as
        `.fitted_fat`.
        """
        outcomes = self._model.outcomes
        endings = [f"_{name}" for name in outcomes] if len(outcomes) > 1 else [""]
        if new_data is None:
            pairs = zip(self._residuals(), endings, strict=True)
            tables = [each.diagnostics().add_suffix(ending) for each, ending in pairs]
            return with_columns(self._data, pd.concat(tables, axis=1), front=False)
        frame = as_frame(new_data, "new_data")
        names = [stem + ending for stem in (".pred", ".resid") for ending in endings]
        new = ModelFit(self._model).augment(frame.drop(columns=names, errors="ignore"))
        new = new.filter(items=names).rename(columns={f".pred{e}": f".fitted{e}" for e in endings})
        return as_given(with_columns(frame, new, front=False), new_data)

    def autoplot(
        self,
        type: str = "residuals",
        *,
        term: Name | None = None,
        outcome: Name | None = None,
        ax: Axes | None = None,
    ) -> Figure:
        """Plot a check on the fit.

        "residuals" are drawn against the fitted values, "qq" against normal quantiles, and
        "observed" against predicted. "t_test" shows a `term`'s t statistic, by default the last's,
        on the distribution that it would have if the coefficient were 0. With several outcomes,
        name one.
        """
        outcomes = self._model.outcomes
        if outcome is not None or len(outcomes) > 1:
            outcome = one_of(*outcomes)("outcome", outcome)
        at = 0 if outcome is None else outcomes.index(outcome)
        fit = self._fits[at]
        if one_of("residuals", "qq", "observed", "t_test")("type", type) == "t_test":
            table = fit.tidy().dropna().set_index("term")
            if table.empty:
                raise ArgumentError("No term has a t statistic: the fit leaves no residuals.")
            name = table.index[-1] if term is None else one_of(*table.index)("term", term)
            row: Any = table.loc[name]
            return regression.t_plot(name, row["statistic"], fit.df_residual, row["p.value"], ax=ax)
        points = self._residuals()[at].diagnostics().to_numpy()
        if (weights := self._rows.weights) and weights.frequency:
            count = min(fit.rows, max(_MOST_POINTS, len(points)))
            ranks = (np.arange(count) + 0.5) * (fit.rows / count)
            points = points[np.searchsorted(np.cumsum(weights.values), ranks)]
        fitted, residuals, *_, standardised = points.T
        if type == "qq":
            return regression.qq_plot(standardised, ax=ax)
        if type == "observed":
            return regression.observed_plot(fitted, fitted + residuals, outcomes[at], ax=ax)
        return regression.residuals_plot(fitted, residuals, ax=ax)

    def _require_same_rows(self, other: LinearModel) -> None:
        if not isinstance(other, LinearModel):
            raise must_be("others", "fits made by lm()", other, wrong_type=True)
        ours, theirs = self._rows, other._rows
        both = f"{self.formula!r} and {other.formula!r}"
        if len(ours) != len(theirs):
            raise ArgumentError(
                f"{both} were fitted to different rows ({len(ours):,} and {len(theirs):,}). If one "
                "has a column with missing values, drop those rows before fitting either."
            )
        if not np.array_equal(ours.y, theirs.y):
            raise ArgumentError(f"{both} were fitted to different rows, or different outcomes.")
        first, second = [
            np.ones(len(ours)) if each.w is None else each.w for each in (ours, theirs)
        ]
        if ours.observations != theirs.observations or not np.array_equal(first, second):
            raise ArgumentError(f"{both} were fitted with different weights.")

    def _residuals(self) -> list[Residuals]:
        x, rows = self._x, self._rows
        y = rows.y.reshape(len(x), -1)
        return [Residuals(fit, x, y[:, at], rows.weights) for at, fit in enumerate(self._fits)]

    @property
    def _x(self) -> Floats:
        assert self._model.matrix is not None
        return self._model.matrix.values(self._data)

    @property
    def _fit(self) -> LmFit | SeveralLmFit:
        assert isinstance(self._model.fit, LmFit | SeveralLmFit)
        return self._model.fit

    @property
    def _fits(self) -> tuple[LmFit, ...]:
        return self._fit.fits if isinstance(self._fit, SeveralLmFit) else (self._fit,)

    def __repr__(self) -> str:
        return f"lm({self.formula!r})\n\n{self._fit!r}"
