"""The pls package's cross-validation, from the same merged moments that tuning uses."""

from __future__ import annotations

from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from attrs import frozen

from recipes_py.arguments import whole
from recipes_py.models.engine import LinearFits
from recipes_py.numerics.arrays import EPS, Floats, Positions, row_chunks, squared_lengths
from recipes_py.numerics.least_squares import least_squares
from recipes_py.numerics.moments import Block, merge, worth_sharing
from recipes_py.numerics.pca import principal_components
from recipes_py.numerics.pls import partial_least_squares
from recipes_py.numerics.summary import Summary
from recipes_py.stream import Stream, stream_for

Method: TypeAlias = Literal["pcr", "plsr"]


def segment_rows(rows: int, validation: str, segments: int, seed: int | None) -> list[Positions]:
    """The rows that each segment holds out: one permutation, dealt round-robin."""
    stream = stream_for(seed)
    if validation != "CV":
        return list(np.arange(rows)[:, None]) if validation == "LOO" else []
    segments = whole(2, rows)("segments", segments)
    order = stream.sample(rows)
    return [order[start::segments] for start in range(segments)]


def fit_path(
    summary: Summary, method: Method, count: int, scale: bool
) -> tuple[LinearFits, Floats]:
    """The fits with 0 to `count` components, and the percent of X in each, up to the rank.

    The outcome is the summary's last column.
    """
    width = len(summary.squares) - 1
    columns, spreads = np.arange(width), np.ones(width + 1)
    if scale:
        spreads[:width] = summary.unit[:width]
    scaled = summary.rescaled(summary.mean, spreads)
    if method == "pcr":
        found = principal_components(scaled.take(columns), count)
        rotation, squares = found.loadings[:, :count], found.singular_values[:count] ** 2
    else:
        pls = partial_least_squares(scaled, width, count)
        rotation, squares = pls.rotation, pls.explained
    scores = scaled.projected(columns, scaled.mean[:width], rotation, np.array([width]))
    regression = least_squares(scores.take(np.roll(np.arange(len(squares) + 1), -1)))
    slopes = rotation @ regression.slopes(np.arange(len(squares) + 1)) / spreads[:width, None]
    percent = 100 * squares / (scaled.squares[:width].sum() or 1)
    return LinearFits.through_means(summary, slopes), percent


def mean_squared_errors(summary: Summary, fits: LinearFits) -> Floats:
    """Each fit's error on the rows of a summary, without the rows."""
    weights, squares = np.vstack([fits.slopes, np.full(len(fits.levels), -1.0)]), None
    if summary.cross is not None:
        squares = np.einsum("ij,ij->j", weights, summary.cross @ weights)
        gross = (np.sqrt(summary.squares) @ np.abs(weights)) ** 2
        squares = squares if (EPS * gross < 1e-10 * squares).all() else None
    if squares is None:
        squares = ((summary.root() @ weights) ** 2).sum(axis=0)
    bias = fits.predict(summary.anchor[None, :-1])[:, 0] + summary.offset[:-1] @ fits.slopes
    return np.asarray(squares / summary.rows + (bias - summary.mean[-1]) ** 2)


@frozen(eq=False)
class Validation:
    label: str
    errors: Floats
    """Each row's error when it was held out, for 0 components and upwards."""
    optimism: Floats
    """The segments' models' error on all the rows, averaged over the segments."""

    @property
    def msep(self) -> Floats:
        return np.asarray(squared_lengths(self.errors) / self.errors.shape[1])

    def adjusted(self, train_msep: Floats) -> Floats:
        """Corrected for having been fitted on fewer rows (Mevik and Cederkvist, 2004)."""
        return np.append(self.msep[0], (self.msep + train_msep - self.optimism)[1:])

    def within_one_sigma(self) -> int:
        rmsep = np.sqrt(self.msep)
        margin = self.errors.std(axis=1, ddof=1) / np.sqrt(self.errors.shape[1])
        return int(np.argmax(rmsep - margin <= rmsep.min()))

    def not_rejected(self, draws: int, alpha: float, stream: Stream) -> int:
        """Van der Voet's (1994) test of each smaller model against the best."""
        best, rows = int(self.msep.argmin()), self.errors.shape[1]
        excess = self.errors[:best] ** 2 - self.errors[best] ** 2
        as_large = np.zeros(best)
        for chunk in row_chunks(draws, rows, least=16):
            signs = np.where(stream.uniform(rows * len(range(draws)[chunk])) < 0.5, -1.0, 1.0)
            as_large += (signs.reshape(-1, rows) @ excess.T >= excess.sum(axis=1)).sum(axis=0)
        return int(np.argmax(np.append((as_large + 0.5) / (draws + 1) > alpha, True)))


class Segmented:
    """Predictors and an outcome, with each segment's rows together."""

    def __init__(self, x: Floats, y: Floats, held: list[Positions]) -> None:
        self._order = np.concatenate(held) if held else np.arange(len(y))
        self._edges = np.cumsum([0, *map(len, held)])
        self._cross = x.shape[1] < len(y) - max(map(len, held), default=0)
        self._matrix = np.empty((len(y), x.shape[1] + 1), order="F" if self._cross else "C")
        np.take(x.T, self._order, axis=1, out=self._matrix.T[:-1], mode="clip")
        self._matrix[:, -1] = y[self._order]

    def summary(self) -> Summary:
        """Of all the rows."""
        return merge(self._blocks or [Block(self._matrix, cross=self._cross)])

    def validate(
        self, whole_summary: Summary, method: Method, count: int, scale: bool
    ) -> Validation:
        matrix, blocks = self._matrix, self._blocks
        rows, segments = len(matrix), len(self._edges) - 1
        errors, optimism = np.empty((count + 1, rows)), np.zeros(count + 1)
        for at in range(segments):
            own = slice(*self._edges[at : at + 2])
            others = blocks[:at] + blocks[at + 1 :]
            summary = merge(others or [Block(np.delete(matrix, own, axis=0), cross=self._cross)])
            fits = fit_path(summary, method, count, scale)[0]
            # A segment of lower rank repeats its fullest model.
            model = np.minimum(np.arange(count + 1), len(fits.levels) - 1)
            fits = LinearFits(fits.anchor, fits.levels[model], fits.slopes[:, model])
            errors[:, own] = fits.predict(matrix[own, :-1]) - matrix[own, -1]
            optimism += mean_squared_errors(whole_summary, fits) * len(matrix[own]) / rows
        # Whatever the segments, pls judges the model without components by leaving one out.
        errors[0] = (matrix[:, -1].mean() - matrix[:, -1]) * rows / (rows - 1)
        kind = "leave-one-out" if segments == rows else "random"
        return Validation(f"{segments} {kind} segments", errors, optimism)

    @cached_property
    def _blocks(self) -> list[Block]:
        segments = len(self._edges) - 1
        if not segments or not worth_sharing(segments, *self._matrix.shape, cross=self._cross):
            return []
        return [
            Block(part, cross=self._cross) for part in np.split(self._matrix, self._edges[1:-1])
        ]
