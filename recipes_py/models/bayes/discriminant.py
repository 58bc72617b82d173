"""Linear and quadratic discriminant analysis, with the estimates of R's MASS."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import number
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names
from recipes_py.columns.levels import Levels
from recipes_py.columns.weights import ANY_WEIGHTS
from recipes_py.errors import FitError, counted, listed, warn
from recipes_py.models.bayes.priors import BayesEngine, Priors
from recipes_py.models.core.engine import EngineFit, PathFit
from recipes_py.models.core.spec import ModelSpec, model_spec
from recipes_py.numerics.arrays import (
    Floats,
    Mask,
    Positions,
    column_sums,
    rows_at,
    squared_lengths,
    triangular_factor,
)
from recipes_py.numerics.components.pca import settle_signs
from recipes_py.numerics.statistics.summary import constant_columns
from recipes_py.params import catalog
from recipes_py.params.tunable import Tune, arg


def discrim_linear(
    mode: str = "classification",
    penalty: float | Tune | None = None,
    regularization_method: str | Tune | None = None,
    engine: str | None = None,
) -> ModelSpec:
    """Linear discriminant analysis: normal classes that share one covariance matrix.

    Nominal predictors become R's contrasts, and constant ones are left out. It takes both kinds of
    weights. `extract_fit_engine()` has MASS's `prior`, `means` and `scaling`.

    Args:
        mode: Only "classification".
        penalty: For engines of R's that are not here; a value is an error.
        regularization_method: Likewise.
        engine: Only "MASS", whose figures it gives. `set_engine` takes `prior`, a probability for
            each class (their shares of the rows), and `tol` (1e-4): a direction in which the
            standardised predictors spread less than this is left out, with a warning.

    Examples:
        >>> birds = load_dataset("penguins").dropna()
        >>> fit = discrim_linear().fit("species ~ bill_length_mm + bill_depth_mm", birds)
        >>> fit.predict(birds.head(1))[".pred_class"].tolist()
        ['Adelie']
    """
    unused = {"penalty": penalty, "regularization_method": regularization_method}
    return model_spec("discrim_linear", (Lda,), mode, engine, **unused)


def discrim_quad(
    mode: str = "classification",
    regularization_method: str | Tune | None = None,
    engine: str | None = None,
) -> ModelSpec:
    """Quadratic discriminant analysis: normal classes, each with its own covariance matrix.

    Each class needs more rows than there are predictors. Nominal predictors become R's contrasts,
    and constant ones are left out. It takes both kinds of weights.

    Args:
        mode: Only "classification".
        regularization_method: For an engine of R's that is not here; a value is an error.
        engine: Only "MASS", whose figures it gives. `set_engine` takes `prior`, a probability for
            each class (their shares of the rows).

    Examples:
        >>> birds = load_dataset("penguins").dropna()
        >>> fit = discrim_quad().fit("species ~ bill_length_mm + bill_depth_mm", birds)
        >>> list(fit.predict(birds, type="prob"))
        ['.pred_Adelie', '.pred_Chinstrap', '.pred_Gentoo']
    """
    unused = {"regularization_method": regularization_method}
    return model_spec("discrim_quad", (Qda,), mode, engine, **unused)


def discrim_regularized(
    mode: str = "classification",
    frac_common_cov: float | Tune | None = None,
    frac_identity: float | Tune | None = None,
    engine: str | None = None,
) -> ModelSpec:
    """Friedman's regularised discriminant analysis, between the quadratic and the linear.

    Both shares need a value or `tune()`. Nominal predictors become R's contrasts, and constant ones
    are left out. It takes both kinds of weights.

    Args:
        mode: Only "classification".
        frac_common_cov: How far each class's covariance matrix moves to the one that they share.
        frac_identity: How far it then moves to a multiple of the identity matrix. That depends on
            the predictors' units, so put `step_normalize()` first.
        engine: Only "klaR", whose figures it gives. `set_engine` takes `prior`.

    Examples:
        >>> model = discrim_regularized(frac_common_cov=0.5, frac_identity=0.1)
        >>> iris = load_dataset("iris")
        >>> model.fit("Species ~ .", iris).predict(iris.head(1))[".pred_class"].tolist()
        ['setosa']
    """
    shares = {"frac_common_cov": frac_common_cov, "frac_identity": frac_identity}
    return model_spec("discrim_regularized", (Rda,), mode, engine, **shares)


@frozen(eq=False)
class _Group:
    """The rows of one class."""

    label: object
    mean: Floats
    centred: Floats
    """Times the roots of their weights."""
    df: float
    x: Floats

    @classmethod
    def of(cls, batch: Batch, rows: Positions) -> _Group:
        x, weights = rows_at(batch.x, rows), batch.weights and batch.weights.take(rows)
        counts = None if batch.counts is None else batch.counts[rows]
        size = len(rows) if counts is None else float(counts.sum())
        centred = x - (mean := column_sums(x, counts) / size)
        if counts is not None:
            centred *= np.sqrt(counts)[:, None]
        # Importance weights say how much a class counts, but not how many rows it has.
        observations = round(weights.values.sum()) if weights and weights.frequency else len(rows)
        df = size * (1 - 1 / observations)
        return cls(batch.classes[int(batch.y[rows[0]])], mean, centred, df, x)

    @cached_property
    def constant(self) -> Mask:
        return constant_columns(self.x)


@frozen(kw_only=True)
class Discriminant(BayesEngine):
    name = "MASS"
    takes_weights = ANY_WEIGHTS
    nominal_coding = "contrasts"
    is_smooth = True

    def fit(self, batch: Batch) -> DiscriminantFit:
        priors, y = self.priors(batch)
        groups = [_Group.of(batch, np.flatnonzero(y == at)) for at in range(len(priors.shares))]
        return DiscriminantFit(
            predictors=batch.predictors,
            classes=tuple(compress(batch.classes, priors.present.tolist())),
            priors=priors,
            centres=np.array([group.mean for group in groups]),
            **self._shapes(groups, priors, batch.predictors, ~constant_columns(batch.x)),
        )

    @classmethod
    def fit_path(cls, batch: Batch, settings: Sequence[Self], widths: Positions) -> PathFit:
        # The leading part of a Cholesky factor is the factor of the leading predictors.
        first, widest = settings[0], batch.leading(int(widths.max()))
        priors, y = first.priors(widest)
        groups = [_Group.of(widest, np.flatnonzero(y == at)) for at in range(len(priors.shares))]
        whiteners = first._triangular_whiteners(groups) if widths.min() else [None]
        if any(each is None for each in whiteners):
            return super().fit_path(batch, settings, widths)
        centres = np.array([group.mean for group in groups])
        return LeadingDiscriminants(priors, centres, np.array(whiteners), widths)

    @abstractmethod
    def _triangular_whiteners(self, groups: list[_Group]) -> list[Floats | None]:
        """Return what `_triangular_whitener` gives for all the classes together, or for each."""

    @abstractmethod
    def _shapes(
        self, groups: list[_Group], priors: Priors, names: Names, used: Mask
    ) -> dict[str, Floats]:
        """The fit's `whiteners` and `log_volumes`."""


