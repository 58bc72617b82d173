"""`pcr()` and `plsr()`, as R's pls package has them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.analysis.validation import (
    Method,
    Path,
    Segmented,
    Validation,
    segment_rows,
)
from recipes_py.arguments import flag, number, one_of, optional, whole
from recipes_py.columns.frames import Name, Names, as_frame
from recipes_py.columns.libraries import as_given
from recipes_py.columns.value_checks import columns_where
from recipes_py.columns.weights import CaseWeights, check_case_weights
from recipes_py.errors import ArgumentError, InputError, Text, listed, located
from recipes_py.formula.model_matrix import ModelMatrix
from recipes_py.models.core.inputs import formula_batch
from recipes_py.models.core.model import on_usable_rows, prediction_columns
from recipes_py.models.linear.lm import Lm
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.plots.regression import validation_plot
from recipes_py.rng import stream_for
from recipes_py.steps.components.linear import warn_of_rank
from recipes_py.steps.scaling import divisors
from recipes_py.tuning.selection import position_of_outcome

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
    weights: CaseWeights | None = None,
) -> LatentRegression:
    """Principal component regression, for every number of components up to `ncomp`.

    The formula is as in `lm()`; `cbind(a, b) ~ .` has several outcomes. `scale` standardises the
    predictors, within each segment too. `validation="CV"` deals the rows at random into `segments`;
    "LOO" leaves out each row in turn. `weights` is `frequency_weights()` or `importance_weights()`.

    >>> train = initial_split(load_dataset("hitters").dropna(), seed=13).training()
    >>> fit = pcr("Salary ~ .", data=train, scale=True, validation="CV", seed=1)
    >>> fit.rmsep().head(2).round(1)
       ncomp     CV  adjCV
    0      0  456.9  456.9
    1      1  372.0  371.5
    """
    return _fit("pcr", formula, data, ncomp, scale, validation, segments, seed, weights)


def plsr(
    formula: str,
    data: pd.DataFrame,
    *,
    ncomp: int | None = None,
    scale: bool = False,
    validation: Literal["none", "CV", "LOO"] = "none",
    segments: int = 10,
    seed: int | None = None,
    weights: CaseWeights | None = None,
) -> LatentRegression:
    """Partial least squares regression, of one outcome or several, with `pcr()`'s arguments."""
    return _fit("plsr", formula, data, ncomp, scale, validation, segments, seed, weights)


