"""A tuning parameter: its range, its scale, and which of its ends is the simpler model."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, cast

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from recipes_py.arguments import must_be, number, one_of, optional, whole
from recipes_py.catalog import public
from recipes_py.errors import ArgumentError, listed, located
from recipes_py.numerics.arrays import Floats
from recipes_py.rng import Stream
from recipes_py.verbs import Public


@frozen(kw_only=True, repr=False)
class Parameter(Public):
    """What `num_comp()` and its like return."""

    name: str
    label: str
    range: tuple[float | None, float | None] = (None, None)
    """On the parameter's own scale; an end is None until the data has been seen."""
    limits: tuple[float, float] = (-math.inf, math.inf)
    """The values beyond which the argument has no meaning."""
    integer: bool = False
    odd: bool = False
    log_base: float | None = None
    values: tuple[Any, ...] = ()
    """The choices, for a parameter that is not a number."""
    simpler: Literal["low", "high"] | None = None
    top: Literal["columns", "components", "rows"] | None = None
    """What in the data gives the range its upper end, when that is None."""
    off: float | None = None
    """A value that turns a reduction off, and so counts as the most complex."""
    origin: Literal["given", "default", "data"] = field(default="given", eq=False)
    """Whether the range is the user's, that of a step or model, or one taken from the data."""

    def with_range(self, range: Sequence[float | None], trans: str | None = "usual") -> Parameter:
        """Return the same parameter over another range, which is checked.

        `trans` is the scale of the range: "log10", "log2", "log", or None for the argument's own.
        """
        if trans != "usual":
            bases = {"log10": 10, "log2": 2, "log": math.e, "identity": None}
            base = None if trans is None else bases[one_of(*bases)("trans", trans)]
            with located(f"{self.name}, whose `range` is on the scale of trans={trans!r}"):
                return evolve(self, log_base=base).with_range(range)
        if isinstance(range, str) or not isinstance(range, Sequence | np.ndarray):
            raise must_be("range", "a pair (low, high)", range, wrong_type=True)
        if len(range) != 2:
            raise must_be("range", "a pair (low, high)", range)
        check = whole(*self.limits) if self.integer else number(*self.limits)
        if self.log_base:
            check = number()
        low, high = (None if end is None else check("range", end) for end in range)
        if low is not None and high is not None and low > high:
            raise must_be("range", "in increasing order", range)
        if self.log_base and low is not None and high is not None:
            self._require_powers(low, high)
        for end in (low, high) if self.log_base else ():
            optional(number(-300, 300))("range", end)
        return evolve(self, range=(low, high), origin="given")

    def with_values(self, values: Sequence[Any] | None) -> Parameter:
        """The same parameter with only some of its choices; None keeps them all."""
        if values is None:
            return self
        if isinstance(values, str) or not values:
            raise must_be("values", "a list of choices", values)
        return evolve(self, values=tuple(one_of(*self.values)("values", each) for each in values))

    def finalize(self, x: Any) -> Parameter:
        """The parameter with an unknown end of its range taken from a frame of predictors."""
        return ParameterSet((Slot(self.name, self.name, self),)).finalize(x)[self.name]

    @property
    def known(self) -> bool:
        return bool(self.values) or None not in self.range

    def regular(self, levels: int) -> list[Any]:
        """Up to `levels` distinct values, evenly spaced from one end of the range to the other."""
        if self.values:
            return list(self.values[:levels])
        low, high = self._ends()
        if self.integer and not self.log_base:
            levels = min(levels, int(high - low) + 1)
        return list(dict.fromkeys(self._natural(np.linspace(low, high, levels))))

    def at(self, shares: Floats, *, nearest: bool = False) -> list[Any]:
        """The values at shares of the way along the range; whole ones rounded if `nearest`."""
        if self.values:
            last = len(self.values) - 1
            return [self.values[min(int(share * len(self.values)), last)] for share in shares]
        low, high = self._ends()
        return self._natural(low + shares * (high - low), nearest)

    def drawn(self, shares: Floats) -> list[Any]:
        """The values that uniform draws from 0 to 1 stand for; all whole numbers are as likely."""
        if self.values or self.log_base or not self.integer:
            return self.at(shares)
        low, high = self._ends()
        return self._natural(np.minimum(np.floor(low + shares * (high - low + 1)), high))

    def sampled(self, stream: Stream, size: int) -> list[Any]:
        """Random values, drawn as R's dials draws them."""
        if self.values:
            return [self.values[at] for at in stream.choices(len(self.values), size)]
        if self.log_base or not self.integer:
            return self.at(stream.uniform(size))
        low, high = self._ends()
        return self._natural(low + stream.choices(int(high - low) + 1, size).astype(float))

    def place_of(self, value: Any) -> float | None:
        """A choice's position, or the share that `drawn` takes to a number; None if beyond."""
        if self.values:
            return self.values.index(value) if value in self.values else None
        low, high = self._ends()
        if self.log_base:
            value = math.log(value, self.log_base) if value > 0 else -math.inf
        elif self.integer:
            low, high = low - 0.5, high + 0.5
        share = (value - low) / (high - low) if high > low else 0.5
        return float(np.clip(share, 0, 1)) if -0.01 <= share <= 1.01 else None

    def complexity(self, values: Floats) -> Floats:
        """Sort keys that put the values of the simpler models first."""
        keys = -values if self.simpler == "high" else values
        return np.where(values == self.off, np.inf, keys)

    def _require_powers(self, low: float, high: float) -> None:
        """Refuse ends that are plainly values of the argument, where exponents are wanted."""
        base = self.log_base
        assert base is not None
        too_high = high > min(math.log(min(self.limits[1], 1e10), base) + 1e-9, 20)
        # Nobody writes an exponent of 0.01, though a logarithm can come out near it.
        tiny = any(0 < end <= 0.1 and float(f"{end:.2g}") == end for end in (low, high))
        if low < 0 or not (too_high or tiny or 0 == low < high < 0.5):
            return
        top = math.log(high, base)
        ends = f"({math.log(low, base) if low else top - 6:.4g}, {top:.4g})"
        raise ArgumentError(
            f"The range of {self.name}() is in powers of {base:g}, so ({low:g}, {high:g}) would "
            f"search from {base:g}**{low:g} to {base:g}**{high:g}. For values from "
            f"{low or base ** (top - 6):.3g} to {high:g}, write {self.name}(range={ends}). Or give "
            "the values themselves in a frame, as the grid."
        )

    def _natural(self, values: Floats, nearest: bool = False) -> list[Any]:
        if self.log_base:
            # Older NumPy's powers are off in the last digit, where Python's are R's.
            values = np.array([float(self.log_base) ** each for each in values.tolist()])
        if self.integer:
            # R's sequences round after a transformation and truncate without one.
            wholes = np.round(values) if self.log_base or nearest else values + 1e-9
            return [int(value) | self.odd for value in wholes]
        return list(values.tolist())

    def _ends(self) -> tuple[float, float]:
        low, high = self.range
        if (low is None or high is None) and not self.top:
            raise ArgumentError(
                f"{self.name!r} has no default range. Give it one, as in tune(range=(1, 10)) or "
                "tune(values=[...]), or through `param_info`."
            )
        if low is None or high is None:
            raise ArgumentError(
                f"The range of {self.name}() depends on the data. Give it, as in "
                f"{self.name}(range=(1, 10)), or use workflow.extract_parameter_set_dials()."
            )
        return low, high

    def __repr__(self) -> str:
        if self.values:
            return f"{self.name}(values={list(self.values)!r})"
        scale = f"  # powers of {self.log_base:g}" if self.log_base else ""
        return f"{self.name}(range={self.range!r}){scale}"


