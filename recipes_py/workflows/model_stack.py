"""A blended stack: its weights, its fitted members and its predictions."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import flag, one_of, optional, whole
from recipes_py.columns.frames import Frame, as_frame, with_columns
from recipes_py.columns.levels import Levels, places_among
from recipes_py.columns.libraries import as_given
from recipes_py.errors import ArgumentError, counted, located, relaying_warnings
from recipes_py.fitting.fitted_workflow import pipeline_of
from recipes_py.fitting.forecasting import forecast
from recipes_py.fitting.pipeline import Pipeline
from recipes_py.models.core.model import FittedModel, on_usable_rows
from recipes_py.numerics.arrays import Floats
from recipes_py.plots.sections import Section, html
from recipes_py.plots.stacks import blend_plot, weights_plot
from recipes_py.storage.archive import FilePath
from recipes_py.storage.objects import SavedAsItself, not_saved, save_object
from recipes_py.workflows.blending import BlendFit
from recipes_py.workflows.stack_candidates import BlendTerm, Entry

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@frozen(kw_only=True, eq=False, repr=False)
class ModelStack(SavedAsItself):
    """What `blend_predictions()` returns. It predicts once `fit_members()` has been called."""

    penalty: float
    mixture: float
    _terms: tuple[BlendTerm, ...]
    _fit: BlendFit
    _classes: Levels
    _types: Mapping[str, str]
    """Each candidate's kind of model."""
    _metrics: Mapping[str, Any]
    _members: Mapping[str, Pipeline] | None
    _entries: tuple[Entry, ...] | None = not_saved()

    def fit_members(self) -> ModelStack:
        """Fit each member on all the resampled rows, with the seeds that it was tuned with."""
        if self._members is not None:
            return self
        kept, members = set(self._kept()["member"]), {}
        for entry in self._entries or ():
            for name in filter(kept.__contains__, entry.members):
                with located(name):
                    members[name] = pipeline_of(entry.results.fit_best(None, entry.values_of(name)))
        return evolve(self, members=members)

    def predict(
        self, new_data: Frame, type: str | None = None, members: bool = False
    ) -> pd.DataFrame:
        """Return the ensemble's predictions, on the index of the new data.

        Args:
            new_data: Rows with the columns that the members need.
            type: "numeric" for regression; "class" (the default) or "prob" for classes.
            members: Whether to add each member's own: under its name for regression, and otherwise
                as `.pred_class_<member>` or `.pred_<level>_<member>`.
        """
        frame, types = as_frame(new_data, "new_data"), self._prediction_types
        type, members = optional(one_of(*types))("type", type) or types[0], flag("members", members)
        blended, each = self._predictions(frame)
        tables = [self._model.prediction_frame(blended, type, frame.index)]
        tables += self._member_frames(each, [type], frame.index) if members else []
        return as_given(pd.concat(tables, axis=1), new_data, ())

    def forecast(
        self, future: Frame, history: Frame | None = None, type: str | None = None
    ) -> pd.DataFrame:
        """Blend the members' forecasts. The arguments are those of a workflow's `forecast`."""
        types = self._prediction_types
        with located("forecast"):
            type = optional(one_of(*types))("type", type) or types[0]
            frame = as_frame(future, "future")
            past = None if history is None else as_frame(history, "history")
            blended = self._blended(len(frame), lambda m: m.adjusted(forecast(m, frame, past))[0])[
                0
            ]
        return as_given(self._model.prediction_frame(blended, type, frame.index), future, ())

    def augment(self, new_data: Frame, members: bool = False) -> pd.DataFrame:
        """Return new data with its predictions in front, and `.resid` if it has a numeric outcome.

        Args:
            new_data: Rows with the columns that the members need.
            members: Whether to add each member's own predictions, named as by `predict`.
        """
        frame, members = as_frame(new_data, "new_data"), flag("members", members)
        blended, each = self._predictions(frame)
        truth = next(iter(self._fitted.values())).truth(frame)
        if members:
            own = self._member_frames(each, self._prediction_types, frame.index)
            frame = with_columns(frame, pd.concat(own, axis=1), front=True)
        return as_given(self._model.augmented(frame, blended, truth), new_data)

    def tidy(self) -> pd.DataFrame:
        """Return the `member`, model `type`, `terms` and `weight` of what the blend kept, heaviest
        first.

        With more than two classes, each `class` has weights of its own.
        """
        table = self._weights()
        table = table[table["weight"] != 0]
        return table.sort_values("weight", key=abs, ascending=False, ignore_index=True)

    def collect_metrics(self) -> pd.DataFrame:
        """Return each setting's metrics over the bootstraps, and its `num_members` on all the rows.

        The candidates were fitted and the setting chosen on these rows, so judge on others.
        """
        return pd.DataFrame(dict(self._metrics))

    def collect_parameters(self, candidates: str) -> pd.DataFrame:
        """Return each `member` added under the name `candidates`, its parameters and its weight,
        `coef`.

        For classes there is a row for each of the `terms`, and if more than two for each `class`.
        """
        if self._entries is None:
            raise ArgumentError("A saved stack holds no tuning results. tidy() has its weights.")
        weights = self._weights().drop(columns=["type"] if self._classes else ["type", "terms"])
        table = parameter_table(self._entries, candidates).merge(weights, "left", on="member")
        return table.fillna({"weight": 0}).rename(columns={"weight": "coef"})

    def autoplot(
        self, type: str = "performance", n: int | None = None, *, ax: Axes | None = None
    ) -> Figure:
        """Plot the blend.

        Args:
            type: "performance" has the metrics and the number of members by the penalty, "members"
                the metrics by the number of members, and "weights" a bar for each weight.
            n: For "weights", the most bars to draw.
            ax: The Axes to draw on, if the picture has one panel.
        """
        if one_of("performance", "members", "weights")("type", type) == "weights":
            return weights_plot(self._kept()[: optional(whole(1))("n", n)], ax)
        if n is not None:
            raise ArgumentError('`n` is for type="weights".')
        along = "penalty" if type == "performance" else "num_members"
        return blend_plot(self.collect_metrics(), along, self.penalty, self.mixture, ax)

    def save(self, path: FilePath) -> None:
        """Write the blend and its members to a file that `load()` opens, without the candidates."""
        save_object(evolve(self, members=self._fitted), path)

    @property
    def _fitted(self) -> Mapping[str, Pipeline]:
        if self._members is None:
            raise ArgumentError("The members are not fitted yet. Use what fit_members() returns.")
        return self._members

    @property
    def _model(self) -> FittedModel:
        """A model without a fit of its own, which gives the predictions their column names."""
        return evolve(next(iter(self._fitted.values())).model, classes=self._classes)

    @property
    def _prediction_types(self) -> tuple[str, ...]:
        return ("class", "prob") if self._classes else ("numeric",)

    def _predictions(self, frame: pd.DataFrame) -> tuple[Floats, dict[str, Floats]]:
        return self._blended(len(frame), lambda m: m.predict(frame, m.model.prediction_type()))

    def _blended(
        self, rows: int, predict: Callable[[Pipeline], Floats]
    ) -> tuple[Floats, dict[str, Floats]]:
        """Return the blend's predictions for so many rows, and each member's."""
        members, x, each = self._fitted, np.zeros((rows, len(self._terms))), {}
        with relaying_warnings():
            for name, member in members.items():
                values = each[name] = predict(member)
                if self._classes:
                    places = np.array(places_among(member.model.classes, self._classes))
                    each[name] = values @ (places[:, None] == np.arange(len(self._classes)))
        for at, term in enumerate(self._terms):
            if (own := each.get(term.member)) is not None:
                x[:, at] = own[:, term.place] if self._classes else own
        return on_usable_rows(x, lambda rows: self._fit.predict(rows)[None], False)[0], each

    def _member_frames(
        self, each: Mapping[str, Floats], types: Sequence[str], index: pd.Index[Any]
    ) -> list[pd.DataFrame]:
        if not self._classes:
            return [pd.DataFrame(dict(each), index)]
        return [
            self._model.prediction_frame(values, type, index).add_suffix(f"_{name}")
            for type in types
            for name, values in each.items()
        ]

    def _weights(self) -> pd.DataFrame:
        slopes, present = self._fit.coefficients[:, 1:], self._fit.present
        rows = [(each.member, self._types[each.member], each.name) for each in self._terms]
        table = pd.DataFrame(rows, columns=["member", "type", "terms"])
        if present is None or len(slopes) == 2:
            return table.assign(weight=slopes[-1])
        classes = pd.DataFrame({"class": pd.Index(self._classes)[present]})
        table = classes.merge(table, "cross").assign(weight=slopes.ravel())
        return table[["member", "type", "class", "terms", "weight"]]

    def _kept(self) -> pd.DataFrame:
        if not len(table := self.tidy()):
            raise ArgumentError(
                f"At the penalty {self.penalty:g} the blend keeps no candidate. Give "
                "blend_predictions() smaller penalties, or add candidates that predict better."
            )
        return table

    def _summary(self) -> tuple[list[str], pd.DataFrame]:
        table = self.tidy()
        lines = [
            f"{counted(table['member'].nunique(), 'member')} of "
            f"{counted(len(self._types), 'candidate')}; penalty {self.penalty:g}, "
            f"mixture {self.mixture:g}",
            *(["The members are not fitted yet; use fit_members()"] * (self._members is None)),
        ]
        return lines, table.drop(columns="member" if self._classes else "terms").head(10)

    def __repr__(self) -> str:
        lines, table = self._summary()
        heaviest = [table.to_string(index=False)] if len(table) else []
        return "\n".join(["Stacked ensemble", *lines, *heaviest])

    def _repr_html_(self) -> str:
        return html(Section.of_table("Stacked ensemble", *self._summary()))


def parameter_table(entries: Sequence[Entry], name: str) -> pd.DataFrame:
    by_name = {each.name: each for each in entries}
    entry = by_name[one_of(*by_name)("candidates", name)]
    return pd.DataFrame([{"member": each, **entry.values_of(each)} for each in entry.members])
