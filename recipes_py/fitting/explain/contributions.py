"""`contributions()`: each original column's Shapley value in each prediction."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, one_of, optional, require_room, whole
from recipes_py.columns.frames import Names, names_of, pick, require_columns
from recipes_py.columns.levels import categorical, event_of
from recipes_py.errors import ArgumentError, InputError, collecting, counted, listed, warn
from recipes_py.fitting.explain.additive import additive_values
from recipes_py.fitting.explain.sampling import sampled_values
from recipes_py.fitting.explain.subject import Background, Subject
from recipes_py.fitting.explain.trees import tree_values
from recipes_py.fitting.pipeline import Pipeline
from recipes_py.metrics.shared.labels import check_event_level
from recipes_py.numerics.arrays import Floats
from recipes_py.plots.contributions import reasons_plot, summary_plot
from recipes_py.rng import stream_for
from recipes_py.verbs import verb

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LABELS = (".class", ".outcome", ".base")


@frozen(eq=False)
class Source:
    """What a table of contributions was when it was made, for its plots."""

    table: pd.DataFrame
    values: pd.DataFrame | None
    """The explained rows' own values."""
    scale: str

    def values_for(self, rows: pd.DataFrame, part: Any) -> pd.DataFrame | None:
        """Return the values behind some rows, unless their labels no longer say which they are."""
        own = self.table if part == "" else self.table[self.table.iloc[:, 0] == part]
        if self.values is None or not own.index.is_unique:
            return None
        same = np.array_equal(own.reindex(rows.index)[rows.columns], rows)
        return self.values.reindex(rows.index) if same else None


class Contributions(pd.DataFrame):
    """What `contributions()` returns: a pandas frame that also has `autoplot()`."""

    _metadata: ClassVar[list[str]] = ["_source"]
    _source: Source | None = None

    @property
    def _constructor(self) -> type[Self]:
        return type(self)

    @verb
    def autoplot(self, row: int | None = None, top: int = 10, *, ax: Axes | None = None) -> Figure:
        """Plot one row's reasons as bars, or a summary of all the rows as dots.

        Args:
            row: The position of the row to draw. By default all are drawn, unless there is only
                one.
            top: How many columns are named. The others are added together.
            ax: The Axes to draw on. By default, those of a new figure.
        """
        source = self._source or Source(pd.DataFrame(self), None, "the prediction")
        require_columns(self, names_of(source.table), "The table of contributions")
        whole_table = pick(pd.DataFrame(self), names_of(source.table))
        label = [name for name in LABELS[:2] if name in whole_table.columns]
        parts = whole_table.groupby(label[0], observed=True) if label else [("", whole_table)]
        panels = {}
        for title, part in parts if len(self) else ():
            if row is not None:
                part = part.iloc[[whole(-len(part), len(part) - 1)("row", row)]]
            if len(table := part.drop(columns=label).dropna()):
                panels[title] = table, source.values_for(table, title)
        if not panels:
            raise InputError("No row has contributions to draw.")
        draw = reasons_plot if all(len(t) == 1 for t, _ in panels.values()) else summary_plot
        return draw(panels, source.scale, whole(1)("top", top), ax)


