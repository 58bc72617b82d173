"""`pcr()` and `plsr()`, as R's pls package has them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.analysis.validation import (
    Method,
    Segmented,
    Validation,
    fit_path,
    mean_squared_errors,
    segment_rows,
)
from recipes_py.arguments import flag, number, one_of, optional, whole
from recipes_py.columns.frames import as_frame
from recipes_py.columns.libraries import as_given
from recipes_py.columns.model_matrix import ModelMatrix, model_frame
from recipes_py.errors import ArgumentError, InputError, Text, located
from recipes_py.models.engine import LinearFits
from recipes_py.models.model_fit import where_finite
from recipes_py.numerics.arrays import Floats
from recipes_py.plots.regression import validation_plot
from recipes_py.steps.components import warn_of_rank
from recipes_py.steps.scaling import divisors
from recipes_py.stream import stream_for

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def pcr(
    formula: str,
    data: pd.DataFrame,
    *,
    ncomp: int | None = None,
    scale: bool = False,
    validation: Literal["none", "CV", "LOO"] = "none",
    segments: int = 10,
    seed: int | None = None,
) -> LatentRegression:
    """Principal component regression, for every number of components up to `ncomp`.

    The formula is as in `lm()`. `scale` standardises the predictors, within each segment too.
    `validation="CV"` deals the rows at random into `segments`; "LOO" leaves out each row in turn.

    >>> train = initial_split(load_dataset("hitters").dropna(), seed=13).training()
    >>> fit = pcr("Salary ~ .", data=train, scale=True, validation="CV", seed=1)
    >>> fit.rmsep().head(2).round(1)
       ncomp     CV  adjCV
    0      0  456.9  456.9
    1      1  372.0  371.5
    """
    return _fit("pcr", formula, data, ncomp, scale, validation, segments, seed)


def plsr(
    formula: str,
    data: pd.DataFrame,
    *,
    ncomp: int | None = None,
    scale: bool = False,
    validation: Literal["none", "CV", "LOO"] = "none",
    segments: int = 10,
    seed: int | None = None,
) -> LatentRegression:
    """Partial least squares regression of one outcome. The arguments are those of `pcr()`."""
    return _fit("plsr", formula, data, ncomp, scale, validation, segments, seed)


@frozen(kw_only=True, eq=False, repr=False)
class LatentRegression:
    """What `pcr()` and `plsr()` return. Where `ncomp` is not given, it is all the components."""

    method: Method
    _matrix: ModelMatrix
    _fits: LinearFits
    """For 0 components and upwards."""
    _scale: Floats
    _x_explained: Floats
    _train_msep: Floats
    _rows: int
    _validation: Validation | None
    _seed: int | None

    @property
    def ncomp(self) -> int:
        """The number of components that were fitted."""
        return len(self._x_explained)

    def predict(self, new_data: pd.DataFrame, ncomp: int | None = None) -> pd.DataFrame:
        """`.pred` for each row of new data, from the model with `ncomp` components."""
        frame, fits, at = as_frame(new_data, "new_data"), self._fits, [self._position(ncomp)]
        one = LinearFits(fits.anchor, fits.levels[at], fits.slopes[:, at])
        values = self._matrix.predicting(frame, lambda x: where_finite(x, one.predict, axis=1)[0])
        return as_given(pd.DataFrame({".pred": values}, index=frame.index), new_data, ())

    def coef(
        self, ncomp: int | None = None, *, intercept: bool = False, original_units: bool = False
    ) -> pd.Series[float]:
        """The coefficients by term.

        As in R, after `scale=True` they are per standard deviation of each predictor;
        `original_units` gives them per unit instead.
        """
        at = self._position(ncomp)
        slopes = self._fits.slopes[:, at]
        at_zero = self._fits.levels[at] - self._fits.anchor @ slopes
        slopes = slopes if flag("original_units", original_units) else slopes * self._scale
        terms = pd.Series(np.append(at_zero, slopes), ["(Intercept)", *self._matrix.names])
        return terms if flag("intercept", intercept) else terms.iloc[1:]

    def rmsep(self) -> pd.DataFrame:
        """Root mean squared error by `ncomp`, from 0: `CV` and `adjCV`, or unvalidated, `train`."""
        return self._by_ncomp({name: np.sqrt(msep) for name, msep in self._mseps().items()})

    def msep(self) -> pd.DataFrame:
        """The squares of `rmsep()`."""
        return self._by_ncomp(self._mseps())

    def r2(self) -> pd.DataFrame:
        """The share of the outcome's variance that is predicted, by `ncomp`."""
        name, msep = next(iter(self._mseps().items()))
        return self._by_ncomp({name: 1 - msep / self._train_msep[0]})

    def explained_variance(self) -> pd.DataFrame:
        """The cumulative percent of variance explained in `X` and in the outcome, in training."""
        explained = 100 - 100 * self._train_msep[1:] / self._train_msep[0]
        columns = np.arange(1, self.ncomp + 1), self._x_explained.cumsum(), explained
        table = pd.DataFrame(dict(enumerate(columns)))
        return table.set_axis(["ncomp", "X", self._matrix.outcome], axis=1)

    def select_ncomp(
        self, method: str = "randomization", *, nperm: int = 999, alpha: float = 0.01
    ) -> int:
        """The fewest components that validation cannot tell from the best.

        "onesigma" takes the first within one standard error. "randomization", R's default, takes
        the first that a sign-flipping test of `nperm` draws does not reject at level `alpha`; it
        draws from the fit's `seed`.
        """
        one_of("randomization", "onesigma")("method", method)
        if self._validation is None:
            raise ArgumentError('select_ncomp() needs a fit with validation="CV" or "LOO".')
        if method == "onesigma":
            return self._validation.within_one_sigma()
        nperm, alpha = whole(1)("nperm", nperm), number(0, 1, exclusive=True)("alpha", alpha)
        return self._validation.not_rejected(nperm, alpha, stream_for(self._seed))

    def validationplot(self, val_type: str = "RMSEP") -> Figure:
        """A plot of "RMSEP", "MSEP" or "R2" against the number of components."""
        tables = {"RMSEP": self.rmsep, "MSEP": self.msep, "R2": self.r2}
        table = tables[one_of(*tables)("val_type", val_type)]()
        return validation_plot(table, val_type, self._matrix.outcome)

    def summary(self) -> str:
        """The validation errors and the variance explained, laid out as R's."""
        lines = [
            f"Data: \tX dimension: {self._rows} {len(self._scale)}",
            f"\tY dimension: {self._rows} 1",
            f"Fit method: {self.method}",
            f"Number of components considered: {self.ncomp}",
        ]
        labels = [f"{count} comps" for count in range(1, self.ncomp + 1)]
        if self._validation is not None:
            errors = self.rmsep().iloc[:, 1:].T.set_axis(["(Intercept)", *labels], axis=1)
            lines += ["", "VALIDATION: RMSEP", f"Cross-validated using {self._validation.label}."]
            lines.append(errors.to_string(float_format="{:#.4g}".format, line_width=80))
        explained = self.explained_variance().iloc[:, 1:].T.set_axis(labels, axis=1)
        lines += ["", "TRAINING: % variance explained"]
        lines.append(explained.to_string(float_format="{:.2f}".format, line_width=80))
        return Text("\n".join(line.rstrip(" \\") for line in "\n".join(lines).splitlines()))

    def _mseps(self) -> dict[str, Floats]:
        if self._validation is None:
            return {"train": self._train_msep}
        return {"CV": self._validation.msep, "adjCV": self._validation.adjusted(self._train_msep)}

    def _by_ncomp(self, columns: dict[str, Floats]) -> pd.DataFrame:
        return pd.DataFrame({"ncomp": np.arange(self.ncomp + 1), **columns})

    def _position(self, ncomp: int | None) -> int:
        return self.ncomp if ncomp is None else int(whole(0, self.ncomp)("ncomp", ncomp))

    def __repr__(self) -> str:
        checked = f", cross-validated using {self._validation.label}" if self._validation else ""
        return f"{self.method}({self._matrix.formula!r}): {self.ncomp} components{checked}"