@frozen(kw_only=True)
class Lda(Discriminant):
    tol: float = arg(number(0, exclusive=True), 1e-4)

    def _triangular_whiteners(self, groups: list[_Group]) -> list[Floats | None]:
        return [_triangular_whitener(groups, self.tol)]

    def _shapes(
        self, groups: list[_Group], priors: Priors, names: Names, used: Mask
    ) -> dict[str, Floats]:
        if (flat := used & np.all([group.constant for group in groups], axis=0)).any():
            raise FitError(
                f"{listed(compress(names, flat.tolist()))} is constant within every class, so it "
                "gives the class away and has no spread to estimate. Remove it with step_rm()."
            )
        centred = np.vstack([group.centred for group in groups])
        whitener, _ = _whitener(centred, sum(group.df for group in groups), used, self.tol)
        if whitener.shape[1] < used.sum():
            warn(
                f"the predictors are collinear: within the classes, {used.sum():,} of them span "
                f"{counted(whitener.shape[1], 'direction')}, and only those are used.",
                kind="collinear predictors",
            )
        means = np.array([group.mean for group in groups])
        between = np.sqrt(priors.shares)[:, None] * (means - priors.shares @ means) @ whitener
        scaling = whitener @ np.linalg.svd(between, full_matrices=False)[2][: len(groups) - 1].T
        if scaling.size:
            settle_signs(scaling)
        return {"whiteners": scaling[None], "log_volumes": np.zeros(len(groups))}