def contributions(
    fit: Pipeline,
    frame: pd.DataFrame,
    background: pd.DataFrame | None,
    *,
    type: str | None = None,
    event_level: str | None = None,
    nsim: int | None = None,
    seed: int | None = None,
    verbose: bool = False,
) -> Contributions:
    subject, verbose = _subject(fit, type, event_level), flag("verbose", verbose)
    nsim, players, width = optional(whole(1))("nsim", nsim), subject.players, subject.mix.shape[1]
    if taken := [name for name in players if name in LABELS]:
        raise InputError(f"The name {listed(taken)} is taken in this table. Rename the column.")
    require_room(len(frame) * width, len(players), "The contributions", "Explain fewer rows.")
    known = np.flatnonzero(np.isfinite(_predicted(fit, frame)).all(axis=1))
    old, new = _background(subject, background), subject.rows(frame, known)
    # Without a seed of their own, two calls would give two sets of reasons for one decision.
    random = np.random.default_rng(0 if seed is None else stream_for(seed).new_seed())
    values = np.full((len(frame), 1 + len(players), width), np.nan)
    if len(known) and players:
        values[known, 0], values[known, 1:] = (
            additive_values(subject, new, old)
            or tree_values(subject, new, old, random)
            or sampled_values(subject, new, old, random, nsim, verbose)
        )
    elif len(known):
        values[known, 0] = subject.scaled(old.values[:1])
    if len(failed := known[~np.isfinite(values[known]).all(axis=(1, 2))]):
        values[failed] = np.nan
        warn(
            f"There are no contributions for {counted(len(failed), 'row')}, because the model has "
            "no prediction for some mixtures of their values with the background's. That happens "
            "where predictors are aliased, or a step has no result for such a mixture."
        )
    table = _table(subject, values, frame.index)
    own = None if new.sparse is not None else new.frame.set_axis(frame.index.take(known))
    table._source = Source(pd.DataFrame(table, copy=True), own, _scale(subject))
    return table


def _subject(fit: Pipeline, type: str | None, event_level: str | None) -> Subject:
    model = fit.model
    if not model.outcomes:
        raise ArgumentError(f"{model.model} predicts no outcome. Use extract_centroids().")
    types = ("log_odds", "prob") if model.classes else ("numeric",)
    type = optional(one_of(*types))("type", type) or types[0]
    if check_event_level("event_level", event_level) and len(model.classes) != 2:
        raise ArgumentError("`event_level` is for an outcome with two classes.")
    event = event_of(model.classes, event_level) if len(model.classes) == 2 else 0
    return Subject(fit, type == "log_odds", event)


def _predicted(fit: Pipeline, frame: pd.DataFrame) -> Floats:
    values = fit.predict(frame, fit.model.prediction_type())
    return values[:, None] if values.ndim == 1 else values


def _background(subject: Subject, frame: pd.DataFrame | None) -> Background:
    fit, weights = subject.fit, subject.fit.recipe.case_weights
    if frame is not None:
        own = weights.read(frame) if weights and weights.name in frame.columns else None
    elif fit.learned_from and fit.recipe.source is None:
        rows = fit.learned_from[0]
        frame, own = rows.columns(rows.names, sparse=True), rows.weights
    else:
        raise ArgumentError(
            "this fit holds no training rows. Give typical rows to compare with as `background`."
        )
    if not len(frame):
        raise InputError("`background` has no rows.")
    counts = own.values if own and own.frequency else np.ones(len(frame))
    with collecting():
        values = _predicted(fit, frame)
    if not len(kept := np.flatnonzero(np.isfinite(values).all(axis=1) & (counts > 0))):
        raise InputError("no row of `background` has a prediction; predict() says why.")
    return Background(subject.rows(frame, kept), counts[kept] / counts[kept].sum(), values[kept])


def _table(subject: Subject, values: Floats, index: pd.Index[Any]) -> Contributions:
    model, width = subject.fit.model, values.shape[2]
    names: Names = (".base", *subject.players)
    flat = values.swapaxes(1, 2).reshape(-1, len(names))
    table = Contributions(flat, index.repeat(width) if width > 1 else index, list(names))
    if width > 1:
        labels = categorical(np.tile(np.arange(width), len(index)), model.classes or model.outcomes)
        table.insert(0, ".class" if model.classes else ".outcome", labels)  # type: ignore[arg-type]
    return table


def _scale(subject: Subject) -> str:
    classes = subject.fit.model.classes
    if len(classes) == 2:
        return f"the {'log-odds' if subject.in_logs else 'probability'} of {classes[subject.event]}"
    return "the score" if subject.in_logs else "the probability" if classes else "the prediction"
