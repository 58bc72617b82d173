"""What `pcr()` and `plsr()` return: predictions, coefficients and validation errors."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.analysis.jackknife import Jackknife
from recipes_py.analysis.latent_space import LatentSpace
from recipes_py.analysis.validation import Validation, coefficients
from recipes_py.arguments import flag, number, one_of, whole
from recipes_py.columns.frames import Frame, Name, Names, as_frame
from recipes_py.columns.libraries import as_given
from recipes_py.errors import ArgumentError, Text
from recipes_py.models.core.model import on_usable_rows
from recipes_py.modes.regression import NumericPredictions
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.plots.regression import validation_plot
from recipes_py.rng import stream_for
from recipes_py.storage.archive import FilePath
from recipes_py.storage.objects import SavedAsItself, save_object
from recipes_py.tuning.selection import position_of_outcome

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@frozen(kw_only=True, eq=False, repr=False)
class LatentRegression(LatentSpace, SavedAsItself):
    """What `pcr()` and `plsr()` return. Where `ncomp` is not given, it is all the components."""

    _rows: int
    _outcomes: Names
    _train_msep: Floats
    """For each outcome, with 0 components and upwards."""
    _validations: tuple[Validation, ...]
    _jackknife: Jackknife | None
    _seed: int | None

    def predict(self, new_data: Frame, ncomp: int | None = None) -> pd.DataFrame:
        """Return `.pred`, or each `.pred_<outcome>`, from the model with `ncomp` components."""
        frame, one = as_frame(new_data, "new_data"), self._path.with_models(self._position(ncomp))
        values = self._matrix.predicting(frame, lambda x: on_usable_rows(x, one.predict, False)[0])
        columns = NumericPredictions(values[None], self._outcomes).columns("numeric")
        return as_given(pd.DataFrame(columns, index=frame.index), new_data, ())

    def coef(
        self, ncomp: int | None = None, *, intercept: bool = False, original_units: bool = False
    ) -> pd.Series[float] | pd.DataFrame:
        """Return the coefficients by term; for several outcomes, a frame with a column for each.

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

    def jack_test(self, ncomp: int | None = None, *, use_mean: bool = True) -> pd.DataFrame:
        """Test `coef(ncomp)` by how it varies among the segments, with approximate t tests.

        The columns are `term`, `estimate`, `std.error`, `df`, `statistic` and `p.value`, and for
        several outcomes `.outcome`. The variances are biased, so take the p-values as a guide.

        Args:
            ncomp: The number of components.
            use_mean: Whether the spread is about the segments' mean, or else about the estimate.

        >>> iris = load_dataset("iris").drop(columns="Species")
        >>> fit = plsr("Petal.Width ~ .", data=iris, validation="LOO", jackknife=True)
        >>> fit.jack_test(ncomp=2)["df"].tolist()
        [149, 149, 149]
        """
        if self._jackknife is None:
            raise ArgumentError("jack_test() needs a fit with jackknife=True and a validation.")
        at = self._count(ncomp)
        estimates = coefficients(self._path.with_models(np.array([at])), self._path.scale)[:, :, 0]
        table = self._jackknife.tests(at, estimates, use_mean=flag("use_mean", use_mean))
        table.insert(0, "term", list(self._matrix.names) * len(self._outcomes))
        if len(self._outcomes) > 1:
            table.insert(0, ".outcome", pd.Index(self._outcomes).repeat(estimates.shape[1]))
        return table

    def save(self, path: FilePath) -> None:
        """Write the fit, without its training rows or their scores, to a file for `load()`."""
        save_object(evolve(self, saved_space=self._space()), path)

    def rmsep(self) -> pd.DataFrame:
        """Return the root mean squared error for each `ncomp` from 0.

        The columns are `CV` and `adjCV`, or `train` without validation. Several outcomes stand one
        below another, with an `.outcome` column.
        """
        return self._by_ncomp({name: np.sqrt(msep) for name, msep in self._mseps().items()})

    def msep(self) -> pd.DataFrame:
        """Return the squares of `rmsep()`."""
        return self._by_ncomp(self._mseps())

    def r2(self) -> pd.DataFrame:
        """Return the share of the outcome's variance that is predicted, by `ncomp`."""
        name, msep = next(iter(self._mseps().items()))
        return self._by_ncomp({name: 1 - msep / self._train_msep[:, :1]})

    def explained_variance(self) -> pd.DataFrame:
        """Return the cumulative percent of variance explained in `X` and in each outcome, in
        training.
        """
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
        """Return the fewest components that validation cannot tell from the best, for one
        `outcome`.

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

    def validationplot(self, val_type: str = "RMSEP", *, ax: Axes | None = None) -> Figure:
        """Plot "RMSEP", "MSEP" or "R2" against the number of components, for each outcome."""
        tables = {"RMSEP": self.rmsep, "MSEP": self.msep, "R2": self.r2}
        table = tables[one_of(*tables)("val_type", val_type)]()
        return validation_plot(self._by_outcome(table), val_type, ax=ax)

    def summary(self) -> str:
        """Return the validation errors and the variance explained, laid out as R's."""
        rows, several = self._rows, len(self._outcomes) > 1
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