@frozen(kw_only=True, eq=False, repr=False)
class LatentRegression:
    """What `pcr()` and `plsr()` return. Where `ncomp` is not given, it is all the components."""

    method: Method
    _matrix: ModelMatrix
    _path: Path
    _outcomes: Names
    _train_msep: Floats
    """For each outcome, with 0 components and upwards."""
    _validations: tuple[Validation, ...]
    _seed: int | None

    @property
    def ncomp(self) -> int:
        """The number of components that were fitted."""
        return len(self._path.x_explained)

    def predict(self, new_data: pd.DataFrame, ncomp: int | None = None) -> pd.DataFrame:
        """`.pred`, or each `.pred_<outcome>`, from the model with `ncomp` components."""
        frame, one = as_frame(new_data, "new_data"), self._path.with_models(self._position(ncomp))
        values = self._matrix.predicting(frame, lambda x: on_usable_rows(x, one.predict, False)[0])
        columns = prediction_columns(values, "numeric", (), self._outcomes)
        return as_given(pd.DataFrame(columns, index=frame.index), new_data, ())

    def coef(
        self, ncomp: int | None = None, *, intercept: bool = False, original_units: bool = False
    ) -> pd.Series[float] | pd.DataFrame:
        """The coefficients by term; for several outcomes, a frame with a column for each.

        As in R, after `scale=True` they are per standard deviation of each predictor;
        `original_units` gives them per unit instead.
        """
        units = 1 if flag("original_units", original_units) else self._path.scale
        columns = [
            np.append(fits.levels - fits.anchor @ fits.slopes, fits.slopes[:, 0] * units)
            for fits in self._path.with_models(self._position(ncomp)).by_outcome
        ]
        terms = pd.DataFrame(
            np.array(columns).T, ["(Intercept)", *self._matrix.names], list(self._outcomes)
        )
        terms = terms if flag("intercept", intercept) else terms.iloc[1:]
        return terms if len(columns) > 1 else terms.iloc[:, 0].rename(None)

    def rmsep(self) -> pd.DataFrame:
        """Root mean squared error by `ncomp`, from 0: `CV` and `adjCV`, or unvalidated, `train`.

        Several outcomes stand one below another, with an `.outcome` column.
        """
        return self._by_ncomp({name: np.sqrt(msep) for name, msep in self._mseps().items()})

    def msep(self) -> pd.DataFrame:
        """The squares of `rmsep()`."""
        return self._by_ncomp(self._mseps())

    def r2(self) -> pd.DataFrame:
        """The share of the outcome's variance that is predicted, by `ncomp`."""
        name, msep = next(iter(self._mseps().items()))
        return self._by_ncomp({name: 1 - msep / self._train_msep[:, :1]})

    def explained_variance(self) -> pd.DataFrame:
        """The cumulative percent of variance explained in `X` and in each outcome, in training."""
        explained = 100 - 100 * self._train_msep[:, 1:] / self._train_msep[:, :1]
        columns = np.arange(1, self.ncomp + 1), self._path.x_explained.cumsum(), *explained
        table = pd.DataFrame(dict(enumerate(columns)))
        return table.set_axis(["ncomp", "X", *self._outcomes], axis=1)

    def select_ncomp(
        self,
        method: str = "randomization",
        *,
        nperm: int = 999,
        alpha: float = 0.01,
        outcome: Name | None = None,
    ) -> int:
        """The fewest components that validation cannot tell from the best, for one `outcome`.

        "onesigma" takes the first within one standard error. "randomization", R's default, takes
        the first that a sign-flipping test of `nperm` draws does not reject at level `alpha`; it
        draws from the fit's `seed`.
        """
        one_of("randomization", "onesigma")("method", method)
        if not self._validations:
            raise ArgumentError('select_ncomp() needs a fit with validation="CV" or "LOO".')
        validation = self._validations[position_of_outcome(self._outcomes, outcome)]
        if method == "onesigma":
            return validation.within_one_sigma()
        nperm, alpha = whole(1)("nperm", nperm), number(0, 1, exclusive=True)("alpha", alpha)
        return validation.not_rejected(nperm, alpha, stream_for(self._seed))

    def validationplot(self, val_type: str = "RMSEP") -> Figure:
        """A plot of "RMSEP", "MSEP" or "R2" against the number of components, for each outcome."""
        tables = {"RMSEP": self.rmsep, "MSEP": self.msep, "R2": self.r2}
        table = tables[one_of(*tables)("val_type", val_type)]()
        return validation_plot(self._by_outcome(table), val_type)

    def summary(self) -> str:
        """The validation errors and the variance explained, laid out as R's."""
        rows, several = self._path.summary.rows, len(self._outcomes) > 1
        lines = [
            f"Data: \tX dimension: {rows} {len(self._path.scale)}",
            f"\tY dimension: {rows} {len(self._outcomes)}",
            f"Fit method: {self.method}",
            f"Number of components considered: {self.ncomp}",
        ]
        labels = [f"{count} comps" for count in range(1, self.ncomp + 1)]
        if self._validations:
            lines += [
                "",
                "VALIDATION: RMSEP",
                f"Cross-validated using {self._validations[0].label}.",
            ]
            for name, table in self._by_outcome(self.rmsep()).items():
                errors = table.iloc[:, 1:].T.set_axis(["(Intercept)", *labels], axis=1)
                lines += ["", f"Response: {name}"] if several else []
                lines.append(errors.to_string(float_format="{:#.4g}".format, line_width=80))
        explained = self.explained_variance().iloc[:, 1:].T.set_axis(labels, axis=1)
        lines += ["", "TRAINING: % variance explained"]
        lines.append(explained.to_string(float_format="{:.2f}".format, line_width=80))
        return Text("\n".join(line.rstrip(" \\") for line in "\n".join(lines).splitlines()))

    def _mseps(self) -> dict[str, Floats]:
        if not self._validations:
            return {"train": self._train_msep}
        pairs = zip(self._validations, self._train_msep, strict=True)
        adjusted = np.array([each.adjusted(train) for each, train in pairs])
        return {"CV": np.array([each.msep for each in self._validations]), "adjCV": adjusted}

    def _by_ncomp(self, columns: dict[str, Floats]) -> pd.DataFrame:
        counts, outcomes = np.arange(self.ncomp + 1), pd.Index(self._outcomes)
        table = pd.DataFrame({"ncomp": np.tile(counts, len(outcomes))})
        if len(outcomes) > 1:
            table[".outcome"] = outcomes.repeat(len(counts))
        return table.assign(**{name: values.ravel() for name, values in columns.items()})

    def _by_outcome(self, table: pd.DataFrame) -> dict[Name, pd.DataFrame]:
        size, bare = self.ncomp + 1, table.drop(columns=".outcome", errors="ignore")
        return {name: bare[at * size : (at + 1) * size] for at, name in enumerate(self._outcomes)}

    def _position(self, ncomp: int | None) -> Positions:
        return np.array([self.ncomp if ncomp is None else whole(0, self.ncomp)("ncomp", ncomp)])

    def __repr__(self) -> str:
        checked = (
            f", cross-validated using {self._validations[0].label}" if self._validations else ""
        )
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
    weights: CaseWeights | None,
) -> LatentRegression:
    with located(method):
        asked, scale = optional(whole(1))("ncomp", ncomp), flag("scale", scale)
        one_of("none", "CV", "LOO")("validation", validation)
        weights = optional(check_case_weights)("weights", weights)
        batch, matrix = formula_batch(formula, as_frame(data), weights, "regression", Lm())
        # Segments are dealt by observation, so a row's repeats may fall in several.
        batch = batch if validation == "none" else batch.repeated()
        held, width = segment_rows(len(batch), validation, segments, seed), len(batch.predictors)
        segmented = Segmented(batch, held, method, scale)
        most = min(batch.observations - 1 - max(map(len, held), default=0), width)
        path, train_msep = segmented.fit(min(asked or most, max(most, 0)))
        if scale:
            divisors(path.summary.take(np.arange(width)), matrix.names)
        if flat := columns_where(path.summary.constant[None, width:], batch.outcomes):
            raise InputError(f"the outcome {listed(flat)} is constant.")
        if not (count := len(path.x_explained)):
            raise InputError("there are too few rows, or no predictor varies.")
        if asked and count < asked:
            warn_of_rank(asked, count)
        validations = segmented.validate(count) if held else ()
    return LatentRegression(
        method=method,
        matrix=matrix,
        path=path,
        outcomes=batch.outcomes,
        train_msep=train_msep,
        validations=validations,
        seed=seed,
    )
