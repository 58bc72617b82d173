"""A split and a set of them. Both hold one frame and positions in it, never copies."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from recipes_py.arguments import require_room
from recipes_py.errors import ArgumentError, InputError, counted
from recipes_py.numerics.arrays import Positions
from recipes_py.plots.sections import Section, html
from recipes_py.resampling.intervals import percentile_intervals
from recipes_py.sources.base import DataSource
from recipes_py.sources.positions import Fold, Rows, read_only, same_frame
from recipes_py.verbs import Public

APPARENT = "Apparent"


@frozen(eq=False, repr=False)
class Split(Public):
    """Rows to learn from and rows to judge by. A side that is not given is all the other rows."""

    _frame: DataSource
    _in_id: Rows | None = field(default=None, converter=read_only)
    _out_id: Rows | None = field(default=None, converter=read_only)

    @property
    def data(self) -> pd.DataFrame:
        """The whole frame."""
        return cast("pd.DataFrame", self._frame.data)

    @property
    def in_id(self) -> Positions:
        """The 0-based positions of the analysis rows."""
        return self._frame.reported(fold_of(self).in_id)

    @property
    def out_id(self) -> Positions:
        """The 0-based positions of the assessment rows."""
        return self._frame.reported(fold_of(self).out_id)

    @property
    def sizes(self) -> tuple[int, int]:
        """The numbers of analysis and assessment rows. Quicker than counting `in_id`."""
        return fold_of(self).sizes

    def analysis(self) -> pd.DataFrame:
        """Return the rows to learn from."""
        return cast("pd.DataFrame", self._frame.take(fold_of(self).in_id))

    def assessment(self) -> pd.DataFrame:
        """Return the rows to judge by."""
        return cast("pd.DataFrame", self._frame.take(fold_of(self).out_id))

    def training(self) -> pd.DataFrame:
        """Return the rows to learn from."""
        return self.analysis()

    def testing(self) -> pd.DataFrame:
        """Return the rows to judge by."""
        return self.assessment()

    def tidy(self) -> pd.DataFrame:
        """Return each `Row`, from 0, and in `Data` whether it is for "Analysis" or "Assessment"."""
        sides = {"Analysis": np.unique(self.in_id), "Assessment": np.unique(self.out_id)}
        labels = np.repeat(list(sides), [len(rows) for rows in sides.values()])
        return pd.DataFrame({"Row": np.concatenate(list(sides.values())), "Data": labels})

    def __repr__(self) -> str:
        sizes = "/".join(map(str, (*self.sizes, len(self._frame))))
        return f"<Split: analysis/assessment/total {sizes}>"


@frozen(eq=False, repr=False)
class Resamples(Public):
    """Splits of one frame, with an id for each. It also serves as `cv=` in scikit-learn."""

    _frame: DataSource
    splits: tuple[Split, ...]
    _ids: dict[str, tuple[str, ...]]
    description: str
    _bootstrap: bool = field(default=False, kw_only=True)
    """Whether the analysis rows were drawn with replacement, by `bootstraps`."""

    @property
    def data(self) -> pd.DataFrame:
        """The whole frame."""
        return cast("pd.DataFrame", self._frame.data)

    @property
    def ids(self) -> pd.DataFrame:
        """A row for each split: `id`, and `id2` for the folds of repeated cross-validation."""
        return pd.DataFrame(self._ids)

    @property
    def labels(self) -> list[str]:
        """Each split's ids in one string, such as `Repeat1 Fold03`."""
        return [" ".join(parts) for parts in zip(*self._ids.values(), strict=True)]

    @property
    def pooled(self) -> bool:
        """Whether no split scores more than one row, so that metrics pool all the predictions."""
        return len(self) > 1 and all(fold_of(each).scored().sizes[1] <= 1 for each in self)

    def tidy(self) -> pd.DataFrame:
        """Stack the splits' `tidy()`, with each id as `Resample`, or as `Fold` and any `Repeat`."""
        require_room(len(self) * len(self._frame), 4, "The table", "Use one split's tidy().")
        last = "Fold" if self._ids["id"][0].startswith("Fold") or "id2" in self._ids else "Resample"
        names = ["Repeat", last][-len(self._ids) :]
        tables = [
            split.tidy().assign(**dict(zip(names, ids, strict=True)))
            for split, *ids in zip(self.splits, *self._ids.values(), strict=True)
        ]
        table: pd.DataFrame = pd.concat(tables)
        return table.sort_values(["Data", "Row"], kind="stable", ignore_index=True)

    def without_apparent(self) -> Resamples:
        """Return the set without the "Apparent" split of a bootstrap, which holds no rows out."""
        if not (self._bootstrap and self._ids["id"][-1] == APPARENT):
            return self
        ids = {"id": self._ids["id"][:-1]}
        return evolve(self, splits=self.splits[:-1], ids=ids)

    def int_pctl(
        self, statistics: Callable[[pd.DataFrame], Any], alpha: float = 0.05
    ) -> pd.DataFrame:
        """Return percentile intervals at level `1 - alpha`, from a set made by a bootstrap.

        `statistics` takes each analysis frame and returns a frame with `term` and `estimate` (as
        `tidy()` does), a Series or mapping by term, or one number, whose term is "statistic". A
        frame's columns that start with a dot, such as `.group`, divide the terms further.

        `.estimate` is the mean over the resamples. Missing estimates and the "Apparent" split are
        left out, and fewer than 1,000 estimates of a term give a warning.

        A coefficient that a resample has no row for, as after a selection step, counts as 0.
        Coefficients are the terms of a table that has "(Intercept)", and terms that name a column
        of the data. Any other term that is absent is left out, with a warning.

        >>> boots = bootstraps(load_dataset("iris"), times=1000, seed=1)
        >>> boots.int_pctl(lambda d: {"mean": d["Sepal.Length"].mean()}, alpha=0.1).round(1)
           term  .lower  .estimate  .upper  .alpha     .method
        0  mean     5.7        5.8     6.0     0.1  percentile
        """
        if not self._bootstrap:
            raise ArgumentError(
                "int_pctl() needs a set made by bootstraps() or group_bootstraps(), got "
                f"{self.description}."
            )
        drawn = self.without_apparent()
        frames = zip(drawn.labels, (split.analysis() for split in drawn), strict=True)
        return percentile_intervals(frames, statistics, alpha)

    def split(
        self, X: Any = None, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[Positions, Positions]]:
        """Yield the analysis and assessment positions of each split, as scikit-learn asks for them.

        `X` and `y` must have the rows of `data`, in that order. The splits are already made, so `y`
        and `groups` do not change them. An "Apparent" split is left out, since its score would
        flatter the mean, and so are the assessment rows that a split also learns from.
        """
        for name, given in (("X", X), ("y", y)):
            if given is not None:
                self._require_our_rows(name, given)
        report = self._frame.reported
        folds = (fold_of(split).scored() for split in self.without_apparent())
        return ((report(fold.in_id), report(fold.out_id)) for fold in folds)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits that `split` gives."""
        if X is not None:
            self._require_our_rows("X", X)
        return len(self.without_apparent())

    def _require_our_rows(self, name: str, given: Any) -> None:
        source = self.data
        count = given.shape[0] if hasattr(given, "shape") else len(given)
        if count != len(source):
            raise InputError(
                f"`{name}` has {count:,} rows, but the resamples were made from {len(source):,}. "
                f"Take `{name}` from the resamples' `.data`, or make them from the same rows."
            )
        if isinstance(given, pd.DataFrame | pd.Series) and _reordered(given.index, source.index):
            raise InputError(
                f"By its index, `{name}` has the resamples' rows in another order. Splits go "
                f"by position, so take `{name}` from the resamples' `.data`."
            )

    def __sklearn_clone__(self) -> Self:
        # Otherwise every clone of a search would copy the frame.
        return self

    def __len__(self) -> int:
        return len(self.splits)

    def __iter__(self) -> Iterator[Split]:
        return iter(self.splits)

    def __getitem__(self, position: int) -> Split:
        return self.splits[position]

    def _repr_html_(self) -> str:
        first = zip(self.labels[:10], self.splits, strict=False)
        rows = [(label, *split.sizes) for label, split in first]
        facts = [f"{counted(len(self), 'split')} of {counted(len(self._frame), 'row')}"]
        return html(
            Section(self.description, facts, ("id", "analysis", "assessment"), rows, len(self))
        )

    def __repr__(self) -> str:
        lines = [
            f"  {label}  {split.sizes[0]}/{split.sizes[1]}"
            for label, split in zip(self.labels[:10], self.splits, strict=False)
        ]
        more = [f"  and {len(self) - 10} more"] if len(self) > 10 else []
        return "\n".join([f"{self.description} (analysis/assessment rows)", *lines, *more])


def fold_of(split: Split) -> Fold:
    return Fold(len(split._frame), split._in_id, split._out_id)


def source_of(holder: Split | Resamples) -> DataSource:
    return holder._frame


def moved(resamples: Resamples, source: DataSource, folds: Iterable[Fold]) -> Resamples:
    """Return a set with the same ids, on other rows."""
    splits = tuple([Split(source, each.analysis, each.assessment) for each in folds])
    return evolve(resamples, frame=source, splits=splits)


def same_splits(one: Resamples, other: Resamples) -> bool:
    """Say whether two sets divide the same rows in the same way."""
    return one is other or (
        len(one) == len(other)
        and all(
            np.array_equal(ours.out_id, theirs.out_id) and np.array_equal(ours.in_id, theirs.in_id)
            for ours, theirs in zip(one, other, strict=True)
        )
        and same_frame(one._frame.in_memory, other._frame.in_memory)
    )


def numbered(prefix: str, count: int) -> tuple[str, ...]:
    """Return R's ids, padded to one width, such as `Fold01` to `Fold10`."""
    width = len(str(count))
    return tuple(f"{prefix}{number:0{width}}" for number in range(1, count + 1))


def fold_ids(prefix: str, v: int, repeats: int) -> dict[str, tuple[str, ...]]:
    """Return the ids of `v` folds that are assigned `repeats` times."""
    if repeats == 1:
        return {"id": numbered(prefix, v)}
    repeat_ids = tuple(label for label in numbered("Repeat", repeats) for _ in range(v))
    return {"id": repeat_ids, "id2": numbered(prefix, v) * repeats}


def described(scheme: str, strata: str, repeats: int = 1) -> str:
    return scheme + (f" repeated {repeats} times" if repeats > 1 else "") + strata


def _reordered(index: pd.Index[Any], ours: pd.Index[Any]) -> bool:
    # An index that was reset says nothing about the order.
    if index.equals(ours) or index.equals(pd.RangeIndex(len(index))):
        return False
    return index.nlevels == ours.nlevels and bool(index.isin(ours).all())
