"""The pls package's cross-validation, from the same merged moments that tuning uses."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.analysis.jackknife import Jackknife
from recipes_py.columns.batch import Batch
from recipes_py.columns.levels import KnownLevels
from recipes_py.columns.schema import Schema
from recipes_py.errors import ArgumentError
from recipes_py.fitting.prediction import Outcomes, predictions
from recipes_py.merging.blocks import FoldBlocks
from recipes_py.merging.matrix import Columns
from recipes_py.merging.memory_blocks import MemoryBlocks
from recipes_py.merging.merger import Merger
from recipes_py.merging.prepping import exactly
from recipes_py.merging.sharing import Sharing
from recipes_py.merging.state import MergedState, changed_alike
from recipes_py.models.core.engine import LinearFits, LinearPath
from recipes_py.modes.regression import Regression
from recipes_py.numerics.arrays import EPS, Floats, Positions, row_chunks, squared_lengths
from recipes_py.numerics.components.pca import principal_components
from recipes_py.numerics.components.pls import partial_least_squares
from recipes_py.numerics.regression.least_squares import least_squares
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.rng import Stream
from recipes_py.sources.positions import Fold
from recipes_py.steps.core.training import Training
from recipes_py.storage.objects import not_saved

T = TypeVar("T")
Method: TypeAlias = Literal["pcr", "plsr"]


@frozen(eq=False)
class Path:
    """The fits with 0 components and upwards."""

    by_outcome: tuple[LinearFits, ...]
    x_explained: Floats
    """The percent of the predictors' variance in each component."""
    scale: Floats

    def with_models(self, counts: Positions) -> LinearPath:
        """Return the fits with so many components.

        A path of lower rank repeats its fullest model.
        """
        at = np.minimum(counts, len(self.x_explained))
        return LinearPath(
            tuple([LinearFits(f.anchor, f.levels[at], f.slopes[:, at]) for f in self.by_outcome])
        )


def coefficients(path: LinearPath, scale: Floats) -> Floats:
    """Return the coefficients as fitted, by outcome, predictor and number of components."""
    return np.array([fits.slopes * scale[:, None] for fits in path.by_outcome])


def fit_path(
    plain: Summary, weighted: Summary, outcomes: int, method: Method, count: int, scale: bool
) -> Path:
    """Fit each number of components up to the rank.

    As in a workflow, importance weights reach everything but the principal components.
    """
    width = len(plain.squares) - outcomes
    columns, spreads = np.arange(width), np.ones(len(plain.squares))
    if scale:
        spreads[:width] = (plain if method == "pcr" else weighted).unit[:width]
    scaled = weighted.rescaled(weighted.mean, spreads)
    if method == "pcr":
        learned = scaled if plain is weighted else plain.rescaled(plain.mean, spreads)
        found = principal_components(learned.take(columns), count)
        rotation, squares = found.loadings[:, :count], found.singular_values[:count] ** 2
    else:
        learned, pls = scaled, partial_least_squares(scaled, width, count)
        rotation, squares = pls.rotation, pls.explained
    scores = scaled.projected(columns, scaled.mean[:width], rotation, width + np.arange(outcomes))
    widths, fits = np.arange(len(squares) + 1), []
    for at in range(outcomes):
        regression = least_squares(scores.take(np.append(outcomes + widths[:-1], at)))
        slopes = rotation @ regression.slopes(widths) / spreads[:width, None]
        fits.append(LinearFits.through_means(weighted.take(np.append(columns, width + at)), slopes))
    percent = 100 * squares / (learned.squares[:width].sum() or 1)
    return Path(tuple(fits), percent, spreads[:width].copy())


def mean_squared_errors(summary: Summary, fits: LinearFits) -> Floats:
    """Return each fit's error on the rows of a summary, without the rows."""
    weights, squares = np.vstack([fits.slopes, np.full(len(fits.levels), -1.0)]), None
    if summary.cross is not None:
        squares = np.einsum("ij,ij->j", weights, summary.cross @ weights)
        magnitudes = (np.sqrt(summary.squares) @ np.abs(weights)) ** 2
        squares = squares if (EPS * magnitudes < 1e-10 * squares).all() else None
    if squares is None:
        squares = ((summary.root("the errors") @ weights) ** 2).sum(axis=0)
    bias = fits.predict(summary.anchor[None, :-1])[:, 0] + summary.offset[:-1] @ fits.slopes
    return np.asarray(squares / summary.rows + (bias - summary.mean[-1]) ** 2)