@frozen(kw_only=True)
class Qda(Discriminant):
    def _triangular_whiteners(self, groups: list[_Group]) -> list[Floats | None]:
        return [_triangular_whitener([group], 0) for group in groups]

    def _shapes(
        self, groups: list[_Group], priors: Priors, names: Names, used: Mask
    ) -> dict[str, Floats]:
        whiteners, volumes = [], []
        for group in groups:
            flat = used & group.constant
            whitener, volume = _whitener(group.centred, group.df, used & ~flat, 1e-7)
            if whitener.shape[1] < used.sum():
                why = "its predictors are collinear"
                if len(group.centred) <= used.sum():
                    rows = counted(len(group.centred), "row")
                    why = f"it has {rows} for {counted(int(used.sum()), 'predictor')}"
                elif flat.any():
                    why = f"{listed(compress(names, flat.tolist()))} is constant in it"
                raise FitError(
                    f"the class {group.label!r} has no covariance matrix of full rank: {why}. Use "
                    "fewer predictors, or discrim_linear()."
                )
            whiteners.append(whitener)
            volumes.append(volume)
        return {"whiteners": np.array(whiteners), "log_volumes": np.array(volumes)}


@frozen(kw_only=True)
class Rda(Discriminant):
    frac_common_cov: float = arg(number(0, 1), tunable=catalog.frac_common_cov())
    frac_identity: float = arg(number(0, 1), tunable=catalog.frac_identity())

    name = "klaR"

    def _triangular_whiteners(self, groups: list[_Group]) -> list[Floats | None]:
        # The multiple of the identity depends on which predictors there are.
        return [None]

    def _shapes(
        self, groups: list[_Group], priors: Priors, names: Names, used: Mask
    ) -> dict[str, Floats]:
        own = [triangular_factor(each.centred * used) / np.sqrt(each.df or 1) for each in groups]
        common = triangular_factor(np.vstack([each.centred * used for each in groups]))
        common /= np.sqrt(sum(each.df for each in groups) or 1)
        pooled, shrunk, found = self.frac_common_cov, self.frac_identity, []
        for group, root in zip(groups, own, strict=True):
            # Factors that stand on one another are a factor of the sum of their covariances.
            root = np.vstack([root * (1 - pooled) ** 0.5, common * pooled**0.5])
            sphere = np.diag(used * np.sqrt(shrunk * np.square(root).sum() / max(used.sum(), 1)))
            root = np.vstack([root * (1 - shrunk) ** 0.5, sphere])
            found.append(_whitener(root, 1, used & root.any(axis=0), 1e-7))
            if found[-1][0].shape[1] < used.sum():
                raise FitError(
                    f"the class {group.label!r} has no covariance matrix of full rank. Raise "
                    "`frac_identity`."
                )
        whiteners, volumes = map(np.array, zip(*found, strict=True))
        return {"whiteners": whiteners, "log_volumes": volumes}


def _whitener(centred: Floats, df: float, used: Mask, tol: float) -> tuple[Floats, float]:
    """A matrix that gives the rows unit covariance, and the log of the volume that it shrinks."""
    if not used.any():
        return np.zeros((len(used), 0)), 0.0
    lengths = np.linalg.norm(centred[:, used], axis=0)
    root = triangular_factor(centred[:, used] / lengths)
    _, singular, axes = np.linalg.svd(root, full_matrices=False)
    kept, spreads = singular > tol, lengths / np.sqrt(df)
    whitener = np.zeros((len(used), int(kept.sum())))
    whitener[used] = axes[kept].T / singular[kept] / spreads[:, None]
    return whitener, float(np.log(singular[kept]).sum() + np.log(spreads).sum())


