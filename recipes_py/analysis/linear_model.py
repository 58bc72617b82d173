"""`lm()`: linear regression with its inference and diagnostics."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import one_of, optional
from recipes_py.columns.frames import Name, as_frame, own_copy, with_columns
from recipes_py.columns.libraries import as_given
from recipes_py.columns.weights import CaseWeights, Weights, check_case_weights, importance_weights
from recipes_py.errors import ArgumentError, located
from recipes_py.models.core.inputs import formula_batch
from recipes_py.models.core.model import Model
from recipes_py.models.core.model_fit import ModelFit
from recipes_py.models.core.spec import learner_of
from recipes_py.models.linear.lm import LmFit
from recipes_py.models.linear.specs import linear_reg
from recipes_py.plots import regression

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def lm(formula: str, data: pd.DataFrame, weights: Name | CaseWeights | None = None) -> LinearModel:
    """Fit a linear model by least squares.

    The formula is R's: `a:b`, `a*b`, `a/b`, `(a + b)^2`, `.`, `- 1`, and calls such as `log(x)`,
    `I(x^2)`, `factor(x)` and `poly(x, 2)`. Dummy terms are named as `step_dummy` names them. Rows
    with missing values are dropped, and counted in a warning.

    >>> lm("Sepal.Length ~ Species", data=load_dataset("iris")).coef().round(3).to_dict()
    {'(Intercept)': 5.006, 'Species_versicolor': 0.93, 'Species_virginica': 1.582}
    """
    with located("lm"):
        frame, learner = as_frame(data), evolve(learner_of(linear_reg()), name="lm")
        if isinstance(weights, str | int):
            weights = importance_weights(weights)
        weights = optional(check_case_weights)("weights", weights)
        batch, matrix = formula_batch(formula, frame, weights, learner.mode, learner.engine)
    return LinearModel(
        learner.fit(batch, matrix), formula, own_copy(frame).take(batch.ids), batch.weights
    )


@frozen(eq=False, repr=False)
class LinearModel:
    """What `lm()` returns. An aliased term has a missing estimate."""

    _model: Model
    formula: str
    _data: pd.DataFrame
    _weights: Weights | None

    def coef(self) -> pd.Series[float]:
        """The estimates by term."""
        return self._fit.coef()

    def summary(self) -> str:
        """The report of R's `summary()`."""
        return self._fit.summary(f"lm(formula = {self.formula})")

    def tidy(self, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
        """`term`, `estimate`, `std.error`, `statistic`, `p.value`; and `conf.low`, `conf.high`."""
        return self._fit.tidy(conf_int, conf_level)

    def glance(self) -> pd.DataFrame:
        """One row: `r.squared`, `sigma`, the F `statistic`, `AIC` and the rest of broom's."""
        return self._fit.glance()

    def predict(
        self, new_data: pd.DataFrame | None = None, type: str = "numeric", level: float = 0.95
    ) -> pd.DataFrame:
        """`.pred`; or `.pred_lower` and `.pred_upper` for "conf_int" and "pred_int"."""
        return ModelFit(self._model).predict(
            self._data if new_data is None else new_data, type, level=level
        )

    def augment(self, new_data: pd.DataFrame | None = None) -> pd.DataFrame:
        """The rows that were fitted, then `.fitted`, `.resid`, `.hat`, `.sigma`, `.cooksd` and
        `.std.resid`. New data gets `.fitted`, and `.resid` if it has the outcome.
        """
        if new_data is None:
            return with_columns(self._data, self._diagnostics(), front=False)
        frame = as_frame(new_data, "new_data")
        bare = frame.drop(columns=[".pred", ".resid"], errors="ignore")
        new = ModelFit(self._model).augment(bare).filter(items=[".pred", ".resid"])
        new = new.rename(columns={".pred": ".fitted"})
        return as_given(with_columns(frame, new, front=False), new_data)

    def autoplot(self, type: str = "residuals", *, term: Name | None = None) -> Figure:
        """A check on the fit.

        "residuals" are drawn against the fitted values, "qq" against normal quantiles, and
        "observed" against predicted. "t_test" shows a `term`'s t statistic, by default the last's,
        on the distribution that it would have if the coefficient were 0.
        """
        if one_of("residuals", "qq", "observed", "t_test")("type", type) == "t_test":
            table = self.tidy().dropna().set_index("term")
            if table.empty:
                raise ArgumentError("No term has a t statistic: the fit leaves no residuals.")
            name = table.index[-1] if term is None else one_of(*table.index)("term", term)
            row: Any = table.loc[name]
            return regression.t_plot(name, row["statistic"], self._fit.df_residual, row["p.value"])
        fitted, residuals, *_, standardised = self._diagnostics().to_numpy().T
        if type == "qq":
            return regression.qq_plot(standardised)
        if type == "observed":
            return regression.observed_plot(fitted, fitted + residuals, self._model.outcomes[0])
        return regression.residuals_plot(fitted, residuals)

    def _diagnostics(self) -> pd.DataFrame:
        fit, matrix = self._fit, self._model.matrix
        assert matrix is not None
        x = matrix.values(self._data)
        fitted, hat = fit.predict(x), fit.leverage(x)
        residuals = np.asarray(matrix.outcomes_in(self._data), dtype=float)[:, 0] - fitted
        # A row that the fit must pass through has no residual to judge.
        hat = np.where(hat > 1 - 1e-10, 1, hat)
        free = np.where(hat == 1, np.nan, 1 - hat)
        with np.errstate(divide="ignore", invalid="ignore"):
            standardised = residuals / (fit.sigma * np.sqrt(free))
            without = np.sqrt(
                (fit.rss - np.nan_to_num(residuals**2 / free)) / (fit.df_residual - 1)
            )
        return pd.DataFrame(
            {
                ".fitted": fitted,
                ".resid": residuals,
                ".hat": hat,
                ".sigma": without,
                ".cooksd": standardised**2 * hat / free / max(fit.rank, 1),
                ".std.resid": standardised,
            }
        )

    @property
    def _fit(self) -> LmFit:
        assert isinstance(self._model.fit, LmFit)
        return self._model.fit

    def __repr__(self) -> str:
        return f"lm({self.formula!r})\n\n{self._fit!r}"