def _fit(
    method: Method,
    formula: str,
    data: pd.DataFrame,
    ncomp: int | None,
    scale: bool,
    validation: str,
    segments: int,
    seed: int | None,
) -> LatentRegression:
    with located(method):
        asked, scale = optional(whole(1))("ncomp", ncomp), flag("scale", scale)
        one_of("none", "CV", "LOO")("validation", validation)
        rows = model_frame(formula, data)
        y = rows.numeric_outcome()
        held = segment_rows(len(y), validation, segments, seed)
        segmented = Segmented(rows.x, y, held)
        most = min(len(y) - 1 - max(map(len, held), default=0), rows.x.shape[1])
        whole_summary = segmented.summary()
        predictors = whole_summary.take(np.arange(rows.x.shape[1]))
        spreads = divisors(predictors, rows.matrix.names) if scale else np.ones(rows.x.shape[1])
        if whole_summary.constant[-1]:
            raise InputError(f"the outcome {rows.matrix.outcome!r} is constant.")
        fits, explained = fit_path(whole_summary, method, min(asked or most, max(most, 0)), scale)
        if not len(explained):
            raise InputError("there are too few rows, or no predictor varies.")
        if asked and len(explained) < asked:
            warn_of_rank(asked, len(explained))
        checked = segmented.validate(whole_summary, method, len(explained), scale) if held else None
    return LatentRegression(
        method=method,
        matrix=rows.matrix,
        fits=fits,
        scale=spreads,
        x_explained=explained,
        train_msep=mean_squared_errors(whole_summary, fits),
        rows=len(y),
        validation=checked,
        seed=seed,
    )