def _triangular_whitener(groups: list[_Group], tol: float) -> Floats | None:
    """Return a lower triangular matrix that gives some classes' centred rows unit covariance.

    It is None if a predictor or a direction has too little spread for cross-products to resolve.
    """
    cross, df = sum(g.centred.T @ g.centred for g in groups), sum(g.df for g in groups)
    lengths, sizes = np.sqrt(np.diag(cross)), np.abs([group.mean for group in groups]).max(axis=0)
    if df <= 0 or not ((1e-9 * np.sqrt(df) * sizes < lengths) & (lengths < np.inf)).all():
        return None
    correlations = cross / lengths / lengths[:, None]
    if np.linalg.eigvalsh(correlations)[0] < max(2 * tol**2, 1e-5):
        return None
    return np.asarray(np.linalg.inv(np.linalg.cholesky(correlations)) * np.sqrt(df) / lengths)


@frozen(eq=False)
class LeadingDiscriminants:
    """Candidates that each take some leading predictors, and so the leading whitened ones."""

    priors: Priors
    centres: Floats
    whiteners: Floats
    widths: Positions

    def predict(self, x: Floats) -> Floats:
        x, whiteners = x[:, : self.centres.shape[1]], self.whiteners
        taken = (np.arange(x.shape[1]) < self.widths[:, None]).astype(float)
        if len(whiteners) == 1:
            origin = self.priors.shares @ self.centres
            centres = ((self.centres - origin) @ whiteners[0].T)[:, None]
            logs = (centres * taken) @ whiteners[0] @ (x - origin).T
            logs -= (centres**2 * taken).sum(axis=2, keepdims=True) / 2
        else:
            pairs = zip(self.centres, whiteners, strict=True)
            logs = np.array([taken @ (-((each @ (x - c).T) ** 2) / 2) for c, each in pairs])
            logs += (np.log(whiteners.diagonal(axis1=1, axis2=2)) @ taken.T)[:, :, None]
        return self.priors.posteriors(logs)


@frozen(kw_only=True, eq=False, repr=False)
class DiscriminantFit(EngineFit):
    """A normal distribution for each class that had rows."""

    predictors: Names
    classes: Levels
    priors: Priors
    centres: Floats
    whiteners: Floats
    """For each class, or once for all, the matrix under which its rows have unit covariance."""
    log_volumes: Floats

    @property
    def prior(self) -> pd.Series[float]:
        return pd.Series(self.priors.shares, list(self.classes))

    @property
    def means(self) -> pd.DataFrame:
        return pd.DataFrame(self.centres, list(self.classes), list(self.predictors))

    @property
    def scaling(self) -> pd.DataFrame | Floats:
        """The coefficients of the linear discriminants, or each class's matrix."""
        if len(self.whiteners) > 1:
            return self.whiteners.copy()
        names = [f"LD{at + 1}" for at in range(self.whiteners.shape[2])]
        return pd.DataFrame(self.whiteners[0], list(self.predictors), names, copy=True)

    def linear_slopes(self) -> Floats | None:
        if len(self.whiteners) > 1 or not self.priors.present.all():
            return None
        (scaling,) = self.whiteners
        return np.asarray(scaling @ ((self.centres - self.centres[0]) @ scaling).T)

    def predict(self, x: Floats) -> Floats:
        if len(self.whiteners) == 1:
            # A row's own length is the same in every class, and far out would drown the rest.
            origin, (scaling,) = self.priors.shares @ self.centres, self.whiteners
            centres = (self.centres - origin) @ scaling
            logs = centres @ ((x - origin) @ scaling).T - squared_lengths(centres)[:, None] / 2
        else:
            pairs = zip(self.centres, self.whiteners, strict=True)
            logs = np.array([-squared_lengths((x - centre) @ each) / 2 for centre, each in pairs])
        return self.priors.posteriors(logs - self.log_volumes[:, None])

    def __repr__(self) -> str:
        parts: dict[str, Any] = {
            "Prior probabilities of groups": self.prior,
            "Group means": self.means,
        }
        if isinstance(scaling := self.scaling, pd.DataFrame):
            parts["Coefficients of linear discriminants"] = scaling
        return "\n\n".join(f"{title}:\n{table.to_string()}" for title, table in parts.items())