@frozen
class Slot:
    """An argument that was left as `tune()`."""

    id: str
    """Its column in a grid."""
    argument: str
    parameter: Parameter
    source: Literal["recipe", "model_spec", "tailor", "list"] = "list"
    component: str = "unknown"
    component_id: str = "unknown"


@frozen(repr=False)
class ParameterSet(Public):
    """The parameters to tune, by id. A grid function takes it whole."""

    slots: tuple[Slot, ...]

    def __attrs_post_init__(self) -> None:
        ids = self.ids
        if repeats := [id for id in dict.fromkeys(ids) if ids.count(id) > 1]:
            raise ArgumentError(
                f"More than one parameter has the id {listed(repeats)}. Give each its own, as in "
                f"tune('{repeats[0]}_2')."
            )

    @property
    def ids(self) -> list[str]:
        return [slot.id for slot in self.slots]

    def __len__(self) -> int:
        return len(self.slots)

    def __iter__(self) -> Iterator[str]:
        return iter(self.ids)

    def __getitem__(self, id: str) -> Parameter:
        self._require([id])
        return self.slots[self.ids.index(id)].parameter

    def update(self, **parameters: Parameter) -> ParameterSet:
        """The set with other ranges, as in `update(num_comp=num_comp(range=(1, 5)))`."""
        self._require(list(parameters))
        for id, parameter in parameters.items():
            if not isinstance(parameter, Parameter):
                raise must_be(id, "a parameter such as num_comp()", parameter, wrong_type=True)
        return ParameterSet(
            tuple(evolve(s, parameter=parameters.get(s.id, s.parameter)) for s in self.slots)
        )

    def finalize(self, x: Any) -> ParameterSet:
        """The set with the unknown ends of its ranges taken from a frame of predictors."""
        if len(getattr(x, "shape", ())) != 2:
            raise must_be("x", "a frame of predictors", x, wrong_type=True)
        return self.sized(self.ids, *x.shape)

    def sized(self, ids: Iterable[str], rows: int, columns: int) -> ParameterSet:
        """The set with the unknown ends of some ranges taken from data of this size."""
        tops = {"columns": columns, "components": min(columns, rows - 1), "rows": rows}
        ranged = {}
        for id in ids:
            if not (parameter := self[id]).known and parameter.top:
                low = parameter.range[0] if parameter.range[0] is not None else 1
                high = parameter.range[1] or max(tops[parameter.top], low)
                ranged[id] = parameter.with_range((low, high))
        return self.update(**ranged)

    def grid_regular(self, **arguments: Any) -> pd.DataFrame:
        """`grid_regular()` of these parameters."""
        return cast("pd.DataFrame", public("grid_regular")(self, **arguments))

    def grid_random(self, **arguments: Any) -> pd.DataFrame:
        """`grid_random()` of these parameters."""
        return cast("pd.DataFrame", public("grid_random")(self, **arguments))

    def grid_space_filling(self, **arguments: Any) -> pd.DataFrame:
        """`grid_space_filling()` of these parameters."""
        return cast("pd.DataFrame", public("grid_space_filling")(self, **arguments))

    def grid_latin_hypercube(self, **arguments: Any) -> pd.DataFrame:
        """`grid_latin_hypercube()` of these parameters."""
        return cast("pd.DataFrame", public("grid_latin_hypercube")(self, **arguments))

    def tidy(self) -> pd.DataFrame:
        """A row for each parameter, with R's columns."""
        rows = [
            (s.argument, s.id, s.source, s.component, s.component_id, s.parameter)
            for s in self.slots
        ]
        names = ["name", "id", "source", "component", "component_id", "object"]
        return pd.DataFrame(rows, columns=names)

    def _require(self, ids: list[str]) -> None:
        if unknown := [id for id in ids if id not in self.ids]:
            raise ArgumentError(
                f"There is no parameter {listed(unknown)}; the parameters are "
                f"{listed(self.ids) or 'none'}."
            )

    def __repr__(self) -> str:
        lines = [f"  {slot.id}: {slot.parameter!r}" for slot in self.slots]
        return "\n".join(["Parameters to tune:" if lines else "No parameters to tune", *lines])


def column_of_values(values: Sequence[Any]) -> Any:
    """Return a parameter's values as an array in which each keeps its meaning."""
    kinds = set(map(type, values))
    if kinds <= {int, float}:
        return np.array(values)
    # pandas would turn None among whole numbers into NaN, which an estimator would refuse.
    return pd.Series(list(values), dtype=None if len(kinds) == 1 else object).array
