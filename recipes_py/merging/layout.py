"""What each column of a fold's summary stands for, after each step.

That depends only on names and levels, so the folds share it. On wide data, working it out for each
fold would cost more than the arithmetic.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from functools import cached_property, lru_cache
from typing import Any, TypeVar

import numpy as np
from attrs import evolve, field, frozen

from recipes_py.columns.contrasts import Contrast
from recipes_py.columns.frames import Name, Names, positions_of
from recipes_py.columns.levels import UNKNOWN, Levels
from recipes_py.columns.schema import NUMERIC, Schema, types_by_name
from recipes_py.errors import RecipesWarning, collecting, issue
from recipes_py.merging.early import EarlyStep
from recipes_py.merging.matrix import Key, MatrixEncoding, early_key, level_key, missing_key
from recipes_py.numerics.arrays import Floats, Positions, other_than
from recipes_py.numerics.statistics.affine import Clip, IndicatorMap, MatrixMap, Projection, Reshape
from recipes_py.steps.core.affine import FittedAffine
from recipes_py.steps.core.levels import FittedRecode, Recoding
from recipes_py.steps.core.prepped import PreppedStep, keeps_originals, record
from recipes_py.steps.core.step import FittedStep, Step

T = TypeVar("T")


@frozen(eq=False)
class NominalColumn:
    """A nominal column, as the level that each of its indicators now stands for.

    A level of None stands for a missing value.
    """

    source: Key
    values: tuple[Hashable, ...]
    levels: Levels | None
    """None for plain text, whose levels are the values that a fold has."""

    def recoded(self, recoding: Recoding) -> NominalColumn:
        levels, kept = recoding.levels, set(recoding.levels)
        missing = None if recoding.missing < 0 else levels[recoding.missing]
        other = None if recoding.others < 0 else levels[recoding.others]
        values = [
            missing
            if value is None
            else value
            if value in kept or recoding.others == UNKNOWN
            else other
            for value in self.values
        ]
        return NominalColumn(self.source, tuple(values), levels)


@frozen(eq=False)
class Layout:
    schema: Schema
    keys: tuple[Key, ...]
    """The summary's columns. Those that are not in the schema are no longer in use."""
    nominals: Mapping[Name, NominalColumn]
    missing: Mapping[Name, Key]
    """For each column that still has missing values, its key in the matrix."""
    changed: frozenset[Name] = frozenset()
    """The columns whose known values are no longer those of the matrix."""
    imputed: frozenset[Name] = frozenset()
    """The columns whose missing values have been filled."""
    _known: dict[Hashable, Any] = field(factory=dict, init=False)

    @classmethod
    def of(cls, schema: Schema, encoding: MatrixEncoding) -> Layout:
        named = {
            name: name for name in (*encoding.levels, *encoding.fills) if name in schema.columns
        }
        return cls(schema, encoding.keys, *_arrivals(named, schema, encoding))

    def selected(self, step: Step) -> Names:
        return self._once(("selected", id(step)), step, lambda: step.terms.resolve(self.schema))

    def refused(self, step: Step) -> list[Name]:
        """Return the columns that a step selects and cannot take."""
        names = self.selected(step)
        return self._once(
            ("refused", id(step)), step, lambda: self.schema.not_of_type(names, step.accepts)
        )

    def positions(self, names: tuple[Key, ...]) -> Positions | None:
        """Return the positions of some columns in the summary, or None if any is not a number."""
        return self._once(("positions", id(names)), names, lambda: self._found(names))

    def is_number(self, name: Name) -> bool:
        return self.schema.columns[name].type in NUMERIC

    def missing_indicators(self, names: Names) -> Positions:
        """Return the positions of some columns' missing indicators."""
        return positions_of(tuple([missing_key(self.missing[name]) for name in names]), self.keys)

    def prepped_once(self, step: Step, given: bytes, prep: Callable[[], FittedStep]) -> FittedStep:
        """Call `prep` once for each distinct `given`, and repeat its result and warnings after
        that.
        """

        def recorded() -> tuple[FittedStep, list[RecipesWarning]]:
            with collecting() as warnings:
                return prep(), warnings

        fitted, warnings = self._once(("prepped", id(step)), (step, given), recorded)
        for warning in warnings:
            issue(warning)
        return fitted

    def after_affine(
        self, step: Step, fitted: FittedAffine
    ) -> tuple[PreppedStep, tuple[MatrixMap, ...], Layout]:
        """Return an affine step as prepped, its maps on the summary, and the next layout."""
        keep, width = keeps_originals(step), len(self.keys)

        def following() -> tuple[Positions, PreppedStep, Layout]:
            there = (
                fitted.columns
                if self._found(fitted.columns) is not None
                else tuple([name for name in fitted.columns if name in self._places])
            )
            read = positions_of(there, self.keys)
            done, layout = self._recorded(step, fitted, dict.fromkeys(fitted.outputs, "double"))
            for map in fitted.placed(width, read, keep):
                if isinstance(map, Reshape):
                    kept = [self.keys[at] for at in map.kept.tolist()]
                    layout = evolve(layout, keys=(*kept, *done.adds))
            return read, done, layout

        shape = step, fitted.columns, fitted.outputs
        read, done, layout = self._once(("after", id(step)), shape, following)
        maps = fitted.placed(width, read, keep)
        if self.missing:
            maps = tuple([self._sparing_missing(m) if isinstance(m, Clip) else m for m in maps])
        return evolve(done, fitted=fitted), maps, layout

    def after_rewrite(self, step: Step, fitted: FittedStep) -> tuple[PreppedStep, Layout]:
        """Return the prepped step and the next layout, for a step that changes numbers in place."""

        def following() -> tuple[PreppedStep, Layout]:
            done, layout = self._recorded(step, fitted, dict.fromkeys(fitted.columns, "double"))
            if step.fills:
                layout = evolve(layout, changed=self.changed).filled(fitted.columns)
            return done, layout

        done, layout = self._once(("after", id(step)), (step, fitted.columns), following)
        return evolve(done, fitted=fitted), layout

    def filled(self, names: Names) -> Layout:
        """Return the layout after some columns' missing values have been filled."""

        def following() -> Layout:
            filled = self.missing.keys() & names
            missing = {name: key for name, key in self.missing.items() if name not in filled}
            return evolve(self, missing=missing, imputed=self.imputed | filled)

        return self._once("filled", names, following)

    def after_recode(self, step: Step, fitted: FittedRecode) -> tuple[PreppedStep, Layout]:
        recodings = {name: fitted.recoding(name) for name in fitted.columns}

        def following() -> tuple[PreppedStep, Layout]:
            types = {name: "ordered" if r.ordered else "factor" for name, r in recodings.items()}
            done, layout = self._recorded(step, fitted, types)
            recoded = {name: self.nominals[name].recoded(r) for name, r in recodings.items()}
            # A boolean is now nominal, so its missing values have the indicator of the level None.
            missing = {name: key for name, key in layout.missing.items() if name not in recoded}
            return done, evolve(layout, nominals={**self.nominals, **recoded}, missing=missing)

        done, layout = self._once(("after", id(step)), (step, recodings), following)
        return evolve(done, fitted=fitted), layout

    def after_dummies(
        self, step: Step, fitted: FittedStep, names: Names
    ) -> tuple[PreppedStep, Reshape, Layout]:
        contrasts = fitted.contrasts_by_column

        def following() -> tuple[PreppedStep, Reshape, Layout]:
            done, layout = self._recorded(step, fitted, dict.fromkeys(names, "double"))
            map, keys = self.coded(contrasts, names)
            return done, map, evolve(layout, keys=keys)

        done, map, layout = self._once(("after", id(step)), (step, contrasts, names), following)
        return evolve(done, fitted=fitted), map, layout

    def coded(
        self, contrasts: Mapping[Name, Contrast], names: Names
    ) -> tuple[Reshape, tuple[Key, ...]]:
        """Return the map that replaces indicators with contrast columns, and the new keys."""
        singles: dict[Name, int] = {}
        sums: dict[Name, tuple[int, Floats]] = {}
        gone, labels = [], iter(names)
        for name, contrast in contrasts.items():
            nominal = self.nominals[name]
            start = self._places[level_key(nominal.source, 0)]
            gone += [*range(start, start + len(nominal.values))]
            gone += [self._places[name]] if name in self._places else []
            for level, weights in _columns_of(contrast, nominal.values):
                if weights is None:
                    singles[next(labels)] = start + level
                else:
                    sums[next(labels)] = start, weights
        others = other_than(np.array(gone, dtype=np.intp), len(self.keys))
        kept = np.append(others, np.array(list(singles.values()), dtype=np.intp))
        keys = (*(self.keys[at] for at in others.tolist()), *singles, *sums)
        if not sums:
            return Reshape(len(self.keys), kept, kept[:0]), keys
        matrix = np.zeros((len(self.keys), len(sums)))
        for at, (start, weights) in enumerate(sums.values()):
            matrix[start : start + len(weights), at] = weights
        read = np.flatnonzero(matrix.any(axis=1))
        return IndicatorMap(
            len(self.keys), kept, read, Projection(np.zeros(len(read)), matrix[read])
        ), keys

    def at_turn_of(
        self, position: int, early: EarlyStep, encoding: MatrixEncoding
    ) -> tuple[PreppedStep, Layout, Names] | None:
        """Bring in the results of a step that was run early, or return None if they no longer hold.

        The result ends with the names of any results whose inputs have been imputed since. Those
        still need the step's value for the fill.
        """

        def following() -> tuple[PreppedStep, Layout, Names] | None:
            done = early.prepped
            if not (self.changed.isdisjoint(done.reads) and early.reads_alike_in(self.schema)):
                return None
            late: Names = ()
            if not self.imputed.isdisjoint(done.reads):
                late = tuple([n for n, own in early.sources.items() if self.imputed & set(own)])
                if not late or not all(map(early.keeps_missing, late)):
                    return None
            if done.fitted is None or not (done.writes or done.adds or done.drops):
                return done, self, late
            done, layout = self._recorded(done.step, done.fitted, types_by_name(early.results))
            arrived = {name: early_key(position, name) for name in done.writes + done.adds}
            renames: dict[Key, Key] = {n: ("old", position, n) for n in (*arrived, *done.drops)}
            renames |= {key: name for name, key in arrived.items()}
            nominals, missing = _arrivals(arrived, layout.schema, encoding)
            return (
                evolve(done, fitted=early.prepped.fitted),
                Layout(
                    layout.schema,
                    tuple([renames.get(key, key) for key in self.keys]),
                    {n: each for n, each in layout.nominals.items() if n not in arrived} | nominals,
                    {n: each for n, each in layout.missing.items() if n not in arrived} | missing,
                    self.changed,
                    self.imputed.difference(arrived),
                ),
                late,
            )

        return self._once(("early", position), early, following)

    def _sparing_missing(self, clip: Clip) -> Clip:
        names = tuple(self.missing)
        pairs = zip(
            positions_of(names, self.keys).tolist(),
            self.missing_indicators(names).tolist(),
            strict=True,
        )
        return evolve(clip, missing=tuple(pairs))

    def _recorded(
        self, step: Step, fitted: FittedStep, types: Mapping[Name, str]
    ) -> tuple[PreppedStep, Layout]:
        done, schema = record(step, fitted, types, self.schema)
        gone = set(done.drops) if self.nominals or self.missing else set()
        # Booleans are numbers and levels at once, until a step makes them one or the other.
        numbers = {name for name in self.nominals if types.get(name) == "double"}
        layout = Layout(
            schema,
            self.keys,
            {n: each for n, each in self.nominals.items() if n not in gone and n not in numbers},
            {n: each for n, each in self.missing.items() if n not in gone},
            self.changed.union(types),
            self.imputed,
        )
        return evolve(done, fitted=None), layout

    @cached_property
    def _places(self) -> dict[Key, int]:
        return dict(zip(self.keys, range(len(self.keys)), strict=True))

    def _found(self, names: tuple[Key, ...]) -> Positions | None:
        start = self.keys.index(names[0]) if names and names[0] in self.keys else 0
        if names == self.keys[start : start + len(names)]:
            return np.arange(start, start + len(names))
        found = [self._places.get(name, -1) for name in names]
        return None if -1 in found else np.array(found, dtype=np.intp)

    def _once(self, key: Hashable, given: object, work: Callable[[], T]) -> T:
        """Call `work`, or reuse its result if `key` and `given` are the same as before."""
        known = self._known.get(key)
        if known is None or not (known[0] is given or known[0] == given):
            known = self._known[key] = given, work()
        result: T = known[1]
        return result