@frozen(eq=False)
class Validation:
    label: str
    msep: Floats
    standard_errors: Floats
    optimism: Floats
    """The segments' models' error on all the rows, averaged over the segments."""
    errors: Floats | None = not_saved()
    """Each row's error when it was held out, for 0 components and upwards."""

    @classmethod
    def of(cls, label: str, errors: Floats, optimism: Floats) -> Validation:
        rows = errors.shape[1]
        msep, bias = squared_lengths(errors) / rows, errors @ np.full(rows, 1 / rows)
        margins = np.sqrt(np.maximum(msep - bias**2, 0) / (rows - 1))
        return cls(label, msep, margins, optimism, errors)

    def adjusted(self, train_msep: Floats) -> Floats:
        """Correct the errors for fitting on fewer rows (Mevik and Cederkvist, 2004)."""
        return np.append(self.msep[0], (self.msep + train_msep - self.optimism)[1:])

    def within_one_sigma(self) -> int:
        rmsep = np.sqrt(self.msep)
        return int(np.argmax(rmsep - self.standard_errors <= rmsep.min()))

    def not_rejected(self, draws: int, alpha: float, stream: Stream) -> int:
        """Return the smallest model that van der Voet's (1994) test cannot tell from the best."""
        if self.errors is None:
            raise ArgumentError(
                'A saved fit does not hold each row\'s error. Use select_ncomp("onesigma").'
            )
        best, rows = int(self.msep.argmin()), self.errors.shape[1]
        excess = self.errors[:best] ** 2 - self.errors[best] ** 2
        as_large = np.zeros(best)
        for chunk in row_chunks(draws, rows, least=16):
            signs = np.where(stream.uniform(rows * len(range(draws)[chunk])) < 0.5, -1.0, 1.0)
            as_large += (signs.reshape(-1, rows) @ excess.T >= excess.sum(axis=1)).sum(axis=0)
        return int(np.argmax(np.append((as_large + 0.5) / (draws + 1) > alpha, True)))


class Segmented:
    """Rows in segments, whose moments are read once and merged, as tuning's folds are."""

    def __init__(self, batch: Batch, held: list[Positions], method: Method, scale: bool) -> None:
        self._batch, self._method, self._scale = batch, method, scale
        columns, size = Columns.of_batch(batch), len(batch)
        self._outcomes, whole = columns.encoding.outcomes, Fold(size, range(size), range(0))
        self._folds = [Fold(size, None, rows) for rows in held]
        rows = Sharing(training=Training(batch, Schema({}), KnownLevels(pd.DataFrame())))
        self._merger = Merger(rows, columns, self._folds or [whole])
        (division,) = self._merger.divisions
        self._blocks, count = self._merger.blocks(division), len(division.edges) - 1
        self._everything = FoldBlocks((range(count),), slice(0), None if count else whole)
        self._order = np.roll(np.arange(len(columns.encoding.keys)), -self._outcomes)

    def fit(self, count: int) -> tuple[Path, Floats, Summary]:
        """Return the path of all the rows, each outcome's mean squared errors there, and their
        summary.
        """

        def work(plain: Summary, weighted: Summary) -> tuple[Path, Floats, Summary]:
            path = fit_path(plain, weighted, self._outcomes, self._method, count, self._scale)
            return path, self._errors_on(plain, path.by_outcome), plain

        return self._exactly(self._everything, work)

    def validate(
        self, count: int, label: str, *, jackknife: bool
    ) -> tuple[tuple[Validation, ...], Jackknife | None]:
        """Return the errors of each outcome and, if asked for, the spread of the coefficients."""
        batch, models = self._batch, np.arange(count + 1)
        rows, y = len(batch), batch.y.reshape(len(batch), -1)
        # A row's errors lie together, since a segment's rows are scattered.
        errors = np.empty((self._outcomes, rows, count + 1)).swapaxes(1, 2)
        outcomes = Outcomes(Regression(), ())

        def segment(source: MemoryBlocks, at: int) -> tuple[LinearPath, Floats]:
            blocks, positions = source.division.folds[at], self._folds[at].out_id
            fitting = partial(
                fit_path,
                outcomes=self._outcomes,
                method=self._method,
                count=count,
                scale=self._scale,
            )
            found = self._exactly(blocks, fitting)
            path = found.with_models(models)
            x = source.x[blocks.assessment][:, self._outcomes :]
            for run in row_chunks(len(x), 4 * (count + 1)):
                own = positions[run]
                predicted = predictions(batch, batch, x[run], path.predict, outcomes, finite=True)
                values = predicted.values.reshape(count + 1, len(own), -1)
                values -= y[own]
                errors[:, :, own] = np.moveaxis(values, 2, 0)
            return path, found.scale

        segments = range(len(self._folds))
        found = self._merger.over_folds(segment, segments, len(segments))
        paths, scales = zip(*(found[at] for at in segments), strict=True)
        shares = [fold.sizes[1] / rows for fold in self._folds]
        optimism = self._exactly(
            self._everything,
            lambda plain, _: sum(
                s * self._errors_on(plain, p.by_outcome) for s, p in zip(shares, paths, strict=True)
            ),
        )
        # Whatever the segments, pls judges the model without components by leaving one out.
        w = np.ones(rows) if batch.w is None else batch.w
        errors[:, 0] = ((w @ y / w.sum() - y) * (w.sum() / (w.sum() - w))[:, None]).T
        pairs = zip(errors, np.asarray(optimism), strict=True)
        replicates = map(coefficients, paths, scales)
        return (
            tuple([Validation.of(label, *each) for each in pairs]),
            Jackknife.of(replicates) if jackknife else None,
        )

    def _errors_on(self, summary: Summary, by_outcome: Sequence[LinearFits]) -> Floats:
        columns = np.arange(len(summary.squares) - self._outcomes)
        return np.array(
            [
                mean_squared_errors(summary.take(np.append(columns, at)), fits)
                for at, fits in enumerate(by_outcome, start=len(columns))
            ]
        )

    def _exactly(self, fold: FoldBlocks, work: Callable[[Summary, Summary], T]) -> T:
        """Do some work on a fold's plain and weighted summaries, with the outcomes last."""

        def on_summaries(state: MergedState) -> T:
            return work(
                *changed_alike(lambda s: s.take(self._order), state.all_rows, state.with_outcome)
            )

        return exactly(self._merger.state(self._blocks, fold), on_summaries)