def _arrivals(
    keys: Mapping[Any, Key], schema: Schema, encoding: MatrixEncoding
) -> tuple[dict[Name, NominalColumn], dict[Name, Key]]:
    """Find which of some matrix columns are nominal, and which have missing values."""
    nominals = {}
    for name, key in keys.items():
        if (values := encoding.levels.get(key)) is not None:
            levels = tuple([value for value in values if value is not None])
            plain = schema.columns[name].type == "string"
            nominals[name] = NominalColumn(key, values, None if plain else levels)
    return nominals, {name: key for name, key in keys.items() if key in encoding.fills}


@lru_cache(maxsize=1024)
def _columns_of(
    contrast: Contrast, values: tuple[Hashable, ...]
) -> list[tuple[int, Floats | None]]:
    """Return each column of a contrast: as one indicator's position, or as weights on them all."""
    if contrast.kind in ("treatment", "one_hot", "SAS"):
        members: dict[Hashable, list[int]] = {label: [] for label in contrast.labels}
        for at, value in enumerate(values):
            members.get(value, []).append(at)
        return [
            (each[0], None)
            if len(each) == 1
            else (0, np.bincount(each, minlength=len(values)).astype(float))
            for each in members.values()
        ]
    places = {level: at for at, level in enumerate(contrast.levels)}
    matrix = np.zeros((len(values), len(contrast.labels)))
    contrast.encode(np.array([places.get(value, UNKNOWN) for value in values]), out=matrix)
    return [(0, weights) for weights in matrix.T]
